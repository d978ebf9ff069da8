"""Compare models in one call, without the notebooks."""

from __future__ import annotations

import shutil
import tempfile
import weakref
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cod_lib import measures
from cod_lib.errors import InputError, resolve_name, warn
from cod_lib.held_out import HeldOut
from cod_lib.measures.labels import refuse_reordered
from cod_lib.parameters import as_list, as_names
from cod_lib.storage.files import folder_names
from cod_lib.storage.importing import import_labels, import_probabilities
from cod_lib.storage.joining import side_by_side
from cod_lib.storage.reading.kinds import NOT_LEARNED_FROM
from cod_lib.storage.reading.prediction_files import read_predictions

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(eq=False, repr=False)
class Comparison:
    """What `compare` and `compare_predictions` return. Tables hold fractions."""

    held_out: Mapping[str, HeldOut]
    families: Mapping[str, str] = field(default_factory=dict)
    positive: Any = None
    failures: list[dict[str, Any]] = field(default_factory=list)

    def __repr__(self) -> str:
        return f"COD between {len(self.matrix)} models:\n{self.matrix.round(3)}"

    @property
    def has_truth(self) -> bool:
        return next(iter(self.held_out.values())).has_truth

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

    def heatmap(self) -> Figure:
        from cod_lib import plots

        return plots.heatmap(self.matrix)

    def map(self) -> Figure:
        from cod_lib import plots

        return plots.map_figure(
            {"Classical MDS": measures.classical_mds(self.matrix)}, self.families
        )

    def boxplots(self, task: str | None = None, whiskers: str = "extremes") -> Figure:
        """Quality over the folds of one task, by default the first."""
        from cod_lib import plots

        task = resolve_name(task or next(iter(self.held_out)), self.held_out, "task")
        scores = self.fold_scores[self.fold_scores["task"] == task]
        positive = measures.positive_classes(self.held_out, self.positive)[task]
        title = f"{task} ({measures.averaging(self.held_out[task], positive)})"
        return plots.score_boxplots(scores, title, whiskers)

    def disagreements(self, a: str, b: str) -> pd.DataFrame:
        """The patterns to which two models give different labels, in the first repeat."""
        a, b = (resolve_name(name, map(str, self.matrix.index), "model") for name in (a, b))
        tables = {name: task.table()[[a, b]] for name, task in self.held_out.items()}
        table = pd.concat(tables, names=["task"])
        table = table[table.iloc[:, 0] != table.iloc[:, 1]].droplevel("fold")
        return table if self.has_truth else table.droplevel("truth")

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
) -> Comparison:
    """Cross-validate classifiers on shared folds, and compare their predictions.

    Parameters
    ----------
    tasks : a DataFrame, a file, a bundled name, a task from `load_task`, or a list of these
    algorithms : a dictionary of names and classifiers, or a list of classifiers and markers
    target, groups : columns, as for `load_task`
    positive : the class that precision and recall are of, by default the rarer
    out : a folder that keeps the predictions, so that another call fits only what is new
    """
    from cod_lib.models import make_algorithms
    from cod_lib.run import Run
    from cod_lib.running.experiment import check_experiment, cross_validate
    from cod_lib.tasks import load_tasks

    loaded, models = load_tasks(tasks, target, groups=groups), make_algorithms(algorithms)
    if len(models) < 2:
        raise InputError("COD compares algorithms, so give at least two.")
    settings = {"repeats": repeats, "folds": folds, "seed": seed, "jobs": jobs}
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
        run.save_experiment(experiment)
        run.mark_finished()
    for line in run.failure_summary():
        warn(f"Left out: {line}")
    return Comparison(run.held_out(), run.families, positive, experiment.failures)


def compare_predictions(
    predictions: pd.DataFrame,
    truth: Any = None,
    *,
    fold: Any = None,
    repeat: Any = None,
    task: Any = None,
    positive: Any = None,
    probabilities: bool = False,
) -> Comparison:
    """Compare labels that were predicted anywhere, from a table with a column per model.

    `truth`, `fold`, `repeat` and `task` are each the name of a column, or a value for every row.
    A column with one of those names is taken for that. The index names the patterns.
    Repeats must list the same patterns. With `probabilities`, a column holds the probability of
    `positive` (by default 1 or True), which is then the label from one half up.
    """
    table = pd.DataFrame(predictions).rename(columns=str)
    given = {"truth": truth, "fold": fold, "repeat": repeat, "task": task}
    roles = {}
    for role, values in given.items():
        values = role if values is None and role in table else values
        if isinstance(values, str):
            values = table.pop(resolve_name(values, table.columns, f"{role} column"))
        if values is not None:
            if len(values) != len(table):
                raise InputError(f"{role} has {len(values)} values for {len(table)} predictions.")
            refuse_reordered(table, values)
            roles[role] = pd.Series(values).reset_index(drop=True)
    if probabilities:
        return Comparison(import_probabilities(table, roles, positive), positive=positive)
    return Comparison(import_labels(table, roles), positive=positive)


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
) -> Comparison:
    """Read what `cod distance` reads, with its options: files of labels, or the folders of runs.

    `Run.save_predictions` hands the result's `held_out` to the notebooks.
    """
    paths = [Path(name).expanduser() for name in as_names(files)]
    given = {"truth": truth, "fold": fold, "repeat": repeat, "task": task, "id": id}
    roles = {role: None if name is None else str(name) for role, name in given.items()}
    roles |= {f"by {name}": name for name in as_list(by)}
    map = [f"{old}={new}" for old, new in map.items()] if isinstance(map, Mapping) else map
    lists = [as_list(names) for names in (columns, drop, map)]
    if not paths:
        raise InputError("Name the files of predictions, as in: files = ['predictions.csv']")
    if any(path.is_dir() for path in paths):
        if any(roles.values()) or any(lists):
            raise InputError("A run's folder has no columns to name. Leave those options out.")
        return _from_runs(paths)
    labels, about = read_predictions([str(path) for path in paths], roles, *lists)
    ids = pd.Index(about.pop("id")) if "id" in about else pd.RangeIndex(1, len(labels) + 1)
    described = {name: _as_numbers_if_all_are(about.pop(f"by {name}")) for name in as_list(by)}
    kept = pd.DataFrame(described) if described else None
    return Comparison(import_labels(labels.set_axis(ids), dict(about.items()), kept))


def _from_runs(folders: list[Path]) -> Comparison:
    from cod_lib.run import Run

    for folder in folders:
        if not (folder / "run.json").is_file():
            raise InputError(
                f"{folder} is not the folder of a run. Give only those, or only files."
            )
    if len(folders) == 1:
        return Comparison(Run(folders[0]).held_out())
    names = folder_names(folders)
    if len(set(names)) < len(names):
        raise InputError("A folder is given twice. Name each once.")
    runs = {name: Run(f).held_out(at_least=1) for name, f in zip(names, folders, strict=True)}
    return Comparison(side_by_side(runs))


def _as_numbers_if_all_are(labels: pd.Series) -> pd.Series:
    is_numeric = (
        labels.cat.categories.astype(str).str.fullmatch(r"-?(0|[1-9]\d{0,14})(\.\d+)?").all()
    )
    return pd.to_numeric(labels.astype(object)) if is_numeric else labels
