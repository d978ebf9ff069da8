"""Find fonts for names in scripts that the figure's own font lacks."""

from collections.abc import Iterable
from functools import cache

from matplotlib import font_manager
from matplotlib.text import Text

from cod_lib.core.errors import warn

_BOXES = "Last Resort High-Efficiency"  # from 3.11, matplotlib's stand-in for every missing letter


def find_fonts(texts: Iterable[Text]) -> None:
    """Add installed fonts for the letters that a text's own font lacks, or warn once."""
    has_boxes = False
    for text in texts:
        if not text.get_text().isascii():
            own = _letters(font_manager.findfont(text.get_fontproperties()))
            lacking = {ord(c) for c in text.get_text() if c.isprintable()} - own
            fonts = {_font_with(letter) for letter in lacking}
            has_boxes |= _BOXES in fonts
            fonts &= set(font_manager.get_font_names())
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
