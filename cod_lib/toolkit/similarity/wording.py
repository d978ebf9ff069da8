"""Which models are alike and which stands apart, in sentences."""

from collections.abc import Callable, Iterator

import pandas as pd

from cod_lib.core.errors import join_names
from cod_lib.core.units import PERCENT, Unit, format_number
from cod_lib.toolkit.findings import Findings, answered, details, interval_text
from cod_lib.toolkit.similarity.intervals import Likeness

_EVENTS = "shared errors or disagreements"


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


def how_far_apart(distances: pd.Series, unit: Unit) -> str:
    first, second = distances.idxmax()
    return f"The farthest apart, {first} and {second}, {differ_by(distances.max(), unit)}."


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
        yield how_far_apart(pairs["cod"], unit)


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
    saved, ends = (
        (1 - ratio, (1 - high, 1 - low)) if ratio <= 1 else (ratio - 1, (low - 1, high - 1))
    )
    yield (
        f"{names} {verb} {saved:.0%} {'less' if ratio <= 1 else 'more'} than independent models "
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
