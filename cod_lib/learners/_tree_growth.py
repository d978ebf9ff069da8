"""Grow a decision tree from the top down. Each input is sorted once, and stays sorted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cod_lib.learners._compiling import compiled
from cod_lib.learners._tree import MISSING, NODE, Tree, branch_of
from cod_lib.learners._tree_splits import C45, NO_INPUT, SLACK, Training, choose_split


class Cases(NamedTuple):
    """The training rows at a node. One that lacked a value tested above is there in part."""

    rows: np.ndarray
    weights: np.ndarray


class Division(NamedTuple):
    """Cases grouped by the outcome of a test. Those with a missing value are in every group."""

    branches: np.ndarray  # of each group, ascending
    starts: np.ndarray  # of each group in `cases`, and the end of the last
    cases: Cases
    group_of: np.ndarray  # for each of the cases before the division, or MISSING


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
    return Training(
        columns=columns,
        y=y.astype(np.int64),
        n_classes=int(y.max()) + 1,
        n_values=n_values,
        criterion=criterion,
        min_cases=float(min_cases),
        resolution=resolution,
        sets_average=few_values if few_values.any() else ~few_values,
        n_log_n=sizes * np.log2(np.maximum(sizes, 1)),
    )


def all_cases(training: Training) -> Cases:
    return Cases(np.arange(len(training.y), dtype=np.uint32), np.ones(len(training.y)))


def sort_inputs(training: Training) -> np.ndarray:
    """[input, rank]: the rows in ascending order of each input, missing values last."""
    return training.columns.argsort(axis=1).astype(np.uint32)


@compiled()
def grow(training: Training, cases: Cases, order: np.ndarray) -> Tree:
    """Split until every node is pure, too small, or has no test that the criterion accepts."""
    tree, size = plant(training, cases), 1
    weight_of_row, group_of_row = np.empty(len(training.y)), np.empty(len(training.y), np.int64)
    pending = [(0, cases, order)]
    while pending:
        at, cases, order = pending.pop()
        if not _can_split(tree, at, training.min_cases):
            continue
        for position, row in enumerate(cases.rows):
            weight_of_row[row] = cases.weights[position]
        split = choose_split(training, order, weight_of_row, tree.counts[at])
        if split.input == NO_INPUT:
            continue
        tree.nodes[at].input, tree.nodes[at].threshold = split.input, split.threshold
        division = divide(cases, training.columns[split.input], split.threshold)
        tree = add_children(tree, size, at, division, training.y)
        for position, row in enumerate(cases.rows):
            group_of_row[row] = division.group_of[position]
        regrouped = _regroup(order, group_of_row, division.starts)
        for group in range(len(division.branches)):
            start, end = division.starts[group], division.starts[group + 1]
            pending.append((size, cases_of(division, group), regrouped[:, start:end].copy()))
            size += 1
    return Tree(tree.nodes[:size], tree.counts[:size])


@compiled()
def _can_split(tree: Tree, at: int, min_cases: float) -> bool:
    weight = tree.nodes[at].weight
    return weight >= 2 * min_cases - SLACK and leaf_errors(tree.counts[at]) > SLACK


@compiled()
def leaf_errors(counts: np.ndarray) -> float:
    """The weight outside the majority class."""
    total = largest = 0.0
    for count in counts:
        total += count
        largest = max(largest, count)
    return total - largest


@compiled()
def divide(cases: Cases, values: np.ndarray, threshold: float) -> Division:
    """Apply a test. A case with a missing value is shared out as the other cases are."""
    group_of, branches = _find_groups(cases.rows, values, threshold)
    n_groups = len(branches)
    starts, known = np.zeros(n_groups + 1, np.int64), np.zeros(n_groups)
    n_missing, all_known = 0, 0.0
    for position, group in enumerate(group_of):
        if group == MISSING:
            n_missing += 1
        else:
            starts[group + 1] += 1
            known[group] += cases.weights[position]
            all_known += cases.weights[position]
    for group in range(n_groups):
        starts[group + 1] += starts[group] + n_missing
    rows, weights = np.empty(starts[-1], np.uint32), np.empty(starts[-1])
    ends = starts.copy()
    for position, group in enumerate(group_of):
        row, weight = cases.rows[position], cases.weights[position]
        if group != MISSING:
            rows[ends[group]], weights[ends[group]] = row, weight
            ends[group] += 1
            continue
        for each in range(n_groups):
            rows[ends[each]], weights[ends[each]] = row, weight * known[each] / all_known
            ends[each] += 1
    return Division(branches, starts, Cases(rows, weights), group_of)


@compiled()
def _find_groups(
    rows: np.ndarray, values: np.ndarray, threshold: float
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's position among the branches that any row takes, and those branches."""
    taken, n_branches = np.empty(len(rows), np.int64), 0
    for position, row in enumerate(rows):
        taken[position] = branch_of(values[row], threshold)
        n_branches = max(n_branches, taken[position] + 1)
    group_of_branch, branches = np.zeros(n_branches, np.int64), np.empty(n_branches, np.int64)
    for branch in taken:
        if branch != MISSING:
            group_of_branch[branch] = 1
    n_groups = 0
    for possible in range(n_branches):
        if group_of_branch[possible]:
            group_of_branch[possible], branches[n_groups] = n_groups, possible
            n_groups += 1
    for position, branch in enumerate(taken):
        if branch != MISSING:
            taken[position] = group_of_branch[branch]
    return taken, branches[:n_groups]


@compiled()
def cases_of(division: Division, group: int) -> Cases:
    """A copy, as a view would keep the other groups in memory all the way down a deep tree."""
    start, end = division.starts[group], division.starts[group + 1]
    return Cases(division.cases.rows[start:end].copy(), division.cases.weights[start:end].copy())


@compiled()
def _regroup(order: np.ndarray, group_of_row: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Deal each input's sorted rows out to the groups, where they arrive sorted."""
    n_groups = len(starts) - 1
    regrouped, ends = np.empty((len(order), starts[-1]), np.uint32), starts.copy()
    for column in range(len(order)):
        for group in range(n_groups):
            ends[group] = starts[group]
        for row in order[column]:
            group = group_of_row[row]
            if group != MISSING:
                regrouped[column, ends[group]] = row
                ends[group] += 1
                continue
            for group in range(n_groups):
                regrouped[column, ends[group]] = row
                ends[group] += 1
    return regrouped


@compiled()
def plant(training: Training, cases: Cases) -> Tree:
    """A tree of one leaf."""
    tree = Tree(np.zeros(1, NODE), np.zeros((1, training.n_classes)))
    for position, row in enumerate(cases.rows):
        tree.counts[0, training.y[row]] += cases.weights[position]
        tree.nodes[0].weight += cases.weights[position]
    return tree


@compiled()
def add_children(tree: Tree, size: int, parent: int, division: Division, y: np.ndarray) -> Tree:
    """Put a leaf for each group after the `size` nodes in use. The arrays may be replaced."""
    n_groups = len(division.branches)
    if size + n_groups > len(tree.nodes):
        tree = _enlarge(tree, 2 * (size + n_groups))
    nodes, counts = tree
    rows, weights = division.cases
    nodes[parent].first_child, nodes[parent].n_children = size, n_groups
    for group in range(n_groups):
        child = size + group
        nodes[child].branch = division.branches[group]
        for position in range(division.starts[group], division.starts[group + 1]):
            counts[child, y[rows[position]]] += weights[position]
            nodes[child].weight += weights[position]
    return tree


@compiled()
def _enlarge(tree: Tree, capacity: int) -> Tree:
    n_classes = tree.counts.shape[1]
    nodes, counts = np.zeros(capacity, NODE), np.zeros((capacity, n_classes))
    for at in range(len(tree.nodes)):
        nodes[at] = tree.nodes[at]
        for label in range(n_classes):
            counts[at, label] = tree.counts[at, label]
    return Tree(nodes, counts)
