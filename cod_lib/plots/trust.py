"""Pictures of how far the distances can be trusted, and of what explains the centre."""

from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cod_lib.core.units import PERCENT, Unit
from cod_lib.plots.labels import label_points
from cod_lib.plots.layout import (
    Drawn,
    StyledFigure,
    inches_for,
    legend_below,
    name_ticks,
    panel,
    whole_ticks,
)
from cod_lib.plots.style import GREY, colour, family_look, styled


@styled
def interval_figure(
    intervals: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None
) -> Drawn:
    """Draw every pair's distance with its confidence interval, the closest pair first.

    Parameters
    ----------
    intervals : DataFrame
        From `measures.cod_intervals`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    ordered = unit.factor * intervals.sort_values("cod")
    sheet, ax = panel(ax, 11, 5, "Each distance with its 95% confidence interval over tasks")
    ranks, many = np.arange(1, len(ordered) + 1), len(ordered) > 1000
    ax.vlines(
        ranks, ordered["low"], ordered["high"], color=colour(5), linewidth=2.5, rasterized=many
    )
    dots: Any = {"color": colour(0), "s": 16, "lw": 0, "zorder": 3, "rasterized": many}
    sns.scatterplot(x=ranks, y=ordered["cod"].to_numpy(), ax=ax, **dots)
    ax.set(xlabel="Pairs of algorithms, closest first", ylabel=unit.axis(), ylim=(0, None))
    whole_ticks(ax.xaxis)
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
    sheet, ax = panel(ax, 8 + inches_for(table.index), 2.2 + 0.3 * len(table), title)
    rows, shown = np.arange(len(table)), factor * table
    ax.hlines(rows, shown.min(axis=1), shown.max(axis=1), color="#cccccc", zorder=1)
    looks = zip(shown.items(), (colour(0), colour(1), GREY), "osD", strict=False)
    marks = []
    for (name, values), shade, marker in looks:
        sns.scatterplot(x=values.to_numpy(), y=rows, color=shade, marker=marker, s=70, ax=ax)
        marks.append(Line2D([], [], color=shade, marker=marker, ms=8, ls="", label=name))
    name_ticks(ax.yaxis, table.index)
    ax.set_xlabel(label)
    legend_below(sheet, marks)
    return sheet


@styled
def centre_figure(
    centrality: pd.DataFrame, families: dict[str, str], *, unit: Unit = PERCENT
) -> Figure:
    """Draw each model's mean distance from the others against its error.

    A second panel has that distance relative to chance, if the table has it.

    Parameters
    ----------
    centrality : DataFrame
        From `measures.centrality`.
    families : mapping of str to str
        Each model's family, such as `run.families`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    quality, error, distance = (
        ("accuracy", "Error rate", "COD") if unit == PERCENT else ("error", "RMSE", "distance")
    )
    panels = {"mean_cod": unit.axis(f"Mean {distance} from the others")}
    if "mean_relative_cod" in centrality and centrality["mean_relative_cod"].notna().any():
        relative = f"Mean {distance}, relative to independent errors"
        panels["mean_relative_cod"] = unit.axis(relative) if unit == PERCENT else relative
    side = 6.5 if len(centrality) <= 20 else 8.5
    sheet = StyledFigure(side * len(panels), side, f"Does {quality} explain the centre?")
    for number, (column, label) in enumerate(panels.items(), start=1):
        ax = sheet.add_subplot(1, len(panels), number)
        points = unit.factor * centrality[["error", column]].dropna()
        for family, own in points.groupby(lambda name: families.get(name) or ""):
            sns.scatterplot(own, x="error", y=column, s=90, ax=ax, **family_look(str(family)))
        ax.set(xlabel=unit.axis(error), ylabel=label)
        ax.margins(0.2, 0.12)
        label_points(ax, points, points)
    return sheet
