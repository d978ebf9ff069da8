"""Which model is best: a ranking with tests, and sentences that claim no more than those show."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cod_lib.core.averages import by_pair
from cod_lib.core.classes import Label, is_no_answer, positive_classes, true_classes
from cod_lib.core.errors import join_names
from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.measures.estimates import MetricEstimate, estimate_metrics, metric_intervals
from cod_lib.measures.metrics import KNOWN_METRICS, format_score, higher_is_better, metric_label
from cod_lib.measures.scores import (
    choose_metric,
    fold_values,
    in_comparable_units,
    rare_class,
    require_values,
)
from cod_lib.measures.significance import ALPHA, compare_all_pairs, holm
from cod_lib.measures.uncertainty import independent_units
from cod_lib.toolkit.findings import (
    RARE_EVENTS,
    Findings,
    answered,
    caution,
    details,
    interval_text,
)


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The models in order of a metric: the result of `leaderboard`.

    Parameters
    ----------
    table : DataFrame
        A row per model and one for the baseline, best first: the `metric`, its `mean`, the 95%
        confidence interval from `low` to `high`, and `p_vs_best`.
    metric, reason : str
        The metric, and why it was chosen if it is not the usual one.
    baseline : str
        The name in the table of the model that always gives one answer.
    over_baseline : DataFrame
        Each model's lead over it: `mean`, `low`, `high`, `t` and `p`.
    optimism : float
        The winner's curse: how far picking the leader inflates its mean.
    unit : str
        The metric's unit, if it has one.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> from cod_lib.toolkit import ranking
    >>> tasks = {"animals": example_predictions()}
    >>> ranking.leaderboard(tasks).table["mean"].round(2).to_dict()
    {'tree': 0.88, 'knn': 0.62, 'baseline': 0.5, 'bayes': 0.5}
    """

    table: pd.DataFrame
    metric: str
    reason: str
    baseline: str
    over_baseline: pd.DataFrame
    optimism: float
    unit: str


def leaderboard(
    tasks: Mapping[str, HeldOut], metric: str | None = None, positive: Label | None = None
) -> Leaderboard:
    """Rank the models and a constant baseline, and test each against the best.

    Any model might have come first, so the tests have Holm's correction over all the pairs.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    metric : str, optional
        The score that ranks the models, such as "auc". By default accuracy or RMSE, or with a rare
        class AUC or balanced accuracy.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.

    Returns
    -------
    Leaderboard
        Its `table` has a row per model, best first.
    """
    require_truth(tasks, "Ranking the models")
    metric, reason = choose_metric(tasks, metric)
    first, labels = next(iter(tasks.values())), positive_classes(tasks, positive).values()
    sign = 1 if higher_is_better(metric) else -1
    baseline = "baseline (constant)" if "baseline" in first.algorithms else "baseline"
    whole = [_with_baseline(task, baseline) for task in in_comparable_units(tasks, metric)]
    sides = zip(whole, labels, strict=True)
    estimates = [estimate_metrics(task, [metric], label)[metric] for task, label in sides]
    table = metric_intervals(whole, estimates, metric)
    require_values(table["mean"].drop(baseline), metric)
    # Among equals the baseline leads, since nothing has then been learned.
    means = table["mean"][[baseline, *first.algorithms]]
    merit = sign * means.map(lambda mean: float(f"{mean:.11e}"))
    table = table.loc[merit.sort_values(ascending=False, kind="stable").index]
    tests, best = compare_all_pairs(whole, estimates, metric), table.index[0]
    p = holm(by_pair(tests["p"]))
    against_best = pd.concat([p, p.swaplevel()]).loc[best].reindex(table.index, fill_value=1.0)
    table = table.assign(p_vs_best=against_best).rename_axis("algorithm")
    table.insert(0, "metric", metric)
    over = pd.DataFrame({key: own[baseline].drop(baseline) for key, own in tests.items()})
    ends = {"low": over["mean"] - over["margin"], "high": over["mean"] + over["margin"]}
    leads = over[["mean"]].assign(**ends, t=over["t"], p=holm(over["p"]))
    by_task = zip(whole, estimates, labels, strict=True)
    by_fold = [sign * _scores_by_fold(task, own, metric, label) for task, own, label in by_task]
    optimism = _optimism(by_fold, whole[0].algorithms.index(best))
    unit = target_unit(tasks) * KNOWN_METRICS[metric].in_target_units
    return Leaderboard(table, metric, reason, baseline, leads, optimism, unit)


def rare_class_counts(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Count how many cases of a rare class each model finds, in the first repeat.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The predictions, as from `Run.held_out`.

    Returns
    -------
    DataFrame
        A row per model, with the rare class's `label`, its number of `cases`, how many of them the
        model `found`, and its `false_alarms`. It is empty unless there is just one task, with two
        classes of which one holds under a quarter of the cases.
    """
    task, *others = tasks.values()
    if others or (rare := rare_class(task)) is None:
        return pd.DataFrame(columns=["label", "cases", "found", "false_alarms"])
    one = task.repeat(0)
    is_rare, flagged = one.truth == rare, one.predicted[0] == rare
    counts = pd.DataFrame(index=pd.Index(one.algorithms, name="algorithm"))
    found, alarms = (flagged[:, rows].sum(axis=1) for rows in (is_rare, ~is_rare))
    label = one.classes[rare]
    return counts.assign(label=label, cases=is_rare.sum(), found=found, false_alarms=alarms)


def unanswered(task: HeldOut) -> np.ndarray:
    """(model, case): whether the answer is missing in any repeat."""
    gaps = [number for number, label in enumerate(task.classes) if is_no_answer(label)]
    return np.max(np.isin(task.predicted, gaps) & (task.fold >= 0)[:, None], axis=0)


def target_unit(tasks: Mapping[str, HeldOut]) -> str:
    first = next(iter(tasks.values()))
    return first.unit.name if len(tasks) > 1 else f"units of {first.target}"


def _with_baseline(task: HeldOut, name: str) -> HeldOut:
    """With one more model, which always predicts the commonest class, or the mean."""
    shares, answer = None, task.truth.mean()
    if task.classes:
        shares = np.bincount(task.truth, minlength=len(task.classes)) / len(task.truth)
        answer = shares.argmax()
    constant = np.full_like(task.predicted[:, :1], answer)

    def scores(model: str, repeat: int) -> np.ndarray | None:
        if model != name:
            return task.scores(model, repeat)
        return None if shares is None else np.broadcast_to(shares, (len(task.truth), len(shares)))

    predicted = np.concatenate([task.predicted, constant], axis=1)
    return replace(task, algorithms=[*task.algorithms, name], predicted=predicted, scores=scores)


def _scores_by_fold(task: HeldOut, own: MetricEstimate, metric: str, positive: str) -> np.ndarray:
    """(repeat, part, model): scores on the folds, or on five random parts of a single test set."""
    if own.is_jackknife or task.fold.max() < 1:
        one = task.repeat(0)
        unit = independent_units(one)
        fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % 5
        values = fold_values(replace(one, fold=fold[None]), positive, [metric], task.truth)
        return values[..., 0].transpose(1, 2, 0)
    return own.values.to_numpy().reshape(len(task.fold), -1, len(task.algorithms))


def _optimism(by_fold: list[np.ndarray], leader: int) -> float:
    """How far the leader outscores, on each part, the model that would be picked without it."""
    by_fold = [np.nan_to_num(own, nan=np.nan, neginf=np.nan) for own in by_fold]
    means = [pd.DataFrame(own.reshape(-1, own.shape[-1])).mean().to_numpy() for own in by_fold]
    losses = []
    for values, mean in zip(by_fold, means, strict=True):
        filled = np.where(np.isnan(values), mean, values)
        others = (filled.sum(axis=1, keepdims=True) - filled) / max(filled.shape[1] - 1, 1)
        picked = np.nan_to_num(others + sum(means) - mean, nan=-np.inf).argmax(axis=2)
        scored = np.take_along_axis(filled, picked[..., None], axis=2)
        losses.append(np.mean(filled[..., leader]) - scored.mean())
    return max(0.0, float(np.mean(losses)))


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

    ends = interval_text(top["low"], top["high"], shown, RARE_EVENTS)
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
        baseline = _baseline_words(tasks)
        yield f"These do not clearly beat {baseline} in {metric}: {join_names(weak, 12)}."
    models = ranked.table["mean"].drop(ranked.baseline)
    if len(unranked := models.index[models.isna()]):
        yield f"These have no value of {metric}, and are not ranked: {join_names(unranked, 12)}."
    if ranked.reason and len(tasks) == 1:
        tied = ranked.table.index[~(ranked.table["p_vs_best"] < ALPHA)]
        yield from _poor_labels(tasks, [name for name in models.dropna().index if name in tied])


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
            f"{_baseline_words(tasks)} ({constant:.1%}). Weigh the rare cases found against the "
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


def _baseline_words(tasks: Mapping[str, HeldOut]) -> str:
    task = next(iter(tasks.values()))
    if not task.classes:
        return "always predicting the mean"
    if len(tasks) > 1:
        return "always saying a dataset's commonest class"
    return f"always saying “{task.classes[np.bincount(task.truth).argmax()]}”"
