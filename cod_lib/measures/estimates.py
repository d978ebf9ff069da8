"""A metric's mean for each model on a task, with what it takes to say how sure that is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut
from cod_lib.measures.quality import fold_values
from cod_lib.measures.resampling import Resampler

_DRAWS = 200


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

    def variance(self, less: str | None = None) -> pd.Series:
        """Of each model's mean, or of its difference from the model `less` on the same patterns."""
        if less is None:
            return self.values.var() * self.factor
        factor = self.factor if self.is_resampled else self.factor.clip(lower=self.factor[less])
        return self.values.sub(self.values[less], axis=0).var() * factor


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

    means = [own.mean if less is None else own.mean - own.mean[less] for own in estimates]
    variances = [own.variance(less) for own in estimates]
    mean, variance = (
        pd.concat(own, axis=1).sum(axis=1, skipna=False) for own in (means, variances)
    )
    mean, error = mean / len(means), np.sqrt(variance) / len(means)
    # Satterthwaite's degrees of freedom, for a sum of variances.
    squares = sum(v**2 / max(own.freedom, 1) for v, own in zip(variances, estimates, strict=True))
    freedom = (variance**2 / squares).where(squares > 0, 1)
    size = max(own.mean.abs().max() for own in estimates)
    is_equal = (mean.abs() <= 1e-12 * size) & error.notna()  # but for rounding
    t = (mean / error.where(~(error <= 1e-12 * size), 0)).mask(is_equal, 0)
    reach, p = stdtrit(freedom, 0.975) * error, 2 * stdtr(freedom, -t.abs())
    return pd.DataFrame({"mean": mean, "low": mean - reach, "high": mean + reach, "t": t, "p": p})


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
