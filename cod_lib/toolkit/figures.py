"""The figures of a comparison, under the names that a run's folder gives them.

The packages that draw load matplotlib only once they are used.
"""

from collections.abc import Callable
from typing import Any

from cod_lib import core, measures, paper, plots
from cod_lib.algorithms import PAPER
from cod_lib.toolkit import blending, ranking, similarity
from cod_lib.toolkit.analyses import Analyses

_MOST_BOXES = 50


def heatmap(result: Analyses, **options: Any) -> Any:
    return plots.heatmap(result.matrix, **{"unit": result.unit, **options})


def model_map(result: Analyses, method: str = "stress", **options: Any) -> Any:
    is_classical = core.resolve_name(method, ["stress", "classical"], "method") == "classical"
    drawn = result.classical_map if is_classical else result.stress_map
    title = "Models that give the same answers lie close together"
    look: dict[str, Any] = {"families": result.families, **result.map_colours, **options}
    return plots.map_figure({title: drawn}, **look)


def boxplots(
    result: Analyses, name: str | None = None, whiskers: str | None = None, width: Any = None
) -> Any:
    name = core.resolve_name(name or result.detail, result.held_out, "task")
    task, positive = result.held_out[name], result.positives.get(name, "")
    scores = result.fold_scores[result.fold_scores["task"] == name]
    title = f"{name} ({measures.describe_averaging(task, positive)})"
    if len(result.models) > _MOST_BOXES:
        best = result.leaderboard.standing.index[:_MOST_BOXES]
        scores = scores[scores["algorithm"].isin(best)]
        title += f": the best {len(best)} of {len(result.models)} models"
    return ranking.score_boxplots(
        scores,
        title,
        whiskers or result.settings.whiskers,
        intervals=measures.score_intervals(task, positive),
        target=task.target,
        width=width,
    )


def _ranking(result: Analyses) -> Any:
    return ranking.ranking_figure(result.leaderboard.table, target=result.leaderboard.unit)


def _score_overview(result: Analyses) -> Any:
    if len(result.held_out) > 1:
        metric = "r2" if result.metric in ("rmse", "mae") else str(result.metric)  # without a unit
        return ranking.score_overview(result.mean_scores(metric), metric)


def _score_over_time(result: Analyses) -> Any:
    if result.provenance.tasks.get(result.detail, {}).get("split", {}).get("is_forward"):
        scores, metric = result.fold_scores, str(result.metric)
        own = scores[(scores["task"] == result.detail) & (scores["metric"] == metric)]
        blocks = own.pivot(index="fold", columns="algorithm", values="value")
        ordered = blocks[result.best_first.algorithms]
        return ranking.score_over_time(ordered, metric, result.detail, result.task.target)


def _critical_difference(result: Analyses) -> Any:
    return result.ranks and ranking.critical_difference_diagram(result.ranks, str(result.metric))


def _calibration(result: Analyses) -> Any:
    if curves := ranking.calibration_curves(result.best_first, result.positives[result.detail]):
        title = f"{result.detail}: {result.positive} against the rest"
        return ranking.calibration_figure(curves, title)


def _residuals(result: Analyses) -> Any:
    if not result.task.classes:
        table = result.best_first.table()
        truth = table.index.get_level_values("truth").to_numpy()
        return ranking.fit_figure(table, truth, result.task.target)


def _likeness(result: Analyses) -> Any:
    return similarity.likeness_figure(result.likeness.head(12))


def _blend(result: Analyses) -> Any:
    if result.task.graded is not None:
        return None
    found = result.blend(result.detail)
    title = f"{result.detail}: the best blend, in units of the root of the {found.loss}"
    return blending.blend_figure(found.points, found.weights, title)


def _newcomers(result: Analyses) -> Any:
    if both := result.among_published:
        placed = core.stress_map(both.matrix.loc[list(PAPER), list(PAPER)])
        placed = paper.align_with_printed(placed).with_newcomers(both.matrix)
        families = {marker: algorithm.family for marker, algorithm in PAPER.items()}
        return plots.map_figure({"The published 17, and the newcomers": placed}, families)


# Each with whether it needs the truth, and the fewest models that will do.
FIGURES: dict[str, tuple[Callable[[Analyses], Any], bool, int]] = {
    "ranking": (_ranking, True, 1),
    "boxplots": (boxplots, True, 1),
    "score_overview": (_score_overview, True, 1),
    "score_over_time": (_score_over_time, True, 1),
    "critical_difference": (_critical_difference, True, 3),
    "calibration": (_calibration, True, 1),
    "residuals": (_residuals, True, 1),
    "likeness": (_likeness, True, 2),
    "stress_map": (model_map, False, 3),
    "figure5_continuous": (heatmap, False, 2),
    "newcomers": (_newcomers, True, 1),
    "blend": (_blend, True, 2),
}


def draw(result: Analyses, name: str) -> Any:
    """The figure, or None if it does not apply."""
    drawing, needs_truth, fewest = FIGURES[name]
    applies = len(result.models) >= fewest and (result.has_truth or not needs_truth)
    return drawing(result) if applies else None
