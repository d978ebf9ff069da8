"""Compare models in one call, without the notebooks."""

import shutil
import tempfile
import warnings
import weakref
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from cod_lib.comparison import Comparison
from cod_lib.errors import InputError, resolve_name
from cod_lib.held_out import UNKNOWN, HeldOut
from cod_lib.limits import MOST_MODELS, require_at_most
from cod_lib.measures.labels import number_labels, refuse_reordered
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
    from cod_lib.running import cross_validate
    from cod_lib.tasks import load_tasks

    loaded, models = load_tasks(tasks, target, groups=groups), make_algorithms(algorithms)
    if len(models) < 2:
        raise InputError("COD compares algorithms, so give at least two.")
    for task in loaded:
        if unused := {c: k for c, k in task.read_as.items() if k in NOT_LEARNED_FROM}:
            warnings.warn(
                f"Not learned from in {task.name}: {unused}. See load_task.", stacklevel=2
            )
        if task.rows_without_class:
            warnings.warn(
                f"Rows left out for having no class: {task.rows_without_class}", stacklevel=2
            )
    run = Run(out or tempfile.mkdtemp(prefix="cod-"))
    if out is None:  # scores are read on demand, so the folder lives as long as its store
        weakref.finalize(run.store, shutil.rmtree, run.folder, ignore_errors=True)
    with run.exclusively():
        run.save_tasks(loaded, target=target)
        settings = {"repeats": repeats, "folds": folds, "seed": seed, "jobs": jobs}
        experiment = cross_validate(loaded, models, run.store, (), **settings)
        run.save_experiment(experiment)
        run.mark_finished()
    for line in run.failure_summary():
        warnings.warn(f"Left out: {line}", stacklevel=2)
    return Comparison(run.held_out(), run.families, positive, experiment.failures)


def compare_predictions(
    predictions: pd.DataFrame,
    truth: Any = None,
    *,
    fold: Any = None,
    repeat: Any = None,
    task: Any = None,
    positive: Any = None,
) -> Comparison:
    """Compare labels that were predicted anywhere, from a table with a column per model.

    `truth`, `fold`, `repeat` and `task` are each the name of a column, or a value for every row.
    A column with one of those names is taken for that. The index names the patterns.
    Repeats must list the same patterns.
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
    if table.shape[1] < 2 or table.columns.has_duplicates:
        raise InputError("COD needs at least two columns of predictions, with different names.")
    require_at_most(table.shape[1], MOST_MODELS, "models", "The table")
    columns = [*table.items(), *([("truth", roles["truth"])] if "truth" in roles else [])]
    labels, classes = number_labels(columns)
    about = {
        role: _numbered(role, roles.get(role), len(table)) for role in ("fold", "repeat", "task")
    }
    names = about["task"][1] if "task" in roles else ["predictions"]
    tasks = {}
    for number, name in enumerate(names):
        rows = _rows_by_repeat(table.index, about["task"][0] == number, about["repeat"][0])
        tasks[str(name)] = _held_out(table, labels, classes, rows, about["fold"][0])
    return Comparison(tasks, positive=positive)


def _numbered(role: str, values: pd.Series | None, rows: int) -> tuple[np.ndarray, list[Any]]:
    if values is None:
        return np.zeros(rows, dtype=np.uint8), []
    numbers, names = number_labels([(role, values)])
    return numbers[0], names


def _rows_by_repeat(ids: pd.Index, in_task: np.ndarray, repeat: np.ndarray) -> np.ndarray:
    """A task's row numbers, with a line per repeat and the same pattern in each column."""
    repeats = [
        np.flatnonzero(in_task & (repeat == number)) for number in np.unique(repeat[in_task])
    ]
    if len({len(rows) for rows in repeats}) > 1:
        raise InputError("Every repeat of a task must have the same number of rows.")
    first = ids[repeats[0]]
    if (
        len(repeats) > 1
        and first.is_unique
        and all(first.isin(ids[rows]).all() for rows in repeats)
    ):
        return np.array([rows[ids[rows].get_indexer(first)] for rows in repeats])
    return np.array(repeats)


def _held_out(
    table: pd.DataFrame, labels: np.ndarray, classes: list[Any], rows: np.ndarray, fold: np.ndarray
) -> HeldOut:
    """`labels` has a row per column of `table`, and one more if the truth is known."""
    own = labels[:, rows]
    present = sorted(np.unique(own), key=lambda number: str(classes[number]))
    renumbered = np.zeros(len(classes), dtype=own.dtype)
    renumbered[present] = np.arange(len(present))
    own, models = renumbered[own], table.shape[1]
    truth = own[models] if len(own) > models else np.full(rows.shape, UNKNOWN)
    if (truth != truth[0]).any() or len({len(np.unique(folds)) for folds in fold[rows]}) > 1:
        raise InputError("Repeats must have the same patterns and as many folds. See --id.")
    names, predicted = [str(classes[number]) for number in present], own[:models].swapaxes(0, 1)
    ids = table.index[rows[0]].to_flat_index()
    return HeldOut(list(table.columns), names, predicted, truth[0], fold[rows], ids=ids)
