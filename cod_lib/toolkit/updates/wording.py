"""What an update changes, in plain sentences."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from cod_lib.core.units import PERCENT, format_number
from cod_lib.toolkit.updates.diff import Diff
from cod_lib.toolkit.verdicts import interval_text, sentences


def what_changed(diff: Diff) -> pd.Series:
    """Say what an update changes, and where: a sentence per row, indexed by topic."""
    parts = {"update": _summary(diff), "noise": _noise(diff), "where": _where(diff)}
    return sentences((topic, sentence) for topic, own in parts.items() for sentence in own)


def _summary(diff: Diff) -> Iterator[str]:
    unit, summary, has_classes = diff.first.unit, diff.summary, bool(diff.first.classes)
    changed = unit.text(summary.at["changed", "value"])
    ends = interval_text(summary.at["changed", "low"], summary.at["changed", "high"], unit.text)
    what = f"{changed} of the answers change" if has_classes else f"predictions move by {changed}"
    yield f"From {diff.old} to {diff.new}, {what} ({ends})."
    if not np.isnan(diff.soft_cod):
        yield f"The probabilities move by {100 * diff.soft_cod:.1f} points on average."
    if not diff.first.has_truth:
        return
    broken, fixed = (f"{summary.at[name, 'value']:.1%}" for name in ("broken", "fixed"))
    if not has_classes:
        yield f"In {broken} of the cases the error grows, and in {fixed} it shrinks."
    elif len(diff.tasks) == 1 == len(diff.first.fold):
        counts = diff.transitions[["broken", "fixed"]].sum()
        yield (
            f"{counts['broken']:,} right answers break ({broken} of the cases), "
            f"and {counts['fixed']:,} wrong ones are fixed ({fixed})."
        )
    else:
        yield f"Right answers break in {broken} of the cases, and wrong ones are fixed in {fixed}."
    old, new = (error.value for error in diff.errors)
    gain, low, high = summary.loc["gain"]
    verdict = "better" if low > 0 else "worse" if high < 0 else ""
    if has_classes:
        change = f"Accuracy goes from {1 - old:.1%} to {1 - new:.1%}, by {100 * gain:+z.1f} points"
        ends = interval_text(100 * low, 100 * high, "{:+z.1f}".format)
    else:
        change = f"RMSE goes from {format_number(old)} to {unit.text(new)}"
        change += f", a gain of {format_number(gain)}"
        ends = interval_text(low, high, format_number)
    verdict = f"by that measure the new model is {verdict}" if verdict else "a tie"
    yield f"{change} ({ends}): {verdict}."
    yield from _by_class(diff)


def _by_class(diff: Diff) -> Iterator[str]:
    """Accuracy can rise while the rarer of two classes is given up."""
    if rare := diff.rare_class:
        repeat = " in the first repeat" * (len(diff.first.fold) > 1)
        yield (
            f"Accuracy says little of the rare class: of the {rare['cases']:,} cases of "
            f"“{rare['label']}”{repeat}, the old model finds {rare['old']:,} and the new one "
            f"{rare['new']:,}."
        )


def _noise(diff: Diff) -> Iterator[str]:
    for measure, row in diff.beyond_noise.iterrows():
        unit = diff.first.unit if measure == "changed" else PERCENT
        usual, excess = unit.text(row["retraining"]), unit.text(row["excess"])
        size = "more than" if row["low"] > 0 else "less than" if row["high"] < 0 else ""
        verdict = f"is {size} that" if size else "is no more than that, as far as can be told"
        if len(diff.noise) == 1:
            verdict = "cannot be judged against that"
        ends = interval_text(row["low"], row["high"], unit.text, "retrainings")
        yield (
            f"Retraining alone gives {measure} = {usual}. The update's {verdict}: "
            f"it adds {excess} ({ends})."
        )
    if 0 < len(diff.noise) < 3:
        yield "So few retrainings say little about how much retrainings vary. Give three or more."


def _where(diff: Diff) -> Iterator[str]:
    if not diff.about.shape[1]:
        yield "To see where they differ, give columns that describe the cases (--by)."
        return
    if diff.slices.empty:
        yield (
            "As far as these rows can tell, the changes are spread evenly: "
            "no slice holds up on rows that did not choose it."
        )
    unit, overall = diff.first.unit, diff.by_pattern.mean()
    verbs = (
        {"changed": "change", "broken": "break"}
        if unit == PERCENT
        else {"changed": "move", "broken": "worsen"}
    )
    for row in diff.slices.drop_duplicates("measure").itertuples():
        yield (
            f"Answers {verbs[row.measure]} most where {row.rule} ({row.size:,} cases): "
            f"{unit.text(row.rate)} (95% interval {unit.text(row.low)} to {unit.text(row.high)}), "
            f"against {unit.text(overall[row.measure])} overall."
        )
    if len(diff.tasks) > 1 and diff.about.shape[1] == 1 and diff.first.about is not None:
        yield "These tasks have different inputs. To look inside one, choose it with --task."
