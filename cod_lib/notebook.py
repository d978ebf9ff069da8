"""The little that every notebook needs: a start, its needs, and prose with computed numbers."""

import html
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from numpy.typing import ArrayLike

from cod_lib.cli.messages import show_warnings_with
from cod_lib.core.errors import InputError, did_you_mean, warn
from cod_lib.core.units import format_number
from cod_lib.display import is_live, say
from cod_lib.experiment.needs import NEEDS, REMEDIES, unmet_needs
from cod_lib.experiment.run import Run
from cod_lib.reading.parameters import assigned_names
from cod_lib.storage.folder import folder_of_command

__all__ = [
    "NEEDS",
    "check",
    "count",
    "is_live",
    "names",
    "number",
    "percent",
    "rest_needs",
    "say",
    "start",
    "tell",
]


def start(run: Run | None = None, needs: Sequence[str] = ()) -> None:
    """Begin a notebook: refuse a misspelt parameter, and show warnings and tables plainly.

    Parameters
    ----------
    run : Run, optional
        The run that the notebook reads. Without one, the `needs` count only when `cod` executes the
        notebook.
    needs : list of str
        Keys of `NEEDS`. If the run lacks one, the notebook ends here with a note that says so.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> from cod_lib.experiment import Run
    >>> from cod_lib.notebook import start
    >>> run = Run("results/example")
    >>> run.save_predictions({"animals": example_predictions()})
    >>> start(run, needs=["two models"])
    """
    if shell := get_ipython():
        refuse_unknown_parameters(shell.user_ns["In"])
        show_once = cache(lambda kind, message, cell: _show_warning(kind, message))
        show_warnings_with(lambda w: show_once(type(w).__name__, str(w), shell.execution_count))
    pd.options.display.max_columns = 40
    pd.options.display.max_colwidth = 200
    pd.options.display.html.use_mathjax = False  # a name may hold dollar signs
    if run is None and needs and folder_of_command():
        run = Run(folder_of_command())
    if run is not None:
        run.analysed()  # raises if there are no predictions yet
        _stop_without(run, needs, "This notebook")


def rest_needs(run: Run, *needs: str) -> None:
    """End the notebook here with a note, unless the run has all that the rest of it needs.

    Parameters
    ----------
    run : Run
        The run's folder.
    *needs : str
        Keys of `NEEDS`.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> from cod_lib.experiment import Run
    >>> from cod_lib.notebook import rest_needs
    >>> run = Run("results/example")
    >>> run.save_predictions({"animals": example_predictions()})
    >>> rest_needs(run, "the truth", "classes")
    """
    _stop_without(run, needs, "The rest of this notebook")


def tell(verdict: pd.Series) -> None:
    """Show a verdict's sentences as plain text.

    Parameters
    ----------
    verdict : Series of str
        Indexed by topic. Those under "beware" are warnings, which `cod` repeats in the terminal.
    """
    for topic, sentence in verdict.items():
        if topic == "beware":
            warn(sentence)
        else:
            shown = f'<p class="tex2jax_ignore mathjax_ignore">{html.escape(sentence)}</p>'
            display({"text/html": shown, "text/plain": sentence}, raw=True)


def check(by_hand: ArrayLike, library: ArrayLike) -> None:
    """Say whether a result that was worked by hand is the library's.

    Parameters
    ----------
    by_hand, library : array-like
        Numbers, which may differ by rounding, or labels.

    Examples
    --------
    >>> from cod_lib.notebook import check
    >>> check(0.1 + 0.2, 0.3)
    ✓ By hand and by the library alike: 0.300.
    """
    ours, theirs = (pd.Series(np.ravel(own)).infer_objects() for own in (by_hand, library))
    if len(ours) == len(theirs) and {ours.dtype.kind, theirs.dtype.kind} <= set("iuf"):
        scale = np.abs(theirs[np.isfinite(theirs)].to_numpy()).max(initial=0)
        is_same = np.allclose(ours, theirs, rtol=0, atol=1e-6 * scale + 1e-30, equal_nan=True)
    else:
        is_same = ours.tolist() == theirs.tolist()
    if is_same:
        say(f"✓ By hand and by the library alike: {_first_few(ours)}.")
    else:
        say(f"**✗ They differ.** By hand: {_first_few(ours)}. The library: {_first_few(theirs)}.")


def _first_few(values: pd.Series) -> str:
    first, more = values.head(6).tolist(), f" and {len(values) - 6:,} more" * (len(values) > 6)
    if values.dtype.kind not in "iuf":
        return (", ".join(map(names, first)) if more else names(first)) + more
    return ", ".join(f"{v:z,.0f}" if v % 1 == 0 else format_number(v) for v in first) + more


def names(items: object) -> str:
    """Write names as Markdown that shows them exactly as typed.

    Parameters
    ----------
    items : object or iterable
        One name, or several.

    Returns
    -------
    str
        For a sentence, or "none".

    Examples
    --------
    >>> from cod_lib.notebook import names
    >>> names(["NB", "MLP", "wJ48"])
    '`NB`, `MLP` and `wJ48`'
    """
    each = items if isinstance(items, Iterable) and not isinstance(items, str) else [items]
    spans = [_code_span(str(item)) for item in each]
    if len(spans) < 2:
        return "".join(spans) or "none"
    return f"{', '.join(spans[:-1])} and {spans[-1]}"


def count(amount: int, noun: str) -> str:
    """Write an amount with its noun, in the singular or the plural.

    Parameters
    ----------
    amount : int
        The amount.
    noun : str
        In the singular.

    Returns
    -------
    str
        For a sentence.

    Examples
    --------
    >>> from cod_lib.notebook import count
    >>> count(1, "task"), count(3000, "fold")
    ('1 task', '3,000 folds')
    """
    return f"{amount:,} {noun}{'' if amount == 1 else 's'}"


def number(value: float, form: str = ".2f") -> str:
    """Write a number for a sentence.

    Parameters
    ----------
    value : float
        The number.
    form : str
        A format specification.

    Returns
    -------
    str
        The number, or "undefined" for NaN.

    Examples
    --------
    >>> from cod_lib.notebook import number
    >>> number(0.256, ".0%"), number(float("nan"))
    ('26%', 'undefined')
    """
    return "undefined" if pd.isna(value) else format(value, form)


def percent(fractions: pd.DataFrame | pd.Series, decimals: int = 1) -> pd.DataFrame | pd.Series:
    """Turn a table of fractions into percent, for reading.

    Parameters
    ----------
    fractions : DataFrame or Series
        The table.
    decimals : int
        How many decimals to keep.

    Returns
    -------
    DataFrame or Series
        The rounded percentages.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib.notebook import percent
    >>> percent(pd.Series([0.1934, 0.05])).tolist()
    [19.3, 5.0]
    """
    return (fractions * 100).round(decimals)


class _StopError(Exception):
    """Ends the cell that is running."""


def _stop_without(run: Run, needs: Sequence[str], what: str) -> None:
    """End the notebook with a plain note. An ordinary exception would show as a red error."""
    if not (lacking := unmet_needs(run, needs)):
        return
    lacking = [f"{need}{REMEDIES.get(need, '')}" for need in lacking]
    line = f"{what} is skipped: it needs {' and '.join(lacking)}, which this run lacks."
    shown = {"text/markdown": f"*{line}*", "text/plain": line}
    display(shown, metadata={"cod_lib": {"kind": "stop", "message": line}}, raw=True)
    if shell := get_ipython():
        shell.set_custom_exc((_StopError,), lambda *_, **__: [])
        if not is_live():  # a batch run must not fail, so its later cells are emptied instead
            shell.input_transformers_cleanup.append(lambda lines: [])
            shell.events.register(
                "post_run_cell", lambda cell: setattr(cell, "error_in_exec", None)
            )
    raise _StopError(line)


def _show_warning(kind: str, message: str) -> None:
    """The metadata lets `cod run` repeat it in the terminal."""
    about = {"kind": kind, "message": message}
    display({"text/plain": f"Note: {message}"}, metadata={"cod_lib": about}, raw=True)


def _code_span(text: str) -> str:
    text = " ".join(text.splitlines())
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def refuse_unknown_parameters(cells: Sequence[str]) -> None:
    """Stop at a misspelt parameter, for which papermill would only warn and use the default.

    `cells` is the code that has run so far. papermill's cell follows the one with the defaults.
    """
    for position, cell in enumerate(cells[1:], start=1):
        if not cell.startswith("# Parameters\n"):
            continue
        known = assigned_names(cells[position - 1])
        for name in assigned_names(cell):
            if known and name not in known and not name.startswith("PAPERMILL_"):
                raise InputError(f"Unknown parameter {name!r}. {did_you_mean(name, known)}")
        return
