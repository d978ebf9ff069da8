"""`cod distance`: the COD matrix, and more, of predictions made anywhere."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib import measures
from cod_lib.comparing import compare_predictions
from cod_lib.comparison import Comparison
from cod_lib.output import OutputFolder
from cod_lib.reading.prediction_files import read_predictions
from cod_lib.report import write_report
from cod_lib.tables import to_csv

_MOST_BARS = 15


def main(files: list[str], out: str | None, disagree: list[str] | None, **options: Any) -> int:
    roles = {role: options[role] for role in ("truth", "fold", "repeat", "task", "id")}
    read = read_predictions(files, roles, options["columns"], options["drop"], options["map"])
    for note in read.notes:
        print(f"cod: {note}", file=sys.stderr)
    ids = read.roles.pop("id") if "id" in read.roles else pd.RangeIndex(1, len(read.labels) + 1)
    labels = read.labels.set_axis(pd.Index(ids))
    comparison = compare_predictions(labels, positive=options["positive"], **read.roles)
    if comparison.has_truth:
        measures.positive_classes(comparison.held_out, options["positive"])  # raises if unknown
    shown = comparison.disagreements(*disagree) if disagree else comparison.matrix
    if out:
        parameters = {
            "command": "distance",
            "files": [Path(file).name for file in files],
            **options,
        }
        _save(comparison, OutputFolder(out), parameters)
    sys.stdout.write(to_csv(shown).decode())
    return 0


def _save(comparison: Comparison, output: OutputFolder, parameters: dict[str, Any]) -> None:
    """Everything is made before anything is written, so a mistake costs no earlier result."""
    from cod_lib import plots

    matrix, pairs = comparison.matrix, comparison.pairs
    tables = {"cod_matrix": matrix, "pairs": pairs}
    figures = {"figure5_continuous": comparison.heatmap(), "figure7_map": comparison.map()}
    if comparison.has_truth:
        scores = comparison.fold_scores
        tables["error_rates"] = comparison.error_rates
        tables["mcnemar"] = measures.mcnemar(comparison.held_out)
        tables["fold_scores"], tables["score_summary"] = scores, measures.summarise_scores(scores)
        figures["partitions"] = plots.partition_bars(pairs.nlargest(_MOST_BARS, "cod"))
        figures["dominance_and_angle"] = plots.angle_figure(pairs)
        figures["independence_and_mimicry"] = plots.independence_figure(pairs)
        for number, task in enumerate(comparison.held_out):
            name = f"boxplots_{task}" if number else "boxplots"
            figures[name] = comparison.boxplots(task, parameters["whiskers"])
    with output.exclusively():
        output.begin(parameters)
        for name, table in tables.items():
            output.save_table(name, table)
        for name, figure in figures.items():
            output.save_figure(name, figure)
        output.save_page("map_3d", plots.map_3d(measures.classical_mds(matrix, 3)))
        write_report(output)
        output.mark_finished()
