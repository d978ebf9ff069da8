"""docs/api.md lists the public names, and each has a docstring and real types."""

import inspect
import pkgutil
import re

import pytest

from cod_lib.toolkit.comparison import Comparison
from tests.builders import ROOT

ROWS = re.findall(r"(?m)^\| `([\w.]+)` \|(.*)", (ROOT / "docs/api.md").read_text())
LISTED = {home: re.findall(r"`(\w+)`", row) for home, row in ROWS}


def callables(home):
    """Those that are listed in a module or a class, and the methods of the classes among them."""
    parent = pkgutil.resolve_name(home)
    for name in LISTED[home]:
        is_field = name in getattr(parent, "__annotations__", {}) or name == "store"
        found = None if is_field and inspect.isclass(parent) else getattr(parent, name)
        if inspect.isclass(found) or inspect.isfunction(found):
            yield found
    if home == "cod_lib":
        yield Comparison
        yield from (f for n, f in vars(Comparison).items() if inspect.isfunction(f) and n[0] != "_")


@pytest.mark.parametrize("home", LISTED)
def test_a_public_name_has_a_docstring_and_no_any_in_its_signature(home):
    for found in callables(home):
        assert found.__doc__, found
        if not (inspect.isclass(found) and issubclass(found, BaseException)):
            assert not re.search(
                r"(?<!dtype\[typing\.)\bAny\b(?!\]\])", str(inspect.signature(found))
            ), found
