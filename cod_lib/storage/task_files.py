"""Tasks as Feather files, which is how notebook 01 hands them to the others."""

import io
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.core import HeldOut, InputError, Labels, Numbers
from cod_lib.storage.files import distinct_names, safe_name
from cod_lib.tasks.task import OriginalTable, Task


def as_task(name: str, predictions: HeldOut) -> Task:
    """Imported predictions have no inputs, so their task holds the ids and what describes them."""
    X = pd.DataFrame(index=predictions.patterns) if predictions.about is None else predictions.about
    y = pd.Series(predictions.truth, X.index, name=predictions.target)
    if predictions.classes:
        classes = pd.Categorical.from_codes(y, predictions.classes).remove_unused_categories()
        y = pd.Series(classes, X.index, name="true class")
    groups = predictions.groups
    named = None if groups is None else pd.Series(groups, X.index, name="(group)")
    return Task(name, X, y, "imported", named, kind=predictions.kind)


def pack(
    tasks: Sequence[Task], dropped: Mapping[str, pd.DataFrame]
) -> tuple[dict[str, dict], dict[str, bytes]]:
    """The tasks' entries in `run.json`, and their files."""
    entries, files = {}, {}
    for task, stem in zip(tasks, distinct_names(task.name for task in tasks), strict=True):
        index, y = task.X.index, _storable(task.y)
        X = _table({name: _storable(column) for name, column in task.X.items()})
        about: dict[str, Any] = {
            "origin": task.origin,
            "checksum": replace(task, X=X, y=y).checksum(),
            "groups": None if task.groups is None else str(task.groups.name),
            "identity": task.identity(),
            "file": stem,
        }
        files[f"tasks/{stem}.feather"] = _to_feather(index, X, y, task.groups)
        if task.kind is Numbers:
            about["regression"] = True
        if task.left_out:
            about["left_out"] = task.left_out
        if task.split is not None:
            about["split"] = {"column": str(task.split.name), "is_forward": task.is_forward}
            files[f"tasks/{stem}.split.feather"] = _to_feather(index, task.split)
        if (gaps := dropped.get(task.name)) is not None and len(gaps):
            about["dropped"] = len(gaps)
            files[f"tasks/{stem}.dropped.feather"] = _to_feather(gaps.index, gaps)
        if given := task.original_table():
            X = given.X.rename(columns=str)
            own = {n: column for n, column in X.items() if not column.equals(task.X.get(n))}
            own[str(task.y.name)] = given.y
            objects = [name for name, column in own.items() if column.dtype == "object"]
            about["given"] = {"columns": list(X), "typed": given.typed, "objects": objects}
            parts = [_storable(column).rename(name) for name, column in own.items()]
            files[f"tasks/{stem}.given.feather"] = _to_feather(index, *parts)
        entries[task.name] = about
    return entries, files


def unpack(folder: Path, name: str, about: dict[str, Any]) -> Task:
    with reading(folder, name, about) as table:
        groups = None if about["groups"] is None else table.pop(about["groups"])
        task = Task(name, table.iloc[:, :-1], table.iloc[:, -1], about["origin"], groups)
        if task.checksum() != about["checksum"]:
            raise ValueError
    kind = Numbers if about.get("regression") else Labels
    task = replace(task, kind=kind, read_as=about.get("left_out", {}))
    if "split" in about:
        with reading(folder, name, about, ".split") as table:
            task = replace(task, split=table.iloc[:, 0], is_forward=about["split"]["is_forward"])
    if not (given := about.get("given")):
        return task
    with reading(folder, name, about, ".given") as table:
        table = table.astype(dict.fromkeys(given["objects"], object))
        X = _table({c: (table if c in table else task.X)[c] for c in given["columns"]})
        X, y = X.set_axis(table.index), table.iloc[:, -1]
        return replace(task, given=OriginalTable.of(task.X, task.y, X, y, given["typed"]))


@contextmanager
def reading(folder: Path, name: str, about: dict, part: str = "") -> Iterator[pd.DataFrame]:
    """One of a task's tables. An error in using it is blamed on its file."""
    path = folder / "tasks" / f"{Path(about.get('file', safe_name(name))).name}{part}.feather"
    try:
        yield pd.read_feather(path)
    except (OSError, ValueError, KeyError):
        raise InputError(
            f"{path} is missing, damaged or another task's. Run 01_fetch_tasks again."
        ) from None


def _table(columns: Mapping[Any, pd.Series]) -> pd.DataFrame:
    """Side by side, whatever their ids."""
    return pd.DataFrame({n: c.reset_index(drop=True) for n, c in columns.items()}, copy=False)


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
