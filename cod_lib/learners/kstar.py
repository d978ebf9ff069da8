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
from cod_lib.learners._kstar_scales import Tally, nominal_costs, numeric_costs
from cod_lib.learners._ranges import Ranges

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
        self._ranges = Ranges.of(X)
        self._nominal = self._schema.n_values[self._ranges.varies] > 0
        # With the rows in order of class, each class's votes are one stretch to add up.
        self._columns = np.ascontiguousarray(self._scale(X[np.argsort(y, kind="stable")]).T)
        self._class_starts = np.append(0, np.cumsum(np.bincount(y))[:-1])
        self._tallies = [Tally.of(column) for column in self._columns]

    def _scale(self, X: np.ndarray) -> np.ndarray:
        # Beyond the range, every row is farther by the same amount, which cancels.
        numbers = self._ranges.scale(X).clip(0, 1)
        return np.where(self._schema.n_values > 0, X, numbers)[:, self._ranges.varies]

    def _scores(self, X: np.ndarray) -> np.ndarray:
        values = np.ascontiguousarray(self._scale(X))
        prices = self._price(values)
        if self.compensate_missing:
            seen = ~np.isnan(self._ranges.low)  # an input never known in training has no say
            prices *= _compensation(np.isnan(X[:, seen]))[:, self._ranges.varies[seen]]
        rates, missing_costs = prices
        votes = np.empty((len(X), len(self._labels)))
        for start in range(0, len(X), _PATTERNS):
            block = slice(start, start + _PATTERNS)
            patterns = _Patterns(values[block], rates[block], missing_costs[block])
            costs = _total_costs(patterns, self._columns)
            log_p = np.subtract(costs.min(axis=1, keepdims=True), costs, out=costs)
            votes[block] = np.add.reduceat(np.exp(log_p, out=log_p), self._class_starts, axis=1)
        return votes / votes.sum(axis=1, keepdims=True)

    def _price(self, values: np.ndarray) -> np.ndarray:
        """The `rates` and `missing_costs` of `_Patterns`, found once per distinct value."""
        low, high = (ends[self._ranges.varies] for ends in self._ranges)
        with np.errstate(over="ignore"):  # capped, so that costs stay finite
            min_scales = np.minimum((high / 2 - low / 2) * self.min_scale * 2, 1e100)
        prices = np.zeros((2, *values.shape))
        for j, tally in enumerate(self._tallies):
            known = ~np.isnan(values[:, j])
            distinct, places = np.unique(values[known, j], return_inverse=True)
            if self._nominal[j]:
                found = nominal_costs(distinct, tally, float(self.blend))
            else:
                found = numeric_costs(distinct, tally, float(self.blend), min_scales[j])
            prices[:, known, j] = found[:, places]
        return prices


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
    """Three matrices with a row per pattern and a column per input."""

    values: np.ndarray
    rates: np.ndarray  # the cost of a unit of distance, or of another nominal value
    missing_costs: np.ndarray  # the cost of a training row that has no value


@compiled()
def _total_costs(patterns: _Patterns, columns: np.ndarray) -> np.ndarray:
    """From each pattern to each training row, given as one array per input."""
    values, rates, missing_costs = patterns
    n_inputs, n_rows = columns.shape
    costs = np.zeros((len(values), n_rows))
    for start in range(0, n_rows, _ROWS):
        end = start + _ROWS
        for i in range(len(values)):
            sums = costs[i, start:end]
            for j in range(n_inputs):
                if not np.isnan(values[i, j]):
                    column = columns[j, start:end]
                    _add_input(sums, column, values[i, j], rates[i, j], missing_costs[i, j])
    return costs


@compiled(inline="always")
def _add_input(
    sums: np.ndarray, column: np.ndarray, value: float, rate: float, missing_cost: float
) -> None:
    for row in range(len(sums)):
        gap = abs(column[row] - value)
        # Numbers are at most 1 apart and nominal codes at least 1, so one loop serves both.
        cost = rate * (gap if gap < 1 else 1.0)
        sums[row] += missing_cost if np.isnan(gap) else cost
