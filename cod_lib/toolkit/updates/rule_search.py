"""Propose rules for where a value is high, by hill climbing over conditions on the columns."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from cod_lib.toolkit.updates.conditions import FEWEST_ROWS, Nominal, Ordered

_MOST_CONDITIONS = 3
_Fit = Callable[[np.ndarray, np.ndarray], np.ndarray]  # from slices' totals and counts to scores


class _Condition(NamedTuple):
    column: Ordered | Nominal
    chosen: np.ndarray  # for each of the column's bins
    cost: float


def winsorize(values: np.ndarray) -> np.ndarray:
    """Clipped at the 1st and 99th percentiles of the distinct values, and scaled to span 1."""
    low, high = np.quantile(np.unique(values), [0.01, 0.99], method="nearest")
    return values.clip(low, high) / (high - low or 1)


def propose_rules(
    columns: list[Ordered | Nominal],
    values: np.ndarray,
    groups: np.ndarray,
    most: int,
    above_zero: bool,
) -> list[str]:
    """The best rule, then the best for the rows that it leaves, and so on."""
    y, make_fit = winsorize(values), _excess_fit if above_zero else _two_rates_fit
    y = y if above_zero else (y - y.min()).clip(max=1)
    # Moulton's factor: a chance case looks stronger if both it and `y` go by group.
    shared = intraclass_correlation(y, groups) * (np.bincount(groups)[groups].mean() - 1)
    design_effects = {
        c: 1 + (shared and shared * intraclass_correlation(c.bins, groups)) for c in columns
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
    from scipy.special import entr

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
    design_effects: dict[Ordered | Nominal, float], y: np.ndarray, rows: np.ndarray, fit: _Fit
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
                sets, n_candidates = column.choices(
                    (total - count * kept_y.mean()) / np.sqrt(count + 1)
                )
                # The best of k useless conditions gains about log k.
                costs = design_effect * np.log(n_candidates * len(design_effects))
                scores = fit(sets @ total, sets @ count) - spent - costs
                if scores[i := scores.argmax()] > best_score + 1e-6:
                    best, best_score = [*rule, _Condition(column, sets[i], costs[i])], scores[i]
    return best


def intraclass_correlation(values: np.ndarray, groups: np.ndarray) -> float:
    """The correlation between two rows of one group."""
    centred, sizes = values - values.mean(), np.bincount(groups)
    products = np.sum(np.bincount(groups, centred) ** 2) - centred @ centred
    scale = centred.var() * (sizes @ (sizes - 1))
    return float(np.clip(products / scale, 0, 1)) if scale else 0.0
