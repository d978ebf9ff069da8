"""How good each model is on each fold.

With two classes, precision and the like are for the positive class. With more they are averages
over the true classes that are in that fold or are predicted in it. A label that is never true is
just wrong.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core.classes import Label, positive_classes, true_classes
from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.measures.metrics import (
    KNOWN_METRICS,
    LabelMetrics,
    NumberMetrics,
    higher_is_better,
    metrics_for,
    require_suited_metric,
    resolve_metric,
)
from cod_lib.measures.uncertainty import lacks_usable_folds

METRICS = ["accuracy", "precision", "recall", "f_score", "auc"]  # those that most tools report
SCORE_COLUMNS = ["task", "algorithm", "repeat", "fold", "metric", "value"]

_IMBALANCED = 0.75  # the share of a task above which its commonest class makes accuracy mislead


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
    if not (classes := len(true_classes(task))):
        return "regression"
    return f"positive class: {positive}" if classes <= 2 else f"macro averages of {classes} classes"


def fold_scores(tasks: Mapping[str, HeldOut], positive: Label | None = None) -> pd.DataFrame:
    """Score every model by every metric on every fold.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.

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
        metrics = metrics_for(task.kind, task.truth)
        values = fold_values(task, label, metrics, task.truth)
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


def fold_values(
    task: HeldOut, positive: str, metrics: Sequence[str], truth: np.ndarray
) -> np.ndarray:
    """(algorithm, repeat, fold, metric). `truth` is the whole task's, if this is a sample.

    One algorithm's scores are in memory at a time.
    """
    counted = counted_classes(task, positive, truth)
    needs_scores = any(KNOWN_METRICS[metric].needs_scores for metric in metrics)
    values: list[list] = [[] for _ in task.algorithms]
    for one in map(task.repeat, range(len(task.fold))):
        tests = [np.flatnonzero(one.fold[0] == n) for n in np.unique(one.fold)]
        for name, labels, own in zip(one.algorithms, one.predicted[0], values, strict=True):
            scores = one.scores(name, 0) if needs_scores else None
            judged = [
                LabelMetrics(
                    labels[t], one.truth[t], scores if scores is None else scores[t], counted
                )
                if task.classes
                else NumberMetrics(labels[t], one.truth[t])
                for t in tests
            ]
            own.append([[getattr(fold, metric)() for metric in metrics] for fold in judged])
    return np.array(values)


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
    if metric is not None or not first.classes:
        metric = resolve_metric(metric, first.kind)
        for name, task in tasks.items():
            require_suited_metric(metric, task.kind, task.truth, name)
        return metric, ""
    shares = {name: np.bincount(task.truth) / len(task.truth) for name, task in tasks.items()}
    name = max(shares, key=lambda name: shares[name].max())
    if (share := shares[name].max()) <= _IMBALANCED or share == 1:
        return "accuracy", ""
    commonest = tasks[name].classes[shares[name].argmax()]
    where = f" of {name}" * (len(tasks) > 1)
    reason = f"always saying “{commonest}” is right in {share:.1%} of the cases{where}"
    models = ((task, model) for task in tasks.values() for model in task.algorithms)
    if all(task.scores(model, 0) is not None for task, model in models):
        return "auc", reason
    return "balanced_accuracy", f"{reason}, and not every model has the scores that AUC needs"


def rare_class(task: HeldOut) -> int | None:
    """The number of the rarer of two true classes, if it is so rare that accuracy misleads."""
    if not (task.classes and task.has_truth):
        return None
    present, counts = np.unique(task.truth, return_counts=True)
    is_rare = len(present) == 2 and counts.max() > _IMBALANCED * counts.sum()
    return int(present[counts.argmin()]) if is_rare else None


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
    means = [
        pd.DataFrame(
            fold_values(own, label, [metric], own.truth).reshape(len(own.algorithms), -1).T
        ).mean()
        for task, label in zip(in_comparable_units(tasks, metric), labels.values(), strict=True)
        for own in [task.pooled() if lacks_usable_folds(task) else task]
    ]
    quality = pd.Series(np.mean(means, axis=0), first.algorithms, name=metric)
    require_values(quality, metric)
    return {"quality": quality, "higher_is_better": higher_is_better(metric)}


def in_comparable_units(tasks: Mapping[str, HeldOut], metric: str) -> list[HeldOut]:
    """Targets have different units, so across tasks an error is in the target's deviations."""
    is_mixed = len(tasks) > 1 and KNOWN_METRICS[metric].in_target_units
    return [standardised(task) if is_mixed else task for task in tasks.values()]


def require_values(means: pd.Series, metric: str) -> None:
    if means.isna().all():
        raise InputError(
            f"No model has a value of {metric}, which may need probabilities, or more than one "
            "class. Choose another `metric`, or for imports see `probabilities`."
        )
