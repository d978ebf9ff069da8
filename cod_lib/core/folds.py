"""Cross-validation folds. All algorithms get the same ones, so they can be compared by case."""

import numpy as np


def stratified_folds(
    classes: np.ndarray, folds: int = 10, repeat: int = 0, seed: int = 0
) -> np.ndarray:
    """Give each case a test fold, so that every fold has about the same mix of classes.

    The cases are shuffled, sorted by class, and dealt to the folds in turn like cards. Unlike
    scikit-learn's `StratifiedKFold`, this accepts classes that have fewer cases than folds.

    Parameters
    ----------
    classes : ndarray of shape (n_cases,)
        Each case's class, as an integer.
    folds : int
        How many folds to make.
    repeat, seed : int
        Together they decide the shuffle, so each repeat of a cross-validation has new folds.

    Returns
    -------
    ndarray of shape (n_cases,)
        The fold in which each case is held out, counting from 0.

    Examples
    --------
    >>> classes = np.array([0, 0, 0, 0, 1, 1])
    >>> fold = stratified_folds(classes, folds=2)
    >>> classes[fold == 0], classes[fold == 1]
    (array([0, 0, 1]), array([0, 0, 1]))
    """
    by_class_then_at_random = np.lexsort((shuffle_keys(len(classes), repeat, seed), classes))
    fold = np.empty(len(classes), dtype=np.int32)
    fold[by_class_then_at_random] = np.arange(len(classes)) % folds
    return fold


def shuffle_keys(n_cases: int, repeat: int, seed: int) -> np.ndarray:
    """Return a random number for each case. Sorting by these shuffles the cases.

    NumPy's own `shuffle` may change between its releases, and this raw stream never does.

    Parameters
    ----------
    n_cases : int
        How many numbers to draw.
    repeat, seed : int
        Together they decide the numbers.

    Returns
    -------
    ndarray of shape (n_cases,)
        Unsigned 64-bit integers.

    Examples
    --------
    >>> np.argsort(shuffle_keys(5, repeat=0, seed=0))
    array([1, 4, 2, 0, 3])
    """
    return np.random.PCG64([seed, repeat, n_cases]).random_raw(n_cases)
