"""Multinomial logistic regression: wLgstc."""

from __future__ import annotations

from numbers import Real

import numpy as np

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._numeric import UnitCoding
from cod_lib.learners._softmax_regression import SoftmaxRegression


class LogisticClassifier(TabularClassifier):
    """Multinomial logistic regression with a slight ridge, like Weka's Logistic.

    Missing values become the mean or mode, nominal inputs become indicator columns, and every
    column is standardised. Each class but the last gets a linear logit against the last. Newton's
    method finds the most likely weights, or L-BFGS when there are more than 4,000 of them.

    Parameters
    ----------
    ridge : float, default=1e-8
        What a squared weight adds to the negative log-likelihood. Intercepts are free. The
        default does little more than keep the weights finite when classes are separable.
    """

    def __init__(self, *, ridge: float = 1e-8) -> None:
        self.ridge = ridge

    def _check_settings(self) -> None:
        self._require("ridge", isinstance(self.ridge, Real) and 0 < self.ridge < np.inf, "above 0")

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._coding = UnitCoding.of(X, self._schema.n_values)
        self._regression = SoftmaxRegression.fit(
            self._coding.apply(X), y, len(self._labels), float(self.ridge)
        )

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._regression.probabilities(self._coding.apply(X))
