"""Standard streams that may be closed, full, or no longer read, none of which stops the work."""

import errno
import io
import os
import sys
from contextlib import suppress
from typing import Any, TextIO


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
