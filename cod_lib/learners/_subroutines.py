"""Functions that only kernels call."""

from collections.abc import Callable
from typing import Any

from numba.extending import register_jitable


def subroutine(*, allocates: bool = False, **options: Any) -> Callable[[Callable], Any]:
    """Compile a function as part of the kernels that call it. To Python it stays plain Python.

    That saves compiling an entry from Python, which is most of the work for a small function.
    Unless it `allocates`, it can neither make nor return an array, and is spared counting the
    references to those that it is given, which can cost more than its arithmetic.
    """
    unused = {"no_cfunc_wrapper": True, "no_rewrites": True}
    return register_jitable(_nrt=allocates, error_model="numpy", **unused, **options)
