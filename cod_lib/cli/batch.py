"""Fill a run folder, execute the notebooks that have something to say about it, and report."""

import glob
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from cod_lib.cli.messages import IncompleteError
from cod_lib.cli.notebook_files import LESSON, MAKING_PREDICTIONS, declared_needs, declared_outputs
from cod_lib.core.errors import InputError, warn
from cod_lib.experiment.needs import applies_to
from cod_lib.experiment.run import Run
from cod_lib.storage.folder import KEPT_WITH_ANY_RESULTS
from cod_lib.toolkit.report.page import write_report


def require_free_outputs(run: Run, command: str, steps: list[Path], inputs: Iterable[str]) -> None:
    copies = [f"notebooks/{glob.escape(step.name)}" for step in steps]
    run.require_free(command, copies, [*steps, *inputs])  # first, as the rest must read them
    run.require_free(command, ["report.html", *chain.from_iterable(map(declared_outputs, steps))])


def run_notebooks(
    run: Run,
    steps: list[Path],
    parameters: Mapping[str, Any],
    with_rows: bool,
    in_order: bool = False,
) -> None:
    """Execute the notebooks that make the predictions, then those that analyse them.

    Our analyses only read the store, so they run side by side. A user's copies may build on each
    other, and so go `in_order`.
    """
    from cod_lib.cli.executing import execute  # papermill is slow to import

    # The lesson goes last, since whether it applies depends on the predictions.
    steps = sorted(steps, key=lambda step: step.stem == LESSON)
    making = max((n for n, s in enumerate(steps, 1) if s.stem in MAKING_PREDICTIONS), default=0)
    with run.exclusively():
        earlier, basis, was_finished = run.written_files(), run.basis(), run.record.get("finished")
        try:
            for position, step in enumerate(steps[:making], 1):
                execute([step], parameters, run)
                # Only now, as a run whose input is refused leaves the last results as they are.
                run.mark_started(later.stem for later in steps[position:])
            _analyse(run, steps[making:], parameters, in_order)
        finally:
            if run.basis() != basis:
                _delete_unless_rewritten(run, earlier, KEPT_WITH_ANY_RESULTS)
        if not was_finished:  # the command that changed the predictions may have been killed
            _delete_unless_rewritten(run, earlier, ("notebooks/",))
        write_report(run, with_rows)
        run.mark_finished()
    now = run.written_files()
    if gone := [n for n in earlier if earlier[n] and n not in now and not n.startswith("tasks/")]:
        warn(
            f"These files were made from the earlier results, and were deleted: {', '.join(gone)}."
        )


def _analyse(run: Run, steps: list[Path], parameters: Mapping[str, Any], in_order: bool) -> None:
    from cod_lib.cli.executing import execute

    try:
        at_once = 1
        if not in_order:
            steps, at_once = _schedule(run, steps, parameters.get("jobs", -1))
        run.mark_started(step.stem for step in steps)
        execute(steps, parameters, run, at_once)
    except (IncompleteError, InputError) as error:
        if failures := run.failure_summary():  # the likely cause
            raise IncompleteError("\ncod: ".join([*failures, str(error)])) from None
        raise


def _delete_unless_rewritten(
    run: Run, earlier: Mapping[str, object], prefixes: tuple[str, ...]
) -> None:
    untouched = [name for name, stamp in run.written_files().items() if earlier.get(name) == stamp]
    run.delete_retired(also=[name for name in untouched if name.startswith(prefixes)])


def _schedule(run: Run, steps: list[Path], jobs: int) -> tuple[list[Path], int]:
    """Those of our analyses that apply to the run, and how many to execute at once."""
    steps = [step for step in steps if applies_to(run, declared_needs(step))]
    if (cores := effective_n_jobs(jobs)) == 1:
        return steps, 1
    # Those that score the models take longest, so they must not start last.
    steps.sort(key=lambda step: "the truth" not in declared_needs(step))
    return steps, min(4, cores + 1)  # a kernel idles as it starts and ends
