"""From hypotheses to algorithms: take a measure per fold, then average.

The order is the paper's: over folds, over repeats, then over tasks, each task weighing the same.
"""

from collections.abc import Callable, Mapping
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
    matrix = _mean_distance(held_out, lambda predicted, _: held_out.kind.distances(predicted))
    return pd.DataFrame(matrix, held_out.algorithms, held_out.algorithms)


def _mean_distance(held_out: HeldOut, distance: Callable[..., np.ndarray]) -> np.ndarray:
    over = over_repeats if held_out.kind.pools_folds else over_folds
    return over(held_out, distance) / held_out.scale


def mean_over_tasks(by_task: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    return sum(by_task.values()) / len(by_task)


def overall_cod(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """The COD matrix over all the tasks: Table III."""
    return sum(map(task_cod, tasks.values())) / len(tasks)


def error_rates(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """A row per task and a column per algorithm."""
    rows = {
        name: pd.Series(_mean_distance(held_out, held_out.kind.errors), held_out.algorithms)
        for name, held_out in tasks.items()
    }
    return pd.DataFrame(rows).T.rename_axis("task")


def mean_distance(matrix: pd.DataFrame) -> pd.Series:
    """Each algorithm's mean distance from the others: the "Avg." row of Table III."""
    return matrix.sum() / (len(matrix) - 1)


def by_pair(matrix: pd.DataFrame) -> pd.Series:
    """A matrix as a list that has each pair (a, b) once."""
    a, b = np.triu_indices(len(matrix), k=1)
    index = pd.MultiIndex.from_arrays([matrix.index[a], matrix.columns[b]], names=["a", "b"])
    return pd.Series(matrix.to_numpy()[a, b], index, name="cod")


def nearest_neighbours(matrix: pd.DataFrame) -> pd.Series:
    return matrix.mask(np.eye(len(matrix), dtype=bool)).idxmin(axis=1)


def whole_percent(fractions: Any) -> Any:
    """Rounded as the paper prints distances, with halves going up."""
    return np.floor((100 * fractions).round(9) + 0.5).astype(int)
