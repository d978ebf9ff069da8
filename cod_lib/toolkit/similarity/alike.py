"""Which models are alike and which stands apart, with intervals and in sentences."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import islice

import numpy as np
import pandas as pd

from cod_lib.core import PERCENT, HeldOut, Unit, mean_over_tasks
from cod_lib.measures import uncertainty
from cod_lib.measures.pairs import pair_shares, with_ratios
from cod_lib.measures.significance import p_of_being_best
from cod_lib.measures.uncertainty import ALPHA, FEWEST, Estimate, count_units, independent_units
from cod_lib.toolkit.findings import Finding, Findings, interval_text

_PAIRS_AT_ONCE, _BLOCKS = 100_000, 30
_MANY_PAIRS = 20_000  # from which half the blocks do, and make the intervals a twentieth wider
_ENOUGH_CASES, _ENOUGH_OF_RARER_CLASS = 100_000, 500  # to estimate a variance

# The measures that get an interval, each with the least and the most that it can be.
_RANGES = {
    "cod": (0, np.inf),
    "relative_cod": (0, np.inf),
    "error_consistency": (-1, 1),
    "capa": (-np.inf, 1),
    "same_mistake": (0, 1),
}


@dataclass(frozen=True, eq=False)
class Likeness:
    """How alike the models are: the result of `likeness`.

    Parameters
    ----------
    measure : str
        What the tables are ordered by: `relative_cod`, or without the truth `cod`.
    pairs : DataFrame
        A row per pair, the most alike first, with the columns of `Comparison.likeness`.
    is_over_tasks : bool
        Whether the intervals are for other datasets like these, and not for more of their cases.
    names : list of str
        The models' names.
    estimates : dict of str to Estimate
        Each measure, for every pair.
    shares : DataFrame
        The mean of the tasks' `pair_shares`, from which those follow.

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
    is_over_tasks: bool
    names: list[str]
    estimates: dict[str, Estimate] = field(repr=False)
    shares: pd.DataFrame = field(repr=False)

    @cached_property
    def models(self) -> pd.DataFrame:
        """A row per model, the most central first.

        It has its `mean` distance from the others, the 95% confidence interval from `low` to
        `high`, and whether it is `tied_first` or `tied_last`.
        """
        means = _by_model(self.estimates[self.measure], len(self.names))
        table = means.table(pd.Index(self.names, name="algorithm"))
        for column, is_last in {"tied_first": False, "tied_last": True}.items():
            table[column] = p_of_being_best(replace(means, is_share=False), is_last) >= ALPHA
        return table.dropna(subset="mean").sort_values("mean", kind="stable")


def likeness(
    tasks: Mapping[str, HeldOut],
    shares: Mapping[str, pd.DataFrame] | None = None,
    same_as: Mapping[str, str] | None = None,
) -> Likeness:
    """Return how alike each pair is beyond chance, and how central each model, with 95% intervals.

    Given five tasks or more, the intervals are for other tasks like them.
    With fewer, they are for more cases of the same tasks. An interval is NaN where a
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
    mean, first = mean_over_tasks(shares), next(iter(tasks.values()))
    table = with_ratios(mean).filter(list(_RANGES))
    measure = "relative_cod" if table["relative_cod"].notna().any() else "cod"
    units, count = None, len(set(tasks) - set(same_as or {}))
    if is_over_tasks := count >= FEWEST:
        influence = iter(uncertainty.over_tasks(shares, same_as).influence)
    else:
        units = min(independent_units(task.repeat(0)).max() + 1 for task in tasks.values())
        count = min(_BLOCKS // (2 if len(table) > _MANY_PAIRS else 1), units)
        each = (_influence_of_blocks(task, count) for task in tasks.values())
        influence = (np.mean(own, axis=0) for own in zip(*each, strict=True))
    moved = np.fromiter(_influence_on(table, mean, influence), (float, table.shape), count)
    few = _has_too_few(tasks)
    found = {
        name: Estimate(table[name].to_numpy(), moved[..., n], _RANGES[name], too_few=few)
        for n, name in enumerate(table)
    }
    cases = sum(len(task.truth) for task in tasks.values())
    counted = {"limits": (0, 1), "step": 1 / cases, "is_share": True} if first.classes else {}
    found["cod"] = replace(found["cod"], too_few=False, units=units, **counted)  # type: ignore[arg-type]
    ends = [own.table(table.index).add_prefix(f"{name}_") for name, own in found.items()]
    pairs = pd.concat(ends, axis=1).rename(columns=lambda name: name.removesuffix("_mean"))
    pairs = pairs.sort_values(measure, kind="stable")
    return Likeness(measure, pairs, is_over_tasks, first.algorithms, found, mean)


def _influence_on(table: pd.DataFrame, mean: pd.DataFrame, influence: Iterator) -> Iterator:
    """From that on the `mean` shares, as `Estimate.apply` does it, but for many units at once."""
    while batch := list(islice(influence, max(1, _PAIRS_AT_ONCE // len(table)))):
        halfway = np.vstack([mean.to_numpy() - own / 2 for own in batch])
        derived = with_ratios(pd.DataFrame(halfway, columns=mean.columns))[table.columns]
        yield from 2 * (table.to_numpy() - derived.to_numpy().reshape(-1, *table.shape))


def _influence_of_blocks(task: HeldOut, blocks: int) -> Iterator[np.ndarray]:
    """On each `pair_shares`, by leaving each block of cases out in turn: the jackknife.

    Of a large task a random part will do, whose variance is larger by a known factor.
    """
    one, unit = task.repeat(0).pooled(), independent_units(task.repeat(0))
    units, wanted = unit.max() + 1, _ENOUGH_CASES / len(unit)
    if one.classes and one.has_truth and len(sizes := pd.Series(one.truth).value_counts()) == 2:
        wanted = max(wanted, _ENOUGH_OF_RARER_CLASS / sizes.min())
    kept = min(units, max(200, round(wanted * units)))
    unit = np.random.default_rng(0).permutation(units)[unit]
    part = replace(one, ids=None, about=None).take(np.flatnonzero(unit < kept))
    part, block = replace(part, scores=cache(part.scores)), unit[unit < kept] % blocks

    def shares(some: HeldOut) -> np.ndarray:
        table = pair_shares(some, quick=True)
        # The unit stays that of the whole.
        return table.to_numpy() * (some.scale / task.scale) ** table.columns.isin(["cod", "ecod"])

    whole, factor = shares(part), uncertainty.luck_of(task) * np.sqrt(kept / units)
    for number in range(blocks):
        rest = part.take(np.flatnonzero((block != number) | (blocks == 1)))
        yield factor * (whole - shares(rest)) * (1 - 1 / blocks)


def _has_too_few(tasks: Mapping[str, HeldOut]) -> np.ndarray:
    """For each pair, whether its shared errors or its disagreements are a mere handful.

    No resampling can show how often something happens that the sample hardly has.
    """
    first = next(iter(tasks.values()))
    a, b = np.triu_indices(len(first.algorithms), k=1)
    if not first.classes:
        return np.zeros(len(a), dtype=bool)
    shared, differing = np.zeros((2, len(first.algorithms), len(first.algorithms)))
    for one in (task.repeat(0) for task in tasks.values()):
        labels, wrong = one.predicted[0], one.predicted[0] != one.truth
        shared += [count_units(one, model & wrong) for model in wrong]
        differing += [count_units(one, model != labels) for model in labels]
    return np.minimum(shared, differing)[a, b] < FEWEST


def _by_model(pairs: Estimate, models: int) -> Estimate:
    """Each model's mean over its pairs."""
    sides = np.concatenate(np.triu_indices(models, k=1))

    def by_model(values: np.ndarray) -> np.ndarray:
        return pd.Series(np.tile(values, 2)).groupby(sides).mean().to_numpy()

    few = by_model(np.broadcast_to(pairs.too_few, pairs.value.shape)) == 1
    means = replace(pairs.apply(by_model), limits=pairs.limits, too_few=few)
    return replace(means, step=pairs.step, is_share=pairs.is_share)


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
    pairs = likeness.pairs.sort_values("cod", kind="stable")
    models = _by_model(likeness.estimates["cod"], len(likeness.names)).table(likeness.names)
    models = models.sort_values("mean", kind="stable")
    question = "How alike are they?" if len(pairs) == 1 else "Which are most alike?"
    if not pairs["cod"].any():
        return Findings([Finding("alike", "The models always give the same answer.", "", question)])
    (a, b), (c, d) = pairs.index[[0, -1]]
    rows = (pairs.iloc[0], pairs.iloc[-1], models.iloc[-1])
    closest, farthest, apart = (_differ(row, unit, likeness.is_over_tasks) for row in rows)
    found = [Finding("alike", f"{a} and {b} {closest}.", "", question)]
    if len(pairs) > 1:
        last = f"{models.index[-1]} is farthest from the rest."
        on_average = f"On average, it and another {apart}."
        found = [
            Finding("alike", f"The closest pair is {a} and {b}.", f"They {closest}.", question),
            Finding("alike", f"The farthest pair, {c} and {d}, {farthest}."),
            Finding("apart", last, on_average, "Which is most different?"),
        ]
    return Findings([*found, *_beyond_chance(likeness, unit)])


def _differ(row: pd.Series, unit: Unit, is_over_tasks: bool) -> str:
    value, low, high = row.iloc[:3]
    ends = interval_text(low, high, unit.number, "datasets" if is_over_tasks else "typical cases")
    ends += ", for datasets like these" * is_over_tasks
    if unit == PERCENT:
        return f"disagree on {unit.text(value)} of the cases ({ends})"
    return f"typically differ by {unit.text(value)} ({ends})"


def _beyond_chance(likeness: Likeness, unit: Unit) -> Iterator[Finding]:
    if likeness.measure == "cod":
        return
    pairs, verb = likeness.pairs, "disagree" if unit == PERCENT else "differ"
    ratio, low, high = pairs.iloc[0][["relative_cod", "relative_cod_low", "relative_cod_high"]]
    who = " and ".join(pairs.index[0])
    who = f"Beyond chance, the closest pair is {who}. They" if len(pairs) > 1 else who
    ends = (1 - high, 1 - low) if ratio <= 1 else (low - 1, high - 1)
    size = f"{abs(1 - ratio):.0%} {'less' if ratio <= 1 else 'more'}"
    interval = interval_text(*ends, "{:z.0%}".format, "shared errors or disagreements")
    would = "than independent models of the same accuracy would"
    yield Finding("beyond chance", f"{who} {verb} {size} {would} ({interval}).")
