"""Fill a run folder, execute the notebooks that have something to say about it, and report."""

import glob
from collections.abc import Iterable, Mapping
from itertools import chain
from pathlib import Path
from typing import Any

from joblib import effective_n_jobs

from cod_lib.cli.forking import skip_unused_grammar
from cod_lib.cli.report import write_report
from cod_lib.cli.steps import declared_needs, declared_outputs, saves_predictions
from cod_lib.errors import InputError, NotebookError, warn
from cod_lib.run import Run
from cod_lib.storage.folder import KEPT_WITH_ANY_RESULTS


def require_room(run: Run, command: str, steps: list[Path], inputs: Iterable[str]) -> None:
    copies = [f"notebooks/{glob.escape(step.name)}" for step in steps]
    run.require_free(command, copies, [*steps, *inputs])  # first, as the rest must read them
    run.require_free(command, ["report.html", *chain.from_iterable(map(declared_outputs, steps))])


def run_notebooks(
    run: Run,
    steps: list[Path],
    parameters: Mapping[str, Any],
    in_order: bool = False,
    with_rows: bool = True,
) -> None:
    """Ours only read the store once it is filled. A user's copies may build on each other."""
    skip_unused_grammar()
    from cod_lib.cli.executing import execute
    from cod_lib.notebook import has_use_for

    last = max((n for n, step in enumerate(steps, 1) if saves_predictions(step)), default=0)
    first = [step for step in steps[:last] if not declared_needs(step)]
    with run.exclusively():
        basis, earlier = run.basis(), _versions(run)
        for step in first:
            execute([step], parameters, run)
            if saves_predictions(step):  # the input was accepted, so the run has begun
                run.mark_finished(False)
        if run.basis() != basis:  # what is left of the last run's notebooks is out of date too
            now = _versions(run)
            kept = [
                n
                for n in now
                if now[n] != earlier.get(n) or not n.startswith(KEPT_WITH_ANY_RESULTS)
            ]
            run.delete_outputs(unless=tuple(kept))
        rest = [s for s in steps if s not in first and has_use_for(run, declared_needs(s))]
        cores = 1 if in_order else effective_n_jobs(parameters.get("jobs", -1))
        at_once = min(4, cores + 1) if cores > 1 else 1  # a kernel idles as it starts and ends
        if at_once > 1:  # those that score the models take longest, so they must not start last
            rest.sort(key=lambda step: "the truth" not in declared_needs(step))
        try:
            execute(rest, parameters, run, at_once)
        except (NotebookError, InputError) as error:
            if failures := run.failure_summary():  # the likely cause
                raise NotebookError("\ncod: ".join([*failures, str(error)])) from None
            raise
        write_report(run, with_rows)
        run.mark_finished()
    if gone := sorted(
        n for n in earlier.keys() - _versions(run).keys() if not n.startswith("tasks/")
    ):
        warn(f"These were made from the earlier results, and went: {', '.join(gone)}.")


def _versions(run: Run) -> dict[str, int]:
    """For each file of ours, a number that changes when it is written again."""
    paths = {name: run.folder / name for name in run.record.get("outputs", [])}
    return {name: path.stat().st_mtime_ns for name, path in paths.items() if path.exists()}
