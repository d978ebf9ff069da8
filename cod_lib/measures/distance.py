"""COD between plain labels, as a user has them."""

from typing import Any

import numpy as np
import pandas as pd

from cod_lib.measures.labels import number_labels, refuse_reordered
from cod_lib.outputs import Labels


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
    return pd.DataFrame(Labels.distances(labels), names, names)
