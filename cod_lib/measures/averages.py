"""From hypotheses to algorithms: take a measure per fold, then average.

The order is the paper's: over folds, over repeats, then over tasks, each task weighing the same.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut


def over_folds(
    held_out: HeldOut, measure: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """The mean of `measure(labels, truth)`. Repeats have equally many folds, so one mean does."""
    folds = sum(len(np.unique(fold[fold >= 0])) for fold in held_out.fold)
    return np.divide(sum(measure(labels, truth) for labels, truth in held_out.folds()), folds)


def over_repeats(
    held_out: HeldOut, measure: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """The same with the folds of each repeat pooled."""
    repeats = map(held_out.repeat, range(len(held_out.fold)))
    total = sum(measure(one.predicted[0], one.truth) for one in repeats)
    return np.divide(total, len(held_out.fold))


def task_cod(held_out: HeldOut) -> pd.DataFrame:
    """The COD matrix of the algorithms on one task."""
    return pd.DataFrame(mean_distances(held_out), held_out.algorithms, held_out.algorithms)


def mean_distances(held_out: HeldOut) -> np.ndarray:
    over = over_repeats if held_out.kind.pools_folds else over_folds
    return over(held_out, lambda predicted, _: held_out.kind.distances(predicted)) / held_out.scale


def mean_errors(held_out: HeldOut) -> np.ndarray:
    """An error is a distance from the truth, and is averaged in the same way."""
    over = over_repeats if held_out.kind.pools_folds else over_folds
    return over(held_out, held_out.kind.errors) / held_out.scale


def mean_over_tasks(by_task: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return sum(by_task.values()) / len(by_task)


def overall_cod(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """The COD matrix over all the tasks: Table III."""
    return sum(map(task_cod, tasks.values())) / len(tasks)


def error_rates(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """A row per task and a column per algorithm."""
    rows = {
        name: pd.Series(mean_errors(held_out), held_out.algorithms)
        for name, held_out in tasks.items()
    }
    return pd.DataFrame(rows).T.rename_axis("task")


def mean_distance(matrix: pd.DataFrame) -> pd.Series:
    """Each algorithm's mean distance from the others: the "Avg." row of Table III."""
    return matrix.sum() / (len(matrix) - 1)


def by_pair(matrix: pd.DataFrame) -> pd.Series:
    """A matrix as a list that has each pair (a, b) once."""
    a, b = np.triu_indices(len(matrix), k=1)
    return pd.Series(matrix.to_numpy()[a, b], pair_index(tuple(matrix.index)).copy(), name="cod")


@lru_cache(2)
def pair_index(names: tuple[Any, ...]) -> pd.MultiIndex:
    sides = [pd.Index(names)[rows] for rows in np.triu_indices(len(names), k=1)]
    return pd.MultiIndex.from_arrays(sides, names=["a", "b"])


def nearest_neighbours(matrix: pd.DataFrame) -> pd.Series:
    return matrix.mask(np.eye(len(matrix), dtype=bool)).idxmin(axis=1)


def whole_percent(fractions: Any) -> Any:
    """Rounded as the paper prints distances, with halves going up."""
    return np.floor((100 * fractions).round(9) + 0.5).astype(int)
