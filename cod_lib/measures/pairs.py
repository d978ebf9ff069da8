"""How two hypotheses differ, beyond how often: the paper's section VII, and Kuncheva's measures.

The paper describes the angle, expected COD and mimicry in words only. The formulas are our reading.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut
from cod_lib.measures.averages import by_pair, over_folds
from cod_lib.outputs import Labels

PARTITIONS = ["CC", "CI", "IC", "IS", "IX"]
_CELLS_AT_ONCE = 200_000


def partitions(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The five `PARTITIONS` as shares, each a matrix over the pairs of rows in `labels`.

    C is correct and I incorrect. In IS both make the same mistake, in IX different ones.
    """
    right = labels == truth
    n_right = np.count_nonzero(right, axis=1)
    differ, one_right = (
        np.rint(Labels.distances(x) * len(truth)) for x in (labels, right.view(np.uint8))
    )
    cc = (n_right[:, None] + n_right - one_right) / 2
    ci, ic = n_right[:, None] - cc, n_right[None] - cc
    return np.array([cc, ci, ic, len(truth) - differ - cc, differ - ci - ic]) / len(truth)


def expected_cod(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """COD if two were independent given the class: 1 − Σy P(y) Σk P(h1 = k | y) P(h2 = k | y)."""
    from scipy.sparse import csr_array

    # A row per hypothesis, with its confusion matrix laid flat: only the cells that occur.
    size = int(labels.max()) + 1
    offsets = truth.astype(np.int64) * size
    cells, counts = zip(
        *(np.unique(offsets + row, return_counts=True) for row in labels), strict=True
    )
    occurring, columns = np.unique(np.concatenate(cells), return_inverse=True)
    confusions = csr_array((np.concatenate(counts), columns, np.cumsum([0, *map(len, cells)])))
    given_class = confusions.multiply(1 / np.bincount(truth)[occurring // size])
    agreeing = (given_class @ confusions.T).toarray()
    return (1 - agreeing / len(truth)).round(14).clip(min=0)  # so that none is exactly 0


def mimicry_error(labels: np.ndarray) -> np.ndarray:
    """At [a, b], the error of the best relabelling of a as b.

    The best one sends each label of a to the label that b most often gives those patterns.
    """
    blocks = np.array_split(labels, min(len(labels), labels.size // _CELLS_AT_ONCE + 1))
    size = int(labels.max()) + 1
    matched = [np.concatenate([_matched(a, block, size) for block in blocks]) for a in labels]
    return 1 - np.array(matched) / labels.shape[1]


def _matched(a: np.ndarray, others: np.ndarray, size: int) -> np.ndarray:
    """For each of the others, the patterns that the best relabelling of `a` gets right."""
    cells = (np.arange(len(others))[:, None] * size + a) * size + others
    if size**2 <= 10 * len(a):  # a whole table of counts is quicker, while it is small
        counts = np.bincount(cells.ravel(), minlength=len(others) * size**2)
        return counts.reshape(-1, size, size).max(axis=2).sum(axis=1)
    cells, counts = np.unique(cells, return_counts=True)
    starts = np.flatnonzero(np.diff(cells // size, prepend=-1))
    return np.bincount(cells[starts] // size**2, np.maximum.reduceat(counts, starts))


def cod_angle(error_a: Any, error_b: Any, cod: Any) -> Any:
    """The angle at h0 in degrees, by the law of cosines. Undefined if either makes no error."""
    cosine = ratio(error_a**2 + error_b**2 - cod**2, 2 * error_a * error_b)
    return np.degrees(np.arccos(np.clip(np.round(cosine, 12), -1, 1)))


def ratio(numerator: Any, denominator: Any) -> Any:
    """NaN where the denominator is 0."""
    return numerator / np.where(denominator > 0, denominator, np.nan)


def pair_shares(held_out: HeldOut) -> pd.DataFrame:
    """A row per pair, with the measures that are shares of the patterns, on one task."""

    def measure(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
        mimicry = mimicry_error(labels)
        if held_out.has_truth:
            with_truth = [*partitions(labels, truth), expected_cod(labels, truth)]
        else:
            with_truth = [np.full_like(mimicry, np.nan)] * (len(PARTITIONS) + 1)
        return np.array([Labels.distances(labels), *with_truth, mimicry, mimicry.T])

    names = ["cod", *PARTITIONS, "ecod", "mimicry_ab", "mimicry_ba"]
    matrices = zip(names, over_folds(held_out, measure), strict=True)
    algorithms = held_out.algorithms
    return pd.DataFrame({n: by_pair(pd.DataFrame(m, algorithms, algorithms)) for n, m in matrices})


def with_ratios(shares: pd.DataFrame) -> pd.DataFrame:
    """Add all that follows from the shares. Average the shares first, never the ratios."""
    cc, ci, ic = shares["CC"], shares["CI"], shares["IC"]
    both_wrong = shares["IS"] + shares["IX"]
    cod, error_a, error_b = shares["cod"], ic + both_wrong, ci + both_wrong
    together, apart = cc * both_wrong, ci * ic
    spread = np.sqrt(error_a * (cc + ci) * error_b * (cc + ic))
    derived = {
        "error_a": error_a,
        "error_b": error_b,
        "dominance_ab": ratio(ci, cod),
        "dominance_ba": ratio(ic, cod),
        "angle": cod_angle(error_a, error_b, cod),
        "relative_cod": ratio(cod, shares["ecod"]),
        "q_statistic": ratio(together - apart, together + apart),
        "correlation": ratio(together - apart, spread),
        "disagreement": ci + ic,
        "double_fault": both_wrong,
    }
    return pd.concat([shares, pd.DataFrame(derived)], axis=1)


def pair_table(tasks: Mapping[str, HeldOut]) -> pd.DataFrame:
    """Every measure for every pair, over all the tasks."""
    return with_ratios(sum(map(pair_shares, tasks.values())) / len(tasks))
