"""Models and the truth as points, in the space where squared error is a squared distance.

`squares` holds the mean squared distances between points, of which the first is the truth and the
others are the models. Its first row is therefore the models' losses, and it is all that choosing
a blend takes. What depends on the kind of prediction is in the two classes at the end.
"""

from typing import Any

import numpy as np

from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut
from cod_lib.core.prediction_types import Labels, Numbers, are_probabilities
from cod_lib.measures.metrics import LabelMetrics, NumberMetrics

ROUNDING = 1e-10  # a relative difference this small is none
_WILD = 1e70  # a prediction this large is as useless as any larger, whose square would overflow
_ENOUGH = 50_000  # cases from which to tell whether a model's probabilities are all 0 or 1


def blend_loss(squares: np.ndarray, weights: np.ndarray) -> float:
    """Compute a blend's squared error from errors and distances: Σ wᵢ eᵢ² − ½ ΣΣ wᵢ wⱼ dᵢⱼ².

    Parameters
    ----------
    squares : ndarray of shape (n_models + 1, n_models + 1)
        The mean squared distances between the truth, which comes first, and the models.
    weights : ndarray of shape (n_models,)
        The models' weights, which sum to 1.

    Returns
    -------
    float
        The blend's mean squared error.
    """
    return max(0.0, weights @ squares[0, 1:] - weights @ squares[1:, 1:] @ weights / 2)


def best_weights(squares: np.ndarray) -> np.ndarray:
    """Find the weights with the least `blend_loss`.

    Parameters
    ----------
    squares : ndarray of shape (n_models + 1, n_models + 1)
        The mean squared distances between the truth, which comes first, and the models.

    Returns
    -------
    ndarray of shape (n_models,)
        Weights that are at least 0 and sum to 1.
    """
    from scipy.optimize import nnls

    losses, weights = squares[0, 1:], np.zeros(len(squares) - 1)
    if losses.min() == 0:
        return np.eye(len(losses))[losses.argmin()]
    is_new = ~np.triu(squares[1:, 1:] <= ROUNDING * losses, k=1).any(axis=0)  # not a copy
    errors = np.sqrt(losses[is_new])
    # Directions from the truth, of length 1 so that a wild model does not drown the others.
    cosines = _products(squares)[np.ix_(is_new, is_new)] / np.outer(errors, errors)
    values, vectors = np.linalg.eigh(cosines)
    directions = (vectors * np.sqrt(values.clip(min=0))).T
    # SciPy knows no sum of 1, so the last row only asks for it. Weights that sum to t and have
    # the loss L once rescaled leave t² L + (t − 1)², whose least value, L / (1 + L), grows with L.
    system = np.vstack([directions, errors.min() / errors])
    steps = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))[0]
    weights[is_new] = np.where(steps > ROUNDING, steps, 0) / errors
    return weights / weights.sum()


def best_pair(squares: np.ndarray) -> np.ndarray:
    """The best weights of which at most two are above 0: the nearest point on any edge."""
    losses, apart = squares[0, 1:], squares[1:, 1:]
    lead = np.divide(losses - losses[:, None], apart, out=np.ones_like(apart), where=apart > 0)
    share = (0.5 + lead / 2).clip(0, 1)  # of the row's model
    on_edge = share * losses[:, None] + (1 - share) * losses - share * (1 - share) * apart
    a, b = divmod(on_edge.argmin(), len(losses))
    return np.bincount([a, b], [share[a, b], 1 - share[a, b]], len(losses))


def plane_coordinates(squares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How far each model is along the line from the truth to the blend, and how far across it.

    Distances to the truth and to the blend are exact. The side is that of the direction in which
    the blend's members differ most.
    """
    products, loss = _products(squares), blend_loss(squares, weights)
    is_perfect = loss <= ROUNDING * squares[0, 1:].min()
    along = np.zeros(len(weights)) if is_perfect else products @ weights / np.sqrt(loss)
    across, roots = products - np.outer(along, along), np.sqrt(weights)
    widest = np.linalg.eigh(across * np.outer(roots, roots))[1][:, -1]
    sides = np.where(across @ (roots * widest) < 0, -1, 1)
    return np.column_stack([along, sides * np.sqrt(across.diagonal().clip(min=0))])


def _products(squares: np.ndarray) -> np.ndarray:
    """Of the vectors from the truth to the models, by the law of cosines."""
    return (squares[0, 1:, None] + squares[0, 1:] - squares[1:, 1:]) / 2


class NumberPoints:
    """One repeat of a regression. A point has a coordinate per case."""

    def __init__(self, one: HeldOut, counted: np.ndarray) -> None:
        self.values, self.truth = one.predicted[0], one.truth
        self.is_hard = self.is_certain = self.is_cut = np.zeros(len(self.values), dtype=bool)
        if not (is_finite := np.isfinite(self.values).all(axis=1)).all():
            name = one.algorithms[is_finite.argmin()]
            raise InputError(f"{name!r} has missing or infinite predictions. Leave it out.")
        if max(self.values.max(), -self.values.min()) > _WILD:
            self.values = self.values.clip(-_WILD, _WILD)

    def squares(self, rows: np.ndarray) -> np.ndarray:
        """The mean squared distance between every two points, the truth first."""
        return Numbers.distances(np.vstack([self.truth[rows], self.values.take(rows, axis=1)])) ** 2

    def constant_loss(self) -> float:
        """The loss of the best answer that ignores the case."""
        return self.truth.var()

    def model(self, number: int, rows: np.ndarray, with_scores: bool) -> NumberMetrics:
        return NumberMetrics(self.values[number].take(rows).astype(float), self.truth.take(rows))

    def mixed(self, weights: np.ndarray, rows: np.ndarray) -> NumberMetrics:
        return NumberMetrics(weights @ self.values.take(rows, axis=1), self.truth[rows])


class LabelPoints:
    """One repeat of a classification. A point has a coordinate per case and class.

    The truth and the hard votes are 1 for one class and 0 for the others. They stay labels,
    since thousands of different wrong answers would make those vectors huge.
    """

    def __init__(self, one: HeldOut, counted: np.ndarray) -> None:
        self.labels, self.truth, self.counted = one.predicted[0], one.truth, counted
        self.classes, self.true = len(one.classes), np.flatnonzero(np.bincount(one.truth))
        self.halving = 2 if len(counted) == 1 else 1  # as in `LabelMetrics.brier`
        self.scores: list[Any] = [one.scores(name, 0) for name in one.algorithms]
        # Stored by column, short rows are summed several times as fast.
        by_column = (own if own is None else np.asfortranarray(own) for own in self.scores)
        self.is_hard = np.array([not are_probabilities(own) for own in by_column])
        self.is_certain, self.is_cut = self.is_hard.copy(), np.zeros_like(self.is_hard)
        sample = np.arange(0, len(self.truth), len(self.truth) // _ENOUGH + 1)
        for number in np.flatnonzero(~self.is_hard):
            scores, labels = self._scores(number, sample), self.labels[number, sample]
            self.is_certain[number] = np.all(scores == scores.round())
            self.is_cut[number] = len(self.true) == 2 and self._says_the_less_likely(labels, scores)

    def squares(self, rows: np.ndarray) -> np.ndarray:
        is_hard = np.array([True, *self.is_hard])
        hard, soft = np.flatnonzero(is_hard), np.flatnonzero(~is_hard)
        votes = np.vstack([self.truth[rows], self.labels.take(rows, axis=1)[self.is_hard]])
        squares = np.zeros((len(is_hard), len(is_hard)))
        squares[np.ix_(hard, hard)] = 2 * Labels.distances(votes)  # a 1 has moved: 1² + 1²
        if len(soft):
            flat = np.array([self._scores(point - 1, rows).ravel() for point in soft], np.float64)
            squares[np.ix_(soft, soft)] = self.classes * Numbers.distances(flat) ** 2
            ones = np.arange(votes.shape[1]) * self.classes + votes
            for point, p in zip(soft, flat, strict=True):  # |p − vote|² = |p|² − 2 p(vote) + 1
                to_votes = p @ p / votes.shape[1] - 2 * p[ones].mean(axis=1) + 1
                squares[point, hard] = squares[hard, point] = to_votes.clip(min=0)
        return squares / self.halving

    def constant_loss(self) -> float:
        shares = np.bincount(self.truth) / len(self.truth)
        return float(1 - shares @ shares) / self.halving

    def model(self, number: int, rows: np.ndarray, with_scores: bool) -> LabelMetrics:
        scores = self._scores(number, rows) if with_scores else None
        labels = self.labels[number].take(rows)
        return LabelMetrics(labels, self.truth.take(rows), scores, self.counted)

    def mixed(self, weights: np.ndarray, rows: np.ndarray) -> LabelMetrics:
        labels, truth = self.labels.take(rows, axis=1), self.truth[rows]
        scores, cases = np.zeros((len(truth), self.classes)), np.arange(len(truth))
        for number in np.flatnonzero(weights):
            if self.is_hard[number]:
                scores[cases, labels[number]] += weights[number]
            else:
                scores += weights[number] * self._scores(number, rows)
        likeliest, heaviest = scores.argmax(axis=1), labels[weights.argmax()]
        is_tied = scores[cases, heaviest] >= scores[cases, likeliest] - 1e-9
        answers = np.where(is_tied, heaviest, likeliest)
        if weights @ self.is_cut > 0.5:
            # Cut at one half, the blend would be compared with models cut elsewhere.
            no, yes = self.true
            claims = round(weights @ np.count_nonzero(labels == yes, axis=1))
            answers[:] = no
            answers[np.lexsort((heaviest != yes, -scores[:, yes]))[:claims]] = yes
        return LabelMetrics(answers, truth, scores, self.counted)

    def _scores(self, number: Any, rows: np.ndarray) -> Any:
        return None if self.scores[number] is None else self.scores[number].take(rows, axis=0)

    def _says_the_less_likely(self, labels: np.ndarray, scores: np.ndarray) -> bool:
        """As a model does whose labels come from a threshold other than one half."""
        no, yes = self.true
        lead = scores[:, yes] - scores[:, no]
        return bool(np.any((lead > 1e-6) & (labels == no) | (lead < -1e-6) & (labels == yes)))
