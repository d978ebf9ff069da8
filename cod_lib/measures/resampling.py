"""Draw a test set's patterns again, to see how much a figure owes to their luck."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut

_ENOUGH_PATTERNS, _ENOUGH_OF_RARER = 20_000, 500  # to tell the spread


@dataclass(frozen=True, eq=False)
class Resampler:
    """Draws whole groups, if there are any. A large task is stood in for by a random `part`."""

    part: HeldOut  # as one fold
    unit: np.ndarray  # for each of its patterns, the number of what is drawn
    share: float  # of the task that is in the part, and so of the part's variance that is left

    @classmethod
    def of(cls, task: HeldOut) -> "Resampler":
        size = len(task.truth)
        unit = np.arange(size) if task.groups is None else pd.factorize(task.groups)[0]
        units, wanted = unit.max() + 1, _ENOUGH_PATTERNS / size
        if (
            task.classes
            and task.has_truth
            and len(counts := pd.Series(task.truth).value_counts()) == 2
        ):
            wanted = max(wanted, _ENOUGH_OF_RARER / counts.min())
        kept = min(units, max(200, round(wanted * units)))
        unit = np.random.default_rng(0).permutation(units)[unit]
        part = task.take(rows := np.flatnonzero(unit < kept))
        light = replace(part.pooled(), scores=cache(part.scores), ids=None, about=None)
        return cls(light, unit[rows], kept / units)

    @property
    def units(self) -> int:
        return int(self.unit.max()) + 1

    def samples(self, draws: int, seed: int = 0) -> Iterator[HeldOut]:
        random, rows = np.random.default_rng(seed), np.arange(len(self.unit))
        for _ in range(draws):
            times = np.bincount(random.integers(self.units, size=self.units), minlength=self.units)
            yield self.part.take(np.repeat(rows, times[self.unit]))
