"""`cod next`: what to try next, and why."""

import pandas as pd

from cod_lib.algorithms import CATALOGUE, resolve_marker
from cod_lib.core.errors import InputError, require_whole_number, warn
from cod_lib.experiment.run import Run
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
    if "fingerprints" not in (run := Run(folder)).record:
        raise InputError(f"{folder} holds no predictions. Give the --out of a cod run.")
    result = run.comparison(detail=task)
    if task is None and len(result.held_out) != 1:
        raise InputError(
            f"Advice is for one task. Choose with --task: {', '.join(result.held_out)}"
        )
    if not result.task.classes:
        raise InputError(
            f"{result.detail} is a regression task, and the advice knows only classifiers and "
            "their accuracies. Give a run that predicts classes."
        )
    accuracies = (1 - result.error_rates.loc[result.detail]).to_dict() if result.has_truth else {}
    known = [
        name for name in accuracies if name in result.provenance.catalogued and name in CATALOGUE
    ]
    if strangers := [name for name in result.models if name not in known]:
        shown = [f"{n} ({accuracies[n]:.1%})" if accuracies else n for n in strangers]
        warn(f"Ignored, as the advice knows only the catalogue's own: {', '.join(shown)}")
    commonest = pd.Series(result.task.repeat(0).truth).value_counts(normalize=True).max()
    return {name: accuracies[name] for name in known}, commonest * result.has_truth
