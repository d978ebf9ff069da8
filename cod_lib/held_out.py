"""Held-out predictions: what running produces, and all that analysis reads."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd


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
        classes = np.array(self.classes, dtype=object)
        index = pd.MultiIndex.from_arrays(
            [np.arange(len(self.truth)), self.fold[repeat], classes[self.truth]],
            names=["pattern", "fold", "truth"],
        )
        return pd.DataFrame(classes[self.predicted[repeat].T], index, self.algorithms)
