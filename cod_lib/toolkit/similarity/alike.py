"""Which models are alike and which stands apart, with intervals and in sentences."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import stdtrit

from cod_lib.core.averages import mean_over_tasks
from cod_lib.core.errors import join_names
from cod_lib.core.held_out import HeldOut
from cod_lib.core.units import PERCENT, Unit, format_number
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
from cod_lib.toolkit.findings import Findings, answered, details, interval_text

_PAIRS_AT_ONCE = 100_000
_EVENTS = "shared errors or disagreements"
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
    models = _models(table[measure], by_measure[measure], events)
    by_cod = _models(table["cod"], by_measure["cod"], np.full(len(table), np.inf))
    return Likeness(measure, pairs, models, by_cod)


def _without_each_block(tasks: Mapping[str, HeldOut]) -> Iterator[np.ndarray]:
    ones = [task.repeat(0) for task in tasks.values()]
    blocks = min(independent_units(one).max() + 1 for one in ones)

    def on_task(one: HeldOut) -> Iterator[np.ndarray]:
        jackknife = CaseJackknife.of(one, blocks)
        whole = pair_shares(jackknife.subsample, quick=True).to_numpy()
        for sample in jackknife.samples():
            shift = pair_shares(sample, quick=True).to_numpy() - whole
            yield whole + np.sqrt(jackknife.share) * shift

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


def _models(values: pd.Series, replicates: np.ndarray, events: ArrayLike) -> pd.DataFrame:
    """Each model's mean over its pairs, and whether it ties with the least and the greatest."""

    def by_model(by_pair: ArrayLike) -> Any:
        table = pd.DataFrame(by_pair, values.index)
        return pd.concat([table.droplevel(side) for side in "ba"]).groupby(level=0, sort=False)

    mean = by_model(values.to_numpy()).mean()[0].dropna().sort_values(kind="stable")
    deviations = jackknife_deviations(by_model(replicates.T).mean().loc[mean.index].to_numpy().T)
    deviations[:, by_model(events).sum()[0][mean.index] < FEWEST_EVENTS] = np.nan
    (error, skewness), degrees = error_and_skewness(deviations), len(deviations) - 1
    low, high = confidence_interval(mean, error, degrees, (0, None), skewness)
    table = pd.DataFrame({"mean": mean, "low": low, "high": high})
    # Any two models might have been the ends, so Bonferroni's correction is over all the pairs.
    critical_value = stdtrit(degrees, 1 - ALPHA / 2 / len(values))
    for column, end in {"tied_first": 0, "tied_last": -1}.items():
        margin = critical_value * error_and_skewness(deviations - deviations[:, [end]])[0]
        table[column] = ~((mean - mean.iloc[end]).abs() > margin + 1e-12 * mean.max())
    return table.rename_axis("algorithm")


def which_are_alike(likeness: Likeness, unit: Unit) -> Findings:
    """Say in sentences which models are alike, and which stands apart.

    Parameters
    ----------
    likeness : Likeness
        From `likeness`.
    unit : Unit
        What the distances are measured in, as `HeldOut.unit` says.

    Returns
    -------
    Findings
        On the topics `alike` and `apart`, which are by plain COD, and `beyond chance`.
    """
    alike = list(_alike(likeness, unit))
    question = "How alike are they?" if len(likeness.pairs) == 1 else "Which are most alike?"
    found = answered("alike", alike[:2], question) + details("alike", alike[2:])
    found += answered("apart", _apart(likeness, unit), "Does one stand apart?")
    return Findings(found + answered("beyond chance", _beyond_chance(likeness, unit)))


def differ_by(distance: float, unit: Unit) -> str:
    text = unit.text(distance)
    return f"disagree on {text} of the cases" if unit == PERCENT else f"differ by {text}"


def _alike(likeness: Likeness, unit: Unit) -> Iterator[str]:
    """By plain COD, so that the sentence agrees with the map and the heatmap."""
    pairs = likeness.pairs.sort_values("cod", kind="stable")
    top, names, tied = pairs.iloc[0], " and ".join(pairs.index[0]), _tied_pairs(pairs, "cod")
    ends = interval_text(top["cod_low"], top["cod_high"], _bare(unit))
    if not pairs["cod"].any():
        yield "The models give the same answer in every case."
    elif len(pairs) == 1:
        yield f"{names} {differ_by(top['cod'], unit)}."
        yield f"That is an estimate from these cases ({ends})."
    else:
        others = f"{len(tied)} other pairs" if len(tied) > 1 else "one other pair"
        yield f"{names} are the most alike{f', in a tie with {others}' * bool(tied)}."
        yield f"They {differ_by(top['cod'], unit)} ({ends})."
        if tied:
            yield f"The closest pair ties with {join_names(tied, 3)}, as their intervals overlap."
        farthest = " and ".join(pairs["cod"].idxmax())
        yield f"The farthest apart, {farthest}, {differ_by(pairs['cod'].max(), unit)}."


def _beyond_chance(likeness: Likeness, unit: Unit) -> Iterator[str]:
    if likeness.measure == "cod" or not likeness.pairs["cod"].any():
        return
    pairs, verb = likeness.pairs, "disagree" if unit == PERCENT else "differ"
    ratio, low, high = pairs.iloc[0][["relative_cod", "relative_cod_low", "relative_cod_high"]]
    names, tied = " and ".join(pairs.index[0]), _tied_pairs(pairs, "relative_cod")
    if not high < 1:
        yield "No pair is clearly more alike than chance."
    elif len(pairs) == 1:
        yield f"{names} are more alike than chance."
    else:
        yield f"Beyond chance, {names} are the most alike{', in a tie with others' * bool(tied)}."
    ends = (1 - high, 1 - low) if ratio <= 1 else (low - 1, high - 1)
    size = f"{abs(1 - ratio):.0%} {'less' if ratio <= 1 else 'more'}"
    yield (
        f"{names} {verb} {size} than independent models "
        f"of the same accuracy would ({interval_text(*ends, '{:z.0%}'.format, _EVENTS)})."
    )
    if tied:
        yield f"That ties with {join_names(tied, 3)}, since their intervals overlap."


def _bare(unit: Unit) -> Callable[[float], str]:
    """For a number whose unit has just been named."""
    return unit.text if unit == PERCENT else format_number


def _tied_pairs(pairs: pd.DataFrame, by: str) -> list[str]:
    """Those after the first whose intervals reach into its interval."""
    is_tied = ~(pairs[f"{by}_low"].iloc[1:] > pairs[f"{by}_high"].iloc[0])
    return [f"({', '.join(pair)})" for pair in pairs.index[1:][is_tied]]


def _apart(likeness: Likeness, unit: Unit) -> Iterator[str]:
    models = likeness.models_by_cod[::-1]
    if len(models) < 3 or not models["mean"].any():
        return
    (name, second), (mean, low, high) = models.index[:2], models.iloc[0][["mean", "low", "high"]]
    if len(tied := models.index[1:][models["tied_last"].iloc[1:]]):
        rivals = join_names(tied) if len(tied) < 3 else f"{len(tied)} others"
        yield f"{name} is farthest from the rest, but not clearly farther than {rivals}."
    else:
        yield f"{name} stands apart."
    differs = "disagrees with each of the others on {} of the cases"
    differs = differs if unit == PERCENT else "differs from each of the others by {}"
    yield (
        f"On average it {differs.format(unit.text(mean))} "
        f"({interval_text(low, high, _bare(unit))}). The second farthest is {second}, at "
        f"{_bare(unit)(models['mean'].iloc[1])}."
    )
