"""The sizes past which input is refused, and the checks that enforce them."""

from cod_lib.core import InputError

# The sizes past which we refuse at once, rather than run out of memory or time later.
MOST_ROWS = 5_000_000
MOST_INPUTS = 20_000
MOST_CELLS = 500_000_000  # rows × columns, once nominal inputs are one-hot
MOST_CLASSES = 1_000
MOST_MODELS = 500
MOST_REPEATS = 1_000


def require_at_most(amount: int, limit: int, what: str, where: str) -> None:
    if amount > limit:
        raise InputError(f"{where} has {amount:,} {what}, and the limit is {limit:,}. Use fewer.")


def require_table_size(rows: int, columns: int, verb: str = "has") -> None:
    """For a reader to call as it goes, with what it has seen so far. It adds the file's name."""
    for amount, limit, what in [
        (rows, MOST_ROWS, "rows"),
        (columns - 1, MOST_INPUTS, "columns besides the class"),
        (rows * columns, MOST_CELLS, "cells"),
    ]:
        if amount > limit:
            raise InputError(f"{verb} more than {limit:,} {what}, which is the limit. Use fewer.")
