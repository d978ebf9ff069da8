"""Classifier Output Difference (COD): how often two classifiers disagree.

Everything is computed from held-out predictions. The core, in the order to read it:

    held_out.py             the one data structure
    outputs.py              what a prediction is, and the distance between two hypotheses
    measures/averages.py    from hypotheses to algorithms: the paper's Table III
    measures/maps.py        from distances to a map
    measures/pairs.py       how two hypotheses differ, beyond how often
    running/folds.py        the folds that all algorithms share
    running/fitting.py      one algorithm on those folds
"""

import lazy_loader

__version__ = "0.1.0"

# Loaded on first use, so that `import cod_lib` and `cod --help` are instant.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
