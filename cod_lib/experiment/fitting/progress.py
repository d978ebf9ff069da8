"""Progress with the time remaining, in the notebook and in the terminal of a batch run."""

import math
import os
import re
import sys
import time
from contextlib import suppress

from tqdm import tqdm

from cod_lib.display import show_text

_BAR = "{percentage:3.0f}%|{bar:16}| {desc} in {elapsed}, {remaining} remaining"
_SECONDS_BETWEEN_LOG_LINES = 20


class Progress:
    """tqdm's bar, weighted by each job's cost, in both places at once.

    Left to itself, its widget stays at 0% in a saved notebook, and its text never reaches the
    terminal from a kernel.
    """

    def __init__(self, fits: int, cost: int) -> None:
        self._fits, self._cost, self._fits_done, self._cost_done = fits, cost, 0, 0
        self._start, self._cell = time.monotonic(), show_text("")
        self._shown = self._logged = -math.inf
        self.advance(0, 0)

    def advance(self, fits: int, cost: int) -> None:
        self._fits_done, self._cost_done = self._fits_done + fits, self._cost_done + cost
        is_last, now = self._fits_done == self._fits, time.monotonic()
        if not is_last and now - self._shown < 1:
            return
        look = {"prefix": f"{self._fits_done:,} of {self._fits:,} fits", "bar_format": _BAR}
        text = tqdm.format_meter(self._cost_done, self._cost, now - self._start, ascii=" #", **look)
        self._shown, is_terminal = now, sys.__stderr__ and sys.__stderr__.isatty()
        if self._cell:
            self._cell.update({"text/plain": text}, raw=True)
        if is_last or is_terminal or now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            _to_terminal(text, "  \r" if is_terminal and not is_last else "  \n")


def is_progress(text: str) -> bool:
    """Whether it is nothing but lines of the bar."""
    line = r"\s*\d+%\|[ #]+\| [\d,]+ of [\d,]+ fits in .*? remaining\s*"
    return bool(re.fullmatch(f"({line})+", text))


def announce(text: str) -> None:
    """Say something wherever the progress shows."""
    show_text(text)
    _to_terminal(text, "\n")


def _to_terminal(text: str, end: str) -> None:
    # Under JupyterLab the terminal belongs to the server.
    if sys.__stderr__ and "JPY_SESSION_NAME" not in os.environ:
        with suppress(OSError):  # nobody may be reading any more
            print(text, end=end, file=sys.__stderr__, flush=True)
