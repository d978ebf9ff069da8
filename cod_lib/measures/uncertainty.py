"""How far a number would move on other data: the methods behind all our confidence intervals.

bootstrap over tasks   for distances that are averaged over many tasks
bootstrap over cases   for anything that is measured on a single test set
influence functions    for means over cases, such as the share of answers that change
corrected t-test       for a metric's mean over cross-validation folds
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from cod_lib.core.averages import by_pair, mean_over_tasks
from cod_lib.core.errors import require_whole_number
from cod_lib.core.held_out import HeldOut
from cod_lib.measures.metrics import KNOWN_METRICS, metrics_for
from cod_lib.measures.per_case import case_weights
from cod_lib.measures.scores import fold_values

_DISTANCES_IN_MEMORY = 10_000_000
_BOOTSTRAP_DRAWS = 200
_ENOUGH_CASES, _ENOUGH_OF_RARER_CLASS = 20_000, 500  # to estimate a variance


def wilson_interval(share: float, n: float, critical_value: float) -> tuple[float, float]:
    """Wilson's score interval for a share of `n` cases, which holds near 0 and 1 too."""
    k = critical_value**2 / n
    middle, margin = share + k / 2, np.sqrt(max(0, k * share * (1 - share)) + k**2 / 4)
    low, high = (middle - margin) / (1 + k), (middle + margin) / (1 + k)
    return min(share, max(0, low)), max(share, min(1, high))


def bootstrap_tasks(tasks: Iterable[str], same_as: Mapping[str, str], draws: int) -> np.ndarray:
    """For each of `draws` samples with replacement, how often each task is in it.

    A task that is the `same_as` another is drawn together with it.
    """
    require_whole_number("draws", draws, least=2)
    group, groups = pd.factorize(pd.Series([same_as.get(name, name) for name in tasks]))
    chances = np.full(len(groups), 1 / len(groups))
    return np.random.default_rng(0).multinomial(len(groups), chances, draws)[:, group]


@dataclass(frozen=True, eq=False)
class _BootstrapMatrices(Sequence):
    """Matrices that are made when asked for: a thousand for 500 algorithms would take 2 GB."""

    stack: np.ndarray  # a matrix per task
    names: pd.Index
    counts: np.ndarray  # from `bootstrap_tasks`

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, draw: Any) -> Any:
        if isinstance(draw, slice):
            return replace(self, counts=self.counts[draw])
        shares = self.counts[draw] / self.counts[draw].sum()
        return pd.DataFrame(np.tensordot(shares, self.stack, 1), self.names, self.names)


def resample_tasks(
    by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str], draws: int
) -> Sequence[pd.DataFrame]:
    """Return the overall COD matrix for each of `draws` bootstrap samples of the tasks."""
    stack, names = np.array(list(by_task.values())), next(iter(by_task.values())).index
    return _BootstrapMatrices(stack, names, bootstrap_tasks(by_task, same_as, draws))


def cod_intervals(
    by_task: Mapping[str, pd.DataFrame], samples: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """Return each pair's COD, with its 95% percentile interval in the bootstrap `samples`."""
    overall = mean_over_tasks(by_task)
    a, b = np.triu_indices(len(overall), k=1)
    batches, ends = len(a) * len(samples) // _DISTANCES_IN_MEMORY + 1, []
    for pairs in np.array_split(np.arange(len(a)), batches):
        values = [sample.to_numpy()[a[pairs], b[pairs]] for sample in samples]
        ends.append(np.quantile(values, [0.025, 0.975], axis=0))
    low, high = np.hstack(ends)
    return pd.DataFrame({"cod": by_pair(overall), "low": low, "high": high})


@dataclass(frozen=True, eq=False)
class CaseBootstrap:
    """Resamples a task's cases, or its whole groups. A random subsample stands for a large task."""

    subsample: HeldOut  # as one fold
    unit: np.ndarray  # for each of its cases, the number of the case or group that is drawn
    share: float  # of the task that is in the subsample; the subsample's variance shrinks by this

    @classmethod
    def of(cls, task: HeldOut) -> CaseBootstrap:
        unit = independent_units(task)
        n_units, wanted = unit.max() + 1, _ENOUGH_CASES / len(unit)
        if task.classes and task.has_truth:
            class_sizes = pd.Series(task.truth).value_counts()
            if len(class_sizes) == 2:
                wanted = max(wanted, _ENOUGH_OF_RARER_CLASS / class_sizes.min())
        kept = min(n_units, max(200, round(wanted * n_units)))
        unit = np.random.default_rng(0).permutation(n_units)[unit]
        subsample = task.take(rows := np.flatnonzero(unit < kept))
        light = replace(subsample.pooled(), scores=cache(subsample.scores), ids=None, about=None)
        return cls(light, unit[rows], kept / n_units)

    @property
    def n_units(self) -> int:
        return int(self.unit.max()) + 1

    def samples(self, draws: int, seed: int = 0) -> Iterator[HeldOut]:
        random, rows, n = np.random.default_rng(seed), np.arange(len(self.unit)), self.n_units
        for _ in range(draws):
            counts = np.bincount(random.integers(n, size=n), minlength=n)
            yield self.subsample.take(np.repeat(rows, counts[self.unit]))


def independent_units(task: HeldOut) -> np.ndarray:
    """For each case, the number of its group, or its own number if the task has no groups."""
    return np.arange(len(task.truth)) if task.groups is None else pd.factorize(task.groups)[0]


@dataclass(frozen=True, eq=False)
class CaseMean:
    """A mean over the cases, weighted as COD is. Subtracting two gives their paired difference."""

    value: float
    influence: np.ndarray  # how far each case or group moves it, with all its repeats together

    @classmethod
    def of(
        cls,
        tasks: Iterable[HeldOut],
        measure: Callable[[HeldOut], np.ndarray],
        is_distance: bool = False,
    ) -> CaseMean:
        """`measure` gives a number for each case of one repeat.

        With `is_distance`, a regression's mean is the root mean square, in SDs of the target.
        """
        by_task = [_mean_and_influence(task, measure, is_distance) for task in tasks]
        values, influence = zip(*by_task, strict=True)
        return cls(float(np.mean(values)), np.concatenate(influence) / len(values))

    def __sub__(self, other: CaseMean) -> CaseMean:
        return CaseMean(self.value - other.value, self.influence - other.influence)

    def interval(self, more_variance: float = 0) -> tuple[float, float, float]:
        """The value, and the ends of its 95% t interval."""
        margin = self._critical_value() * np.sqrt(self._variance() + more_variance)
        return self.value, self.value - margin, self.value + margin

    def share_interval(self) -> tuple[float, float, float]:
        """The value, and Wilson's 95% interval at the effective sample size."""
        p, variance = self.value, self._variance()
        effective_size = p * (1 - p) / variance if variance > 1e-25 else len(self.influence)
        return p, *wilson_interval(p, effective_size, self._critical_value())

    def _variance(self) -> float:
        n = len(self.influence)
        return self.influence @ self.influence * n / max(1, n - 1)

    def _critical_value(self) -> float:
        return stdtrit(max(1, len(self.influence) - 1), 0.975)


def _mean_and_influence(
    task: HeldOut, measure: Callable[[HeldOut], np.ndarray], is_distance: bool
) -> tuple[float, np.ndarray]:
    power, scale = (2, task.scale) if is_distance and not task.classes else (1, 1)
    total, influence = 0.0, np.zeros(len(task.truth))
    for number, fold in enumerate(task.fold):
        one = task.repeat(number)
        weights, values = case_weights(one), (measure(one) / scale) ** power
        mean = weights @ values
        total += mean ** (1 / power)
        slope = mean ** (1 / power - 1) / power if mean else 0  # of the root: the delta method
        influence[fold >= 0] += slope * weights * (values - mean)
    if task.groups is not None:
        influence = pd.Series(influence).groupby(task.groups).sum().to_numpy()
    return total / len(task.fold), influence / len(task.fold)


@dataclass(frozen=True, eq=False)
class MetricEstimate:
    """Each model's mean in one metric on one task, and the values that give its variance."""

    mean: pd.Series
    values: pd.DataFrame  # a row per fold or per bootstrap sample, and a column per model
    variance_factor: float | pd.Series  # from the variance of a column to that of its mean
    degrees_of_freedom: int
    is_bootstrap: bool = False

    @classmethod
    def of_folds(cls, values: pd.DataFrame, test_share: float) -> MetricEstimate:
        """Training sets overlap, so Nadeau and Bengio add n_test / n_train to the usual 1 / n."""
        values = values.where(np.isfinite(values))
        factor = 1 / values.count().clip(lower=1) + test_share / (1 - test_share or np.nan)
        return cls(values.mean(), values, factor, int(values.count().max()) - 1)

    def mean_and_variance(self, less: str | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Of each model's mean, or of its paired difference from the model `less`."""
        mean, values = self.mean.to_numpy(), self.values.to_numpy()
        factor = np.broadcast_to(self.variance_factor, mean.shape)
        if less is not None:
            at = self.mean.index.get_loc(less)
            mean, values, factor = (
                mean - mean[at],
                values - values[:, [at]],
                factor.clip(factor[at]),
            )
        with warnings.catch_warnings(action="ignore"):  # with under two values it is just NaN
            return mean, np.nanvar(values, axis=0, ddof=1) * factor


def needs_bootstrap(task: HeldOut) -> bool:
    """With one test set, or folds too small to hold two classes, there are no folds to compare."""
    if not task.fold.any():
        return True
    is_varied = [np.ptp(truth) > 0 for _, truth in task.repeat(0).folds()]
    return bool(np.mean(is_varied) < 0.5) and task.fold.min() >= 0


def estimate_metrics(
    task: HeldOut, metrics: Sequence[str], positive: str
) -> dict[str, MetricEstimate]:
    """An estimate of each metric: from the folds if they will do, and else by the bootstrap."""

    def score(sample: HeldOut) -> np.ndarray:
        """(metric, fold, model)"""
        values = fold_values(sample, positive, metrics, task.truth)
        return values.reshape(len(task.algorithms), -1, len(metrics)).T

    def by_model(values: np.ndarray) -> pd.DataFrame:
        return pd.DataFrame(values, columns=task.algorithms)

    if not needs_bootstrap(task):
        test_share = np.mean(task.fold >= 0) / len(np.unique(task.fold[0][task.fold[0] >= 0]))
        estimates = (MetricEstimate.of_folds(by_model(folds), test_share) for folds in score(task))
        return dict(zip(metrics, estimates, strict=True))
    bootstrap = CaseBootstrap.of(task)
    draws = [score(sample).mean(axis=1) for sample in bootstrap.samples(_BOOTSTRAP_DRAWS)]
    freedom = min(bootstrap.n_units, _BOOTSTRAP_DRAWS) - 1
    by_metric = zip(metrics, score(task.pooled()), np.stack(draws, axis=1), strict=True)
    return {
        name: MetricEstimate(
            by_model(whole).mean(), by_model(drawn), bootstrap.share, freedom, True
        )
        for name, whole, drawn in by_metric
    }


def combine_tasks(estimates: Sequence[MetricEstimate], less: str | None = None) -> pd.DataFrame:
    """By model: the mean over these very tasks, its 95% interval, and a t-test against 0."""
    means, variances = np.stack([task.mean_and_variance(less) for task in estimates], axis=1)
    mean, error = means.mean(axis=0), np.sqrt(variances.sum(axis=0)) / len(means)
    rounding = 1e-12 * max(np.fmax.reduce(np.abs(task.mean.to_numpy())) for task in estimates)
    with np.errstate(all="ignore"):
        # Satterthwaite's degrees of freedom, for a sum of variances.
        weights = variances / variances.sum(axis=0)
        reciprocals = [1 / max(task.degrees_of_freedom, 1) for task in estimates]
        freedom = np.nan_to_num(1 / (reciprocals @ weights**2), nan=1)
        t = mean / np.where(error <= rounding, 0, error)
    t[(np.abs(mean) <= rounding) & ~np.isnan(error)] = 0
    margin, p = stdtrit(freedom, 0.975) * error, 2 * stdtr(freedom, -np.abs(t))
    table = np.column_stack([mean, mean - margin, mean + margin, t, p])
    return pd.DataFrame(table, estimates[0].mean.index, ["mean", "low", "high", "t", "p"])


def clip_to_range(ends: pd.DataFrame, metric: str) -> pd.DataFrame:
    """An interval stops where its metric does."""
    return ends.clip(*KNOWN_METRICS[metric].range)


def score_intervals(task: HeldOut, positive: str) -> pd.DataFrame | None:
    """Return 95% intervals by algorithm and metric for a single test set, or None for folds."""
    if task.fold.any() or len(task.fold) > 1:
        return None
    tables = {
        metric: clip_to_range(combine_tasks([estimate])[["mean", "low", "high"]], metric)
        for metric, estimate in estimate_metrics(task, metrics_for(task.kind), positive).items()
    }
    return pd.concat(tables, names=["metric", "algorithm"]).swaplevel()
