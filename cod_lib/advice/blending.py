"""Whether an average of the models beats the best of them, on patterns that chose neither."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.advice.blend_geometry import (
    POINTS,
    ROUNDING,
    best_pair,
    best_weights,
    blend_loss,
    picture,
)
from cod_lib.errors import InputError
from cod_lib.held_out import HeldOut
from cod_lib.measures.ranking import choose_metric
from cod_lib.measures.significance import ALPHA
from cod_lib.words import listed, metric_words, plain

_PARTS, _FEWEST_PARTS, _MOST_PARTS = 10, 5, 20
_FEWEST_PATTERNS = 20  # for an interval
_BLOCK = 2**13  # patterns at a time, so that the work stays in the cache
_OF_SCORES = {"auc", "average_precision", "log_loss", "brier"}  # softer votes alone improve these
_LIKE_THE_LOSS = {"brier", "rmse", "r2"}


class Gain(NamedTuple):
    """What a blend gains on the best single model, with a 95% interval. Above 0 is better."""

    single: float
    blend: float
    gain: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Blend:
    """What `blend` found. Weights are fitted on everything, and gains are cross-validated."""

    weights: pd.Series
    summary: pd.Series  # a `Gain` in the loss, as a share of `single`, and `worth_it`
    loss: str
    metric: str
    in_metric: Gain  # in the metric's own units, against the best model by that metric
    pair: pd.Series  # the weights of the best two, or of one if no other adds to it
    pair_gain: Gain
    overstatement: float  # the gain on the patterns that chose the weights, less `summary.gain`
    hard_votes: list[str]
    best: str  # the model with the least loss
    best_in_metric: str | None
    points: pd.DataFrame  # a place for each model, with the truth at 0: see `picture`
    constant: float  # the least loss of always giving the same answer
    best_is_certain: bool  # its probabilities are all 0 or 1
    is_cut: bool  # the blend's labels are cut as its members' are, and not at one half

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    @property
    def sentences(self) -> list[str]:
        """The findings as plain text, the verdict first."""
        return list(self.verdict)

    @property
    def verdict(self) -> pd.Series:
        """The same by topic."""
        said = pd.Series(_sentences(self), name="sentence").rename_axis("topic")
        return said[said != ""]


def blend(task: HeldOut, metric: str | None = None, positive: Any = None) -> Blend:
    """The best blend of a task's models, and whether it is worth having.

    The loss is the Brier score for classes and the mean squared error for numbers. `metric` is
    reported too, by default the one that ranks the models. `positive` defaults to the rarer class.
    """
    if not task.has_truth:
        raise InputError("Judging a blend needs the truth. Give it with truth (--truth COLUMN).")
    if len(task.algorithms) < 2:
        raise InputError("A blend needs at least two models.")
    # Choosing a metric may read the first repeat's scores, which are slow to read.
    task = replace(task, scores=lru_cache(len(task.algorithms))(task.scores))
    metric = choose_metric({"task": task}, metric)[0]
    counted = POINTS[task.kind].counted_classes(task, positive)
    # Each repeat is judged alone, since the others hold the same patterns. Nor do they add
    # evidence, so the margins are averaged like the rest, and do not shrink.
    trials = [_trial(task.repeat(r), metric, counted) for r in range(len(task.fold))]
    mean = {key: _mean([trial[key] for trial in trials]) for key in trials[0]}

    names, squares = pd.Index(task.algorithms, name="algorithm"), mean["squares"]
    weights, losses = best_weights(squares), squares[0, 1:]
    gain, pair = _relative(*mean["blend"]), pd.Series(best_pair(squares), names, name="weight")
    in_sample = _relative(losses.min(), blend_loss(squares, weights), 0)
    sign, (single, mixed, margin) = _sign(task, metric), mean["metric"]
    saved, merits = _difference(single, mixed), pd.Series(mean["merits"], names).dropna()
    return Blend(
        weights=pd.Series(weights, names, name="weight"),
        summary=pd.Series({**gain._asdict(), "worth_it": bool(gain.low > 0)}),
        loss=POINTS[task.kind].loss,
        metric=metric,
        in_metric=Gain(sign * single, sign * mixed, saved, saved - margin, saved + margin),
        pair=pair[pair > 0].sort_values(ascending=False),
        pair_gain=_relative(*mean["pair"]),
        overstatement=in_sample.gain - gain.gain,
        hard_votes=list(names[mean["is_hard"] > 0]),
        best=names[losses.argmin()],
        best_in_metric=merits.idxmin() if len(merits) else None,
        points=pd.DataFrame(picture(squares, weights), names, ["along", "across"]),
        constant=float(mean["constant"]),
        best_is_certain=bool(mean["is_certain"][losses.argmin()] == 1),
        is_cut=bool(weights @ mean["is_cut"] > 0.5),
    )


def parts(one: HeldOut) -> np.ndarray:
    """The part of one repeat in which each pattern is judged: its fold, if the folds will do."""
    fold = pd.factorize(one.fold[0], sort=True)[0]
    unit = np.arange(len(fold)) if one.groups is None else pd.factorize(one.groups)[0]
    fold_of_unit = np.empty(unit.max() + 1, dtype=int)
    fold_of_unit[unit] = fold
    if fold.max() + 1 >= _FEWEST_PARTS and np.array_equal(fold_of_unit[unit], fold):
        if fold.max() < _MOST_PARTS:
            return fold
        unit = fold
    # Deal whole units like cards, so that each part has its share of every class.
    stratum = np.empty(unit.max() + 1, dtype=int)
    stratum[unit] = one.kind.strata(one.truth)
    order = np.lexsort((np.random.PCG64(0).random_raw(len(stratum)), stratum))
    return (np.argsort(order) % _PARTS)[unit]


def _trial(one: HeldOut, metric: str, counted: np.ndarray) -> dict[str, Any]:
    """Cross-validate the choices within one repeat."""
    points, part = POINTS[one.kind](one, counted), parts(one)
    sizes = np.bincount(part)
    tests = [np.flatnonzero(part == number) for number in range(len(sizes))]

    def squares_on(rows: np.ndarray) -> np.ndarray:
        blocks = np.array_split(rows, len(rows) // _BLOCK + 1)
        return np.asarray(sum(len(block) * points.squares(block) for block in blocks)) / len(rows)

    squares = np.array(list(map(squares_on, tests)))
    others = np.tensordot((1 - np.eye(len(sizes))) * sizes, squares, 1)  # sums choose as means do
    weights, pairs = list(map(best_weights, others)), list(map(best_pair, others))

    def in_loss(chosen: list[np.ndarray]) -> tuple[float, float, float]:
        return _contest(squares[:, 0, 1:], list(map(blend_loss, squares, chosen)), sizes)

    def merit(quality: Any) -> float:
        return _sign(one, metric) * getattr(quality, metric)()

    models, with_scores = range(len(one.algorithms)), metric in _OF_SCORES
    merits = np.array(
        [[merit(points.model(m, rows, with_scores)) for m in models] for rows in tests]
    )
    mixed = [merit(points.mixed(own, rows)) for own, rows in zip(weights, tests, strict=True)]
    return {
        "squares": np.average(squares, 0, sizes),
        "blend": in_loss(weights),
        "pair": in_loss(pairs),
        "metric": _contest(merits, mixed, sizes),
        "merits": _mean(merits, sizes),
        "constant": points.constant_loss(),
        **{flag: getattr(points, flag) for flag in ("is_hard", "is_certain", "is_cut")},
    }


def _contest(
    models: np.ndarray, mixed: Sequence[float], sizes: np.ndarray
) -> tuple[float, float, float]:
    """The best single model's loss, the blend's, and the margin of error of their difference.

    `models` has a row per part and a column per model, and `mixed` the blend's loss on each part.
    """
    from scipy.special import stdtrit

    on_others = [_mean(models, sizes * others) for others in 1 - np.eye(len(sizes))]
    chosen = np.nan_to_num(on_others, nan=np.inf).argmin(axis=1)
    losses = np.array([models[np.arange(len(sizes)), chosen], mixed])
    is_defined = ~np.isnan(losses).any(axis=0)
    losses, models, sizes = losses[:, is_defined], models[is_defined], sizes[is_defined]
    (single, blended), k = _mean(losses.T, sizes), len(sizes)
    if k < _FEWEST_PARTS or sizes.sum() < _FEWEST_PATTERNS:
        return single, blended, np.inf
    deviations = (losses[0] - losses[1] - (single - blended)) * sizes / sizes.mean()
    variance = deviations @ deviations / (k - 1) / k
    # Among near ties, the winner on the other parts tends to be a loser on this one. That
    # flatters the blend on every part alike, so the variance misses it.
    bad_luck = max(0, single - np.nanmin(_mean(models, sizes)))
    margin = np.hypot(stdtrit(k - 1, 1 - ALPHA / 2) * np.sqrt(variance), bad_luck)
    return single, blended, margin if margin > ROUNDING * abs(single) else 0.0


def _relative(single: float, mixed: float, margin: float) -> Gain:
    """As a share of the single model's loss. There is nothing to gain on a perfect one."""
    saved = _difference(single, mixed)
    ends = (saved, saved - margin, saved + margin)
    shares = (min(1.0, end / single) if single else -np.inf if end < 0 else 0.0 for end in ends)
    return Gain(*map(float, (single, mixed, *shares)))


def _difference(single: float, mixed: float) -> float:
    return 0.0 if abs(single - mixed) <= ROUNDING * abs(single) else float(single - mixed)


def _sign(task: HeldOut, metric: str) -> int:
    """What turns the metric into a loss."""
    return -1 if task.kind.metrics[metric] else 1


def _mean(rows: Any, sizes: np.ndarray | None = None) -> np.ndarray:
    """Over the first axis, of the values that are defined."""
    values = np.asarray(rows, dtype=float)
    sizes, is_defined = np.ones(len(values)) if sizes is None else sizes, ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return (np.where(is_defined, values, 0).T @ sizes / (is_defined.T @ sizes)).T


def _sentences(found: Blend) -> dict[str, str]:
    gain, loss = Gain(*found.summary.iloc[:-1]), found.loss
    members = found.weights[found.weights > 0].sort_values(ascending=False)
    over = 100 * found.overstatement
    return {
        "verdict": _headline(found, gain),
        "loss": f"On patterns that chose neither, the best single model has a {loss} of "
        f"{_number(gain.single)} and the blend {_number(gain.blend)}.",
        "metric": _in_metric(found),
        "constant": f"In hindsight, the best constant answer has a {loss} of "
        f"{_number(found.constant)}, which the blend does not beat."
        if gain.blend >= found.constant
        else "",
        "weights": f"Fitted on all the patterns, the blend is {_shares(members)}, and the model "
        f"with the least {loss} is {found.best}.",
        "pair": f"The best pair is {_shares(found.pair)}; choosing a pair on other patterns "
        f"gives {_outcome(found.pair_gain, _percent)}."
        if len(found.pair) == 2
        else f"No second model lowers the {loss} of {found.best}.",
        "overstatement": f"Judged on the patterns that chose it, the gain would have seemed "
        f"{_percent(gain.gain + found.overstatement)}, which is {abs(over):.1f} points too "
        f"{'high' if over > 0 else 'low'}."
        if 0.05 <= abs(over) < np.inf
        else "",
        "hard votes": "Without probabilities, these took part as hard votes, certain of every "
        f"label: {listed(found.hard_votes)}."
        if found.hard_votes
        else "",
        "threshold": "The models' labels are not cut at one half, so the blend was made to say "
        "each class as often as its members do."
        if found.is_cut
        else "",
    }


def _headline(found: Blend, gain: Gain) -> str:
    """It may be read alone, so it says no more than the other sentences bear out."""
    loss, metric, own = found.loss, metric_words(found.metric), found.in_metric
    is_another = found.metric not in _LIKE_THE_LOSS
    if gain.single == 0 == gain.blend:
        return f"A blend is not worth it: {found.best} is already perfect on these patterns."
    if np.isinf(gain.low):
        return "There are too few independent patterns to tell whether a blend is worth it."
    if not found.summary["worth_it"]:
        verb = "is not" if gain.high <= 0 else "is not shown to be"
        but = f" It is better in {metric}, though." if is_another and own.low > 0 else ""
        outcome = _outcome(gain, _percent)
        return f"A blend {verb} worth it. In {loss}, against the best single model: {outcome}.{but}"
    lowers = f"lowers the {loss} by {_with_interval(gain, _percent)}"
    if gain.blend >= found.constant:
        return f"A blend {lowers}, but does no better than a constant answer."
    if is_another and own.high < 0:
        return f"A blend {lowers}, but for {metric} {found.best_in_metric} alone is better."
    if found.best_is_certain and (found.metric in _OF_SCORES or not own.low > 0):
        rest = (
            "judge it by its labels too"
            if found.metric in _OF_SCORES
            else f"{metric} shows no clear gain"
        )
        return f"A blend {lowers}, but perhaps only by softening hard votes: {rest}."
    if is_another and not own.low > 0:
        return f"A blend {lowers}, so it is worth it for that, but {metric} shows no clear gain."
    return f"A blend is worth it: it {lowers}{f', and is better in {metric} too' * is_another}."


def _in_metric(found: Blend) -> str:
    metric, own = metric_words(found.metric), found.in_metric
    if np.isnan(own.gain):
        return f"They cannot be compared in {metric}, which is undefined for one of them."
    return (
        f"In {metric}, picking the best model by that measure gives {_number(own.single)} and "
        f"the blend {_number(own.blend)}: {_outcome(own, _number)}."
    )


def _outcome(gain: Gain, text: Callable[[float], str]) -> str:
    if gain.low == gain.high == 0:
        return "no difference"
    if np.isinf(gain.low):
        return "too little to go on"
    if gain.high < 0:
        worse = gain._replace(gain=-gain.gain, low=-gain.high, high=-gain.low)
        return f"worse by {_with_interval(worse, text)}"
    return f"{'' if gain.low > 0 else 'a tie, with '}a gain of {_with_interval(gain, text)}"


def _with_interval(gain: Gain, text: Callable[[float], str]) -> str:
    return f"{text(gain.gain)} (95% interval {text(gain.low)} to {text(gain.high)})"


def _percent(share: float) -> str:
    return f"{_number(100 * share, 3 if abs(share) >= 0.1 else 2)}%"


def _number(value: float, digits: int = 3) -> str:
    """Squaring gives sizes that nobody writes out."""
    is_extreme = 0 < abs(value) < 1e-7 or abs(value) > 1e15
    return f"{value:.{digits - 1}e}" if is_extreme else plain(value, digits)


def _shares(weights: pd.Series) -> str:
    return listed([f"{w:.{0 if 0.01 < w < 0.99 else 1}%} {name}" for name, w in weights.items()])
