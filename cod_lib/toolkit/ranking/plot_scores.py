"""Models side by side on every measure."""

import math
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from cod_lib.core.errors import resolve_name
from cod_lib.core.units import format_number
from cod_lib.measures.metrics import higher_is_better
from cod_lib.plots.cells import draw_cells
from cod_lib.plots.intervals import draw_intervals, note_row, stripe
from cod_lib.plots.layout import Drawn, font_size, inches_for, name_ticks, panel, panels
from cod_lib.plots.style import FONT_SIZE, colour, ink, metric_name, metric_title, styled

WHISKERS: dict[str, Any] = {"extremes": (0, 100), "tukey": 1.5}
_PANELS_IN_A_ROW = 5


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
    sheet, views = panels(ax, (rows, columns), *size, title, width)
    for spare in views.flat[len(metrics) :]:
        spare.remove()
    for number, metric in enumerate(metrics):
        ax = views.flat[number]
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
    data: Any = {"x": folds, "y": rows, "orient": "y", "order": range(max(boxed) + 1), "ax": ax}
    scale = min(1, font_size("font.size") / FONT_SIZE)
    lines: Any = {"linecolor": ink(), "linewidth": scale, "medianprops": {"lw": 2.2 * scale}}
    box = {"facecolor": (colour(0), 0.35)}
    sns.boxplot(**data, whis=reach, width=0.65, showfliers=False, boxprops=box, **lines)
    many = len(folds) > 30 * len(boxed)
    dots: Any = {"size": scale * (2.5 if many else 3.7), "alpha": 0.3 if many else 0.6}
    with _same_jitter():
        sns.stripplot(**data, color=ink(), jitter=0.2, rasterized=many, **dots)


@contextmanager
def _same_jitter() -> Iterator[None]:
    """seaborn jitters by NumPy's global generator. Equal scores should give equal files."""
    state = np.random.get_state()  # noqa: NPY002
    np.random.seed(0)  # noqa: NPY002
    try:
        yield
    finally:
        np.random.set_state(state)  # noqa: NPY002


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
    sheet, ax = panel(
        ax,
        max(cell * means.shape[1], 4) + 2 + inches_for(means.index),
        max(0.3 * len(means), 2) + 1.5 + inches_for(means.columns),
        f"Mean {metric_name(metric, capital=False)} on each dataset",
    )
    most = max(1e-6, spread[finite.notna()].abs().stack().quantile(0.95))
    draw_cells(
        ax,
        spread.clip(-2 * most, 2 * most),
        numbers if is_small else None,
        {"label": label, "extend": "both"},
        cmap="RdBu" if higher_is_better(metric) else "RdBu_r",
        vmin=-most,
        vmax=most,
    )
    return sheet
