"""Held-out predictions: what running produces, and all that analysis reads."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.metrics import are_probabilities
from cod_lib.outputs import Kind, Labels, Unit

UNKNOWN = Labels.unknown
UNTESTED = -1  # the fold of a pattern that a user's own split only trains on


@dataclass(frozen=True, eq=False, repr=False)
class HeldOut:
    """What each algorithm predicted for each pattern of one task while it was held out.

    A label is a position in `classes`. For `Numbers` there are no classes.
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
    about: pd.DataFrame | None = None  # what describes the patterns: inputs, or imported columns
    kind: Kind = Labels
    groups: np.ndarray | None = None  # (pattern,): those that share a number are not independent
    target: str = "the target"  # its name

    @property
    def has_truth(self) -> bool:
        return not np.array_equal(self.truth[0], self.kind.unknown, equal_nan=True)

    @cached_property
    def scale(self) -> float:
        return self.kind.scale(self.truth)

    @property
    def unit(self) -> Unit:
        return self.kind.unit(self.has_truth)

    @property
    def patterns(self) -> pd.Index:
        return pd.RangeIndex(len(self.truth)) if self.ids is None else self.ids

    def __repr__(self) -> str:
        return "HeldOut({} repeats, {} algorithms, {} patterns)".format(*self.predicted.shape)

    def folds(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each test fold of each repeat: its labels, a row per algorithm, and its truth."""
        for predicted, fold in zip(self.predicted, self.fold, strict=True):
            for number in np.unique(fold[fold >= 0]):
                test = fold == number
                yield predicted[:, test], self.truth[test]

    def repeat(self, number: int) -> HeldOut:
        """One repeat, with only the patterns that it tests."""
        one = replace(
            self,
            predicted=self.predicted[number, None],
            fold=self.fold[number, None],
            scores=lambda algorithm, _: self.scores(algorithm, number),
        )
        return one if one.fold.min() >= 0 else one.take(np.flatnonzero(one.fold >= 0))

    def take(self, rows: np.ndarray) -> HeldOut:
        """Some of the patterns, by position."""

        def some(values: Any) -> Any:
            return None if values is None else values.take(rows, axis=0)

        return replace(
            self,
            predicted=self.predicted.take(rows, axis=2),
            fold=self.fold.take(rows, axis=1),
            scores=lambda algorithm, repeat: some(self.scores(algorithm, repeat)),
            ids=self.patterns[rows],
            **{name: some(getattr(self, name)) for name in ("truth", "about", "groups")},
        )

    def only(self, algorithms: list[str]) -> HeldOut:
        rows = [self.algorithms.index(name) for name in algorithms]
        return replace(self, algorithms=algorithms, predicted=self.predicted[:, rows])

    def scaled(self) -> HeldOut:
        """With numbers in the unit of the distances, in which tasks can be compared."""
        if self.scale == 1:
            return self
        return replace(self, predicted=self.predicted / self.scale, truth=self.truth / self.scale)

    def weights(self) -> np.ndarray:
        """Each pattern's share in a distance, for what `repeat` gives."""
        fold = np.zeros_like(self.fold[0]) if self.kind.pools_folds else self.fold[0]
        sizes = np.bincount(fold)
        return 1 / (sizes[fold] * np.count_nonzero(sizes))

    def spelt(self, predicted: np.ndarray) -> np.ndarray:
        """Labels by their names. Numbers are as they are."""
        return np.array([*self.classes, None])[predicted] if self.classes else predicted

    def without_scores(self) -> HeldOut:
        return replace(self, scores=lambda algorithm, repeat: None)

    def pooled(self) -> HeldOut:
        """With each repeat's folds as one."""
        return replace(self, fold=self.fold.clip(max=0))

    def probabilities(self, algorithm: str, repeat: int = 0) -> np.ndarray | None:
        """Its scores, if that is what they are."""
        scores = self.scores(algorithm, repeat)
        is_tested = self.fold[repeat] >= 0
        return scores if scores is not None and are_probabilities(scores[is_tested]) else None

    def table(self, repeat: int = 0) -> pd.DataFrame:
        """One repeat for reading: a column per algorithm, with fold and truth in the index."""
        one = self.repeat(repeat)
        truth, predicted = self.spelt(one.truth), self.spelt(one.predicted[0])
        names = ["pattern", "fold", "truth"]
        index = pd.MultiIndex.from_arrays([one.patterns, one.fold[0], truth], names=names)
        return pd.DataFrame(predicted.T, index, self.algorithms)
