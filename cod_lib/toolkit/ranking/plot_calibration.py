"""Predictions against what happened: calibration for probabilities, and residuals for numbers."""

import math
import textwrap
from collections.abc import Mapping
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from cod_lib.plots.layout import Drawn, StyledFigure, legend_below
from cod_lib.plots.style import GREY, colour, draw_line, palette, styled

_CURVES_IN_A_PANEL, _MOST_CURVES = 5, 30
_MOST_MODELS, _MOST_CASES = 12, 2000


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
    columns = count if count < 4 else math.ceil(count / 2)
    rows, side = math.ceil(count / columns), 6.5 if count == 1 else 4.6
    bins = pd.concat([curves[name] for name in names]).dropna(subset=["predicted", "observed"])
    most = 1.05 * np.max(bins[["predicted", "observed"]].to_numpy(), initial=0) or 1
    # With rare positives nearly all the cases would sit in one corner.
    is_rare = bins["patterns"][bins["predicted"] < most / 5].sum() > 0.7 * bins["patterns"].sum()
    fewer = f" (the first {len(names)} of {len(curves)} models)" if len(names) < len(curves) else ""
    title = f"{title or 'Calibration'}{fewer}\nCalibrated models follow the dashed line"
    title += ". Square-root scales" if is_rare else ""
    sheet: Drawn = ax or StyledFigure(side * columns + 0.5, (side + 1.3) * rows + 0.6, title)
    if ax:
        ax.set_title(title)
    for number, group in enumerate(np.array_split(np.arange(len(names)), count), start=1):
        view = sheet if isinstance(sheet, Axes) else sheet.add_subplot(rows, columns, number)
        handles = []
        for row, shade, marker in zip(group, cycle(palette()), "os^DvPX", strict=False):
            curve = curves[names[row]].dropna(subset=["predicted", "observed"])
            x, y, share = (
                curve["predicted"],
                curve["observed"],
                curve["patterns"] / bins["patterns"].max(),
            )
            draw_line(view, x, y, color=shade, lw=1.2, alpha=0.7)
            look: Any = {"color": shade, "marker": marker, "clip_on": False, "in_layout": False}
            sns.scatterplot(x=x, y=y, s=10 + 55 * share.to_numpy(), ax=view, **look)
            handles.append(Line2D([], [], color=shade, marker=marker, label=str(names[row])))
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
        set_scale("function", functions=(_root, np.square))
        set_ticks(ticks, [np.format_float_positional(tick, trim="-") for tick in ticks])


def _root(x: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(x, 0))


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
    sheet = StyledFigure(max(2.9 * columns + 1, 5.5), 5.4 * bands + 0.8, title)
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
        sns.scatterplot(x=truth, y=predicted.to_numpy(), ax=above, **dots)
        above.plot(limits, limits, color=colour(3), lw=1)
        sns.scatterplot(x=predicted.to_numpy(), y=truth - predicted.to_numpy(), ax=below, **dots)
        below.axhline(0, color=colour(3), lw=1)
        beyond = (~predicted.between(*limits)).sum()
        above.set_title(
            textwrap.fill(str(name), 28) + (f"\n{beyond:,} not drawn" if beyond else "")
        )
        above.set(xlim=limits, ylim=limits, xlabel=f"True {target}".strip())
        below.set(xlim=limits, ylim=(-reach, reach), xlabel=f"Predicted {target}".strip())
        for ax, label in [(above, below.get_xlabel()), (below, "True − predicted")]:
            ax.set_ylabel("" if column else label)
            ax.tick_params(labelleft=not column, labelsize="small")
            ax.locator_params(axis="x", nbins=3)
    return sheet
