"""How good one hypothesis is on one test set. Each metric is a method, and NaN where undefined."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


def are_probabilities(scores: np.ndarray | None) -> bool:
    """Allowing for rounding. A decision function's values are not."""
    return scores is not None and scores.min() >= 0 and np.abs(scores.sum(1) - 1).max() < 0.01


@dataclass(eq=False)
class LabelMetrics:
    labels: np.ndarray
    truth: np.ndarray
    scores: np.ndarray | None
    counted: np.ndarray  # the positive one of two classes, or all the classes to average over

    def accuracy(self) -> float:
        return np.count_nonzero(self.labels == self.truth) / len(self.truth)

    def precision(self) -> float:
        hits, claimed, actual = self._counts[:, self.counted]
        # Of several classes, one that is never claimed has precision 0, or ignoring it would pay.
        ignored = (claimed == 0) & (actual > 0) & (len(self.counted) > 1)
        return _mean_ratio(hits, claimed + ignored)

    def recall(self) -> float:
        hits, _, actual = self._counts[:, self.counted]
        return _mean_ratio(hits, actual)

    def f_score(self) -> float:
        hits, claimed, actual = self._counts[:, self.counted]
        return _mean_ratio(2 * hits, actual + claimed)

    def balanced_accuracy(self) -> float:
        hits, _, actual = self._counts
        return _mean_ratio(hits, actual)

    def auc(self) -> float:
        """How often a class's member outscores another pattern, with ties as half."""
        areas = [
            ((below + every.searchsorted(members, "right")).sum() - len(members) ** 2)
            / (2 * len(members) * (len(every) - len(members)))
            for members, every, below in self._sorted_scores
        ]
        return sum(areas) / len(areas) if areas else np.nan

    def average_precision(self) -> float:
        """The mean precision with the threshold at each member's score."""
        means = [
            (len(members) - members.searchsorted(members))
            @ (1 / (len(every) - below))
            / len(members)
            for members, every, below in self._sorted_scores
        ]
        return sum(means) / len(means) if means else np.nan

    def log_loss(self) -> float:
        if self._probabilities is None:
            return np.nan
        of_truth = self._probabilities[np.arange(len(self.truth)), self.truth]
        return -np.log(np.maximum(of_truth, np.finfo(float).eps)).sum() / len(self.truth)

    def brier(self) -> float:
        """As scikit-learn has it: summed over the classes, and halved if there are two."""
        if self._probabilities is None:
            return np.nan
        gaps = self._probabilities.astype(float)
        gaps[np.arange(len(self.truth)), self.truth] -= 1
        return (gaps**2).sum() / len(self.truth) / (2 if len(self.counted) == 1 else 1)

    @cached_property
    def _counts(self) -> np.ndarray:
        """For each class: how often it is rightly claimed, claimed, and true."""
        size = max(int(self.labels.max()), int(self.truth.max()), int(self.counted.max())) + 1
        kinds = (self.labels[self.labels == self.truth], self.labels, self.truth)
        return np.array([np.bincount(some, minlength=size) for some in kinds])

    @cached_property
    def _sorted_scores(self) -> list[tuple[np.ndarray, ...]]:
        """For each counted class: its members' scores, all scores, and how many are below each."""
        if self.scores is None or np.isnan(self.scores).any():
            return []
        found: list[tuple[np.ndarray, ...]] = []
        for k, every in zip(
            self.counted.tolist(), np.sort(self.scores.T[self.counted]), strict=True
        ):
            if 0 < len(members := self.scores[:, k][self.truth == k]) < len(every):
                members.sort()
                found.append((members, every, every.searchsorted(members)))
        return found

    @cached_property
    def _probabilities(self) -> np.ndarray | None:
        return self.scores if are_probabilities(self.scores) else None


@dataclass(eq=False)
class NumberMetrics:
    values: np.ndarray
    truth: np.ndarray

    def rmse(self) -> float:
        return np.sqrt(np.mean((self.values - self.truth) ** 2))

    def mae(self) -> float:
        return np.mean(np.abs(self.values - self.truth))

    def r2(self) -> float:
        return 1 - self.rmse() ** 2 / self.truth.var() if np.ptp(self.truth) else np.nan


def _mean_ratio(numerators: np.ndarray, denominators: np.ndarray) -> float:
    """Of those that are defined."""
    ratios = numerators[denominators > 0] / denominators[denominators > 0]
    return ratios.sum() / len(ratios) if len(ratios) else np.nan
