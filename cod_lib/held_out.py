"""Held-out predictions: what running produces, and all that analysis reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cod_lib.outputs import Labels

UNKNOWN = -1  # every true class, for predictions that came without them


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """The label that each algorithm gave each pattern of one task while it was held out.

    A label is a position in `classes`.
    """

    algorithms: list[str]
    classes: list[str]
    predicted: np.ndarray  # (repeat, algorithm, pattern)
    truth: np.ndarray  # (pattern,)
    fold: np.ndarray  # (repeat, pattern): the fold in which the pattern was held out
    # For an algorithm and a repeat: a row per pattern and a column per class, or None.
    # A function, because scores are bulky and few analyses need them.
    scores: Callable[[str, int], np.ndarray | None] = lambda algorithm, repeat: None
    ids: pd.Index | None = None  # what the user calls the patterns, if not 0, 1, 2, ...
    about: pd.DataFrame | None = None  # columns that describe the patterns, if imported with them
    kind: type[Labels] = Labels

    @property
    def has_truth(self) -> bool:
        return bool(self.truth[0] != UNKNOWN)

    @property
    def patterns(self) -> pd.Index:
        return pd.RangeIndex(len(self.truth)) if self.ids is None else self.ids

    def __repr__(self) -> str:
        return "HeldOut({} repeats, {} algorithms, {} patterns)".format(*self.predicted.shape)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each test fold of each repeat: its labels, a row per algorithm, and its truth."""
        for predicted, fold in zip(self.predicted, self.fold, strict=True):
            for number in np.unique(fold):
                test = fold == number
                yield predicted[:, test], self.truth[test]

    def table(self, repeat: int = 0) -> pd.DataFrame:
        """One repeat for reading: a column per algorithm, with fold and truth in the index."""
        classes = np.array([*self.classes, None], dtype=object)  # None is at UNKNOWN
        index = pd.MultiIndex.from_arrays(
            [self.patterns, self.fold[repeat], classes[self.truth]],
            names=["pattern", "fold", "truth"],
        )
        return pd.DataFrame(classes[self.predicted[repeat].T], index, self.algorithms)
