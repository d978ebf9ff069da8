"""Tables as heatmaps, with their numbers where they fit: Figure 5."""

import math
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap

from cod_lib.core import PERCENT, Unit, format_number, whole_percent
from cod_lib.measures import linkage
from cod_lib.plots.marks import light_to_dark
from cod_lib.plots.rows import inches_for, name_ticks
from cod_lib.plots.style import LETTER, SMALLEST, Drawn, font_size, panels, size_in_points, styled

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
    width: float | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Draw the distance between every two models, with the numbers where they fit: Figure 5.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.
    title : str, optional
        The figure's title.
    ordered : bool
        Whether to put similar models next to each other.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    cmap : str or Colormap, optional
        The colours. By default they run from light to dark, and follow the theme.
    width : float, optional
        The figure's width in inches, such as 3.5 for a journal's column.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import paper, plots
    >>> figure = plots.heatmap(paper.printed_cod(), width=3.5)
    >>> figure.savefig("heatmap.pdf")
    """
    if ordered and len(matrix) > 2 and np.isfinite(matrix.to_numpy(float)).all():
        from scipy.cluster.hierarchy import leaves_list

        order = leaves_list(linkage(matrix))
        matrix = matrix.iloc[order, order]
    if title is None:
        title = f"How {'often' if unit == PERCENT else 'far'} each pair of models disagrees"
    sheet, ax = panels(ax, _size(matrix), title, width=width)
    _draw_matrix(ax, unit.factor * matrix, unit.axis(), cmap=cmap or light_to_dark())
    return sheet


@styled
def range_heatmap(matrix: pd.DataFrame, grey: bool = False, *, ax: Axes | None = None) -> Drawn:
    """Draw COD in the paper's four ranges of whole percent, as its Figure 5 does.

    The last range is open, so that it fits any run.

    Parameters
    ----------
    matrix : DataFrame of shape (n_models, n_models)
        The distances, as from `overall_cod`.
    grey : bool
        Whether to use greys.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import paper, plots
    >>> plots.range_heatmap(paper.printed_cod(), grey=True).savefig("ranges.png")
    """
    sheet, ax = panels(ax, _size(matrix), "COD in the paper's four ranges")
    colours = ListedColormap(_RANGE_GREYS if grey else light_to_dark()([0.05, 0.33, 0.6, 0.9]))
    norm = BoundaryNorm([-0.5, 15.5, 21.5, 29.5, 100.5], colours.N)
    bar = _draw_matrix(ax, whole_percent(matrix), "COD (%)", decimals=0, cmap=colours, norm=norm)
    bar.set_ticks([7.5, 18.5, 25.5, 65], labels=["0–15", "16–21", "22–29", "30+"])
    bar.minorticks_off()
    return sheet


@styled
def difference_heatmap(difference: pd.DataFrame, title: str, *, ax: Axes | None = None) -> Drawn:
    """Draw the difference of two COD matrices, red above 0 and blue below.

    Parameters
    ----------
    difference : DataFrame of shape (n_models, n_models)
        In fractions. It is shown in percentage points.
    title : str
        The figure's title.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import core, plots
    >>> from cod_lib.core import example_predictions
    >>> matrix = core.task_cod(example_predictions())
    >>> plots.difference_heatmap(matrix - 0.5, "Against one half").savefig("difference.png")
    """
    sheet, ax = panels(ax, _size(difference), title)
    points = 100 * difference
    most = max(points.abs().max().max(), 1)
    _draw_matrix(ax, points, "Percentage points", decimals=0, cmap="RdBu_r", vmin=-most, vmax=most)
    return sheet


def _size(matrix: pd.DataFrame) -> tuple[float, float]:
    side = min(max(4, 0.4 * len(matrix)), 16) + inches_for(matrix.index)
    return side + 1.2, side + 0.5


def _draw_matrix(
    ax: Axes, values: pd.DataFrame, label: str, decimals: int | None = None, **look: Any
) -> Any:
    values = values.mask(np.eye(len(values), dtype=bool))
    numbers = _as_text(values, decimals) if len(values) <= _MOST_ANNOTATED else None
    return draw_cells(ax, values, numbers, {"label": label}, **look)


def _as_text(values: pd.DataFrame, decimals: int | None) -> pd.DataFrame:
    """By default with enough decimals for ten steps from the least value to the greatest."""
    finite = values.to_numpy(float)[np.isfinite(values.to_numpy(float))]
    most = np.abs(finite).max(initial=0)
    if decimals is None and not 0 < most < 1000:
        return values.map(format_number)
    if decimals is None:
        decimals = max(0, 1 - math.floor(math.log10(max(np.ptp(finite), most / 20))))
    # Halves round up, as they do in the paper's table.
    return (values + 1e-9 * most * np.sign(values)).map(f"{{:z.{decimals}f}}".format)


def draw_cells(ax: Axes, values: pd.DataFrame, numbers: Any, bar: dict, **look: Any) -> Any:
    """Return the colour bar, whose options are `bar`. `numbers` has each cell's text, if any."""
    size = 0.0
    if numbers is not None:
        width, height = size_in_points(ax) * [0.85, 1] / values.shape[::-1]
        letters = max(map(len, numbers.to_numpy()[values.notna()]), default=1)
        size = min(0.85 * font_size("font.size"), width / (LETTER * letters + 0.5), height / 1.2)
    if size >= SMALLEST:
        look |= {"annot": numbers, "fmt": "", "annot_kws": {"size": size, "in_layout": False}}
        look |= {"linewidths": 0.5, "linecolor": ax.get_facecolor()}
    look |= {"cbar_kws": {"aspect": 30, "pad": 0.02, **bar}, "rasterized": size < SMALLEST}
    sns.heatmap(values.astype(float), xticklabels=False, yticklabels=False, ax=ax, **look)
    for axis, own, others in zip((ax.yaxis, ax.xaxis), values.axes, values.axes[::-1], strict=True):
        name_ticks(axis, own, first=0.5, taken=10 * inches_for(others) * LETTER * SMALLEST)
    ax.grid(False)
    return ax.collections[-1].colorbar
