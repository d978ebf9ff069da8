"""Parts of the held-out cases, for judging on one part what was chosen on the others."""

import numpy as np
import pandas as pd

from cod_lib.core.held_out import HeldOut
from cod_lib.measures.uncertainty import independent_units

_PARTS, FEWEST_PARTS, _MOST_PARTS = 10, 5, 20


def validation_folds(one: HeldOut) -> np.ndarray:
    """Split one repeat's cases into parts, to judge on one what was chosen on the others.

    The parts are its folds, if there are 5 to 20 and they keep groups whole. Otherwise the cases
    are dealt into ten stratified parts.

    Parameters
    ----------
    one : HeldOut
        One repeat of a dataset.

    Returns
    -------
    ndarray of shape (n_cases,)
        Each case's part, counting from 0.
    """
    fold = pd.factorize(one.fold[0], sort=True)[0]
    unit = independent_units(one)
    fold_of_unit = np.empty(unit.max() + 1, dtype=int)
    fold_of_unit[unit] = fold
    if fold.max() + 1 >= FEWEST_PARTS and np.array_equal(fold_of_unit[unit], fold):
        if fold.max() < _MOST_PARTS:
            return fold
        unit = fold
    # Deal whole units like cards, so that each part has its share of every class.
    stratum = np.empty(unit.max() + 1, dtype=int)
    stratum[unit] = one.kind.strata(one.truth)
    order = np.lexsort((np.random.PCG64(0).random_raw(len(stratum)), stratum))
    return (np.argsort(order) % _PARTS)[unit]
