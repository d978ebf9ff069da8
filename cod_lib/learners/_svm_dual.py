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
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from cod_lib.learners._compiling import compiled

BLOCK_SIZE = 2**17  # kernel values computed at once: 1 MB, which stays in the processor's cache
_WORKING_ROWS = 256
_STEPS_PER_ROUND = 100_000
_MAX_ROUNDS = 100_000
_LEAST_CURVATURE = 1e-12  # two equal rows have none


class LinearKernel:
    """The dot product."""

    def lift(self, X: np.ndarray) -> np.ndarray:
        return X

    def matrix(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return A @ B.T

    def weighted_sums(self, A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
        return A @ (weights @ B)


class RadialKernel(NamedTuple):
    """exp(−γ · squared distance), between rows that `lift` has prepared."""

    gamma: float

    def lift(self, X: np.ndarray) -> np.ndarray:
        """Add two columns, so that one matrix product gives all of 2ab − a² − b²."""
        return np.column_stack([X, np.einsum("ij,ij->i", X, X), np.ones(len(X))])

    def matrix(self, A: np.ndarray, B: np.ndarray) -> np.ndarray:
        return _exp_of_product(A, self._partner(B))

    def weighted_sums(self, A: np.ndarray, B: np.ndarray, weights: np.ndarray) -> np.ndarray:
        partner = self._partner(B)
        blocks = split_rows(A, width=len(B))
        return np.concatenate([_exp_of_product(block, partner) @ weights for block in blocks])

    def _partner(self, B: np.ndarray) -> np.ndarray:
        partner = 2 * self.gamma * B
        partner[:, -2] = -self.gamma
        partner[:, -1] = -self.gamma * B[:, -2]
        return partner


Kernel = LinearKernel | RadialKernel


def _exp_of_product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    product = A @ B.T
    return np.exp(product, out=product)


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
    rows = np.arange(0)
    for _ in range(_MAX_ROUNDS):
        top, bottom = _extremes(dual)
        if top - bottom < tolerance:
            break
        rows = _working_rows(dual, rows)
        part, points = dual.take(rows), X[rows]
        if len(rows) == len(X):
            _optimise(kernel.matrix(points, points), dual, tolerance)
            continue
        # The other rows will move the goal, so it is a waste to solve this part exactly.
        _optimise(kernel.matrix(points, points), part, max(tolerance, (top - bottom) / 10))
        change = part.coefficient - dual.coefficient[rows]
        moved = change != 0
        dual.coefficient[rows] = part.coefficient
        dual.residual[:] -= kernel.weighted_sums(X, points[moved], change[moved])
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


@compiled()
def _extremes(dual: Dual) -> tuple[float, float]:
    """The greatest residual of the rows that can rise, and the least of those that can fall."""
    top, bottom = -np.inf, np.inf
    for row, residual in enumerate(dual.residual):
        if residual > top and dual.coefficient[row] < dual.high[row]:
            top = residual
        if residual < bottom and dual.coefficient[row] > dual.low[row]:
            bottom = residual
    return top, bottom


@compiled(error_model="numpy")
def _optimise(gram: np.ndarray, dual: Dual, tolerance: float) -> None:
    """Raise one coefficient and lower another, until no pair is `tolerance` out of order.

    The pair is chosen by the second-order rule of Fan, Chen and Lin.
    """
    coefficient, residual, low, high = dual
    n = len(gram)
    diagonal, merit = np.empty(n), np.empty(n)
    for k in range(n):
        diagonal[k] = gram[k, k]
    for _ in range(_STEPS_PER_ROUND):
        for k in range(n):
            merit[k] = residual[k] if coefficient[k] < high[k] else -np.inf
        i = _first_greatest(merit)
        top, own, offenders = merit[i], diagonal[i], 0
        for k in range(n):
            slope = top - residual[k]
            curvature = max(own + diagonal[k] - 2 * gram[i, k], _LEAST_CURVATURE)
            can_fall = coefficient[k] > low[k]
            merit[k] = slope * slope / curvature if can_fall & (slope > 0) else 0.0
            offenders += can_fall & (slope >= tolerance)
        if offenders == 0:
            return
        j = _first_greatest(merit)
        curvature = max(own + diagonal[j] - 2 * gram[i, j], _LEAST_CURVATURE)
        room_up, room_down = high[i] - coefficient[i], coefficient[j] - low[j]
        step = min((top - residual[j]) / curvature, room_up, room_down)
        # Land on a bound exactly, or rounding would leave the row looking undecided.
        coefficient[i] = high[i] if room_up - step <= 1e-12 * step else coefficient[i] + step
        coefficient[j] = low[j] if room_down - step <= 1e-12 * step else coefficient[j] - step
        for k in range(n):
            residual[k] -= step * (gram[i, k] - gram[j, k])


@compiled()
def _first_greatest(values: np.ndarray) -> int:
    best, greatest = 0, values[0]
    for k in range(1, len(values)):
        if values[k] > greatest:
            best, greatest = k, values[k]
    return best
