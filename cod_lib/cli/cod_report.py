"""`cod report`: the page for a folder, such as one that plain papermill filled."""

from cod_lib.core.errors import InputError
from cod_lib.experiment.run import Run
from cod_lib.toolkit.report.page import write_report


def main(folder: str, no_rows: bool) -> int:
    run = Run(folder)
    if "parameters" not in run.record:
        raise InputError(f"{folder} holds no run. Give the folder that the notebooks had as out.")
    if not (run.read("tables/cod_matrix.csv") or run.read("tables/score_summary.csv")):
        raise InputError(f"There is nothing to report yet. Run 03_compute_cod with out={folder!r}.")
    with run.exclusively():
        write_report(run, with_rows=not no_rows)
        run.mark_finished()
    print(f"The report is {run.folder / 'report.html'}")
    return 0
