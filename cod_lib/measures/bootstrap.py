"""How much the distances owe to the choice of tasks."""

from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd

from cod_lib.errors import require_whole_number
from cod_lib.measures.averages import by_pair, mean_over_tasks


def task_weights(tasks: Iterable[str], same_as: Mapping[str, str], draws: int) -> np.ndarray:
    """For each of `draws` samples with replacement, how often each task is in it.

    A task that is the `same_as` another is drawn together with it.
    """
    require_whole_number("draws", draws, least=2)
    group, groups = pd.factorize(pd.Series([same_as.get(name, name) for name in tasks]))
    chances = np.full(len(groups), 1 / len(groups))
    return np.random.default_rng(0).multinomial(len(groups), chances, draws)[:, group]


def resample_tasks(
    by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str], draws: int
) -> list[pd.DataFrame]:
    """The overall matrix for each sample of `task_weights`."""
    weights = task_weights(by_task, same_as, draws)
    stack, names = np.array(list(by_task.values())), next(iter(by_task.values())).index
    return [pd.DataFrame(np.average(stack, 0, weight), names, names) for weight in weights]


def intervals(by_task: Mapping[str, pd.DataFrame], samples: list[pd.DataFrame]) -> pd.DataFrame:
    """Each pair's COD, with the range that holds the middle 95% of the samples."""
    overall = mean_over_tasks(by_task)
    low, high = (
        by_pair(pd.DataFrame(ends, overall.index, overall.columns))
        for ends in np.quantile(np.array(samples), [0.025, 0.975], axis=0)
    )
    return pd.DataFrame({"cod": by_pair(overall), "low": low, "high": high})
