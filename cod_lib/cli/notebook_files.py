"""The notebooks of a run, and what can be told from them without executing them.

Under the key `cod_lib`, each of ours has two lists in its metadata. `needs` repeats what it passes
to `start`, so that no kernel is started in vain. `saves` names the files that it writes, so that a
user's file in the way is found before the work begins. A user's own notebook needs neither.
"""

import json
from pathlib import Path
from typing import Any

from cod_lib.core.errors import InputError
from cod_lib.reading.parameters import assigned_names

LESSON = "00_what_is_cod"
MAKING_PREDICTIONS = ("01_fetch_tasks", "02_cross_validate", "import_predictions")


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


def declared_parameters(notebook: Path) -> set[str]:
    """papermill's own inspection misses a parameter whose comment holds an equals sign."""
    try:
        tagged = [
            c for c in _read(notebook)["cells"] if "parameters" in c["metadata"].get("tags", [])
        ]
        return {name for cell in tagged for name in assigned_names("".join(cell["source"]))}
    except SyntaxError as error:
        raise InputError(f"The parameters of {notebook} cannot be read: {error}") from None


def declared_needs(notebook: Path) -> list[str]:
    return _read(notebook)["metadata"].get("cod_lib", {}).get("needs", [])


def declared_outputs(notebook: Path) -> list[str]:
    """Patterns for the files that it saves, relative to the run's folder."""
    return _read(notebook)["metadata"].get("cod_lib", {}).get("saves", [])


def notebooks_for_imports() -> list[Path]:
    """The import stands in for those that fetch tasks and fit."""
    numbered = numbered_notebooks(packaged_notebooks())
    analyses = [notebook for notebook in numbered if notebook.stem not in MAKING_PREDICTIONS]
    return [packaged_notebooks() / "import_predictions.ipynb", *analyses]


def _read(notebook: Path) -> dict[str, Any]:
    """As plain JSON: importing nbformat takes seconds, which a refusal should not wait for."""
    try:
        content = json.loads(notebook.read_bytes())
        cells = [cell for cell in content["cells"] if cell["cell_type"] == "code"]
        return {"cells": cells, "metadata": content.get("metadata", {})}
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{notebook} cannot be read as a notebook: {error}") from None
