"""Classifier Output Difference (COD): how often two classifiers disagree."""

from importlib import import_module
from typing import Any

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


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted([*globals(), *__all__])
