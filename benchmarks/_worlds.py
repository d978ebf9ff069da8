"""Made-up predictions whose true scores and distances are known, for `benchmarks.coverage`."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy.special import expit, logit, softmax

from cod_lib.core import HeldOut
from cod_lib.core.folds import stratified_folds
from cod_lib.core.prediction_types import Numbers

WEAKER = "weaker"  # one more model, whose noise is half as large again
_POPULATION = 1_000_000
_INPUTS = 4  # of each fitted model


@dataclass(frozen=True)
class World:
    """Models that are all equally good and equally alike, so that any verdict on them is false."""

    cases: int
    models: int = 2
    rare: float = 0.5  # the share of the positive class
    separation: float = 2.0  # between the classes' scores, in SDs of the noise
    shared: float = 0.5  # the correlation between two models' noise
    group_size: int = 1  # the mean; a group shares half of its noise, and its class
    folds: int = 1
    fitted: bool = False  # whether each fold's models really learn from the other folds
    classes: int = 2  # more are equally common
    target: str = "classes"  # or "normal", "lognormal", or "proportional", whose errors grow too

    def draw(self, seed: int) -> HeldOut:
        random, n = np.random.default_rng([seed, self.cases]), self.cases
        names = [*(f"m{number}" for number in range(self.models)), WEAKER]
        group = random.integers(n // self.group_size, size=n) if self.group_size > 1 else None

        def normal(*shape: int) -> np.ndarray:
            own = random.normal(size=(*shape, n))
            return (
                own if group is None else (own + random.normal(size=own.shape)[..., group]) / 2**0.5
            )

        inputs = _INPUTS if self.fitted else self.classes if self.classes > 2 else 1
        noise = self.shared**0.5 * normal(inputs) + (1 - self.shared) ** 0.5 * normal(
            len(names), inputs
        )
        noise[-1] *= 1.5
        if self.target != "classes":
            truth = normal() if self.target == "normal" else np.exp(normal())
            errors = 0.4 * noise[:, 0] * (truth if self.target == "proportional" else 1)
            fold = stratified_folds(Numbers.strata(truth), self.folds, seed=seed)
            return HeldOut(
                names, [], (truth + errors)[None], truth, fold[None], kind=Numbers, groups=group
            )

        units = slice(None) if group is None else group
        if self.classes > 2:
            truth = random.integers(self.classes, size=n)[units]
            X = noise + self.separation * (truth == np.arange(self.classes)[:, None])
            p = softmax(self.separation * X, axis=1).swapaxes(1, 2)
            fold = stratified_folds(truth, self.folds, seed=seed)
        else:
            truth = (random.random(n) < self.rare).astype(np.int8)[units]
            fold = stratified_folds(truth, self.folds, seed=seed)
            X = noise + (truth - 0.5) * self.separation / inputs**0.5
            slope = self.separation or 1
            evidence = _cross_validated(X, truth, fold) if self.fitted else slope * X[:, 0]
            p = expit((evidence[..., None] + logit(self.rare)) * [-1, 1])
        classes, scores = list(map(str, range(self.classes))), dict(zip(names, p, strict=True))
        labels = p.argmax(axis=-1).astype(np.int8)[None]
        return HeldOut(
            names, classes, labels, truth, fold[None], lambda name, _: scores[name], groups=group
        )

    @cached_property
    def population(self) -> HeldOut:
        """A million cases as one test set, from draws that no trial uses."""
        small = replace(self, models=2, cases=self.cases if self.fitted else _POPULATION)
        draws = [small.draw(10**6 + number) for number in range(_POPULATION // small.cases)]
        scores = {
            name: np.vstack([draw.scores(name, 0) for draw in draws])
            for name in draws[0].algorithms
            if draws[0].classes
        }
        truth = np.concatenate([draw.truth for draw in draws])
        return replace(
            draws[0],
            predicted=np.concatenate([draw.predicted for draw in draws], axis=2),
            truth=truth,
            fold=np.zeros((1, len(truth)), dtype=int),
            scores=lambda name, _: scores.get(name),
            groups=None,
        )


def _cross_validated(X: np.ndarray, y: np.ndarray, fold: np.ndarray) -> np.ndarray:
    """Each model's log likelihood ratio, from class means that are fitted on the other folds."""
    evidence = np.empty(X[:, 0].shape)
    for test in (fold == number for number in np.unique(fold)):
        low, high = (X[..., ~test & (y == k)].mean(axis=-1, keepdims=True) for k in (0, 1))
        evidence[:, test] = ((high - low) * (X[..., test] - (high + low) / 2)).sum(axis=1)
    return evidence
