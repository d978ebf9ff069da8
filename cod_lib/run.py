"""A run's output folder, through which the notebooks talk to each other."""

from __future__ import annotations

import io
import os
import platform
from collections.abc import Sequence
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cod_lib import __version__
from cod_lib.catalogue import CATALOGUE
from cod_lib.errors import InputError
from cod_lib.files import read_versioned_json, safe_name, write_atomically, write_json
from cod_lib.held_out import HeldOut
from cod_lib.store import FORMAT_VERSION, Store, result_key
from cod_lib.tables import to_csv
from cod_lib.tasks import PAPER_TASKS, Task, describe_tasks

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cod_lib.running import Experiment

_PACKAGES = ("numba", "numpy", "pandas", "papermill", "scikit-learn", "scipy")


class Run:
    """The folder `out`. Its `run.json` says what the other files are and how they were made."""

    def __init__(self, out: str | Path) -> None:
        self.folder = _locate(out)
        self.store = Store(self.folder / "predictions")
        self._record_path = self.folder / "run.json"

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def record(self) -> dict[str, Any]:
        """The content of `run.json`."""
        if not self._record_path.exists():
            return {}
        return read_versioned_json(self._record_path, FORMAT_VERSION)

    def save_tasks(self, tasks: Sequence[Task], **parameters: Any) -> None:
        """Begin a run on these tasks. The last run's analysis goes; its predictions stay."""
        self._forget_analysis()
        described = {}
        for task in tasks:
            described[task.name] = {"origin": task.origin, "checksum": task.checksum()}
            write_atomically(self._task_path(task.name), _to_feather(task))
        record = {
            "format_version": FORMAT_VERSION,
            "finished": False,
            "parameters": {"tasks": list(described), **parameters},
            "versions": _versions(),
            "tasks": described,
        }
        write_json(self._record_path, record)
        write_atomically(self.folder / "tables" / "tasks.csv", to_csv(describe_tasks(tasks)))

    def tasks(self) -> list[Task]:
        """The tasks as `save_tasks` left them."""
        tasks = []
        for name, about in self._part("tasks", "01_fetch_tasks").items():
            try:
                tasks.append(_from_feather(self._task_path(name), name, about["origin"]))
            except (OSError, ValueError):
                raise InputError(
                    f"{self._task_path(name)} is missing or damaged. Run 01_fetch_tasks again."
                ) from None
        return tasks

    def save_experiment(self, experiment: Experiment) -> None:
        """Make these results the ones that the later notebooks analyse."""
        self._forget_analysis()
        facts = asdict(experiment)
        algorithms = list(next(iter(experiment.fingerprints.values())))
        settings = {name: facts.pop(name) for name in ("repeats", "folds", "seed", "jobs")}
        parameters = {**self.record["parameters"], "algorithms": algorithms, **settings}
        families = {name: CATALOGUE[name].family for name in algorithms if name in CATALOGUE}
        self._update(parameters=parameters, families=families, **facts)

    def held_out(self) -> dict[str, HeldOut]:
        """The predictions for each task, all of the same algorithms: see `left_out`."""
        fingerprints = self._part("fingerprints", "02_cross_validate")
        parameters = self.record["parameters"]
        lost_tasks, lost_algorithms = self.left_out()
        algorithms = [name for name in parameters["algorithms"] if name not in lost_algorithms]
        tasks = [name for name in fingerprints if name not in lost_tasks]
        if len(algorithms) < 2 or not tasks:
            raise InputError("Fewer than two algorithms ran, so there is nothing to compare.")

        def keys(task: str, name: str) -> list[str]:
            fingerprint = fingerprints[task][name]
            return [result_key(task, name, r, fingerprint) for r in range(parameters["repeats"])]

        return {
            task: self.store.held_out({name: keys(task, name) for name in algorithms})
            for task in tasks
        }

    def left_out(self) -> tuple[list[str], list[str]]:
        """Tasks on which every algorithm failed, and algorithms that failed on another task.

        Analysis leaves them out whole, so that every mean covers the same tasks.
        """
        record = self.record
        failed: dict[str, set[str]] = {}
        for failure in record.get("failures", []):
            failed.setdefault(failure["task"], set()).add(failure["algorithm"])
        everyone = set(record["parameters"]["algorithms"])
        tasks = [task for task, names in failed.items() if names == everyone]
        return tasks, sorted({n for task in failed if task not in tasks for n in failed[task]})

    @property
    def families(self) -> dict[str, str]:
        """The family of each algorithm that has one."""
        return self.record.get("families", {})

    @property
    def has_papers_tasks(self) -> bool:
        return set(self.record["tasks"]) - set(self.left_out()[0]) == set(PAPER_TASKS)

    def save_table(self, name: str, table: pd.DataFrame | pd.Series) -> None:
        self._save(f"tables/{safe_name(name)}.csv", to_csv(table))

    def save_figure(self, name: str, figure: Figure, show: bool = False) -> None:
        """As PNG and SVG, and with `show` in the notebook too."""
        from IPython.display import display

        from cod_lib.plots.style import render

        for kind in ("png", "svg"):
            self._save(f"figures/{safe_name(name)}.{kind}", render(figure, kind))
        if show:
            display(figure)

    def mark_finished(self, finished: bool = True) -> None:
        self._update(finished=finished)

    def _save(self, relative_path: str, content: bytes) -> None:
        self._update(outputs=sorted({*self.record.get("outputs", []), relative_path}))
        write_atomically(self.folder / relative_path, content)

    def _forget_analysis(self) -> None:
        """Delete the tables and figures that we wrote, and only those."""
        if not self.record:
            return
        self._update(finished=False)
        ours = self.record.get("outputs", [])
        for path in self.folder.glob("*/*.*"):
            if path.relative_to(self.folder).as_posix() in ours:
                path.unlink()
        self._update(outputs=[])

    def _update(self, **changes: Any) -> None:
        write_json(self._record_path, {"format_version": FORMAT_VERSION, **self.record, **changes})

    def _part(self, name: str, made_by: str) -> Any:
        if name not in self.record:
            raise InputError(f"Run {made_by} with out={str(self.folder)!r} first.")
        return self.record[name]

    def _task_path(self, name: str) -> Path:
        return self.folder / "tasks" / f"{safe_name(name)}.feather"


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


def _versions() -> dict[str, str]:
    packages = {name: version(name) for name in _PACKAGES}
    return {"cod-lib": __version__, "python": platform.python_version(), **packages}


def _to_feather(task: Task) -> bytes:
    buffer = io.BytesIO()
    pd.concat([task.X, task.y], axis=1).reset_index(drop=True).to_feather(buffer)
    return buffer.getvalue()


def _from_feather(path: Path, name: str, origin: str) -> Task:
    table = pd.read_feather(path)
    return Task(name, table.iloc[:, :-1], table.iloc[:, -1], origin)
