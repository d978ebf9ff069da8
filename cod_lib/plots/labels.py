"""Name points without covering other names or points.

textalloc sends labels far off, or leaves them beside the wrong point.
"""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

_ANGLES = np.radians([0, 180, 90, 270, 35, 145, 325, 215, 60, 120, 300, 240])
_GAPS = (7, 14, 24, 36, 52, 72)  # from a point to its label, in typographic points
_MARKER_RADIUS = 6


def label_points(ax: Axes, points: pd.DataFrame, others: pd.DataFrame, size: float = 12) -> None:
    """Give each of `points` the nearest free place, keeping clear of `others` too.

    Call it once the figure is laid out. A label that had to move away gets a line.
    """
    per_pixel = 72 / ax.figure.dpi

    def on_page(table: pd.DataFrame) -> np.ndarray:
        return ax.transData.transform(table.iloc[:, :2].to_numpy()) * per_pixel

    spots, markers = on_page(points), on_page(others)
    frame = np.array(ax.bbox.extents) * per_pixel
    taken = np.hstack([markers - _MARKER_RADIUS, markers + _MARKER_RADIUS])
    crowding = (np.linalg.norm(spots[:, None] - markers[None], axis=2) < 50).sum(axis=1)
    for row in np.argsort(-crowding, kind="stable"):
        name, position = str(points.index[row]), tuple(points.iloc[row, :2])
        probe = ax.text(0, 0, name, size=size)
        half = np.array(probe.get_window_extent().size) * per_pixel / 2 + 1
        probe.remove()
        offset, gap = _best_place(spots[row], half, taken, markers, frame)
        taken = np.vstack(
            [taken, np.hstack([spots[row] + offset - half, spots[row] + offset + half])]
        )
        line: Any = {
            "arrowstyle": "-",
            "color": "black",
            "lw": 0.6,
            "ls": ":",
            "shrinkA": 0,
            "shrinkB": 4,
        }
        ax.annotate(
            name,
            position,
            tuple(offset),
            textcoords="offset points",
            ha="center",
            va="center",
            size=size,
            arrowprops=line if gap > _GAPS[0] else None,
            bbox={"boxstyle": "square,pad=0", "fc": "white", "ec": "none", "alpha": 0.7},
        ).set_in_layout(False)


def _best_place(
    spot: np.ndarray, half: np.ndarray, taken: np.ndarray, markers: np.ndarray, frame: np.ndarray
) -> tuple[np.ndarray, float]:
    """The offset of a label's centre from its point, and the gap that this leaves."""
    directions = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
    to_edge = directions / np.abs(directions).max(axis=1, keepdims=True) * half
    offsets = np.vstack([directions * gap + to_edge for gap in _GAPS])
    gaps = np.repeat(_GAPS, len(directions))
    low, high = spot + offsets - half, spot + offsets + half
    shared = np.minimum(high[:, None], taken[:, 2:]) - np.maximum(low[:, None], taken[:, :2])
    overlap = shared.clip(min=0).prod(axis=2).sum(axis=1)
    outside = (frame[:2] - low).clip(min=0).sum(axis=1) + (high - frame[2:]).clip(min=0).sum(axis=1)
    # A label beside someone else's point would seem to be that point's.
    reach = np.linalg.norm(markers.clip(low[:, None], high[:, None]) - markers, axis=2)
    misleading = (reach < 12).sum(axis=1) - (gaps < 12)
    best = np.argmin(3 * overlap + 50 * outside + gaps + 10 * misleading.clip(min=0))
    return offsets[best], gaps[best]
