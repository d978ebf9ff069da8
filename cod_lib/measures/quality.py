"""How good each model is on each fold: accuracy, precision, recall, F-score and AUC.

With two classes these are for the positive class. With more they are macro averages, over the
classes for which they are defined in that fold, as scikit-learn's `zero_division=nan` has it.
"""

from collections.abc import Container, Mapping
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, resolve_name
from cod_lib.held_out import HeldOut
from cod_lib.measures.pairs import joint_counts, ratio

METRICS = ["accuracy", "precision", "recall", "f_score", "auc"]
_FEWEST_FOR_CURVES = 20
SCORE_COLUMNS = ["task", "algorithm", "repeat", "fold", "metric", "value"]


def true_classes(task: HeldOut) -> list[str]:
    """Those that occur, the rarest first. Among equals the last comes first, as 1 before 0."""
    counts = np.bincount(task.truth)
    return [task.classes[k] for k in np.argsort(-counts, kind="stable")[::-1] if counts[k]]


def positive_classes(tasks: Mapping[str, HeldOut], positive: Any = None) -> dict[str, str]:
    """For each task, `positive` if it has that class, else its rarest."""
    classes = {name: true_classes(task) for name, task in tasks.items()}
    if positive is not None:
        if isinstance(positive, bool) and not any(str(positive) in own for own in classes.values()):
            raise InputError("positive became a boolean, as yes and no do in YAML. Quote it.")
        known = dict.fromkeys(label for own in classes.values() for label in own)
        positive = resolve_name(_as_written(positive, known), known, "positive class")
    return {
        name: positive if positive in own else _rarest(tasks[name]) for name, own in classes.items()
    }


def _as_written(label: Any, classes: Container[str]) -> str:
    return str(label) if str(label) in classes else str(label).removesuffix(".0")


def _rarest(task: HeldOut) -> str:
    """Among many classes, the rarest that has enough patterns for its curves to mean something."""
    classes, counts = true_classes(task), np.bincount(task.truth)
    usable = [label for label in classes if counts[task.classes.index(label)] >= _FEWEST_FOR_CURVES]
    return classes[0] if len(classes) <= 2 else (usable or classes[-1:])[0]


def averaging(task: HeldOut, positive: str) -> str:
    """Words for a figure, that say what its precision and recall are of."""
    classes = len(true_classes(task))
    return f"positive class: {positive}" if classes <= 2 else f"macro averages of {classes} classes"


def fold_scores(tasks: Mapping[str, HeldOut], positive: Any = None) -> pd.DataFrame:
    """A row per task, algorithm, repeat, fold and metric. An undefined value is NaN."""
    tables = {}
    for name, label in positive_classes(tasks, positive).items():
        task = tasks[name]
        two_classes = len(true_classes(task)) <= 2
        counted = [task.classes.index(label)] if two_classes else list(range(len(task.classes)))
        values = [_repeat_scores(task, repeat, counted) for repeat in range(len(task.fold))]
        levels = [task.algorithms, range(len(values)), range(len(values[0])), METRICS]
        index = pd.MultiIndex.from_product(levels)
        tables[name] = pd.Series(np.moveaxis(np.array(values), 2, 0).ravel(), index)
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


def _repeat_scores(task: HeldOut, repeat: int, counted: list[int]) -> np.ndarray:
    """An array over folds, algorithms and metrics."""
    scores = [task.scores(name, repeat) for name in task.algorithms]
    folds = []
    for number in np.unique(task.fold[repeat]):
        test = task.fold[repeat] == number
        labels, truth = task.predicted[repeat][:, test], task.truth[test]
        confusions = joint_counts(truth, labels, len(task.classes))
        hits = confusions.diagonal(axis1=1, axis2=2)[:, counted]
        actual, claimed = confusions.sum(axis=2)[:, counted], confusions.sum(axis=1)[:, counted]
        by_class = [ratio(hits, claimed), ratio(hits, actual), ratio(2 * hits, actual + claimed)]
        auc = np.full(len(labels), np.nan)
        if scored := [row for row, own in enumerate(scores) if own is not None]:
            stack = np.array([own[test][:, counted].T for own in scores if own is not None])
            auc[scored] = _macro(_auc(stack, truth == np.array(counted)[:, None]))
        folds.append(
            np.column_stack([np.mean(labels == truth, axis=1), *map(_macro, by_class), auc])
        )
    return np.array(folds)


def _auc(scores: np.ndarray, is_member: np.ndarray) -> np.ndarray:
    """Each class against the rest, from the ranks of its members (Mann and Whitney)."""
    from scipy.stats import rankdata

    members, others = is_member.sum(axis=1), (~is_member).sum(axis=1)
    rank_sums = (rankdata(scores, axis=-1) * is_member).sum(axis=-1)
    return ratio(rank_sums - members * (members + 1) / 2, members * others)


def _macro(by_class: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(by_class, axis=1), np.isfinite(by_class).sum(axis=1))
