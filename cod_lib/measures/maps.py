"""Place algorithms so that their distances approximate COD."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cod_lib.measures.averages import nearest_neighbours


@dataclass(frozen=True, eq=False)
class Map:
    """Points, and the matrix that they stand for."""

    points: pd.DataFrame
    matrix: pd.DataFrame
    eigenvalues: np.ndarray | None = None  # all of them, largest first, if made by MDS

    @property
    def retained(self) -> float:
        """The share of the eigenvalue mass that the map's axes hold."""
        return self._share(lambda values: values[: self.points.shape[1]].clip(min=0))

    @property
    def negative(self) -> float:
        """The share that is negative, and that no Euclidean map of any dimension can show."""
        return self._share(lambda values: -values.clip(max=0))

    def _share(self, part: Callable[[np.ndarray], np.ndarray]) -> float:
        if self.eigenvalues is None or not self.eigenvalues.any():
            return np.nan
        return float(part(self.eigenvalues).sum() / np.abs(self.eigenvalues).sum())

    def distances(self) -> pd.DataFrame:
        """The distances as drawn."""
        points = self.points.to_numpy()
        drawn = np.linalg.norm(points[:, None] - points[None], axis=2)
        return pd.DataFrame(drawn, self.points.index, self.points.index)

    def false_neighbours(self) -> list[str]:
        """The algorithms whose nearest point on the map is not their nearest by COD."""
        drawn, true = nearest_neighbours(self.distances()), nearest_neighbours(self.matrix)
        return [a for a in drawn.index if self.matrix.at[a, drawn[a]] > self.matrix.at[a, true[a]]]

    def with_newcomers(self, matrix: pd.DataFrame) -> Map:
        """An MDS map with the other algorithms of a larger `matrix` added. No point moves.

        This is Gower's formula, under which a copy of an algorithm lands on the original.
        """
        old, new = self.points.index, matrix.index.difference(self.points.index, sort=False)
        shortfall = (self.matrix**2).mean() - matrix.loc[new, old] ** 2
        added = shortfall.to_numpy() @ np.linalg.pinv(self.points.to_numpy()).T / 2
        points = pd.concat([self.points, pd.DataFrame(added, new, self.points.columns)])
        return replace(self, points=points, matrix=matrix.loc[points.index, points.index])

    def aligned_with(self, reference: Map) -> Map:
        """Turned, mirrored and shifted to match `reference` on the points that they share.

        This is Procrustes without scaling, so that a length still means COD.
        """
        shared = self.points.index.intersection(reference.points.index)
        if len(shared) < 2:
            return self
        ours, theirs = self.points.loc[shared].to_numpy(), reference.points.loc[shared].to_numpy()
        left, _, right = np.linalg.svd((ours - ours.mean(0)).T @ (theirs - theirs.mean(0)))
        moved = (self.points.to_numpy() - ours.mean(0)) @ left @ right + theirs.mean(0)
        return replace(self, points=pd.DataFrame(moved, self.points.index, self.points.columns))


def classical_mds(matrix: pd.DataFrame, dimensions: int = 2) -> Map:
    """Classical multidimensional scaling. An axis with no positive eigenvalue stays at 0.

    scikit-learn's ClassicalMDS gives NaN there, and COD need not be Euclidean.
    """
    centring = np.eye(len(matrix)) - 1 / len(matrix)
    values, vectors = np.linalg.eigh(-0.5 * centring @ matrix.to_numpy(float) ** 2 @ centring)
    values, vectors = values[::-1], vectors[:, ::-1]
    values = np.where(np.abs(values) > 1e-12 * np.abs(values).max(), values, 0.0)
    points = np.zeros((len(matrix), dimensions))
    for axis in range(min(dimensions, len(matrix))):
        points[:, axis] = _oriented(vectors[:, axis]) * np.sqrt(max(values[axis], 0))
    names = [f"axis_{axis + 1}" for axis in range(dimensions)]
    return Map(pd.DataFrame(points, matrix.index, names), matrix, values)


def _oriented(axis: np.ndarray) -> np.ndarray:
    """An eigenvector's sign is arbitrary: make the first point that is clearly off 0 positive."""
    first = np.argmax(np.abs(axis) > 0.05 * np.abs(axis).max())
    return axis * np.sign(axis[first])
