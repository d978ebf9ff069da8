"""The lesson's artificial task: three normal classes in a plane, as in the paper's Figure 1."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from sklearn.base import BaseEstimator

CENTRES = np.array([[-1.0, -0.5], [1.0, -0.7], [0.1, 1.0]])


@dataclass(frozen=True)
class Plane:
    """The lesson's task: three equally likely classes, each a normal cloud in a plane.

    Parameters
    ----------
    spread : float
        The standard deviation of each class. The larger it is, the more they overlap.
    steps : int
        The number of cells along each side of the `grid`.

    Examples
    --------
    >>> from cod_lib.paper.plane import Plane
    >>> Plane(spread=0.5, steps=100).grid.shape
    (10000, 2)
    """

    spread: float = 0.7
    steps: int = 1000

    def sample(self, patterns: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Draw patterns at random.

        Parameters
        ----------
        patterns : int
            How many.
        seed : int
            Decides every random choice.

        Returns
        -------
        tuple of two ndarrays
            The inputs, of shape (patterns, 2), and the classes, 0 to 2.

        Examples
        --------
        >>> from cod_lib.paper.plane import Plane
        >>> X, y = Plane().sample(5)
        >>> X.shape, y.shape
        ((5, 2), (5,))
        """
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
        """Compute P(x), the probability density of the inputs.

        Parameters
        ----------
        X : ndarray of shape (n_points, 2)
            The points.

        Returns
        -------
        ndarray of shape (n_points,)
            The density at each.

        Examples
        --------
        >>> from cod_lib.paper.plane import Plane
        >>> plane = Plane(steps=50)
        >>> print(round(plane.density(plane.grid).sum() * plane.cell_area, 2))
        1.0
        """
        squared = np.array([(X[:, 0] - x1) ** 2 + (X[:, 1] - x2) ** 2 for x1, x2 in CENTRES])
        return np.exp(-squared / (2 * self.spread**2)).mean(axis=0) / (2 * np.pi * self.spread**2)

    def true_cod(self, h1: BaseEstimator, h2: BaseEstimator) -> float:
        """Compute the paper's equation 1, as a sum over the grid.

        Parameters
        ----------
        h1, h2 : estimator
            Two fitted classifiers.

        Returns
        -------
        float
            The probability that they disagree.

        Examples
        --------
        >>> from sklearn.naive_bayes import GaussianNB
        >>> from cod_lib.paper.plane import Plane
        >>> plane = Plane(steps=50)
        >>> bayes = GaussianNB().fit(*plane.sample(100))
        >>> plane.true_cod(bayes, bayes)
        0.0
        """
        differ = h1.predict(self.grid) != h2.predict(self.grid)
        return float(self.density(self.grid)[differ].sum() * self.cell_area)
