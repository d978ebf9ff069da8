"""K*, the instance-based learner of Cleary and Trigg (1995).

The probability of turning a pattern into a training row is a product over the inputs. It is
handled as a cost, its negative logarithm, so that no number of inputs makes it underflow.
Factors that are the same for every row cancel in the scores, and are left out.
"""

from __future__ import annotations

import math
from numbers import Real
from typing import NamedTuple

import numpy as np

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._compiling import compiled
from cod_lib.learners._kstar_scales import Tallies, find_prices
from cod_lib.learners._ranges import Ranges
from cod_lib.learners._subroutines import subroutine

# Costs are found for this many patterns at once, from this many training rows at a time, so
# that the rows stay in the processor's cache until all the patterns have met them.
_PATTERNS, _ROWS = 32, 1024


class KStarClassifier(TabularClassifier):
    """Every training row votes with the probability of reaching it, as in Weka's KStar (wKStar).

    For a numeric input that probability falls exponentially with the distance, and for a
    nominal one it is higher for the same value than for any other. How steeply is decided anew
    for each input of each pattern, so as to give a set share of the rows an effective say. The
    inputs' probabilities are multiplied. A value missing from a training row gets the average
    probability of the known ones, and one missing from the pattern is left out.

    Parameters
    ----------
    blend : float, default=0.2
        Sets the effective number of rows, (Σp)² / Σp², between those nearest to the pattern's
        value (towards 0) and all of them (towards 1). Weka gives it as a percentage.
    min_scale : float, default=0.01
        The least `scale` in exp(−scale · distance), with the distance in the input's own units.
        The default is Weka's, and gives extra weight to inputs that are spread over hundreds of
        units or more. With 0, as in the published method, units do not matter.
    compensate_missing : bool, default=True
        Make up for a pattern's missing values as Weka does, by giving more weight to the known
        ones. The earlier inputs gain the most, so the order of the columns then matters, and
        greatly if there are many. With False, every known input has the same weight.
    """

    def __init__(
        self, blend: float = 0.2, min_scale: float = 0.01, compensate_missing: bool = True
    ) -> None:
        self.blend = blend
        self.min_scale = min_scale
        self.compensate_missing = compensate_missing

    def _check_settings(self) -> None:
        blend, scale = self.blend, self.min_scale
        self._require("blend", isinstance(blend, Real) and 0 < blend < 1, "between 0 and 1")
        self._require(
            "min_scale", isinstance(scale, Real) and 0 <= scale < math.inf, "finite and at least 0"
        )
        is_bool = isinstance(self.compensate_missing, bool | np.bool_)
        self._require("compensate_missing", is_bool, "True or False")

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        # With the rows in order of class, each class's votes are one stretch to add up.
        X = np.asfortranarray(X[np.argsort(y, kind="stable")])  # the work goes input by input
        self._class_starts = np.append(0, np.cumsum(np.bincount(y))[:-1])
        self._ranges = Ranges.of(X)
        self._nominal = self._schema.n_values[self._ranges.varies] > 0
        self._columns = np.ascontiguousarray(self._scale(X).T)
        del X  # to make room for sorting
        self._tallies = Tallies.of(self._columns)

    def _scale(self, X: np.ndarray) -> np.ndarray:
        varies = self._ranges.varies
        X = (
            self._ranges.only(varies)
            .sparing(self._nominal)
            .scale(X if varies.all() else X[:, varies])
        )
        # Beyond the range, every row is farther by the same amount, which cancels.
        return X.clip(0, np.where(self._nominal, np.inf, 1), out=X)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(self._scale(X))
        prices = self._price(values)
        if self.compensate_missing and np.isnan(X).any():
            seen = ~np.isnan(self._ranges.low)  # an input never known in training has no say
            prices *= _compensation(np.isnan(X[:, seen]))[:, self._ranges.varies[seen]]
        rates, missing_costs = prices
        votes = np.empty((len(X), len(self._labels)))
        room = np.empty((min(len(X), _PATTERNS), self._columns.shape[1]))
        for start in range(0, len(X), _PATTERNS):
            block = slice(start, start + _PATTERNS)
            patterns = _Patterns(values[block], rates[block], missing_costs[block])
            costs = room[: len(X) - start]
            _total_costs(patterns, self._columns, costs)
            log_p = np.subtract(costs.min(axis=1, keepdims=True), costs, out=costs)
            votes[block] = np.add.reduceat(np.exp(log_p, out=log_p), self._class_starts, axis=1)
        return votes / votes.sum(axis=1, keepdims=True)

    def _price(self, values: np.ndarray) -> np.ndarray:
        """The `rates` and `missing_costs` of `_Patterns`."""
        low, high = (ends[self._ranges.varies] for ends in self._ranges)
        with np.errstate(over="ignore"):  # capped, so that costs stay finite
            min_scales = np.minimum((high / 2 - low / 2) * self.min_scale * 2, 1e100)
        return find_prices(values, self._tallies, self._nominal, float(self.blend), min_scales)


def _compensation(missing: np.ndarray) -> np.ndarray:
    """The power to which Weka is seen to raise each input's probability.

    After each known input, the product so far is raised to the power n / (n − m), where n counts
    the inputs and the class, and m the missing values passed.
    """
    n = missing.shape[1] + 1
    powers = np.where(missing, 1, n / (n - missing.cumsum(axis=1)))
    with np.errstate(over="ignore"):  # capped, so that costs stay finite
        return np.minimum(powers[:, ::-1].cumprod(axis=1)[:, ::-1], 1e100)


class _Patterns(NamedTuple):
    """Three matrices with a row per pattern and a column per input. Missing values cost 0."""

    values: np.ndarray
    rates: np.ndarray  # the cost of a unit of distance, or of another nominal value
    missing_costs: np.ndarray  # the cost of a training row that has no value


@compiled()
def _total_costs(patterns: _Patterns, columns: np.ndarray, costs: np.ndarray) -> None:
    """From each pattern to each training row, given as one array per input."""
    n_inputs, n_rows = columns.shape
    n_in_fours = n_inputs - n_inputs % 4  # fetching and storing a sum costs more than a term does
    for start in range(0, n_rows, _ROWS):
        for i in range(len(costs)):
            sums = costs[i, start : start + _ROWS]
            for row in range(len(sums)):
                sums[row] = 0.0
            for j in range(0, n_in_fours, 4):
                a, b = _input(patterns, i, j), _input(patterns, i, j + 1)
                c, d = _input(patterns, i, j + 2), _input(patterns, i, j + 3)
                for row in range(len(sums)):
                    at = np.uint64(start + row)
                    total = sums[row] + _cost(a, columns[j, at]) + _cost(b, columns[j + 1, at])
                    sums[row] = total + _cost(c, columns[j + 2, at]) + _cost(d, columns[j + 3, at])
            for j in range(n_in_fours, n_inputs):
                a = _input(patterns, i, j)
                for row in range(len(sums)):
                    sums[row] += _cost(a, columns[j, np.uint64(start + row)])


@subroutine()
def _input(patterns: _Patterns, i: int, j: int) -> tuple[float, float, float]:
    return patterns.values[i, j], patterns.rates[i, j], patterns.missing_costs[i, j]


@subroutine()
def _cost(priced: tuple[float, float, float], other: float) -> float:
    value, rate, missing_cost = priced
    gap = abs(other - value)
    # Numbers are at most 1 apart and nominal codes at least 1, so one formula serves both.
    cost = rate * (gap if gap < 1 else 1.0)
    return missing_cost if np.isnan(gap) else cost
