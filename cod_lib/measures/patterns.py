"""Measures that follow single patterns across algorithms or repeats."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut


def hard_patterns(tasks: Mapping[str, HeldOut], share: float = 0.9) -> pd.DataFrame:
    """The patterns for which at least `share` of all predictions are wrong, the hardest first."""
    tables = {}
    for name, task in tasks.items():
        votes = task.predicted.reshape(-1, len(task.truth))
        wrong = np.mean(votes != task.truth, axis=0)
        rows = np.flatnonzero(wrong >= share)
        mistakes = [votes[votes[:, row] != task.truth[row], row] for row in rows]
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
    """Each algorithm's COD from itself in another repeat, and so on other training folds.

    Undefined with one repeat.
    """
    means = []
    for task in tasks.values():
        pairs = len(task.fold) * (len(task.fold) - 1) or np.nan
        means.append(
            [task.kind.distances(own).sum() / pairs for own in task.predicted.swapaxes(0, 1)]
        )
    return pd.Series(np.mean(means, axis=0), task.algorithms, name="self_distance")
