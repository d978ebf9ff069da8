"""Make held-out predictions by cross-validation, and keep them in a run's folder.

models/               the models that can be asked for, and the preprocessing that they may need
cross_validation.py   every algorithm on every task, fitting only what is not yet stored
fingerprint.py        what tells that a stored result is still good
fitting/              splits, one job, and the workers that do the jobs
run.py                the folder through which the notebooks share their results
needs.py              what a notebook may need of a run
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
