"""The five partitions of the paper's section VII: how two classifiers can be right or wrong.

C stands for correct and I for incorrect, first for model a and then for model b:

    CC   both are right
    CI   only a is right
    IC   only b is right
    IS   both are wrong, with the same label
    IX   both are wrong, with different labels

The two models disagree in CI, IC and IX, so those three shares add up to their COD.
"""

import numpy as np

from cod_lib.core import _fast

PARTITIONS = ["CC", "CI", "IC", "IS", "IX"]


def partitions(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """Return the share of the cases in each of the five partitions, for every two models.

    Parameters
    ----------
    labels : ndarray of shape (n_models, n_cases)
        Predicted classes, coded as 0, 1, 2 and so on.
    truth : ndarray of shape (n_cases,)
        The true classes, coded the same way.

    Returns
    -------
    ndarray of shape (5, n_models, n_models)
        In the order of `PARTITIONS`. For each pair of models, the five sum to 1.

    Examples
    --------
    >>> truth = np.array([0, 0, 0, 0, 0])
    >>> a, b = [0, 0, 0, 1, 1], [0, 0, 2, 1, 2]
    >>> dict(zip(PARTITIONS, partitions(np.array([a, b]), truth)[:, 0, 1].tolist()))
    {'CC': 0.4, 'CI': 0.2, 'IC': 0.0, 'IS': 0.2, 'IX': 0.2}
    """
    if _fast.is_large(labels):
        return _fast.count_partitions(labels, truth) / len(truth)
    a, b = labels[:, None], labels[None, :]  # they broadcast to (model a, model b, case)
    a_right, b_right = a == truth, b == truth
    both_wrong = ~a_right & ~b_right
    members = [
        a_right & b_right,
        a_right & ~b_right,
        ~a_right & b_right,
        both_wrong & (a == b),
        both_wrong & (a != b),
    ]
    return np.sum(members, axis=3) / len(truth)
