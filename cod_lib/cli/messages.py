"""How our errors and warnings reach the user, in the terminal and in notebooks."""

import os
import sys
import warnings
from collections.abc import Callable
from typing import Any

from cod_lib.core.errors import InputError, InputWarning


class NotebookError(Exception):
    """Some of the work failed: a learner, or a cell that raised no InputError."""


def show_warnings_with(show: Callable[[InputWarning], None]) -> None:
    """Ours are for the user, who needs no line of our source beside them."""
    usual = warnings.showwarning

    def route(message: Any, *details: Any) -> None:
        show(message) if isinstance(message, InputWarning) else usual(message, *details)

    warnings.simplefilter("always", InputWarning)
    warnings.showwarning = route  # type: ignore[assignment]


def print_message(message: str) -> None:
    print(f"cod: {message}", file=sys.stderr)


def report_error(error: BaseException) -> int:
    """Say what went wrong, and return the exit status. A fault of our own is raised again."""
    match error:
        case InputError() | NotebookError():
            print_message(str(error))
            return 2 if isinstance(error, InputError) else 1
        case BrokenPipeError():  # whoever was reading, such as head, has had enough
            _discard_pending_output()
            return 0
        case OSError():  # a full disk, or a folder that has gone
            print_message(
                f"Cannot write {error.filename or 'the output'}: {error.strerror or error}."
            )
            _discard_pending_output()
            return 2
        case KeyboardInterrupt():
            print("\ncod: Interrupted. The same command goes on from here.", file=sys.stderr)
            return 130
    raise error


def _discard_pending_output() -> None:
    """Python would try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
