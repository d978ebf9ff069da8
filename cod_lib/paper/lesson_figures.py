"""The lesson's pictures: the paper's Figures 1 to 4, convergence, and the triangle."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Arc, Patch

from cod_lib.paper.plane import Plane
from cod_lib.plots.marks import GREY, colour, draw_points, ink, palette
from cod_lib.plots.style import Drawn, legend_below, panels, styled


@styled
def classes_figure(plane: Plane, X: np.ndarray, y: np.ndarray) -> Figure:
    """Draw the lesson's patterns, in colour and in grey: the paper's Figure 1.

    Parameters
    ----------
    plane : Plane
        The lesson's task.
    X, y : ndarray
        The inputs and the classes, from `plane.sample`.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.

    Examples
    --------
    >>> from cod_lib.paper import lesson_figures
    >>> from cod_lib.paper.plane import Plane
    >>> plane = Plane(steps=50)
    >>> figure = lesson_figures.classes_figure(plane, *plane.sample(100))
    """
    sheet, *axes = _panels(plane, ["In colour", "In grey"])
    for ax, colours in zip(axes, (palette(), ["#000000", "#777777", "#aaaaaa"]), strict=True):
        for k, marker in enumerate("os^"):
            look = {"color": colours[k % len(colours)], "marker": marker, "s": 20, "lw": 0}
            draw_points(ax, *X[y == k].T, label=f"Class {k}", **look)
        ax.legend(loc="upper left", markerscale=1.6)
    return sheet


@styled
def regions_figure(plane: Plane, regions: Mapping[str, np.ndarray]) -> Figure:
    """Draw each hypothesis's decision regions: the paper's Figure 2.

    Parameters
    ----------
    plane : Plane
        The lesson's task.
    regions : mapping of str to ndarray
        Each hypothesis's labels for `plane.grid`, by its title.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.

    Examples
    --------
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from cod_lib.paper import lesson_figures
    >>> from cod_lib.paper.plane import Plane
    >>> plane = Plane(steps=50)
    >>> bayes = GaussianNB().fit(*plane.sample(100))
    >>> figure = lesson_figures.regions_figure(plane, {"Bayes": bayes.predict(plane.grid)})
    """
    sheet, *axes = _panels(plane, list(regions))
    for ax, labels in zip(axes, regions.values(), strict=True):
        _paint_classes(ax, plane, labels)
    return sheet


@styled
def difference_figure(plane: Plane, differ: np.ndarray, *, ax: Axes | None = None) -> Drawn:
    """Draw where two hypotheses disagree: the paper's Figure 3.

    Parameters
    ----------
    plane : Plane
        The lesson's task.
    differ : ndarray of bool
        For each point of `plane.grid`, whether they do.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib.paper import lesson_figures
    >>> from cod_lib.paper.plane import Plane
    >>> plane = Plane(steps=50)
    >>> figure = lesson_figures.difference_figure(plane, plane.grid[:, 0] > 1)
    """
    sheet, ax = _panels(plane, ["Where they disagree"], ax)
    _paint(ax, plane, differ, cmap=ListedColormap(["white", colour(3)]), vmin=0, vmax=1)
    return sheet


@styled
def weighted_figure(plane: Plane, differ: np.ndarray) -> Figure:
    """Draw the density, and the part of it where two hypotheses disagree: the paper's Figure 4.

    COD is the ink on the right as a share of the ink on the left.

    Parameters
    ----------
    plane : Plane
        The lesson's task.
    differ : ndarray of bool
        For each point of `plane.grid`, whether they disagree.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.

    Examples
    --------
    >>> from cod_lib.paper import lesson_figures
    >>> from cod_lib.paper.plane import Plane
    >>> plane = Plane(steps=50)
    >>> figure = lesson_figures.weighted_figure(plane, plane.grid[:, 0] > 1)
    """
    sheet, *axes = _panels(plane, ["The density P(x)", "The density where they disagree"])
    density = plane.density(plane.grid)
    for ax, values in zip(axes, (density, density * differ), strict=True):
        image = _paint(ax, plane, values, cmap="Greys", vmin=0, vmax=density.max())
    sheet.colorbar(image, ax=axes, label="P(x)", shrink=0.8)
    return sheet


@styled
def comparison_figure(plane: Plane, regions: list[tuple[str, np.ndarray]], cod: float) -> Figure:
    """Draw two hypotheses, and their disagreement weighted by the density.

    Parameters
    ----------
    plane : Plane
        The lesson's task.
    regions : list of two tuples
        Each hypothesis's title, and its labels for `plane.grid`.
    cod : float
        Their COD, for the last panel's title.

    Returns
    -------
    Figure
        A new figure, which a notebook shows and `savefig` saves.

    Examples
    --------
    >>> from cod_lib.paper import lesson_figures
    >>> from cod_lib.paper.plane import Plane
    >>> plane = Plane(steps=50)
    >>> regions = [("x", 1 * (plane.grid[:, 0] > 0)), ("y", 1 * (plane.grid[:, 1] > 0))]
    >>> figure = lesson_figures.comparison_figure(plane, regions, 0.5)
    """
    (first, a), (second, b) = regions
    sheet, *axes = _panels(plane, [first, second, f"COD = {cod:.1%}"])
    _paint_classes(axes[0], plane, a)
    _paint_classes(axes[1], plane, b)
    density = plane.density(plane.grid)
    _paint(axes[2], plane, density * (a != b), cmap="Greys", vmin=0, vmax=density.max())
    return sheet


@styled
def convergence_figure(
    estimates: pd.DataFrame, integral: float, *, ax: Axes | None = None
) -> Drawn:
    """Draw how estimates of COD close in on its true value as the test set grows.

    Parameters
    ----------
    estimates : DataFrame
        A row per size of test set, indexed by it, and a column per sample.
    integral : float
        The true value.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib.paper import lesson_figures
    >>> estimates = pd.DataFrame([[0.1, 0.4], [0.19, 0.22]], index=[10, 1000])
    >>> figure = lesson_figures.convergence_figure(estimates, 0.2)
    """
    sheet, ax = panels(ax, (9, 5), "Equation 2 closes in on equation 1")
    sizes = np.geomspace(estimates.index.min(), estimates.index.max())
    margin = 2 * np.sqrt(integral * (1 - integral) / sizes)
    low, high = 100 * (integral - margin).clip(min=0), 100 * (integral + margin)
    ax.fill_between(sizes, low, high, color=colour(5), alpha=0.3, lw=0, label="Two standard errors")
    x = np.repeat(estimates.index, estimates.shape[1])
    y = 100 * estimates.to_numpy().ravel()
    draw_points(ax, x, y, color=colour(0), alpha=0.5, label="Equation 2, on one test set")
    ax.axhline(100 * integral, color=colour(3), label="Equation 1")
    ax.set(xscale="log", xlabel="Patterns in the test set", ylabel="COD (%)")
    ax.xaxis.set_major_formatter("{x:,.0f}")
    ax.legend()
    return sheet


@styled
def triangle_figure(
    error_1: float, error_2: float, cod: float, angle: float, *, ax: Axes | None = None
) -> Drawn:
    """Draw h0, h1 and h2 to scale, with the arc of all the places that h2 could have had.

    Parameters
    ----------
    error_1, error_2 : float
        The two error rates.
    cod : float
        The COD between h1 and h2.
    angle : float
        The angle at h0, in degrees.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.

    Examples
    --------
    >>> from cod_lib.paper import lesson_figures
    >>> figure = lesson_figures.triangle_figure(0.3, 0.4, cod=0.5, angle=90)
    """
    sheet, ax = panels(ax, (10, 5.6), "With these error rates, h2 must lie on the arc")
    e1, e2, turn = 100 * error_1, 100 * error_2, np.radians(np.nan_to_num(angle))
    corners = np.array([[0, 0], [e1, 0], [e2 * np.cos(turn), e2 * np.sin(turn)]])
    ax.add_patch(Arc((0, 0), 2 * e2, 2 * e2, theta2=180, color=GREY, linestyle=":", lw=1.5))
    for ends, shade, label in [
        ([0, 1], colour(0), f"ε1 = {error_1:.1%}"),
        ([0, 2], colour(1), f"ε2 = {error_2:.1%}"),
        ([1, 2], colour(2), f"COD = {cod:.1%}"),
    ]:
        ax.plot(*corners[ends].T, color=shade, lw=3, marker="o", mfc=ink(), mec=ink(), label=label)
    place: Any = {"textcoords": "offset points", "ha": "center"}
    for name, corner, rise in zip(("h0", "h1", "h2"), corners, (-18, -18, 10), strict=True):
        ax.annotate(name, corner, (0, rise), **place)
    for x, words in [(e2, f"least:\n{abs(e1 - e2):.1f}%"), (-e2, f"most:\n{e1 + e2:.1f}%")]:
        ax.annotate(f"COD at its {words}", (x, 0), (0, -24), va="top", **place)
    reach = max(e1, e2, 1)
    ax.set(aspect=1, xlim=(-1.4 * reach, 1.4 * reach), ylim=(-0.25 * reach, 1.15 * reach))
    ax.set_axis_off()
    legend_below(sheet, ax.lines[-3:])
    return sheet


def _panels(plane: Plane, titles: list[str], ax: Axes | None = None) -> tuple[Any, ...]:
    sheet, *views = panels(ax, (4.5 * len(titles) + 0.8, 4.8), count=len(titles))
    ends = (-plane.reach, plane.reach)
    for view, title in zip(views, titles, strict=True):
        view.set(title=title, xlabel="Input 1", ylabel="Input 2", xlim=ends, ylim=ends, aspect=1)
    return sheet, *views


def _paint(ax: Axes, plane: Plane, values: np.ndarray, **look: Any) -> Any:
    extent = (-plane.reach, plane.reach, -plane.reach, plane.reach)
    cells = values.reshape(plane.steps, plane.steps)
    return ax.imshow(cells, origin="lower", extent=extent, interpolation="nearest", **look)


def _paint_classes(ax: Axes, plane: Plane, labels: np.ndarray) -> None:
    # Three depths of tint, so that the regions stay apart in grey.
    tints = [to_rgba(colour(k), alpha) for k, alpha in enumerate([0.45, 0.3, 0.75])]
    _paint(ax, plane, labels, cmap=ListedColormap(tints), vmin=0, vmax=2)
    patches = [Patch(color=c, label=f"Class {k}") for k, c in enumerate(tints)]
    ax.legend(handles=patches, loc="upper left", frameon=True, fontsize="small")
