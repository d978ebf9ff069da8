"""How our errors and warnings reach the user, and the exit status that each error gives."""

import sys
import warnings
from collections.abc import Callable
from typing import Any

from cod_lib.core.errors import InputError, InputWarning
from cod_lib.settings import with_flags


class IncompleteError(Exception):
    """Some of the work failed or was not done: a learner, a kernel, or a notebook's cell."""


class LimitExceededError(Exception):
    """The work is done, and a value is above its limit in `--fail-above`."""


def show_warnings_with(show: Callable[[InputWarning], None]) -> None:
    """Ours are for the user, who needs no line of our source beside them."""
    usual = warnings.showwarning

    def route(message: Any, *details: Any) -> None:
        show(message) if isinstance(message, InputWarning) else usual(message, *details)

    warnings.simplefilter("always", InputWarning)
    warnings.showwarning = route  # type: ignore[assignment]


def print_message(message: str) -> None:
    print(f"cod: {with_flags(message)}", file=sys.stderr)


def report_error(error: BaseException) -> int:
    """Say what went wrong, and return the exit status, which is never 0.

    A fault of our own is raised again.
    """
    match error:
        case IncompleteError():
            status, message = 1, str(error)
        case InputError():
            status, message = 2, str(error)
        case LimitExceededError():
            status, message = 3, str(error)
        case ConnectionError() | EOFError():
            status, message = 1, f"The connection to another process broke ({error}). Try again."
        case OSError():  # a full disk, or a folder that has gone
            subject = error.filename or "a file"
            status, message = 2, f"Cannot read or write {subject}: {error.strerror or error}."
        case SystemExit():
            status, message = 1, "A model's module called sys.exit() on import. Remove that call."
        case KeyboardInterrupt():
            print(file=sys.stderr)  # to leave the line of the progress bar
            status, message = 130, "Interrupted. The same command goes on from here."
        case _:
            raise error
    print_message(message)
    return status
