"""The parts of a figure that has a row for each estimate and its confidence interval."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.lines import Line2D

from cod_lib.plots.style import GREY, colour


def draw_intervals(
    ax: Axes, rows: np.ndarray, values: np.ndarray, shade: Any = None, **look: Any
) -> Line2D:
    """`values` has three columns: the estimate and the ends of its interval."""
    is_finite, shade = np.isfinite(values), shade or colour(0)
    whole = is_finite.all(axis=1)
    ax.hlines(rows[whole], values[whole, 1], values[whole, 2], color=shade, lw=2, alpha=0.6)
    for row, value in zip(rows[~is_finite[:, 0]], values[~is_finite[:, 0], 0], strict=True):
        note_row(ax, row, "undefined" if np.isnan(value) else "infinite")
    for row in rows[is_finite[:, 0] & ~whole]:
        note_row(ax, row, "too few to tell")
    return ax.plot(values[:, 0], rows, color=shade, ls="", **{"marker": "o", "ms": 7, **look})[0]


def note_row(ax: Axes, row: int, words: str) -> None:
    place: Any = {"transform": ax.get_yaxis_transform(), "va": "center", "in_layout": False}
    ax.text(0.02, row, words, size="small", alpha=0.7, style="italic", zorder=5, **place)


def stripe(ax: Axes, rows: int) -> None:
    """Shade every other row, to lead the eye from a name to its marks."""
    bands = [[(0, y - 0.5), (1, y - 0.5), (1, y + 0.5), (0, y + 0.5)] for y in range(1, rows, 2)]
    look: Any = {"color": GREY, "alpha": 0.08, "lw": 0, "zorder": 0}
    ax.add_collection(PolyCollection(bands, transform=ax.get_yaxis_transform(), **look), False)
    ax.set_ylim(max(rows, 1) - 0.5, -0.5)
