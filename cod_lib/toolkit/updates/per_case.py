"""What an update does to each case. A task here holds the old model, and then the new one."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cod_lib.core.classes import is_no_answer
from cod_lib.core.held_out import HeldOut


def case_descriptions(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """A row per case, with what describes it in all the tasks, and its task if several."""
    tables = {
        name: (pd.DataFrame(index=task.patterns) if task.about is None else task.about).set_axis(
            task.patterns
        )
        for name, task in tasks.items()
    }
    if len(tables) == 1:
        return next(iter(tables.values()))
    is_alike = len({tuple(table) for table in tables.values()}) == 1
    table = pd.concat([own if is_alike else own[[]] for own in tables.values()])
    return table.assign(
        task=pd.Categorical(np.repeat(list(tables), list(map(len, tables.values()))))
    )


def differences(task: HeldOut, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """On each case, whether two labels differ, or how far apart two numbers are."""
    return a != b if task.classes else np.abs(a - b)


def movement(task: HeldOut) -> np.ndarray:
    gaps = differences(task, task.predicted[:, 0], task.predicted[:, 1])
    return gaps.mean(axis=0, where=task.fold >= 0) / task.scale


def worsening(task: HeldOut) -> np.ndarray:
    old, new = (differences(task, task.predicted[:, row], task.truth) for row in (0, 1))
    return (new > old if task.classes else new - old).mean(
        axis=0, where=task.fold >= 0
    ) / task.scale


def errors_by_case(task: HeldOut) -> np.ndarray:
    """The old and the new model's error on each case, as a mean over the repeats."""
    gaps = (differences(task, task.predicted[:, row], task.truth) for row in (0, 1))
    return np.array([own.mean(axis=0, where=task.fold >= 0) for own in gaps]) / task.scale


def unanswered(task: HeldOut) -> np.ndarray:
    """(model, case): whether the answer is missing in any repeat."""
    gaps = [number for number, label in enumerate(task.classes) if is_no_answer(label)]
    return np.max(np.isin(task.predicted, gaps) & (task.fold >= 0)[:, None], axis=0)


def error_increase(one: HeldOut, row: int) -> np.ndarray:
    """How much farther from the truth than the old model's each answer of another is."""
    old, new = (differences(one, one.predicted[0, own], one.truth) for own in (0, row))
    return new.astype(float) - old


def case_groups(tasks: Mapping[str, HeldOut]) -> np.ndarray | None:
    if all(task.groups is None for task in tasks.values()):
        return None
    units = [np.arange(len(t.truth)) if t.groups is None else t.groups for t in tasks.values()]
    return np.concatenate([own * len(units) + number for number, own in enumerate(units)])
