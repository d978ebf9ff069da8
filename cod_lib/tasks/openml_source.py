"""Tasks from OpenML: the paper's in the form in which it used them, and any other by its id."""

import hashlib
import multiprocessing.pool
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any
from xml.etree import ElementTree
from xml.parsers.expat import ExpatError

import pandas as pd

from cod_lib.core import InputError, warn
from cod_lib.reading.formats import as_table
from cod_lib.reading.table import Table
from cod_lib.settings import Settings
from cod_lib.tasks.bundle import BUNDLE, load_bundled
from cod_lib.tasks.from_table import named_columns, task_from_table
from cod_lib.tasks.task import Task

NOT_ON_OPENML = {
    "ann": "OpenML has only part of its rows",
    "led7": "OpenML has a sample of another size",
    "staust": "OpenML has ranks in place of its numbers",
    "stgern": "OpenML's copy may be rescaled",
    "wave21": "OpenML has the version with noise inputs",
}
_UNKNOWN_ID = (111, 151, 601)  # the server's codes, for a data set, a task and a study
_DATABASE_DOWN = 107


class DownloadError(Exception):
    """Why there is no data, in words for the user."""


class NoAnswerError(DownloadError):
    """The download failed in a way that says nothing about the data, as when the server is down."""


class DeadlineError(NoAnswerError):
    """The server may be down, or the data set may only be large."""


def load_paper_task(name: str, deadline: float) -> Task:
    if name in NOT_ON_OPENML:
        return load_bundled(name, f"bundled ({NOT_ON_OPENML[name]})")
    recipe = pd.read_csv(BUNDLE / "openml_ids.csv", index_col=0, keep_default_na=False).loc[name]
    way_out = 'Try again later, or use the copy in the package: `source="bundled"`.'
    with _explained(f"Task {name} (OpenML id {recipe['openml_id']})", way_out):
        table, dataset = _download(int(recipe["openml_id"]), deadline)
        return _to_papers_form(table, recipe, dataset.default_target_attribute, name)


def load_dataset(typed: str, settings: Settings, is_member: bool = False) -> Task:
    """`openml:ID`, with its default target and without the columns that OpenML says to ignore."""
    dataset_id = _id_in(typed)
    with _explained(f"Task {typed}"):
        table, dataset = _download(dataset_id, settings.deadline)
    target = settings.target or dataset.default_target_attribute
    if target is None:
        raise InputError(f"Task {typed} has no default target. Name one with `target`.")
    if "," in target and target not in table.frame:
        raise InputError(f"Task {typed} has several targets ({target}). Name one with `target`.")
    others = (dataset.default_target_attribute or "").split(",")
    answers = others if target in others else []  # the other targets would give it away
    wanted = {target, *named_columns(settings)}
    hidden = {dataset.row_id_attribute, *(dataset.ignore_attribute or []), *answers} - wanted
    drop = [*settings.drop, *table.frame.columns.intersection(list(hidden))]
    settings = replace(settings, target=target, drop=drop)
    name = f"{dataset.name}-{dataset_id}" + f"-{target}" * (is_member and target not in others)
    return task_from_table(name, table, settings, f"OpenML {dataset_id}")


def load_suite(typed: str, settings: Settings) -> list[Task]:
    """Its members that can be used. A server that gives no answer ends the work.

    One member that passes the deadline may only be large, so it takes two of those in a row.
    """
    with _explained(f"Suite {typed}"):
        number, deadline = _id_in(typed), settings.deadline
        members = _ask(lambda openml: openml.study.get_suite(number).tasks, "suite", deadline)
    if not members:
        raise InputError(f"{typed}: the suite is empty. Check the id.")
    tasks, last_was_late = [], False
    for member in members:
        try:
            tasks.append(_load_member(member, settings))
            last_was_late = False
        except InputError as error:
            is_late = isinstance(error.__context__, DeadlineError)
            if isinstance(error.__context__, NoAnswerError) and (last_was_late or not is_late):
                raise
            last_was_late = is_late
            warn(f"Left out of {typed}: {str(error).splitlines()[0]}")
    if not tasks:
        raise InputError(f"Suite {typed} has no data set that can be used. Choose another.")
    return tasks


def _load_member(task_id: int, settings: Settings) -> Task:
    """A suite lists tasks, and a task's target need not be its data set's default."""
    with _explained(f"OpenML's task {task_id}"):
        task = _ask(
            lambda openml: openml.tasks.get_task(task_id, download_data=False),
            "task or data set",
            settings.deadline,
        )
    own = replace(settings, target=settings.target or getattr(task, "target_name", None))
    return load_dataset(f"openml:{task.dataset_id}", own, is_member=True)


def _id_in(typed: str) -> int:
    kind, _, number = typed.partition(":")
    if not number.isdecimal():
        raise InputError(f"{typed} needs a number after the colon, such as {kind}:99.")
    return int(number)


@contextmanager
def _explained(subject: str, way_out: str = "") -> Iterator[None]:
    try:
        yield
    except DownloadError as error:
        first = "Try again later" if isinstance(error, NoAnswerError) else "Check the id"
        way_out = way_out or f"{first}, or download the data and give its path."
        raise InputError(f"{subject}: {error}.\n{way_out}") from None


def _to_papers_form(table: Table, recipe: Any, default_target: Any, name: str) -> Task:
    """The bundled task gives the shape, and says which inputs are nominal."""
    model, frame = load_bundled(name), table.frame
    _expect("rows", len(frame), recipe["rows"])
    target = recipe["target"] if recipe["target"] in frame else default_target
    if target not in frame:
        raise DownloadError(f"the download has no column {recipe['target']!r} for the class")
    frame = frame.drop(columns=recipe["drop_columns"].split(";"), errors="ignore").dropna()
    if name == "vowel":
        frame = frame.head(len(model.y))  # the training speakers of cmuvow
    inputs = frame.columns.drop(target)
    _expect("inputs", len(inputs), model.X.shape[1])
    _expect("complete rows", len(frame), len(model.y))
    _expect("classes", frame[target].nunique(), model.y.nunique())
    table, X = replace(table, frame=frame), {}
    for column, dtype in zip(inputs, model.X.dtypes, strict=True):
        if dtype.kind != "f":
            X[column] = table.labels(column)
            continue
        X[column], is_word = table.numbers(column)
        if is_word.any():
            raise DownloadError(f"unexpected shape: input {column!r} is not numeric")
    y = pd.Series(table.labels(target), name=target)
    return Task(name, pd.DataFrame(X), y, f"OpenML {recipe['openml_id']}")


def _expect(what: str, found: int, expected: int) -> None:
    if found != expected:
        raise DownloadError(f"unexpected shape: {found} {what} where {expected} were expected")


def _download(dataset_id: int, deadline: float) -> tuple[Table, Any]:
    """The data, and the client's description of it."""
    dataset = _ask(lambda openml: _intact_dataset(openml, dataset_id), "data set", deadline)
    # The client keeps the status to itself, in the description beside the file.
    description = ElementTree.parse(Path(dataset.data_file).with_name("description.xml"))
    if description.findtext("{*}status") == "deactivated":
        warn(f"OpenML has deactivated data set {dataset_id}, so it may be faulty. See its page.")
    try:
        return replace(as_table(dataset.data_file), name=f"openml:{dataset_id}"), dataset
    except InputError as error:
        raise DownloadError(str(error).rstrip(".")) from None


def _intact_dataset(openml: Any, dataset_id: int) -> Any:
    """The client checks a file as it arrives, and would then serve it for ever, damaged or not."""
    dataset = openml.datasets.get_dataset(dataset_id, download_data=True)
    content = Path(dataset.data_file).read_bytes()
    for form in content, content.replace(b"\r\n", b"\n"):  # on Windows, it lengthens each line
        if hashlib.md5(form, usedforsecurity=False).hexdigest() == dataset.md5_checksum:
            return dataset
    Path(dataset.data_file).unlink()
    return openml.datasets.get_dataset(dataset_id, download_data=True)


def _ask(request: Callable[[Any], Any], what: str, deadline: float) -> Any:
    """The client sets no timeout, so it gets a thread that we can walk away from."""
    import openml

    # Parquet gives other types than ARFF, and has no checksum.
    users_setting = os.environ.get("OPENML_SKIP_PARQUET")
    os.environ["OPENML_SKIP_PARQUET"] = "true"
    try:
        with multiprocessing.pool.ThreadPool(1) as pool:
            return pool.apply_async(request, [openml]).get(deadline)
    except multiprocessing.TimeoutError:
        late = f"the server did not deliver it within {deadline:g} seconds"
        raise DeadlineError(f"{late}. Allow more with `deadline`") from None
    except Exception as error:
        raise _explain(error, what) from None
    finally:
        del os.environ["OPENML_SKIP_PARQUET"]
        if users_setting is not None:
            os.environ["OPENML_SKIP_PARQUET"] = users_setting


def _explain(error: Exception, what: str) -> DownloadError:
    from openml.exceptions import OpenMLServerError
    from requests import RequestException

    if isinstance(error, RequestException) or (code := getattr(error, "code", 0)) == _DATABASE_DOWN:
        return NoAnswerError("the server or its database cannot be reached, or broke off")
    if isinstance(error, OSError):
        return NoAnswerError(f"the client's cache (OPENML_CACHE_DIR) cannot be used: {error}")
    if code in _UNKNOWN_ID:
        return DownloadError(f"the server knows no {what} with that id")
    if "entity type 'run" in str(error):
        return DownloadError("that id is a study of runs, not a suite of tasks")
    if re.search(r"Status code: (403|404|410)", str(error)):
        return DownloadError(f"the server refuses the {what}, or no longer has it")
    if type(error) in (KeyError, OpenMLServerError, ExpatError):
        return NoAnswerError("the reply is not OpenML's XML, but perhaps an HTML error page")
    return DownloadError(f"OpenML's client says: {' '.join(str(error).split()).rstrip('.')}")
