"""How good each model is on each fold.

With two classes, precision and the like are for the positive class. With more they are averages
over the true classes that are in that fold or are predicted in it. A label that is never true is
just wrong.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.experiment.classes import Label, positive_classes, true_classes
from cod_lib.measures.metrics import KNOWN_METRICS, LabelMetrics, NumberMetrics, metrics_for

METRICS = ["accuracy", "precision", "recall", "f_score", "auc"]  # those that most tools report
SCORE_COLUMNS = ["task", "algorithm", "repeat", "fold", "metric", "value"]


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
