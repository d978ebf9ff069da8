"""A table as a seaborn heatmap, with its numbers where they fit."""

from typing import Any

import pandas as pd
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colorbar import Colorbar

from cod_lib.plots.layout import LETTER, SMALLEST, font_size, name_ticks, size_in_points


def draw_cells(
    ax: Axes, values: pd.DataFrame, numbers: pd.DataFrame | None, bar: dict[str, Any], **look: Any
) -> Colorbar:
    """`numbers` has each cell's text, and `bar` the colour bar's options. NaN stays blank."""
    size = 0.0
    if numbers is not None:
        width, height = size_in_points(ax) * [0.85, 1] / values.shape[::-1]
        letters = max(map(len, numbers.to_numpy()[values.notna()]), default=1)
        size = min(0.85 * font_size("font.size"), width / (LETTER * letters + 0.5), height / 1.2)
    has_numbers = numbers is not None and size >= SMALLEST
    sns.heatmap(
        values.astype(float),
        annot=numbers if has_numbers else False,
        fmt="",
        annot_kws={"size": size, "in_layout": False},
        linewidths=0.5 if has_numbers else 0,
        linecolor=ax.get_facecolor(),
        rasterized=not has_numbers,
        xticklabels=False,
        yticklabels=False,
        cbar_kws={"aspect": 30, "pad": 0.02, **bar},
        ax=ax,
        **look,
    )
    name_ticks(ax.xaxis, values.columns, first=0.5)
    name_ticks(ax.yaxis, values.index, first=0.5)
    ax.grid(False)
    return ax.collections[-1].colorbar  # type: ignore[return-value]
