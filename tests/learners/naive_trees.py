"""Slow reference versions of the tree learners: recursive, and with every count made afresh.

A case is (inputs, class, weight). `n_values` has 0 for a numeric input.
"""

from dataclasses import dataclass, field
from itertools import pairwise
from math import isnan, log2, sqrt

import numpy as np
from scipy.stats import norm


@dataclass
class Node:
    cases: list
    test: tuple | None = None  # (input, threshold or None)
    children: dict = field(default_factory=dict)


def weight(cases):
    return sum(w for _, _, w in cases)


def by_class(cases):
    return [weight([c for c in cases if c[1] == label]) for label in {c[1] for c in cases}]


def errors(cases):
    return weight(cases) - max(by_class(cases))


def entropy(sizes):
    return -sum(size / sum(sizes) * log2(size / sum(sizes)) for size in sizes if size > 0)


def outcome(x, test):
    column, threshold = test
    if isnan(x[column]):
        return None
    return x[column] if threshold is None else x[column] > threshold


def group(cases, test):
    """The known cases by outcome, and the others."""
    groups = {}
    for case in cases:
        groups.setdefault(outcome(case[0], test), []).append(case)
    missing = groups.pop(None, [])
    return dict(sorted(groups.items())), missing


def share_out(cases, test):
    groups, missing = group(cases, test)
    known = weight(cases) - weight(missing)
    return {
        key: part + [(x, y, w * weight(part) / known) for x, y, w in missing]
        for key, part in groups.items()
    }


def rate(cases, test, least):
    """(gain, split information, test), or None unless two branches are large enough."""
    groups, missing = group(cases, test)
    sizes = [weight(part) for part in groups.values()]
    if sum(size >= least - 1e-6 for size in sizes) < 2:
        return None
    known = [case for part in groups.values() for case in part]
    after = sum(weight(part) * entropy(by_class(part)) for part in groups.values())
    gain = (weight(known) * entropy(by_class(known)) - after) / weight(cases)
    return gain, entropy([*sizes, weight(missing)]), test


def rate_all(cases, column, nominal, least):
    values = sorted({x[column] for x, _, _ in cases if not isnan(x[column])})
    thresholds = [None] if nominal else [(a + b) / 2 for a, b in pairwise(values)]
    return list(filter(None, (rate(cases, (column, t), least) for t in thresholds)))


def grow(cases, choose):
    test = choose(cases) if errors(cases) > 1e-6 else None
    if test is None:
        return Node(cases)
    return Node(cases, test, {k: grow(part, choose) for k, part in share_out(cases, test).items()})


def unpruned_tree(X, y, n_values, criterion):
    def merit(split):
        gain, ratio = round(split[0], 9), round(split[0] / split[1], 9)
        return {"gain": gain, "ratio": ratio, "gain_then_ratio": (gain, ratio)}[criterion]

    def choose(cases):
        splits = [s for j, size in enumerate(n_values) for s in rate_all(cases, j, size, 1)]
        return max(splits, key=merit)[2] if splits else None

    return grow([(x, label, 1.0) for x, label in zip(X, y, strict=True)], choose)


def c45(X, y, n_values, confidence=0.25, min_cases=2):
    def best_cut(cases, column):
        known = weight([case for case in cases if not isnan(case[0][column])])
        cuts = rate_all(cases, column, False, max(min_cases, min(25, known / 10 / len(set(y)))))
        if not cuts:
            return []
        gain, spread, (_, middle) = max(cuts, key=lambda cut: round(cut[0], 9))
        gain -= log2(len(cuts)) / weight(cases)
        threshold = max(value for value in X[:, column] if value <= middle + 1e-9)
        return [(gain, spread, (column, threshold))] if gain > 1e-6 else []

    def choose(cases):
        splits = []
        for j, size in enumerate(n_values):
            splits += rate_all(cases, j, True, min_cases) if size else best_cut(cases, j)
        average = sum(split[0] for split in splits) / max(len(splits), 1)
        splits = [s for s in splits if s[0] >= average - 1e-3 and s[0] / s[1] > 1e-6]
        return max(splits, key=lambda s: round(s[0] / s[1], 9))[2] if splits else None

    grown = grow([(x, label, 1.0) for x, label in zip(X, y, strict=True)], choose)
    return prune(collapse(grown), confidence)


def leaves(node):
    if node.test is None:
        return [node]
    return [leaf for child in node.children.values() for leaf in leaves(child)]


def collapse(node):
    if sum(errors(leaf.cases) for leaf in leaves(node)) >= errors(node.cases) - 1e-3:
        return Node(node.cases)
    return Node(node.cases, node.test, {k: collapse(c) for k, c in node.children.items()})


def upper_limit(n, e, confidence):
    if e < 1:
        exact = n * (1 - confidence ** (1 / n))
        return exact + e * (upper_limit(n, 1, confidence) - exact)
    if e + 0.5 >= n:
        return max(n, e)
    z, f = norm.isf(confidence), (e + 0.5) / n
    return (
        n * (f + z * z / 2 / n + z * sqrt(f / n - f * f / n + z * z / 4 / n / n)) / (1 + z * z / n)
    )


def resend(node, cases):
    if node is None or node.test is None:
        return Node(cases)
    parts = share_out(cases, node.test)
    return Node(cases, node.test, {k: resend(node.children.get(k), p) for k, p in parts.items()})


def prune(node, confidence):
    def estimate(tree):
        return sum(upper_limit(weight(n.cases), errors(n.cases), confidence) for n in leaves(tree))

    if node.test is None:
        return node
    children = {key: prune(child, confidence) for key, child in node.children.items()}
    kept, leaf = Node(node.cases, node.test, children), Node(node.cases)
    largest = max(reversed(children.values()), key=lambda child: round(weight(child.cases), 6))
    raised = resend(largest, node.cases)
    if estimate(leaf) <= min(estimate(kept), estimate(raised)) + 0.1:
        return leaf
    return prune(raised, confidence) if estimate(raised) <= estimate(kept) + 0.1 else kept


def scores(node, x, n_classes):
    if node.test is not None:
        key = outcome(x, node.test)
        if key is None:
            shares = [(weight(c.cases) / weight(node.cases), c) for c in node.children.values()]
            return sum(share * scores(child, x, n_classes) for share, child in shares)
        if key in node.children:
            return scores(node.children[key], x, n_classes)
    _, labels, weights = zip(*node.cases, strict=True)
    return np.bincount(labels, weights, n_classes) / sum(weights)
