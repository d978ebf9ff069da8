"""Which differences in quality are more than chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr

from cod_lib.core.averages import by_pair
from cod_lib.core.classes import Label, positive_classes
from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.core.prediction_types import Labels
from cod_lib.measures.estimates import MetricEstimate, combine_tasks, estimate_metrics, tested_share
from cod_lib.measures.metrics import KNOWN_METRICS
from cod_lib.measures.uncertainty import independent_units, lacks_usable_folds

ALPHA = 0.05


def mcnemar(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Test each pair's accuracies by McNemar's exact test, on each dataset.

    It takes the first repeat only: the others reuse the same cases, and add no evidence. If a
    dataset has groups, p is from the sign test on the groups.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.

    Returns
    -------
    DataFrame
        Indexed by `task`, `a` and `b`: the counts `only_a_right` and `only_b_right`, and `p`, with
        no correction for the number of tests.
    """
    require_truth(tasks, "McNemar's test")
    tables = {}
    for name, task in tasks.items():
        if not task.classes:
            raise InputError("McNemar's test is for classes. For numbers, see paired_tests.")
        one = task.repeat(0)
        by_case = pd.DataFrame(_wins(replace(one, groups=None)), task.algorithms, task.algorithms)
        p = pd.DataFrame(_sign_test(one), task.algorithms, task.algorithms)
        columns = {"only_a_right": by_case, "only_b_right": by_case.T, "p": p}
        tables[name] = pd.DataFrame({column: by_pair(own) for column, own in columns.items()})
    return pd.concat(tables, names=["task"])


def _wins(one: HeldOut) -> np.ndarray:
    """At [a, b], the cases or groups in which a is right more often than b."""
    right = one.predicted[0] == one.truth
    if one.groups is not None:
        right = np.array([np.bincount(independent_units(one), model) for model in right])
    return np.array([np.count_nonzero(model > right, axis=1) for model in right])


def _sign_test(one: HeldOut) -> np.ndarray:
    """The exact two-sided p for every pair."""
    wins = _wins(one)
    return np.minimum(1, 2 * bdtr(np.minimum(wins, wins.T), wins + wins.T, 0.5))


def compare_all_pairs(
    tasks: Sequence[HeldOut], estimates: Sequence[MetricEstimate], metric: str
) -> dict[str, pd.DataFrame]:
    """Matrices of the paired `mean` difference of each row from each column, its `t` and `p`."""
    models = estimates[0].mean.index
    against = [combine_tasks(estimates, less=model) for model in models]
    found = {
        key: np.array([test[key] for test in against]).T for key in ("mean", "margin", "t", "p")
    }
    if metric == "accuracy" and len(tasks) == 1 and estimates[0].is_jackknife:
        # A t-test is too bold where only a handful of cases tell two models apart.
        exact = _sign_test(tasks[0].repeat(0))
        is_mcnemars = tasks[0].groups is None and len(tasks[0].fold) == 1
        found["p"] = exact if is_mcnemars else np.maximum(found["p"], exact)
    elif len(tasks) == 1 and estimates[0].is_jackknife and _reads_only_labels(metric):
        # No permutation test of k differing answers can give a p under 2 / 2^k.
        one = tasks[0].repeat(0)
        differing = (Labels.distances(one.predicted[0]) * len(one.truth)).round()
        found["p"] = np.maximum(found["p"], np.minimum(1, 2 * 0.5**differing))
    return {key: pd.DataFrame(matrix, models, models) for key, matrix in found.items()}


def _reads_only_labels(metric: str) -> bool:
    return KNOWN_METRICS[metric].kind is Labels and not KNOWN_METRICS[metric].needs_scores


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
    """Test every pair of models on each dataset, by the corrected resampled t-test.

    Parameters
    ----------
    scores : DataFrame
        A row per score, as from `fold_scores`.
    metric : str
        The metric to compare.
    tasks : mapping of str to HeldOut, optional
        The predictions. With them it allows for cases that are only trained on, and tests a single
        test set by the jackknife, just as the ranking does.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.

    Returns
    -------
    DataFrame
        Indexed by `task`, `a` and `b`: the mean `difference` of a minus b, `t`, `p`, `p_holm` after
        Holm's correction within the dataset, and the `metric`.
    """
    tables, labels = {}, positive_classes(tasks, positive) if tasks else {}
    for name, rows in scores[scores["metric"] == metric].groupby("task", sort=False):
        given = [tasks[name]] if tasks else []
        if given and lacks_usable_folds(given[0]):
            estimate = estimate_metrics(given[0], [metric], labels[name])[metric]
        else:
            folds = rows.groupby("repeat")["fold"].nunique().max()
            wide = rows.pivot(index=["repeat", "fold"], columns="algorithm", values="value")
            share = tested_share(given[0]) if given else 1 / folds
            estimate = MetricEstimate.of_folds(wide[rows["algorithm"].unique()], share)
        tests = compare_all_pairs(given, [estimate], metric)
        columns = {"difference": tests["mean"], "t": tests["t"], "p": tests["p"]}
        table = pd.DataFrame({column: by_pair(own) for column, own in columns.items()})
        tables[name] = table.assign(p_holm=holm(table["p"]), metric=metric)
    return pd.concat(tables, names=["task", "a", "b"])


@dataclass(frozen=True, eq=False)
class MeanRanks:
    """The models' mean ranks over datasets: the result of `rank_algorithms`.

    Parameters
    ----------
    mean_ranks : Series
        1 is the best, and comes first.
    tasks : int
        The number of datasets.
    statistic, p : float
        Friedman's χ², corrected for ties, and its p-value.
    critical_difference : float
        By Nemenyi's test, mean ranks that differ by more than this differ significantly.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import measures
    >>> accuracy = pd.DataFrame({"a": [0.9, 0.8], "b": [0.7, 0.9], "c": [0.6, 0.5]})
    >>> measures.rank_algorithms(accuracy).mean_ranks.to_dict()
    {'a': 1.5, 'b': 1.5, 'c': 3.0}
    """

    mean_ranks: pd.Series
    tasks: int
    statistic: float
    p: float
    critical_difference: float

    def cliques(self) -> list[list[str]]:
        """Find the largest runs of models among which no difference is significant.

        Returns
        -------
        list of list of str
            Each run's models, in the order of their ranks.
        """
        ranks = self.mean_ranks
        if not self.p < ALPHA:  # Nemenyi's test only follows a significant Friedman test
            return [list(ranks.index)]
        runs = [list(ranks.index[ranks.between(r, r + self.critical_difference)]) for r in ranks]
        longest = {run[-1]: run for run in reversed(runs) if len(run) > 1}
        return list(longest.values())[::-1]


def rank_algorithms(means: pd.DataFrame, higher_is_better: bool = True) -> MeanRanks:
    """Rank three or more models across datasets, with Friedman's and Nemenyi's tests.

    Parameters
    ----------
    means : DataFrame
        A row per dataset and a column per model, as from `mean_scores`.
    higher_is_better : bool
        Whether a higher score is better.

    Returns
    -------
    MeanRanks
        With the `mean_ranks`, Friedman's `p` and the `critical_difference`.
    """
    from scipy.stats import friedmanchisquare, studentized_range

    # Equal scores must tie, even if they were summed in another order.
    ranks = means.dropna().round(12).rank(axis=1, ascending=not higher_is_better)
    tasks, algorithms = ranks.shape
    all_tied = (ranks.nunique(axis=1) == 1).all()
    statistic, p = (0.0, 1.0) if all_tied else friedmanchisquare(*ranks.to_numpy().T)
    q = studentized_range.ppf(1 - ALPHA, algorithms, np.inf) / np.sqrt(2)
    difference = q * np.sqrt(algorithms * (algorithms + 1) / (6 * tasks))
    return MeanRanks(ranks.mean().sort_values(kind="stable"), tasks, statistic, p, difference)
