"""Write files that a later step can trust, under names that are safe anywhere."""

import hashlib
import io
import json
import os
import re
import uuid
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.core import InputError

FORMAT_VERSION = 2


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
    text = json.dumps(content, indent=2, ensure_ascii=False, default=str)
    write_atomically(path, f"{text}\n".encode())


def read_versioned_json(path: Path, kinds: Mapping[str, type]) -> dict[str, Any]:
    """One of our JSON files, if it is there, unless it is damaged or from a later release.

    `kinds` gives the type of each key that it may have.
    """
    if not path.exists():
        return {}
    problem = "is damaged or was not written by cod-lib. Move it away"
    with suppress(ValueError, KeyError, TypeError):
        content = json.loads(path.read_bytes())
        if (own := content["format_version"]) > FORMAT_VERSION:
            problem = (
                f"has format {own}, and this cod-lib reads up to {FORMAT_VERSION}. Upgrade cod-lib"
            )
        elif all(isinstance(value, kinds.get(key, object)) for key, value in content.items()):
            return content
    raise InputError(f"{path} {problem}, or choose another output folder.")


def safe_name(name: str) -> str:
    """`name` as one part of a path. A name that had to change gets a hash, to stay distinct."""
    plain = re.sub(r"[^A-Za-z0-9_-]", "_", name)[:60]
    # Elsewhere these names are fine, and stores have them.
    is_device = os.name == "nt" and re.fullmatch(r"(?i)con|prn|aux|nul|(com|lpt)\d", name)
    if plain and plain == name and not is_device:
        return name
    return f"{plain}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"


def distinct_names(names: Iterable[str]) -> list[str]:
    """Safe names that differ even on a disk that ignores case."""
    taken: dict[str, str] = {}
    for name in names:
        safe = safe_name(f"{name}." if safe_name(name).lower() in taken else name)
        taken[safe.lower()] = safe
    return list(taken.values())


def to_csv(table: pd.DataFrame | pd.Series) -> bytes:
    """At full precision, with undefined values empty. An index that only counts rows is dropped."""
    table = pd.DataFrame(table)
    index = table.index
    # pandas makes a RangeIndex of any evenly spaced whole numbers, such as 1, 3 and 5.
    is_default = isinstance(index, pd.RangeIndex) and index.equals(pd.RangeIndex(len(index)))
    if index.name is not None or not is_default:
        unnamed = "index" if index.dtype.kind in "iu" else "algorithm"
        names = [name or unnamed for name in index.names]
        table = table.reset_index(names=names, allow_duplicates=True)
    table = table.rename(columns=_escape_formula)
    for position, dtype in enumerate(table.dtypes):
        if dtype.kind not in "biuf":
            table.isetitem(position, table.iloc[:, position].map(_escape_formula))
    table.to_csv(buffer := io.BytesIO(), index=False, lineterminator="\n")
    return buffer.getvalue()


def from_csv(content: bytes, keys: int = 1) -> pd.DataFrame:
    """What `to_csv` wrote, with its first `keys` columns as an index of text."""
    options: Any = {"keep_default_na": False, "na_values": [""]}
    table = pd.read_csv(io.BytesIO(content), converters=dict.fromkeys(range(keys), str), **options)
    names = [table.iloc[:, key].astype(object).fillna("").map(unescaped) for key in range(keys)]
    return table.iloc[:, keys:].rename(columns=unescaped).set_index(names)


def unescaped(text: str) -> str:
    return text[1:] if text == _escape_formula(text[1:]) else text


def _escape_formula(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    if not isinstance(value, str) or len(value) < 2 or value[0] not in "=+-@\t\r":
        return value
    return value if value[1:].replace(".", "", 1).isdigit() and value[0] in "+-" else f"'{value}"


def table_file(name: str, table: pd.DataFrame | pd.Series) -> dict[str, bytes]:
    return {f"tables/{safe_name(name)}.csv": to_csv(table)}
