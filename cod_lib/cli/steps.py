"""The notebooks of a run, and what can be told from them without executing them."""

import json
import re
from pathlib import Path
from typing import Any

from cod_lib.errors import InputError
from cod_lib.parameters import assigned_names

_SAVED = {
    "table": ["tables/{}.csv"],
    "figure": ["figures/{}.png", "figures/{}.svg"],
    "page": ["figures/{}.html"],
}


def packaged_notebooks() -> Path:
    """The notebooks' folder: inside an installed package, or beside it in a checkout."""
    package = Path(__file__).parents[1]
    return (
        package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    )


def numbered_notebooks(folder: Path) -> list[Path]:
    if not (steps := sorted(folder.glob("[0-9]*.ipynb"))):
        raise InputError(f"{folder} has no numbered notebooks. Make copies with: cod init {folder}")
    return steps


def notebooks_for_imports() -> list[Path]:
    """The import stands in for those that fetch tasks and fit."""
    analyses = [s for s in numbered_notebooks(packaged_notebooks()) if not saves_predictions(s)]
    return [packaged_notebooks() / "import_predictions.ipynb", *analyses]


def saves_predictions(notebook: Path) -> bool:
    """Whether it makes what the others analyse, or the tasks for that."""
    return bool(re.search(r"\.save_(tasks|experiment|predictions)\(", _code(notebook)))


def declared_needs(notebook: Path) -> list[str]:
    """What it passes to `start`. One that declares nothing may still ask for models to compare."""
    if declared := re.search(r"(?m)^start\([^)]*needs=\[([^]]*)]", code := _code(notebook)):
        return [text for _, text in re.findall(r"""(["'])(.+?)\1""", declared[1])]
    return ["two models"] if ".held_out()" in code and not saves_predictions(notebook) else []


def declared_parameters(notebook: Path) -> set[str]:
    """papermill's own inspection misses a parameter whose comment holds an equals sign."""
    try:
        tagged = [c for c in _cells(notebook) if "parameters" in c["metadata"].get("tags", [])]
        return {name for cell in tagged for name in assigned_names("".join(cell["source"]))}
    except SyntaxError as error:
        raise InputError(f"The parameters of {notebook} cannot be read: {error}") from None


def declared_outputs(notebook: Path) -> list[str]:
    """Patterns for the files that it saves, as far as its code names them."""
    code = _code(notebook)
    saved = re.findall(r"""\.save_(table|figure|page)\(\s*f?["']([\w-]+)(["'{])""", code)
    return [
        form.format(name + "*" * (end == "{"))
        for kind, name, end in saved
        for form in _SAVED[kind]
        if end != "{" or kind == "table"  # a user may well keep a boxplots_2.png
    ]


def _code(notebook: Path) -> str:
    return "\n".join("".join(cell["source"]) for cell in _cells(notebook))


def _cells(notebook: Path) -> list[dict[str, Any]]:
    """As plain JSON: importing nbformat takes seconds, which a refusal should not wait for."""
    try:
        return [c for c in json.loads(notebook.read_bytes())["cells"] if c["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{notebook} cannot be read as a notebook: {error}") from None
