"""wJRip: Cohen's RIPPER."""

from __future__ import annotations

from functools import reduce
from numbers import Integral
from typing import NamedTuple

import numpy as np
from sklearn.utils import check_random_state

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._ripper_rules import Binned, bin_inputs
from cod_lib.learners._ripper_search import RuleSearch, as_set, covered_by
from cod_lib.learners._text import describe_outcome, describe_test

_RELATIONS = {"=": np.equal, "<=": np.less_equal, ">=": np.greater_equal}


class _Condition(NamedTuple):
    input: int
    relation: str
    value: float


class RipperClassifier(TabularClassifier):
    """The ordered rule list of RIPPER, which Weka calls JRip.

    The classes get their rules in turn, the rarest first; the commonest needs none and is the
    default. A rule is grown by FOIL gain on part of the rows not yet covered, and cut back on
    the rest. Rules are added until the description of rules and exceptions has grown well past
    its shortest, and then each is tried against a revised and a fresh version. A missing value
    fails every condition. The scores are the class frequencies among the training rows that
    reached the same rule.

    `print` shows the fitted rules, each with its (cases/errors).

    Parameters
    ----------
    folds : int, default=3
        One in this many rows is held back for pruning.
    min_cases : int, default=2
        A rule stops growing before it would cover fewer rows of its class than this.
    optimizations : int, default=2
        How many times the rules of a class are reconsidered.
    random_state : int, RandomState or None, default=0
        Seeds the division into rows for growing and for pruning.
    """

    def __init__(
        self,
        folds: int = 3,
        min_cases: int = 2,
        optimizations: int = 2,
        random_state: int | np.random.RandomState | None = 0,
    ) -> None:
        self.folds = folds
        self.min_cases = min_cases
        self.optimizations = optimizations
        self.random_state = random_state

    def _check_settings(self) -> None:
        for name, least in [("folds", 2), ("min_cases", 1), ("optimizations", 0)]:
            value = getattr(self, name)
            holds = isinstance(value, Integral) and int(value) >= least
            self._require(name, holds, f"a whole number, at least {least}")

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        sizes = np.bincount(y)
        classes = np.argsort(-sizes, kind="stable")[::-1]  # on a tie the first is the default
        self._rules = self._find_rules(X, y, classes)
        cells, n_cells = self._first_match(X) * len(sizes) + y, (len(self._rules) + 1) * len(sizes)
        self._counts = np.bincount(cells, minlength=n_cells).reshape(-1, len(sizes)).astype(float)
        votes = self._counts.copy()
        votes[-1, classes[-1]] += not votes[-1].any()  # the rules may leave no row to the default
        self._frequencies = votes / votes.sum(axis=1, keepdims=True)

    def _find_rules(
        self, X: np.ndarray, y: np.ndarray, classes: np.ndarray
    ) -> list[list[_Condition]]:
        """Each class in turn against the rest, on the rows that no earlier rule covers."""
        data = bin_inputs(X, self._schema.n_values)
        random, sizes = check_random_state(self.random_state), np.bincount(y)
        # A numeric value offers two conditions, <= and >=.
        n_possible = np.where(data.nominal, self._schema.n_values, 2 * np.diff(data.starts)).sum()
        found, uncovered = [], (1 << len(y)) - 1
        for turn, label in enumerate(classes[:-1]):
            if not uncovered & as_set(y == label):
                continue
            rules = RuleSearch(
                data=data,
                rows=uncovered,
                positive=y == label,
                fp_share=float(sizes[label] / sizes[classes[turn:]].sum()),
                n_possible=int(n_possible),
                folds=int(self.folds),
                min_cases=int(self.min_cases),
                random=random,
            ).run(self.optimizations)
            found += [_in_values(rule.conditions, data, X) for rule in rules]
            uncovered &= ~covered_by(rules)
        return found

    def _first_match(self, X: np.ndarray) -> np.ndarray:
        """The position of the rule that decides each pattern; the default rule comes last."""
        match = np.full(len(X), len(self._rules))
        for position, rule in reversed(list(enumerate(self._rules))):
            met = [_RELATIONS[relation](X[:, column], value) for column, relation, value in rule]
            match[reduce(np.logical_and, met)] = position
        return match

    def _scores(self, X: np.ndarray) -> np.ndarray:
        return self._frequencies[self._first_match(X)]

    def __str__(self) -> str:
        if not hasattr(self, "classes_"):
            return repr(self)
        tests = [
            "if " + " and ".join(describe_test(self._schema, *condition) for condition in rule)
            for rule in self._rules
        ]
        tests.append("otherwise" if tests else "always")
        outcomes = [
            describe_outcome(self._labels, chosen, counts)
            for chosen, counts in zip(self._frequencies.argmax(axis=1), self._counts, strict=True)
        ]
        return "\n".join(map(": ".join, zip(tests, outcomes, strict=True)))


def _in_values(conditions: np.ndarray, data: Binned, X: np.ndarray) -> list[_Condition]:
    """Turn ranges of bins into tests that apply to values unseen in training."""
    tests = []
    for column, first, last in conditions.tolist():
        if data.nominal[column]:
            relation, edge = "=", first
        elif last + 1 == data.starts[column + 1]:
            relation, edge = ">=", first
        else:
            relation, edge = "<=", last
        row_at_edge = (data.bins[column] == edge).argmax()
        tests.append(_Condition(column, relation, X[row_at_edge, column]))
    return tests
