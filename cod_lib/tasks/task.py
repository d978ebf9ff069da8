"""A learning task: patterns and their classes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, resolve_name


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """Inputs `X`, in which a nominal one has the category dtype, and classes `y`."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    origin: str = "memory"

    def __repr__(self) -> str:
        return f"Task({self.name!r}, {len(self.y)} patterns, {self.X.shape[1]} inputs)"

    def checksum(self) -> str:
        """SHA-256 of all that a learner can see, whichever file or platform it came from."""
        digest = hashlib.sha256()
        for name, column in [*self.X.items(), ("", self.y)]:
            if column.dtype.kind in "iuf":
                values, numbers = None, column.to_numpy(dtype=float, na_value=np.nan)
            else:
                nominal = column.astype("category").cat
                values, numbers = list(map(repr, nominal.categories.tolist())), nominal.codes
            digest.update(json.dumps([str(name), values]).encode())
            # NaN has many bit patterns.
            digest.update(np.where(np.isnan(numbers), np.nan, numbers).astype("<f8").tobytes())
        return digest.hexdigest()


def make_task(name: str, table: pd.DataFrame, target: str, origin: str) -> Task:
    """Split a table into inputs and classes, refusing what no classifier could learn."""
    target = resolve_name(target, table.columns, f"target in {name}:")
    X, y = table.drop(columns=target), table[target]
    if X.empty:
        raise InputError(f"Task {name} has no column besides its target, {target!r}.")
    for column, values in X.items():
        if pd.api.types.is_object_dtype(values):
            raise InputError(f"Task {name}: input {column!r} is text. Drop it or make it nominal.")
        if values.dtype.kind == "f" and np.isinf(values).any():
            raise InputError(f"Task {name}: input {column!r} holds infinity. Write ? for missing.")
    if y.isna().any():
        raise InputError(
            f"Task {name}: row {y.isna().argmax() + 1} has no {target!r}. "
            "Remove the rows that have no class."
        )
    if y.dtype.kind == "f" and ((y % 1 != 0).any() or y.nunique() > max(20, len(y) / 5)):
        raise InputError(f"Task {name}: {target!r} is a quantity. Name the class with --target.")
    y = as_nominal(y)
    if y.nunique() < 2:
        raise InputError(f"Task {name}: {target!r} has one class. Name another with --target.")
    return Task(name, X, y, origin)


def as_nominal(column: pd.Series) -> pd.Series:
    """The column as categories: those that occur, each as text."""
    nominal = column.astype("category").cat.remove_unused_categories()
    if column.dtype.kind == "f":
        return nominal.cat.rename_categories(lambda number: str(number).removesuffix(".0"))
    return nominal


def describe_tasks(tasks: Iterable[Task]) -> pd.DataFrame:
    """Table I: a row per task."""
    rows = {}
    for task in tasks:
        nominal = [dtype for dtype in task.X.dtypes if isinstance(dtype, pd.CategoricalDtype)]
        rows[task.name] = {
            "classes": task.y.nunique(),
            "real_inputs": task.X.shape[1] - len(nominal),
            "enum_inputs": len(nominal),
            "enum_values": sum(len(dtype.categories) for dtype in nominal),
            "patterns": len(task.y),
            "origin": task.origin,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("task")
