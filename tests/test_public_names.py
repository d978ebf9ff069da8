"""Every public name has a full docstring and real types, and its examples work."""

import ast
import doctest
import inspect
import pkgutil
import re

import nbformat
import pandas as pd
import pytest
from numpydoc.validate import validate

from tests.builders import ROOT
from tools.public_names import LISTED, RESULT_CLASSES, documented

# The notebooks call more than the docs list, and their readers press Shift+Tab on those too.
PACKAGES = [".".join(stub.parent.relative_to(ROOT).parts) for stub in ROOT.glob("cod_lib/**/*.pyi")]
MODULES = ["cod_lib.paper.exercises", "cod_lib.paper.lesson_figures", "cod_lib.notebook"]
OFFERED = [
    f"{home}.{name}"
    for home in [*sorted(PACKAGES), *MODULES]
    for name, found in inspect.getmembers(pkgutil.resolve_name(home), callable)
    if name[0] != "_" and (home in PACKAGES or found.__module__ == home)
]
PATHS = list({id(pkgutil.resolve_name(p)): p for p in [*OFFERED, *documented()]}.values())
# We put the summary on the first line, and ask for no extended summary or "See Also".
NOT_ASKED = {"GL01", "GL02", "ES01", "SA01", "EX01"}
WITH_EXAMPLES = [
    path
    for path in PATHS
    if ">>> " in ((found := pkgutil.resolve_name(path)).__doc__ or "")
    and not getattr(found, "__module__", path).startswith("cod_lib.core")
    and not path.startswith("cod_lib.core")
]


@pytest.mark.parametrize("path", PATHS)
def test_a_docstring_passes_numpydocs_validation(path):
    found = pkgutil.resolve_name(path)
    # A property is described as a noun, and has no section for what it returns.
    excused = NOT_ASKED | (set() if callable(found) else {"RT01", "SS05"})
    assert [error for error in validate(path)["errors"] if error[0] not in excused] == []
    if callable(found) and not (inspect.isclass(found) and issubclass(found, BaseException)):
        signature = str(inspect.signature(found))
        assert not re.search(r"(?<!dtype\[typing\.)\bAny\b(?!\]\])", signature)


def called_by_the_first_notebooks():
    for notebook in sorted(ROOT.glob("notebooks/0[0-4]_*.ipynb")):
        cells = nbformat.read(notebook, as_version=4).cells
        tree = ast.parse("\n".join(cell.source for cell in cells if cell.cell_type == "code"))
        homes = {"run": "cod_lib.experiment.Run", "plane": "cod_lib.paper.plane.Plane"}
        homes["world"] = homes["plane"]
        for node in ast.walk(tree):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("cod_lib"):
                homes |= {a.asname or a.name: f"{node.module}.{a.name}" for a in node.names}
        for call in (node for node in ast.walk(tree) if isinstance(node, ast.Call)):
            if (name := re.fullmatch(r"(\w+)(\.\w+)?", ast.unparse(call.func))) and name[
                1
            ] in homes:
                yield homes[name[1]] + (name[2] or "")


def test_what_a_newcomer_meets_first_has_an_example():
    results = ["cod_lib.toolkit.comparison.Comparison", "cod_lib.toolkit.updates.Diff"]
    first = {f"cod_lib.{name}" for name in LISTED["cod_lib"]} | {*called_by_the_first_notebooks()}
    assert {"cod_lib.plots.heatmap", "cod_lib.experiment.Run.save_figure"} < first
    paths = sorted({*first, *results, *RESULT_CLASSES} - {"cod_lib.experiment.PAPER.items"})
    assert [path for path in paths if ">>> " not in pkgutil.resolve_name(path).__doc__] == []


@pytest.mark.filterwarnings("ignore::cod_lib.core.errors.InputWarning")
@pytest.mark.parametrize("path", WITH_EXAMPLES)
def test_an_example_works_as_it_is_typed(path, tmp_path, monkeypatch, in_process):
    """The core's examples are left to pytest's own doctests, which run the private ones too."""
    monkeypatch.chdir(tmp_path)
    text = inspect.getdoc(pkgutil.resolve_name(path))
    example = doctest.DocTestParser().get_doctest(text, {}, path, None, 0)
    runner = doctest.DocTestRunner(optionflags=doctest.NORMALIZE_WHITESPACE)
    with pd.option_context(
        "display.max_colwidth", 50, "display.max_columns", 0
    ):  # `start` sets them
        assert runner.run(example).failed == 0
