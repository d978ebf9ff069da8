"""A table as coloured cells, with its numbers where they fit."""

from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.text import Text

from cod_lib.plots.text import LETTER, SMALLEST, BeforeDrawing, name_ticks, room, shrink


def draw_cells(
    ax: Axes, values: pd.DataFrame, numbers: pd.DataFrame | None, **look: Any
) -> QuadMesh:
    """`numbers` has each cell's text. A cell whose value is NaN stays blank."""
    rows, columns = values.shape
    cells = ax.pcolormesh(
        np.arange(columns + 1) - 0.5,
        np.arange(rows + 1) - 0.5,
        values.to_numpy(float),
        edgecolors="none" if numbers is None else ax.get_facecolor(),
        linewidth=0.5,
        rasterized=numbers is None,
        **look,
    )
    name_ticks(ax.xaxis, values.columns)
    name_ticks(ax.yaxis, values.index)
    ax.spines[:].set_visible(False)
    ax.grid(False)
    if numbers is not None:
        words, place = numbers.to_numpy(), {"ha": "center", "va": "center", "in_layout": False}
        texts = [
            ax.text(x, y, words[y, x], None, size="small", **place)
            for y, x in np.argwhere(values.notna())
        ]
        ax.add_artist(BeforeDrawing(partial(_fit_numbers, ax, cells, texts)))
    return cells


def _fit_numbers(ax: Axes, cells: Any, texts: list[Text]) -> None:
    letters = max((len(text.get_text()) for text in texts), default=1)
    width, height = np.array([room(ax.xaxis), room(ax.yaxis)]) / np.abs(ax.viewLim.size)
    most = min(width / (LETTER * letters + 0.4), height / 1.2)
    is_dark = cells.to_rgba(cells.get_array())[..., :3] @ [0.3, 0.59, 0.11] < 0.55
    for text in texts:
        x, y = text.get_position()
        shrink(text, most)
        text.set_visible(most >= SMALLEST and ax.viewLim.contains(x, y))
        text.set_color("white" if is_dark[int(y), int(x)] else "black")
