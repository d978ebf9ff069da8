"""What all the figures share: type sizes, colours, and how they become files."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.legend import Legend
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from cod_lib.core.errors import InputError
from cod_lib.experiment.catalogue import FAMILIES
from cod_lib.experiment.storage.figures import preview, render, unless_changed
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better, metric_label
from cod_lib.plots.text import LETTER, SMALLEST, find_fonts, rescale, tidy

# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
# Their yellow is too faint on white, so an indigo takes its place.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PINK, SKY, INDIGO, BLACK, GREY = "#CC79A7", "#56B4E9", "#332288", "#000000", "#888888"
COLOURS = [BLUE, ORANGE, GREEN, RED, PINK, SKY, BLACK, INDIGO]

# A shape as well as a colour, so that families survive greyscale.
_FAMILY_LOOKS = dict(zip(FAMILIES, zip(COLOURS, "^soDvPX>", strict=True), strict=False))

# These give way to whatever the reader has changed. Every type size is relative to font.size.
_COLOURING = {"axes.prop_cycle": cycler(color=COLOURS[:7]), "image.cmap": "YlGnBu"}
_LOOK = {
    "font.size": 12.0,
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # or every drawing measures all the ticks again, to keep clear of them
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.08,
    "image.interpolation_stage": "data",  # much quicker for the lesson's fine grids
}

_FEW_PANELS = 3


Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Drawn = Figure | Axes  # the new Figure, or the axes if `ax` was given


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Apply our style while `draw` runs. The reader's own axes keep their look."""

    @wraps(draw)
    def with_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        ax: Any = kwargs.get("ax")
        with unless_changed(_COLOURING if ax else _COLOURING | _LOOK):
            mpl.rcParams["text.parse_math"] = False  # a name may hold dollar signs
            readers_axes = set(ax.figure.axes) - {ax} if ax else set()
            readers_words = {text.get_text() for text in ax.findobj(Text)} - {""} if ax else set()
            drawn: Any = draw(*args, **kwargs)
            ours = [axes for axes in drawn.figure.axes if axes not in readers_axes]
            for axes in ours:
                tidy(axes)
            texts = [text for part in (ours if ax else [drawn]) for text in part.findobj(Text)]
            texts = [text for text in texts if text.get_text() not in readers_words]
            for text in filter(Text.get_text, texts):
                text.set_parse_math(False)  # the reader's axes came with texts of their own
                if text.get_text().count("$") > 1:  # wrapping would still parse it as mathematics
                    text.set_wrap(False)
            find_fonts(texts)
        return drawn

    return with_style


class StyledFigure(Figure):
    """A figure that shows itself in a notebook without pyplot and its global state."""

    def __init__(self, width: float, height: float, title: str = "") -> None:
        scale = max(1, mpl.rcParams["font.size"] / 12)
        super().__init__(figsize=(scale * width, scale * height), layout="constrained")
        FigureCanvasAgg(self)  # or every text that is measured keeps a whole picture of its own
        self.natural_size, self.type_scale = self.get_size_inches(), 1.0
        self.keys: dict[Any, Sequence[Any]] = {}  # our legends, and what each is made from
        self.lettering: Any = mpl.rcParams.find_all(r"^(font|legend|text)\.")
        if title:
            self.suptitle(title)

    def suptitle(self, t: str, **kwargs: Any) -> Text:
        return super().suptitle(t, **{"wrap": True, **kwargs})

    def set_size_inches(self, *args: Any, **kwargs: Any) -> None:
        before = self.get_size_inches()
        super().set_size_inches(*args, **kwargs)
        if np.array_equal(before, self.get_size_inches()):  # as when saving changes the dpi
            return
        if len(self.axes) > _FEW_PANELS:  # they cannot all keep their type on a smaller sheet
            scale = float(np.clip(min(self.get_size_inches() / self.natural_size), 0.4, 1))
            for ax in self.axes:
                rescale(ax, scale / self.type_scale)
            self.type_scale = scale
        keys, self.keys = self.keys, {}
        with mpl.rc_context(self.lettering):
            for legend, handles in keys.items():  # a legend cannot change its number of columns
                if legend in legend.parent.get_children():
                    legend.remove()
                    find_fonts(legend_below(legend.parent, handles).get_texts())

    def _repr_png_(self) -> bytes:
        return preview(render(self, "png"))


def panel(ax: Axes | None, width: float, height: float, title: str = "") -> tuple[Drawn, Axes]:
    """What a plot of one panel returns, and the axes that it draws on."""
    if ax is None:
        sheet = StyledFigure(width, height, title)
        return sheet, sheet.subplots()
    if title:
        ax.set_title(title)
    return ax, ax


def panels(
    ax: Axes | None, shape: tuple[int, int], width: float, height: float, title: str = ""
) -> tuple[Drawn, np.ndarray]:
    """As `panel`, for a plot whose data decide how many panels it has."""
    if shape == (1, 1):
        drawn, ax = panel(ax, width, height, title)
        return drawn, np.array([[ax]])
    if ax:
        raise InputError("These data fill several panels, and ax is one. Give less, or no ax.")
    sheet = StyledFigure(width, height, title)
    return sheet, sheet.subplots(*shape, squeeze=False)


def legend_below(drawn: Drawn, handles: Sequence[Any]) -> Legend:
    """Under a sheet or under axes, in as many columns as fit, and smaller if it is still tall."""
    names = [handle.get_label() for handle in handles]
    width, height = np.array(drawn.bbox.size) * 72 / drawn.figure.dpi
    usual = FontProperties(size=mpl.rcParams["legend.fontsize"]).get_size()
    for size in np.linspace(usual, SMALLEST, 8):
        shapes = [math.ceil(len(names) / rows) for rows in range(1, len(names) + 1)]
        columns = next((n for n in shapes if size * _legend_ems(names, n) <= width), 1)
        if 1.6 * size * math.ceil(len(names) / columns) <= 0.4 * height:
            break
    place: Any = {"loc": "outside lower center"}
    if isinstance(drawn, Axes):  # clear of the ticks and the axis's label
        pad = (2.6 * drawn.xaxis.label.get_fontproperties().get_size() + 14) / size
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": pad}
    look = {"ncols": columns, "fontsize": size, "handlelength": 2.5, "columnspacing": 1.2}
    legend = drawn.legend(handles, [" "] * len(names), **look, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # set here, as a legend drops labels that begin with an underscore
    if isinstance(drawn.figure, StyledFigure):
        drawn.figure.keys[legend] = handles
    return legend


def _legend_ems(names: list[str], columns: int) -> float:
    parts = np.array_split(list(map(len, names)), columns)
    return sum(0.9 * LETTER * part.max() + 4.5 for part in parts)


def family_look(family: str | None) -> dict[str, Any]:
    colour, marker = _FAMILY_LOOKS.get(family or "", (GREY, "h"))
    return {"color": colour, "marker": marker}


def palette() -> list[Any]:
    return mpl.rcParams["axes.prop_cycle"].by_key().get("color", COLOURS)


def ink() -> Any:
    """Black, unless the reader's page is dark."""
    return mpl.rcParams["text.color"]


def inches_for(names: Iterable[Any]) -> float:
    """About the room that the longest of these tick labels takes."""
    return 0.1 * max((len(str(name)) for name in names), default=0)


def diagonal(ax: Axes, most: float) -> None:
    """Give both axes one scale from 0 to `most`, and draw where they are equal."""
    limits = (0, 1.05 * most if most > 0 else 1)
    ax.axline((0, 0), (limits[1], limits[1]), color=GREY, linewidth=1, zorder=0)
    ax.set(xlim=limits, ylim=limits, aspect=1)


def metric_name(metric: str, capital: bool = True, target: str = "") -> str:
    words = metric_label(metric)
    name = words[:1].upper() + words[1:] if capital else words
    has_unit = metric in KNOWN_METRICS and KNOWN_METRICS[metric].in_target_units
    return f"{name} ({target})" if target and has_unit else name


def metric_title(metric: str, target: str = "", between: str = ", ") -> str:
    hint = "" if higher_is_better(metric) else f"{between}lower is better"
    return metric_name(metric, target=target) + hint
