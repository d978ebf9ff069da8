"""`cod report`: the page for any folder of predictions, such as one that papermill filled."""

from typing import Any

from cod_lib.cli import arguments
from cod_lib.cli.batch import save_report
from cod_lib.cli.messages import IncompleteError
from cod_lib.core import InputError
from cod_lib.experiment.run import Run
from cod_lib.storage.provenance import Provenance
from cod_lib.toolkit.report.page import scores_page, what_is_missing


def main(args: arguments.Report, options: dict[str, Any]) -> None:
    run = Run(args.folder)
    if "parameters" not in run.record:
        raise InputError(
            f"{args.folder} holds no run. Give the folder that the notebooks had as out."
        )
    with run.exclusively():
        made = Provenance.of(run.record)
        is_scores, missing = made.parameters.get("command") == "scores", what_is_missing(made)
        if made.fingerprints or not missing:
            if is_scores:
                run.save("report.html", scores_page(run))
            else:
                save_report(run, run.judge(**options))
            run.delete_retired()
            run.mark_finished()
            print(f"The report is {run.folder / 'report.html'}")
    if missing:
        raise IncompleteError(missing)
