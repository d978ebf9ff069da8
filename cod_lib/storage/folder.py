"""An output folder, whose `run.json` says what the other files are and how they were made."""

from __future__ import annotations

import json
import os
import platform
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock, Timeout

from cod_lib import __version__
from cod_lib.core.errors import InputError, InputWarning
from cod_lib.storage.files import (
    distinct_names,
    from_csv,
    read_versioned_json,
    table_file,
    write_atomically,
    write_json,
    writing,
)
from cod_lib.storage.ownership import Ownership
from cod_lib.storage.store import FORMAT_VERSION

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from plotly.graph_objects import Figure as PlotlyFigure

_PACKAGES = ("numba", "numpy", "pandas", "papermill", "scikit-learn", "scipy")
_HOLDER = "COD_LIB_HOLDS"  # the folders that we have locked, for a command's own notebooks too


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
        with ExitStack() as stack:
            with suppress(OSError):  # a read-only folder cannot be locked
                stack.enter_context(self._record_lock())
            return self._read_record()

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep other runs out of the folder during a `with` block.

        The system lifts the lock however the process ends.

        Yields
        ------
        None
            Once the lock is held. If another run holds it, an `InputError` says so.
        """
        with writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
        if (ours := str(self.folder.resolve())) in _held_folders():
            yield
            return
        lock = FileLock(self.folder / ".lock")
        with writing(self.folder):
            try:
                lock.acquire(timeout=1)
            except Timeout:
                raise InputError(
                    f"Another run is using {self.folder}. Wait for it, or choose another `out`."
                ) from None
        os.environ[_HOLDER] = json.dumps([*_held_folders(), ours])
        try:
            yield
        finally:
            os.environ[_HOLDER] = json.dumps([held for held in _held_folders() if held != ours])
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
                f"{self.folder} holds the results of cod {earlier}. Choose another `out`."
            )

    def written_files(self) -> dict[str, tuple[int, int] | None]:
        """Our files, each with a stamp that changes when it is written again, or None if lost."""
        paths = {name: self.folder / name for name in self.record.get("outputs", [])}
        stats = {name: path.stat() if path.exists() else None for name, path in paths.items()}
        return {name: stat and (stat.st_ino, stat.st_mtime_ns) for name, stat in stats.items()}

    def begin(self, parameters: dict[str, Any]) -> None:
        """Start the record afresh. The old results stay on the disk until `delete_retired`."""
        with self._editing() as record:
            self._retire_results(record, KEPT_WITH_ANY_RESULTS)
            files = {key: record[key] for key in ("outputs", "checksums", "pending")}
            record.clear()
            record.update(format_version=FORMAT_VERSION, finished=False, parameters=parameters)
            record.update(versions=versions(), **files)

    def has_saved(self, files: Mapping[str, bytes]) -> bool:
        """Whether each of these files is among the results, with this content."""
        ownership = Ownership(self.folder, self.record)
        return all(ownership.has(name, content) for name, content in files.items())

    def delete_retired(self, also: Iterable[str] = ()) -> list[str]:
        """Delete our files that are no longer results, and `also` these. Returns their names."""
        if also := list(also):
            with self._editing() as record:
                Ownership(self.folder, record).retire(also)
        if not self.record.get("pending"):
            return []
        with self._editing() as record:
            return Ownership(self.folder, record).delete_retired()

    def mark_started(self, notebooks: Iterable[str] = ()) -> None:
        """Note that a command is at work, and which notebooks it has yet to execute."""
        self._update(finished=False, unfinished=list(notebooks))

    def mark_executed(self, notebook: str) -> None:
        """Note that one of those notebooks has come to its end."""
        with self._editing() as record:
            record["unfinished"] = [n for n in record.get("unfinished", []) if n != notebook]

    def mark_finished(self) -> None:
        """Note that the results are whole, unless a command has left notebooks unfinished."""
        with self._editing() as record:
            record["finished"] = not record.get("unfinished")

    def save_table(self, name: str, table: pd.DataFrame | pd.Series) -> None:
        """Save a table as `tables/NAME.csv`, at full precision.

        Parameters
        ----------
        name : str
            The file's name, without its ending.
        table : DataFrame or Series
            The table.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib.experiment import Run
        >>> Run("results/example").save_table("mine", pd.DataFrame({"cod": [0.25]}))
        """
        self.save_all(table_file(name, table))

    def save_figure(self, name: str, figure: Figure, show: bool = False) -> None:
        """Save a matplotlib figure as `figures/NAME.png` and `figures/NAME.svg`.

        Parameters
        ----------
        name : str
            The files' name, without their endings.
        figure : Figure
            The figure.
        show : bool
            Whether to display it in the notebook too.

        Examples
        --------
        >>> from cod_lib import core, plots
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> matrix = core.task_cod(example_predictions())
        >>> Run("results/example").save_figure("mine", plots.heatmap(matrix))
        """
        from cod_lib.storage.figures import figure_files, preview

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
        """Save a plotly figure as `figures/NAME.html`, which needs no network.

        Parameters
        ----------
        name : str
            The file's name, without its ending.
        figure : plotly.graph_objects.Figure
            The figure.
        show : bool
            Whether to display it in the notebook too.
        """
        from cod_lib.storage.figures import page_file, show_page

        self.save_all(page_file(name, figure))
        if show:
            show_page(figure)

    def save(self, relative_path: str, content: bytes) -> None:
        """Write a file, and note that it is ours to delete when it goes out of date."""
        self.save_all({relative_path: content})

    def read(self, relative_path: str) -> bytes | None:
        """A file that this run saved, or None."""
        path = self.folder / relative_path
        is_saved = relative_path in self.record.get("outputs", []) and path.exists()
        return path.read_bytes() if is_saved else None

    def read_table(self, name: str, keys: int = 1) -> pd.DataFrame | None:
        content = self.read(f"tables/{name}.csv")
        return from_csv(content, keys) if content else None

    def save_all(self, files: Mapping[str, bytes]) -> None:
        """As `save`, for several files by path. They are listed once all have been written."""
        with self.exclusively():
            with self._editing() as record:
                Ownership(self.folder, record).announce(files)
            for name, content in files.items():
                write_atomically(self.folder / name, content)
            with self._editing() as record:
                Ownership(self.folder, record).confirm(files)

    def _retire_results(self, record: dict[str, Any], keep: tuple[str, ...]) -> None:
        """For the same write of the record that changes what they follow from.

        Paths that begin as one of `keep` stay.
        """
        ownership = Ownership(self.folder, record)
        ownership.retire(name for name in ownership.results() if not name.startswith(keep))
        record.update(finished=False, unfinished=[])

    def _update(self, **changes: Any) -> None:
        with self._editing() as record:
            record.update(changes)

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """The record, to change in place. A command's notebooks may be running side by side."""
        with self.exclusively(), writing(self.folder), self._record_lock():
            record = {"format_version": FORMAT_VERSION, **self._read_record()}
            yield record
            for key in ("pending", "unfinished"):
                if not record.get(key):
                    record.pop(key, None)
            write_json(self._record_path, record)

    def _record_lock(self) -> AbstractContextManager:
        """Readers take it too, since Windows cannot replace a file that is open."""
        return FileLock(self.folder / ".record.lock").acquire(poll_interval=0.002)

    def _read_record(self) -> dict[str, Any]:
        if not self._record_path.exists():
            return {}
        lists = ["outputs", "failures", "catalogued", "training_scores", "unfinished"]
        tables = ["parameters", "tasks", "fingerprints", "families", "checksums", "pending"]
        tables += ["descriptions", "sizes"]
        kinds = {**dict.fromkeys(lists, list), **dict.fromkeys(tables, dict)}
        return read_versioned_json(self._record_path, FORMAT_VERSION, **kinds)


def _held_folders() -> list[str]:
    return json.loads(os.environ.get(_HOLDER) or "[]")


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
