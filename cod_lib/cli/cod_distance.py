"""`cod distance`: the COD matrix of predictions made anywhere, and with `--out` the notebooks."""

import sys
from pathlib import Path
from typing import Any

from cod_lib import measures
from cod_lib.api import load_predictions
from cod_lib.storage.files import safe_name
from cod_lib.storage.tables import to_csv


def main(
    files: list[str],
    out: str | None,
    disagree: list[str] | None,
    metric: str | None,
    whiskers: str,
    **reading: Any,
) -> int:
    if out:  # imported only now, since printing a matrix should take a second
        from cod_lib.cli.batch import require_room, run_notebooks
        from cod_lib.cli.steps import notebooks_for_imports
        from cod_lib.run import Run

        run, steps = Run(out), notebooks_for_imports()
        require_room(run, "distance", steps, files)
    comparison = load_predictions(files, metric=metric, **reading)
    reading["positive"] = comparison.positive  # which probabilities may have settled
    if comparison.has_truth:
        measures.positive_classes(comparison.held_out, comparison.positive)  # raises if unknown
    shown = comparison.disagreements(*disagree) if disagree else comparison.matrix
    if out:
        run.require_free(
            "distance",
            [f"figures/{safe_name(f'boxplots_{task}')}.*" for task in comparison.held_out],
        )
        if any(Path(file).is_fifo() for file in files):  # which a notebook could not read again
            run.save_predictions(comparison.held_out, files, **reading)
            del steps[0]
        chosen = {"whiskers": whiskers, "every_task": True} | ({"metric": metric} if metric else {})
        run_notebooks(run, steps, {"files": files, "out": out, **reading, **chosen})
    sys.stdout.write(to_csv(shown).decode())
    return 0
