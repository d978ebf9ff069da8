"""RIPPER's search for the rules of one class, guided by description length.

A set of training rows is a Python integer with a bit per row, which makes it cheap to ask
what a rule set would cover without one of its rules.
"""

from __future__ import annotations

from dataclasses import dataclass
from math import log2
from typing import NamedTuple

import numpy as np

from cod_lib.learners._ripper_rules import (
    EMPTY_RULE,
    Binned,
    coverage,
    grow_rule,
    prune_rule,
    split_rows,
)

_SURPLUS_BITS = 64  # how far above its least the description length may climb


class Rule(NamedTuple):
    conditions: np.ndarray
    covers: int  # among the rows of the search
    bits: float  # to state the rule


def as_set(mask: np.ndarray) -> int:
    return int.from_bytes(np.packbits(mask, bitorder="little").tobytes(), "little")


def as_mask(rows: int, n_rows: int) -> np.ndarray:
    packed = np.frombuffer(rows.to_bytes(n_rows // 8 + 1, "little"), np.uint8)
    return np.unpackbits(packed, count=n_rows, bitorder="little").view(bool)


def covered_by(rules: list[Rule]) -> int:
    covered = 0
    for rule in rules:
        covered |= rule.covers
    return covered


def subset_bits(n: float, k: float, p: float) -> float:
    """The bits to pick k things out of n, for a reader who expects each with probability p."""
    chosen = -k * log2(p) if k and p > 0 else 0.0
    return chosen - ((n - k) * log2(1 - p) if p < 1 else 0.0)


def rule_bits(n_conditions: int, n_possible: int) -> float:
    """The bits to state a rule's length and its conditions, halved for their redundancy."""
    length = log2(n_conditions) + (2 * log2(log2(n_conditions)) if n_conditions > 1 else 0)
    return (length + subset_bits(n_possible, n_conditions, n_conditions / n_possible)) / 2


def exception_bits(covered: int, uncovered: int, fp: int, fn: int, fp_share: float) -> float:
    """The bits to name the false positives and negatives (Quinlan, 1995).

    The total of errors is sent. The larger side's errors are coded by the share of that total
    expected there, and the other side's by their true rate.
    """
    if covered > uncovered:
        fp_rate, fn_rate = fp_share * (fp + fn) / covered, fn / max(uncovered, 1)
    else:
        fp_rate, fn_rate = fp / max(covered, 1), (1 - fp_share) * (fp + fn) / uncovered
    total = log2(covered + uncovered + 1)
    return total + subset_bits(covered, fp, fp_rate) + subset_bits(uncovered, fn, fn_rate)


@dataclass
class RuleSearch:
    """Finds rules that tell the positive rows from the others among `rows`."""

    data: Binned
    rows: int
    positive: np.ndarray  # for every training row
    fp_share: float  # of a rule set's errors, the share expected to be false positives
    n_possible: int  # conditions
    folds: int
    min_cases: int
    random: np.random.RandomState

    def __post_init__(self) -> None:
        self.positives = as_set(self.positive) & self.rows
        self.n_rows, self.n_positives = self.rows.bit_count(), self.positives.bit_count()
        self._bits: dict[tuple[int, int], float] = {}  # the same counts come up again and again

    def run(self, optimizations: int) -> list[Rule]:
        rules = self.cover_rest([])
        for _ in range(optimizations):
            rules = self.drop_wasteful(self.cover_rest(self.optimize(rules)))
        return rules

    def cover_rest(self, rules: list[Rule]) -> list[Rule]:
        """Add rules for the positives that are still uncovered, while that pays."""
        rules, covered = list(rules), covered_by(rules)
        theory = sum(rule.bits for rule in rules)
        shortest = min(theory + self.exception_bits(covered), self.exception_bits(0))
        while self.positives & ~covered:
            growing, pruning = self.split(self.rows & ~covered)
            rule = self.build(EMPTY_RULE, growing, pruning, by_accuracy=False)
            if rule is None or not self.is_mostly_right(rule.covers & ~covered):
                break
            covered |= rule.covers
            theory += rule.bits
            length = theory + self.exception_bits(covered)
            if length > shortest + _SURPLUS_BITS:
                break
            shortest = min(shortest, length)
            rules.append(rule)
        return rules

    def optimize(self, rules: list[Rule]) -> list[Rule]:
        """Let each rule in turn compete with a revision of itself and with a replacement."""
        rules, earlier = list(rules), 0
        for position, original in enumerate(rules):
            if not self.positives & ~earlier:
                return rules[:position]
            later = rules[position + 1 :]
            growing, pruning = self.split(self.rows & ~earlier)
            # A row that a later rule covers is classified alike whatever this rule does.
            pruning = pruning[~as_mask(covered_by(later), len(self.positive))[pruning]]
            revision = self.build(original.conditions, growing, pruning, by_accuracy=True)
            replacement = self.build(EMPTY_RULE, growing, pruning, by_accuracy=True)
            variants = [original]
            for rule in filter(None, (revision, replacement)):
                if all((rule.covers, rule.bits) != (old.covers, old.bits) for old in variants):
                    variants.append(rule)
            if len(variants) > 1:
                lengths = [self.length_with(earlier, rule, later) for rule in variants]
                rules[position] = variants[lengths.index(min(lengths))]
            earlier |= rules[position].covers
        return rules

    def length_with(self, earlier: int, variant: Rule, later: list[Rule]) -> float:
        """The description length from `variant` on, once wasteful rules are dropped."""
        kept = self.drop_wasteful([variant, *later], earlier)
        return sum(rule.bits for rule in kept) + self.exception_bits(earlier | covered_by(kept))

    def drop_wasteful(self, rules: list[Rule], earlier: int = 0) -> list[Rule]:
        """Delete, last first, the rules that lengthen the description or are mostly wrong."""
        before = [earlier]
        for rule in rules:
            before.append(before[-1] | rule.covers)
        kept, later, exceptions = [], 0, self.exception_bits(before.pop())
        for rule in reversed(rules):
            others = before.pop() | later
            without = self.exception_bits(others)
            if without <= exceptions + rule.bits or not self.is_mostly_right(rule.covers & ~others):
                exceptions = without
            else:
                kept.append(rule)
                later |= rule.covers
        return kept[::-1]

    def split(self, rows: int) -> tuple[np.ndarray, np.ndarray]:
        draws = self.random.random_sample(rows.bit_count())
        return split_rows(as_mask(rows, len(self.positive)), self.positive, self.folds, draws)

    def build(
        self, start: np.ndarray, growing: np.ndarray, pruning: np.ndarray, by_accuracy: bool
    ) -> Rule | None:
        """Grow a rule from the conditions in `start` and prune it. None if nothing grows."""
        grown = grow_rule(self.data, self.positive, growing, start, self.min_cases)
        if not len(grown):
            return None
        conditions = prune_rule(self.data.bins, self.positive, pruning, grown, by_accuracy)
        covers = as_set(coverage(self.data.bins, conditions)) & self.rows
        return Rule(conditions, covers, rule_bits(len(conditions), self.n_possible))

    def is_mostly_right(self, covered: int) -> bool:
        return 2 * (covered & self.positives).bit_count() > covered.bit_count()

    def exception_bits(self, covered: int) -> float:
        n_covered, tp = covered.bit_count(), (covered & self.positives).bit_count()
        if (bits := self._bits.get((n_covered, tp))) is None:
            fp, fn = n_covered - tp, self.n_positives - tp
            bits = exception_bits(n_covered, self.n_rows - n_covered, fp, fn, self.fp_share)
            self._bits[n_covered, tp] = bits
        return bits
