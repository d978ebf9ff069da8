"""All the models' curves together, as the threshold moves."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cod_lib.plots.style import (
    GREY,
    StyledFigure,
    inches_for,
    legend_below,
    metric_name,
    palette,
    styled,
)


@styled
def curve_figure(curves: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """ROC, precision against recall, and lift."""
    panels = [
        ("ROC", "false_positive_rate", "recall"),
        ("Precision and recall", "recall", "precision"),
        ("Lift", "flagged", "lift"),
    ]
    sheet, axes = _curve_sheet(curves, len(panels), title)
    for ax, (name, x, y) in zip(axes, panels, strict=True):
        for curve, look in zip(curves.values(), _line_looks(), strict=False):
            # Between two thresholds, ROC runs straight; precision does not.
            steps = "default" if name == "ROC" else "steps-pre"
            ax.plot(curve[x], curve[y], drawstyle=steps, **look)
        ax.set(
            title=name,
            xlabel=metric_name(x).replace("Flagged", "Share flagged"),
            ylabel=metric_name(y),
        )
    axes[0].axline((0, 0), slope=1, color=GREY, lw=0.8, zorder=0)
    return sheet


@styled
def threshold_figure(curves: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Each measure against the threshold, for the models whose scores run from 0 to 1."""
    metrics = ["accuracy", "precision", "recall", "f_score"]
    sheet, axes = _curve_sheet(curves, len(metrics), title)
    for ax, metric in zip(axes, metrics, strict=True):
        for curve, look in zip(curves.values(), _line_looks(), strict=False):
            thresholds = curve.index.to_numpy()
            if thresholds[-1] >= 0 and thresholds[1] <= 1 + 1e-9:
                x, y = [*thresholds.clip(max=1), 0], [*curve[metric], curve[metric].iloc[-1]]
                ax.plot(x, y, drawstyle="steps-post", **look)
        ax.set(title=metric_name(metric), xlabel="Threshold")
    return sheet


def _curve_sheet(curves: Mapping[str, pd.DataFrame], panels: int, title: str) -> tuple[Figure, Any]:
    named = zip(curves, _line_looks(), strict=False)
    lines = [Line2D([], [], label=str(name), **look) for name, look in named]
    if len(lines) < len(curves):
        title += f" (the first {len(lines)} of {len(curves)} models)"
    columns = max(1, int(13 / (inches_for(curves) + 1)))
    sheet = StyledFigure(14, 5 + 0.3 * math.ceil(len(lines) / columns), title)
    legend_below(sheet, lines)
    return sheet, sheet.subplots(1, panels)


def _line_looks() -> list[dict[str, Any]]:
    """There are only as many curves as looks, since two that looked alike could not be named."""
    dashes = ["-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))]
    return [{"color": colour, "ls": dash, "lw": 1.6} for dash, colour in product(dashes, palette())]
