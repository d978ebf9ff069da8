"""Replay the search for a good algorithm on tasks that the advice has not seen."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.advice.model import Experience, Prior, accuracy_prior, cod_prior, plain_prior
from cod_lib.measures.averages import mean_over_tasks
from cod_lib.measures.bootstrap import task_weights

# From the positions of the algorithms tried and their accuracies: how promising each one is.
Chooser = Callable[[list[int], np.ndarray], np.ndarray]

MEAN_RANK, OURS = "By mean rank", "cod next"
RANGE = (0.1, 0.9)


def _at_random(experience: Experience) -> Chooser:
    random = np.random.default_rng(0)
    return lambda tried, accuracies: random.random(len(experience.cod))


def _nearest_to_best(experience: Experience) -> Chooser:
    cod = experience.cod.to_numpy()
    return lambda tried, accuracies: -cod[tried[accuracies.argmax()]]


def _by_mean_rank(experience: Experience) -> Chooser:
    ranks = experience.accuracies.round(12).rank(axis=1).mean().to_numpy()
    return lambda tried, accuracies: ranks


def _by_improvement(make_prior: Callable[[Experience], Prior]) -> Callable[[Experience], Chooser]:
    return lambda experience: make_prior(experience).promise


STRATEGIES = {
    "At random": _at_random,
    "Nearest by COD to the best so far": _nearest_to_best,
    MEAN_RANK: _by_mean_rank,
    "Plain Gaussian process on COD": _by_improvement(plain_prior),
    "cod next without COD": _by_improvement(accuracy_prior),
    "cod next without the cap": _by_improvement(lambda known: replace(cod_prior(known), past=None)),
    OURS: _by_improvement(cod_prior),
}


def leave_out(
    accuracies: pd.DataFrame, by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str]
) -> Iterator[tuple[str, np.ndarray, Experience]]:
    """Each task and its accuracies, with the experience of all but it and its duplicates."""
    names = accuracies.columns
    for task in accuracies.index:
        others = [t for t in accuracies.index if same_as.get(t, t) != same_as.get(task, task)]
        cod = mean_over_tasks({t: by_task[t] for t in others}).loc[names, names]
        yield task, accuracies.loc[task].to_numpy(), Experience(accuracies.loc[others], cod)


def regrets(cases: list[tuple[str, np.ndarray, Experience]], tries: int = 5) -> pd.DataFrame:
    """A row per strategy and task, and a column per number of further tries.

    Regret is the accuracy of the best of all less that of the best tried, as a mean over
    starting from each algorithm in turn.
    """
    rows = {}
    for name, strategy in STRATEGIES.items():
        for task, truth, experience in cases:
            choose = strategy(experience)
            searches = [_search(choose, truth, start, tries) for start in range(len(truth))]
            rows[name, task] = truth.max() - np.mean(searches, axis=0)
    index = pd.MultiIndex.from_tuples(rows, names=["strategy", "task"])
    return pd.DataFrame(rows.values(), index, range(1, tries + 1))


def _search(choose: Chooser, truth: np.ndarray, start: int, tries: int) -> list[float]:
    """The best accuracy found after each further try."""
    tried, best = [start], []
    for _ in range(tries):
        promise = choose(tried, truth[tried]).astype(float)
        promise[tried] = -np.inf
        if len(tried) < len(truth):
            tried.append(int(promise.argmax()))
        best.append(truth[tried].max())
    return best


def summarise_regrets(table: pd.DataFrame, same_as: Mapping[str, str]) -> pd.DataFrame:
    """Mean regret by tries, and over one to three, with 95% intervals from resampling tasks.

    `saving` is the share of mean rank's regret over one to three tries that a strategy avoids.
    """
    early = table[[1, 2, 3]].mean(axis=1).unstack("strategy", sort=False)
    weights = task_weights(early.index, same_as, draws=2000)
    samples = pd.DataFrame(
        weights @ early.to_numpy() / weights.sum(axis=1)[:, None], columns=early.columns
    )
    savings = 1 - samples.div(samples[MEAN_RANK].where(samples[MEAN_RANK] > 0), axis=0)
    return (
        table.groupby("strategy", sort=False)
        .mean()
        .assign(
            early=early.mean(),
            early_low=samples.quantile(0.025),
            early_high=samples.quantile(0.975),
            saving=1 - early.mean() / (early[MEAN_RANK].mean() or np.nan),
            saving_low=savings.quantile(0.025),
            saving_high=savings.quantile(0.975),
        )
    )


def coverage(cases: list[tuple[str, np.ndarray, Experience]]) -> float:
    """How often an accuracy falls in its predicted range, after two tries picked at random."""
    random, inside = np.random.default_rng(0), []
    for _, truth, experience in cases:
        prior = cod_prior(experience)
        for _ in range(10):
            tried = random.choice(len(truth), 2, replace=False).tolist()
            low, high = prior.given(tried, truth[tried]).accuracy(*RANGE)
            inside += np.delete((low <= truth) & (truth <= high), tried).tolist()
    return float(np.mean(inside))
