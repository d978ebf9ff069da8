"""What a map leaves out: Shepard plots and the dendrogram."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes

from cod_lib.core.averages import by_pair
from cod_lib.core.mds import Map
from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.layout import Drawn, inches_for, name_ticks, panel, panels
from cod_lib.plots.style import colour, diagonal, styled


@styled
def shepard_figure(
    maps: Mapping[str, Map], *, unit: Unit = PERCENT, ax: Axes | None = None
) -> Drawn:
    """Draw each pair's distance on a map against its true distance, with a panel per map.

    Parameters
    ----------
    maps : mapping of str to Map
        The maps, by title.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    heading = "Shepard plots: a faithful map would follow the line"
    sheet, (views,) = panels(ax, (1, len(maps)), 4.4 * len(maps), 5.2, heading)
    farthest = (max(m.matrix.max().max(), m.distances().max().max()) for m in maps.values())
    most = unit.factor * max(farthest)
    for ax, (title, drawn) in zip(views, maps.items(), strict=True):
        true, shown = unit.factor * by_pair(drawn.matrix), unit.factor * by_pair(drawn.distances())
        look: Any = {"color": colour(0), "alpha": 0.6, "lw": 0, "rasterized": len(true) > 1000}
        sns.scatterplot(x=true.to_numpy(), y=shown.to_numpy(), s=22, ax=ax, **look)
        ax.set(xlabel=unit.axis(), ylabel=unit.axis("Distance on the map"), title=title)
        diagonal(ax, most)
    return sheet


@styled
def dendrogram(
    linkage: np.ndarray,
    representatives: pd.Series,
    cut: float,
    *,
    unit: Unit = PERCENT,
    ax: Axes | None = None,
) -> Drawn:
    """Draw the clusters of models, each with its representative in bold.

    Parameters
    ----------
    linkage : ndarray
        From `measures.linkage`.
    representatives : Series
        From `measures.representatives`, with the same `cut`.
    cut : float
        The distance up to which clusters join.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    from scipy.cluster import hierarchy

    names = list(representatives.index)
    distance, height = (
        ("COD", f"{100 * cut:g}%") if unit == PERCENT else ("distance", unit.text(cut))
    )
    title = f"Clusters at a {distance} of {height}, with representatives in bold"
    sheet, ax = panel(ax, 8 + inches_for(names), 1.8 + 0.3 * len(names), title)
    tree = hierarchy.dendrogram(linkage, labels=names, no_plot=True)
    for rows, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
        look: Any = {"color": colour(0), "lw": 2.5} if max(heights) <= cut else {"color": "#999999"}
        ax.plot(unit.factor * np.array(heights), (np.array(rows) - 5) / 10, **look)
    ax.axvline(unit.factor * cut, color=colour(3), linestyle="--")
    name_ticks(ax.yaxis, tree["ivl"])
    for label in ax.get_yticklabels():
        name = tree["ivl"][round(label.get_position()[1])]
        label.set_fontweight("bold" if representatives[name] == name else "normal")
    ax.set(xlabel=unit.axis(f"Mean {distance} between the clusters that join"), xlim=(0, None))
    return sheet
