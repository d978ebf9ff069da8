"""Replay the search for a good algorithm on tasks that the advice has not seen."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd

from cod_lib.core import InputError, mean_over_tasks
from cod_lib.measures.uncertainty import over_tasks
from cod_lib.toolkit.what_next.suggestions import PastResults, forecast, scenarios

# From the accuracies of those tried, by name, and the past tasks: the algorithm to try next.
Strategy = Callable[[pd.Series, PastResults], str]
# A hidden task, its accuracies, and what may be known without it.
Case = tuple[str, np.ndarray, PastResults]

MEAN_RANK, OURS = "By mean rank", "cod next"


def _best_untried(promise: np.ndarray, tried: pd.Series, past: PastResults) -> str:
    best_first, done = np.argsort(-promise, kind="stable"), tried.index.tolist()
    return next(past.names[n] for n in best_first if past.names[n] not in done)


def _at_random(tried: pd.Series, past: PastResults) -> str:
    seed = crc32(repr(tried.to_dict()).encode())  # so that runs repeat
    return _best_untried(np.random.default_rng(seed).random(len(past.names)), tried, past)


def _nearest_to_best(tried: pd.Series, past: PastResults) -> str:
    best = past.names.index(tried.index[tried.to_numpy().argmax()])
    return _best_untried(-past.distances[best], tried, past)


def _by_mean_rank(tried: pd.Series, past: PastResults) -> str:
    return _best_untried(-past.mean_rank.to_numpy(), tried, past)


def _by_forecast(tried: pd.Series, past: PastResults, use_cod: bool = True) -> str:
    return _best_untried(scenarios(tried, past, use_cod).mean(axis=0), tried, past)


STRATEGIES: dict[str, Strategy] = {
    "At random": _at_random,
    "Nearest by COD to the best so far": _nearest_to_best,
    MEAN_RANK: _by_mean_rank,
    "cod next without COD": partial(_by_forecast, use_cod=False),
    OURS: _by_forecast,
}


def leave_one_task_out(
    accuracies: pd.DataFrame, by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str]
) -> Iterator[Case]:
    """Hide each dataset in turn, to test a strategy on it.

    Parameters
    ----------
    accuracies : DataFrame
        A row per dataset and a column per algorithm.
    by_task : mapping of str to DataFrame
        Each dataset's COD matrix, as from `task_cod`.
    same_as : mapping of str to str
        For each dataset that repeats another's cases, that other one, as from `paper.duplicates`.

    Yields
    ------
    tuple of str, ndarray and PastResults
        A dataset's name, its accuracies, and what is known without it and its duplicates.
    """
    names = accuracies.columns.astype(object)  # which strategies look up much faster
    accuracies = accuracies.set_axis(names, axis=1)
    for task in accuracies.index:
        others = [t for t in accuracies.index if same_as.get(t, t) != same_as.get(task, task)]
        cod = mean_over_tasks({t: by_task[t] for t in others}).loc[names, names]
        cod = pd.DataFrame(cod.to_numpy(), names, names)
        yield task, accuracies.loc[task].to_numpy(), PastResults(accuracies.loc[others], cod)


def regrets(
    cases: list[Case], tries: int = 5, strategies: Mapping[str, Strategy] | None = None
) -> pd.DataFrame:
    """Replay each strategy's search for a good algorithm, and measure its regret.

    Regret is the accuracy of the best of all minus that of the best tried, as a mean over starting
    from each algorithm in turn.

    Parameters
    ----------
    cases : list
        The hidden datasets, from `leave_one_task_out`.
    tries : int
        How many further tries to follow.
    strategies : mapping of str to callable, optional
        Each takes a Series of the accuracies so far and the `PastResults`, and returns the name to
        try next. By default `STRATEGIES`.

    Returns
    -------
    DataFrame
        A row per `strategy` and `task`, and a column per number of further tries.
    """
    rows = {}
    for name, strategy in (strategies or STRATEGIES).items():
        for task, truth, past in cases:
            searches = [_search(strategy, truth, past, start, tries) for start in range(len(truth))]
            rows[name, task] = np.mean(truth.max() - np.array(searches), axis=0)
    index = pd.MultiIndex.from_tuples(rows, names=["strategy", "task"])
    return pd.DataFrame(rows.values(), index, range(1, tries + 1))


def _search(
    strategy: Strategy, truth: np.ndarray, past: PastResults, start: int, tries: int
) -> list[float]:
    """The best accuracy found after each further try."""
    names, at, best = past.names, [start], []
    for _ in range(tries):
        if len(at) < len(names):
            tried = [names[n] for n in at]
            choice = strategy(pd.Series(truth[at], pd.Index(tried, dtype=object), copy=False), past)
            if not isinstance(choice, Hashable) or choice not in names or choice in tried:
                raise InputError(
                    f"A strategy must return the name of one untried algorithm. After "
                    f"{tried}, one returned {choice!r:.60}."
                )
            at.append(names.index(choice))
        best.append(truth[at].max())
    return best


def summarise_regrets(table: pd.DataFrame, same_as: Mapping[str, str]) -> pd.DataFrame:
    """Average the regrets, with 95% confidence intervals for datasets like these.

    Parameters
    ----------
    table : DataFrame
        From `regrets`, with at least three tries and the strategy "By mean rank".
    same_as : mapping of str to str
        For each dataset that repeats another's cases, that other one, as from `paper.duplicates`.

    Returns
    -------
    DataFrame
        A row per strategy, with the mean regret after each try, and `early`, the mean over one to
        three tries. `saving` is the share of mean rank's early regret that it avoids. Those two
        have intervals as `NAME_low` and `NAME_high`, which are NaN with under five datasets.
    """
    early = table[[1, 2, 3]].mean(axis=1).unstack("strategy", sort=False)
    if MEAN_RANK not in early:
        raise InputError(f"Savings are measured against {MEAN_RANK!r}, so keep that strategy.")
    means = over_tasks(dict(early.iterrows()), same_as)
    excess = means.minus(list(early).index(MEAN_RANK)).table(early.columns)
    saving = (-excess[["mean", "high", "low"]] / (early[MEAN_RANK].mean() or np.nan)).clip(upper=1)
    parts = {"early": means.table(early.columns, (0, np.inf)), "saving": saving}
    named = [own.set_axis([n, f"{n}_low", f"{n}_high"], axis=1) for n, own in parts.items()]
    return table.groupby("strategy", sort=False).mean().join(named)


def coverage(cases: list[Case], baselines: Mapping[str, float] | None = None) -> float:
    """Measure how often an accuracy falls in its forecast's range, after two random tries.

    Parameters
    ----------
    cases : list
        The hidden datasets, from `leave_one_task_out`.
    baselines : mapping of str to float, optional
        Each dataset's baseline. Accuracies below it count as it, as in `suggest`.

    Returns
    -------
    float
        The share of the forecasts whose range held, which should be 0.8.
    """
    random, inside = np.random.default_rng(0), []
    for task, truth, past in cases:
        baseline = baselines[task] if baselines else 0
        actual = pd.Series(truth, past.cod.columns).clip(lower=baseline)
        for _ in range(10):
            tried = actual.iloc[random.choice(len(truth), 2, replace=False)]
            table = forecast(tried, past, baseline).drop(tried.index)
            inside += list(actual[table.index].between(table["low"] - 1e-9, table["high"] + 1e-9))
    return float(np.mean(inside))
