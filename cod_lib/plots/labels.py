"""Name points without covering other names or points."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from textalloc import allocate

_LINE: Any = {"arrowstyle": "-", "color": "black", "lw": 0.6, "ls": ":", "shrinkA": 0, "shrinkB": 4}
_BACKING = {"boxstyle": "square,pad=0", "fc": "white", "ec": "none", "alpha": 0.7}


def label_points(ax: Axes, points: pd.DataFrame, others: pd.DataFrame, size: float = 12) -> None:
    """Give each of `points` a free place, clear of `others` too. Call it once `ax` is laid out."""
    if points.empty:
        return
    spots, markers = points.to_numpy()[:, :2], others.to_numpy()[:, :2]
    options: Any = {"min_distance": 0.015, "max_distance": 0.3, "margin": 0.004, "textsize": size}
    options |= {"x_scatter": markers[:, 0], "y_scatter": markers[:, 1], "draw_lines": False}
    options["scatter_sizes"] = np.full(len(markers), 130)
    placed: Any = allocate(ax, spots[:, 0], spots[:, 1], list(map(str, points.index)), **options)[2]
    for text, spot in zip(placed, spots, strict=True):
        look = {"size": size, "ha": text.get_ha(), "va": text.get_va(), "in_layout": False}
        ax.annotate(
            text.get_text(), spot, text.get_position(), arrowprops=_LINE, bbox=_BACKING, **look
        )
        text.remove()
