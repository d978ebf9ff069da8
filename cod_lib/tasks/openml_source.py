"""Tasks from OpenML: the paper's in the form in which it used them, and any other by its id."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import pandas as pd

from cod_lib.core.errors import InputError, warn
from cod_lib.reading.table import Table
from cod_lib.settings import Settings
from cod_lib.tasks.bundle import BUNDLE, load_bundled
from cod_lib.tasks.from_table import named_columns, task_from_table
from cod_lib.tasks.openml_download import (
    DeadlineError,
    DownloadError,
    NoAnswerError,
    download,
    forget,
    suite_ids,
)
from cod_lib.tasks.task import Task

NOT_ON_OPENML = {
    "ann": "OpenML has only part of its rows",
    "led7": "OpenML has a sample of another size",
    "staust": "OpenML has ranks in place of its numbers",
    "stgern": "OpenML's copy may be rescaled",
    "wave21": "OpenML has the version with noise inputs",
}


def load_paper_task(name: str, deadline: float) -> Task:
    if name in NOT_ON_OPENML:
        return load_bundled(name, f"bundled ({NOT_ON_OPENML[name]})")
    recipe = pd.read_csv(BUNDLE / "openml_ids.csv", index_col=0, keep_default_na=False).loc[name]
    way_out = 'Try again later, or use the copy in the package: `source="bundled"`.'
    with _explained(f"Task {name} (OpenML id {recipe['openml_id']})", way_out):
        table, dataset = download(int(recipe["openml_id"]), deadline)
        try:
            return _to_papers_form(table, recipe, dataset.default_target_attribute, name)
        except DownloadError:
            forget(dataset)
            raise


def load_dataset(typed: str, settings: Settings) -> Task:
    """`openml:ID`, with its default target and without the columns that OpenML says to ignore."""
    dataset_id = openml_id(typed)
    with _explained(f"Task {typed}"):
        table, dataset = download(dataset_id, settings.deadline)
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
    return task_from_table(f"{dataset.name}-{dataset_id}", table, settings, f"OpenML {dataset_id}")


def load_suite(typed: str, settings: Settings) -> list[Task]:
    """Its members that can be used. A server that gives no answer ends the work.

    One member that passes the deadline may only be large, so it takes two of those in a row.
    """
    with _explained(f"Suite {typed}"):
        members = suite_ids(openml_id(typed), settings.deadline)
    tasks, last_was_late = [], False
    for member in members:
        try:
            tasks.append(load_dataset(f"openml:{member}", settings))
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


def openml_id(typed: str) -> int:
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
