"""The test folds that all algorithms share."""

from itertools import product

import numpy as np
import pandas as pd

from cod_lib.errors import InputError, require_whole_number
from cod_lib.tasks import Task

_CLOSE_ENOUGH = 0.01  # of a fold's rows


def assign_folds(task: Task, folds: int = 10, repeat: int = 0, seed: int = 0) -> np.ndarray:
    """Each pattern's test fold: the patterns are shuffled, grouped by class and dealt like cards.

    Numbers are grouped by their size.
    If the task has groups, whole groups are dealt, each counting as of its commonest class,
    and then traded between folds to even out their sizes.
    Unlike scikit-learn's splitters, this accepts classes with fewer rows than folds.
    """
    require_whole_number("folds", folds, least=2)
    require_whole_number("seed", seed, least=0)
    classes = task.kind.strata(task.y)
    card, unit = np.arange(len(classes)), "rows"
    if task.groups is not None:
        card, unit = pd.factorize(task.groups)[0], "groups"
        sizes = pd.Series(classes).groupby([card, classes]).size()
        classes = np.array([label for _, label in sizes.groupby(level=0).idxmax()])
    if folds > len(classes):
        raise InputError(
            f"Task {task.name} has {len(classes)} {unit}, too few for {folds} folds. Use fewer."
        )
    # NumPy promises that a bit generator's raw stream never changes; its shuffle may.
    lots = np.random.PCG64([seed, repeat, len(classes)]).random_raw(len(classes))
    fold = np.empty(len(classes), dtype=np.int32)
    fold[np.lexsort((lots, classes))] = np.arange(len(classes)) % folds
    if task.groups is not None:
        fold = _evened(fold, np.bincount(card), classes, lots)
    return fold[card]


def _evened(
    dealt: np.ndarray, sizes: np.ndarray, classes: np.ndarray, lots: np.ndarray
) -> np.ndarray:
    """Trades can get stuck. If so, giving the largest groups out first may do better."""
    _trade(dealt, sizes, classes, lots)
    traded = np.bincount(dealt, sizes)
    if np.ptp(traded) <= (enough := max(1, _CLOSE_ENOUGH * traded.mean())):
        return dealt
    fold, rows = np.empty_like(dealt), np.zeros(len(traded))
    for group in np.lexsort((lots, -sizes)):
        fold[group] = rows.argmin()
        rows[fold[group]] += sizes[group]
    return fold if np.ptp(rows) < np.ptp(traded) - enough else dealt


def _trade(fold: np.ndarray, sizes: np.ndarray, classes: np.ndarray, lots: np.ndarray) -> None:
    """Trade groups until no trade helps: within a class if possible, to keep the mix of classes."""
    order = np.argsort(lots)  # so that equal choices fall differently in each repeat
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
