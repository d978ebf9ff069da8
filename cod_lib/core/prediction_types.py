"""The two types of prediction: class labels, as in the paper, and numbers, for regression.

`Labels` and `Numbers` have the same members, and a `HeldOut` has one of the two as its `kind`.
Everything else calls those members, and so is written once for both.
"""

from typing import ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cod_lib.core.distance import pairwise_cod, pairwise_rms
from cod_lib.core.units import PERCENT, Unit


class Labels:
    """Predictions that are classes, each coded as its position among the task's classes.

    Attributes
    ----------
    distances : callable
        The distance between every two models on one test set: `pairwise_cod`.
    pools_folds : bool
        False, since the paper measures COD on each fold and then averages.
    unknown : int
        What stands in for the truth when it was not given.

    Examples
    --------
    >>> Labels.distances(np.array([[0, 1], [0, 0]])).tolist()
    [[0.0, 0.5], [0.5, 0.0]]
    """

    distances = staticmethod(pairwise_cod)
    pools_folds: ClassVar = False
    unknown: ClassVar = -1

    @staticmethod
    def errors(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Return each model's error rate on one test set.

        Parameters
        ----------
        predicted : ndarray of shape (n_models, n_cases)
            The predicted classes.
        truth : ndarray of shape (n_cases,)
            The true classes.

        Returns
        -------
        ndarray of shape (n_models,)
            The share of the cases that each gets wrong.

        Examples
        --------
        >>> Labels.errors(np.array([[0, 1], [0, 0]]), np.array([0, 1]))
        array([0. , 0.5])
        """
        return 1 - np.mean(predicted == truth, axis=1)

    @staticmethod
    def strata(y: ArrayLike) -> np.ndarray:
        """Return the sets of cases that folds should share out evenly: the classes.

        Parameters
        ----------
        y : array-like of shape (n_cases,)
            The true classes.

        Returns
        -------
        ndarray of shape (n_cases,)
            The classes, numbered in the order in which they first appear.

        Examples
        --------
        >>> Labels.strata(pd.Series(["dog", "cat", "dog"]))
        array([0, 1, 0])
        """
        return pd.factorize(y)[0]

    @staticmethod
    def scale(truth: np.ndarray) -> float:
        """Return what a task's distances are divided by, so that tasks can be averaged.

        Parameters
        ----------
        truth : ndarray of shape (n_cases,)
            The true classes.

        Returns
        -------
        float
            Always 1, since a share means the same on every task.

        Examples
        --------
        >>> Labels.scale(np.array([0, 1, 1]))
        1.0
        """
        return 1.0

    @staticmethod
    def unit(has_truth: bool) -> Unit:
        """Return how distances are shown.

        Parameters
        ----------
        has_truth : bool
            Whether the true classes are known.

        Returns
        -------
        Unit
            Percent, either way.

        Examples
        --------
        >>> Labels.unit(has_truth=False).axis()
        'COD (%)'
        """
        return PERCENT


class Numbers:
    """Predictions that are quantities.

    Their distance is the root mean square difference, over the target's standard deviation.

    Attributes
    ----------
    distances : callable
        The distance between every two models on one test set: `pairwise_rms`.
    pools_folds : bool
        True: each repeat is measured as a whole, since a mean of square roots would depend on
        the size of the folds.
    unknown : float
        What stands in for the truth when it was not given.

    Examples
    --------
    >>> Numbers.distances(np.array([[1.0, 2.0], [4.0, 5.0]])).tolist()
    [[0.0, 3.0], [3.0, 0.0]]
    """

    distances = staticmethod(pairwise_rms)
    pools_folds: ClassVar = True
    unknown: ClassVar = np.nan

    @staticmethod
    def errors(predicted: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Return each model's root mean square error on one test set.

        Parameters
        ----------
        predicted : ndarray of shape (n_models, n_cases)
            The predicted numbers.
        truth : ndarray of shape (n_cases,)
            The true numbers.

        Returns
        -------
        ndarray of shape (n_models,)
            In the target's units.

        Examples
        --------
        >>> Numbers.errors(np.array([[11.0, 27.0]]), np.array([10.0, 20.0]))
        array([5.])
        """
        return np.array([np.sqrt(np.mean((model - truth) ** 2)) for model in predicted])

    @staticmethod
    def strata(y: ArrayLike) -> np.ndarray:
        """Return the sets of cases that folds should share out evenly: the target's deciles.

        Parameters
        ----------
        y : array-like of shape (n_cases,)
            The true numbers.

        Returns
        -------
        ndarray of shape (n_cases,)
            From 0 for the lowest tenth of the cases to 9 for the highest.

        Examples
        --------
        >>> Numbers.strata([3.5, 1000.0, 0.1, 7.0, 2.0])
        array([4, 8, 0, 6, 2])
        """
        ranks = np.asarray(pd.Series(y).rank(method="min") - 1, dtype=int)
        return ranks * 10 // len(ranks)

    @staticmethod
    def scale(truth: np.ndarray) -> float:
        """Return what a task's distances are divided by, so that tasks can be averaged.

        Parameters
        ----------
        truth : ndarray of shape (n_cases,)
            The true numbers.

        Returns
        -------
        float
            Their standard deviation, or 1 if they are unknown.

        Examples
        --------
        >>> Numbers.scale(np.array([10.0, 30.0]))
        10.0
        """
        return 1.0 if np.isnan(truth[0]) else float(truth.std())

    @staticmethod
    def unit(has_truth: bool) -> Unit:
        """Return how distances are shown.

        Parameters
        ----------
        has_truth : bool
            Whether the true numbers are known, without which there is no `scale`.

        Returns
        -------
        Unit
            Standard deviations of the target, or else its own units.

        Examples
        --------
        >>> Numbers.unit(has_truth=True).axis()
        'Distance (SD of the target)'
        """
        return Unit("Distance", "SD of the target" if has_truth else "units of the target")


PredictionType = type[Labels] | type[Numbers]


def are_probabilities(scores: np.ndarray | None) -> bool:
    """Tell class probabilities from other scores, such as those of a decision function.

    Parameters
    ----------
    scores : ndarray of shape (n_cases, n_classes), or None
        A model's scores, if it has any.

    Returns
    -------
    bool
        True if none is negative and each row sums to 1, to within 0.01 for rounding.

    Examples
    --------
    >>> are_probabilities(np.array([[0.3, 0.7]])), are_probabilities(np.array([[-1.2, 1.2]]))
    (True, False)
    """
    return scores is not None and bool(scores.min() >= 0 and np.abs(scores.sum(1) - 1).max() < 0.01)
