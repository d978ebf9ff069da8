"""The little that every notebook needs: a start, and prose with computed numbers."""

from collections.abc import Iterable
from typing import Any

import pandas as pd
from IPython import get_ipython
from IPython.display import Markdown, display

from cod_lib.errors import InputWarning, show_warnings_with
from cod_lib.parameters import refuse_unknown_parameters


def start() -> None:
    """Refuse a misspelt papermill parameter, and show warnings plainly and tables whole."""
    if shell := get_ipython():
        refuse_unknown_parameters(shell.user_ns["In"])
        show_warnings_with(_show_warning)
    pd.options.display.max_columns = 40
    pd.options.display.max_colwidth = 200
    pd.options.display.html.use_mathjax = False  # a name may hold dollar signs


def is_live() -> bool:
    """Whether a person runs this cell. A batch run has nobody to answer a request for input."""
    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and kernel.get_parent()["content"].get("allow_stdin", False)


def say(*sentences: str) -> None:
    """Show a paragraph of Markdown."""
    display(Markdown(" ".join(filter(None, sentences))))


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


def _show_warning(warning: InputWarning) -> None:
    """The metadata lets `cod run` repeat it in the terminal."""
    about = {"kind": type(warning).__name__, "message": str(warning)}
    display({"text/plain": f"Note: {warning}"}, metadata={"cod_lib": about}, raw=True)


def _code_span(text: str) -> str:
    text = " ".join(text.splitlines())
    fence = "`" * (text.count("`") + 1)
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
