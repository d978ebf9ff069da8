"""Nearest neighbours under a Euclidean distance that allows nominal and missing values."""

from __future__ import annotations

from numbers import Integral

import numpy as np

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._compiling import compiled
from cod_lib.learners._ranges import Ranges
from cod_lib.learners._subroutines import subroutine

# Distances are found for this many patterns at once, from this many training rows at a time,
# so that the rows stay in the processor's cache until all the patterns have met them.
_PATTERNS, _ROWS = 32, 1024


class _Neighbors(TabularClassifier):
    """The stored rows and the distance. A subclass says who votes."""

    def _votes(self, distances: np.ndarray) -> np.ndarray:
        """Votes per pattern and class, from squared distances per pattern and training row."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        X = np.asfortranarray(X)  # the work goes input by input
        ranges, missing = Ranges.of(X), np.isnan(X)
        # Any other input is equally far from every row.
        self._used = ranges.varies | (missing.any(axis=0) & ~np.isnan(ranges.low))
        self._ranges = ranges.sparing(self._schema.n_values > 0).only(self._used)
        X = X if self._used.all() else X[:, self._used]
        self._columns = np.ascontiguousarray(self._ranges.scale(X).T)
        self._y = y

    def _scores(self, X: np.ndarray) -> np.ndarray:
        X = np.ascontiguousarray(self._ranges.scale(X[:, self._used]))
        nominal = self._schema.n_values[self._used] > 0
        # Numbers in training lie from 0 to 1. NaN marks a number that is missing from a pattern.
        caps = np.where(nominal, 1.0, np.maximum(X, 1 - X) ** 2)
        room = np.empty((min(len(X), _PATTERNS), len(self._y)))
        votes = np.empty((len(X), len(self._labels)))
        for start in range(0, len(X), _PATTERNS):
            block = slice(start, start + _PATTERNS)
            distances = room[: len(X) - start]
            _squared_distances(X[block], caps[block], self._columns, distances)
            votes[block] = self._votes(distances)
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
        votes = np.zeros((len(distances), len(self._labels)))
        _count_votes(distances, self._y, np.empty(k), votes)
        return votes


@compiled()
def _squared_distances(
    X: np.ndarray, caps: np.ndarray, columns: np.ndarray, distances: np.ndarray
) -> None:
    """From each pattern to each training row, given as one array per input.

    The terms are added in the order of the inputs. A matrix product would round differently
    from row to row, and so break ties.
    """
    n_inputs, n_rows = columns.shape
    for start in range(0, n_rows, _ROWS):
        end = start + _ROWS
        for pattern in range(len(X)):
            sums, x, cap = distances[pattern, start:end], X[pattern], caps[pattern]
            for row in range(len(sums)):
                sums[row] = 0.0
            j = 0
            while j < n_inputs:
                if j + 4 <= n_inputs and not np.isnan(
                    cap[j] + cap[j + 1] + cap[j + 2] + cap[j + 3]
                ):
                    _add_four_inputs(sums, x, cap, columns, j, start)
                    j += 4
                else:
                    _add_input(sums, x[j], cap[j], columns[j, start:end])
                    j += 1


@subroutine()
def _add_four_inputs(
    sums: np.ndarray, x: np.ndarray, cap: np.ndarray, columns: np.ndarray, first: int, start: int
) -> None:
    """Fetching and storing the sums costs more than a term does."""
    values = x[first], x[first + 1], x[first + 2], x[first + 3]
    caps = cap[first], cap[first + 1], cap[first + 2], cap[first + 3]
    for row in range(len(sums)):
        total = sums[row]
        for k in range(4):
            total += _term(values[k], caps[k], columns[first + k, np.uint64(start + row)])
        sums[row] = total


@subroutine()
def _add_input(sums: np.ndarray, value: float, cap: float, column: np.ndarray) -> None:
    for row in range(len(sums)):
        other = column[row]
        if np.isnan(cap):  # the missing number is taken to be 0 or 1, whichever is farther
            sums[row] += _term(0.0 if other > 0.5 else 1.0, 1.0, other)
        else:
            sums[row] += _term(value, cap, other)


@subroutine()
def _term(value: float, cap: float, other: float) -> float:
    """The squared difference. Other nominal values and missing values are as far as the `cap`."""
    square = (value - other) * (value - other)
    return square if square < cap else cap


@compiled()
def _count_votes(
    distances: np.ndarray, y: np.ndarray, nearest: np.ndarray, votes: np.ndarray
) -> None:
    """`nearest` is room for the least distances, one for each neighbour."""
    for pattern in range(len(distances)):
        radius = _kth_smallest(distances[pattern], nearest)
        for row in range(len(y)):
            if distances[pattern, row] <= radius:
                votes[pattern, y[row]] += 1


@subroutine()
def _kth_smallest(values: np.ndarray, smallest: np.ndarray) -> float:
    """By insertion among the k smallest so far, which few values get into."""
    k, kth = len(smallest), np.inf
    for place in range(k):
        smallest[place] = np.inf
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
