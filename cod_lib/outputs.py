"""What a prediction is. All that depends on its kind is here, so that the rest is written once."""

from typing import Any, ClassVar

import numpy as np
import pandas as pd

_SMALL = 1_000_000  # comparisons that are quickest made all at once
_BLOCK = 2**14  # patterns at a time, so that the work stays in the cache


class Labels:
    """A prediction is a class, as its position among the task's classes."""

    # The measures of quality, each with whether more of it is better.
    metrics: ClassVar = dict.fromkeys(["accuracy", "precision", "recall", "f_score", "auc"], True)

    @staticmethod
    def distances(labels: np.ndarray) -> np.ndarray:
        """COD between every two rows, the paper's equation 2: the share of labels that differ."""
        if len(labels) * labels.size <= _SMALL:
            return (labels[:, None] != labels).sum(axis=2, dtype=np.int32) / labels.shape[1]
        counts = np.zeros((len(labels), len(labels)))
        for start in range(0, labels.shape[1], _BLOCK):
            counts += _count_differences(labels[:, start : start + _BLOCK])
        return (counts + counts.T) / labels.shape[1]

    @staticmethod
    def errors(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
        """Each row's distance from the truth."""
        return 1 - np.mean(labels == truth, axis=1)

    @staticmethod
    def strata(y: Any) -> np.ndarray:
        """What every fold should have its share of: the classes, numbered as they appear."""
        return pd.factorize(y)[0]

    @staticmethod
    def quality(
        labels: np.ndarray, scores: np.ndarray | None, truth: np.ndarray, counted: np.ndarray
    ) -> list[float]:
        """The `metrics` of one hypothesis, averaged over the `counted` classes that have them."""
        size = max(int(labels.max()), int(truth.max()), int(counted.max())) + 1
        hits, claimed, actual = (
            np.bincount(some, minlength=size)[counted]
            for some in (labels[labels == truth], labels, truth)
        )
        # Of several classes, one that is never claimed has precision 0, or ignoring it would pay.
        occurs = claimed + actual > 0
        precision = _mean_ratio(hits, claimed + (claimed == 0) * occurs * (len(counted) > 1))
        areas = (
            [] if scores is None else [_auc(scores[:, k], truth == k) for k in counted[actual > 0]]
        )
        recall, f_score = _mean_ratio(hits, actual), _mean_ratio(2 * hits, actual + claimed)
        auc = _mean_ratio(*np.reshape(areas, (-1, 2)).T)
        return [np.mean(labels == truth), precision, recall, f_score, auc]


def _mean_ratio(numerators: np.ndarray, denominators: np.ndarray) -> float:
    """Of those that are defined."""
    ratios = numerators[denominators > 0] / denominators[denominators > 0]
    return ratios.sum() / len(ratios) if len(ratios) else np.nan


def _auc(scores: np.ndarray, is_member: np.ndarray) -> tuple[int, int]:
    """How often a member outscores another pattern, with ties as half, and out of how many."""
    members, others = scores[is_member], np.sort(scores[~is_member])
    beaten = others.searchsorted(members, "left") + others.searchsorted(members, "right")
    return beaten.sum(), 0 if np.isnan(scores).any() else 2 * len(members) * len(others)


def _count_differences(labels: np.ndarray) -> np.ndarray:
    """The lower triangle, 64 patterns at a time: two labels differ if any of their bits does."""
    labels = np.pad(np.ascontiguousarray(labels), [(0, 0), (0, -labels.shape[1] % 64)])
    bits = range(max(1, int(labels.max()).bit_length()))
    planes = [np.packbits(labels & (1 << bit), axis=1).view(np.uint64) for bit in bits]
    counts = np.zeros((len(labels), len(labels)))
    for row in range(1, len(labels)):
        differ = planes[0][:row] ^ planes[0][row]
        for plane in planes[1:]:
            differ |= plane[:row] ^ plane[row]
        counts[row, :row] = np.bitwise_count(differ).sum(axis=1, dtype=np.int32)
    return counts
