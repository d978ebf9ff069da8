"""`cod distance`: the COD matrix, and more, of predictions made anywhere."""

import sys
from pathlib import Path
from typing import Any

import pandas as pd

from cod_lib import measures
from cod_lib.comparing import compare_predictions
from cod_lib.comparison import Comparison
from cod_lib.files import distinct_names
from cod_lib.output import OutputFolder, figure_files, page_file, table_file
from cod_lib.reading.prediction_files import read_predictions
from cod_lib.report import publish
from cod_lib.tables import to_csv

_MOST_BARS = 15
_ALWAYS_WRITTEN = ["report.html", "tables/cod_matrix.csv", "tables/pairs.csv"]


def main(files: list[str], out: str | None, disagree: list[str] | None, **options: Any) -> int:
    if out:
        OutputFolder(out).require_free("distance", _ALWAYS_WRITTEN, files)
    roles = {role: options[role] for role in ("truth", "fold", "repeat", "task", "id")}
    labels, about = read_predictions(
        files, roles, options["columns"], options["drop"], options["map"]
    )
    ids = pd.Index(about.pop("id")) if "id" in about else pd.RangeIndex(1, len(labels) + 1)
    given = {role: values.array for role, values in about.items()}
    comparison = compare_predictions(labels.set_axis(ids), positive=options["positive"], **given)
    if comparison.has_truth:
        measures.positive_classes(comparison.held_out, options["positive"])  # raises if unknown
    shown = comparison.disagreements(*disagree) if disagree else comparison.matrix
    if out:
        parameters = {
            "command": "distance",
            "files": [Path(file).name for file in files],
            **options,
        }
        publish(OutputFolder(out), parameters, _files(comparison, options["whiskers"]))
    sys.stdout.write(to_csv(shown).decode())
    return 0


def _files(comparison: Comparison, whiskers: str) -> dict[str, bytes]:
    """Everything is made before anything is written, so a mistake costs no earlier result."""
    from cod_lib import plots

    matrix, pairs = comparison.matrix, comparison.pairs
    files = table_file("cod_matrix", matrix) | table_file("pairs", pairs)
    files |= figure_files("figure5_continuous", comparison.heatmap())
    files |= figure_files("figure7_map", comparison.map())
    files |= page_file("map_3d", plots.map_3d(measures.classical_mds(matrix, 3)))
    if comparison.has_truth:
        files |= table_file("error_rates", comparison.error_rates)
        files |= table_file("mcnemar", measures.mcnemar(comparison.held_out))
        files |= table_file("fold_scores", comparison.fold_scores)
        files |= table_file("score_summary", measures.summarise_scores(comparison.fold_scores))
        files |= figure_files("partitions", plots.partition_bars(pairs.nlargest(_MOST_BARS, "cod")))
        files |= figure_files("dominance_and_angle", plots.angle_figure(pairs))
        files |= figure_files("independence_and_mimicry", plots.independence_figure(pairs))
        tasks = list(comparison.held_out)
        names = distinct_names(["boxplots", *(f"boxplots_{task}" for task in tasks[1:])])
        for name, task in zip(names, tasks, strict=True):
            files |= figure_files(name, comparison.boxplots(task, whiskers))
    return files
