"""Which models are alike and which stands apart, in sentences."""

from collections.abc import Iterator

import pandas as pd

from cod_lib.core.errors import join_names
from cod_lib.core.units import PERCENT, Unit
from cod_lib.toolkit.similarity.intervals import Likeness
from cod_lib.toolkit.verdicts import interval_text, sentences

_EVENTS = "shared errors or disagreements"


def which_are_alike(likeness: Likeness, unit: Unit) -> pd.Series:
    """Say which models are alike and which stands apart: a sentence per row, indexed by topic."""
    alike = ("alike", " ".join(_alike(likeness, unit)))
    return sentences([alike, *(("apart", sentence) for sentence in _apart(likeness, unit))])


def differ_by(distance: float, unit: Unit) -> str:
    text = unit.text(distance)
    return f"disagree on {text} of the cases" if unit == PERCENT else f"differ by {text}"


def how_far_apart(distances: pd.Series, unit: Unit) -> str:
    least, most = unit.text(distances.min()), unit.text(distances.max())
    return f"Over all the pairs, distances run from {least} to {most}."


def _alike(likeness: Likeness, unit: Unit) -> Iterator[str]:
    pairs, by = likeness.pairs, likeness.measure
    top, names = pairs.iloc[0], " and ".join(pairs.index[0])
    low, high = top[f"{by}_low"], top[f"{by}_high"]
    if not pairs["cod"].any():
        yield "The models give the same answer in every case."
        return
    allowing = ", allowing for their errors," * (by != "cod")
    lead = names if len(pairs) == 1 else f"The most alike{allowing} are {names}. They"
    if by == "cod":
        yield f"{lead} {differ_by(top['cod'], unit)} ({interval_text(low, high, unit.text)})."
    else:
        ends = interval_text(low, high, "{:.2f}".format, _EVENTS)
        yield (
            f"{lead} {differ_by(top['cod'], unit)}, which is {top[by]:.2f} times what they would "
            f"if their errors were independent ({ends})."
        )
    if len(tied := pairs.index[1:][~(pairs[f"{by}_low"].iloc[1:] > high)]):
        yield f"As alike, within the intervals: {join_names((' with '.join(p) for p in tied), 3)}."
    if len(pairs) > 1:
        yield how_far_apart(pairs["cod"], unit)


def _apart(likeness: Likeness, unit: Unit) -> Iterator[str]:
    models = likeness.models
    if len(models) < 3 or not models["mean"].any():
        return
    shown = unit.text if likeness.measure == "cod" else "{:.2f}".format
    last, name = models.iloc[-1], models.index[-1]
    size = f"{shown(last['mean'])}{' of what chance would give' * (likeness.measure != 'cod')}"
    size += f" ({interval_text(last['low'], last['high'], shown, _EVENTS)})"
    if len(tied := models.index[models["tied_last"]][::-1]) > 1:
        yield (
            f"No one model stands apart: {join_names(tied)} tie for being the least like the rest. "
            f"For {name}, the mean distance from the others is {size}."
        )
    else:
        yield (
            f"{name} stands apart. Its mean distance from the others is {size}, "
            f"against {shown(models['mean'].iloc[-2])} for {models.index[-2]}, the next."
        )
