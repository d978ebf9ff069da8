"""`cod report`: the page for a folder, such as one that plain papermill filled."""

from cod_lib.cli.messages import IncompleteError
from cod_lib.core.errors import InputError
from cod_lib.experiment.run import Run
from cod_lib.toolkit.report.page import what_is_missing, write_report


def main(folder: str, no_rows: bool) -> None:
    run = Run(folder)
    if "parameters" not in run.record:
        raise InputError(f"{folder} holds no run. Give the folder that the notebooks had as out.")
    with run.exclusively():
        missing = what_is_missing(run)
        if run.read("tables/cod_matrix.csv") or run.read("tables/score_summary.csv"):
            write_report(run, with_rows=not no_rows)
            run.delete_retired()
            run.mark_finished()
            print(f"The report is {run.folder / 'report.html'}")
        elif not missing:
            raise InputError(f"There is nothing to report yet. {_next_step(run, folder)}")
    if missing:
        raise IncompleteError(missing)


def _next_step(run: Run, folder: str) -> str:
    if "fingerprints" in run.record:
        return f"Run 03_compute_cod with out={folder!r}."
    return "Repeat the command or the notebooks that were to fill the folder."
