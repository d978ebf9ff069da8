"""One job: an algorithm on all the folds of one repeat of a task."""

import warnings
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
from sklearn.base import clone

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._inputs import encode
from cod_lib.models.collection import final_step
from cod_lib.models.preparing import AS_IT_IS, suited_to
from cod_lib.running.fingerprint import digest
from cod_lib.store import Result
from cod_lib.tasks import Task

Outcome = Result | str  # a string says why the learner failed


@dataclass(frozen=True, eq=False)
class Job:
    task: str
    algorithm: str
    estimator: bytes  # pickled, so that a worker that cannot load it fails this job alone
    repeat: int
    fold: np.ndarray  # each pattern's test fold
    seed: str  # what the learner's seeds are drawn from
    key: str  # the result's place in the store
    scores_training: bool  # whether to predict the training folds too


def attempt(job: Job, task: Task) -> Outcome:
    try:
        with warnings.catch_warnings():
            # Here and not in the notebook, whose filters do not reach the workers.
            warnings.simplefilter("ignore")
            return _predict_held_out(job, task)
    except (Exception, SystemExit) as error:
        return f"{type(error).__name__}: {' '.join(str(error).split())[:300]}"


def _predict_held_out(job: Job, task: Task) -> Result:
    estimator, y = cloudpickle.loads(job.estimator), task.y.astype("category").array
    classes = y.categories
    if _is_ours(estimator):  # these accept inputs that were encoded once for all the folds
        X, labels, preparation = encode(task.X), y, AS_IT_IS
    else:
        X, labels = task.X, np.asarray(y)
        estimator, preparation = suited_to(estimator, task.X, task.y)
    predicted = np.empty(len(y), dtype=y.codes.dtype)
    scores: np.ndarray | None = np.empty((len(y), len(classes)))
    training_accuracy = []
    for number in np.unique(job.fold):
        train, test = np.flatnonzero(job.fold != number), np.flatnonzero(job.fold == number)
        hypothesis = _seeded(estimator, int(digest(job.seed, int(number))[:7], 16))
        hypothesis.fit(X.take(train), labels[train])
        _refuse_blind_search(hypothesis)
        answers, fold_scores = _predict(hypothesis, X.take(test), classes)
        predicted[test] = _positions(answers, classes, len(test))
        if scores is None or fold_scores is None:
            scores = None
        else:
            scores[test] = fold_scores
        if job.scores_training:
            answers = _positions(hypothesis.predict(X.take(train)), classes, len(train))
            training_accuracy.append(np.mean(answers == y.codes[train]))
    training = np.array(training_accuracy) if job.scores_training else None
    return Result(
        list(map(str, classes)), y.codes, job.fold, predicted, scores, training, preparation
    )


def _is_ours(estimator: Any) -> bool:
    """A user's subclass is not: it may expect the DataFrame."""
    in_learners = type(estimator).__module__.startswith("cod_lib.learners.")
    return in_learners and isinstance(estimator, TabularClassifier)


def _refuse_blind_search(hypothesis: Any) -> None:
    """When every score fails, scikit-learn's searches only warn, and take the first setting."""
    best = getattr(final_step(hypothesis), "best_score_", None)
    if isinstance(best, float) and np.isnan(best):
        raise ValueError("its search could score no setting: does its scoring suit these classes?")


def _seeded(estimator: Any, seed: int) -> Any:
    """A fresh copy, in which every `random_state` that was left open is `seed`."""
    settings = estimator.get_params()
    open_ = [k for k, v in settings.items() if k.split("__")[-1] == "random_state" and v is None]
    copy = clone(estimator)
    return copy.set_params(**dict.fromkeys(open_, seed)) if open_ else copy


def _predict(hypothesis: Any, X: Any, classes: pd.Index) -> tuple[np.ndarray, np.ndarray | None]:
    """Labels, and scores in the order of `classes`. A class that training lacked scores least."""
    least, known = 0.0, getattr(hypothesis, "classes_", None)
    if _is_ours(hypothesis):
        labels, own = hypothesis._predict_with_scores(X)
    elif known is not None and hasattr(hypothesis, "predict_proba"):
        labels, own = hypothesis.predict(X), hypothesis.predict_proba(X)
    elif known is not None and hasattr(hypothesis, "decision_function"):
        labels, own, least = hypothesis.predict(X), hypothesis.decision_function(X), -np.inf
        own = np.column_stack([-own, own]) if own.ndim == 1 else own
    else:
        return hypothesis.predict(X), None
    if np.shape(own) != (len(labels), len(hypothesis.classes_)):  # one against one, for instance
        return labels, None
    scores = np.full((len(labels), len(classes)), least)
    scores[:, classes.get_indexer(known)] = own
    return labels, scores


def _positions(labels: np.ndarray, classes: pd.Index, expected: int) -> np.ndarray:
    positions = classes.get_indexer(np.ravel(labels))
    if len(positions) != expected:
        raise ValueError(f"predicted {len(positions)} labels for {expected} patterns")
    if (positions < 0).any():
        raise ValueError(f"predicted {np.ravel(labels)[positions.argmin()]}, which is not a class")
    return positions
