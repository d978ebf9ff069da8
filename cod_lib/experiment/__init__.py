"""Make held-out predictions by cross-validation, and keep them in a run's folder.

catalogue.py          the algorithms that can be asked for by marker, such as wJ48
models/               a user's own models, and the preprocessing that they may need
cross_validation.py   every algorithm on every task, fitting only what is not yet stored
fitting/              splits, one job, and the workers that do the jobs
run.py                the folder through which the notebooks share their results
storage/              that folder's files, and the fingerprints that find stored results
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
