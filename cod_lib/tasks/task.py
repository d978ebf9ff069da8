"""A learning task: cases and their classes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.core.errors import resolve_name
from cod_lib.core.prediction_types import Labels, PredictionType
from cod_lib.tasks.original_table import OriginalTable


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """Inputs `X`, in which a nominal one has the category dtype, and classes or numbers `y`."""

    name: str
    X: pd.DataFrame
    y: pd.Series
    origin: str = "memory"
    groups: pd.Series | None = None  # rows of one group stay in one fold
    read_as: dict[str, str] = field(default_factory=dict)  # for each column of a user's table
    rows_without_class: int = 0  # left out of X and y
    given: OriginalTable | None = None  # for the user's own models: see `original_table`
    file: Path | None = None  # what it was read from, which no output may replace
    kind: PredictionType = Labels
    split: pd.Series | None = None  # the user's own: each row's test fold, or its place in time
    is_forward: bool = False  # whether it is the latter

    def __repr__(self) -> str:
        return f"Task({self.name!r}, {len(self.y)} cases, {self.X.shape[1]} inputs)"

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
            # NaN has many bit cases.
            digest.update(np.where(np.isnan(numbers), np.nan, numbers).astype("<f8").tobytes())
        return digest.hexdigest()

    def original_table(self) -> OriginalTable | None:
        """The user's table with its own dtypes, if the task came from one."""
        return self.given and self.given.updated_from(self.X, self.y)

    def identity(self) -> str:
        """A digest of all that a run's results depend on, which is more than `checksum` covers."""
        given, groups = self.original_table(), self.groups
        parts = [self.checksum(), given and given.checksum(), self.y.index.tolist()]
        parts.append(None if groups is None else groups.factorize()[0].tolist())
        parts += [] if self.split is None else [self.split.tolist(), self.is_forward]
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def describe_tasks(tasks: Iterable[Task]) -> pd.DataFrame:
    """Table I: a row per task."""
    rows = {}
    for task in tasks:
        nominal = [dtype for dtype in task.X.dtypes if isinstance(dtype, pd.CategoricalDtype)]
        rows[task.name] = {
            "classes" if task.kind is Labels else "target_values": task.y.nunique(),
            "real_inputs": task.X.shape[1] - len(nominal),
            "enum_inputs": len(nominal),
            "enum_values": sum(len(dtype.categories) for dtype in nominal),
            "patterns": len(task.y),
            "origin": task.origin,
        }
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("task")


def describe_columns(task: Task) -> pd.DataFrame:
    """A row per column of a user's table: what it was read as, and whether it is learned from."""
    table = pd.DataFrame({"read_as": pd.Series(task.read_as)}).rename_axis("column")
    table["is_input"] = table.index.isin(task.X.columns)
    counts = pd.DataFrame({"missing": task.X.isna().sum(), "distinct": task.X.nunique()})
    return table.join(counts.astype(object)).fillna("")


def task_for_detail(tasks: Sequence[Task], name: str | None = None) -> str:
    """The named task, or else the smallest with two classes that is not tiny."""
    if name is not None:
        return resolve_name(str(name), [task.name for task in tasks], "task for detail:")
    return min(tasks, key=lambda task: (task.y.nunique() > 2, len(task.y) < 250, len(task.y))).name
