"""Grow a decision tree from the top down. Each numeric input is sorted once, and stays sorted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cod_lib.learners._compiling import compiled
from cod_lib.learners._subroutines import subroutine
from cod_lib.learners._tree import MISSING, NO_NODE, NODE, Tree, branch_of, find_child
from cod_lib.learners._tree_splits import C45, NO_INPUT, RATIO, SLACK, Tally, Training, choose_split

DEEP, LARGE = 200, 3000  # a depth and a number of rows, together beyond any ordinary tree


class Cases(NamedTuple):
    """The training rows at a node. One that lacked a value tested above is there in part."""

    rows: np.ndarray
    weights: np.ndarray


Unfinished = list[tuple[int, Cases]]  # leaves that should be split further, and their cases


class Division(NamedTuple):
    """Cases grouped by branch. Those with a missing value are in every branch that has others."""

    starts: np.ndarray  # of each branch in `cases`, and the end of the last
    cases: Cases
    longest: int  # the branch with the most rows


def prepare(
    X: np.ndarray, y: np.ndarray, n_values: np.ndarray, criterion: int, min_cases: float
) -> Training:
    columns = np.array(X.T, order="C")
    resolution = np.zeros(len(columns))
    if criterion == C45:
        # C4.5 holds values within 1e-5 to be equal. That would blind it to an input in tiny units.
        thousandth = np.fmax.reduce(columns, axis=1) / 1e3 - np.fmin.reduce(columns, axis=1) / 1e3
        resolution = np.fmin(thousandth, 1e-5)
    # An input with very many values has a high gain that no other could match.
    few_values = n_values < 0.3 * len(y)
    sizes = np.arange(len(y) + 1.0)
    n_log_n = sizes * np.log2(np.maximum(sizes, 1))
    return Training(
        columns=columns,
        y=y.astype(np.uint32),
        n_classes=int(y.max()) + 1,
        n_values=n_values,
        criterion=criterion,
        min_cases=float(min_cases),
        resolution=resolution,
        sets_average=few_values if few_values.any() else ~few_values,
        n_log_n=n_log_n,
        rises=n_log_n[1:] - n_log_n[:-1],
    )


def all_cases(training: Training) -> Cases:
    return Cases(np.arange(len(training.y), dtype=np.uint32), np.ones(len(training.y)))


def sort_inputs(training: Training, cases: Cases) -> np.ndarray:
    """[numeric input, rank]: the rows in ascending order of each, missing values last."""
    numeric = np.flatnonzero(training.n_values == 0)
    order = np.empty((len(numeric), len(cases.rows)), np.uint32)
    for rows, column in zip(order, numeric, strict=True):
        rows[:] = cases.rows[training.columns[column][cases.rows].argsort()]
    return order


def grow(training: Training, cases: Cases, order: np.ndarray) -> tuple[Tree, Unfinished]:
    """Split until every node is pure, too small, or has no test that the criterion accepts.

    By plain gain ratio, a node that is still large at a great depth is left to `_tree_peeling`.
    """
    branch_of_row = np.empty(len(training.y), np.int32)
    ends = np.empty(max(training.n_values.max(), 2), np.int64)  # of the branches, while dealing
    deep, large = (DEEP, LARGE) if training.criterion == RATIO else (0, len(cases.rows) + 1)
    return _grow(training, Tally.of(training), cases, order, branch_of_row, ends, deep, large)


@compiled()
def _grow(
    training: Training,
    tally: Tally,
    cases: Cases,
    order: np.ndarray,
    branch_of_row: np.ndarray,
    ends: np.ndarray,
    deep: int,
    large: int,
) -> tuple[Tree, Unfinished]:
    tree, size = plant(cases, training.y, training.n_classes), 1
    pending, unfinished = [(0, cases, order, 0, 0)], [(0, cases)]
    unfinished.pop()  # it was there to give the list a type
    while len(pending):
        at, cases, order, start, depth = pending.pop()
        if not can_split(tree, at, training.min_cases):
            continue
        rows = cases.rows
        if depth >= deep and len(rows) >= large:
            unfinished.append((at, cases))
            continue
        for position in range(len(rows)):
            tally.weights[rows[position]] = cases.weights[position]
        column, threshold, _, _ = choose_split(training, tally, tree.counts[at], rows, order, start)
        if column == NO_INPUT:
            continue
        tree.nodes[at].input, tree.nodes[at].threshold = column, threshold
        values = training.columns[column]
        division = divide(cases, values, training.n_values[column], threshold)
        tree = add_children(tree, size, at, division, training.y)
        size += tree.nodes[at].n_children
        for row in rows:
            branch_of_row[row] = branch_of(values[row], threshold)
        starts = division.starts
        dealt = np.empty((len(order), starts[-1]), np.uint32)
        for numeric in range(len(order)):
            in_order = order[numeric, start : start + len(rows)]
            _deal(in_order, branch_of_row, starts, ends, dealt[numeric])
        for turn in range(len(starts) - 1):
            branch = branch_in_turn(division, turn)
            child = find_child(tree.nodes, at, branch)
            if child != NO_NODE:
                cases = cases_of(division, branch)
                pending.append((child, cases, dealt, starts[branch], depth + 1))
    return Tree(tree.nodes[:size], tree.counts[:size]), unfinished


@subroutine()
def can_split(tree: Tree, at: int, min_cases: float) -> bool:
    weight = tree.nodes[at].weight
    return weight >= 2 * min_cases - SLACK and leaf_errors(tree.counts[at]) > SLACK


@subroutine()
def leaf_errors(counts: np.ndarray) -> float:
    """The weight outside the majority class."""
    total = largest = 0.0
    for count in counts:
        total += count
        largest = max(largest, count)
    return total - largest


@subroutine(allocates=True)
def divide(cases: Cases, values: np.ndarray, n_values: int, threshold: float) -> Division:
    """Apply a test. A case with a missing value is shared out as the other cases are."""
    n_branches = n_values or 2
    starts, ends = np.empty(n_branches + 1, np.int64), np.empty(n_branches, np.int64)
    known = np.empty(n_branches)
    for branch in range(n_branches):
        ends[branch], known[branch] = 0, 0.0
    n_missing, all_known = 0, 0.0
    for position in range(len(cases.rows)):
        branch = branch_of(values[cases.rows[position]], threshold)
        if branch == MISSING:
            n_missing += 1
        else:
            ends[branch] += 1
            known[branch] += cases.weights[position]
            all_known += cases.weights[position]
    starts[0] = longest = most = 0
    for branch in range(n_branches):
        n_rows = ends[branch] + n_missing if ends[branch] else 0
        starts[branch + 1], ends[branch] = starts[branch] + n_rows, starts[branch]
        if n_rows > most:
            longest, most = branch, n_rows
    rows, weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
    for position in range(len(cases.rows)):
        row, weight = cases.rows[position], cases.weights[position]
        branch = branch_of(values[row], threshold)
        if branch != MISSING:
            rows[ends[branch]], weights[ends[branch]] = row, weight
            ends[branch] += 1
            continue
        for each in range(n_branches):
            if starts[each] < starts[each + 1]:
                rows[ends[each]], weights[ends[each]] = row, weight * known[each] / all_known
                ends[each] += 1
    return Division(starts, Cases(rows, weights), longest)


@subroutine(allocates=True)
def cases_of(division: Division, branch: int) -> Cases:
    start, end = division.starts[branch], division.starts[branch + 1]
    return Cases(division.cases.rows[start:end], division.cases.weights[start:end])


@subroutine()
def branch_in_turn(division: Division, turn: int) -> int:
    """The longest branch goes on a stack first, and so comes off last.

    Siblings share their arrays, which a short branch would otherwise keep in memory all the way
    down a deep tree.
    """
    return (division.longest + turn) % (len(division.starts) - 1)


@subroutine()
def _deal(
    rows: np.ndarray,
    branch_of_row: np.ndarray,
    starts: np.ndarray,
    ends: np.ndarray,
    dealt: np.ndarray,
) -> None:
    """Deal sorted rows out to the branches, where they arrive sorted."""
    n_branches = len(starts) - 1
    if n_branches == 2 and len(dealt) == len(rows):  # the usual case needs no jumps
        left, right = 0, starts[1]
        for row in rows:
            branch = branch_of_row[row]
            dealt[np.uint64(right if branch else left)] = row
            left, right = left + 1 - branch, right + branch
        return
    for branch in range(n_branches):
        ends[branch] = starts[branch]
    for row in rows:
        branch = branch_of_row[row]
        if branch != MISSING:
            dealt[ends[branch]] = row
            ends[branch] += 1
            continue
        for each in range(n_branches):
            if starts[each] < starts[each + 1]:
                dealt[ends[each]] = row
                ends[each] += 1


@subroutine(allocates=True)
def plant(cases: Cases, y: np.ndarray, n_classes: int) -> Tree:
    """A tree of one leaf."""
    tree = Tree(np.empty(1, NODE), np.empty((1, n_classes)))
    make_leaf(tree, 0, 0, cases.rows, cases.weights, y)
    return tree


@subroutine(allocates=True)
def add_children(tree: Tree, size: int, parent: int, division: Division, y: np.ndarray) -> Tree:
    """Put a leaf for each branch taken after the `size` nodes in use. The arrays may be new."""
    starts, (rows, weights), _ = division
    if size + len(starts) > len(tree.nodes):
        old, capacity, n_classes = tree, 2 * size + len(starts), tree.counts.shape[1]
        tree = Tree(np.empty(capacity, NODE), np.empty((capacity, n_classes)))
        for at in range(size):
            tree.nodes[at] = old.nodes[at]
            for label in range(n_classes):
                tree.counts[at, label] = old.counts[at, label]
    child = size
    for branch in range(len(starts) - 1):
        start, end = starts[branch], starts[branch + 1]
        if start < end:
            make_leaf(tree, child, branch, rows[start:end], weights[start:end], y)
            child += 1
    tree.nodes[parent].first_child, tree.nodes[parent].n_children = size, child - size
    return tree


@subroutine()
def make_leaf(
    tree: Tree, at: int, branch: int, rows: np.ndarray, weights: np.ndarray, y: np.ndarray
) -> None:
    node, counts, weight = tree.nodes[at], tree.counts[at], 0.0
    for label in range(len(counts)):
        counts[label] = 0.0
    for position in range(len(rows)):
        counts[y[rows[position]]] += weights[position]
        weight += weights[position]
    node.input = node.first_child = node.n_children = 0
    node.threshold, node.branch, node.weight = 0.0, branch, weight
