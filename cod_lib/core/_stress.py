"""The search behind `stress_map`. Stress has many local minima, so one descent is not enough."""

import numpy as np
from scipy.optimize import minimize
from scipy.spatial.distance import cdist

_MOST_STARTS, _PAIRS_TO_SPEND = 60, 150_000
_SPOTS = 2000  # at which a point is tried


def search(solid: np.ndarray, distances: np.ndarray, dimensions: int) -> np.ndarray:
    """The best of many starts. `solid` is the classical map, with some axes to spare."""
    flat = solid[:, :dimensions]
    if _stress(flat, distances) <= 1e-20 * np.sum(distances**2):
        return flat
    random, found = np.random.default_rng(0), []
    for number in range(np.clip(_PAIRS_TO_SPEND // distances.size, 2, _MOST_STARTS)):
        noise = random.normal(0, distances.mean(), solid.shape)
        points = solid + noise / 1000 if number == 0 else noise
        # Points can pass each other along the spare axes, which are then pressed flat.
        for pressure in (0.03, 0.3) if number % 2 == 0 else ():
            points = descend(points, distances, 1e-4, pressure=pressure, dimensions=dimensions)
        found.append(_untangle(points[:, :dimensions], distances))
    return descend(min(found, key=lambda own: _stress(own, distances)), distances)


def add(fixed: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """The points for the rows of `distances` that come after those of the `fixed` ones."""
    spots, known = _spots(fixed, distances.max()), len(fixed)
    best = cdist(distances[known:, :known], cdist(spots, fixed)).argmin(axis=1)
    apart = np.random.default_rng(0).normal(0, 1e-6 * distances.max(), spots[best].shape)
    return descend(np.vstack([fixed, spots[best] + apart]), distances, fixed=known)[known:]


def descend(
    points: np.ndarray,
    distances: np.ndarray,
    tolerance: float = 1e-13,
    fixed: int = 0,
    pressure: float = 0,
    dimensions: int = 0,
) -> np.ndarray:
    """To the nearest minimum. The first `fixed` points stay, and `pressure` is on spare axes."""
    scale = np.sqrt(np.mean(distances**2)) or 1  # so that the tolerance is the same in any unit
    wanted, springs = distances / scale, pressure * (np.arange(points.shape[1]) >= dimensions)

    def stress_and_slope(values: np.ndarray) -> tuple[float, np.ndarray]:
        own = values.reshape(points.shape)
        errors = (drawn := cdist(own, own)) - wanted
        pulls = errors / np.maximum(drawn, 1e-12, out=drawn)
        slope = pulls.sum(axis=1)[:, None] * own - pulls @ own + len(own) * springs * own
        slope[:fixed] = 0
        return np.vdot(errors, errors) / 4 + len(own) * np.sum(springs * own**2) / 2, slope.ravel()

    options = {"ftol": tolerance, "gtol": 0, "maxfun": 300}
    start = points.ravel() / scale
    found = minimize(stress_and_slope, start, jac=True, method="L-BFGS-B", options=options)
    return scale * found.x.reshape(points.shape)


def _untangle(points: np.ndarray, distances: np.ndarray) -> np.ndarray:
    """Descend, and then let points jump to where they fit better, for as long as that helps."""
    points = descend(points, distances, 1e-6)
    for _ in range(3):
        spots = _spots(points, distances.mean() / 4)
        reach = cdist(points, spots)
        misfit = np.sum(reach**2, axis=0) - reach**2 - 2 * distances @ reach
        own = cdist(points, points)
        jumps = misfit.min(axis=1) < np.sum(own**2 - 2 * distances * own, axis=1)
        if not jumps.any():
            break
        moved = np.where(jumps[:, None], spots[misfit.argmin(axis=1)], points)
        moved += np.random.default_rng(0).normal(0, 1e-6 * distances.max(), moved.shape)
        moved = descend(moved, distances, 1e-6)
        if _stress(moved, distances) >= _stress(points, distances):
            break
        points = moved
    return points


def _spots(points: np.ndarray, margin: float) -> np.ndarray:
    low, high = points.min(axis=0) - margin, points.max(axis=0) + margin
    return np.random.default_rng(0).uniform(low, high, (_SPOTS, points.shape[1]))


def _stress(points: np.ndarray, distances: np.ndarray) -> float:
    return np.sum((cdist(points, points) - distances) ** 2)
