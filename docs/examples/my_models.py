"""A classifier of one's own, for the examples in the docs."""

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin


class NearestMedian(ClassifierMixin, BaseEstimator):
    """Gives a pattern the class whose median is nearest. It takes only complete numbers."""

    def fit(self, X, y):
        X = self._numbers(X)
        self.classes_ = np.unique(y)
        self.scale_ = np.maximum(X.std(axis=0), 1e-9)
        self.medians_ = np.array([np.median(X[y == label], axis=0) for label in self.classes_])
        return self

    def predict(self, X):
        gaps = np.abs(self._numbers(X)[:, None] - self.medians_) / self.scale_
        return self.classes_[gaps.sum(axis=2).argmin(axis=1)]

    def _numbers(self, X):
        return np.asarray_chkfinite(X, dtype=float)
