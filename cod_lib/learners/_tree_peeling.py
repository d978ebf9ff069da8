"""Finish a gain-ratio tree whose splits each peel a few rows off a large node.

Gain ratio favours such splits on noisy numbers, and reading every row at each would take time in
the square of the rows. So class counts are kept for nested ranges of each sorted input, and a range
is read only if it might hold the best cut. The tree is the one that `grow` would have made.
"""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from cod_lib.learners._compiling import compiled
from cod_lib.learners._subroutines import subroutine
from cod_lib.learners._tree import NODE, Tree
from cod_lib.learners._tree_growth import Cases, Unfinished, can_split, grow, make_leaf, sort_inputs
from cod_lib.learners._tree_splits import (
    NO_INPUT,
    RATIO,
    SLACK,
    Split,
    Training,
    before_split,
    is_better,
    midpoint,
    n_log_n,
    no_split,
    sum_of,
)


class Ranges(NamedTuple):
    """The cases that remain. Range 1 is all of a numeric input, and k has halves 2k and 2k + 1."""

    weights: np.ndarray  # by row: 0 for one that is gone
    order: np.ndarray  # [numeric input, rank]: the row
    values: np.ndarray  # [numeric input, rank]
    ranks: np.ndarray  # [numeric input, row]
    width: int  # of the narrowest ranges
    counts: np.ndarray  # [numeric input, range, class]
    by_value: np.ndarray  # [value, class], for one nominal input after another
    places: np.ndarray  # by input: where it is in `order`, or where it begins in `by_value`

    @classmethod
    def empty(cls, training: Training, cases: Cases) -> Self:
        order, is_numeric = sort_inputs(training, cases), training.n_values == 0
        values = training.columns[np.flatnonzero(is_numeric)[:, None], order]
        ranks = np.empty((len(order), len(training.y)), np.uint32)
        np.put_along_axis(ranks, order, np.arange(len(cases.rows)), axis=1)
        width = 4 * training.n_classes  # so that the counts take no more room than the inputs
        n_narrowest = 2 ** (len(cases.rows) // width).bit_length()
        counts = np.zeros((len(order), 2 * n_narrowest, training.n_classes))
        by_value = np.zeros((training.n_values.sum(), training.n_classes))
        firsts = training.n_values.cumsum() - training.n_values
        places = np.where(is_numeric, is_numeric.cumsum() - 1, firsts)
        return cls(np.zeros(len(training.y)), order, values, ranks, width, counts, by_value, places)


def finish(training: Training, tree: Tree, unfinished: Unfinished) -> Tree:
    """Peel and grow by turns, each where the other left off, and join the parts."""
    parts, size = [(0, tree)], len(tree.nodes)
    waiting = [(at, cases, True) for at, cases in unfinished]
    while waiting:
        at, cases, peels = waiting.pop()
        if peels:
            most = 2 * len(cases.rows) + 1
            room = Tree(np.empty(most, NODE), np.empty((most, training.n_classes)))
            part, unfinished = _peel(training, Ranges.empty(training, cases), cases, room)
        else:
            part, unfinished = grow(training, cases, sort_inputs(training, cases))
        shift = size - 1  # its root is in the tree already
        part.nodes["first_child"][part.nodes["n_children"] > 0] += shift
        waiting += [(node + shift if node else at, cases, not peels) for node, cases in unfinished]
        parts.append((at, part))
        size += len(part.nodes) - 1
    nodes = np.concatenate([tree.nodes[:1], *(part.nodes[1:] for _, part in parts)])
    counts = np.concatenate([tree.counts[:1], *(part.counts[1:] for _, part in parts)])
    tests = ["input", "threshold", "first_child", "n_children"]
    for at, part in parts:
        nodes[tests][at] = part.nodes[tests][0]
    return Tree(nodes, counts)


@compiled()
def _peel(training: Training, ranges: Ranges, cases: Cases, tree: Tree) -> tuple[Tree, Unfinished]:
    """Follow the heavier branch down, until it ends or the best test is a nominal one."""
    for position in range(len(cases.rows)):
        _reweigh(training, ranges, cases.rows[position], cases.weights[position])
    make_leaf(tree, 0, 0, cases.rows, cases.weights, training.y)
    at, size, unfinished, tally = 0, 1, [(0, cases)], np.empty(training.n_classes)
    unfinished.pop()  # it was there to give the list a type
    while can_split(tree, at, training.min_cases):
        total, best, share_below = sum_of(tree.counts[at]), no_split(), 0.0
        for column in range(len(training.columns)):
            if training.n_values[column]:
                split, share = _split_by_value(training, ranges, tally, total, column), 0.0
            else:
                split, share = _best_cut(training, ranges, tally, total, column, best)
            if is_better(RATIO, split, best):
                best, share_below = split, share
        if best.input == NO_INPUT:
            break
        if training.n_values[best.input]:
            rows = cases.rows[ranges.weights[cases.rows] > 0]
            unfinished.append((at, Cases(rows, ranges.weights[rows])))
            break
        branch = int(share_below > 0.5)
        peeled = _take(training, ranges, best, branch, min(share_below, 1 - share_below))
        light, heavy, node = size + branch, size + 1 - branch, tree.nodes[at]
        node.input, node.threshold = best.input, best.threshold
        node.first_child, node.n_children = size, 2
        make_leaf(tree, light, branch, peeled.rows, peeled.weights, training.y)
        make_leaf(tree, heavy, 1 - branch, peeled.rows[:0], peeled.weights[:0], training.y)
        for label in range(training.n_classes):
            count = tree.counts[at, label] - tree.counts[light, label]
            tree.counts[heavy, label] = count if count > 1e-9 else 0.0  # or rounding leaves a trace
        tree.nodes[heavy].weight = sum_of(tree.counts[heavy])
        if can_split(tree, light, training.min_cases):
            unfinished.append((light, peeled))
        at, size = heavy, size + 2
    return Tree(tree.nodes[:size], tree.counts[:size]), unfinished


@subroutine(allocates=True)
def _take(training: Training, ranges: Ranges, cut: Split, branch: int, share: float) -> Cases:
    """Remove the cases on one side of a cut, and its `share` of those that lack the input."""
    order, values = ranges.order[ranges.places[cut.input]], ranges.values[ranges.places[cut.input]]
    n_below = np.searchsorted(values, cut.threshold, "right")
    n_known = np.searchsorted(values, np.inf, "right")
    side = order[n_below:n_known] if branch else order[:n_below]
    rows, n_taken = np.concatenate((side, order[n_known:])), 0
    weights = np.empty(len(rows))
    for position in range(len(rows)):
        row, part = rows[position], 1.0 if position < len(side) else share
        weight = ranges.weights[row]
        if weight:
            rows[n_taken], weights[n_taken] = row, weight * part
            n_taken += 1
            _reweigh(training, ranges, row, weight - weight * part)
    return Cases(rows[:n_taken].copy(), weights[:n_taken].copy())


@subroutine()
def _reweigh(training: Training, ranges: Ranges, row: int, weight: float) -> None:
    label, change = training.y[row], weight - ranges.weights[row]
    ranges.weights[row] = weight
    for column in range(len(training.columns)):
        value, place = training.columns[column, row], ranges.places[column]
        if np.isnan(value):
            continue
        if training.n_values[column]:
            ranges.by_value[place + np.int64(value), label] += change
            continue
        # Summed afresh, so that an emptied range is exactly 0.
        counts, narrowest = ranges.counts[place], ranges.ranks[place, row] // ranges.width
        at, first = len(counts) // 2 + narrowest, narrowest * ranges.width
        counts[at, label] = 0.0
        for other in ranges.order[place, first : first + ranges.width]:
            if training.y[other] == label and not np.isnan(training.columns[column, other]):
                counts[at, label] += ranges.weights[other]
        while at := at // 2:
            counts[at, label] = counts[2 * at, label] + counts[2 * at + 1, label]


@subroutine()
def _split_by_value(
    training: Training, ranges: Ranges, known: np.ndarray, total: float, column: int
) -> Split:
    table, first = training.n_log_n, ranges.places[column]
    size_terms, class_terms, n_large = 0.0, 0.0, 0
    known[:] = 0.0
    for in_branch in ranges.by_value[first : first + training.n_values[column]]:
        for label in range(len(known)):
            known[label] += in_branch[label]
            class_terms += n_log_n(table, in_branch[label])
        n_large += sum_of(in_branch) >= training.min_cases - SLACK
        size_terms += n_log_n(table, sum_of(in_branch))
    if n_large < 2:
        return no_split()
    information, spread = before_split(table, known, total)
    gain = information - size_terms + class_terms
    return Split(column, np.nan, gain / total, gain / (spread - size_terms))


@subroutine()
def _best_cut(
    training: Training, ranges: Ranges, left: np.ndarray, total: float, column: int, best: Split
) -> tuple[Split, float]:
    """The best cut, or `best` if that is as good, and the share of the known cases below it."""
    place, table, least = ranges.places[column], training.n_log_n, training.min_cases - SLACK
    order, values, counts = ranges.order[place], ranges.values[place], ranges.counts[place]
    known, size = counts[1], sum_of(counts[1])
    information, spread = before_split(table, known, total)
    left[:] = 0.0
    at, start, span, below, share = 1, 0, ranges.width * len(counts) // 2, 0.0, 0.0
    while at:
        within, end, low = counts[at], min(start + span, len(order)), np.nan
        inside = sum_of(within)
        above = size - below - inside
        # No cut here gains more than if the cases inside were classified for nothing,
        most_gain = information - n_log_n(table, below) - n_log_n(table, above)
        for label in range(len(left)):
            rest = known[label] - left[label] - within[label]
            most_gain += n_log_n(table, left[label]) + n_log_n(table, rest)
        # and the split information is least at one of the range's ends.
        least_spread = spread - max(
            n_log_n(table, below) + n_log_n(table, size - below),
            n_log_n(table, size - above) + n_log_n(table, above),
        )
        has_hope = inside > 0 and most_gain + SLACK * total >= max(best.ratio, 0.0) * least_spread
        if has_hope and below:
            previous = start - 1
            while not ranges.weights[order[previous]]:
                previous -= 1
            low = values[previous]
        if not has_hope or low == values[end - 1]:
            below += inside
            for label in range(len(left)):
                left[label] += within[label]
        elif span > ranges.width:
            at, span = 2 * at, span // 2
            continue
        else:
            for rank in range(start, end):
                weight, high = ranges.weights[order[rank]], values[rank]
                if not weight or np.isnan(high):
                    continue
                if low < high and least <= below <= size - least:
                    size_terms = n_log_n(table, below) + n_log_n(table, size - below)
                    gain = information - size_terms
                    for label in range(len(left)):
                        rest = known[label] - left[label]
                        gain += n_log_n(table, left[label]) + n_log_n(table, rest)
                    ratio = gain / (spread - size_terms)
                    cut = Split(column, midpoint(low, high), gain / total, ratio)
                    if is_better(RATIO, cut, best):
                        best, share = cut, below / size
                left[training.y[order[rank]]] += weight
                below, low = below + weight, high
        start += span
        while at % 2:  # a second half is done, and so is the range that it is half of
            at, span = at // 2, 2 * span
        at += at > 0
    return best, share
