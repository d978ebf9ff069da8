"""The colours of all the figures, and their points and lines."""

from typing import Any

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import Colormap

GREY = "#888888"
# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
# Their yellow is too faint on white, so an indigo takes its place.
SAFE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#332288"]


def palette() -> list[Any]:
    return sns.color_palette()


def colour(number: int) -> Any:
    """One of the palette's colours. matplotlib would look up "C0" only after our style has gone."""
    return palette()[number % len(palette())]


def ink() -> Any:
    """Black, unless the reader's page is dark."""
    return mpl.rcParams["text.color"]


def light_to_dark() -> Colormap:
    """A colour map that survives printing in grey, unless the reader has chosen one."""
    if (chosen := mpl.rcParams["image.cmap"]) not in ("viridis", "rocket"):  # the two defaults
        return mpl.colormaps[chosen]
    if palette() == sns.color_palette(SAFE):
        return mpl.colormaps["YlGnBu"]
    return sns.blend_palette(["#f7f7f7", colour(0), "#1a1a1a"], as_cmap=True)


def draw_line(ax: Axes, x: Any, y: Any, **look: Any) -> None:
    """A line through these points in their order, which seaborn would sort and average."""
    sns.lineplot(x=np.asarray(x), y=np.asarray(y), estimator=None, sort=False, ax=ax, **look)


def draw_points(ax: Axes, x: Any, y: Any, /, **look: Any) -> None:
    """Points that are paired by position, where seaborn would pair them by index."""
    sns.scatterplot(x=np.asarray(x), y=np.asarray(y), ax=ax, **look)
