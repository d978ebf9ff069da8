"""Support vector machines, one for each pair of classes: wSMO and wSMOr."""

from __future__ import annotations

from numbers import Real

import numpy as np
from scipy.sparse import csr_array

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._numeric import UnitCoding
from cod_lib.learners._svm_dual import Kernel, LinearKernel, RadialKernel, solve_dual, split_rows

# A margin this small is rounding noise around an exact tie.
_TIE = 1e-10


class SMOClassifier(TabularClassifier):
    """Support vector classifier trained by sequential minimal optimisation, like Weka's SMO.

    Missing values become the mean or mode, nominal inputs become indicator columns, and every
    column is scaled to [0, 1]. A machine is trained for each pair of classes. The class that
    wins most of its contests is predicted, and the first such class if there are several.

    `predict_proba` ranks the classes by their wins and then by their worst margin. These scores
    suit ROC curves, but they are not calibrated probabilities.

    Parameters
    ----------
    kernel : {"linear", "rbf"}, default="linear"
        The dot product, or exp(−gamma · squared distance).
    C : float, default=1.0
        The cost of a row on the wrong side of its margin.
    gamma : float, default=0.01
        The inverse width of the RBF kernel. The default is the paper's, and underfits most tasks.
    tol : float, default=0.001
        How far the optimality conditions may be from holding when training stops.
    """

    def __init__(
        self, kernel: str = "linear", *, C: float = 1.0, gamma: float = 0.01, tol: float = 1e-3
    ) -> None:
        self.kernel = kernel
        self.C = C
        self.gamma = gamma
        self.tol = tol

    def _check_settings(self) -> None:
        self._require("kernel", self.kernel in ("linear", "rbf"), "'linear' or 'rbf'")
        for name in ("C", "gamma", "tol"):
            value = getattr(self, name)
            self._require(name, isinstance(value, Real) and 0 < float(value) < np.inf, "above 0")
        self._require("tol", self.tol >= 1e-10, "at least 1e-10, or rounding may never allow it")

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._coding = UnitCoding.of(X, self._schema.n_values)
        self._kernel: Kernel = (
            LinearKernel() if self.kernel == "linear" else RadialKernel(float(self.gamma))
        )
        points = self._kernel.lift(self._coding.apply(X))
        coefficients, self._biases = self._train_pairs(points, y)
        if self.kernel == "linear":  # a machine's support vectors add up to one vector
            self._vectors, self._coefficients = coefficients @ points, None
        else:
            support = np.unique(coefficients.indices)
            self._vectors, self._coefficients = points[support], coefficients[:, support]

    def _train_pairs(self, points: np.ndarray, y: np.ndarray) -> tuple[csr_array, np.ndarray]:
        """Each machine's coefficient for each row, and its bias."""
        members = [np.flatnonzero(y == label) for label in range(len(self._labels))]
        values, columns, biases = [np.empty(0)], [np.arange(0)], []
        for first, second in zip(*np.triu_indices(len(members), 1), strict=True):
            rows = np.concatenate([members[first], members[second]])
            signs = np.where(y[rows] == second, 1.0, -1.0)
            found, bias = solve_dual(points[rows], signs, self._kernel, self.C, float(self.tol))
            values.append(found[found != 0])
            columns.append(rows[found != 0])
            biases.append(bias)
        starts = np.cumsum([len(part) for part in values])
        entries = np.concatenate(values), np.concatenate(columns), starts
        return csr_array(entries, shape=(len(biases), len(y))), np.array(biases)

    def _margins(self, points: np.ndarray) -> np.ndarray:
        """A column per pair of classes, positive where the second class wins."""
        outputs = self._kernel.matrix(self._vectors, points)[:, : len(points)]
        if self._coefficients is not None:
            outputs = self._coefficients @ outputs
        return outputs.T + self._biases

    def _scores(self, X: np.ndarray) -> np.ndarray:
        n_classes = len(self._labels)
        if n_classes == 1:
            return np.ones((len(X), 1))
        points = self._kernel.lift(self._coding.apply(X))
        blocks = split_rows(points, width=max(len(self._vectors), n_classes**2))
        return np.vstack([_vote(self._margins(block), n_classes) for block in blocks])


def _vote(margins: np.ndarray, n_classes: int) -> np.ndarray:
    """Scores from each class's wins, plus less than one win for its worst margin."""
    first, second = np.triu_indices(n_classes, 1)
    lead = np.full((len(margins), n_classes, n_classes), np.inf)  # of one class over another
    lead[:, second, first] = margins - _TIE
    lead[:, first, second] = _TIE - margins
    wins = (lead > 0).sum(axis=2) - 1
    worst = lead.min(axis=2)
    scores = wins + (1 + worst / (1 + np.abs(worst))) / 2
    # Classes that tie for the most wins share one score, so that the first is predicted.
    leaders = wins == wins.max(axis=1, keepdims=True)
    scores = np.where(leaders, scores.max(axis=1, keepdims=True), scores)
    return scores / scores.sum(axis=1, keepdims=True)
