"""Tell when an algorithm has changed, so that the store never serves a stale result."""

import ast
import hashlib
import json
import os
import sys
import uuid
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib import import_module, metadata
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from types import CellType, CodeType, FunctionType, MethodType, ModuleType
from typing import Any
from urllib.parse import urlparse
from urllib.request import url2pathname

import joblib
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator

# Our code between a task and a stored result.
_FITTING = [
    "core/folds.py",
    "experiment/fitting/group_folds.py",
    "experiment/fitting/splits.py",
    "experiment/fitting/job.py",
    "experiment/fitting/collectors.py",
    "experiment/models/input_attempts.py",
    "experiment/models/preprocessing.py",
]

# What Python and scikit-learn add to a class by themselves.
_INCIDENTAL = {"__doc__", "__dict__", "__weakref__", "__firstlineno__", "__slotnames__"}

_IMPORTS = (ast.Import, ast.ImportFrom)
_USUAL_PLACES = {"site-packages", "dist-packages"}
_CODE = (".py", ".so", ".pyd")


def fingerprint(estimator: BaseEstimator) -> str:
    """A digest of the estimator's parameters, of its code, and of the code that this uses."""
    return digest(_describe(estimator, (), {}, cache(module_version)))


def libraries_of(parts: Iterable[object]) -> dict[str, str]:
    """The version of each released package that these models come from."""
    tops = {type(part).__module__.partition(".")[0] for part in parts if hasattr(part, "fit")}
    return {t: installed_version(t) for t in tops if _is_library(t) and not is_unreleased(t)}


def installed_version(package: str) -> str:
    import_module(package)
    return _release(package)


def fitting_code_digest() -> str:
    """A digest of our code between a task and a stored result, wherever its files may move."""
    package = Path(__file__).parents[1]
    return digest([read_source((package / file).read_bytes(), "cod_lib")[0] for file in _FITTING])


def _describe(value: Any, within: tuple[int, ...], seen: dict[int, Any], version: Callable) -> Any:
    """`seen` has the classes and functions so far, so that each is described only once."""
    if isinstance(value, str | Path) and os.path.isfile(value):  # noqa: PTH113 (any text is safe)
        status = Path(value).stat()  # the model may read that file
        return [str(value), status.st_size, status.st_mtime_ns]
    if value is None or isinstance(value, bool | int | float | str | bytes):
        return repr(value)
    if id(value) in within:
        return "itself"
    describe = partial(_describe, within=(*within, id(value)), seen=seen, version=version)
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(describe, value)]
    if isinstance(value, set | frozenset):  # whose order must not matter
        return sorted(digest(describe(item, seen=dict(seen))) for item in value)
    if isinstance(value, dict):
        return {repr(key): describe(item) for key, item in value.items()}
    if isinstance(value, ModuleType):
        return version(value.__name__)
    if isinstance(value, type | FunctionType):
        if id(value) in seen:
            return seen[id(value)][0]
        seen[id(value)] = len(seen), value
        # Ours and installed code are what their files say. A notebook's cell has no file.
        home = value.__module__ or "__main__"
        parts = _definition(value) if _is_users(home) or "<" in value.__qualname__ else None
        return [value.__qualname__, version(home), describe(parts)]
    # A frozen estimator is not fitted again, so what it has learned counts too.
    if (parts := _definition(value)) and not isinstance(value, FrozenEstimator):
        return [describe(type(value)), describe(parts)]
    try:
        return [describe(type(value)), joblib.hash(value)]
    except Exception:  # what cannot be compared counts as changed
        return uuid.uuid4().hex


def _definition(value: Any) -> Any:
    """What decides how a piece of code or an estimator behaves."""
    if isinstance(value, type):
        return [value.__bases__, {k: v for k, v in vars(value).items() if _is_written(k, v)}]
    if isinstance(value, FunctionType):
        names = sorted(set(_names_in(value.__code__)))
        used = {name: value.__globals__[name] for name in names if name in value.__globals__}
        imported = [module_version(name) for name in names if name not in used and _user_file(name)]
        enclosed = [cell.cell_contents for cell in value.__closure__ or () if cell != CellType()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, used, imported, enclosed]
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, MethodType):
        return [value.__func__, value.__self__]
    if isinstance(value, partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, property | cached_property):
        return [value.fget if isinstance(value, property) else value.func]
    if hasattr(value, "get_params"):
        return [value.get_params(deep=False), getattr(value, "_sklearn_output_config", None)]
    return [value.__wrapped__] if hasattr(value, "__wrapped__") else None


def _is_written(name: str, member: Any) -> bool:
    return name not in _INCIDENTAL and type(member).__name__ not in ("RequestMethod", "_abc_data")


def _names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_in(constant)


def module_version(name: str) -> str:
    """An installed package's version, or a digest of a source file and of those that it imports.

    Comments, docstrings and layout do not count, nor where in cod_lib our own code lives.
    """
    if _is_library(top := name.partition(".")[0]):
        return f"{name} {_library_version(top)}"
    sources, waiting, seen = [], {name}, set()
    while waiting:
        module = waiting.pop()
        seen.add(module)
        if file := _user_file(module):
            package = module if file.stem == "__init__" else module.rpartition(".")[0]
            code, imports = read_source(file.read_bytes(), package)
            sources.append(["" if _is_in_cod_lib(module) else module, code])
            waiting |= set(imports) - seen
    editable = filter(_is_editable, {module.partition(".")[0] for module in seen})
    return digest(sorted(sources), {package: _library_version(package) for package in editable})


def _is_in_cod_lib(module: str) -> bool:
    return module.partition(".")[0] == "cod_lib"


def _is_users(module: str) -> bool:
    return not _is_in_cod_lib(module) and not _is_library(module.partition(".")[0])


def is_unreleased(module: str) -> bool:
    """Whether it is the user's own or an editable install, which other machines may lack."""
    return _is_users(module) or _is_editable(module.partition(".")[0])


def _user_file(name: str) -> Path | None:
    """The source of one of our modules or the user's own, found without importing it."""
    top, *inner = name.split(".")
    if name in ("__main__", "cod_lib") or _is_library(top):
        return None
    spec = _find(top)
    for part in inner:
        folders = spec and spec.submodule_search_locations
        spec = PathFinder.find_spec(part, list(folders)) if folders else None
    return Path(spec.origin) if spec and spec.origin and spec.origin.endswith(".py") else None


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def read_source(source: bytes, package: str) -> tuple[str, list[str]]:
    """A file's digest, and whatever it imports that may be a module.

    In our own files, import lines count only through the package that each name comes from, so
    that moving code within cod_lib makes nobody fit again. In a user's files they count in full,
    since importing a module may change another.
    """
    tree, modules, origins = ast.parse(source), list[str](), {}
    for node in ast.walk(tree):
        if isinstance(node, _IMPORTS):
            home = ""
            with suppress(ImportError):
                if isinstance(node, ast.ImportFrom):
                    home = resolve_name("." * node.level + (node.module or ""), package)
            for alias in node.names:
                path = f"{home}.{alias.name}".lstrip(".")
                modules += filter(None, [home, path])
                is_ours = path.startswith("cod_lib.")
                origins[alias.asname or alias.name] = alias.name if is_ours else path
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef):
            del node.body[: bool(ast.get_docstring(node))]
    if not _is_in_cod_lib(package):
        return digest(_syntax(tree, skip=())), modules
    return digest(_syntax(tree, skip=_IMPORTS), origins), modules


def _syntax(node: object, skip: tuple[type, ...]) -> object:
    """The tree without its empty fields, of which each Python release has more."""
    if isinstance(node, ast.AST):
        fields = {name: _syntax(value, skip) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {k: v for k, v in fields.items() if v not in ("None", [])}]
    if isinstance(node, list):
        return [_syntax(item, skip) for item in node if not isinstance(item, skip)]
    return repr(node)


def _find(top: str) -> ModuleSpec | None:
    """A top-level module, found without importing it."""
    return getattr(sys.modules.get(top), "__spec__", None) or PathFinder.find_spec(top)


def _is_library(top: str) -> bool:
    """False for code of ours or the user's."""
    if top in ("cod_lib", "__main__"):
        return False
    if top in sys.stdlib_module_names or (home := _home(top)) is None:
        return True
    return bool(_USUAL_PLACES & set(home.parts)) or _is_listed_beside(home) or _is_editable(top)


def _library_version(top: str) -> str:
    """What stands for all of a library's code."""
    if not ((home := _home(top)) and _is_editable(top)):
        return _release(top)
    # Its version does not move with an edit, so this stands in, with no file being opened.
    packages = {home, *(marker.parent for marker in home.parent.glob("*/__init__.py"))}
    files = [f.stat() for package in packages for f in package.rglob("*") if f.suffix in _CODE]
    return f"{_release(top)} {len(files)} {sum(f.st_mtime_ns + f.st_size for f in files)}"


def _is_editable(top: str) -> bool:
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
    spec = _find(top)
    place = spec and next(iter(spec.submodule_search_locations or []), spec.origin)
    return Path(place).resolve() if place and Path(place).exists() else None


@cache
def _release(top: str) -> str:
    if top in sys.stdlib_module_names:
        return ""
    if hasattr(sys.modules.get(top), "__version__"):
        return str(sys.modules[top].__version__)
    distributions = metadata.packages_distributions().get(top, [])
    return " ".join(map(metadata.version, sorted(set(distributions))))


def _is_listed_beside(home: Path) -> bool:
    """As after `pip install --target`."""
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
