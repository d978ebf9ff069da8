"""Progress with time remaining, both in the notebook and in the terminal of a batch run."""

import os
import sys
import time
from typing import Any, TextIO

from tqdm import tqdm

_SECONDS_BETWEEN_LOG_LINES = 20


class Progress:
    """tqdm's own bars do one or the other: a widget stays at 0% in a saved notebook, and a
    text bar in a cell never reaches the terminal."""

    def __init__(self, fits: int, work: float) -> None:
        self._fits, self._work = fits, work
        self._fits_done, self._work_done = 0, 0.0
        self._start = self._shown = self._logged = time.monotonic()
        self._cell = _notebook_display(self._text())
        self._terminal = _terminal()
        self._write_to_terminal(self._text(), last=False)

    def advance(self, fits: int, work: float) -> None:
        self._fits_done += fits
        self._work_done += work
        now, last = time.monotonic(), self._fits_done == self._fits
        if not last and now - self._shown < 1:
            return
        self._shown, text = now, self._text()
        if self._cell:
            self._cell.update({"text/plain": text}, raw=True)
        if last or self._is_interactive() or now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            self._write_to_terminal(text, last)

    def _text(self) -> str:
        return tqdm.format_meter(
            self._work_done,
            self._work,
            time.monotonic() - self._start,
            prefix=f"{self._fits_done:,} of {self._fits:,} fits",
            bar_format="{percentage:3.0f}%|{bar:16}| {desc} in {elapsed}, {remaining} remaining",
            ascii=" #",
        )

    def _is_interactive(self) -> bool:
        return self._terminal is not None and self._terminal.isatty()

    def _write_to_terminal(self, text: str, last: bool) -> None:
        if self._terminal:
            end = "  \r" if self._is_interactive() and not last else "  \n"
            print(text, end=end, file=self._terminal, flush=True)


def announce(text: str) -> None:
    """Say something wherever the progress shows."""
    _notebook_display(text)
    if terminal := _terminal():
        print(text, file=terminal, flush=True)


def _terminal() -> TextIO | None:
    # Under JupyterLab the terminal belongs to the server.
    return None if "JPY_SESSION_NAME" in os.environ else sys.__stderr__


def _notebook_display(text: str) -> Any:
    if "ipykernel" not in sys.modules:
        return None
    from IPython import get_ipython
    from IPython.display import display

    return display({"text/plain": text}, raw=True, display_id=True) if get_ipython() else None
