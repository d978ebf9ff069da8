"""An output folder, in which we replace or delete only a file as we wrote it, and never an input.

`run.json` lists our files under `outputs`, and their digests under `checksums`. A file and the
record cannot change in one step. So a file that is about to be written or deleted is first listed
under `pending`, with the digests that it may have, and is known as ours wherever we stop.
"""

import glob
import hashlib
import json
import os
import platform
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, ExitStack, contextmanager, suppress
from importlib.metadata import version
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from filelock import FileLock, Timeout

from cod_lib import __version__
from cod_lib.core import InputError, InputWarning, warn
from cod_lib.storage import files as disk
from cod_lib.storage.provenance import Provenance

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PACKAGES = ("numba", "numpy", "pandas", "papermill", "scikit-learn", "scipy")
_LISTS = {"outputs": list, "checksums": dict, "pending": dict}  # of our files
_KINDS = _LISTS | {k: type(v) for k, v in vars(Provenance()).items() if isinstance(v, list | dict)}

# The lesson depends on no run, and a notebook may be open. `cod run` clears old ones away itself.
KEPT_WITH_ANY_RESULTS = ("figures/lesson_", "notebooks/")


class TrackedFolder:
    """A folder that lists the files we wrote in it, so that only those are replaced or deleted."""

    def __init__(self, out: str | Path) -> None:
        self.folder = _locate(out)
        self._record_path = self.folder / "run.json"
        self._holds_lock = False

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
            return disk.read_versioned_json(self._record_path, _KINDS)

    @contextmanager
    def exclusively(self) -> Iterator[None]:
        """Keep other runs out of the folder during a `with` block.

        The system lifts the lock however the process ends.

        Yields
        ------
        None
            Once the lock is held. If another run holds it, an `InputError` says so.
        """
        # The holder names itself in the environment, which a command's own notebooks inherit.
        held, process = f"COD_LIB_HOLDS_{_digest(bytes(self.folder.resolve()))}", f"{os.getpid()}/"
        holder, thread = os.environ.get(held, process), f"{process}{threading.get_ident()}"
        if self._holds_lock or holder == thread or not holder.startswith(process):
            yield
            return
        with disk.writing(self.folder):
            self.folder.mkdir(parents=True, exist_ok=True)
            try:
                (lock := FileLock(self.folder / ".lock")).acquire(timeout=1)
            except Timeout:
                raise InputError(
                    f"Another run is using {self.folder}. Wait for it, or choose another `out`."
                ) from None
        os.environ[held], self._holds_lock = thread, True
        try:
            yield
        finally:
            self._holds_lock = False
            os.environ.pop(held, None)
            lock.release()

    def require_free(
        self, command: str, patterns: Iterable[str], inputs: Iterable[str | Path] = ()
    ) -> None:
        """Refuse, before anything is touched, work that would cost the user a file."""
        self._require_ours(record := self.record, patterns, inputs)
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
            files = {key: record[key] for key in _LISTS}
            record.clear()
            record.update(format_version=disk.FORMAT_VERSION, finished=False, parameters=parameters)
            record.update(versions=versions(), **files)

    def has_saved(self, files: Mapping[str, bytes]) -> bool:
        """Whether each of these files is among the results, with this content."""
        return all(self.read(name) == content for name, content in files.items())

    def delete_retired(self, also: Iterable[str] = ()) -> list[str]:
        """Delete our files that are no longer results, and `also` these. Returns their names."""
        if also := list(also):
            with self._editing() as record:
                _retire(record, also)
        if not self.record.get("pending"):
            return []
        with self._editing() as record:
            doomed, deleted = record["pending"].keys() - record["outputs"], []
            # From the folder and not from the record, whose names might lead anywhere.
            for path in sorted([*self.folder.glob("*.*"), *self.folder.glob("*/*.*")]):
                name = path.relative_to(self.folder).as_posix()
                if name in doomed and self._unless_edited(record, name):
                    path.unlink()
                    deleted.append(name)
            record["pending"] = {n: own for n, own in record["pending"].items() if n not in doomed}
        return deleted

    def mark_started(self, notebooks: Iterable[str] = ()) -> None:
        """Note that a command is at work, and which notebooks it has yet to execute."""
        with self._editing() as record:
            record.update(finished=False, unfinished=list(notebooks))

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
        self.save_all(disk.table_file(name, table))

    def save_figure(self, name: str, figure: "Figure", show: bool = False) -> None:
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
        files = figure_files(disk.distinct_names([*twins, name])[-1], figure)
        self.save_all(files)
        if show:
            _display({"image/png": preview(next(iter(files.values()))), "text/plain": name})

    def save_page(self, name: str, figure: Any, show: bool = False) -> None:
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
        from cod_lib.storage.figures import PLOTLY_CONFIG

        page = figure.to_html(PLOTLY_CONFIG, div_id=(name := disk.safe_name(name)))
        self.save(f"figures/{name}.html", page.encode())
        if show:  # as `figure.show` does, but its import of nbformat takes over a second
            content = {**json.loads(figure.to_json()), "config": PLOTLY_CONFIG}
            _display({"application/vnd.plotly.v1+json": content})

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
        return disk.from_csv(content, keys) if content else None

    def save_all(self, files: Mapping[str, bytes]) -> None:
        """As `save`, for several files by path. They are listed once all have been written."""
        with self.exclusively():
            with self._editing() as record:
                self._require_ours(record, map(glob.escape, files))
                for name, content in files.items():
                    record["pending"][name] = [*self._unless_edited(record, name), _digest(content)]
            for name, content in files.items():
                disk.write_atomically(self.folder / name, content)
            with self._editing() as record:
                record["outputs"] = sorted({*record["outputs"], *files})
                for name, content in files.items():
                    record["checksums"][name] = _digest(content)
                    record["pending"].pop(name, None)

    def _require_ours(
        self, record: dict, patterns: Iterable[str], inputs: Iterable[str | Path] = ()
    ) -> None:
        """Refuse to write over a file that is not ours, or to clear away an input."""
        # The first release also left the files of earlier tasks, which the store still shows.
        names = [f"tasks/{path.name}.feather" for path in self.folder.glob("predictions/*")]
        names += [*_results(record), *record.get("pending", {})]
        ours = {_identity(self.folder / name) for name in names} - {None}
        for path in inputs:
            if _identity(Path(path).expanduser()) in {*ours, _identity(self.folder)} - {None}:
                raise InputError(f"This would overwrite its input, {path}. Choose another `out`.")
        for path in (path for pattern in patterns for path in self.folder.glob(pattern)):
            if _identity(path) not in ours:
                raise InputError(
                    f"This would overwrite {path}, which cod-lib did not write. "
                    "Move it away, or choose another `out`."
                )

    def _unless_edited(self, record: dict, name: str) -> list[str]:
        """The digest of the file, if it is there. One that the user has edited is moved aside."""
        path, written = self.folder / name, _digests(record, name)
        present = [_digest(path.read_bytes())] if path.is_file() else []
        if not (written and present) or present[0] in written:
            return present
        spare = (path.with_stem(f"{path.stem}.edited-{number}") for number in count(1))
        kept = path.rename(next(other for other in spare if not other.exists()))
        warn(f"{name} has been changed since it was written, so it is kept as {kept.name}.")
        return []

    def _retire_results(self, record: dict, keep: tuple[str, ...]) -> None:
        """For the same write of the record that changes what they follow from.

        Paths that begin as one of `keep` stay.
        """
        _retire(record, [name for name in _results(record) if not name.startswith(keep)])
        record.update(finished=False, unfinished=[])

    @contextmanager
    def _editing(self) -> Iterator[dict[str, Any]]:
        """The record, to change in place. A command's notebooks may be running side by side."""
        with self.exclusively(), disk.writing(self.folder), self._record_lock():
            record = disk.read_versioned_json(self._record_path, _KINDS)
            record.setdefault("format_version", disk.FORMAT_VERSION)
            record |= {key: kind() for key, kind in _LISTS.items() if key not in record}
            yield record
            kept = {k: v for k, v in record.items() if v or k not in ("pending", "unfinished")}
            disk.write_json(self._record_path, kept)

    def _record_lock(self) -> AbstractContextManager:
        """Readers take it too, since Windows cannot replace a file that is open."""
        return FileLock(self.folder / ".record.lock").acquire(poll_interval=0.002)


def _results(record: dict) -> list[str]:
    """The `outputs`, and the files of the tasks, which the first release did not list."""
    unlisted = [name for name, own in record.get("tasks", {}).items() if "file" not in own]
    return [*record.get("outputs", []), *(f"tasks/{disk.safe_name(n)}.feather" for n in unlisted)]


def _retire(record: dict, names: list[str]) -> None:
    """Take files off the list of results, for `delete_retired` to delete."""
    record["outputs"] = [name for name in record["outputs"] if name not in names]
    for name in names:
        record["pending"][name] = _digests(record, name)
        record["checksums"].pop(name, None)


def _digests(record: dict, name: str) -> list[str]:
    """Those that the file may have, if it is as we wrote it."""
    return record["pending"].get(name) or [*filter(None, [record["checksums"].get(name)])]


def _digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()[:16]


def _identity(path: Path) -> tuple[int, int] | None:
    """The same for a file under any name: through a link, or on a disk that ignores case."""
    with suppress(OSError):
        return (status := path.stat()).st_dev, status.st_ino
    return None


def _display(content: dict[str, Any]) -> None:
    from IPython.display import display

    display(content, raw=True)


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
