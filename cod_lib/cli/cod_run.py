"""`cod run`: check the arguments, then hand them to the notebooks."""

import sys
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from cod_lib.cli.batch import require_free_outputs, run_notebooks
from cod_lib.cli.messages import IncompleteError
from cod_lib.cli.notebook_files import declared_parameters, numbered_notebooks, packaged_notebooks
from cod_lib.core.errors import InputError, resolve_name, warn
from cod_lib.core.prediction_types import Labels, Numbers
from cod_lib.core.units import format_number
from cod_lib.experiment.cross_validation import check_experiment
from cod_lib.experiment.fitting.dask_cluster import connect
from cod_lib.experiment.models.naming import make_algorithms
from cod_lib.experiment.options import ExperimentOptions
from cod_lib.experiment.run import Run
from cod_lib.measures.metrics import require_suited_metric, resolve_metric
from cod_lib.reading.column_types import NOT_LEARNED_FROM
from cod_lib.settings import ReadingTasks, Settings
from cod_lib.tasks import Task, load_tasks
from cod_lib.tasks.bundle import BUNDLED, TASK_GROUPS
from cod_lib.tasks.loading import is_on_openml
from cod_lib.toolkit.report.findings import opening_lines

# Small tasks with numeric, nominal and mixed inputs, and from two classes to eleven.
QUICK = {
    "tasks": ["breastw", "ecoli", "glass", "iris", "lymph", "sthear", "vowel", "wine"],
    "repeats": 1,
}
_QUICK_REGRESSION = {"tasks": ["autompg", "autoprice", "cpu", "servo", "yacht"]}


def main(out: str, quick: bool, notebooks: str | None, no_rows: bool, **flags: Any) -> None:
    given = {name: value for name, value in flags.items() if value is not None}
    first_look = QUICK | (_QUICK_REGRESSION if given.get("regression") else {})
    parameters = {**(first_look if quick else {}), **given, "out": out}
    steps = numbered_notebooks(Path(notebooks) if notebooks else packaged_notebooks())
    run = Run(out)
    require_free_outputs(
        run, "run", steps, [*parameters.get("tasks", []), *filter(None, [flags["test"]])]
    )
    if unheard := parameters.keys() - set().union(*map(declared_parameters, steps)):
        raise InputError(f"No notebook has the parameter {min(unheard)}, so it would be ignored.")
    _check(parameters)
    run_notebooks(run, steps, parameters, in_order=bool(notebooks), with_rows=not no_rows)
    record = run.record
    print(
        f"{record.get('fits_computed', 0):,} fits computed and {record.get('fits_reused', 0):,} "
        f"reused. The report is {run.folder / 'report.html'}"
    )
    if answers := opening_lines(run):
        print(f"\n{answers}")
    if failures := run.failure_summary():
        raise IncompleteError("\ncod: ".join(failures))


def _check(parameters: dict[str, Any]) -> None:
    """Find mistakes before a kernel starts or an earlier run is touched."""
    algorithms = make_algorithms(
        parameters.get("algorithms", "paper"), parameters.get("sweep"), "regression" in parameters
    )
    if "deadline" in parameters:
        Settings(deadline=parameters["deadline"])
    # Nothing is downloaded for this. The bundled copies have the shapes of OpenML's.
    names = parameters.get("tasks", ["paper"])
    local = [name for name in names if not is_on_openml(name)]
    for_tasks = {field.name for field in fields(ReadingTasks)} - {"source"}
    columns = {name: parameters[name] for name in for_tasks if name in parameters}
    if local != names:
        local = [name for name in local if name not in (*TASK_GROUPS, *BUNDLED)]
    tasks = load_tasks(local, **columns) if local else []
    known = (field.name for field in fields(ExperimentOptions))
    options = ExperimentOptions(**{name: parameters[name] for name in known if name in parameters})
    # The positive class may be in a task that is yet to be downloaded.
    check_experiment(
        tasks, algorithms, options if local == names else replace(options, positive=None)
    )
    metric = resolve_metric(parameters.get("metric"), Numbers if options.regression else Labels)
    for task in tasks:
        require_suited_metric(metric, task.kind, task.y.to_numpy(), task.name)
    if len(algorithms) == 1 and not (tasks and all(task.origin == "bundled" for task in tasks)):
        raise InputError("COD compares algorithms, so name at least two, such as: wJ48 NB")
    if local == names and "detail" in parameters:
        resolve_name(parameters["detail"], [task.name for task in tasks], "task for --detail:")
    if parameters.keys() & {"date", "split", "test"} and parameters.get("repeats", 1) > 1:
        warn("Your own split is used once, whatever --repeats says.")
    if scheduler := parameters.get("scheduler"):
        connect(scheduler).close()
    for task in tasks:
        _print_task_summary(task)


def _print_task_summary(task: Task) -> None:
    if not task.read_as:
        return
    unused = [f"{name} ({kind})" for name, kind in task.read_as.items() if kind in NOT_LEARNED_FROM]
    unused += [f"rows with no class ({task.rows_without_class:,})"] * bool(task.rows_without_class)
    # The rarest, since that is where a misspelt class shows.
    rarest = [f"{label} ({rows:,})" for label, rows in task.y.value_counts().tail(6).items()]
    more = "..., " * (task.y.nunique() > len(rarest))
    has_test_set = task.split is not None and not task.is_forward and task.split.max() == 0
    tested = f" ({np.count_nonzero(task.split == 0):,} to test)" if has_test_set else ""
    span = (
        "" if task.kind is Labels else " to ".join(map(format_number, task.y.agg(["min", "max"])))
    )
    print(
        f"{task.name}: {len(task.y):,} rows{tested}, {task.X.shape[1]} inputs, and",
        f"{task.y.nunique()} classes in {task.y.name!r}: {more}{', '.join(rarest)}."
        if task.kind is Labels
        else f"{task.y.name!r} from {span}.",
        f"Left out: {', '.join(unused)}." if unused else "",
        file=sys.stderr,
    )
