"""Show text in the notebook that is running. IPython is slow to import, so it comes on use."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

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
