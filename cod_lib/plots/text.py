"""Text that stays readable. Its room is known only when it is drawn, so that is when it adapts."""

import math
from collections.abc import Callable, Iterable, Sequence
from functools import cache, partial
from typing import Any

import numpy as np
from matplotlib import font_manager
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.text import Text
from matplotlib.ticker import AutoLocator, Formatter, ScalarFormatter

from cod_lib.core.errors import warn

SMALLEST = 5.0  # the smallest type worth printing, in points
LETTER = 0.62  # about the width of a letter or digit, as a share of the type size
_BOXES = "Last Resort High-Efficiency"  # matplotlib's stand-in for every missing letter


class BeforeDrawing(Artist):
    """Calls `adjust` each time that its axes are drawn, once they have their place."""

    zorder = -math.inf

    def __init__(self, adjust: Callable[[], None]) -> None:
        super().__init__()
        self.adjust = adjust
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        self.adjust()


def room(axis: Any) -> float:
    """The length of an axis, in points."""
    return axis.axes.bbox.size[int(axis.axis_name == "y")] * 72 / axis.axes.figure.dpi


def shrink(text: Any, most: float) -> None:
    """Keep the type within `most` points, and go back to the size asked for when there is room."""
    if text.get_size() != getattr(text, "_size_given", None):
        text._size_asked = text.get_size()
    text._size_given = min(text._size_asked, max(SMALLEST, np.floor(2 * most) / 2))
    if text._size_given != text.get_size():
        text.set_size(text._size_given)


def rescale(ax: Axes, factor: float) -> None:
    ticks = [*ax.xaxis.majorTicks, *ax.yaxis.majorTicks]  # with those that are not now in use
    text: Any
    for text in {*ax.findobj(Text), *(tick.label1 for tick in ticks)}:
        shrink(text, math.inf)
        text.set_size(factor * text.get_size())


def name_ticks(axis: Axis, names: Iterable[Any]) -> None:
    """Name the rows or columns 0, 1, 2..., with the first row at the top."""
    names = list(map(str, names))
    axis.set_ticks(range(len(names)))
    axis.set_major_formatter(_Names(names))
    axis.set_tick_params(length=0)
    if axis is axis.axes.yaxis:
        axis.axes.set_ylim(max(len(names), 1) - 0.5, -0.5)
    else:
        axis.set_tick_params(rotation=90)
    for tick, name in zip(axis.get_major_ticks(), names, strict=False):
        tick.label1.set_text(name)


class _Names(Formatter):
    """Crowded names get smaller, and then fewer."""

    axis: Any

    def __init__(self, names: list[str]) -> None:
        self.names, self.note = names, ""
        self.lines = max((name.count("\n") + 1 for name in names), default=1)
        self.letters = max([1, *(len(line) for name in names for line in name.splitlines())])

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.names[round(x)] if 0 <= round(x) < len(self.names) else ""

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        pitch = room(self.axis) / np.ptp(self.axis.get_view_interval()) / (1.2 * self.lines)
        page = self.axis.axes.figure
        across = page.bbox.size[int(self.axis.axis_name == "x")] * 72 / page.dpi
        for tick in self.axis.get_major_ticks(len(values)):
            shrink(tick.label1, min(pitch, 0.4 * across / (LETTER * self.letters)))
        step = math.ceil(SMALLEST / pitch)
        if self.axis.get_label_text() == self.note:  # unless the reader has put a label there
            self.note = f"One name in {step} is shown" if step > 1 else ""
            self.axis.label.set_text(self.note)
        return ["" if round(x) % step else self(x) for x in values]


class _PlainNumbers(Formatter):
    """25,600, with no power of ten or offset in a corner."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self.format_ticks([x])[0]

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        ticks = np.asarray(values, dtype=float)
        slack = (np.ptp(ticks) or abs(ticks[0])) / 1e4 if len(ticks) else 0
        enough = (n for n in range(30) if (np.abs(ticks.round(n) - ticks) <= slack).all())
        decimals = next(enough, 30)
        return [self.fix_minus(f"{tick:z,.{decimals}f}") for tick in ticks]


class _RoomyTicks(AutoLocator):
    """As many ticks as there is room for, however long their numbers are."""

    axis: Any

    def __call__(self) -> Any:
        size = self.axis.majorTicks[0].label1.get_size()
        for bins in range(int(np.clip(room(self.axis) / (3 * size), 1, 9)), 0, -1):
            self.set_params(nbins=bins, min_n_ticks=min(bins, 2))
            ticks = super().__call__()
            if self.axis.axis_name == "y" or len(ticks) < 2:
                break
            letters = max(map(len, self.axis.get_major_formatter().format_ticks(ticks)))
            pitch = room(self.axis) * (ticks[1] - ticks[0]) / np.ptp(self.axis.get_view_interval())
            if pitch > (letters + 1) * LETTER * size:
                break
        if self.axis.axis_name == "x" and self.axis.axes.get_adjustable() == "datalim":
            # Such limits move after the layout, which then has left no room beyond the edge.
            low, high = self.axis.get_view_interval()
            return ticks[ticks < high - (high - low) * size / room(self.axis)]
        return ticks


def whole_ticks(axis: Axis) -> None:
    locator = _RoomyTicks()
    locator.set_params(integer=True)
    axis.set_major_locator(locator)


def tidy(ax: Axes) -> None:
    """Write numbers plainly, and wrap titles at the edge of their own panel."""
    for axis in (ax.xaxis, ax.yaxis):
        if type(axis.get_major_formatter()) is ScalarFormatter:
            axis.set_major_formatter(_PlainNumbers())
        if type(axis.get_major_locator()) is AutoLocator:
            axis.set_major_locator(_RoomyTicks())
    text: Any
    for text, side in [(ax.title, 0), (ax.xaxis.label, 0), (ax.yaxis.label, 1)]:
        text.set_wrap(True)
        text._get_wrap_line_width = partial(_side, ax, side)  # matplotlib wraps at the page's edge


def _side(ax: Axes, side: int) -> float:
    return max(ax.bbox.size[side], ax.figure.dpi)


def find_fonts(texts: Iterable[Text]) -> None:
    """Add installed fonts for the letters that a text's own font lacks, or warn once."""
    has_boxes = False
    for text in texts:
        if not text.get_text().isascii():
            own = _letters(font_manager.findfont(text.get_fontproperties()))
            lacking = {ord(c) for c in text.get_text() if c.isprintable()} - own
            fonts = {_font_with(letter) for letter in lacking}
            has_boxes |= _BOXES in fonts
            text.set_fontfamily([*text.get_fontfamily(), *sorted(fonts, key=_boxes_last)])
    if has_boxes:
        warn(
            "No installed font has all the letters of these names, so PNG figures show boxes for "
            "some. Install one that does, such as Noto Sans CJK, and delete matplotlib's cache."
        )


def _boxes_last(name: str) -> tuple[bool, bool, str]:
    return name == _BOXES, "Sans" not in name, name


@cache
def _font_with(letter: int) -> str:
    for name in sorted(font_manager.get_font_names(), key=_boxes_last):
        faces = [face for face in font_manager.fontManager.ttflist if face.name == name]
        regular = min(faces, key=lambda face: (face.style != "normal", abs(int(face.weight) - 400)))
        if letter in _letters(regular.fname):
            return name
    return _BOXES


@cache
def _letters(path: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(path).get_charmap())
