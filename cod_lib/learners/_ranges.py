"""Measure inputs by the range that they had in training."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

# A test value counts as no more ranges away than this, so that its square stays finite.
_FARTHEST = 1e100


class Ranges(NamedTuple):
    """Each input's least and greatest known value: NaN if it has none."""

    low: np.ndarray
    high: np.ndarray

    @classmethod
    def of(cls, X: np.ndarray) -> Self:
        return cls(np.fmin.reduce(X, axis=0), np.fmax.reduce(X, axis=0))

    @property
    def varies(self) -> np.ndarray:
        return self.low < self.high

    def only(self, inputs: np.ndarray) -> Ranges:
        return Ranges(self.low[inputs], self.high[inputs])

    def sparing(self, nominal: np.ndarray) -> Ranges:
        """Ranges whose `scale` leaves the codes of the nominal inputs as they are."""
        return Ranges(np.where(nominal, 0.0, self.low), np.where(nominal, 1.0, self.high))

    def scale(self, X: np.ndarray) -> np.ndarray:
        """Map each range to [0, 1], and a constant input to 0. Missing values stay missing."""
        # Halving is exact, and no difference between halves overflows.
        width = self.high / 2 - self.low / 2
        scaled = X / 2
        scaled -= self.low / 2
        with np.errstate(over="ignore"):
            scaled /= np.where(width > 0, width, np.inf)
        return np.clip(scaled, -_FARTHEST, _FARTHEST, out=scaled)
