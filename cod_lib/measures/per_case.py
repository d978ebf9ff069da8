"""A measure that follows single cases across the repeats."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut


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
