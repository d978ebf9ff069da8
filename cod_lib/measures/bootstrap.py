"""How much the distances owe to the choice of tasks."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.errors import require_whole_number
from cod_lib.measures.averages import by_pair, mean_over_tasks

_AT_ONCE = 10_000_000  # distances in memory


def task_weights(tasks: Iterable[str], same_as: Mapping[str, str], draws: int) -> np.ndarray:
    """For each of `draws` samples with replacement, how often each task is in it.

    A task that is the `same_as` another is drawn together with it.
    """
    require_whole_number("draws", draws, least=2)
    group, groups = pd.factorize(pd.Series([same_as.get(name, name) for name in tasks]))
    chances = np.full(len(groups), 1 / len(groups))
    return np.random.default_rng(0).multinomial(len(groups), chances, draws)[:, group]


@dataclass(frozen=True, eq=False)
class _Samples(Sequence):
    """Matrices that are made when asked for: a thousand for 500 algorithms would take 2 GB."""

    stack: np.ndarray  # a matrix per task
    names: pd.Index
    weights: np.ndarray

    def __len__(self) -> int:
        return len(self.weights)

    def __getitem__(self, draw: Any) -> Any:
        if isinstance(draw, slice):
            return replace(self, weights=self.weights[draw])
        shares = self.weights[draw] / self.weights[draw].sum()
        return pd.DataFrame(np.tensordot(shares, self.stack, 1), self.names, self.names)


def resample_tasks(
    by_task: Mapping[str, pd.DataFrame], same_as: Mapping[str, str], draws: int
) -> Sequence[pd.DataFrame]:
    """The overall matrix for each sample of `task_weights`."""
    stack, names = np.array(list(by_task.values())), next(iter(by_task.values())).index
    return _Samples(stack, names, task_weights(by_task, same_as, draws))


def intervals(by_task: Mapping[str, pd.DataFrame], samples: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Each pair's COD, with the range that holds the middle 95% of the samples."""
    overall = mean_over_tasks(by_task)
    a, b = np.triu_indices(len(overall), k=1)
    ends = []
    for pairs in np.array_split(np.arange(len(a)), len(a) * len(samples) // _AT_ONCE + 1):
        values = [sample.to_numpy()[a[pairs], b[pairs]] for sample in samples]
        ends.append(np.quantile(values, [0.025, 0.975], axis=0))
    low, high = np.hstack(ends)
    return pd.DataFrame({"cod": by_pair(overall), "low": low, "high": high})
