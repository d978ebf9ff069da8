"""Fill a run folder, execute the notebooks that have something to say about it, and report."""

import glob
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from cod_lib.cli.messages import NotebookError
from cod_lib.cli.notebook_files import LESSON, MAKING_PREDICTIONS, declared_needs, declared_outputs
from cod_lib.core.errors import InputError, warn
from cod_lib.experiment.run import TASK_FILES, Run
from cod_lib.paper.needs import applies_to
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
        earlier = run.written_files()
        with run.discarding_stale(keep=TASK_FILES):
            for step in steps[:making]:
                execute([step], parameters, run)
                run.mark_finished(False)  # the input was accepted, so the run has begun
            try:
                analyses, at_once = steps[making:], 1
                if not in_order:
                    analyses, at_once = _schedule(run, analyses, parameters.get("jobs", -1))
                execute(analyses, parameters, run, at_once)
            except (NotebookError, InputError) as error:
                if failures := run.failure_summary():  # the likely cause
                    raise NotebookError("\ncod: ".join([*failures, str(error)])) from None
                raise
        write_report(run, with_rows)
        run.mark_finished()
    now = run.written_files()
    if gone := [n for n in earlier if earlier[n] and n not in now and not n.startswith("tasks/")]:
        warn(f"These were made from the earlier results, and went: {', '.join(gone)}.")


def _schedule(run: Run, steps: list[Path], jobs: int) -> tuple[list[Path], int]:
    """Those of our analyses that apply to the run, and how many to execute at once."""
    steps = [step for step in steps if applies_to(run, declared_needs(step))]
    if (cores := effective_n_jobs(jobs)) == 1:
        return steps, 1
    # Those that score the models take longest, so they must not start last.
    steps.sort(key=lambda step: "the truth" not in declared_needs(step))
    return steps, min(4, cores + 1)  # a kernel idles as it starts and ends
