"""The models' scores side by side: ranked, on every fold, and over the datasets."""

import math
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cod_lib.core.errors import resolve_name
from cod_lib.core.units import format_number
from cod_lib.measures.metrics import higher_is_better, metric_label, metric_title
from cod_lib.measures.significance import MeanRanks
from cod_lib.measures.uncertainty import ALPHA
from cod_lib.plots.layout import Drawn, font_size, legend_below, panels, whole_ticks
from cod_lib.plots.matrices import draw_cells
from cod_lib.plots.rows import draw_intervals, inches_for, name_ticks, note_row, row_panel, stripe
from cod_lib.plots.style import FONT_SIZE, GREY, colour, draw_points, ink, styled

WHISKERS: dict[str, Any] = {"extremes": (0, 100), "tukey": 1.5}
_PANELS_IN_A_ROW = 5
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
    sheet, ax = row_panel(ax, models.index, "Each model's score, with its 95% confidence interval")
    p = models["p_vs_best"].to_numpy(float)
    is_best = (np.arange(len(models)) == 0) & ~(p < ALPHA)
    looks = {
        "Highest ranked": (is_best, colour(0), "D"),
        "May be the best": (~is_best & (p >= ALPHA), colour(0), "o"),
        f"Worse (p < {ALPHA})": (p < ALPHA, colour(1), "s"),
        "Not tested": (~is_best & np.isnan(p), GREY, "X"),
    }
    values = models[["mean", "low", "high"]].to_numpy(float)
    handles = [
        draw_intervals(ax, np.flatnonzero(rows), values[rows], shade, marker=marker, label=label)
        for label, (rows, shade, marker) in looks.items()
        if rows.any()
    ]
    if np.isfinite(baseline):
        label = f"Baseline: {format_number(baseline)}"
        handles.append(ax.axvline(baseline, color=colour(3), ls="--", label=label))
    stripe(ax, len(models))
    is_tied_below_a_worse = (np.maximum.accumulate(p < ALPHA) & (p >= ALPHA)).any()
    note = f"\n\n{_WHY_OUT_OF_ORDER}" if is_tied_below_a_worse else ""
    ax.set_xlabel(metric_title(ranking["metric"].iloc[0], target) + note)
    legend_below(sheet, handles)
    return sheet


@styled
def score_boxplots(
    scores: pd.DataFrame,
    title: str = "",
    whiskers: str = "extremes",
    *,
    intervals: pd.DataFrame | None = None,
    target: str = "",
    width: float | None = None,
    ax: Axes | None = None,
) -> Drawn:
    """Draw a panel per metric with a box per model, in which each point is a fold.

    Parameters
    ----------
    scores : DataFrame
        A row per score, as from `fold_scores`.
    title : str
        The figure's title.
    whiskers : {"extremes", "tukey"}
        Whether the whiskers reach the extremes, or the last fold within 1.5 times the box's length.
    intervals : DataFrame, optional
        For a single test set, from `score_intervals`. They take the place of the boxes.
    target : str
        For RMSE and MAE, the target's name.
    width : float, optional
        The figure's width in inches, such as 3.5 for a journal's column.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    reach = WHISKERS[resolve_name(str(whiskers), WHISKERS, "kind of whiskers")]
    if scores["task"].nunique() > 1:  # scores from different tasks never share a box
        tasks = scores["task"].replace("", "task not named")
        scores = scores.assign(algorithm=scores["algorithm"] + " [" + tasks + "]")
    models, metrics = list(scores["algorithm"].unique()), list(scores["metric"].unique())
    given = set(scores["metric"][scores["value"].notna()])
    metrics = [metric for metric in metrics if metric in given] or metrics
    ends = {} if intervals is None else dict(intervals[["low", "high"]].iterrows())
    labels = [textwrap.fill(str(model), 44) for model in models]
    lines = [label.splitlines() for label in labels]
    for_names = inches_for(line for label in lines for line in label)
    room = width and width * FONT_SIZE / font_size("font.size")  # as if the type were our usual
    in_a_row = max(1, int((room - for_names) / 2)) if room else _PANELS_IN_A_ROW
    rows = math.ceil(len(metrics) / in_a_row)
    columns = math.ceil(len(metrics) / rows)
    pitch = max(0.22 if width else 0.3, 0.21 * max(map(len, lines)), 1.2 / len(models))
    size = room or max(2.6 * columns, 6) + for_names, rows * (1.1 + len(models) * pitch) + 0.5
    sheet, *views = panels(ax, size, title, len(metrics), rows, width)
    for number, (ax, metric) in enumerate(zip(views, metrics, strict=True)):
        by_model = dict(list(scores[scores["metric"] == metric].groupby("algorithm")["value"]))
        its_ends = [ends.get((model, metric), (np.nan, np.nan)) for model in models]
        _boxes(ax, [by_model.get(model) for model in models], its_ends, reach)
        ax.set(title=metric_title(metric, target, "\n"), yticks=[])
        if number % columns == 0:
            name_ticks(ax.yaxis, labels)
    return sheet


def _boxes(ax: Axes, values: Sequence[pd.Series | None], ends: Sequence[Any], reach: Any) -> None:
    boxed, lone = {}, {}
    for row, folds in enumerate(values):
        defined = np.array([]) if folds is None else folds[np.isfinite(folds)].to_numpy()
        if len(defined) > 1:
            boxed[row] = defined
        elif len(defined):
            lone[row] = [*defined, *ends[row]]
        if folds is None or len(defined) < len(folds):
            note_row(ax, row, "not given" if folds is None else _undrawn(folds))
    if boxed:
        _draw_boxes(ax, boxed, reach)
    if lone:
        draw_intervals(ax, np.array(list(lone)), np.array(list(lone.values()), dtype=float))
    stripe(ax, len(values))
    ax.xaxis.set_major_locator(MaxNLocator(3, steps=[1, 2, 2.5, 5, 10]))
    if not boxed and not lone:
        ax.set_xticks([])
    elif ax.texts:  # room for the notes
        low, high = ax.get_xlim()
        ax.set_xlim(low - 0.6 * (high - low), high)
        ticks = np.array(MaxNLocator(2).tick_values(low, high))
        ax.set_xticks(ticks[(low <= ticks) & (ticks <= high)])


def _draw_boxes(ax: Axes, boxed: dict[int, np.ndarray], reach: Any) -> None:
    folds = np.concatenate(list(boxed.values()))
    rows = np.repeat(list(boxed), list(map(len, boxed.values())))
    scale, many = min(1, font_size("font.size") / FONT_SIZE), len(folds) > 30 * len(boxed)
    look: Any = {"linecolor": ink(), "linewidth": scale, "medianprops": {"lw": 2.2 * scale}}
    look |= {"boxprops": {"facecolor": (colour(0), 0.35)}, "width": 0.65, "showfliers": False}
    sns.boxplot(x=folds, y=rows, orient="y", order=range(max(boxed) + 1), whis=reach, ax=ax, **look)
    # seaborn's own jitter is unseeded, and equal scores should give equal files.
    jittered = rows + np.random.default_rng(0).uniform(-0.2, 0.2, len(rows))
    dots = {"s": (scale * (2.5 if many else 3.7)) ** 2, "alpha": 0.3 if many else 0.6}
    draw_points(ax, folds, jittered, color=ink(), lw=0, zorder=3, rasterized=many, **dots)


def _undrawn(folds: pd.Series) -> str:
    counts = {"blank": folds.isna().sum(), "infinite": np.isinf(folds).sum()}
    return ", ".join(f"{count} {kind}" for kind, count in counts.items() if count)


@styled
def score_overview(means: pd.DataFrame, metric: str, *, ax: Axes | None = None) -> Drawn:
    """Draw a cell per dataset and model, blue where it beats the dataset's median.

    Parameters
    ----------
    means : DataFrame
        From `mean_scores`.
    metric : str
        The metric's name.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    finite = means.where(np.isfinite(means))
    numbers = means.map(format_number if finite.abs().max().max() >= 10 else "{:.2f}".format)
    spread = means.sub(finite.median(axis=1).fillna(0), axis=0)
    label = "Above or below the dataset's median"
    if metric in ("rmse", "mae", "mse"):  # each task has a unit of its own
        numbers, label = means.map(format_number), f"{label}, as a share of it"
        spread = spread.div(finite.median(axis=1).replace(0, 1), axis=0)
    is_small = means.size <= 1000 and means.shape[1] <= 40
    cell = max(0.55, 0.15 + 0.85 * inches_for(numbers.to_numpy().flat)) if is_small else 0.25
    width = max(cell * means.shape[1], 4) + 2 + inches_for(means.index)
    height = max(0.3 * len(means), 2) + 1.5 + inches_for(means.columns)
    sheet, ax = panels(ax, (width, height), f"Mean {metric_label(metric)} on each dataset")
    most = max(1e-6, spread[finite.notna()].abs().stack().quantile(0.95))
    look = {"cmap": "RdBu" if higher_is_better(metric) else "RdBu_r", "vmin": -most, "vmax": most}
    bar = {"label": label, "extend": "both"}
    draw_cells(ax, spread.clip(-2 * most, 2 * most), numbers if is_small else None, bar, **look)
    return sheet


@styled
def critical_difference_diagram(
    ranking: MeanRanks, metric: str, *, ax: Axes | None = None
) -> Drawn:
    """Draw the mean ranks, with a bar under each group that the tests cannot tell apart.

    Parameters
    ----------
    ranking : MeanRanks
        From `measures.rank_algorithms`.
    metric : str
        The metric that was ranked, for the title.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    ranks, cliques = ranking.mean_ranks, ranking.cliques()
    half, top = math.ceil(len(ranks) / 2), 0.5 * len(cliques) + 1
    title = (
        f"Mean rank by {metric_label(metric)} over {ranking.tasks} datasets, 1 is best\n"
        f"On other datasets, those joined by a bar may not differ. The critical difference is "
        f"{ranking.critical_difference:.2f}"
    )
    sheet, ax = panels(ax, (9.5 + 2 * inches_for(ranks.index), 1.6 + 0.33 * (top + half)), title)
    # The better half is named on the left, and the rest on the right, each from the outside in.
    right = ax.secondary_yaxis("right")
    right.spines[:].set_visible(False)
    better, worse = ranks.iloc[:half], ranks.iloc[half:].iloc[::-1]
    for side, edge, own in [(ax, 1, better), (right, len(ranks), worse)]:
        ax.vlines(own, -top, range(len(own)), color=GREY, lw=1, clip_on=False)
        ax.hlines(range(len(own)), own, edge, color=GREY, lw=1, clip_on=False)
        name_ticks(side.yaxis, [f"{name} ({rank:.1f})" for name, rank in own.items()])
    for number, clique in enumerate(cliques, start=1):
        ends, height = [ranks[clique[0]], ranks[clique[-1]]], [0.5 * number - top] * 2
        ax.plot(ends, height, color=colour(0), lw=4.5, solid_capstyle="round", clip_on=False)
    ax.set(xlim=(1, len(ranks)), ylim=(half, -top))
    whole_ticks(ax.xaxis)
    ax.xaxis.tick_top()
    ax.spines[["left", "right", "bottom"]].set_visible(False)
    ax.spines["top"].set_visible(True)
    return sheet
