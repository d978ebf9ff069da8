"""What the paper printed, and how a run compares with it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.core import Map, by_pair, classical_mds
from cod_lib.measures import correlation

_DATA = Path(__file__).parent / "data"

# The last row of Table III, in percent. It was averaged before the entries were rounded.
_AVERAGES = [20, 20, 22, 22, 30, 20, 17, 19, 19, 19, 18, 31, 20, 19, 21, 21, 20]

_DUPLICATES = {
    "cmuson": "sonar",
    "stsegm": "segm",
    "vowel": "cmuvow",
    "stgern": "stgers",
    "mfeat_morph": "mfeat_zernike",
}


def duplicates(tasks: Collection[str]) -> dict[str, str]:
    """Name the bundled datasets that repeat the cases of another.

    Parameters
    ----------
    tasks : collection of str
        The datasets to look among.

    Returns
    -------
    dict of str to str
        For each that repeats another among them, that other.
    """
    return {task: twin for task, twin in _DUPLICATES.items() if task in tasks and twin in tasks}


def printed_tasks() -> pd.DataFrame:
    """Load the paper's Table I.

    Returns
    -------
    DataFrame
        A row per dataset, with the counts of `describe_tasks`. The paper counts one extra "unknown"
        value for the class and for each enumerated input.

    Examples
    --------
    >>> from cod_lib import paper
    >>> paper.printed_tasks().loc["iris"].to_dict()
    {'classes': 4, 'real_inputs': 4, 'enum_inputs': 0, 'enum_values': 0, 'patterns': 150}
    """
    return pd.read_csv(_DATA / "table1.csv", index_col="task")


def printed_cod() -> pd.DataFrame:
    """Load the paper's Table III, with its shifted wJRip row repaired from the column.

    Returns
    -------
    DataFrame of shape (17, 17)
        COD as fractions.

    Examples
    --------
    >>> from cod_lib import paper
    >>> print(paper.printed_cod().loc["DTe", "DTg"])
    0.03
    """
    return pd.read_csv(_DATA / "table3.csv", index_col=0).rename_axis(None) / 100


def printed_averages() -> pd.Series:
    """Load the last row of the paper's Table III.

    Returns
    -------
    Series
        Each algorithm's mean COD from the other 16, as a fraction.

    Examples
    --------
    >>> from cod_lib import paper
    >>> paper.printed_averages().idxmin()
    'MLP'
    """
    return pd.Series(_AVERAGES, printed_cod().index) / 100


def align_with_printed(drawn: Map) -> Map:
    """Turn a map to match that of the paper's Table III.

    Parameters
    ----------
    drawn : Map
        A map with two axes.

    Returns
    -------
    Map
        With the same distances. It is unchanged unless it has all the paper's algorithms.

    Examples
    --------
    >>> from cod_lib import core, paper
    >>> drawn = core.classical_mds(paper.printed_cod().iloc[::-1, ::-1])
    >>> paper.align_with_printed(drawn).points["axis_1"].abs().idxmax()
    'wSMOr'
    """
    printed = printed_cod()
    has_all = printed.index.isin(drawn.points.index).all()
    return drawn.aligned_with(classical_mds(printed)) if has_all else drawn


@dataclass(frozen=True)
class Agreement:
    """How close a run comes to the paper's Table III: the result of `agreement`.

    Parameters
    ----------
    pairs : int
        The number of pairs compared.
    mean_difference : float
        Their mean absolute difference, as a fraction.
    correlation : float
        Pearson's r between the two sets of distances.

    Examples
    --------
    >>> from cod_lib import paper
    >>> paper.agreement(paper.compare_with_printed(paper.printed_cod())).pairs
    136
    """

    pairs: int
    mean_difference: float
    correlation: float

    def __str__(self) -> str:
        r = "" if np.isnan(self.correlation) else f" (r = {self.correlation:.3f})"
        pairs = "the one pair" if self.pairs == 1 else f"{self.pairs} pairs"
        return f"{100 * self.mean_difference:.2f} points on average over {pairs}{r}"


def compare_with_printed(matrix: pd.DataFrame) -> pd.DataFrame:
    """Set a matrix beside the paper's Table III.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.

    Returns
    -------
    DataFrame
        A row for each pair that both have: `ours`, `printed` and their `difference`.

    Examples
    --------
    >>> from cod_lib import paper
    >>> pairs = paper.compare_with_printed(0.5 * paper.printed_cod())
    >>> pairs.loc[("DTe", "DTg")].to_dict()
    {'ours': 0.015, 'printed': 0.03, 'difference': -0.015}
    """
    printed = printed_cod()
    shared = [name for name in matrix.index if name in printed.index]
    ours, theirs = (by_pair(table.loc[shared, shared]) for table in (matrix, printed))
    return pd.DataFrame({"ours": ours, "printed": theirs, "difference": ours - theirs})


def agreement(pairs: pd.DataFrame, without: str | None = None) -> Agreement:
    """Sum up how close a run comes to the paper's Table III.

    Parameters
    ----------
    pairs : DataFrame
        From `compare_with_printed`.
    without : str, optional
        An algorithm whose pairs are left out.

    Returns
    -------
    Agreement
        The number of `pairs`, their `mean_difference` and their `correlation`. As text it fits in a
        sentence.

    Examples
    --------
    >>> from cod_lib import paper
    >>> print(paper.agreement(paper.compare_with_printed(paper.printed_cod() + 0.01)))
    1.00 points on average over 136 pairs (r = 1.000)
    """
    pairs = pairs.loc[[without not in pair for pair in pairs.index]]
    r = correlation(pairs["ours"], pairs["printed"])
    return Agreement(len(pairs), pairs["difference"].abs().mean(), r)
