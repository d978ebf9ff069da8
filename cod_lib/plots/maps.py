"""Maps of the algorithm space: Figure 7."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Rectangle

from cod_lib.catalogue import FAMILIES
from cod_lib.measures import Map, nearest_neighbours
from cod_lib.plots.labels import label_points
from cod_lib.plots.style import GREY, Sheet, family_look, styled

Window = tuple[np.ndarray, float]  # a square: its centre and half its side


@styled
def map_figure(
    maps: Mapping[str, Map], families: Mapping[str, str] | None = None, samples: Iterable[Map] = ()
) -> Figure:
    """One map, or several on one scale, each under its title.

    Where outliers crowd the rest together, a second panel enlarges the centre. With `samples`,
    maps of resampled tasks, an ellipse shows where each point falls 95% of the time.
    """
    families = families or {}
    points = pd.concat([100 * drawn.points.iloc[:, :2] for drawn in maps.values()])
    resampled = [100 * sample.points for sample in samples]
    spread = pd.concat([points, *resampled])
    centre = _crowded_centre(points)
    if centre is not None:  # its box belongs in the picture too
        corners = [centre[0] - 0.9 * centre[1], centre[0] + 0.9 * centre[1]]
        spread = pd.concat([spread, pd.DataFrame(corners, columns=points.columns)])
    whole = _window(spread, margin=0 if resampled else 0.2)
    windows = [whole] if centre is None else [whole, centre]
    shape = (1, len(windows)) if len(maps) == 1 else (len(windows), len(maps))
    sheet = Sheet(6.3 * shape[1] + (shape[1] == 1), 6.1 * shape[0] + 1.5)
    panels = sheet.subplots(*shape, squeeze=False).reshape(len(windows), len(maps))
    for (title, drawn), column in zip(maps.items(), panels.T, strict=True):
        for ax, window in zip(column, windows, strict=True):
            _draw(ax, drawn, families, window)
            _draw_ellipses(ax, resampled, families)
        column[0].set_title(_with_share(title, drawn))
        if centre is not None:
            column[1].set_title("The boxed centre, enlarged")
            side = 2 * centre[1]
            box = Rectangle(tuple(centre[0] - centre[1]), side, side, fill=False, ls=":", ec=GREY)
            column[0].add_patch(box)
    _legend(sheet, {families.get(name) for name in points.index}, columns=2 * shape[1])
    sheet.freeze()
    for drawn, column in zip(maps.values(), panels.T, strict=True):
        own = 100 * drawn.points.iloc[:, :2]
        inside = _inside(own, centre) if centre else np.zeros(len(own), dtype=bool)
        for ax, named in zip(column, (own[~inside], own[inside]), strict=False):
            label_points(ax, named, own)
    return sheet


def _draw(ax: Axes, drawn: Map, families: Mapping[str, str], window: Window) -> None:
    points = 100 * drawn.points.iloc[:, :2]
    for name, neighbour in nearest_neighbours(drawn.matrix).items():
        ax.plot(*points.loc[[name, neighbour]].to_numpy().T, color="#bbbbbb", lw=1.2, zorder=1)
        look = family_look(families.get(name))
        x, y = points.loc[name]
        ax.scatter(x, y, s=110, edgecolor="white", lw=0.6, zorder=3, **look)
    (x, y), half = window
    ax.set(xlim=(x - half, x + half), ylim=(y - half, y + half), aspect=1)
    ax.set(xlabel="Axis 1 (COD, %)", ylabel="Axis 2 (COD, %)")


def _draw_ellipses(ax: Axes, samples: Sequence[pd.DataFrame], families: Mapping[str, str]) -> None:
    if not samples:
        return
    clouds = np.array(samples).swapaxes(0, 1)
    for name, cloud in zip(samples[0].index, clouds, strict=True):
        variances, directions = np.linalg.eigh(np.cov(cloud.T))
        deviations = np.sqrt(variances.clip(min=1e-12))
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
    return (low + high) / 2, max((1 + margin) * (high - low).max() / 2, 0.5)


def _crowded_centre(points: pd.DataFrame) -> Window | None:
    """The window around all but the outliers, if that enlarges them enough to matter."""
    from_middle = np.linalg.norm(points - points.median(), axis=1)
    core = points[from_middle <= 2 * np.quantile(from_middle, 0.7)]
    window = _window(core)
    return window if core.index.nunique() >= 6 and window[1] < 0.7 * _window(points)[1] else None


def _inside(points: pd.DataFrame, window: Window) -> np.ndarray:
    return (np.abs(points.to_numpy() - window[0]) < window[1]).all(axis=1)


def _legend(sheet: Figure, present: set[str | None], columns: int) -> None:
    handles = [
        Line2D([], [], ls="", ms=10, label=family or "Other", **family_look(family))
        for family in (*FAMILIES, None)
        if family in present and present != {None}
    ]
    handles.append(Line2D([], [], color="#bbbbbb", label="To the nearest by COD"))
    sheet.legend(handles=handles, loc="outside lower center", ncols=columns)
