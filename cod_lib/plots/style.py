"""The look of all the figures. Whatever the reader has set, as by `sns.set_theme`, comes first."""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from functools import wraps
from typing import Any, ParamSpec, TypeVar

import matplotlib as mpl
import numpy as np
import seaborn as sns
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.rcsetup import cycler
from matplotlib.text import Text

from cod_lib.algorithms import FAMILIES
from cod_lib.measures.metrics import KNOWN_METRICS, higher_is_better, metric_label
from cod_lib.plots.fonts import find_fonts
from cod_lib.storage.figures import unless_changed

GREY = "#888888"
FONT_SIZE = 12.0  # what the sizes of our figures are planned for

# Okabe and Ito's colours, which stay apart under the common forms of colour blindness.
# Their yellow is too faint on white, so an indigo takes its place.
_SAFE = ["#0072B2", "#E69F00", "#009E73", "#D55E00", "#CC79A7", "#56B4E9", "#000000", "#332288"]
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

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def styled(draw: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Apply our style while `draw` runs. The reader's own axes keep their look."""

    @wraps(draw)
    def with_style(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        ax: Any = kwargs.get("ax")
        width: Any = kwargs.get("width")
        size = {"font.size": min(FONT_SIZE, max(7, 1.3 * width)) if width else FONT_SIZE}
        with our_colours(), unless_changed({} if ax else _LOOK | size), warnings.catch_warnings():
            # seaborn's uses of deprecated names are nothing that our reader could mend.
            warnings.filterwarnings("ignore", module="seaborn")
            mpl.rcParams["text.parse_math"] = False  # a name may hold dollar signs
            readers_axes = set(ax.figure.axes) - {ax} if ax else set()
            readers_words = {text.get_text() for text in ax.findobj(Text)} - {""} if ax else set()
            drawn: Any = draw(*args, **kwargs)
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
            find_fonts(texts)
        return drawn

    return with_style


def our_colours() -> AbstractContextManager:
    return unless_changed({"axes.prop_cycle": cycler(color=_SAFE)})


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


def family_look(family: str | None) -> dict[str, Any]:
    """A shape as well as a colour, so that families can be told apart in grey."""
    if family not in FAMILIES:
        return {"color": GREY, "marker": "h"}
    number = FAMILIES.index(family)
    return {"color": colour(number), "marker": "^soDvPX>"[number]}


def draw_line(ax: Axes, x: Any, y: Any, **look: Any) -> None:
    """A line through these points in their order, which seaborn would sort and average."""
    sns.lineplot(x=np.asarray(x), y=np.asarray(y), estimator=None, sort=False, ax=ax, **look)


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
