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
from cod_lib.errors import InputError
from cod_lib.storage.files import (
    distinct_names,
    read_versioned_json,
    safe_name,
    write_atomically,
    write_json,
    writing,
)
from cod_lib.storage.ownership import Ownership
from cod_lib.storage.store import FORMAT_VERSION
from cod_lib.storage.tables import from_csv, to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGES = ("numba", "numpy", "pandas", "papermill", "scikit-learn", "scipy")
_HOLDER = "COD_LIB_HOLDS"  # tells a command's own notebooks that the folder's lock is theirs
# The lesson depends on no run, and a notebook may be open. `cod run` clears old ones away itself.
KEPT_WITH_ANY_RESULTS = ("figures/lesson_", "notebooks/")


class OutputFolder:
    def __init__(self, out: str | Path) -> None:
        self.folder = _locate(out)
        self._record_path = self.folder / "run.json"

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self.folder)!r})"

    @property
    def record(self) -> dict[str, Any]:
        """The content of `run.json`."""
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
        self.save_all(table_file(name, table))

    def save_figure(self, name: str, figure: Figure, show: bool = False) -> None:
        """As PNG and SVG, and with `show` in the notebook too."""
        from cod_lib.plots.style import preview

        taken = {
            Path(saved).stem for saved in self.record.get("outputs", []) if "figures/" in saved
        }
        twins = [
            stem for stem in taken - {name} if stem.lower() == name.lower()
        ]  # one file, on a Mac
        files = figure_files(distinct_names([*twins, name])[-1], figure)
        self.save_all(files)
        if show:
            from IPython.display import display

            png = next(iter(files.values()))
            display({"image/png": preview(png), "text/plain": name}, raw=True)

    def save_page(self, name: str, figure: Any) -> None:
        """A plotly figure as a page that needs no network."""
        self.save_all(page_file(name, figure))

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

    def delete_outputs(self, unless: tuple[str, ...] = ()) -> list[str]:
        """Delete the files that we wrote, unless their paths begin so. Gives their names."""
        with self._editing() as record:
            names = [name for name in record.get("outputs", []) if not name.startswith(unless)]
            return Ownership(self.folder, record).delete(names)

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


def table_file(name: str, table: pd.DataFrame | pd.Series) -> dict[str, bytes]:
    return {f"tables/{safe_name(name)}.csv": to_csv(table)}


def figure_files(name: str, figure: Figure) -> dict[str, bytes]:
    from cod_lib.plots.style import render

    return {f"figures/{safe_name(name)}.{kind}": render(figure, kind) for kind in ("png", "svg")}


def page_file(name: str, figure: Any) -> dict[str, bytes]:
    from cod_lib.plots.space import PLOTLY_CONFIG

    page = figure.to_html(include_plotlyjs=True, config=PLOTLY_CONFIG, div_id=safe_name(name))
    return {f"figures/{safe_name(name)}.html": page.encode()}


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
