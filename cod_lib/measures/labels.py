"""Check predicted labels, and number them so that equal labels get equal numbers."""

from collections.abc import Sequence
from numbers import Number, Real
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, warn


def number_labels(columns: Sequence[tuple[Any, Any]]) -> tuple[np.ndarray, list[Any]]:
    """From (name, labels) pairs: a row of numbers for each, and the label behind each number.

    Labels are matched by position, and by value: 4 and 4.0 are one label.
    """
    if not columns:
        raise InputError("There are no predictions to compare: the table has no columns.")
    numbers: dict[Any, int] = {}
    kinds: dict[str, str] = {}
    rows: list[np.ndarray] = []
    for name, labels in columns:
        codes, distinct = _factorize(name, labels)
        if rows and len(codes) != len(rows[0]):
            raise InputError(
                f"{columns[0][0]!r} has {len(rows[0])} labels, but {name!r} has {len(codes)}. "
                "Each needs one label per pattern."
            )
        for label in distinct:
            kinds.setdefault(_kind(label), f"{name!r} has {_kind(label)} such as {label!r}")
        if len(kinds) > 1:
            raise InputError(
                f"Labels of two kinds never match: {', and '.join(kinds.values())}. "
                "Convert one kind to the other."
            )
        shared = [numbers.setdefault(label, len(numbers)) for label in distinct]
        small = np.min_scalar_type(len(numbers))
        unchanged = shared == list(range(len(shared)))
        rows.append(
            codes.astype(small, copy=False) if unchanged else np.array(shared, small).take(codes)
        )
    _warn_of_fractions([label for label in numbers if isinstance(label, Real)], len(rows[0]))
    return np.array(rows), list(numbers)


def look_like_scores(values: np.ndarray, truth: np.ndarray | None = None) -> bool:
    """Whether numbers are probabilities or quantities, which would nearly all count as unequal."""
    fractional = values[np.modf(values)[0] != 0]
    strange = fractional if truth is None else fractional[~np.isin(fractional, truth)]
    if not len(strange) or np.isnan(values).any():
        return False
    many = len(np.unique(strange)) > min(10, max(2, len(values) / 3))
    if values.min() >= 0 and values.max() <= 1:
        return many or truth is not None
    return many and len(strange) > len(values) / 2


def _warn_of_fractions(labels: list[Any], patterns: int) -> None:
    values = np.sort([float(label) for label in labels if abs(label) < 2**53])
    is_near = np.isclose(values[:-1], values[1:], rtol=1e-6, atol=1e-6)
    if len(near := np.flatnonzero(is_near & (values[:-1] % 1 + values[1:] % 1 > 0))):
        one, other = values[near[0] : near[0] + 2].tolist()
        warn(f"{one} and {other} count as different labels. Round them if they are one.")
    elif len(values) > patterns / 2 and look_like_scores(values):
        warn("These look like scores, and COD counts any two unequal ones as different labels.")


def refuse_reordered(one: Any, other: Any) -> None:
    """With the same index in another order, position and index would pair labels differently."""
    if not all(isinstance(labels, pd.Series | pd.DataFrame) for labels in (one, other)):
        return
    same_rows = len(one) == len(other) and not one.index.equals(other.index)
    if same_rows and one.index.isin(other.index).all():
        raise InputError(
            "The labels have the same index in different orders. Align them with reindex, "
            "or pass to_numpy() to pair them by position."
        )


def _factorize(name: Any, labels: Any) -> tuple[np.ndarray, list[Any]]:
    if np.ndim(labels) != 1:
        raise InputError(f"{name!r} must be a flat sequence, with one label per pattern.")
    if len(labels) == 0:
        raise InputError(f"{name!r} has no labels, and COD needs at least one pattern.")
    column = pd.Series(labels, copy=False)
    if classes := _counted_classes(column):
        return column.to_numpy(), list(range(classes))
    codes, values = pd.factorize(column, size_hint=64)
    distinct = values.tolist()
    blanks = [n for n, label in enumerate(distinct) if isinstance(label, str) and not label.strip()]
    if blanks or codes.min() < 0:
        missing = np.isin(codes, [-1, *blanks])
        raise InputError(
            f"{name!r} has no label in row {missing.argmax() + 1} (counting from 1). "
            "Fill it in, or drop that pattern everywhere."
        )
    return codes, distinct


def _counted_classes(column: pd.Series) -> int:
    """n if the labels are plainly all of 0 to n − 1, as many tools write them, and else 0."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "iu":
        return 0
    values = column.to_numpy()
    classes = len(pd.unique(values[:10_000]))
    return classes if (values.min(), values.max()) == (0, classes - 1) else 0


def _kind(label: Any) -> str:
    if isinstance(label, Number | np.bool_):
        return "numbers"
    return "text" if isinstance(label, str) else f"{type(label).__name__} objects"
