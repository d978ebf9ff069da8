"""The look of all the figures. Whatever the reader has set, as by `sns.set_theme`, comes first."""

import warnings
from collections.abc import Callable, Iterable
from functools import wraps
from typing import Any, TypeVar, cast

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from cod_lib.core.errors import warn
from cod_lib.storage.figures import unless_changed

GREY = "#888888"
FONT_SIZE = 12.0  # what the sizes of our figures are planned for

# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
# Their yellow is too faint on white, so an indigo takes its place.
_SAFE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#332288"]
_COLOURS: dict[str, Any] = {"axes.prop_cycle": cycler(color=_SAFE)}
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
    if palette() == sns.color_palette(_SAFE):
        return mpl.colormaps["YlGnBu"]
    return sns.blend_palette(["#f7f7f7", colour(0), "#1a1a1a"], as_cmap=True)


def draw_line(ax: Axes, x: Any, y: Any, **look: Any) -> None:
    """A line through these points in their order, which seaborn would sort and average."""
    sns.lineplot(x=np.asarray(x), y=np.asarray(y), estimator=None, sort=False, ax=ax, **look)


def draw_points(ax: Axes, x: Any, y: Any, /, **look: Any) -> None:
    """Points that are paired by position, where seaborn would pair them by index."""
    sns.scatterplot(x=np.asarray(x), y=np.asarray(y), ax=ax, **look)
