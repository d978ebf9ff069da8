"""Turn a DataFrame or an array into the one form that every learner reads.

That form is a float matrix in which a nominal value is its position among the input's
values, and NaN is a missing or unknown value.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas.api import types
from sklearn.utils import check_array


@dataclass(frozen=True, eq=False)
class Schema:
    """Each input's name and, for a nominal one, its values."""

    names: tuple[Any, ...] | None  # None for an array
    categories: tuple[pd.Index | None, ...]  # None for a numeric input

    @cached_property
    def n_values(self) -> np.ndarray:
        """How many values each input has: 0 marks a numeric one."""
        # A nominal input that is wholly missing has no values, yet is not numeric.
        sizes = [0 if values is None else max(len(values), 1) for values in self.categories]
        return np.array(sizes, dtype=np.int64)

    @cached_property
    def feature_names(self) -> np.ndarray | None:
        """The names as scikit-learn keeps them, which is only if all are text."""
        if self.names is None or not all(isinstance(name, str) for name in self.names):
            return None
        return np.array(self.names, dtype=object)

    def name(self, column: int) -> str:
        return f"x{column}" if self.names is None else str(self.names[column])


@dataclass(frozen=True, eq=False)
class Encoded:
    """Inputs already encoded, so that the folds of a task need not repeat the work."""

    values: np.ndarray
    schema: Schema

    def take(self, rows: np.ndarray) -> Encoded:
        return Encoded(self.values[rows], self.schema)


def encode(X: Any, schema: Schema | None = None, learner: str = "the learner") -> Encoded:
    """Encode `X` by a schema from training, or by the one that `X` itself suggests."""
    if isinstance(X, Encoded):
        if schema is not None and X.schema is not schema:
            raise ValueError(f"X was not encoded with the inputs that {learner} was fitted on.")
        return X
    names = tuple(X.columns) if isinstance(X, pd.DataFrame) else None
    table = _as_table(X)
    if schema is None:
        schema = Schema(names, _find_categories(table))
    else:
        _check_same_inputs(schema, names, table.shape[1], learner)
    values = _to_codes(table, schema)
    if np.isinf(values).any():
        name = schema.name(int(np.isinf(values).any(axis=0).argmax()))
        raise ValueError(f"Input {name!r} holds infinity. Use NaN for a missing value.")
    return Encoded(values, schema)


def _as_table(X: Any) -> pd.DataFrame | np.ndarray:
    """A DataFrame, or else a numeric matrix."""
    if isinstance(X, pd.DataFrame):
        if X.empty:
            raise ValueError(f"X needs at least one row and one column, but has shape {X.shape}.")
        return X
    if isinstance(X, list | tuple):
        X = np.array(X, dtype=object)  # or NumPy would turn the numbers beside strings into text
    array = check_array(X, dtype=None, ensure_all_finite=False)
    return pd.DataFrame(array, dtype=object) if array.dtype.kind in "OUSb" else array


def _find_categories(table: pd.DataFrame | np.ndarray) -> tuple[pd.Index | None, ...]:
    if isinstance(table, np.ndarray):
        return (None,) * table.shape[1]
    return tuple(
        _categories_of(table, position, dtype) for position, dtype in enumerate(table.dtypes)
    )


def _categories_of(table: pd.DataFrame, position: int, dtype: Any) -> pd.Index | None:
    if isinstance(dtype, pd.CategoricalDtype):
        return dtype.categories
    if dtype.kind in "iuf":
        return None
    if dtype.kind in "cmM":
        raise ValueError(
            f"Input {table.columns[position]!r} has type {dtype}. Make it numeric or nominal."
        )
    present = table.iloc[:, position].dropna()
    # With no value to go by, nominal is the safe guess: whatever comes later is merely unknown.
    if present.empty or any(isinstance(v, str | bytes) or types.is_bool(v) for v in present):
        return pd.Index(sorted(set(present), key=str), dtype=object)
    return None


def _check_same_inputs(
    schema: Schema, names: tuple[Any, ...] | None, n_inputs: int, learner: str
) -> None:
    if n_inputs != len(schema.categories):
        raise ValueError(
            f"X has {n_inputs} features, but {learner} is expecting "
            f"{len(schema.categories)} features as input."
        )
    if names is not None and schema.names is not None and names != schema.names:
        given, wanted = next(
            pair for pair in zip(names, schema.names, strict=True) if pair[0] != pair[1]
        )
        raise ValueError(
            "The feature names should match those that were passed during fit, in the same "
            f"order: found {given!r} in the place of {wanted!r}."
        )


def _to_codes(table: pd.DataFrame | np.ndarray, schema: Schema) -> np.ndarray:
    all_numbers = isinstance(table, np.ndarray) or all(d.kind in "iuf" for d in table.dtypes)
    if all_numbers and not schema.n_values.any():
        if isinstance(table, pd.DataFrame):
            table = table.to_numpy(dtype=np.float64, na_value=np.nan)
        # Always a fresh, writable, row-major copy: numba compiles once per memory layout.
        return np.array(table, dtype=np.float64, order="C")
    values = np.empty(table.shape)
    for position, (_, column) in enumerate(pd.DataFrame(table).items()):
        categories = schema.categories[position]
        if categories is None:
            values[:, position] = _numbers(column, schema.name(position))
        else:
            codes = _codes(column, categories)
            values[:, position] = np.where(codes < 0, np.nan, codes)
    return values


def _numbers(column: pd.Series, name: str) -> np.ndarray:
    try:
        return column.to_numpy(dtype=np.float64, na_value=np.nan)
    except ValueError as error:
        raise ValueError(f"Input {name!r} was numeric in training, but: {error}") from None


def _codes(column: pd.Series, categories: pd.Index) -> np.ndarray:
    if isinstance(column.dtype, pd.CategoricalDtype) and column.dtype.categories is categories:
        return column.array.codes
    # By Python's equality, for which True, 1 and 1.0 are one value. That of pandas is stricter.
    positions = {value: position for position, value in enumerate(categories.tolist())}
    codes, values = pd.factorize(column)
    return np.array([*(positions.get(value, -1) for value in values.tolist()), -1])[codes]
