"""The teaching kit's files, made from the lesson so that they cannot drift from it."""

import html
import re
from collections.abc import Iterator
from pathlib import Path
from types import SimpleNamespace

import nbformat
import pandas as pd
from docutils.utils.math.latex2mathml import tex2mathml
from markdown_it import MarkdownIt
from matplotlib.figure import Figure
from matplotlib.text import Text
from mdit_py_plugins.dollarmath import dollarmath_plugin

from cod_lib.storage.figures import render
from tools.book.pages import ROOT, read_executed

LESSON = "notebooks/00_what_is_cod.ipynb"
_MARKDOWN = MarkdownIt().use(
    dollarmath_plugin, renderer=lambda tex, how: tex2mathml(tex, as_block=how["display_mode"])
)
_INCHES, _POINTS = (10, 5.5), 14  # of a figure that a room can read, and of its type


def write_kit(folder: Path) -> None:
    nbformat.write(students_copy(), folder / "lesson_for_students.ipynb")
    template = Path(__file__).with_name("slides.html").read_text(encoding="utf-8")
    sections = "\n".join(f"<section>{slide}</section>" for slide in slides())
    (folder / "slides.html").write_text(template.replace("<!-- slides -->", sections), "utf-8")


def students_copy() -> nbformat.NotebookNode:
    """Without the solutions, and without links to notebooks that a student lacks."""
    notebook = nbformat.read(ROOT / LESSON, as_version=4)
    notebook.cells = [
        c for c in notebook.cells if not (_has_tag(c, "solution") or ".ipynb)" in c.source)
    ]
    return notebook


def slides() -> list[str]:
    """From the cells that are tagged `slide`.

    Prose begins a slide, with its heading, first paragraph and formulas. Code adds its figure, or
    else its table or sentences. An exercise or a check adds the code itself.
    """
    made: list[str] = []
    title, cells = "", read_executed(ROOT / "results/paper" / LESSON).cells
    for cell, figures in zip(cells, _figures(cells), strict=True):
        if not _has_tag(cell, "slide"):
            continue
        if cell.cell_type == "markdown":
            blocks = cell.source.split("\n\n")
            title = _MARKDOWN.render(blocks.pop(0)) if cell.source.startswith("#") else title
            kept = [blocks[0], *(block for block in blocks[1:] if block.startswith("$$"))]
            made.append(title + _MARKDOWN.render("\n\n".join(kept)))
        elif figures:
            made[-1] += "".join(map(_for_a_room, figures))
        elif re.search(r" = \.\.\.\n|^check\(", cell.source, re.MULTILINE):
            made[-1] += f"<pre>{html.escape(cell.source)}</pre>"
        else:
            shown = (output.data for output in cell.outputs)
            made[-1] += "".join(
                o.get("text/html") or _MARKDOWN.render(o["text/markdown"]) for o in shown
            )
    return made


def _has_tag(cell: nbformat.NotebookNode, tag: str) -> bool:
    return tag in cell.metadata.get("tags", [])


def _figures(cells: list[nbformat.NotebookNode]) -> Iterator[list[Figure]]:
    """Each cell's, drawn afresh, since a saved picture's type cannot be enlarged."""
    variables: dict = {"display": lambda shown: None}
    for cell in cells:
        drawn: list[Figure] = []
        variables["run"] = SimpleNamespace(save_figure=lambda _, f, show, to=drawn: to.append(f))
        if cell.cell_type == "code":
            with pd.option_context("display.max_colwidth", 50, "display.max_columns", 0):
                exec(cell.source, variables)  # whose `start` sets those options
        variables |= dict.fromkeys(["say", "check"], lambda *_: None)
        yield drawn


def _for_a_room(figure: Figure) -> str:
    for legend in list(figure.legends):  # there is more room at the side
        handles = figure.keys[legend]
        legend.remove()
        if len(figure.axes) == 1:
            figure.legend(handles=list(handles), loc="outside right center", frameon=False)
    Figure.set_size_inches(figure, *_INCHES)  # ours would shrink the type
    for text in figure.findobj(Text):
        text.set_fontsize(_POINTS)
    for ax in figure.axes:
        ax.tick_params(labelsize=_POINTS)
    picture = render(figure, "svg").decode()
    picture = re.sub(r"(?s)<metadata>.*?</metadata>|<style.*?</style>", "", picture)
    return picture[picture.index("<svg") :]
