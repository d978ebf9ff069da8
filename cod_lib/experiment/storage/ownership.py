"""What may be replaced or deleted: only a file as we wrote it, and never an input.

A folder's record lists our files under `outputs`, and their digests under `checksums`.
"""

import glob
import hashlib
from collections.abc import Iterable
from itertools import count
from pathlib import Path
from typing import Any

from cod_lib.core.errors import InputError, warn
from cod_lib.experiment.storage.files import safe_name


class Ownership:
    """Changes to the list are made in `record`, for the caller to save."""

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self._folder, self._record = folder, record
        self._checksums = record.setdefault("checksums", {})
        record.setdefault("outputs", [])

    def require_free(self, patterns: Iterable[str], inputs: Iterable[str | Path] = ()) -> None:
        """Refuse work that would write over a file that is not ours, or clear away an input."""
        ours = {_identity(self._folder / name) for name in self._names()} - {None}
        for path in inputs:
            if _identity(Path(path).expanduser()) in {*ours, _identity(self._folder)} - {None}:
                raise InputError(f"This would overwrite its input, {path}. Choose another --out.")
        for path in (path for pattern in patterns for path in self._folder.glob(pattern)):
            if _identity(path) not in ours:
                raise InputError(
                    f"This would overwrite {path}, which cod-lib did not write. "
                    "Move it away, or choose another --out."
                )

    def take(self, name: str, content: bytes) -> None:
        """Make way for a file that is about to be written."""
        self.require_free([glob.escape(name)])
        self._keep_if_edited(name)
        self._record["outputs"] = sorted({*self._record["outputs"], name})
        self._checksums[name] = _digest(content)

    def delete(self, names: Iterable[str]) -> list[str]:
        """Those of the names that were ours to delete."""
        doomed, deleted = set(names).intersection(self._record["outputs"]), []
        # From the folder and not from the record, whose names might lead anywhere.
        for path in sorted([*self._folder.glob("*.*"), *self._folder.glob("*/*.*")]):
            name = path.relative_to(self._folder).as_posix()
            if name in doomed and path.is_file() and not self._keep_if_edited(name):
                path.unlink()
                deleted.append(name)
        self._record["outputs"] = [name for name in self._record["outputs"] if name not in doomed]
        self._record["checksums"] = {k: v for k, v in self._checksums.items() if k not in doomed}
        return deleted

    def _names(self) -> list[str]:
        """Not every release lists its task files, but each has a task or a store to show for it."""
        stored = [path.name for path in self._folder.glob("predictions/*")]
        tasks = [*stored, *map(safe_name, self._record.get("tasks", {}))]
        return [*self._record["outputs"], *(f"tasks/{name}.feather" for name in tasks)]

    def _keep_if_edited(self, name: str) -> bool:
        path, written = self._folder / name, self._checksums.get(name)
        if not (written and path.is_file()) or _digest(path.read_bytes()) == written:
            return False
        spare = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
        kept = path.rename(next(other for other in spare if not other.exists()))
        warn(f"{name} has been changed since it was written, so it is kept as {kept.name}.")
        return True


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for a file under any name: through a link, or on a disk that ignores case."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino
