"""How steeply K*'s probabilities fall, for one input.

With n₀ of the N known training values nearest to the pattern's value, the effective number of
rows, (Σp)² / Σp², is to be n₀ + blend · (N − n₀). That settles the two prices of the pattern's
value: the cost of a unit of distance, and the cost of a missing training value, which
is that of the average probability.
"""

from __future__ import annotations

import math
from typing import NamedTuple, Self

import numpy as np

from cod_lib.learners._compiling import compiled
from cod_lib.learners._subroutines import subroutine

# Distances that agree this closely are equal: in floating point, 5.1 is not midway from 5 to 5.2.
_TIE = 1e-9
_TOLERANCE = 1e-7  # of the logarithm of the effective number
_MAX_STEPS = 200
_MAX_SCALE = 1e100  # keeps costs finite


class Tallies(NamedTuple):
    """Each input's distinct known values in training, and the number of rows that hold each."""

    values: np.ndarray  # rising, input after input
    counts: np.ndarray
    starts: np.ndarray  # of each input, and the end of the last

    @classmethod
    def of(cls, columns: np.ndarray) -> Self:
        ordered = np.sort(columns, axis=1)  # missing values last
        ends_run = ~np.isnan(ordered)
        ends_run[:, :-1] &= ordered[:, :-1] != ordered[:, 1:]
        ends = np.flatnonzero(ends_run)
        n_inputs, n_rows = columns.shape
        counts = ends % n_rows + 1.0  # the rows up to this value
        np.minimum(counts[1:], np.diff(ends), out=counts[1:])
        return cls(
            ordered.ravel()[ends], counts, ends.searchsorted(np.arange(n_inputs + 1) * n_rows)
        )


def find_prices(
    X: np.ndarray, tallies: Tallies, nominal: np.ndarray, blend: float, min_scales: np.ndarray
) -> np.ndarray:
    """[price, pattern, input], which is 0 for a missing value."""
    prices, room = np.zeros((2, *X.shape)), np.empty(np.diff(tallies.starts).max(initial=0))
    order = X.T.copy().argsort(axis=1)
    _fill_prices(X, order, tallies, nominal, blend, min_scales, room, prices)
    return prices


@compiled()
def _fill_prices(
    X: np.ndarray,
    order: np.ndarray,
    tallies: Tallies,
    nominal: np.ndarray,
    blend: float,
    min_scales: np.ndarray,
    room: np.ndarray,
    prices: np.ndarray,
) -> None:
    """The patterns come in `order` of each input, so a value that repeats is priced once."""
    for j in range(len(nominal)):
        start, end = tallies.starts[j], tallies.starts[j + 1]
        values, counts = tallies.values[start:end], tallies.counts[start:end]
        n_rows, above, previous, found = 0.0, 0, np.nan, (0.0, 0.0)
        for count in counts:
            n_rows += count
        for i in order[j]:
            value = X[i, j]
            if np.isnan(value):
                break
            while above < len(values) - 1 and values[above] < value:
                above += 1
            if value != previous and nominal[j]:
                same = counts[above] if values[above] == value else 0.0
                found = _nominal_prices(same, n_rows, blend)
            elif value != previous:
                excess = room[: len(values)]
                least, n_nearest = _measure_excess(value, values, counts, above, excess)
                found = 0.0, 0.0
                if n_nearest < n_rows:  # with p = exp(−scale · distance), search for the scale
                    target = n_nearest + blend * (n_rows - n_nearest)
                    scale, total = _find_scale(excess, counts, target, min_scales[j])
                    found = scale, scale * least - math.log(total / n_rows)
            prices[0, i, j], prices[1, i, j] = found
            previous = value


@subroutine()
def _nominal_prices(same: float, n_rows: float, blend: float) -> tuple[float, float]:
    """With p = 1 for the same value and `ratio` for others, the condition is a quadratic."""
    if same == 0:  # a new value is equally far from every row
        return 0.0, 0.0
    others = n_rows - same
    ratio = blend / (1 + math.sqrt((1 - blend) * (1 + blend * others / same)))
    return -math.log(ratio), -math.log((same + others * ratio) / n_rows)


@subroutine()
def _measure_excess(
    value: float, values: np.ndarray, counts: np.ndarray, above: int, excess: np.ndarray
) -> tuple[float, float]:
    """Fill in each distance less the least. Return the least, and how many rows are at it."""
    below = above - 1 if above else 0
    least = min(abs(values[above] - value), abs(values[below] - value))
    for k in range(len(excess)):
        excess[k] = abs(values[k] - value) - least
    n_nearest = 0.0
    for k in range(below, above + 1):
        if excess[k] <= _TIE * least:
            n_nearest += counts[k]
    return least, n_nearest


@subroutine()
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


@subroutine(fastmath={"reassoc", "contract"})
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
    return total, total * total / squares, 2 * (squares_moment / squares - total_moment / total)


@subroutine(fastmath={"contract"})
def _decay(cost: float) -> float:
    """exp(−cost) to within 1e-13, in arithmetic that vectorises where `math.exp` does not.

    It is a Taylor series for a 64th of the cost, squared six times.
    """
    x = -(cost if cost < 40 else 40.0) / 64
    p = 1.0
    for n in range(8, 0, -1):
        p = 1 + p * (x * (1 / n))
    for _ in range(6):
        p *= p
    return p if cost < 40 else 0.0
