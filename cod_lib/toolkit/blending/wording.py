"""Whether a blend is worth it, in plain sentences."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core.errors import join_names
from cod_lib.core.units import format_number
from cod_lib.measures.metrics import KNOWN_METRICS, format_score, metric_label
from cod_lib.toolkit.verdicts import interval_text

if TYPE_CHECKING:
    from cod_lib.toolkit.blending.validation import Blend

_LIKE_THE_LOSS = {"brier", "rmse", "r2"}


class Gain(NamedTuple):
    """What a blend gains on the best single model, with a 95% interval. Above 0 is better."""

    single: float
    blend: float
    gain: float
    low: float
    high: float


def blend_sentences(found: Blend) -> dict[str, str]:
    gain, loss = Gain(*found.summary.iloc[:-1]), found.loss
    members = found.weights[found.weights > 0].sort_values(ascending=False)
    over = 100 * found.overstatement
    return {
        "verdict": _headline(found, gain),
        "loss": f"On held-out cases, the best single model has a {loss} of "
        f"{_number(gain.single)} and the blend {_number(gain.blend)}.",
        "metric": "" if _is_judged_by_labels(found) else _in_metric(found),
        "constant": f"In hindsight, the best constant answer has a {loss} of "
        f"{_number(found.constant)}, which the blend does not beat."
        if gain.blend >= found.constant
        else "",
        "weights": f"Fitted on all the cases, the blend is {_shares(members)}, and the model "
        f"with the least {loss} is {found.best}.",
        "pair": f"The best pair is {_shares(found.pair)}; on held-out cases, a pair "
        f"gives {_outcome(found.pair_gain, _percent)}."
        if len(found.pair) == 2
        else f"No second model lowers the {loss} of {found.best}.",
        "overstatement": f"Scored on the cases that its weights were fitted to, the gain would "
        "have seemed "
        f"{_percent(gain.gain + found.overstatement)}, which is {abs(over):.1f} points too "
        f"{'high' if over > 0 else 'low'}."
        if 0.05 <= abs(over) < np.inf
        else "",
        "hard votes": "These have no probabilities, so each of their labels counts as "
        f"certain: {join_names(found.hard_votes)}."
        if found.hard_votes
        else "",
        "threshold": "The models' labels come from a threshold other than 0.5, so the blend was "
        "made to say "
        "each class as often as its members do."
        if found.is_cut
        else "",
    }


def _is_judged_by_labels(found: Blend) -> bool:
    """Averaging votes lowers their Brier score even if no answer improves."""
    needs_scores = KNOWN_METRICS[found.metric].needs_scores
    return found.is_vote and not needs_scores and not np.isnan(found.in_metric.gain)


def _headline(found: Blend, gain: Gain) -> str:
    """A short answer and its evidence. They may be read alone, so they must not claim too much."""
    loss, metric, own = found.loss, metric_label(found.metric), found.in_metric
    is_another = found.metric not in _LIKE_THE_LOSS
    needs_scores = KNOWN_METRICS[found.metric].needs_scores  # softer votes alone improve these
    if gain.single == 0 == gain.blend:
        return f"A blend is not worth it. {found.best} is already perfect on these cases."
    if np.isinf(gain.low):
        return "There are too few independent cases to tell whether a blend is worth it."
    if _is_judged_by_labels(found):
        scores = [format_score(score, found.metric) for score in (own.blend, own.single)]
        outcome = _outcome(own, _points if KNOWN_METRICS[found.metric].as_percent else _number)
        return (
            f"{_is_it_worth_it(own)} A weighted vote of the models has {metric} {scores[0]}, and "
            f"the best single model {scores[1]}: {outcome}."
        )
    error = f"the {loss}{' (the squared error of the probabilities)' * (loss == 'Brier score')}"
    if not found.summary["worth_it"]:
        but = f" It is better in {metric}, though." if is_another and own.low > 0 else ""
        if len(found.pair) == 2 and found.pair_gain.low > 0:
            pair = _outcome(found.pair_gain, _percent)
            but += f" A blend of only two gives {pair}, but that is a second try at the same cases."
        return (
            f"{_is_it_worth_it(gain._replace(low=min(gain.low, 0)))} Against the best single "
            f"model, a weighted average of them all shows {_outcome(gain, _percent)} in "
            f"{error}.{but}"
        )
    lowers = f"A weighted average of the models lowers {error} by {_with_interval(gain, _percent)}"
    if gain.blend >= found.constant:
        return f"A blend does no better than a constant answer. {lowers}, which is not enough."
    if is_another and own.high < 0:
        better = f"for {metric} {found.best_in_metric} alone is better"
        return f"A blend makes {metric} worse. {lowers}, but {better}."
    if found.best_is_certain and (needs_scores or not own.low > 0):
        rest = "judge it by its labels too" if needs_scores else f"{metric} shows no clear gain"
        return (
            f"A blend may give no better answers. {lowers}, but perhaps only because the best "
            f"model gives no probabilities: {rest}."
        )
    if is_another and not own.low > 0:
        what = "probabilities" if loss == "Brier score" else "squared error"
        return f"A blend improves the {what}, but {metric} shows no clear gain. {lowers}."
    return f"A blend is worth it. {lowers}{f', and is better in {metric} too' * is_another}."


def _is_it_worth_it(gain: Gain) -> str:
    verb = "is" if gain.low > 0 else "is not" if gain.high <= 0 else "is not clearly"
    return f"A blend {verb} worth it."


def _in_metric(found: Blend) -> str:
    metric, own = metric_label(found.metric), found.in_metric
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
        return f"a loss of {_with_interval(worse, text)}"
    if gain.low > 0:
        return f"a gain of {_with_interval(gain, text)}"
    return f"no clear gain ({text(gain.gain)}; {interval_text(gain.low, gain.high, text)})"


def _with_interval(gain: Gain, text: Callable[[float], str]) -> str:
    return f"{text(gain.gain)} ({interval_text(gain.low, gain.high, text)})"


def _points(share: float) -> str:
    return f"{100 * share:z.1f} points"


def _percent(share: float) -> str:
    return f"{_number(100 * share, 3 if abs(share) >= 0.1 else 2)}%"


def _number(value: float, digits: int = 3) -> str:
    """Squaring gives sizes that nobody writes out."""
    is_extreme = 0 < abs(value) < 1e-7 or abs(value) > 1e15
    return f"{value:.{digits - 1}e}" if is_extreme else format_number(value, digits)


def _shares(weights: pd.Series) -> str:
    return join_names(
        [f"{w:.{0 if 0.01 < w < 0.99 else 1}%} {name}" for name, w in weights.items()]
    )
