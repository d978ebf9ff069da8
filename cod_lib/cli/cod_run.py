"""`cod run`: check the arguments, then hand them to the notebooks."""

import sys
from dataclasses import replace
from importlib import import_module
from itertools import takewhile
from pathlib import Path
from typing import Any

import numpy as np

from cod_lib.cli import arguments
from cod_lib.cli.batch import fill_and_analyse, require_free_outputs
from cod_lib.cli.messages import IncompleteError
from cod_lib.cli.notebook_files import numbered_notebooks, packaged_notebooks
from cod_lib.core import InputError, Labels, Numbers, format_number, warn
from cod_lib.experiment.cross_validation import check_experiment
from cod_lib.experiment.fitting.dask_cluster import connect
from cod_lib.experiment.models.naming import make_algorithms
from cod_lib.experiment.run import Run
from cod_lib.measures.metrics import resolve_metric
from cod_lib.settings import OPTIONS, Judging, ReadingTasks, Settings, options_of
from cod_lib.storage.provenance import Provenance
from cod_lib.tasks import Task, load_tasks
from cod_lib.tasks.bundle import BUNDLED, TASK_GROUPS
from cod_lib.tasks.loading import is_on_openml

# Small tasks with numeric, nominal and mixed inputs, and from two classes to eleven.
QUICK: dict[str, Any] = {
    "tasks": ["breastw", "ecoli", "glass", "iris", "lymph", "sthear", "vowel", "wine"],
    "repeats": 1,
}
_REPORT = "cod_lib.toolkit.report.page"  # slow to import, so that is done while a core is idle
_QUICK_REGRESSION = {"tasks": ["autompg", "autoprice", "cpu", "servo", "yacht"]}


def main(args: arguments.Run, options: dict[str, Any]) -> None:
    flags: dict = options | {"tasks": args.tasks, "algorithms": args.algorithms}
    first_look = QUICK | (_QUICK_REGRESSION if flags["regression"] else {})
    given: dict = {name: value for name, value in flags.items() if value is not None}
    given = first_look | given if args.quick else given
    settings = Settings(**{name: value for name, value in given.items() if name in OPTIONS})
    run, steps = Run(args.out), numbered_notebooks(Path(args.notebooks or packaged_notebooks()))
    require_free_outputs(run, "run", steps, filter(None, [*given.get("tasks", []), flags["test"]]))
    given["out"] = args.out
    if unheard := set(given).difference(options_of(Judging), *(step.parameters for step in steps)):
        raise InputError(f"No notebook has the parameter {min(unheard)}, so it would be ignored.")
    _check(given.get("tasks", ["paper"]), given.get("algorithms", "paper"), settings)
    if (settings.date or settings.split or settings.test) and given.get("repeats", 1) > 1:
        warn("Your own split is used once, whatever --repeats says.")
    making = list(takewhile(lambda step: not step.needs, steps))
    # What a notebook has a parameter for, it records itself, perhaps with a user's own default.
    theirs = set().union(*(step.parameters for step in making))
    judging = {name: value for name, value in settings.plain(Judging).items() if name not in theirs}

    def fit() -> None:
        from cod_lib.cli.executing import execute  # papermill is slow to import

        for position, step in enumerate(making, 1):
            execute([step], given, run, meanwhile=lambda: import_module(_REPORT))
            # Only now, as a run whose input is refused leaves the last results as they are.
            run.mark_started(later.stem for later in steps[position:])
            run.update_record(judging)

    def show(answers: str) -> None:
        fits = f"{(made := run.provenance).fits_computed:,} fits computed"
        print(f"{fits} and {made.fits_reused:,} reused.\n\n{answers}\n")

    if fill_and_analyse(run, fit, steps[len(making) :], given, not args.notebooks, show):
        print(f"The report is {run.folder / 'report.html'}")
    if failures := Provenance.of(run.record).failure_summary():
        raise IncompleteError("\ncod: ".join(failures))


def _check(names: list[str], models: Any, given: Settings) -> None:
    """Find mistakes before a kernel starts or an earlier run is touched."""
    algorithms = make_algorithms(models, given.sweep, given.regression)
    resolve_metric(given.metric, Numbers if given.regression else Labels)
    # Nothing is downloaded for this. The bundled copies have the shapes of OpenML's.
    if (local := [name for name in names if not is_on_openml(name)]) != names:
        local = [name for name in local if name not in (*TASK_GROUPS, *BUNDLED)]
        given = replace(given, positive=None, detail=None)  # which may be of those yet to come
    tasks = load_tasks(local, **given.values(ReadingTasks) | {"source": None}) if local else []
    check_experiment(tasks, algorithms, given)
    if len(algorithms) == 1 and not (tasks and all(task.origin == "bundled" for task in tasks)):
        raise InputError("COD compares algorithms, so name at least two, such as: wJ48 NB")
    if given.scheduler:
        connect(given.scheduler).close()
    for task in tasks:
        _print_task_summary(task)


def _print_task_summary(task: Task) -> None:
    if not task.read_as:
        return
    unused = [f"{name} ({kind})" for name, kind in task.left_out.items()]
    unused += [f"rows with no class ({task.rows_without_class:,})"] * bool(task.rows_without_class)
    # The rarest, since that is where a misspelt class shows.
    rarest = [f"{label} ({rows:,})" for label, rows in task.y.value_counts().tail(6).items()]
    more = "..., " * (task.y.nunique() > len(rarest))
    has_test_set = task.split is not None and not task.is_forward and task.split.max() == 0
    tested = f" ({np.count_nonzero(task.split == 0):,} to test)" if has_test_set else ""
    target = f"{task.y.nunique()} classes in {task.y.name!r}: {more}{', '.join(rarest)}"
    if task.kind is Numbers:
        least, most = format_number(task.y.min()), format_number(task.y.max())
        target = f"{task.y.name!r} from {least} to {most}"
    size = f"{task.name}: {len(task.y):,} rows{tested}, {task.X.shape[1]} inputs, and {target}."
    print(size, f"Left out: {', '.join(unused)}." * bool(unused), file=sys.stderr)
