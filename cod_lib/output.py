"""An output folder, whose `run.json` says what the other files are and how they were made."""

from __future__ import annotations

import os
import platform
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock, Timeout

from cod_lib import __version__
from cod_lib.errors import InputError
from cod_lib.files import read_versioned_json, safe_name, write_atomically, write_json, writing
from cod_lib.store import FORMAT_VERSION
from cod_lib.tables import from_csv, to_csv

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGES = ("numba", "numpy", "pandas", "papermill", "scikit-learn", "scipy")
_HOLDER = "COD_LIB_HOLDS"  # tells a command's own notebooks that the folder's lock is theirs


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
        return read_versioned_json(self._record_path, FORMAT_VERSION)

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

    def begin(self, parameters: dict[str, Any]) -> None:
        """Start the record afresh, and delete what the last run wrote from its results."""
        with self.exclusively():
            earlier = self.record.get("parameters", parameters).get("command", "run")
            if earlier != parameters.get("command", "run"):
                raise InputError(
                    f"{self.folder} holds the results of cod {earlier}. Choose another --out."
                )
            self._forget_outputs()
            versions = {name: version(name) for name in _PACKAGES}
            record = {
                "format_version": FORMAT_VERSION,
                "finished": False,
                "parameters": parameters,
                "versions": {
                    "cod-lib": __version__,
                    "python": platform.python_version(),
                    **versions,
                },
                "outputs": self.record.get("outputs", []),
            }
            write_json(self._record_path, record)

    def mark_finished(self, finished: bool = True) -> None:
        self._update(finished=finished)

    def save_table(self, name: str, table: pd.DataFrame | pd.Series) -> None:
        self.save(f"tables/{safe_name(name)}.csv", to_csv(table))

    def save_figure(self, name: str, figure: Figure, show: bool = False) -> None:
        """As PNG and SVG, and with `show` in the notebook too."""
        from cod_lib.plots.style import preview, render

        pictures = {kind: render(figure, kind) for kind in ("png", "svg")}
        for kind, content in pictures.items():
            self.save(f"figures/{safe_name(name)}.{kind}", content)
        if show:
            from IPython.display import display

            display({"image/png": preview(pictures["png"]), "text/plain": name}, raw=True)

    def save_page(self, name: str, figure: Any) -> None:
        """A plotly figure as a page that needs no network."""
        from cod_lib.plots.space import PLOTLY_CONFIG

        page = figure.to_html(include_plotlyjs=True, config=PLOTLY_CONFIG, div_id=safe_name(name))
        self.save(f"figures/{safe_name(name)}.html", page.encode())

    def save(self, relative_path: str, content: bytes) -> None:
        """Write a file, and note that it is ours to delete when it goes out of date."""
        with self._editing() as record:
            record["outputs"] = sorted({*record.get("outputs", []), relative_path})
        write_atomically(self.folder / relative_path, content)

    def read(self, relative_path: str) -> bytes | None:
        """A file that this run saved, or None."""
        path = self.folder / relative_path
        is_saved = relative_path in self.record.get("outputs", []) and path.exists()
        return path.read_bytes() if is_saved else None

    def read_table(self, name: str, keys: int = 1) -> pd.DataFrame | None:
        content = self.read(f"tables/{name}.csv")
        return from_csv(content, keys) if content else None

    def _forget_outputs(self, *keep: str) -> None:
        self._update(finished=False)
        # The lesson depends on no run, and `cod run` clears away old notebooks itself.
        self.delete_outputs(unless=(*keep, "figures/lesson_", "notebooks/"))

    def delete_outputs(self, unless: tuple[str, ...] = ()) -> None:
        """Delete the files that we wrote, and only those, unless their paths begin so."""
        with self._editing() as record:
            ours = record.get("outputs", [])
            record["outputs"] = [name for name in ours if name.startswith(unless)]
            for path in [*self.folder.glob("*.*"), *self.folder.glob("*/*.*")]:
                if path.relative_to(self.folder).as_posix() in set(ours) - set(record["outputs"]):
                    path.unlink()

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
