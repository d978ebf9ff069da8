"""Further views of the space: three dimensions, Shepard plots and the dendrogram."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cod_lib.measures import Map, by_pair, nearest_neighbours
from cod_lib.outputs import PERCENT, Unit
from cod_lib.plots.style import (
    BLUE,
    RED,
    Drawn,
    Sheet,
    diagonal,
    family_look,
    inches_for,
    panel,
    styled,
)
from cod_lib.plots.text import name_ticks

# No button that links out, or that would upload the user's chart.
PLOTLY_CONFIG = {"displaylogo": False, "showSendToCloud": False, "responsive": True}


def map_3d(
    drawn: Map,
    families: Mapping[str, str] | None = None,
    *,
    quality: pd.Series | None = None,
    higher_is_better: bool = True,
    unit: Unit = PERCENT,
) -> Any:
    """A plotly figure to turn with the mouse."""
    import plotly.graph_objects as go

    points, neighbours = unit.factor * drawn.points, nearest_neighbours(drawn.matrix)
    gap = np.full(3, np.nan)
    ends = np.array([[points.loc[a], points.loc[b], gap] for a, b in neighbours.items()])
    x, y, z = ends.reshape(-1, 3).T.tolist()
    line = {"color": "#aaaaaa", "width": 3}
    links = go.Scatter3d(x=x, y=y, z=z, mode="lines", line=line, hoverinfo="skip")
    figure = go.Figure(links.update(name="To the nearest by COD"))

    def describe(name: str) -> str:
        nearest = neighbours[name]
        return _as_text(f"{name}: nearest is {nearest}, {drawn.matrix.at[name, nearest]:.1%}")

    for family, members in points.groupby(lambda name: (families or {}).get(name, "Other")):
        x, y, z = members.to_numpy().T.tolist()
        trace = go.Scatter3d(x=x, y=y, z=z, name=family, mode="markers+text", hoverinfo="text")
        figure.add_trace(
            trace.update(
                text=list(map(_as_text, members.index)),
                hovertext=list(map(describe, members.index)),
                marker={"color": family_look(str(family))["color"], "size": 6},
            )
        )
    share = "" if np.isnan(drawn.retained) else f": {drawn.retained:.0%} of the eigenvalue mass"
    axes = {f"{axis}axis_title": f"Axis {number}" for number, axis in enumerate("xyz", start=1)}
    return figure.update_layout(
        title={"text": f"Three axes{share}", "font_size": 15},
        scene={"aspectmode": "data" if (np.ptp(points, axis=0) > 0).all() else "cube", **axes},
        template="none",
        legend={"orientation": "h"},
        height=650,
        margin={"l": 0, "r": 0, "t": 40, "b": 0},
    )


def _as_text(name: str) -> str:
    """plotly reads some HTML, and TeX between dollar signs."""
    return html.escape(str(name), quote=False).replace("$", "&#36;")


@styled
def shepard_figure(maps: Mapping[str, Map], *, unit: Unit = PERCENT) -> Figure:
    """For each map, every pair's distance as drawn against its COD."""
    sheet = Sheet(4.4 * len(maps), 5.2, "Shepard plots: a faithful map would follow the line")
    most = unit.factor * max(
        max(m.matrix.max().max(), m.distances().max().max()) for m in maps.values()
    )
    for ax, (title, drawn) in zip(
        sheet.subplots(1, len(maps), squeeze=False)[0], maps.items(), strict=True
    ):
        true, shown = unit.factor * by_pair(drawn.matrix), unit.factor * by_pair(drawn.distances())
        ax.scatter(true, shown, s=18, color=BLUE, alpha=0.6)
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
    """The clusters below `cut`, each with its representative in bold."""
    from scipy.cluster import hierarchy

    names = list(representatives.index)
    distance, height = (
        ("COD", f"{100 * cut:g}%") if unit == PERCENT else ("distance", unit.text(cut))
    )
    title = f"Clusters at a {distance} of {height}, with representatives in bold"
    sheet, ax = panel(ax, 8 + inches_for(names), 1.8 + 0.3 * len(names), title)
    tree = hierarchy.dendrogram(linkage, labels=names, no_plot=True)
    for rows, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
        look: Any = {"color": BLUE, "lw": 2.5} if max(heights) <= cut else {"color": "#999999"}
        ax.plot(unit.factor * np.array(heights), (np.array(rows) - 5) / 10, **look)
    ax.axvline(unit.factor * cut, color=RED, linestyle="--")
    name_ticks(ax.yaxis, tree["ivl"])
    for label, name in zip(ax.get_yticklabels(), tree["ivl"], strict=True):
        label.set_fontweight("bold" if representatives[name] == name else "normal")
    ax.set(xlabel=unit.axis(f"Mean {distance} between the clusters that join"), xlim=(0, None))
    return sheet
