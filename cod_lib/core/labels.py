"""Check the labels that a user gives, and code them as integers for comparing."""

from collections.abc import Hashable, Sequence
from numbers import Number, Real

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cod_lib.core.errors import InputError, warn


def encode_labels(columns: Sequence[tuple[Hashable, ArrayLike]]) -> tuple[np.ndarray, list]:
    """Code several models' labels as integers, so that equal labels get equal codes.

    Labels are compared by value, so 4 and 4.0 are one label.

    Parameters
    ----------
    columns : sequence of (name, labels) pairs
        Each model's name, for error messages, and its label for each case.

    Returns
    -------
    codes : ndarray of shape (n_models, n_cases)
        Positions in `classes`.
    classes : list
        The distinct labels.

    Raises
    ------
    InputError
        If a label is missing, the lengths differ, or text is mixed with numbers.

    Examples
    --------
    >>> codes, classes = encode_labels([("tree", ["no", "yes"]), ("bayes", ["yes", "yes"])])
    >>> codes.tolist(), classes
    ([[0, 1], [1, 1]], ['no', 'yes'])
    """
    if not columns:
        raise InputError("There are no predictions to compare: the table has no columns.")
    code_of: dict[Hashable, int] = {}
    types_seen: dict[str, str] = {}
    rows: list[np.ndarray] = []
    for name, labels in columns:
        codes, distinct = _factorize(name, labels)
        if rows and len(codes) != len(rows[0]):
            raise InputError(
                f"{columns[0][0]!r} has {len(rows[0])} labels, but {name!r} has {len(codes)}. "
                "Each needs one label per case."
            )
        for label in distinct:
            types_seen.setdefault(_type(label), f"{name!r} has {_type(label)} such as {label!r}")
        if len(types_seen) > 1:
            raise InputError(
                f"Labels of two kinds never match: {', and '.join(types_seen.values())}. "
                "Convert one kind to the other."
            )
        shared_codes = [code_of.setdefault(label, len(code_of)) for label in distinct]
        dtype = np.min_scalar_type(len(code_of))
        if shared_codes == list(range(len(distinct))):
            rows.append(codes.astype(dtype, copy=False))
        else:
            rows.append(np.array(shared_codes, dtype).take(codes))
    _warn_of_fractions([label for label in code_of if isinstance(label, Real)], len(rows[0]))
    return np.array(rows), list(code_of)


def look_like_scores(values: np.ndarray, truth: np.ndarray | None = None) -> bool:
    """Tell whether numbers are probabilities or quantities, and not the names of classes.

    COD would count nearly all such numbers as disagreements.

    Parameters
    ----------
    values : ndarray of shape (n_cases,)
        One model's predictions.
    truth : ndarray, optional
        The true classes. A fraction that is among them is a class.

    Returns
    -------
    bool
        True if too many of the values are fractions for them to be labels.

    Examples
    --------
    >>> look_like_scores(np.array([0.93, 0.12, 0.55])), look_like_scores(np.array([1.0, 0.0, 1.0]))
    (True, False)
    """
    fractions = values[np.modf(values)[0] != 0]
    not_classes = fractions if truth is None else fractions[~np.isin(fractions, truth)]
    if not len(not_classes) or np.isnan(values).any():
        return False
    are_many = len(np.unique(not_classes)) > min(10, max(2, len(values) / 3))
    if values.min() >= 0 and values.max() <= 1:
        return are_many or truth is not None
    return are_many and len(not_classes) > len(values) / 2


def require_same_order(one: object, other: object) -> None:
    """Refuse two pandas objects whose rows are the same, but in different orders.

    We pair labels by position, where a pandas user may expect them to be paired by index.

    Parameters
    ----------
    one, other : object
        Anything but two Series or DataFrames is accepted as it is.

    Raises
    ------
    InputError
        If one index is a reordering of the other.

    Examples
    --------
    >>> labels = pd.Series(["no", "yes"])
    >>> require_same_order(labels, labels[::-1])  # doctest: +ELLIPSIS
    Traceback (most recent call last):
    cod_lib.core.errors.InputError: The labels have the same index in different orders...
    """
    indexed = (pd.Series, pd.DataFrame)
    if not isinstance(one, indexed) or not isinstance(other, indexed):
        return
    differ = len(one) == len(other) and not one.index.equals(other.index)
    if differ and one.index.isin(other.index).all():
        raise InputError(
            "The labels have the same index in different orders. Align them with reindex, "
            "or pass to_numpy() to pair them by position."
        )


def _factorize(name: Hashable, labels: ArrayLike) -> tuple[np.ndarray, list]:
    if np.ndim(labels) != 1:
        raise InputError(f"{name!r} must be a flat sequence, with one label per case.")
    column = pd.Series(labels, copy=False)
    if column.empty:
        raise InputError(f"{name!r} has no labels, and COD needs at least one case.")
    if n_classes := _classes_if_already_coded(column):
        return column.to_numpy(), list(range(n_classes))
    codes, values = pd.factorize(column, size_hint=64)
    distinct = values.tolist()
    blanks = [n for n, label in enumerate(distinct) if isinstance(label, str) and not label.strip()]
    if blanks or codes.min() < 0:
        missing = np.isin(codes, [-1, *blanks])
        raise InputError(
            f"{name!r} has no label in row {missing.argmax() + 1} (counting from 1). "
            "Fill it in, or drop that case everywhere."
        )
    return codes, distinct


def _classes_if_already_coded(column: pd.Series) -> int:
    """n if the labels are all of 0 to n − 1, as many tools write them, and else 0."""
    if not isinstance(column.dtype, np.dtype) or column.dtype.kind not in "iu":
        return 0
    values = column.to_numpy()
    n_classes = len(pd.unique(values[:10_000]))
    return n_classes if (values.min(), values.max()) == (0, n_classes - 1) else 0


def _type(label: object) -> str:
    if isinstance(label, Number | np.bool_):
        return "numbers"
    return "text" if isinstance(label, str) else f"{type(label).__name__} objects"


def _warn_of_fractions(labels: list, n_cases: int) -> None:
    values = np.sort([float(label) for label in labels if abs(label) < 2**53])
    is_near = np.isclose(values[:-1], values[1:], rtol=1e-6, atol=1e-6)
    if len(near := np.flatnonzero(is_near & (values[:-1] % 1 + values[1:] % 1 > 0))):
        one, other = values[near[0] : near[0] + 2].tolist()
        warn(f"{one} and {other} count as different labels. Round them if they are one.")
    elif len(values) > n_cases / 2 and look_like_scores(values):
        warn("These look like scores, and COD counts any two unequal ones as different labels.")
