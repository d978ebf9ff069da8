"""A metric's mean for each model on a task, with what it takes to say how sure that is."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut
from cod_lib.measures.quality import fold_values
from cod_lib.measures.resampling import Resampler

_DRAWS = 200
_COLUMNS = pd.Index(["mean", "low", "high", "t", "p"])


@dataclass(frozen=True, eq=False)
class Estimate:
    mean: pd.Series
    values: pd.DataFrame  # a row per fold, or per sample of the patterns
    factor: Any  # from the variance of a column to that of its mean
    freedom: int
    is_resampled: bool = False

    @classmethod
    def of_folds(cls, values: pd.DataFrame, test_to_training: float) -> "Estimate":
        """Training sets overlap, so Nadeau and Bengio add this ratio to the usual 1/n."""
        values = values.where(np.isfinite(values))
        factor = 1 / values.count().clip(lower=1) + test_to_training
        return cls(values.mean(), values, factor, int(values.count().max()) - 1)

    def spread(self, less: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each model's mean and its variance, or those of its difference from the model `less`."""
        mean, values = self.mean.to_numpy(), self.values.to_numpy()
        factor = np.broadcast_to(self.factor, mean.shape)
        if less is not None:
            at = self.mean.index.get_loc(less)
            mean, values, factor = (
                mean - mean[at],
                values - values[:, [at]],
                factor.clip(factor[at]),
            )
        with warnings.catch_warnings(action="ignore"):  # with under two values it is just NaN
            return mean, np.nanvar(values, axis=0, ddof=1) * factor


def needs_resampling(task: HeldOut) -> bool:
    """With one test set, or folds too small to hold two classes, there are no folds to compare."""
    if not task.fold.any():
        return True
    is_varied = [np.ptp(truth) > 0 for _, truth in task.repeat(0).folds()]
    return bool(np.mean(is_varied) < 0.5) and task.fold.min() >= 0


def estimate(task: HeldOut, metrics: Sequence[str], positive: str) -> dict[str, Estimate]:
    """By metric."""

    def table(own: HeldOut) -> np.ndarray:
        values = fold_values(own, positive, metrics, task.truth)
        return values.reshape(len(task.algorithms), -1, len(metrics)).T

    def frame(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, columns=task.algorithms)

    if not needs_resampling(task):
        tested = np.mean(task.fold >= 0) / len(np.unique(task.fold[0][task.fold[0] >= 0]))
        folds = (Estimate.of_folds(frame(own), tested / (1 - tested)) for own in table(task))
        return dict(zip(metrics, folds, strict=True))
    resampler = Resampler.of(task)
    draws = np.stack([table(sample).mean(axis=1) for sample in resampler.samples(_DRAWS)], axis=1)
    means, freedom = table(task.pooled()), min(resampler.units, _DRAWS) - 1
    return {
        metric: Estimate(frame(mean).mean(), frame(own), resampler.share, freedom, True)
        for metric, mean, own in zip(metrics, means, draws, strict=True)
    }


def combined(estimates: Sequence[Estimate], less: str | None = None) -> pd.DataFrame:
    """The mean over these very tasks, its 95% interval, and t and two-sided p against 0."""
    from scipy.special import stdtr, stdtrit

    means, variances = np.stack([own.spread(less) for own in estimates], axis=1)
    mean, error = means.mean(axis=0), np.sqrt(variances.sum(axis=0)) / len(means)
    rounding = 1e-12 * max(np.fmax.reduce(np.abs(own.mean.to_numpy())) for own in estimates)
    with np.errstate(all="ignore"):
        # Satterthwaite's degrees of freedom, for a sum of variances.
        weights = variances / variances.sum(axis=0)
        freedom = np.nan_to_num(
            1 / ([1 / max(own.freedom, 1) for own in estimates] @ weights**2), nan=1
        )
        t = mean / np.where(error <= rounding, 0, error)
    t[(np.abs(mean) <= rounding) & ~np.isnan(error)] = 0
    reach, p = stdtrit(freedom, 0.975) * error, 2 * stdtr(freedom, -np.abs(t))
    table = np.column_stack([mean, mean - reach, mean + reach, t, p])
    return pd.DataFrame(table, estimates[0].mean.index, _COLUMNS)


def within_range(ends: pd.DataFrame, metric: str, task: HeldOut) -> pd.DataFrame:
    """An interval stops where its metric does."""
    return ends.clip(None if metric == "r2" else 0, 1 if task.kind.metrics[metric] else None)


def score_intervals(task: HeldOut, positive: str) -> pd.DataFrame | None:
    """For a single test set, where a box would hold one point: by algorithm and metric."""
    if task.fold.any() or len(task.fold) > 1:
        return None
    tables = {
        metric: within_range(combined([own])[["mean", "low", "high"]], metric, task)
        for metric, own in estimate(task, list(task.kind.metrics), positive).items()
    }
    return pd.concat(tables, names=["metric", "algorithm"]).swaplevel()
