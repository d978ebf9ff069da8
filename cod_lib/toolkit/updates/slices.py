"""Short rules for where a value is high, found in half of the rows and validated on the rest."""

from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.measures.uncertainty import wilson_interval
from cod_lib.toolkit.updates.conditions import FEWEST_ROWS, binned_columns
from cod_lib.toolkit.updates.rule_search import intraclass_correlation, propose_rules, winsorize

_FEWEST_GROUPS = 3
_COLUMNS = {"rule": str, "size": int, "rate": float, "low": float, "high": float, "strength": float}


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
        self.groups = np.arange(len(about)) if groups is None else pd.factorize(groups)[0]
        shuffle = np.random.default_rng(0).permutation(len(about) and self.groups.max() + 1)
        is_discovery = shuffle[self.groups] % 2 > 0
        self.halves = np.flatnonzero(known & is_discovery), np.flatnonzero(known & ~is_discovery)
        is_enough = min(map(len, self.halves)) >= 2 * FEWEST_ROWS
        self.columns = list(binned_columns(about, self.halves[0])) if is_enough else []
        self.select = lru_cache(256)(
            lambda rule: about.eval(rule).to_numpy(dtype=bool, na_value=False)
        )

    def find(
        self, values: np.ndarray, most: int = 3, alpha: float = 0.05, above_zero: bool = False
    ) -> pd.DataFrame:
        """As `find_slices`. With `above_zero`, a slice's mean must be shown to exceed 0 too."""
        from scipy.special import ndtri

        (discovery, validation), groups, columns = self.halves, self.groups, self.columns
        found: list[tuple] = []
        if not columns:
            return pd.DataFrame(columns=list(_COLUMNS)).astype(_COLUMNS)
        rules = propose_rules(columns, values[discovery], groups[discovery], most, above_zero)
        selects = {rule: self.select(rule) for rule in rules}
        inside = {rule: selected[validation] for rule, selected in selects.items()}
        values, groups = values[validation], groups[validation]
        winsorized, needed = winsorize(values), -ndtri(alpha / max(len(rules), 1))
        strength = {rule: _z_score(winsorized, inside[rule], groups) for rule in rules}
        everyone, left = np.ones((2, len(values)), dtype=bool)

        def is_confirmed(rows: np.ndarray, among: np.ndarray) -> bool:
            is_above_rest = _z_score(winsorized[among], rows[among], groups[among]) >= needed
            own = rows & among
            return is_above_rest and (
                not above_zero or _z_over_zero(winsorized[own], groups[own]) >= needed
            )

        for rule in sorted(rules, key=lambda rule: -strength[rule]):
            rows = inside[rule]
            if not is_confirmed(rows, everyone) or values[rows].mean() <= values.mean():
                continue
            # It may not lie mostly in or around a stronger slice, nor owe its strength to one.
            nested = any(_nested(rows, inside[stronger]) for stronger, *_ in found)
            if not nested and is_confirmed(rows, left):
                interval = _interval(values, rows, groups)
                found.append((rule, selects[rule].sum(), *interval, strength[rule]))
                left &= ~rows
        return pd.DataFrame(found, columns=list(_COLUMNS)).astype(_COLUMNS)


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
    from scipy.special import ndtri, stdtr

    fewest = min(_effective_sample_size(groups[rows]), _effective_sample_size(groups[~rows]))
    if fewest < _FEWEST_GROUPS or not np.ptp(values):
        return -np.inf
    weights, correlation = (
        np.where(rows, 1 / rows.sum(), -1 / np.sum(~rows)),
        intraclass_correlation(values, groups),
    )
    spread = (1 - correlation) * weights @ weights + correlation * np.sum(
        np.bincount(groups, weights) ** 2
    )
    separate = np.sum((_jackknife(values, rows, groups) - _jackknife(values, ~rows, groups)) ** 2)
    # A pooled variance is too small when the long tail is upward, separate ones when downward.
    ratio = weights @ values / np.sqrt(max(values.var() * spread, separate))
    # Far out the t distribution's tail underflows, and there it is nearly normal.
    return float(min(-ndtri(stdtr(fewest - 1, -ratio)), ratio))


def _z_over_zero(values: np.ndarray, groups: np.ndarray) -> float:
    """The evidence that the mean is above 0. For values of −1, 0 and 1 it is McNemar's."""
    sums = np.bincount(groups, values)
    return float(sums.sum() / (np.sqrt(sums @ sums) or 1))


def _interval(values: np.ndarray, rows: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The mean, and Wilson's interval on the values' range, for the effective sample size."""
    from scipy.special import stdtrit

    least, span, number = values.min(), np.ptp(values), _effective_sample_size(groups[rows])
    y = (values - least) / span
    p, variance = y[rows].mean(), np.sum(_jackknife(y, rows, groups) ** 2)
    n = p * (1 - p) / variance if np.ptp(y[rows]) and variance > 1e-30 else number
    return least + span * np.array([p, *wilson_interval(p, n, stdtrit(number - 1, 0.975))])
