"""How sure we can be of which models are alike, and of which stands apart."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from cod_lib.core.averages import mean_over_tasks
from cod_lib.core.held_out import HeldOut
from cod_lib.measures.pairs import pair_shares, with_ratios
from cod_lib.measures.significance import ALPHA
from cod_lib.measures.uncertainty import (
    FEWEST_EVENTS,
    FEWEST_TASKS,
    CaseJackknife,
    Range,
    confidence_interval,
    count_units,
    effective_sizes,
    error_and_skewness,
    independent_units,
    jackknife_deviations,
    jackknife_tasks,
    share_interval,
)

_PAIRS_AT_ONCE = 100_000
# The measures that get an interval, each with the least and the most that it can be.
_RANGES: dict[str, Range] = {
    "cod": (0, None),
    "relative_cod": (0, None),
    "error_consistency": (-1, 1),
    "capa": (None, 1),
    "same_mistake": (0, 1),
}


@dataclass(frozen=True, eq=False)
class Likeness:
    """How alike the models are: the result of `likeness`.

    Parameters
    ----------
    measure : str
        What the first two tables are ordered by: `relative_cod`, or without the truth `cod`.
    pairs : DataFrame
        A row per pair, the most alike first, with the columns of `Comparison.likeness`.
    models : DataFrame
        A row per model, the most central first: its `mean` distance from the others, the 95%
        confidence interval from `low` to `high`, and whether it is `tied_first` or `tied_last`.
    resampled : {"tasks", "groups", "patterns"}
        What the intervals come from leaving out: datasets, groups or cases.
    models_by_cod : DataFrame
        As `models`, but by plain COD, which is what the figures show.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> from cod_lib.toolkit import similarity
    >>> tasks = {"animals": example_predictions()}
    >>> similarity.likeness(tasks).pairs["cod"].idxmin()
    ('tree', 'bayes')
    """

    measure: str
    pairs: pd.DataFrame
    models: pd.DataFrame
    resampled: str
    models_by_cod: pd.DataFrame


def likeness(
    tasks: Mapping[str, HeldOut],
    shares: Mapping[str, pd.DataFrame] | None = None,
    same_as: Mapping[str, str] | None = None,
) -> Likeness:
    """Return how alike each pair is beyond chance, and how central each model, with 95% intervals.

    Given five tasks or more, the intervals are for other tasks like them, by the jackknife over
    the tasks. With fewer, they are for more cases of the same tasks. An interval is NaN where a
    pair has too few shared errors or disagreements to tell.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        Each task's predictions.
    shares : mapping of str to DataFrame, optional
        Each task's `pair_shares`, if they are at hand.
    same_as : mapping of str to str, optional
        For each task that repeats another's cases, that other task. The two count as one.

    Returns
    -------
    Likeness
        With the tables `pairs` and `models`.
    """
    shares = shares or {name: pair_shares(task, quick=True) for name, task in tasks.items()}
    mean_shares, first = mean_over_tasks(shares), next(iter(tasks.values()))
    table = with_ratios(mean_shares)
    table = table[[name for name in _RANGES if name in table]]
    measure = "relative_cod" if table["relative_cod"].notna().any() else "cod"
    weights, stack = jackknife_tasks(shares, same_as or {}), np.array(list(shares.values()))
    if by_tasks := len(weights) >= FEWEST_TASKS:
        samples: Iterator[np.ndarray] = (np.tensordot(row, stack, 1) for row in weights)
    else:
        samples = _without_each_block(tasks)
    replicates = []
    while batch := list(islice(samples, max(1, _PAIRS_AT_ONCE // len(table)))):
        derived = with_ratios(pd.DataFrame(np.vstack(batch), columns=mean_shares.columns))
        replicates.append(derived[table.columns].to_numpy().reshape(len(batch), *table.shape))
    by_measure = dict(zip(table, np.concatenate(replicates).transpose(2, 0, 1), strict=True))

    events, columns = _count_events(tasks), dict[str, ArrayLike]()
    for name, value in table.items():
        error, skewness = error_and_skewness(jackknife_deviations(by_measure[name]))
        degrees = len(by_measure[name]) - 1
        if name == "cod" and first.classes and not by_tasks:
            ends = share_interval(value, error, degrees, *effective_sizes(list(tasks.values())))
        else:
            ends = confidence_interval(value, error, degrees, _RANGES[name], skewness)
            ends[:, (events < FEWEST_EVENTS) & (name != "cod")] = np.nan
        columns |= {name: value, f"{name}_low": ends[0], f"{name}_high": ends[1]}
    pairs = pd.DataFrame(columns).sort_values(measure, kind="stable")
    models, by_cod = (
        _models(table[by], pd.DataFrame(by_measure[by].T, table.index), pd.Series(own, table.index))
        for by, own in [(measure, events), ("cod", np.inf)]
    )
    resampled = "tasks" if by_tasks else "patterns" if first.groups is None else "groups"
    return Likeness(measure, pairs, models, resampled, by_cod)


def _without_each_block(tasks: Mapping[str, HeldOut]) -> Iterator[np.ndarray]:
    ones = [task.repeat(0) for task in tasks.values()]
    blocks = min(independent_units(one).max() + 1 for one in ones)

    def on_task(one: HeldOut) -> Iterator[np.ndarray]:
        jackknife = CaseJackknife.of(one, blocks)
        whole = pair_shares(jackknife.subsample, quick=True).to_numpy()
        for sample in jackknife.samples():
            yield whole + np.sqrt(jackknife.share) * (
                pair_shares(sample, quick=True).to_numpy() - whole
            )

    for by_task in zip(*map(on_task, ones), strict=True):
        yield np.mean(by_task, axis=0)


def _count_events(tasks: Mapping[str, HeldOut]) -> np.ndarray:
    """For each pair, its shared errors or its disagreements, whichever are fewer.

    No resampling can show how often something happens that the sample hardly has.
    """
    first = next(iter(tasks.values()))
    a, b = np.triu_indices(len(first.algorithms), k=1)
    if not first.classes:
        return np.full(len(a), np.inf)
    shared, differing = np.zeros((2, len(first.algorithms), len(first.algorithms)))
    for one in (task.repeat(0) for task in tasks.values()):
        labels, wrong = one.predicted[0], one.predicted[0] != one.truth
        shared += [count_units(one, model & wrong) for model in wrong]
        differing += [count_units(one, model != labels) for model in labels]
    return np.minimum(shared, differing)[a, b]


def _models(values: pd.Series, replicates: pd.DataFrame, events: pd.Series) -> pd.DataFrame:
    """Each model's mean over its pairs, and whether it ties with the least and the greatest."""

    def by_model(by_pair: pd.Series | pd.DataFrame) -> Any:
        return pd.concat([by_pair.droplevel(side) for side in "ba"]).groupby(level=0, sort=False)

    mean = by_model(values).mean().dropna().sort_values(kind="stable")
    deviations = jackknife_deviations(by_model(replicates).mean().loc[mean.index].to_numpy().T)
    deviations[:, by_model(events).sum()[mean.index] < FEWEST_EVENTS] = np.nan
    (error, skewness), degrees = error_and_skewness(deviations), len(deviations) - 1
    low, high = confidence_interval(mean, error, degrees, (0, None), skewness)
    table = pd.DataFrame({"mean": mean, "low": low, "high": high})
    # Any two models might have been the ends, so Bonferroni's correction is over all the pairs.
    critical_value = stdtrit(degrees, 1 - ALPHA / 2 / len(values))
    for column, end in {"tied_first": 0, "tied_last": -1}.items():
        margin = critical_value * error_and_skewness(deviations - deviations[:, [end]])[0]
        table[column] = ~((mean - mean.iloc[end]).abs() > margin + 1e-12 * mean.max())
    return table.rename_axis("algorithm")
