"""One job: an algorithm on all the folds of one repeat of a task."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._inputs import encode
from cod_lib.running.fingerprint import digest
from cod_lib.store import Result
from cod_lib.tasks import Task


@dataclass(frozen=True, eq=False)
class Job:
    task: Task
    algorithm: str
    estimator: Any
    repeat: int
    fold: np.ndarray  # each pattern's test fold
    seed: str  # what the learner's seeds are drawn from
    key: str  # the result's place in the store


def attempt(job: Job) -> Result | str:
    """The job's result, or why the learner failed."""
    try:
        with warnings.catch_warnings():
            # Here and not in the notebook, whose filters do not reach the workers.
            warnings.simplefilter("ignore")
            return _predict_held_out(job)
    except Exception as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _predict_held_out(job: Job) -> Result:
    y = job.task.y.astype("category").array
    classes = y.categories
    # Our learners accept inputs that were encoded once for all the folds.
    ours = isinstance(job.estimator, TabularClassifier)
    X = encode(job.task.X) if ours else job.task.X
    predicted = np.empty(len(y), dtype=y.codes.dtype)
    scores = np.zeros((len(y), len(classes))) if hasattr(job.estimator, "predict_proba") else None
    for number in np.unique(job.fold):
        train, test = np.flatnonzero(job.fold != number), np.flatnonzero(job.fold == number)
        hypothesis = _seeded(job.estimator, int(digest(job.seed, int(number))[:7], 16))
        hypothesis.fit(X.take(train), y[train] if ours else np.asarray(y[train]))
        labels, fold_scores = _predict(hypothesis, X.take(test))
        predicted[test] = _positions(labels, classes, len(test))
        if scores is not None:
            # A class that the training folds lack keeps its score of 0.
            scores[np.ix_(test, classes.get_indexer(hypothesis.classes_))] = fold_scores
    return Result(list(map(str, classes)), y.codes, job.fold, predicted, scores)


def _seeded(estimator: Any, seed: int) -> Any:
    names = [name for name in estimator.get_params() if name.split("__")[-1] == "random_state"]
    return clone(estimator).set_params(**dict.fromkeys(names, seed))


def _predict(hypothesis: Any, X: Any) -> tuple[np.ndarray, np.ndarray | None]:
    if type(hypothesis).predict is TabularClassifier.predict:
        return hypothesis._predict_with_scores(X)
    has_scores = hasattr(hypothesis, "predict_proba")
    return hypothesis.predict(X), hypothesis.predict_proba(X) if has_scores else None


def _positions(labels: np.ndarray, classes: pd.Index, expected: int) -> np.ndarray:
    positions = classes.get_indexer(np.ravel(labels))
    if len(positions) != expected:
        raise ValueError(f"predicted {len(positions)} labels for {expected} patterns")
    if (positions < 0).any():
        raise ValueError(f"predicted {np.ravel(labels)[positions.argmin()]}, which is not a class")
    return positions
