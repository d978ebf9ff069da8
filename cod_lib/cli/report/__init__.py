"""`report.html`: what an output folder holds, as one page that needs no network."""

import base64
import json
from typing import Any

import jinja2
import pandas as pd

from cod_lib import measures
from cod_lib.cli.report.findings import findings
from cod_lib.storage.folder import KEPT_WITH_ANY_RESULTS, OutputFolder

# The saved figures that the page shows, where the run has them, each with its caption.
_FIGURES = {
    "figure7_map": "Algorithms that answer alike lie close together. A flat map distorts, so the "
    "grey lines lead to each one's true nearest neighbour.",
    "newcomers": "Your algorithms, placed among the paper's 17.",
    "figure5_continuous": "The share of cases on which each pair gives different answers.",
    "score_overview": "Each model's mean score on each task.",
    "boxplots": "Each point is a test fold. Farther right is better, except for errors, and a "
    "short box is a steady model.",
    "critical_difference": "Which models really differ across the tasks.",
}
_PAIR_COLUMNS = ["cod", "CC", "CI", "IC", "IS", "IX"]


def write_report(output: OutputFolder) -> None:
    record, matrix = output.record, output.read_table("cod_matrix")
    pictures = {
        name: {"caption": caption, "data": base64.b64encode(content).decode()}
        for name, caption in _FIGURES.items()
        if (content := output.read(f"figures/{name}.png"))
    }
    claims = output.read_table("claims")
    tested = claims is not None and claims["verdict"].isin(["holds", "FAILS"]).any()
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    page = environment.get_template("page.html").render(
        record=record,
        findings=findings(output),
        pictures=pictures,
        claims=claims if tested else None,
        models=[] if matrix is None else list(matrix.index),
        pairs=_pairs(output.read_table("pairs", keys=2)),
        map_3d=_map_3d(matrix, record.get("families", {})),
    )
    output.save("report.html", page.encode())


def publish(output: OutputFolder, parameters: dict[str, Any], files: dict[str, bytes]) -> None:
    """Make these files a command's results, with a report. Only then do the old ones go."""
    output.require_free(parameters["command"], [*files, "report.html"])
    with output.exclusively():
        is_same = output.record.get("parameters") == parameters and all(
            output.read(name) == files[name] for name in files if name.startswith("tables/")
        )
        output.begin(parameters)
        output.save_all(files)
        if not is_same:
            output.delete_outputs(unless=(*files, *KEPT_WITH_ANY_RESULTS))
        write_report(output)
        output.mark_finished()


def _pairs(pairs: pd.DataFrame | None) -> list[Any]:
    """The farthest pair first, since the page opens on it."""
    if pairs is None:
        return []
    table = pairs[_PAIR_COLUMNS].sort_values("cod", ascending=False).reset_index()
    return json.loads(table.to_json(orient="records"))


def _map_3d(matrix: pd.DataFrame | None, families: dict[str, str]) -> str:
    if matrix is None or len(matrix) < 4:  # three points lie in a plane
        return ""
    from cod_lib.plots.space import PLOTLY_CONFIG, map_3d

    figure = map_3d(measures.classical_mds(matrix, dimensions=3), families)
    config = {**PLOTLY_CONFIG, "scrollZoom": False}  # the wheel should scroll the page
    return figure.to_html(full_html=False, include_plotlyjs=True, div_id="map-3d", config=config)
