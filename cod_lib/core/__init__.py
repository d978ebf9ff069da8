"""COD itself, as the paper defines it. This package needs only NumPy, pandas and SciPy.

The paper's *pattern* is a case (a row of data), its *hypothesis* is a fitted model, and its
*task* is a dataset. The paper's words survive in some names, such as `HeldOut.patterns`.

Read the modules in this order:

    distance.py     Equation 2: the share of cases on which two models disagree
    folds.py        the cross-validation folds that all algorithms share
    held_out.py     what each algorithm predicted for each case while it was held out
    averages.py     the mean over folds, repeats and tasks, which is Table III
    partitions.py   section VII: the five ways in which two models can be right or wrong
    bounds.py       Equations 3 to 6, and the triangle inequality
    mds.py          Figure 7: from distances to a map

The others can wait. `prediction_types.py` extends COD from classes to numbers, `labels.py` and
`errors.py` check the user's input, `units.py` formats distances, `_stress.py` searches for a
map, and `_fast.py` computes the same results as the plain formulas, for large inputs.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
