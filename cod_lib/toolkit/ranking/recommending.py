"""Which model to use, in sentences that claim no more than the ranking's tests show."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, format_number, is_no_answer, join_names, true_classes
from cod_lib.measures.metrics import format_score, metric_label
from cod_lib.toolkit.findings import RARE_EVENTS, Finding, Findings, caution, details, interval_text
from cod_lib.toolkit.ranking import comparing
from cod_lib.toolkit.ranking.comparing import BEHIND, EQUAL, WORSE, Leaderboard

_AT = "At which thresholds?"
_FEW_ROWS, _ENOUGH_ROWS = 3, 50  # among fewer, a few rows always have much of the error


def which_is_best(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Findings:
    """Say in sentences which model to use, and what to beware of.

    Parameters
    ----------
    ranked : Leaderboard
        From `leaderboard`.
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.

    Returns
    -------
    Findings
        On the topics `best`, of which the first is the answer, `rare` and `beware`.
    """
    answer, *evidence = _recommendation(ranked, tasks)
    found = [Finding("best", answer, " ".join(evidence), "Which model is best?")]
    if ranked.reason:
        why = f"The ranking is by {metric_label(ranked.metric)}, not accuracy, because"
        found.append(Finding("best", f"{why} {ranked.reason}."))
    found += details("rare", _rare_class(ranked, tasks))
    return Findings([*found, *map(caution, _cautions(ranked, tasks))])


def _recommendation(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    metric, best, means = ranked.metric, ranked.recommended, ranked.table["mean"]
    label, baseline = metric_label(metric), baseline_words(tasks)
    mean, low, high = ranked.table.loc[best, ["mean", "low", "high"]]
    ends = interval_text(low, high, lambda value: format_score(value, metric), RARE_EVENTS)
    score = f"{label} {format_score(mean, metric)}{' a case' * (metric == 'cost')} ({ends})"
    score += f", in {ranked.unit}" * bool(ranked.unit)
    mean_kind = "weighted mean" if len({task.weight for task in tasks.values()}) > 1 else "mean"
    score += f", as a {mean_kind} over them" * (len(tasks) > 1)
    on = f" on these {len(tasks)} datasets" * (len(tasks) > 1)
    constant = format_score(means.get(ranked.baseline, np.nan), metric)
    if len(ranked.weak) == len(ranked.standing):
        yield f"No model clearly beats {baseline}{on}."
        yield f"That has {label} {constant}. {best} has {score}."
        return
    yield f"Use {best}{on}." if len(ranked.standing) > 1 else f"{best} beats {baseline}{on}."
    yield f"It has {score}."
    yield from _the_others(ranked)
    if ranked.baseline in ranked.table["p_vs_best"].dropna() and len(ranked.standing) > 1:
        weak = [name for name in ranked.weak if name != best]
        strong = ranked.standing.index.drop(weak)
        who = f"All but {join_names(weak, 4)}" if weak else "All"
        who = f"Only {join_names(strong, 4)}" if len(strong) <= len(weak) else who
        yield f"{who} clearly beat{'s' * (len(strong) == 1)} {baseline} ({constant})."


def _the_others(ranked: Leaderboard) -> Iterator[str]:
    standing = ranked.standing

    def these(words: str, one: str = "is", several: str = "are") -> str:
        names = standing.index[standing == words]
        return f"{join_names(names, 4)} {several if len(names) > 1 else one}" * bool(len(names))

    if equals := these(EQUAL, "may", "may"):
        yield f"{equals} be as good."
    if behind := these(BEHIND):
        yield f"{behind} behind it, though that could be chance."
    for other in ranked.others:
        if poor := these(words := f"{WORSE} in {metric_label(str(other))}"):
            shown = ranked.others[other].apply(format_score, metric=other)
            values = join_names(shown[standing == words], 4)
            yield f"{poor} {words} ({values}, against {shown[ranked.recommended]})."
    if worse := these(WORSE):
        yield f"{worse} worse."
    if np.isfinite(most := ranked.most_lost) and most > 0:
        size = format_score(most, ranked.metric, digits=2).replace("%", " points")
        yield f"With 95% confidence, no model beats {ranked.recommended} by more than {size}."


def thresholds_to_use(
    thresholds: pd.Series, positive: str | None, miss_cost: float | None
) -> Finding:
    """Each model's, in the order given."""
    costs = f"A missed “{positive}” costs {miss_cost:g}, and a false alarm 1."
    if thresholds.isna().all():
        return Finding("thresholds", costs, "The models' labels are judged as they are.", _AT)
    each = [f"{name} {threshold_text(value)}" for name, value in thresholds.dropna().items()]
    costs += " The expected costs are those of thresholds that were chosen on other cases."
    if len(unscored := thresholds.index[thresholds.isna()]):
        costs += f" These have no scores, and keep their labels: {join_names(unscored)}."
    answer = f"Flag a case from this score up: {join_names(each, 30)}."
    return Finding("thresholds", answer, costs, _AT)


def threshold_text(value: float) -> str:
    words = {np.inf: "(flag none)", -np.inf: "(flag all)"}
    return words.get(value) or format_number(value, 3 if not 0.99 < value < 1 else 6)


def _rare_class(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    """Models that tie in AUC can differ widely in how many of a rare class they flag."""
    if (counts := comparing.rare_class_counts(tasks)).empty:
        return
    found, (task,) = [], tasks.values()
    label, cases = counts[["label", "cases"]].iloc[0]
    for name in ranked.table.index.drop(ranked.baseline):
        hits, alarms = counts.loc[name, ["found", "false_alarms"]]
        share = f"{hits / cases:.0%}, with {alarms:,} false alarm{'' if alarms == 1 else 's'}"
        found.append(f"{name} finds {hits:,} ({share})")
    repeat = " in the first repeat" * (len(task.fold) > 1)
    yield f"Of the {cases:,} cases of “{label}”{repeat}, {join_names(found)}."


def _cautions(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    yield from _constant_predictions(tasks)
    yield from _missing_answers(tasks)
    yield from _dominating_rows(tasks, ranked.metric)
    if len(unranked := ranked.table.index.difference([ranked.baseline, *ranked.standing.index])):
        metric = metric_label(ranked.metric)
        yield f"These have no value of {metric}, and are not ranked: {join_names(unranked, 12)}."
    if ranked.reason and len(tasks) == 1:
        yield from _poor_labels(tasks, list(ranked.standing.index[ranked.standing != WORSE]))


@np.errstate(all="ignore")
def _dominating_rows(tasks: Mapping[str, HeldOut], metric: str) -> Iterator[str]:
    """A model's error is then mostly a matter of those rows, which may be mistakes in the data."""
    models, power = dict[str, list[str]](), 1 if metric in ("mae", "mape") else 2
    for name, task in tasks.items():
        if task.classes or len(task.truth) < _ENOUGH_ROWS:
            continue
        for model, said in zip(task.algorithms, task.predicted.swapaxes(0, 1), strict=True):
            misses = np.abs(said - task.truth) / (np.abs(task.truth) if metric == "mape" else 1)
            misses /= np.max(misses, where=task.fold >= 0, initial=0)  # or a square may overflow
            errors = np.mean(misses**power, axis=0, where=task.fold >= 0)
            worst = np.argsort(-errors)[:_FEW_ROWS]
            if (is_most := errors[worst].cumsum() > errors.sum() / 2).any():
                ids = task.patterns[np.sort(worst[: is_most.argmax() + 1])].map(str)
                rows = f"the case{'s' * (len(ids) > 1)} {join_names(ids)}"
                models.setdefault(rows + f" of {name}" * (len(tasks) > 1), []).append(model)
    places = [f"of {join_names(who, 4)} comes from {rows}" for rows, who in models.items()]
    if places:
        error = f"Over half of the {'squared' if power == 2 else 'absolute'} error"
        more = f", and so on for {len(places) - 3} more" * (len(places) > 3)
        yield f"{error} {', and that '.join(places[:3])}{more}. Check those rows."


def _missing_answers(tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    if not any(is_no_answer(label) for task in tasks.values() for label in task.classes):
        return
    gaps = np.hstack(list(map(comparing.unanswered, tasks.values()))).mean(axis=1)
    shares = pd.Series(gaps, next(iter(tasks.values())).algorithms).sort_values(ascending=False)
    often = [f"{name} ({share:.0%} of the cases)" for name, share in shares.items() if share > 0.02]
    if often:
        yield (
            "A missing answer counts as a mistake, and as a disagreement with every other model. "
            f"That weighs on {join_names(often, 4)}."
        )


def _poor_labels(tasks: Mapping[str, HeldOut], contenders: list[str]) -> Iterator[str]:
    """A model can rank the cases well and still give labels of little use."""
    (task,) = tasks.values()
    one = task.repeat(0)
    right = {name: one.predicted[0, one.algorithms.index(name)] == one.truth for name in contenders}
    is_common = one.truth == np.bincount(one.truth).argmax()
    constant, rare = is_common.mean(), np.count_nonzero(~is_common)
    if costly := [f"{n} ({r.mean():.1%})" for n, r in right.items() if r.mean() < constant - 0.005]:
        yield (
            f"{join_names(costly)} {'is' if len(costly) == 1 else 'are'} right less often than "
            f"{baseline_words(tasks)} ({constant:.1%}). Weigh the rare cases found against the "
            "false alarms."
        )
    found = {name: np.count_nonzero(own[~is_common]) for name, own in right.items()}
    if poor := [f"{name} finds {count:,}" for name, count in found.items() if count < rare / 10]:
        repeat = " in the first repeat" * (len(task.fold) > 1)
        remedy = " To flag more, see `threshold` and `flag_share`." * (len(true_classes(task)) == 2)
        yield f"Of the {rare:,} rarer cases{repeat}, {join_names(poor)}.{remedy}"


def _constant_predictions(tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    where: dict[str, list[str]] = {}
    for name, task in tasks.items():
        for model, answers in zip(task.algorithms, task.predicted.swapaxes(0, 1), strict=True):
            if np.ptp(answers[task.fold >= 0]) == 0 < np.ptp(task.truth):
                where.setdefault(model, []).append(name)
    if not where:
        return
    on = [m if len(tasks) == 1 else f"{m} (on {join_names(own, 3)})" for m, own in where.items()]
    what = "only one class" if task.classes else "one number"
    text = f"These predict {what}, whatever the case: {join_names(on, 12)}."
    can_cut = len(tasks) == 1 and len(classes := true_classes(task)) == 2
    if can_cut and any(task.scores(model, 0) is not None for model in where):
        remedy = f"to flag some as “{classes[0]}”, see `threshold` and `flag_share`"
        text += f" Scores may still rank the cases well: {remedy}."
    yield text


def baseline_words(tasks: Mapping[str, HeldOut]) -> str:
    task = next(iter(tasks.values()))
    if not task.classes:
        return "always predicting the mean"
    if len(tasks) > 1:
        kind = "commonest" if task.costs is None else "cheapest"
        return f"always saying a dataset's {kind} class"
    return f"always saying “{task.classes[int(comparing.constant_answer(task))]}”"
