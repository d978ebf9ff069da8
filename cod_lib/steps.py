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
    package = Path(__file__).parent
    return (
        package / "notebooks" if (package / "notebooks").is_dir() else package.parent / "notebooks"
    )


def declared_parameters(notebook: Path) -> set[str]:
    """papermill's own inspection misses a parameter whose comment holds an equals sign."""
    try:
        tagged = [c for c in _cells(notebook) if "parameters" in c["metadata"].get("tags", [])]
        return {name for cell in tagged for name in assigned_names("".join(cell["source"]))}
    except SyntaxError as error:
        raise InputError(f"The parameters of {notebook} cannot be read: {error}") from None


def declared_outputs(notebook: Path) -> list[str]:
    """Patterns for the files that it saves, as far as its code names them."""
    code = "\n".join("".join(cell["source"]) for cell in _cells(notebook))
    saved = re.findall(r"""\.save_(table|figure|page)\(\s*f?["']([\w-]+)(["'{])""", code)
    return [
        form.format(name + "*" * (end == "{")) for kind, name, end in saved for form in _SAVED[kind]
    ]


def _cells(notebook: Path) -> list[dict[str, Any]]:
    """As plain JSON: importing nbformat takes seconds, which a refusal should not wait for."""
    try:
        return [c for c in json.loads(notebook.read_bytes())["cells"] if c["cell_type"] == "code"]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{notebook} cannot be read as a notebook: {error}") from None
