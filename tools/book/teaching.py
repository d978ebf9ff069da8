"""The teaching kit's files, made from the lesson so that they cannot drift from it."""

import html
import re
from pathlib import Path

import nbformat
from docutils.utils.math.latex2mathml import tex2mathml
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from tools.book.pages import ROOT, read_executed

LESSON = "notebooks/00_what_is_cod.ipynb"
_MARKDOWN = MarkdownIt().use(
    dollarmath_plugin, renderer=lambda tex, how: tex2mathml(tex, as_block=how["display_mode"])
)


def write_kit(folder: Path) -> None:
    nbformat.write(students_copy(), folder / "lesson_for_students.ipynb")
    template = Path(__file__).with_name("slides.html").read_text(encoding="utf-8")
    sections = "\n".join(f"<section>{slide}</section>" for slide in slides())
    (folder / "slides.html").write_text(template.replace("<!-- slides -->", sections), "utf-8")


def students_copy() -> nbformat.NotebookNode:
    return _without_solutions(nbformat.read(ROOT / LESSON, as_version=4))


def slides() -> list[str]:
    """A slide for each cell of prose, with the results of the code after it.

    The code is shown too where there is no figure, since the prose then speaks of it.
    """
    made: list[str] = []
    title = ""
    for cell in _without_solutions(read_executed(ROOT / "results/paper" / LESSON)).cells:
        if cell.cell_type == "markdown":
            prose = re.sub("</?a\\b[^>]*>", "", _MARKDOWN.render(cell.source))  # links to notebooks
            heading, _, rest = prose.partition("\n")
            title, prose = (heading, rest) if cell.source.startswith("#") else (title, prose)
            made.append(f'{title}<div class="prose">{prose}</div>')
            continue
        shown = "".join(_as_html(output.get("data", {})) for output in cell.outputs)
        is_exercise, is_setup = " = ...\n" in cell.source, len(made) == 1
        if not (is_setup or "<img" in shown or re.search(r"say\(|def explore", cell.source)):
            made[-1] += f"<pre>{html.escape(cell.source)}</pre>"
        made[-1] += "" if is_exercise else shown
    return made


def _without_solutions(notebook: nbformat.NotebookNode) -> nbformat.NotebookNode:
    notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", [])]
    return notebook


def _as_html(data: dict[str, str]) -> str:
    if "image/png" in data:
        return f'<img alt="A figure of the lesson" src="data:image/png;base64,{data["image/png"]}">'
    return data.get("text/html") or _MARKDOWN.render(data.get("text/markdown", ""))
