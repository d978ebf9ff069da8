"""The lesson's artificial task: three normal classes in a plane, as in the paper's Figure 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

CENTRES = np.array([[-1.0, -0.5], [1.0, -0.7], [0.1, 1.0]])


@dataclass(frozen=True)
class Plane:
    """Equally likely classes around `CENTRES`. A larger `spread` makes them overlap more."""

    spread: float = 0.7
    steps: int = 1000  # cells along each side of the grid

    def sample(self, patterns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Draw the inputs and classes of this many patterns."""
        random = np.random.default_rng(seed)
        y = random.integers(len(CENTRES), size=patterns)
        return random.normal(CENTRES[y], self.spread), y

    @property
    def reach(self) -> float:
        """The grid runs from −reach to reach, and misses under a ten-thousandth of the mass."""
        return 1 + 4 * self.spread

    @property
    def cell_area(self) -> float:
        """The area of one cell of the `grid`."""
        return (2 * self.reach / self.steps) ** 2

    @cached_property
    def grid(self) -> np.ndarray:
        """The middle of every cell, a row each."""
        middles = (np.arange(self.steps) + 0.5) * 2 * self.reach / self.steps - self.reach
        return np.stack(np.meshgrid(middles, middles), axis=-1).reshape(-1, 2)

    def density(self, X: np.ndarray) -> np.ndarray:
        """P(x)."""
        squared = np.array([(X[:, 0] - x1) ** 2 + (X[:, 1] - x2) ** 2 for x1, x2 in CENTRES])
        return np.exp(-squared / (2 * self.spread**2)).mean(axis=0) / (2 * np.pi * self.spread**2)

    def true_cod(self, h1: BaseEstimator, h2: BaseEstimator) -> float:
        """Equation 1, as a sum over the grid."""
        differ = h1.predict(self.grid) != h2.predict(self.grid)
        return float(self.density(self.grid)[differ].sum() * self.cell_area)
