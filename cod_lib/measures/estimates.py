"""Each model's mean in a metric, with its confidence interval and its tests against others."""

from __future__ import annotations

import warnings
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cod_lib.core.held_out import HeldOut
from cod_lib.measures.metrics import KNOWN_METRICS, metrics_for
from cod_lib.measures.scores import fold_values
from cod_lib.measures.uncertainty import (
    FEWEST_EVENTS,
    CaseJackknife,
    Range,
    confidence_interval,
    count_units,
    degrees_of_freedom,
    effective_sizes,
    error_and_skewness,
    independent_units,
    jackknife_deviations,
    lacks_usable_folds,
    share_interval,
)

_FEWEST_OF_RARER_CLASS = 10


@dataclass(frozen=True, eq=False)
class MetricEstimate:
    """Each model's mean in one metric on one task, and the values that give its variance."""

    mean: pd.Series
    values: pd.DataFrame  # a row per fold or per jackknife sample, and a column per model
    variance_factor: float | pd.Series  # from the variance of a column to that of its mean
    is_jackknife: bool = False

    @classmethod
    def of_folds(cls, values: pd.DataFrame, tested_share: float) -> MetricEstimate:
        """Training sets overlap, so Nadeau and Bengio add n_test / n_train to the usual 1 / n."""
        factor = 1 / values.count().clip(lower=1) + tested_share / (1 - tested_share or np.nan)
        return cls(values.mean(), values, factor)

    def mean_and_variance(self, less: str | None = None) -> np.ndarray:
        """Of each model's mean, or of its paired difference from the model `less`.

        The third row has the variance's degrees of freedom.
        """
        mean, values = self.mean.to_numpy(), self.values.to_numpy()
        factor = np.broadcast_to(self.variance_factor, mean.shape)
        with warnings.catch_warnings(action="ignore"):  # with under two values it is just NaN
            if less is not None:
                at = self.mean.index.get_loc(less)
                mean, values, factor = (
                    mean - mean[at],
                    values - values[:, [at]],
                    factor.clip(factor[at]),
                )
            variance = np.nanvar(values, axis=0, ddof=1) * factor
        return np.array([mean, variance, np.count_nonzero(~np.isnan(values), axis=0) - 1])


def tested_share(task: HeldOut) -> float:
    """The share of the cases that one fold tests."""
    return np.mean(task.fold >= 0) / len(np.unique(task.fold[0][task.fold[0] >= 0]))


def estimate_metrics(
    task: HeldOut, metrics: Sequence[str], positive: str
) -> dict[str, MetricEstimate]:
    """An estimate of each metric: from the folds if they will do, and else by the jackknife."""

    def score(sample: HeldOut) -> np.ndarray:
        """(metric, fold, model)"""
        values = fold_values(sample, positive, metrics, task.truth)
        return values.reshape(len(task.algorithms), -1, len(metrics)).T

    def by_model(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, columns=task.algorithms)

    if not lacks_usable_folds(task):
        estimates = (
            MetricEstimate.of_folds(by_model(folds), tested_share(task)) for folds in score(task)
        )
        return dict(zip(metrics, estimates, strict=True))
    jackknife = CaseJackknife.of(task)
    replicates = np.stack([score(sample).mean(axis=1) for sample in jackknife.samples()], axis=1)
    factor = jackknife.share * (jackknife.n_blocks - 1) ** 2 / jackknife.n_blocks
    return {
        name: MetricEstimate(by_model(whole).mean(), by_model(left_out), factor, is_jackknife=True)
        for name, whole, left_out in zip(metrics, score(task.pooled()), replicates, strict=True)
    }


def combine_tasks(
    estimates: Sequence[MetricEstimate], less: str | None = None
) -> dict[str, np.ndarray]:
    """By model: the `mean` over these very tasks, its standard `error`, and a t-test against 0."""
    means, variances, freedom = np.stack(
        [task.mean_and_variance(less) for task in estimates], axis=1
    )
    sizes = np.abs([task.mean for task in estimates])
    rounding = 1e-12 * np.where(np.isfinite(sizes), sizes, 0).max(axis=0)
    with np.errstate(all="ignore"):
        mean, error = means.mean(axis=0), np.sqrt(variances.sum(axis=0)) / len(means)
        # Satterthwaite's degrees of freedom, for a sum of variances.
        weights = variances / variances.sum(axis=0)
        degrees = np.nan_to_num(1 / (weights**2 / freedom.clip(1)).sum(axis=0), nan=1)
        t = mean / np.where(error <= rounding, 0, error)
    t[(np.abs(mean) <= rounding) & ~np.isnan(error)] = 0
    t[np.isinf(mean)] = mean[np.isinf(mean)]  # an infinite loss is worse than any other
    p = 2 * stdtr(degrees, -np.abs(t))
    # A few folds can show the very same difference by chance. The sign test says how easily.
    p = np.where(np.isinf(t) & np.isfinite(mean), 0.5 ** (freedom + 1).sum(axis=0) * 2, p)
    margin = stdtrit(degrees, 0.975) * error
    return {"mean": mean, "error": error, "degrees": degrees, "margin": margin, "t": t, "p": p}


def metric_intervals(
    tasks: Sequence[HeldOut], estimates: Sequence[MetricEstimate], metric: str
) -> pd.DataFrame:
    """By model, its `mean` over the tasks and its 95% interval from `low` to `high`.

    Over folds it is the corrected t interval. Folds can agree by chance, so where the tested
    cases leave more room than that, it is widened.
    """
    found, limits = combine_tasks(estimates), KNOWN_METRICS[metric].range
    mean, ones = found["mean"], [task.repeat(0).pooled() for task in tasks]
    has_folds = not all(estimate.is_jackknife for estimate in estimates)
    by_cases = np.full((2, len(mean)), np.nan)
    if metric == "accuracy":
        cases, units = effective_sizes(tasks)
        by_cases = share_interval(mean, _accuracy_error(ones), max(1, units - 1), cases, units)
    elif not has_folds:
        by_cases = _jackknife_interval(estimates, limits)
    elif None in limits:  # a loss, which a few cases can dominate
        pooled = [
            estimate_metrics(one, [metric], next(iter(one.classes), ""))[metric] for one in ones
        ]
        by_cases = _jackknife_interval(pooled, limits)
    with np.errstate(invalid="ignore"):
        margin = found["margin"] if has_folds else np.nan
        ends = np.array([np.fmin(mean - margin, by_cases[0]), np.fmax(mean + margin, by_cases[1])])
    if metric != "accuracy":
        is_at_limit = np.isin(mean, [limit for limit in limits if limit is not None])
        ends[:, is_at_limit | has_too_few(ones)] = np.nan
    low, high = np.clip(ends, *limits) if limits != (None, None) else ends
    return pd.DataFrame({"mean": mean, "low": low, "high": high}, estimates[0].mean.index)


def _jackknife_interval(estimates: Sequence[MetricEstimate], limits: Range) -> np.ndarray:
    found = combine_tasks(estimates)
    deviations = np.vstack([jackknife_deviations(task.values.to_numpy()) for task in estimates])
    skewness = error_and_skewness(deviations)[1]
    degrees = np.fmin(found["degrees"], degrees_of_freedom(deviations))
    return confidence_interval(found["mean"], found["error"], degrees, limits, skewness)


def _accuracy_error(ones: Sequence[HeldOut]) -> np.ndarray:
    """By model, the standard error that is due to the luck of the tested cases or groups."""
    variance = np.zeros(len(ones[0].algorithms))
    for one in ones:
        unit = independent_units(one)
        for model, right in enumerate(one.predicted[0] == one.truth):
            sums = np.bincount(unit, (right - right.mean()) / len(right))
            variance[model] += sums @ sums * len(sums) / max(1, len(sums) - 1)
    return np.sqrt(variance) / len(ones)


def has_too_few(ones: Sequence[HeldOut]) -> np.ndarray:
    """By model: whether it makes a mere handful of errors, or the rarer cases are a handful."""
    if not ones[0].classes:
        return np.zeros(len(ones[0].algorithms), dtype=bool)
    errors = sum(count_units(one, one.predicted[0] != one.truth) for one in ones)
    return np.less(errors, FEWEST_EVENTS) | (count_rarer(ones) < _FEWEST_OF_RARER_CLASS)


def count_rarer(ones: Sequence[HeldOut]) -> int:
    """The cases, or groups with a case, outside their task's commonest class."""
    is_rarer = (one.truth[None] != np.bincount(one.truth).argmax() for one in ones)
    return int(np.sum(list(map(count_units, ones, is_rarer))))


def score_intervals(task: HeldOut, positive: str) -> pd.DataFrame | None:
    """Give every score on a single test set its 95% confidence interval.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    positive : str
        The positive class, as from `positive_classes`.

    Returns
    -------
    DataFrame or None
        Indexed by `algorithm` and `metric`: the `mean`, `low` and `high`. None if the dataset has
        several folds.
    """
    if task.fold.any() or len(task.fold) > 1:
        return None
    estimates = estimate_metrics(task, metrics_for(task.kind, task.truth), positive)
    tables = {name: metric_intervals([task], [found], name) for name, found in estimates.items()}
    return pd.concat(tables, names=["metric", "algorithm"]).swaplevel()
