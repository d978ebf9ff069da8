"""Charts with a named row for each model or pair, and the parts that they are made of."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from cod_lib.core import PERCENT, Unit
from cod_lib.plots.marks import GREY, colour, draw_points
from cod_lib.plots.style import (
    LETTER,
    SMALLEST,
    Drawn,
    legend_below,
    panels,
    size_in_points,
    styled,
)

_PARTITIONS = {
    "CI": "only the first is right",
    "IC": "only the second is right",
    "IX": "different mistakes",
    "IS": "the same mistake",
    "CC": "both right",
}


@styled
def partition_bars(pairs: pd.DataFrame, *, ax: Axes | None = None) -> Drawn:
    """Draw who is right, as a bar per pair. The three coloured parts add up to COD.

    Parameters
    ----------
    pairs : DataFrame
        A row per pair of models, as from `measures.pair_table`.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import measures, plots
    >>> from cod_lib.core import example_predictions
    >>> tasks = {"animals": example_predictions()}
    >>> plots.partition_bars(measures.pair_table(tasks)).savefig("partitions.png")
    """
    names = [" | ".join(map(str, pair)) for pair in pairs.index]
    sheet, ax = row_panel(ax, names, "Who is right, for each pair")
    left = np.zeros(len(pairs))
    shades = [colour(0), colour(1), colour(4), "#555555", "#e6e6e6"]
    for (name, meaning), shade in zip(_PARTITIONS.items(), shades, strict=True):
        shares = 100 * pairs[name].to_numpy()
        ax.barh(range(len(pairs)), shares, left=left, color=shade, label=f"{name}: {meaning}")
        left += shares
    ax.set(xlabel="Cases (%)", xlim=(0, 100))
    legend_below(sheet, ax.containers[-len(_PARTITIONS) :])
    return sheet


@styled
def dot_chart(
    table: pd.DataFrame, title: str, unit: Unit | str = PERCENT, *, ax: Axes | None = None
) -> Drawn:
    """Draw a row per model, with a mark for each of up to three columns.

    Parameters
    ----------
    table : DataFrame
        A row per model.
    title : str
        The figure's title.
    unit : Unit or str
        What the values are measured in, or the label of an axis that shows fractions in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    label, factor = (unit, 100) if isinstance(unit, str) else (unit.axis(), unit.factor)
    sheet, ax = row_panel(ax, table.index, title)
    rows, shown, marks = np.arange(len(table)), factor * table, []
    ax.hlines(rows, shown.min(axis=1), shown.max(axis=1), color="#cccccc", zorder=1)
    for name, shade, marker in zip(shown, (colour(0), colour(1), GREY), "osD", strict=False):
        draw_points(ax, shown[name], rows, color=shade, marker=marker, s=70)
        marks.append(Line2D([], [], color=shade, marker=marker, ms=8, ls="", label=name))
    ax.set_xlabel(label)
    legend_below(sheet, marks)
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

    distance = "COD" if unit == PERCENT else "distance"
    height = f"{100 * cut:g}%" if unit == PERCENT else unit.text(cut)
    title = f"Clusters at a {distance} of {height}, with representatives in bold"
    tree = hierarchy.dendrogram(linkage, labels=list(representatives.index), no_plot=True)
    sheet, ax = row_panel(ax, tree["ivl"], title)
    for rows, heights in zip(tree["icoord"], tree["dcoord"], strict=True):
        look: Any = {"color": colour(0), "lw": 2.5} if max(heights) <= cut else {"color": "#999999"}
        ax.plot(unit.factor * np.array(heights), (np.array(rows) - 5) / 10, **look)
    ax.axvline(unit.factor * cut, color=colour(3), linestyle="--")
    for label in ax.get_yticklabels():
        name = tree["ivl"][round(label.get_position()[1])]
        label.set_fontweight("bold" if representatives[name] == name else "normal")
    ax.set(xlabel=unit.axis(f"Mean {distance} between the clusters that join"), xlim=(0, None))
    return sheet


def row_panel(ax: Axes | None, names: Any, title: str) -> tuple[Drawn, Axes]:
    """As `panels`, for one panel that has a row for each of the names."""
    sheet, view = panels(ax, (8 + inches_for(names), 2.4 + 0.3 * len(names)), title)
    name_ticks(view.yaxis, names)
    return sheet, view


def name_ticks(axis: Axis, names: Iterable[Any], first: float = 0, taken: float = 0) -> None:
    """Name the rows or columns at `first`, `first` + 1 and so on, with the first row at the top.

    Crowded names are made smaller, and if that is not enough, only some of them are shown.
    `taken` is the room in points that the other axis's names will take.
    """
    names, ax = list(map(str, names)), axis.axes
    is_vertical = axis is ax.yaxis
    lines = [name.splitlines() or [""] for name in names] or [[""]]
    room = size_in_points(ax)[int(is_vertical)]
    pitch = max(room - taken, room / 3) / len(lines) / (1.15 * max(map(len, lines)))
    letters = max(1, *(len(line) for name in lines for line in name))
    widest = 0.4 * size_in_points(ax.figure)[int(not is_vertical)] / (LETTER * letters)
    asked = float(axis.get_major_ticks(1)[0].label1.get_fontsize())
    step = math.ceil(SMALLEST / pitch)
    axis.set_ticks(first + np.arange(len(names))[::step], names[::step])
    size = min(asked, max(SMALLEST, min(pitch, widest)))
    axis.set_tick_params(length=0, labelsize=size, rotation=0 if is_vertical else 90)
    axis.set_label_text(f"One name in {step} is shown" if step > 1 else "")
    if is_vertical:
        ax.set_ylim(first + len(lines) - 0.5, first - 0.5)


def inches_for(names: Iterable[Any]) -> float:
    """About the room that the longest of these tick labels takes."""
    return 0.1 * max((len(str(name)) for name in names), default=0)


def draw_intervals(
    ax: Axes, rows: np.ndarray, values: np.ndarray, shade: Any = None, **look: Any
) -> Line2D:
    """`values` has three columns: the estimate and the ends of its interval."""
    is_finite, shade = np.isfinite(values), shade or colour(0)
    whole = is_finite.all(axis=1)
    ax.hlines(rows[whole], values[whole, 1], values[whole, 2], color=shade, lw=2, alpha=0.6)
    for row, value in zip(rows[~is_finite[:, 0]], values[~is_finite[:, 0], 0], strict=True):
        note_row(ax, row, "undefined" if np.isnan(value) else "infinite")
    for row in rows[is_finite[:, 0] & ~whole]:
        note_row(ax, row, "too few to tell")
    return ax.plot(values[:, 0], rows, color=shade, ls="", **{"marker": "o", "ms": 7, **look})[0]


def note_row(ax: Axes, row: int, words: str) -> None:
    place: Any = {"transform": ax.get_yaxis_transform(), "va": "center", "in_layout": False}
    ax.text(0.02, row, words, size="small", alpha=0.7, style="italic", zorder=5, **place)


def stripe(ax: Axes, rows: int) -> None:
    """Shade every other row, to lead the eye from a name to its marks."""
    bands = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(1, rows, 2)]
    look: Any = {"color": GREY, "alpha": 0.08, "lw": 0, "zorder": 0}
    ax.add_collection(PolyCollection(bands, transform=ax.get_yaxis_transform(), **look), False)
    ax.set_ylim(max(rows, 1) - 0.5, -0.5)
