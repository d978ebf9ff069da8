"""Tasks as Feather files, which is how notebook 01 hands them to the others."""

import io
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut
from cod_lib.core.prediction_types import Labels, Numbers
from cod_lib.reading.column_types import NOT_LEARNED_FROM
from cod_lib.storage.files import safe_name
from cod_lib.tasks.task import OriginalTable, Task

IMPORTED = "imported"


def as_task(name: str, predictions: HeldOut) -> Task:
    """Imported predictions have no inputs, so their task holds the ids and what describes them."""
    X = pd.DataFrame(index=predictions.patterns) if predictions.about is None else predictions.about
    y = pd.Series(predictions.truth, X.index, name=predictions.target)
    if predictions.classes:
        classes = pd.Categorical.from_codes(y, predictions.classes).remove_unused_categories()
        y = pd.Series(classes, X.index, name="true class")
    groups = predictions.groups
    named = None if groups is None else pd.Series(groups, X.index, name="(group)")
    return Task(name, X, y, IMPORTED, named, kind=predictions.kind)


def pack(
    task: Task, stem: str, dropped: pd.DataFrame | None
) -> tuple[dict[str, Any], dict[str, bytes]]:
    """The task's entry in `run.json`, and its files."""
    X = pd.DataFrame(
        {n: _storable(c.reset_index(drop=True)) for n, c in task.X.items()}, copy=False
    )
    stored = replace(task, X=X, y=_storable(task.y))
    about: dict[str, Any] = {
        "origin": task.origin,
        "checksum": stored.checksum(),
        "groups": None if task.groups is None else str(task.groups.name),
        "identity": task.identity(),
        "file": stem,
    }
    files = {f"tasks/{stem}.feather": _to_feather(task.X.index, X, stored.y, task.groups)}
    if task.kind is Numbers:
        about["regression"] = True
    if left_out := {c: kind for c, kind in task.read_as.items() if kind in NOT_LEARNED_FROM}:
        about["left_out"] = left_out
    if task.split is not None:
        about["split"] = {"column": str(task.split.name), "is_forward": task.is_forward}
        files[f"tasks/{stem}.split.feather"] = _to_feather(task.X.index, task.split)
    if dropped is not None and len(dropped):
        about["dropped"] = len(dropped)
        files[f"tasks/{stem}.dropped.feather"] = _to_feather(dropped.index, dropped)
    if given := task.original_table():
        X = given.X.rename(columns=str)
        own = {name: column for name, column in X.items() if not column.equals(task.X.get(name))}
        own[str(task.y.name)] = given.y
        objects = [name for name, column in own.items() if column.dtype == "object"]
        about["given"] = {"columns": list(X), "typed": given.typed, "objects": objects}
        parts = [_storable(column).rename(name) for name, column in own.items()]
        files[f"tasks/{stem}.given.feather"] = _to_feather(task.X.index, *parts)
    return about, files


def unpack(folder: Path, name: str, about: dict[str, Any]) -> Task:
    path = _path(folder, name, about)
    try:
        table = pd.read_feather(path)
        groups = None if about["groups"] is None else table.pop(about["groups"])
        task = Task(name, table.iloc[:, :-1], table.iloc[:, -1], about["origin"], groups)
        if task.checksum() != about["checksum"]:
            raise ValueError
        kind = Numbers if about.get("regression") else Labels
        task, main = replace(task, kind=kind, read_as=about.get("left_out", {})), path
        if "split" in about:
            split = pd.read_feather(path := main.with_suffix(".split.feather")).iloc[:, 0]
            task = replace(task, split=split, is_forward=about["split"]["is_forward"])
        if "given" not in about:
            return task
        table = pd.read_feather(path := main.with_suffix(".given.feather"))
        table = table.astype(dict.fromkeys(about["given"]["objects"], object))
        columns = {
            c: (table if c in table else task.X)[c].reset_index(drop=True)
            for c in about["given"]["columns"]
        }
        X, y = pd.DataFrame(columns, copy=False).set_axis(table.index), table.iloc[:, -1]
        return replace(task, given=OriginalTable.of(task.X, task.y, X, y, about["given"]["typed"]))
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"{path} is missing, damaged or another task's. Run 01_fetch_tasks again."
        ) from None


def dropped_cases(folder: Path, entries: dict[str, dict]) -> dict[str, pd.DataFrame]:
    """By task, the cases that an import left out for a missing answer."""
    return {
        name: pd.read_feather(_path(folder, name, about).with_suffix(".dropped.feather"))
        for name, about in entries.items()
        if "dropped" in about
    }


def _path(folder: Path, name: str, about: dict[str, Any]) -> Path:
    return folder / "tasks" / f"{Path(about.get('file', safe_name(name))).name}.feather"


def _to_feather(index: pd.Index, *parts: Any) -> bytes:
    buffer = io.BytesIO()
    table = pd.concat([part.reset_index(drop=True) for part in parts if part is not None], axis=1)
    index = index.to_flat_index().rename(None)
    table.set_axis(index.map(str) if index.dtype == object else index).to_feather(buffer)
    return buffer.getvalue()


def _storable(column: pd.Series) -> pd.Series:
    """Arrow gives back no sparse column, nor values of several types or of `pd.cut`."""
    if isinstance(column.dtype, pd.SparseDtype):
        return column.sparse.to_dense()
    values = column.cat.categories if column.dtype == "category" else column
    is_mixed = values.dtype == object and values.dropna().map(type).nunique() > 1
    return column.map(str, "ignore") if is_mixed or values.dtype == "interval" else column
