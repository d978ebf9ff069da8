"""A table as coloured cells, with its numbers where they fit."""

from functools import cache, partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import QuadMesh
from matplotlib.font_manager import FontProperties
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from cod_lib.plots.text import LETTER, SMALLEST, BeforeDrawing, name_ticks, room, shrink


class _Number(Text):
    """Centred on its cell, without the general layout, which is most of a heatmap's time."""

    def __init__(self, *place_and_text: Any, **look: Any) -> None:
        super().__init__(*place_and_text, ha="center", va="center", in_layout=False, **look)

    def draw(self, renderer: Any) -> None:
        if not self.get_visible():
            return
        text, font = self.get_text(), self.get_fontproperties()
        x, y = self.get_transform().transform(self.get_position())
        size = renderer.points_to_pixels(font.get_size())
        x, y = x - size * _ems(text, font.get_family()[0]) / 2, y - 0.36 * size
        y = renderer.get_canvas_width_height()[1] - y if renderer.flipy() else y
        pen = renderer.new_gc()
        pen.set_foreground(self.get_color())
        renderer.draw_text(pen, x, y, text, font, 0)
        pen.restore()


@cache
def _ems(text: str, family: str) -> float:
    font = FontProperties(family=[family], size=100)
    return text_to_path.get_text_width_height_descent(text, font, ismath=False)[0] / 100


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
        words, look = numbers.to_numpy(), {"size": "small", "transform": ax.transData}
        places = np.argwhere(values.notna())
        texts = [ax.add_artist(_Number(x, y, words[y, x], **look)) for y, x in places]
        ax.add_artist(BeforeDrawing(partial(_fit_numbers, ax, cells, texts)))
    return cells


def _fit_numbers(ax: Axes, cells: Any, texts: list[Any]) -> None:
    letters = max((len(text.get_text()) for text in texts), default=1)
    width, height = np.array([room(ax.xaxis), room(ax.yaxis)]) / np.abs(ax.viewLim.size)
    most = min(width / (LETTER * letters + 0.4), height / 1.2)
    is_dark = cells.to_rgba(cells.get_array())[..., :3] @ [0.3, 0.59, 0.11] < 0.55
    for text in texts:
        x, y = text.get_position()
        shrink(text, most)
        text.set_visible(most >= SMALLEST and ax.viewLim.contains(x, y))
        text.set_color("white" if is_dark[int(y), int(x)] else "black")
