"""Pictures of the pair measures."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.style import (
    BLUE,
    ORANGE,
    PINK,
    RED,
    SKY,
    Drawn,
    StyledFigure,
    diagonal,
    inches_for,
    legend_below,
    panel,
    styled,
)
from cod_lib.plots.text import name_ticks

PARTITION_LOOKS = {
    "CI": ("only the first is right", BLUE),
    "IC": ("only the second is right", ORANGE),
    "IX": ("different mistakes", PINK),
    "IS": ("the same mistake", "#555555"),
    "CC": ("both right", "#e6e6e6"),
}


@styled
def partition_bars(pairs: pd.DataFrame, *, ax: Axes | None = None) -> Drawn:
    """A bar per pair. The three coloured parts add up to COD."""
    labels = [" | ".join(map(str, pair)) for pair in pairs.index]
    sheet, ax = panel(ax, 8.5 + inches_for(labels), 2.2 + 0.32 * len(pairs), "The five partitions")
    left = np.zeros(len(pairs))
    for name, (meaning, colour) in PARTITION_LOOKS.items():
        shares = 100 * pairs[name].to_numpy()
        ax.barh(range(len(pairs)), shares, left=left, color=colour, label=f"{name}: {meaning}")
        left += shares
    name_ticks(ax.yaxis, labels)
    ax.set(xlabel="Patterns (%)", xlim=(0, 100))
    legend_below(sheet, ax.containers[-len(PARTITION_LOOKS) :])
    return sheet


@styled
def angle_figure(pairs: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None) -> Drawn:
    """Each pair's COD angle against how far the better of the two dominates."""
    angle, share = ("COD angle", "%") if unit == PERCENT else ("angle", "share")
    sheet, ax = panel(ax, 9, 6, f"Dominance and the {angle}, a point per pair")
    dominance = unit.factor * pairs[["dominance_ab", "dominance_ba"]].max(axis=1)
    points = ax.scatter(
        dominance, pairs["angle"], c=unit.factor * pairs["cod"], cmap="viridis_r", vmin=0
    )
    ax.set(
        xlabel=f"Disagreements won by the better of the two ({share})",
        ylabel="Angle at h0 (degrees)",
    )
    ax.set(xlim=(0, 1.02 * unit.factor), ylim=(-2, max([90, *pairs["angle"].dropna()]) + 3))
    ax.figure.colorbar(points, ax=ax, label=unit.axis())
    return sheet


@styled
def independence_figure(pairs: pd.DataFrame) -> Figure:
    """COD against what independence would give, and the error left after relabelling."""
    sheet = StyledFigure(12, 6.2)
    left, right = sheet.subplots(1, 2)
    left.scatter(100 * pairs["ecod"], 100 * pairs["cod"], color=BLUE, alpha=0.6)
    left.set(xlabel="Expected COD (%)", ylabel="COD (%)", title="Below the line: shared mistakes")
    least = pairs[["mimicry_ab", "mimicry_ba"]].min(axis=1)
    right.scatter(100 * pairs["cod"], 100 * least, color=RED, alpha=0.6)
    right.set(xlabel="COD (%)", ylabel="Mimicry error, in the easier direction (%)")
    right.set_title("Below the line: relabelling helps")
    for ax in (left, right):
        diagonal(ax, 100 * pairs[["cod", "ecod"]].max().max())
    return sheet


@styled
def disagreement_figure(
    pairs: pd.DataFrame, many_classes: np.ndarray, *, ax: Axes | None = None
) -> Drawn:
    """Kuncheva's disagreement against COD, a point per task and pair."""
    sheet, ax = panel(ax, 7.5, 7.2, "Disagreement equals COD only with two classes")
    for rows, label, colour, marker in [
        (many_classes, "More than two classes", SKY, "o"),
        (~many_classes, "Two classes", RED, "x"),
    ]:
        if rows.any():
            x, y = 100 * pairs.loc[rows, "cod"], 100 * pairs.loc[rows, "disagreement"]
            ax.scatter(x, y, s=16, color=colour, marker=marker, label=label, rasterized=True)
    ax.set(xlabel="COD (%)", ylabel="Disagreement: exactly one is right (%)")
    diagonal(ax, 100 * pairs["cod"].max())
    ax.legend(loc="upper left", markerscale=2)
    return sheet
