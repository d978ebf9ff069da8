"""What all the learners share: scikit-learn's interface around a fit on encoded inputs."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils import Tags, assert_all_finite, column_or_1d
from sklearn.utils.multiclass import check_classification_targets

from cod_lib.learners._inputs import encode


class TabularClassifier(ClassifierMixin, BaseEstimator):
    """A classifier for numeric, nominal and missing inputs.

    A subclass writes two methods: `_fit`, and `_scores`, which returns class probabilities.
    `logistic.py` is a short example.

    Both methods get `X` as floats, and must leave it unchanged. A missing value is NaN, and a
    nominal (categorical) one is its number among the `self._schema.n_values` of its column. The
    module `_inputs.py` has the details, and `_numeric.py` imputes, scales and one-hot encodes.

    To both methods a class is a position in `self._labels`. That order settles ties: it is the
    order of the categories if `y` has the category dtype, and else sorted.
    """

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def _scores(self, X: np.ndarray) -> np.ndarray:
        """A row per pattern and a column per class, each row summing to 1."""
        raise NotImplementedError

    def fit(self, X: ArrayLike | pd.DataFrame, y: ArrayLike) -> Self:
        """Learn from labelled cases.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_cases, n_inputs)
            The inputs, which may be missing. Category, text and boolean columns are categorical.
        y : array-like of shape (n_cases,)
            The classes.

        Returns
        -------
        self
            The fitted classifier.
        """
        self._check_settings()
        inputs = encode(X)
        labels, positions = _encode_classes(y, type(self).__name__)
        if len(positions) != len(inputs.values):
            raise ValueError(f"X has {len(inputs.values)} rows, but y has {len(positions)}.")
        self.__dict__.pop("classes_", None)  # unfitted until `_fit` succeeds
        self._schema, self._labels = inputs.schema, labels
        self._fit(inputs.values, positions)
        self.classes_ = np.sort(labels)
        self.n_features_in_ = inputs.values.shape[1]
        if inputs.schema.feature_names is not None:
            self.feature_names_in_ = inputs.schema.feature_names.copy()
        else:
            self.__dict__.pop("feature_names_in_", None)
        return self

    def predict(self, X: ArrayLike | pd.DataFrame) -> np.ndarray:
        """Predict the class with the highest score.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_cases, n_inputs)
            The inputs, as for `fit`.

        Returns
        -------
        ndarray of shape (n_cases,)
            The labels.
        """
        return self._predict_with_scores(X)[0]

    def predict_proba(self, X: ArrayLike | pd.DataFrame) -> np.ndarray:
        """Score every class.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_cases, n_inputs)
            The inputs, as for `fit`.

        Returns
        -------
        ndarray of shape (n_cases, n_classes)
            Scores that sum to 1, in the order of `classes_`.
        """
        return self._predict_with_scores(X)[1]

    def _predict_with_scores(self, X: ArrayLike | pd.DataFrame) -> tuple[np.ndarray, np.ndarray]:
        """Both answers for the price of one, which matters to the lazy learners."""
        if not hasattr(self, "classes_"):
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet. Call fit first.")
        scores = self._scores(encode(X, self._schema, type(self).__name__).values)
        return self._labels[scores.argmax(axis=1)], scores[:, np.argsort(self._labels)]

    def _check_settings(self) -> None:
        """Raise ValueError for a parameter that is out of range."""

    def _require(self, name: str, holds: bool, expected: str) -> None:
        if not holds:
            raise ValueError(
                f"{name} of {type(self).__name__} must be {expected}, not {getattr(self, name)!r}."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _encode_classes(y: Any, learner: str) -> tuple[np.ndarray, np.ndarray]:
    """The classes that occur, and each pattern's position among them."""
    if y is None:
        raise ValueError(f"{learner} requires y to be passed, but the target y is None.")
    if isinstance(getattr(y, "dtype", None), pd.CategoricalDtype):
        categorical = y if isinstance(y, pd.Categorical) else y.array
        _refuse_missing(categorical.codes < 0)
        codes = categorical.codes.astype(np.intp)
        present = np.bincount(codes, minlength=len(categorical.categories)) > 0
        return np.asarray(categorical.categories.array)[present], (present.cumsum() - 1)[codes]
    if isinstance(y, list | tuple):  # before NumPy turns a NaN among strings into "nan"
        _refuse_missing(pd.isna(np.array(y, dtype=object)))
    y = column_or_1d(y, warn=True)
    _refuse_missing(pd.isna(y))
    if y.dtype.kind not in "iubU":  # these are always classes, and the checks are slow
        assert_all_finite(y, input_name="y")
        check_classification_targets(y)
    return np.unique(y, return_inverse=True)


def _refuse_missing(missing: np.ndarray) -> None:
    if missing.any():
        raise ValueError(f"Input y contains NaN: row {missing.argmax()} has no class.")
