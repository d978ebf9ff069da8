"""Digests of source code that change with what it does, and not with how it is written."""

import ast
import hashlib
import json
from contextlib import suppress
from functools import cache
from importlib.util import resolve_name

_IMPORTS = (ast.Import, ast.ImportFrom)


def digest(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


@cache
def read_source(source: bytes, package: str) -> tuple[str, list[str]]:
    """A file's digest, and whatever it imports that may be a module.

    In our own files, import lines count only through the package that each name in use comes
    from, so that moving code within cod_lib makes nobody fit again. In a user's files they count
    in full, since importing a module may change another.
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
    if package.partition(".")[0] != "cod_lib":
        return digest(_syntax(tree, skip=())), modules
    used = {node.id for node in ast.walk(tree) if isinstance(node, ast.Name)}
    in_use = {name: origin for name, origin in origins.items() if name in used}
    return digest(_syntax(tree, skip=_IMPORTS), in_use), modules


def _syntax(node: object, skip: tuple[type, ...]) -> object:
    """The tree without its empty fields, of which each Python release has more."""
    if isinstance(node, ast.AST):
        fields = {name: _syntax(value, skip) for name, value in ast.iter_fields(node)}
        return [type(node).__name__, {k: v for k, v in fields.items() if v not in ("None", [])}]
    if isinstance(node, list):
        return [_syntax(item, skip) for item in node if not isinstance(item, skip)]
    return repr(node)
