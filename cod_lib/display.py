"""Show text and notes in the running notebook. IPython is slow to import, so it comes on use."""

from __future__ import annotations

import sys
import warnings
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Any

from cod_lib.core import InputWarning

if TYPE_CHECKING:
    from IPython.display import DisplayHandle


def say(*sentences: str) -> None:
    """Show sentences as one paragraph of Markdown, so that prose can quote computed numbers.

    Parameters
    ----------
    *sentences : str
        The sentences. Empty ones are left out.

    Examples
    --------
    >>> from cod_lib.notebook import say
    >>> say(f"They differ on {1 / 4:.0%} of the cases.", "That is their COD.")
    They differ on 25% of the cases. That is their COD.
    """
    from IPython.display import Markdown, display

    class Paragraph(Markdown):
        def __repr__(self) -> str:  # for viewers that show only plain text
            return self.data

    display(Paragraph(" ".join(filter(None, sentences))))


def is_live() -> bool:
    """Say whether a person is running this cell.

    Returns
    -------
    bool
        False in a batch run, which has nobody to use a widget.

    Examples
    --------
    >>> from cod_lib.notebook import is_live
    >>> is_live()
    False
    """
    from IPython import get_ipython

    kernel = getattr(get_ipython(), "kernel", None)
    return kernel is not None and kernel.get_parent()["content"].get("allow_stdin", False)


def show_text(text: str) -> DisplayHandle | None:
    """Show plain text that can be updated later. Outside a notebook, do nothing."""
    if "ipykernel" not in sys.modules:
        return None
    from IPython import get_ipython
    from IPython.display import display

    return display({"text/plain": text}, raw=True, display_id=True) if get_ipython() else None


def show_warnings_with(show: Callable[[InputWarning], object]) -> None:
    """Ours are for the user, who needs no line of our source beside them."""
    usual = warnings.showwarning

    def route(message: Any, *details: Any) -> None:
        show(message) if isinstance(message, InputWarning) else usual(message, *details)

    warnings.simplefilter("always", InputWarning, append=True)  # after the user's own filters
    warnings.showwarning = route  # type: ignore[assignment]


def show_as_note(warning: InputWarning) -> None:
    """Once in each cell."""
    from IPython import get_ipython

    if shell := get_ipython():
        _show_note(type(warning).__name__, str(warning), shell.execution_count)
    else:
        print(f"Note: {warning}", file=sys.stderr)


@cache
def _show_note(kind: str, message: str, cell: int) -> None:
    """The metadata lets `cod` repeat it in the terminal."""
    from IPython.display import display

    about = {"kind": kind, "message": message}
    display({"text/plain": f"Note: {message}"}, metadata={"cod_lib": about}, raw=True)
