"""Maps of the algorithm space: Figure 7."""

from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.collections import LineCollection
from matplotlib.colors import Colormap, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Ellipse, Rectangle

from cod_lib.algorithms import FAMILIES
from cod_lib.core.averages import nearest_neighbours
from cod_lib.core.mds import Map
from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.labels import BeforeDrawing, label_points
from cod_lib.plots.layout import Drawn, inches_for, legend_below, panels, size_in_points
from cod_lib.plots.style import GREY, family_look, light_to_dark, metric_name, styled

Window = tuple[np.ndarray, np.ndarray]  # its centre, and half its width and height
_LINK: dict[str, Any] = {"color": "#bbbbbb", "alpha": 0.7}
_WIDE = 6  # the inches that two panels need


@styled
def map_figure(
    maps: Mapping[str, Map],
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
    """Draw models as points, so that those that predict alike lie close together: Figure 7.

    A flat map distorts, so a line leads from each model to its true nearest neighbour. Where
    outliers crowd the rest together, a second panel enlarges the centre, if there is room.

    Parameters
    ----------
    maps : mapping of str to Map
        One map or several, from `classical_mds`, each under its title. They share one scale.
    families : mapping of str to str, optional
        Each model's family, such as `run.families`. It decides the marker and its colour.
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
    >>> drawn = core.classical_mds(paper.printed_cod())
    >>> figure = plots.map_figure({"Table III": drawn}, marker_size=5, width=3.5)
    >>> print(figure.axes[0].get_title())
    Table III
    These two axes show 43% of the variation
    """
    families, is_single = families or {}, len(maps) == 1
    placed = [unit.factor * drawn.points.iloc[:, :2] for drawn in maps.values()]
    points = pd.concat(placed)
    resampled = [unit.factor * sample.points for sample in samples]
    centre = None if ax or (width or np.inf) < _WIDE else _crowded_centre(points)
    whole = _whole_window(points, resampled, centre)
    windows = [whole] if centre is None else [whole, centre]
    graded = grades(points.index.unique(), families, quality)
    shades = ScalarMappable(Normalize(), quality_colours(higher_is_better))
    shades.set_array(graded.to_numpy())
    shades.autoscale_None()
    best = next(iter(graded.sort_values(ascending=not higher_is_better).index), None)

    shape = (1, len(windows)) if is_single else (len(windows), len(maps))
    letters = max(sum(len(str(name)) for name in own.index) for own in placed)
    side = float(np.clip(0.55 * np.sqrt(letters), 7, 9 if len(windows) * len(maps) > 1 else 11))
    tall = np.clip(max(half[1] / half[0] for _, half in windows), 0.7, 1)
    size = (
        side * shape[1] + 0.5 + bool(len(graded)),
        tall * side * shape[0] + (2.6 if width else 1.8),
    )
    sheet, views = panels(ax, shape, *size, "" if is_single else title or "", width)
    views = views.reshape(len(windows), len(maps))
    usual = min(10 if len(placed[0]) <= 40 else 7.5, size_in_points(views[0, 0])[0] / 36)
    area = (marker_size or max(usual, 4)) ** 2
    scale = "COD, %" if unit == PERCENT else unit.name
    for (name, drawn), own, column in zip(maps.items(), placed, views.T, strict=True):
        inside = _inside(own, centre) if centre else np.zeros(len(own), dtype=bool)
        for view, window, named in zip(column, windows, (~inside, inside), strict=False):
            _draw_links(view, own, nearest_neighbours(drawn.matrix), np.sqrt(area) / 5)
            _draw_points(view, own, families, graded, shades, area)
            _draw_ellipses(view, resampled, families)
            _show_at_one_scale(view, window)
            view.set(xlabel=f"Axis 1 ({scale})", ylabel=f"Axis 2 ({scale})")
            label_points(view, own[named], own, first=best)
        heading = title if is_single and title is not None else name
        column[0].set_title("\n".join(filter(None, [heading, share_shown(drawn)])))
        if centre is not None:
            column[1].set_title("The boxed centre, enlarged")
            corner, sides = tuple(centre[0] - centre[1]), 2 * centre[1]
            column[0].add_artist(Rectangle(corner, *sides, fill=False, ls="--", ec=GREY))
    if len(graded):
        label = quality_title(graded, higher_is_better)
        sheet.figure.colorbar(shades, ax=views, label=label, shrink=0.6, aspect=30)
    legend_below(sheet, _key(points.index.unique(), families))
    return sheet


def grades(names: pd.Index, families: Mapping[str, str], quality: pd.Series | None) -> pd.Series:
    """The quality of the models that have no family, unless they are too few for a colour bar."""
    own = pd.Series(quality, dtype=float).reindex(_without_family(names, families))
    return own[np.isfinite(own) & (len(own) > len(names) / 2)]


def quality_colours(higher_is_better: bool) -> Colormap:
    """The best are darkest."""
    return light_to_dark() if higher_is_better else light_to_dark().reversed()


def quality_title(quality: pd.Series, higher_is_better: bool) -> str:
    name = str(quality.name or "quality")
    name = metric_name(name) if name.islower() else name
    return name if higher_is_better else f"{name}, lower is better"


def share_shown(drawn: Map) -> str:
    axes = {2: "two", 3: "three"}.get(drawn.points.shape[1], "")
    is_known = axes and not np.isnan(drawn.retained)
    return f"These {axes} axes show {drawn.retained:.0%} of the variation" if is_known else ""


def _without_family(names: pd.Index, families: Mapping[str, str]) -> list[str]:
    return [name for name in names if families.get(name) not in FAMILIES]


def _draw_links(ax: Axes, points: pd.DataFrame, neighbours: pd.Series, width: float) -> None:
    ends: Any = np.stack([points.loc[neighbours.index], points.loc[neighbours]], axis=1)
    ax.add_collection(LineCollection(ends, zorder=1, linewidth=width, **_LINK))


def _draw_points(
    ax: Axes,
    points: pd.DataFrame,
    families: Mapping[str, str],
    graded: pd.Series,
    shades: ScalarMappable,
    area: float,
) -> None:
    has_grade = points.index.isin(graded.index)
    look: Any = {"s": area, "lw": 0.5, "edgecolor": "#333333", "zorder": 3, "ax": ax}
    for family, own in points[~has_grade].groupby(lambda name: families.get(name) or ""):
        x, y = own.to_numpy().T
        sns.scatterplot(x=x, y=y, **family_look(str(family)), **look)
    if has_grade.any():
        (x, y), scores = points[has_grade].to_numpy().T, graded[points.index[has_grade]].to_numpy()
        look |= {"hue": scores, "palette": shades.cmap, "hue_norm": shades.norm, "legend": False}
        sns.scatterplot(x=x, y=y, marker="h", **look)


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


def _window(points: pd.DataFrame, margin: float = 0.2) -> Window:
    low, high = points.min().to_numpy(), points.max().to_numpy()
    return (low + high) / 2, (high - low + (margin * (high - low).max() or 1)) / 2


def _whole_window(
    points: pd.DataFrame, resampled: list[pd.DataFrame], centre: Window | None
) -> Window:
    """Around the points and their names, their resampled places, and the box of the centre."""
    box = [] if centre is None else [centre[0] - centre[1], centre[0] + centre[1]]
    spread = pd.DataFrame(np.vstack([points, *resampled, *box]))
    return _window(spread, 0.1 if resampled else min(0.15 + inches_for(points.index) / 10, 0.45))


def _crowded_centre(points: pd.DataFrame) -> Window | None:
    """The window around all but the outliers, if that enlarges them enough to matter."""
    from_middle = np.linalg.norm(points - points.median(), axis=1)
    core = points[from_middle <= 2 * np.quantile(from_middle, 0.7)]
    window = _window(core)
    gain = _window(points)[1].max() / window[1].max()
    is_crowd = len(core.drop_duplicates()) > 1 and core.index.nunique() >= 6
    # A second panel is harder to take in, so a few names must gain more from it than many.
    return window if is_crowd and gain > (1.4 if core.index.nunique() > 20 else 3) else None


def _inside(points: pd.DataFrame, window: Window) -> np.ndarray:
    return (np.abs(points.to_numpy() - window[0]) < window[1]).all(axis=1)


def _key(names: pd.Index, families: Mapping[str, str]) -> list[Line2D]:
    present, others = set(map(families.get, names)), _without_family(names, families)
    labels = {family: family for family in FAMILIES if family in present}
    if labels and others:
        labels[""] = str(others[0]) if len(others) == 1 else "Other models"
    look: Any = {"ls": "", "ms": 9, "mec": "#333333", "mew": 0.5}
    handles = [Line2D([], [], label=label, **family_look(f), **look) for f, label in labels.items()]
    return [*handles, Line2D([], [], label="Most similar model", lw=2, **_LINK)]
