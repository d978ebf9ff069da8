"""Measures beyond COD itself. Each is a pure function of held-out predictions.

pairs.py               how two models differ: the COD angle, expected COD, mimicry and others
metrics.py, scores.py  how good one model is: on one test set, and on every fold
significance.py        which differences in quality are more than chance
uncertainty.py         how every confidence interval is made
thresholds.py          labels at another threshold, such as the one that costs least
space.py               clusters, other layouts, and how faithful a map is
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
