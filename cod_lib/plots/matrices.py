"""The COD matrix as heatmaps and as a frequency count: Figures 5 and 6."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar
from matplotlib.colors import BoundaryNorm, Colormap, ListedColormap

from cod_lib.core.averages import whole_percent
from cod_lib.core.units import PERCENT, Unit, format_number
from cod_lib.measures import linkage
from cod_lib.plots.cells import draw_cells
from cod_lib.plots.layout import Drawn, inches_for, panel, whole_ticks
from cod_lib.plots.style import colour, diagonal, light_to_dark, styled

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
    title = _default_title(unit) if title is None else title
    sheet, ax = _square_panel(ax, matrix, title, width)
    _cells(ax, unit.factor * matrix, unit.axis(), cmap=cmap or light_to_dark())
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
    sheet, ax = _square_panel(ax, matrix, "COD in the paper's four ranges")
    edges = [-0.5, 15.5, 21.5, 29.5, 100.5]
    colours = ListedColormap(_RANGE_GREYS if grey else light_to_dark()([0.05, 0.33, 0.6, 0.9]))
    norm = BoundaryNorm(edges, colours.N)
    bar = _cells(ax, whole_percent(matrix), "COD (%)", decimals=0, cmap=colours, norm=norm)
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
    sheet, ax = _square_panel(ax, difference, title)
    points = 100 * difference
    most = max(points.abs().max().max(), 1)
    _cells(ax, points, "Percentage points", decimals=0, cmap="RdBu_r", vmin=-most, vmax=most)
    return sheet


@styled
def frequency_chart(counts: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None) -> Drawn:
    """Draw how often each distance occurs: the paper's Figure 6.

    Parameters
    ----------
    counts : DataFrame
        A column of counts per series, indexed by the distance as it is shown, such as whole
        percent.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import core, paper, plots
    >>> distances = core.whole_percent(core.by_pair(paper.printed_cod()))
    >>> plots.frequency_chart(distances.value_counts().to_frame()).savefig("counts.png")
    """
    sheet, ax = panel(ax, 11, 5, "How often each distance occurs")
    steps = np.diff(counts.index.sort_values())
    step = 1 if unit == PERCENT else min(steps, default=counts.index.max() / 10 or 1)
    long = counts.rename_axis(index="distance", columns=None).melt(ignore_index=False).reset_index()
    sns.histplot(
        long,
        x="distance",
        weights="value",
        hue="variable",
        binwidth=step,
        binrange=(counts.index.min() - step / 2, counts.index.max() + step / 2),
        multiple="dodge",
        shrink=0.8,
        alpha=1,
        linewidth=0,
        ax=ax,
    )
    ax.get_legend().set_title("")  # type: ignore[union-attr]
    ax.set(xlabel=unit.axis(), ylabel="Pairs of algorithms")
    whole_ticks(ax.yaxis)
    if unit == PERCENT:
        whole_ticks(ax.xaxis)
    return sheet


@styled
def agreement_chart(pairs: pd.DataFrame, highlight: str, *, ax: Axes | None = None) -> Drawn:
    """Draw our distances against those that the paper printed, a point per pair.

    Parameters
    ----------
    pairs : DataFrame
        From `paper.compare_with_printed`.
    highlight : str
        An algorithm whose pairs are set apart.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import paper, plots
    >>> pairs = paper.compare_with_printed(0.9 * paper.printed_cod())
    >>> plots.agreement_chart(pairs, highlight="NBs").savefig("agreement.png")
    """
    sheet, ax = panel(ax, 7.5, 7, "Our COD against Table III, pair by pair")
    apart = np.array([highlight in pair for pair in pairs.index])
    looks: Mapping[str, Any] = {
        f"Pairs without {highlight}": (~apart, colour(0), "o"),
        f"Pairs with {highlight}": (apart, colour(1), "s"),
    }
    for label, (rows, shade, marker) in looks.items():
        if rows.any():
            x, y = 100 * pairs.loc[rows, "printed"], 100 * pairs.loc[rows, "ours"]
            sns.scatterplot(x=x, y=y, color=shade, marker=marker, alpha=0.7, label=label, ax=ax)
    diagonal(ax, 100 * pairs[["ours", "printed"]].max().max())
    ax.set(xlabel="Printed COD (%)", ylabel="Our COD (%)")
    ax.legend(loc="upper left")
    return sheet


def _default_title(unit: Unit) -> str:
    return f"How {'often' if unit == PERCENT else 'far'} each pair of models disagrees"


def _square_panel(
    ax: Axes | None, matrix: pd.DataFrame, title: str, width: float | None = None
) -> tuple[Drawn, Axes]:
    side = min(max(4, 0.4 * len(matrix)), 16) + inches_for(matrix.index)
    return panel(ax, side + 1.2, side + 0.5, title, width)


def _cells(
    ax: Axes, values: pd.DataFrame, label: str, decimals: int | None = None, **look: Any
) -> Colorbar:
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
