"""Name points without covering other names or points.

textalloc sends labels far off, or leaves them beside the wrong point.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PathCollection
from matplotlib.transforms import Affine2D

from cod_lib.plots.style import font_size, size_in_points

_ANGLES = np.radians([0, 180, 90, 270, 35, 145, 325, 215, 60, 120, 300, 240, 15, 165, 345, 195])
_DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_GAPS = np.array([0.15, 0.8, 1.5, 2.4, 3.6, 5, 7])  # from a marker to its label, in type sizes
_MOST_NAMES = 100
_ALONG = np.linspace(0, 1, 16)[:, None]  # where a leader is checked for what it crosses


class PointNames(Artist):
    """Whenever `ax` is drawn, gives each of `points` the nearest free place, clear of `others`.

    A name that had to move away gets a thin grey line. One with no place is left out, and counted.
    The name `first` has the first choice. Lengths on the page are in points.
    """

    zorder = -np.inf  # so that it places the names before they are drawn

    def __init__(self, ax: Axes, points: pd.DataFrame, others: Any, first: Any = None) -> None:
        super().__init__()
        self.set_in_layout(False)
        self.ax, self.markers, self.total = ax, others.to_numpy(float), len(points)
        gaps = np.sort(np.linalg.norm(points.to_numpy(float)[:, None] - self.markers, axis=2))
        crowdedness = -gaps[:, :4].sum(axis=1)
        points = points.iloc[np.lexsort([crowdedness, points.index != first])[:_MOST_NAMES]]
        letters = sum(len(str(name)) + 2 for name in points.index)
        roomy = np.sqrt(size_in_points(ax).prod() / max(letters, 1) / 9)
        size = min(font_size("font.size"), max(roomy, min(8, size_in_points(ax)[0] / 32), 6))
        look: Any = {"size": size, "in_layout": False, "ha": "center", "va": "center", "zorder": 4}
        look["bbox"] = {"boxstyle": "square,pad=0", "fc": ax.get_facecolor(), "lw": 0, "alpha": 0.7}
        self.labels = [
            ax.annotate(str(name), (x, y), (0, 0), textcoords="offset points", **look)
            for name, x, y in points.itertuples()
        ]
        self.note = ax.text(0.01, 0.01, "", transform=ax.transAxes, size=size, style="italic")
        self.note.set(in_layout=False, va="bottom")
        self.leaders = LineCollection([], zorder=2, color="#555555", linewidth=0.5)
        ax.add_collection(self.leaders, autolim=False)

    def draw(self, renderer: Any) -> None:
        ax: Any = self.ax
        per_pixel = 72 / ax.figure.dpi
        ax.autoscale_view()  # at a fixed aspect, every trial of the layout has widened the limits
        ax.apply_aspect()
        to_page = ax.transData + Affine2D().scale(per_pixel)
        frame, markers = ax.bbox.extents * per_pixel, to_page.transform(self.markers)
        areas = [dots.get_sizes().max(initial=0) for dots in ax.findobj(PathCollection)]
        gaps = 0.6 * np.sqrt(max(areas, default=0)) + _GAPS * float(self.note.get_fontsize())
        self.note.set_text(f"{self.total} of {self.total} named")
        note, choices = self.note.get_window_extent().extents * per_pixel, {}
        for label in self.labels:
            label.set_visible(ax.viewLim.contains(*label.xy))
            if label.get_visible():
                spot, size = to_page.transform(label.xy), label.get_window_extent().size * per_pixel
                choices[label] = _choices(spot, size / 2 + 0.5, markers, gaps, frame, note)
        places = _place_most(choices)
        self.note.set_text(f"{len(places)} of {self.total} named" * (len(places) < self.total))
        for label in choices.keys() - places.keys():
            label.set_visible(False)
        for label, (box, _) in places.items():
            label.xyann = tuple((box[:2] + box[2:]) / 2 - to_page.transform(label.xy))
        leaders = [path[[0, -1], :2] for _, path in places.values() if len(path)]
        self.leaders.set_segments(list(map(to_page.inverted().transform, leaders)))


def _choices(
    spot: np.ndarray, half: np.ndarray, markers: np.ndarray, gaps: np.ndarray, frame: Any, note: Any
) -> tuple[np.ndarray, ...]:
    """Where a name of twice the size `half` could go if it were the only one, the best first.

    For each place: its box, the path of its leader, and whether it is so far off as to need that.
    """
    steps = np.vstack([_DIRECTIONS * gap for gap in gaps])
    closest, gaps = gaps[0], np.repeat(gaps, len(_DIRECTIONS))
    boxes = _boxes(spot + steps + steps / np.abs(steps).max(axis=1, keepdims=True) * half, half)
    paths = np.tile(spot + steps[:, None] * _ALONG, 2)
    is_inside = (boxes[:, :2] >= frame[:2]).all(axis=1) & (boxes[:, 2:] <= frame[2:]).all(axis=1)
    is_blocked = _meet(boxes, np.vstack([_boxes(markers, 0.65 * closest), note])).any(axis=1)
    free = np.flatnonzero(is_inside & ~is_blocked)
    # A label beside another point, or with a leader through it, would seem to be that point's.
    away = np.abs(markers - spot).max(axis=1)
    beside = _meet(boxes[free], _boxes(markers[away > 1e-6], 1.3 * closest)).sum(axis=1)
    through = _meet(paths[free], _boxes(markers[away > closest], 0.65 * closest)).any(axis=(1, 2))
    order = free[np.argsort(gaps[free] + 2 * closest * (beside + 3 * through), kind="stable")]
    return boxes[order], paths[order], gaps[order] > closest


def _place_most(choices: dict) -> dict:
    """For each name that finds a place, its box and the path of its leader, which may be empty."""
    # After the first, the crowded choose, unless there are so many that some must go unnamed.
    is_few = len(choices) <= 40
    first, order = list(choices)[:1], list(choices)[1:][:: -1 if is_few else 1]
    trials = []
    for _ in range(4 if is_few else 1):
        places, names, trails = {}, np.empty((0, 4)), np.empty((0, 4))
        for label in first + order:
            boxes, paths, has_leader = choices[label]
            is_taken = _meet(boxes, np.vstack([names, trails])).any(axis=1)
            for at in np.flatnonzero(~is_taken & ~_meet(paths, names).any(axis=(1, 2)))[:1]:
                places[label] = box, path = boxes[at], paths[at] if has_leader[at] else trails[:0]
                names, trails = np.vstack([names, box]), np.vstack([trails, path])
        if len(places) == len(choices):
            return places
        trials.append(places)
        order.sort(key=places.__contains__)  # those left out choose first the next time
    return max(trials, key=len)


def _boxes(centres: np.ndarray, half: Any) -> np.ndarray:
    return np.hstack([centres - half, centres + half])


def _meet(boxes: np.ndarray, others: np.ndarray) -> np.ndarray:
    """Whether each box overlaps each of the others. A box is left, bottom, right and top."""
    left, bottom, right, top = np.moveaxis(boxes, -1, 0)[..., None]
    meet_across = (left < others[:, 2]) & (right > others[:, 0])
    return meet_across & (bottom < others[:, 3]) & (top > others[:, 1])
