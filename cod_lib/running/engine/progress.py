"""Progress with time remaining, both in the notebook and in the terminal of a batch run."""

import os
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, TextIO

import numpy as np
from tqdm import tqdm

_SECONDS_BETWEEN_LOG_LINES = 20


class Progress:
    """tqdm's own bars do one or the other: a widget stays at 0% in a saved notebook, and a
    text bar in a cell never reaches the terminal."""

    def __init__(
        self, fits: int, jobs: Iterable[tuple[str, str]], sizes: Mapping[str, float]
    ) -> None:
        """A job is an algorithm and a task, and `sizes` has each task's."""
        self._fits, self._fits_done = fits, 0
        self._left, self._sizes = Counter(jobs), sizes
        self._costs: dict[tuple[str, str], float] = {}
        self._spent, self._done = 0.0, 0.0  # the workers' seconds, with and without compiling
        self._start = self._shown = self._logged = self._began = time.monotonic()
        self._cell = _notebook_display(self._text())
        self._terminal = _terminal()
        self._write_to_terminal(self._text(), last=False)

    def advance(self, fits: int, algorithm: str, task: str, seconds: Sequence[float]) -> None:
        """`seconds` has each fold's. The first may include compiling, which will not come again."""
        if not self._fits_done:
            self._began = time.monotonic() - sum(seconds)  # once the workers had started
        self._fits_done += fits
        self._left[algorithm, task] -= 1
        self._costs[algorithm, task] = fmean(seconds[1:] or seconds) * len(seconds)
        self._done += self._costs[algorithm, task]
        self._spent += sum(seconds)
        now, last = time.monotonic(), self._fits_done == self._fits
        if not last and now - self._shown < 1:
            return
        self._shown, text = now, self._text()
        if self._cell:
            self._cell.update({"text/plain": text}, raw=True)
        if last or self._is_interactive() or now - self._logged > _SECONDS_BETWEEN_LOG_LINES:
            self._logged = now
            self._write_to_terminal(text, last)

    def _work_left(self) -> float:
        """A job costs what it did in another repeat, or else what its algorithm does per size."""
        totals: dict[str | None, np.ndarray] = defaultdict(lambda: np.zeros(2))
        for (algorithm, task), cost in self._costs.items():
            for key in (algorithm, None):
                totals[key] += cost, self._sizes[task]
        pace = {key: cost / size for key, (cost, size) in totals.items()}
        return sum(
            number * self._costs.get(job, pace.get(job[0], pace[None]) * self._sizes[job[1]])
            for job, number in self._left.items()
        )

    def _text(self) -> str:
        now, share, remaining = time.monotonic(), self._fits_done / self._fits, "?"
        if self._done:
            left = self._work_left()
            share = self._done / (self._done + left)
            remaining = tqdm.format_interval(left * (now - self._began) / self._spent)
        fits = f"{self._fits_done:,} of {self._fits:,} fits"
        fits += f" in {tqdm.format_interval(now - self._start)}"
        return f"{share:4.0%}|{'#' * int(16 * share):16}| {fits}, {remaining} remaining"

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
