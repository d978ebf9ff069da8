"""COD between hypotheses: the paper's equation 2."""

from typing import Any

import numpy as np
import pandas as pd

from cod_lib.measures.labels import number_labels


def cod(a: Any, b: Any) -> float:
    """The share of patterns to which two hypotheses give different labels."""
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
    counts = np.zeros((len(labels), len(labels)))
    for row in range(1, len(labels)):
        counts[row, :row] = np.count_nonzero(labels[:row] != labels[row], axis=1)
    return (counts + counts.T) / labels.shape[1]
