"""`cod run`: check the arguments, then hand them to the notebooks."""

import glob
import sys
from dataclasses import fields
from itertools import chain
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from cod_lib.errors import InputError, NotebookError, resolve_name, warn
from cod_lib.measures.quality import resolve_class
from cod_lib.models import make_algorithms
from cod_lib.reading.kinds import NOT_LEARNED_FROM
from cod_lib.report import write_report
from cod_lib.run import Run
from cod_lib.running.cluster import connect
from cod_lib.running.experiment import Settings, check_experiment
from cod_lib.steps import declared_outputs, declared_parameters, packaged_notebooks
from cod_lib.tasks import PAPER_TASKS, Task, load_tasks
from cod_lib.tasks.loading import is_on_openml

# Small tasks with numeric, nominal and mixed inputs, and from two classes to eleven.
QUICK = {
    "tasks": ["breastw", "ecoli", "glass", "iris", "lymph", "sthear", "vowel", "wine"],
    "repeats": 1,
}
_FOR_ONE_ALGORITHM = ("00", "01", "02", "08", "09")  # the other notebooks compare pairs


def main(out: str, quick: bool, notebooks: str | None, **flags: Any) -> int:
    given = {name: value for name, value in flags.items() if value is not None}
    parameters = {**(QUICK if quick else {}), **given, "out": out}
    run, steps = Run(out), _steps(notebooks)
    sources = [*steps, *parameters.get("tasks", [])]
    run.require_free("run", [f"notebooks/{glob.escape(step.name)}" for step in steps], sources)
    if unheard := parameters.keys() - set().union(*map(declared_parameters, steps)):
        raise InputError(f"No notebook has the parameter {min(unheard)}, so it would be ignored.")
    run.require_free("run", ["report.html", *chain.from_iterable(map(declared_outputs, steps))])
    if _check(parameters) == 1:
        steps = [step for step in steps if step.name.startswith(_FOR_ONE_ALGORITHM)]
    with run.exclusively():
        earlier = run.record.get("outputs", [])
        earlier = [name for name in earlier if (run.folder / name).exists()]
        try:
            _execute(steps, parameters, run, in_order=bool(notebooks))
        except NotebookError as error:
            return _fail([str(error)])
        write_report(run)
        run.mark_finished()
    made = {*run.record["outputs"], *(name for name in earlier if name.startswith("tasks/"))}
    if gone := [name for name in earlier if name not in made]:
        warn(f"These were made from the earlier results, and went: {', '.join(gone)}.")
    record = run.record
    print(
        f"{record.get('fits_computed', 0):,} fits computed and {record.get('fits_reused', 0):,} "
        f"reused. The report is {run.folder / 'report.html'}"
    )
    return _fail(run.failure_summary())


def _steps(notebooks: str | None) -> list[Path]:
    folder = Path(notebooks) if notebooks else packaged_notebooks()
    steps = sorted(folder.glob("[0-9]*.ipynb"))
    if not steps:
        raise InputError(f"{folder} has no numbered notebooks. Make copies with: cod init {folder}")
    return steps


def _execute(steps: list[Path], parameters: dict[str, Any], run: Run, in_order: bool) -> None:
    """Ours only read the store once it is filled. A user's copies may build on each other."""
    from cod_lib.pipeline import execute

    in_turn = steps if in_order else [step for step in steps if step.name.startswith(("01", "02"))]
    basis, executed = run.basis(), []
    try:
        for step in in_turn:
            execute([step], parameters, run)
            executed.append(f"notebooks/{step.name}")
            if not step.name.startswith("00"):  # the input was accepted, so the run has begun
                run.mark_finished(False)
            if run.basis() != basis:
                others = [n for n in run.record["outputs"] if not n.startswith("notebooks/")]
                run.delete_outputs(unless=(*others, *executed))
        at_once = min(4, effective_n_jobs(parameters.get("jobs", -1)))
        execute([step for step in steps if step not in in_turn], parameters, run, at_once)
    except (NotebookError, InputError) as error:
        has_fitted = any(name.startswith("notebooks/02") for name in executed)
        if has_fitted and (failures := run.failure_summary()):  # the likely cause
            raise NotebookError("\ncod: ".join([*failures, str(error)])) from None
        raise


def _check(parameters: dict[str, Any]) -> int:
    """Find mistakes before a kernel starts or an earlier run is touched. Counts the algorithms."""
    algorithms = make_algorithms(parameters.get("algorithms", "paper"), parameters.get("sweep"))
    # Nothing is downloaded for this. The bundled copies have the shapes of OpenML's.
    names = parameters.get("tasks", ["paper"])
    local = [name for name in names if not is_on_openml(name)]
    options = {
        k: v
        for k, v in parameters.items()
        if k in ("target", "groups", "drop", "nominal", "numeric")
    }
    if local != names:
        local = [name for name in local if name not in ("paper", *PAPER_TASKS)]
    tasks = load_tasks(local, **options) if local else []
    settings = {f.name: parameters[f.name] for f in fields(Settings) if f.name in parameters}
    check_experiment(tasks, algorithms, **settings)
    if len(algorithms) == 1 and not (tasks and all(task.origin == "bundled" for task in tasks)):
        raise InputError("COD compares algorithms, so name at least two, such as: wJ48 NB")
    if local == names and "detail" in parameters:
        resolve_name(parameters["detail"], [task.name for task in tasks], "task for --detail:")
    if local == names and "positive" in parameters:
        classes = {str(label): None for task in tasks for label in task.y.cat.categories}
        resolve_class(parameters["positive"], classes)
    if scheduler := parameters.get("scheduler"):
        connect(scheduler).close()
    for task in tasks:
        _say_how_it_was_read(task)
    return len(algorithms)


def _say_how_it_was_read(task: Task) -> None:
    if not task.read_as:
        return
    unused = [f"{name} ({kind})" for name, kind in task.read_as.items() if kind in NOT_LEARNED_FROM]
    unused += [f"rows with no class ({task.rows_without_class:,})"] * bool(task.rows_without_class)
    # The rarest, since that is where a misspelt class shows.
    rarest = [f"{label} ({rows:,})" for label, rows in task.y.value_counts().tail(6).items()]
    print(
        f"{task.name}: {len(task.y):,} rows, {task.X.shape[1]} inputs,",
        f"and {task.y.nunique()} classes in {task.y.name!r}:",
        f"{'..., ' * (task.y.nunique() > len(rarest))}{', '.join(rarest)}.",
        f"Left out: {', '.join(unused)}." if unused else "",
        file=sys.stderr,
    )


def _fail(lines: list[str]) -> int:
    for line in lines:
        print(f"cod: {line}", file=sys.stderr)
    return 1 if lines else 0
