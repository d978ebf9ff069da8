"""Mistakes in the user's input, and the wording that helps to mend them."""

import warnings
from collections.abc import Callable, Iterable
from difflib import get_close_matches
from numbers import Integral
from typing import Any


class InputError(ValueError):
    """A mistake that the user can mend. The message names the cause and the remedy."""

    def _render_traceback_(self) -> list[str]:
        """What IPython shows in place of a traceback."""
        return [f"InputError: {self}"]


class NotebookError(Exception):
    """A cell raised something other than an InputError."""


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
