"""Show text in the notebook that is running. IPython is slow to import, so it comes on use."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from IPython.display import DisplayHandle


def say(*sentences: str) -> None:
    """Show the sentences as one paragraph of Markdown. Empty ones are left out."""
    from IPython.display import Markdown, display

    display(Markdown(" ".join(filter(None, sentences))))


def is_live() -> bool:
    """Return whether a person runs this cell. A batch run has nobody to ask for input."""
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
