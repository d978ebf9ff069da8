"""How the learners' loops become machine code."""

from collections.abc import Callable
from typing import Any

from numba import njit


def compiled(**options: Any) -> Callable[[Callable], Any]:
    """numba's `njit`, which keeps its work for the next process if it has anywhere to write."""

    def decorate(function: Callable) -> Any:
        try:
            return njit(cache=True, **options)(function)
        except RuntimeError:  # a read-only install, and no writable home
            return njit(**options)(function)

    return decorate
