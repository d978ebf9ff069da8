"""Pictures of how far the distances can be trusted, and of what explains the centre."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from cod_lib.plots.labels import label_points
from cod_lib.plots.style import BLUE, GREY, ORANGE, SKY, Sheet, family_look, inches_for, styled


@styled
def interval_figure(intervals: pd.DataFrame) -> Figure:
    """Every pair's interval, from the closest pair to the farthest."""
    ordered = 100 * intervals.sort_values("cod")
    sheet = Sheet(11, 5, "Each distance with its 95% interval over tasks")
    ax = sheet.subplots()
    ranks = np.arange(1, len(ordered) + 1)
    ax.vlines(ranks, ordered["low"], ordered["high"], color=SKY, linewidth=2.5)
    ax.scatter(ranks, ordered["cod"], color=BLUE, s=14, zorder=3)
    ax.set(xlabel="Pairs of algorithms, closest first", ylabel="COD (%)", ylim=(0, None))
    ax.locator_params(axis="x", integer=True, min_n_ticks=1)
    return sheet


@styled
def dot_chart(table: pd.DataFrame, title: str, unit: str) -> Figure:
    """A row per algorithm, with a mark for each of two or three columns of fractions."""
    sheet = Sheet(8 + inches_for(table.index), 2.2 + 0.3 * len(table), title)
    ax = sheet.subplots()
    rows, percent = np.arange(len(table)), 100 * table
    ax.hlines(rows, percent.min(axis=1), percent.max(axis=1), color="#cccccc", zorder=1)
    for (name, values), colour, marker in zip(
        percent.items(), (BLUE, ORANGE, GREY), "osD", strict=False
    ):
        ax.scatter(values, rows, color=colour, marker=marker, s=60, label=name, clip_on=False)
    ax.set_yticks(rows, table.index)
    ax.set(xlabel=unit, ylim=(len(table) - 0.5, -0.5))
    sheet.legend(loc="outside lower center", ncols=3)
    return sheet


@styled
def centre_figure(centrality: pd.DataFrame, families: dict[str, str]) -> Figure:
    """Mean distance against error rate, as it is and corrected for chance."""
    sheet = Sheet(13, 6.5, "Does accuracy explain the centre?")
    panels = {
        "mean_cod": "Mean COD from the others (%)",
        "mean_relative_cod": "Mean of COD / expected COD (%)",
    }
    axes = sheet.subplots(1, 2)
    points = [100 * centrality[["error", column]].dropna() for column in panels]
    for ax, label, its_points in zip(axes, panels.values(), points, strict=True):
        for name, (x, y) in its_points.iterrows():
            ax.scatter(x, y, s=90, **family_look(families.get(name)))
        ax.set(xlabel="Error rate (%)", ylabel=label)
        ax.margins(0.2, 0.12)
    sheet.freeze()
    for ax, its_points in zip(axes, points, strict=True):
        label_points(ax, its_points, its_points, size=11)
    return sheet
