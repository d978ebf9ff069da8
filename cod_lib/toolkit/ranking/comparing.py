"""Rank the models by a metric, and test each against the best and against a baseline."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from cod_lib.core.averages import by_pair
from cod_lib.core.classes import Label, positive_classes
from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.measures.estimates import MetricEstimate, estimate_metrics, metric_intervals
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better
from cod_lib.measures.scores import (
    choose_metric,
    fold_values,
    in_comparable_units,
    rare_class,
    require_values,
)
from cod_lib.measures.significance import compare_all_pairs, holm
from cod_lib.measures.uncertainty import independent_units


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
    first, labels = next(iter(tasks.values())), positive_classes(tasks, positive)
    sign = 1 if higher_is_better(metric) else -1
    baseline = "baseline (constant)" if "baseline" in first.algorithms else "baseline"
    whole = [_with_baseline(task, baseline) for task in in_comparable_units(tasks, metric)]
    estimates = [
        estimate_metrics(t, [metric], labels[n])[metric] for n, t in zip(tasks, whole, strict=True)
    ]
    table = metric_intervals(whole, estimates, metric)
    require_values(table["mean"].drop(baseline), metric)
    # Among equals the baseline leads, since nothing has then been learned.
    merit = (
        sign * table["mean"].map(lambda mean: float(f"{mean:.11e}"))[[baseline, *first.algorithms]]
    )
    table = table.loc[merit.sort_values(ascending=False, kind="stable").index]
    tests, best = compare_all_pairs(whole, estimates, metric), table.index[0]
    p = holm(by_pair(tests["p"]))
    against_best = pd.concat([p, p.swaplevel()]).loc[best].reindex(table.index, fill_value=1.0)
    table = table.assign(p_vs_best=against_best).rename_axis("algorithm")
    table.insert(0, "metric", metric)
    lead, margin, t, p = (
        tests[key][baseline].drop(baseline) for key in ("mean", "margin", "t", "p")
    )
    leads = pd.DataFrame(
        {"mean": lead, "low": lead - margin, "high": lead + margin, "t": t, "p": holm(p)}
    )
    by_fold = [
        _scores_by_fold(t, own, metric, label)
        for t, own, label in zip(whole, estimates, labels.values(), strict=True)
    ]
    optimism = _optimism(
        [np.nan_to_num(sign * own, nan=np.nan, neginf=np.nan) for own in by_fold],
        table.index.get_indexer(whole[0].algorithms).argmin(),
    )
    unit = first.unit.name if len(tasks) > 1 else f"units of {first.target}"
    return Leaderboard(
        table,
        metric,
        reason,
        baseline,
        leads,
        optimism,
        unit * KNOWN_METRICS[metric].in_target_units,
    )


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
    found, alarms = (flagged[:, rows].sum(axis=1) for rows in (is_rare, ~is_rare))
    counts = {"label": one.classes[rare], "cases": is_rare.sum(), "found": found}
    return pd.DataFrame(
        counts | {"false_alarms": alarms}, pd.Index(one.algorithms, name="algorithm")
    )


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
    means = [pd.DataFrame(own.reshape(-1, own.shape[-1])).mean().to_numpy() for own in by_fold]
    losses = []
    for values, mean in zip(by_fold, means, strict=True):
        filled = np.where(np.isnan(values), mean, values)
        others = (filled.sum(axis=1, keepdims=True) - filled) / max(filled.shape[1] - 1, 1)
        picked = np.nan_to_num(others + sum(means) - mean, nan=-np.inf).argmax(axis=2)
        scored = np.take_along_axis(filled, picked[..., None], axis=2)
        losses.append(np.mean(filled[..., leader]) - scored.mean())
    return max(0.0, float(np.mean(losses)))
