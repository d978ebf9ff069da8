"""Start Python processes that do not import from the current folder.

`python -c` and `python -m` look there first, and would execute a user's `code.py` or `random.py`.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager

SAFE_PATH = "PYTHONSAFEPATH"
MAY_FORK = "COD_LIB_MAY_FORK"  # set in a forked kernel that runs one of our own notebooks


@contextmanager
def safe_path() -> Iterator[None]:
    """For the processes that start within the `with` block. The user's own need that folder."""
    is_ours = SAFE_PATH not in os.environ
    os.environ.setdefault(SAFE_PATH, "1")
    try:
        yield
    finally:
        if is_ours:
            del os.environ[SAFE_PATH]
