"""Whether an average of the models beats the best of them, by cross-validating both choices."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.core.classes import Label, is_no_answer, positive_classes
from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut, require_truth
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better
from cod_lib.measures.scores import choose_metric, counted_classes
from cod_lib.measures.uncertainty import FEWEST_PARTS, confidence_interval, validation_folds
from cod_lib.toolkit.blending.geometry import (
    ROUNDING,
    LabelPoints,
    NumberPoints,
    best_pair,
    best_weights,
    blend_loss,
    plane_coordinates,
)
from cod_lib.toolkit.blending.result import Blend, Gain
from cod_lib.toolkit.findings import Finding

_FEWEST_CASES = 20  # for an interval
_BLOCK = 2**13  # cases at a time, so that the work stays in the cache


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
    points, part = (
        (LabelPoints if one.classes else NumberPoints)(one, counted),
        validation_folds(one),
    )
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
    return single, blended, *np.where(margins > ROUNDING * abs(single), margins, 0.0)


def _relative(single: float, mixed: float, below: float = 0, above: float = 0) -> Gain:
    """As a share of the single model's loss. There is nothing to gain on a perfect one."""
    saved = _difference(single, mixed)
    ends = (saved, saved - below, saved + above)
    shares = (min(1.0, end / single) if single else -np.inf if end < 0 else 0.0 for end in ends)
    return Gain(*map(float, (single, mixed, *shares)))


def _difference(single: float, mixed: float) -> float:
    return 0.0 if abs(single - mixed) <= ROUNDING * abs(single) else float(single - mixed)


def _sign(metric: str) -> int:
    """What turns the metric into a loss."""
    return -1 if higher_is_better(metric) else 1


def _mean(rows: Any, sizes: np.ndarray | None = None) -> np.ndarray:
    """Over the first axis, of the values that are defined."""
    values = np.asarray(rows, dtype=float)
    sizes, is_defined = np.ones(len(values)) if sizes is None else sizes, ~np.isnan(values)
    with np.errstate(invalid="ignore"):
        return (np.where(is_defined, values, 0).T @ sizes / (is_defined.T @ sizes)).T
