"""Models side by side on every measure."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cod_lib.errors import resolve_name
from cod_lib.plots.style import RED, Sheet, inches_for, metric_name, styled

WHISKERS: dict[str, Any] = {"extremes": (0, 100), "tukey": 1.5}
_PANELS_IN_A_ROW = 5


@styled
def score_boxplots(scores: pd.DataFrame, title: str = "", whiskers: str = "extremes") -> Figure:
    """A panel per metric and a box per model, from scores in long form. Each point is a fold.

    Whiskers reach the "extremes", or as "tukey" the last fold within 1.5 boxes' lengths.
    """
    reach = WHISKERS[resolve_name(str(whiskers), WHISKERS, "kind of whiskers")]
    if scores["task"].nunique() > 1:  # scores from different tasks never share a box
        tasks = scores["task"].replace("", "task not named")
        scores = scores.assign(algorithm=scores["algorithm"] + " [" + tasks + "]")
    models, metrics = list(scores["algorithm"].unique()), list(scores["metric"].unique())
    labels = [textwrap.fill(str(model), 44) for model in models]
    lines = [label.splitlines() for label in labels]
    rows = math.ceil(len(metrics) / _PANELS_IN_A_ROW)
    columns = math.ceil(len(metrics) / rows)
    height = 1.1 + len(models) * max(0.34, 0.21 * max(map(len, lines)), 1.2 / len(models))
    width = max(2.6 * columns, 6) + inches_for(line for label in lines for line in label)
    sheet = Sheet(width, rows * height + 0.5, title)
    for number, (metric, own) in enumerate(scores.groupby("metric", sort=False)):
        ax = sheet.add_subplot(rows, columns, number + 1)
        by_model = dict(list(own.groupby("algorithm")["value"]))
        _boxes(ax, [by_model.get(model) for model in models], reach)
        named = labels if number % columns == 0 else []
        ax.set_yticks(range(len(named)), named)
        ax.tick_params(axis="y", length=0)
        ax.set(title=textwrap.fill(metric_name(metric), 22), ylim=(len(models) - 0.5, -0.5))
    return sheet


def _boxes(ax: Axes, values: Sequence[pd.Series | None], reach: Any) -> None:
    look = {
        "boxprops": {"fc": "#cfe6f5", "ec": "#333333"},
        "medianprops": {"color": RED, "lw": 2.2, "zorder": 4},
    }
    points: list[tuple[float, float]] = []
    for row, folds in enumerate(values):
        defined = np.array([]) if folds is None else folds[np.isfinite(folds)].to_numpy()
        if row % 2:
            ax.axhspan(row - 0.5, row + 0.5, color="#f5f5f5", lw=0, zorder=0)
        if len(defined):
            options: Any = {"widths": 0.6, "patch_artist": True, "manage_ticks": False, **look}
            ax.boxplot(
                defined,
                positions=[row],
                orientation="horizontal",
                whis=reach,
                showfliers=False,
                **options,
            )
            jitter = np.random.default_rng(row).uniform(-0.2, 0.2, len(defined))
            points += zip(defined, row + jitter, strict=True)
        if folds is None or len(defined) < len(folds):
            words = "not given" if folds is None else _undrawn(folds)
            place: Any = {"transform": ax.get_yaxis_transform(), "va": "center", "zorder": 5}
            ax.text(0.02, row, words, size=10, color="#555555", style="italic", **place)
    if points:
        many = len(points) > 30 * len(values)
        x, y = np.array(points).T
        ax.scatter(
            x,
            y,
            s=6 if many else 14,
            c="k",
            alpha=0.3 if many else 0.6,
            lw=0,
            zorder=3,
            rasterized=many,
        )
    if points and ax.texts:  # room for the notes
        low, high = ax.get_xlim()
        ax.set_xlim(low - 0.4 * (high - low), high)
        ax.set_xticks([tick for tick in ax.get_xticks() if low - 1e-9 <= tick <= high])
    elif points:
        ax.locator_params(axis="x", nbins=4)
    else:
        ax.set_xticks([])


def _undrawn(folds: pd.Series) -> str:
    counts = {"blank": folds.isna().sum(), "infinite": np.isinf(folds).sum()}
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)


@styled
def score_overview(means: pd.DataFrame, metric: str) -> Figure:
    """A cell per task and model, coloured by how far it is from the task's best."""
    sheet = Sheet(
        max(0.55 * means.shape[1], 4) + 2 + inches_for(means.index),
        0.3 * len(means) + 1.5 + inches_for(means.columns),
        f"Mean {metric_name(metric, capital=False)} on each task",
    )
    ax = sheet.subplots()
    finite = means.where(np.isfinite(means))
    spread = means.sub(finite.median(axis=1).fillna(0), axis=0)
    most = max(1e-6, spread[finite.notna()].abs().stack().quantile(0.95))
    sns.heatmap(
        spread.clip(-2 * most, 2 * most),
        ax=ax,
        cmap="RdBu",
        vmin=-most,
        vmax=most,
        annot=means if means.size <= 1000 else False,
        fmt=".2f" if finite.abs().max().max() < 10 else ".3g",
        annot_kws={"size": 10, "in_layout": False},
        xticklabels=True,
        yticklabels=True,
        cbar_kws={"label": "Above or below the task's median", "shrink": 0.6, "extend": "both"},
    )
    ax.tick_params(axis="x", rotation=90, length=0)
    ax.tick_params(axis="y", rotation=0, length=0)
    ax.set(xlabel="", ylabel="")
    return sheet
