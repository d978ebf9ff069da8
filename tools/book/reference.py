"""The API reference: a page per module, which Sphinx fills from the docstrings."""

import inspect
import pkgutil
from pathlib import Path

from tools.public_names import LISTED, RESULT_CLASSES, public_members


def write_pages(source: Path) -> list[str]:
    """Write them under `source`, and return their names."""
    modules = {
        home: [f"{home}.{name}" for name in names]
        for home, names in LISTED.items()
        if inspect.ismodule(pkgutil.resolve_name(home))
    }
    (source / "reference").mkdir()
    first_paths: dict[int, str] = {}
    for title, paths in (modules | {"Other result objects": RESULT_CLASSES}).items():
        parts = [f"{title}\n{'=' * len(title)}"]
        for path in paths:
            found = pkgutil.resolve_name(path)
            if (first := first_paths.setdefault(id(found), path)) != path:
                parts.append(f"``{path}`` is :py:obj:`{first}`.")
            elif inspect.isclass(found):
                members = [f"   .. auto{_kind(found, n)}:: {n}" for n in public_members(path)]
                parts += [f".. autoclass:: {path}", *members]
            elif inspect.isfunction(found):
                parts.append(f".. autofunction:: {path}")
        page = source / "reference" / f"{title.replace(' ', '_')}.rst"
        page.write_text("\n\n".join(parts) + "\n", encoding="utf-8")
    return [f"reference/{title.replace(' ', '_')}" for title in [*modules, "Other result objects"]]


def _kind(owner: type, member: str) -> str:
    return "method" if inspect.isfunction(getattr(owner, member)) else "property"
