"""An output folder, whose `run.json` says what the other files are and how they were made."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock, Timeout

from cod_lib import __version__
from cod_lib.core.errors import InputError, InputWarning
from cod_lib.experiment.storage.files import (
    distinct_names,
    read_versioned_json,
    write_atomically,
    write_json,
    writing,
)
from cod_lib.experiment.storage.ownership import Ownership
from cod_lib.experiment.storage.store import FORMAT_VERSION
from cod_lib.experiment.storage.tables import from_csv, table_file

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from plotly.graph_objects import Figure as PlotlyFigure

_PACKAGES = ("numba", "numpy", "pandas", "papermill", "scikit-learn", "scipy")
_HOLDER = "COD_LIB_HOLDS"  # tells a command's own notebooks that the folder's lock is theirs


# The lesson depends on no run, and a notebook may be open. `cod run` clears old ones away itself.
KEPT_WITH_ANY_RESULTS = ("figures/lesson_", "notebooks/")


class TrackedFolder:
    """A folder that lists the files we wrote in it, so that only those are replaced or deleted."""

    def __init__(self, out: str | Path) -> None:
        self.folder = _locate(out)
        self._record_path = self.folder / "run.json"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"

    @property
    def record(self) -> dict:
        """The content of `run.json`, whose keys docs/output.md describes."""
        if not self._record_path.exists():
            return {}
        lists = dict.fromkeys(["outputs", "failures", "catalogued", "training_scores"], list)
        tables = dict.fromkeys(
            ["parameters", "tasks", "fingerprints", "families", "checksums"], dict
        )
        return read_versioned_json(self._record_path, FORMAT_VERSION, **lists, **tables)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep other runs out of the folder. The system lifts the lock however we end."""
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            ours, before = str(self.folder.resolve()), os.environ.get(_HOLDER, "")
            lock = FileLock(self.folder / ".lock")
            try:
                if before != ours:
                    lock.acquire(timeout=1)
            except Timeout:
                raise InputError(
                    f"Another run is using {self.folder}. Wait for it, or choose another --out."
                ) from None
        os.environ[_HOLDER] = ours
        try:
            yield
        finally:
            os.environ[_HOLDER] = before
            lock.release()

    def require_free(
        self, command: str, patterns: Iterable[str], inputs: Iterable[str | Path] = ()
    ) -> None:
        """Refuse, before anything is touched, work that would cost the user a file."""
        record = self.record
        Ownership(self.folder, record).require_free(patterns, inputs)
        earlier = record.get("parameters", {"command": command}).get("command", "run")
        if earlier != command:
            raise InputError(
                f"{self.folder} holds the results of cod {earlier}. Choose another --out."
            )

    def basis(self) -> list[object]:
        """All that the results follow from. For `cod scores`, that is the tables that it read."""
        checksums = self.record.get("checksums", {})
        tables = {name: own for name, own in checksums.items() if name.startswith("tables/")}
        return [self.record.get("parameters"), tables]

    @contextmanager
    def discarding_stale(
        self, keep: tuple[str, ...] = KEPT_WITH_ANY_RESULTS
    ) -> Iterator[list[str]]:
        """If the block changes the `basis`, then delete our files that it did not write again.

        This is the one rule for what is out of date. Paths that begin as one of `keep` stay.
        It yields a list that will hold the names of the deleted files.
        """
        with self.exclusively():
            basis, before, deleted = self.basis(), self.written_files(), list[str]()
            try:
                yield deleted
            finally:
                if self.record and self.basis() != basis:
                    now = self.written_files()
                    stale = [
                        n for n in before if now.get(n) == before[n] and not n.startswith(keep)
                    ]
                    with self._editing() as record:
                        record["finished"] = False
                        deleted += Ownership(self.folder, record).delete(stale)

    def written_files(self) -> dict[str, tuple[int, int] | None]:
        """Our files, each with a stamp that changes when it is written again, or None if lost."""
        paths = {name: self.folder / name for name in self.record.get("outputs", [])}
        stats = {name: path.stat() if path.exists() else None for name, path in paths.items()}
        return {name: stat and (stat.st_ino, stat.st_mtime_ns) for name, stat in stats.items()}

    def begin(self, parameters: dict[str, Any]) -> None:
        """Start the record afresh, but for the list of our files."""
        with self._editing() as record:
            files = {key: record[key] for key in ("outputs", "checksums") if key in record}
            record.clear()
            record.update(format_version=FORMAT_VERSION, finished=False, parameters=parameters)
            record.update(versions=versions(), **files)

    def mark_finished(self, finished: bool = True) -> None:
        self._update(finished=finished)

    def save_table(self, name: str, table: pd.DataFrame | pd.Series) -> None:
        """Save a table as `tables/NAME.csv`, at full precision."""
        self.save_all(table_file(name, table))

    def save_figure(self, name: str, figure: Figure, show: bool = False) -> None:
        """Save a figure as `figures/NAME.png` and `.svg`. With `show`, display it too."""
        from cod_lib.experiment.storage.figures import figure_files, preview

        # Names that differ only by case would be one file on a Mac.
        taken = {Path(path).stem for path in self.written_files() if "figures/" in path}
        twins = [stem for stem in taken - {name} if stem.lower() == name.lower()]
        files = figure_files(distinct_names([*twins, name])[-1], figure)
        self.save_all(files)
        if show:
            from IPython.display import display

            png = next(iter(files.values()))
            display({"image/png": preview(png), "text/plain": name}, raw=True)

    def save_page(self, name: str, figure: PlotlyFigure, show: bool = False) -> None:
        """Save a plotly figure as `figures/NAME.html`, for use offline. `show` displays it."""
        from cod_lib.experiment.storage.figures import page_file, show_page

        self.save_all(page_file(name, figure))
        if show:
            show_page(figure)

    def save(self, relative_path: str, content: bytes) -> None:
        """Write a file, and note that it is ours to delete when it goes out of date."""
        with self._editing() as record:
            Ownership(self.folder, record).take(relative_path, content)
        write_atomically(self.folder / relative_path, content)

    def read(self, relative_path: str) -> bytes | None:
        """A file that this run saved, or None."""
        path = self.folder / relative_path
        is_saved = relative_path in self.record.get("outputs", []) and path.exists()
        return path.read_bytes() if is_saved else None

    def read_table(self, name: str, keys: int = 1) -> pd.DataFrame | None:
        content = self.read(f"tables/{name}.csv")
        return from_csv(content, keys) if content else None

    def save_all(self, files: Mapping[str, bytes]) -> None:
        for name, content in files.items():
            self.save(name, content)

    def _update(self, **changes: Any) -> None:
        with self._editing() as record:
            record.update(changes)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """The record, to change in place. A command's notebooks may be running side by side."""
        with self.exclusively(), writing(self.folder), FileLock(self.folder / ".record.lock"):
            record = {"format_version": FORMAT_VERSION, **self.record}
            yield record
            write_json(self._record_path, record)


def folder_of_command() -> str:
    """In a notebook that the `cod` command executes, the folder that it holds. Else empty."""
    return os.environ.get(_HOLDER, "")


def versions() -> dict[str, str]:
    packages = {name: version(name) for name in _PACKAGES}
    return {"cod-lib": __version__, "python": platform.python_version(), **packages}


def _locate(out: str | Path) -> Path:
    """JupyterLab starts a kernel in the notebook's folder, yet `out` should mean what it does
    to `cod run`, one folder up."""
    if not isinstance(out, str | Path) or not str(out):
        raise InputError(f"out must be a folder's path in quotes, not {out!r}.")
    out, here = Path(out).expanduser(), Path.cwd()
    if "JPY_SESSION_NAME" not in os.environ or here.name != "notebooks" or out.is_absolute():
        return out
    is_executed_copy = here.parent.parts[-len(out.parts) :] == out.parts
    return Path("..") if is_executed_copy else ".." / out


class DeletionWarning(InputWarning):
    """Files went out of date. `cod run` names only those that it does not make again."""
