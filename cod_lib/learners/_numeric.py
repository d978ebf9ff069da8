"""Make a complete, purely numeric matrix for the learners that weigh and add their inputs."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from cod_lib.learners._ranges import Ranges


def typical_values(X: np.ndarray, n_values: np.ndarray) -> np.ndarray:
    """Each numeric input's mean and each nominal one's first mode: 0 if no value is known."""
    known = ~np.isnan(X)
    typical = np.where(known, X, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    for column in np.flatnonzero(n_values):
        codes = X[known[:, column], column].astype(np.intp)
        typical[column] = np.bincount(codes, minlength=1).argmax()
    return typical


def fill_missing(X: np.ndarray, typical: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(X), typical, X)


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
        means = typical_values(ranges.scale(X[:, numeric]), n_values[numeric])
        modes = typical_values(X[:, nominal], n_values[nominal])
        seen = np.zeros((len(nominal), n_values.max() + 1), dtype=bool)
        seen[np.arange(len(nominal)), fill_missing(X[:, nominal], modes).astype(np.intp)] = True
        if not split_binary:
            seen[n_values[nominal] == 2, 0] = False
        return cls(numeric, ranges, means, nominal, modes, *np.nonzero(seen))

    def apply(self, X: np.ndarray) -> np.ndarray:
        n_numeric = len(self.numeric)
        coded = np.empty((len(X), n_numeric + len(self.owner)))
        coded[:, :n_numeric] = fill_missing(self.ranges.scale(X[:, self.numeric]), self.means)
        codes = fill_missing(X[:, self.nominal], self.modes).astype(np.int32)
        coded[:, n_numeric:] = codes[:, self.owner] == self.value
        return coded


class Standardiser(NamedTuple):
    """Gives each column mean 0 and sample deviation 1. A constant column becomes 0."""

    mean: np.ndarray
    deviation: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        known = ~np.isnan(X)
        counts = known.sum(axis=0)
        mean = np.where(known, X, 0).sum(axis=0) / np.maximum(counts, 1)
        squares = (np.where(known, X - mean, 0) ** 2).sum(axis=0)
        deviation = np.sqrt(squares / np.maximum(counts - 1, 1))
        return cls(mean, np.where(Ranges.of(X).varies & (deviation > 0), deviation, np.inf))

    def apply(self, X: np.ndarray) -> np.ndarray:
        return (X - self.mean) / self.deviation
