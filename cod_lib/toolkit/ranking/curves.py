"""What happens to a model's quality as its threshold moves."""

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut
from cod_lib.measures.pairs import ratio


def threshold_curves(task: HeldOut, positive: str) -> dict[str, pd.DataFrame]:
    """Measure each model's quality at every threshold on its scores.

    The folds of the first repeat are pooled, so that each case counts once.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    positive : str
        The class that a score at or above the threshold predicts, against all the rest.

    Returns
    -------
    dict of str to DataFrame
        For each model with scores, a row per threshold: `false_positive_rate`, the share `flagged`,
        `lift`, `accuracy`, `precision`, `recall` and `f_score`.
    """
    from sklearn.metrics import roc_curve

    if not task.classes:
        return {}
    task = task.repeat(0)
    k = task.classes.index(positive)
    is_positive = task.truth == k
    positives, negatives = is_positive.sum(), (~is_positive).sum()
    curves = {}
    for name in task.algorithms:
        scores = task.scores(name, 0)
        if scores is None or np.isnan(scores[:, k]).any():
            continue
        finite = np.clip(scores[:, k], -1e300, 1e300)
        false_rate, recall, threshold = roc_curve(is_positive, finite, drop_intermediate=False)
        hits, false_alarms = recall * positives, false_rate * negatives
        precision = ratio(hits, hits + false_alarms)
        columns = {
            "false_positive_rate": false_rate,
            "flagged": (hits + false_alarms) / len(finite),
            "lift": precision / is_positive.mean(),
            "accuracy": (hits + negatives - false_alarms) / len(finite),
            "precision": precision,
            "recall": recall,
            "f_score": 2 * hits / (hits + false_alarms + positives),
        }
        curves[name] = pd.DataFrame(columns, pd.Index(threshold, name="threshold"))
    return curves


def calibration_curves(task: HeldOut, positive: str, bins: int = 10) -> dict[str, pd.DataFrame]:
    """Measure how often a class is true, by how likely each model calls it.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    positive : str
        The class.
    bins : int
        The first repeat's cases go into so many bins of equal size, as far as equal probabilities
        allow.

    Returns
    -------
    dict of str to DataFrame
        For each model with probabilities, a row per bin: the mean `predicted`, the share
        `observed`, and the number of cases as `patterns`.
    """
    task, curves = task.repeat(0), {}
    for name in task.algorithms:
        if (probabilities := task.probabilities(name)) is not None:
            said = probabilities[:, k := task.classes.index(positive)]
            edges = np.quantile(said, np.linspace(0, 1, bins + 1))[1:-1]
            table = pd.DataFrame({"predicted": said, "observed": task.truth == k})
            binned = table.groupby(np.searchsorted(edges, said))
            curves[name] = binned.mean().assign(patterns=binned.size())
    return curves
