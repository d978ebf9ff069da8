"""Models as named points: their maps, flat or to turn in a browser, and their centre."""

from __future__ import annotations

import html
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import plotly.graph_objects as go
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from cod_lib.algorithms import FAMILIES
from cod_lib.core import PERCENT, InputError, Map, Unit, format_number, nearest_neighbours
from cod_lib.measures.metrics import metric_name
from cod_lib.plots.labels import PointNames
from cod_lib.plots.marks import GREY, colour, draw_points, ink, light_to_dark
from cod_lib.plots.rows import inches_for
from cod_lib.plots.style import Drawn, legend_below, panels, size_in_points, styled

_LINK: dict[str, Any] = {"color": "#bbbbbb", "alpha": 0.7}
_MARKERS = "^soDvPX><p*"
_MOST_NAMED_IN_3D = 30


@styled
def map_figure(
    maps: Map | Mapping[str, Map],
    families: Mapping[str, str] | None = None,
    samples: Iterable[Map] = (),
    *,
    quality: pd.Series | None = None,
    higher_is_better: bool = True,
    unit: Unit = PERCENT,
    title: str | None = None,
    marker_size: float | None = None,
    width: float | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Draw models as points, so that those that predict alike lie close together.

    A flat map distorts, so it says how far off its distances are, and a line leads from each model
    to its true nearest neighbour.

    Parameters
    ----------
    maps : Map, or mapping of str to Map
        One map or several, as from `stress_map`, each under its title. They share one scale.
    families : mapping of str to str, optional
        Each model's family, under any names. It decides the marker and its colour.
    samples : iterable of Map
        Maps of resampled tasks. An ellipse then shows where each point falls 95% of the time.
    quality : Series, optional
        Each model's score, named after the metric. It colours the models if most have no family.
    higher_is_better : bool
        Whether a higher `quality` is better. The best models are darkest.
    unit : Unit
        What the distances are measured in.
    title : str, optional
        The figure's title. For a single map it takes the place of the key in `maps`.
    marker_size : float, optional
        The markers' diameter in points. By default it suits the figure's size.
    width : float, optional
        The figure's width in inches, such as 3.5 for a journal's column.
    ax : Axes, optional
        Where to draw a single map, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import core, paper, plots
    >>> drawn = core.stress_map(paper.printed_cod())
    >>> figure = plots.map_figure({"Table III": drawn}, marker_size=5, width=3.5)
    >>> print(figure.axes[0].get_title())
    Table III
    Distances are off by 4.4 points on average
    """
    maps = {"": maps} if isinstance(maps, Map) else maps
    families, is_single = dict({} if families is None else families), len(maps) == 1
    if not all(isinstance(family, Hashable) for family in families.values()):
        raise InputError("families gives each model its family, as in {'forest': 'trees'}.")
    placed = [unit.factor * drawn.points.iloc[:, :2] for drawn in maps.values()]
    names, resampled = pd.concat(placed).index.unique(), [unit.factor * s.points for s in samples]
    window = _window(np.vstack([*placed, *resampled]), min(inches_for(names) / 10, 0.3))
    graded, shades, scores = _grades(names, families, quality, higher_is_better)
    best = next(iter(graded.sort_values(ascending=not higher_is_better).index), None)

    side = np.clip(0.55 * np.sqrt(len("".join(map(str, names)))), 7, 11 if is_single else 9)
    across, up = np.ptp(window, axis=0)
    height = side * np.clip(up / across, 0.7, 1) + (2.6 if width else 1.8)
    size = side * len(maps) + 0.5 + bool(len(graded)), height
    sheet, *views = panels(ax, size, "" if is_single else title or "", len(maps), width=width)
    usual = min(10 if len(names) <= 40 else 7.5, size_in_points(views[0])[0] / 36)
    diameter = marker_size or max(usual, 4)
    look = {"s": diameter**2, "lw": 0.5, "edgecolor": "#333333", "zorder": 3}
    shading = {"marker": "h", "palette": shades.cmap, "hue_norm": shades.norm, "legend": False}
    for view, (name, drawn), own in zip(views, maps.items(), placed, strict=True):
        nearest, has_grade = nearest_neighbours(drawn.matrix), own.index.isin(graded.index)
        links: Any = np.stack([own.loc[nearest.index], own.loc[nearest]], axis=1)
        view.add_collection(LineCollection(links, zorder=1, linewidth=diameter / 5, **_LINK))
        _draw_families(view, own[~has_grade], families, **look)
        if has_grade.any():
            hue = graded[own.index[has_grade]].to_numpy()
            draw_points(view, *own[has_grade].to_numpy().T, hue=hue, **shading, **look)
        if resampled:
            _draw_ellipses(view, pd.concat(resampled), families)
        _draw_frame(view, window, unit)
        view.add_artist(PointNames(view, own, own, first=best))
        heading = title if is_single and title is not None else name
        view.set_title("\n".join(filter(None, [heading, *_distortion(drawn, unit)])))
    if len(graded):
        sheet.figure.colorbar(shades, ax=views, label=scores, shrink=0.6, aspect=30)
    legend_below(sheet, _key(names, families))
    return sheet


@styled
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
        As from `stress_map(matrix, dimensions=3)`.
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
        options["mode"] = "markers+text" if len(points) <= _MOST_NAMED_IN_3D else "markers"
        options["hovertext"] = [
            f"{_as_text(a)}<br>Nearest: {_as_text(b)}, {unit.text(drawn.matrix.at[a, b])}"
            for a, b in neighbours[members.index].items()
        ]
        options |= {"text": list(map(_as_text, members.index)), "hoverinfo": "text"}
        figure.add_scatter3d(**_xyz(members), marker={"size": 5, **marker}, **options)

    graded, shades, scores = _grades(points.index, families, quality, higher_is_better)
    for family, own in points.drop(graded.index).groupby(lambda n: families.get(n) or "Other"):
        add(own, {"color": to_hex(_family_look(family, families)["color"])}, name=_as_text(family))
    if len(graded):
        bar = {"thickness": 10, "len": 0.6, "title": {"text": _as_text(scores), "side": "right"}}
        scale = list(map(to_hex, shades.cmap(np.linspace(0.15, 1, 9))))
        marker = {"color": graded.tolist(), "colorscale": scale, "colorbar": bar}
        add(points.loc[graded.index], marker, showlegend=False)
    axes = {f"{axis}axis_title": f"Axis {number}" for number, axis in enumerate("xyz", start=1)}
    return figure.update_layout(
        title={"text": "<br>".join([unit.axis(), *_distortion(drawn, unit)]), "font_size": 14},
        scene={"aspectmode": "data", "camera_eye": {"x": 0.2, "y": -1, "z": 1.6}, **axes},
        template="none",
        height=600,
        legend={"orientation": "h"},
        margin={"l": 20, "r": 20, "t": 60, "b": 0},
    )


@styled
def centre_figure(
    centrality: pd.DataFrame, families: dict[str, str], *, unit: Unit = PERCENT
) -> Figure:
    """Draw each model's mean distance from the others against its error.

    A second panel has that distance relative to chance, if the table has it.

    Parameters
    ----------
    centrality : DataFrame
        From `measures.centrality`.
    families : mapping of str to str
        Each model's family, such as `run.families`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    quality, error = ("accuracy", "Error rate") if unit == PERCENT else ("error", "RMSE")
    distance = "COD" if unit == PERCENT else "distance"
    shown = {"mean_cod": unit.axis(f"Mean {distance} from the others")}
    if "mean_relative_cod" in centrality and centrality["mean_relative_cod"].notna().any():
        relative = f"Mean {distance}, relative to independent errors"
        shown["mean_relative_cod"] = unit.axis(relative) if unit == PERCENT else relative
    side, title = 6.5 if len(centrality) <= 20 else 8.5, f"Does {quality} explain the centre?"
    sheet, *views = panels(None, (side * len(shown), side), title, len(shown))
    for ax, (column, label) in zip(views, shown.items(), strict=True):
        points = unit.factor * centrality[["error", column]].dropna()
        _draw_families(ax, points, families, s=90)
        ax.set(xlabel=unit.axis(error), ylabel=label, xmargin=0.2, ymargin=0.12)
        ax.add_artist(PointNames(ax, points, points))
    return sheet


def _grades(
    names: pd.Index, families: Mapping[str, str], quality: pd.Series | None, higher_is_better: bool
) -> tuple[pd.Series, ScalarMappable, str]:
    """The quality of the models that have no family, unless they are too few for a colour bar.

    With it come its colours, of which the best is darkest, and its title.
    """
    own = pd.Series(quality, dtype=float).reindex([n for n in names if not families.get(n)])
    own = own[np.isfinite(own) & (len(own) > len(names) / 2)]
    colours = light_to_dark() if higher_is_better else light_to_dark().reversed()
    name = str(own.name or "quality")
    name = metric_name(name) if name.islower() else name
    title = name if higher_is_better else f"{name}, lower is better"
    return own, ScalarMappable(Normalize(own.min(), own.max()), colours), title


def _distortion(drawn: Map, unit: Unit) -> Iterator[str]:
    off = unit.text(round(drawn.error / (size := drawn.matrix.max(axis=None) or 1), 6) * size)
    yield f"Distances are off by {off.replace('%', ' points')} on average"
    if not np.isnan(drawn.retained):
        yield f"These axes show {drawn.retained:.0%} of the variation"


def _family_look(family: str | None, families: Mapping[str, str]) -> dict[str, Any]:
    """A shape as well as a colour. Our families keep theirs, and others take what is left."""
    if not family or family not in families.values():
        return {"color": GREY, "marker": "h"}
    present = dict.fromkeys(filter(None, families.values()))
    others = (name for name in present if name not in FAMILIES)
    order = [name if name in present else next(others, None) for name in FAMILIES]
    number = [*order, *others].index(family)
    return {"color": colour(number), "marker": _MARKERS[number % len(_MARKERS)]}


def _draw_families(ax: Axes, points: pd.DataFrame, families: Mapping, **look: Any) -> None:
    for family, own in points.groupby(lambda name: families.get(name) or ""):
        draw_points(ax, *own.to_numpy().T, **_family_look(family, families), **look)


def _draw_ellipses(ax: Axes, places: pd.DataFrame, families: Mapping[str, str]) -> None:
    """`places` has a row for each model in each sample."""
    for name, cloud in places.groupby(level=0, sort=False):
        variances, directions = np.linalg.eigh(np.cov(cloud.T))
        deviations = np.sqrt(variances.clip(min=1e-12 * variances.max() or 1e-300))
        standardised = (cloud - cloud.mean()) @ directions / deviations
        width, height = 2 * deviations * np.quantile(np.linalg.norm(standardised, axis=1), 0.95)
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        shade = _family_look(families.get(name), families)["color"]
        look: Any = {"fc": (shade, 0.03), "ec": (shade, 0.7), "lw": 1}
        ax.add_patch(Ellipse(tuple(cloud.mean()), width, height, angle=angle, **look))


def _window(points: np.ndarray, for_names: float) -> np.ndarray:
    """Its lower left and upper right corners."""
    low, high = points.min(axis=0), points.max(axis=0)
    pad = ((high - low).max() or 1) * np.array([0.15 + for_names, 0.15]) / 2
    return np.array([low - pad, high + pad])


def _draw_frame(ax: Axes, window: np.ndarray, unit: Unit) -> None:
    """A map's axes mean nothing, so a scale bar takes their place."""
    ax.dataLim.set_points(window.copy())  # the panel keeps its shape, and may show more
    ax.set(xmargin=0, ymargin=0, xticks=[], yticks=[], aspect=1, adjustable="datalim")
    ax.spines[:].set(visible=True, color="#cccccc")
    room = np.ptp(window, axis=0).max() / 3
    lengths = np.array([1, 2, 5]) * 10 ** np.floor(np.log10(room))
    length = lengths[lengths <= room].max()
    size = format_number(length, 1) + ("%" if unit == PERCENT else f" {unit.name}")
    place: Any = {"bbox_to_anchor": (0.5, 0), "bbox_transform": ax.transAxes, "frameon": False}
    label, look = f"{unit.distance}: {size}", {"sep": 3, "borderpad": 0.5, "color": ink()}
    ax.add_artist(AnchoredSizeBar(ax.transData, length, label, "upper center", **look, **place))


def _key(names: pd.Index, families: Mapping[str, str]) -> list[Line2D]:
    present = dict.fromkeys(filter(None, map(families.get, names)))
    labels = {family: family for family in [*FAMILIES, *present] if family in present}
    if labels and (others := [name for name in names if not families.get(name)]):
        labels[""] = str(others[0]) if len(others) == 1 else "Other models"
    look: Any = {"ls": "", "ms": 9, "mec": "#333333", "mew": 0.5}
    marks = [
        Line2D([], [], label=k, **_family_look(f, families), **look) for f, k in labels.items()
    ]
    return [*marks, Line2D([], [], label="Most similar model", lw=2, **_LINK)]


def _xyz(points: Any) -> dict[str, Any]:
    return dict(zip("xyz", np.asarray(points).T.tolist(), strict=True))


def _as_text(name: Any) -> str:
    """plotly reads some HTML, and TeX between dollar signs."""
    return html.escape(str(name), quote=False).replace("$", "&#36;")
