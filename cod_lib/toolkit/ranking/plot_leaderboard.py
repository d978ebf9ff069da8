"""The leaderboard as a figure: each model's mean score, with its confidence interval."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from cod_lib.core.units import format_number
from cod_lib.measures.significance import ALPHA
from cod_lib.plots.intervals import draw_intervals, stripe
from cod_lib.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Drawn,
    inches_for,
    legend_below,
    metric_title,
    panel,
    styled,
)
from cod_lib.plots.text import name_ticks


@styled
def ranking_figure(ranking: pd.DataFrame, *, target: str = "", ax: Axes | None = None) -> Drawn:
    """From a row per model, best first, and one for the baseline, which is drawn as a line."""
    name = "baseline (constant)" if "baseline (constant)" in ranking.index else "baseline"
    models, baseline = ranking.drop(name, errors="ignore"), ranking["mean"].get(name, np.nan)
    size = 7.5 + inches_for(models.index), 2.4 + 0.28 * len(models)
    sheet, ax = panel(ax, *size, "The ranking, with 95% intervals")
    p = models["p_vs_best"].to_numpy(float)
    is_best = (np.arange(len(models)) == 0) & ~(p < ALPHA)
    looks = {
        "Best": (is_best, BLUE, "D"),
        "Tied with the best": (~is_best & (p >= ALPHA), BLUE, "o"),
        f"Worse (p < {ALPHA})": (p < ALPHA, ORANGE, "s"),
        "Not tested": (~is_best & np.isnan(p), GREY, "X"),
    }
    values = models[["mean", "low", "high"]].to_numpy(float)
    handles = [
        draw_intervals(ax, np.flatnonzero(rows), values[rows], colour, marker=marker, label=label)
        for label, (rows, colour, marker) in looks.items()
        if rows.any()
    ]
    if np.isfinite(baseline):
        handles.append(
            ax.axvline(baseline, color=RED, ls="--", label=f"Baseline: {format_number(baseline)}")
        )
    name_ticks(ax.yaxis, models.index)
    stripe(ax, len(models))
    ax.set_xlabel(metric_title(ranking["metric"].iloc[0], target))
    legend_below(sheet, handles)
    return sheet
