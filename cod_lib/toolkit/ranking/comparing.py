"""Which model to use, in numbers: a ranking with tests, beside a constant baseline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from cod_lib.core import HeldOut, Labels, Numbers, require_truth
from cod_lib.core.classes import Label, is_no_answer, positive_classes, true_classes
from cod_lib.measures import scores as scoring
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better, metric_label
from cod_lib.measures.significance import p_against, p_of_being_best
from cod_lib.measures.uncertainty import ALPHA, FEWEST, SECOND_ALPHA, Estimate

BEST, EQUAL, BEHIND, WORSE = "recommended", "may be as good", "behind, perhaps by chance", "worse"
# A clear loss in any of these is harm. Precision and recall are not here, as they trade off.
WATCHED: dict = {
    Labels: ["accuracy", "balanced_accuracy", "auc", "brier"],
    Numbers: ["rmse", "mae"],
}


@dataclass(frozen=True, eq=False)
class Leaderboard:
    """The models in order of a metric, and the one to use: the result of `leaderboard`.

    Parameters
    ----------
    table : DataFrame
        A row per model and one for the baseline, best first: the `metric`, its `mean`, the 95%
        confidence interval from `low` to `high`, and `p_vs_best`.
    metric, reason : str
        The metric, and why it was chosen if it is not the usual one.
    recommended : str
        The model to use.
    standing : Series
        For each ranked model, words for how it compares with that one.
    most_lost : float
        With 95% confidence, no model is better than that one by more than this.
    others : DataFrame
        Each model's mean in the other measures that matter for this data.
    baseline : str
        The name in the table of the model that always gives one answer.
    weak : list of str
        The models that do not clearly beat it.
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
    recommended: str
    standing: pd.Series
    most_lost: float
    others: pd.DataFrame
    baseline: str
    weak: list[str]
    unit: str


def leaderboard(
    tasks: Mapping[str, HeldOut], metric: str | None = None, positive: Label | None = None
) -> Leaderboard:
    """Rank the models, test them against each other and a constant baseline, and recommend one.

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
    is_named, (metric, reason) = metric is not None, scoring.choose_metric(tasks, metric)
    first = next(iter(tasks.values()))
    models, is_graded = first.algorithms, first.graded is not None
    others = [metric] if is_graded else [_second_measure(tasks, metric)]
    if not (is_named or is_graded) and len(tasks) == 1 and metric in WATCHED[Labels]:
        others = [name for name in dict.fromkeys([*others, *WATCHED[Labels]]) if name != metric]
    baseline = "baseline (constant)" if "baseline" in models else "baseline"
    whole = {name: with_baseline(task, baseline) for name, task in tasks.items()}
    found = scoring.estimate_scores(whole, [metric, *others], positive_classes(tasks, positive))
    names, sign = pd.Index([*models, baseline], name="algorithm"), _sign(metric)
    table = found[metric].table(names)
    scoring.require_values(table["mean"].drop(baseline), metric)

    # Among equals the baseline leads, since nothing has then been learned. But a constant answer
    # can have a perfect recall, and is then no rival.
    merit = sign * table["mean"][[baseline, *models]].map(lambda mean: float(f"{mean:.11e}"))
    is_rival = merit[baseline] < max(sign * np.array(found[metric].limits))
    merit[baseline] = merit[baseline] if is_rival else np.nan
    order = merit.sort_values(ascending=False, kind="stable").index
    ranked = merit[order].drop(baseline).dropna().index
    scores = found[metric][names.get_indexer(ranked)]
    beside = {name: found[name][names.get_indexer(ranked)] for name in others}
    p = pd.Series(p_of_being_best(scores, sign > 0), ranked)
    weak = ranked[:0]
    if is_rival:
        versus = p_against(found[metric][names.get_indexer([*ranked, baseline])], len(ranked))[:-1]
        is_ahead = merit[ranked] > merit[baseline]
        p[baseline], weak = min(versus[is_ahead], default=1), ranked[~is_ahead | (versus >= ALPHA)]

    best, standing = _standing(scores, metric, beside, p[ranked].to_numpy() >= ALPHA)
    table.insert(0, "metric", metric)
    return Leaderboard(
        table.assign(p_vs_best=p).loc[order.drop([baseline] * is_graded)].rename_axis("algorithm"),
        metric,
        reason,
        ranked[best],
        pd.Series(standing, ranked),
        _most_lost(scores, best, sign, standing != WORSE),
        pd.DataFrame({name: own.value for name, own in beside.items()}, ranked),
        baseline,
        list(weak),
        target_unit(tasks) * KNOWN_METRICS[metric].in_target_units,
    )


def _second_measure(tasks: Mapping[str, HeldOut], metric: str) -> str:
    """One that shows what the metric can hide. Costs already say all that matters."""
    if metric == "cost":
        return metric
    if not next(iter(tasks.values())).classes:
        return "rmse" if metric == "mae" else "mae"
    if scoring.why_accuracy_misleads(tasks):
        return "average_precision" if scoring.have_scores(tasks) else "f_score"
    return "balanced_accuracy"


def _standing(
    scores: Estimate, metric: str, others: Mapping[str, Estimate], is_tied: np.ndarray
) -> tuple[int, np.ndarray]:
    """The position of the model to use, and words for each. The models come best first.

    Of those that are not behind the leader in the metric, it is the first that is worse in the
    fewest `others`. A model is offered as its equal only if `diff` of the two would find no loss.
    """
    is_poor = np.zeros((len(others), len(is_tied)), dtype=bool)
    for row, (name, own) in zip(is_poor, others.items(), strict=True):
        row[is_tied] = p_of_being_best(own[is_tied], _sign(name) > 0) < SECOND_ALPHA / len(others)
    best = int(np.argmin(np.where(is_tied & ~_is_behind(scores, 0, metric), is_poor.sum(0), 99)))
    levels = zip(others.items(), [ALPHA, *[SECOND_ALPHA] * len(others)], strict=False)
    is_behind = [_is_behind(own, best, name, alpha) for (name, own), alpha in levels]
    is_poor &= is_behind
    is_behind.append(_is_behind(scores, best, metric))
    is_best = np.arange(len(is_tied)) == best
    words = [BEST, WORSE, *(f"{WORSE} in {metric_label(name)}" for name in others), BEHIND]
    return best, np.select([is_best, ~is_tied, *is_poor, np.any(is_behind, axis=0)], words, EQUAL)


def _is_behind(scores: Estimate, rival: int, metric: str, alpha: float = ALPHA) -> np.ndarray:
    """Clearly, or by a few extreme cases, which no test can confirm."""
    gaps = scores.minus(rival)
    is_extreme = (gaps.degrees < FEWEST) & (np.asarray(gaps.step) == 0)
    return (_sign(metric) * gaps.value < 0) & ((gaps.p < alpha) | is_extreme)


def _most_lost(scores: Estimate, best: int, sign: int, may_be_best: np.ndarray) -> float:
    """Whichever model is truly best, its gap to each of the others is bounded, by Bonferroni."""
    if not (rivals := may_be_best & (np.arange(len(may_be_best)) != best)).any():
        return 0.0
    gaps = scores.minus(best)[rivals]
    margins = stdtrit(gaps.degrees, 1 - ALPHA / (len(rivals) - 1)) * gaps.error
    bounds = np.where(gaps.too_few | gaps.hangs_on_one, np.nan, sign * gaps.value + margins)
    return float(np.clip(np.max(bounds), 0, gaps.limits[1]))


def _sign(metric: str) -> int:
    return 1 if higher_is_better(metric) else -1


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
    classes = true_classes(task) if task.has_truth else []
    if others or len(classes) != 2 or not scoring.why_accuracy_misleads(tasks):
        return pd.DataFrame(columns=["label", "cases", "found", "false_alarms"])
    one, rare = task.repeat(0), task.classes.index(classes[0])
    is_rare, flagged = one.truth == rare, one.predicted[0] == rare
    counts = pd.DataFrame(index=pd.Index(one.algorithms, name="algorithm"))
    found, alarms = (flagged[:, rows].sum(axis=1) for rows in (is_rare, ~is_rare))
    return counts.assign(label=classes[0], cases=is_rare.sum(), found=found, false_alarms=alarms)


def unanswered(task: HeldOut) -> np.ndarray:
    """(model, case): whether the answer is missing in any repeat."""
    gaps = [number for number, label in enumerate(task.classes) if is_no_answer(label)]
    return np.max(np.isin(task.predicted, gaps) & (task.fold >= 0)[:, None], axis=0)


def target_unit(tasks: Mapping[str, HeldOut]) -> str:
    first = next(iter(tasks.values()))
    return first.unit.name if len(tasks) > 1 else f"units of {first.target}"


def constant_answer(task: HeldOut) -> float:
    """The mean, or the commonest class, or with costs the cheapest."""
    if not task.classes:
        return task.truth.mean()
    counts = np.bincount(task.truth, minlength=len(task.classes))
    return int(counts.argmax() if task.costs is None else (counts @ task.costs).argmin())


def with_baseline(task: HeldOut, name: str) -> HeldOut:
    """With one more model, which always gives the `constant_answer`."""
    constant = np.full_like(task.predicted[:, :1], constant_answer(task))

    def scores(model: str, repeat: int) -> np.ndarray | None:
        if model != name or not task.classes:
            return task.scores(model, repeat) if task.classes else None
        shares = np.bincount(task.truth, minlength=len(task.classes)) / len(task.truth)
        return np.broadcast_to(shares, (len(task.truth), len(shares)))

    predicted = np.concatenate([task.predicted, constant], axis=1)
    return replace(task, algorithms=[*task.algorithms, name], predicted=predicted, scores=scores)
