"""The map in three dimensions, for a browser."""

import html
from collections.abc import Mapping
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from matplotlib.colors import to_hex

from cod_lib.core.averages import nearest_neighbours
from cod_lib.core.mds import Map
from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.labels import LEADER, MOST_NAMES, most_isolated, place_names
from cod_lib.plots.maps import grades, nearest_title, quality_colours, quality_title
from cod_lib.plots.style import family_look
from cod_lib.plots.text import LETTER

# plotly scales a scene by its height alone, so this one is sized for a phone. All in pixels.
_WIDTH, _HEIGHT, _ABOVE, _BELOW, _TYPE = 340, 400, 115, 115, 11
_TO_EYE = np.array([0.2, -0.6, 0.75]) / np.linalg.norm([0.2, -0.6, 0.75])


def map_3d(
    drawn: Map,
    families: Mapping[str, str] | None = None,
    *,
    quality: pd.Series | None = None,
    higher_is_better: bool = True,
    unit: Unit = PERCENT,
) -> go.Figure:
    """A plotly figure to turn, coloured as `map_figure` is. It names the points that it can."""
    families = families or {}
    points, neighbours = unit.factor * drawn.points, nearest_neighbours(drawn.matrix)
    ends = np.array([[points.loc[a], points.loc[b], [np.nan] * 3] for a, b in neighbours.items()])
    links = go.Scatter3d(**_xyz(ends.reshape(-1, 3)), mode="lines", hoverinfo="skip")
    figure = go.Figure(links.update(name=nearest_title(unit), line={"color": "#aaa", "width": 3}))

    def add(members: pd.DataFrame, marker: dict[str, Any], **options: Any) -> None:
        hints = [
            f"{_as_text(a)}<br>Nearest: {_as_text(b)}, {unit.text(drawn.matrix.at[a, b])}"
            for a, b in neighbours[members.index].items()
        ]
        options |= {"mode": "markers", "hoverinfo": "text", "hovertext": hints}
        figure.add_scatter3d(**_xyz(members), marker={"size": 5, **marker}, **options)

    graded = grades(points.index, families, quality)
    rest = points.drop(graded.index)
    for family, members in rest.groupby(lambda name: families.get(name) or "Other"):
        add(members, {"color": family_look(str(family))["color"]}, name=_as_text(family))
    if len(graded):
        scale = [to_hex(c) for c in quality_colours(higher_is_better)(np.linspace(0, 1, 9))]
        title = {"text": _as_text(quality_title(graded, higher_is_better)), "side": "top"}
        bar = {"orientation": "h", "y": 0, "yanchor": "top", "thickness": 8, "title": title}
        bar |= {"len": _WIDTH - 40, "lenmode": "pixels", "ypad": 0, "exponentformat": "none"}
        shades = {"color": graded.tolist(), "colorscale": scale, "colorbar": bar}
        add(points.loc[graded.index], shades, showlegend=False)

    scene, spots = _scene(points)
    share = "" if np.isnan(drawn.retained) else f": {drawn.retained:.0%} of the eigenvalue mass"

    def view(zoom: int) -> dict[str, Any]:
        names = _names(points, zoom * spots, zoom)
        fewer = f". {len(names)} of {len(points)} named" if len(names) < len(points) else ""
        title = f"Three axes{share}<br>{unit.axis()}{fewer}"
        height = _ABOVE + zoom * _HEIGHT + _BELOW
        return {"height": height, "title.text": title, "scene.annotations": names}

    small = view(1)
    views = {"Small": small, "Large": view(2), "No names": {"scene.annotations": []}}
    sizes = [{"label": label, "method": "relayout", "args": [how]} for label, how in views.items()]
    # A scene swallows every touch, so a clear sheet lies over it until the reader asks to turn it.
    cover = {"text": " ", "showarrow": False, "captureevents": True, "width": 4000}
    cover |= {"xref": "paper", "yref": "paper", "x": 0.5, "y": 0.5, "height": _HEIGHT}
    turn: dict[str, Any] = {"label": "Turn and point", "method": "relayout"}
    turn |= {
        "args": [{"annotations[0].visible": False}],
        "args2": [{"annotations[0].visible": True}],
    }
    menu = {"type": "buttons", "direction": "right", "x": 0.5, "y": 1, "yanchor": "bottom"}
    figure.update_layout(
        title={"font_size": 13, "y": 1, "yanchor": "top", "pad_t": 42},
        scene=scene,
        annotations=[cover],
        updatemenus=[
            menu | {"buttons": [turn], "active": -1, "xanchor": "right", "pad": {"r": 50}},
            menu | {"buttons": sizes, "xanchor": "left", "pad": {"l": -30}},
        ],
        template="none",
        font_size=_TYPE,
        legend={"orientation": "h", "x": 0.5, "xanchor": "center", "y": 0, "yref": "container"},
        margin={"l": 0, "r": 0, "t": _ABOVE, "b": _BELOW, "autoexpand": False},
    )
    return figure.update_layout(small)


def _names(points: pd.DataFrame, spots: np.ndarray, zoom: int) -> list[dict[str, Any]]:
    """As many as keep apart in the opening view."""
    wanted = {
        row: (spots[row], _TYPE / 2 * np.array([LETTER * len(str(points.index[row])) + 0.4, 1.4]))
        for row in most_isolated(spots, spots)[:MOST_NAMES]
    }
    frame = zoom / 2 * np.array([-_WIDTH, -_HEIGHT, _WIDTH, _HEIGHT])
    look = {"arrowhead": 0, "arrowwidth": 1, "arrowcolor": LEADER["color"], "borderpad": 0}
    look["bgcolor"] = "rgba(255, 255, 255, 0.8)"
    return [
        {
            "text": _as_text(points.index[row]),
            "ax": right,
            "ay": -up,
            **_xyz(points.iloc[row]),
            **look,
        }
        for row, ((right, up), _) in place_names(wanted, spots, frame).items()
    ]


def _scene(points: pd.DataFrame) -> tuple[dict[str, Any], np.ndarray]:
    """Equal scales and a camera that sees the whole box, and where it sees the points."""
    low, high = points.min().to_numpy(), points.max().to_numpy()
    middle, sides = (low + high) / 2, high - low + 0.1 * ((high - low).max() or 1)
    corners = np.array(list(product([-0.5, 0.5], repeat=3))) * sides / sides.max()
    frame = np.array([_WIDTH, _HEIGHT]) / 2 - 10
    distance = next(d for d in np.arange(1, 5, 0.05) if (abs(_seen(corners, d)) < frame).all())
    ranges = np.column_stack([middle - sides / 2, middle + sides / 2]).tolist()
    look = {"nticks": 4, "exponentformat": "none", "separatethousands": True, "zeroline": False}
    scene = {"aspectratio": _xyz(sides / sides.max()), "camera": {"eye": _xyz(distance * _TO_EYE)}}
    for number, (axis, ends) in enumerate(zip("xyz", ranges, strict=True), start=1):
        scene[f"{axis}axis"] = {"title": f"Axis {number}", "range": ends, "color": "#888", **look}
    return scene, _seen((points.to_numpy() - middle) / sides.max(), distance)


def _seen(points: np.ndarray, distance: float) -> np.ndarray:
    """Pixels right and up from the scene's middle. plotly's camera takes in 45 degrees."""
    right = np.cross([0, 0, 1], _TO_EYE)
    right /= np.linalg.norm(right)
    flat = points @ np.column_stack([right, np.cross(_TO_EYE, right)])
    return flat / (distance - points @ _TO_EYE)[:, None] * _HEIGHT / 2 / np.tan(np.pi / 8)


def _xyz(points: Any) -> dict[str, Any]:
    return dict(zip("xyz", np.asarray(points).T.tolist(), strict=True))


def _as_text(name: Any) -> str:
    """plotly reads some HTML, and TeX between dollar signs."""
    return html.escape(str(name), quote=False).replace("$", "&#36;")
