"""A decision tree as two flat arrays: how it is stored, consulted and printed.

Nothing here or in the modules that grow and prune it recurses, so depth has no limit.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._compiling import compiled
from cod_lib.learners._subroutines import subroutine
from cod_lib.learners._text import describe_outcome, describe_test

NODE = np.dtype(
    [
        ("input", np.int64),  # the one that the node tests
        ("threshold", np.float64),  # NaN if that input is nominal
        ("first_child", np.int64),
        ("n_children", np.int64),  # 0 for a leaf
        ("branch", np.int64),  # the outcome of the parent's test that leads here
        ("weight", np.float64),  # of the training cases that arrive
    ]
)
MISSING = -1  # the branch of a missing value
NO_NODE = -1
_DEEPEST_INDENT = 40  # levels; or the text of a very deep tree would be nearly all margin


class Tree(NamedTuple):
    """Node 0 is the root. Siblings are adjacent, in order of branch, and after their parent.

    A branch that no training case took has no node.
    """

    nodes: np.ndarray
    counts: np.ndarray  # [node, class]: the weight of the training cases


@subroutine()
def branch_of(value: float, threshold: float) -> int:
    if np.isnan(value):
        return MISSING
    return int(value) if np.isnan(threshold) else int(value > threshold)


@subroutine()
def find_child(nodes: np.ndarray, parent: int, branch: int) -> int:
    """The node at the end of a branch, or NO_NODE if the branch is empty."""
    low = nodes[parent].first_child
    high = low + nodes[parent].n_children
    while low < high:
        middle = (low + high) // 2
        if nodes[middle].branch == branch:
            return middle
        if nodes[middle].branch < branch:
            low = middle + 1
        else:
            high = middle
    return NO_NODE


@compiled()
def _consult(
    tree: Tree, X: np.ndarray, pending: np.ndarray, shares: np.ndarray, scores: np.ndarray
) -> None:
    """Add up the class frequencies where each pattern ends. A missing value takes every branch.

    `pending` is room for a stack of nodes, and `shares` for the part of a pattern at each node.
    """
    nodes, counts = tree
    for row in range(len(X)):
        pending[0], shares[0], n_pending = 0, 1.0, 1
        while n_pending:
            n_pending -= 1
            at = pending[n_pending]
            node = nodes[at]
            if node.n_children:
                branch = branch_of(X[row, node.input], node.threshold)
                if branch == MISSING:
                    for child in range(node.first_child, node.first_child + node.n_children):
                        shares[child] = shares[at] * nodes[child].weight / node.weight
                        pending[n_pending] = child
                        n_pending += 1
                    continue
                child = find_child(nodes, at, branch)
                if child != NO_NODE:
                    pending[n_pending], shares[child] = child, shares[at]
                    n_pending += 1
                    continue
            for label in range(counts.shape[1]):
                scores[row, label] += shares[at] * counts[at, label] / node.weight


def _restore_ties(scores: np.ndarray) -> np.ndarray:
    """Sums of fractional cases carry rounding errors, which must not pick the class."""
    best = scores.max(axis=-1, keepdims=True)
    return np.where(scores >= best * (1 - 1e-9), best, scores)


class TreeClassifier(TabularClassifier):
    """What the tree learners share. `_fit` sets `_tree`."""

    _tree: Tree

    def _scores(self, X: np.ndarray) -> np.ndarray:
        n_nodes, n_classes = self._tree.counts.shape
        scores = np.zeros((len(X), n_classes))
        _consult(self._tree, X, np.empty(n_nodes, np.int64), np.empty(n_nodes), scores)
        return _restore_ties(scores)

    def __str__(self) -> str:
        if not hasattr(self, "classes_"):
            return repr(self)
        if not self._tree.nodes[0]["n_children"]:
            return f"always: {self._outcome(0)}"
        return "\n".join(self._lines())

    def _lines(self) -> Iterator[str]:
        pending = [(0, *branch) for branch in reversed(self._branches(0))]
        while pending:
            depth, text, child = pending.pop()
            yield ("|   " * depth if depth <= _DEEPEST_INDENT else f"[depth {depth}] ") + text
            if child != NO_NODE:
                pending += [(depth + 1, *branch) for branch in reversed(self._branches(child))]

    def _branches(self, parent: int) -> list[tuple[str, int]]:
        """Each branch's line of text, and the node to print below it."""
        nodes = self._tree.nodes
        column, threshold, first_child, n_children, _, _ = nodes[parent].item()
        branches = []
        for child in range(first_child, first_child + n_children):
            branch = nodes[child]["branch"]
            if np.isnan(threshold):
                test = describe_test(self._schema, column, "=", branch)
            else:
                test = describe_test(self._schema, column, ">" if branch else "<=", threshold)
            if nodes[child]["n_children"]:
                branches.append((test, child))
            else:
                branches.append((f"{test}: {self._outcome(child)}", NO_NODE))
        if n_children < self._schema.n_values[column]:
            label = self._labels[self._majority(parent)]
            branches.append((f"any other {self._schema.name(column)}: {label} (0)", NO_NODE))
        return branches

    def _majority(self, at: int) -> int:
        return int(_restore_ties(self._tree.counts[at]).argmax())

    def _outcome(self, at: int) -> str:
        return describe_outcome(self._labels, self._majority(at), self._tree.counts[at])
