"""Fill a run folder, execute the notebooks that have something to say about it, and report."""

import glob
import os
import warnings
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import Any

from joblib import effective_n_jobs

from cod_lib.cli.messages import IncompleteError
from cod_lib.cli.notebook_files import Notebook
from cod_lib.core import InputError, warn
from cod_lib.experiment.needs import BRIEF, unmet_needs
from cod_lib.experiment.run import Run
from cod_lib.settings import with_flags
from cod_lib.storage.folder import KEPT_WITH_ANY_RESULTS, DeletionWarning
from cod_lib.storage.provenance import Provenance
from cod_lib.toolkit.comparison import Comparison
from cod_lib.toolkit.findings import Findings


def require_free_outputs(
    run: Run, command: str, steps: list[Notebook], inputs: Iterable[str]
) -> None:
    outputs = [f"notebooks/{glob.escape(step.path.name)}" for step in steps]
    outputs += ["report.html", "report.rows.js"]
    outputs += [pattern for step in steps for pattern in step.outputs]
    run.require_free(command, outputs, [*(step.path for step in steps), *inputs])


def fill_and_analyse(
    run: Run,
    fill: Callable[[], None],
    steps: list[Notebook],
    parameters: Mapping[str, Any],
    are_ours: bool = True,
    show: Callable[[str], object] = print,
) -> bool:
    """Let `fill` make the predictions, `show` the answers, and execute the analyses.

    Returns whether there were predictions to report on.
    """
    answer = cache(lambda: _answer(run, show))
    with run.exclusively():
        earlier, basis, was_finished = run.written_files(), run.basis(), run.record.get("finished")
        try:
            with warnings.catch_warnings(action="ignore", category=DeletionWarning):
                fill()
            _analyse(run, steps, parameters, are_ours, answer)
        finally:
            if run.basis() != basis:
                _delete_unless_rewritten(run, earlier, KEPT_WITH_ANY_RESULTS)
        if not was_finished:  # the command that changed the predictions may have been killed
            _delete_unless_rewritten(run, earlier, ("notebooks/",))
        # Our own notebooks have just drawn the report's figures.
        drawn = {
            n for n, stamp in run.written_files().items() if are_ours and earlier.get(n) != stamp
        }
        if result := answer():
            result.provenance.unfinished = run.provenance.unfinished  # it was opened meanwhile
            save_report(run, result, lambda name: name in drawn and run.read(name))
        run.mark_finished()
    now = run.written_files()
    if gone := [n for n in earlier if earlier[n] and n not in now and not n.startswith("tasks/")]:
        warn(
            f"These files were made from the earlier results, and were deleted: {', '.join(gone)}."
        )
    return bool(result)


def _answer(run: Run, show: Callable[[str], object]) -> Comparison | None:
    if not ((made := Provenance.of(run.record)).models and made.fingerprints and made.datasets):
        return None
    findings = (result := run.comparison()).findings
    show(with_flags(str(Findings(findings.answers() + findings.about("rare")))))
    for caution in findings.cautions():
        warn(caution.text)
    return result


def save_report(run: Run, result: Comparison, saved: Callable = lambda path: None) -> None:
    from cod_lib.toolkit.report.page import report_files  # matplotlib is slow to import

    run.save_all(files := report_files(result, saved=saved))
    run.delete_retired(also={"report.rows.js"}.intersection(run.written_files()) - set(files))


def _analyse(
    run: Run, steps: list[Notebook], given: Mapping[str, Any], are_ours: bool, answer: Callable
) -> None:
    """Ours only read the store, and run side by side. A user's copies may build on each other."""
    from cod_lib.cli.executing import execute  # papermill is slow to import

    if are_ours and not run.record.get("parameters", {}).get("everything"):
        os.environ[BRIEF] = "1"
    try:
        steps, at_once = [s for s in steps if not (s.needs and unmet_needs(run, s.needs))], 1
        if are_ours and (cores := effective_n_jobs(given.get("jobs", -1))) > 1:
            # Those that score the models take longest, so they must not start last.
            steps.sort(key=lambda step: "the truth" not in step.needs)
            at_once = min(4, cores + 1)  # a kernel idles as it starts and ends
        run.mark_started(step.stem for step in steps)
        # A user's own notebooks may yet make the predictions, or judge them in another way.
        execute(steps, given, run, at_once, meanwhile=lambda: are_ours and answer())
    except (IncompleteError, InputError) as error:
        if failures := Provenance.of(run.record).failure_summary():  # the likely cause
            raise IncompleteError("\ncod: ".join([*failures, str(error)])) from None
        raise
    finally:
        os.environ.pop(BRIEF, None)


def _delete_unless_rewritten(
    run: Run, earlier: Mapping[str, object], prefixes: tuple[str, ...]
) -> None:
    untouched = [name for name, stamp in run.written_files().items() if earlier.get(name) == stamp]
    run.delete_retired(also=[name for name in untouched if name.startswith(prefixes)])
