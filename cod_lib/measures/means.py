"""Means over the patterns, weighted as COD is, whose differences have paired intervals."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut


@dataclass(frozen=True, eq=False)
class Mean:
    value: float
    pulls: np.ndarray  # how far each pattern or group moves it, with all its repeats together

    @classmethod
    def of(
        cls,
        tasks: Iterable[HeldOut],
        measure: Callable[[HeldOut], np.ndarray],
        is_distance: bool = False,
    ) -> "Mean":
        """`measure` gives a number for each pattern of one repeat."""
        values, pulls = zip(*(_on_task(task, measure, is_distance) for task in tasks), strict=True)
        return cls(float(np.mean(values)), np.concatenate(pulls) / len(values))

    def __sub__(self, other: "Mean") -> "Mean":
        return Mean(self.value - other.value, self.pulls - other.pulls)

    def interval(self, more_variance: float = 0) -> tuple[float, float, float]:
        """The value, and its 95% interval."""
        reach = self._t() * np.sqrt(self._variance() + more_variance)
        return self.value, self.value - reach, self.value + reach

    def share_interval(self) -> tuple[float, float, float]:
        """Wilson's, which holds near 0 too, for the number of patterns that these are worth."""
        p, variance = self.value, self._variance()
        k = self._t() ** 2 / (p * (1 - p) / variance if variance > 1e-25 else len(self.pulls))
        middle, reach = p + k / 2, np.sqrt(max(0, k * p * (1 - p)) + k**2 / 4)
        return p, min(p, max(0, middle - reach) / (1 + k)), max(p, (middle + reach) / (1 + k))

    def _variance(self) -> float:
        return self.pulls @ self.pulls * len(self.pulls) / max(1, len(self.pulls) - 1)

    def _t(self) -> float:
        from scipy.special import stdtrit

        return stdtrit(max(1, len(self.pulls) - 1), 0.975)


def _on_task(
    task: HeldOut, measure: Callable[[HeldOut], np.ndarray], is_distance: bool
) -> tuple[float, np.ndarray]:
    power, scale = (task.kind.power, task.scale) if is_distance else (1, 1)
    total, pulls = 0.0, np.zeros(len(task.truth))
    for number, fold in enumerate(task.fold):
        one = task.repeat(number)
        weights, values = one.weights(), (measure(one) / scale) ** power
        mean = weights @ values
        total += mean ** (1 / power)
        slope = mean ** (1 / power - 1) / power if mean else 0  # of the root
        pulls[fold >= 0] += slope * weights * (values - mean)
    if task.groups is not None:
        pulls = pd.Series(pulls).groupby(task.groups).sum().to_numpy()
    return total / len(task.fold), pulls / len(task.fold)
