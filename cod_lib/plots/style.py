"""What all the figures share: type sizes, colours, and how they become files."""

import io
import math
from collections.abc import Callable
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from PIL import Image

from cod_lib.catalogue import FAMILIES

# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
# Their yellow is too faint on white, so an indigo takes its place.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, INDIGO, BLACK, GREY = "#CC79A7", "#56B4E9", "#332288", "#000000", "#888888"
COLOURS = [BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK, INDIGO]

# A shape as well as a colour, so that families survive greyscale.
_FAMILY_LOOKS = dict(zip(FAMILIES, zip(COLOURS, "^soDvPX>", strict=True), strict=False))

_STYLE: Any = {
    **sns.axes_style("ticks"),
    **sns.plotting_context("notebook", font_scale=1.1),
    "font.sans-serif": ["DejaVu Sans"],  # ships with matplotlib, so it is the same everywhere
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.titlesize": 16,
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.08,
    "image.interpolation_stage": "data",  # much quicker for the lesson's fine grids
    "svg.fonttype": "none",  # text stays text, so it can be searched and edited
    "svg.hashsalt": "cod",  # equal figures give equal files
    "text.parse_math": False,  # a name may hold dollar signs
}

_MOST_PIXELS, _LONGEST_SIDE = 12e6, 30_000  # reached only with hundreds of models

_SPELLINGS = {
    "f_score": "F-score",
    "auc": "AUC",
    "mae": "MAE",
    "mse": "MSE",
    "rmse": "RMSE",
    "r2": "R²",
}

Arguments = ParamSpec("Arguments")
Drawn = TypeVar("Drawn")


def styled(draw: Callable[Arguments, Drawn]) -> Callable[Arguments, Drawn]:
    """Apply our style while `draw` runs, and leave the user's own settings alone."""

    @wraps(draw)
    def with_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Drawn:
        with mpl.rc_context(_STYLE):
            return draw(*args, **kwargs)

    return with_style


class Sheet(Figure):
    """A figure that shows itself in a notebook without pyplot and its global state."""

    def __init__(self, width: float, height: float, title: str = "") -> None:
        super().__init__(figsize=(width, height), layout="constrained")
        FigureCanvasAgg(self)  # or every text that is measured keeps a whole picture of its own
        if title:
            self.suptitle(title)

    def freeze(self) -> None:
        """Lay the panels out for good, so that labels can be placed on them."""
        self.draw_without_rendering()
        self.set_layout_engine("none")

    def _repr_png_(self) -> bytes:
        return preview(render(self, "png"))


@styled
def render(figure: Figure, kind: str) -> bytes:
    buffer = io.BytesIO()
    size = figure.get_size_inches()
    dpi = min(130, math.sqrt(_MOST_PIXELS / size.prod()), _LONGEST_SIDE / size.max())
    figure.savefig(buffer, format=kind, dpi=dpi, metadata={"Date": None} if kind == "svg" else {})
    # Laying out is half the cost of drawing, and once is enough.
    figure.set_layout_engine("none")
    return buffer.getvalue()


def preview(png: bytes) -> bytes:
    """A smaller copy, for a notebook."""
    image, buffer = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    image = image.resize((image.width * 3 // 5, image.height * 3 // 5), Image.Resampling.LANCZOS)
    image.quantize(128, dither=Image.Dither.NONE).save(buffer, "png")
    return buffer.getvalue()


def family_look(family: str | None) -> dict[str, Any]:
    colour, marker = _FAMILY_LOOKS.get(family or "", (GREY, "h"))
    return {"color": colour, "marker": marker}


def inches_for(names: Any) -> float:
    """About the room that the longest of these tick labels takes."""
    return 0.1 * max(len(str(name)) for name in names)


def diagonal(ax: Axes, most: float) -> None:
    """Give both axes one scale from 0 to `most`, and draw where they are equal."""
    limits = (0, 1.05 * max(most, 1))
    ax.axline((0, 0), slope=1, color=GREY, linewidth=1, zorder=0)
    ax.set(xlim=limits, ylim=limits, aspect=1)


def metric_name(metric: str, capital: bool = True) -> str:
    words = metric.replace("_", " ")
    return _SPELLINGS.get(metric, words.capitalize() if capital else words)
