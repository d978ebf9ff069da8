"""Rank the untried algorithms, and say why."""

from collections.abc import Iterable, Mapping
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.advice.evaluation import RANGE
from cod_lib.advice.model import Experience, cod_prior
from cod_lib.catalogue import resolve_marker, resolve_markers
from cod_lib.errors import InputError

ACCURACIES = Path(__file__).parent / "data" / "advice_accuracies.csv"
DISTANCES = ACCURACIES.with_name("advice_cod.csv")


def suggest(
    tried: Mapping[str, float] | None = None, candidates: str | Iterable[str] = "all"
) -> pd.DataFrame:
    """The untried algorithms, the most worth trying first.

    `tried` maps markers to accuracies, as fractions or in percent. Each row has an expected
    accuracy, a range that should hold it four times in five, and a reason. The order is by
    expected improvement, which also favours the algorithms that could surprise.
    """
    experience = shipped_experience()
    known = _as_fractions(tried if tried is not None else {})
    untried = [marker for marker in resolve_markers(candidates) if marker not in known.index]
    advice = _after(known, experience, untried) if len(known) else _to_start(experience, untried)
    return advice.rename_axis("algorithm")


def shipped_experience() -> Experience:
    return Experience(*(pd.read_csv(file, index_col=0) for file in (ACCURACIES, DISTANCES)))


def _as_fractions(tried: Mapping[str, float]) -> pd.Series:
    known: dict[str, float] = {}
    for typed, accuracy in tried.items():
        marker = resolve_marker(str(typed))
        if (
            isinstance(accuracy, bool)
            or not isinstance(accuracy, Real)
            or not 0 <= float(accuracy) <= 100
        ):
            raise InputError(f"{typed}={accuracy!r} is no accuracy. Give one such as 0.91 or 91.")
        if known.setdefault(marker, accuracy) != accuracy:
            raise InputError(f"{marker} is given twice, with different accuracies.")
    values = pd.Series(known, dtype=float)
    return values.where(values <= 1, values / 100)


def _after(known: pd.Series, experience: Experience, untried: list[str]) -> pd.DataFrame:
    markers, prior = experience.cod.index, cod_prior(experience)
    tries = markers.get_indexer(known.index).tolist(), known.to_numpy()
    belief = prior.given(*tries)
    columns = ["expected_accuracy", "low", "high"]
    table = pd.DataFrame(belief.accuracy(0.5, *RANGE).T, markers, columns)
    table["chance_better"] = belief.chance_of_beating(known.max())
    order = pd.Series(prior.promise(*tries), markers)[untried].sort_values(ascending=False)
    usual = pd.Series(prior.mean, markers)
    # How much better each try did than that algorithm usually does, relative to the other tries.
    surprise = prior.to_score(known) - np.median(prior.spreads) * usual[known.index]
    surprise -= surprise.mean()
    reasons = [_reason(marker, experience.cod, usual, surprise) for marker in order.index]
    return table.loc[order.index].assign(reason=reasons)


def _reason(marker: str, cod: pd.DataFrame, usual: pd.Series, surprise: pd.Series) -> str:
    standing = f"usually ranks {usual.rank(ascending=False)[marker]:.0f} of {len(usual)}"
    distances = cod.loc[marker, surprise.index]
    nearest, apart = distances.idxmin(), f"COD {distances.min():.0%}"
    if distances.min() > np.median(cod.to_numpy()):
        return f"{standing}; unlike anything tried ({apart} from {nearest}), so it may surprise"
    if abs(surprise[nearest]) < 0.01:
        return f"{standing}; of those tried, most like {nearest} ({apart})"
    if surprise[nearest] < 0:
        return f"{standing}; but it is like {nearest} ({apart}), which did worse than usual"
    return f"{standing}; and it is like {nearest} ({apart}), which did better than usual"


def _to_start(experience: Experience, untried: list[str]) -> pd.DataFrame:
    """Each next algorithm is the one that adds most to the best so far, over the past tasks."""
    accuracies = experience.accuracies
    reasons: dict[str, str] = {}
    best = pd.Series(0.0, accuracies.index)
    while left := [marker for marker in untried if marker not in reasons]:
        gains = accuracies[left].sub(best, axis=0).clip(lower=0)
        marker = max(left, key=lambda name: (gains[name].mean(), accuracies[name].mean()))
        reasons[marker] = (
            f"beats all those above on {(gains[marker] > 0).sum()} of {len(gains)} tasks; at "
            f"least {experience.cod.loc[marker, list(reasons)].min():.0%} from each by COD"
            if reasons
            else f"has the best mean accuracy over {len(gains)} tasks"
        )
        best = np.maximum(best, accuracies[marker])
    table = accuracies[list(reasons)].quantile([0.5, *RANGE]).T
    table.columns = ["expected_accuracy", "low", "high"]
    return table.assign(chance_better=np.nan, reason=list(reasons.values()))
