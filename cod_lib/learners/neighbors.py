"""Nearest neighbours under a Euclidean distance that allows nominal and missing values."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._compiling import compiled
from cod_lib.learners._ranges import Ranges

# Distances are found for this many patterns at once, from this many training rows at a time,
# so that the rows stay in the processor's cache until all the patterns have met them.
_PATTERNS, _ROWS = 32, 1024


class _Neighbors(TabularClassifier):
    """The stored rows and the distance. A subclass says who votes."""

    def _votes(self, distances: np.ndarray) -> np.ndarray:
        """Votes per pattern and class, from squared distances per pattern and training row."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        self._ranges = Ranges.of(X)
        missing = np.isnan(X)
        # Any other input is equally far from every row.
        self._used = self._ranges.varies | (missing.any(axis=0) & ~missing.all(axis=0))
        self._columns = np.ascontiguousarray(self._scale(X).T)
        self._y = y

    def _scale(self, X: np.ndarray) -> np.ndarray:
        return np.where(self._schema.n_values > 0, X, self._ranges.scale(X))[:, self._used]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        X = np.ascontiguousarray(self._scale(X))
        nominal = self._schema.n_values[self._used] > 0
        votes = np.empty((len(X), len(self._labels)))
        for start in range(0, len(X), _PATTERNS):
            block = slice(start, start + _PATTERNS)
            votes[block] = self._votes(_squared_distances(X[block], self._columns, nominal))
        return votes / votes.sum(axis=1, keepdims=True)


class NearestNeighborClassifier(_Neighbors):
    """The class of the nearest training row, as in Weka's IB1 (w1NN).

    The distance is Euclidean. A numeric input is measured in units of its training range, two
    nominal values are 0 or 1 apart, and a missing value is assumed to be whatever would put it
    farthest away. Of equally near rows, the earliest decides. There are no parameters.

    Weka stretches the ranges to hold each pattern that it classifies. Here they stay fixed, so
    one prediction never affects another.
    """

    def _votes(self, distances: np.ndarray) -> np.ndarray:
        return self._y[distances.argmin(axis=1), None] == np.arange(len(self._labels))


class NeighborVoteClassifier(_Neighbors):
    """A vote among the nearest training rows, as in Weka's IBk (w5NN).

    The distance is that of `NearestNeighborClassifier`. Rows that are exactly as far as the
    last neighbour vote as well, so the order of the rows does not matter. The scores are the
    shares of the vote, and the first class wins a draw.

    Parameters
    ----------
    n_neighbors : int, default=5
        The least number of rows that vote. If there are fewer, they all do.
    """

    def __init__(self, n_neighbors: int = 5) -> None:
        self.n_neighbors = n_neighbors

    def _check_settings(self) -> None:
        k = self.n_neighbors
        self._require("n_neighbors", isinstance(k, Integral) and k >= 1, "a positive integer")

    def _votes(self, distances: np.ndarray) -> np.ndarray:
        k = min(int(self.n_neighbors), len(self._y))
        return _count_votes(distances, k, self._y, len(self._labels))


@compiled()
def _squared_distances(X: np.ndarray, columns: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    """From each pattern to each training row, given as one array per input.

    The terms are added in the order of the inputs. A matrix product would round differently
    from row to row, and so break ties.
    """
    n_inputs, n_rows = columns.shape
    distances = np.zeros((len(X), n_rows))
    for start in range(0, n_rows, _ROWS):
        end = start + _ROWS
        for pattern in range(len(X)):
            sums = distances[pattern, start:end]
            for j in range(n_inputs):
                _add_input(sums, X[pattern, j], columns[j, start:end], nominal[j])
    return distances


@compiled(inline="always")
def _add_input(sums: np.ndarray, value: float, column: np.ndarray, nominal: bool) -> None:
    """Add one input's squared differences. The cases are apart so that each loop vectorises."""
    if nominal:
        for row in range(len(sums)):
            sums[row] += 0.0 if column[row] == value else 1.0  # NaN equals nothing
    elif np.isnan(value):
        for row in range(len(sums)):
            gap = 1.0 if np.isnan(column[row]) else max(column[row], 1 - column[row])
            sums[row] += gap * gap
    else:
        farthest = max(value, 1 - value)
        for row in range(len(sums)):
            gap = value - column[row]
            gap = farthest if np.isnan(gap) else gap
            sums[row] += gap * gap


@compiled()
def _count_votes(distances: np.ndarray, k: int, y: np.ndarray, n_classes: int) -> np.ndarray:
    votes = np.zeros((len(distances), n_classes))
    for pattern in range(len(distances)):
        radius = _kth_smallest(distances[pattern], k)
        for row in range(len(y)):
            if distances[pattern, row] <= radius:
                votes[pattern, y[row]] += 1
    return votes


@compiled()
def _kth_smallest(values: np.ndarray, k: int) -> float:
    """By insertion among the k smallest so far, which few values get into."""
    smallest = np.full(k, np.inf)
    kth = np.inf
    for index in range(len(values)):
        value = values[index]
        if value < kth:
            place = k - 1
            while place > 0 and smallest[place - 1] > value:
                smallest[place] = smallest[place - 1]
                place -= 1
            smallest[place] = value
            kth = smallest[k - 1]
    return kth
