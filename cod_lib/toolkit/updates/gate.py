"""Whether an update passes `cod diff --fail-if-worse`, and the limits of `--fail-above`."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd

from cod_lib.core import InputError, join_names, resolve_name
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better, metric_label
from cod_lib.measures.scores import FEWEST_RARER, rarer_cases
from cod_lib.toolkit.ranking.comparing import leaderboard
from cod_lib.toolkit.updates.diff import Diff, losses_text, old_and_new
from cod_lib.toolkit.updates.few_labels import PartialDiff

ANY_HARM = "fail_if_worse"  # its name among the limits
_MEASURES = ["worse", "slice_worse", "changed", "broken"]
_ROUNDING = 1e-12
_LARGE_LOSS = 0.4  # of the old model's error
_UNSTEADY = ["auc", "balanced_accuracy"]  # with few rare cases, chance alone moves these as far


def parse_limit(typed: str) -> tuple[str, float]:
    """The measure and the number in text such as broken=0.02 or broken=2%."""
    name, _, number = typed.partition("=")
    try:
        limit = float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        limit = -1
    if not limit >= 0:
        raise InputError(f"--fail-above takes limits such as broken=0.02, not {typed!r}.")
    return resolve_name(name, _MEASURES, "measure for --fail-above:"), limit


def check_limits(diff: Diff, limits: Mapping[str, float]) -> None:
    """Refuse a limit that could never be passed, since that gate would let anything through."""
    for name, limit in limits.items():
        has_enough = len(diff.quality) if name == ANY_HARM else diff.first.has_truth
        if name != "changed" and not has_enough:
            flag = "--fail-if-worse" if name == ANY_HARM else f"--fail-above {name}"
            raise InputError(f"{flag} needs the truth of every row. Name its column: --truth.")
        if name == "slice_worse" and not diff.about.shape[1]:
            raise InputError("slice_worse needs columns that describe the cases: --by.")
        if limit > 1 and _is_share(diff, name):
            raise InputError(f"--fail-above takes a share, such as {name}=0.02 or {name}=2%.")


def exceeded_limits(diff: Diff, limits: Mapping[str, float]) -> Iterator[tuple[str, str]]:
    """Each limit that is not met, and why. Dropping cases must not be a way to pass."""
    kept, lost = len(diff.about), _lost(diff)
    total = kept + len(diff.dropped)
    for name, limit in limits.items():
        if name == ANY_HARM:
            yield from ((name, reason) for reason in confirmed_harm(diff))
            continue
        (value, detail), above = _measure(diff, name), f"above the limit of {limit:g}"
        # Each lost case counts as a whole one. An error in the target's units has no such bound.
        worst = 1 if name == "changed" or _is_share(diff, name) else np.inf
        with_lost = (value * kept + worst * lost) / (kept + lost) if lost else value
        if value > limit + _ROUNDING:
            yield name, f"{name} is {value:.4g}{detail}, {above}."
        elif with_lost > limit + _ROUNDING:
            why = f"{lost:,} of {total:,} cases have an answer from {diff.old} and none from"
            size = f"{with_lost:.4g}" if worst == 1 else "anything"
            yield name, f"{why} {diff.new}. With them, {name} may be {size}, {above}."


def _measure(diff: Diff, name: str) -> tuple[float, str]:
    """Its value, and words that say what it is of."""
    if name in ("changed", "broken"):
        value = diff.summary["value"][name]
        # Datasets weigh the same, which must not hide what happens in a large one.
        may_hide = len(diff.tasks) > 1 and _is_share(diff, name)
        pooled = diff.by_pattern[name].mean() if may_hide else 0
        return max((value, ""), (pooled - _ROUNDING, ", if every case counts the same"))
    # All the cases are a segment too.
    overall = -diff.contest["gain"][[diff.deciding_metric] * (name == "worse") + diff.harmed_in]
    if name == "slice_worse" and {"rmse", "mae"} == set(diff.watched):
        overall = overall.drop("rmse", errors="ignore")  # a segment's loss is in MAE
    losses = [(loss, f" in {metric_label(str(metric))}") for metric, loss in overall.items()]
    for row in diff.harmed.itertuples() if name == "slice_worse" else []:
        losses.append((row.rate, f" in {metric_label(row.metric)} where {row.rule}"))
    return max(losses, default=(0, ""))


def _is_share(diff: Diff, name: str) -> bool:
    if name == "worse":
        return KNOWN_METRICS[diff.deciding_metric].range == (0, 1)
    return name == "broken" or bool(diff.first.classes)


def confirmed_harm(diff: Diff) -> Iterator[str]:
    """Each reason for which `--fail-if-worse` fails."""
    if diff.harmed_in:
        yield f"{diff.new} is worse overall in {join_names(map(metric_label, diff.harmed_in), 9)}."
    for rule, metric in diff.harmed[["rule", "metric"]].to_numpy():
        yield f"{diff.new} is worse in {metric_label(metric)} where {rule}."
    if diff.first.has_truth and diff.both_answered and diff.both_answered.harmed_in:
        yield f"{diff.new} is worse on the cases that both models answered."
    if len(diff.dropped) and diff.missing["new"] > diff.missing["old"]:
        counts = f"{diff.missing['new']:,} cases unanswered, and {diff.old} {diff.missing['old']:,}"
        yield f"{diff.new} leaves {counts}."


def require_judgement(diff: Diff, checks: Collection[str], by: Collection[str]) -> None:
    """Stop a gate that has not failed, unless each of its `checks` could have.

    `by` has the describing columns that the user named.
    """
    for reason in _why_blind(diff, set(checks), by):
        raise InputError(f"The gate cannot judge: {reason}.")


def _why_blind(diff: Diff, checks: set[str], by: Collection[str]) -> Iterator[str]:
    if len(diff.dropped) > (kept := len(diff.about)):
        yield f"--missing drop kept only {kept:,} of {kept + len(diff.dropped):,} cases"
    if not checks & {"worse", "slice_worse", ANY_HARM}:
        return
    if isinstance(diff, PartialDiff):
        if len(diff.leads) < min(FEWEST_RARER, len(diff.disputed)):
            yield f"it takes {FEWEST_RARER} labelled disagreements, and has {len(diff.leads)}"
        return
    ones, rows = [task.repeat(0) for task in diff.tasks.values()], diff.contest.loc[diff.watched]
    has_classes = diff.first.classes and diff.first.graded is None
    if has_classes and not rarer_cases(ones):
        yield "the truth has only one class, so a model that always gave that answer would pass"
    if np.isnan(rows["gain"].iloc[0]):
        label = metric_label(diff.deciding_metric)
        yield f"one of the two models has no value of {label}. Choose another --metric"
    if not checks & {"slice_worse", ANY_HARM}:
        return  # a limit is on the value, however few cases it has
    blind = [str(name) for name in diff.about if name not in diff.finder.searched]
    if blind and (by or ("slice_worse" in checks and not diff.finder.searched)):
        yield f"no segment by {join_names(blind, 8)} is large enough to test. Check --by"
    units = "cases" if diff.first.groups is None else "groups"
    if has_classes and (count := rarer_cases(ones)) < FEWEST_RARER:
        yield f"it takes {FEWEST_RARER} {units} outside the commonest class, and there are {count}"
    if (count := diff.finder.groups.max() + 1) < FEWEST_RARER:
        yield f"it takes {FEWEST_RARER} {units}, and there are {count}"
    if ANY_HARM in checks:
        yield from _doubts(diff, rows)


def _doubts(diff: Diff, rows: pd.DataFrame) -> Iterator[str]:
    """Signs of harm that no test can confirm, and of a truth that tests nothing."""
    errors = rows["old"].where(~rows.index.map(higher_is_better), 1 - rows["old"])
    is_large = (-rows["gain"] > _LARGE_LOSS * errors) & ~rows.index.isin(_UNSTEADY)
    is_vague = (rows["low"].isna() | is_large) & (-rows["gain"] > rows["allowed"].fillna(0))
    for change in old_and_new(rows[is_vague]):
        yield f"it is worse in {change}, but too few cases or groups decide that to rule out chance"
    if lost := _lost(diff):
        yield f"{diff.new} has no answer for {lost:,} cases that {diff.old} answers. See --missing"
    if len(leaderboard(diff.pairs).weak) == 2:
        yield "neither model clearly beats a constant answer. Check that the truth fits the rows"


def _lost(diff: Diff) -> int:
    """The dropped cases that only the old model answered."""
    return (diff.dropped[diff.new] & ~diff.dropped[diff.old]).sum() if len(diff.dropped) else 0


def what_could_be_missed(diff: Diff) -> str:
    """For a gate that has passed."""
    losses = -diff.quality["low"][diff.watched]
    text = "The gate passes, and rules out any loss overall."
    if len(losses := losses[losses > 0]):
        text = f"The gate passes. A loss of up to {losses_text(losses)} could have gone unseen."
    if isinstance(diff, PartialDiff):
        return f"{text} Few labels can miss harm to a segment, and show none to probabilities."
    if not diff.finder.searched:
        return f"{text} No segments were searched, so any of them could be harmed: see --by."
    # The loss at which the held-out half of a tenth of the cases would just reach the needed z.
    by_unit = np.bincount(diff.finder.groups, diff.harm) * (diff.finder.groups.max() + 1)
    noise, z = np.mean((by_unit / len(diff.harm)) ** 2), diff.finder.z_needed
    k = 20 * z**2 / len(by_unit)
    own = k / 2 * bool(diff.first.classes)  # broken answers add to the variance
    size = own + np.sqrt(own**2 + k * noise)
    loss = {"accuracy": min(1, size)} if diff.first.classes else {"mae": size}
    return f"{text} A tenth of the cases could lose about {losses_text(pd.Series(loss))} unseen."
