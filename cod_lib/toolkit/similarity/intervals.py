"""How sure we can be of which models are alike, and of which stands apart."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut
from cod_lib.measures.pairs import pair_shares, with_ratios
from cod_lib.measures.uncertainty import CaseBootstrap, bootstrap_tasks

_DRAWS, _TASKS_TO_BOOTSTRAP, _PAIRS_AT_ONCE = 100, 5, 100_000
# The measures that get an interval, each with the least and the most that it can be.
_RANGES = {
    "cod": (0, None),
    "relative_cod": (0, None),
    "error_consistency": (-1, 1),
    "capa": (None, 1),
    "same_mistake": (0, 1),
}


@dataclass(frozen=True, eq=False)
class Likeness:
    """By `measure`: relative_cod, or without the truth plain cod."""

    measure: str
    pairs: pd.DataFrame  # the most alike first; each measure, with NAME_low and NAME_high
    models: pd.DataFrame  # the most central first: mean, low, high, tied_first, tied_last
    resampled: str  # "tasks", "groups" or "patterns"


def likeness(
    tasks: Mapping[str, HeldOut],
    shares: Mapping[str, pd.DataFrame] | None = None,
    same_as: Mapping[str, str] | None = None,
) -> Likeness:
    """95% intervals, from drawing the tasks again if there are five, and else their patterns.

    `shares` saves computing each task's `pair_shares`. For `same_as`, see `bootstrap_tasks`.
    """
    from scipy.special import stdtrit

    shares = shares or {name: pair_shares(task, quick=True) for name, task in tasks.items()}
    table = with_ratios(sum(shares.values()) / len(shares))
    table = table[[name for name in _RANGES if name in table]]
    measure = "relative_cod" if table["relative_cod"].notna().any() else "cod"
    if (units := len(tasks) - len(same_as or {})) >= _TASKS_TO_BOOTSTRAP:
        samples, resampled = _bootstrap_of_tasks(shares, same_as or {}), "tasks"
    else:
        bootstraps = [CaseBootstrap.of(task.repeat(0)) for task in tasks.values()]
        samples, units = _bootstrap_of_cases(bootstraps), sum(own.n_units for own in bootstraps)
        resampled = "patterns" if bootstraps[0].subsample.groups is None else "groups"
    sums, centres = np.zeros((3, *table.shape)), []
    layout = next(iter(shares.values())).columns
    while batch := list(islice(samples, max(1, _PAIRS_AT_ONCE // len(table)))):
        drawn = with_ratios(pd.DataFrame(np.vstack(batch), columns=layout))[table.columns]
        gaps = drawn.to_numpy().reshape(len(batch), *table.shape) - table.to_numpy()
        sums += np.nan_to_num([np.isfinite(gaps), gaps, gaps**2]).sum(axis=1)
        by_draw = drawn[measure].to_numpy().reshape(len(batch), -1).T
        centres.append(_mean_by_model(pd.DataFrame(by_draw, table.index)).T)
    first, second = sums[1:] / np.where(sums[0] > 1, sums[0], np.nan)
    degrees_of_freedom = max(1, min(units, _DRAWS) - 1)
    # The first and the last are picked from all the models, so ties with them allow for that.
    t, t_for_ties = stdtrit(
        degrees_of_freedom, 1 - 0.025 / np.array([1, centres[0].shape[1] - 1])
    ) * np.sqrt(1 + 1 / degrees_of_freedom)
    margin = pd.DataFrame(t * np.sqrt((second - first**2).clip(0)), table.index, table.columns)
    columns: dict[str, pd.Series] = {}
    for name, value in table.items():
        ends = {f"{name}_low": value - margin[name], f"{name}_high": value + margin[name]}
        columns |= {name: value, **{end: own.clip(*_RANGES[name]) for end, own in ends.items()}}
    pairs = pd.DataFrame(columns).sort_values(measure, kind="stable")
    models = _models(_mean_by_model(table[measure]).dropna(), pd.concat(centres), t, t_for_ties)
    return Likeness(measure, pairs, models, resampled)


def _bootstrap_of_tasks(
    shares: Mapping[str, pd.DataFrame], same_as: Mapping
) -> Iterator[np.ndarray]:
    stack = np.array(list(shares.values()))
    for times in bootstrap_tasks(shares, same_as, _DRAWS):
        yield np.tensordot(times / times.sum(), stack, 1)


def _bootstrap_of_cases(bootstraps: list[CaseBootstrap]) -> Iterator[np.ndarray]:
    def shrunk(seed: int, own: CaseBootstrap) -> Iterator[np.ndarray]:
        centre = pair_shares(own.subsample, quick=True).to_numpy()
        for sample in own.samples(_DRAWS, seed):
            yield centre + np.sqrt(own.share) * (
                pair_shares(sample, quick=True).to_numpy() - centre
            )

    for draw in zip(*(shrunk(*own) for own in enumerate(bootstraps)), strict=True):
        yield np.mean(draw, axis=0)


def _mean_by_model(by_pair: Any) -> Any:
    both = pd.concat([by_pair.droplevel(side) for side in "ba"])
    return both.groupby(level=0, sort=False).mean()


def _models(mean: pd.Series, samples: pd.DataFrame, t: float, t_for_ties: float) -> pd.DataFrame:
    mean = mean.sort_values(kind="stable")
    table = pd.DataFrame(
        {"mean": mean, "low": mean - t * samples.std(), "high": mean + t * samples.std()},
        mean.index,
    ).clip(lower=0)
    for column, end in {"tied_first": mean.index[0], "tied_last": mean.index[-1]}.items():
        margin = t_for_ties * samples.sub(samples[end], axis=0).std()[mean.index]
        table[column] = ~((mean - mean[end]).abs() > margin + 1e-12 * mean.max())
    return table.rename_axis("algorithm")
