"""Pictures of the pair measures."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import Normalize
from matplotlib.figure import Figure

from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.layout import Drawn, StyledFigure, inches_for, legend_below, name_ticks, panel
from cod_lib.plots.style import GREY, colour, diagonal, light_to_dark, styled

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
    labels = [" | ".join(map(str, pair)) for pair in pairs.index]
    sheet, ax = panel(
        ax, 8.5 + inches_for(labels), 2.2 + 0.32 * len(pairs), "Who is right, for each pair"
    )
    left = np.zeros(len(pairs))
    shades = [colour(0), colour(1), colour(4), "#555555", "#e6e6e6"]
    for (name, meaning), shade in zip(_PARTITIONS.items(), shades, strict=True):
        shares = 100 * pairs[name].to_numpy()
        ax.barh(range(len(pairs)), shares, left=left, color=shade, label=f"{name}: {meaning}")
        left += shares
    name_ticks(ax.yaxis, labels)
    ax.set(xlabel="Cases (%)", xlim=(0, 100))
    legend_below(sheet, ax.containers[-len(_PARTITIONS) :])
    return sheet


@styled
def angle_figure(pairs: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None) -> Drawn:
    """Draw each pair's COD angle against how often the better one wins their disagreements.

    Parameters
    ----------
    pairs : DataFrame
        A row per pair of models, as from `measures.pair_table`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    angle, share = ("COD angle", "%") if unit == PERCENT else ("angle", "share")
    sheet, ax = panel(ax, 9, 6, f"Dominance and the {angle}, a point per pair")
    dominance = unit.factor * pairs[["dominance_ab", "dominance_ba"]].max(axis=1)
    distances = unit.factor * pairs["cod"]
    shades = ScalarMappable(Normalize(0, distances.max() or 1), light_to_dark())
    look: Any = {"palette": shades.cmap, "hue_norm": shades.norm, "edgecolor": GREY}
    sns.scatterplot(x=dominance, y=pairs["angle"], hue=distances, legend=False, ax=ax, **look)
    ax.set(
        xlabel=f"Disagreements won by the better of the two ({share})",
        ylabel="Angle at the perfect model (degrees)",
    )
    ax.set(xlim=(0, 1.02 * unit.factor), ylim=(-2, max([90, *pairs["angle"].dropna()]) + 3))
    ax.figure.colorbar(shades, ax=ax, label=unit.axis())
    return sheet


@styled
def independence_figure(pairs: pd.DataFrame) -> Figure:
    """Draw each pair's COD against what independent errors would give, and after relabelling.

    Parameters
    ----------
    pairs : DataFrame
        A row per pair of models, as from `measures.pair_table`.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    sheet = StyledFigure(12, 6.2)
    left, right = sheet.subplots(1, 2)
    sns.scatterplot(100 * pairs, x="ecod", y="cod", color=colour(0), alpha=0.6, ax=left)
    left.set(
        xlabel="COD if their errors were independent (%)",
        ylabel="COD (%)",
        title="Below the line: shared mistakes",
    )
    least = pairs[["mimicry_ab", "mimicry_ba"]].min(axis=1)
    sns.scatterplot(x=100 * pairs["cod"], y=100 * least, color=colour(3), alpha=0.6, ax=right)
    right.set(xlabel="COD (%)", ylabel="COD after the best relabelling (%)")
    right.set_title("Below the line: relabelling helps")
    for ax in (left, right):
        diagonal(ax, 100 * pairs[["cod", "ecod"]].max().max())
    return sheet


@styled
def disagreement_figure(
    pairs: pd.DataFrame, many_classes: np.ndarray, *, ax: Axes | None = None
) -> Drawn:
    """Draw Kuncheva's disagreement against COD, with a point per dataset and pair.

    Parameters
    ----------
    pairs : DataFrame
        A row per dataset and pair, with the columns `cod` and `disagreement`.
    many_classes : ndarray of bool
        For each row, whether its dataset has more than two classes.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    sheet, ax = panel(ax, 7.5, 7.2, "Disagreement equals COD only with two classes")
    for rows, label, shade, marker in [
        (many_classes, "More than two classes", colour(5), "o"),
        (~many_classes, "Two classes", colour(3), "X"),
    ]:
        if rows.any():
            x, y = 100 * pairs.loc[rows, "cod"], 100 * pairs.loc[rows, "disagreement"]
            look: Any = {"color": shade, "marker": marker, "lw": 0, "rasterized": True}
            sns.scatterplot(x=x.to_numpy(), y=y.to_numpy(), s=20, label=label, ax=ax, **look)
    ax.set(xlabel="COD (%)", ylabel="Disagreement: exactly one is right (%)")
    diagonal(ax, 100 * pairs["cod"].max())
    ax.legend(loc="upper left", markerscale=2)
    return sheet
