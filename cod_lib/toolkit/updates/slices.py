"""Short rules for where a value is high, found in half of the rows and validated on the rest."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.measures.uncertainty import wilson_interval
from cod_lib.toolkit.updates.conditions import FEWEST_ROWS, Nominal, Ordered, binned_columns

_MOST_CONDITIONS = 3
_FEWEST_GROUPS = 3
_COLUMNS = {"rule": str, "size": int, "rate": float, "low": float, "high": float, "strength": float}


class _Condition(NamedTuple):
    column: Ordered | Nominal
    chosen: np.ndarray  # for each of the column's bins
    cost: float


def find_slices(
    about: pd.DataFrame,
    values: np.ndarray,
    groups: np.ndarray | None = None,
    most: int = 3,
    *,
    alpha: float = 0.05,
) -> pd.DataFrame:
    """Up to `most` rules for `about.query` under which the mean of `values` is above the rest's.

    `size` counts all rows. `rate`, its 95% interval and `strength` (a z score) come from rows that
    did not choose the rule. If the values are spread evenly, the table is empty but for a chance
    of about `alpha`. Rows of one group stay on one side, and may depend on each other.
    """
    known = np.isfinite(values := np.asarray(values, dtype=float))
    return SliceFinder(about, groups, known).find(values, most, alpha)


class SliceFinder:
    """The halves and the bins, which serve any number of searches in one table."""

    def __init__(self, about: pd.DataFrame, groups: np.ndarray | None, known: Any = True) -> None:
        self.groups = np.arange(len(about)) if groups is None else pd.factorize(groups)[0]
        shuffle = np.random.default_rng(0).permutation(len(about) and self.groups.max() + 1)
        is_discovery = shuffle[self.groups] % 2 > 0
        self.halves = np.flatnonzero(known & is_discovery), np.flatnonzero(known & ~is_discovery)
        is_enough = min(map(len, self.halves)) >= 2 * FEWEST_ROWS
        self.columns = list(binned_columns(about, self.halves[0])) if is_enough else []
        self.select = lru_cache(256)(
            lambda rule: about.eval(rule).to_numpy(dtype=bool, na_value=False)
        )

    def find(self, values: np.ndarray, most: int = 3, alpha: float = 0.05) -> pd.DataFrame:
        from scipy.special import ndtri

        (discovery, validation), groups, columns = self.halves, self.groups, self.columns
        found: list[tuple] = []
        if not columns:
            return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
        rules = _propose_rules(columns, _winsorized(values[discovery]), groups[discovery], most)
        selects = {rule: self.select(rule) for rule in rules}
        inside = {rule: selected[validation] for rule, selected in selects.items()}
        values, groups = values[validation], groups[validation]
        winsorized, needed = _winsorized(values), -ndtri(alpha / max(len(rules), 1))
        strength = {rule: _z_score(winsorized, inside[rule], groups) for rule in rules}
        left = np.ones(len(values), dtype=bool)
        for rule in sorted(rules, key=lambda rule: -strength[rule]):
            rows = inside[rule]
            if strength[rule] < needed or values[rows].mean() <= values.mean():
                continue
            # It may not lie mostly in or around a stronger slice, nor owe its strength to one.
            nested = any(_nested(rows, inside[stronger]) for stronger, *_ in found)
            if not nested and _z_score(winsorized[left], rows[left], groups[left]) >= needed:
                interval = _interval(values, rows, groups)
                found.append((rule, selects[rule].sum(), *interval, strength[rule]))
                left &= ~rows
        return pd.DataFrame(found, columns=list(_COLUMNS)).astype(_COLUMNS)


def _nested(a: np.ndarray, b: np.ndarray) -> bool:
    return bool(np.sum(a & b) > min(a.sum(), b.sum()) / 2)


def _winsorized(values: np.ndarray) -> np.ndarray:
    """Clipped at the 1st and 99th percentiles of the distinct values, and scaled from 0 to 1."""
    low, high = np.quantile(np.unique(values), [0.01, 0.99], method="nearest")
    return (values.clip(low, high) - low) / (high - low or 1)


def _propose_rules(
    columns: list[Ordered | Nominal], y: np.ndarray, groups: np.ndarray, most: int
) -> list[str]:
    """The best rule, then the best for the rows that it leaves, and so on."""
    # Moulton's factor: a chance pattern looks stronger if both it and `y` go by group.
    shared = _intraclass_correlation(y, groups) * (np.bincount(groups)[groups].mean() - 1)
    design_effects = {
        c: 1 + (shared and shared * _intraclass_correlation(c.bins, groups)) for c in columns
    }
    rules: list[str] = []
    left = np.arange(len(y))
    while len(rules) < most and np.ptp(y[left]) and (rule := _hill_climb(design_effects, y, left)):
        rule.sort(key=lambda c: (columns.index(c.column), c.chosen[0]))  # a range reads upwards
        rules.append(" and ".join(column.write(chosen) for column, chosen, _ in rule))
        left = np.setdiff1d(left, _select(rule, left), assume_unique=True)
    return rules


def _select(rule: list[_Condition], rows: np.ndarray) -> np.ndarray:
    for column, chosen, _ in rule:
        rows = rows[chosen[column.bins[rows]]]
    return rows


def _hill_climb(
    design_effects: dict[Ordered | Nominal, float], y: np.ndarray, rows: np.ndarray
) -> list[_Condition]:
    """Add, replace or drop one condition at a time, while the fit gains more than that costs."""
    from scipy.special import entr

    def loss(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        rate = np.clip(total / np.maximum(count, 1), 0, 1)
        return count * (entr(rate) + entr(1 - rate))

    n, whole, mean = len(rows), y[rows].sum(), y[rows].mean()
    dispersion = y[rows].var() / (mean * (1 - mean))  # 1 for values that are all 0 or 1

    def fit(total: np.ndarray, count: np.ndarray) -> np.ndarray:
        """The log likelihood of one rate inside and a lower one outside."""
        allowed = (count >= FEWEST_ROWS) & (count <= n - FEWEST_ROWS) & (total > mean * count)
        losses = loss(total, count) + loss(whole - total, n - count)
        return np.where(allowed, -losses / dispersion, -np.inf)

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
                sets, n_candidates = column.choices(
                    (total - count * kept_y.mean()) / np.sqrt(count + 1)
                )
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


def _jackknife(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """How far the mean of `rows` falls without each group."""
    centred = np.where(rows, values - values[rows].mean(), 0)
    return np.bincount(groups, centred) / (rows.sum() - np.bincount(groups, rows))


def _effective_sample_size(groups: np.ndarray) -> float:
    """Kish's: a few large groups among small ones count as few."""
    return len(groups) ** 2 / (float(np.sum(np.bincount(groups) ** 2)) or 1)


def _z_score(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> float:
    """The evidence that `rows` have a higher mean than the others, as a normal deviate."""
    from scipy.special import ndtri, stdtr

    fewest = min(_effective_sample_size(groups[rows]), _effective_sample_size(groups[~rows]))
    if fewest < _FEWEST_GROUPS or not np.ptp(values):
        return -np.inf
    weights, correlation = (
        np.where(rows, 1 / rows.sum(), -1 / np.sum(~rows)),
        _intraclass_correlation(values, groups),
    )
    spread = (1 - correlation) * weights @ weights + correlation * np.sum(
        np.bincount(groups, weights) ** 2
    )
    separate = np.sum((_jackknife(values, rows, groups) - _jackknife(values, ~rows, groups)) ** 2)
    # A pooled variance is too small when the long tail is upward, separate ones when downward.
    ratio = weights @ values / np.sqrt(max(values.var() * spread, separate))
    # Far out the t distribution's tail underflows, and there it is nearly normal.
    return float(min(-ndtri(stdtr(fewest - 1, -ratio)), ratio))


def _interval(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean, and Wilson's interval on the values' range, for the effective sample size."""
    from scipy.special import stdtrit

    least, span, number = values.min(), np.ptp(values), _effective_sample_size(groups[rows])
    y = (values - least) / span
    p, variance = y[rows].mean(), np.sum(_jackknife(y, rows, groups) ** 2)
    n = p * (1 - p) / variance if np.ptp(y[rows]) and variance > 1e-30 else number
    return least + span * np.array([p, *wilson_interval(p, n, stdtrit(number - 1, 0.975))])
