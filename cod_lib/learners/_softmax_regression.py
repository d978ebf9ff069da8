"""Multinomial logistic regression with a ridge, fitted to convergence.

The last class is the reference, whose logit is 0. Every other class has a row of weights, and
the last weight of a row is its intercept.
"""

from __future__ import annotations

import warnings
from typing import NamedTuple, Self

import numpy as np
from scipy.linalg import lapack
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning

from cod_lib.learners._compiling import compiled
from cod_lib.learners._numeric import Standardiser

_TOLERANCE = 1e-9  # stop when a step promises less than this share of the loss
_MAX_STEPS = 1000
_MAX_NEWTON_WEIGHTS = 4000  # their Hessian takes 128 MB
_MAX_COLD_START_WEIGHTS = 500  # up to here, steps are too cheap to be worth saving
_NEGLIGIBLE = 1e-4  # of the ridge: a row with less curvature is left out of the Hessian
_BLOCK_ROWS = 256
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
        problem = _Problem(np.column_stack([X @ axes, np.ones(len(X))]), y, penalty, ridge)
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
        spread, axes = singular**2, axes.T
    else:
        spread, axes = np.linalg.eigh(X.T @ X)
    return axes[:, spread > 1e-14 * spread.max(initial=0)]


class _Point(NamedTuple):
    weights: np.ndarray
    loss: float
    probabilities: np.ndarray


class _Problem(NamedTuple):
    X: np.ndarray  # the last column is 1
    y: np.ndarray
    penalty: np.ndarray  # the ridge, for each column
    ridge: float

    def at(self, weights: np.ndarray) -> _Point:
        loss, probabilities = _log_loss(self.X @ weights.T, self.y)
        return _Point(weights, loss + np.vdot(weights * self.penalty, weights), probabilities)

    def gradient(self, point: _Point) -> np.ndarray:
        errors = point.probabilities.copy()
        errors[np.arange(len(errors)), self.y] -= 1
        return errors[:, :-1].T @ self.X + 2 * self.penalty * point.weights

    def newton_step(self, point: _Point, gradient: np.ndarray) -> np.ndarray:
        floor = _NEGLIGIBLE * self.ridge
        # More damping is needed when rounding leaves the Hessian short of positive definite.
        for damping in (1e-14, 1e-12, 1e-9, 1e-6, 1e-3):
            hessian = _hessian(self.X, point.probabilities, floor)
            diagonal = hessian.reshape(-1)[:: len(hessian) + 1].reshape(gradient.shape)
            diagonal += damping * diagonal + 2 * self.penalty + floor
            _, step, failed = lapack.dposv(hessian.T, -gradient.ravel(), lower=1, overwrite_a=1)
            if not failed:
                return step.reshape(gradient.shape)
        raise ValueError(f"A ridge of {self.ridge} is too extreme to compute with.")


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
    best = problem.at(start.weights + step)
    if best.loss < start.loss:
        length = 2.0
        while (further := problem.at(start.weights + length * step)).loss < best.loss:
            best, length = further, 2 * length
        return best
    for halvings in range(1, 60):
        best = problem.at(start.weights + step / 2**halvings)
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


@compiled(error_model="numpy")
def _log_loss(logits: np.ndarray, y: np.ndarray) -> tuple[float, np.ndarray]:
    """The negative log-likelihood, accurate even when tiny, and the class probabilities."""
    n_rows, last = logits.shape
    probabilities = np.zeros((n_rows, last + 1))
    loss = 0.0
    for row in range(n_rows):
        leader, top = last, 0.0
        for k in range(last):
            if logits[row, k] > top:
                leader, top = k, logits[row, k]
        others = 0.0
        for k in range(last + 1):
            behind = top - (logits[row, k] if k < last else 0.0)
            if k == y[row]:
                loss += behind
            if k != leader and behind < 60:  # further behind adds nothing in floating point
                probabilities[row, k] = np.exp(-behind)
                others += probabilities[row, k]
        probabilities[row, leader] = 1
        loss += np.log1p(others)
        share = 1 / (1 + others)
        for k in range(last + 1):
            probabilities[row, k] *= share
    return loss, probabilities


@compiled()
def _hessian(X: np.ndarray, probabilities: np.ndarray, floor: float) -> np.ndarray:
    """The upper triangle of the log loss's Hessian, as a sum over pairs of classes.

    Classes a and b add p_a · p_b · xxᵀ to their own blocks and take it from the block that they
    share. Few rows are in doubt between a given pair, so most terms are below `floor`.
    """
    width, last = X.shape[1], probabilities.shape[1] - 1
    hessian = np.zeros((last * width, last * width))
    for a in range(last):
        for b in range(a + 1, last + 1):
            scatter = _scatter(X, probabilities[:, a], probabilities[:, b], floor)
            _add_block(hessian, a, a, scatter, 1.0)
            if b < last:
                _add_block(hessian, b, b, scatter, 1.0)
                _add_block(hessian, a, b, scatter, -1.0)
    return hessian


@compiled()
def _scatter(X: np.ndarray, p: np.ndarray, q: np.ndarray, floor: float) -> np.ndarray:
    """The sum of p · q · xxᵀ over the rows where p · q is above `floor`."""
    n_rows, width = X.shape
    total, block = np.zeros((width, width)), np.empty((_BLOCK_ROWS, width))
    count = 0
    for row in range(n_rows):
        if p[row] * q[row] > floor:
            root = np.sqrt(p[row] * q[row])
            for column in range(width):
                block[count, column] = root * X[row, column]
            count += 1
        if count == _BLOCK_ROWS or (count > 0 and row == n_rows - 1):
            _add_block(total, 0, 0, np.dot(block[:count].T, block[:count]), 1.0)
            count = 0
    return total


@compiled()
def _add_block(matrix: np.ndarray, down: int, across: int, block: np.ndarray, sign: float) -> None:
    width = len(block)
    for i in range(width):
        target = matrix[down * width + i, across * width :]
        for j in range(width):
            target[j] += sign * block[i, j]
