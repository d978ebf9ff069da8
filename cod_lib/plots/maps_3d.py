"""The map in three dimensions, for a browser."""

import html
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from matplotlib.colors import to_hex

from cod_lib.core.averages import nearest_neighbours
from cod_lib.core.mds import Map
from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.maps import grades, quality_colours, quality_title, share_shown
from cod_lib.plots.style import family_look, our_colours

_MOST_NAMED = 30


def map_3d(
    drawn: Map,
    families: Mapping[str, str] | None = None,
    *,
    quality: pd.Series | None = None,
    higher_is_better: bool = True,
    unit: Unit = PERCENT,
) -> go.Figure:
    """Draw a map with three axes, which the reader can turn in a browser.

    Pointing at a model shows its nearest neighbour. With over 30 models, it shows the names too.

    Parameters
    ----------
    drawn : Map
        From `classical_mds(matrix, dimensions=3)`.
    families, quality, higher_is_better, unit : optional
        As for `map_figure`.

    Returns
    -------
    plotly.graph_objects.Figure
        For `Run.save_page`, or to show in a notebook.
    """
    families = families or {}
    points, neighbours = unit.factor * drawn.points, nearest_neighbours(drawn.matrix)
    ends = np.array([[points.loc[a], points.loc[b], [np.nan] * 3] for a, b in neighbours.items()])
    links = go.Scatter3d(**_xyz(ends.reshape(-1, 3)), mode="lines", hoverinfo="skip")
    figure = go.Figure(links.update(name="Most similar model", line={"color": "#aaa", "width": 3}))

    def add(members: pd.DataFrame, marker: dict[str, Any], **options: Any) -> None:
        options["mode"] = "markers+text" if len(points) <= _MOST_NAMED else "markers"
        options["hovertext"] = [
            f"{_as_text(a)}<br>Nearest: {_as_text(b)}, {unit.text(drawn.matrix.at[a, b])}"
            for a, b in neighbours[members.index].items()
        ]
        options |= {"text": list(map(_as_text, members.index)), "hoverinfo": "text"}
        figure.add_scatter3d(**_xyz(members), marker={"size": 5, **marker}, **options)

    graded = grades(points.index, families, quality)
    with our_colours():
        for family, own in points.drop(graded.index).groupby(lambda n: families.get(n) or "Other"):
            add(own, {"color": to_hex(family_look(str(family))["color"])}, name=_as_text(family))
        scale = [to_hex(c) for c in quality_colours(higher_is_better)(np.linspace(0.15, 1, 9))]
    if len(graded):
        title = {"text": _as_text(quality_title(graded, higher_is_better)), "side": "right"}
        bar = {"thickness": 10, "len": 0.6, "title": title}
        shades = {"color": graded.tolist(), "colorscale": scale, "colorbar": bar}
        add(points.loc[graded.index], shades, showlegend=False)
    axes = {f"{axis}axis_title": f"Axis {number}" for number, axis in enumerate("xyz", start=1)}
    return figure.update_layout(
        title={"text": f"{share_shown(drawn)}<br>{unit.axis()}", "font_size": 14},
        scene={"aspectmode": "data", "camera_eye": {"x": 0.2, "y": -1, "z": 1.6}, **axes},
        template="none",
        height=600,
        legend={"orientation": "h"},
        margin={"l": 20, "r": 20, "t": 60, "b": 0},
    )


def _xyz(points: Any) -> dict[str, Any]:
    return dict(zip("xyz", np.asarray(points).T.tolist(), strict=True))


def _as_text(name: Any) -> str:
    """plotly reads some HTML, and TeX between dollar signs."""
    return html.escape(str(name), quote=False).replace("$", "&#36;")
