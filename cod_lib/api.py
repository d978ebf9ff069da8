"""Compare models in one call, without the notebooks."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from cod_lib import measures
from cod_lib.advice.blending import Blend, blend
from cod_lib.advice.verdict import BEWARE, which_is_best
from cod_lib.errors import InputError, resolve_name, warn
from cod_lib.held_out import HeldOut
from cod_lib.measures.changes import Diff
from cod_lib.parameters import as_list, as_names
from cod_lib.storage.files import folder_names
from cod_lib.storage.importing import cut, import_predictions
from cod_lib.storage.joining import side_by_side
from cod_lib.storage.meaning import Meaning
from cod_lib.storage.reading.kinds import NOT_LEARNED_FROM
from cod_lib.storage.reading.prediction_files import read_predictions
from cod_lib.storage.reading.prediction_frames import as_columns, frame_predictions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` and `compare_predictions` return. Tables hold fractions."""

    held_out: Mapping[str, HeldOut]
    families: Mapping[str, str] = field(default_factory=dict)
    positive: Any = None
    failures: list[dict[str, Any]] = field(default_factory=list)
    metric: str | None = None

    def __post_init__(self) -> None:
        if self.metric is not None:
            self.metric = measures.resolve_metric(self.metric, self._first.kind)

    def __repr__(self) -> str:
        distance = self._first.unit.distance
        return f"{distance} between {len(self.matrix)} models:\n{self.matrix.round(3)}"

    @property
    def has_truth(self) -> bool:
        return self._first.has_truth

    @cached_property
    def matrix(self) -> pd.DataFrame:
        """COD between every two models."""
        return measures.overall_cod(self.held_out)

    @cached_property
    def pairs(self) -> pd.DataFrame:
        """A row per pair. Without true classes, only COD and mimicry are defined."""
        return measures.pair_table(self.held_out)

    @cached_property
    def error_rates(self) -> pd.DataFrame:
        """A row per task and a column per model."""
        return measures.error_rates(self._with_truth())

    @cached_property
    def fold_scores(self) -> pd.DataFrame:
        """A row per task, model, repeat, fold and metric."""
        return measures.fold_scores(self._with_truth(), self.positive)

    @property
    def ranking(self) -> pd.DataFrame:
        """A row per model and one for the baseline, best first, with 95% intervals."""
        return self._judged[0]

    @property
    def verdict(self) -> str:
        """Which is best and what to beware of, in words."""
        return "\n".join(self._judged[1])

    @cached_property
    def likeness(self) -> pd.DataFrame:
        """The pairs, the most alike first, with intervals."""
        return measures.likeness(self.held_out).pairs

    def diff(self, old: str, new: str, noise: Any = (), task: str | None = None) -> Diff:
        """What changes from one of the models to another, on all the tasks or on one."""
        names = self.held_out if task is None else [resolve_name(task, self.held_out, "task")]
        return Diff({name: self.held_out[name] for name in names}, old, new, noise)

    def blend(self, task: str | None = None) -> Blend:
        """The best weighted average of the models on one task, and whether it is worth having."""
        if task is None and len(self.held_out) > 1:
            raise InputError(f"A blend is for one task. Name it: {', '.join(self.held_out)}.")
        task = resolve_name(task or next(iter(self.held_out)), self._with_truth(), "task")
        positive = measures.positive_classes(self.held_out, self.positive)[task]
        return blend(self.held_out[task], self.metric, positive or None)

    def heatmap(self) -> Figure:
        from cod_lib import plots

        return plots.heatmap(self.matrix, unit=self._first.unit)

    def map(self) -> Figure:
        from cod_lib import plots

        maps = {"Classical MDS": measures.classical_mds(self.matrix)}
        look = measures.colouring(self.held_out, self.metric, self.positive, self.families)
        return plots.map_figure(maps, self.families, unit=self._first.unit, **look)

    def boxplots(self, task: str | None = None, whiskers: str = "extremes") -> Figure:
        """Quality over the folds of one task, by default the first."""
        from cod_lib import plots

        task = resolve_name(task or next(iter(self.held_out)), self.held_out, "task")
        scores = self.fold_scores[self.fold_scores["task"] == task]
        positive = measures.positive_classes(self.held_out, self.positive)[task]
        own = self.held_out[task]
        title, intervals = (
            f"{task} ({measures.averaging(own, positive)})",
            measures.score_intervals(own, positive),
        )
        return plots.score_boxplots(scores, title, whiskers, intervals=intervals, target=own.target)

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The patterns to which two models give different labels, in the first repeat."""
        a, b = (resolve_name(name, map(str, self.matrix.index), "model") for name in (a, b))
        tables = {name: task.table()[[a, b]] for name, task in self.held_out.items()}
        table = pd.concat(tables, names=["task"])
        table = table[table.iloc[:, 0] != table.iloc[:, 1]].droplevel("fold")
        return table if self.has_truth else table.droplevel("truth")

    @property
    def _first(self) -> HeldOut:
        return next(iter(self.held_out.values()))

    @cached_property
    def _judged(self) -> tuple[pd.DataFrame, pd.Series]:
        standing = measures.standing(self._with_truth(), self.metric, self.positive)
        verdict = which_is_best(standing, self.held_out)
        for caution in verdict[verdict.index == BEWARE]:
            warn(caution)
        return standing.table, verdict

    def _with_truth(self) -> Mapping[str, HeldOut]:
        if not self.has_truth:
            raise InputError("This needs the true classes. Give them with truth (--truth COLUMN).")
        return self.held_out


def compare(
    tasks: Any,
    algorithms: Any = "paper",
    *,
    target: str | None = None,
    groups: str | None = None,
    positive: Any = None,
    repeats: int = 10,
    folds: int = 10,
    seed: int = 0,
    jobs: int = -1,
    out: str | Path | None = None,
    date: str | None = None,
    test: Any = None,
    cv: Any = None,
    regression: bool = False,
    metric: str | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
) -> Comparison:
    """Cross-validate models on shared folds, and compare their predictions.

    Parameters
    ----------
    tasks : a DataFrame, a file, a bundled name, a task from `load_task`, or a list of these
    algorithms : a dictionary of names and models, or a list of models and markers
    target, groups : columns, as for `load_task`
    positive : the class that precision and recall are of, by default the rarer
    out : a folder that keeps the predictions, so that another call fits only what is new
    date, test, cv : your own split: a column of times, a test set, or else a column of folds or
        whatever `cross_val_score` takes. It decides the repeats too.
    regression : the target is a number
    metric, threshold, flag_share : as for `compare_predictions`
    """
    from cod_lib.models import make_algorithms
    from cod_lib.run import Run
    from cod_lib.running.experiment import check_choices, check_experiment, cross_validate
    from cod_lib.tasks import load_tasks

    split, cv = (
        (cv, None) if isinstance(cv, str) else (None, list(cv) if isinstance(cv, Iterator) else cv)
    )
    columns = {"groups": groups, "date": date, "split": split, "test": test}
    loaded = load_tasks(tasks, target, regression=regression, **columns)
    models = make_algorithms(algorithms, regression=regression)
    cut = {"positive": positive, "threshold": threshold, "flag_share": flag_share}
    check_choices(loaded, regression, metric, **cut)
    if len(models) < 2:
        raise InputError("COD compares algorithms, so give at least two.")
    settings = {"repeats": repeats, "folds": folds, "seed": seed, "jobs": jobs, "cv": cv}
    check_experiment(loaded, models, **settings)
    for task in loaded:
        if unused := {c: k for c, k in task.read_as.items() if k in NOT_LEARNED_FROM}:
            warn(f"Not learned from in {task.name}: {unused}. See load_task.")
        if task.rows_without_class:
            warn(f"Rows left out for having no class: {task.rows_without_class}")
    run = Run(out or tempfile.mkdtemp(prefix="cod-"))
    if out is None:  # scores are read on demand, so the folder lives as long as its store
        weakref.finalize(run.store, shutil.rmtree, run.folder, ignore_errors=True)
    with run.exclusively():
        run.save_tasks(loaded, target=target)
        experiment = cross_validate(loaded, models, run.store, (), **settings)
        run.save_experiment(experiment, **cut if {threshold, flag_share} != {None} else {})
        run.mark_finished()
    for line in run.failure_summary():
        warn(f"Left out: {line}")
    return Comparison(run.held_out(), run.families, positive, experiment.failures, metric)


def compare_predictions(
    predictions: pd.DataFrame,
    truth: Any = None,
    *,
    fold: Any = None,
    repeat: Any = None,
    task: Any = None,
    positive: Any = None,
    probabilities: bool = False,
    id: Any = None,
    by: Any = (),
    model: str | None = None,
    prediction: str | None = None,
    regression: bool = False,
    missing: str | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
    metric: str | None = None,
) -> Comparison:
    """Compare predictions that were made anywhere, from a table with a column per model.

    Parameters
    ----------
    truth, fold, repeat, task : each the name of a column, or a value for every row. A column with
        one of those names is taken for that. Repeats must list the same patterns.
    id : likewise, what names the patterns, if the index does not
    by : names of columns, or a DataFrame, that describe the patterns
    model, prediction : the columns of a table with a row per model and pattern
    probabilities : a column holds the probability of `positive` (by default 1 or True), which is
        the label from one half up. With more classes, the columns are MODEL:CLASS.
    threshold, flag_share : say `positive` from this probability up, or for each model's top share
    regression : the truth and the predictions are numbers
    missing : "wrong" or "drop", for what a missing answer is or what happens to its pattern
    metric : what is ranked and tested
    """
    meaning = Meaning(probabilities, regression, missing, positive, threshold, flag_share)
    given = {"truth": truth, "fold": fold, "repeat": repeat, "task": task, "id": id, "model": model}
    read = frame_predictions(predictions, given, by, prediction, meaning)
    held_out, positive = import_predictions(read, meaning)
    return Comparison(held_out, positive=positive, metric=metric)


def load_predictions(
    files: Any,
    truth: str | None = None,
    *,
    fold: str | None = None,
    repeat: str | None = None,
    task: str | None = None,
    id: str | None = None,
    columns: Any = (),
    drop: Any = (),
    by: Any = (),
    map: Any = (),
    positive: Any = None,
    probabilities: bool = False,
    model: str | None = None,
    prediction: str | None = None,
    regression: bool = False,
    missing: str | None = None,
    threshold: float | None = None,
    flag_share: float | None = None,
    metric: str | None = None,
) -> Comparison:
    """Read what `cod distance` reads, with its options: files, or the folders of runs.

    Those that `compare_predictions` has too mean the same, but can only name columns.
    `Run.save_predictions` hands the result's `held_out` to the notebooks.
    """
    paths = [Path(name).expanduser() for name in as_names(files)]
    given = {"truth": truth, "fold": fold, "repeat": repeat, "task": task, "id": id}
    given |= {"model": model, "prediction": prediction}
    meaning = Meaning(probabilities, regression, missing, positive, threshold, flag_share)
    roles = {role: None if name is None else str(name) for role, name in given.items()}
    roles |= {f"by {name}": name for name in as_list(by)}
    map = [f"{old}={new}" for old, new in map.items()] if isinstance(map, Mapping) else map
    columns, drop, map = (as_list(names) for names in (columns, drop, map))
    if not paths:
        raise InputError("Name the files of predictions, as in: files = ['predictions.csv']")
    if any(path.is_dir() for path in paths):
        if any(roles.values()) or any([columns, drop, map, probabilities, missing]):
            raise InputError("A run's folder has no columns to name. Leave those options out.")
        held_out, positive = _from_runs(paths, meaning)
    else:
        read = read_predictions([str(path) for path in paths], roles, columns, drop, map, meaning)
        held_out, positive = import_predictions(read, meaning)
    return Comparison(held_out, positive=positive, metric=metric)


def diff(
    old: Any, new: Any, truth: Any = None, by: Any = None, noise: Any = None, **meaning: Any
) -> Diff:
    """What changes from an old model's predictions to a new one's, where, and for better or worse.

    Parameters
    ----------
    old, new, truth : a value for each pattern
    by : a DataFrame that describes the patterns, in which to look for slices
    noise : the predictions of retrainings of the old model: a list of them, or a DataFrame
    meaning : options of `compare_predictions`, such as probabilities, missing and regression
    """
    if isinstance(noise, pd.DataFrame | Mapping):
        noise = [values for _, values in noise.items()]
    noise = (
        []
        if noise is None
        else [noise]
        if len(noise) and np.ndim(next(iter(noise))) == 0
        else noise
    )
    retrained = {f"retraining {number}": values for number, values in enumerate(noise, 1)}
    about = None if by is None else pd.DataFrame(by)
    table = as_columns({"old": old, "new": new, **retrained}, about)
    comparison = compare_predictions(table, truth, by=() if about is None else about, **meaning)
    return comparison.diff("old", "new", list(retrained))


def _from_runs(folders: list[Path], meaning: Meaning) -> tuple[Mapping[str, HeldOut], Any]:
    from cod_lib.run import Run

    for folder in folders:
        if not (folder / "run.json").is_file():
            raise InputError(
                f"{folder} is not the folder of a run. Give only those, or only files."
            )
    names = folder_names(folders)
    if len(set(names)) < len(names):
        raise InputError("A folder is given twice. Name each once.")
    runs = dict(zip(names, map(Run, folders), strict=True))
    if len(runs) == 1:
        tasks = runs[names[0]].held_out()
    else:
        tasks = side_by_side({name: run.held_out(at_least=1) for name, run in runs.items()})
    if meaning.regression and next(iter(tasks.values())).classes:
        raise InputError(f"{folders[0]} holds classes, not numbers. Leave --regression out.")
    if not meaning.cuts:
        return tasks, meaning.positive
    if meaning.positive is None:  # the class that imported probabilities were of
        saved = {run.record.get("parameters", {}).get("positive") for run in runs.values()} - {None}
        if len(saved) > 1:
            raise InputError("The runs have different positive classes. Choose with --positive.")
        meaning = replace(meaning, positive=next(iter(saved), None))
    return cut(tasks, meaning), meaning.positive
