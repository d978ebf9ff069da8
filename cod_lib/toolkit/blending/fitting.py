"""Find the best blend, and cross-validate it against the model that we recommend.

Models and the truth are points, in the space where squared error is a squared distance. `squares`
holds the mean squared distances between them, the truth first. Its first row is therefore the
models' losses, and it is all that choosing a blend takes. What depends on the kind of prediction
is in the two classes at the end.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core import HeldOut, Labels, Numbers, are_probabilities, require_truth
from cod_lib.core.classes import Label, is_no_answer, positive_classes
from cod_lib.core.errors import InputError
from cod_lib.measures.metrics import LabelMetrics, higher_is_better
from cod_lib.measures.scores import counted_classes, estimate_scores
from cod_lib.measures.uncertainty import Estimate, over_cases, validation_folds
from cod_lib.toolkit.blending.result import Blend, Gain
from cod_lib.toolkit.findings import Finding
from cod_lib.toolkit.ranking.comparing import Leaderboard, leaderboard

_FEWEST_CASES = 20  # for an interval
_BLOCK = 2**13  # cases at a time, so that the work stays in the cache
_ROUNDING = 1e-10  # a relative difference this small is none
_WILD = 1e70  # a prediction this large is as useless as any larger, whose square would overflow
_ENOUGH = 50_000  # cases from which to tell whether a model's labels come from a threshold


def blend(
    task: HeldOut,
    metric: str | None = None,
    positive: Label | None = None,
    cautions: Sequence[Finding] = (),
    ranked: Leaderboard | None = None,
) -> Blend:
    """Find the best blend of the models on one dataset, and whether it is worth having.

    The weights minimise the Brier score for classes, and the mean squared error for numbers. The
    blend is then judged in the metric, against the model that the ranking recommends.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    metric : str, optional
        The score that decides. By default the one that ranks the models.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    cautions : list of Finding
        What else could make the verdict mislead, such as a model that failed.
    ranked : Leaderboard, optional
        The ranking of these models in that metric, if it is at hand.

    Returns
    -------
    Blend
        With the `weights` and the `verdict`, and a method to `predict`.
    """
    require_truth({"task": task}, "Judging a blend")
    if task.graded is not None:
        raise InputError("Graded results cannot be blended, since they lack the answers.")
    if len(task.algorithms) < 2:
        raise InputError("A blend needs at least two models.")
    task = replace(task, scores=lru_cache(len(task.algorithms))(task.scores))  # slow to read
    ranked = ranked or leaderboard({"": task}, metric, positive)
    metric, best, labels = ranked.metric, ranked.recommended, positive_classes({"": task}, positive)
    rival, counted = task.algorithms.index(best), counted_classes(task, labels[""], task.truth)
    # Each repeat is fitted alone, since the others hold the same cases.
    repeats = [_cross_validate(one, rival, counted) for one in task.repeats()]
    mean = {k: np.mean([own[k] for own in repeats], axis=0) for k in ("squares", "hard", "cut")}
    squares = mean["squares"]
    losses = over_cases(task, ([(None, own) for own in r["losses"]] for r in repeats))
    losses = replace(losses, step=0.0)  # they count no answers
    scores = estimate_scores({"": _beside(task, best, repeats)}, [metric], labels)[metric]
    if len(task.truth) < _FEWEST_CASES:
        losses, scores = (replace(own, too_few=True) for own in (losses, scores))
    names, weights = pd.Index(task.algorithms, name="algorithm"), best_weights(squares)
    gain, in_metric = _relative(losses[[0, 1, 3]]), _gain(scores, higher_is_better(metric))
    # Useless models gain by averaging out their noise, and still do not beat a constant answer.
    sign = 1 if higher_is_better(metric) else -1
    lead = sign * (in_metric.blend - ranked.table["mean"][ranked.baseline])
    worth_it = bool(in_metric.low > 0 and (lead > 0 or not ranked.weak))
    pair = pd.Series(best_pair(squares), names, name="weight")
    return Blend(
        weights=pd.Series(weights, names, name="weight"),
        hard_votes=list(names[mean["hard"] > 0]),
        classes=[name for name in task.classes if not is_no_answer(name)],
        positive=labels[""],
        summary=pd.Series({**gain._asdict(), "worth_it": worth_it}),
        loss="Brier score" if task.classes else "mean squared error",
        metric=metric,
        in_metric=in_metric,
        pair=pair[pair > 0].sort_values(ascending=False),
        pair_gain=_relative(losses[[0, 2, 3]]),
        overstatement=(gain.blend - blend_loss(squares, weights)) / (gain.single or np.inf),
        best=best,
        points=pd.DataFrame(plane_coordinates(squares, weights), names, ["along", "across"]),
        is_cut=bool(weights @ mean["cut"] > 0.5),
        cautions=cautions,
    )


def _cross_validate(one: HeldOut, rival: int, counted: np.ndarray) -> dict[str, Any]:
    """One repeat, in which each part is blended with the weights that the other parts choose."""
    points = LabelPoints(one, counted) if one.classes else NumberPoints(one)
    part = validation_folds(one)
    sizes = np.bincount(part)
    tests = [np.flatnonzero(part == number) for number in range(len(sizes))]

    def squares_on(rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
        return np.asarray(sum(len(block) * points.squares(block) for block in blocks)) / len(rows)

    squares = np.array(list(map(squares_on, tests)))
    others = np.tensordot((1 - np.eye(len(sizes))) * sizes, squares, 1)  # sums choose as means do
    alone, order = np.eye(len(one.algorithms))[rival], np.argsort(np.concatenate(tests))
    # The rival, the blend, the pair, and the blend that has seen every case. Each gets its losses,
    # answers and scores.
    mixes, fitted = [], best_weights(np.average(squares, 0, sizes))
    for choose in (lambda _: alone, best_weights, best_pair, lambda _: fitted):
        parts = (points.mixed(choose(own), rows) for own, rows in zip(others, tests, strict=True))
        mixes.append([np.concatenate(own)[order] for own in zip(*parts, strict=True)])
    found = {"squares": np.average(squares, 0, sizes), "losses": [own[0] for own in mixes]}
    return found | {"said": mixes[1::2], "hard": points.is_hard, "cut": points.is_cut}


def _beside(task: HeldOut, rival: str, repeats: list[dict]) -> HeldOut:
    """The rival's held-out predictions, then the blend's, and those of the one that saw them."""
    three, names = task.only([rival] * 3), ["rival", "blend", "fitted"]
    said = three.predicted if task.classes else three.predicted.astype(float)
    scores = np.zeros((3, *task.fold.shape, len(task.classes)))
    for repeat, (own, is_tested) in enumerate(zip(repeats, task.fold >= 0, strict=True)):
        for row, (_, answers, probabilities) in enumerate(own["said"], 1):
            said[repeat, row, is_tested], scores[row, repeat, is_tested] = answers, probabilities

    def scores_of(name: str, repeat: int) -> np.ndarray | None:
        return task.scores(rival, repeat) if name == "rival" else scores[names.index(name), repeat]

    return replace(three, algorithms=names, predicted=said, scores=scores_of)


def _gain(three: Estimate, higher_is_better: bool) -> Gain:
    """Of the second on the first. If there are too few cases to tell, it may be anything.

    The first was chosen on these very cases. So the upper end is that of the third, which was too.
    """
    gains = three.minus(0).table().to_numpy()[1:]
    gains = gains if higher_is_better else -gains[:, [0, 2, 1]]
    gain = pd.Series([*gains[0, :2], np.fmax(*gains[:, 2])]).fillna({1: -np.inf, 2: np.inf})
    gain[gain.abs() <= _ROUNDING * abs(three.value[0])] = 0
    return Gain(*three.value[:2].tolist(), *gain)


def _relative(losses: Estimate) -> Gain:
    """As a share of the single model's loss. There is nothing to gain on a perfect one."""
    single, mixed, *ends = _gain(losses, higher_is_better=False)
    shares = (min(1.0, end / single) if single else -np.inf if end < 0 else 0.0 for end in ends)
    return Gain(single, mixed, *shares)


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
    is_new = ~np.triu(squares[1:, 1:] <= _ROUNDING * losses, k=1).any(axis=0)  # not a copy
    errors = np.sqrt(losses[is_new])
    # Directions from the truth, of length 1 so that a wild model does not drown the others.
    cosines = _products(squares)[np.ix_(is_new, is_new)] / np.outer(errors, errors)
    values, vectors = np.linalg.eigh(cosines)
    directions = (vectors * np.sqrt(values.clip(min=0))).T
    # SciPy knows no sum of 1, so the last row only asks for it. Weights that sum to t and have
    # the loss L once rescaled leave t² L + (t − 1)², whose least value, L / (1 + L), grows with L.
    system = np.vstack([directions, errors.min() / errors])
    steps = nnls(system, np.eye(len(system))[-1], maxiter=100 * len(system))[0]
    weights[is_new] = np.where(steps > _ROUNDING, steps, 0) / errors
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
    is_perfect = loss <= _ROUNDING * squares[0, 1:].min()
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

    def __init__(self, one: HeldOut) -> None:
        self.values, self.truth = one.predicted[0], one.truth
        self.is_hard = self.is_cut = np.zeros(len(self.values), dtype=bool)
        if not (is_finite := np.isfinite(self.values).all(axis=1)).all():
            name = one.algorithms[is_finite.argmin()]
            raise InputError(f"{name!r} has missing or infinite predictions. Leave it out.")
        if max(self.values.max(), -self.values.min()) > _WILD:
            self.values = self.values.clip(-_WILD, _WILD)

    def squares(self, rows: np.ndarray) -> np.ndarray:
        """The mean squared distance between every two points, the truth first."""
        return Numbers.distances(np.vstack([self.truth[rows], self.values.take(rows, axis=1)])) ** 2

    def mixed(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
        """For each case, the blend's loss, its answer, and its scores, which are empty."""
        used = np.flatnonzero(weights)
        said = weights[used] @ self.values[np.ix_(used, rows)]
        return (said - self.truth[rows]) ** 2, said, np.zeros((len(rows), 0))


class LabelPoints:
    """One repeat of a classification. A point has a coordinate per case and class.

    The truth and the hard votes are 1 for one class and 0 for the others. They stay labels,
    since thousands of different wrong answers would make those vectors huge.
    """

    def __init__(self, one: HeldOut, counted: np.ndarray) -> None:
        self.labels, self.truth, self.counted = one.predicted[0], one.truth, counted
        self.classes, self.true = len(one.classes), np.flatnonzero(np.bincount(one.truth))
        self.halving = 2 if len(counted) == 1 else 1  # as in `LabelMetrics.terms`
        self.scores: list[Any] = [one.scores(name, 0) for name in one.algorithms]
        # Stored by column, short rows are summed several times as fast.
        by_column = (own if own is None else np.asfortranarray(own) for own in self.scores)
        self.is_hard = np.array([not are_probabilities(own) for own in by_column])
        self.is_cut = np.zeros_like(self.is_hard)
        sample = np.arange(0, len(self.truth), len(self.truth) // _ENOUGH + 1)
        for number in np.flatnonzero(~self.is_hard):
            scores, labels = self._scores(number, sample), self.labels[number, sample]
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

    def mixed(self, weights: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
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
        return LabelMetrics(answers, truth, scores, self.counted).terms("brier"), answers, scores

    def _scores(self, number: Any, rows: np.ndarray) -> np.ndarray:
        return self.scores[number].take(rows, axis=0)

    def _says_the_less_likely(self, labels: np.ndarray, scores: np.ndarray) -> bool:
        """As a model does whose labels come from a threshold other than one half."""
        no, yes = self.true
        lead = scores[:, yes] - scores[:, no]
        return bool(np.any((lead > 1e-6) & (labels == no) | (lead < -1e-6) & (labels == yes)))
