"""The public names, which docs/api.md lists. The tests and the book both read them from there."""

import inspect
import pkgutil
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

_PAGE = Path(__file__).parents[1] / "docs" / "api.md"
LISTED = {
    home: re.findall(r"`(\w+)`", row)
    for home, row in re.findall(r"(?m)^\| `([\w.]+)` \|(.*)", _PAGE.read_text(encoding="utf-8"))
}
# Users get these from a function, and need never import them.
RESULT_CLASSES = [
    "cod_lib.core.bounds.Bound",
    "cod_lib.measures.significance.MeanRanks",
    "cod_lib.paper.printed.Agreement",
    "cod_lib.toolkit.ranking.comparing.Leaderboard",
    "cod_lib.toolkit.similarity.alike.Likeness",
]


def public_members(path: str) -> list[str]:
    """A class's methods and properties: those that are listed, or else all that we wrote."""
    kind = pkgutil.resolve_name(path)
    listed = (names for home, names in LISTED.items() if pkgutil.resolve_name(home) is kind)
    ours = [base for base in kind.__mro__ if base.__module__.startswith("cod_lib")]
    has_own_few = issubclass(kind, pkgutil.resolve_name("cod_lib.learners._base.TabularClassifier"))
    # A result's numbers may be in a base class beside it.
    package = kind.__module__.rpartition(".")[0]
    near = [base for base in ours if base.__module__.rpartition(".")[0] == package]
    every = dict.fromkeys(name for base in near for name in vars(base))
    usual = ["fit", "predict", "predict_proba"] if has_own_few else list(every)
    return [
        name
        for name in next(listed, usual)
        if not name.startswith("_") and any(_is_code(vars(base).get(name), name) for base in ours)
    ]


def documented() -> Iterator[str]:
    """The full path of every public function, class, method and property."""
    modules = [home for home in LISTED if inspect.ismodule(pkgutil.resolve_name(home))]
    for path in [*(f"{home}.{name}" for home in modules for name in LISTED[home]), *RESULT_CLASSES]:
        found = pkgutil.resolve_name(path)
        if inspect.isfunction(found) or inspect.isclass(found):
            yield path
        if inspect.isclass(found):
            yield from (f"{path}.{name}" for name in public_members(path))


def _is_code(member: Any, name: str) -> bool:
    is_method = inspect.isfunction(member) and member.__name__ == name  # not a field's default
    return is_method or isinstance(member, property | cached_property)
