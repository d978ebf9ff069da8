"""`cod next`: what to try next, and why."""

import sys

from cod_lib.advice import suggest
from cod_lib.catalogue import resolve_marker
from cod_lib.errors import InputError, require_whole_number, resolve_name
from cod_lib.measures import error_rates


def main(
    tried: list[str], run: str | None, task: str | None, candidates: list[str] | None, top: int
) -> int:
    require_whole_number("--top", top, least=1)
    if task and not run:
        raise InputError("--task picks one of a run's tasks, so it needs --run DIR.")
    known = {**(_from_run(run, task) if run else {}), **_parse(tried)}
    advice = suggest(known, candidates or "all").head(top)
    if advice.empty:
        print("Every candidate has been tried.")
        return 0
    if not known:
        print(
            "Nothing tried yet. These complement each other; accuracies are those on UCI tasks.\n"
        )
    print(f"{'try':<8}{'expected':>8}  {'80% range':<15}why")
    for marker, row in advice.iterrows():
        span = f"{row['low']:.1%}-{row['high']:.1%}"
        print(f"{marker:<8}{row['expected_accuracy']:>8.1%}  {span:<15}{row['reason']}")
    if known and advice["chance_better"].max() < 0.1:
        print("\nNone of these has even one chance in ten of beating your best.")
    return 0


def _parse(tried: list[str]) -> dict[str, float]:
    known: dict[str, float] = {}
    for text in tried:
        name, _, value = text.rstrip(",").partition("=")
        try:
            accuracy = float(value.removesuffix("%").replace(",", "."))
        except ValueError:
            raise InputError(
                f"Cannot read {text!r}. Write MARKER=ACCURACY, as in MLP=0.91."
            ) from None
        accuracy /= 100 if value.endswith("%") and accuracy <= 100 else 1
        if known.setdefault(resolve_marker(name), accuracy) is not accuracy:
            raise InputError(f"{name} is given twice. Keep its better accuracy.")
    return known


def _from_run(folder: str, task: str | None) -> dict[str, float]:
    from cod_lib.run import Run

    run = Run(folder)
    if "fingerprints" not in run.record:
        raise InputError(
            f"{folder} holds no finished cross-validation. Give the --out of a cod run."
        )
    tasks, algorithms = run.analysed()
    if task is None and len(tasks) != 1:
        raise InputError(f"Advice is for one task. Choose with --task: {', '.join(tasks)}")
    task = resolve_name(task or tasks[0], tasks, "task")
    if strangers := [name for name in algorithms if name not in run.catalogued]:
        print(f"cod: Not in the catalogue, so not counted: {', '.join(strangers)}", file=sys.stderr)
    # The table outlives the store, which is not committed; a run of one algorithm has no table.
    errors = run.read_table("error_rates")
    if errors is None:
        errors = error_rates(run.held_out(at_least=1))
    return (1 - errors.loc[task, run.catalogued]).to_dict()
