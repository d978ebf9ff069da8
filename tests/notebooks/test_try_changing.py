"""Every "Try changing" is carried out to the letter.

A suggestion is written "`old code` to `new code`". Each is tried alone, on a small run.
"""

import re
import shutil

import matplotlib as mpl
import nbformat
import pandas as pd
import pytest

from cod_lib import compare, notebook
from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.storage.folder import TrackedFolder

pytestmark = [
    pytest.mark.xdist_group("try_changing"),
    pytest.mark.filterwarnings("ignore::cod_lib.core.errors.InputWarning"),
]
NOTEBOOKS = {
    path.stem: nbformat.read(path, as_version=4).cells
    for path in sorted(packaged_notebooks().glob("[0-9]*.ipynb"))
}
PARAGRAPHS = [
    (name, paragraph)
    for name, cells in NOTEBOOKS.items()
    for cell in cells
    for paragraph in cell.source.split("\n\n")
    if "Try changing" in paragraph
]
CHANGE = re.compile(r"`([^`]+)` to `([^`]+)`")
# Only to keep the test quick, and unless the suggestion is about the same parameter.
QUICK = {"repeats": 1, "algorithms": ["NB", "wJ48"], "tasks": ["iris", "zoo"], "draws": 200}


@pytest.fixture(scope="module")
def small_run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("try")
    models = ["NB", "NBi", "DTg", "MLP", "wJ48", "CART"]
    tasks = ["sthear", "iris", "lymph", "wine", "zoo", "haberman", "hayes_roth"]
    compare(tasks, models, repeats=1, jobs=1, out=folder)
    return folder


def test_every_notebook_has_suggestions_and_each_can_be_followed():
    assert {name for name, _ in PARAGRAPHS} == set(NOTEBOOKS)
    for name, paragraph in PARAGRAPHS:
        asked = re.findall(r"Try changing\*\*|\bchange `", paragraph)
        assert len(asked) == len(CHANGE.findall(paragraph)), name


@pytest.mark.parametrize(
    ("name", "old", "new"),
    [(name, *change) for name, paragraph in PARAGRAPHS for change in CHANGE.findall(paragraph)],
)
def test_a_suggestion_works(name, old, new, small_run, tmp_path, in_process, monkeypatch, capsys):
    code = [cell for cell in NOTEBOOKS[name] if cell.cell_type == "code"]
    edited = [cell for cell in code if old in cell.source]
    assert edited, "The suggestion quotes code that the notebook lacks."
    monkeypatch.setattr(TrackedFolder, "save_figure", lambda *_, **__: None)  # drawn, not rendered
    monkeypatch.setattr(TrackedFolder, "save_page", lambda *_, **__: None)
    out, variables, reached = shutil.copytree(small_run, tmp_path / "out"), {"display": print}, []
    with mpl.rc_context(), pd.option_context("display.max_colwidth", 50, "display.max_columns", 0):
        try:
            for cell in code:
                exec(cell.source.replace(old, new), variables)
                reached.append(cell)
                if "parameters" in cell.metadata.get("tags", []):
                    quick = {k: v for k, v in QUICK.items() if not new.startswith(f"{k} =")}
                    variables |= {"out": out, **quick}
        except notebook._StopError:  # what follows is for the paper's own run
            pass
    assert edited[-1] in reached
    assert "✗" not in capsys.readouterr().out
