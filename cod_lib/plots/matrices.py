"""The COD matrix as heatmaps and as a frequency count: Figures 5 and 6."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, ListedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from cod_lib.measures import whole_percent
from cod_lib.plots.style import BLUE, COLOURS, Sheet, diagonal, inches_for, styled

_RANGE_COLOURS = ["#ffffcc", "#a1dab4", "#2c9fc0", "#253494"]
_RANGE_GREYS = ["#f7f7f7", "#c8c8c8", "#7d7d7d", "#252525"]
_MOST_ANNOTATED = 30


@styled
def heatmap(matrix: pd.DataFrame, title: str = "COD between algorithms") -> Figure:
    """Fractions in percent, on a continuous scale."""
    sheet, ax = _square_sheet(matrix, title)
    _cells(ax, 100 * matrix, cmap="YlGnBu", vmin=0, cbar_kws={"label": "COD (%)"})
    return sheet


@styled
def range_heatmap(matrix: pd.DataFrame, grey: bool = False) -> Figure:
    """Figure 5: whole percent in the paper's four ranges. The last is open, to fit any run."""
    sheet, ax = _square_sheet(matrix, "COD in the paper's four ranges")
    edges = [-0.5, 15.5, 21.5, 29.5, 100.5]
    colours = ListedColormap(_RANGE_GREYS if grey else _RANGE_COLOURS)
    _cells(ax, whole_percent(matrix), cmap=colours, norm=BoundaryNorm(edges, colours.N))
    bar: Any = ax.collections[0].colorbar
    bar.set_ticks(np.convolve(edges, [0.5, 0.5], "valid"), labels=["0–15", "16–21", "22–29", "30+"])
    bar.minorticks_off()
    bar.set_label("COD (%)")
    return sheet


@styled
def difference_heatmap(difference: pd.DataFrame, title: str) -> Figure:
    """Signed differences of fractions, in points."""
    sheet, ax = _square_sheet(difference, title)
    points = 100 * difference
    most = max(points.abs().max().max(), 1)
    _cells(ax, points, cmap="RdBu_r", vmin=-most, vmax=most, cbar_kws={"label": "points"})
    return sheet


@styled
def frequency_chart(counts: pd.DataFrame) -> Figure:
    """Figure 6, from a row per whole percent and a column of counts per series."""
    sheet = Sheet(11, 5, "How often each distance occurs")
    ax = sheet.subplots()
    width = 0.8 / counts.shape[1]
    for number, (name, pairs) in enumerate(counts.items()):
        left = counts.index - 0.4 + number * width
        ax.bar(left, pairs, width, align="edge", color=COLOURS[number], linewidth=0, label=name)
    ax.set(xlabel="COD (%)", ylabel="Pairs of algorithms")
    ax.xaxis.set_major_locator(MaxNLocator(20, integer=True, min_n_ticks=1))
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend()
    return sheet


@styled
def agreement_chart(pairs: pd.DataFrame, highlight: str) -> Figure:
    """Our distances against the printed ones, with one algorithm's pairs set apart."""
    sheet = Sheet(7.5, 7, "Our COD against Table III, pair by pair")
    ax = sheet.subplots()
    apart = np.array([highlight in pair for pair in pairs.index])
    looks: Mapping[str, Any] = {
        f"Pairs without {highlight}": (~apart, BLUE, "o"),
        f"Pairs with {highlight}": (apart, COLOURS[1], "s"),
    }
    for label, (rows, colour, marker) in looks.items():
        if rows.any():
            x, y = 100 * pairs.loc[rows, "printed"], 100 * pairs.loc[rows, "ours"]
            ax.scatter(x, y, color=colour, marker=marker, alpha=0.7, label=label)
    diagonal(ax, 100 * pairs[["ours", "printed"]].max().max())
    ax.set(xlabel="Printed COD (%)", ylabel="Our COD (%)")
    ax.legend(loc="upper left")
    return sheet


def _square_sheet(matrix: pd.DataFrame, title: str) -> tuple[Figure, Axes]:
    side = min(max(4, 0.4 * len(matrix)), 20) + inches_for(matrix.index)
    sheet = Sheet(side + 1.5, side + 0.5, title)
    return sheet, sheet.subplots()


def _cells(ax: Axes, percent: pd.DataFrame, **colouring: Any) -> None:
    is_small = len(percent) <= _MOST_ANNOTATED
    numbers = whole_percent(percent / 100) if is_small else False
    sns.heatmap(
        percent,
        ax=ax,
        mask=np.eye(len(percent), dtype=bool),
        annot=numbers,
        fmt="d",
        annot_kws={"size": 11, "in_layout": False},
        xticklabels=True,
        yticklabels=True,
        linewidths=0.5 if is_small else 0,
        rasterized=not is_small,
        **colouring,
    )
    size = min(12, 1000 / len(percent))
    ax.tick_params(axis="x", rotation=90, length=0, labelsize=size)
    ax.tick_params(axis="y", rotation=0, length=0, labelsize=size)
    ax.set(xlabel="", ylabel="")
