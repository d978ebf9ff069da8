"""Multinomial logistic regression with a ridge, fitted to convergence.

The last class is the reference, whose logit is 0. Every other class has a row of weights, and
the last weight of a row is its intercept.
"""

from __future__ import annotations

import math
import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from cod_lib.learners._lanes import (
    AT_ONCE,
    WIDTH,
    as_lanes,
    dot_products,
    exp,
    greater,
    in_lanes,
    inlined,
    lesser,
    on_lanes,
    padded,
    spread,
    total,
    zero_lanes,
)
from cod_lib.learners._numeric import Standardiser

_TOLERANCE = 1e-9  # stop when a step promises less than this share of the loss
_MAX_STEPS = 1000
_MAX_NEWTON_WEIGHTS = 4000  # their Hessian takes 128 MB
_MAX_COLD_START_WEIGHTS = 500  # up to here, steps are too cheap to be worth saving
_NEGLIGIBLE = 1e-4  # of the ridge: a row with less curvature is left out of the Hessian
_BLOCK_ROWS = 64
_FARTHEST = 1e100  # standard deviations: keeps the logits finite


class SoftmaxRegression(NamedTuple):
    """A fitted model, whose weights apply to standardised columns."""

    standardiser: Standardiser
    weights: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, y: np.ndarray, n_classes: int, ridge: float) -> Self:
        """Minimise the negative log-likelihood plus `ridge` times the squared slopes."""
        standardiser = Standardiser.of(X)
        X = standardiser.apply(X)
        axes = _spanning_axes(X)
        penalty = np.append(np.full(axes.shape[1], ridge), 0.0)
        problem = _Problem.of(X @ axes, y, n_classes, penalty, ridge)
        weights = np.zeros((n_classes - 1, len(penalty)))
        if weights.size > _MAX_NEWTON_WEIGHTS:
            weights = _quasi_newton(problem, weights)
        elif weights.size > _MAX_COLD_START_WEIGHTS:
            weights = _newton(problem, _approach(problem, weights))
        elif weights.size:
            weights = _newton(problem, weights)
        return cls(standardiser, np.column_stack([weights[:, :-1] @ axes.T, weights[:, -1]]))

    def probabilities(self, X: np.ndarray) -> np.ndarray:
        X = np.clip(self.standardiser.apply(X), -_FARTHEST, _FARTHEST)
        logits = X @ self.weights[:, :-1].T + self.weights[:, -1]
        return softmax(np.column_stack([logits, np.zeros(len(X))]), axis=1)


def _spanning_axes(X: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the rows. The ridge keeps the best weights within their span.

    One-hot columns are redundant and a wide task has few rows, so this leaves fewer unknowns.
    """
    if X.shape[1] > len(X):
        _, singular, axes = np.linalg.svd(X, full_matrices=False)
        variance, axes = singular**2, axes.T
    else:
        variance, axes = np.linalg.eigh(X.T @ X)
    return axes[:, variance > 1e-14 * variance.max(initial=0)]


class _Point(NamedTuple):
    weights: np.ndarray
    loss: float
    logits: np.ndarray  # by class and row, in lanes
    probabilities: np.ndarray  # likewise


class _Problem(NamedTuple):
    lanes: np.ndarray  # the inputs and a column of ones, padded with rows of zeros to whole blocks
    targets: np.ndarray  # by class and row, in lanes: 1 for the row's own
    n_rows: int
    penalty: np.ndarray  # the ridge, for each column
    ridge: float

    @classmethod
    def of(
        cls, X: np.ndarray, y: np.ndarray, n_classes: int, penalty: np.ndarray, ridge: float
    ) -> Self:
        lanes = zero_lanes(padded(len(X)), len(penalty))
        lanes[: len(X), : X.shape[1]], lanes[: len(X), X.shape[1]] = X, 1
        return cls(lanes, in_lanes(np.arange(n_classes)[:, None] == y), len(X), penalty, ridge)

    @property
    def X(self) -> np.ndarray:
        return self.lanes[:, : len(self.penalty)]

    def logits(self, weights: np.ndarray) -> np.ndarray:
        logits = np.zeros((len(self.targets), len(self.lanes)))
        logits[:-1] = _product(weights, self.X.T)
        return logits

    def at(self, weights: np.ndarray, logits: np.ndarray | None = None) -> _Point:
        logits = self.logits(weights) if logits is None else logits
        loss, probabilities = _log_loss(logits, self.targets, self.n_rows)
        loss += np.vdot(weights * self.penalty, weights)
        return _Point(weights, loss, logits, probabilities)

    def gradient(self, point: _Point) -> np.ndarray:
        errors = point.probabilities[:-1] - self.targets[:-1]
        return _product(errors, self.X) + 2 * self.penalty * point.weights

    def newton_step(self, point: _Point, gradient: np.ndarray) -> np.ndarray:
        floor = _NEGLIGIBLE * self.ridge
        # More damping is needed when rounding leaves the Hessian short of positive definite.
        for damping in (1e-14, 1e-12, 1e-9, 1e-6, 1e-3):
            hessian = _hessian(self.lanes, len(self.penalty), point.probabilities, floor)
            diagonal = hessian.reshape(-1)[:: len(hessian) + 1].reshape(gradient.shape)
            diagonal += damping * diagonal + 2 * self.penalty + floor
            _, step, failed = lapack.dposv(hessian.T, -gradient.ravel(), lower=1, overwrite_a=1)
            if not failed:
                return step.reshape(gradient.shape)
        raise ValueError(f"A ridge of {self.ridge} is too extreme to compute with.")


def _product(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """A @ B. BLAS copies all of `B` for a matrix product, which two rows do not repay."""
    return np.array([row @ B for row in A]) if len(A) == 2 else A @ B


def _approach(problem: _Problem, weights: np.ndarray) -> np.ndarray:
    """A start near the optimum, found by lowering a strong ridge tenfold at a time.

    From zero, many nearly separable classes can take Newton's method over a thousand steps.
    """
    ridge = 0.1
    while ridge > 2 * problem.ridge:
        easier = problem._replace(penalty=np.where(problem.penalty > 0, ridge, 0), ridge=ridge)
        weights = _newton(easier, weights, tolerance=0.01)
        ridge /= 10
    return weights


def _newton(problem: _Problem, weights: np.ndarray, tolerance: float = _TOLERANCE) -> np.ndarray:
    point = problem.at(weights)
    for _ in range(_MAX_STEPS):
        gradient = problem.gradient(point)
        step = problem.newton_step(point, gradient)
        if -np.vdot(gradient, step) <= tolerance * point.loss:
            return min(problem.at(point.weights + step), point, key=lambda p: p.loss).weights
        better = _search_line(problem, point, step)
        if better is point:  # the limit of floating point
            return point.weights
        point = better
    warnings.warn("Logistic regression did not converge. Raise ridge.", ConvergenceWarning, 2)
    return point.weights


def _search_line(problem: _Problem, start: _Point, step: np.ndarray) -> _Point:
    """Halve the step until the loss falls. If it fell at once, lengthen it while that helps.

    Where classes are separable, Newton's step is far too short.
    """
    change = problem.logits(step)  # logits are linear in the weights, so one product serves

    def along(length: float) -> _Point:
        return problem.at(start.weights + length * step, start.logits + length * change)

    best = along(1.0)
    if best.loss < start.loss:
        length = 2.0
        while (further := along(length)).loss < best.loss:
            best, length = further, 2 * length
        return best
    for halvings in range(1, 60):
        best = along(0.5**halvings)
        if best.loss < start.loss:
            return best
    return start


def _quasi_newton(problem: _Problem, weights: np.ndarray) -> np.ndarray:
    """L-BFGS, which needs many more steps than Newton's method but no Hessian."""

    def log_of_loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        # The logarithm has the same minimum, and keeps its scale as the loss nears 0.
        point = problem.at(flat.reshape(weights.shape))
        return np.log(point.loss), problem.gradient(point).ravel() / point.loss

    options = {"maxiter": 20 * _MAX_STEPS, "maxfun": 40 * _MAX_STEPS, "ftol": 1e-12, "gtol": 0}
    result = minimize(log_of_loss, weights.ravel(), jac=True, method="L-BFGS-B", options=options)
    if result.status == 1:
        warnings.warn("Logistic regression did not converge. Raise ridge.", ConvergenceWarning, 2)
    return result.x.reshape(weights.shape)


def _log_loss(logits: np.ndarray, targets: np.ndarray, n_rows: int) -> tuple[float, np.ndarray]:
    """The negative log-likelihood, accurate even when tiny, and the class probabilities."""
    probabilities, others = np.empty(targets.shape), np.empty(targets.shape[1:])
    behind = _softmax(logits, targets, probabilities, others)
    return behind + np.log1p(others[:n_rows]).sum(), probabilities


@on_lanes
def _softmax(
    logit_lanes: np.ndarray, target_lanes: np.ndarray, out: np.ndarray, others_out: np.ndarray
) -> float:
    """Find the probabilities, and each row's odds against its leading class.

    Returns how far the true classes' logits are behind the leaders', in all.
    """
    logits, targets, probabilities = as_lanes(logit_lanes), as_lanes(target_lanes), as_lanes(out)
    total_behind = 0.0
    for block in range(logits.shape[1]):
        top = logits[0, block]
        for k in range(1, len(logits)):
            top = greater(top, logits[k, block])
        behind = leader = others = spread(0.0)
        for k in range(len(logits)):
            odds = probabilities[k, block] = exp(logits[k, block] - top)
            # The leader's 1 is kept out of the sum, where it would drown the others' digits.
            leader, others = greater(leader, odds), others + lesser(leader, odds)
            behind += targets[k, block] * (top - logits[k, block])
        share = 1 / (1 + others)
        for k in range(len(logits)):
            probabilities[k, block] = share * probabilities[k, block]
        as_lanes(others_out)[block] = others
        total_behind += total(behind)
    return total_behind


def _hessian(X: np.ndarray, width: int, probabilities: np.ndarray, floor: float) -> np.ndarray:
    """The upper triangle of the log loss's Hessian, for `width` columns in lanes."""
    last = len(probabilities) - 1
    hessian = np.zeros((last, width, last, width))
    panels = zero_lanes(X.shape[1] // WIDTH, _BLOCK_ROWS, WIDTH)
    scatter = zero_lanes(X.shape[1], width)
    in_doubt = np.empty(_BLOCK_ROWS, dtype=np.uintp)
    _sum_over_pairs(X, probabilities, floor, in_doubt, panels, scatter, hessian)
    return hessian.reshape(last * width, -1)


@on_lanes
def _sum_over_pairs(
    X: np.ndarray,
    p: np.ndarray,
    floor: float,
    in_doubt: np.ndarray,
    panels: np.ndarray,
    scatter: np.ndarray,
    hessian: np.ndarray,
) -> None:
    """Classes a and b add p_a · p_b · xxᵀ to their own blocks and take it from their shared one.

    Few rows are in doubt between a given pair, so most terms are below `floor` and left out.
    """
    rows, gathered, sums = as_lanes(X), as_lanes(panels), as_lanes(scatter)
    last, width = len(hessian), hessian.shape[1]
    for a in range(last):
        for b in range(a + 1, last + 1):
            row = 0
            while row < len(rows):
                count = 0
                while row < len(rows) and count < _BLOCK_ROWS:  # no branch, so no wrong guesses
                    in_doubt[count] = row
                    count += p[a, row] * p[b, row] > floor
                    row += 1
                for at in range(count):
                    root = math.sqrt(p[a, in_doubt[at]] * p[b, in_doubt[at]])
                    for block in range(len(gathered)):
                        gathered[block, at, 0] = root * rows[in_doubt[at], block]
                _add_scatter(panels, count, sums)
            for i in range(width):
                for j in range(i, width):
                    term, scatter[i, j] = scatter[i, j], 0.0
                    hessian[a, i, a, j] += term
                    if b < last:
                        hessian[b, i, b, j] += term
                        hessian[a, i, b, j] = hessian[a, j, b, i] = -term


@inlined
def _add_scatter(panels: np.ndarray, count: int, sums: Any) -> None:
    """Add xxᵀ for the first `count` gathered rows, in the blocks on and above the diagonal."""
    for i in range(0, WIDTH * len(panels), AT_ONCE):
        for j in range(i // WIDTH, len(panels)):
            products = dot_products(panels, i, panels, j, count)
            for k in range(AT_ONCE):
                sums[i + k, j] += products[k]
