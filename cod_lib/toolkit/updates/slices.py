"""Short rules for where a value is high, found in half of the rows and validated on the rest."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, lru_cache, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import entr, ndtri, stdtr

from cod_lib.measures.uncertainty import Estimate
from cod_lib.toolkit.updates import conditions
from cod_lib.toolkit.updates.conditions import FEWEST_ROWS, Nominal, Ordered, binned

_FEWEST_GROUPS = 3
_COLUMNS = {"rule": str, "size": int, "rate": float, "low": float, "high": float, "strength": float}
_MOST_CONDITIONS = _MOST_RULES = 3
_ALPHA_OF_HARM = 0.0125  # for the rules that are searched for, and again for the categories
_MOST_CHECKS = 20
_Column = Ordered | Nominal
_Fit = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from slices' totals and counts to scores


def find_slices(
    about: pd.DataFrame,
    values: np.ndarray,
    groups: np.ndarray | None = None,
    most: int = 3,
    *,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Find short rules for the cases where a value is higher than elsewhere.

    Rules are proposed on half of the cases, and confirmed on the held-out half.

    Parameters
    ----------
    about : DataFrame
        A row per case, with the columns that a rule may use.
    values : ndarray of shape (n_cases,)
        The value, such as 1 where two models differ and 0 elsewhere.
    groups : ndarray of shape (n_cases,), optional
        Each case's group. A group stays in one half, and its cases may depend on each other.
    most : int
        The most rules to find.
    alpha : float
        About the chance of finding any rule if the values are spread evenly.

    Returns
    -------
    DataFrame
        A row per `rule`, which is for `about.query`. `size` counts all its cases. Its mean `rate`,
        with a 95% confidence interval from `low` to `high`, and its `strength` (a z score) come
        from the held-out half.
    """
    known = np.isfinite(values := np.asarray(values, dtype=float))
    return SliceFinder(about, groups, known).find(values, most, alpha)


class SliceFinder:
    """The halves and the bins, which serve any number of searches in one table."""

    def __init__(self, about: pd.DataFrame, groups: np.ndarray | None, known: Any = True) -> None:
        self.has_groups = groups is not None
        self.groups = np.arange(len(about)) if groups is None else pd.factorize(groups)[0]
        shuffle = np.random.default_rng(0).permutation(len(about) and self.groups.max() + 1)
        is_discovery = shuffle[self.groups] % 2 > 0
        self.halves = np.flatnonzero(known & is_discovery), np.flatnonzero(known & ~is_discovery)
        is_enough = min(map(len, self.halves)) >= 2 * FEWEST_ROWS
        self.named = list(conditions.nameable_columns(about))
        each = (binned(name, column.iloc[self.halves[0]]) for _, name, column in self.named)
        self.columns = list(each) if is_enough else []
        self.select = lru_cache(256)(partial(conditions.selected, about))

    def find(self, values: np.ndarray, most: int = 3, alpha: float = 0.05) -> pd.DataFrame:
        """As `find_slices`."""
        (discovery, validation), groups, columns = self.halves, self.groups, self.columns
        found: list[tuple] = []
        if not columns:
            return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
        y = _winsorize(values[discovery])
        y = (y - y.min()).clip(max=1)
        rules = _propose_rules(columns, y, groups[discovery], most, _two_rates_fit)
        inside = {rule: self.select(rule)[validation] for rule in rules}
        values, groups = values[validation], groups[validation]
        winsorized, needed = _winsorize(values), -ndtri(alpha / max(len(rules), 1))
        strength = {rule: _z_score(winsorized, inside[rule], groups) for rule in rules}
        left = np.ones(len(values), dtype=bool)
        for rule in sorted(rules, key=lambda rule: -strength[rule]):
            rows = inside[rule]
            if strength[rule] < needed or values[rows].mean() <= values.mean():
                continue
            # It may not lie mostly in or around a stronger slice, nor owe its strength to one.
            nested = any(_nested(rows, inside[stronger]) for stronger, *_ in found)
            if nested or (found and _z_score(winsorized[left], rows[left], groups[left]) < needed):
                continue
            interval = _interval(values, rows, groups)
            found.append((rule, self.select(rule).sum(), *interval, strength[rule]))
            left &= ~rows
        return pd.DataFrame(found, columns=list(_COLUMNS)).astype(_COLUMNS)

    def harmed(
        self, rises: Sequence[np.ndarray], are_counted: bool, must_stand_out: bool, check: Callable
    ) -> list[tuple]:
        """The segments in which some loss rises, the worst first, as `check` describes them.

        `check` gets a rule and the rows that did not choose it, and may reject it with None.
        """
        rises = rises if are_counted else list(map(_winsorize, rises))
        candidates, held_out = list[tuple](), self.halves[1]

        def z_of(rise: np.ndarray, rows: np.ndarray) -> float:
            sums = np.bincount(self.groups[rows], rise[rows]) if self.has_groups else rise[rows]
            return _z_over_zero(sums, 0, are_counted)[0]

        for rise, rule, among, needed in self._candidates(rises, are_counted):
            if z_of(rise, rows := self.select(rule) & among) >= needed:
                # The scan statistic prefers the tighter rule, but another condition must earn it.
                inside = rise[held_out[rows[held_out]]]
                scan = inside.sum() / np.sqrt(max(len(inside), 1) * (rise @ rise))
                candidates.append((scan * 0.9 ** rule.count(" and "), rise, rule, among, needed))
        candidates.sort(key=lambda own: (-own[0], own[3].sum() < len(own[3])))
        found, taken = list[tuple](), list[np.ndarray]()
        for _, rise, rule, among, needed in candidates[:_MOST_CHECKS]:
            rows = self.select(rule)
            if len(found) == _MOST_RULES or any(_nested(rows, own) for own in taken):
                continue
            if taken and z_of(rise, rows & among & ~np.any(taken, axis=0)) < needed:
                continue  # it owes its loss to a worse segment
            if must_stand_out and _z_score(rise[among], rows[among], self.groups[among]) < needed:
                continue
            if described := check(rule, rows & among):
                found.append(described)
                taken.append(rows)
        return found

    def _candidates(self, rises: Sequence[np.ndarray], are_counted: bool) -> Iterator[tuple]:
        """Each has its loss, its rule, the rows that may test it, and the z that it needs.

        A category was named in advance, so all of its rows may.
        """
        discovery, everyone = self.halves[0], np.ones(len(self.groups), dtype=bool)
        held_out = np.bincount(self.halves[1], minlength=len(everyone)) > 0
        for rise in rises if self.columns else []:
            y, groups = rise[discovery], self.groups[discovery]
            rules = _propose_rules(self.columns, y, groups, _MOST_RULES, _excess_fit)
            for rule in rules:
                yield rise, rule, held_out, -ndtri(_ALPHA_OF_HARM / len(rules) / len(rises))
        needed = self.z_needed
        for column, is_testable in self.categories.values():
            for rise in rises:
                sums, bins = rise, column.bins
                if self.has_groups:
                    cells = pd.Series(rise).groupby([bins, self.groups]).sum()
                    sums, bins = cells.to_numpy(), cells.index.get_level_values(0).to_numpy()
                z = _z_over_zero(sums, bins, are_counted, len(is_testable)) * is_testable
                for number in np.argsort(-z)[: min(np.sum(z >= needed), _MOST_RULES)]:
                    yield rise, column.write(np.arange(len(z)) == number), everyone, needed

    @cached_property
    def categories(self) -> dict[Any, tuple[Nominal, np.ndarray]]:
        """By label, each such column on all the rows, and which of its bins are worth a test."""
        found = {}
        for label, name, values in self.named:
            if column := conditions.as_categories(name, values):
                bins, width = column.bins, len(column.labels) + 2
                if self.has_groups:
                    bins = pd.unique(self.groups * width + bins) % width
                sizes = np.bincount(bins, minlength=width)
                is_testable = (sizes >= FEWEST_ROWS) & (sizes < len(bins))
                is_testable[-2] = False  # the rare values
                found[label] = column, is_testable
        return found

    @property
    def searched(self) -> list[Any]:
        """The labels of the columns that can part off a segment that is large enough to test."""
        labels = [label for label, *_ in self.named]
        has_cut = dict(zip(labels, (bool(own.labels) for own in self.columns), strict=False))
        has_cut |= {label: own.any() for label, (_, own) in self.categories.items()}
        return [label for label in labels if has_cut.get(label)]

    @cached_property
    def z_needed(self) -> float:
        """For a category, with Bonferroni's correction for their number and for three losses."""
        tests = sum(own.sum() for _, own in self.categories.values())
        return float(-ndtri(_ALPHA_OF_HARM / max(tests, 1) / 3))

    @property
    def smallest(self) -> int:
        """The fewest rows or groups in which harm could be confirmed, if every answer broke."""
        return max(FEWEST_ROWS, int(self.z_needed**2) + 2) * (1 if self.categories else 2)


def _nested(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.sum(a & b) > min(a.sum(), b.sum()) / 2)


def _jackknife(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How far the mean of `rows` falls without each group."""
    centred = np.where(rows, values - values[rows].mean(), 0)
    return np.bincount(groups, centred) / (rows.sum() - np.bincount(groups, rows))


def _effective_sample_size(groups: np.ndarray) -> float:
    """Kish's: a few large groups among small ones count as few."""
    return len(groups) ** 2 / (float(np.sum(np.bincount(groups) ** 2)) or 1)


def _z_score(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> float:
    """The evidence that `rows` have a higher mean than the others, as a normal deviate."""
    fewest = min(_effective_sample_size(groups[rows]), _effective_sample_size(groups[~rows]))
    if fewest < _FEWEST_GROUPS or not np.ptp(values):
        return -np.inf
    weights = np.where(rows, 1 / rows.sum(), -1 / np.sum(~rows))
    correlation = _intraclass_correlation(values, groups)
    by_groups = np.sum(np.bincount(groups, weights) ** 2)
    spread = (1 - correlation) * weights @ weights + correlation * by_groups
    separate = np.sum((_jackknife(values, rows, groups) - _jackknife(values, ~rows, groups)) ** 2)
    # A pooled variance is too small when the long tail is upward, separate ones when downward.
    ratio = weights @ values / np.sqrt(max(values.var() * spread, separate))
    # Far out the t distribution's tail underflows, and there it is nearly normal.
    return float(min(-ndtri(stdtr(fewest - 1, -ratio)), ratio))


def _z_over_zero(sums: np.ndarray, bins: Any, are_counted: bool, width: int = 1) -> np.ndarray:
    """By bin, the evidence that its groups' sums are above 0. For −1, 0 and 1 it is McNemar's.

    One more error is added to the variance, so that a tiny but steady loss proves nothing.
    """
    bins = np.broadcast_to(bins, sums.shape)
    total, squares = (np.bincount(bins, own, width) for own in (sums, sums**2))
    return total / np.sqrt(squares + (are_counted or 1e-300))


def _interval(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean, and its interval within the range of the values."""
    own, limits = values[rows], (values.min(), values.max())
    influence = np.bincount(pd.factorize(groups[rows])[0], own - own.mean()) / len(own)
    mean = Estimate(own.mean(), influence, limits, 1 / len(own), is_share=True)
    return mean.table().to_numpy()[0]


class _Condition(NamedTuple):
    column: _Column
    chosen: np.ndarray  # for each of the column's bins
    cost: float


def _winsorize(values: np.ndarray) -> np.ndarray:
    """Clipped at the 1st and 99th percentiles of the distinct values, and scaled to span 1."""
    low, high = np.quantile(np.unique(values), [0.01, 0.99], method="nearest")
    return values.clip(low, high) / (high - low or 1)


def _propose_rules(
    columns: list[_Column], y: np.ndarray, groups: np.ndarray, most: int, make_fit: Callable
) -> list[str]:
    """The best rule, then the best for the rows that it leaves, and so on."""
    # Moulton's factor: a chance pattern looks stronger if both it and `y` go by group.
    shared = _intraclass_correlation(y, groups) * (np.bincount(groups)[groups].mean() - 1)
    design_effects = {
        c: 1 + (shared and shared * _intraclass_correlation(c.bins, groups)) for c in columns
    }
    rules: list[str] = []
    left = np.arange(len(y))
    while len(rules) < most and np.ptp(y[left]):
        if not (rule := _hill_climb(design_effects, y, left, make_fit(y[left]))):
            break
        rule.sort(key=lambda c: (columns.index(c.column), c.chosen[0]))  # a range reads upwards
        rules.append(" and ".join(column.write(chosen) for column, chosen, _ in rule))
        left = np.setdiff1d(left, _select(rule, left), assume_unique=True)
    return rules


def _select(rule: list[_Condition], rows: np.ndarray) -> np.ndarray:
    for column, chosen, _ in rule:
        rows = rows[chosen[column.bins[rows]]]
    return rows


def _two_rates_fit(y: np.ndarray) -> _Fit:
    """The log likelihood of one rate inside and a lower one outside, for `y` from 0 to 1."""

    def loss(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        rate = np.clip(total / np.maximum(count, 1), 0, 1)
        return count * (entr(rate) + entr(1 - rate))

    n, whole, mean = len(y), y.sum(), y.mean()
    dispersion = y.var() / (mean * (1 - mean))  # 1 for values that are all 0 or 1

    def fit(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        losses = loss(total, count) + loss(whole - total, n - count)
        return np.where(_is_allowed(total, count, n, mean), -losses / dispersion, -np.inf)

    return fit


def _excess_fit(y: np.ndarray) -> _Fit:
    """The log likelihood ratio of a mean inside that is above both 0 and the overall mean.

    This is the expectation-based scan statistic. A contrast with the rest would instead pick
    everything but the segment that gains most.
    """
    expected, variance = max(0, y.mean()), y.var()

    def fit(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        ratio = (total - expected * count) ** 2 / (2 * variance * np.maximum(count, 1))
        return np.where(_is_allowed(total, count, len(y), expected), ratio, -np.inf)

    return fit


def _is_allowed(total: np.ndarray, count: np.ndarray, n: int, least_mean: float) -> np.ndarray:
    return (count >= FEWEST_ROWS) & (count <= n - FEWEST_ROWS) & (total > least_mean * count)


def _hill_climb(
    design_effects: dict[_Column, float], y: np.ndarray, rows: np.ndarray, fit: _Fit
) -> list[_Condition]:
    """Add, replace or drop one condition at a time, while the fit gains more than that costs."""
    best: list[_Condition] = []
    best_score, before = -np.inf, None
    while best is not before:
        before = best
        shorter = [before[:i] + before[i + 1 :] for i in range(len(before)) if len(before) > 1]
        for rule in shorter + [before] * (len(before) < _MOST_CONDITIONS):
            kept, spent = _select(rule, rows), sum(condition.cost for condition in rule)
            kept_y = y[kept]
            if (score := float(fit(kept_y.sum(), np.array(len(kept)))) - spent) > best_score:
                best, best_score = rule, score
            for column, design_effect in design_effects.items():
                if isinstance(column, Nominal) and any(column is c.column for c in rule):
                    continue
                bins, width = column.bins[kept].astype(np.intp), len(column.labels) + 2
                count, total = np.bincount(bins, None, width), np.bincount(bins, kept_y, width)
                excess = (total - count * kept_y.mean()) / np.sqrt(count + 1)
                sets, n_candidates = column.choices(excess)
                # The best of k useless conditions gains about log k.
                costs = design_effect * np.log(n_candidates * len(design_effects))
                scores = fit(sets @ total, sets @ count) - spent - costs
                if scores[i := scores.argmax()] > best_score + 1e-6:
                    best, best_score = [*rule, _Condition(column, sets[i], costs[i])], scores[i]
    return best


def _intraclass_correlation(values: np.ndarray, groups: np.ndarray) -> float:
    """The correlation between two rows of one group."""
    centred, sizes = values - values.mean(), np.bincount(groups)
    products = np.sum(np.bincount(groups, centred) ** 2) - centred @ centred
    scale = centred.var() * (sizes @ (sizes - 1))
    return float(np.clip(products / scale, 0, 1)) if scale else 0.0
