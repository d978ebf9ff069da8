"""`cod scores`: boxplots from the per-fold tables of other tools."""

from pathlib import Path

from cod_lib import measures as measuring
from cod_lib import plots
from cod_lib.errors import InputError, resolve_name
from cod_lib.output import OutputFolder
from cod_lib.reading.score_tables import canonical_metric, read_scores
from cod_lib.report import write_report
from cod_lib.tables import to_csv

_MOST_BOXES = 40


def main(
    files: list[str],
    out: str,
    names: list[str] | None,
    measures: list[str] | None,
    detail: str | None,
    whiskers: str,
) -> int:
    scores, metrics = read_scores(files, names)
    if measures:
        known = scores["metric"].unique()
        metrics = [resolve_name(canonical_metric(typed)[0], known, "measure") for typed in measures]
    drawn = scores.set_index("metric").loc[metrics].reset_index()
    figures = {}
    if len(drawn.groupby(["task", "algorithm"])) > _MOST_BOXES and drawn["task"].nunique() > 1:
        figures["score_overview"] = plots.score_overview(
            measuring.mean_scores(drawn, metrics[0]), metrics[0]
        )
        detail = detail or drawn["task"].iloc[0]
    summary = measuring.summarise_scores(drawn)
    if detail is not None:
        drawn = drawn[drawn["task"] == resolve_name(detail, drawn["task"].unique(), "task")]
    tasks = drawn["task"].unique()
    figures["boxplots"] = plots.score_boxplots(drawn, tasks[0] if len(tasks) == 1 else "", whiskers)
    output = OutputFolder(out)
    if any(
        Path(file).resolve().is_relative_to(output.folder.resolve() / "tables") for file in files
    ):
        raise InputError(f"The output would replace the input, in {out}. Choose another --out.")
    with output.exclusively():
        output.begin({"command": "scores", "files": [Path(file).name for file in files]})
        output.save_table("fold_scores", scores)
        output.save_table("score_summary", summary)
        for name, figure in figures.items():
            output.save_figure(name, figure)
        write_report(output)
        output.mark_finished()
    print(to_csv(summary.round(4)).decode(), end="")
    return 0
