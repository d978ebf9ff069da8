"""The leaderboard as a figure: each model's mean score, with its confidence interval."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cod_lib.core.units import format_number
from cod_lib.measures.significance import ALPHA
from cod_lib.plots.intervals import draw_intervals, stripe
from cod_lib.plots.layout import Drawn, inches_for, legend_below, name_ticks, panel
from cod_lib.plots.style import GREY, colour, metric_title, styled

_WHY_OUT_OF_ORDER = (
    "The tests are paired, so a small but steady gap can be “worse”\n"
    "while a larger but erratic one is a tie."
)


@styled
def ranking_figure(ranking: pd.DataFrame, *, target: str = "", ax: Axes | None = None) -> Drawn:
    """Draw each model's score with its confidence interval, and the baseline as a line.

    Parameters
    ----------
    ranking : DataFrame
        A `Leaderboard`'s `table`.
    target : str
        For RMSE and MAE, their unit.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    name = "baseline (constant)" if "baseline (constant)" in ranking.index else "baseline"
    models, baseline = ranking.drop(name, errors="ignore"), ranking["mean"].get(name, np.nan)
    size = 7.5 + inches_for(models.index), 2.4 + 0.28 * len(models)
    sheet, ax = panel(ax, *size, "Each model's score, with its 95% confidence interval")
    p = models["p_vs_best"].to_numpy(float)
    is_best = (np.arange(len(models)) == 0) & ~(p < ALPHA)
    looks = {
        "Highest ranked": (is_best, colour(0), "D"),
        "Tied with it": (~is_best & (p >= ALPHA), colour(0), "o"),
        f"Worse than it (p < {ALPHA})": (p < ALPHA, colour(1), "s"),
        "Not tested": (~is_best & np.isnan(p), GREY, "X"),
    }
    values = models[["mean", "low", "high"]].to_numpy(float)
    handles = [
        draw_intervals(ax, np.flatnonzero(rows), values[rows], shade, marker=marker, label=label)
        for label, (rows, shade, marker) in looks.items()
        if rows.any()
    ]
    if np.isfinite(baseline):
        handles.append(
            ax.axvline(
                baseline, color=colour(3), ls="--", label=f"Baseline: {format_number(baseline)}"
            )
        )
    name_ticks(ax.yaxis, models.index)
    stripe(ax, len(models))
    is_tied_below_a_worse = (np.maximum.accumulate(p < ALPHA) & (p >= ALPHA)).any()
    note = f"\n\n{_WHY_OUT_OF_ORDER}" if is_tied_below_a_worse else ""
    ax.set_xlabel(metric_title(ranking["metric"].iloc[0], target) + note)
    legend_below(sheet, handles)
    return sheet
