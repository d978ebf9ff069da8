"""A learning task: cases and their classes."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

import joblib
import numpy as np
import pandas as pd

from cod_lib.core import Labels, PredictionType, resolve_name
from cod_lib.reading.column_types import NOT_LEARNED_FROM


@dataclass(frozen=True, eq=False)
class OriginalTable:
    """A user's table with its own dtypes and all its columns, as their own models expect it."""

    X: pd.DataFrame  # with the dates, text and identifiers that our own learners never see
    y: pd.Series
    typed: list[str]  # the columns whose dtypes the user chose, and not we
    read: dict[str | None, str]  # digests of the task's inputs as we read them; None is the class
    as_held: Any = None  # inputs that were no table, such as an array or a list of texts

    @classmethod
    def of(
        cls, X: pd.DataFrame, y: pd.Series, given: pd.DataFrame, classes: pd.Series, typed: list
    ) -> Self:
        read: dict[str | None, str] = {str(name): _digest(column) for name, column in X.items()}
        return cls(given, classes, typed, read | {None: _digest(y)})

    def updated_from(self, X: pd.DataFrame, y: pd.Series) -> OriginalTable:
        """With whatever has since been changed in the task's `X` and `y`, as in notebook 01."""
        now = OriginalTable.of(X, y, X, y, []).read
        if now == self.read:
            return self
        same = {name for name in now if now[name] == self.read.get(name)}
        inputs, columns = dict(X.rename(columns=str).items()), dict[Any, Any]()
        for name, column in self.X.items():
            if str(name) in inputs:
                ours = inputs.pop(str(name))
                columns[name] = column if str(name) in same else ours
            elif str(name) not in self.read and None in same:
                columns[name] = column
        table = pd.DataFrame({n: c.set_axis(X.index) for n, c in (columns | inputs).items()})
        typed = [name for name in self.typed if name in same]
        return OriginalTable(table, self.y if None in same else y, typed, now)

    def checksum(self) -> str:
        parts = [(name, _digest(column)) for name, column in [*self.X.items(), (None, self.y)]]
        parts += [] if self.as_held is None else [("", joblib.hash(self.as_held))]
        return hashlib.sha256(repr([parts, self.typed]).encode()).hexdigest()


def take_rows(held: Any, rows: np.ndarray) -> Any:
    """Of a Series, an array, a sparse matrix or a list."""
    return getattr(held, "iloc", held)[rows] if hasattr(held, "shape") else [held[n] for n in rows]


def _digest(column: pd.Series) -> str:
    values = pd.util.hash_pandas_object(column, index=False).to_numpy()
    kind: Any = column.dtype
    about = [kind.categories.tolist(), kind.ordered] if kind == "category" else str(kind)
    return hashlib.sha256(repr(about).encode() + values.tobytes()).hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Task:
    """A dataset to learn from, which the paper calls a task.

    Parameters
    ----------
    name : str
        Its name in tables and figures.
    X : DataFrame
        The inputs. A categorical one has the category dtype.
    y : Series
        The classes, or in regression the numbers.
    origin : str
        Where it came from.
    groups : Series, optional
        Each row's group. A group stays whole in one fold.
    read_as : dict of str to str
        What each column of a user's table was taken for.
    rows_without_class : int
        How many rows were left out for having no target.
    given : OriginalTable, optional
        The user's table with its own dtypes, for the user's own models.
    file : Path, optional
        What it was read from, which no output may replace.
    kind : PredictionType
        Whether the target holds labels or numbers.
    split : Series, optional
        The user's own split: each row's test fold, or its place in time.
    is_forward : bool
        Whether `split` is the place in time.

    Examples
    --------
    >>> from cod_lib import load_task
    >>> iris = load_task("iris")
    >>> iris.X.shape, iris.y.nunique()
    ((150, 4), 3)
    """

    name: str
    X: pd.DataFrame
    y: pd.Series
    origin: str = "memory"
    groups: pd.Series | None = None
    read_as: dict[str, str] = field(default_factory=dict)
    rows_without_class: int = 0
    given: OriginalTable | None = None
    file: Path | None = None
    kind: PredictionType = Labels
    split: pd.Series | None = None
    is_forward: bool = False

    def __repr__(self) -> str:
        return f"Task({self.name!r}, {len(self.y)} cases, {self.X.shape[1]} inputs)"

    @property
    def left_out(self) -> dict[str, str]:
        """The columns that are not learned from, each with how it was read, such as "date"."""
        return {name: kind for name, kind in self.read_as.items() if kind in NOT_LEARNED_FROM}

    def checksum(self) -> str:
        """Digest all that a learner can see, whichever file or platform it came from.

        Returns
        -------
        str
            A SHA-256, in hexadecimal.
        """
        digest = hashlib.sha256()
        for name, column in [*self.X.items(), ("", self.y)]:
            if column.dtype.kind in "iuf":
                values, numbers = None, column.to_numpy(dtype=float, na_value=np.nan)
            else:
                nominal = column.astype("category").cat
                values, numbers = list(map(repr, nominal.categories.tolist())), nominal.codes
            digest.update(json.dumps([str(name), values]).encode())
            # NaN has many bit patterns, which must all give one digest.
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
    """Count what each dataset has, as the paper's Table I does.

    Parameters
    ----------
    tasks : list of Task
        The datasets.

    Returns
    -------
    DataFrame
        A row per dataset: its `classes` (for numbers, `target_values`), its numeric `real_inputs`,
        its categorical `enum_inputs` with their `enum_values` in all, its rows as `patterns`, and
        its `origin`.

    Examples
    --------
    >>> from cod_lib.tasks import describe_tasks, load_tasks
    >>> describe_tasks(load_tasks("iris")).loc["iris", ["classes", "patterns"]].tolist()
    [3, 150]
    """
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
    """Say how each column of a user's table was read.

    Parameters
    ----------
    task : Task
        A dataset that came from a file or a DataFrame.

    Returns
    -------
    DataFrame
        A row per column: what it was `read_as`, whether it `is_input`, and how many of its values
        are `missing` and `distinct`.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import load_task
    >>> from cod_lib.tasks import describe_columns
    >>> table = pd.DataFrame({"age": [31, 45, 27, 45], "ill": ["no", "yes", "no", "yes"]})
    >>> describe_columns(load_task(table))["is_input"].to_dict()
    {'age': True, 'ill': False}
    """
    table = pd.DataFrame({"read_as": pd.Series(task.read_as)}).rename_axis("column")
    table["is_input"] = table.index.isin(task.X.columns)
    counts = pd.DataFrame({"missing": task.X.isna().sum(), "distinct": task.X.nunique()})
    return table.join(counts.astype(object)).fillna("")


def task_for_detail(tasks: Sequence[Task], name: str | None = None) -> str:
    """Choose the dataset that the notebooks show in detail.

    Parameters
    ----------
    tasks : list of Task
        The datasets.
    name : str, optional
        The user's choice. By default, the smallest with two classes and at least 250 rows.

    Returns
    -------
    str
        The dataset's name.
    """
    if name is not None:
        return resolve_name(str(name), [task.name for task in tasks], "task for detail:")
    return min(tasks, key=lambda task: (task.y.nunique() > 2, len(task.y) < 250, len(task.y))).name
