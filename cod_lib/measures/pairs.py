"""How two hypotheses differ, beyond how often: the paper's section VII, and Kuncheva's measures.

The paper describes the angle, expected COD and mimicry in words only. The formulas are our reading.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.held_out import HeldOut
from cod_lib.measures.averages import by_pair, over_folds
from cod_lib.measures.distance import distances

PARTITIONS = ["CC", "CI", "IC", "IS", "IX"]


def partitions(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The five `PARTITIONS` as shares, each a matrix over the pairs of rows in `labels`.

    C is correct and I incorrect. In IS both make the same mistake, in IX different ones.
    """
    right = labels == truth
    n_right = np.count_nonzero(right, axis=1)
    differ, one_right = (np.rint(distances(x) * len(truth)) for x in (labels, right.view(np.uint8)))
    cc = (n_right[:, None] + n_right - one_right) / 2
    ci, ic = n_right[:, None] - cc, n_right[None] - cc
    return np.array([cc, ci, ic, len(truth) - differ - cc, differ - ci - ic]) / len(truth)


def expected_cod(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """COD if two were independent given the class: 1 − Σy P(y) Σk P(h1 = k | y) P(h2 = k | y)."""
    confusions = joint_counts(truth, labels)
    of_class = np.maximum(confusions[0].sum(axis=1, keepdims=True), 1)
    given_class = (confusions / of_class).reshape(len(labels), -1)
    agreeing = given_class @ confusions.reshape(len(labels), -1).T
    return (1 - agreeing / len(truth)).round(14).clip(min=0)  # so that none is exactly 0


def mimicry_error(labels: np.ndarray) -> np.ndarray:
    """At [a, b], the error of the best relabelling of a as b.

    The best one sends each label of a to the label that b most often gives those patterns.
    """
    matched = [joint_counts(row, labels).max(axis=2).sum(axis=1) for row in labels]
    return 1 - np.array(matched) / labels.shape[1]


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
        return np.array([distances(labels), *with_truth, mimicry, mimicry.T])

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


def joint_counts(reference: np.ndarray, labels: np.ndarray, size: int = 0) -> np.ndarray:
    """At [row, j, k], the number of patterns with j in `reference` and k in that row."""
    size = size or int(max(reference.max(), labels.max())) + 1
    offsets = reference.astype(np.intp) * size
    if labels.size > 1_000_000:  # a row at a time bounds the memory; all at once is quicker
        counts = np.array([np.bincount(offsets + row, minlength=size**2) for row in labels])
    else:
        cells = offsets + labels + size**2 * np.arange(len(labels))[:, None]
        counts = np.bincount(cells.ravel(), minlength=len(labels) * size**2)
    return counts.reshape(len(labels), size, size)
