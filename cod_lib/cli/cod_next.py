"""`cod next`: what to try next, and why."""

from typing import Any

import pandas as pd

from cod_lib.algorithms import CATALOGUE, resolve_marker
from cod_lib.cli import arguments
from cod_lib.core import InputError, require_whole_number, resolve_name, warn
from cod_lib.experiment.run import Run
from cod_lib.tasks import load_task
from cod_lib.toolkit.what_next.suggestions import suggest


def main(args: arguments.Next, options: dict[str, Any]) -> None:
    require_whole_number("top", args.top, least=1)
    if args.task and not args.run:
        raise InputError("--task picks one of a run's tasks, so it needs --run DIR.")
    known, baseline = tried_in_run(args.run, args.task) if args.run else ({}, 0.0)
    known |= _parse(args.tried or [])
    advice = suggest(known, args.candidates or "all", baseline).head(args.top)
    if advice.empty:
        print("Every candidate has been tried.")
        return
    if args.run and not known:  # accuracies from other tasks would pass for a forecast of this one
        print("No model here is the catalogue's, so there is no forecast. A starting list:\n")
        print("\n".join(f"{marker:<8}{reason}" for marker, reason in advice["reason"].items()))
        if baseline:
            print(f"\nAlways naming the commonest class gets {baseline:.1%}.")
        return
    if not known:
        print("Nothing tried yet. These complement each other. Accuracies are on UCI datasets.\n")
    print(f"{'try':<8}{'expected':>8}  {'80% range':<15}why")
    for marker, row in advice.iterrows():
        span = f"{row['low']:.1%}-{row['high']:.1%}"
        print(f"{marker:<8}{row['expected_accuracy']:>8.1%}  {span:<15}{row['reason']}")
    if known:
        print("\nThe ranges hold 8 times in 10 on the hardest datasets that we have tried.")
    if baseline and min([*known.values(), *advice["low"]]) <= baseline:
        print(
            f"\nAlways naming the commonest class gets {baseline:.1%}. You can fall back on that, "
            "so a try or a forecast\nbelow it counts as it. If a rare class matters, accuracy "
            "is a poor guide."
        )
    if known and advice["chance_better"].max() < 0.1:
        best = max(baseline, *known.values())
        print(f"\nNone of these has even one chance in ten of beating {best:.1%}.")


def _parse(tried: list[str]) -> dict[str, float]:
    known: dict[str, float] = {}
    for text in tried:
        name, _, value = text.rstrip(",").partition("=")
        try:
            accuracy = float(value.removesuffix("%").replace(",", "."))
        except ValueError:
            raise InputError(f"Write NAME=ACCURACY, as in MLP=0.91, not {text!r}.") from None
        accuracy /= 100 if value.endswith("%") and accuracy <= 100 else 1
        if known.setdefault(resolve_marker(name), accuracy) is not accuracy:
            raise InputError(f"{name} is given twice. Keep its better accuracy.")
    return known


def tried_in_run(folder: str, task: str | None) -> tuple[dict[str, float], float]:
    """The accuracies of the catalogue's algorithms, and that of the commonest class."""
    if "fingerprints" not in (run := Run(folder)).record:
        raise InputError(f"{folder} holds no predictions. Give the --out of a cod run.")
    if run.is_regression:
        raise InputError(f"{folder} holds a regression task. The advice knows only classifiers.")
    if len((made := run.provenance).datasets) != 1 and task is None:
        raise InputError(f"Advice is for one task. Choose with --task: {', '.join(made.datasets)}")
    task = resolve_name(task or made.datasets[0], made.datasets, "task")
    errors, truth = run.read_table("error_rates"), pd.Series()
    if errors is None or run.store.folder.exists():  # a user may delete it, to reclaim the space
        if (result := run.comparison(detail=task)).has_truth:
            errors, truth = result.error_rates, pd.Series(result.task.repeat(0).truth)
    elif made.has_only_papers_tasks:
        truth = load_task(task).y
    else:
        warn("The share of the commonest class is unknown, as the predictions have gone.")
    accuracies = {} if errors is None else (1 - errors.loc[task]).to_dict()
    known = {n: own for n, own in accuracies.items() if n in made.catalogued and n in CATALOGUE}
    if strangers := [name for name in made.models if name not in known]:
        shown = [f"{n} ({accuracies[n]:.1%})" if accuracies else n for n in strangers]
        warn(f"Ignored, as the advice knows only the catalogue's own: {', '.join(shown)}")
    return known, max(truth.value_counts(normalize=True), default=0.0)
