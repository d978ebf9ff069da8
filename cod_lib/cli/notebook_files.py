"""The notebooks of a run, and what their code tells without being executed."""

import json
import re
from pathlib import Path

from cod_lib.core import InputError
from cod_lib.reading.parameters import assigned_names

LESSON = "00_what_is_cod"
_SAVED_AS = {"table": ["tables/{}.csv"], "figure": ["figures/{}.png", "figures/{}.svg"]}
_SAVED_AS["page"] = ["figures/{}.html"]


class Notebook:
    """It is read as plain JSON, since a refusal should not wait seconds to import nbformat."""

    def __init__(self, path: Path) -> None:
        self.path, self.stem = path, path.stem
        try:
            cells = [c for c in json.loads(path.read_bytes())["cells"] if c["cell_type"] == "code"]
            tagged = [cell for cell in cells if "parameters" in cell["metadata"].get("tags", [])]
            # papermill's own inspection misses a parameter whose comment holds an equals sign.
            self.parameters = {
                n for cell in tagged for n in assigned_names("".join(cell["source"]))
            }
            self._code = "\n".join("".join(cell["source"]) for cell in cells)
        except (ValueError, KeyError, TypeError, SyntaxError) as error:
            raise InputError(f"{path} cannot be read as a notebook: {error}") from None

    @property
    def needs(self) -> list[str]:
        """Those that it names to `start`, which marks it as an analysis of predictions."""
        call = re.search(r"^start\([^()]*needs=\[(.*?)\]", self._code, re.MULTILINE | re.DOTALL)
        return [need for _, need in re.findall(r"""(["'])(.+?)\1""", call[1] if call else "")]

    @property
    def outputs(self) -> list[str]:
        """The files that it names, so that a user's file in the way is found before the work."""
        calls = re.findall(r'\.save_(table|figure|page)\(\s*"(\w+)"', self._code)
        return [path.format(name) for kind, name in calls for path in _SAVED_AS[kind]]


def packaged_notebooks() -> Path:
    """The notebooks' folder: inside an installed package, or beside it in a checkout."""
    inside = Path(__file__).parents[1] / "notebooks"
    return inside if inside.is_dir() else inside.parents[1] / "notebooks"


def numbered_notebooks(folder: Path) -> list[Notebook]:
    """In their order, but with the lesson last: whether it applies depends on the predictions."""
    if not (paths := sorted(folder.glob("[0-9]*.ipynb"), key=lambda p: (p.stem == LESSON, p))):
        raise InputError(f"{folder} has no numbered notebooks. Make copies with: cod init {folder}")
    return list(map(Notebook, paths))
