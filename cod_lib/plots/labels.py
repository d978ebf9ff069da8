"""Name points without covering other names or points.

textalloc sends labels far off, or leaves them beside the wrong point.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.text import Annotation, Text

from cod_lib.plots.layout import font_size, size_in_points

_ANGLES = np.radians([0, 180, 90, 270, 35, 145, 325, 215, 60, 120, 300, 240, 15, 165, 345, 195])
_GAPS = np.array([0.15, 0.8, 1.5, 2.4, 3.6, 5, 7])  # from a marker to its label, in type sizes
_MOST_NAMES = 100
_ALONG = np.linspace(0, 1, 16)[:, None]  # where a leader is checked for what it crosses


class BeforeDrawing(Artist):
    """Calls `adjust` each time that its axes are drawn, once they have their place."""

    zorder = -np.inf

    def __init__(self, adjust: Callable[[], None]) -> None:
        super().__init__()
        self.adjust = adjust
        self.set_in_layout(False)

    def draw(self, renderer: Any) -> None:
        self.adjust()


def label_points(ax: Axes, points: pd.DataFrame, others: pd.DataFrame, first: Any = None) -> None:
    """Whenever `ax` is drawn, give each of `points` the nearest free place, clear of `others`.

    A name that had to move away gets a thin grey line. One with no place is left out, and counted.
    The name `first` has the first choice.
    """
    spots, markers = points.to_numpy(float), others.to_numpy(float)
    order = sorted(_most_isolated(spots, markers), key=lambda row: points.index[row] != first)
    letters = sum(len(str(name)) + 2 for name in points.index[order[:_MOST_NAMES]])
    roomy = np.sqrt(size_in_points(ax).prod() / max(letters, 1) / 9)
    look: Any = {"ha": "center", "va": "center", "in_layout": False, "zorder": 4}
    look["size"] = min(font_size("font.size"), max(roomy, min(8, size_in_points(ax)[0] / 32), 6))
    look["bbox"] = {"boxstyle": "square,pad=0", "fc": ax.get_facecolor(), "lw": 0, "alpha": 0.7}
    labels = [
        ax.annotate(
            str(points.index[row]), tuple(spots[row]), (0, 0), textcoords="offset points", **look
        )
        for row in order[:_MOST_NAMES]
    ]
    leaders = LineCollection([], zorder=2, color="#555555", linewidth=0.5)
    ax.add_collection(leaders, autolim=False)
    note = ax.text(0.01, 0.01, "", transform=ax.transAxes, size=look["size"], style="italic")
    note.set(in_layout=False, va="bottom")
    ax.add_artist(BeforeDrawing(partial(_arrange, ax, labels, len(points), markers, leaders, note)))


def _most_isolated(spots: np.ndarray, markers: np.ndarray) -> np.ndarray:
    """The rows of the spots, those farthest from others first."""
    gaps = np.sort(np.linalg.norm(spots[:, None] - markers, axis=2), axis=1)
    return np.argsort(-gaps[:, :4].sum(axis=1), kind="stable")


def _arrange(
    ax: Axes,
    labels: list[Annotation],
    total: int,
    markers: np.ndarray,
    leaders: LineCollection,
    note: Text,
) -> None:
    per_pixel: Any = 72 / ax.figure.dpi
    frame, markers = ax.bbox.extents * per_pixel, ax.transData.transform(markers) * per_pixel
    areas = [dots.get_sizes().max(initial=0) for dots in ax.findobj(PathCollection)]
    gaps = 0.6 * np.sqrt(max(areas, default=0)) + _GAPS * float(note.get_fontsize())
    wanted = {}
    for label in labels:
        label.set_visible(True)
        if ax.viewLim.contains(*label.xy):
            half = label.get_window_extent().size * per_pixel / 2 + 0.5
            wanted[label] = (ax.transData.transform(label.xy) * per_pixel, half)
    note.set_text(f"{total} of {total} named")
    places = _place_names(
        wanted, markers, gaps, frame, note.get_window_extent().extents * per_pixel
    )
    note.set_text(f"{len(places)} of {total} named" if len(places) < total else "")
    lines: list[Any] = []
    for label in labels:
        label.set_visible(label in places)
        if label in places:
            offset, reach = places[label]
            label.xyann = tuple(offset)
            if reach is not None:
                lines.append([label.xy, ax.transData.inverted().transform(reach / per_pixel)])
    leaders.set_segments(lines)


def _place_names(
    wanted: dict, markers: np.ndarray, gaps: np.ndarray, frame: np.ndarray, note: np.ndarray
) -> dict:
    """From each name's point and half its size, in lengths on the page and in order of claim.

    For each name that finds a place: its centre's offset, and where its leader ends, if any.
    """
    blocked = np.vstack([_squares(markers, 0.65 * gaps[0]), note])
    # After the first, the crowded choose, unless there are so many that some must go unnamed.
    is_few = len(wanted) <= 40
    first, order = list(wanted)[:1], list(wanted)[1:][:: -1 if is_few else 1]
    best: dict = {}
    for _ in range(4 if is_few else 1):  # those left out choose first the next time
        places = _place_in_turn(
            {name: wanted[name] for name in first + order}, blocked, markers, gaps, frame
        )
        best = max(best, places, key=len)
        if len(best) == len(wanted):
            break
        order.sort(key=places.__contains__)
    return best


def _place_in_turn(
    wanted: dict, blocked: np.ndarray, markers: np.ndarray, gaps: np.ndarray, frame: np.ndarray
) -> dict:
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    steps = np.vstack([directions * gap for gap in gaps])
    closest, gaps = gaps[0], np.repeat(gaps, len(directions))
    to_edge = steps / np.abs(steps).max(axis=1, keepdims=True)
    places, names, trails = {}, np.empty((0, 4)), np.empty((0, 4))
    for label, (spot, half) in wanted.items():
        offsets = steps + to_edge * half
        boxes = np.hstack([spot + offsets - half, spot + offsets + half])
        paths = np.tile(spot + steps[:, None] * _ALONG, 2)
        free = np.flatnonzero(
            (boxes[:, :2] >= frame[:2]).all(axis=1)
            & (boxes[:, 2:] <= frame[2:]).all(axis=1)
            & ~_meet(boxes, np.vstack([blocked, names, trails])).any(axis=1)
        )
        free = free[~_meet(paths[free], names).any(axis=(1, 2))]
        if not len(free):
            continue
        # A label beside another point, or with a leader through it, would seem to be that point's.
        rivals = markers[np.abs(markers - spot).max(axis=1) > 1e-6]
        beside = _meet(boxes[free], _squares(rivals, 1.3 * closest)).sum(axis=1)
        apart = rivals[np.abs(rivals - spot).max(axis=1) > closest]
        through = _meet(paths[free], _squares(apart, 0.65 * closest)).any(axis=(1, 2))
        best = free[np.argmin(gaps[free] + 2 * closest * (beside + 3 * through))]
        has_leader = gaps[best] > closest
        places[label] = offsets[best], spot + steps[best] if has_leader else None
        names = np.vstack([names, boxes[best]])
        trails = np.vstack([trails, paths[best]]) if has_leader else trails
    return places


def _squares(centres: np.ndarray, half: float) -> np.ndarray:
    return np.hstack([centres - half, centres + half])


def _meet(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each box overlaps each of the others. A box is left, bottom, right and top."""
    left, bottom, right, top = np.moveaxis(boxes, -1, 0)[..., None]
    return (
        (left < others[:, 2])
        & (bottom < others[:, 3])
        & (right > others[:, 0])
        & (top > others[:, 1])
    )
