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


class Gain(NamedTuple):
    """What a blend gains on the recommended model, with a 95% interval. Above 0 is better."""

    single: float
    blend: float
    gain: float
    low: float
    high: float


@dataclass(frozen=True, eq=False, repr=False)
class Blend(Mixture):
    """The best weighted average of some models: the result of `Comparison.blend`.

    Weights are fitted on all the cases, and gains are cross-validated. Each gain has the
    score of the `single` model that we recommend, the `blend`'s, the `gain`, and its 95% confidence
    interval from `low` to `high`.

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
        The gain in the loss, as a share of `single`, and whether the blend is `worth_it`, which
        is whether it clearly gains in the metric.
    loss, metric : str
        The names of the loss that the weights minimise, and of the metric that decides.
    in_metric : Gain
        The gain in the metric's own units.
    pair : Series
        The weights of the best two models, or of one if no other adds to it.
    pair_gain : Gain
        What that pair gains in the loss.
    overstatement : float
        How much larger the gain seems on the cases that the weights were fitted to.
    best : str
        The model that we recommend, which the blend is set against.
    points : DataFrame
        For `blend_figure`, each model's place `along` and `across` the line from the truth to the
        blend.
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
    points: pd.DataFrame
    is_cut: bool
    cautions: Sequence[Finding]

    def __repr__(self) -> str:
        return "\n".join(self.sentences)

    def _repr_html_(self) -> str:
        return as_html(self.findings, self.weights.sort_values(ascending=False).to_frame())

    @property
    def findings(self) -> Findings:
        """The `verdict`, any cautions, and then the `loss`, the `weights` and other details."""
        verdict = Finding("verdict", *_headline(self), question=_QUESTION)
        return Findings([verdict, *self.cautions, *(Finding(*own) for own in _details(self))])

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
    wins = sum(own.summary["worth_it"] for own in blends.values())
    evidence = (
        "That is where a weighted average of the models clearly beats the one to use on that "
        f"dataset, in {metric_label(next(iter(blends.values())).metric)} on held-out cases."
    )
    answer = f"A blend is clearly worth it on {wins} of {len(blends):,} datasets."
    return Finding("tasks", answer, evidence, _QUESTION)


def _headline(found: Blend) -> tuple[str, str]:
    """A short answer and its evidence. They may be read alone, so they must not claim too much."""
    own, metric = found.in_metric, found.metric
    in_points = KNOWN_METRICS[metric].as_percent
    shown = _points if in_points else lambda value: _number(value, 2)
    evidence = (
        f"A weighted {'vote' if found.is_vote else 'average'} of the models has "
        f"{metric_label(metric)} {format_score(own.blend, metric)}, and {found.best} alone "
        f"{format_score(own.single, metric)}: {_outcome(own, shown, ' points' * in_points)}."
    )
    if own.low > 0 and not found.summary["worth_it"]:
        return "A blend does no better than a constant answer.", evidence
    verb = "is" if own.low > 0 else "is not" if own.high <= 0 else "is not clearly"
    return f"A blend {verb} worth it.", evidence


def _details(found: Blend) -> Iterator[tuple[str, str]]:
    """Each topic and its sentence."""
    loss, gain = found.loss, Gain(*found.summary.iloc[:-1])
    members = found.weights[found.weights > 0].sort_values(ascending=False)
    yield "weights", f"Fitted on all the cases, the blend is {_shares(members)}."
    scores = f"{_number(gain.single)} for {found.best} and {_number(gain.blend)} for the blend"
    outcome = _outcome(gain, _percent)
    yield "loss", f"The weights minimise the {loss}, which is {scores}: {outcome}."
    if len(found.pair) == 2:
        gives = f"in the {loss}, a pair gives {_outcome(found.pair_gain, _percent)}"
        yield "pair", f"The best pair is {_shares(found.pair)}; {gives}."
    if found.hard_votes:
        counted = "These have no probabilities, so each of their labels counts as certain"
        yield "hard votes", f"{counted}: {join_names(found.hard_votes)}."
    if found.is_cut:
        cut = "The models' labels come from a threshold other than 0.5"
        yield "threshold", f"{cut}, so the blend says each class as often as its members do."


def _outcome(gain: Gain, text: Callable[[float], str], unit: str = "") -> str:
    if gain.low == gain.high == 0:
        return "no difference"
    if np.isinf(gain.low) or np.isinf(gain.high):
        most = f", and at most {text(gain.high)}{unit}" if np.isfinite(gain.high) else ""
        return f"no clear gain, since too few cases decide it{most}"
    if gain.high < 0 or gain.low > 0:
        return gain_text(gain.gain, gain.low, gain.high, text, unit)
    return f"no clear gain ({interval_text(gain.low, gain.high, text)}{unit})"


def _points(share: float) -> str:
    return f"{100 * share:z.1f}"


def _percent(share: float) -> str:
    return f"{_number(100 * share, 3 if abs(share) >= 0.1 else 2)}%"


def _number(value: float, digits: int = 3) -> str:
    """Squaring gives sizes that nobody writes out."""
    is_extreme = 0 < abs(value) < 1e-7 or abs(value) > 1e15
    return f"{value:.{digits - 1}e}" if is_extreme else format_number(value, digits)


def _shares(weights: pd.Series) -> str:
    shares = [f"{w:.{0 if 0.01 < w < 0.99 else 1}%} {name}" for name, w in weights.items()]
    return join_names(shares)
