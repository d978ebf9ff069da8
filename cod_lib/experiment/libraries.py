"""Tell a library from the user's own code, however it was installed."""

import json
import sys
from collections.abc import Iterator
from functools import cache
from importlib import metadata
from importlib.machinery import ModuleSpec, PathFinder
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

_USUAL_PLACES = {"site-packages", "dist-packages"}
_CODE = (".py", ".so", ".pyd")


def find(top: str) -> ModuleSpec | None:
    """A top-level module, found without importing it."""
    return getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)


def is_library(top: str) -> bool:
    """False for code of ours or the user's."""
    if top in ("cod_lib", "__main__"):
        return False
    if top in sys.stdlib_module_names or (home := _home(top)) is None:
        return True
    return bool(_USUAL_PLACES & set(home.parts)) or _is_listed_beside(home) or is_editable(top)


def library_version(top: str) -> str:
    """What stands for all of a library's code."""
    home = _home(top)
    return f"{_release(top)} {_last_changes(home)}" if home and is_editable(top) else _release(top)


def is_editable(top: str) -> bool:
    """Whether it is a package of an editable install, other than the project being worked in."""
    home = None if top == "cod_lib" else _home(top)
    if home is None or not home.is_dir() or _USUAL_PLACES & set(home.parts):
        return False
    projects = [*_editable_projects(tuple(sys.path))]
    projects += [home.parent] * any(home.parent.glob("*.egg-info"))  # setup.py develop
    around = [project for project in projects if home.is_relative_to(project)]
    return bool(around) and not all(Path.cwd().is_relative_to(project) for project in around)


def _home(top: str) -> Path | None:
    """A package's folder, or a lone module's file."""
    spec = find(top)
    place = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    return Path(place).resolve() if place and Path(place).exists() else None


@cache
def _release(top: str) -> str:
    if top in sys.stdlib_module_names:
        return ""
    if hasattr(sys.modules.get(top), "__version__"):
        return str(sys.modules[top].__version__)
    return " ".join(
        map(metadata.version, sorted({*metadata.packages_distributions().get(top, [])}))
    )


def _is_listed_beside(home: Path) -> bool:
    """As after `pip install `target``."""
    for folder in home.parent.glob("*.dist-info"):
        about = metadata.PathDistribution(folder)
        listed = f"{about.read_text('RECORD') or ''}\n{about.read_text('top_level.txt') or ''}"
        tops = {line.partition(",")[0].partition("/")[0] for line in listed.splitlines()}
        if {home.name, home.stem} & tops and not any(_project_of(about)):
            return True
    return False


@cache
def _editable_projects(path: tuple[str, ...]) -> list[Path]:
    return [p for about in metadata.distributions(path=list(path)) for p in _project_of(about)]


def _project_of(about: metadata.Distribution) -> Iterator[Path]:
    origin = json.loads(about.read_text("direct_url.json") or "{}")
    if origin.get("dir_info", {}).get("editable"):
        yield Path(url2pathname(urlparse(origin["url"]).path)).resolve()


def _last_changes(home: Path) -> str:
    """Its version does not move with an edit, so this stands in, with no file being opened."""
    packages = {home, *(marker.parent for marker in home.parent.glob("*/__init__.py"))}
    files = [file for package in packages for file in package.rglob("*") if file.suffix in _CODE]
    return f"{len(files)} {sum(file.stat().st_mtime_ns + file.stat().st_size for file in files)}"
