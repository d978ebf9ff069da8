"""A run's output folder, through which the notebooks talk to each other."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from cod_lib.algorithms import PAPER
from cod_lib.core.errors import InputError, join_names, resolve_name, warn
from cod_lib.core.held_out import HeldOut
from cod_lib.measures.thresholds import apply_threshold
from cod_lib.reading.parameters import Names, as_names
from cod_lib.storage.files import distinct_names, table_file
from cod_lib.storage.folder import (
    KEPT_WITH_ANY_RESULTS,
    DeletionWarning,
    TrackedFolder,
    versions,
)
from cod_lib.storage.store import FORMAT_VERSION, Store, result_key
from cod_lib.storage.task_files import as_task, pack, unpack
from cod_lib.tasks import PAPER_TASKS, Task, describe_tasks

if TYPE_CHECKING:
    from cod_lib.experiment.cross_validation import Experiment


_TASK_FILES = ("tasks/", "tables/tasks.csv")
Parameter = str | float | bool | Sequence[str] | None  # what `run.json` can hold


class TooFewModelsError(InputError):
    """`cod run` takes this to mean that a notebook does not apply to a run of one model."""


class Run(TrackedFolder):
    """A run's folder: its datasets, its store of predictions, and its tables and figures.

    The notebooks hand their results to each other through it.

    Parameters
    ----------
    out : str or Path
        The folder. It is made when something is first saved.

    Examples
    --------
    >>> from cod_lib.core import example_predictions
    >>> from cod_lib.experiment import Run
    >>> run = Run("results/example")
    >>> run.save_predictions({"animals": example_predictions()})
    >>> run.analysed()
    (['animals'], ['tree', 'bayes', 'knn'])
    """

    def __init__(self, out: str | Path) -> None:
        super().__init__(out)
        self._as_typed = str(out)  # in JupyterLab, `folder` begins with ../
        self.store = Store(self.folder / "predictions")
        self._tasks_handed_out: dict[str, Any] | None = None
        self._basis_handed_out: list[object] | None = None

    def save_tasks(self, tasks: Sequence[Task], **parameters: Parameter) -> None:
        """Begin a run on these datasets. If they are new, the last run's analysis is deleted.

        Parameters
        ----------
        tasks : list of Task
            The datasets.
        **parameters
            Settings to note in `run.json`.

        Examples
        --------
        >>> from cod_lib.tasks import load_tasks
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/iris")
        >>> run.save_tasks(load_tasks("iris"))
        >>> run.record["parameters"]
        {'tasks': ['iris']}
        """
        inputs = [task.file for task in tasks if task.file]
        table = table_file("tasks", describe_tasks(tasks))
        entries, files = self._packed("run", tasks, inputs, table)
        with self.exclusively():
            self._record_tasks(tasks, entries, files, parameters)
            self._update(parameters={**self.record["parameters"], **parameters})

    def save_predictions(
        self, held_out: Mapping[str, HeldOut], files: Names = (), **parameters: Parameter
    ) -> None:
        """Begin a run on predictions that were made elsewhere.

        Parameters
        ----------
        held_out : mapping of str to HeldOut
            The predictions for each dataset, such as a `Comparison`'s `held_out`.
        files : list of str
            The files that they were read from, which no output may replace.
        **parameters
            Settings to note in `run.json`.

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()})
        >>> list(run.held_out())
        ['animals']
        """
        inputs = as_names(files)
        parameters = {"command": "distance", "files": [Path(f).name for f in inputs], **parameters}
        tasks = [as_task(name, task) for name, task in held_out.items()]
        entries, task_files = self._packed("distance", tasks, inputs, {})
        for name, task in held_out.items():
            entries[name] |= {"repeats": len(task.fold), "has_truth": task.has_truth}
        with self.exclusively():
            # The store comes first: it only grows, so a disk that it fills costs no results.
            prints = {name: self.store.add_imported(name, task) for name, task in held_out.items()}
            self._record_tasks(tasks, entries, task_files, parameters)
            nothing: dict = {key: [] for key in ("catalogued", "training_scores", "failures")}
            self._record_predictions(parameters, {"fingerprints": prints, **nothing})

    def tasks(self) -> list[Task]:
        """Load the datasets as `save_tasks` left them.

        Returns
        -------
        list of Task
            In the order in which they were saved.

        Examples
        --------
        >>> from cod_lib.tasks import load_tasks
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/iris")
        >>> run.save_tasks(load_tasks("iris"))
        >>> run.tasks()
        [Task('iris', 150 cases, 4 inputs)]
        """
        if self.record.get("parameters", {}).get("command") == "distance":
            raise InputError(
                f"{self.folder} holds imported predictions, and no inputs to learn from. "
                "Run 01_fetch_tasks with another `out`."
            )
        self._tasks_handed_out = self._recorded("tasks", "01_fetch_tasks")
        return [unpack(self.folder, *entry) for entry in self._tasks_handed_out.items()]

    def task(self, name: str) -> Task:
        return unpack(self.folder, name, self._recorded("tasks", "01_fetch_tasks")[name])

    def save_experiment(self, experiment: Experiment, **parameters: Parameter) -> None:
        """Make these results the ones that the later notebooks analyse.

        Parameters
        ----------
        experiment : Experiment
            From `cross_validate`, on this run's `store`.
        **parameters
            Settings to note in `run.json`, such as the `detail` dataset.
        """
        if not self.record:
            raise InputError(f"{self.folder / 'run.json'} has gone. Start the run again.")
        # Released notebooks give these here, and not to `cross_validate`.
        late: dict = {
            k: parameters[k] for k in ("threshold", "flag_share", "positive") if k in parameters
        }
        experiment = replace(experiment, settings=replace(experiment.settings, **late))
        facts, tasks = asdict(experiment), self._recorded("tasks", "01_fetch_tasks")
        saved = {name: about.get("identity") for name, about in tasks.items()}
        # A notebook may alter the tasks that it was handed, as long as those are still the run's.
        if facts.pop("identities") != saved and self._tasks_handed_out != tasks:
            raise InputError(
                "The tasks have changed since these were loaded. Run this notebook from the top."
            )
        self._record_predictions({**parameters, **facts.pop("settings")}, facts)

    def basis(self) -> list[object]:
        """All that the analysis follows from."""
        return _basis(self.record)

    def save_all(self, files: Mapping[str, bytes]) -> None:
        """Save files by path, unless the predictions have changed since `held_out` gave them."""
        with self.exclusively():
            if self._basis_handed_out and self._basis_handed_out != self.basis():
                raise InputError(
                    f"The predictions in {self.folder} have changed since these were loaded. "
                    "Run this notebook from the top."
                )
            super().save_all(files)

    def held_out(self, at_least: int = 2, only: str | None = None) -> dict[str, HeldOut]:
        """Load the held-out predictions, without the models and datasets that are `left_out`.

        Parameters
        ----------
        at_least : int
            The fewest models that will do. With fewer, an `InputError` says so.
        only : str, optional
            The one dataset to load. By default all of them.

        Returns
        -------
        dict of str to HeldOut
            The predictions for each dataset.

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()})
        >>> run.held_out()["animals"].algorithms
        ['tree', 'bayes', 'knn']
        """
        record = self.record
        tasks, algorithms = self.analysed()
        if len(algorithms) < at_least or not tasks:
            error = TooFewModelsError if len(algorithms) == 1 and tasks else InputError
            raise error("Too few algorithms ran for there to be anything to compare.")
        if only is None or not self._basis_handed_out:  # one task renews only part of what was read
            self._basis_handed_out = _basis(record)

        def read(name: str) -> HeldOut:
            keys = {algorithm: _result_keys(record, name, algorithm) for algorithm in algorithms}
            task = unpack(self.folder, name, record["tasks"][name])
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

        return apply_threshold(
            {name: read(name) for name in tasks if only in (None, name)},
            **_threshold_options(record),
        )

    def tested(self, task: str) -> np.ndarray:
        """For each row of the task, whether any repeat tested it. `held_out` has only those."""
        keys = _result_keys(self.record, task, self.analysed()[1][0])
        return np.any([self.store.read(key, "fold")[0] >= 0 for key in keys], axis=0)

    def stored(self, task: str, field: str) -> dict[str, np.ndarray | None]:
        """Read one field of every model's stored result, for a dataset's first repeat.

        Parameters
        ----------
        task : str
            The dataset's name.
        field : str
            Such as "predicted", "fold", "scores", "training_accuracy", "preparation" or "seconds".

        Returns
        -------
        dict of str to ndarray
            By model, with None for a model whose result lacks the field.

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()})
        >>> run.stored("animals", "predicted")["tree"].tolist()
        [0, 0, 1, 0, 0, 1]
        """
        fingerprints = self._recorded("fingerprints", "02_cross_validate")[task]
        keys = {name: result_key(task, name, 0, fingerprints[name]) for name in self.analysed()[1]}
        return {name: self.store.read(key, field)[0] for name, key in keys.items()}

    def left_out(self) -> tuple[list[str], list[str]]:
        """Name what the analysis leaves out after failures, so that all means are comparable.

        Returns
        -------
        tuple of two lists of str
            The datasets on which every model failed, and the models that failed on another dataset.

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()})
        >>> run.left_out()
        ([], [])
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
        """A line for each cause, with the algorithms that failed alike."""
        tasks: dict[tuple[str, str], dict[str, None]] = {}
        for failure in self.record.get("failures", []):
            tasks.setdefault((failure["algorithm"], failure["error"]), {})[failure["task"]] = None
        alike: dict[str, list[str]] = {}
        for (name, why), on in tasks.items():
            alike.setdefault(f"failed on {', '.join(on)}: {why}", []).append(name)
        return [f"{join_names(names, len(names))} {how}" for how, names in alike.items()]

    def analysed(self) -> tuple[list[str], list[str]]:
        """Name what the analysis covers, which is all that is not `left_out`.

        Returns
        -------
        tuple of two lists of str
            The datasets, and the models.
        """
        self._recorded("fingerprints", "02_cross_validate")
        parameters, (lost_tasks, lost_algorithms) = self.record["parameters"], self.left_out()
        tasks = [name for name in parameters["tasks"] if name not in lost_tasks]
        return tasks, [name for name in parameters["algorithms"] if name not in lost_algorithms]

    def described_alike(self, detail: str | None = None) -> dict[str, HeldOut]:
        """Load the datasets that share their columns, so that one rule can pick out a segment.

        Parameters
        ----------
        detail : str, optional
            One dataset. By default all of an import's, or else the one that `detail` chooses.

        Returns
        -------
        dict of str to HeldOut
            The predictions for each.
        """
        is_import = self.record["parameters"].get("command") == "distance" and detail is None
        return self.held_out(only=None if is_import else self.detail(detail))

    def detail(self, name: str | None = None) -> str:
        """Name the dataset to show in detail.

        Parameters
        ----------
        name : str, optional
            The user's choice. By default notebook 02's, or else the first.

        Returns
        -------
        str
            The dataset's name, as the run spells it.
        """
        tasks, chosen = self.analysed()[0], self.record["parameters"].get("detail")
        return resolve_name(str(name or (chosen if chosen in tasks else tasks[0])), tasks, "task")

    @property
    def is_regression(self) -> bool:
        """Whether the tasks' targets are numbers."""
        return any(
            own.get("regression") for own in self._recorded("tasks", "01_fetch_tasks").values()
        )

    @property
    def families(self) -> dict[str, str]:
        """The family of each algorithm that has one."""
        return self.record.get("families", {})

    @property
    def catalogued(self) -> list[str]:
        """The analysed algorithms that are the catalogue's own, and not namesakes."""
        catalogued = self._recorded("catalogued", "02_cross_validate")
        return [name for name in self.analysed()[1] if name in catalogued]

    @property
    def papers_algorithms(self) -> list[str]:
        """The analysed algorithms that are among the paper's 17."""
        return [name for name in self.catalogued if name in PAPER]

    @property
    def has_papers_tasks(self) -> bool:
        """Whether the analysed tasks are exactly the paper's 30."""
        return set(self.analysed()[0]) == set(PAPER_TASKS)

    def _recorded(self, name: str, made_by: str) -> Any:
        record = self.record
        if name not in record:
            if name != "tasks" and "tasks" not in record:
                raise InputError(
                    f"There are no predictions yet. Run 01_fetch_tasks and then {made_by}, with "
                    f"out={self._as_typed!r}. For predictions of your own, run import_predictions."
                )
            raise InputError(f"Run {made_by} with out={self._as_typed!r} first.")
        return record[name]

    def _packed(
        self,
        command: str,
        tasks: Sequence[Task],
        inputs: Sequence[str | Path],
        files: dict[str, bytes],
    ) -> tuple[dict[str, dict], dict[str, bytes]]:
        """The tasks' entries in the record, and their files added to `files`, if those are free."""
        entries = {}
        for task, stem in zip(tasks, distinct_names(task.name for task in tasks), strict=True):
            entries[task.name], task_files = pack(task, stem)
            files = files | task_files
        self.require_free(command, files, inputs)
        return entries, files

    def _record_tasks(
        self,
        tasks: Sequence[Task],
        entries: dict[str, dict],
        files: dict[str, bytes],
        parameters: Mapping[str, object],
    ) -> None:
        """If the tasks are new, the record is begun afresh with the `parameters`."""
        self._basis_handed_out = None
        if list(self.record.get("tasks", {}).items()) != list(entries.items()):
            self.begin({"tasks": list(entries), **parameters})
        self.save_all(files)
        sizes = {task.name: [len(task.y), task.X.shape[1], task.y.nunique()] for task in tasks}
        self._update(tasks=entries, sizes=sizes)
        self._delete_outdated("tasks")

    def _record_predictions(self, parameters: Mapping[str, object], facts: dict) -> None:
        self._basis_handed_out = None
        algorithms = list(next(iter(facts["fingerprints"].values())))
        with self._editing() as record:
            before = _basis(record)
            record["parameters"] |= {"algorithms": algorithms, **parameters}
            record.update(format_version=FORMAT_VERSION, versions=versions(), **facts)
            if _basis(record) != before:
                self._retire_results(record, keep=(*_TASK_FILES, *KEPT_WITH_ANY_RESULTS))
        self._delete_outdated("predictions")

    def _delete_outdated(self, what: str) -> None:
        if deleted := self.delete_retired():
            warn(
                f"The {what} have changed, so these files were deleted: {', '.join(deleted)}.",
                DeletionWarning,
            )


def _basis(record: Mapping[str, Any]) -> list[object]:
    """When any of this changes, the analysis is out of date."""
    given = record.get("parameters", {})
    return [
        *map(given.get, ["tasks", "algorithms", "repeats", "detail"]),
        _threshold_options(record),
        *map(record.get, ["tasks", "fingerprints", "failures", "training_scores"]),
    ]


def _threshold_options(record: Mapping[str, Any]) -> dict[str, Any]:
    """How labels are to be taken from the stored scores. An import's were, before storing."""
    given = record.get("parameters", {})
    cut = {key: given[key] for key in ("threshold", "flag_share") if given.get(key) is not None}
    is_due = cut and given.get("command", "run") == "run"
    return {**cut, "positive": given.get("positive")} if is_due else {}


def _result_keys(record: Mapping[str, Any], task: str, algorithm: str) -> list[str]:
    """Where the store has each repeat."""
    repeats = record["tasks"][task].get("repeats") or record["parameters"]["repeats"]
    fingerprint = record["fingerprints"][task][algorithm]
    return [result_key(task, algorithm, repeat, fingerprint) for repeat in range(repeats)]
