"""A run's folder, which saves a `Comparison` and opens it again."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from cod_lib.core import HeldOut, InputError, warn
from cod_lib.measures.scores import choose_metric, colour_by_quality
from cod_lib.reading.parameters import Names, as_names
from cod_lib.settings import Judging, ReadingPredictions, ReadingTasks, Settings, takes
from cod_lib.storage.files import FORMAT_VERSION, table_file
from cod_lib.storage.folder import KEPT_WITH_ANY_RESULTS, DeletionWarning, TrackedFolder, versions
from cod_lib.storage.provenance import Provenance
from cod_lib.storage.store import Store, result_key
from cod_lib.storage.task_files import as_task, pack, reading, unpack
from cod_lib.tasks.task import Task, describe_tasks
from cod_lib.toolkit.comparison import Comparison

_NOT_FROM_PREDICTIONS = ("tasks/", "tables/tasks.csv", *KEPT_WITH_ANY_RESULTS)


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
    >>> run.comparison().models
    ['tree', 'bayes', 'knn']
    """

    def __init__(self, out: str | Path) -> None:
        super().__init__(out)
        self._as_typed = str(out)  # in JupyterLab, `folder` begins with ../
        self.store = Store(self.folder / "predictions")
        self.tasks_handed_out: dict[str, Any] | None = None
        self._basis_handed_out: list[object] | None = None

    @property
    def provenance(self) -> Provenance:
        """The record of the predictions. If there are none yet, an error says what to run."""
        made = Provenance.of(self._record_with("fingerprints", "02_cross_validate"))
        made.stored = lambda task, field: {
            m: self.store.read(_result_keys(made, task, m)[0], field)[0] for m in made.models
        }
        return made

    @takes(Judging)
    def comparison(self, **options: Any) -> Comparison:
        """Open the run's result, with the settings that it was made with.

        An option that you give overrides the run's own, for this result alone.

        Parameters
        ----------
        **options

        Returns
        -------
        Comparison
            Without the models and datasets that are `left_out`, of which a warning tells.

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()}, metric="recall")
        >>> run.comparison().metric, run.comparison(metric="f_score").metric
        ('recall', 'f_score')
        """
        made, basis = self.provenance, self.basis()
        if not (made.datasets and made.models):
            causes = "".join(f" {line}" for line in made.failure_summary())
            raise InputError(f"Too few algorithms ran for there to be anything to compare.{causes}")
        tasks = {name: self._held_out(made, name) for name in made.datasets}
        if "no_rows" not in made.parameters:
            made.parameters = self._settings_in_results(tasks) | made.parameters
        if made.parameters.get("detail") not in tasks:  # every model may have failed on it
            made.parameters["detail"] = None
        named = filter(None, [made.settings.old, made.settings.new, *made.settings.noise])
        # One may have failed, or be of an earlier run.
        if {name.casefold() for name in named} - {name.casefold() for name in made.models}:
            made.parameters |= dict.fromkeys(["old", "new", "noise"])
        for name in (name for name in tasks if "dropped" in made.tasks[name]):
            with reading(self.folder, name, made.tasks[name], ".dropped") as gaps:
                made.dropped[name] = gaps
        result = Comparison(tasks, made.settings.updated(options, Judging), made)
        for own in result.left_out:
            warn(own.text)
        self._basis_handed_out = basis
        return result

    @takes(Judging)
    def judge(self, **options: Any) -> Comparison:
        """Open the run's result as `comparison` does, and keep these options as the run's own.

        Later notebooks and `cod report` then judge in the same way. None changes nothing.

        Parameters
        ----------
        **options

        Returns
        -------
        Comparison
            The run's result.

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()})
        >>> run.judge(metric="recall").metric, run.comparison().metric
        ('recall', 'recall')
        """
        result = self.comparison(**options)
        if (chosen := result.settings.plain(Judging)) != result.provenance.settings.plain(Judging):
            _require_answerable(result)
            self.update_record(chosen, finished=False)  # until the report follows them
            self._basis_handed_out = self.basis()
        return result

    def held_out(self) -> dict[str, HeldOut]:
        """Load the held-out predictions, as `comparison().held_out` has them.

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
        return self.comparison().held_out

    @takes(ReadingTasks)
    def save_tasks(self, tasks: Sequence[Task], **options: Any) -> None:
        """Begin a run on these datasets. If they are new, the last run's analysis is deleted.

        Parameters
        ----------
        tasks : list of Task
            The datasets. The options with which they were read are noted in `run.json`.
        **options

        Examples
        --------
        >>> from cod_lib.tasks import load_tasks
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/iris")
        >>> run.save_tasks(load_tasks("iris"))
        >>> run.record["parameters"]["tasks"]
        ['iris']
        """
        parameters = Settings().updated(options, ReadingTasks).plain(ReadingTasks)
        entries, files = pack(tasks, {})
        files |= table_file("tasks", describe_tasks(tasks))
        self.require_free("run", files, [task.file for task in tasks if task.file])
        self._record_tasks(tasks, entries, files, parameters)

    @takes(ReadingPredictions, Judging)
    def save_predictions(
        self, held_out: Comparison | Mapping[str, HeldOut], files: Names = (), **options: Any
    ) -> None:
        """Begin a run on predictions that were made elsewhere.

        Parameters
        ----------
        held_out : Comparison, or mapping of str to HeldOut
            A result, which is saved with its settings and what it left out, or bare predictions.
        files : list of str
            The files that they were read from, which no output may replace.
        **options

        Examples
        --------
        >>> from cod_lib.core import example_predictions
        >>> from cod_lib.experiment import Run
        >>> run = Run("results/example")
        >>> run.save_predictions({"animals": example_predictions()})
        >>> list(run.held_out())
        ['animals']
        """
        result = held_out if isinstance(held_out, Comparison) else Comparison(held_out)
        settings = result.settings.updated(options, ReadingPredictions, Judging)
        _require_answerable(result := Comparison(result.as_given, settings, result.provenance))
        made, inputs = result.provenance, as_names(files)
        parameters = {"command": "distance", **settings.plain(ReadingPredictions, Judging)}
        parameters["files"] = [Path(f).name for f in inputs] or made.parameters.get("files", [])
        parameters["algorithms"] = result.models
        if result.task.target != HeldOut.target and not settings.graded:
            parameters["truth"] = result.task.target
        tasks = [as_task(name, task) for name, task in result.held_out.items()]
        entries, task_files = pack(tasks, made.dropped)
        for name, task in result.held_out.items():
            entries[name] |= {"repeats": len(task.fold), "has_truth": task.has_truth}
            entries[name] |= {} if task.graded is None else {"graded": task.graded}
            entries[name] |= {} if task.weight == 1 else {"weight": task.weight}
        kept = ("families", "descriptions", "failures", "cautions", "leaks")
        facts = {name: getattr(made, name) for name in kept}
        self.require_free("distance", task_files, inputs)
        with self.exclusively():
            # The store comes first: it only grows, so a disk that it fills costs no results.
            prints = {n: self.store.add_imported(n, task) for n, task in result.as_given.items()}
            facts |= {"fingerprints": prints, "catalogued": [], "training_scores": []}
            self._record_tasks(tasks, entries, task_files, parameters, **facts)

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
        record = self._record_with("tasks", "01_fetch_tasks")
        if record["parameters"].get("command") == "distance":
            raise InputError(
                f"{self.folder} holds imported predictions, and no inputs to learn from. "
                "Run 01_fetch_tasks with another `out`."
            )
        self.tasks_handed_out = record["tasks"]
        return [unpack(self.folder, *entry) for entry in record["tasks"].items()]

    def update_record(self, parameters: Mapping[str, object], **facts: object) -> None:
        """Note these in `run.json`. If the predictions change by that, their analysis goes."""
        self._basis_handed_out = None
        with self._editing() as record:
            before = _basis(record)
            record.setdefault("parameters", {}).update(parameters)
            record.update(facts, format_version=FORMAT_VERSION)
            record.update({"versions": versions()} if "fingerprints" in facts else {})
            if _basis(record) != before:
                self._retire_results(record, keep=_NOT_FROM_PREDICTIONS)
        if deleted := ", ".join(self.delete_retired()):
            what = "predictions" if "fingerprints" in record else "tasks"
            text = f"The {what} have changed, so these files were deleted: {deleted}."
            warn(text, DeletionWarning)

    def basis(self) -> list[object]:
        """All that the analysis follows from."""
        return _basis(self.record)

    def save_all(self, files: Mapping[str, bytes]) -> None:
        """Save files by path, unless the predictions have changed since they were opened."""
        with self.exclusively():
            if self._basis_handed_out and self._basis_handed_out != self.basis():
                raise InputError(
                    f"The predictions in {self.folder} have changed since these were loaded. "
                    "Run this notebook from the top."
                )
            super().save_all(files)

    def tested(self, task: str) -> np.ndarray:
        """For each row of the task, whether any repeat tested it. `held_out` has only those."""
        keys = _result_keys(made := self.provenance, task, made.models[0])
        return np.any([self.store.read(key, "fold")[0] >= 0 for key in keys], axis=0)

    def stored(self, task: str, field: str) -> dict[str, Any]:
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
        return dict(self.provenance.stored(task, field))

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
        return self.provenance.left_out

    @property
    def is_regression(self) -> bool:
        """Whether the tasks' targets are numbers."""
        entries = self._record_with("tasks", "01_fetch_tasks")["tasks"]
        return any(own.get("regression") for own in entries.values())

    @property
    def families(self) -> dict[str, str]:
        """The family of each algorithm that has one."""
        return self.provenance.families

    @property
    def papers_algorithms(self) -> list[str]:
        """The analysed algorithms that are among the paper's 17."""
        return self.provenance.papers_algorithms

    @property
    def has_papers_tasks(self) -> bool:
        """Whether the analysed tasks are exactly the paper's 30."""
        return self.provenance.has_papers_tasks

    def _record_with(self, key: str, made_by: str) -> dict[str, Any]:
        if key in (record := self.record):
            return record
        if key != "tasks" and "tasks" not in record:
            raise InputError(
                f"There are no predictions yet. Run 01_fetch_tasks and then {made_by}, with "
                f"out={self._as_typed!r}. For predictions of your own, run import_predictions."
            )
        raise InputError(f"Run {made_by} with out={self._as_typed!r} first.")

    def _held_out(self, made: Provenance, name: str) -> HeldOut:
        task = unpack(self.folder, name, made.tasks[name])
        truth = made.parameters.get("truth") or HeldOut.target
        whole = replace(
            self.store.held_out({model: _result_keys(made, name, model) for model in made.models}),
            ids=task.y.index,
            about=task.X if task.X.shape[1] else None,
            kind=task.kind,
            target=str(truth if made.is_import else task.y.name),
            groups=None if task.groups is None else task.groups.factorize()[0],
            training_size=made.training_sizes.get(name),
            graded=made.tasks[name].get("graded"),
            weight=made.tasks[name].get("weight", 1),
        )
        is_tested = (whole.fold >= 0).any(axis=0)
        return whole if is_tested.all() else whole.take(np.flatnonzero(is_tested))

    def _settings_in_results(self, tasks: Mapping[str, HeldOut]) -> dict[str, Any]:
        """An older store did not record how it was judged, but its tables and report show it."""
        page = self.read("report.html") or b""
        found: dict[str, Any] = {"no_rows": b'id="pairs"' in page and b'id="carries"' not in page}
        ranked, pair = self.read_table("ranking"), self.read_table("diff_pair", keys=3)
        if ranked is not None and (metric := next(iter(ranked.get("metric", [])), None)):
            found["metric"] = None if metric == choose_metric(tasks)[0] else metric
        if pair is not None and any(pair.get("was_asked", [])):
            found |= {k: v for k, v in zip(pair.index.names, pair.index[0], strict=True) if v}
        return found

    def _record_tasks(
        self, tasks: Sequence[Task], entries: dict, files: dict, parameters: dict, **facts: object
    ) -> None:
        """If the tasks are new, the record is begun afresh with the `parameters`."""
        self._basis_handed_out = None
        sizes = {task.name: [len(task.y), task.X.shape[1], task.y.nunique()] for task in tasks}
        with self.exclusively():
            if list(self.record.get("tasks", {}).items()) != list(entries.items()):
                self.begin({"tasks": list(entries), **parameters})
            self.save_all(files)
            self.update_record(parameters, tasks=entries, sizes=sizes, **facts)


def _require_answerable(result: Comparison) -> None:
    """Refuse settings that every later analysis would fail on, before they are saved."""
    given = result.settings
    if given.metric:
        colour_by_quality(result.held_out, given.metric, given.positive)
    if given.old or given.new or given.noise:
        _ = result.update


def _basis(record: Mapping[str, Any]) -> list[object]:
    """When any of this changes, the analysis is out of date."""
    given = record.get("parameters", {})
    cut = list(map(given.get, ["threshold", "flag_share", "miss_cost"]))
    return [
        *map(given.get, ["tasks", "algorithms", "repeats"]),
        [*cut, given.get("positive")] if cut != [None] * 3 else None,
        *map(record.get, ["tasks", "fingerprints", "failures", "training_scores"]),
    ]


def _result_keys(made: Provenance, task: str, algorithm: str) -> list[str]:
    """Where the store has each repeat."""
    repeats = made.tasks[task].get("repeats") or made.parameters["repeats"]
    fingerprint = made.fingerprints[task][algorithm]
    return [result_key(task, algorithm, repeat, fingerprint) for repeat in range(repeats)]
