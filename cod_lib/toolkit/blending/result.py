"""A blend, and whether it is worth it, in plain sentences."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from cod_lib.core.errors import join_names
from cod_lib.core.units import format_number
from cod_lib.measures.metrics import KNOWN_METRICS, format_score, metric_label
from cod_lib.toolkit.blending.applying import Mixture
from cod_lib.toolkit.findings import Finding, Findings, as_html, gain_text, interval_text

_QUESTION = "Is a blend worth it?"
_LIKE_THE_LOSS = {"brier", "rmse", "r2"}


class Gain(NamedTuple):
    """What a blend gains on the best single model, with a 95% interval. Above 0 is better."""

    single: float
    blend: float
    gain: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Mixture):
    """The best weighted average of some models: the result of `Comparison.blend`.

    Weights are fitted on all the cases, and gains are cross-validated. Each gain has the best
    `single` model's score, the `blend`'s, the `gain`, and its 95% confidence interval from `low` to
    `high`.

    Parameters
    ----------
    weights : Series
        Each model's weight. They sum to 1.
    hard_votes : list of str
        The models without probabilities.
    classes : list of str
        The classes, or none for numbers.
    positive : str
        The class that a model's single column of probabilities is for.
    summary : Series
        The gain in the loss, as a share of `single`, and whether the blend is `worth_it`.
    loss, metric : str
        The names of the loss that the weights minimise, and of the metric that is also reported.
    in_metric : Gain
        The gain in the metric's own units, against the best model by that metric.
    pair : Series
        The weights of the best two models, or of one if no other adds to it.
    pair_gain : Gain
        What that pair gains in the loss.
    overstatement : float
        How much larger the gain seems on the cases that the weights were fitted to.
    best, best_in_metric : str
        The model with the least loss, and the one with the best metric.
    points : DataFrame
        For `blend_figure`, each model's place `along` and `across` the line from the truth to the
        blend.
    constant : float
        The least loss of always giving the same answer.
    best_is_certain : bool
        Whether the best model's probabilities are all 0 or 1.
    is_cut : bool
        Whether the blend's labels follow its members' threshold, and not 0.5.
    cautions : list of Finding
        What else could make the verdict mislead, such as a model that failed.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import compare_predictions
    >>> table = pd.DataFrame({"truth": [1, 2, 3], "low": [0, 1, 2], "high": [4, 5, 6]})
    >>> found = compare_predictions(table, regression=True).blend()
    >>> found.best, found.weights.round(2).to_dict()
    ('low', {'low': 0.75, 'high': 0.25})
    """

    summary: pd.Series
    loss: str
    metric: str
    in_metric: Gain
    pair: pd.Series
    pair_gain: Gain
    overstatement: float
    best: str
    best_in_metric: str | None
    points: pd.DataFrame
    constant: float
    best_is_certain: bool
    is_cut: bool
    cautions: Sequence[Finding]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _repr_html_(self) -> str:
        return as_html(self.findings, self.weights.sort_values(ascending=False).to_frame())

    @property
    def findings(self) -> Findings:
        """The `verdict`, any cautions, and then the `loss`, the `weights` and other details."""
        gain = Gain(*self.summary.iloc[:-1])
        verdict = Finding("verdict", *_headline(self, gain), question=_QUESTION)
        return Findings([verdict, *self.cautions, *(Finding(*d) for d in _details(self, gain))])

    @property
    def sentences(self) -> list[str]:
        """The findings as plain text, the verdict first."""
        return list(self.verdict)

    @property
    def verdict(self) -> pd.Series:
        """The same sentences as a Series, indexed by topic."""
        return self.findings.table()


def across_tasks(blends: Mapping[str, Blend]) -> Finding:
    """Say on how many datasets a blend is clearly worth it.

    Parameters
    ----------
    blends : mapping of str to Blend
        The blend for each dataset.

    Returns
    -------
    Finding
        On the topic `tasks`.
    """
    are_votes = all(own.is_vote for own in blends.values())
    lows = [own.in_metric.low if are_votes else own.summary["low"] for own in blends.values()]
    wins = sum(low > 0 for low in lows)
    datasets = f"{len(blends):,} dataset{'s' * (len(blends) != 1)}"
    evidence = (
        "That is where a weighted average of the models beats the best single one on held-out "
        f"cases, judged by its {'mistakes' if are_votes else 'squared error'}, and the gain's 95% "
        "CI lies above 0."
    )
    return Finding(
        "tasks", f"A blend is clearly worth it on {wins} of {datasets}.", evidence, _QUESTION
    )


def _details(found: Blend, gain: Gain) -> Iterator[tuple[str, str]]:
    """Each topic and its sentence."""
    loss, best, over = found.loss, found.best, 100 * found.overstatement
    scores = f"a {loss} of {_number(gain.single)} and the blend {_number(gain.blend)}"
    yield "loss", f"On held-out cases, the best single model has {scores}."
    if not _is_judged_by_labels(found):
        yield "metric", _in_metric(found)
    if gain.blend >= found.constant:
        constant = f"the best constant answer has a {loss} of {_number(found.constant)}"
        yield "constant", f"In hindsight, {constant}, which the blend does not beat."
    members = found.weights[found.weights > 0].sort_values(ascending=False)
    fitted = f"Fitted on all the cases, the blend is {_shares(members)}"
    yield "weights", f"{fitted}, and the model with the least {loss} is {best}."
    if len(found.pair) == 2:
        gives = f"on held-out cases, a pair gives {_outcome(found.pair_gain, _percent)}"
        yield "pair", f"The best pair is {_shares(found.pair)}; {gives}."
    else:
        yield "pair", f"No second model lowers the {loss} of {best}."
    if 0.05 <= abs(over) < np.inf:
        scored = "Scored on the cases that its weights were fitted to, the gain would have seemed"
        off = f"which is {abs(over):.1f} points too {'high' if over > 0 else 'low'}"
        yield "overstatement", f"{scored} {_percent(gain.gain + found.overstatement)}, {off}."
    if found.hard_votes:
        counted = "These have no probabilities, so each of their labels counts as certain"
        yield "hard votes", f"{counted}: {join_names(found.hard_votes)}."
    if found.is_cut:
        cut = "The models' labels come from a threshold other than 0.5"
        yield (
            "threshold",
            f"{cut}, so the blend was made to say each class as often as its members do.",
        )


def _is_judged_by_labels(found: Blend) -> bool:
    """Averaging votes lowers their Brier score even if no answer improves."""
    needs_scores = KNOWN_METRICS[found.metric].needs_scores
    return found.is_vote and not needs_scores and not np.isnan(found.in_metric.gain)


def _headline(found: Blend, gain: Gain) -> tuple[str, str]:
    """A short answer and its evidence. They may be read alone, so they must not claim too much."""
    loss, metric, own = found.loss, metric_label(found.metric), found.in_metric
    is_another = found.metric not in _LIKE_THE_LOSS
    needs_scores = KNOWN_METRICS[found.metric].needs_scores  # softer votes alone improve these
    if gain.single == 0 == gain.blend:
        return "A blend is not worth it.", f"{found.best} is already perfect on these cases."
    if np.isinf(gain.low):
        return "There are too few independent cases to tell whether a blend is worth it.", ""
    if _is_judged_by_labels(found):
        scores = [format_score(score, found.metric) for score in (own.blend, own.single)]
        outcome = _outcome(own, _points if KNOWN_METRICS[found.metric].as_percent else _number)
        return _is_it_worth_it(own), (
            f"A weighted vote of the models has {metric} {scores[0]}, and "
            f"the best single model {scores[1]}: {outcome}."
        )
    error = f"the {loss}{' (the squared error of the probabilities)' * (loss == 'Brier score')}"
    if not found.summary["worth_it"]:
        but = f" It is better in {metric}, though." if is_another and own.low > 0 else ""
        if len(found.pair) == 2 and found.pair_gain.low > 0:
            pair = _outcome(found.pair_gain, _percent)
            but += f" A blend of only two gives {pair}, but that is a second try at the same cases."
        return _is_it_worth_it(gain._replace(low=min(gain.low, 0))), (
            "Against the best single model, a weighted average of them all shows "
            f"{_outcome(gain, _percent)} in {error}.{but}"
        )
    size = f"{_percent(gain.gain)} ({interval_text(gain.low, gain.high, _percent)})"
    lowers = f"A weighted average of the models lowers {error} by {size}"
    if gain.blend >= found.constant:
        return "A blend does no better than a constant answer.", f"{lowers}, which is not enough."
    if is_another and own.high < 0:
        better = f"for {metric} {found.best_in_metric} alone is better"
        return f"A blend makes {metric} worse.", f"{lowers}, but {better}."
    if found.best_is_certain and (needs_scores or not own.low > 0):
        rest = "judge it by its labels too" if needs_scores else f"{metric} shows no clear gain"
        why = "only because the best model gives no probabilities"
        return "A blend may give no better answers.", f"{lowers}, but perhaps {why}: {rest}."
    if is_another and not own.low > 0:
        what = "probabilities" if loss == "Brier score" else "squared error"
        return f"A blend improves the {what}, but {metric} shows no clear gain.", f"{lowers}."
    return "A blend is worth it.", f"{lowers}{f', and is better in {metric} too' * is_another}."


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
    if gain.high < 0 or gain.low > 0:
        return gain_text(gain.gain, gain.low, gain.high, text)
    return f"no clear gain ({text(gain.gain)}; {interval_text(gain.low, gain.high, text)})"


def _points(share: float) -> str:
    return f"{100 * share:z.1f} points"


def _percent(share: float) -> str:
    return f"{_number(100 * share, 3 if abs(share) >= 0.1 else 2)}%"


def _number(value: float, digits: int = 3) -> str:
    """Squaring gives sizes that nobody writes out."""
    is_extreme = 0 < abs(value) < 1e-7 or abs(value) > 1e15
    return f"{value:.{digits - 1}e}" if is_extreme else format_number(value, digits)


def _shares(weights: pd.Series) -> str:
    shares = [f"{w:.{0 if 0.01 < w < 0.99 else 1}%} {name}" for name, w in weights.items()]
    return join_names(shares)
