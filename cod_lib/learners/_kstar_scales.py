"""How steeply K*'s probabilities fall, for one input.

With n₀ of the N known training values nearest to the pattern's value, the effective number of
rows, (Σp)² / Σp², is to be n₀ + blend · (N − n₀). Both public functions return two rows with a
column per value asked about: the cost of a unit of distance, and the cost of a missing training
value, which is that of the average probability.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Self

import numpy as np

from cod_lib.learners._compiling import compiled

# Distances that agree this closely are equal: in floating point, 5.1 is not midway from 5 to 5.2.
_TIE = 1e-9
_TOLERANCE = 1e-7  # of the logarithm of the effective number
_MAX_STEPS = 200
_MAX_SCALE = 1e100  # keeps costs finite


class Tally(NamedTuple):
    """An input's distinct known values in training, and the number of rows that hold each."""

    values: np.ndarray
    counts: np.ndarray

    @classmethod
    def of(cls, column: np.ndarray) -> Self:
        values, counts = np.unique(column[~np.isnan(column)], return_counts=True)
        return cls(values, counts.astype(np.float64))


@compiled()
def nominal_costs(values: np.ndarray, tally: Tally, blend: float) -> np.ndarray:
    """With p = 1 for the same value and `ratio` for others, the condition is a quadratic."""
    costs = np.zeros((2, len(values)))
    n_rows = tally.counts.sum()
    for i in range(len(values)):
        place = np.searchsorted(tally.values, values[i])
        if place == len(tally.values) or tally.values[place] != values[i]:
            continue  # a new value is equally far from every row
        same = tally.counts[place]
        others = n_rows - same
        ratio = blend / (1 + math.sqrt((1 - blend) * (1 + blend * others / same)))
        costs[0, i] = -math.log(ratio)
        costs[1, i] = -math.log((same + others * ratio) / n_rows)
    return costs


@compiled()
def numeric_costs(values: np.ndarray, tally: Tally, blend: float, min_scale: float) -> np.ndarray:
    """With p = exp(−scale · distance), the scale has to be searched for."""
    costs = np.zeros((2, len(values)))
    n_rows = tally.counts.sum()
    excess = np.empty(len(tally.values))
    for i in range(len(values)):
        least, n_nearest = _measure_excess(values[i], tally, excess)
        if n_nearest < n_rows:
            target = n_nearest + blend * (n_rows - n_nearest)
            scale, total = _find_scale(excess, tally.counts, target, min_scale)
            costs[0, i] = scale
            costs[1, i] = scale * least - math.log(total / n_rows)
    return costs


@compiled()
def _measure_excess(value: float, tally: Tally, excess: np.ndarray) -> tuple[float, float]:
    """Fill in each distance less the least. Return the least, and how many rows are at it."""
    above = min(int(np.searchsorted(tally.values, value)), len(excess) - 1)
    below = max(above - 1, 0)
    least = min(abs(tally.values[above] - value), abs(tally.values[below] - value))
    for k in range(len(excess)):
        excess[k] = abs(tally.values[k] - value) - least
    n_nearest = 0.0
    for k in range(below, above + 1):
        if excess[k] <= _TIE * least:
            n_nearest += tally.counts[k]
    return least, n_nearest


@compiled(error_model="numpy")
def _find_scale(
    excess: np.ndarray, counts: np.ndarray, target: float, min_scale: float
) -> tuple[float, float]:
    """The scale that gives the target effective number, and Σp at that scale.

    The number falls as the scale grows, nearly as a power of it, so Newton's method on the
    logarithms of both takes few steps. A step that leaves the known bounds bisects them instead.
    """
    too_small, too_large = 0.0, np.inf
    scale = max(10.0, min_scale)
    for _ in range(_MAX_STEPS):
        total, effective, slope = _spread(excess, counts, scale)
        error = math.log(effective / target)
        if error > 0:
            too_small = scale
        else:
            too_large = scale
        if abs(error) < _TOLERANCE or too_large <= min_scale or too_small >= _MAX_SCALE:
            break
        step = min(abs(error / slope), 3.0)  # on a plateau, the slope says little
        scale = max(scale * math.exp(math.copysign(step, error)), min_scale)
        if not too_small < scale < too_large:
            scale = math.sqrt(too_small) * math.sqrt(too_large)
    return scale, total


@compiled(fastmath={"reassoc", "contract"})
def _spread(excess: np.ndarray, counts: np.ndarray, scale: float) -> tuple[float, float, float]:
    """Σp, the effective number, and the slope of its logarithm against the scale's."""
    total = squares = total_moment = squares_moment = 0.0
    for k in range(len(excess)):
        cost = scale * excess[k]
        p = _decay(cost)
        total += counts[k] * p
        squares += counts[k] * p * p
        total_moment += counts[k] * p * cost
        squares_moment += counts[k] * p * p * cost
    return total, total**2 / squares, 2 * (squares_moment / squares - total_moment / total)


@compiled(fastmath={"contract"})
def _decay(cost: float) -> float:
    """exp(−cost) to within 1e-13, in arithmetic that vectorises where `math.exp` does not.

    It is a Taylor series for a 64th of the cost, squared six times.
    """
    x = -min(cost, 40.0) / 64
    p = 1.0
    for n in range(8, 0, -1):
        p = 1 + p * (x * (1 / n))
    for _ in range(6):
        p *= p
    return p if cost < 40 else 0.0
