"""The little that every notebook needs: a start, its needs, and prose with computed numbers."""

import html
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display

from cod_lib.catalogue import PAPER
from cod_lib.errors import InputWarning, resolve_name, show_warnings_with, warn
from cod_lib.outputs import plain
from cod_lib.paper import duplicates
from cod_lib.paper.published import beside_published
from cod_lib.parameters import refuse_unknown_parameters
from cod_lib.run import Run
from cod_lib.tasks import PAPER_TASKS

# What a notebook may need of a run.
NEEDS: dict[str, Callable[[Run], bool]] = {
    "two models": lambda run: len(run.analysed()[1]) >= 2,
    "five models": lambda run: len(run.analysed()[1]) >= 5,
    "the truth": lambda run: all(t.get("has_truth", True) for t in run.record["tasks"].values()),
    "classes": lambda run: not run.is_regression,
    "true classes": lambda run: not _lacking(run, ["the truth", "classes"]),
    "describing columns": lambda run: run.task(run.detail()).X.shape[1] > 0,
    "three tasks": lambda run: _distinct_tasks(run) >= 3,
    "five tasks": lambda run: _distinct_tasks(run) >= 5,
    "tasks from the paper": lambda run: all(_is_papers(run, task) for task in run.record["tasks"]),
    "the paper's 30 tasks": lambda run: run.has_papers_tasks,
    "algorithms from the paper": lambda run: len(run.papers_algorithms) >= 2,
    "other algorithms": lambda run: len(run.papers_algorithms) < len(run.analysed()[1]),
    "the paper's 17 algorithms": lambda run: len(run.papers_algorithms) == len(PAPER),
    "a new algorithm on the paper's tasks and folds": lambda run: bool(beside_published(run)),
}


def start(run: Run | None = None, needs: Sequence[str] = ()) -> None:
    """Refuse a misspelt papermill parameter, and show warnings plainly and tables whole.

    `cod` executes a notebook only for a run that has what it `needs`: see `NEEDS`. Given the
    `run`, the notebook also stops by itself without them.
    """
    if shell := get_ipython():
        refuse_unknown_parameters(shell.user_ns["In"])
        show_warnings_with(_show_warning)
    pd.options.display.max_columns = 40
    pd.options.display.max_colwidth = 200
    pd.options.display.html.use_mathjax = False  # a name may hold dollar signs
    if run is not None:
        run.analysed()  # raises if there are no predictions yet
        _stop_without(run, needs, "This notebook")


def rest_needs(run: Run, *needs: str) -> None:
    """End the notebook here, unless the run has these too."""
    _stop_without(run, needs, "The rest of this notebook")


def has_use_for(run: Run, needs: Sequence[str]) -> bool:
    """The paper's run has a use for every notebook."""
    run.analysed()  # raises if there are no predictions yet
    is_the_papers = not _lacking(run, ["tasks from the paper", "the paper's 17 algorithms"])
    return is_the_papers or not _lacking(run, needs)


def is_live() -> bool:
    """Whether a person runs this cell. A batch run has nobody to answer a request for input."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and kernel.get_parent()["content"].get("allow_stdin", False)


def say(*sentences: str) -> None:
    """Show a paragraph of Markdown."""
    display(Markdown(" ".join(filter(None, sentences))))


def tell(verdict: pd.Series) -> None:
    """Show plain sentences. Those under "beware" are warnings, which `cod` repeats."""
    for topic, sentence in verdict.items():
        if topic == "beware":
            warn(sentence)
        else:
            shown = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(sentence)}</p>'
            display({"text/html": shown, "text/plain": sentence}, raw=True)


def check(by_hand: Any, library: Any) -> None:
    """Say whether a result that was worked by hand is the library's."""
    ours, theirs = np.ravel(by_hand), np.ravel(library)
    if ours.dtype.kind in "iuf":
        scale = np.abs(np.nan_to_num(theirs)).max()
        is_same = np.allclose(ours, theirs, rtol=0, atol=1e-6 * scale + 1e-30, equal_nan=True)
        shown = [
            ", ".join(f"{v:z,.0f}" if v % 1 == 0 else plain(v) for v in own[:6].tolist())
            for own in (ours, theirs)
        ]
    else:
        is_same = np.array_equal(ours, theirs)
        shown = [names(own[:6]) for own in (ours, theirs)]
    more = f" and {len(ours) - 6:,} more" * (len(ours) > 6)
    if is_same:
        say(f"✓ By hand and by the library alike: {shown[0]}{more}.")
    else:
        say(f"**✗ They differ.** By hand: {shown[0]}{more}. The library: {shown[1]}{more}.")


def names(items: Any) -> str:
    """A name or several as Markdown that shows them as typed: `a`, `b` and `c`."""
    several = isinstance(items, Iterable) and not isinstance(items, str)
    spans = [_code_span(str(item)) for item in (items if several else [items])]
    if len(spans) < 2:
        return "".join(spans) or "none"
    return f"{', '.join(spans[:-1])} and {spans[-1]}"


def count(amount: int, noun: str) -> str:
    """Such as "1 task" or "3,000 folds"."""
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def number(value: float, form: str = ".2f") -> str:
    """A number for a sentence, or the word for there being none."""
    return "undefined" if pd.isna(value) else format(value, form)


def percent(fractions: Any, decimals: int = 1) -> Any:
    """A table of fractions in percent, for reading."""
    return (100 * fractions).round(decimals)


def _lacking(run: Run, needs: Sequence[str]) -> list[str]:
    return [need for need in needs if not NEEDS[resolve_name(need, NEEDS, "need")](run)]


def _stop_without(run: Run, needs: Sequence[str], what: str) -> None:
    if lacking := _lacking(run, needs):
        line = f"{what} needs {' and '.join(lacking)}, which this run lacks."
        # papermill takes an error of this name for a good end. Python's own would print much more.
        raise type("SystemExit", (Exception,), {"_render_traceback_": lambda self: [line]})


def _distinct_tasks(run: Run) -> int:
    tasks = run.analysed()[0]
    return len(tasks) - len(duplicates(tasks))


def _is_papers(run: Run, task: str) -> bool:
    """A user's file may be called iris too."""
    return task in PAPER_TASKS and run.record["tasks"][task]["origin"].startswith(
        ("bundled", "OpenML")
    )


def _show_warning(warning: InputWarning) -> None:
    """The metadata lets `cod run` repeat it in the terminal."""
    about = {"kind": type(warning).__name__, "message": str(warning)}
    display({"text/plain": f"Note: {warning}"}, metadata={"cod_lib": about}, raw=True)


def _code_span(text: str) -> str:
    text = " ".join(text.splitlines())
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
