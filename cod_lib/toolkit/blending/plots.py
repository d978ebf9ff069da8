"""A blend as the point nearest to the truth among the models."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D
from matplotlib.patches import Circle

from cod_lib.plots.labels import PointNames
from cod_lib.plots.marks import GREY, colour, draw_points, ink
from cod_lib.plots.style import Drawn, legend_below, panels, styled

_MOST_NAMED = 8
_FARTHEST = 3  # times the least error: one wild model would squeeze the others into a dot


@styled
def blend_figure(
    points: pd.DataFrame, weights: pd.Series, title: str = "", *, ax: Axes | None = None
) -> Drawn:
    """Draw the blend as the point among the models that is nearest to the truth.

    It names the models with the most weight, and the best single one.

    Parameters
    ----------
    points : DataFrame
        A `Blend`'s `points`.
    weights : Series
        Its `weights`.
    title : str
        The figure's title.
    ax : Axes, optional
        Where to draw, in place of a new figure.

    Returns
    -------
    Figure or Axes
        The new figure, or `ax` if it was given.
    """
    drawn, ax = panels(ax, (8.5, 8.5), title)
    errors, blend = np.hypot(points["along"], points["across"]), weights @ points["along"]
    shown = points[errors <= (_FARTHEST * errors.min() or np.inf)]
    members = shown[weights[shown.index] > 0]
    order = pd.DataFrame({"light": -weights, "error": errors}).sort_values(["light", "error"]).index
    wanted = order if len(order) <= _MOST_NAMED else order[weights[order] > 0][: _MOST_NAMED - 1]
    named = [name for name in dict.fromkeys([*wanted, errors.idxmin()]) if name in shown.index]

    ring: Any = {"color": GREY, "linestyle": "--", "linewidth": 1}
    ax.add_artist(Circle((0, 0), errors.min(), fill=False, in_layout=False, **ring))
    ax.plot([0, blend], [0, 0], color=colour(3), linewidth=1)
    ax.plot(members["along"], members["across"], color=colour(0), linewidth=1)
    sizes = 25 + 200 * weights[shown.index]
    colours = [to_hex(colour(0)) if name in members.index else GREY for name in shown.index]
    draw_points(ax, shown["along"], shown["across"], s=sizes.to_numpy(), c=colours, zorder=3)
    mark: Any = {"linestyle": "", "zorder": 4}
    handles = [
        *ax.plot(0, 0, marker="*", markersize=15, color=ink(), label="The truth", **mark),
        *ax.plot(blend, 0, marker="x", ms=10, mew=2.5, color=colour(3), label="The blend", **mark),
        Line2D([], [], label="As far as the best single model", **ring),
    ]
    if len(members) < len(shown):
        handles.append(Line2D([], [], marker="o", color=GREY, label="Not in the blend", **mark))
    for number, name in enumerate(named, start=1):
        label = f"{number}: {name} ({weights[name]:.0%})"
        shade = colour(0) if weights[name] else GREY
        handles.append(Line2D([], [], marker="o", color=shade, label=label, **mark))

    ax.margins(0.12)
    ax.set_aspect(1, adjustable="datalim")
    beyond = len(points) - len(shown)
    left_out = f" ({beyond} too far off to show)" if beyond else ""
    ax.set(xlabel=f"Error shared with the blend{left_out}", ylabel="The model's own error")
    ax.add_artist(PointNames(ax, shown.loc[named].set_axis(range(1, len(named) + 1)), shown))
    legend_below(drawn, handles)
    return drawn
