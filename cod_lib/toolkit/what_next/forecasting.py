"""Forecast an algorithm's accuracy from its past scores, and from similar ones already tried.

The forecast is the mean of a Gaussian process on COD. Its range assumes no distribution: it is
how far the same forecast would have missed on each past task.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

RANGE = (0.1, 0.9)
# The past tasks are all from one collection. This is the least factor, in tenths, at which the
# ranges hold on the least favourable one that we have: see docs/advice.md.
_WIDENING = 1.5


@dataclass(frozen=True, eq=False)
class PastResults:
    """What is known from past datasets, for a strategy to choose by.

    Parameters
    ----------
    accuracies : DataFrame
        A row per dataset and a column per algorithm.
    cod : DataFrame
        The mean COD matrix, with the algorithms in the same order.
    """

    accuracies: pd.DataFrame
    cod: pd.DataFrame

    @cached_property
    def names(self) -> list:
        """The algorithms' names, in order."""
        return self.cod.columns.tolist()

    @cached_property
    def distances(self) -> np.ndarray:
        """The COD matrix as an array."""
        return self.cod.to_numpy()

    @cached_property
    def mean_rank(self) -> pd.Series:
        """1 for an algorithm that was always the best."""
        return self.accuracies.round(12).rank(axis=1, ascending=False).mean()

    @cached_property
    def scores(self) -> np.ndarray:
        """The accuracies on the arcsine scale."""
        return arcsine(self.accuracies.to_numpy())

    @cached_property
    def score_distances(self) -> np.ndarray:
        """A stand-in for COD: how much the gap between two algorithms varies from task to task."""
        return squareform(pdist((self.scores - self.scores.mean(axis=0)).T))


def scenarios(tried: pd.Series, past: PastResults, use_cod: bool = True) -> np.ndarray:
    """The scores on each past task, shifted to agree with the tries: a column per algorithm."""
    at = list(map(past.names.index, tried.index.tolist()))
    distances = past.distances if use_cod else past.score_distances
    residuals = arcsine(tried.to_numpy()) - past.scores[:, at]
    return past.scores + residuals @ _weights(distances, at)


def _weights(distances: np.ndarray, at: list[int]) -> np.ndarray:
    """Ordinary kriging: each algorithm as the mix of the tried ones that is nearest to it.

    A column sums to 1, so if a task is harder for every try it is as much harder for the rest.
    """
    wanted = np.vstack([distances[at] ** 2, np.ones(len(distances))])
    system = np.column_stack([wanted[:, at], [1] * len(at) + [0]])
    return np.linalg.lstsq(system, wanted)[0][:-1]  # not `solve`: two tries may be identical


def forecast(tried: pd.Series, past: PastResults, baseline: float = 0) -> pd.DataFrame:
    """A row per algorithm, the most promising first.

    One can always fall back on the commonest class, so nothing counts as below its `baseline`.
    """
    tried = tried.clip(lower=baseline)
    scores = scenarios(tried, past)
    expected = scores.mean(axis=0)
    wider = expected + _WIDENING * (scores - expected)
    # With Weibull's positions the range holds a new task as often as it claims, even from 30.
    ends = np.quantile(wider, RANGE, axis=0, method="weibull")
    accuracies = inverse_arcsine(np.vstack([expected, ends])).clip(min=baseline)
    table = pd.DataFrame(accuracies.T, past.cod.columns, ["expected_accuracy", "low", "high"])
    table["chance_better"] = (inverse_arcsine(scores) > tried.max() + 1e-9).mean(axis=0)
    return table.iloc[np.argsort(-expected, kind="stable")]


def arcsine(accuracy: np.ndarray) -> np.ndarray:
    """The scale on which a proportion's noise is even: 98 to 99% is farther than 60 to 61%."""
    return np.arcsin(np.sqrt(accuracy))


def inverse_arcsine(score: np.ndarray) -> np.ndarray:
    return np.sin(score.clip(0, np.pi / 2)) ** 2
