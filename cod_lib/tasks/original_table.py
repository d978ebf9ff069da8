"""A user's table as pandas holds it, which is what the user's own models were written for."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from typing import Any

import pandas as pd


@dataclass(frozen=True, eq=False)
class OriginalTable:
    """A user's table with its own dtypes and all its columns, beside the task made from it."""

    X: pd.DataFrame  # with the dates, text and identifiers that our own learners never see
    y: pd.Series
    typed: list[str]  # the columns whose dtypes the user chose, and not we
    read: dict[str | None, str]  # digests of the task's inputs as we read them; None is the class

    @classmethod
    def of(
        cls,
        X: pd.DataFrame,
        y: pd.Series,
        given: pd.DataFrame,
        classes: pd.Series,
        typed: list[str],
    ) -> OriginalTable:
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
        return hashlib.sha256(repr([parts, self.typed]).encode()).hexdigest()


def _digest(column: pd.Series) -> str:
    values = pd.util.hash_pandas_object(column, index=False).to_numpy()
    kind: Any = column.dtype
    about = [kind.categories.tolist(), kind.ordered] if kind == "category" else str(kind)
    return hashlib.sha256(repr(about).encode() + values.tobytes()).hexdigest()
