"""Importing this readies the fork server with what most kernels need. Nothing else imports it."""

import gc
from importlib import import_module

_MODULES = [
    *("ipykernel.debugger", "pyarrow.feather"),
    *("matplotlib.backends.backend_svg", "scipy.cluster.hierarchy"),
    *("cod_lib.notebook", "cod_lib.experiment.cross_validation", "cod_lib.plots.maps"),
    *("cod_lib.toolkit.ranking.plots", "cod_lib.cli.forking"),
]

gc.set_threshold(50_000)  # importing and drawing make many small objects, and little garbage
for name in _MODULES:
    import_module(name)
gc.freeze()  # or each kernel's collector would copy all the shared memory
