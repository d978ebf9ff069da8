"""How good one model is on each fold of one repeat.

To add a metric that is a mean over the cases, say what is averaged in the `terms` of `LabelMetrics`
or `NumberMetrics`, and give it a row in `KNOWN_METRICS`. Any other kind also needs its case in
`by_fold`. Give NaN only where there is no sensible value: those folds are left out of the mean. The
ranking also scores a baseline that always predicts one class.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import inf, isfinite
from typing import Any, NamedTuple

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
# Each is a mean over classes of the hits, divided by this mix of the claims and the cases.
_RATIOS = {"precision": 1, "recall": 0, "f_score": 0.5, "balanced_accuracy": 0}
_CURVES = ["auc", "average_precision"]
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
    """A classifier's metrics on one repeat. Each is NaN where it is undefined."""

    labels: np.ndarray  # the predicted classes, coded as 0, 1, 2 and so on
    truth: np.ndarray
    scores: np.ndarray | None  # a column per class, for a metric that `needs_scores`
    counted: np.ndarray  # the classes that precision and the like are of: the positive one, or all
    costs: np.ndarray | None = None  # by true class, of each answer
    tests: Sequence[Any] = (...,)  # each fold's rows

    @np.errstate(invalid="ignore")
    def by_fold(self, metric: str) -> np.ndarray:
        if metric in _CURVES:
            return self._areas[:, _CURVES.index(metric)]
        if metric not in _RATIOS:
            terms = self.terms(metric)
            return np.array([terms[rows].mean() for rows in self.tests])
        hits, claims, cases = self._counts[..., self._classes_of(metric)]
        sizes = _RATIOS[metric] * claims + (1 - _RATIOS[metric]) * cases
        # Of several classes, one that is never predicted has precision 0, or ignoring it would pay.
        is_scored = (sizes > 0) | ((cases > 0) & (len(self.counted) > 1))
        return np.sum(hits / np.where(sizes > 0, sizes, 1), axis=1) / is_scored.sum(axis=1)

    def terms(self, metric: str) -> np.ndarray:
        """A number per case, such that the metric moves as their mean does: its influence.

        For a metric that is a mean over the cases, they are just what is averaged.
        """
        cases, is_proper = np.arange(len(self.truth)), metric in ("log_loss", "brier")
        p = self.scores if is_proper and are_probabilities(self.scores) else None
        match metric:
            case "accuracy":
                return self.labels == self.truth
            case _ if metric in _RATIOS:
                return self._terms_of_ratio(metric)
            case _ if metric in _CURVES and self.scores is not None:
                return self._terms_of_curves[_CURVES.index(metric)]
            case "log_loss" if p is not None:
                return -np.log(np.maximum(p[cases, self.truth], np.finfo(float).eps), dtype=float)
            case "brier" if p is not None:  # as scikit-learn has it: halved for two classes
                gaps = p.astype(float)
                gaps[cases, self.truth] -= 1
                return np.einsum("ij,ij->i", gaps, gaps) / (2 if len(self.counted) == 1 else 1)
            case "cost" if self.costs is not None:
                return self.costs[self.truth, self.labels]
        return np.full(len(cases), np.nan)

    def _classes_of(self, metric: str) -> Any:
        return slice(None) if metric == "balanced_accuracy" else self.counted

    def _terms_of_ratio(self, metric: str) -> np.ndarray:
        (hits, claims, cases), mix = self._counts.sum(axis=1), _RATIOS[metric]
        sizes = mix * claims + (1 - mix) * cases
        inverse, some = 0.0 * hits, self._classes_of(metric)
        inverse[some] = 1 / np.where(sizes > 0, sizes, np.inf)[some]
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
        is_defined = classes and not np.isnan(scores).any()
        return np.multiply(total, size / classes if is_defined else np.nan, out=total)

    @cached_property
    def _counts(self) -> np.ndarray:
        """For each fold and class: how often it is predicted rightly, predicted, and true."""
        size = max(int(self.labels.max()), int(self.truth.max()), int(self.counted.max())) + 1
        start = np.zeros(len(self.truth), np.int64)
        for number, rows in enumerate(self.tests):
            start[rows] = number * size
        claims, cases, cells = start + self.labels, start + self.truth, len(self.tests) * size
        counts = [np.bincount(own, None, cells) for own in (claims[claims == cases], claims, cases)]
        return np.reshape(counts, (3, -1, size))

    @cached_property
    def _areas(self) -> np.ndarray:
        """For each fold, its AUC and its average precision, as means over the classes it has."""
        areas = np.full((len(self.tests), 2), np.nan)
        for own, rows in zip(areas, self.tests, strict=True):
            if self.scores is not None and not np.isnan(scores := self.scores[rows]).any():
                found = list(_areas_by_class(scores, self.truth[rows], self.counted))
                own[:] = np.sum(found, axis=0) / len(found) if found else np.nan
        return areas


def _areas_by_class(scores: np.ndarray, truth: np.ndarray, classes: np.ndarray) -> Iterator[tuple]:
    """How often a member outscores another case, with ties as half, and its mean precision."""
    for k, every in zip(classes.tolist(), np.sort(scores.T[classes]), strict=True):
        if 0 < (size := len(members := scores[:, k][truth == k])) < len(every):
            members.sort()
            below = every.searchsorted(members)
            wins = ((below + every.searchsorted(members, "right")).sum() - size**2) / 2
            precisions = (size - members.searchsorted(members)) @ (1 / (len(every) - below))
            yield wins / (size * (len(every) - size)), precisions / size


@dataclass(eq=False)
class NumberMetrics:
    """A regressor's metrics on one repeat, with the methods of `LabelMetrics`."""

    values: np.ndarray
    truth: np.ndarray
    tests: Sequence[Any]

    @np.errstate(all="ignore")  # a wild prediction makes an error infinite
    def by_fold(self, metric: str) -> np.ndarray:
        terms = (self.values - self.truth) ** 2 if metric in ("rmse", "r2") else self.terms(metric)
        means = np.array([terms[rows].mean() for rows in self.tests])
        if metric == "r2":
            truths = (self.truth[rows] for rows in self.tests)
            return 1 - means / [own.var() if np.ptp(own) else np.nan for own in truths]
        return np.sqrt(means) if metric == "rmse" else means

    def terms(self, metric: str) -> np.ndarray:
        misses, spread = np.abs(self.values - self.truth), (self.truth - self.truth.mean()) ** 2
        match metric:
            case "rmse":
                return misses**2 / (2 * np.sqrt(np.mean(misses**2)) or 1)
            case "r2":
                return (np.mean(misses**2) / spread.mean() * spread - misses**2) / spread.mean()
            case "mape":  # a fraction of the truth, as scikit-learn has it
                return misses / np.abs(np.where(self.truth == 0, np.nan, self.truth))
        return misses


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
