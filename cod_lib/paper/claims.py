"""The paper's claims about Table III, each as a test that any such matrix passes or fails."""

from collections.abc import Callable

import pandas as pd

from cod_lib.algorithms import BAYES, CATALOGUE, INSTANCE, NETWORK, REGRESSION, SVM, TREE
from cod_lib.core import by_pair, mean_distance, triangle_bound, whole_percent
from cod_lib.paper.printed import printed_cod

Finding = tuple[str, bool]  # the value in words, and whether the claim holds


def check_claims(matrix: pd.DataFrame) -> pd.DataFrame:
    """Test each of the paper's claims about its Table III on a matrix.

    The claims are about its 17 algorithms. Others are ignored; with fewer, none is tested. The
    triangle inequality is no evidence for the paper, since every COD matrix obeys it.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.

    Returns
    -------
    DataFrame
        A row per claim: its `test`, its value in the `printed` table and in `ours`, and the
        `verdict`: "holds", "FAILS", "not tested", or for the triangle inequality "theorem".
    """
    printed = printed_cod()
    testable = set(printed.index) <= set(matrix.index)
    rows = {}
    for claim, test, find in _CLAIMS:
        value, holds = find(matrix.loc[printed.index, printed.index]) if testable else ("", None)
        passed = "theorem" if find is _triangles else "holds"
        verdict = "not tested" if holds is None else passed if holds else "FAILS"
        rows[claim] = {"test": test, "printed": find(printed)[0], "ours": value, "verdict": verdict}
    return pd.DataFrame.from_dict(rows, orient="index").rename_axis("claim")


def _closest_pair(matrix: pd.DataFrame) -> Finding:
    pair = by_pair(matrix).idxmin()
    return " and ".join(pair), set(pair) == {"DTe", "DTg"}


def _ranked(position: int, low: int, high: int) -> Callable[[pd.DataFrame], Finding]:
    def find(matrix: pd.DataFrame) -> Finding:
        value = by_pair(matrix).sort_values().iloc[position]
        return f"{100 * value:.1f}", low <= whole_percent(value) <= high

    return find


def _commonest(matrix: pd.DataFrame) -> Finding:
    counts = whole_percent(by_pair(matrix)).value_counts()
    commonest = sorted(counts.nlargest(2, keep="all").index)
    return " and ".join(map(str, commonest)), {19, 20} <= set(commonest)


def _mostly_middling(matrix: pd.DataFrame) -> Finding:
    share = whole_percent(by_pair(matrix)).between(16, 21).mean()
    return f"{share:.0%}", share > 0.5


def _farthest(matrix: pd.DataFrame) -> Finding:
    farthest = mean_distance(matrix).nlargest(2)
    return _listed(farthest), set(farthest.index) == {"NBs", "wSMOr"}


def _clusters(family: str) -> Callable[[pd.DataFrame], Finding]:
    def find(matrix: pd.DataFrame) -> Finding:
        members = _members(matrix, family)
        # The median, or the two outliers would make any family look close-knit.
        outward = matrix.loc[members].drop(columns=members).stack().median()
        return _contrast(_within(matrix, family), outward), _within(matrix, family) < outward

    return find


def _loose_svms(matrix: pd.DataFrame) -> Finding:
    others = max(_within(matrix, TREE), _within(matrix, INSTANCE))
    return _contrast(_within(matrix, SVM), others), _within(matrix, SVM) > others


def _near_regression(matrix: pd.DataFrame) -> Finding:
    families = {CATALOGUE[name].family for name in matrix.index} - {REGRESSION}
    nearest = pd.Series({f: _between(matrix, f, REGRESSION) for f in sorted(families)}).nsmallest(1)
    return _listed(nearest), nearest.index[0] == NETWORK


def _far_from_bayes(matrix: pd.DataFrame) -> Finding:
    between, typical = _between(matrix, INSTANCE, BAYES), by_pair(matrix).mean()
    return _contrast(between, typical), between > typical


def _central(matrix: pd.DataFrame) -> Finding:
    nearest = mean_distance(matrix).nsmallest(1)
    return _listed(nearest), nearest.index[0] == "MLP"


def _triangles(matrix: pd.DataFrame) -> Finding:
    violations = triangle_bound(matrix).violations()
    return f"{violations} violations", violations == 0


def _members(matrix: pd.DataFrame, family: str) -> list[str]:
    return [name for name in matrix.index if CATALOGUE[name].family == family]


def _within(matrix: pd.DataFrame, family: str) -> float:
    return by_pair(matrix.loc[_members(matrix, family), _members(matrix, family)]).mean()


def _between(matrix: pd.DataFrame, one: str, other: str) -> float:
    return matrix.loc[_members(matrix, one), _members(matrix, other)].to_numpy().mean()


def _contrast(value: float, other: float) -> str:
    return f"{100 * value:.1f} against {100 * other:.1f}"


def _listed(values: pd.Series) -> str:
    return ", ".join(f"{name} ({100 * value:.1f})" for name, value in values.items())


_TIGHTER = "their mean distance is below the median distance to the rest"
_CLAIMS: list[tuple[str, str, Callable[[pd.DataFrame], Finding]]] = [
    ("DTg and DTe are the closest pair", "no pair is closer", _closest_pair),
    ("The smallest distance is 3", "rounded, it is within 1 of that", _ranked(0, 2, 4)),
    ("All other pairs are at least 12 apart", "rounded, none is below 11", _ranked(1, 11, 100)),
    ("The largest distance is 34", "rounded, it is within 1 of that", _ranked(-1, 33, 35)),
    ("The commonest distances are 19 and 20", "no other value is commoner", _commonest),
    ("Most pairs are 16 to 21 apart", "more than half are", _mostly_middling),
    ("NBs and wSMOr are farthest out", "they have the two largest mean distances", _farthest),
    ("Decision trees cluster", _TIGHTER, _clusters(TREE)),
    ("Instance-based learners cluster", _TIGHTER, _clusters(INSTANCE)),
    ("SVMs group loosely", "they are farther apart than either of those families", _loose_svms),
    ("Networks lie near logistic regression", "no family is nearer to it", _near_regression),
    ("Instance-based learners lie far from Bayes", "farther than the mean pair", _far_from_bayes),
    ("MLP is in the centre", "it has the least mean distance", _central),
    ("The triangle inequality holds", "for every triple", _triangles),
]
