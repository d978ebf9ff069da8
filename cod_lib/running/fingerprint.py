"""Tell when an algorithm has changed, so that the store never serves a stale result."""

import ast
import hashlib
import json
import sys
import uuid
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import joblib

_LEARNERS = "cod_lib.learners."


def digest(*parts: Any) -> str:
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def fingerprint(estimator: Any) -> str:
    """A digest of the estimator's class, code and parameters."""
    return digest(_describe(estimator))


def _describe(value: Any) -> Any:
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list | tuple):
        return [_describe(item) for item in value]
    if isinstance(value, dict):
        return {repr(key): _describe(item) for key, item in value.items()}
    if hasattr(value, "__qualname__"):  # a class or a function
        return [value.__qualname__, _code_version(value)]
    if hasattr(value, "get_params"):
        return [_describe(type(value)), _describe(value.get_params(deep=False))]
    return joblib.hash(value)


def _code_version(code: Any) -> str:
    module = getattr(code, "__module__", None) or "builtins"
    if module.startswith(_LEARNERS):
        return _learner_version(module)
    package = module.partition(".")[0]
    if package in ("sklearn", "numpy", "scipy", "builtins"):
        return f"{module} {getattr(sys.modules[package], '__version__', '')}"
    # Nothing tells us whether other code has changed, so its results are never reused.
    return uuid.uuid4().hex


@cache
def _learner_version(module: str) -> str:
    """A digest of a learner's module and of the modules beside it that it imports.

    Comments, docstrings and layout do not count.
    """
    spec = find_spec(module)
    assert spec is not None
    tree = ast.parse(Path(str(spec.origin)).read_bytes())
    imported = set()
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and (node.module or "").startswith(_LEARNERS):
            imported.add(str(node.module))
        if isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(
            node
        ):
            del node.body[0]
    return digest(_syntax(tree), sorted(map(_learner_version, imported)))


def _syntax(node: Any) -> Any:
    """The tree without its empty fields, of which each Python release has more."""
    if isinstance(node, ast.AST):
        fields = {name: _syntax(value) for name, value in ast.iter_fields(node) if value != []}
        return [type(node).__name__, {k: v for k, v in fields.items() if v != "None"}]
    return [_syntax(item) for item in node] if isinstance(node, list) else repr(node)
