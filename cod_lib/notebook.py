"""The little that every notebook needs: a start, its needs, and prose with computed numbers."""

from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython
from IPython.display import display
from numpy.typing import ArrayLike

from cod_lib.core import InputError, did_you_mean, format_number, join_names
from cod_lib.display import is_live
from cod_lib.display import say as say
from cod_lib.experiment.needs import NEEDS as NEEDS
from cod_lib.experiment.needs import REMEDIES, unmet_needs
from cod_lib.experiment.run import Run
from cod_lib.reading.parameters import assigned_names
from cod_lib.settings import Judging, options_of
from cod_lib.toolkit.findings import interval_text


def start(run: Run | None = None, needs: Sequence[str] = ()) -> None:
    """Begin a notebook: refuse a misspelt parameter, and skip it if it does not apply.

    An option for judging that papermill gives becomes the run's, even if no cell declares it.

    Parameters
    ----------
    run : Run, optional
        The run that the notebook reads. Without one, the `needs` count only for `cod`.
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
    undeclared = _undeclared_parameters(get_ipython(), options_of(Judging) if run else ())
    pd.options.display.max_columns = 40
    pd.options.display.max_colwidth = 200
    pd.options.display.html.use_mathjax = False  # a name may hold dollar signs
    if run is not None:
        _stop_without(run, needs, "This notebook")
        if undeclared:
            run.judge(**undeclared)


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
    return join_names(spans, most=len(spans)) or "none"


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


def with_interval(row: pd.Series, form: str = ".1%") -> str:
    """Write an estimate and its confidence interval for a sentence.

    Parameters
    ----------
    row : Series
        With the `mean`, `low` and `high`.
    form : str
        A format for each.

    Returns
    -------
    str
        Such as "12.0% (95% CI 9.5% to 14.5%)".
    """
    ends = interval_text(row["low"], row["high"], lambda end: number(end, form), "datasets")
    return f"{number(row['mean'], form)} ({ends})"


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

    def _render_traceback_(self) -> list[str]:
        """Or IPython would spend a tenth of a second on a traceback that nobody sees."""
        return []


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
            shell.events.register("post_run_cell", lambda ran: setattr(ran, "error_in_exec", None))
    raise _StopError(line)


def _code_span(text: str) -> str:
    text = " ".join(text.splitlines())
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"


def _undeclared_parameters(shell: Any, allowed: Collection[str]) -> dict[str, Any]:
    """Those that papermill gave and the notebook lacks, for which it would only have warned.

    Its cell follows the one with the defaults, among the cells that have run so far.
    """
    for defaults, cell in pairwise(shell.user_ns["In"] if shell else []):
        if cell.startswith("# Parameters\n") and (known := assigned_names(defaults)):
            given = [n for n in assigned_names(cell) if n not in known and "PAPERMILL_" not in n]
            if unknown := [name for name in given if name not in allowed]:
                advice = did_you_mean(unknown[0], [*known, *allowed])
                raise InputError(f"Unknown parameter {unknown[0]!r}. {advice}")
            return {name: shell.user_ns[name] for name in given}
    return {}
