"""Which differences in quality are more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from cod_lib.core.averages import by_pair
from cod_lib.core.held_out import HeldOut
from cod_lib.experiment.classes import Label, positive_classes
from cod_lib.measures.uncertainty import (
    MetricEstimate,
    combine_tasks,
    estimate_metrics,
    needs_bootstrap,
)

ALPHA = 0.05


def mcnemar(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """McNemar's exact test for each task and pair.

    It takes the first repeat only: the others reuse the same patterns, and add no evidence.
    """
    tables = {}
    for name, task in tasks.items():
        one = task.repeat(0)
        right = one.predicted[0] == one.truth
        counts = [np.count_nonzero(row & ~right, axis=1) for row in right]
        alone = pd.DataFrame(counts, task.algorithms, task.algorithms)
        tables[name] = pd.DataFrame(
            {"only_a_right": by_pair(alone), "only_b_right": by_pair(alone.T)}
        )
    table = pd.concat(tables, names=["task"])
    return table.assign(p=sign_test(table["only_a_right"], table["only_b_right"]))


def sign_test(wins: np.ndarray, losses: np.ndarray) -> np.ndarray:
    """The exact two-sided p for a fair coin."""
    from scipy.special import bdtr

    return np.minimum(1, 2 * bdtr(np.minimum(wins, losses), wins + losses, 0.5))


def tests_against(
    model: str, tasks: Sequence[HeldOut], estimates: Sequence[MetricEstimate], metric: str
) -> pd.DataFrame:
    """Each model's difference from `model`, paired on folds or on patterns."""
    table = combine_tasks(estimates, less=model)
    if metric == "accuracy" and len(tasks) == 1 and estimates[0].is_bootstrap:
        # Resampling is too bold where only a handful of patterns tell two models apart.
        right = tasks[0].predicted[0] == tasks[0].truth
        its = right[tasks[0].algorithms.index(model)]
        exact = sign_test(*(np.count_nonzero(own, axis=1) for own in (right & ~its, its & ~right)))
        table["p"] = np.maximum(table["p"], exact)
    return table


def holm(p: pd.Series) -> pd.Series:
    """p-values raised so that the chance of any false alarm among them stays at their level."""
    ordered = p.dropna().sort_values()
    return (ordered * np.arange(len(ordered), 0, -1)).cummax().clip(upper=1).reindex(p.index)


def paired_tests(
    scores: pd.DataFrame,
    metric: str = "accuracy",
    tasks: Mapping[str, HeldOut] | None = None,
    positive: Label | None = None,
) -> pd.DataFrame:
    """From `fold_scores`: the corrected t-test for every pair, with Holm's within each task.

    Given the `tasks` too, a single test set is tested by resampling its patterns.
    """
    tables, labels = {}, positive_classes(tasks, positive) if tasks else {}
    for name, rows in scores[scores["metric"] == metric].groupby("task", sort=False):
        models, folds = (
            list(rows["algorithm"].unique()),
            rows.groupby("repeat")["fold"].nunique().max(),
        )
        if tasks and (folds == 1 or needs_bootstrap(tasks[name])):
            given, own = (
                [tasks[name]],
                estimate_metrics(tasks[name], [metric], labels[name])[metric],
            )
        else:
            wide = rows.pivot(index=["repeat", "fold"], columns="algorithm", values="value")
            given, own = [], MetricEstimate.of_folds(wide[models], test_share=1 / folds)
        tests = [tests_against(a, given, [own], metric)[n + 1 :] for n, a in enumerate(models)]
        table = pd.concat(tests, keys=models)
        table = pd.DataFrame(
            {"difference": 0 - table["mean"], "t": 0 - table["t"], "p": table["p"]}
        )
        tables[name] = table.assign(p_holm=holm(table["p"]), metric=metric)
    return pd.concat(tables, names=["task", "a", "b"])


@dataclass(frozen=True, eq=False)
class MeanRanks:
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


def rank_algorithms(means: pd.DataFrame, higher_is_better: bool = True) -> MeanRanks:
    """Friedman's and Nemenyi's tests, from a row per task. They need three algorithms."""
    from scipy.stats import friedmanchisquare, studentized_range

    # Equal scores must tie, even if they were summed in another order.
    ranks = means.dropna().round(12).rank(axis=1, ascending=not higher_is_better)
    tasks, algorithms = ranks.shape
    all_tied = (ranks.nunique(axis=1) == 1).all()
    statistic, p = (0.0, 1.0) if all_tied else friedmanchisquare(*ranks.to_numpy().T)
    q = studentized_range.ppf(1 - ALPHA, algorithms, np.inf) / np.sqrt(2)
    difference = q * np.sqrt(algorithms * (algorithms + 1) / (6 * tasks))
    return MeanRanks(ranks.mean().sort_values(kind="stable"), tasks, statistic, p, difference)
