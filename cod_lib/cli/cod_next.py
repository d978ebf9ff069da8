"""`cod next`: what to try next, and why."""

import numpy as np

from cod_lib.algorithms import CATALOGUE, resolve_marker
from cod_lib.core.averages import error_rates
from cod_lib.core.errors import InputError, require_whole_number, resolve_name, warn
from cod_lib.experiment.run import Run
from cod_lib.tasks import load_task
from cod_lib.toolkit.what_next.suggestions import suggest


def main(
    tried: list[str] | None,
    run: str | None,
    task: str | None,
    candidates: list[str] | None,
    top: int,
) -> None:
    require_whole_number("top", top, least=1)
    if task and not run:
        raise InputError("--task picks one of a run's tasks, so it needs --run DIR.")
    known, baseline = tried_in_run(run, task) if run else ({}, 0.0)
    known |= _parse(tried or [])
    advice = suggest(known, candidates or "all", baseline).head(top)
    if advice.empty:
        print("Every candidate has been tried.")
        return
    if run and not known:  # accuracies from other tasks would pass for a forecast of this one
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
        print("\nThe ranges held 8 times in 10 on new UCI datasets, but only 7 on others.")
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
            raise InputError(
                f"Cannot read {text!r}. Write NAME=ACCURACY, as in MLP=0.91."
            ) from None
        accuracy /= 100 if value.endswith("%") and accuracy <= 100 else 1
        if known.setdefault(resolve_marker(name), accuracy) is not accuracy:
            raise InputError(f"{name} is given twice. Keep its better accuracy.")
    return known


def tried_in_run(folder: str, task: str | None) -> tuple[dict[str, float], float]:
    """The accuracies of the catalogue's algorithms, and that of the commonest class."""
    run = Run(folder)
    if "fingerprints" not in run.record:
        raise InputError(
            f"{folder} holds no finished cross-validation. Give the --out of a cod run."
        )
    made = run.provenance
    tasks, algorithms = made.datasets, made.models
    if task is None and len(tasks) != 1:
        raise InputError(f"Advice is for one task. Choose with --task: {', '.join(tasks)}")
    task = resolve_name(task or tasks[0], tasks, "task")
    accuracies, baseline = _accuracies(run, task)
    known = [name for name in algorithms if name in made.catalogued and name in CATALOGUE]
    if strangers := [name for name in algorithms if name not in known]:
        shown = [f"{n} ({accuracies[n]:.1%})" if n in accuracies else n for n in strangers]
        warn(f"Ignored, as the advice knows only the catalogue's own: {', '.join(shown)}")
    return {name: accuracies[name] for name in known}, baseline


def _accuracies(run: Run, task: str) -> tuple[dict[str, float], float]:
    if run.is_regression:
        raise InputError(
            f"{task} is a regression task, and the advice knows only classifiers and their "
            "accuracies. Give a run that predicts classes."
        )
    try:
        held_out = run.held_out()[task]
    except InputError:
        # The table outlives the store, which is not committed.
        if (errors := run.read_table("error_rates")) is None:
            raise
        return (1 - errors.loc[task]).to_dict(), _baseline_without_predictions(run, task)
    if not held_out.has_truth:
        return {}, 0.0
    truth = held_out.repeat(0).truth
    accuracies = 1 - error_rates({task: held_out}).loc[task]
    return accuracies.to_dict(), np.bincount(truth).max() / len(truth)


def _baseline_without_predictions(run: Run, task: str) -> float:
    if run.record["tasks"][task]["origin"] == "bundled":
        return load_task(task).y.value_counts(normalize=True).max()
    warn(
        "The run's predictions are gone, so the share of the commonest class is unknown. "
        "Disregard any forecast below it."
    )
    return 0.0
