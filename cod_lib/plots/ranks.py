"""Which models differ across tasks."""

import math
from typing import Any

from matplotlib.figure import Figure

from cod_lib.measures.significance import ALPHA, Ranking
from cod_lib.plots.style import (
    BLUE,
    Sheet,
    inches_for,
    metric_name,
    styled,
)


@styled
def critical_difference_diagram(ranking: Ranking, metric: str) -> Figure:
    """Mean ranks, with a bar under each group that the tests cannot tell apart."""
    ranks, cliques = ranking.mean_ranks, ranking.cliques()
    half, top = math.ceil(len(ranks) / 2), 0.5 * len(cliques) + 1
    title = (
        f"Mean rank by {metric_name(metric, capital=False)} over {ranking.tasks} tasks, 1 is best\n"
        f"A bar joins those that do not differ at p < {ALPHA}; the critical difference is "
        f"{ranking.critical_difference:.2f}"
    )
    sheet = Sheet(9.5 + 2 * inches_for(ranks.index), 1.6 + 0.33 * (top + half), title)
    ax = sheet.subplots()
    for position, (name, rank) in enumerate(ranks.items()):
        on_left = position < half
        row, edge = (
            (top + position, 1) if on_left else (top + len(ranks) - 1 - position, len(ranks))
        )
        ax.plot([rank, rank, edge], [0, row, row], color="#555555", lw=1, clip_on=False)
        side: Any = {"xytext": (-5 if on_left else 5, 0), "ha": "right" if on_left else "left"}
        ax.annotate(
            f"{name} ({rank:.1f})", (edge, row), textcoords="offset points", va="center", **side
        )
    for number, clique in enumerate(cliques, start=1):
        ends = [ranks[clique[0]], ranks[clique[-1]]]
        ax.plot(ends, [0.5 * number] * 2, color=BLUE, lw=4.5, solid_capstyle="round", clip_on=False)
    ax.set(xlim=(1, len(ranks)), ylim=(top + half, 0), yticks=[])
    ax.set_xticks(range(1, len(ranks) + 1, len(ranks) // 25 + 1))
    ax.xaxis.tick_top()
    ax.spines[["left", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    return sheet
