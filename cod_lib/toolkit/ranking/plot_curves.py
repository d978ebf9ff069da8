"""All the models' curves together, as the threshold moves or as time passes."""

import math
from collections.abc import Mapping
from itertools import product
from typing import Any

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cod_lib.plots.layout import StyledFigure, inches_for, legend_below
from cod_lib.plots.style import GREY, draw_line, metric_name, metric_title, palette, styled


@styled
def curve_figure(curves: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Draw every model's ROC curve, its precision against recall, and its lift.

    Parameters
    ----------
    curves : mapping of str to DataFrame
        From `threshold_curves`.
    title : str
        The figure's title.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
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
            draw_line(ax, curve[x], curve[y], drawstyle=steps, **look)
        ax.set(
            title=name,
            xlabel=metric_name(x).replace("Flagged", "Share flagged"),
            ylabel=metric_name(y),
        )
    axes[0].axline((0, 0), slope=1, color=GREY, lw=0.8, zorder=0)
    return sheet


@styled
def threshold_figure(curves: Mapping[str, pd.DataFrame], title: str) -> Figure:
    """Draw each metric against the threshold, for the models whose scores run from 0 to 1.

    Parameters
    ----------
    curves : mapping of str to DataFrame
        From `threshold_curves`.
    title : str
        The figure's title.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    metrics = ["accuracy", "precision", "recall", "f_score"]
    sheet, axes = _curve_sheet(curves, len(metrics), title)
    for ax, metric in zip(axes, metrics, strict=True):
        for curve, look in zip(curves.values(), _line_looks(), strict=False):
            thresholds = curve.index.to_numpy()
            if thresholds[-1] >= 0 and thresholds[1] <= 1 + 1e-9:
                x, y = [*thresholds.clip(max=1), 0], [*curve[metric], curve[metric].iloc[-1]]
                draw_line(ax, x, y, drawstyle="steps-post", **look)
        ax.set(title=metric_name(metric), xlabel="Threshold")
    return sheet


@styled
def score_over_time(by_block: pd.DataFrame, metric: str, title: str, target: str = "") -> Figure:
    """Draw each model's score in each block of time.

    Parameters
    ----------
    by_block : DataFrame
        A row per block, the earliest first, and a column per model.
    metric, title, target : str
        The name of the score, the figure's title, and for RMSE and MAE the target's name.

    Returns
    -------
    Figure
        With a line per model.
    """
    sheet, ax = _curve_sheet(dict(by_block.items()), 1, title, width=9)
    blocks = range(1, len(by_block) + 1)
    for (_, scores), look in zip(by_block.items(), _line_looks(), strict=False):
        draw_line(ax, blocks, scores, marker="o", **look)
    ax.set(xlabel="Block of time, the earliest first", ylabel=metric_title(metric, target))
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return sheet


def _curve_sheet(
    curves: Mapping[Any, Any], panels: int, title: str, width: int = 14
) -> tuple[Figure, Any]:
    named = zip(curves, _line_looks(), strict=False)
    lines = [Line2D([], [], label=str(name), **look) for name, look in named]
    if len(lines) < len(curves):
        title += f" (the first {len(lines)} of {len(curves)} models)"
    columns = max(1, int((width - 1) / (inches_for(curves) + 1)))
    sheet = StyledFigure(width, 5 + 0.3 * math.ceil(len(lines) / columns), title)
    legend_below(sheet, lines)
    return sheet, sheet.subplots(1, panels)


def _line_looks() -> list[dict[str, Any]]:
    """There are only as many curves as looks, since two that looked alike could not be named."""
    dashes = ["-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))]
    return [{"color": shade, "ls": dash, "lw": 1.6} for dash, shade in product(dashes, palette())]
