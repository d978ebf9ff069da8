"""Which labels may be wrong: those against which the models agree with each other."""

import numpy as np
import pandas as pd

from cod_lib.core.classes import WRONG, is_no_answer
from cod_lib.core.held_out import HeldOut

# Both were chosen on the paper's tasks, and checked on others: see docs/benchmarks.md.
_LEAD = 1 / 3  # of another class's probability over the label's
_POWER = 4  # of the Brier score, by which a model's weight falls


def has_labels_to_doubt(task: HeldOut) -> bool:
    return task.has_truth and bool(task.classes) and WRONG not in task.classes


def doubts(task: HeldOut) -> pd.DataFrame:
    """A row per case: its `label`, the class `suggested` instead, and the `doubt`, if any."""
    cases, consensus = np.arange(len(task.truth)), _consensus(task)
    own, usual = consensus[cases, task.truth], consensus.mean(axis=0)
    consensus[cases, task.truth] = 0
    consensus[:, list(map(is_no_answer, task.classes))] = 0
    other = consensus.argmax(axis=1)
    rival = consensus[cases, other]
    # Models seldom say a rare class, so its cases must also look less like it than most cases do.
    is_suspect = (rival - own > _LEAD) & (own * usual[other] < rival * usual[task.truth])
    columns = {"label": task.label_names(task.truth), "suggested": task.label_names(other)}
    return pd.DataFrame(columns | {"doubt": np.where(is_suspect, 1 - own, np.nan)})


def _consensus(task: HeldOut) -> np.ndarray:
    """The mean probabilities over models and repeats, in which a better model counts for more."""
    cases = np.arange(len(task.truth))
    total, weights = np.zeros((len(cases), len(task.classes))), np.zeros((len(cases), 1))
    for repeat, row in np.ndindex(task.predicted.shape[:2]):
        tested, said = cases[task.fold[repeat] >= 0], task.predicted[repeat, row]
        scores, truth = task.probabilities(task.algorithms[row], repeat), task.truth[tested]
        if scores is None:  # it is certain of its labels
            weight = (2 * np.mean(said[tested] != truth) + 0.01) ** -_POWER
            total[tested, said[tested]] += weight
        else:
            brier = np.sum(scores[tested] ** 2, axis=1) - 2 * scores[tested, truth] + 1
            total[tested] += (weight := (brier.mean() + 0.01) ** -_POWER) * scores[tested]
        weights[tested] += weight
    return total / weights
