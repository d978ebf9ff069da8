"""Which model is best, how surely, and whether any beats not looking at the patterns at all."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import InputError
from cod_lib.held_out import HeldOut
from cod_lib.measures.estimates import Estimate, combined, estimate, needs_resampling, within_range
from cod_lib.measures.quality import fold_values, positive_classes, resolve_metric
from cod_lib.measures.significance import holm, tests_against

_LOPSIDED = 0.75  # the share of a task above which its commonest class makes accuracy mislead
_IN_TARGETS_UNITS = ("rmse", "mae")


@dataclass(frozen=True, eq=False)
class Standing:
    table: pd.DataFrame  # best first: metric, mean, low, high, p_vs_best
    metric: str
    reason: str  # for the metric, if we chose another than the usual
    baseline: str  # its name in the table
    over_baseline: pd.DataFrame  # each model's lead over it: mean, low, high, p
    optimism: float  # what the leader's mean owes to being picked on the patterns that score it
    unit: str  # of the metric, if it has one


def choose_metric(tasks: Mapping[str, HeldOut], metric: str | None = None) -> tuple[str, str]:
    """The metric to rank by, and the reason if that is not the usual one."""
    first = next(iter(tasks.values()))
    if metric is not None or not first.classes:
        return resolve_metric(metric, first.kind), ""
    shares = {name: np.bincount(task.truth) / len(task.truth) for name, task in tasks.items()}
    name = max(shares, key=lambda name: shares[name].max())
    if (share := shares[name].max()) <= _LOPSIDED or share == 1:
        return "accuracy", ""
    commonest = tasks[name].classes[shares[name].argmax()]
    where = f" of {name}" * (len(tasks) > 1)
    reason = f"always saying “{commonest}” is right in {share:.1%} of the cases{where}"
    models = ((task, model) for task in tasks.values() for model in task.algorithms)
    if all(task.scores(model, 0) is not None for task, model in models):
        return "auc", reason
    return "balanced_accuracy", f"{reason}, and not every model has the scores that AUC needs"


def standing(
    tasks: Mapping[str, HeldOut], metric: str | None = None, positive: Any = None
) -> Standing:
    """Rank the models and a baseline. Each is tested against the best, with Holm's correction."""
    metric, reason = choose_metric(tasks, metric)
    first, labels = next(iter(tasks.values())), positive_classes(tasks, positive)
    sign = 1 if first.kind.metrics[metric] else -1
    baseline = "baseline (constant)" if "baseline" in first.algorithms else "baseline"
    whole = [_with_baseline(task, baseline) for task in _comparable(tasks, metric)]
    estimates = [
        estimate(t, [metric], labels[n])[metric] for n, t in zip(tasks, whole, strict=True)
    ]
    table = combined(estimates)[["mean", "low", "high"]]
    _require_values(table["mean"].drop(baseline), metric)
    # Among equals the baseline leads, since nothing has then been learned.
    merit = (sign * table["mean"] / table["mean"].abs().max()).round(12)
    table = table.loc[
        merit[[baseline, *first.algorithms]].sort_values(ascending=False, kind="stable").index
    ]
    table = within_range(table, metric, first)
    best = table.index[0]
    p = holm(tests_against(best, whole, estimates, metric)["p"].drop(best))
    table = table.assign(p_vs_best=p.reindex(table.index, fill_value=1.0)).rename_axis("algorithm")
    table.insert(0, "metric", metric)
    leads = tests_against(baseline, whole, estimates, metric).drop(baseline)
    parts = [
        _parts(t, own, metric, label)
        for t, own, label in zip(whole, estimates, labels.values(), strict=True)
    ]
    optimism = _optimism(
        [sign * own for own in parts], table.index.get_indexer(whole[0].algorithms).argmin()
    )
    unit = first.unit.name if len(tasks) > 1 else f"units of {first.target}"
    return Standing(
        table, metric, reason, baseline, leads, optimism, unit * (metric in _IN_TARGETS_UNITS)
    )


def _with_baseline(task: HeldOut, name: str) -> HeldOut:
    answer, shares = task.kind.constant(task.truth, len(task.classes))
    constant = np.full_like(task.predicted[:, :1], answer)

    def scores(model: str, repeat: int) -> np.ndarray | None:
        if model != name:
            return task.scores(model, repeat)
        return None if shares is None else np.broadcast_to(shares, (len(task.truth), len(shares)))

    predicted = np.concatenate([task.predicted, constant], axis=1)
    return replace(task, algorithms=[*task.algorithms, name], predicted=predicted, scores=scores)


def _parts(task: HeldOut, own: Estimate, metric: str, positive: str) -> np.ndarray:
    """(repeat, part, model): scores on the folds, or on five random parts of a single test set."""
    if own.is_resampled or task.fold.max() < 1:
        one = task.repeat(0)
        unit = np.arange(len(one.truth)) if one.groups is None else pd.factorize(one.groups)[0]
        fold = np.random.default_rng(0).permutation(unit.max() + 1)[unit] % 5
        values = fold_values(replace(one, fold=fold[None]), positive, [metric], task.truth)
        return values[..., 0].transpose(1, 2, 0)
    return own.values.to_numpy().reshape(len(task.fold), -1, len(task.algorithms))


def _optimism(parts: list[np.ndarray], leader: int) -> float:
    """How far the leader outscores, on each part, the model that would be picked without it."""
    means = [pd.DataFrame(own.reshape(-1, own.shape[-1])).mean().to_numpy() for own in parts]
    losses = []
    for values, mean in zip(parts, means, strict=True):
        filled = np.where(np.isnan(values), mean, values)
        others = (filled.sum(axis=1, keepdims=True) - filled) / max(filled.shape[1] - 1, 1)
        picked = np.nan_to_num(others + sum(means) - mean, nan=-np.inf).argmax(axis=2)
        scored = np.take_along_axis(filled, picked[..., None], axis=2)
        losses.append(np.mean(filled[..., leader]) - scored.mean())
    return max(0.0, float(np.mean(losses)))


def colouring(
    tasks: Mapping[str, HeldOut],
    metric: str | None = None,
    positive: Any = None,
    families: Collection[str] = (),
) -> dict[str, Any]:
    """A map's `quality` and `higher_is_better`, unless all the models have `families`."""
    first = next(iter(tasks.values()))
    if not first.has_truth or set(first.algorithms) <= set(families):
        return {}
    metric, labels = choose_metric(tasks, metric)[0], positive_classes(tasks, positive)
    means = [
        pd.DataFrame(
            fold_values(own, label, [metric], own.truth).reshape(len(own.algorithms), -1).T
        ).mean()
        for task, label in zip(_comparable(tasks, metric), labels.values(), strict=True)
        for own in [task.pooled() if needs_resampling(task) else task]
    ]
    quality = pd.Series(np.mean(means, axis=0), first.algorithms, name=metric)
    _require_values(quality, metric)
    return {"quality": quality, "higher_is_better": first.kind.metrics[metric]}


def _comparable(tasks: Mapping[str, HeldOut], metric: str) -> list[HeldOut]:
    """Targets have different units, so across tasks an error is in the target's deviations."""
    is_mixed = len(tasks) > 1 and metric in _IN_TARGETS_UNITS
    return [task.scaled() if is_mixed else task for task in tasks.values()]


def _require_values(means: pd.Series, metric: str) -> None:
    if means.isna().all():
        raise InputError(
            f"No model has a value of {metric}, which may need probabilities, or more than one "
            "class. Choose another --metric, or for imports see --probabilities."
        )
