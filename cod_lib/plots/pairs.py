"""Charts that plot or count the pairs of models."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

from cod_lib.core import PERCENT, Bound, Map, Unit, by_pair
from cod_lib.plots.marks import GREY, colour, draw_points, light_to_dark
from cod_lib.plots.style import Drawn, panels, styled, whole_ticks


@styled
def frequency_chart(counts: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None) -> Drawn:
    """Draw how often each distance occurs: the paper's Figure 6.

    Parameters
    ----------
    counts : DataFrame
        A column of counts per series, indexed by the distance as it is shown, such as whole
        percent.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import core, paper, plots
    >>> distances = core.whole_percent(core.by_pair(paper.printed_cod()))
    >>> plots.frequency_chart(distances.value_counts().to_frame()).savefig("counts.png")
    """
    sheet, ax = panels(ax, (11, 5), "How often each distance occurs")
    steps = np.diff(counts.index.sort_values())
    step = 1 if unit == PERCENT else min(steps, default=counts.index.max() / 10 or 1)
    long = counts.rename_axis(index="distance", columns=None).melt(ignore_index=False).reset_index()
    ends = counts.index.min() - step / 2, counts.index.max() + step / 2
    bars = {"binwidth": step, "binrange": ends, "multiple": "dodge", "shrink": 0.8, "linewidth": 0}
    sns.histplot(long, x="distance", weights="value", hue="variable", alpha=1, ax=ax, **bars)
    ax.get_legend().set_title("")
    ax.set(xlabel=unit.axis(), ylabel="Pairs of algorithms")
    whole_ticks(ax.yaxis)
    if unit == PERCENT:
        whole_ticks(ax.xaxis)
    return sheet


@styled
def interval_figure(
    intervals: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None
) -> Drawn:
    """Draw every pair's distance with its confidence interval, the closest pair first.

    Parameters
    ----------
    intervals : DataFrame
        A row per pair, with its `cod` and the ends of its interval, `low` and `high`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    cod, low, high = unit.factor * intervals.sort_values("cod")[["cod", "low", "high"]].to_numpy().T
    sheet, ax = panels(ax, (11, 5), "Each distance with its 95% confidence interval over tasks")
    ranks, many = np.arange(1, len(cod) + 1), len(cod) > 1000
    ax.vlines(ranks, low, high, color=colour(5), linewidth=2.5, rasterized=many)
    draw_points(ax, ranks, cod, color=colour(0), s=16, lw=0, zorder=3, rasterized=many)
    ax.set(xlabel="Pairs of algorithms, closest first", ylabel=unit.axis(), ylim=(0, None))
    whole_ticks(ax.xaxis)
    return sheet


@styled
def angle_figure(pairs: pd.DataFrame, *, unit: Unit = PERCENT, ax: Axes | None = None) -> Drawn:
    """Draw each pair's COD angle against how often the better one wins their disagreements.

    Parameters
    ----------
    pairs : DataFrame
        A row per pair of models, as from `measures.pair_table`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    angle, share = ("COD angle", "%") if unit == PERCENT else ("angle", "share")
    sheet, ax = panels(ax, (9, 6), f"Dominance and the {angle}, a point per pair")
    dominance = unit.factor * pairs[["dominance_ab", "dominance_ba"]].max(axis=1)
    distances = unit.factor * pairs["cod"].to_numpy()
    shades = ScalarMappable(Normalize(0, distances.max() or 1), light_to_dark())
    look = {"palette": shades.cmap, "hue_norm": shades.norm, "edgecolor": GREY, "legend": False}
    draw_points(ax, dominance, pairs["angle"], hue=distances, **look)
    ax.set_xlabel(f"Disagreements won by the better of the two ({share})")
    ax.set_ylabel("Angle at the perfect model (degrees)")
    ax.set(xlim=(0, 1.02 * unit.factor), ylim=(-2, max([90, *pairs["angle"].dropna()]) + 3))
    ax.figure.colorbar(shades, ax=ax, label=unit.axis())
    return sheet


@styled
def agreement_chart(pairs: pd.DataFrame, highlight: str, *, ax: Axes | None = None) -> Drawn:
    """Draw our distances against those that the paper printed, a point per pair.

    Parameters
    ----------
    pairs : DataFrame
        From `paper.compare_with_printed`.
    highlight : str
        An algorithm whose pairs are set apart.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import paper, plots
    >>> pairs = paper.compare_with_printed(0.9 * paper.printed_cod())
    >>> plots.agreement_chart(pairs, highlight="NBs").savefig("agreement.png")
    """
    sheet, ax = panels(ax, (7.5, 7), "Our COD against Table III, pair by pair")
    both, apart = 100 * pairs[["printed", "ours"]], np.array([highlight in p for p in pairs.index])
    _draw_group(ax, both[~apart], f"Pairs without {highlight}", colour(0), marker="o", alpha=0.7)
    _draw_group(ax, both[apart], f"Pairs with {highlight}", colour(1), marker="s", alpha=0.7)
    _diagonal(ax, both.max().max(), "Printed COD (%)", "Our COD (%)")
    ax.legend(loc="upper left")
    return sheet


@styled
def disagreement_figure(
    pairs: pd.DataFrame, many_classes: np.ndarray, *, ax: Axes | None = None
) -> Drawn:
    """Draw Kuncheva's disagreement against COD, with a point per dataset and pair.

    Parameters
    ----------
    pairs : DataFrame
        A row per dataset and pair, with the columns `cod` and `disagreement`.
    many_classes : ndarray of bool
        For each row, whether its dataset has more than two classes.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    sheet, ax = panels(ax, (7.5, 7.2), "Disagreement equals COD only with two classes")
    both, look = 100 * pairs[["cod", "disagreement"]], {"s": 20, "lw": 0, "rasterized": True}
    _draw_group(ax, both[many_classes], "More than two classes", colour(5), marker="o", **look)
    _draw_group(ax, both[~many_classes], "Two classes", colour(3), marker="X", **look)
    _diagonal(ax, both["cod"].max(), "COD (%)", "Disagreement: exactly one is right (%)")
    ax.legend(loc="upper left", markerscale=2)
    return sheet


@styled
def independence_figure(pairs: pd.DataFrame) -> Figure:
    """Draw each pair's COD against what independent errors would give, and after relabelling.

    Parameters
    ----------
    pairs : DataFrame
        A row per pair of models, as from `measures.pair_table`.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.
    """
    sheet, left, right = panels(None, (12, 6.2), count=2)
    cod, expected, *mimicry = 100 * pairs[["cod", "ecod", "mimicry_ab", "mimicry_ba"]].to_numpy().T
    most = 100 * pairs[["cod", "ecod"]].max().max()
    draw_points(left, expected, cod, color=colour(0), alpha=0.6)
    _diagonal(left, most, "COD if their errors were independent (%)", "COD (%)")
    left.set_title("Below the line: shared mistakes")
    draw_points(right, cod, np.fmin(*mimicry), color=colour(3), alpha=0.6)
    _diagonal(right, most, "COD (%)", "COD after the best relabelling (%)")
    right.set_title("Below the line: relabelling helps")
    return sheet


@styled
def shepard_figure(
    maps: Mapping[str, Map], *, unit: Unit = PERCENT, ax: Axes | None = None
) -> Drawn:
    """Draw each pair's distance on a map against its true distance, with a panel per map.

    Parameters
    ----------
    maps : mapping of str to Map
        The maps, by title.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib import core, paper, plots
    >>> figure = plots.shepard_figure({"Table III": core.stress_map(paper.printed_cod())})
    """
    heading = "Shepard plots: a faithful map would follow the line"
    sheet, *views = panels(ax, (4.4 * len(maps), 5.2), heading, len(maps))
    farthest = max(max(m.matrix.max().max(), m.distances().max().max()) for m in maps.values())
    for view, (title, drawn) in zip(views, maps.items(), strict=True):
        x, y = unit.factor * by_pair(drawn.matrix), unit.factor * by_pair(drawn.distances())
        draw_points(view, x, y, s=22, color=colour(0), alpha=0.6, lw=0, rasterized=len(x) > 1000)
        _diagonal(view, unit.factor * farthest, unit.axis(), unit.axis("Distance on the map"))
        view.set_title(title)
    return sheet


@styled
def bounds_figure(bounds: Sequence[Bound], *, unit: Unit = PERCENT) -> Figure:
    """Draw every check of the bounds on COD, with a panel per bound.

    There may be millions of checks, so they are counted in cells.

    Parameters
    ----------
    bounds : list of Bound
        From `core.fold_bounds`.
    unit : Unit
        What the distances are measured in. By default they are shown in percent.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.

    Examples
    --------
    >>> from cod_lib import core, plots
    >>> from cod_lib.core import example_predictions
    >>> tasks = {"animals": example_predictions()}
    >>> figure = plots.bounds_figure(core.fold_bounds(tasks))
    """
    bounds = [bound for bound in bounds if bound.left.size]
    title = "The bounds on every fold (a violation would lie in the hatched area)"
    sheet, *views = panels(None, (11, 9.6), title, len(bounds), rows=2)
    dark_enough = ListedColormap(light_to_dark()(np.linspace(0.3, 1)))
    colours = LogNorm(1, max(10, *(bound.left.size / 10 for bound in bounds)))
    for ax, bound in zip(views, bounds, strict=True):
        x, y = unit.factor * bound.right.ravel(), unit.factor * bound.left.ravel()
        ends = (0, 1.03 * max(x.max(), y.max()) or 1)
        counts, _, _ = np.histogram2d(y, x, bins=100, range=[ends, ends])
        cells = ax.imshow(counts, dark_enough, colours, origin="lower", extent=ends * 2, zorder=2)
        below, above = {"≤": (ends, ends[1]), "≥": (0, ends), "=": ends}[bound.relation]
        ax.fill_between(ends, below, above, fc="none", ec=(colour(3), 0.3), hatch="\\\\", lw=0)
        ax.plot(ends, ends, color=colour(3), linewidth=0.7, zorder=1)
        ax.set(xlabel=unit.axis(bound.right_name), ylabel=unit.axis(bound.left_name))
        ax.set_title(f"{bound.name}\n{bound.violations():,} violations in {x.size:,} checks")
    bar = sheet.colorbar(cells, ax=views, label="Checks", shrink=0.5, format="{x:,.0f}")
    bar.ax.yaxis.set_minor_formatter(NullFormatter())
    return sheet


def _draw_group(ax: Axes, points: pd.DataFrame, label: str, shade: Any, **look: Any) -> None:
    if len(points):
        draw_points(ax, *points.to_numpy().T, label=label, color=shade, **look)


def _diagonal(ax: Axes, most: float, xlabel: str, ylabel: str) -> None:
    """Give both axes one scale from 0 to `most`, and draw where they are equal."""
    limits = (0, 1.05 * most if most > 0 else 1)
    ax.axline((0, 0), (limits[1], limits[1]), color=GREY, linewidth=1, zorder=0)
    ax.set(xlim=limits, ylim=limits, aspect=1, xlabel=xlabel, ylabel=ylabel)
