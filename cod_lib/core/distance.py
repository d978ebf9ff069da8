"""The distance between two models on one test set: the paper's Equation 2.

`cod` and `cod_matrix` take labels as a user has them. `pairwise_cod` is the same formula on coded
labels, and is the one that Table III is built from.
"""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from cod_lib.core import _fast
from cod_lib.core.labels import encode_labels, require_same_order


def cod(a: ArrayLike, b: ArrayLike) -> float:
    """Return the Classifier Output Difference: how often two classifiers disagree.

    The paper's Equation 2 counts the test cases that get different labels, and divides by the
    number of cases. Whether either label is right plays no part.

    Parameters
    ----------
    a, b : array-like of shape (n_cases,)
        Each classifier's predicted labels. They are paired by position.

    Returns
    -------
    float
        A share between 0 and 1.

    Examples
    --------
    >>> cod(["spam", "ham", "ham", "spam", "ham"], ["spam", "ham", "spam", "spam", "ham"])
    0.2
    """
    require_same_order(a, b)
    (codes_a, codes_b), _ = encode_labels([("a", a), ("b", b)])
    return float(np.mean(codes_a != codes_b))


def cod_matrix(predictions: pd.DataFrame) -> pd.DataFrame:
    """Return the COD between every two columns of a table of predicted labels.

    Parameters
    ----------
    predictions : DataFrame of shape (n_cases, n_models)
        A row per case and a column per model.

    Returns
    -------
    DataFrame of shape (n_models, n_models)
        Symmetric, with 0 on the diagonal.

    Examples
    --------
    >>> cod_matrix(pd.DataFrame({"a": [0, 0, 1, 1], "b": [0, 1, 1, 1], "c": [1, 1, 0, 1]}))
          a     b     c
    a  0.00  0.25  0.75
    b  0.25  0.00  0.50
    c  0.75  0.50  0.00
    """
    columns = list(predictions.items())
    codes, _ = encode_labels(columns)
    names = [name for name, _ in columns]
    return pd.DataFrame(pairwise_cod(codes), index=names, columns=names)


def pairwise_cod(labels: np.ndarray) -> np.ndarray:
    """Apply Equation 2 to every two rows of an array.

    Parameters
    ----------
    labels : ndarray of shape (n_models, n_cases)
        Predicted classes, coded as 0, 1, 2 and so on.

    Returns
    -------
    ndarray of shape (n_models, n_models)
        At [a, b], the share of cases on which models a and b disagree.

    Examples
    --------
    >>> pairwise_cod(np.array([[0, 0, 1, 1], [0, 1, 1, 1]]))
    array([[0.  , 0.25],
           [0.25, 0.  ]])
    """
    n_cases = labels.shape[1]
    if _fast.is_large(labels):
        return _fast.count_disagreements(labels) / n_cases
    disagree = labels[:, None] != labels[None, :]  # (model a, model b, case)
    return disagree.sum(axis=2) / n_cases


@np.errstate(over="ignore", invalid="ignore")  # a wild prediction is at infinity
def pairwise_rms(values: np.ndarray) -> np.ndarray:
    """Return the root mean square difference between every two rows of an array.

    This takes the place of Equation 2 for regressors, whose predictions are never quite equal.
    It is our extension: the paper has only classifiers.

    Parameters
    ----------
    values : ndarray of shape (n_models, n_cases)
        Predicted numbers.

    Returns
    -------
    ndarray of shape (n_models, n_models)
        In the units of the predictions.

    Examples
    --------
    >>> pairwise_rms(np.array([[10.0, 20.0], [11.0, 27.0]]))
    array([[0., 5.],
           [5., 0.]])
    """
    n_cases = values.shape[1]
    if _fast.is_large(values):
        return np.sqrt(_fast.sum_squared_differences(values) / n_cases)
    differences = values[:, None].astype(float) - values[None, :]  # (model a, model b, case)
    return np.sqrt((differences**2).sum(axis=2) / n_cases)
