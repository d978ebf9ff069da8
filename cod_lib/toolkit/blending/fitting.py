"""Find the best blend, and cross-validate it against the best single model.

Models and the truth are points, in the space where squared error is a squared distance. `squares`
holds the mean squared distances between them, the truth first. Its first row is therefore the
models' losses, and it is all that choosing a blend takes. What depends on the kind of prediction
is in the two classes at the end.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core.classes import Label, is_no_answer, positive_classes
from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.core.prediction_types import Labels, Numbers, are_probabilities
from cod_lib.measures.metrics import KNOWN_METRICS, LabelMetrics, NumberMetrics, higher_is_better
from cod_lib.measures.scores import choose_metric, counted_classes
from cod_lib.measures.uncertainty import FEWEST_PARTS, confidence_interval, validation_folds
from cod_lib.toolkit.blending.result import Blend, Gain
from cod_lib.toolkit.findings import Finding

_FEWEST_CASES = 20  # for an interval
_BLOCK = 2**13  # cases at a time, so that the work stays in the cache
_ROUNDING = 1e-10  # a relative difference this small is none
_WILD = 1e70  # a prediction this large is as useless as any larger, whose square would overflow
_ENOUGH = 50_000  # cases from which to tell whether a model's probabilities are all 0 or 1


def blend(
    task: HeldOut,
    metric: str | None = None,
    positive: Label | None = None,
    cautions: Sequence[Finding] = (),
) -> Blend:
    """Find the best blend of the models on one dataset, and whether it is worth having.

    The loss is the Brier score for classes, and the mean squared error for numbers.

    Parameters
    ----------
    task : HeldOut
        The held-out predictions for one dataset.
    metric : str, optional
        A score to report besides the loss. By default the one that ranks the models.
    positive : str or number, optional
        The class that precision, recall and AUC are for. By default the rarest.
    cautions : list of Finding
        What else could make the verdict mislead, such as a model that failed.

    Returns
    -------
    Blend
        With the `weights` and the `verdict`, and a method to `predict`.
    """
    require_truth({"task": task}, "Judging a blend")
    if len(task.algorithms) < 2:
        raise InputError("A blend needs at least two models.")
    # Choosing a metric may read the first repeat's scores, which are slow to read.
    task = replace(task, scores=lru_cache(len(task.algorithms))(task.scores))
    metric = choose_metric({"task": task}, metric)[0]
    label = positive_classes({"task": task}, positive)["task"] if task.classes else ""
    counted = counted_classes(task, label, task.truth)
    # Each repeat is judged alone, since the others hold the same cases. Nor do they add
    # evidence, so the margins are averaged like the rest, and do not shrink.
    repeats = [_cross_validate(task.repeat(r), metric, counted) for r in range(len(task.fold))]
    mean = {key: _mean([repeat[key] for repeat in repeats]) for key in repeats[0]}

    names, squares = pd.Index(task.algorithms, name="algorithm"), mean["squares"]
    weights, losses = best_weights(squares), squares[0, 1:]
    gain, pair = _relative(*mean["blend"]), pd.Series(best_pair(squares), names, name="weight")
    in_sample = _relative(losses.min(), blend_loss(squares, weights))
    sign, (single, mixed, below, above) = _sign(metric), mean["metric"]
    saved = _difference(single, mixed)
    metric_losses = pd.Series(mean["metric_losses"], names).dropna()
    return Blend(
        weights=pd.Series(weights, names, name="weight"),
        summary=pd.Series({**gain._asdict(), "worth_it": bool(gain.low > 0)}),
        loss="Brier score" if task.classes else "mean squared error",
        metric=metric,
        in_metric=Gain(sign * single, sign * mixed, saved, saved - below, saved + above),
        pair=pair[pair > 0].sort_values(ascending=False),
        pair_gain=_relative(*mean["pair"]),
        overstatement=in_sample.gain - gain.gain,
        hard_votes=list(names[mean["is_hard"] > 0]),
        best=names[losses.argmin()],
        best_in_metric=metric_losses.idxmin() if len(metric_losses) else None,
        points=pd.DataFrame(plane_coordinates(squares, weights), names, ["along", "across"]),
        constant=float(mean["constant"]),
        best_is_certain=bool(mean["is_certain"][losses.argmin()] == 1),
        is_cut=bool(weights @ mean["is_cut"] > 0.5),
        classes=[name for name in task.classes if not is_no_answer(name)],
        positive=label,
        cautions=cautions,
    )


def _cross_validate(one: HeldOut, metric: str, counted: np.ndarray) -> dict[str, Any]:
    """Cross-validate the choices within one repeat."""
    points = (LabelPoints if one.classes else NumberPoints)(one, counted)
    part = validation_folds(one)
    sizes = np.bincount(part)
    tests = [np.flatnonzero(part == number) for number in range(len(sizes))]

    def squares_on(rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
        return np.asarray(sum(len(block) * points.squares(block) for block in blocks)) / len(rows)

    squares = np.array(list(map(squares_on, tests)))
    others = np.tensordot((1 - np.eye(len(sizes))) * sizes, squares, 1)  # sums choose as means do
    overall = np.average(squares, 0, sizes)
    weights, pairs = (list(map(fit, [*others, overall])) for fit in (best_weights, best_pair))

    def squared_error(part: int, chosen: np.ndarray) -> float:
        return blend_loss(squares[part], chosen)

    def as_loss(quality: Any) -> float:
        return _sign(metric) * getattr(quality, metric)()

    def metric_loss(part: int, chosen: np.ndarray) -> float:
        return as_loss(points.mixed(chosen, tests[part]))

    models, with_scores = range(len(one.algorithms)), KNOWN_METRICS[metric].needs_scores
    metric_losses = [[as_loss(points.model(m, own, with_scores)) for m in models] for own in tests]
    return {
        "squares": overall,
        "blend": _against_best(squares[:, 0, 1:], squared_error, weights, sizes),
        "pair": _against_best(squares[:, 0, 1:], squared_error, pairs, sizes),
        "metric": _against_best(np.array(metric_losses), metric_loss, weights, sizes),
        "metric_losses": _mean(metric_losses, sizes),
        "constant": points.constant_loss(),
        **{flag: getattr(points, flag) for flag in ("is_hard", "is_certain", "is_cut")},
    }


def _against_best(models: np.ndarray, loss: Callable, weights: list, sizes: np.ndarray) -> tuple:
    """The best single model's loss, the blend's, and the margins below and above their difference.

    `models` has a row per part and a column per model. `weights` has those that each part is
    scored with, and last those fitted on all the parts. `loss` scores some weights on a part.
    """
    mixed = [loss(part, own) for part, own in enumerate(weights[:-1])]
    refitted = np.array([loss(part, weights[-1]) for part in range(len(sizes))])
    on_others = [_mean(models, sizes * others) for others in 1 - np.eye(len(sizes))]
    chosen = np.nan_to_num(on_others, nan=np.inf).argmin(axis=1)
    losses = np.array([models[np.arange(len(sizes)), chosen], mixed])
    is_defined = ~np.isnan(losses).any(axis=0)
    losses, models, sizes = losses[:, is_defined], models[is_defined], sizes[is_defined]
    (single, blended), k = _mean(losses.T, sizes), len(sizes)
    if k < FEWEST_PARTS or sizes.sum() < _FEWEST_CASES:
        return single, blended, np.inf, np.inf
    deviations = (losses[0] - losses[1] - (single - blended)) * sizes / sizes.mean()
    error = np.sqrt(deviations @ deviations / (k - 1) / k)
    # Among near ties, the winner on the other parts tends to be a loser on this one. That
    # flatters the blend on every part alike, so the variance misses it.
    selection_bias = max(0, single - np.nanmin(_mean(models, sizes)))
    margin = confidence_interval(0, error, k - 1)[1]
    # Cross-validation understates the gain of weights that are fitted on everything, and their
    # own cases overstate it. So the upper end starts from the latter, and has Nadeau and Bengio's
    # correction.
    in_sample = single - selection_bias - _mean(refitted[is_defined], sizes)
    margins = np.hypot([margin, margin * np.sqrt(1 + k / (k - 1))], selection_bias)
    margins[1] += np.fmax(0, in_sample - (single - blended))
    return single, blended, *np.where(margins > _ROUNDING * abs(single), margins, 0.0)


def _relative(single: float, mixed: float, below: float = 0, above: float = 0) -> Gain:
    """As a share of the single model's loss. There is nothing to gain on a perfect one."""
    saved = _difference(single, mixed)
    ends = (saved, saved - below, saved + above)
    shares = (min(1.0, end / single) if single else -np.inf if end < 0 else 0.0 for end in ends)
    return Gain(*map(float, (single, mixed, *shares)))


def _difference(single: float, mixed: float) -> float:
    return 0.0 if abs(single - mixed) <= _ROUNDING * abs(single) else float(single - mixed)


def _sign(metric: str) -> int:
    """What turns the metric into a loss."""
    return -1 if higher_is_better(metric) else 1


def _mean(rows: Any, sizes: np.ndarray | None = None) -> np.ndarray:
    """Over the first axis, of the values that are defined."""
    values = np.asarray(rows, dtype=float)
    sizes, is_defined = np.ones(len(values)) if sizes is None else sizes, ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return (np.where(is_defined, values, 0).T @ sizes / (is_defined.T @ sizes)).T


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
