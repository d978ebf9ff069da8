"""What the paper printed, and how a run compares with it."""

from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from cod_lib.core.averages import by_pair
from cod_lib.core.mds import Map, classical_mds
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
    """Those of `tasks` that repeat the cases of another among them, each with that other."""
    return {task: twin for task, twin in _DUPLICATES.items() if task in tasks and twin in tasks}


def printed_tasks() -> pd.DataFrame:
    """Table I."""
    return pd.read_csv(_DATA / "table1.csv", index_col="task")


def printed_cod() -> pd.DataFrame:
    """Table III as fractions, with its shifted wJRip row repaired from the wJRip column."""
    return pd.read_csv(_DATA / "table3.csv", index_col=0).rename_axis(None) / 100


def printed_averages() -> pd.Series:
    """The "Avg." row of Table III, as fractions."""
    return pd.Series(_AVERAGES, printed_cod().index) / 100


def align_with_printed(drawn: Map) -> Map:
    """A flat map turned to match that of Table III, if it has all the paper's algorithms."""
    printed = printed_cod()
    has_all = printed.index.isin(drawn.points.index).all()
    return drawn.aligned_with(classical_mds(printed)) if has_all else drawn


@dataclass(frozen=True)
class Agreement:
    pairs: int
    mean_difference: float  # absolute, as a fraction
    correlation: float

    def __str__(self) -> str:
        r = "" if np.isnan(self.correlation) else f" (r = {self.correlation:.3f})"
        pairs = "the one pair" if self.pairs == 1 else f"{self.pairs} pairs"
        return f"{100 * self.mean_difference:.2f} points on average over {pairs}{r}"


def compare_with_printed(matrix: pd.DataFrame) -> pd.DataFrame:
    """Our COD and the printed one, for each pair that Table III has too."""
    printed = printed_cod()
    shared = [name for name in matrix.index if name in printed.index]
    ours, theirs = (by_pair(table.loc[shared, shared]) for table in (matrix, printed))
    return pd.DataFrame({"ours": ours, "printed": theirs, "difference": ours - theirs})


def agreement(pairs: pd.DataFrame, without: str | None = None) -> Agreement:
    """Sum up `compare_with_printed`, perhaps without the pairs of one algorithm."""
    pairs = pairs.loc[[without not in pair for pair in pairs.index]]
    r = correlation(pairs["ours"], pairs["printed"])
    return Agreement(len(pairs), pairs["difference"].abs().mean(), r)
