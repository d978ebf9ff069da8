"""Make sense of parameters that papermill passes on without looking at them."""

import ast
import os
import re
from collections.abc import Iterable
from pathlib import Path

from cod_lib.core import InputError

Names = str | Path | Iterable[str | Path]  # one name, or several


def as_names(value: Names) -> list[str]:
    """A list of names, also from the single string that `papermill -p` makes of a list."""
    if isinstance(value, str):
        return [value] if os.path.isfile(value) else _split(value)  # noqa: PTH113 (any text is safe)
    names = list(value) if isinstance(value, Iterable) else [value]
    for name in names:
        if not isinstance(name, str | Path):
            raise InputError(f"Expected a name, but got {name!r}. Put the name in quotes.")
    return [str(name) for name in names]


def as_list(value: object) -> list[str]:
    """Names of columns. These may hold spaces, so a string is split only if it is in brackets."""
    if isinstance(value, str):
        return _split(value, separators=",") if value.startswith("[") else [value]
    if value is None:
        return []
    return [str(name) for name in (value if isinstance(value, Iterable) else [value])]


def _split(text: str, separators: str = ", \t\n") -> list[str]:
    """Split at separators, but not within the parentheses of a model's parameters."""
    text = text.strip()
    if text[:1] + text[-1:] in ("[]", "()"):
        text = text[1:-1]
    parts, depth = [""], 0
    for character in text:
        depth += (character == "(") - (character == ")")
        if character in separators and depth == 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip(" '\"") for part in parts if part.strip()]


def assigned_names(code: str) -> list[str]:
    nodes = ast.walk(ast.parse(code))
    return [n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)]


def split_renaming(rule: str) -> tuple[str, str]:
    """The two sides of OLD=NEW. In <=50K=0 and 0=<=50K, a sign after < or > belongs to a label."""
    return next(iter(re.findall(r"(?s)\A(.*[^<>])=(.*)", rule)), ("", ""))


def in_query(column: str) -> str:
    """A column's name as a pandas query has it."""
    return column if column.isidentifier() else f"`{column}`"
