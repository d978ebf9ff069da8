"""From a table of predictions made anywhere to held-out predictions."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import MOST_MODELS, InputError, require_at_most
from cod_lib.held_out import UNKNOWN, HeldOut
from cod_lib.measures.labels import look_like_scores, number_labels


def import_labels(
    table: pd.DataFrame, roles: Mapping[str, pd.Series], about: pd.DataFrame | None = None
) -> dict[str, HeldOut]:
    """`table` has a column per model, and `roles` any of truth, fold, repeat and task."""
    _refuse_scores(table, roles.get("truth"))
    return {
        name: task if about is None else replace(task, about=about.iloc[rows[0]].set_axis(task.ids))
        for name, task, rows in _tasks(table, roles)
    }


def import_probabilities(
    table: pd.DataFrame, roles: Mapping[str, pd.Series], positive: Any
) -> dict[str, HeldOut]:
    """The same from the probability of `positive`, which is the label from one half up."""
    for name, column in table.items():
        if column.dtype.kind not in "biuf" or not column.astype(float).between(0, 1).all():
            raise InputError(f"{name!r} must hold a probability from 0 to 1 in every row.")
    classes = roles["truth"].dropna().unique().tolist() if "truth" in roles else [0, 1]
    wanted = 1 if positive is None else positive
    is_positive = [label == wanted or str(label) == str(wanted) for label in classes]
    if sorted(is_positive) != [False, True]:
        raise InputError(
            "probabilities=True is for two classes, of which positive= names the one that the "
            f"probabilities are of. The classes are {classes[:5]}."
        )
    no, yes = classes[is_positive.index(False)], classes[is_positive.index(True)]

    def scores(task: HeldOut, rows: np.ndarray, model: str, repeat: int) -> np.ndarray:
        chance = table[model].to_numpy(float)[rows[repeat], None]
        return np.where(np.array(task.classes) == str(yes), chance, 1 - chance)

    return {
        name: replace(task, scores=partial(scores, task, rows))
        for name, task, rows in _tasks(table.map(lambda p: yes if p >= 0.5 else no), roles)
    }


def _tasks(
    table: pd.DataFrame, roles: Mapping[str, pd.Series]
) -> Iterator[tuple[str, HeldOut, np.ndarray]]:
    """Each with its name, and its rows of the table."""
    if table.shape[1] < 2 or table.columns.has_duplicates:
        raise InputError("COD needs at least two columns of predictions, with different names.")
    require_at_most(table.shape[1], MOST_MODELS, "models", "The table")
    truth = [("truth", roles["truth"])] if "truth" in roles else []
    labels, classes = number_labels([*table.items(), *truth])
    fold, repeat = (_in_order(role, roles.get(role), len(table)) for role in ("fold", "repeat"))
    (task,), names = number_labels([("task", roles.get("task", ["predictions"] * len(table)))])
    for number, name in enumerate(names):
        rows = _rows_by_repeat(table.index, task == number, repeat)
        yield str(name), _held_out(table, labels, classes, rows, fold), rows


def _refuse_scores(table: pd.DataFrame, truth: pd.Series | None) -> None:
    true = None if truth is None else pd.to_numeric(truth.unique().tolist(), errors="coerce")
    for name, column in table.select_dtypes("floating").items():
        values = column.to_numpy(float, na_value=np.nan)
        if column.between(0, 1).all() and look_like_scores(values, true):
            raise InputError(
                f"{name!r} holds probabilities, not labels. Pass probabilities=True, or if they "
                'are labels after all, convert them with astype("category").'
            )


def _in_order(role: str, values: pd.Series | None, rows: int) -> np.ndarray:
    """Folds or repeats, numbered from 0 in their own order: Fold2 comes before Fold10."""
    if values is None:
        return np.zeros(rows, dtype=np.uint8)
    (numbers,), names = number_labels([(role, values)])

    def rank(name: Any) -> Any:
        parts = re.split(r"(^-\d+|\d+)", name) if isinstance(name, str) else [name]
        return [int(part) if position % 2 else part for position, part in enumerate(parts)]

    order = sorted(range(len(names)), key=lambda number: rank(names[number]))
    return np.argsort(order).astype(numbers.dtype)[numbers]


def _rows_by_repeat(ids: pd.Index, in_task: np.ndarray, repeat: np.ndarray) -> np.ndarray:
    """A task's row numbers, with a line per repeat and the same pattern in each column."""
    repeats = [
        np.flatnonzero(in_task & (repeat == number)) for number in np.unique(repeat[in_task])
    ]
    if len({len(rows) for rows in repeats}) > 1:
        raise InputError("Every repeat of a task must have the same number of rows.")
    first = ids[repeats[0]]
    only_counts_rows = isinstance(ids, pd.RangeIndex) and ids.name is None
    if only_counts_rows or all(ids[rows].equals(first) for rows in repeats):
        return np.array(repeats)
    if not (first.is_unique and all(first.isin(ids[rows]).all() for rows in repeats)):
        raise InputError(
            "The repeats of a task have different ids, or an id twice. If those only count rows, "
            "leave them out (--drop, or reset_index(drop=True)) to match the rows by position."
        )
    return np.array([rows[ids[rows].get_indexer(first)] for rows in repeats])


def _held_out(
    table: pd.DataFrame, labels: np.ndarray, classes: list[Any], rows: np.ndarray, fold: np.ndarray
) -> HeldOut:
    """`labels` has a row per column of `table`, and one more if the truth is known."""
    own = labels[:, rows]
    present = sorted(pd.unique(own.ravel("K")), key=lambda number: str(classes[number]))
    renumbered = np.zeros(len(classes), dtype=own.dtype)
    renumbered[present] = np.arange(len(present))
    own, models = np.array([renumbered[line] for line in own]), table.shape[1]
    truth = own[models] if len(own) > models else np.full(rows.shape, UNKNOWN)
    if (truth != truth[0]).any() or len({len(np.unique(folds)) for folds in fold[rows]}) > 1:
        raise InputError("Repeats must have the same patterns and as many folds. See --id.")
    names, predicted = [str(classes[number]) for number in present], own[:models].swapaxes(0, 1)
    ids = table.index[rows[0]].to_flat_index()
    folds = np.array([np.unique(own, return_inverse=True)[1] for own in fold[rows]], fold.dtype)
    return HeldOut(list(table.columns), names, predicted, truth[0], folds, ids=ids)
