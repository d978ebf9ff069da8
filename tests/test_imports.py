"""What the package may import. `lint-imports` checks the order of its own parts."""

import ast
import inspect
import pkgutil
import re
import sys
import tomllib
from importlib.metadata import packages_distributions

import nbformat
import networkx as nx

from tests.builders import ROOT

PACKAGE = sorted((ROOT / "cod_lib").rglob("*.py"))
NOTEBOOKS = sorted((ROOT / "notebooks").glob("*.ipynb"))
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
# Needed, though nothing of ours imports them.
RUN_BY_USERS = {"jupyterlab"}


def imports(files):
    """The full path of everything that they import, but for Python's own library."""
    found = set()
    for file in files:
        if file.suffix == ".ipynb":
            cells = nbformat.read(file, as_version=4).cells
            code = "\n".join(cell.source for cell in cells if cell.cell_type == "code")
        else:
            code = file.read_text()
        for node in ast.walk(ast.parse(code)):
            if isinstance(node, ast.Import):
                found |= {alias.name for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                found |= {f"{node.module}.{alias.name}" for alias in node.names}
    return {path for path in found if path.partition(".")[0] not in sys.stdlib_module_names}


def normalised(name):
    return re.match(r"[\w-]+", name)[0].lower().replace("_", "-")


def test_the_core_imports_only_numpy_pandas_scipy_and_itself():
    allowed = ("numpy.", "pandas.", "scipy.", "lazy_loader.", "cod_lib.core.")
    found = imports((ROOT / "cod_lib/core").glob("*.py"))
    assert [path for path in found if not f"{path}.".startswith(allowed)] == []


def test_the_dependencies_are_just_those_that_are_imported():
    provided_by = packages_distributions()
    tops = {path.partition(".")[0] for path in imports([*PACKAGE, *NOTEBOOKS])} - {"cod_lib"}
    imported = {normalised(provided_by[top][0]) for top in tops}
    declared = [*PROJECT["dependencies"], *PROJECT["optional-dependencies"]["dask"]]
    assert imported | RUN_BY_USERS == set(map(normalised, declared))


def test_nothing_private_is_imported_from_another_library():
    theirs = [path for path in imports([*PACKAGE, *NOTEBOOKS]) if not path.startswith("cod_lib")]
    assert [path for path in theirs if "._" in path] == []


def test_the_notebooks_of_the_papers_experiment_import_nothing_from_the_toolkit():
    """Nor can what they do import, which is above the toolkit in the contract of layers."""
    found = [path for path in imports(NOTEBOOKS[1:5]) if path.startswith("cod_lib")]
    homes = {inspect.getmodule(pkgutil.resolve_name(path)) for path in found}
    assert [home for home in homes if "toolkit" in home.__name__] == []


def test_no_modules_import_each_other_in_a_cycle():
    """Imports inside functions count too, and those for type checking, and the lazy packages'."""
    files = [*PACKAGE, *(ROOT / "cod_lib").rglob("*.pyi")]
    names = {
        file: ".".join(file.relative_to(ROOT).with_suffix("").parts).removesuffix(".__init__")
        for file in files
    }
    graph = nx.DiGraph()
    for file, name in names.items():
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                home = f"{name}.{node.module or ''}".rstrip(".") if node.level else node.module
                for alias in node.names:
                    path = f"{home}.{alias.name}"
                    if path != "cod_lib.__version__":
                        graph.add_edge(name, path if path in names.values() else home)
    assert graph.has_edge("cod_lib.comparing", "cod_lib.experiment.run")
    assert next(nx.simple_cycles(graph), None) is None
