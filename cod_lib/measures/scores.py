"""How good each model is on each fold.

With two classes, precision and the like are for the positive class. With more they are averages
over the true classes that are in that fold or are predicted in it. A label that is never true is
just wrong.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, InputError, Label, positive_classes, require_truth, true_classes
from cod_lib.measures.metrics import (
    KNOWN_METRICS,
    LabelMetrics,
    NumberMetrics,
    higher_is_better,
    metrics_for,
    require_suited_metric,
    resolve_metric,
)
from cod_lib.measures.uncertainty import FEWEST, Estimate, combined, count_units, over_cases

METRICS = ["accuracy", "precision", "recall", "f_score", "auc"]  # those that most tools report
SCORE_COLUMNS = ["task", "algorithm", "repeat", "fold", "metric", "value"]

_IMBALANCED = 0.75  # the share of a task above which its commonest class makes accuracy mislead
FEWEST_RARER = 10


def describe_averaging(task: HeldOut, positive: str) -> str:
    """Say what a dataset's precision and recall are for, in words for a figure's title.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    positive : str
        Its positive class, as from `positive_classes`.

    Returns
    -------
    str
        Such as "positive class: yes" or "macro averages of 3 classes".
    """
    if not (classes := len(true_classes(task))) or task.graded is not None:
        return "graded answers" if classes else "regression"
    return f"positive class: {positive}" if classes <= 2 else f"macro averages of {classes} classes"


def fold_scores(
    tasks: Mapping[str, HeldOut], positive: Label | None = None, only: str | None = None
) -> pd.DataFrame:
    """Score every model by every metric on every fold.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    only : str, optional
        One metric to compute, in place of all.

    Returns
    -------
    DataFrame
        A row per score, with the columns `task`, `algorithm`, `repeat`, `fold`, `metric` and
        `value`. An undefined value is NaN.
    """
    require_truth(tasks, "Scoring the models")
    tables = {}
    for name, label in positive_classes(tasks, positive).items():
        task = tasks[name]
        metrics = [only] if only else metrics_for(task)
        scorers = (_scorers(one, label, metrics, task.truth) for one in task.repeats())
        values = np.array([[list(map(own.by_fold, metrics)) for own in each] for each in scorers])
        values = values.transpose(1, 0, 3, 2)  # by model, repeat, fold and metric
        levels = [task.algorithms, *map(range, values.shape[1:3]), metrics]
        tables[name] = pd.Series(values.ravel(), pd.MultiIndex.from_product(levels))
    return pd.concat(tables).reset_index().set_axis(SCORE_COLUMNS, axis=1)


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Summarise each model's scores over the folds.

    Parameters
    ----------
    scores : DataFrame
        A row per score, as from `fold_scores`.

    Returns
    -------
    DataFrame
        Indexed by `task`, `algorithm` and `metric`: the `mean`, `std`, `min` and `max`, the number
        of `folds` with a value, and the number that are `undefined`.
    """
    values = scores.groupby(["task", "algorithm", "metric"], sort=False)["value"]
    table = values.agg(["mean", "std", "min", "max"])
    return table.assign(folds=values.count(), undefined=values.size() - values.count())


def mean_scores(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """Average one metric over the folds.

    Parameters
    ----------
    scores : DataFrame
        A row per score, as from `fold_scores`.
    metric : str
        The metric's name.

    Returns
    -------
    DataFrame
        A row per dataset and a column per model.
    """
    rows = scores[scores["metric"] == metric]
    return rows.pivot_table("value", "task", "algorithm", sort=False, dropna=False)


def _scorers(one: HeldOut, positive: str, metrics: Sequence[str], truth: np.ndarray) -> Iterator:
    """For each model in one repeat. `truth` is the whole task's. They load their scores in turn."""
    counted, folds = counted_classes(one, positive, truth), np.unique(one.fold)
    needs_scores = any(KNOWN_METRICS[metric].needs_scores for metric in metrics)
    tests: Any = [np.flatnonzero(one.fold[0] == n) for n in folds] if len(folds) > 1 else [...]
    for name, said in zip(one.algorithms, one.predicted[0], strict=True):
        if one.classes:
            scores = one.scores(name, 0) if needs_scores else None
            yield LabelMetrics(said, one.truth, scores, counted, one.costs, tests)
        else:
            yield NumberMetrics(said, one.truth, tests)


def estimate_scores(
    tasks: Mapping[str, HeldOut],
    metrics: Sequence[str],
    positives: Mapping[str, str],
    by_size: bool = False,
) -> dict[str, Estimate]:
    """By metric, the models' means over the folds and the tasks, which all verdicts rest on.

    Each task has its `weight`. Folds weigh the same, or `by_size` as their cases do. Targets have
    different units, so over several tasks an error is in SDs of the target.
    """
    alike = [standardised(task) if len(tasks) > 1 else task for task in tasks.values()]
    sides = zip(alike, map(positives.get, tasks), strict=True)
    weights = [task.weight for task in alike]
    every = combined([_estimated(task, metrics, label, by_size) for task, label in sides], weights)
    too_few, found = _has_too_few([task.repeat(0) for task in alike]), {}
    for number, name in enumerate(metrics):
        own, known = every[number :: len(metrics)], KNOWN_METRICS[name]
        counts_answers = alike[0].classes and not known.needs_scores
        found[name] = replace(
            own,
            limits=(0, _most_cost(alike, weights)) if name == "cost" else known.range,
            step=own.step if counts_answers else 0.0,
            is_share=name == "accuracy",
            too_few=too_few & (name != "accuracy"),
        )
    return found


def _estimated(task: HeldOut, metrics: Sequence[str], positive: Any, by_size: bool) -> Estimate:
    """By model, and within that by metric."""
    folds = task.pooled() if lacks_usable_folds(task) else task

    def measure(one: HeldOut) -> Iterator[tuple]:
        sizes = np.unique(one.fold, return_counts=True)[1] ** by_size
        for scorer in _scorers(one, positive, metrics, task.truth):
            values = np.array(list(map(scorer.by_fold, metrics)))
            means = np.nansum(values * sizes, axis=1) / (~np.isnan(values) @ sizes)
            yield from zip(means, map(scorer.terms, metrics), strict=True)
            del scorer  # before the next model's arrays are made

    return over_cases(task, map(measure, folds.repeats()))


def _has_too_few(ones: Sequence[HeldOut]) -> np.ndarray:
    """By model: whether it makes a mere handful of errors, or the rarer cases are a handful."""
    if not ones[0].classes:
        return np.zeros(len(ones[0].algorithms), dtype=bool)
    errors = sum(count_units(one, one.predicted[0] != one.truth) for one in ones)
    return np.less(errors, FEWEST) | (rarer_cases(ones) < FEWEST_RARER)


def rarer_cases(ones: Sequence[HeldOut]) -> int:
    """How many independent cases or groups lie outside their task's commonest class."""
    is_rarer = (one.truth[None] != np.bincount(one.truth).argmax() for one in ones)
    return int(np.sum(list(map(count_units, ones, is_rarer))))


def _most_cost(tasks: Sequence[HeldOut], weights: Sequence[float]) -> float:
    """That of getting every case wrong."""
    worst = [np.asarray(task.costs).max(axis=1)[task.truth].mean() for task in tasks]
    return float(np.average(worst, weights=weights))


def lacks_usable_folds(task: HeldOut) -> bool:
    """With one test set, or folds too small to hold two classes, there are no folds to compare."""
    if not task.fold.any():
        return True
    is_varied = [np.ptp(truth) > 0 for _, truth in task.repeat(0).folds()]
    return bool(np.mean(is_varied) < 0.5) and task.fold.min() >= 0 and task.graded is None


def score_intervals(task: HeldOut, positive: str) -> pd.DataFrame | None:
    """Give every score on a single test set its 95% confidence interval.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    positive : str
        Its positive class.

    Returns
    -------
    DataFrame or None
        By `algorithm` and `metric`: the `mean`, `low` and `high`. None if there are several folds.
    """
    if task.fold.any() or len(task.fold) > 1:
        return None
    found = estimate_scores({"": task}, metrics_for(task), {"": positive})
    tables = {name: own.table(task.algorithms) for name, own in found.items()}
    return pd.concat(tables, names=["metric", "algorithm"]).swaplevel()


def counted_classes(task: HeldOut, positive: str, truth: np.ndarray) -> np.ndarray:
    """What precision and the like are of: the positive one of two classes, or else every class."""
    present = np.flatnonzero(np.bincount(truth)) if task.classes else np.array([])
    return np.array([task.classes.index(positive)]) if 0 < len(present) <= 2 else present


def standardised(task: HeldOut) -> HeldOut:
    """With numbers in standard deviations of the target, in which tasks can be compared."""
    if task.scale == 1:
        return task
    return replace(task, predicted=task.predicted / task.scale, truth=task.truth / task.scale)


def choose_metric(tasks: Mapping[str, HeldOut], metric: str | None = None) -> tuple[str, str]:
    """The metric to rank by, and the reason if that is not the usual one."""
    first = next(iter(tasks.values()))
    if metric is not None or not first.classes or first.costs is not None:
        metric = resolve_metric(metric or ("cost" if first.classes else None), first.kind)
        if first.graded is not None and metric != "accuracy":
            raise InputError(f"Graded results have no classes, so no {metric}. See `metric`.")
        for name, task in tasks.items():
            require_suited_metric(metric, task.truth, name)
        return metric, ""
    if not (reason := why_accuracy_misleads(tasks)):
        return "accuracy", ""
    if have_scores(tasks):
        return "auc", reason
    return "balanced_accuracy", f"{reason}, and not every model has the scores that AUC needs"


def why_accuracy_misleads(tasks: Mapping[str, HeldOut]) -> str:
    """Words, if one class dominates at least half of the tasks."""
    shares = {name: np.bincount(task.truth) / len(task.truth) for name, task in tasks.items()}
    lopsided = [name for name, own in shares.items() if _IMBALANCED < own.max() < 1]
    if 2 * len(lopsided) < len(tasks):
        return ""
    name = max(lopsided, key=lambda name: shares[name].max())
    commonest, where = tasks[name].classes[shares[name].argmax()], f" of {name}" * (len(tasks) > 1)
    return f"always saying “{commonest}” is right in {shares[name].max():.1%} of the cases{where}"


def have_scores(tasks: Mapping[str, HeldOut]) -> bool:
    return all(own.scores(name, 0) is not None for own in tasks.values() for name in own.algorithms)


def colour_by_quality(
    tasks: Mapping[str, HeldOut],
    metric: str | None = None,
    positive: Label | None = None,
    families: Collection[str] = (),
) -> dict[str, pd.Series | bool]:
    """Score the models, for a map to colour them by if they have no families.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    metric : str, optional
        The score that ranks the models, such as "auc". By default accuracy or RMSE, or with a rare
        class AUC or balanced accuracy.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    families : collection of str
        The models that have a family.

    Returns
    -------
    dict
        The keywords `quality` and `higher_is_better` for `plots.map_figure`. It is empty if all the
        models have a family, or the truth is unknown.

    Examples
    --------
    >>> from cod_lib import measures
    >>> from cod_lib.core import example_predictions
    >>> tasks = {"animals": example_predictions()}
    >>> measures.colour_by_quality(tasks)["quality"].round(2).to_dict()
    {'tree': 0.88, 'bayes': 0.5, 'knn': 0.62}
    """
    first = next(iter(tasks.values()))
    if not first.has_truth or set(first.algorithms) <= set(families):
        return {}
    metric, labels = choose_metric(tasks, metric)[0], positive_classes(tasks, positive)
    means = estimate_scores(tasks, [metric], labels)[metric].value
    quality = pd.Series(means, first.algorithms, name=metric)
    require_values(quality, metric)
    return {"quality": quality, "higher_is_better": higher_is_better(metric)}


def require_values(means: pd.Series, metric: str) -> None:
    if means.isna().all():
        raise InputError(
            f"No model has a value of {metric}, which may need probabilities, or more than one "
            "class. Choose another `metric`, or for imports see `probabilities`."
        )
