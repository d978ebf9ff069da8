"""Solve the dual problem of a two-class support vector machine.

The unknowns are a coefficient per row, its multiplier α times its sign y (−1 or 1). They sum
to 0, and each lies between 0 and C·y. A row's residual is y less the machine's output without
the bias. At the optimum no coefficient that can rise has a greater residual than one that can
fall, and the bias lies between the two groups.

Each round picks a few hundred promising rows and improves them by sequential minimal
optimisation, so that the only kernel matrix ever kept is theirs.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cod_lib.learners._lanes import (
    AT_ONCE,
    WIDTH,
    as_lanes,
    dot_products,
    exp,
    greater,
    greatest,
    if_less,
    in_lanes,
    in_panels,
    inlined,
    on_lanes,
    spread,
    zero_lanes,
)

BLOCK_SIZE = 2**17  # kernel values computed at once: 1 MB, which stays in the processor's cache
_WORKING_ROWS = 256
_STEPS_PER_ROUND = 100_000
_MAX_ROUNDS = 100_000
_LEAST_CURVATURE = 1e-12  # two equal rows have none

# Given some other rows and their weights, the weighted sum of kernel values for each row.
Sums = Callable[[np.ndarray, np.ndarray], np.ndarray]


class LinearKernel:
    """The dot product."""

    def lift(self, X: np.ndarray) -> np.ndarray:
        return X

    def matrix(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        """A row for each of `A`, in lanes."""
        panels = in_panels(A)
        return _matrix(panels, panels if B is A else in_panels(B), False)[: len(A)]

    def weighted_sums(self, A: np.ndarray) -> Sums:
        return lambda B, weights: A @ (weights @ B)


class RadialKernel(NamedTuple):
    """exp(−γ · squared distance), between rows that `lift` has prepared."""

    gamma: float

    def lift(self, X: np.ndarray) -> np.ndarray:
        """Add two columns, so that one matrix product gives all of 2ab − a² − b²."""
        return np.column_stack([X, np.einsum("ij,ij->i", X, X), np.ones(len(X))])

    def matrix(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return _matrix(in_panels(A), self._partner(B), True)[: len(A)]

    def weighted_sums(self, A: np.ndarray) -> Sums:
        panels, n_rows = in_panels(A), len(A)

        def sums(B: np.ndarray, weights: np.ndarray) -> np.ndarray:
            result = zero_lanes(n_rows)
            _radial_sums(self._partner(B), in_lanes(weights), panels, result)
            return result[:n_rows]

        return sums

    def _partner(self, B: np.ndarray) -> np.ndarray:
        partner = 2 * self.gamma * B
        partner[:, -2] = -self.gamma
        partner[:, -1] = -self.gamma * B[:, -2]
        return in_panels(partner)


Kernel = LinearKernel | RadialKernel


def _matrix(A: np.ndarray, B: np.ndarray, exponentiate: bool) -> np.ndarray:
    """The dot products of rows in panels, or their exponentials."""
    values = np.empty((WIDTH * len(A), WIDTH * len(B)))
    _fill_matrix(A, B, exponentiate, values)
    return values


@on_lanes
def _fill_matrix(A: np.ndarray, B: np.ndarray, exponentiate: bool, out: np.ndarray) -> None:
    values = as_lanes(out)
    for i in range(0, WIDTH * len(A), AT_ONCE):
        for j in range(len(B)):
            products = dot_products(A, i, B, j, A.shape[1])
            for k in range(AT_ONCE):
                values[i + k, j] = exp(products[k]) if exponentiate else products[k]


@on_lanes
def _radial_sums(A: np.ndarray, weights: np.ndarray, B: np.ndarray, out: np.ndarray) -> None:
    """Add `weights` times the exponentials of the dot products, without ever storing those."""
    sums = as_lanes(out)
    for j in range(len(B)):
        for i in range(0, WIDTH * len(A), AT_ONCE):
            products = dot_products(A, i, B, j, A.shape[1])
            for k in range(AT_ONCE):
                sums[j] += weights[i + k] * exp(products[k])


def split_rows(X: np.ndarray, width: int) -> list[np.ndarray]:
    """Blocks of rows that are small enough to take `width` results a row."""
    step = max(BLOCK_SIZE // max(width, 1), 16)
    return [X[start : start + step] for start in range(0, len(X), step)]


class Dual(NamedTuple):
    """The state of the search, with an entry per row."""

    coefficient: np.ndarray
    residual: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def take(self, rows: np.ndarray) -> Dual:
        return Dual(*(array[rows] for array in self))


def solve_dual(
    X: np.ndarray, signs: np.ndarray, kernel: Kernel, C: float, tolerance: float
) -> tuple[np.ndarray, float]:
    """The coefficients and the bias for lifted rows `X`."""
    dual = Dual(np.zeros(len(X)), signs.copy(), np.minimum(C * signs, 0), np.maximum(C * signs, 0))
    rows, weighted_sums = np.arange(0), kernel.weighted_sums(X)
    for _ in range(_MAX_ROUNDS):
        top, bottom = _extremes(dual)
        if top - bottom < tolerance:
            break
        rows = _working_rows(dual, rows)
        points = X[rows]
        # Any other rows will move the goal, so it is a waste to solve this part exactly.
        goal = tolerance if len(rows) == len(X) else max(tolerance, (top - bottom) / 10)
        part = _improve(kernel.matrix(points, points), dual.take(rows), goal)
        if len(rows) == len(X):
            dual = part
            continue
        change = part.coefficient - dual.coefficient[rows]
        moved = change != 0
        dual.coefficient[rows] = part.coefficient
        dual.residual[:] -= weighted_sums(points[moved], change[moved])
    else:
        warnings.warn("SMO did not converge. Lower C or raise tol.", ConvergenceWarning, 2)
    return dual.coefficient, (top + bottom) / 2


def _working_rows(dual: Dual, previous: np.ndarray) -> np.ndarray:
    """The worst offenders on either side, and the last round's rows that are still undecided."""
    if len(dual.residual) <= _WORKING_ROWS:
        return np.arange(len(dual.residual))
    can_rise, can_fall = dual.coefficient < dual.high, dual.coefficient > dual.low
    kept = previous[(can_rise & can_fall)[previous]][-_WORKING_ROWS * 3 // 4 :]
    can_rise[kept] = can_fall[kept] = False
    count = (_WORKING_ROWS - len(kept)) // 2
    rising = _least(-dual.residual, can_rise, count)
    can_fall[rising] = False
    return np.concatenate([kept, rising, _least(dual.residual, can_fall, count)])


def _least(values: np.ndarray, allowed: np.ndarray, count: int) -> np.ndarray:
    rows = np.flatnonzero(allowed)
    return rows if len(rows) <= count else rows[np.argpartition(values[rows], count)[:count]]


def _extremes(dual: Dual) -> tuple[float, float]:
    """The greatest residual of the rows that can rise, and the least of those that can fall."""
    top = np.where(dual.coefficient < dual.high, dual.residual, -np.inf).max()
    return top, np.where(dual.coefficient > dual.low, dual.residual, np.inf).min()


def _improve(gram: np.ndarray, dual: Dual, tolerance: float) -> Dual:
    n = len(gram)
    # The spare lanes have both bounds at 0, so they are never chosen.
    state = in_lanes(np.array([*dual, gram.diagonal(), np.arange(n)]))
    _optimise(gram, *state, tolerance)
    return Dual(*state[: len(dual), :n])


@on_lanes
def _optimise(
    gram: np.ndarray,
    coefficient: np.ndarray,
    residual: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    diagonal: np.ndarray,
    position: np.ndarray,
    tolerance: float,
) -> None:
    """Raise one coefficient and lower another, until no pair is `tolerance` out of order.

    The pair is chosen by the second-order rule of Fan, Chen and Lin. Each lane finds its own best.
    """
    grams, coefficients, residuals = as_lanes(gram), as_lanes(coefficient), as_lanes(residual)
    lows, highs = as_lanes(low), as_lanes(high)
    diagonals, positions = as_lanes(diagonal), as_lanes(position)
    for _ in range(_STEPS_PER_ROUND):
        best, found = spread(-np.inf), spread(0.0)
        for k in range(len(residuals)):
            merit = if_less(coefficients[k], highs[k], residuals[k], -np.inf)
            best, found = greater(best, merit), if_less(best, merit, positions[k], found)
        i, top = _first_greatest(best, found), greatest(best)
        best = steepest = spread(0.0)
        for k in range(len(residuals)):
            slope = if_less(lows[k], coefficients[k], greater(top - residuals[k], 0.0), 0.0)
            curvatures = greater(diagonal[i] + diagonals[k] - 2 * grams[i, k], _LEAST_CURVATURE)
            merit, steepest = slope * slope / curvatures, greater(steepest, slope)
            best, found = greater(best, merit), if_less(best, merit, positions[k], found)
        if greatest(steepest) < tolerance:
            return
        j = _first_greatest(best, found)
        curvature = max(diagonal[i] + diagonal[j] - 2 * gram[i, j], _LEAST_CURVATURE)
        room_up, room_down = high[i] - coefficient[i], coefficient[j] - low[j]
        step = min(min((top - residual[j]) / curvature, room_up), room_down)
        # Land on a bound exactly, or rounding would leave the row looking undecided.
        coefficient[i] = high[i] if room_up - step <= 1e-12 * step else coefficient[i] + step
        coefficient[j] = low[j] if room_down - step <= 1e-12 * step else coefficient[j] - step
        for k in range(len(residuals)):
            residuals[k] -= step * (grams[i, k] - grams[j, k])


@inlined
def _first_greatest(values: Any, positions: Any) -> int:
    """The least position among the lanes that hold the greatest value."""
    return int(-greatest(if_less(values, greatest(values), -np.inf, 0 - positions)))
