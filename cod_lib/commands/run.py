"""`cod run`: check the arguments, then hand them to the notebooks."""

import sys
from typing import Any

from cod_lib.catalogue import resolve_markers
from cod_lib.errors import InputError
from cod_lib.pipeline import NotebookError, execute_all, packaged_notebooks
from cod_lib.run import Run
from cod_lib.running.experiment import check_settings
from cod_lib.tasks import load_tasks

# Small tasks with numeric, nominal and mixed inputs, and from two classes to eleven.
QUICK = {
    "tasks": ["breastw", "ecoli", "glass", "iris", "lymph", "sthear", "vowel", "wine"],
    "repeats": 1,
}


def main(out: str, quick: bool, **flags: Any) -> int:
    given = {name: value for name, value in flags.items() if value is not None}
    parameters = {**(QUICK if quick else {}), **given, "out": out}
    _check(parameters)
    run = Run(out)
    run.mark_finished(False)
    try:
        notebooks = sorted(packaged_notebooks().glob("[0-9]*.ipynb"))
        execute_all(notebooks, parameters, run.folder / "notebooks")
    except NotebookError as error:
        print(f"cod: {error}", file=sys.stderr)
        return 1
    except InputError:
        if not _report_failures(run):
            raise
        return 1
    run.mark_finished()
    record = run.record
    print(
        f"{record['fits_computed']:,} fits computed and {record['fits_reused']:,} reused. "
        f"The results are in {run.folder}."
    )
    return 1 if _report_failures(run) else 0


def _check(parameters: dict[str, Any]) -> None:
    """Find mistakes before a kernel starts, and before an earlier run's tables are touched."""
    resolve_markers(parameters.get("algorithms", "paper"))
    # The bundled copies have the shapes of OpenML's, so nothing is downloaded for this.
    tasks = load_tasks(parameters.get("tasks", "paper"), parameters.get("target"))
    defaults = {"repeats": 10, "folds": 10, "seed": 0, "jobs": -1}
    check_settings(tasks, **{name: parameters.get(name, value) for name, value in defaults.items()})


def _report_failures(run: Run) -> bool:
    lines = {
        f"cod: {failure['algorithm']} failed on {failure['task']}: {failure['error']}": None
        for failure in run.record.get("failures", [])
    }
    for line in lines:
        print(line, file=sys.stderr)
    return bool(lines)
