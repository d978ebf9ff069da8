"""Whether an update is better, and what it changes, in plain sentences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import PERCENT, format_number, in_points, join_names
from cod_lib.measures.metrics import KNOWN_METRICS, format_score, metric_label, metric_name
from cod_lib.toolkit.findings import (
    Finding,
    Findings,
    answered,
    as_html,
    caution,
    details,
    gain_text,
    interval_text,
)
from cod_lib.toolkit.importing.label_codings import GRADES
from cod_lib.toolkit.ranking.comparing import target_unit
from cod_lib.toolkit.updates.changes import Changes


@dataclass(eq=False, repr=False)
class Diff(Changes):
    """What changes from an old model to a new one: the result of `diff`.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset.
    old, new : str or None
        The two models' names. None takes the first model as the old, and the last as the new.
    noise : list of str
        The names of retrainings of the old model.
    metric : str, optional
        The score that decides the verdict. By default the one that the ranking would choose.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    dropped : DataFrame
        A row for each case that was left out for a missing answer, true where a model had none.
    cautions : list of Finding
        What else could make the verdict mislead, such as a model that failed.

    Examples
    --------
    >>> from cod_lib import diff
    >>> from cod_lib.paper import exercises
    >>> users = exercises.update()
    >>> update = diff(users["old"], users["new"], users["truth"], by=users[["age", "device"]])
    >>> update.slices.query("measure == 'worse'")["rule"].tolist()
    ['age > 50 and device == "phone"']
    """

    cautions: Sequence[Finding] = ()

    def __repr__(self) -> str:
        return f"{self.findings}\n\n{self._main_table.round(4)}"

    def _repr_html_(self) -> str:
        return as_html(self.findings, self._main_table)

    @cached_property
    def verdict(self) -> str:
        """Text that begins "Better", "Worse" or "No clear difference", if the truth is known."""
        return " ".join([*_verdict(self), *(own.text for own in self.cautions)])

    @cached_property
    def findings(self) -> Findings:
        """The `verdict`, any cautions, then `missing`, `where`, `update`, `noise` and `scores`."""
        found = answered("verdict", _verdict(self), "Is the update better?")
        found += [*self.cautions, *(caution(text, "missing") for text in _missing(self))]
        found += details("where", _where(self)) + details("update", _summary(self))
        return Findings(found + details("noise", _noise(self)) + details("scores", _scores(self)))

    @property
    def _main_table(self) -> pd.DataFrame:
        return self.quality if len(self.quality) else self.summary


def _verdict(diff: Changes) -> Iterator[str]:
    """Better or worse and for whom, and then whatever would make that mislead if read alone."""
    if not diff.first.has_truth:
        yield "Quality is unknown without the true answers (`truth`), so only changes are counted."
        are_grades = {label.lower() for label in diff.first.classes} <= GRADES.keys()
        if are_grades and diff.first.classes and np.isnan(diff.soft_cod):
            yield "If the columns say whether each answer was right, pass `graded`."
        yield from labels_needed(diff) if diff.can_be_labelled else []
        return
    outcome, rules = _outcome(diff), ", and where ".join(diff.harmed["rule"])
    others = [name for name in diff.harmed_in if name != diff.deciding_metric]
    falls = join_names(old_and_new(diff.quality.loc[others]), 9) if others else ""
    there = "".join(f" {_there(diff, row)}." for row in diff.harmed.iloc[:1].itertuples())
    there = there.replace(" there ", " in the first ", 1) if len(diff.harmed) > 1 else there
    if outcome == "Worse":
        where = f", {'above all' if diff.harmed_in else 'and'} where {rules}" * bool(rules)
        how = "overall" if diff.quality["high"][diff.deciding_metric] < 0 else f"in {falls}"
        yield f"Worse: {diff.new} falls behind {diff.old} {how}{where}.{there}"
    elif outcome == "Better":
        where = f" But it is worse where {rules}." * bool(rules)
        yield f"Better: {diff.new} beats {diff.old} overall.{where}{there}"
    elif rules:
        yield f"Worse where {rules}.{there}"
        scope = "Over all the cases" if len(diff.tasks) == 1 else "As a mean over the datasets"
        yield f"{scope}, there is no clear difference between {diff.old} and {diff.new}."
    else:
        yield f"No clear difference between {diff.old} and {diff.new}."
    change, deciding = _change(diff), diff.contest.loc[diff.deciding_metric]
    yield f"Overall, {change}." if rules else f"{change[0].upper()}{change[1:]}."
    if np.isnan(deciding["gain"]):
        yield "That metric cannot compare these two, so choose another (`metric`)."
    if diff.can_be_labelled and diff.summary["value"]["changed"] == 1 and len(diff.about) >= 10:
        yield "They disagree on every row. If that is why these were chosen, see `partial_truth`."
    if diff.harmed_in:
        return
    has_classes = diff.first.classes and diff.first.graded is None
    if has_classes and all(not np.ptp(task.truth) for task in diff.tasks.values()):
        yield "But the truth has only one class, so nothing is known of the others."
    if outcome == "Worse" and not rules:
        yield "With the luck of the seed allowed for too, that does not count as harm."
    rest = diff.quality.drop(diff.deciding_metric)
    if diff.worse_in:
        yield f"But it is clearly worse in {join_names(old_and_new(rest.loc[diff.worse_in]), 9)}."
    if len(auc := rest[(rest.index == "auc") & (rest["gain"] < 0) & rest["high"].isna()]):
        yield f"It scores lower in {old_and_new(auc)[0]}, on too few cases to rule out chance."
    if (part := diff.both_answered) and _outcome(part) == "Worse":
        it_is = "It is also" if diff.worse_in else "But it is"
        yield f"{it_is} worse on the cases that both models answered."


def labels_needed(diff: Changes) -> Iterator[str]:
    """At worst, each labelled disagreement is the toss of a coin."""
    if not (count := len(diff.disputed)):
        return
    most = 100 * count / len(diff.about)
    sizes = [*[size for size in (25, 100, 400) if 2 * size < count][-2:], count]
    steps = (f"±{format_number(2 * most / size**0.5, 2)} with {size:,}" for size in sizes)
    yield (
        f"Their accuracies differ by at most {format_number(most, 2)} points, as they disagree on "
        f"{count:,} rows. Only those need labels (`to_label`), which would give the difference, in "
        f"points, to about {join_names(steps)} labels."
    )


def _outcome(diff: Changes) -> str:
    low, high = diff.quality.loc[diff.deciding_metric, ["low", "high"]].to_numpy()
    return "Worse" if high < 0 or diff.harmed_in else "Better" if low > 0 else "No clear difference"


def _there(diff: Changes, segment: Any) -> str:
    """What a harmed segment loses. Balanced accuracy alone would not say which class."""
    change = f"{metric_name(segment.metric)} there goes from "
    change += _from_to(segment.old, segment.new, segment.metric)
    if not diff.rare_class or KNOWN_METRICS[segment.metric].needs_scores:
        return change
    label, task = diff.rare_class["label"], diff.first
    is_rare = task.truth == task.classes.index(str(label))
    rows = diff.finder.select(segment.rule) & is_rare & (task.fold[0] >= 0)
    old, new = np.sum(task.predicted[0, :2, rows] == task.truth[rows, None], axis=0)
    found = f"of its {rows.sum():,} cases of “{label}” it finds {new:,} where it found {old:,}"
    return f"{change}, and {found}" if new < old else change


def _change(diff: Changes) -> str:
    metric = diff.deciding_metric
    (old, new, gain, low, high), known = diff.quality.loc[metric], KNOWN_METRICS[metric]
    unit = f" in {target_unit(diff.tasks)}" * known.in_target_units
    scores = f"{known.label}{unit} goes from {_from_to(old, new, metric)}"
    if not np.isfinite(gain):
        return scores
    if known.as_percent:
        return f"{scores}, {gain_text(gain, low, high, in_points, ' points')}"
    return f"{scores}, {gain_text(gain, low, high, lambda value: format_number(value, 2))}"


def losses_text(losses: pd.Series) -> str:
    """Sizes by metric, each in its own units."""
    sizes = (format_score(size, str(name), 2) for name, size in losses.items())
    named = zip(sizes, map(metric_label, losses.index), strict=True)
    return join_names((f"{size.replace('%', ' points')} in {name}" for size, name in named), 9)


def _from_to(old: float, new: float, metric: str) -> str:
    return f"{format_score(old, metric)} to {format_score(new, metric)}"


def old_and_new(quality: pd.DataFrame) -> list[str]:
    rows = quality[["old", "new"]].itertuples()
    return [f"{metric_label(metric)} ({_from_to(old, new, metric)})" for metric, old, new in rows]


def _scores(diff: Changes) -> Iterator[str]:
    if len(diff.quality) > 1:
        others = old_and_new(diff.quality.drop(diff.deciding_metric))
        yield f"The other metrics, from old to new: {join_names(others, len(others))}."


def _missing(diff: Changes) -> Iterator[str]:
    if not any(diff.missing.values()):
        return
    fate = "Those cases are left out" if len(diff.dropped) else "Those count as wrong"
    old, new = (f"{count:,}" if count else "none" for count in diff.missing.values())
    yield f"The old model left {old} of the cases unanswered, and the new one {new}. {fate}."
    if diff.first.has_truth and (part := diff.both_answered) and _gaps_matter(diff, part):
        yield (
            f"On the {len(part.about):,} cases that both answered, {_change(part)}: "
            f"{_outcome(part).lower()}. Neither result is the whole story. The first counts "
            "a missing answer as a mistake, and the second leaves out cases that may be harder."
        )


def _gaps_matter(whole: Changes, part: Changes) -> bool:
    """Whether leaving the missing answers out changes the verdict, the gain or the cases much."""
    gain, low, high = whole.quality.loc[whole.deciding_metric].iloc[2:]
    shift = abs(part.quality["gain"][whole.deciding_metric] - gain)
    are_many = len(part.about) < 0.98 * len(whole.about)
    return _outcome(whole) != _outcome(part) or not shift <= (high - low) / 4 or are_many


def _summary(diff: Changes) -> Iterator[str]:
    unit, summary, has_classes = diff.first.unit, diff.summary, bool(diff.first.classes)
    changed, low, high = summary.loc["changed"]
    ends = interval_text(low, high, unit.text if has_classes else format_number)
    if has_classes:
        yield f"In all, {unit.text(changed)} of the answers change ({ends})."
    else:
        size = f"{unit.text(changed)} in root mean square ({ends})"
        yield f"Predictions move by {size}{_in_target_units(diff, changed)}."
    if diff.first.graded is not None and len(diff.first.fold) > 1:
        yield "That includes what any two samples of one model would differ by."
    if not np.isnan(diff.soft_cod):
        yield f"The probabilities move by {100 * diff.soft_cod:.1f} points on average."
    if not diff.first.has_truth:
        return
    broken, fixed = (f"{summary.at[name, 'value']:.1%}" for name in ("broken", "fixed"))
    if not has_classes:
        yield f"In {broken} of the cases the error grows, and in {fixed} it shrinks."
    elif len(diff.tasks) == 1 == len(diff.first.fold):
        lost, won = diff.transitions[["broken", "fixed"]].sum()
        breaks = "1 right answer breaks" if lost == 1 else f"{lost:,} right answers break"
        mends = "1 wrong one is" if won == 1 else f"{won:,} wrong ones are"
        yield f"{breaks} ({broken} of the cases), and {mends} fixed ({fixed})."
    else:
        yield f"Right answers break in {broken} of the cases, and wrong ones are fixed in {fixed}."
    if rare := diff.rare_class:  # accuracy can rise while the rarer class is given up
        repeat = " in the first repeat" * (len(diff.first.fold) > 1)
        yield (
            f"Accuracy says little of the rare class: of the {rare['cases']:,} cases of "
            f"“{rare['label']}”{repeat}, the old model finds {rare['old']:,} and the new one "
            f"{rare['new']:,}."
        )


def _in_target_units(diff: Changes, distance: float) -> str:
    if len(diff.tasks) > 1 or diff.first.classes or not diff.first.has_truth:
        return ""
    return f", which is {format_number(distance * diff.first.scale)} in {target_unit(diff.tasks)}"


def _noise(diff: Changes) -> Iterator[str]:
    if diff.noise and diff.first.has_truth:
        most = losses_text(diff.contest["retraining"][diff.watched])
        yield f"Retraining the old model loses up to {most}, so only a larger loss counts as harm."
    for measure, row in diff.beyond_noise.iterrows():
        unit = diff.first.unit if measure == "changed" else PERCENT
        usual, excess = unit.text(row["retraining"]), unit.text(row["excess"])
        size = "more than" if row["low"] > 0 else "less than" if row["high"] < 0 else ""
        verdict = f"is {size} that" if size else "is no more than that, as far as can be told"
        if len(diff.noise) == 1:
            verdict = "cannot be judged against that"
        ends = interval_text(row["low"], row["high"], unit.text, "retrainings")
        what = "a change of" if measure == "changed" else f"a share of {measure} answers of"
        yield (
            f"Retraining the old model alone gives {what} {usual}. The update's {verdict}: "
            f"it adds {excess} ({ends})."
        )
    if 0 < len(diff.noise) < 3:
        yield "So few retrainings say little about how much retrainings vary. Give three or more."


def _where(diff: Changes) -> Iterator[str]:
    if not diff.about.shape[1]:
        yield "To see where they differ, give columns that describe the cases (`by`)."
        return
    for row in diff.harmed.itertuples():
        points = " points" * KNOWN_METRICS[row.metric].as_percent
        size = in_points if points else format_number
        yield (
            f"It gets worse where {row.rule} ({row.size:,} cases). {_there(diff, row)}. On the "
            f"cases that did not choose this rule, the loss is {size(row.rate)}{points} "
            f"({interval_text(row.low, row.high, size)})."
        )
    searched = diff.finder.searched
    if unsearched := [str(name) for name in diff.about if name not in searched]:
        why = "has too few distinct values, or too few cases of each, to search for segments"
        yield f"{'Each of ' * (len(unsearched) > 1)}{join_names(unsearched, 8)} {why}."
    if not searched:
        return
    if diff.first.has_truth and diff.harmed.empty:
        more = " more than the rest" * bool(diff.harmed_in)
        units = "rows" if diff.first.groups is None else "groups"
        yield (
            f"No segment by {join_names(map(str, searched), 8)} is significantly harmed{more}. "
            f"Segments of under {diff.finder.smallest} {units} were too small to test."
        )
    changed = diff.slices[diff.slices["measure"] == "changed"]
    unit, overall = diff.first.unit, diff.by_pattern["changed"].mean()
    what = "Answers change" if diff.first.classes else "In mean absolute size, predictions move"
    shown = unit.text if diff.first.classes else format_number
    narrow = changed[changed["size"] <= len(diff.about) / 2]
    for rule, size, rate, low, high in narrow.iloc[:1, 1:6].to_numpy():
        yield (
            f"{what} most, for better or worse, where {rule} ({size:,} cases): {unit.text(rate)} "
            f"({interval_text(low, high, shown)}){_in_target_units(diff, rate)}, "
            f"against {shown(overall)} overall."
        )
    if changed.empty:
        yield "No segment changes significantly more than the rest."
    elif narrow.empty and not diff.first.has_truth:
        yield "The changes are not confined to any small segment."
    if len(diff.tasks) > 1 and diff.about.shape[1] == 1 and diff.first.about is not None:
        yield "These datasets have different inputs. To look inside one, choose it with `task`."
