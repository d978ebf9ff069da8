"""How far a number would move on other data: the methods behind all our confidence intervals.

A standard error comes from one of these, and `confidence_interval` turns it into an interval.

    resampling tasks       for what is averaged over many tasks: the jackknife, or the bootstrap
    jackknife over cases   for anything that is measured on a single test set
    influence functions    for means over cases, such as the share of answers that change
    corrected t-test       for a metric's mean over cross-validation folds

Where there are too few cases to tell, an interval's ends are NaN. `benchmarks/coverage.py` checks
every interval against a known truth.
"""

from __future__ import annotations

import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from math import comb
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import gammaincinv, stdtrit

from cod_lib.core.averages import by_pair, mean_over_tasks
from cod_lib.core.errors import require_whole_number
from cod_lib.core.held_out import HeldOut

Range = tuple[float | None, float | None]  # the least and the greatest possible value, if any

FEWEST_EVENTS = 5  # errors, say, from which to estimate a standard error
FEWEST_TASKS = 5  # from which to speak of other tasks like them
_JACKKNIFE_BLOCKS = 30
_ENOUGH_CASES, _ENOUGH_OF_RARER_CLASS = 100_000, 500  # to estimate a variance
_DISTANCES_IN_MEMORY = 10_000_000
_CHEBYSHEV = 20**0.5  # any distribution has 95% of its mass within so many standard deviations
# Cochran's rule for a t interval is n > 25 skewness². For the estimate's own skewness, that is:
_TOO_SKEWED = 0.2

_PARTS, FEWEST_PARTS, _MOST_PARTS = 10, 5, 20


def wilson_interval(share: ArrayLike, n: ArrayLike, critical_value: ArrayLike) -> np.ndarray:
    """Wilson's score interval for a share of `n` cases, as an array of its two ends.

    Within three cases of 0 or 1 it has the Poisson bound of Brown, Cai and DasGupta (2001).
    """
    p, n = np.asarray(share, float), np.asarray(n, float)
    k = np.square(critical_value) / n

    def lower(p: np.ndarray) -> np.ndarray:
        score = (p + k / 2 - np.sqrt((k * p * (1 - p)).clip(0) + k**2 / 4)) / (1 + k)
        poisson = gammaincinv((p * n).clip(1e-9, 4), 0.05) / n
        return np.where(p * n < 3.5, np.minimum(score, poisson), score).clip(0, p)

    return np.array([lower(p), 1 - lower(1 - p)])


def confidence_interval(
    value: ArrayLike,
    error: ArrayLike,
    degrees: ArrayLike,
    limits: Range = (None, None),
    skewness: ArrayLike = 0,
) -> np.ndarray:
    """The two ends of a 95% interval, from an estimate and its standard error.

    Between two `limits` it is Wilson's, at the sample size that the error implies. With one, it
    is Student's on the logarithm of the distance from that limit, and with none, Student's. If
    the estimate is very skewed, as with a long-tailed target, the long side has Chebyshev's bound.
    An estimate that is at a limit gets NaN, since its standard error then says nothing.
    """
    value, error, skewness = (np.asarray(x, float) for x in (value, error, skewness))
    t, (least, most) = stdtrit(np.asarray(degrees, float), 0.975), limits
    with np.errstate(all="ignore"):
        if least is not None and most is not None:
            p, span = (value - least) / (most - least), most - least
            n = np.where((p > 0) & (p < 1), p * (1 - p) / (error / span + 1e-15) ** 2, np.nan)
            return least + span * wilson_interval(p, n, t)
        down, up = (
            np.where(side * skewness > _TOO_SKEWED, np.maximum(t, _CHEBYSHEV), t)
            for side in (-1, 1)
        )
        steps = np.array([-down * error, up * error])
        if (limit := most if least is None else least) is None:
            return value + steps
        return limit + (value - limit) * np.exp(steps / (value - limit))


def share_interval(
    share: ArrayLike, error: ArrayLike, degrees: ArrayLike, cases: float, units: float
) -> np.ndarray:
    """Wilson's interval for a share of `cases`, of which `units` groups are independent.

    The sample size is the effective one that the `error` implies, as in Korn and Graubard (1998).
    """
    p, error = np.asarray(share, float), np.asarray(error, float)
    with np.errstate(all="ignore"):
        effective = np.where(error > 1e-12, np.minimum(cases, p * (1 - p) / error**2), units)
    if cases == units:  # the size is then known, and need not be estimated
        effective, degrees = np.asarray(cases), max(1, cases - 1)
    return wilson_interval(p, effective, stdtrit(degrees, 0.975))


def error_and_skewness(deviations: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Of a sum of independent terms, from their deviations along the first axis."""
    with np.errstate(all="ignore"):
        error = np.sqrt(np.sum(deviations**2, axis=0))
        return error, np.nan_to_num(np.sum((deviations / error) ** 3, axis=0))


def degrees_of_freedom(deviations: np.ndarray) -> np.ndarray:
    """Satterthwaite's, for a variance from these terms. It is low if a few of them dominate."""
    with np.errstate(all="ignore"):
        shares = deviations**2 / np.sum(deviations**2, axis=0)
        unsteadiness = np.sum(shares**2, axis=0) - 1 / len(shares)
        return np.fmin(len(shares) - 1, 2 / unsteadiness.clip(1e-12))


def jackknife_deviations(replicates: np.ndarray) -> np.ndarray:
    """For `error_and_skewness`, from the estimates that each leave one block or task out."""
    with np.errstate(all="ignore"):
        return (replicates.mean(axis=0) - replicates) * np.sqrt(1 - 1 / len(replicates))


def bootstrap_interval(
    value: ArrayLike, samples: np.ndarray, n_tasks: int, limits: Range
) -> np.ndarray:
    """A `confidence_interval` from bootstrap `samples` of so many tasks, along the first axis."""
    with warnings.catch_warnings(action="ignore"):  # with no defined sample it is just NaN
        error = np.nanstd(samples, axis=0) * np.sqrt(n_tasks / max(1, n_tasks - 1))
    return confidence_interval(
        value, error * (1 if n_tasks >= FEWEST_TASKS else np.nan), n_tasks - 1, limits
    )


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
    n_tasks: int

    def __len__(self) -> int:
        return len(self.counts)

    def __getitem__(self, draw: Any) -> Any:
        if isinstance(draw, slice):
            return replace(self, counts=self.counts[draw])
        shares = self.counts[draw] / self.counts[draw].sum()
        matrix = pd.DataFrame(np.tensordot(shares, self.stack, 1), self.names, self.names)
        matrix.attrs["n_tasks"] = self.n_tasks  # on which the width of an interval depends
        return matrix


def resample_tasks(
    by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str], draws: int
) -> Sequence[pd.DataFrame]:
    """Recompute the overall COD matrix on bootstrap samples of the datasets.

    Parameters
    ----------
    by_task : mapping of str to DataFrame
        Each dataset's COD matrix, as from `task_cod`.
    same_as : mapping of str to str
        For each dataset that repeats another's cases, that other one, as from `paper.duplicates`.
    draws : int
        How many samples to draw.

    Returns
    -------
    sequence of DataFrame
        A matrix for each sample.
    """
    stack, names = np.array(list(by_task.values())), next(iter(by_task.values())).index
    counts = bootstrap_tasks(by_task, same_as, draws)
    return _BootstrapMatrices(stack, names, counts, len(jackknife_tasks(by_task, same_as)))


def independent_units(task: HeldOut) -> np.ndarray:
    """For each case, the number of its group, or its own number if the task has no groups."""
    return np.arange(len(task.truth)) if task.groups is None else pd.factorize(task.groups)[0]


def lacks_usable_folds(task: HeldOut) -> bool:
    """With one test set, or folds too small to hold two classes, there are no folds to compare."""
    if not task.fold.any():
        return True
    is_varied = [np.ptp(truth) > 0 for _, truth in task.repeat(0).folds()]
    return bool(np.mean(is_varied) < 0.5) and task.fold.min() >= 0


def jackknife_tasks(tasks: Iterable[str], same_as: Mapping[str, str]) -> np.ndarray:
    """Weights for a mean over the tasks, with a row for leaving out each and its duplicates."""
    source, distinct = pd.factorize(pd.Series([same_as.get(name, name) for name in tasks]))
    is_kept = source != np.arange(len(distinct))[:, None]
    return is_kept / is_kept.sum(axis=1, keepdims=True).clip(1)


def cod_intervals(
    by_task: Mapping[str, pd.DataFrame], samples: Sequence[pd.DataFrame]
) -> pd.DataFrame:
    """Give each pair's COD a 95% confidence interval, for other datasets like these.

    Parameters
    ----------
    by_task : mapping of str to DataFrame
        Each dataset's COD matrix, as from `task_cod`.
    samples : list of DataFrame
        From `resample_tasks`.

    Returns
    -------
    DataFrame
        A row per pair, with its `cod` and the ends `low` and `high`. Those are NaN with under five
        datasets.
    """
    cod, n_tasks = by_pair(mean_over_tasks(by_task)), samples[0].attrs.get("n_tasks", len(by_task))
    a, b = np.triu_indices(len(samples[0]), k=1)
    batches, ends = len(a) * len(samples) // _DISTANCES_IN_MEMORY + 1, []
    for pairs in np.array_split(np.arange(len(a)), batches):
        values = np.array([sample.to_numpy()[a[pairs], b[pairs]] for sample in samples])
        ends.append(bootstrap_interval(cod.iloc[pairs], values, n_tasks, (0, None)))
    low, high = np.hstack(ends)
    return pd.DataFrame({"cod": cod, "low": low, "high": high})


@dataclass(frozen=True, eq=False)
class CaseJackknife:
    """The delete-a-group jackknife: a task without each of some random blocks of its cases.

    Groups stay whole. A random subsample stands for a large task.
    """

    subsample: HeldOut  # as one fold
    block: np.ndarray  # for each of its cases
    share: float  # of the task that is in the subsample; the subsample's variance shrinks by this

    @classmethod
    def of(cls, task: HeldOut, most_blocks: int = _JACKKNIFE_BLOCKS) -> CaseJackknife:
        unit = independent_units(task)
        n_units, wanted = unit.max() + 1, _ENOUGH_CASES / len(unit)
        if task.classes and task.has_truth:
            class_sizes = np.bincount(task.truth)
            if np.count_nonzero(class_sizes) == 2:
                wanted = max(wanted, _ENOUGH_OF_RARER_CLASS / class_sizes[class_sizes > 0].min())
        kept = min(n_units, max(200, round(wanted * n_units)))
        unit = np.random.default_rng(0).permutation(n_units)[unit]
        light = replace(task.pooled(), ids=None, about=None).take(
            rows := np.flatnonzero(unit < kept)
        )
        blocks = unit[rows] % min(most_blocks, _JACKKNIFE_BLOCKS)
        return cls(replace(light, scores=cache(light.scores)), blocks, kept / n_units)

    @property
    def n_blocks(self) -> int:
        return int(self.block.max()) + 1

    def samples(self) -> Iterator[HeldOut]:
        """With a single block there is nothing to leave out, and so no standard error."""
        for left_out in range(self.n_blocks):
            yield self.subsample.take(
                np.flatnonzero((self.block != left_out) | (self.n_blocks == 1))
            )


def effective_sizes(tasks: Sequence[HeldOut]) -> tuple[float, float]:
    """How many cases, and how many independent units, a mean over these tasks is as steady as."""
    ones = [task.repeat(0) for task in tasks]
    sizes = np.array([[len(one.truth), independent_units(one).max() + 1] for one in ones])
    cases, units = len(ones) ** 2 / np.sum(1 / sizes, axis=0)
    return cases, units


def count_units(task: HeldOut, marked: np.ndarray) -> np.ndarray:
    """For each row of `marked`, how many independent cases or groups have a marked case."""
    if task.groups is None:
        return np.count_nonzero(marked, axis=-1)
    return np.array([len(np.unique(task.groups[row])) for row in marked])


@dataclass(frozen=True, eq=False)
class CaseMean:
    """A mean over all the cases. Subtracting two gives their paired difference."""

    value: float
    influence: np.ndarray  # how far each case or group moves it, with all its repeats together
    n_cases: int

    @classmethod
    def of(
        cls,
        tasks: Iterable[HeldOut],
        measure: Callable[[HeldOut], np.ndarray],
        is_distance: bool = False,
    ) -> CaseMean:
        """`measure` gives a number for each case of one repeat. A task weighs as its cases do.

        With `is_distance`, a regression's mean is the root mean square, in SDs of the target.
        """
        each = [_mean_on_task(task, measure, is_distance) for task in tasks]
        n_cases = sum(mean.n_cases for mean in each)
        value = sum(mean.value * (mean.n_cases / n_cases) for mean in each)
        influence = np.concatenate([mean.influence * (mean.n_cases / n_cases) for mean in each])
        return cls(float(value), influence, n_cases)

    def __sub__(self, other: CaseMean) -> CaseMean:
        return replace(
            self, value=self.value - other.value, influence=self.influence - other.influence
        )

    def interval(self, limits: Range = (None, None), more_variance: float = 0) -> np.ndarray:
        """The two ends of its `confidence_interval`."""
        error, skewness = self._error_and_skewness()
        error = np.hypot(error, np.sqrt(more_variance))
        degrees = degrees_of_freedom(self.influence)
        return confidence_interval(self.value, error, degrees, limits, skewness)

    def share_interval(self) -> np.ndarray:
        """The two ends of its interval, if it is a share."""
        units, error = len(self.influence), self._error_and_skewness()[0]
        return share_interval(self.value, error, max(1, units - 1), self.n_cases, units)

    def _error_and_skewness(self) -> tuple[np.ndarray, np.ndarray]:
        n = len(self.influence)
        return error_and_skewness(self.influence * np.sqrt(n / max(1, n - 1)))


def mean_intervals(by_case: pd.DataFrame, one: HeldOut) -> pd.DataFrame:
    """Return each model's mean loss, least first, with its interval and whether it ties the least.

    Parameters
    ----------
    by_case : DataFrame
        A loss of 0 or more for each case of `one`, in a column per model.
    one : HeldOut
        One repeat of a task. Its groups, if it has any, are the independent units.

    Returns
    -------
    DataFrame
        By model: `mean`, its 95% interval from `low` to `high`, and `tied`. That is false only if
        a paired test, with Bonferroni's correction for all the pairs, sets it apart from the first.
    """
    means = {
        name: _mean_on_task(one, lambda _, own=own: own.to_numpy(float), False)  # type: ignore[misc]
        for name, own in by_case[by_case.mean().sort_values(kind="stable").index].items()
    }
    least, pairs, rows = next(iter(means.values())), max(1, comb(len(means), 2)), {}
    for name, mean in means.items():
        excess = mean - least
        margin = -stdtrit(degrees_of_freedom(excess.influence), 0.025 / pairs)
        is_apart = excess.value > margin * error_and_skewness(excess.influence)[0]
        rows[name] = [mean.value, *mean.interval((0, None)), not is_apart]
    return pd.DataFrame(
        rows.values(), pd.Index(rows, name="algorithm"), ["mean", "low", "high", "tied"]
    )


@np.errstate(over="ignore", invalid="ignore")  # a wild prediction makes the mean infinite
def _mean_on_task(
    task: HeldOut, measure: Callable[[HeldOut], np.ndarray], is_distance: bool
) -> CaseMean:
    power, scale = (2, task.scale) if is_distance and not task.classes else (1, 1)
    total, influence = 0.0, np.zeros(len(task.truth))
    for number, fold in enumerate(task.fold):
        values = (measure(task.repeat(number)) / scale) ** power
        mean = values.mean()
        total += mean ** (1 / power)
        slope = mean ** (1 / power - 1) / power if mean else 0  # of the root: the delta method
        influence[fold >= 0] += slope * (values - mean) / len(values)
    is_tested = (task.fold >= 0).any(axis=0)
    by_unit = np.bincount(pd.factorize(independent_units(task)[is_tested])[0], influence[is_tested])
    return CaseMean(total / len(task.fold), by_unit / len(task.fold), int(is_tested.sum()))


def validation_folds(one: HeldOut) -> np.ndarray:
    """Split one repeat's cases into parts, to judge on one what was chosen on the others.

    The parts are its folds, if there are 5 to 20 and they keep groups whole. Otherwise the cases
    are dealt into ten stratified parts.

    Parameters
    ----------
    one : HeldOut
        One repeat of a dataset.

    Returns
    -------
    ndarray of shape (n_cases,)
        Each case's part, counting from 0.
    """
    fold = pd.factorize(one.fold[0], sort=True)[0]
    unit = independent_units(one)
    fold_of_unit = np.empty(unit.max() + 1, dtype=int)
    fold_of_unit[unit] = fold
    if fold.max() + 1 >= FEWEST_PARTS and np.array_equal(fold_of_unit[unit], fold):
        if fold.max() < _MOST_PARTS:
            return fold
        unit = fold
    # Deal whole units like cards, so that each part has its share of every class.
    stratum = np.empty(unit.max() + 1, dtype=int)
    stratum[unit] = one.kind.strata(one.truth)
    order = np.lexsort((np.random.PCG64(0).random_raw(len(stratum)), stratum))
    return (np.argsort(order) % _PARTS)[unit]
