"""Make a complete, purely numeric matrix for the learners that weigh and add their inputs."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from cod_lib.learners._ranges import Ranges


def typical_values(X: np.ndarray, n_values: np.ndarray) -> np.ndarray:
    """Each numeric input's mean and each nominal one's first mode: 0 if no value is known."""
    typical = _means(X)
    if len(nominal := np.flatnonzero(n_values)):
        typical[nominal] = count_values(X.take(nominal, axis=1), n_values.max()).argmax(axis=1)
    return typical


def count_values(codes: np.ndarray, most_values: int) -> np.ndarray:
    """How often each nominal input has each value."""
    n_inputs, width = codes.shape[1], most_values + 1
    cells = np.fmin(codes, most_values).astype(np.intp)  # missing values get a cell of their own
    cells += width * np.arange(n_inputs)
    return np.bincount(cells.ravel("K"), minlength=n_inputs * width).reshape(-1, width)[:, :-1]


def fill_missing(X: np.ndarray, typical: np.ndarray) -> np.ndarray:
    """`X` itself if it is complete."""
    missing = np.isnan(X)
    return np.where(missing, typical, X) if missing.any() else X


def _means(X: np.ndarray, ddof: int = 0) -> np.ndarray:
    """Each column's known values, summed and divided by their number less `ddof`."""
    sums = X.sum(axis=0)
    if not np.isnan(sums).any():
        return sums / max(len(X) - ddof, 1)
    return np.nansum(X, axis=0) / np.maximum((~np.isnan(X)).sum(axis=0) - ddof, 1)


class UnitCoding(NamedTuple):
    """Columns in [0, 1]: the numeric inputs by their ranges, then the nominal ones one-hot.

    A missing value becomes the mean or the mode. What did not vary in training gets no column.
    """

    numeric: np.ndarray  # positions of the inputs
    ranges: Ranges
    means: np.ndarray
    nominal: np.ndarray  # positions of the inputs
    modes: np.ndarray
    owner: np.ndarray  # for each one-hot column, its input's place in `nominal` ...
    value: np.ndarray  # ... and the value that turns it on

    @classmethod
    def of(cls, X: np.ndarray, n_values: np.ndarray, *, split_binary: bool = False) -> Self:
        """A two-valued input gets one column, or two with `split_binary`."""
        whole = Ranges.of(X)
        numeric = np.flatnonzero(whole.varies & (n_values == 0))
        nominal = np.flatnonzero(whole.varies & (n_values > 0))
        ranges = Ranges(whole.low[numeric], whole.high[numeric])
        means = _means(ranges.scale(X[:, numeric]))
        counts = count_values(X.take(nominal, axis=1), n_values.max(initial=1))
        modes, seen = counts.argmax(axis=1), counts > 0
        if not split_binary:
            seen[n_values[nominal] == 2, 0] = False
        return cls(numeric, ranges, means, nominal, modes, *np.nonzero(seen))

    def apply(self, X: np.ndarray) -> np.ndarray:
        numbers = self.numbers(X)
        if not len(self.nominal):
            return numbers
        coded = np.empty((len(X), len(self.numeric) + len(self.owner)))
        coded[:, : len(self.numeric)] = numbers
        coded[:, len(self.numeric) :] = self._codes(X).take(self.owner, axis=1) == self.value
        return coded

    def numbers(self, X: np.ndarray) -> np.ndarray:
        """The numeric columns alone."""
        return fill_missing(self.ranges.scale(X.take(self.numeric, axis=1)), self.means)

    def columns_on(self, X: np.ndarray) -> np.ndarray:
        """The column that each nominal value turns on, for training rows under `split_binary`."""
        columns = np.zeros((len(self.nominal), self.value.max(initial=0) + 1), dtype=np.uint32)
        columns[self.owner, self.value] = len(self.numeric) + np.arange(len(self.owner))
        return columns.take(self._codes(X) + columns.shape[1] * np.arange(len(columns)))

    def _codes(self, X: np.ndarray) -> np.ndarray:
        return fill_missing(X.take(self.nominal, axis=1), self.modes).astype(np.int32)


class Standardiser(NamedTuple):
    """Gives each column mean 0 and sample deviation 1. A constant column becomes 0."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        mean = _means(X)
        squares = X - mean
        squares *= squares
        deviation = np.sqrt(_means(squares, ddof=1))
        return cls(mean, np.where(Ranges.of(X).varies & (deviation > 0), deviation, np.inf))

    def apply(self, X: np.ndarray) -> np.ndarray:
        centred = X - self.mean
        centred /= self.deviation
        return centred
