"""How good one model is on one test set.

To add a metric, write a method of `LabelMetrics` or `NumberMetrics`, and give it a row of the
same name in `KNOWN_METRICS`. It is then scored on every fold, and ``metric`` accepts it. Return NaN
only where there is no sensible value: those folds are left out of the mean. The ranking also scores
a baseline that always predicts one class.
"""

import math
import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cod_lib.core.errors import InputError, resolve_name
from cod_lib.core.prediction_types import Labels, Numbers, PredictionType, are_probabilities
from cod_lib.core.units import format_number


class Metric(NamedTuple):
    """What the rest of the library needs to know about a metric."""

    label: str  # its name in sentences and figures
    kind: PredictionType  # the predictions that it judges: class labels, or numbers
    range: tuple[float | None, float | None]  # its least and greatest value, where it has one
    higher_is_better: bool = True
    needs_scores: bool = False  # whether it reads probabilities, and not just labels
    as_percent: bool = False
    in_target_units: bool = False  # if so, it is standardised before tasks are averaged
    divides_by_truth: bool = False  # if so, the target must keep to one side of 0


# The first of each kind is the default.
KNOWN_METRICS = {
    "accuracy": Metric("accuracy", Labels, range=(0, 1), as_percent=True),
    "precision": Metric("precision", Labels, range=(0, 1), as_percent=True),
    "recall": Metric("recall", Labels, range=(0, 1), as_percent=True),
    "f_score": Metric("F-score", Labels, range=(0, 1)),
    "auc": Metric("AUC", Labels, range=(0, 1), needs_scores=True),
    "balanced_accuracy": Metric("balanced accuracy", Labels, range=(0, 1), as_percent=True),
    "average_precision": Metric("average precision", Labels, range=(0, 1), needs_scores=True),
    "log_loss": Metric("log loss", Labels, (0, None), higher_is_better=False, needs_scores=True),
    "brier": Metric("Brier score", Labels, (0, None), higher_is_better=False, needs_scores=True),
    "rmse": Metric("RMSE", Numbers, (0, None), higher_is_better=False, in_target_units=True),
    "mae": Metric("MAE", Numbers, (0, None), higher_is_better=False, in_target_units=True),
    "r2": Metric("R²", Numbers, range=(None, 1)),
    "mape": Metric("MAPE", Numbers, (0, None), higher_is_better=False, divides_by_truth=True),
}
_SCIKIT_LEARN_NAMES = {
    "f1": "f_score",
    "roc_auc": "auc",
    "brier_score": "brier",
    "brier_score_loss": "brier",
    "mean_absolute_error": "mae",
    "mean_absolute_percentage_error": "mape",
    "root_mean_squared_error": "rmse",
}


@dataclass(eq=False)
class LabelMetrics:
    """A classifier's metrics on one test set. Each is NaN where it is undefined."""

    labels: np.ndarray  # the predicted classes, coded as 0, 1, 2 and so on
    truth: np.ndarray
    scores: np.ndarray | None  # a column per class, for a metric that `needs_scores`
    counted: np.ndarray  # the classes that precision and the like are of: the positive one, or all

    def accuracy(self) -> float:
        return np.count_nonzero(self.labels == self.truth) / len(self.truth)

    def precision(self) -> float:
        true_positives, predicted, actual = self._counts[:, self.counted]
        # Of several classes, one that is never predicted has precision 0, or ignoring it would pay.
        ignored = (predicted == 0) & (actual > 0) & (len(self.counted) > 1)
        return _mean_ratio(true_positives, predicted + ignored)

    def recall(self) -> float:
        true_positives, _, actual = self._counts[:, self.counted]
        return _mean_ratio(true_positives, actual)

    def f_score(self) -> float:
        true_positives, predicted, actual = self._counts[:, self.counted]
        return _mean_ratio(2 * true_positives, actual + predicted)

    def balanced_accuracy(self) -> float:
        true_positives, _, actual = self._counts
        return _mean_ratio(true_positives, actual)

    def auc(self) -> float:
        """How often a class's member outscores another case, with ties as half."""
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
        """For each class: how often it is predicted rightly, predicted, and true."""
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
    """A regressor's metrics on one test set."""

    values: np.ndarray
    truth: np.ndarray

    def rmse(self) -> float:
        with np.errstate(over="ignore"):  # a wild prediction makes it infinite
            return np.sqrt(np.mean((self.values - self.truth) ** 2))

    def mae(self) -> float:
        return np.mean(np.abs(self.values - self.truth))

    def r2(self) -> float:
        return 1 - self.rmse() ** 2 / self.truth.var() if np.ptp(self.truth) else np.nan

    def mape(self) -> float:
        """The mean absolute error as a fraction of the truth, as scikit-learn has it."""
        return np.mean(np.abs(self.values / self.truth - 1)) if self.truth.all() else np.nan


def metrics_for(kind: PredictionType, truth: np.ndarray | None = None) -> list[str]:
    """The metrics that judge this type of prediction, and suit the `truth`, the default first."""
    can_divide = truth is None or kind is Labels or truth.min() > 0 or truth.max() < 0
    return [
        name
        for name, metric in KNOWN_METRICS.items()
        if metric.kind is kind and (can_divide or not metric.divides_by_truth)
    ]


def require_suited_metric(metric: str, kind: PredictionType, truth: np.ndarray, task: str) -> None:
    if metric not in metrics_for(kind, truth):
        raise InputError(
            f"{metric_label(metric)} divides by the target, which in {task} reaches or crosses 0. "
            "Choose another `metric`, such as mae."
        )


def resolve_metric(typed: str | None, kind: PredictionType = Labels) -> str:
    """Find our name for the metric that the user means.

    Parameters
    ----------
    typed : str or None
        Our name or scikit-learn's. None means accuracy, or for numbers RMSE.
    kind : PredictionType
        Whether the predictions are labels or numbers, as `HeldOut.kind` says.

    Returns
    -------
    str
        Such as "f_score" for "f1".
    """
    known = metrics_for(kind)
    name = re.sub(r"[-\s]", "_", str(typed or known[0]).lower()).removeprefix("neg_")
    return resolve_name(_SCIKIT_LEARN_NAMES.get(name, name), known, "metric")


def higher_is_better(metric: str) -> bool:
    """Say whether more of a metric is better.

    Parameters
    ----------
    metric : str
        Its name.

    Returns
    -------
    bool
        True also for other tools' metrics that we do not know.
    """
    return KNOWN_METRICS[metric].higher_is_better if metric in KNOWN_METRICS else metric != "mse"


def metric_label(metric: str) -> str:
    """A metric's name for a sentence. `cod scores` also passes other tools' metrics."""
    if metric in KNOWN_METRICS:
        return KNOWN_METRICS[metric].label
    return "MSE" if metric == "mse" else metric.replace("_", " ")


def metric_name(metric: str) -> str:
    """A metric's name for a heading."""
    return metric_label(metric)[:1].upper() + metric_label(metric)[1:]


def metric_title(metric: str, target: str = "", between: str = ", ") -> str:
    """A metric's name for an axis, with the target if that is its unit, and which way is better."""
    has_unit = target and metric in KNOWN_METRICS and KNOWN_METRICS[metric].in_target_units
    hint = "" if higher_is_better(metric) else f"{between}lower is better"
    return metric_name(metric) + (f" ({target})" if has_unit else "") + hint


def format_score(value: float, metric: str) -> str:
    """A metric's value for a sentence."""
    as_percent = metric in KNOWN_METRICS and KNOWN_METRICS[metric].as_percent
    return f"{value:.1%}" if as_percent and math.isfinite(value) else format_number(value)


def _mean_ratio(numerators: np.ndarray, denominators: np.ndarray) -> float:
    """The mean of the ratios whose denominator is not 0."""
    ratios = numerators[denominators > 0] / denominators[denominators > 0]
    return ratios.sum() / len(ratios) if len(ratios) else np.nan
