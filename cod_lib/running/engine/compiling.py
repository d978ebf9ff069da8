"""Tell whether one of our learners will first have to be compiled."""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numba.extending import is_jitted


def uncompiled(estimator: Any) -> str | None:
    """The name of a module whose kernels it needs, and numba's cache lacks."""
    homes = (kind.__module__ for kind in type(estimator).__mro__)
    by_module: dict[str, list[Any]] = {}
    for kernel in _kernels({home for home in homes if home.startswith("cod_lib.learners.")}):
        by_module.setdefault(kernel.__module__, []).append(kernel)
    lacking = [name for name, kernels in by_module.items() if not any(map(_is_cached, kernels))]
    # The largest, which relatives have in common.
    return max(sorted(lacking), key=lambda name: len(by_module[name]), default=None)


def _kernels(modules: set[str]) -> Iterator[Any]:
    """Theirs, and those of the private modules that they take functions from."""
    waiting = list(modules)
    while waiting:
        for member in vars(sys.modules[waiting.pop()]).values():
            home = str(getattr(member, "__module__", ""))
            if home.startswith("cod_lib.learners._") and home not in modules:
                modules.add(home)
                waiting.append(home)
            if is_jitted(member):
                yield member


def _is_cached(kernel: Any) -> bool:
    source = Path(kernel.py_func.__code__.co_filename)
    indexes = Path(kernel.stats.cache_path or source).glob(f"{source.stem}.*.nbi")
    return any(index.stat().st_mtime >= source.stat().st_mtime for index in indexes)
