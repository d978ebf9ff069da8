"""How good one model is on one test set.

To add a metric, write a method of `LabelMetrics` or `NumberMetrics`, add its case to their `terms`,
and give it a row of the same name in `KNOWN_METRICS`. It is then scored on every fold, and
``metric`` accepts it. Return NaN only where there is no sensible value: those folds are left out of
the mean. The ranking also scores a baseline that always predicts one class.
"""

import re
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite
from typing import NamedTuple

import numpy as np

from cod_lib.core import HeldOut, Labels, Numbers, PredictionType, are_probabilities, format_number
from cod_lib.core.errors import InputError, resolve_name


class Metric(NamedTuple):
    """What the rest of the library needs to know about a metric."""

    label: str  # its name in sentences and figures
    kind: PredictionType  # the predictions that it judges: class labels, or numbers
    range: tuple[float, float]  # its least and greatest value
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
    "log_loss": Metric("log loss", Labels, (0, inf), higher_is_better=False, needs_scores=True),
    "brier": Metric("Brier score", Labels, (0, inf), higher_is_better=False, needs_scores=True),
    "cost": Metric("expected cost", Labels, (0, inf), higher_is_better=False),
    "rmse": Metric("RMSE", Numbers, (0, inf), higher_is_better=False, in_target_units=True),
    "mae": Metric("MAE", Numbers, (0, inf), higher_is_better=False, in_target_units=True),
    "r2": Metric("R²", Numbers, range=(-inf, 1)),
    "mape": Metric("MAPE", Numbers, (0, inf), higher_is_better=False, divides_by_truth=True),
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
    costs: np.ndarray | None = None  # by true class, of each answer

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
        return self.terms("log_loss").mean()

    def brier(self) -> float:
        """As scikit-learn has it: summed over the classes, and halved if there are two."""
        return self.terms("brier").mean()

    def cost(self) -> float:
        return self.terms("cost").mean()

    def terms(self, metric: str) -> np.ndarray:
        """A number per case, such that the metric moves as their mean does: its influence.

        For a metric that is a mean over the cases, they are just what is averaged.
        """
        cases, is_proper = np.arange(len(self.truth)), metric in ("log_loss", "brier")
        p = self.scores if is_proper and are_probabilities(self.scores) else None
        match metric:
            case "accuracy":
                return self.labels == self.truth
            case "precision" | "recall" | "f_score" | "balanced_accuracy":
                return self._terms_of_ratio(metric)
            case "auc" | "average_precision" if self._sorted_scores:
                return self._terms_of_curves[int(metric != "auc")]
            case "log_loss" if p is not None:
                return -np.log(np.maximum(p[cases, self.truth], np.finfo(float).eps), dtype=float)
            case "brier" if p is not None:
                gaps = p.astype(float)
                gaps[cases, self.truth] -= 1
                return np.einsum("ij,ij->i", gaps, gaps) / (2 if len(self.counted) == 1 else 1)
            case "cost" if self.costs is not None:
                return self.costs[self.truth, self.labels]
        return np.full(len(cases), np.nan)

    def _terms_of_ratio(self, metric: str) -> np.ndarray:
        """Each is a mean over classes of the hits, divided by a mix of the claims and the cases."""
        hits, claims, cases = self._counts
        mix = {"precision": 1, "f_score": 0.5}.get(metric, 0)
        sizes = mix * claims + (1 - mix) * cases
        is_counted = np.isin(np.arange(len(hits)), self.counted) | (metric == "balanced_accuracy")
        inverse = np.divide(1, sizes, out=np.zeros(len(sizes)), where=is_counted & (sizes > 0))
        gain, loss = (self.labels == self.truth) * inverse[self.truth], hits * inverse**2
        terms = gain - mix * loss[self.labels] - (1 - mix) * loss[self.truth]
        return terms * len(terms) / max(1, np.count_nonzero(inverse))

    @cached_property
    def _terms_of_curves(self) -> np.ndarray:
        """Those of AUC, which are DeLong's, and those of average precision."""
        scores, size = np.asarray(self.scores), len(self.truth)
        total, classes = np.zeros((2, size)), 0
        for k in (k for k in self.counted if 0 < np.count_nonzero(self.truth == k) < size):
            is_member, level = self.truth == k, np.unique(scores[:, k], return_inverse=True)[1]
            yes, no = np.bincount(level, is_member), np.bincount(level, ~is_member)
            # The share of the other side that a case at each level is rightly ordered against.
            over = (no.cumsum() - no / 2) / no.sum()
            under = 1 - (yes.cumsum() - yes / 2) / yes.sum()
            flagged = (yes + no)[::-1].cumsum()[::-1]
            precision, share = yes[::-1].cumsum()[::-1] / flagged, yes / yes.sum()
            raised, lowered = (share / flagged).cumsum(), (share * precision / flagged).cumsum()
            found = (precision - share @ precision) / yes.sum() + raised - lowered
            if_member = np.array([(over - share @ over) / yes.sum(), found])
            if_not = np.array([(under - share @ over) / no.sum(), -lowered])
            level += len(yes) * is_member
            for row, by_level in zip(total, np.hstack([if_not, if_member]), strict=True):
                row += by_level[level]
            classes += 1
        return np.multiply(total, size / classes, out=total)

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
        for k, every in zip(self.counted, np.sort(self.scores.T[self.counted]), strict=True):
            if 0 < len(members := self.scores[:, k][self.truth == k]) < len(every):
                members.sort()
                found.append((members, every, every.searchsorted(members)))
        return found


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

    def terms(self, metric: str) -> np.ndarray:
        """As for `LabelMetrics`."""
        misses, spread = np.abs(self.values - self.truth), (self.truth - self.truth.mean()) ** 2
        match metric:
            case "rmse":
                return misses**2 / (2 * self.rmse() or 1)
            case "r2":
                return ((1 - self.r2()) * spread - misses**2) / spread.mean()
        return misses / np.abs(self.truth) if metric == "mape" else misses


def metrics_for(task: HeldOut) -> list[str]:
    """The metrics that can judge these predictions, the default first."""
    return [
        name
        for name, metric in KNOWN_METRICS.items()
        if metric.kind is task.kind and _suits(name, task.truth)
        if name != "cost" or task.costs is not None
        if name == "accuracy" or task.graded is None
    ]


def _suits(metric: str, truth: np.ndarray) -> bool:
    return not KNOWN_METRICS[metric].divides_by_truth or truth.min() > 0 or truth.max() < 0


def require_suited_metric(metric: str, truth: np.ndarray, task: str) -> None:
    if not _suits(metric, truth):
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
    known = [name for name, metric in KNOWN_METRICS.items() if metric.kind is kind]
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


def format_score(value: float, metric: str, digits: int = 3) -> str:
    """A metric's value for a sentence."""
    as_percent = metric in KNOWN_METRICS and KNOWN_METRICS[metric].as_percent
    return f"{value:.1%}" if as_percent and isfinite(value) else format_number(value, digits)


def _mean_ratio(numerators: np.ndarray, denominators: np.ndarray) -> float:
    """The mean of the ratios whose denominator is not 0."""
    ratios = numerators[denominators > 0] / denominators[denominators > 0]
    return ratios.sum() / len(ratios) if len(ratios) else np.nan
