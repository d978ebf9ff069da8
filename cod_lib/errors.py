"""Mistakes in the user's input, its limits, and the wording that helps to mend them."""

import warnings
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any

# The sizes past which we refuse at once, rather than run out of memory or time later.
MOST_PATTERNS = 5_000_000
MOST_INPUTS = 20_000
MOST_CELLS = 500_000_000  # rows × columns, once nominal inputs are one-hot
MOST_CLASSES = 1_000
MOST_MODELS = 500
MOST_REPEATS = 1_000


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"InputError: {self}"]


class NotebookError(Exception):
    """Some of the work failed: a learner, or a cell that raised no InputError."""


class InputWarning(UserWarning):
    """The work goes on, but the user should check a choice that was made for them."""


class DeletionWarning(InputWarning):
    """Files went out of date. `cod run` names only those that it does not make again."""


def warn(message: str, kind: type[InputWarning] = InputWarning) -> None:
    """`cod` prints it as one line, and a notebook shows it under the cell."""
    warnings.warn(message, kind, stacklevel=2)


def show_warnings_with(show: Callable[[InputWarning], None]) -> None:
    """Ours are for the user, who needs no line of our source beside them."""
    usual = warnings.showwarning

    def route(message: Any, *details: Any) -> None:
        show(message) if isinstance(message, InputWarning) else usual(message, *details)

    warnings.simplefilter("always", InputWarning)
    warnings.showwarning = route  # type: ignore[assignment]


def did_you_mean(typed: str, known: Iterable[str]) -> str:
    """A sentence with the known names nearest to `typed`, or with all of them."""
    by_folded = {name.casefold(): name for name in known}
    close = get_close_matches(typed.casefold(), by_folded, n=3)
    if close:
        return f"Did you mean {' or '.join(by_folded[name] for name in close)}?"
    return f"Choose from: {', '.join(by_folded.values())}."


def resolve_name(typed: str, known: Iterable[str], kind: str) -> str:
    """The known name that `typed` stands for, whatever its case."""
    known = list(known)
    if typed in known:
        return typed
    matches = [name for name in known if name.casefold() == typed.casefold()]
    if len(matches) == 1:
        return matches[0]
    raise InputError(f"Unknown {kind} {typed!r}. {did_you_mean(typed, known)}")


def require_whole_number(name: str, value: object, least: int) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def require_positive(name: str, value: object) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1e9:
        raise InputError(f"{name} must be a number of seconds above 0, not {value!r}.")


def require_at_most(amount: int, limit: int, what: str, where: str) -> None:
    if amount > limit:
        raise InputError(f"{where} has {amount:,} {what}, and the limit is {limit:,}. Use fewer.")


def require_table_size(rows: int, columns: int, verb: str = "has") -> None:
    """For a reader to call as it goes, with what it has seen so far. It adds the file's name."""
    for amount, limit, what in [
        (rows, MOST_PATTERNS, "rows"),
        (columns - 1, MOST_INPUTS, "columns besides the class"),
        (rows * columns, MOST_CELLS, "cells"),
    ]:
        if amount > limit:
            raise InputError(f"{verb} more than {limit:,} {what}, which is the limit. Use fewer.")
