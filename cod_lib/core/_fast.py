"""The results of the core's plain formulas, in less time and memory, for large inputs.

Nothing here is needed to understand COD. Each function is tested against its plain version.
"""

import numpy as np

_PLAIN_COMPARISONS = 200_000  # up to here, it is quickest to compare everything at once
_BLOCK = 2**14  # cases at a time, so that the work stays in the processor's cache


def is_large(predicted: np.ndarray) -> bool:
    n_models, n_cases = predicted.shape
    return n_models**2 * n_cases > _PLAIN_COMPARISONS


def count_disagreements(labels: np.ndarray) -> np.ndarray:
    """For `pairwise_cod`. Two labels differ if any of their bits does, so 64 go at a time."""
    counts = np.zeros((len(labels), len(labels)))
    for start in range(0, labels.shape[1], _BLOCK):
        block = np.ascontiguousarray(labels[:, start : start + _BLOCK])
        block = np.pad(block, [(0, 0), (0, -block.shape[1] % 64)])
        bits = range(max(1, int(block.max()).bit_length()))
        planes = [np.packbits(block & (1 << bit), axis=1).view(np.uint64) for bit in bits]
        for row in range(1, len(labels)):
            differ = planes[0][:row] ^ planes[0][row]
            for plane in planes[1:]:
                differ |= plane[:row] ^ plane[row]
            counts[row, :row] += np.bitwise_count(differ).sum(axis=1, dtype=np.int32)
    return counts + counts.T


def count_partitions(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """For `partitions`. All five follow from how often labels differ, and how often being right."""
    right = labels == truth
    n_right = np.count_nonzero(right, axis=1)
    disagree, one_right = count_disagreements(labels), count_disagreements(right.view(np.uint8))
    cc = (n_right[:, None] + n_right - one_right) / 2
    ci, ic = n_right[:, None] - cc, n_right[None] - cc
    return np.array([cc, ci, ic, len(truth) - disagree - cc, disagree - ci - ic])


def sum_squared_differences(values: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
    """For `pairwise_rms`. |a − b|² = |a|² + |b|² − 2 a·b, which is one matrix product."""
    rows = np.arange(len(values)) if rows is None else rows
    products = np.zeros((len(rows), len(rows)))
    for start in range(0, values.shape[1], _BLOCK // 8):
        block = values[rows, start : start + _BLOCK // 8].astype(float, copy=False)
        block -= block[0].copy()  # the first row becomes the origin
        products += block @ block.T
    lengths = products.diagonal()[:, None] + products.diagonal()
    squares = lengths - 2 * products
    # Rows that are near each other and far from the origin lose digits, so they get their own.
    is_near = (squares < 1e-6 * lengths) & ~np.eye(len(rows), dtype=bool)
    while is_near.any():
        first = is_near.any(axis=1).argmax()
        near = np.array([first, *np.flatnonzero(is_near[first])])
        squares[np.ix_(near, near)] = sum_squared_differences(values, rows[near])
        is_near[np.ix_(near, near)] = False
    return squares


def shortest_detours(distances: np.ndarray) -> np.ndarray:
    """For `triangle_bound`. At [..., a, b], the least D(a, c) + D(c, b) over every third c."""
    size = distances.shape[-1]
    legs, detours = distances + np.diag(np.full(size, np.inf)), np.full(distances.shape, np.inf)
    for third in range(size):
        np.minimum(detours, legs[..., third, None] + legs[..., None, third, :], out=detours)
    return detours
