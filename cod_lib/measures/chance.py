"""What to hold a COD against: chance, a mere renaming, and the probabilities behind the labels."""

import numpy as np

from cod_lib.core.held_out import HeldOut
from cod_lib.measures.per_case import case_weights

_CELLS_AT_ONCE = 200_000


def expected_cod(labels: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """COD if two were independent given the class: 1 − Σy P(y) Σk P(h1 = k | y) P(h2 = k | y)."""
    from scipy.sparse import csr_array

    # A row per model, with its confusion matrix laid flat: only the cells that occur.
    size = int(labels.max()) + 1
    offsets = truth.astype(np.int64) * size
    cells, counts = zip(
        *(np.unique(offsets + row, return_counts=True) for row in labels), strict=True
    )
    occurring, columns = np.unique(np.concatenate(cells), return_inverse=True)
    confusions = csr_array((np.concatenate(counts), columns, np.cumsum([0, *map(len, cells)])))
    given_class = confusions.multiply(1 / np.bincount(truth)[occurring // size])
    agreeing = (given_class @ confusions.T).toarray()
    return (1 - agreeing / len(truth)).round(14).clip(min=0)  # so that none is exactly 0


def mimicry_error(labels: np.ndarray) -> np.ndarray:
    """At [a, b], the error of the best relabelling of a as b.

    The best one sends each label of a to the label that b most often gives those cases.
    """
    blocks = np.array_split(labels, min(len(labels), labels.size // _CELLS_AT_ONCE + 1))
    size = int(labels.max()) + 1
    matched = [np.concatenate([_matched(a, block, size) for block in blocks]) for a in labels]
    return 1 - np.array(matched) / labels.shape[1]


def _matched(a: np.ndarray, others: np.ndarray, size: int) -> np.ndarray:
    """For each of the others, the cases that the best relabelling of `a` gets right."""
    cells = (np.arange(len(others))[:, None] * size + a) * size + others
    if size**2 <= 10 * len(a):  # a whole table of counts is quicker, while it is small
        counts = np.bincount(cells.ravel(), minlength=len(others) * size**2)
        return counts.reshape(-1, size, size).max(axis=2).sum(axis=1)
    cells, counts = np.unique(cells, return_counts=True)
    starts = np.flatnonzero(np.diff(cells // size, prepend=-1))
    return np.bincount(cells[starts] // size**2, np.maximum.reduceat(counts, starts))


def expected_distance(values: np.ndarray, truth: np.ndarray) -> np.ndarray:
    """The distance between regressors if each kept its errors, but they fell independently."""
    bias, variance = np.array([[(row - truth).mean(), (row - truth).var()] for row in values]).T
    return np.sqrt(variance[:, None] + variance + (bias[:, None] - bias) ** 2)


def probability_agreement(one: HeldOut, with_distance: bool = True) -> np.ndarray | None:
    """On one repeat, for each pair: ½ Σ |p − q|, Σ p q, and the first's probability of the truth.

    Each fold weighs the same, as for COD. A label counts as certain. None if all are labels.
    """
    from scipy.spatial.distance import pdist, squareform

    given = [one.probabilities(name) for name in one.algorithms]
    if all(own is None for own in given):
        return None
    weight, models, classes = case_weights(one), len(given), np.arange(len(one.classes))
    shares, step = np.zeros((3, models, models)), 10 * _CELLS_AT_ONCE // (models * len(classes)) + 1
    for rows in (slice(start, start + step) for start in range(0, len(weight), step)):
        sides = zip(one.predicted[0], given, strict=True)
        p = np.array(
            [labels[rows, None] == classes if own is None else own[rows] for labels, own in sides]
        )
        weighted = (p * weight[rows, None]).reshape(models, -1)
        if with_distance:
            shares[0] += squareform(pdist(weighted, "cityblock")) / 2
        shares[1] += weighted @ p.reshape(models, -1).T
        shares[2] += (weighted @ (one.truth[rows, None] == classes).ravel())[:, None]
    return shares
