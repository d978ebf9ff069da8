"""Figures as the bytes of PNG and SVG files."""

import io
import math
from contextlib import AbstractContextManager
from typing import Any

import matplotlib as mpl
from matplotlib.figure import Figure
from PIL import Image

from cod_lib.storage.files import safe_name

_FORMATS: dict[str, Any] = {
    "svg": {"metadata": {"Date": None}},
    "png": {"pil_kwargs": {"compress_level": 3}},
}
_MOST_PIXELS, _LONGEST_SIDE = 12e6, 30_000  # reached only with hundreds of models

_SVG_SETTINGS = {
    "svg.fonttype": "none",  # text stays text, so it can be searched and edited
    "svg.hashsalt": "cod",  # equal figures give equal files
}


def unless_changed(settings: Any) -> AbstractContextManager:
    """A context with these matplotlib settings, but for any that the user has changed."""
    return mpl.rc_context(
        {k: v for k, v in settings.items() if mpl.rcParams[k] == mpl.rcParamsDefault[k]}
    )


def render(figure: Figure, kind: str) -> bytes:
    buffer, size, engine = io.BytesIO(), figure.get_size_inches(), figure.get_layout_engine()
    dpi = min(130, math.sqrt(_MOST_PIXELS / size.prod()), _LONGEST_SIDE / size.max())
    no_layout: Any = {"figure.autolayout": False, "figure.constrained_layout.use": False}
    with unless_changed(_SVG_SETTINGS), mpl.rc_context(no_layout):
        # Laying out is half the cost of drawing, so an SVG takes over its PNG's layout.
        needs_layout, own_dpi = kind == "png" or figure.stale, figure.dpi
        try:
            figure.dpi = dpi  # so that text is measured once, for laying out and for drawing
            if engine and needs_layout:
                engine.execute(figure)
            figure.set_layout_engine(None)
            figure.savefig(buffer, format=kind, dpi=dpi, **_FORMATS.get(kind, {}))
        finally:
            figure.dpi = own_dpi
            figure.set_layout_engine(engine)
    figure.stale = False
    return buffer.getvalue()


def preview(png: bytes) -> bytes:
    """A smaller copy, for a notebook."""
    image, buffer = Image.open(io.BytesIO(png)).convert("RGB"), io.BytesIO()
    image = image.resize((image.width * 3 // 5, image.height * 3 // 5), Image.Resampling.HAMMING)
    image.quantize(256, Image.Quantize.FASTOCTREE, dither=Image.Dither.NONE).save(buffer, "png")
    return buffer.getvalue()


# No button that links out or would upload the user's chart, and the wheel scrolls the page.
PLOTLY_CONFIG = {
    "displaylogo": False,
    "showSendToCloud": False,
    "responsive": True,
    "scrollZoom": False,
}


def figure_files(name: str, figure: Figure) -> dict[str, bytes]:
    return {f"figures/{safe_name(name)}.{kind}": render(figure, kind) for kind in ("png", "svg")}
