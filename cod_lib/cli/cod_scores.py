"""`cod scores`: boxplots from the per-fold tables of other tools."""

from pathlib import Path
from typing import cast

from matplotlib.figure import Figure

from cod_lib import measures as measuring
from cod_lib.core.errors import resolve_name
from cod_lib.storage.figures import figure_files
from cod_lib.storage.files import table_file, to_csv
from cod_lib.storage.folder import TrackedFolder
from cod_lib.toolkit.importing.column_names import canonical_metric
from cod_lib.toolkit.importing.score_tables import read_scores
from cod_lib.toolkit.ranking import score_boxplots, score_overview
from cod_lib.toolkit.report.page import publish

_MOST_BOXES = 40


def main(
    files: list[str],
    out: str,
    names: list[str] | None,
    measures: list[str] | None,
    detail: str | None,
    whiskers: str,
    columns_are_models: bool,
) -> None:
    output = TrackedFolder(out)
    output.require_free("scores", ["report.html", "tables/fold_scores.csv"], files)
    scores, metrics = read_scores(files, names, columns_are_models)
    if measures:
        known = scores["metric"].unique()
        metrics = [resolve_name(canonical_metric(typed)[0], known, "measure") for typed in measures]
    drawn = scores.set_index("metric").loc[metrics].reset_index()
    figures = {}
    if len(drawn.groupby(["task", "algorithm"])) > _MOST_BOXES and drawn["task"].nunique() > 1:
        figures["score_overview"] = score_overview(
            measuring.mean_scores(drawn, metrics[0]), metrics[0]
        )
        detail = detail or drawn["task"].iloc[0]
    summary = measuring.summarise_scores(drawn)
    if detail is not None:
        drawn = drawn[drawn["task"] == resolve_name(detail, drawn["task"].unique(), "task")]
    tasks = drawn["task"].unique()
    figures["boxplots"] = score_boxplots(drawn, tasks[0] if len(tasks) == 1 else "", whiskers)
    made = table_file("fold_scores", scores) | table_file("score_summary", summary)
    for name, figure in figures.items():
        made |= figure_files(name, cast(Figure, figure))
    publish(output, {"command": "scores", "files": [Path(file).name for file in files]}, made)
    print(to_csv(summary.round(4)).decode(), end="")
