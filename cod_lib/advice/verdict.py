"""Which model is best and which are alike, in plain sentences that claim no more than was shown."""

from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut
from cod_lib.measures.alike import Likeness
from cod_lib.measures.quality import true_classes
from cod_lib.measures.ranking import Standing
from cod_lib.measures.significance import ALPHA
from cod_lib.outputs import PERCENT, Unit
from cod_lib.words import listed, metric_words, score_words

BEWARE = "beware"


def sentences(topics: Iterable[tuple[str, str]]) -> pd.Series:
    """Plain text, each under its topic, as notebooks show it and the report reads it."""
    return pd.DataFrame(topics, columns=["topic", "sentence"]).set_index("topic")["sentence"]


def which_is_best(ranked: Standing, tasks: Mapping[str, HeldOut]) -> pd.Series:
    best = [("best", sentence) for sentence in _best(ranked, tasks)]
    return sentences([*best, *((BEWARE, sentence) for sentence in _cautions(ranked, tasks))])


def which_are_alike(likeness: Likeness, unit: Unit) -> pd.Series:
    alike = ("alike", " ".join(_alike(likeness, unit)))
    return sentences([alike, *(("apart", sentence) for sentence in _apart(likeness, unit))])


def _best(ranked: Standing, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    table, metric = ranked.table.dropna(subset="mean"), metric_words(ranked.metric)
    models = table.drop(ranked.baseline, errors="ignore")
    leader, top = models.index[0], models.iloc[0]

    def shown(value: float) -> str:
        return score_words(value, ranked.metric)

    ends = f"{shown(top['low'])} to {shown(top['high'])}"
    score = f"{metric} {shown(top['mean'])} (95% interval {ends})"
    score += f", as a mean over these {len(tasks)} tasks" * (len(tasks) > 1)
    tied = table.index[~(table["p_vs_best"] < ALPHA)]
    if ranked.baseline in tied:
        yield (
            f"No model is shown to beat {_baseline_words(tasks)}, which has {metric} "
            f"{shown(table.at[ranked.baseline, 'mean'])}. The nearest is {leader}, with {score}."
        )
    elif len(tied) > 1:
        yield (
            f"It is a tie between {listed(tied)}. {leader} leads, with {score}, "
            "but that lead could be chance."
        )
    elif len(models) > 1:
        p = models["p_vs_best"].iloc[1]
        yield (
            f"{leader} is best, with {score}. Its lead over {models.index[1]}, at "
            f"{shown(models['mean'].iloc[1])}, is more than chance "
            f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'})."
        )
    else:
        yield f"{leader} has {score}."
    kind = next(iter(tasks.values())).kind
    fair = shown(top["mean"] + (-1 if kind.metrics[ranked.metric] else 1) * ranked.optimism)
    if ranked.baseline not in tied and fair != shown(top["mean"]):
        yield f"A leader that is picked on some cases and scored on the others gets {fair}."
    if ranked.reason:
        yield f"The ranking is by {metric}, not accuracy, because {ranked.reason}."
    if ranked.unit:
        yield f"{metric} is in {ranked.unit}."


def _cautions(ranked: Standing, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    metric, first = metric_words(ranked.metric), next(iter(tasks.values()))
    yield from _one_answer(tasks)
    leads = ranked.over_baseline.dropna(subset="mean")
    is_ahead = leads["mean"] > 0 if first.kind.metrics[ranked.metric] else leads["mean"] < 0
    if len(weak := leads.index[~(is_ahead & (leads["p"] < ALPHA))]):
        yield (
            f"Not shown to beat the baseline ({_baseline_words(tasks)}) in {metric}: "
            f"{listed(weak, 12)}."
        )
    models = ranked.table["mean"].drop(ranked.baseline)
    if len(unranked := models.index[models.isna()]):
        yield f"Not ranked, for having no value of {metric}: {listed(unranked, 12)}."
    if ranked.reason and len(tasks) == 1:
        contenders = ranked.table.index[~(ranked.table["p_vs_best"] < ALPHA)]
        yield from _as_labelled(
            tasks, [name for name in models.dropna().index if name in contenders]
        )


def _as_labelled(tasks: Mapping[str, HeldOut], contenders: list[str]) -> Iterator[str]:
    """A model can rank the cases well and still give labels of little use."""
    (task,) = tasks.values()
    one = task.repeat(0)
    right = {name: one.predicted[0, one.algorithms.index(name)] == one.truth for name in contenders}
    is_common = one.truth == np.bincount(one.truth).argmax()
    constant, rare = is_common.mean(), np.count_nonzero(~is_common)
    if costly := [f"{n} ({r.mean():.1%})" for n, r in right.items() if r.mean() < constant - 0.005]:
        yield (
            f"Right less often than {_baseline_words(tasks)} ({constant:.1%}): {listed(costly)}. "
            "That pays only if finding the rarer cases is worth it."
        )
    found = {name: np.count_nonzero(own[~is_common]) for name, own in right.items()}
    if blind := [f"{name} finds {count:,}" for name, count in found.items() if count < rare / 10]:
        repeat = " in the first repeat" * (len(task.fold) > 1)
        remedy = " To flag more, see --threshold and --flag-share." * (len(true_classes(task)) == 2)
        yield f"Of the {rare:,} rarer cases{repeat}, {listed(blind)}.{remedy}"


def _one_answer(tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    where: dict[str, list[str]] = {}
    for name, task in tasks.items():
        for model, answers in zip(task.algorithms, task.predicted.swapaxes(0, 1), strict=True):
            if np.ptp(answers[task.fold >= 0]) == 0 < np.ptp(task.truth):
                where.setdefault(model, []).append(name)
    if where:
        on = [m if len(tasks) == 1 else f"{m} (on {listed(own, 3)})" for m, own in where.items()]
        can_cut = len(tasks) == 1 and len(classes := true_classes(task)) == 2
        remedy = (
            f" Scores may still rank the cases well: to flag some as “{classes[0]}”, "
            "see --threshold and --flag-share."
            if can_cut and any(task.scores(model, 0) is not None for model in where)
            else ""
        )
        what = "only one class" if task.classes else "one number"
        yield f"These predict {what}, whatever the case: {listed(on, 12)}.{remedy}"


def _baseline_words(tasks: Mapping[str, HeldOut]) -> str:
    task = next(iter(tasks.values()))
    if not task.classes:
        return "always predicting the mean"
    if len(tasks) > 1:
        return "always saying a task's commonest class"
    return f"always saying “{task.classes[np.bincount(task.truth).argmax()]}”"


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
        ends = f"{unit.text(low)} to {unit.text(high)}"
        yield f"{lead} {differ_by(top['cod'], unit)} (95% interval {ends})."
    else:
        yield (
            f"{lead} {differ_by(top['cod'], unit)}, which is {top[by]:.2f} times what they would "
            f"if their errors were independent (95% interval {low:.2f} to {high:.2f})."
        )
    if len(tied := pairs.index[1:][pairs[f"{by}_low"].iloc[1:] <= high]):
        yield f"As alike, within the intervals: {listed((' with '.join(p) for p in tied), 3)}."
    if len(pairs) > 1:
        yield how_far_apart(pairs["cod"], unit)


def _apart(likeness: Likeness, unit: Unit) -> Iterator[str]:
    models = likeness.models
    if len(models) < 3 or not models["mean"].any():
        return
    shown = unit.text if likeness.measure == "cod" else "{:.2f}".format
    last, name = models.iloc[-1], models.index[-1]
    size = f"{shown(last['mean'])}{' of what chance would give' * (likeness.measure != 'cod')}"
    size += f" (95% interval {shown(last['low'])} to {shown(last['high'])})"
    if len(tied := models.index[models["tied_last"]][::-1]) > 1:
        yield (
            f"No one model stands apart: {listed(tied)} tie for being the least like the rest. "
            f"For {name}, the mean distance from the others is {size}."
        )
    else:
        yield (
            f"{name} stands apart. Its mean distance from the others is {size}, "
            f"against {shown(models['mean'].iloc[-2])} for {models.index[-2]}, the next."
        )
