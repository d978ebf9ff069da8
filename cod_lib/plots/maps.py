"""Maps of the algorithm space: Figure 7."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Rectangle

from cod_lib.core.averages import nearest_neighbours
from cod_lib.core.mds import Map
from cod_lib.core.units import PERCENT, Unit
from cod_lib.experiment.catalogue import FAMILIES
from cod_lib.plots.labels import LEADER, label_points
from cod_lib.plots.style import (
    GREY,
    Drawn,
    family_look,
    inches_for,
    legend_below,
    metric_name,
    panels,
    styled,
)
from cod_lib.plots.text import BeforeDrawing

Window = tuple[np.ndarray, np.ndarray]  # its centre, and half its width and height
_LINK: dict[str, Any] = {"color": "#bbbbbb", "linewidth": 2, "alpha": 0.7}


@styled
def map_figure(
    maps: Mapping[str, Map],
    families: Mapping[str, str] | None = None,
    samples: Iterable[Map] = (),
    *,
    quality: pd.Series | None = None,
    higher_is_better: bool = True,
    unit: Unit = PERCENT,
    ax: Axes | None = None,
) -> Drawn:
    """One map, or several on one scale, each under its title.

    Where outliers crowd the rest together, a second panel enlarges the centre, unless `ax` is
    given. With `samples`, maps of resampled tasks, an ellipse shows where each point falls 95%
    of the time. Models with no family are coloured by `quality`, whose name is the metric.
    """
    families = families or {}
    placed = [unit.factor * drawn.points.iloc[:, :2] for drawn in maps.values()]
    points = pd.concat(placed)
    resampled = [unit.factor * sample.points for sample in samples]
    spread = pd.concat([points, *resampled])
    centre = None if ax else _crowded_centre(points)
    if centre is not None:  # its box belongs in the picture too
        corners = [centre[0] - centre[1], centre[0] + centre[1]]
        spread = pd.concat([spread, pd.DataFrame(corners, columns=points.columns)])
    whole = _window(
        spread, margin=0.1 if resampled else min(0.15 + inches_for(points.index) / 10, 0.45)
    )
    windows = [whole] if centre is None else [whole, centre]
    shape = (1, len(windows)) if len(maps) == 1 else (len(windows), len(maps))
    graded = grades(points.index.unique(), families, quality)
    shades = ScalarMappable(Normalize(), quality_colours(higher_is_better))
    shades.set_array(graded.to_numpy())
    shades.autoscale_None()
    best = next(iter(graded.sort_values(ascending=not higher_is_better).index), None)
    letters = max(sum(len(str(name)) for name in own.index) for own in placed)
    side = float(np.clip(0.45 * np.sqrt(letters), 6.2, 9 if len(windows) * len(maps) > 1 else 11))
    tall = np.clip(max(half[1] / half[0] for _, half in windows), 0.75, 1)
    width, height = side * shape[1] + 0.5 + bool(len(graded)), tall * side * shape[0] + 1.5
    sheet, views = panels(ax, shape, width, height)
    views = views.reshape(len(windows), len(maps))
    for (title, drawn), own, column in zip(maps.items(), placed, views.T, strict=True):
        inside = _inside(own, centre) if centre else np.zeros(len(own), dtype=bool)
        for view, window, named in zip(column, windows, (~inside, inside), strict=False):
            _draw_points(view, own, nearest_neighbours(drawn.matrix), families, graded, shades)
            _draw_ellipses(view, resampled, families)
            _show_at_one_scale(view, window)
            scale = "COD, %" if unit == PERCENT else unit.name
            view.set(xlabel=f"Axis 1 ({scale})", ylabel=f"Axis 2 ({scale})")
            label_points(view, own[named], own, first=best)
        column[0].set_title(_with_share(title, drawn))
        if centre is not None:
            column[1].set_title("The boxed centre, enlarged")
            width, height = 2 * centre[1]
            box = Rectangle(
                tuple(centre[0] - centre[1]), width, height, fill=False, ls="--", ec=GREY
            )
            column[0].add_artist(box)
    if len(graded):
        label = quality_title(graded, higher_is_better)
        sheet.figure.colorbar(shades, ax=views, label=label, shrink=0.6, aspect=30)
    present = {families.get(name) for name in points.index if name not in graded}
    legend_below(sheet, _key(present, unit))
    return sheet


def grades(names: pd.Index, families: Mapping[str, str], quality: pd.Series | None) -> pd.Series:
    """The quality of those models that have no family to take a colour from."""
    if quality is None:
        return pd.Series(dtype=float)
    own = quality.reindex([name for name in names if families.get(name) not in FAMILIES])
    return own[np.isfinite(own.astype(float))].astype(float)


def quality_colours(higher_is_better: bool) -> Colormap:
    """The best are darkest."""
    return mpl.colormaps["viridis_r" if higher_is_better else "viridis"]


def quality_title(quality: pd.Series, higher_is_better: bool) -> str:
    name = str(quality.name or "quality")
    name = metric_name(name) if name.islower() else name
    return name if higher_is_better else f"{name}, lower is better"


def nearest_title(unit: Unit) -> str:
    return "To the nearest by COD" if unit == PERCENT else "To the nearest by distance"


def _draw_points(
    ax: Axes,
    points: pd.DataFrame,
    neighbours: pd.Series,
    families: Mapping[str, str],
    graded: pd.Series,
    shades: ScalarMappable,
) -> None:
    ends: Any = np.stack([points.loc[neighbours.index], points.loc[neighbours]], axis=1)
    ax.add_collection(LineCollection(ends, zorder=1, **_LINK))
    look: Any = {"s": 100 if len(points) <= 40 else 55, "lw": 0.6, "zorder": 3}
    has_grade = points.index.isin(graded.index)
    for family, own in points[~has_grade].groupby(lambda name: families.get(name) or ""):
        x, y = own.to_numpy().T
        ax.scatter(x, y, edgecolor="white", **family_look(str(family)), **look)
    if has_grade.any():
        colour_by_quality: Any = {
            "c": graded[points.index[has_grade]],
            "cmap": shades.cmap,
            "norm": shades.norm,
        }
        x, y = points[has_grade].to_numpy().T
        ax.scatter(x, y, marker="h", edgecolor=GREY, **colour_by_quality, **look)


def _show_at_one_scale(ax: Axes, window: Window) -> None:
    """The panel keeps its shape, and shows at least the window."""
    ax.dataLim.set_points(np.array([window[0] - window[1], window[0] + window[1]]))
    ax.margins(0)
    ax.set_aspect(1, adjustable="datalim")
    ax.add_artist(BeforeDrawing(partial(_tighten, ax)))


def _tighten(ax: Axes) -> None:
    """Every trial of the layout widens the limits, and none narrows them again."""
    ax.autoscale_view()
    ax.apply_aspect()


def _draw_ellipses(ax: Axes, samples: Sequence[pd.DataFrame], families: Mapping[str, str]) -> None:
    if not samples:
        return
    clouds = np.array(samples).swapaxes(0, 1)
    for name, cloud in zip(samples[0].index, clouds, strict=True):
        variances, directions = np.linalg.eigh(np.cov(cloud.T))
        deviations = np.sqrt(variances.clip(min=1e-12 * variances.max() or 1e-300))
        standardised = (cloud - cloud.mean(axis=0)) @ directions / deviations
        width, height = 2 * deviations * np.quantile(np.linalg.norm(standardised, axis=1), 0.95)
        angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
        colour = family_look(families.get(name))["color"]
        look: Any = {"fc": (colour, 0.03), "ec": (colour, 0.7), "lw": 1}
        ax.add_patch(Ellipse(cloud.mean(axis=0), width, height, angle=angle, **look))


def _with_share(title: str, drawn: Map) -> str:
    if np.isnan(drawn.retained):
        return title
    negative = f"; {drawn.negative:.0%} is negative" if drawn.negative >= 0.005 else ""
    return f"{title}\nholds {drawn.retained:.0%} of the eigenvalue mass{negative}"


def _window(points: pd.DataFrame, margin: float = 0.2) -> Window:
    low, high = points.min().to_numpy(), points.max().to_numpy()
    return (low + high) / 2, (high - low + (margin * (high - low).max() or 1)) / 2


def _crowded_centre(points: pd.DataFrame) -> Window | None:
    """The window around all but the outliers, if that enlarges them enough to matter."""
    from_middle = np.linalg.norm(points - points.median(), axis=1)
    core = points[from_middle <= 2 * np.quantile(from_middle, 0.7)]
    window = _window(core)
    return (
        window
        if len(core.drop_duplicates()) > 1
        and core.index.nunique() >= 6
        and window[1].max() < 0.7 * _window(points)[1].max()
        else None
    )


def _inside(points: pd.DataFrame, window: Window) -> np.ndarray:
    return (np.abs(points.to_numpy() - window[0]) < window[1]).all(axis=1)


def _key(present: set[str | None], unit: Unit) -> list[Line2D]:
    handles = [
        Line2D([], [], ls="", ms=10, label=family or "Other", **family_look(family))
        for family in (*FAMILIES, None)
        if family in present and present != {None}
    ]
    link = Line2D([], [], label=nearest_title(unit), **_LINK)
    return [*handles, link, Line2D([], [], label="To its name", **LEADER)]
