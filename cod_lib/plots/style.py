"""The look and layout of all the figures. What the reader has set, as by `sns.set_theme`, leads."""

import math
import warnings
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib as mpl
import numpy as np
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.collections import PathCollection
from matplotlib.figure import Figure, SubFigure
from matplotlib.legend import Legend
from matplotlib.rcsetup import cycler
from matplotlib.text import Text
from matplotlib.ticker import MaxNLocator

from cod_lib.core import InputError, warn
from cod_lib.plots.marks import SAFE
from cod_lib.storage.figures import preview, render, unless_changed

FONT_SIZE = 12.0  # what the sizes of our figures are planned for

_COLOURS: dict[str, Any] = {"axes.prop_cycle": cycler(color=SAFE)}
_LOOK = {
    "axes.titlesize": "medium",
    "axes.titley": 1.0,  # or every drawing measures all the ticks again, to keep clear of them
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": [-6, 9],
    "legend.frameon": False,
    "figure.constrained_layout.w_pad": 0.1,
    "figure.constrained_layout.h_pad": 0.06,
    "image.interpolation_stage": "data",  # much quicker for the lesson's fine grids
}
_FALLBACKS = [
    *("DejaVu Sans", "STIXGeneral"),  # matplotlib brings these
    *("Noto Sans CJK JP", "Noto Sans CJK SC", "WenQuanYi Zen Hei", "Droid Sans Fallback"),  # Linux
    *("Noto Sans Devanagari", "Noto Sans Thai", "FreeSerif"),
    *("Arial Unicode MS", "Microsoft YaHei", "Malgun Gothic", "Nirmala UI"),  # macOS and Windows
]
_BOXES = "Last Resort High-Efficiency"  # from 3.11, matplotlib's stand-in for every missing letter

Plot = TypeVar("Plot", bound=Callable)
SMALLEST = 5.0  # the smallest type worth printing, in points
LETTER = 0.62  # about the width of a letter or digit, as a share of the type size
Drawn = Figure | Axes  # the new Figure, or the axes if `ax` was given


def styled(draw: Plot) -> Plot:
    """Apply our style while `draw` runs. The reader's own axes keep their look."""

    @wraps(draw)
    def with_style(*args: Any, **kwargs: Any) -> Any:
        ax, width = kwargs.get("ax"), kwargs.get("width")
        size = {"font.size": min(FONT_SIZE, max(7, 1.3 * width)) if width else FONT_SIZE}
        with unless_changed(_COLOURS if ax else _COLOURS | _LOOK | size), warnings.catch_warnings():
            # seaborn's uses of deprecated names are nothing that our reader could mend.
            warnings.filterwarnings("ignore", module="seaborn")
            mpl.rcParams["text.parse_math"] = False  # a name may hold dollar signs
            readers_axes = set(ax.figure.axes) - {ax} if ax else set()
            readers_words = {text.get_text() for text in ax.findobj(Text)} - {""} if ax else set()
            drawn = draw(*args, **kwargs)
            if not hasattr(drawn, "figure"):  # plotly's, which takes only our colours
                return drawn
            ours = [axes for axes in drawn.figure.axes if axes not in readers_axes]
            for axes in ours:
                for text in (axes.title, axes.xaxis.label, axes.yaxis.label):
                    text.set_wrap(True)
            texts = [text for part in (ours if ax else [drawn]) for text in part.findobj(Text)]
            texts = [text for text in texts if text.get_text() not in readers_words]
            for text in filter(Text.get_text, texts):
                text.set_parse_math(False)  # the reader's axes came with texts of their own
                if text.get_text().count("$") > 1:  # wrapping would still parse it as mathematics
                    text.set_wrap(False)
            add_fallback_fonts(texts)
        return drawn

    return cast("Plot", with_style)


def add_fallback_fonts(texts: Iterable[Text]) -> None:
    """matplotlib takes each letter from the first font that has it. Warn once if none does."""
    installed, lacking = font_manager.get_font_names(), list(filter(_lacks_letters, texts))
    for text in lacking:
        fonts = [name for name in [*_FALLBACKS, _BOXES] if name in installed]
        text.set_fontfamily([*text.get_fontfamily(), *fonts])
    if any(map(_lacks_letters, lacking)):
        warn(
            "PNG figures show boxes for some letters of these names. Add a font that has them to "
            "matplotlib's `font.family`, or install Noto Sans CJK and delete matplotlib's cache."
        )


def _lacks_letters(text: Text) -> bool:
    letters = {ord(c) for c in text.get_text() if c.isprintable() and not c.isascii()}
    for family in set(text.get_fontfamily()) - {_BOXES} if letters else ():
        path = font_manager.findfont(font_manager.FontProperties(family=[family]))
        letters -= font_manager.get_font(path).get_charmap().keys()
    return bool(letters)


class StyledFigure(Figure):
    """A figure that shows itself in a notebook without pyplot and its global state.

    With `width`, it keeps its shape but is that many inches wide.
    """

    def __init__(self, size: Sequence[float], title: str = "", width: float | None = None) -> None:
        if width is not None and not 0 < width < math.inf:
            raise InputError(f"width must be a number of inches above 0, not {width!r}.")
        scale = width / size[0] if width else max(1, mpl.rcParams["font.size"] / FONT_SIZE)
        super().__init__(figsize=(scale * size[0], scale * size[1]), layout="constrained")
        FigureCanvasAgg(self)  # or every text that is measured keeps a whole picture of its own
        self.first_size, self.type_scale = self.get_size_inches(), 1.0
        self.keys: dict[Any, Sequence[Any]] = {}  # our legends, and what each is made from
        self.lettering: Any = mpl.rcParams.find_all(r"^(font|legend|text)\.")
        if title:
            self.suptitle(title)

    def suptitle(self, t: str, **kwargs: Any) -> Text:
        return super().suptitle(t, **{"wrap": True, **kwargs})

    def set_size_inches(self, *args: Any, **kwargs: Any) -> None:
        """Resize it. On a smaller page, type and markers shrink too, as far as is legible."""
        before = self.get_size_inches()
        super().set_size_inches(*args, **kwargs)
        if np.array_equal(before, self.get_size_inches()):  # as when saving changes the dpi
            return
        least = min(1, 6.5 / self.lettering["font.size"])
        scale = float(np.clip(min(self.get_size_inches() / self.first_size), least, 1))
        for text in set(self.findobj(Text)):
            text.set_fontsize(float(text.get_fontsize()) * scale / self.type_scale)
        for points in self.findobj(PathCollection):
            points.set_sizes(points.get_sizes() * (scale / self.type_scale) ** 2)
        self.type_scale, keys, self.keys = scale, self.keys, {}
        with mpl.rc_context(self.lettering):
            for legend, handles in keys.items():  # a legend cannot change its number of columns
                if legend in legend.parent.get_children():
                    legend.remove()
                    add_fallback_fonts(legend_below(legend.parent, handles).get_texts())

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """With TrueType fonts, since publishers reject matplotlib's usual Type 3."""
        with unless_changed({"pdf.fonttype": 42, "ps.fonttype": 42}):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return preview(render(self, "png"))


def panels(
    ax: Any, size: Any, title: str = "", count: int = 1, rows: int = 1, width: float | None = None
) -> tuple[Any, ...]:
    """What a plot returns, which is `ax` or else a new figure, and then each of its panels.

    `size` is the figure's in inches, unless it is scaled to the reader's `width`.
    """
    if ax is None:
        sheet, columns = StyledFigure(size, title, width), math.ceil(count / rows)
        return sheet, *(sheet.add_subplot(rows, columns, n + 1) for n in range(count))
    if count > 1:
        raise InputError("These data fill several panels, and ax is one. Give less, or no ax.")
    if title:
        ax.set_title(title)
    return ax, ax


def size_in_points(drawn: Drawn | SubFigure) -> np.ndarray:
    return np.array(drawn.bbox.size) * 72 / drawn.figure.dpi


def font_size(setting: Any) -> float:
    """The size in points that one of matplotlib's settings asks for."""
    return font_manager.FontProperties(size=mpl.rcParams[setting]).get_size()


def legend_below(drawn: Drawn, handles: Sequence[Any]) -> Legend:
    """Under a figure or under axes, in as many columns as fit, and smaller if it is still tall."""
    names, (width, height) = [handle.get_label() for handle in handles], size_in_points(drawn)
    usual = font_size("legend.fontsize") * getattr(drawn.figure, "type_scale", 1)
    for size in np.linspace(usual, min(usual, 6), 8):
        shapes = [math.ceil(len(names) / rows) for rows in range(1, len(names) + 1)]
        columns = next((n for n in shapes if size * _legend_ems(names, n) <= width), 1)
        if 1.5 * size * math.ceil(len(names) / columns) <= 0.22 * height:
            break
    place: Any = {"loc": "outside lower center"}
    if isinstance(drawn, Axes):  # clear of the ticks and the axis's label
        pad = (2.6 * drawn.xaxis.label.get_fontproperties().get_size() + 10) / size
        place = {"loc": "upper center", "bbox_to_anchor": (0.5, 0), "borderaxespad": pad}
    look: Any = {"ncols": columns, "fontsize": size, "markerscale": min(1, size / FONT_SIZE)}
    look |= {"handletextpad": 0.5, "columnspacing": 1.0, "labelspacing": 0.35, "frameon": False}
    legend = drawn.legend(handles, [" "] * len(names), **look, **place)
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set_text(name)  # set here, as a legend drops labels that begin with an underscore
    if isinstance(drawn.figure, StyledFigure):
        drawn.figure.keys[legend] = handles
    return legend


def _legend_ems(names: list[str], columns: int) -> float:
    parts = np.array_split(list(map(len, names)), columns)
    return sum(0.9 * LETTER * part.max() + 3.5 for part in parts)


def whole_ticks(axis: Axis) -> None:
    axis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
