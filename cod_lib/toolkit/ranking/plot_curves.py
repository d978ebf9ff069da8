"""Each model's curve: as the threshold moves, as time passes, and against what happened."""

import math
import textwrap
from collections.abc import Mapping
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cod_lib.measures.metrics import metric_name, metric_title
from cod_lib.plots.layout import Drawn, StyledFigure, legend_below, panels, whole_ticks
from cod_lib.plots.rows import inches_for
from cod_lib.plots.style import GREY, colour, draw_line, draw_points, palette, styled

_CURVES_IN_A_PANEL, _MOST_CURVES = 5, 30
_MOST_MODELS, _MOST_CASES = 12, 2000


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
    kinds = [  # between two thresholds, ROC runs straight; precision does not
        ("ROC", "false_positive_rate", "recall", "default"),
        ("Precision and recall", "recall", "precision", "steps-pre"),
        ("Lift", "flagged", "lift", "steps-pre"),
    ]
    sheet, views, looks = _curve_sheet(curves, len(kinds), title)
    for ax, (kind, x, y, steps) in zip(views, kinds, strict=True):
        for name, look in looks.items():
            draw_line(ax, curves[name][x], curves[name][y], drawstyle=steps, **look)
        across = metric_name(x).replace("Flagged", "Share flagged")
        ax.set(title=kind, xlabel=across, ylabel=metric_name(y))
    views[0].axline((0, 0), slope=1, color=GREY, lw=0.8, zorder=0)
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
    sheet, views, looks = _curve_sheet(curves, len(metrics), title)
    for ax, metric in zip(views, metrics, strict=True):
        for name, look in looks.items():
            thresholds, values = curves[name].index.to_numpy(), curves[name][metric]
            if thresholds[-1] >= 0 and thresholds[1] <= 1 + 1e-9:
                x, y = [*thresholds.clip(max=1), 0], [*values, values.iloc[-1]]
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
    sheet, (ax,), looks = _curve_sheet(by_block.columns, 1, title, width=9)
    for name, look in looks.items():
        draw_line(ax, range(1, len(by_block) + 1), by_block[name], marker="o", **look)
    ax.set(xlabel="Block of time, the earliest first", ylabel=metric_title(metric, target))
    whole_ticks(ax.xaxis)
    return sheet


def _curve_sheet(names: Any, count: int, title: str, width: int = 14) -> tuple[Figure, list, dict]:
    """A figure with its legend, its panels, and the look of each model that is to be drawn.

    There are only as many curves as looks, since two that looked alike could not be named.
    """
    dashes = ["-", "--", ":", "-.", (0, (6, 1, 1, 1, 1, 1))]
    styles = ({"color": shade, "ls": dash, "lw": 1.6} for dash, shade in product(dashes, palette()))
    looks = dict(zip(names, styles, strict=False))
    columns = max(1, int((width - 1) / (inches_for(names) + 1)))
    size = width, 5 + 0.3 * math.ceil(len(looks) / columns)
    sheet, *views = panels(None, size, title + _only_the_first(len(looks), len(names)), count)
    legend_below(sheet, [Line2D([], [], label=str(name), **look) for name, look in looks.items()])
    return sheet, views, looks


def _only_the_first(shown: int, models: int) -> str:
    return f" (the first {shown} of {models} models)" if shown < models else ""


@styled
def calibration_figure(
    curves: Mapping[str, pd.DataFrame], title: str = "", *, ax: Axes | None = None
) -> Drawn:
    """Draw how often a class is true against how likely each model calls it.

    Many models are dealt out over several panels.

    Parameters
    ----------
    curves : mapping of str to DataFrame
        From `calibration_curves`.
    title : str
        The figure's title.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    names = list(curves)[: 7 if ax else _MOST_CURVES]
    count = 1 if len(names) <= 7 else math.ceil(len(names) / _CURVES_IN_A_PANEL)
    rows, side = 1 if count < 4 else 2, 6.5 if count == 1 else 4.6
    defined = [curves[name].dropna(subset=["predicted", "observed"]) for name in names]
    bins = pd.concat(defined)
    most = 1.05 * np.max(bins[["predicted", "observed"]].to_numpy(), initial=0) or 1
    # With rare positives nearly all the cases would sit in one corner.
    is_rare = bins["patterns"][bins["predicted"] < most / 5].sum() > 0.7 * bins["patterns"].sum()
    title = (title or "Calibration") + _only_the_first(len(names), len(curves))
    title += "\nCalibrated models follow the dashed line" + ". Square-root scales" * int(is_rare)
    size = side * math.ceil(count / rows) + 0.5, (side + 1.3) * rows + 0.6
    sheet, *views = panels(ax, size, title, count, rows)
    for view, group in zip(views, np.array_split(np.arange(len(names)), count), strict=True):
        handles = []
        for row, shade, marker in zip(group, cycle(palette()), "os^DvPX", strict=False):
            x, y, cases = defined[row][["predicted", "observed", "patterns"]].to_numpy(float).T
            look: Any = {"color": shade, "marker": marker}
            areas = 10 + 55 * cases / bins["patterns"].max()
            draw_line(view, x, y, color=shade, lw=1.2, alpha=0.7)
            draw_points(view, x, y, s=areas, clip_on=False, in_layout=False, **look)
            handles.append(Line2D([], [], label=str(names[row]), **look))
        view.plot([0, most], [0, most], color=GREY, lw=1, ls="--", zorder=0)
        if is_rare:
            _stretch_low_end(view, most)
        view.set(xlim=(0, most), ylim=(0, most), ylabel="Observed share")
        view.set_xlabel("Predicted probability")
        legend_below(sheet if count == 1 else view, handles)
    return sheet


def _stretch_low_end(ax: Axes, most: float) -> None:
    round_ones = [float(f"{digit}e-{power}") for power in range(12) for digit in (5, 2, 1)]
    first, second, third, _, fifth, *_ = [tick for tick in round_ones if tick <= most] + [0] * 5
    ticks = sorted({0, first, second, third, fifth})
    for set_scale, set_ticks in [(ax.set_xscale, ax.set_xticks), (ax.set_yscale, ax.set_yticks)]:
        set_scale("function", functions=(lambda x: np.sqrt(np.maximum(x, 0)), np.square))
        set_ticks(ticks, [np.format_float_positional(tick, trim="-") for tick in ticks])


@styled
def fit_figure(predictions: pd.DataFrame, truth: np.ndarray, target: str = "") -> Figure:
    """Draw each regressor's predictions against the truth, and under them its residuals.

    Parameters
    ----------
    predictions : DataFrame
        A row per case and a column per model.
    truth : ndarray of shape (n_cases,)
        The true values.
    target : str
        Their name, for the axes.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    total, models = predictions.shape
    some = np.sort(np.random.default_rng(0).choice(total, min(total, _MOST_CASES), replace=False))
    shown, truth = predictions.iloc[some, :_MOST_MODELS].astype(float), np.asarray(truth)[some]
    fewer = [f"the first {_MOST_MODELS} of {models} models"] * (models > _MOST_MODELS)
    fewer += [f"a sample of {len(some):,} of {total:,} cases"] * (total > len(some))
    bands = math.ceil(shown.shape[1] / 6)
    columns = math.ceil(shown.shape[1] / bands)
    title = "Predicted against true, and residuals" + (f"\n({'; '.join(fewer)})" if fewer else "")
    sheet = StyledFigure((max(2.9 * columns + 1, 5.5), 5.4 * bands + 0.8), title)
    grid = sheet.add_gridspec(2 * bands, columns, height_ratios=[3, 2] * bands)
    # One wild prediction must not flatten every panel, so the scale stops near the truth's range.
    low, high = truth.min(), truth.max()
    span = high - low or abs(high) or 1
    kept = shown.where(np.isfinite(shown)).clip(low - span / 2, high + span / 2)
    residuals = kept.rsub(truth, axis=0)
    limits = np.fmin(low, kept.min().min()) - span / 25, np.fmax(high, kept.max().max()) + span / 25
    reach = 1.08 * np.fmax(residuals.abs().max().max(), 0) or span
    dots: Any = {"s": 12, "lw": 0, "color": colour(0), "rasterized": True}
    dots["alpha"] = float(np.clip(8 / math.sqrt(len(some)), 0.2, 0.8))
    for number, (name, predicted) in enumerate(shown.items()):
        band, column = divmod(number, columns)
        above, below = (sheet.add_subplot(grid[2 * band + row, column]) for row in (0, 1))
        draw_points(above, truth, predicted, **dots)
        above.plot(limits, limits, color=colour(3), lw=1)
        draw_points(below, predicted, truth - predicted, **dots)
        below.axhline(0, color=colour(3), lw=1)
        beyond = (~predicted.between(*limits)).sum()
        note = f"\n{beyond:,} not drawn" if beyond else ""
        above.set_title(textwrap.fill(str(name), 28) + note)
        above.set(xlim=limits, ylim=limits, xlabel=f"True {target}".strip())
        below.set(xlim=limits, ylim=(-reach, reach), xlabel=f"Predicted {target}".strip())
        for ax, label in [(above, below.get_xlabel()), (below, "True − predicted")]:
            ax.set_ylabel("" if column else label)
            ax.tick_params(labelleft=not column, labelsize="small")
            ax.locator_params(axis="x", nbins=3)
    return sheet
