"""A run's output folder, through which the notebooks talk to each other."""

from __future__ import annotations

import io
from collections.abc import Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cod_lib.catalogue import PAPER
from cod_lib.errors import InputError
from cod_lib.files import safe_name, write_atomically
from cod_lib.held_out import HeldOut
from cod_lib.output import OutputFolder
from cod_lib.store import Store, result_key
from cod_lib.tasks import PAPER_TASKS, Task, describe_tasks

if TYPE_CHECKING:
    from cod_lib.running import Experiment


class Run(OutputFolder):
    """The folder `out`: its tasks, its store of predictions, and the analysis made from them."""

    def __init__(self, out: str | Path) -> None:
        super().__init__(out)
        self.store = Store(self.folder / "predictions")

    def save_tasks(self, tasks: Sequence[Task], **parameters: Any) -> None:
        """Begin a run on these tasks. The last run's analysis goes; its predictions stay."""
        described = {}
        for task in tasks:
            groups = None if task.groups is None else str(task.groups.name)
            described[task.name] = {
                "origin": task.origin,
                "checksum": task.checksum(),
                "groups": groups,
            }
        self.begin({"tasks": list(described), **parameters})
        for task in tasks:
            write_atomically(self._task_path(task.name), _to_feather(task))
        self._update(tasks=described)
        self.save_table("tasks", describe_tasks(tasks))

    def tasks(self) -> list[Task]:
        """The tasks as `save_tasks` left them."""
        tasks = []
        for name, about in self._part("tasks", "01_fetch_tasks").items():
            try:
                table = pd.read_feather(self._task_path(name))
            except (OSError, ValueError):
                raise InputError(
                    f"{self._task_path(name)} is missing or damaged. Run 01_fetch_tasks again."
                ) from None
            groups = None if about["groups"] is None else table.pop(about["groups"])
            tasks.append(Task(name, table.iloc[:, :-1], table.iloc[:, -1], about["origin"], groups))
        return tasks

    def save_experiment(self, experiment: Experiment, **parameters: Any) -> None:
        """Make these results the ones that the later notebooks analyse."""
        self._forget_outputs("tables/tasks.csv")
        facts = asdict(experiment)
        parameters["algorithms"] = list(next(iter(experiment.fingerprints.values())))
        parameters = {**self.record["parameters"], **parameters, **facts.pop("settings")}
        self._update(parameters=parameters, **facts)

    def held_out(self, at_least: int = 2) -> dict[str, HeldOut]:
        """The predictions for each task, all of the same algorithms: see `left_out`."""
        record = self.record
        fingerprints = self._part("fingerprints", "02_cross_validate")
        tasks, algorithms = self.analysed()
        if len(algorithms) < at_least or not tasks:
            raise InputError("Too few algorithms ran for there to be anything to compare.")

        def keys(task: str, name: str) -> list[str]:
            repeats = range(record["parameters"]["repeats"])
            return [result_key(task, name, r, fingerprints[task][name]) for r in repeats]

        ids = {task.name: task.y.index for task in self.tasks()}
        return {
            task: replace(
                self.store.held_out({name: keys(task, name) for name in algorithms}), ids=ids[task]
            )
            for task in tasks
        }

    def stored(self, task: str, field: str) -> dict[str, Any]:
        """For each algorithm, one field of its result on the task's first repeat."""
        fingerprints = self._part("fingerprints", "02_cross_validate")[task]
        keys = {name: result_key(task, name, 0, fingerprints[name]) for name in self.analysed()[1]}
        return {name: self.store.read(key, field)[0] for name, key in keys.items()}

    def left_out(self) -> tuple[list[str], list[str]]:
        """Tasks on which every algorithm failed, and algorithms that failed on another task.

        Analysis leaves them out whole, so that every mean covers the same tasks.
        """
        record = self.record
        failed: dict[str, set[str]] = {}
        for failure in record.get("failures", []):
            failed.setdefault(failure["task"], set()).add(failure["algorithm"])
        tasks = [
            t for t, names in failed.items() if names == set(record["parameters"]["algorithms"])
        ]
        return tasks, sorted({n for task in failed if task not in tasks for n in failed[task]})

    def failure_summary(self) -> list[str]:
        """A line for each algorithm and cause."""
        tasks: dict[tuple[str, str], dict[str, None]] = {}
        for failure in self.record.get("failures", []):
            tasks.setdefault((failure["algorithm"], failure["error"]), {})[failure["task"]] = None
        return [f"{name} failed on {', '.join(on)}: {why}" for (name, why), on in tasks.items()]

    def analysed(self) -> tuple[list[str], list[str]]:
        """The tasks and the algorithms that are not `left_out`."""
        parameters, (lost_tasks, lost_algorithms) = self.record["parameters"], self.left_out()
        tasks = [name for name in parameters["tasks"] if name not in lost_tasks]
        return tasks, [name for name in parameters["algorithms"] if name not in lost_algorithms]

    @property
    def families(self) -> dict[str, str]:
        """The family of each algorithm that has one."""
        return self.record.get("families", {})

    @property
    def catalogued(self) -> list[str]:
        """The analysed algorithms that are the catalogue's own, and not namesakes."""
        return [name for name in self.analysed()[1] if name in self.record["catalogued"]]

    @property
    def papers_algorithms(self) -> list[str]:
        return [name for name in self.catalogued if name in PAPER]

    @property
    def has_papers_tasks(self) -> bool:
        return set(self.analysed()[0]) == set(PAPER_TASKS)

    def _part(self, name: str, made_by: str) -> Any:
        record = self.record
        if name not in record:
            raise InputError(f"Run {made_by} with out={str(self.folder)!r} first.")
        return record[name]

    def _task_path(self, name: str) -> Path:
        return self.folder / "tasks" / f"{safe_name(name)}.feather"


def _to_feather(task: Task) -> bytes:
    buffer = io.BytesIO()
    parts = [
        part.reset_index(drop=True) for part in (task.X, task.y, task.groups) if part is not None
    ]
    index = task.X.index.to_flat_index().rename(None)
    index = index.map(str) if index.dtype == object else index  # Arrow needs a single type
    pd.concat(parts, axis=1).set_axis(index).to_feather(buffer)
    return buffer.getvalue()
