"""The test folds that all algorithms share."""

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, require_whole_number
from cod_lib.tasks import Task


def assign_folds(task: Task, folds: int = 10, repeat: int = 0, seed: int = 0) -> np.ndarray:
    """Each pattern's test fold: the patterns are shuffled, grouped by class and dealt like cards.

    If the task has groups, whole groups are dealt, each counting as of its commonest class.
    Unlike scikit-learn's splitters, this accepts classes with fewer rows than folds.
    """
    require_whole_number("folds", folds, least=2)
    require_whole_number("seed", seed, least=0)
    classes = pd.factorize(task.y)[0]  # numbered as they appear, so spelling does not matter
    card, unit = np.arange(len(classes)), "rows"
    if task.groups is not None:
        card, unit = pd.factorize(task.groups)[0], "groups"
        sizes = pd.Series(classes).groupby([card, classes]).size()
        classes = np.array([label for _, label in sizes.groupby(level=0).idxmax()])
    if folds > len(classes):
        raise InputError(
            f"Task {task.name} has {len(classes)} {unit}, too few for {folds} folds. Use fewer."
        )
    # NumPy promises that a bit generator's raw stream never changes; its shuffle may.
    lots = np.random.PCG64([seed, repeat, len(classes)]).random_raw(len(classes))
    fold = np.empty(len(classes), dtype=np.int32)
    fold[np.lexsort((lots, classes))] = np.arange(len(classes)) % folds
    return fold[card]
