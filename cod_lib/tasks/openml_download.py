"""Talk to OpenML through its own client, but within a deadline."""

import hashlib
import os
import re
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

from cod_lib.core.errors import InputError, warn
from cod_lib.reading.formats import as_table
from cod_lib.reading.table import Table

_UNKNOWN_ID = (111, 601)  # the server's codes, for a data set and for a study
_DATABASE_DOWN = 107


class DownloadError(Exception):
    """Why there is no data, in words for the user."""


class NoAnswerError(DownloadError):
    """The download failed in a way that says nothing about the data, as when the server is down."""


class DeadlineError(NoAnswerError):
    """The server may be down, or the data set may only be large."""


def download(dataset_id: int, deadline: float) -> tuple[Table, Any]:
    """The data, and the client's description of it."""
    dataset = _within(deadline, "data set", lambda openml: _intact_dataset(openml, dataset_id))
    # The client keeps the status to itself, in the description beside the file.
    description = ElementTree.parse(Path(dataset.data_file).with_name("description.xml"))
    if description.findtext("{*}status") == "deactivated":
        warn(f"OpenML has deactivated data set {dataset_id}, so it may be faulty. See its page.")
    try:
        return replace(as_table(dataset.data_file), name=f"openml:{dataset_id}"), dataset
    except InputError as error:
        forget(dataset)
        raise DownloadError(str(error).rstrip(".")) from None


def forget(dataset: Any) -> None:
    """Remove a bad file, which the client's cache would serve for ever, unless it is intact."""
    if not _matches_checksum(dataset):
        Path(dataset.data_file).unlink(missing_ok=True)


def suite_ids(suite_id: int, deadline: float) -> list[int]:
    """The data sets of a benchmark suite."""
    members = _within(deadline, "suite", lambda openml: openml.study.get_suite(suite_id).data)
    if not members:
        raise DownloadError("the suite is empty: it has no data sets")
    return list(members)


def _within(deadline: float, what: str, request: Callable[[Any], Any]) -> Any:
    import openml

    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(request(openml))
        except Exception as error:
            outcome.set_exception(error)

    # Parquet gives other types than ARFF, and has no checksum.
    users_setting = os.environ.get("OPENML_SKIP_PARQUET")
    os.environ["OPENML_SKIP_PARQUET"] = "true"
    # The client sets no timeout, so it gets a thread that we can walk away from.
    worker = threading.Thread(target=work, daemon=True)
    try:
        worker.start()
        worker.join(deadline)
    finally:
        del os.environ["OPENML_SKIP_PARQUET"]
        if users_setting is not None:
            os.environ["OPENML_SKIP_PARQUET"] = users_setting
    if not outcome.done():
        raise DeadlineError(
            f"the server did not deliver it within {deadline:g} seconds, which is the deadline. "
            "Allow more with `deadline`"
        )
    if error := outcome.exception():
        raise _explain(openml.exceptions, error, what)
    return outcome.result()


def _intact_dataset(openml: Any, dataset_id: int) -> Any:
    """The client checks a file as it arrives but never again, so check the cached one here."""
    dataset = openml.datasets.get_dataset(dataset_id, download_data=True)
    if dataset.md5_checksum is None or _matches_checksum(dataset):
        return dataset
    forget(dataset)
    return openml.datasets.get_dataset(dataset_id, download_data=True)


def _matches_checksum(dataset: Any) -> bool:
    """The client writes in text mode, which on Windows lengthens every line's end."""
    content = Path(dataset.data_file).read_bytes()
    return any(
        hashlib.md5(form, usedforsecurity=False).hexdigest() == dataset.md5_checksum
        for form in (content, content.replace(b"\r\n", b"\n"))
    )


def _explain(exceptions: Any, error: BaseException, what: str) -> DownloadError:
    from requests import RequestException

    if isinstance(error, RequestException):
        return NoAnswerError("the server cannot be reached, or broke off")
    if isinstance(error, OSError):
        return NoAnswerError(f"the client's cache (OPENML_CACHE_DIR) cannot be used: {error}")
    if getattr(error, "code", None) == _DATABASE_DOWN:
        return NoAnswerError("the server cannot reach its database")
    reasons = [
        (getattr(error, "code", None) in _UNKNOWN_ID, f"the server knows no {what} with that id"),
        ("entity type 'run" in str(error), "that id is a study of runs, not a suite of tasks"),
        (isinstance(error, exceptions.OpenMLPrivateDatasetError), f"the {what} is private"),
        ("not UTF-8" in str(error), "its file is not UTF-8, which OpenML's client refuses"),
        (
            isinstance(error, exceptions.OpenMLHashException),
            "the download does not match its checksum",
        ),
        (
            isinstance(error, exceptions.OpenMLServerException),
            f"the server says: {getattr(error, 'message', '')}",
        ),
        (
            isinstance(error, exceptions.OpenMLNotAuthorizedError)
            or re.search(r"Status code: (403|404|410)", str(error)),
            f"the server refuses the {what}, or no longer has it",
        ),
    ]
    if reason := next((reason for applies, reason in reasons if applies), None):
        return DownloadError(reason)
    if isinstance(error, KeyError | exceptions.OpenMLServerError | ExpatError):
        return NoAnswerError("the reply is not OpenML's XML, but perhaps an HTML error page")
    return DownloadError(repr(error))
