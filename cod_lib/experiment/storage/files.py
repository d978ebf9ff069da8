"""Write files that a later step can trust, under names that are safe anywhere."""

import hashlib
import json
import re
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cod_lib.core.errors import InputError


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Turn a full disk or an unwritable folder into a message."""
    try:
        yield
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Correct that, or choose another output folder."
        ) from None


def write_atomically(path: Path, content: bytes) -> None:
    """Leave either the old file or the whole new one, whenever the program is stopped."""
    temporary = path.with_name(f".{uuid.uuid4().hex}.tmp")
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            temporary.write_bytes(content)
            temporary.replace(path)
        finally:
            temporary.unlink(missing_ok=True)


def write_json(path: Path, content: Any) -> None:
    text = json.dumps(content, indent=2, ensure_ascii=False, default=_as_plain_python)
    write_atomically(path, f"{text}\n".encode())


def _as_plain_python(value: object) -> object:
    """For what JSON cannot hold: NumPy's numbers and arrays, and such things as paths."""
    return value.tolist() if hasattr(value, "tolist") else str(value)


def read_versioned_json(path: Path, newest_format: int, **kinds: type) -> dict[str, Any]:
    """One of our JSON files, unless it is damaged or from a later release.

    `kinds` gives the type of each key that it may have.
    """
    try:
        content = json.loads(path.read_bytes())
        too_new = content["format_version"] > newest_format
        if not too_new and not all(
            isinstance(content.get(k, kind()), kind) for k, kind in kinds.items()
        ):
            raise TypeError
    except (ValueError, KeyError, TypeError):
        raise InputError(
            f"{path} is damaged or was not written by cod-lib. "
            "Move it away, or choose another output folder."
        ) from None
    if too_new:
        raise InputError(
            f"{path} has format {content['format_version']}, and this cod-lib reads up to "
            f"{newest_format}. Upgrade cod-lib, or choose another output folder."
        )
    return content


def safe_name(name: str) -> str:
    """`name` as one part of a path. A name that had to change gets a hash, to stay distinct."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    if plain and plain == name:
        return name
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Safe names that differ even on a disk that ignores case."""
    taken: dict[str, str] = {}
    for name in names:
        safe = safe_name(f"{name}." if safe_name(name).lower() in taken else name)
        taken[safe.lower()] = safe
    return list(taken.values())
