"""The old and the new model's scores in each metric, and the gain with its interval."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut
from cod_lib.measures.estimates import (
    MetricEstimate,
    combine_tasks,
    count_rarer,
    estimate_metrics,
    has_too_few,
)
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better
from cod_lib.measures.uncertainty import (
    confidence_interval,
    degrees_of_freedom,
    error_and_skewness,
    jackknife_deviations,
)

COLUMNS = ["old", "new", "gain", "low", "high"]


@np.errstate(invalid="ignore")  # a wild prediction makes a loss infinite
def compare_quality(
    tasks: Sequence[HeldOut], metrics: Sequence[str], positives: Sequence[str]
) -> pd.DataFrame:
    """A row per metric. Each task holds the old model, then the new.

    The interval is the wider of the one over cases and the one over folds, if there are folds.
    """
    ones = [task.repeat(0).pooled() for task in tasks]
    is_one_test_set = all(len(task.fold) == 1 and not task.fold.any() for task in tasks)
    views = [ones] if is_one_test_set else [tasks, ones]
    estimates = [_weighted_estimates(view, metrics, positives) for view in views]
    # As in Agresti and Min's interval for shares, so that a few changed answers prove nothing.
    least_error = 1 / max(1, count_rarer(ones)) if tasks[0].classes else 0
    rows = {}
    for metric in metrics:
        sign = 1 if higher_is_better(metric) else -1
        old, new = np.mean([own.mean.to_numpy() for own in estimates[0][metric]], axis=0)
        is_bounded = None not in KNOWN_METRICS[metric].range
        margins = [_margins(own[metric], sign, least_error * is_bounded) for own in estimates]
        gain = sign * (new - old)
        ends = gain + (np.fmax.reduce(margins) * [-1, 1] if np.isfinite(gain) else np.zeros(2))
        rows[metric] = [old, new, gain, *(ends.clip(-1, 1) if is_bounded else ends)]
    table = pd.DataFrame.from_dict(rows, orient="index", columns=COLUMNS)
    if has_too_few(ones).all():
        table[["low", "high"]] = np.nan
    return table


def _weighted_estimates(
    tasks: Sequence[HeldOut], metrics: Sequence[str], positives: Sequence[str]
) -> Mapping[str, list[MetricEstimate]]:
    """Scaled so that, in a mean over the tasks, each fold weighs as its cases do."""
    mean_size = np.mean([len(task.truth) for task in tasks])
    found: dict[str, list[MetricEstimate]] = {metric: [] for metric in metrics}
    for task, positive in zip(tasks, positives, strict=True):
        weight = len(task.truth) / mean_size
        sizes = np.hstack([np.unique(own[own >= 0], return_counts=True)[1] for own in task.fold])
        for metric, estimate in estimate_metrics(task, metrics, positive).items():
            mean, values = estimate.mean, estimate.values
            if not estimate.is_jackknife:
                mean = values.mul(sizes, axis=0).sum() / values.notna().mul(sizes, axis=0).sum()
            found[metric].append(replace(estimate, mean=weight * mean, values=weight * values))
    return found


def _margins(estimates: Sequence[MetricEstimate], sign: int, least_error: float) -> np.ndarray:
    """How far the gain's interval reaches below it, and above."""
    old = estimates[0].mean.index[0]
    found = {key: both[1] for key, both in combine_tasks(estimates, less=old).items()}
    if not all(estimate.is_jackknife for estimate in estimates):
        return np.full(2, found["margin"])
    gains = (sign * np.diff(own.values.to_numpy()).ravel() for own in estimates)
    deviations = np.concatenate(list(map(jackknife_deviations, gains)))
    error, skewness = np.hypot(found["error"], least_error), error_and_skewness(deviations)[1]
    degrees = degrees_of_freedom(deviations)
    return np.abs(confidence_interval(0, error, degrees, skewness=skewness))
