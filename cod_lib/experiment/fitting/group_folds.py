"""Stratified folds in which the cases of one group, such as a patient, stay together."""

from itertools import product

import numpy as np
import pandas as pd

from cod_lib.core import shuffle_keys, stratified_folds

_CLOSE_ENOUGH = 0.01  # of a fold's rows


def group_folds(
    group: np.ndarray, strata: np.ndarray, folds: int, repeat: int, seed: int
) -> np.ndarray:
    """Each case's fold. A group counts as of its commonest class, and sizes are then evened out."""
    counts = pd.Series(strata).groupby([group, strata]).size()
    classes = np.array([label for _, label in counts.groupby(level=0).idxmax()])
    dealt = stratified_folds(classes, folds, repeat, seed)
    shuffle = shuffle_keys(len(classes), repeat, seed)
    return _evened(dealt, np.bincount(group), classes, shuffle)[group]


def _evened(
    dealt: np.ndarray, sizes: np.ndarray, classes: np.ndarray, shuffle: np.ndarray
) -> np.ndarray:
    """Trades can get stuck. If so, giving the largest groups out first may do better."""
    _trade(dealt, sizes, classes, shuffle)
    traded = np.bincount(dealt, sizes)
    if np.ptp(traded) <= (enough := max(1, _CLOSE_ENOUGH * traded.mean())):
        return dealt
    fold, rows = np.empty_like(dealt), np.zeros(len(traded))
    for group in np.lexsort((shuffle, -sizes)):
        fold[group] = rows.argmin()
        rows[fold[group]] += sizes[group]
    return fold if np.ptp(rows) < np.ptp(traded) - enough else dealt


def _trade(fold: np.ndarray, sizes: np.ndarray, classes: np.ndarray, shuffle: np.ndarray) -> None:
    """Trade groups until no trade helps: within a class if possible, to keep the mix of classes."""
    order = np.argsort(shuffle)  # so that equal choices fall differently in each repeat
    while True:
        rows = np.bincount(fold, sizes)
        ranked = np.argsort(rows, kind="stable")
        pairs = [(full, ranked[0]) for full in ranked[::-1]] + [(ranked[-1], few) for few in ranked]
        uneven = [
            (a, b) for a, b in pairs if rows[a] - rows[b] > max(1, _CLOSE_ENOUGH * rows.mean())
        ]
        for kinds, (full, few) in product([classes, np.zeros_like(classes)], uneven):
            givers, takers = order[fold[order] == full], order[fold[order] == few]
            if trade := _best_trade(givers, takers, sizes, kinds, rows[full] - rows[few]):
                fold[trade[0]], fold[trade[1:]] = few, full
                break
        else:
            return


def _best_trade(
    givers: np.ndarray, takers: np.ndarray, sizes: np.ndarray, kinds: np.ndarray, gap: float
) -> list[int]:
    """The group to give, and any of its kind to take back, that leave the least of the gap."""
    # In one sorted line, with the kinds too far apart to trade. Size 0 is taking nothing.
    stride, own = 4 * sizes.sum(), np.unique(kinds[givers])
    offered = kinds[givers] * stride + sizes[givers]
    back = np.concatenate([kinds[takers] * stride + sizes[takers], own * stride])
    line = np.argsort(back, kind="stable")
    near = np.searchsorted(back[line], offered - gap / 2) + np.array([[-1], [0]])
    choices = line[near.clip(0, len(line) - 1)]
    left = np.abs(gap - 2 * (offered - back[choices]))
    side, giver = np.unravel_index(left.argmin(), left.shape)
    return [givers[giver], *takers[choices[side, giver] :][:1]] if left.min() < gap else []
