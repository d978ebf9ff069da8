"""Forecast each untried algorithm's accuracy, rank them, and say why.

The forecast is the mean of a Gaussian process on COD. Its range assumes no distribution: it is
how far the same forecast would have missed on each past task.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from numbers import Real
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.spatial.distance import pdist, squareform

from cod_lib.algorithms import resolve_marker, resolve_markers
from cod_lib.core import InputError

RANGE = (0.1, 0.9)
# The past tasks are all from one collection. This is the least factor, in tenths, at which the
# ranges hold on the least favourable one that we have: see docs/advice.md.
_WIDENING = 1.5
ACCURACIES = Path(__file__).parent / "data" / "advice_accuracies.csv"
DISTANCES = ACCURACIES.with_name("advice_cod.csv")


@dataclass(frozen=True, eq=False)
class PastResults:
    """What is known from past datasets, for a strategy to choose by.

    Parameters
    ----------
    accuracies : DataFrame
        A row per dataset and a column per algorithm.
    cod : DataFrame
        The mean COD matrix, with the algorithms in the same order.
    """

    accuracies: pd.DataFrame
    cod: pd.DataFrame

    @cached_property
    def names(self) -> list:
        """The algorithms' names, in order."""
        return self.cod.columns.tolist()

    @cached_property
    def distances(self) -> np.ndarray:
        """The COD matrix as an array."""
        return self.cod.to_numpy()

    @cached_property
    def mean_rank(self) -> pd.Series:
        """1 for an algorithm that was always the best."""
        return self.accuracies.round(12).rank(axis=1, ascending=False).mean()

    @cached_property
    def scores(self) -> np.ndarray:
        """The accuracies on the arcsine scale."""
        return arcsine(self.accuracies.to_numpy())

    @cached_property
    def score_distances(self) -> np.ndarray:
        """A stand-in for COD: how much the gap between two algorithms varies from task to task."""
        return squareform(pdist((self.scores - self.scores.mean(axis=0)).T))


def scenarios(tried: pd.Series, past: PastResults, use_cod: bool = True) -> np.ndarray:
    """The scores on each past task, shifted to agree with the tries: a column per algorithm."""
    at = list(map(past.names.index, tried.index.tolist()))
    distances = past.distances if use_cod else past.score_distances
    residuals = arcsine(tried.to_numpy()) - past.scores[:, at]
    return past.scores + residuals @ _weights(distances, at)


def _weights(distances: np.ndarray, at: list[int]) -> np.ndarray:
    """Ordinary kriging: each algorithm as the mix of the tried ones that is nearest to it.

    A column sums to 1, so if a task is harder for every try it is as much harder for the rest.
    """
    wanted = np.vstack([distances[at] ** 2, np.ones(len(distances))])
    system = np.column_stack([wanted[:, at], [1] * len(at) + [0]])
    return np.linalg.lstsq(system, wanted)[0][:-1]  # not `solve`: two tries may be identical


def forecast(tried: pd.Series, past: PastResults, baseline: float = 0) -> pd.DataFrame:
    """A row per algorithm, the most promising first.

    One can always fall back on the commonest class, so nothing counts as below its `baseline`.
    """
    tried = tried.clip(lower=baseline)
    scores = scenarios(tried, past)
    expected = scores.mean(axis=0)
    wider = expected + _WIDENING * (scores - expected)
    # With Weibull's positions the range holds a new task as often as it claims, even from 30.
    ends = np.quantile(wider, RANGE, axis=0, method="weibull")
    accuracies = inverse_arcsine(np.vstack([expected, ends])).clip(min=baseline)
    table = pd.DataFrame(accuracies.T, past.cod.columns, ["expected_accuracy", "low", "high"])
    table["chance_better"] = (inverse_arcsine(scores) > tried.max() + 1e-9).mean(axis=0)
    return table.iloc[np.argsort(-expected, kind="stable")]


def arcsine(accuracy: np.ndarray) -> np.ndarray:
    """The scale on which a proportion's noise is even: 98 to 99% is farther than 60 to 61%."""
    return np.arcsin(np.sqrt(accuracy))


def inverse_arcsine(score: np.ndarray) -> np.ndarray:
    return np.sin(score.clip(0, np.pi / 2)) ** 2


def suggest(
    tried: Mapping[str, float] | None = None,
    candidates: str | Iterable[str] = "all",
    baseline: float = 0,
) -> pd.DataFrame:
    """Rank the catalogue's untried algorithms, the most worth trying first.

    The advice comes from the paper's 30 datasets. docs/advice.md says how well it holds on others.

    Parameters
    ----------
    tried : mapping of str to float, optional
        The accuracy of each algorithm tried so far, by its short name, as a fraction or in percent.
    candidates : str or list of str
        The algorithms to choose among: short names, "paper", "modern" or "all".
    baseline : float
        The accuracy of always naming the commonest class. One can always fall back on that, so a
        try or a forecast below it counts as it.

    Returns
    -------
    DataFrame
        A row per algorithm: its `expected_accuracy`, an 80% range from `low` to `high`, its
        `chance_better` than the best so far, and the `reason`.

    Examples
    --------
    >>> from cod_lib import suggest
    >>> suggest({"MLP": 0.91, "DTe": 0.78}).index[:3].tolist()
    ['skMLP', 'ET', 'SVC']
    """
    past, floor = shipped_results(), _as_fraction("baseline", baseline)
    known = _as_fractions(tried if tried is not None else {})
    untried = [marker for marker in resolve_markers(candidates) if marker not in known.index]
    if unknown := [marker for marker in [*known.index, *untried] if marker not in past.names]:
        raise InputError(f"There are no past results for {unknown[0]}. Leave it out.")
    advice = _after(known, past, untried, floor) if len(known) else _to_start(past, untried, floor)
    return advice.rename_axis("algorithm")


def shipped_results() -> PastResults:
    return PastResults(*(pd.read_csv(file, index_col=0) for file in (ACCURACIES, DISTANCES)))


def _as_fractions(tried: Mapping[str, float]) -> pd.Series:
    known: dict[str, float] = {}
    for typed, value in tried.items():
        marker, accuracy = resolve_marker(str(typed)), _as_fraction(typed, value)
        if known.setdefault(marker, accuracy) != accuracy:
            raise InputError(f"{marker} is given twice, with different accuracies.")
    return pd.Series(known, dtype=float)


def _as_fraction(name: str, value: float) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 <= float(value) <= 100:
        raise InputError(f"{name}={value!r} is no accuracy. Give one such as 0.91 or 91.")
    return float(value if value <= 1 else value / 100)


def _after(known: pd.Series, past: PastResults, untried: list[str], floor: float) -> pd.DataFrame:
    table = forecast(known, past, floor)
    table = table[table.index.isin(untried)]
    usual = pd.Series(past.scores.mean(axis=0), past.cod.columns)
    # How much better each try did than that algorithm usually does, relative to the other tries.
    residual = arcsine(known.to_numpy()) - usual[known.index]
    residual -= residual.mean()
    return table.assign(reason=[_reason(name, past.cod, usual, residual) for name in table.index])


def _reason(marker: str, cod: pd.DataFrame, usual: pd.Series, residual: pd.Series) -> str:
    usual_rank = f"usually ranks {usual.rank(ascending=False)[marker]:.0f} of {len(usual)}"
    distances = cod.loc[marker, residual.index]
    nearest, apart = distances.idxmin(), f"COD {distances.min():.0%}"
    if distances.min() > np.median(cod.to_numpy()):
        return f"{usual_rank}; unlike anything tried ({apart} from {nearest})"
    if abs(residual[nearest]) < 0.01:
        return f"{usual_rank}; of those tried, most like {nearest} ({apart})"
    if residual[nearest] < 0:
        return f"{usual_rank}; but it is like {nearest} ({apart}), which did worse than usual"
    return f"{usual_rank}; and it is like {nearest} ({apart}), which did better than usual"


def _to_start(past: PastResults, untried: list[str], floor: float) -> pd.DataFrame:
    """Each next algorithm is the one that adds most to the best so far, over the past tasks."""
    accuracies = past.accuracies
    reasons: dict[str, str] = {}
    best = pd.Series(0.0, accuracies.index)
    while left := [marker for marker in untried if marker not in reasons]:
        gains = accuracies[left].sub(best, axis=0).clip(lower=0)
        marker = max(left, key=lambda name: (gains[name].mean(), accuracies[name].mean()))
        reasons[marker] = (
            f"beats all those above on {(gains[marker] > 0).sum()} of {len(gains)} datasets; at "
            f"least {past.cod.loc[marker, list(reasons)].min():.0%} from each by COD"
            if reasons
            else f"has the best mean accuracy over {len(gains)} datasets"
        )
        best = np.maximum(best, accuracies[marker])
    table = accuracies[list(reasons)].quantile([0.5, *RANGE]).T.clip(lower=floor)
    table.columns = ["expected_accuracy", "low", "high"]
    return table.assign(chance_better=np.nan, reason=list(reasons.values()))
