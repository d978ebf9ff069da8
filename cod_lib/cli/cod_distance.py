"""`cod distance`: the COD matrix of predictions made anywhere, and with `--out` the notebooks."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

from cod_lib.cli import arguments
from cod_lib.cli.batch import fill_and_analyse, require_free_outputs
from cod_lib.cli.notebook_files import numbered_notebooks, packaged_notebooks
from cod_lib.comparing import load_predictions
from cod_lib.core import InputError
from cod_lib.experiment.run import Run
from cod_lib.storage.files import safe_name, to_csv
from cod_lib.toolkit.comparison import Comparison


def main(args: arguments.Distance, options: dict[str, Any]) -> None:
    result = load_predictions(args.files, **options)
    if args.over_runs and (args.disagree or result.over_runs.empty):
        raise InputError("--over-runs needs several runs of the same models, and no --disagree.")
    shown = result.over_runs if args.over_runs else result.matrix
    shown = result.disagreements(*args.disagree) if args.disagree else shown
    if args.out:
        analyse(result, args.files, args.out, lambda text: print(f"{text}\n", file=sys.stderr))
    print(to_csv(shown).decode(), end="", flush=True)
    if not (args.disagree or args.over_runs or result.over_runs.empty):
        title = "Each pair's mean distance and its spread over the runs. For CSV, add --over-runs."
        spread = result.over_runs.to_string(float_format="{:.4f}".format)
        print(f"\n{title}\n{spread}", file=sys.stderr)
    if args.out:
        print(f"\nThe report is {Path(args.out) / 'report.html'}", file=sys.stderr)
    elif result.settings.miss_cost:
        print(f"\n{result.findings_about('ranking').answers()}", file=sys.stderr)


def analyse(result: Comparison, files: list[str], out: str, show: Callable) -> None:
    """Save the result, `show` its answers, and execute the notebooks on it."""
    run, spread = Run(out), result.over_runs
    steps = [n for n in numbered_notebooks(packaged_notebooks()) if n.needs]
    require_free_outputs(run, "distance", steps, files)
    boxplots = [f"figures/{safe_name(f'boxplots_{task}')}.*" for task in result.held_out]
    run.require_free("distance", boxplots + ["tables/cod_over_runs.csv"] * bool(len(spread)))

    def save() -> None:
        run.save_predictions(result, files)
        if len(spread):
            run.save_table("cod_over_runs", spread)

    fill_and_analyse(run, save, steps, {"out": out, "every_task": True}, show=show)
