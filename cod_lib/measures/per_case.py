"""Measures that follow single cases across algorithms or repeats."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut


def hard_patterns(tasks: Mapping[str, HeldOut], share: float = 0.9) -> pd.DataFrame:
    """List the cases that nearly every model gets wrong, the hardest first.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.
    share : float
        The least share of all the predictions for a case that must be wrong.

    Returns
    -------
    DataFrame
        Indexed by `task` and the case's id, `pattern`: its true `class`, the class that it is most
        often `taken_for`, and the share `wrong`. It is empty without true classes.
    """
    tables = {}
    for name, task in tasks.items():
        is_tested = task.fold >= 0
        is_wrong = (task.predicted != task.truth) & is_tested[:, None]
        wrong = is_wrong.sum(axis=(0, 1)) / (is_tested.sum(axis=0) * len(task.algorithms))
        rows = np.flatnonzero((wrong >= share) & (task.has_truth and bool(task.classes)))
        mistakes = [task.predicted[..., row][is_wrong[..., row]] for row in rows]
        columns = {
            "class": [task.classes[k] for k in task.truth[rows]],
            "taken_for": [
                task.classes[np.bincount(m).argmax()] if len(m) else "" for m in mistakes
            ],
            "wrong": wrong[rows],
        }
        tables[name] = pd.DataFrame(columns, index=task.patterns[rows])
    table = pd.concat(tables, names=["task", "pattern"])
    return table.sort_values("wrong", ascending=False, kind="stable")


def self_distance(tasks: Mapping[str, HeldOut]) -> pd.Series:
    """Measure each model's COD from itself in another repeat, and so on other training folds.

    Parameters
    ----------
    tasks : mapping of str to HeldOut
        The held-out predictions for each dataset, as from `Run.held_out`.

    Returns
    -------
    Series
        By model. It is NaN unless several repeats test every case.
    """
    means = []
    for task in tasks.values():
        if task.fold.min() < 0:  # the repeats test different cases
            return pd.Series(np.nan, task.algorithms, name="self_distance")
        pairs = (len(task.fold) * (len(task.fold) - 1) or np.nan) * task.scale
        means.append(
            [task.kind.distances(own).sum() / pairs for own in task.predicted.swapaxes(0, 1)]
        )
    return pd.Series(np.mean(means, axis=0), task.algorithms, name="self_distance")
