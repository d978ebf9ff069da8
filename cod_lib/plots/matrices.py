"""The COD matrix as heatmaps and as a frequency count: Figures 5 and 6."""

from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap

from cod_lib.core.averages import whole_percent
from cod_lib.core.units import PERCENT, Unit, format_number
from cod_lib.measures import linkage
from cod_lib.plots.cells import draw_cells
from cod_lib.plots.style import BLUE, ORANGE, Drawn, diagonal, inches_for, palette, panel, styled
from cod_lib.plots.text import whole_ticks

_RANGE_COLOURS = ["#ffffcc", "#a1dab4", "#2c9fc0", "#253494"]
_RANGE_GREYS = ["#f7f7f7", "#c8c8c8", "#7d7d7d", "#252525"]
_MOST_ANNOTATED = 30


@styled
def heatmap(
    matrix: pd.DataFrame,
    title: str | None = None,
    *,
    ordered: bool = True,
    unit: Unit = PERCENT,
    cmap: str | Colormap | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Distances, coloured from the least to the greatest. `ordered` puts clusters together."""
    if ordered and len(matrix) > 2 and np.isfinite(matrix.to_numpy(float)).all():
        from scipy.cluster.hierarchy import leaves_list

        order = leaves_list(linkage(matrix))
        matrix = matrix.iloc[order, order]
    title = f"{unit.distance} between algorithms" if title is None else title
    sheet, ax = _square_panel(ax, matrix, title)
    _cells(ax, unit.factor * matrix, unit.axis(), unit == PERCENT, cmap=cmap)
    return sheet


@styled
def range_heatmap(matrix: pd.DataFrame, grey: bool = False, *, ax: Axes | None = None) -> Drawn:
    """Figure 5: whole percent in the paper's four ranges. The last is open, to fit any run."""
    sheet, ax = _square_panel(ax, matrix, "COD in the paper's four ranges")
    edges = [-0.5, 15.5, 21.5, 29.5, 100.5]
    colours = ListedColormap(_RANGE_GREYS if grey else _RANGE_COLOURS)
    norm = BoundaryNorm(edges, colours.N)
    bar = _cells(ax, whole_percent(matrix), "COD (%)", True, cmap=colours, norm=norm)
    bar.set_ticks(np.convolve(edges, [0.5, 0.5], "valid"), labels=["0–15", "16–21", "22–29", "30+"])
    bar.minorticks_off()
    return sheet


@styled
def difference_heatmap(difference: pd.DataFrame, title: str, *, ax: Axes | None = None) -> Drawn:
    """Signed differences of fractions, in points."""
    sheet, ax = _square_panel(ax, difference, title)
    points = 100 * difference
    most = max(points.abs().max().max(), 1)
    _cells(ax, points, "points", True, cmap="RdBu_r", vmin=-most, vmax=most)
    return sheet


@styled
def frequency_chart(counts: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None) -> Drawn:
    """Figure 6, from a column of counts per series. The index is in `unit`: whole percent."""
    sheet, ax = panel(ax, 11, 5, "How often each distance occurs")
    steps = np.diff(counts.index.sort_values())
    step = 1 if unit == PERCENT else min(steps, default=counts.index.max() / 10 or 1)
    width = 0.8 * step / counts.shape[1]
    for number, ((name, pairs), colour) in enumerate(zip(counts.items(), cycle(palette()))):
        left = counts.index - 0.4 * step + number * width
        ax.bar(left, pairs, width, align="edge", color=colour, linewidth=0, label=name)
    ax.set(xlabel=unit.axis(), ylabel="Pairs of algorithms")
    whole_ticks(ax.yaxis)
    if unit == PERCENT:
        whole_ticks(ax.xaxis)
    ax.legend()
    return sheet


@styled
def agreement_chart(pairs: pd.DataFrame, highlight: str, *, ax: Axes | None = None) -> Drawn:
    """Our distances against the printed ones, with one algorithm's pairs set apart."""
    sheet, ax = panel(ax, 7.5, 7, "Our COD against Table III, pair by pair")
    apart = np.array([highlight in pair for pair in pairs.index])
    looks: Mapping[str, Any] = {
        f"Pairs without {highlight}": (~apart, BLUE, "o"),
        f"Pairs with {highlight}": (apart, ORANGE, "s"),
    }
    for label, (rows, colour, marker) in looks.items():
        if rows.any():
            x, y = 100 * pairs.loc[rows, "printed"], 100 * pairs.loc[rows, "ours"]
            ax.scatter(x, y, color=colour, marker=marker, alpha=0.7, label=label)
    diagonal(ax, 100 * pairs[["ours", "printed"]].max().max())
    ax.set(xlabel="Printed COD (%)", ylabel="Our COD (%)")
    ax.legend(loc="upper left")
    return sheet


def _square_panel(ax: Axes | None, matrix: pd.DataFrame, title: str) -> tuple[Drawn, Axes]:
    side = min(max(4, 0.4 * len(matrix)), 16) + inches_for(matrix.index)
    return panel(ax, side + 1.5, side + 0.5, title)


def _cells(
    ax: Axes, values: pd.DataFrame, label: str, is_percent: bool, **colour_by_quality: Any
) -> Any:
    values = values.mask(np.eye(len(values), dtype=bool))
    numbers = None
    if len(values) <= _MOST_ANNOTATED and is_percent:
        numbers = whole_percent(values.fillna(0) / 100).astype(str)
    elif len(values) <= _MOST_ANNOTATED:
        numbers = values.map(format_number, digits=2 if values.max().max() < 10 else 3)
    cells = draw_cells(ax, values, numbers, **colour_by_quality)
    return ax.figure.colorbar(cells, ax=ax, label=label, aspect=30)
