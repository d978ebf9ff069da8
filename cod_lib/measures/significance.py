"""Which differences in quality are more than chance."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr, ndtri, stdtr

from cod_lib.core import HeldOut, InputError, Label, by_pair, positive_classes, require_truth
from cod_lib.measures.pairs import ratio
from cod_lib.measures.scores import estimate_scores, lacks_usable_folds
from cod_lib.measures.uncertainty import ALPHA, Estimate, independent_units, training_size

_DRAWS = 4000


def p_of_being_best(scores: Estimate, higher_is_better: bool = True) -> np.ndarray:
    """For each model, the level at which it leaves Hansen, Lunde and Nason's model confidence set.

    The model that is most clearly behind another goes first, and so on among the rest. If all are
    equally good, the chance that any gets a p under 0.05 is 0.05.
    """
    sign, left = 1 if higher_is_better else -1, list(range(len(scores.value)))
    behind = np.ones((len(left), len(left)))
    for model in left:
        ahead = np.flatnonzero(sign * scores.value > sign * scores.value[model])
        behind[model, ahead] = scores[[*ahead, model]].minus(-1).p[:-1]
    steps = []
    while len(left) > 1:
        least = behind[np.ix_(left, left)].min(axis=1)
        steps.append((left.pop(least.argmin()), list(left), least.min()))
    return _step_down(scores, steps)


def p_against(scores: Estimate, rival: int) -> np.ndarray:
    """For each model, the p of its difference from one rival, allowing for their number."""
    p = scores.minus(rival).p
    return _step_down(scores, [(n, [rival], p[n]) for n in np.argsort(p) if n != rival])


@np.errstate(all="ignore")
def _step_down(scores: Estimate, steps: list[tuple]) -> np.ndarray:
    """Each step has a model, its rivals, and its least p against one of those.

    That is set against the largest t that chance gives among the pairs of this and the later steps.
    """
    # Normal noise with the scores' own covariance, a row per model.
    factor = np.transpose(np.linalg.qr(np.nan_to_num(scores.influence, posinf=0, neginf=0), "r"))
    noise = factor @ np.random.default_rng(0).normal(size=(factor.shape[1], _DRAWS))
    largest, pairs, adjusted = np.zeros(_DRAWS), 0, np.ones(len(factor))
    # A p so small that no draw could reach it needs none, and nor do any before it.
    needs_draws = np.maximum.accumulate([p for *_, p in steps]) * len(factor) ** 2 * _DRAWS > 1
    for (model, rivals, p), is_drawn in zip(steps[::-1], needs_draws[::-1], strict=True):
        pairs, rivals = pairs + len(rivals), rivals if is_drawn else rivals[:1]
        spread = np.linalg.norm(factor[rivals] - factor[model], axis=1, keepdims=True)
        is_copy = spread <= 1e-9 * np.linalg.norm(factor[model])
        t = np.abs(noise[rivals] - noise[model]) / np.where(is_copy, np.inf, spread)
        largest = np.fmax(largest, np.fmax.reduce(t))
        by_chance = (1 + np.sum(largest >= -ndtri(p / 2))) / (1 + _DRAWS)
        adjusted[model] = np.clip(by_chance, p, p * pairs)  # it lies between these exactly
    order = [model for model, *_ in steps]
    adjusted[order] = np.maximum.accumulate(adjusted[order])
    return adjusted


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
        The predictions. With them it knows the size of the training sets, and tests a single test
        set by its cases, just as the ranking does.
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
        wide = rows.pivot(index=["repeat", "fold"], columns="algorithm", values="value")
        wide, task = wide[rows["algorithm"].unique()], tasks and tasks[name]
        if task and lacks_usable_folds(task):
            found = estimate_scores({name: task.only(list(wide))}, [metric], labels)[metric]
            gaps = map(found.minus, range(wide.shape[1]))
            tests = [(gap.value, ratio(gap.value, gap.error), gap.p) for gap in gaps]
        else:
            folds = rows.groupby("repeat")["fold"].nunique().max()
            tested = np.sum(task.fold >= 0) / len(wide) if task else 1
            trained = training_size(task) if task else folds - 1
            tests = [_corrected_t(wide, model, tested / (trained or np.nan)) for model in wide]
        matrices = zip(["difference", "t", "p"], np.transpose(tests, (1, 2, 0)), strict=True)
        table = pd.DataFrame({k: by_pair(pd.DataFrame(v, wide.columns)) for k, v in matrices})
        tables[name] = table.assign(p_holm=holm(table["p"]), metric=metric)
    return pd.concat(tables, names=["task", "a", "b"])


@np.errstate(all="ignore")
def _corrected_t(scores: pd.DataFrame, other: str, test_to_train: float) -> tuple:
    """Training sets overlap, so Nadeau and Bengio add n_test / n_train to the usual 1 / n."""
    gaps, rounding = scores.sub(scores[other], axis=0), 1e-12 * scores.abs().median()
    mean, n = scores.mean() - scores[other].mean(), gaps.count()
    error = gaps.std() * np.sqrt(1 / n + test_to_train)
    t = (mean / error.mask(error <= rounding, 0)).mask((mean.abs() <= rounding) & error.notna(), 0)
    # A few folds can show the very same difference by chance. The sign test says how easily.
    p = np.where(np.isinf(t), 2 * 0.5**n, 2 * stdtr(n - 1, -t.abs()))
    return mean, t.mask(np.isinf(mean), mean), np.where(np.isinf(mean), 0, p)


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
