"""`cod distance`: the COD matrix of predictions made anywhere, and with `--out` the notebooks."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib import measures
from cod_lib.cli.notebook_files import notebooks_for_imports
from cod_lib.comparing import load_predictions
from cod_lib.core.classes import positive_classes
from cod_lib.storage.files import safe_name, to_csv
from cod_lib.toolkit.comparison import Comparison
from cod_lib.toolkit.importing.other_runs import over_runs


def main(
    files: list[str],
    out: str | None,
    disagree: list[str] | None,
    metric: str | None,
    whiskers: str,
    no_rows: bool,
    **reading: Any,
) -> None:
    check_output_folder(files, out)
    comparison = load_predictions(files, metric=metric, **reading)
    shown = comparison.disagreements(*disagree) if disagree else comparison.matrix
    if comparison.has_truth:
        positive_classes(comparison.held_out, comparison.positive)  # raises if unknown
    answers = ""
    if out:
        chosen = {"whiskers": whiskers} | ({"metric": metric} if metric else {})
        answers = analyse(comparison, files, out, reading, chosen, with_rows=not no_rows)
    print(to_csv(shown).decode(), end="", flush=True)
    if not disagree and len(spread := _over_runs(comparison, files)):
        title = "Each pair's distance within a run: its mean and its spread over the runs"
        print(f"\n{title}\n{spread.to_string(float_format='{:.4f}'.format)}", file=sys.stderr)
    if answers:
        print(f"\nThe report is {Path(out or '') / 'report.html'}\n{answers}", file=sys.stderr)


def _over_runs(comparison: Comparison, files: list[str]) -> pd.DataFrame:
    folders = [Path(file).expanduser() for file in files]
    are_runs = len(folders) > 1 and all((folder / "run.json").is_file() for folder in folders)
    return over_runs(comparison.matrix, folders) if are_runs else pd.DataFrame()


def check_output_folder(files: list[str], out: str | None) -> None:
    if out:  # imported only now, since printing a matrix should take a second
        from cod_lib.cli.batch import require_free_outputs
        from cod_lib.experiment.run import Run

        require_free_outputs(Run(out), "distance", notebooks_for_imports(), files)


def analyse(
    comparison: Comparison,
    files: list[str],
    out: str,
    reading: dict[str, Any],
    chosen: dict[str, Any],
    with_rows: bool,
) -> str:
    """Execute the notebooks on the files, and return the report's opening lines."""
    from cod_lib.cli.batch import run_notebooks
    from cod_lib.experiment.run import Run
    from cod_lib.toolkit.report.findings import opening_lines

    run, steps = Run(out), notebooks_for_imports()
    boxplots = [f"figures/{safe_name(f'boxplots_{task}')}.*" for task in comparison.held_out]
    spread = _over_runs(comparison, files)
    run.require_free("distance", boxplots + ["tables/cod_over_runs.csv"] * bool(len(spread)))
    if comparison.has_truth and comparison.metric:  # before the last results go
        measures.colour_by_quality(comparison.held_out, comparison.metric, comparison.positive)
    reading = reading | {"positive": comparison.positive}  # which probabilities may have settled
    if any(Path(file).is_fifo() for file in files):  # which a notebook could not read again
        run.save_predictions(comparison.held_out, files, **reading)
        del steps[0]
    parameters = {"files": files, "out": out, "every_task": True, **reading, **chosen}
    run_notebooks(run, steps, parameters, with_rows=with_rows)
    if len(spread):
        run.save_table("cod_over_runs", spread)
    return opening_lines(run)
