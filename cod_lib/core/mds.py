"""From a matrix of distances to a map: by classical scaling as in Figure 7, or by least stress."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cod_lib.core.averages import by_pair, nearest_neighbours
from cod_lib.core.errors import InputError


def classical_mds(matrix: pd.DataFrame, dimensions: int = 2) -> Map:
    """Place a point for each algorithm, so that distances on the map approximate the matrix.

    COD need not be Euclidean, so an axis may have no positive eigenvalue. Here every point is
    then at 0 on that axis, where scikit-learn's `ClassicalMDS` would give NaN.

    Parameters
    ----------
    matrix : DataFrame of shape (n_algorithms, n_algorithms)
        A COD matrix.
    dimensions : int
        How many axes the map has.

    Returns
    -------
    Map
        The points, with what is needed to judge how faithful they are.

    Examples
    --------
    Any triangle can be drawn exactly on a flat map:

    >>> triangle = pd.DataFrame([[0, 3, 4], [3, 0, 5], [4, 5, 0]], list("abc"), list("abc"))
    >>> classical_mds(triangle).distances().round(6)
         a    b    c
    a  0.0  3.0  4.0
    b  3.0  0.0  5.0
    c  4.0  5.0  0.0
    """
    if not np.isfinite(matrix.to_numpy(float)).all():
        name = (~np.isfinite(matrix)).sum().idxmax()
        raise InputError(f"No map can show {name}, whose distances are infinite. Leave it out.")
    size = len(matrix)
    # Double centring turns squared distances into the dot products of points about their mean.
    centring = np.eye(size) - 1 / size
    dot_products = -0.5 * centring @ matrix.to_numpy(float) ** 2 @ centring

    # The eigenvectors are the axes, and each eigenvalue is the spread along its axis.
    eigenvalues, eigenvectors = np.linalg.eigh(dot_products)
    eigenvalues, eigenvectors = eigenvalues[::-1], eigenvectors[:, ::-1]  # the largest first
    is_only_rounding = np.abs(eigenvalues) <= 1e-12 * np.abs(eigenvalues).max()
    eigenvalues = np.where(is_only_rounding, 0.0, eigenvalues)

    points = np.zeros((size, dimensions))
    for axis in range(min(dimensions, size)):
        spread = np.sqrt(max(eigenvalues[axis], 0))
        points[:, axis] = _with_fixed_sign(eigenvectors[:, axis]) * spread
    names = [f"axis_{axis + 1}" for axis in range(dimensions)]
    return Map(pd.DataFrame(points, matrix.index, names), matrix, eigenvalues)


def stress_map(matrix: pd.DataFrame, dimensions: int = 2, start: Map | None = None) -> Map:
    """Place a point for each model, so that the squared errors in their distances are least.

    Classical scaling casts a shadow of the space, which can only shorten distances, and spends its
    axes on outliers. This map lets every pair count the same. It does not depend on the models'
    order, and is the same each time. The search is thorough, but cannot prove that it is the best.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        A COD matrix.
    dimensions : int
        How many axes the map has.
    start : Map, optional
        A map of the same models to adjust, in place of the search. That is far quicker, and keeps
        its arrangement.

    Returns
    -------
    Map
        With its longest direction along `axis_1`, unless it had a `start`.

    Examples
    --------
    >>> from cod_lib.paper import printed_cod
    >>> round(classical_mds(printed_cod()).error, 2), round(stress_map(printed_cod()).error, 2)
    (0.1, 0.04)
    """
    from cod_lib.core import _stress  # SciPy's optimisers are slow to import

    rows = np.sort((matrix := pd.DataFrame(matrix)).to_numpy(float)).round(12)
    order = np.lexsort([matrix.index.map(str), *rows.T])  # by their distances, and only then names
    ordered = matrix.iloc[order, order]
    solid = classical_mds(ordered, dimensions + 2).points  # which also checks the matrix
    distances = ordered.to_numpy(float)
    if start:
        points = _stress.descend(start.points.loc[ordered.index].to_numpy(), distances)
    else:
        points = _stress.search(solid.to_numpy(), distances, dimensions)
        points = points - points.mean(axis=0)
        turned = points @ np.linalg.eigh(points.T @ points)[1][:, ::-1]
        points = np.column_stack([_with_fixed_sign(axis) for axis in turned.T])
    placed = pd.DataFrame(points[np.argsort(order)], matrix.index, solid.columns[:dimensions])
    return Map(placed, matrix)


@dataclass(frozen=True, eq=False)
class Map:
    """A point for each algorithm, and the distances that the points stand for.

    Parameters
    ----------
    points : DataFrame of shape (n_algorithms, n_axes)
        The coordinates, in the columns `axis_1`, `axis_2` and so on.
    matrix : DataFrame of shape (n_algorithms, n_algorithms)
        The true distances.
    eigenvalues : ndarray of shape (n_algorithms,), optional
        All of them, the largest first, if the map was made by `classical_mds`.

    Examples
    --------
    >>> from cod_lib.core import example_predictions, task_cod
    >>> classical_mds(task_cod(example_predictions())).points["axis_1"].round(2).to_dict()
    {'tree': 0.04, 'bayes': 0.42, 'knn': -0.46}
    """

    points: pd.DataFrame
    matrix: pd.DataFrame
    eigenvalues: np.ndarray | None = None

    @property
    def error(self) -> float:
        """How far a distance on the map is from the true one, on average.

        Examples
        --------
        >>> pair = pd.DataFrame([[0, 3], [3, 0]])
        >>> Map(pd.DataFrame({"axis_1": [0, 2]}), pair).error
        1.0
        """
        return float(by_pair(self.distances() - self.matrix).abs().mean())

    @property
    def stress(self) -> float:
        """The root of the summed squared errors in distance, relative to the distances.

        Examples
        --------
        >>> pair = pd.DataFrame([[0, 4], [4, 0]])
        >>> Map(pd.DataFrame({"axis_1": [0, 3]}), pair).stress
        0.25
        """
        size = np.linalg.norm(self.matrix) or 1
        return float(np.linalg.norm(self.distances() - self.matrix) / size)

    @property
    def retained(self) -> float:
        """The share of the variation that the map's axes show, or NaN without eigenvalues.

        It is the sum of their eigenvalues, over the sum of the sizes of all the eigenvalues.

        Examples
        --------
        Four algorithms that are all equally far apart need three axes:

        >>> round(classical_mds(pd.DataFrame(1 - np.eye(4))).retained, 2)
        0.67
        """
        if self.eigenvalues is None or not self.eigenvalues.any():
            return np.nan
        shown = self.eigenvalues[: self.points.shape[1]].clip(min=0)
        return float(shown.sum() / np.abs(self.eigenvalues).sum())

    @property
    def negative(self) -> float:
        """The share of the variation in negative eigenvalues, which no number of axes can show.

        Examples
        --------
        A ring of four, in which opposite points are two whole steps apart, is not Euclidean:

        >>> ring = pd.DataFrame([[0, 1, 2, 1], [1, 0, 1, 2], [2, 1, 0, 1], [1, 2, 1, 0]])
        >>> round(classical_mds(ring).negative, 2)
        0.2
        """
        if self.eigenvalues is None or not self.eigenvalues.any():
            return np.nan
        return float(-self.eigenvalues.clip(max=0).sum() / np.abs(self.eigenvalues).sum())

    def distances(self) -> pd.DataFrame:
        """Measure the distances between the points as they are drawn.

        Returns
        -------
        DataFrame of shape (n_algorithms, n_algorithms)
            To compare with `matrix`.

        Examples
        --------
        >>> pair = pd.DataFrame([[0, 0.2], [0.2, 0]])
        >>> classical_mds(pair).distances().round(6).to_numpy().tolist()
        [[0.0, 0.2], [0.2, 0.0]]
        """
        points = self.points.to_numpy()
        drawn = np.linalg.norm(points[:, None] - points[None], axis=2)
        return pd.DataFrame(drawn, self.points.index, self.points.index)

    def false_neighbours(self) -> list[str]:
        """Name the algorithms whose nearest point on the map is not their nearest by COD.

        Returns
        -------
        list of str
            The algorithms about which the map misleads.

        Examples
        --------
        >>> matrix = pd.DataFrame([[0, 3, 4], [3, 0, 5], [4, 5, 0]], list("abc"), list("abc"))
        >>> Map(pd.DataFrame({"axis_1": [0, 3, 7]}, list("abc")), matrix).false_neighbours()
        ['c']
        """
        drawn, true = nearest_neighbours(self.distances()), nearest_neighbours(self.matrix)
        return [a for a in drawn.index if self.matrix.at[a, drawn[a]] > self.matrix.at[a, true[a]]]

    def with_newcomers(self, matrix: pd.DataFrame) -> Map:
        """Add algorithms to a map, without moving those that are on it.

        They go where the stress is least, or on a classical map where Gower's formula puts them.

        Parameters
        ----------
        matrix : DataFrame
            A COD matrix that has the map's algorithms and the new ones.

        Returns
        -------
        Map
            With the new points after the old.

        Examples
        --------
        A copy of `a` lands on `a`:

        >>> names = ["a", "b", "copy"]
        >>> matrix = pd.DataFrame([[0, 2, 0], [2, 0, 2], [0, 2, 0]], names, names)
        >>> larger = classical_mds(matrix.iloc[:2, :2]).with_newcomers(matrix)
        >>> larger.points["axis_1"].round(6).to_dict()
        {'a': 1.0, 'b': -1.0, 'copy': 1.0}
        """
        from cod_lib.core import _stress

        old, new = self.points.index, matrix.index.difference(self.points.index, sort=False)
        whole, fixed = matrix.loc[old.append(new), old.append(new)], self.points.to_numpy()
        if self.eigenvalues is None:
            added = _stress.add(fixed, whole.to_numpy(float))
        else:
            nearer_than_usual = ((self.matrix**2).mean() - matrix.loc[new, old] ** 2).to_numpy()
            centre = fixed.mean(axis=0)
            added = centre + nearer_than_usual @ np.linalg.pinv(fixed - centre).T / 2
        points = pd.DataFrame(np.vstack([fixed, added]), whole.index, self.points.columns)
        return replace(self, points=points, matrix=whole)

    def aligned_with(self, reference: Map) -> Map:
        """Rotate, mirror and shift the map to match another, so that the two can be compared.

        This is Procrustes analysis without scaling, so that a length still means COD.

        Parameters
        ----------
        reference : Map
            The map to match, on the algorithms that both have.

        Returns
        -------
        Map
            With the same distances. It is unchanged if fewer than two algorithms are shared.

        Examples
        --------
        >>> drawn = classical_mds(pd.DataFrame([[0, 3, 4], [3, 0, 5], [4, 5, 0]]))
        >>> mirrored = Map(drawn.points * [-1, 1], drawn.matrix)
        >>> np.allclose(mirrored.aligned_with(drawn).points, drawn.points)
        True
        """
        shared = self.points.index.intersection(reference.points.index)
        if len(shared) < 2:
            return self
        ours, theirs = self.points.loc[shared].to_numpy(), reference.points.loc[shared].to_numpy()
        left, _, right = np.linalg.svd((ours - ours.mean(0)).T @ (theirs - theirs.mean(0)))
        moved = (self.points.to_numpy() - ours.mean(0)) @ left @ right + theirs.mean(0)
        return replace(self, points=pd.DataFrame(moved, self.points.index, self.points.columns))


def _with_fixed_sign(axis: np.ndarray) -> np.ndarray:
    """An eigenvector's sign is arbitrary: make the first point that is clearly off 0 positive."""
    first = np.argmax(np.abs(axis) > 0.05 * np.abs(axis).max())
    return axis * np.sign(axis[first])
