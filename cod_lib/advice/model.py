"""A Gaussian process over algorithms: those close by COD tend to do well on the same tasks."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri, softmax

from cod_lib.measures import classical_mds

_LEVEL_VARIANCE = 1.0  # far more than tasks differ by, so only the tries tell how hard one is
_NOISE = 0.005  # the deviation of a measured accuracy, in stretched units
_OWN_SHARE = 0.1  # of an algorithm's variance, the part that no neighbour explains
_NEGLIGIBLE = 1e-5
_SPREADS = 7
_QUANTILES = ndtri((np.arange(64) + 0.5) / 64)  # a normal distribution, as equally likely points


@dataclass(frozen=True, eq=False)
class Experience:
    """What past tasks taught."""

    accuracies: pd.DataFrame  # a row per task and a column per algorithm
    cod: pd.DataFrame


@dataclass(frozen=True, eq=False)
class Prior:
    """On a new task, score = level + spread × (mean + a draw from the covariance).

    The spread is unknown too: on one task all algorithms lie close, on the next far apart.
    """

    level: float
    spreads: np.ndarray  # equally likely at first
    mean: np.ndarray
    covariance: np.ndarray
    to_score: Callable[[np.ndarray], np.ndarray]
    to_accuracy: Callable[[np.ndarray], np.ndarray]
    past: np.ndarray | None = None  # the scores on past tasks, if they are to limit our hopes

    def given(self, tried: Sequence[int], accuracies: np.ndarray) -> Belief:
        """What to expect of every algorithm, after these tries."""
        spreads = self.spreads[:, None]
        mean = self.level + spreads * self.mean
        covariance = _LEVEL_VARIANCE + spreads[..., None] ** 2 * self.covariance
        cross = covariance[:, tried]
        among = cross[:, :, tried] + _NOISE**2 * np.eye(len(tried))
        inverse, surprise = np.linalg.inv(among), self.to_score(accuracies) - mean[:, tried]
        pull = np.einsum("sij,sj->si", inverse, surprise)
        weights = softmax(-((surprise * pull).sum(axis=1) + np.linalg.slogdet(among)[1]) / 2)
        variance = covariance.diagonal(axis1=1, axis2=2) + _NOISE**2
        variance = variance - (cross * (inverse @ cross)).sum(axis=1)
        mean = mean + np.einsum("sia,si->sa", cross, pull)
        return Belief(weights, mean, np.sqrt(variance.clip(min=1e-12)), self)

    def promise(self, tried: Sequence[int], accuracies: np.ndarray) -> np.ndarray:
        """How much each algorithm is worth trying: its expected improvement on the best so far.

        An erratic algorithm mostly errs downwards, which a normal distribution cannot know. So
        its gain is capped at the most by which it has ever beaten all of those tried.
        """
        belief, best = self.given(tried, accuracies), self.to_score(accuracies.max())
        if self.past is None:
            return belief.excess_over(best)
        cap = (self.past - self.past[:, tried].max(axis=1, keepdims=True)).max(axis=0).clip(min=0)
        # Where there is no hope for any, the last term still puts the likelier ones first.
        gain = belief.excess_over(best) - belief.excess_over(best + cap)
        return gain + _NEGLIGIBLE * belief.weights @ belief.mean


@dataclass(frozen=True, eq=False)
class Belief:
    """For each algorithm, a mixture of normal distributions over its score: one per spread."""

    weights: np.ndarray
    mean: np.ndarray
    deviation: np.ndarray
    prior: Prior

    def excess_over(self, score: np.ndarray) -> np.ndarray:
        """The expected amount by which each passes `score`, with falling short counted as 0."""
        z = (self.mean - score) / self.deviation
        density = np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi)
        return self.weights @ (self.deviation * (z * ndtr(z) + density))

    def chance_of_beating(self, best: float) -> np.ndarray:
        score = self.prior.to_score(np.array(best))
        return self.weights @ ndtr((self.mean - score) / self.deviation) * (best < 1)

    def accuracy(self, *quantiles: float) -> np.ndarray:
        """A row for each of the quantiles."""
        points = self.mean[:, None] + self.deviation[:, None] * _QUANTILES[:, None]
        weights = np.repeat(self.weights, len(_QUANTILES))
        points = points.reshape(len(weights), -1)
        scores = np.quantile(points, quantiles, axis=0, weights=weights, method="inverted_cdf")
        return self.prior.to_accuracy(scores)


def cod_prior(experience: Experience) -> Prior:
    """The prior behind `suggest`."""
    return _scaled_prior(experience, lambda _: _gram(experience.cod))


def accuracy_prior(experience: Experience) -> Prior:
    """The same with no use of COD: the covariance is that of past accuracies."""
    from sklearn.covariance import ledoit_wolf

    return _scaled_prior(experience, lambda residuals: ledoit_wolf(residuals)[0])


def plain_prior(experience: Experience) -> Prior:
    """The simplest use of COD: raw accuracies, and one spread for all tasks."""
    accuracies = experience.accuracies.to_numpy()
    deviations = accuracies - accuracies.mean(axis=1, keepdims=True)
    covariance = _with_variance(_gram(experience.cod), deviations.var(axis=0).mean())
    mean = deviations.mean(axis=0)
    return Prior(accuracies.mean(), np.ones(1), mean, covariance, np.asarray, np.asarray)


def _scaled_prior(experience: Experience, shape: Callable[[np.ndarray], np.ndarray]) -> Prior:
    scores = _stretch(experience.accuracies.to_numpy())
    spreads = scores.std(axis=1).clip(min=_NOISE)
    # One unit for all tasks, so that those with wide gaps, where advice matters, count for more.
    standing = (scores - scores.mean(axis=1, keepdims=True)) / np.sqrt(np.mean(spreads**2))
    mean, variance = standing.mean(axis=0), standing.var(axis=0).mean()
    covariance = _with_variance(shape(standing - mean), (1 - _OWN_SHARE) * variance)
    covariance += _OWN_SHARE * variance * np.eye(len(mean))
    typical = np.quantile(spreads, (np.arange(_SPREADS) + 0.5) / _SPREADS)
    return Prior(scores.mean(), typical, mean, covariance, _stretch, _unstretch, scores)


def _gram(cod: pd.DataFrame) -> np.ndarray:
    """The inner products of the algorithms' positions on a map with all the axes it needs."""
    points = classical_mds(cod, dimensions=len(cod)).points.to_numpy()
    return points @ points.T


def _with_variance(covariance: np.ndarray, variance: float) -> np.ndarray:
    return covariance * variance / max(covariance.diagonal().mean(), 1e-12)


def _stretch(accuracy: np.ndarray) -> np.ndarray:
    """The scale on which a proportion's noise is even: 98 to 99% is farther than 60 to 61%."""
    return np.arcsin(np.sqrt(accuracy))


def _unstretch(score: np.ndarray) -> np.ndarray:
    return np.sin(score.clip(0, np.pi / 2)) ** 2
