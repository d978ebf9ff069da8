"""Ask a fitted hypothesis about patterns, and check and collect what it answers."""

from typing import Any

import numpy as np
import pandas as pd

from cod_lib.metrics import NumberMetrics
from cod_lib.outputs import Labels, Numbers
from cod_lib.running.ways import is_ours


class LabelAnswers:
    def __init__(self, y: pd.Series, as_given: Any) -> None:
        labels = y.astype("category").array
        self.classes, self.truth = list(map(str, labels.categories)), labels.codes
        self.predicted = np.zeros_like(self.truth)
        self.scores: np.ndarray | None = np.zeros((len(y), len(self.classes)))
        present, first = np.unique(self.truth, return_index=True)
        spelt = np.asarray(as_given)[first].tolist()  # the classes as this model knows them
        self._places = dict(zip(spelt, present.tolist(), strict=True))

    def keep(self, hypothesis: Any, X: Any, rows: np.ndarray) -> None:
        labels, own, least = _predict(hypothesis, X)
        self.predicted[rows] = self._positions(labels, len(rows))
        if self.scores is None or own is None:
            self.scores = None
        else:
            self.scores[rows] = least
            self.scores[np.ix_(rows, self._positions(hypothesis.classes_, own.shape[1]))] = own

    def quality(self, hypothesis: Any, X: Any, rows: np.ndarray) -> float:
        return np.mean(self._positions(hypothesis.predict(X), len(rows)) == self.truth[rows])

    def _positions(self, labels: Any, expected: int) -> np.ndarray:
        positions = np.array([self._places.get(label, -1) for label in np.ravel(labels).tolist()])
        if len(positions) != expected:
            raise ValueError(f"predicted {len(positions)} labels for {expected} patterns")
        if (positions < 0).any():
            stray = np.ravel(labels)[positions.argmin()]
            raise ValueError(f"predicted {stray}, which is not a class")
        return positions


class NumberAnswers:
    def __init__(self, y: pd.Series, as_given: Any) -> None:
        self.classes, self.truth = list[str](), y.to_numpy(float)
        self.predicted, self.scores = np.zeros_like(self.truth), None

    def keep(self, hypothesis: Any, X: Any, rows: np.ndarray) -> None:
        values = np.ravel(hypothesis.predict(X)).astype(float)
        if len(values) != len(rows):
            raise ValueError(f"predicted {len(values)} numbers for {len(rows)} patterns")
        if not np.isfinite(values).all():
            raise ValueError("predicted a missing or infinite number")
        self.predicted[rows] = values

    def quality(self, hypothesis: Any, X: Any, rows: np.ndarray) -> float:
        return NumberMetrics(np.ravel(hypothesis.predict(X)), self.truth[rows]).rmse()


ANSWERS: dict[Any, Any] = {Labels: LabelAnswers, Numbers: NumberAnswers}


def _predict(hypothesis: Any, X: Any) -> tuple[np.ndarray, np.ndarray | None, float]:
    """Labels, scores in the order of `classes_`, and the score of a class that training lacked."""
    least, known = 0.0, getattr(hypothesis, "classes_", None)
    if is_ours(hypothesis):
        labels, own = hypothesis._predict_with_scores(X)
    elif known is not None and hasattr(hypothesis, "predict_proba"):
        labels, own = hypothesis.predict(X), hypothesis.predict_proba(X)
    elif known is not None and hasattr(hypothesis, "decision_function"):
        labels, own, least = hypothesis.predict(X), hypothesis.decision_function(X), -np.inf
        own = np.column_stack([-own, own]) if own.ndim == 1 else own
    else:
        return hypothesis.predict(X), None, least
    is_by_class = np.shape(own) == (len(labels), len(hypothesis.classes_))  # not one against one
    return labels, own if is_by_class else None, least
