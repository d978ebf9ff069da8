"""How output and errors reach the user, and the exit status that each error gives.

A standard stream may be closed, full, or no longer read, and none of that stops the work.
"""

import errno
import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO

from cod_lib.core import InputError
from cod_lib.settings import with_flags


class IncompleteError(Exception):
    """Some of the work failed or was not done: a learner, a kernel, or a notebook's cell."""


class LimitExceededError(Exception):
    """The work is done, and the update has failed its gate."""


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


def open_closed_streams() -> None:
    """Or the next file or pipe to be opened would take the number, and be used as that stream."""
    for number, name in enumerate(["stdin", "stdout", "stderr"]):
        if getattr(sys, name) is None:
            _point_at_nothing(number)
            setattr(sys, name, os.fdopen(number, "w" if number else "r", closefd=False))


class TolerantStream:
    """An output stream whose writes never raise. A failure is kept as its `error`."""

    def __init__(self, stream: TextIO) -> None:
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
        self._stream = stream
        self.error: OSError | None = None

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        try:
            self._stream.write(text)
            self._stream.flush()
        except OSError as error:
            # A reader such as head may stop once it has had enough. Windows calls that EINVAL.
            if not (isinstance(error, BrokenPipeError) or error.errno == errno.EINVAL):
                self.error = error
            with suppress(io.UnsupportedOperation):  # or Python would try again as it exits
                _point_at_nothing(self._stream.fileno())
        return len(text)


def _point_at_nothing(number: int) -> None:
    if (nothing := os.open(os.devnull, os.O_RDWR)) != number:
        os.dup2(nothing, number)
        os.close(nothing)
    os.set_inheritable(number, True)
