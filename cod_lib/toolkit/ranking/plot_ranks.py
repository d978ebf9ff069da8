"""Which models differ across tasks."""

import math

from matplotlib.axes import Axes

from cod_lib.measures.significance import ALPHA, MeanRanks
from cod_lib.plots.layout import Drawn, inches_for, name_ticks, panel, whole_ticks
from cod_lib.plots.style import GREY, colour, metric_name, styled


@styled
def critical_difference_diagram(
    ranking: MeanRanks, metric: str, *, ax: Axes | None = None
) -> Drawn:
    """Draw the mean ranks, with a bar under each group that the tests cannot tell apart.

    Parameters
    ----------
    ranking : MeanRanks
        From `measures.rank_algorithms`.
    metric : str
        The metric that was ranked, for the title.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    ranks, cliques = ranking.mean_ranks, ranking.cliques()
    half, top = math.ceil(len(ranks) / 2), 0.5 * len(cliques) + 1
    title = (
        f"Mean rank by {metric_name(metric, capital=False)} over {ranking.tasks} "
        "datasets, 1 is best\n"
        f"A bar joins those that do not differ at p < {ALPHA}; the critical difference is "
        f"{ranking.critical_difference:.2f}"
    )
    sheet, ax = panel(ax, 9.5 + 2 * inches_for(ranks.index), 1.6 + 0.33 * (top + half), title)
    # The better half is named on the left, and the rest on the right, each from the outside in.
    right = ax.secondary_yaxis("right")
    right.spines[:].set_visible(False)
    for side, edge, own in [
        (ax, 1, ranks.iloc[:half]),
        (right, len(ranks), ranks.iloc[half:].iloc[::-1]),
    ]:
        ax.vlines(own, -top, range(len(own)), color=GREY, lw=1, clip_on=False)
        ax.hlines(range(len(own)), own, edge, color=GREY, lw=1, clip_on=False)
        name_ticks(side.yaxis, [f"{name} ({rank:.1f})" for name, rank in own.items()])
    for number, clique in enumerate(cliques, start=1):
        ends, height = [ranks[clique[0]], ranks[clique[-1]]], [0.5 * number - top] * 2
        ax.plot(ends, height, color=colour(0), lw=4.5, solid_capstyle="round", clip_on=False)
    ax.set(xlim=(1, len(ranks)), ylim=(half, -top))
    whole_ticks(ax.xaxis)
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    return sheet
