"""How good each model is on each fold.

With two classes, precision and the like are for the positive class. With more they are averages
over the true classes that are in that fold or are claimed in it. A label that is never true is
just wrong.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, resolve_name
from cod_lib.held_out import HeldOut
from cod_lib.outputs import Kind, Labels, is_no_answer

METRICS = ["accuracy", "precision", "recall", "f_score", "auc"]  # those that most tools report
_FEWEST_FOR_CURVES = 20
FROM_SCORES = {"auc", "average_precision", "log_loss", "brier"}
_OTHER_NAMES = {
    "f1": "f_score",
    "roc_auc": "auc",
    "brier_score": "brier",
    "brier_score_loss": "brier",
    "mean_absolute_error": "mae",
    "root_mean_squared_error": "rmse",
}
SCORE_COLUMNS = ["task", "algorithm", "repeat", "fold", "metric", "value"]


def true_classes(task: HeldOut) -> list[str]:
    """Those that occur, the rarest first. Among equals the last comes first, as 1 before 0."""
    if not task.has_truth or not task.classes:
        return [label for label in task.classes if not is_no_answer(label)]
    counts = np.bincount(task.truth)
    return [task.classes[k] for k in np.argsort(-counts, kind="stable")[::-1] if counts[k]]


def positive_classes(tasks: Mapping[str, HeldOut], positive: Any = None) -> dict[str, str]:
    """For each task, `positive` if it has that class, else its rarest."""
    classes = {name: true_classes(task) for name, task in tasks.items()}
    if positive is not None:
        if not any(classes.values()):
            raise InputError("--positive names a class, and a regression has none. Leave it out.")
        if isinstance(positive, bool) and not any(str(positive) in own for own in classes.values()):
            raise InputError("positive became a boolean, as yes and no do in YAML. Quote it.")
        known = dict.fromkeys(label for own in classes.values() for label in own)
        positive = resolve_class(positive, known)
    return {
        name: positive if positive in own else _rarest(tasks[name]) for name, own in classes.items()
    }


def resolve_class(label: Any, classes: Collection[str]) -> str:
    """The class that the user means. papermill and Python turn 1 into 1.0, and 2.50 into 2.5."""
    plain = re.sub(r"(?<=\d)\.0+$|(\.\d*[1-9])0+$", r"\1", str(label))
    alike = [
        name for name in classes if name == plain or ("." in plain and name.rstrip("0") == plain)
    ]
    typed = alike[0] if len(alike) == 1 and str(label) not in classes else str(label)
    return resolve_name(typed, classes, "positive class")


def _rarest(task: HeldOut) -> str:
    """Among many classes, the rarest that has enough patterns for its curves to mean something."""
    if len(classes := true_classes(task)) <= 2:
        return next(iter(classes), "")
    counts = np.bincount(task.truth)
    usable = [label for label in classes if counts[task.classes.index(label)] >= _FEWEST_FOR_CURVES]
    return (usable or classes[-1:])[0]


def averaging(task: HeldOut, positive: str) -> str:
    """Words for a figure, that say what its precision and recall are of."""
    if not (classes := len(true_classes(task))):
        return "regression"
    return f"positive class: {positive}" if classes <= 2 else f"macro averages of {classes} classes"


def fold_scores(tasks: Mapping[str, HeldOut], positive: Any = None) -> pd.DataFrame:
    """A row per task, algorithm, repeat, fold and metric. An undefined value is NaN."""
    tables = {}
    for name, label in positive_classes(tasks, positive).items():
        task = tasks[name]
        values = fold_values(task, label, list(task.kind.metrics), task.truth)
        levels = [task.algorithms, *map(range, values.shape[1:3]), list(task.kind.metrics)]
        tables[name] = pd.Series(values.ravel(), pd.MultiIndex.from_product(levels))
    return pd.concat(tables).reset_index().set_axis(SCORE_COLUMNS, axis=1)


def summarise_scores(scores: pd.DataFrame) -> pd.DataFrame:
    """Mean, deviation and range over the folds, and how many of them are undefined."""
    values = scores.groupby(["task", "algorithm", "metric"], sort=False)["value"]
    table = values.agg(["mean", "std", "min", "max"])
    return table.assign(folds=values.count(), undefined=values.size() - values.count())


def mean_scores(scores: pd.DataFrame, metric: str) -> pd.DataFrame:
    """A row per task and a column per algorithm."""
    rows = scores[scores["metric"] == metric]
    return rows.pivot_table("value", "task", "algorithm", sort=False, dropna=False)


def fold_values(
    task: HeldOut, positive: str, metrics: Sequence[str], truth: np.ndarray
) -> np.ndarray:
    """(algorithm, repeat, fold, metric). `truth` is the whole task's, if this is a sample.

    One algorithm's scores are in memory at a time.
    """
    counted = np.flatnonzero(np.bincount(truth)) if task.classes else np.array([])
    counted = np.array([task.classes.index(positive)]) if 0 < len(counted) <= 2 else counted
    values: list[list] = [[] for _ in task.algorithms]
    for one in map(task.repeat, range(len(task.fold))):
        tests = [np.flatnonzero(one.fold[0] == n) for n in np.unique(one.fold)]
        for name, labels, own in zip(one.algorithms, one.predicted[0], values, strict=True):
            scores = one.scores(name, 0) if FROM_SCORES.intersection(metrics) else None
            folds = (
                (labels[t], one.truth[t], None if scores is None else scores[t]) for t in tests
            )
            judged = (task.kind.quality(*fold, counted) for fold in folds)
            own.append([[getattr(fold, metric)() for metric in metrics] for fold in judged])
    return np.array(values)


def resolve_metric(typed: str | None, kind: Kind = Labels) -> str:
    """The metric that the user means, by default the kind's first."""
    plain = re.sub(r"[-\s]", "_", str(typed or next(iter(kind.metrics))).lower()).removeprefix(
        "neg_"
    )
    return resolve_name(_OTHER_NAMES.get(plain, plain), kind.metrics, "metric")
