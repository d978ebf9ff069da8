"""Gather the docs and the executed notebooks into one folder, with links that work there.

The docs stay plain Markdown. docs/index.md is the table of contents: each of its `##` headings
is a part of the book, and the links that begin the items under it are that part's pages.
"""

import base64
import re
import shutil
from functools import partial
from pathlib import Path

import nbformat
import plotly.io

from cod_lib.storage.figures import PLOTLY_CONFIG

ROOT = Path(__file__).parents[2]
_LINK = re.compile(r"(!?)\[([^\]]*)\]\((?!https?:|#)([^)#]+)(#[^)]*)?\)")
_BUILT = "../build/book/"  # how the docs link to what only the built book has
_PLOTLY = "application/vnd.plotly.v1+json"


def gather(source: Path, extra: Path, reference_pages: list[str]) -> None:
    waiting, done = [ROOT / "docs" / "index.md"], set()
    while waiting:
        if (page := waiting.pop()) in done:
            continue
        done.add(page)
        if page.suffix == ".ipynb":
            _add_notebook(page, source, extra)
            continue
        text = _LINK.sub(partial(_relink, page, source, waiting), page.read_text(encoding="utf-8"))
        if page.name == "index.md":
            text += _contents(text, reference_pages)
        elif page.parent != ROOT / "docs":
            text = f"---\norphan: true\n---\n{text}"
        (source / _place(page)).write_text(text, encoding="utf-8")


def _place(file: Path) -> str:
    """Where a file of the repository goes. Notebooks link to each other, so they share a folder."""
    if file.suffix == ".ipynb":
        return f"notebooks/{file.name}"
    flat = "_".join(file.relative_to(ROOT).parts).removeprefix("docs_")
    return flat if file.suffix == ".md" else f"files/{file.relative_to(ROOT).as_posix()}"


def _relink(page: Path, source: Path, waiting: list[Path], link: re.Match) -> str:
    image, words, target, anchor = link.groups("")
    if target.startswith(_BUILT) and target.endswith(".ipynb"):  # a browser would show its JSON
        name = target.removeprefix(_BUILT)
        content = base64.b64encode((source / "_extra" / name).read_bytes()).decode()
        link_to = f"data:application/octet-stream;base64,{content}"
        return f'<a download="{name}" href="{link_to}">{words}</a>'
    if target.startswith(_BUILT):
        return f'<a href="{target.removeprefix(_BUILT)}">{words}</a>'
    file = (page.parent / target).resolve()
    if file.suffix in (".md", ".ipynb"):
        waiting.append(file)
    else:
        (copy := source / _place(file)).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(file, copy)
    return f"{image}[{words}]({_place(file)}{anchor})"


def _contents(index: str, reference_pages: list[str]) -> str:
    parts = {
        title: re.findall(r"(?m)^- \[[^\]]*\]\(([^)]+)\)", items)
        for title, items in re.findall(r"(?ms)^## (.*?)$(.*?)(?=^## |\Z)", index)
    }
    return "".join(
        f"\n```{{toctree}}\n:hidden:\n:caption: {title}\n\n" + "\n".join(pages) + "\n```\n"
        for title, pages in (parts | {"API reference": reference_pages}).items()
        if pages
    )


def read_executed(path: Path) -> nbformat.NotebookNode:
    """Without the cell that papermill added."""
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [
        c for c in notebook.cells if "injected-parameters" not in c.metadata.get("tags", [])
    ]
    return notebook


def _add_notebook(path: Path, source: Path, extra: Path) -> None:
    notebook = read_executed(path)
    for shown in (shown for cell in notebook.cells for shown in cell.get("outputs", [])):
        if figure := shown.get("data", {}).get(_PLOTLY):  # which would fetch plotly.js
            name = f"{path.stem}_3d.html"
            plotly.io.write_html(figure, extra / name, config=PLOTLY_CONFIG, validate=False)
            frame = f'<iframe src="../{name}" title="The map in three dimensions"></iframe>'
            shown["data"] = {"text/html": frame}
    (source / "notebooks").mkdir(exist_ok=True)
    nbformat.write(notebook, source / _place(path))
