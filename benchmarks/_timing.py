"""Time a Python learner on the folds of a task."""

import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd
from numba.core.event import install_recorder
from sklearn.base import BaseEstimator, clone

from benchmarks.fidelity import DATA, INCOMPLETE_TASKS
from cod_lib import load_task
from cod_lib.learners._inputs import Encoded, encode


class Seconds(NamedTuple):
    cpu: float
    wall: float


class Timing(NamedTuple):
    """One learner on all the folds of one task."""

    cpu: float
    wall: float
    error: float  # in percent: shows that the learner did learn
    stopped: bool = False


@dataclass(frozen=True, eq=False)
class FoldedTask:
    name: str
    X: Encoded
    y: pd.Categorical
    fold: np.ndarray

    @classmethod
    def load(cls, name: str) -> Self:
        """With the folds of Weka's recorded predictions."""
        task = load_task(DATA / "tasks" / f"{name}.arff.gz" if name in INCOMPLETE_TASKS else name)
        fold = pd.read_csv(DATA / "weka" / f"{name}.csv.gz", usecols=["fold"])["fold"]
        return cls(name, encode(task.X), task.y.array, fold.to_numpy())


def clock(work: Callable[[], Any]) -> tuple[Any, Seconds]:
    cpu, wall = time.process_time(), time.perf_counter()
    result = work()
    return result, Seconds(time.process_time() - cpu, time.perf_counter() - wall)


def time_folds(estimator: BaseEstimator, task: FoldedTask, *, as_arrays: bool = False) -> Timing:
    """Fit and predict, with the folds split and the estimators cloned beforehand."""
    y = task.y.codes if as_arrays else task.y
    take = task.X.values.__getitem__ if as_arrays else task.X.take
    folds, truth = [], []
    for number in np.unique(task.fold):
        train, test = np.flatnonzero(task.fold != number), np.flatnonzero(task.fold == number)
        folds.append((clone(estimator), take(train), y[train], take(test)))
        truth.extend(y[test])

    def work() -> list[np.ndarray]:
        return [learner.fit(X, y).predict(patterns) for learner, X, y, patterns in folds]

    with warnings.catch_warnings(action="ignore"):
        with install_recorder("numba:compiler_lock") as compiling:
            predicted, seconds = clock(work)
        if compiling.buffer:  # a kernel that the warm-up did not reach
            predicted, seconds = clock(work)
    return Timing(*seconds, 100 * np.mean(np.concatenate(predicted) != np.array(truth)))
