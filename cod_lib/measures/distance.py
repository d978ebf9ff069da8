"""COD between hypotheses: the paper's equation 2."""

from typing import Any

import numpy as np
import pandas as pd

from cod_lib.measures.labels import number_labels, refuse_reordered

_SMALL = 1_000_000  # comparisons that are quickest made all at once
_BLOCK = 2**14  # patterns at a time, so that the work stays in the cache


def cod(a: Any, b: Any) -> float:
    """The share of patterns to which two hypotheses give different labels."""
    refuse_reordered(a, b)
    labels, _ = number_labels([("a", a), ("b", b)])
    return float(np.mean(labels[0] != labels[1]))


def cod_matrix(predictions: pd.DataFrame) -> pd.DataFrame:
    """COD between every two columns of a table that has a column per hypothesis."""
    columns = list(predictions.items())
    labels, _ = number_labels(columns)
    names = [name for name, _ in columns]
    return pd.DataFrame(distances(labels), names, names)


def distances(labels: np.ndarray) -> np.ndarray:
    """COD between every two rows of numbered labels."""
    if len(labels) * labels.size <= _SMALL:
        return (labels[:, None] != labels).sum(axis=2, dtype=np.int32) / labels.shape[1]
    counts = np.zeros((len(labels), len(labels)))
    for start in range(0, labels.shape[1], _BLOCK):
        counts += _count_differences(labels[:, start : start + _BLOCK])
    return (counts + counts.T) / labels.shape[1]


def _count_differences(labels: np.ndarray) -> np.ndarray:
    """The lower triangle, 64 patterns at a time: two labels differ if any of their bits does."""
    labels = np.pad(np.ascontiguousarray(labels), [(0, 0), (0, -labels.shape[1] % 64)])
    bits = range(max(1, int(labels.max()).bit_length()))
    planes = [np.packbits(labels & (1 << bit), axis=1).view(np.uint64) for bit in bits]
    counts = np.zeros((len(labels), len(labels)))
    for row in range(1, len(labels)):
        differ = planes[0][:row] ^ planes[0][row]
        for plane in planes[1:]:
            differ |= plane[:row] ^ plane[row]
        counts[row, :row] = np.bitwise_count(differ).sum(axis=1, dtype=np.int32)
    return counts
