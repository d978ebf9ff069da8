"""wJ48: Quinlan's C4.5, release 8."""

from __future__ import annotations

from numbers import Integral, Real
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from cod_lib.learners._compiling import compiled
from cod_lib.learners._subroutines import subroutine
from cod_lib.learners._tree import NO_NODE, Tree, TreeClassifier, find_child
from cod_lib.learners._tree_growth import (
    Cases,
    add_children,
    all_cases,
    branch_in_turn,
    cases_of,
    divide,
    grow,
    leaf_errors,
    plant,
    prepare,
    sort_inputs,
)
from cod_lib.learners._tree_splits import C45, SLACK, sum_of

_TOLERANCE = 0.1 + SLACK  # the estimated errors that a smaller tree may add


class C45Classifier(TreeClassifier):
    """The pruned decision tree of C4.5, release 8, which Weka calls J48.

    Each node takes the test of highest gain ratio among those of at least average gain, where
    a numeric input pays for the number of thresholds that it offers. The grown tree is pruned
    from the leaves up: a subtree gives way to a leaf, or to its own largest branch, unless a
    pessimistic estimate of the errors speaks against that. A case with a missing value is
    shared among the branches in proportion to their sizes.

    `print` shows a fitted tree, with (cases/errors) at each leaf.

    Parameters
    ----------
    confidence : float, default=0.25
        The confidence level of the error estimate, above 0 and at most 0.5. Less prunes more.
    min_cases : int, default=2
        A test must send this many training cases down each of two branches.
    """

    def __init__(self, confidence: float = 0.25, min_cases: int = 2) -> None:
        self.confidence = confidence
        self.min_cases = min_cases

    def _check_settings(self) -> None:
        in_range = isinstance(self.confidence, Real) and 0 < self.confidence <= 0.5
        self._require("confidence", in_range, "above 0 and at most 0.5")
        positive = isinstance(self.min_cases, Integral) and self.min_cases >= 1
        self._require("min_cases", positive, "a whole number, at least 1")

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        training = prepare(X, y, self._schema.n_values, C45, self.min_cases)
        cases = all_cases(training)
        order = sort_inputs(training, cases)
        tree, _ = grow(training, cases, order)
        place_in_order = np.cumsum(training.n_values == 0) - 1
        _lower_thresholds(tree.nodes, training.columns, training.resolution, order, place_in_order)
        _collapse(tree, np.zeros(len(tree.nodes)))
        rows = _Rows(training.columns, training.y, training.n_classes, training.n_values)
        _prune(tree.nodes, rows, cases, _confidence(float(self.confidence)))
        self._tree = _refill(tree.nodes, 0, rows, cases)


class _Rows(NamedTuple):
    """As much of `Training` as pruning needs."""

    columns: np.ndarray
    y: np.ndarray
    n_classes: int
    n_values: np.ndarray


class _Confidence(NamedTuple):
    level: float
    z: float  # the normal deviate that is exceeded with that probability


def _confidence(level: float) -> _Confidence:
    return _Confidence(level, -NormalDist().inv_cdf(level))


@compiled()
def _lower_thresholds(
    nodes: np.ndarray,
    columns: np.ndarray,
    resolution: np.ndarray,
    order: np.ndarray,
    place_in_order: np.ndarray,
) -> None:
    """Replace each midpoint by the greatest training value that does not exceed it."""
    for node in nodes:
        if node.n_children == 0 or np.isnan(node.threshold):
            continue
        values, rows = columns[node.input], order[place_in_order[node.input]]
        # A value that is the midpoint but for rounding does not exceed it.
        limit = node.threshold + resolution[node.input] / 10
        low, high = 0, len(rows)
        while high - low > 1:
            middle = (low + high) // 2
            if values[rows[middle]] <= limit:
                low = middle
            else:
                high = middle
        node.threshold = values[rows[low]]


@compiled()
def _collapse(tree: Tree, errors: np.ndarray) -> None:
    """Make a leaf of every subtree that is no better than one on the training cases."""
    for at in range(len(tree.nodes) - 1, -1, -1):
        node, as_leaf = tree.nodes[at], leaf_errors(tree.counts[at])
        if node.n_children == 0:
            errors[at] = as_leaf
        for child in range(node.first_child, node.first_child + node.n_children):
            errors[at] += errors[child]
        if errors[at] >= as_leaf - 1e-3:
            node.n_children = 0


@compiled()
def _prune(nodes: np.ndarray, training: _Rows, cases: Cases, confidence: _Confidence) -> None:
    """Cut and raise subtrees, bottom up. Only the tests are kept current, not the weights."""
    errors = np.empty(len(nodes))  # of each node's pruned branches, as they are finished
    largest = np.empty(len(nodes), np.int64)
    pending = [(0, NO_NODE, cases, False)]
    while len(pending):
        at, parent, cases, branches_done = pending.pop()
        if not _is_leaf(nodes, at) and not branches_done:
            pending.append((at, parent, cases, True))
            errors[at], largest[at], heaviest = 0.0, NO_NODE, 0.0
            column, threshold = nodes[at].input, nodes[at].threshold
            division = divide(cases, training.columns[column], training.n_values[column], threshold)
            for branch in range(len(division.starts) - 1):
                child, part = find_child(nodes, at, branch), cases_of(division, branch)
                if len(part.rows) == 0:
                    continue
                pending.append((child, at, part, False))
                weight = sum_of(part.weights)
                if weight >= heaviest - SLACK:
                    largest[at], heaviest = child, weight
            continue
        estimate = _estimate_errors(plant(cases, training.y, training.n_classes), confidence)
        if branches_done:
            raised = estimate
            if not _is_leaf(nodes, largest[at]):
                raised = _estimate_errors(_refill(nodes, largest[at], training, cases), confidence)
            if estimate <= min(errors[at], raised) + _TOLERANCE:
                nodes[at].n_children = 0
            elif raised <= errors[at] + _TOLERANCE:
                branch = nodes[at].branch
                nodes[at] = nodes[largest[at]]
                nodes[at].branch = branch
                pending.append((at, parent, cases, False))  # it has new cases: prune it again
                continue
            else:
                estimate = errors[at]
        if parent != NO_NODE:
            errors[parent] += estimate


@subroutine()
def _is_leaf(nodes: np.ndarray, at: int) -> bool:
    """An empty branch is a leaf too: raising a subtree can bring cases to it."""
    return at == NO_NODE or nodes[at].n_children == 0


@compiled()
def _refill(nodes: np.ndarray, top: int, training: _Rows, cases: Cases) -> Tree:
    """A new tree with the tests at and below `top`, and the counts that `cases` give it."""
    tree, size = plant(cases, training.y, training.n_classes), 1
    pending = [(top, 0, cases)]
    while len(pending):
        original, at, cases = pending.pop()
        if _is_leaf(nodes, original):
            continue
        column, threshold = nodes[original].input, nodes[original].threshold
        tree.nodes[at].input, tree.nodes[at].threshold = column, threshold
        division = divide(cases, training.columns[column], training.n_values[column], threshold)
        tree = add_children(tree, size, at, division, training.y)
        size += tree.nodes[at].n_children
        for turn in range(len(division.starts) - 1):
            branch = branch_in_turn(division, turn)
            below, child = find_child(nodes, original, branch), find_child(tree.nodes, at, branch)
            if child != NO_NODE and not _is_leaf(nodes, below):
                pending.append((below, child, cases_of(division, branch)))
    return Tree(tree.nodes[:size], tree.counts[:size])


@subroutine()
def _estimate_errors(tree: Tree, confidence: _Confidence) -> float:
    total = 0.0
    for at, node in enumerate(tree.nodes):
        if node.n_children == 0:
            total += _pessimistic_errors(node.weight, leaf_errors(tree.counts[at]), confidence)
    return total


@subroutine()
def _pessimistic_errors(n: float, errors: float, confidence: _Confidence) -> float:
    """n times the upper confidence limit of the error rate, given `errors` among n cases."""
    if n < SLACK:
        return 0.0
    if errors >= 1:
        return _normal_limit(n, errors, confidence.z)
    # The approximation is poor here, so interpolate from the exact limit for no errors.
    flawless = n * (1 - confidence.level ** (1 / n))
    return flawless + errors * (_normal_limit(n, 1.0, confidence.z) - flawless)


@subroutine()
def _normal_limit(n: float, errors: float, z: float) -> float:
    """Wilson's upper limit, with a continuity correction."""
    rate = (errors + 0.5) / n
    if rate >= 1:
        return max(n, errors)
    margin = z * np.sqrt(rate * (1 - rate) / n + z * z / (4 * n * n))
    return n * (rate + z * z / (2 * n) + margin) / (1 + z * z / n)
