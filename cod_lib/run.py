"""A run's output folder, through which the notebooks talk to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cod_lib.catalogue import PAPER
from cod_lib.errors import DeletionWarning, InputError, resolve_name, warn
from cod_lib.held_out import HeldOut
from cod_lib.measures.thresholds import relabelled
from cod_lib.parameters import as_names
from cod_lib.storage.files import distinct_names
from cod_lib.storage.folder import KEPT_WITH_ANY_RESULTS, OutputFolder, table_file, versions
from cod_lib.storage.store import FORMAT_VERSION, Store, result_key
from cod_lib.tasks import PAPER_TASKS, Task, describe_tasks
from cod_lib.tasks.stored import as_task, pack, unpack

if TYPE_CHECKING:
    from cod_lib.running import Experiment


class Run(OutputFolder):
    """The folder `out`: its tasks, its store of predictions, and the analysis made from them."""

    def __init__(self, out: str | Path) -> None:
        super().__init__(out)
        self.store = Store(self.folder / "predictions")
        self._tasks_handed_out: dict[str, Any] | None = None

    def save_tasks(self, tasks: Sequence[Task], **parameters: Any) -> None:
        """Begin a run on these tasks. If they are new, the last run's analysis goes."""
        inputs = [task.file for task in tasks if task.file]
        self._begin("run", tasks, inputs, parameters, table_file("tasks", describe_tasks(tasks)))

    def save_predictions(
        self, held_out: Mapping[str, HeldOut], files: Any = (), **parameters: Any
    ) -> None:
        """Begin a run on predictions made elsewhere, perhaps read from `files`."""
        inputs = as_names(files)
        parameters = {"command": "distance", "files": [Path(f).name for f in inputs], **parameters}
        tasks = [as_task(name, task) for name, task in held_out.items()]
        more = {n: {"repeats": len(t.fold), "has_truth": t.has_truth} for n, t in held_out.items()}
        self._begin("distance", tasks, inputs, parameters, {}, more)
        with self.exclusively():
            prints = {name: self.store.keep(name, task) for name, task in held_out.items()}
            nothing: dict = {key: [] for key in ("catalogued", "training_scores", "failures")}
            self._record_results({}, {"fingerprints": prints, **nothing})

    def tasks(self) -> list[Task]:
        """The tasks as `save_tasks` left them."""
        if self.record.get("parameters", {}).get("command") == "distance":
            raise InputError(
                f"{self.folder} holds imported predictions, and no inputs to learn from. "
                "Run 01_fetch_tasks with another out."
            )
        self._tasks_handed_out = self._part("tasks", "01_fetch_tasks")
        return [unpack(self.folder, *entry) for entry in self._tasks_handed_out.items()]

    def task(self, name: str) -> Task:
        return unpack(self.folder, name, self._part("tasks", "01_fetch_tasks")[name])

    def save_experiment(self, experiment: Experiment, **parameters: Any) -> None:
        """Make these results the ones that the later notebooks analyse."""
        if not self.record:
            raise InputError(f"{self.folder / 'run.json'} has gone. Start the run again.")
        facts, tasks = asdict(experiment), self._part("tasks", "01_fetch_tasks")
        saved = {name: about.get("identity") for name, about in tasks.items()}
        # A notebook may alter the tasks that it was handed, as long as those are still the run's.
        if facts.pop("identities") != saved and self._tasks_handed_out != tasks:
            raise InputError(
                "The tasks have changed since these were loaded. Run this notebook from the top."
            )
        uncut = {"threshold": None, "flag_share": None}
        self._record_results({**uncut, **parameters, **facts.pop("settings")}, facts)

    def basis(self) -> list[Any]:
        """All that the analysis follows from."""
        record = self.record
        chosen = [
            record.get("parameters", {}).get(key)
            for key in ("tasks", "algorithms", "repeats", "detail")
        ]
        return [
            *chosen,
            self._cut(),
            *map(record.get, ["tasks", "fingerprints", "failures", "training_scores"]),
        ]

    def held_out(self, at_least: int = 2, only: str | None = None) -> dict[str, HeldOut]:
        """The predictions for each task, or `only` one, without the algorithms `left_out`."""
        record = self.record
        fingerprints = self._part("fingerprints", "02_cross_validate")
        tasks, algorithms = self.analysed()
        if len(algorithms) < at_least or not tasks:
            raise InputError("Too few algorithms ran for there to be anything to compare.")

        def read(name: str) -> HeldOut:
            about = record["tasks"][name]
            repeats = range(about.get("repeats") or record["parameters"]["repeats"])
            keys = {
                a: [result_key(name, a, r, fingerprints[name][a]) for r in repeats]
                for a in algorithms
            }
            task = unpack(self.folder, name, about)
            whole = replace(
                self.store.held_out(keys),
                ids=task.y.index,
                about=task.X if task.X.shape[1] else None,
                kind=task.kind,
                target=str(task.y.name),
                groups=None if task.groups is None else task.groups.factorize()[0],
            )
            is_tested = (whole.fold >= 0).any(axis=0)
            return whole if is_tested.all() else whole.take(np.flatnonzero(is_tested))

        return relabelled(
            {name: read(name) for name in tasks if only in (None, name)}, **self._cut()
        )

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
        self._part("fingerprints", "02_cross_validate")
        parameters, (lost_tasks, lost_algorithms) = self.record["parameters"], self.left_out()
        tasks = [name for name in parameters["tasks"] if name not in lost_tasks]
        return tasks, [name for name in parameters["algorithms"] if name not in lost_algorithms]

    def described_alike(self, detail: str | None = None) -> dict[str, HeldOut]:
        """The tasks that one rule can slice: all of an import's, or else the `detail` task."""
        is_import = self.record["parameters"].get("command") == "distance" and detail is None
        return self.held_out(only=None if is_import else self.detail(detail))

    def detail(self, name: str | None = None) -> str:
        """The task to show in detail: the one named, else notebook 02's choice, else the first."""
        tasks, chosen = self.analysed()[0], self.record["parameters"].get("detail")
        return resolve_name(str(name or (chosen if chosen in tasks else tasks[0])), tasks, "task")

    @property
    def is_regression(self) -> bool:
        return any(own.get("regression") for own in self._part("tasks", "01_fetch_tasks").values())

    @property
    def families(self) -> dict[str, str]:
        """The family of each algorithm that has one."""
        return self.record.get("families", {})

    @property
    def catalogued(self) -> list[str]:
        """The analysed algorithms that are the catalogue's own, and not namesakes."""
        catalogued = self._part("catalogued", "02_cross_validate")
        return [name for name in self.analysed()[1] if name in catalogued]

    @property
    def papers_algorithms(self) -> list[str]:
        return [name for name in self.catalogued if name in PAPER]

    @property
    def has_papers_tasks(self) -> bool:
        return set(self.analysed()[0]) == set(PAPER_TASKS)

    def _cut(self) -> dict[str, Any]:
        """How labels are to be taken from the stored scores. An import's were, before storing."""
        given = self.record.get("parameters", {})
        cut = {key: given[key] for key in ("threshold", "flag_share") if given.get(key) is not None}
        is_due = cut and given.get("command", "run") == "run"
        return {**cut, "positive": given.get("positive")} if is_due else {}

    def _part(self, name: str, made_by: str) -> Any:
        record = self.record
        if name not in record:
            is_early = name != "tasks" and "tasks" not in record
            others = " It follows 01_fetch_tasks; import_predictions replaces both." * is_early
            raise InputError(f"Run {made_by} with out={str(self.folder)!r} first.{others}")
        return record[name]

    def _begin(
        self,
        command: str,
        tasks: Sequence[Task],
        inputs: Sequence[str | Path],
        parameters: dict[str, Any],
        files: dict[str, bytes],
        more: Mapping[str, dict[str, Any]] | None = None,
    ) -> None:
        described = {}
        for task, stem in zip(tasks, distinct_names(task.name for task in tasks), strict=True):
            about, own = pack(task, stem)
            described[task.name], files = about | (more or {}).get(task.name, {}), files | own
        self.require_free(command, files, inputs)
        parameters = {"tasks": list(described), **parameters}
        with self.exclusively():
            record = self.record
            self.save_all(files)
            if list(record.get("tasks", {}).items()) == list(described.items()):
                self._update(parameters={**record["parameters"], **parameters})
            else:
                self.begin(parameters)
                self._update(tasks=described)
                self._forget_analysis("tasks", unless=tuple(files))

    def _record_results(self, parameters: dict[str, Any], facts: dict[str, Any]) -> None:
        before, algorithms = self.basis(), list(next(iter(facts["fingerprints"].values())))
        parameters = {**self.record["parameters"], "algorithms": algorithms, **parameters}
        self._update(
            format_version=FORMAT_VERSION, parameters=parameters, versions=versions(), **facts
        )
        if self.basis() != before:
            self._forget_analysis("predictions", unless=("tasks/", "tables/tasks.csv"))

    def _forget_analysis(self, changed: str, unless: tuple[str, ...]) -> None:
        self.mark_finished(False)
        if gone := self.delete_outputs((*unless, *KEPT_WITH_ANY_RESULTS)):
            warn(f"The {changed} have changed, so these went: {', '.join(gone)}.", DeletionWarning)
