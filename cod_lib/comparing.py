"""Compare models in one call, without the notebooks."""

import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.comparison import Comparison
from cod_lib.errors import InputError, resolve_name, warn
from cod_lib.importing import import_labels, import_probabilities
from cod_lib.measures.labels import refuse_reordered
from cod_lib.reading.kinds import NOT_LEARNED_FROM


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
