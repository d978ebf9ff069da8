"""Talk to OpenML through its own client, but within a deadline."""

import hashlib
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.parsers.expat import ExpatError

from cod_lib.errors import InputError
from cod_lib.reading.formats import as_table
from cod_lib.reading.table import Table


class DownloadError(Exception):
    """Why there is no data, in words for the user."""


def download(dataset_id: int, deadline: float) -> tuple[Table, Any]:
    """The data, and the client's description of it."""
    dataset = _within(deadline, "data set", lambda openml: _intact_dataset(openml, dataset_id))
    try:
        return replace(as_table(dataset.data_file), name=f"openml:{dataset_id}"), dataset
    except InputError as error:
        forget(dataset)
        raise DownloadError(str(error).rstrip(".")) from None


def forget(dataset: Any) -> None:
    """Remove a bad file, which the client's cache would serve for ever."""
    Path(dataset.data_file).unlink(missing_ok=True)


def suite_ids(suite_id: int, deadline: float) -> list[int]:
    """The data sets of a benchmark suite."""
    return list(_within(deadline, "suite", lambda openml: openml.study.get_suite(suite_id).data))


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
        raise DownloadError(f"the server did not deliver it within {deadline:g} seconds")
    if error := outcome.exception():
        raise DownloadError(_explain(openml.exceptions, error, what))
    return outcome.result()


def _intact_dataset(openml: Any, dataset_id: int) -> Any:
    """The client checks a file as it arrives but never again, so check the cached one here."""
    dataset = openml.datasets.get_dataset(dataset_id, download_data=True)
    checksum = hashlib.md5(Path(dataset.data_file).read_bytes(), usedforsecurity=False).hexdigest()
    if dataset.md5_checksum in (None, checksum):
        return dataset
    forget(dataset)
    return openml.datasets.get_dataset(dataset_id, download_data=True)


def _explain(exceptions: Any, error: BaseException, what: str) -> str:
    from requests import ConnectionError

    reasons = [
        (exceptions.OpenMLServerNoResult, f"the server knows no {what} with that id"),
        (exceptions.OpenMLPrivateDatasetError, f"the {what} is private"),
        (exceptions.OpenMLHashException, "the download does not match its checksum"),
        (exceptions.OpenMLServerException, f"the server says: {getattr(error, 'message', '')}"),
        (ConnectionError, "the server cannot be reached"),
        (
            (KeyError, exceptions.OpenMLServerError, ExpatError),
            "the reply is not OpenML's XML, but perhaps an HTML error page",
        ),
    ]
    return next((reason for kind, reason in reasons if isinstance(error, kind)), repr(error))
