"""Which differences in accuracy are more than chance."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut
from cod_lib.measures.averages import by_pair

ALPHA = 0.05


def mcnemar(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """McNemar's exact test for each task and pair.

    It takes the first repeat only: the others reuse the same patterns, and add no evidence.
    """
    from scipy.stats import binom

    tables = {}
    for name, task in tasks.items():
        right = task.predicted[0] == task.truth
        counts = [np.count_nonzero(row & ~right, axis=1) for row in right]
        alone = pd.DataFrame(counts, task.algorithms, task.algorithms)
        tables[name] = pd.DataFrame(
            {"only_a_right": by_pair(alone), "only_b_right": by_pair(alone.T)}
        )
    table = pd.concat(tables, names=["task"])
    return table.assign(p=np.minimum(1, 2 * binom.cdf(table.min(axis=1), table.sum(axis=1), 0.5)))


def corrected_t_test(differences: Any, folds: int) -> tuple[float, float]:
    """t and two-sided p for the differences between two models on the same folds.

    Training folds overlap, so the variance of the mean is not s²/n. Nadeau and Bengio add the
    ratio of test to training size to 1/n, which in cross-validation is 1 / (folds − 1).
    """
    from scipy.special import stdtr

    differences = np.asarray(differences, dtype=float)
    differences = differences[~np.isnan(differences)]
    if len(differences) < 2 or folds < 2:  # with one fold, the size of training is unknown
        return np.nan, np.nan
    mean = differences.mean()
    variance = differences.var(ddof=1) * (1 / len(differences) + 1 / (folds - 1))
    if variance < 1e-24:  # the same difference on every fold
        return (0.0, 1.0) if abs(mean) < 1e-12 else (float(np.copysign(np.inf, mean)), 0.0)
    t = mean / np.sqrt(variance)
    return float(t), float(2 * stdtr(len(differences) - 1, -abs(t)))


def holm(p: pd.Series) -> pd.Series:
    """p-values raised so that the chance of any false alarm among them stays at their level."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def paired_tests(scores: pd.DataFrame, metric: str = "accuracy") -> pd.DataFrame:
    """From `fold_scores`: the corrected t-test for every pair, with Holm's within each task."""
    tables = {}
    for task, rows in scores[scores["metric"] == metric].groupby("task", sort=False):
        wide = rows.pivot(index=["repeat", "fold"], columns="algorithm", values="value")
        values = {name: wide[name].to_numpy() for name in rows["algorithm"].unique()}
        folds = rows.groupby("repeat")["fold"].nunique().max()
        tests = {
            (a, b): corrected_t_test(values[a] - values[b], folds)
            for a, b in combinations(values, 2)
        }
        table = pd.DataFrame(tests.values(), pd.MultiIndex.from_tuples(tests), ["t", "p"])
        means = wide.mean().to_dict()
        table.insert(0, "difference", [means[a] - means[b] for a, b in tests])
        tables[task] = table.assign(p_holm=holm(table["p"]))
    return pd.concat(tables, names=["task", "a", "b"])


@dataclass(frozen=True, eq=False)
class Ranking:
    mean_ranks: pd.Series  # 1 is the best, and comes first
    tasks: int
    statistic: float  # Friedman's χ², corrected for ties
    p: float
    critical_difference: float  # Nemenyi's: mean ranks that differ by more, really differ

    def cliques(self) -> list[list[str]]:
        """The largest runs of algorithms among which no difference is significant."""
        ranks = self.mean_ranks
        if not self.p < ALPHA:  # Nemenyi's test only follows a significant Friedman test
            return [list(ranks.index)]
        runs = [list(ranks.index[ranks.between(r, r + self.critical_difference)]) for r in ranks]
        longest = {run[-1]: run for run in reversed(runs) if len(run) > 1}
        return list(longest.values())[::-1]


def rank_algorithms(means: pd.DataFrame, higher_is_better: bool = True) -> Ranking:
    """Friedman's and Nemenyi's tests, from a row per task. They need three algorithms."""
    from scipy.stats import friedmanchisquare, studentized_range

    # Equal scores must tie, even if they were summed in another order.
    ranks = means.dropna().round(12).rank(axis=1, ascending=not higher_is_better)
    tasks, algorithms = ranks.shape
    all_tied = (ranks.nunique(axis=1) == 1).all()
    statistic, p = (0.0, 1.0) if all_tied else friedmanchisquare(*ranks.to_numpy().T)
    q = studentized_range.ppf(1 - ALPHA, algorithms, np.inf) / np.sqrt(2)
    difference = q * np.sqrt(algorithms * (algorithms + 1) / (6 * tasks))
    return Ranking(ranks.mean().sort_values(kind="stable"), tasks, statistic, p, difference)
