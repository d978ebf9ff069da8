"""`cod distance`: the COD matrix of predictions made anywhere, and with `--out` the notebooks."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib.cli.batch import fill_and_analyse, require_free_outputs
from cod_lib.cli.notebook_files import numbered_notebooks, packaged_notebooks
from cod_lib.comparing import load_predictions
from cod_lib.experiment.run import Run
from cod_lib.storage.files import safe_name, to_csv
from cod_lib.toolkit.comparison import Comparison
from cod_lib.toolkit.importing.other_runs import over_runs


def main(files: list[str], out: str | None, disagree: list[str] | None, **options: Any) -> None:
    result = load_predictions(files, **options)
    shown = result.disagreements(*disagree) if disagree else result.matrix
    answers = out and analyse(result, files, out)
    print(to_csv(shown).decode(), end="", flush=True)
    if not disagree and len(spread := _over_runs(result, files)):
        title = "Each pair's distance within a run: its mean and its spread over the runs"
        print(f"\n{title}\n{spread.to_string(float_format='{:.4f}'.format)}", file=sys.stderr)
    if out:
        print(f"\nThe report is {Path(out) / 'report.html'}\n{answers}", file=sys.stderr)
    elif result.settings.miss_cost:
        print(f"\n{result.findings_about('ranking').answers()}", file=sys.stderr)


def analyse(result: Comparison, files: list[str], out: str) -> str:
    """Save the result, execute the notebooks on it, and return the report's answers."""
    run, spread = Run(out), _over_runs(result, files)
    steps = [n for n in numbered_notebooks(packaged_notebooks()) if n.needs]
    require_free_outputs(run, "distance", steps, files)
    boxplots = [f"figures/{safe_name(f'boxplots_{task}')}.*" for task in result.held_out]
    run.require_free("distance", boxplots + ["tables/cod_over_runs.csv"] * bool(len(spread)))

    def save() -> None:
        run.save_predictions(result, files)
        if len(spread):
            run.save_table("cod_over_runs", spread)

    return fill_and_analyse(run, save, steps, {"out": out, "every_task": True})


def _over_runs(result: Comparison, files: list[str]) -> pd.DataFrame:
    folders = [Path(file).expanduser() for file in files]
    are_runs = len(folders) > 1 and all((folder / "run.json").is_file() for folder in folders)
    return over_runs(result.matrix, folders) if are_runs else pd.DataFrame()
