"""Which model is best, in sentences that claim no more than was shown."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from cod_lib.core.classes import is_no_answer, true_classes
from cod_lib.core.errors import join_names
from cod_lib.core.held_out import HeldOut
from cod_lib.measures.metrics import format_score, higher_is_better, metric_label
from cod_lib.measures.significance import ALPHA
from cod_lib.toolkit.findings import Findings, answered, caution, details, interval_text
from cod_lib.toolkit.ranking.comparing import Leaderboard, rare_class_counts
from cod_lib.toolkit.updates.per_case import unanswered


def which_is_best(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Findings:
    """Say in sentences which model is best, and what to beware of.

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
    best = list(_best(ranked, tasks))
    found = answered("best", best[:2], "Which model is best?") + details("best", best[2:])
    found += details("rare", _rare_class(ranked, tasks))
    return Findings([*found, *map(caution, _cautions(ranked, tasks))])


def _best(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    table, metric = ranked.table.dropna(subset="mean"), metric_label(ranked.metric)
    models = table.drop(ranked.baseline, errors="ignore")
    leader, top = models.index[0], models.iloc[0]

    def shown(value: float) -> str:
        return format_score(value, ranked.metric)

    ends = interval_text(top["low"], top["high"], shown, "errors or rare cases")
    score = f"{metric} {shown(top['mean'])} ({ends})"
    score += f", in {ranked.unit}" * bool(ranked.unit)
    score += f", as a mean over the {len(tasks)} datasets" * (len(tasks) > 1)
    tied = table.index[~(table["p_vs_best"] < ALPHA)]
    if ranked.baseline in tied:
        yield f"No model clearly beats {_baseline_words(tasks)}."
        is_ahead = table.index[0] == leader
        among = f" with {len(models)} models to choose among," * (len(models) > 1)
        yield (
            f"That has {metric} {shown(table.at[ranked.baseline, 'mean'])}. {leader} has {score}"
            f"{f', but{among} that lead could be chance' * is_ahead}."
        )
    elif len(tied) > 1:
        is_everyone = len(tied) == len(models) > 4
        who = f"all {len(tied)} models" if is_everyone else join_names(tied, 4)
        yield f"It is a tie between {who}."
        yield f"{leader} leads, with {score}, but that lead could be chance."
    elif len(models) > 1:
        p = models["p_vs_best"].iloc[1]
        yield f"{leader} is best."
        yield (
            f"It has {score}. Its lead over {models.index[1]}, at "
            f"{shown(models['mean'].iloc[1])}, is more than chance "
            f"({'p < 0.001' if p < 0.001 else f'p = {p:.3f}'})."
        )
    else:
        yield f"{leader} beats {_baseline_words(tasks)}."
        yield f"It has {score}."
    fair = shown(top["mean"] + (-1 if higher_is_better(ranked.metric) else 1) * ranked.optimism)
    if ranked.baseline not in tied and fair != shown(top["mean"]):
        yield (
            "The top score is a little flattering, since these cases picked it. A leader that is "
            f"picked on some cases and scored on held-out ones gets {fair}."
        )
    if ranked.reason:
        yield f"The ranking is by {metric}, not accuracy, because {ranked.reason}."


def _rare_class(ranked: Leaderboard, tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    """Models that tie in AUC can differ widely in how many of a rare class they flag."""
    if (counts := rare_class_counts(tasks)).empty:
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
    metric = metric_label(ranked.metric)
    yield from _constant_predictions(tasks)
    yield from _missing_answers(tasks)
    yield from _wide_ties(ranked)
    leads = ranked.over_baseline.dropna(subset="mean")
    is_ahead = leads["mean"] > 0 if higher_is_better(ranked.metric) else leads["mean"] < 0
    if len(weak := leads.index[~(is_ahead & (leads["p"] < ALPHA))]):
        yield (
            f"These do not clearly beat {_baseline_words(tasks)} in {metric}: "
            f"{join_names(weak, 12)}."
        )
    models = ranked.table["mean"].drop(ranked.baseline)
    if len(unranked := models.index[models.isna()]):
        yield f"These have no value of {metric}, and are not ranked: {join_names(unranked, 12)}."
    if ranked.reason and len(tasks) == 1:
        contenders = ranked.table.index[~(ranked.table["p_vs_best"] < ALPHA)]
        yield from _poor_labels(
            tasks, [name for name in models.dropna().index if name in contenders]
        )


def _wide_ties(ranked: Leaderboard) -> Iterator[str]:
    """With few cases and many models, the corrected test can miss even a large gap."""
    table = ranked.table.drop(ranked.baseline)
    top, tied = table.iloc[0], table[table["p_vs_best"] >= ALPHA]
    behind = tied["mean"][(tied["high"] < top["low"]) | (tied["low"] > top["high"])]
    if len(behind):
        scores = [f"{name} ({format_score(mean, ranked.metric)})" for name, mean in behind.items()]
        yield (
            "A tie means that a gap is not proven, not that there is none. The confidence "
            f"interval of the leader does not even overlap that of {join_names(scores)}."
        )


def _missing_answers(tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    if not any(is_no_answer(label) for task in tasks.values() for label in task.classes):
        return
    gaps = pd.concat(pd.DataFrame(unanswered(t).T, columns=t.algorithms) for t in tasks.values())
    shares = gaps.mean().sort_values(ascending=False)
    if often := [
        f"{name} ({share:.0%} of the cases)" for name, share in shares.items() if share > 0.02
    ]:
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
            f"{_baseline_words(tasks)} ({constant:.1%}). Weigh the rare cases found against the "
            "false alarms."
        )
    found = {name: np.count_nonzero(own[~is_common]) for name, own in right.items()}
    if missing_most := [
        f"{name} finds {count:,}" for name, count in found.items() if count < rare / 10
    ]:
        repeat = " in the first repeat" * (len(task.fold) > 1)
        remedy = " To flag more, see `threshold` and `flag_share`." * (len(true_classes(task)) == 2)
        yield f"Of the {rare:,} rarer cases{repeat}, {join_names(missing_most)}.{remedy}"


def _constant_predictions(tasks: Mapping[str, HeldOut]) -> Iterator[str]:
    where: dict[str, list[str]] = {}
    for name, task in tasks.items():
        for model, answers in zip(task.algorithms, task.predicted.swapaxes(0, 1), strict=True):
            if np.ptp(answers[task.fold >= 0]) == 0 < np.ptp(task.truth):
                where.setdefault(model, []).append(name)
    if where:
        on = [
            m if len(tasks) == 1 else f"{m} (on {join_names(own, 3)})" for m, own in where.items()
        ]
        can_cut = len(tasks) == 1 and len(classes := true_classes(task)) == 2
        remedy = (
            f" Scores may still rank the cases well: to flag some as “{classes[0]}”, "
            "see `threshold` and `flag_share`."
            if can_cut and any(task.scores(model, 0) is not None for model in where)
            else ""
        )
        what = "only one class" if task.classes else "one number"
        yield f"These predict {what}, whatever the case: {join_names(on, 12)}.{remedy}"


def _baseline_words(tasks: Mapping[str, HeldOut]) -> str:
    task = next(iter(tasks.values()))
    if not task.classes:
        return "always predicting the mean"
    if len(tasks) > 1:
        return "always saying a dataset's commonest class"
    return f"always saying “{task.classes[np.bincount(task.truth).argmax()]}”"
