"""What may be replaced or deleted: only a file as we wrote it, and never an input.

A folder's record lists our files under `outputs`, and their digests under `checksums`. A file and
the record cannot change in one step. So a file that is about to be written or deleted is first
listed under `pending`, with the digests that it may have, and is known as ours wherever we stop.
"""

import glob
import hashlib
from collections.abc import Iterable, Mapping
from itertools import count
from pathlib import Path
from typing import Any

from cod_lib.core.errors import InputError, warn
from cod_lib.storage.files import safe_name


class Ownership:
    """Changes to the list are made in `record`, for the caller to save."""

    def __init__(self, folder: Path, record: dict[str, Any]) -> None:
        self._folder, self._record = folder, record
        self._checksums = record.setdefault("checksums", {})
        self._pending = record.setdefault("pending", {})
        record.setdefault("outputs", [])

    def require_free(self, patterns: Iterable[str], inputs: Iterable[str | Path] = ()) -> None:
        """Refuse work that would write over a file that is not ours, or clear away an input."""
        ours = {_identity(self._folder / name) for name in self._names()} - {None}
        for path in inputs:
            if _identity(Path(path).expanduser()) in {*ours, _identity(self._folder)} - {None}:
                raise InputError(f"This would overwrite its input, {path}. Choose another `out`.")
        for path in (path for pattern in patterns for path in self._folder.glob(pattern)):
            if _identity(path) not in ours:
                raise InputError(
                    f"This would overwrite {path}, which cod-lib did not write. "
                    "Move it away, or choose another `out`."
                )

    def announce(self, files: Mapping[str, bytes]) -> None:
        """Make way for files that are about to be written."""
        self.require_free(map(glob.escape, files))
        for name, content in files.items():
            self._keep_if_edited(name)
            path = self._folder / name
            present = [path.read_bytes()] if path.is_file() else []
            self._pending[name] = [_digest(own) for own in [*present, content]]

    def confirm(self, files: Mapping[str, bytes]) -> None:
        """List files that have been written."""
        self._record["outputs"] = sorted({*self._record["outputs"], *files})
        for name, content in files.items():
            self._checksums[name] = _digest(content)
            self._pending.pop(name, None)

    def has(self, name: str, content: bytes) -> bool:
        """Whether this is what we last wrote under that name."""
        return self._checksums.get(name) == _digest(content)

    def retire(self, names: Iterable[str]) -> None:
        """Take files off the list of results, for `delete_retired` to delete."""
        retired = sorted(set(names))
        self._record["outputs"] = [name for name in self._record["outputs"] if name not in retired]
        for name in retired:
            self._pending[name] = self._digests(name)
            self._checksums.pop(name, None)

    def delete_retired(self) -> list[str]:
        """Returns the names of those that were there to delete."""
        doomed, deleted = self._pending.keys() - self._record["outputs"], []
        # From the folder and not from the record, whose names might lead anywhere.
        for path in sorted([*self._folder.glob("*.*"), *self._folder.glob("*/*.*")]):
            name = path.relative_to(self._folder).as_posix()
            if name in doomed and path.is_file() and not self._keep_if_edited(name):
                path.unlink()
                deleted.append(name)
        for name in doomed:
            del self._pending[name]
        return deleted

    def results(self) -> list[str]:
        """The `outputs`, and the files of the tasks, which the first release did not list."""
        unlisted = [
            name for name, own in self._record.get("tasks", {}).items() if "file" not in own
        ]
        return [*self._record["outputs"], *(f"tasks/{safe_name(n)}.feather" for n in unlisted)]

    def _names(self) -> list[str]:
        """The first release also left the files of earlier tasks, which the store still shows."""
        stored = [f"tasks/{path.name}.feather" for path in self._folder.glob("predictions/*")]
        return [*self.results(), *self._pending, *stored]

    def _digests(self, name: str) -> list[str]:
        """Those that the file may have, if it is as we wrote it."""
        return self._pending.get(name) or [*filter(None, [self._checksums.get(name)])]

    def _keep_if_edited(self, name: str) -> bool:
        path, written = self._folder / name, self._digests(name)
        if not (written and path.is_file()) or _digest(path.read_bytes()) in written:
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
