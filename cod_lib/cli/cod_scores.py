"""`cod scores`: boxplots from the per-fold tables of other tools."""

from pathlib import Path
from typing import Any

from cod_lib.cli import arguments
from cod_lib.core import resolve_name
from cod_lib.measures import mean_scores, summarise_scores
from cod_lib.settings import Settings
from cod_lib.storage.figures import figure_files
from cod_lib.storage.files import table_file, to_csv
from cod_lib.storage.folder import TrackedFolder
from cod_lib.toolkit.importing.column_names import canonical_metric
from cod_lib.toolkit.importing.score_tables import read_scores
from cod_lib.toolkit.ranking import score_boxplots, score_overview
from cod_lib.toolkit.report.page import scores_page

_MOST_BOXES = 40


def main(args: arguments.Scores, options: dict[str, Any]) -> None:
    output = TrackedFolder(args.out)
    detail, whiskers = options.pop("detail"), options.pop("whiskers")
    output.require_free("scores", ["report.html", "tables/fold_scores.csv"], args.files)
    scores, metrics = read_scores(args.files, args.names, args.columns_are_models, options)
    if args.measures:
        known = scores["metric"].unique()
        metrics = [resolve_name(canonical_metric(m)[0], known, "measure") for m in args.measures]
    drawn = scores.set_index("metric").loc[metrics].reset_index()
    figures: dict = {}
    if len(drawn.groupby(["task", "algorithm"])) > _MOST_BOXES and drawn["task"].nunique() > 1:
        figures["score_overview"] = score_overview(mean_scores(drawn, metrics[0]), metrics[0])
        detail = detail or drawn["task"].iloc[0]
    summary = summarise_scores(drawn)
    if detail is not None:
        drawn = drawn[drawn["task"] == resolve_name(detail, drawn["task"].unique(), "task")]
    title = drawn["task"].iloc[0] if drawn["task"].nunique() == 1 else ""
    figures["boxplots"] = score_boxplots(drawn, title, Settings(whiskers=whiskers).whiskers)
    made = table_file("fold_scores", scores) | table_file("score_summary", summary)
    for name, figure in figures.items():
        made |= figure_files(name, figure)
    _publish(output, {"command": "scores", "files": [Path(file).name for file in args.files]}, made)
    print(to_csv(summary.round(4)).decode(), end="")


def _publish(output: TrackedFolder, parameters: dict[str, Any], files: dict[str, bytes]) -> None:
    """Make these files the folder's results, with a report. Only then do the old ones go."""
    output.require_free("scores", files)
    tables = {name: content for name, content in files.items() if name.startswith("tables/")}
    with output.exclusively():
        if output.record.get("parameters") == parameters and output.has_saved(tables):
            output.mark_started()
        else:
            output.begin(parameters)
        output.save_all(files)
        output.save("report.html", scores_page(output))
        output.delete_retired()
        output.mark_finished()
