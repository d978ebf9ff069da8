"""Estimates with their intervals, a row each: which model is best, and which are alike."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cod_lib.measures.significance import ALPHA
from cod_lib.outputs import plain
from cod_lib.plots.style import (
    BLUE,
    GREY,
    ORANGE,
    RED,
    Drawn,
    Sheet,
    inches_for,
    legend_below,
    metric_title,
    panel,
    styled,
)
from cod_lib.plots.text import name_ticks

_LIKENESS = {  # each measure's title, and its value by chance
    "relative_cod": ("Relative distance\nlower is more alike", 1),
    "error_consistency": ("Error consistency\nhigher is more alike", 0),
    "capa": ("CAPA\nhigher is more alike", 0),
}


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
            ax.axvline(baseline, color=RED, ls="--", label=f"Baseline: {plain(baseline)}")
        )
    name_ticks(ax.yaxis, models.index)
    stripe(ax, len(models))
    ax.set_xlabel(metric_title(ranking["metric"].iloc[0], target))
    legend_below(sheet, handles)
    return sheet


@styled
def likeness_figure(pairs: pd.DataFrame) -> Figure:
    """A panel per measure that is corrected for chance, and a row per pair."""
    names = [" | ".join(map(str, pair)) for pair in pairs.index]
    if is_long := inches_for(names) > 4:
        names = ["\n".join(map(str, pair)) for pair in pairs.index]
    shown = [m for m in _LIKENESS if m in pairs and pairs[m].notna().any()] or list(_LIKENESS)[:1]
    width = max(3 * len(shown), 6) + 1.1 * inches_for("\n".join(names).splitlines())
    sheet = Sheet(
        width,
        2.6 + (0.55 if is_long else 0.3) * len(pairs),
        "Likeness beyond chance, with 95% intervals",
    )
    for number, measure in enumerate(shown, start=1):
        ax, (title, chance) = sheet.add_subplot(1, len(shown), number), _LIKENESS[measure]
        values = pairs.reindex(columns=[measure, f"{measure}_low", f"{measure}_high"])
        draw_intervals(ax, np.arange(len(pairs)), values.to_numpy(float))
        line = ax.axvline(
            chance, color=RED, ls="--", label="Chance: independent models of the same accuracy"
        )
        stripe(ax, len(pairs))
        ax.set(title=title, yticks=[])
    name_ticks(sheet.axes[0].yaxis, names)
    legend_below(sheet, [line])
    return sheet


def draw_intervals(
    ax: Axes, rows: np.ndarray, values: np.ndarray, colour: str = BLUE, **look: Any
) -> Line2D:
    """`values` has three columns: the estimate and the ends of its interval."""
    is_finite = np.isfinite(values)
    whole = is_finite.all(axis=1)
    ax.hlines(rows[whole], values[whole, 1], values[whole, 2], color=colour, lw=2, alpha=0.6)
    for row, value in zip(rows[~is_finite[:, 0]], values[~is_finite[:, 0], 0], strict=True):
        note_row(ax, row, "undefined" if np.isnan(value) else "infinite")
    return ax.plot(values[:, 0], rows, color=colour, ls="", **{"marker": "o", "ms": 7, **look})[0]


def note_row(ax: Axes, row: int, words: str) -> None:
    place: Any = {"transform": ax.get_yaxis_transform(), "va": "center", "in_layout": False}
    ax.text(0.02, row, words, size="small", alpha=0.7, style="italic", zorder=5, **place)


def stripe(ax: Axes, rows: int) -> None:
    """Shade every other row, to lead the eye from a name to its marks."""
    bands = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(1, rows, 2)]
    look: Any = {"color": GREY, "alpha": 0.08, "lw": 0, "zorder": 0}
    ax.add_collection(PolyCollection(bands, transform=ax.get_yaxis_transform(), **look), False)
    ax.set_ylim(max(rows, 1) - 0.5, -0.5)
