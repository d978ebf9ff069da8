"""The one way in which we judge: an estimate, and how far each piece of evidence moves it.

The evidence is the cases, each with all its repeats, or the groups, or for a claim about datasets
like these the datasets. All models share it, so every comparison is paired. docs/intervals.md
states the method, and docs/benchmarks.md how often it is right.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import betainc, gammaincinv, stdtr, stdtrit

from cod_lib.core import HeldOut, require_whole_number

ALPHA = 0.05
SECOND_ALPHA = 0.01  # each further measure is one more chance of a false claim
FEWEST = 5  # cases, groups, datasets or errors, from which to estimate a standard error
# The variance that a training case brings, beside that of a tested one. Real fits support it: see
# `luck_of`.
LUCK_OF_TRAINING = 0.4
# More units are dealt into this many blocks, so that memory does not grow with them. It is prime,
# or a pattern that recurs down the rows would pile up in a few blocks.
_MOST_UNITS = 9973
_FEW_DIFFERENCES = 25  # under which McNemar's exact test has a say
_PARTS, _MOST_PARTS = 10, 20


@dataclass(frozen=True, eq=False)
class Estimate:
    """One or more values, each with a 95% confidence interval.

    Parameters
    ----------
    value : ndarray
        Of any shape, such as a score for each model.
    influence : ndarray
        A row of that shape for each unit of evidence, which says how far it moves the values.
    limits : tuple of float
        The least and the most that a value can be.
    step : float or ndarray
        For a value that counts answers, how far one changed answer moves it.
    is_share : bool
        Whether the values are shares of the cases, such as accuracies.
    too_few : bool or ndarray
        Which values rest on too few errors or rare cases to have an interval.
    units : int, optional
        How many units there are, if the rows of `influence` are blocks of them.

    Examples
    --------
    >>> from cod_lib.measures import over_tasks
    >>> scores = over_tasks({"a": [7, 6], "b": [9, 6], "c": [8, 6], "d": [9, 7], "e": [7, 5]})
    >>> scores.apply(lambda both: both[0] - both[1]).table().round(1)
       mean  low  high
    0   2.0  1.1   2.9
    """

    value: np.ndarray
    influence: np.ndarray
    limits: tuple[float, float] = (-np.inf, np.inf)
    step: float | np.ndarray = 0.0
    is_share: bool = False
    too_few: bool | np.ndarray = False
    units: int | None = None

    def __getitem__(self, some: Any) -> Estimate:
        step, few = (np.broadcast_to(x, self.value.shape)[some] for x in (self.step, self.too_few))
        influence = self.influence[:, some]
        return replace(self, value=self.value[some], influence=influence, step=step, too_few=few)

    @np.errstate(all="ignore")
    def apply(self, function: Callable[[np.ndarray], ArrayLike]) -> Estimate:
        """Estimate any function of the values, such as a ratio or a correlation.

        Parameters
        ----------
        function : callable
            From an array like `value` to a number or an array.

        Returns
        -------
        Estimate
            By the delta method.
        """
        value = np.asarray(function(self.value), float)
        moved = np.array([function(self.value - own / 2) for own in self.influence], float)
        return Estimate(value, 2 * (value - moved))

    def draws(self, count: int) -> Iterator[np.ndarray]:
        """Draw the evidence again with replacement, which is the bootstrap.

        Parameters
        ----------
        count : int
            How often.

        Yields
        ------
        ndarray
            The values in one draw.
        """
        units, count = len(self.influence), require_whole_number("draws", count, least=2)
        for times in np.random.default_rng(0).multinomial(units, [1 / units] * units, count):
            yield self.value + np.tensordot(times - 1, self.influence, 1)

    def table(self, index: Iterable | None = None, limits: tuple | None = None) -> pd.DataFrame:
        """List the values with their intervals, which stay within what is possible.

        Parameters
        ----------
        index : iterable, optional
            A name for each value.
        limits : tuple of float, optional
            In place of the estimate's own, such as (0, 1) for shares.

        Returns
        -------
        DataFrame
            The `mean`, `low` and `high`. The last two are NaN if there are too few to tell.
        """
        is_unknown = self.too_few | self.hangs_on_one
        ends = np.where(is_unknown, np.nan, self._ends(*limits or self.limits))
        columns = np.reshape([self.value, *ends], (3, -1)).T
        return pd.DataFrame(columns, index, ["mean", "low", "high"])

    @np.errstate(all="ignore")
    def minus(self, other: int) -> Gap:
        """Subtract one of the values from each, unit by unit.

        Parameters
        ----------
        other : int
            Its position.

        Returns
        -------
        Gap
            An estimate that also has a p-value for each difference.
        """
        own, span = self[other], self.limits[1] - self.limits[0]
        gaps = self.value - own.value
        gaps[np.abs(gaps) < 1e-12 * np.abs(own.value)] = 0  # or rounding would pass for a lead
        # As Agresti and Min do, add one changed answer, so that a few prove nothing.
        step = np.broadcast_to(np.maximum(self.step, own.step), gaps.shape)
        apart = self.influence - own.influence[:, None]
        influence = np.vstack([apart * (np.abs(apart) > 1e-12 * np.abs(self.influence)), step])
        influence, few = influence if step.any() else influence[:-1], self.too_few & own.too_few
        return Gap(gaps, influence, (-span, span), step, self.is_share, few)

    @cached_property
    @np.errstate(all="ignore")
    def error(self) -> np.ndarray:
        """The standard error."""
        units = np.float64(len(self.influence))
        return np.sqrt(_sum_of_squares(self.influence) * units / (units - 1))

    @cached_property
    @np.errstate(all="ignore")
    def degrees(self) -> np.ndarray:
        """Its degrees of freedom, by Satterthwaite's formula: low if a few units dominate."""
        units, shares = len(self.influence), self.influence / self.error
        unsteadiness = np.maximum(_sum_of_squares(np.square(shares, out=shares)) - 1 / units, 1e-12)
        return np.fmin(units - 1, 2 / unsteadiness) * (1 if units >= FEWEST else np.nan)

    @property
    def hangs_on_one(self) -> np.ndarray:
        """Whether one unit has over nine tenths of the variance, with no limit to its effect."""
        return (self.degrees < 2.5) & (np.asarray(self.step) == 0) & np.isinf(self.limits).any()

    @np.errstate(all="ignore")
    def _ends(self, least: float, most: float) -> np.ndarray:
        """Wilson's between two limits, on the log scale beside one, and else symmetric."""
        value, units = self.value, len(self.influence)
        if np.isfinite(span := most - least):
            p, error = (value - least) / span, self.error / span
            cases = np.where((p > 0) & (p < 1), p * (1 - p) / (error + 1e-15) ** 2, np.nan)
            if self.is_share:  # if no case differs from the others, their number still says much
                count = self.units or (units if units < _MOST_UNITS else np.inf)
                cases = np.where(error > 1e-12, cases, np.minimum(1 / self.step, count))
            t = stdtrit(max(units - 1, 1) if self.is_share else self.degrees, 1 - ALPHA / 2)
            return least + span * wilson_interval(p, cases, t)
        steps = np.multiply.outer([-1, 1], stdtrit(self.degrees, 1 - ALPHA / 2) * self.error)
        if np.isinf(limit := min(least, most, key=abs)):
            return value + steps
        return limit + (value - limit) * np.exp(steps / (value - limit))


@dataclass(frozen=True, eq=False)
class Gap(Estimate):
    """Paired differences. An interval excludes 0 just when p is under 0.05."""

    @cached_property
    @np.errstate(all="ignore")
    def p(self) -> np.ndarray:
        """Two-sided, and 1 if there are too few to tell. An infinite loss is worse than any."""
        p = 2 * stdtr(self.degrees, -np.abs(self.value) / self.error)
        if self.is_share:
            lead = np.abs(self.value) / self.step
            differing = _sum_of_squares(self.influence[:-1]) / self.step**2 + lead**2 * self.step
            exact = 2 * betainc((differing + lead) / 2, (differing - lead).clip(0) / 2 + 1, 0.5)
            p = np.maximum(p, np.where(differing < _FEW_DIFFERENCES, exact, 0))
        p = np.where(self.too_few | self.hangs_on_one | np.isnan(p), 1, np.minimum(p, 1))
        return np.where(np.isinf(self.value), 0, p)

    @np.errstate(all="ignore")
    def _ends(self, least: float, most: float) -> np.ndarray:
        low, high = np.where(np.isinf(self.value), self.value, super()._ends(-np.inf, np.inf))
        ends = np.where(self.p < ALPHA, [low, high], [np.minimum(low, 0), np.maximum(high, 0)])
        return ends.clip(least, most)


def _sum_of_squares(rows: np.ndarray) -> np.ndarray:
    return np.einsum("i...,i...->...", rows, rows)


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


@np.errstate(all="ignore")  # a wild prediction makes a mean infinite
def over_cases(task: HeldOut, repeats: Iterable[Iterable[tuple]]) -> Estimate:
    """Estimate some values from a task's cases, or from its groups.

    Each of the `repeats` has a pair for each value. The first is what it comes to in
    that repeat. The second has a term for each tested case, such that the value moves as their
    mean does. For a plain mean these are just what is averaged, and the first may be None.
    """
    unit = independent_units(task) % _MOST_UNITS
    values, steps, size, mean_influence = [], [], unit.max() + 1, np.zeros(())
    for repeat, (pairs, fold) in enumerate(zip(repeats, task.fold, strict=True)):
        tested, found = unit[fold >= 0], []
        for value, terms in pairs:
            mean, terms = terms.mean(), np.asarray(terms, float)
            values.append(mean if value is None else value)
            steps.append(max(np.ptp(terms), 1) / len(terms))
            found.append(np.bincount(tested, terms - mean, size) / len(terms))
        if repeat == 0:
            first = np.transpose(found)
        mean_influence = mean_influence + np.transpose(found) / len(task.fold)
    by_repeat, step = (np.reshape(own, (len(task.fold), -1)) for own in (values, steps))
    # Repeats average out the luck of the folds, but not that of the rows which all of them learn
    # from. So the allowance for training is on the variance of one repeat.
    luck, share = luck_of(task), np.mean(task.fold[0] >= 0)
    influence = luck * mean_influence + np.sqrt((luck**2 - 1) * share) * (first - mean_influence)
    value = pd.DataFrame(by_repeat).mean().to_numpy()
    return Estimate(value, influence[np.bincount(unit) > 0], step=luck * step.mean(axis=0))


def over_tasks(
    values: Mapping[str, ArrayLike], same_as: Mapping[str, str] | None = None
) -> Estimate:
    """Estimate a mean for datasets like these, from a number or an array for each.

    Parameters
    ----------
    values : mapping of str to array
        By dataset. All have one shape. An interval takes five datasets.
    same_as : mapping of str to str, optional
        For each dataset that repeats another's cases, that other one. The two count as one.

    Returns
    -------
    Estimate
        With the means as its `value`.
    """
    stack = np.array(list(values.values()), float)
    source = pd.factorize(np.array([(same_as or {}).get(name, name) for name in values]))[0]
    weights = (source == np.arange(source.max() + 1)[:, None]) / len(stack)
    return Estimate(stack.mean(axis=0), np.tensordot(weights, stack - stack.mean(axis=0), 1))


@np.errstate(all="ignore")
def combined(estimates: Sequence[Estimate], weights: ArrayLike) -> Estimate:
    """A weighted mean over these very datasets, whose cases are all evidence for it."""
    shares = np.divide(weights, np.sum(weights))
    sides = list(zip(shares, estimates, strict=True))
    influence = np.concatenate([share * own.influence for share, own in sides])
    blocks = np.zeros_like(influence[:_MOST_UNITS])
    np.add.at(blocks, np.arange(len(influence)) % _MOST_UNITS, influence)
    value = np.sum([share * own.value for share, own in sides], axis=0)
    step = np.sqrt(np.mean([(share * own.step) ** 2 for share, own in sides], axis=0))
    return replace(estimates[0], value=value, influence=blocks, step=step)


def luck_of(task: HeldOut) -> float:
    """What a standard error is multiplied by, since other training sets would give other models.

    That is 1.2 for ten folds, and more if the training sets are smaller. One test set judges the
    very models that were fitted, and needs none.
    """
    trained = training_size(task)
    is_refitted = trained and (task.fold.max() > 0 or len(task.fold) > 1)
    return np.sqrt(1 + LUCK_OF_TRAINING * len(task.truth) / trained) if is_refitted else 1.0


def training_size(task: HeldOut) -> float:
    """The mean number of cases that a fit learned from. Unless it is known, all the others."""
    first = task.fold[0][task.fold[0] >= 0]
    return task.training_size or len(task.truth) - len(first) / len(pd.unique(first))


def independent_units(task: HeldOut) -> np.ndarray:
    """For each case, the number of its group, or its own number if the task has no groups."""
    return np.arange(len(task.truth)) if task.groups is None else pd.factorize(task.groups)[0]


def count_units(task: HeldOut, marked: np.ndarray) -> np.ndarray:
    """For each row of `marked`, how many independent cases or groups have a marked case."""
    if task.groups is None:
        return np.count_nonzero(marked, axis=-1)
    return np.array([len(np.unique(task.groups[row])) for row in marked])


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
    if fold.max() + 1 >= FEWEST and np.array_equal(fold_of_unit[unit], fold):
        if fold.max() < _MOST_PARTS:
            return fold
        unit = fold
    # Deal whole units like cards, so that each part has its share of every class.
    stratum = np.empty(unit.max() + 1, dtype=int)
    stratum[unit] = one.kind.strata(one.truth)
    order = np.lexsort((np.random.PCG64(0).random_raw(len(stratum)), stratum))
    return (np.argsort(order) % _PARTS)[unit]
