"""Classifier Output Difference (COD): how often two classifiers disagree."""

from cod_lib._lazy import on_first_use

__version__ = "0.1.0"

# Loaded on first use, so that `import cod_lib` and `cod --help` are instant.
_HOMES = {
    "InputError": "errors",
    "cod": "measures",
    "cod_matrix": "measures",
    "compare": "comparing",
    "compare_predictions": "comparing",
    "load_task": "tasks",
    "make_algorithm": "catalogue",
    "suggest": "advice",
}
__all__ = list(_HOMES)
__getattr__, __dir__ = on_first_use(__name__, _HOMES)
