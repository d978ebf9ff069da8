"""The models' quality in figures: their scores side by side, and then each one's curves."""

import math
import textwrap
from collections.abc import Mapping, Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from cod_lib.core import format_number, resolve_name
from cod_lib.measures.metrics import higher_is_better, metric_label, metric_name, metric_title
from cod_lib.measures.significance import MeanRanks
from cod_lib.measures.uncertainty import ALPHA
from cod_lib.plots.marks import GREY, colour, draw_line, draw_points, ink, palette
from cod_lib.plots.matrices import draw_cells
from cod_lib.plots.rows import draw_intervals, inches_for, name_ticks, note_row, row_panel, stripe
from cod_lib.plots.style import (
    FONT_SIZE,
    Drawn,
    StyledFigure,
    font_size,
    legend_below,
    panels,
    styled,
    whole_ticks,
)

WHISKERS: dict[str, Any] = {"extremes": (0, 100), "tukey": 1.5}
_PANELS_IN_A_ROW = 5
_WHY_OUT_OF_ORDER = (
    "The tests are paired, so a small but steady gap can be “worse”\n"
    "while a larger but erratic one is a tie."
)
_CURVES_IN_A_PANEL, _MOST_CURVES = 5, 30
_MOST_MODELS, _MOST_CASES = 12, 2000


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
