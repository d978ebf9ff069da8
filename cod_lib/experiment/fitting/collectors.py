"""Collect the predictions of each fold's model into arrays, and check that they are valid."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator

from cod_lib.core import Labels, Numbers
from cod_lib.experiment.models.input_attempts import is_ours, is_prepared


class LabelCollector:
    def __init__(self, y: pd.Series, as_the_model_sees_it: ArrayLike) -> None:
        labels = y.astype("category").array
        self.classes, self.truth = list(map(str, labels.categories)), labels.codes
        self.predicted = np.zeros_like(self.truth)
        self.scores: np.ndarray | None = np.zeros((len(y), len(self.classes)))
        present, first = np.unique(self.truth, return_index=True)
        model_labels = np.asarray(as_the_model_sees_it)[first].tolist()
        self._places = dict(zip(model_labels, present.tolist(), strict=True))

    def predict(self, model: BaseEstimator, X: pd.DataFrame, rows: np.ndarray) -> None:
        labels, scores, unseen_score = labels_and_scores(model, X)
        self.predicted[rows] = self._positions(labels, len(rows))
        if self.scores is None or scores is None:
            self.scores = None
        else:
            self.scores[rows] = unseen_score
            self.scores[np.ix_(rows, self._positions(model.classes_, scores.shape[1]))] = scores

    def score(self, model: BaseEstimator, X: pd.DataFrame, rows: np.ndarray) -> float:
        return np.mean(self._positions(model.predict(X), len(rows)) == self.truth[rows])

    def _positions(self, labels: Any, expected: int) -> np.ndarray:
        positions = np.array([self._places.get(label, -1) for label in np.ravel(labels).tolist()])
        if len(positions) != expected:
            raise ValueError(f"predicted {len(positions)} labels for {expected} cases")
        if (positions < 0).any():
            stray = np.ravel(labels)[positions.argmin()]
            raise ValueError(f"predicted {stray}, which is not a class")
        return positions


class NumberCollector:
    def __init__(self, y: pd.Series, as_the_model_sees_it: ArrayLike) -> None:
        self.classes, self.truth = list[str](), y.to_numpy(float)
        self.predicted, self.scores = np.zeros_like(self.truth), None

    def predict(self, model: BaseEstimator, X: pd.DataFrame, rows: np.ndarray) -> None:
        values = np.ravel(model.predict(X)).astype(float)
        if len(values) != len(rows):
            raise ValueError(f"predicted {len(values)} numbers for {len(rows)} cases")
        if not np.isfinite(values).all():
            raise ValueError("predicted a missing or infinite number")
        self.predicted[rows] = values

    def score(self, model: BaseEstimator, X: pd.DataFrame, rows: np.ndarray) -> float:
        return Numbers.errors(np.ravel(model.predict(X))[None], self.truth[rows])[0]


COLLECTORS: dict[Any, Any] = {Labels: LabelCollector, Numbers: NumberCollector}


def labels_and_scores(model: BaseEstimator, X: Any) -> tuple[np.ndarray, np.ndarray | None, float]:
    """Labels, scores in the order of `classes_`, and the score of a class that training lacked."""
    if is_prepared(model):  # the labels and the scores can share one preprocessing
        model, X = model[-1], model[:-1].transform(X)
    unseen_score, known = 0.0, getattr(model, "classes_", None)
    if is_ours(model):
        labels, scores = model._predict_with_scores(X)
    elif known is not None and hasattr(model, "predict_proba"):
        labels, scores = model.predict(X), model.predict_proba(X)
    elif known is not None and hasattr(model, "decision_function"):
        labels, scores, unseen_score = model.predict(X), model.decision_function(X), -np.inf
        scores = np.column_stack([-scores, scores]) if scores.ndim == 1 else scores
    else:
        return model.predict(X), None, unseen_score
    is_by_class = np.shape(scores) == (len(labels), len(model.classes_))  # not one against one
    return labels, scores if is_by_class else None, unseen_score
