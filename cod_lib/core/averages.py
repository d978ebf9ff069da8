"""From the distance between two fitted models to the distance between two algorithms.

An algorithm yields a different model on every training set. So the paper measures COD on each
test fold, and averages: over folds and repeats in `task_cod`, then over tasks in `overall_cod`.
"""

from collections.abc import Callable, Mapping
from typing import TypeVar

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut, require_truth

_Fractions = TypeVar("_Fractions", pd.DataFrame, pd.Series, np.ndarray, np.float64)


def mean_over_folds(
    held_out: HeldOut, measure: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> np.ndarray:
    """Take a measure on every test fold of every repeat, and return its mean.

    Every fold counts the same, whatever its size. All repeats have equally many folds, so this
    equals the mean over folds followed by the mean over repeats.

    Parameters
    ----------
    held_out : HeldOut
        One task's predictions.
    measure : callable
        Takes one fold's predictions, of shape (n_algorithms, n_cases_in_fold), and its truth.

    Returns
    -------
    ndarray
        Of the shape that `measure` returns.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> def accuracies(predicted, truth):
    ...     return (predicted == truth).mean(axis=1)
    >>> mean_over_folds(example_predictions(), accuracies)
    array([0.875, 0.5  , 0.625])
    """
    total, n_folds = np.array(0.0), 0
    for predicted, truth in held_out.folds():
        total, n_folds = total + measure(predicted, truth), n_folds + 1
    return total / n_folds


def task_cod(held_out: HeldOut) -> pd.DataFrame:
    """Return the COD between every two algorithms on one task: the mean over its test folds.

    For regression, see `Numbers` for how the distance differs.

    Parameters
    ----------
    held_out : HeldOut
        The task's predictions.

    Returns
    -------
    DataFrame of shape (n_algorithms, n_algorithms)
        The distances as fractions.

    Examples
    --------
    `tree` and `bayes` disagree on one case of four in the first fold, and on one of two in the
    second. Their COD is the mean of 1/4 and 1/2, and not 2/6.

    >>> from cod_lib.core import example_predictions
    >>> task_cod(example_predictions())
            tree  bayes    knn
    tree   0.000  0.375  0.500
    bayes  0.375  0.000  0.875
    knn    0.500  0.875  0.000
    """
    # For classes, `distances` is `pairwise_cod`, the folds are left as they are, and the scale
    # is 1. Only regression differs.
    distances = held_out.kind.distances
    matrix = mean_over_folds(_test_sets(held_out), lambda predicted, truth: distances(predicted))
    return pd.DataFrame(matrix / held_out.scale, held_out.algorithms, held_out.algorithms)


def overall_cod(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Return the COD between every two algorithms over several tasks. This is Table III.

    Each task counts the same, whatever its size.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        Each task's predictions, by the task's name.

    Returns
    -------
    DataFrame of shape (n_algorithms, n_algorithms)
        The distances as fractions. The paper prints them in whole percent.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> pets = example_predictions()
    >>> tiny = pets.take(np.array([0, 2]))  # on these, `tree` and `bayes` agree
    >>> float(overall_cod({"pets": pets, "tiny": tiny}).loc["tree", "bayes"])
    0.1875
    """
    return sum(task_cod(held_out) for held_out in tasks.values()) / len(tasks)


def mean_over_tasks(by_task: Mapping[str, pd.DataFrame]) -> pd.DataFrame:
    """Average tables that were made for each task, as `overall_cod` does with COD matrices.

    Parameters
    ----------
    by_task : mapping of str to DataFrame
        Tables with the same rows and columns, by the task's name.

    Returns
    -------
    DataFrame
        Their mean, in which each task counts the same.

    Examples
    --------
    >>> mean_over_tasks({"iris": pd.DataFrame({"cod": [0.1]}), "zoo": pd.DataFrame({"cod": [0.3]})})
       cod
    0  0.2
    """
    return sum(by_task.values()) / len(by_task)


def task_errors(held_out: HeldOut) -> pd.Series:
    """Return each algorithm's error rate on one task, averaged over folds as COD is.

    An error rate is a COD too: the distance from a model that is always right.

    Parameters
    ----------
    held_out : HeldOut
        The task's predictions, with the truth.

    Returns
    -------
    Series
        By algorithm. For regression it is the RMSE, in standard deviations of the target.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> task_errors(example_predictions()).to_dict()
    {'tree': 0.125, 'bayes': 0.5, 'knn': 0.375}
    """
    errors = mean_over_folds(_test_sets(held_out), held_out.kind.errors)
    return pd.Series(errors / held_out.scale, held_out.algorithms)


def error_rates(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Return each algorithm's error rate on each task.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        Each task's predictions, with the truth.

    Returns
    -------
    DataFrame
        A row per task and a column per algorithm. For regression, see `task_errors`.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> error_rates({"pets": example_predictions()}).loc["pets"].tolist()
    [0.125, 0.5, 0.375]
    """
    require_truth(tasks, "An error rate")
    by_task = {name: task_errors(held_out) for name, held_out in tasks.items()}
    return pd.DataFrame(by_task).T.rename_axis("task")


def mean_distance(matrix: pd.DataFrame) -> pd.Series:
    """Return each algorithm's mean distance from the others: the "Avg." row of Table III.

    Parameters
    ----------
    matrix : DataFrame of shape (n_algorithms, n_algorithms)
        A COD matrix.

    Returns
    -------
    Series
        By algorithm. Its distance of 0 from itself is left out of the mean.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> mean_distance(task_cod(example_predictions())).to_dict()
    {'tree': 0.4375, 'bayes': 0.625, 'knn': 0.6875}
    """
    return matrix.sum() / (len(matrix) - 1)


def by_pair(matrix: pd.DataFrame) -> pd.Series:
    """List the entries above a matrix's diagonal, so that each pair of algorithms comes once.

    Parameters
    ----------
    matrix : DataFrame of shape (n_algorithms, n_algorithms)
        A COD matrix.

    Returns
    -------
    Series
        Named `cod`, and indexed by the two algorithms, `a` and `b`.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> by_pair(task_cod(example_predictions())).to_dict()
    {('tree', 'bayes'): 0.375, ('tree', 'knn'): 0.5, ('bayes', 'knn'): 0.875}
    """
    a, b = np.triu_indices(len(matrix), k=1)
    pairs = pd.MultiIndex.from_arrays([matrix.index[a], matrix.index[b]], names=["a", "b"])
    return pd.Series(matrix.to_numpy()[a, b], pairs, name="cod")


def nearest_neighbours(matrix: pd.DataFrame) -> pd.Series:
    """Name the algorithm that is nearest to each one.

    Parameters
    ----------
    matrix : DataFrame of shape (n_algorithms, n_algorithms)
        A COD matrix.

    Returns
    -------
    Series
        By algorithm. Of several that are equally near, it has the first.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> nearest_neighbours(task_cod(example_predictions())).to_dict()
    {'tree': 'bayes', 'bayes': 'tree', 'knn': 'tree'}
    """
    return matrix.mask(np.eye(len(matrix), dtype=bool)).idxmin(axis=1)


def whole_percent(fractions: _Fractions) -> _Fractions:
    """Round to whole percent, as the paper prints distances. Halves go up.

    Parameters
    ----------
    fractions : DataFrame, Series or ndarray
        Distances between 0 and 1.

    Returns
    -------
    DataFrame, Series or ndarray
        Integers, in the same shape.

    Examples
    --------
    >>> whole_percent(np.array([0.125, 0.194]))
    array([13, 19])
    """
    return np.floor((100 * fractions).round(9) + 0.5).astype(int)


def _test_sets(held_out: HeldOut) -> HeldOut:
    return held_out.pooled() if held_out.kind.pools_folds else held_out
