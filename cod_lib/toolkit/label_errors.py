"""Which labels may be wrong: those against which the models agree with each other."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array

from cod_lib.core import WRONG, HeldOut, is_no_answer

# Both were chosen on the paper's tasks, and checked on others: see docs/benchmarks.md.
_LEAD = 1 / 3  # of another class's probability over the label's
_POWER = 4  # of the Brier score, by which a model's weight falls


def has_labels_to_doubt(task: HeldOut) -> bool:
    return task.has_truth and bool(task.classes) and WRONG not in task.classes


def doubts(task: HeldOut) -> pd.DataFrame:
    """A row per case: its `label`, the class `suggested` instead, and the `doubt`, if any."""
    cases, consensus = np.arange(len(task.truth)), _consensus(task)
    own, usual = consensus[cases, task.truth], consensus.mean(axis=0)
    others = consensus - csr_array((own, (cases, task.truth)), consensus.shape)
    others = others.multiply(~np.array(list(map(is_no_answer, task.classes)))).tocsr()
    other = others.argmax(axis=1).ravel()
    rival, by_label = others[cases, other], pd.Series(own).groupby(task.truth)
    # Models seldom say a rare class, so its cases must also look less like it than most cases do.
    is_suspect = (rival - own > _LEAD) & (own * usual[other] <= rival * usual[task.truth])
    is_suspect &= (by_label.transform("median") > 0) | (by_label.transform("size") < 10)
    columns = {"label": task.label_names(task.truth), "suggested": task.label_names(other)}
    return pd.DataFrame(columns | {"doubt": np.where(is_suspect, 1 - own, np.nan)})


def _consensus(task: HeldOut) -> csr_array:
    """The mean probabilities over models and repeats, in which a better model counts for more.

    It is sparse, since written answers can have as many labels as cases.
    """
    cases, shape = np.arange(len(task.truth)), (len(task.truth), len(task.classes))
    total = csr_array(shape)
    for repeat, row in np.ndindex(task.predicted.shape[:2]):
        tested = cases[task.fold[repeat] >= 0]
        if (given := task.probabilities(task.algorithms[row], repeat)) is None:  # it is certain
            said = task.predicted[repeat, row, tested]
            scores = csr_array((np.ones(len(tested)), (tested, said)), shape)
        else:
            scores = csr_array(np.where(task.fold[repeat, :, None] >= 0, given, 0).astype(float))
        brier = (np.sum(scores.data**2) - 2 * scores[cases, task.truth].sum()) / len(tested) + 1
        total += scores * (brier + 0.01) ** -_POWER
    return total.multiply(1 / total.sum(axis=1)[:, None]).tocsr()
