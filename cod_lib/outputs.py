"""What a prediction is. All that depends on its kind is here, so that the rest is written once."""

from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.metrics import LabelMetrics, NumberMetrics
from cod_lib.words import plain

_SMALL = 1_000_000  # comparisons that are quickest made all at once
_BLOCK = 2**14  # patterns at a time, so that the work stays in the cache
_NO_ANSWER = "(no answer from "


class Unit(NamedTuple):
    """How distances are shown to people."""

    distance: str
    name: str
    factor: float = 1

    def axis(self, what: str | None = None) -> str:
        return f"{what or self.distance} ({self.name})"

    def text(self, value: float) -> str:
        return f"{value:.1%}" if self.name == "%" else f"{plain(value)} {self.name}"

    def table(self, values: Any) -> Any:
        return (100 * values).round(1) if self.name == "%" else values.map(plain)


PERCENT = Unit("COD", "%", 100)


def no_answer(model: str) -> str:
    """The label of a model's missing answers. Being its own, it matches no other answer."""
    return f"{_NO_ANSWER}{model})"


def is_no_answer(label: object) -> bool:
    return isinstance(label, str) and label.startswith(_NO_ANSWER)


class Labels:
    """A prediction is a class, as its position among the task's classes."""

    # The measures of quality, each with whether more of it is better.
    metrics: ClassVar = {
        **dict.fromkeys(["accuracy", "precision", "recall", "f_score", "auc"], True),
        **{"balanced_accuracy": True, "average_precision": True, "log_loss": False, "brier": False},
    }
    unknown: ClassVar = -1  # every truth, for predictions that came without it
    pools_folds: ClassVar = False  # the paper takes COD on each fold, then averages
    power: ClassVar = 1  # a distance is this root of the mean of the `gaps` to this power

    @staticmethod
    def gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """How far apart two hypotheses are on each pattern."""
        return a != b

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
    def scale(truth: np.ndarray) -> float:
        """What a task's distances are divided by."""
        return 1.0

    @staticmethod
    def unit(has_truth: bool) -> Unit:
        return PERCENT

    @staticmethod
    def constant(truth: np.ndarray, classes: int) -> tuple[Any, np.ndarray | None]:
        """The best answer without looking at a pattern, and its scores."""
        shares = np.bincount(truth, minlength=classes) / len(truth)
        return shares.argmax(), shares

    quality: ClassVar = LabelMetrics


class Numbers:
    """A prediction is a quantity."""

    metrics: ClassVar = {"rmse": False, "mae": False, "r2": True}
    unknown: ClassVar = np.nan
    pools_folds: ClassVar = True  # a mean of roots would depend on the size of the folds
    power: ClassVar = 2

    @staticmethod
    def gaps(a: np.ndarray, b: np.ndarray) -> np.ndarray:
        return np.abs(a - b)

    @staticmethod
    def distances(values: np.ndarray) -> np.ndarray:
        """The root mean square difference between every two rows."""
        return np.sqrt(_squared_differences(values, np.arange(len(values))) / values.shape[1])

    @staticmethod
    def errors(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
        return np.array([NumberMetrics(row, truth).rmse() for row in values])

    @staticmethod
    def strata(y: Any) -> np.ndarray:
        """Tenths of the patterns, from the lowest targets to the highest."""
        return np.asarray(pd.Series(y).rank(method="min") - 1, dtype=int) * 10 // len(y)

    @staticmethod
    def scale(truth: np.ndarray) -> float:
        return 1.0 if np.isnan(truth[0]) else float(truth.std())

    @staticmethod
    def unit(has_truth: bool) -> Unit:
        return Unit("Distance", "SD of the target" if has_truth else "units of the target")

    @staticmethod
    def constant(truth: np.ndarray, classes: int) -> tuple[Any, np.ndarray | None]:
        return truth.mean(), None

    @staticmethod
    def quality(values: np.ndarray, truth: np.ndarray, scores: Any, counted: Any) -> NumberMetrics:
        return NumberMetrics(values, truth)


Kind = type[Labels] | type[Numbers]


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


def _squared_differences(values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """By |a|² + |b|² − 2 a·b, which is one matrix product, with the first row as the origin."""
    products = np.zeros((len(rows), len(rows)))
    for start in range(0, values.shape[1], _BLOCK // 8):
        block = values[rows, start : start + _BLOCK // 8].astype(float, copy=False)
        block -= block[0].copy()
        products += block @ block.T
    lengths = products.diagonal()[:, None] + products.diagonal()
    squares = lengths - 2 * products
    # Rows that are near each other and far from the origin lose digits, so they get their own.
    is_near = (squares < 1e-6 * lengths) & ~np.eye(len(rows), dtype=bool)
    while is_near.any():
        first = is_near.any(axis=1).argmax()
        near = np.array([first, *np.flatnonzero(is_near[first])])
        squares[np.ix_(near, near)] = _squared_differences(values, rows[near])
        is_near[np.ix_(near, near)] = False
    return squares
