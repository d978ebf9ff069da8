"""Replay the search for a good algorithm on tasks that the advice has not seen."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import partial
from zlib import crc32

import numpy as np
import pandas as pd

from cod_lib.core.averages import mean_over_tasks
from cod_lib.core.errors import InputError
from cod_lib.measures.pairs import ratio
from cod_lib.measures.uncertainty import (
    FEWEST_TASKS,
    confidence_interval,
    error_and_skewness,
    jackknife_deviations,
    jackknife_tasks,
)
from cod_lib.toolkit.what_next.forecasting import PastResults, forecast, scenarios

# From the accuracies of those tried, by name, and the past tasks: the algorithm to try next.
Strategy = Callable[[pd.Series, PastResults], str]
# A hidden task, its accuracies, and what may be known without it.
Case = tuple[str, np.ndarray, PastResults]

MEAN_RANK, OURS = "By mean rank", "cod next"


def _best_untried(promise: np.ndarray, tried: pd.Series, past: PastResults) -> str:
    done = tried.index.tolist()
    return next(
        name for n in np.argsort(-promise, kind="stable") if (name := past.names[n]) not in done
    )


def _at_random(tried: pd.Series, past: PastResults) -> str:
    seed = crc32(
        repr(dict(zip(tried.index.tolist(), tried.tolist(), strict=True))).encode()
    )  # so that runs repeat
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
# Released code may look these rows up. `cod next` is itself plain, and has no cap.
_ALIASES = dict.fromkeys(
    ["Plain Gaussian process on COD", "cod next without the cap"], _by_forecast
)


def leave_one_task_out(
    accuracies: pd.DataFrame, by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str]
) -> Iterator[Case]:
    """Each task and its accuracies, with the experience of all but it and its duplicates."""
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
    """A row per strategy and task, and a column per number of further tries.

    Regret is the accuracy of the best of all less that of the best tried, as a mean over
    starting from each algorithm in turn. A strategy is a function of `tried`, a Series of the
    accuracies so far, and of the past tasks' `PastResults`. It returns the name to try next.
    """
    rows = {}
    for name, strategy in (strategies or STRATEGIES | _ALIASES).items():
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
    """Mean regret by tries, and over one to three, with 95% intervals by the jackknife over tasks.

    `saving` is the share of mean rank's regret over one to three tries that a strategy avoids.
    Under five tasks the intervals are NaN.
    """
    early = table[[1, 2, 3]].mean(axis=1).unstack("strategy", sort=False)
    if MEAN_RANK not in early:
        raise InputError(f"Savings are measured against {MEAN_RANK!r}, so keep that strategy.")
    mean, reference = early.mean().to_numpy(), early[MEAN_RANK].mean() or np.nan
    samples = jackknife_tasks(early.index, same_as) @ early.to_numpy()
    references = samples[:, [early.columns.get_loc(MEAN_RANK)]]
    (error, skewness), (of_ratio, _), (of_difference, lean) = (
        error_and_skewness(jackknife_deviations(replicates))
        for replicates in (samples, ratio(samples, references), (references - samples) / reference)
    )
    degrees = len(samples) - 1 if len(samples) >= FEWEST_TASKS else np.nan
    low, high = confidence_interval(mean, error, degrees, (0, None), skewness)
    # At least the error of the difference, so that no verdict is bolder than a paired t-test.
    saving, error = 1 - mean / reference, np.maximum(of_ratio, of_difference)
    least, most = confidence_interval(saving, error, degrees, skewness=lean).clip(max=1)
    columns = {"early": mean, "early_low": low, "early_high": high}
    columns |= {"saving": saving, "saving_low": least, "saving_high": most}
    return table.groupby("strategy", sort=False).mean().join(pd.DataFrame(columns, early.columns))


def coverage(cases: list[Case], baselines: Mapping[str, float] | None = None) -> float:
    """How often an accuracy falls in its predicted range, after two tries picked at random.

    With each task's `baselines`, accuracies below them count as them, as in `suggest`.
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
