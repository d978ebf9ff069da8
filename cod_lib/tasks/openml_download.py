"""Get a data set's ARFF file through the `openml` client, within a deadline."""

import hashlib
import os
import threading
from concurrent.futures import Future
from pathlib import Path
from typing import Any


class DownloadError(Exception):
    """Why there is no file, in words for the user."""


def download(dataset_id: int, deadline: float) -> tuple[Path, str | None]:
    """The file in the client's cache, and the data set's default target."""
    import openml

    outcome: Future[Any] = Future()

    def work() -> None:
        try:
            outcome.set_result(_get_intact_dataset(openml, dataset_id))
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
        raise DownloadError(_explain(openml.exceptions, error))
    return Path(outcome.result().data_file), outcome.result().default_target_attribute


def _get_intact_dataset(openml: Any, dataset_id: int) -> Any:
    """The client checks a file as it arrives but never again, so check the cached one here."""
    dataset = openml.datasets.get_dataset(dataset_id, download_data=True)
    file = Path(dataset.data_file)
    checksum = hashlib.md5(file.read_bytes(), usedforsecurity=False).hexdigest()
    if dataset.md5_checksum in (None, checksum):
        return dataset
    file.unlink()
    return openml.datasets.get_dataset(dataset_id, download_data=True)


def _explain(exceptions: Any, error: BaseException) -> str:
    from requests import ConnectionError

    reasons = [
        (exceptions.OpenMLServerNoResult, "the server knows no data set with that id"),
        (exceptions.OpenMLPrivateDatasetError, "the data set is private"),
        (exceptions.OpenMLHashException, "the download does not match its checksum"),
        (exceptions.OpenMLServerException, f"the server says: {getattr(error, 'message', '')}"),
        (ConnectionError, "the server cannot be reached"),
        (
            (KeyError, exceptions.OpenMLServerError),
            "the reply is not OpenML's XML, but perhaps an HTML error page",
        ),
    ]
    return next((reason for kind, reason in reasons if isinstance(error, kind)), repr(error))
