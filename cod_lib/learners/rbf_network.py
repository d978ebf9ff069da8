"""A radial basis function network: wRBF."""

from __future__ import annotations

import math
from numbers import Integral, Real
from typing import NamedTuple, Self

import numpy as np
from scipy.special import softmax
from sklearn.utils import check_random_state

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._compiling import compiled
from cod_lib.learners._numeric import Standardiser, count_values, fill_missing, typical_values
from cod_lib.learners._ranges import Ranges
from cod_lib.learners._softmax_regression import SoftmaxRegression

_MAX_KMEANS_STEPS = 500


class RBFNetworkClassifier(TabularClassifier):
    """Logistic regression on the memberships of clusters, like Weka's RBFNetwork.

    k-means divides each class into clusters. A cluster models its rows as naive Bayes would, by
    a normal density for each numeric input and smoothed frequencies for each nominal one. The
    probabilities that a pattern came from each cluster are the hidden layer, and multinomial
    logistic regression is the output layer. A class's clusters read a missing value as that
    class's mean or mode.

    Parameters
    ----------
    n_clusters : int, default=2
        Clusters per class. A class with fewer distinct rows gets fewer.
    min_deviation : float, default=0.1
        The least standard deviation of a cluster, as a share of the input's own.
    ridge : float, default=1e-8
        The penalty on the output layer's squared weights.
    random_state : int, RandomState or None, default=0
        Picks the rows from which k-means starts.
    """

    def __init__(
        self,
        n_clusters: int = 2,
        *,
        min_deviation: float = 0.1,
        ridge: float = 1e-8,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.n_clusters = n_clusters
        self.min_deviation = min_deviation
        self.ridge = ridge
        self.random_state = random_state

    def _check_settings(self) -> None:
        whole = isinstance(self.n_clusters, Integral)
        self._require("n_clusters", whole and self.n_clusters >= 1, "a whole number above 0")
        for name in ("min_deviation", "ridge"):
            value = getattr(self, name)
            self._require(name, isinstance(value, Real) and 0 < float(value) < np.inf, "above 0")

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        random = check_random_state(self.random_state)
        self._scaling = _Scaling.of(X, self._schema.n_values)
        X, n_values = self._scaling.apply(X), self._scaling.n_values
        self._clusters: list[_Cluster] = []
        for label in range(len(self._labels)):
            rows = X[y == label]
            typical = typical_values(rows, n_values)
            rows = fill_missing(rows, typical)
            nearest = _k_means(rows, n_values, self.n_clusters, random)
            self._clusters += [
                _Cluster.of(rows[nearest == k], n_values, typical, self.min_deviation)
                for k in np.unique(nearest)
            ]
        self._regression = SoftmaxRegression.fit(
            self._memberships(X), y, len(self._labels), float(self.ridge)
        )

    def _memberships(self, X: np.ndarray) -> np.ndarray:
        return softmax([cluster.log_joint(X) for cluster in self._clusters], axis=0).T

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._regression.probabilities(self._memberships(self._scaling.apply(X)))


class _Scaling(NamedTuple):
    """Keeps the inputs that vary: the numeric ones, standardised, and then the nominal ones."""

    numeric: np.ndarray
    nominal: np.ndarray
    n_values: np.ndarray
    ranges: Ranges  # applied first, so that no square overflows
    standardiser: Standardiser

    @classmethod
    def of(cls, X: np.ndarray, n_values: np.ndarray) -> Self:
        varies = Ranges.of(X).varies
        numeric = np.flatnonzero(varies & (n_values == 0))
        nominal = np.flatnonzero(varies & (n_values > 0))
        ranges = Ranges.of(X[:, numeric])
        standardiser = Standardiser.of(ranges.scale(X[:, numeric]))
        return cls(numeric, nominal, n_values[np.append(numeric, nominal)], ranges, standardiser)

    def apply(self, X: np.ndarray) -> np.ndarray:
        numbers = self.standardiser.apply(self.ranges.scale(X[:, self.numeric]))
        return np.ascontiguousarray(np.hstack([numbers, X[:, self.nominal]]))


class _Cluster(NamedTuple):
    """A weighted density over rows whose numeric inputs come first."""

    log_weight: float  # of its size and of the normal densities' constants
    mean: np.ndarray
    precision: np.ndarray  # 1 / variance
    log_frequency: np.ndarray  # by nominal input and value
    typical: np.ndarray  # what stands in for a missing value

    @classmethod
    def of(cls, X: np.ndarray, n_values: np.ndarray, typical: np.ndarray, floor: float) -> Self:
        sizes = n_values[n_values > 0]
        numbers, codes = X[:, : X.shape[1] - len(sizes)], X[:, X.shape[1] - len(sizes) :]
        mean = numbers.sum(axis=0) / len(X)
        deviation = np.maximum(np.sqrt(((numbers - mean) ** 2).sum(axis=0) / len(X)), floor)
        log_weight = math.log(len(X)) - np.log(deviation).sum()
        log_frequency = np.empty((0, 0))
        if len(sizes):
            counts = count_values(codes, sizes.max()) + 1
            log_frequency = np.log(counts / (len(X) + sizes[:, np.newaxis]))
        return cls(log_weight, mean, deviation**-2, log_frequency, typical)

    def log_joint(self, X: np.ndarray) -> np.ndarray:
        """The log of the cluster's size times its density at each row, up to a shared constant."""
        result = np.empty(len(X))
        _log_joint(X, *self, result)
        return result


@compiled()
def _log_joint(
    X: np.ndarray,
    log_weight: float,
    mean: np.ndarray,
    precision: np.ndarray,
    log_frequency: np.ndarray,
    typical: np.ndarray,
    result: np.ndarray,
) -> None:
    for row in range(len(X)):
        total = log_weight
        for column in range(X.shape[1]):
            value = typical[column] if math.isnan(X[row, column]) else X[row, column]
            if column < len(mean):
                gap = value - mean[column]
                total -= 0.5 * precision[column] * (gap * gap)
            else:
                total += log_frequency[column - len(mean), int(value)]
        result[row] = total


def _k_means(
    X: np.ndarray, n_values: np.ndarray, k: int, random: np.random.RandomState
) -> np.ndarray:
    """Each row's cluster, starting from `k` distinct rows. Numeric inputs count by their range."""
    X = np.ascontiguousarray(np.where(n_values > 0, X, Ranges.of(X).scale(X)))
    seeds: list[np.ndarray] = []
    for row in random.permutation(len(X)):
        if not any(np.array_equal(X[row], seed) for seed in seeds):
            seeds.append(X[row])
        if len(seeds) == k:
            break
    centres = np.array(seeds)
    nearest = np.full(len(X), -1, dtype=np.int64)
    n_numeric = int(np.count_nonzero(n_values == 0))
    tally = np.zeros((X.shape[1], n_values.max(initial=1)))
    for _ in range(_MAX_KMEANS_STEPS):
        if not _assign(X, centres, nearest):
            break
        _recentre(X, n_numeric, centres, nearest, tally)
    return nearest


@compiled(fastmath={"reassoc"})
def _assign(X: np.ndarray, centres: np.ndarray, nearest: np.ndarray) -> bool:
    """Give each row to the first of its nearest centres, and tell whether any row moved."""
    moved = False
    for row in range(len(X)):
        best, least = 0, np.inf
        for k in range(len(centres)):
            distance = 0.0
            for column in range(X.shape[1]):
                # Numbers are at most 1 apart, and unequal codes at least 1.
                gap = X[row, column] - centres[k, column]
                distance += gap * gap if gap * gap < 1 else 1.0
            if distance < least:
                best, least = k, distance
        moved |= nearest[row] != best
        nearest[row] = best
    return moved


@compiled()
def _recentre(
    X: np.ndarray, n_numeric: int, centres: np.ndarray, nearest: np.ndarray, tally: np.ndarray
) -> None:
    """Move each centre to its rows' means and modes. One without rows stays where it is.

    `tally` is zeros, with a row per input: room for a sum, or for a count of each value.
    """
    for k in range(len(centres)):
        size = 0
        for row in range(len(X)):
            if nearest[row] == k:
                size += 1
                for column in range(n_numeric):
                    tally[column, 0] += X[row, column]
                for column in range(n_numeric, X.shape[1]):
                    tally[column, int(X[row, column])] += 1
        for column in range(X.shape[1] if size else 0):
            centres[k, column], most = tally[column, 0] / size, 0.0
            for value in range(tally.shape[1]):
                if column >= n_numeric and tally[column, value] > most:
                    centres[k, column], most = value, tally[column, value]
                tally[column, value] = 0.0
