"""Grow and prune single rules for RIPPER.

Each input is sorted once, and its distinct values become bins. From then on a condition is a
range of bins, and the search for the best one is a matter of counting.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cod_lib.learners._compiling import compiled
from cod_lib.learners._subroutines import subroutine

# A rule is an integer matrix with a row per condition: (input, first bin, last bin).
EMPTY_RULE = np.empty((0, 3), dtype=np.int64)
_MISSING_BIN = 0  # in no range, so a missing value fails every condition


class Binned(NamedTuple):
    """The training inputs. Bins are numbered on from one input to the next."""

    bins: np.ndarray  # [input, row]
    bins_by_row: np.ndarray  # [row, input]: the same, laid out for counting
    starts: np.ndarray  # each input's first bin, and the end of the last input's
    nominal: np.ndarray  # per input
    log2: np.ndarray  # of every count that can occur
    tally: _Tally


class _Tally(NamedTuple):
    """Room to count the rows that a growing rule covers. A bin that empties stays empty."""

    counts: np.ndarray  # [bin]: negatives, positives; zero between uses
    live: np.ndarray  # from each input's first bin on, those of its bins that may have rows
    live_ends: np.ndarray  # per input


def bin_inputs(X: np.ndarray, n_values: np.ndarray) -> Binned:
    bins, starts = np.zeros(X.shape[::-1], np.uint32), [_MISSING_BIN + 1]
    for numbers, column in zip(bins, map(np.array, X.T), strict=True):
        starts.append(_number_values(column, column.argsort(), starts[-1], numbers))
    # Narrow integers: with a bin for nearly every number, these outgrow the processor's cache.
    counts, live = np.zeros((starts[-1], 2), np.int32), np.empty(starts[-1], np.uint32)
    return Binned(
        bins=bins,
        bins_by_row=bins.T.copy(),
        starts=np.array(starts),
        nominal=n_values > 0,
        log2=np.log2(np.maximum(np.arange(len(X) + 2), 1)),
        tally=_Tally(counts, live, np.empty(len(bins), np.int64)),
    )


@compiled()
def _number_values(column: np.ndarray, order: np.ndarray, next_bin: int, bins: np.ndarray) -> int:
    """Fill in each row's bin, and return the first number that is left unused."""
    previous = np.nan
    for row in order:
        if np.isnan(column[row]):
            break
        next_bin += column[row] != previous
        bins[row], previous = next_bin - 1, column[row]
    return next_bin


def split_rows(
    among: np.ndarray, positive: np.ndarray, folds: int, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to grow on and one fold of rows to prune on, at random but stratified.

    `among` marks the rows to divide, and `draws` has a uniform random number for each of them.
    """
    growing, pruning = among.nonzero()[0], np.empty(len(draws), np.int64)
    n_pruning = _hold_back(growing, positive, folds, draws, pruning)
    return growing[: len(draws) - n_pruning], pruning[:n_pruning]


@compiled()
def _hold_back(
    rows: np.ndarray, positive: np.ndarray, folds: int, draws: np.ndarray, pruning: np.ndarray
) -> int:
    """Move one fold to `pruning`, and the rest to the front of `rows`. Returns the fold's size."""
    left_p = _count(positive, rows)
    left_n, wanted_p = len(rows) - left_p, left_p // folds
    wanted_n = (len(rows) + folds - 1) // folds - wanted_p
    n_pruning = 0
    for turn in range(len(rows)):  # without a jump, which the processor could not predict
        row = rows[turn]
        p = 1 if positive[np.uint64(row)] else 0
        left, wanted = (left_p, wanted_p) if p else (left_n, wanted_n)
        prunes = 1 if np.int64(draws[turn] * left) < wanted else 0
        # Only one of the two is kept.
        rows[np.uint64(turn - n_pruning)] = pruning[np.uint64(n_pruning)] = row
        n_pruning += prunes
        left_p, wanted_p = left_p - p, wanted_p - prunes * p
        left_n, wanted_n = left_n - (1 - p), wanted_n - prunes * (1 - p)
    return n_pruning


def grow_rule(
    data: Binned, positive: np.ndarray, rows: np.ndarray, rule: np.ndarray, min_cases: int
) -> np.ndarray:
    """Add the condition of highest FOIL gain to `rule` until it covers no negative row."""
    grown = np.empty((len(rule) + len(rows), 3), np.int64)  # each condition sheds a row
    grown[: len(rule)] = rule
    return grown[: _grow(data, positive, rows.copy(), grown, len(rule), min_cases)].copy()


@compiled()
def _grow(
    data: Binned,
    positive: np.ndarray,
    rows: np.ndarray,
    rule: np.ndarray,
    length: int,
    min_cases: int,
) -> int:
    """Write on from the rule's `length`, and return its new length. Overwrites `rows`."""
    counts, live, live_ends = data.tally
    for at in range(len(live)):
        live[at] = at
    for column in range(len(live_ends)):
        live_ends[column] = data.starts[column + 1]
    n_rows, n_applied = len(rows), 0
    while True:
        while n_applied < length:
            n_rows = _keep_covered(data.bins, rows, n_rows, rule[n_applied])
            n_applied += 1
        n_positive = _count(positive, rows[:n_rows])
        if n_positive < min_cases or n_positive == n_rows:
            return length
        for turn in range(n_rows):
            row = np.uint64(rows[turn])
            label = np.uint8(positive[row])
            for column in range(len(live_ends)):
                counts[data.bins_by_row[row, column], label] += 1
        before = data.log2[n_positive + 1] - data.log2[n_rows + 1]
        column, first, last, n_kept = _best_condition(data, data.tally, before)
        if n_kept < min_cases:
            return length
        rule[length, 0], rule[length, 1], rule[length, 2] = column, first, last
        length += 1


@subroutine()
def _best_condition(data: Binned, tally: _Tally, before: float) -> tuple[int, int, int, int]:
    """The first condition of highest gain, and the positives that it keeps. Clears the counts."""
    best, best_gain, counts = (0, 0, 0, 0), 0.0, tally.counts
    for column in range(len(data.nominal)):
        start, end = data.starts[column], data.starts[column + 1]
        all_n, all_p = _drop_empty_bins(tally, column, start)
        n = p = 0
        for at in tally.live[start : tally.live_ends[column]]:
            here_n, here_p = counts[at, 0], counts[at, 1]
            counts[at, 0] = counts[at, 1] = 0
            if here_p == 0:  # the best range never ends in a bin without positives
                n += here_n
                continue
            if data.nominal[column]:
                gain = _foil_gain(data.log2, here_p, here_n, before)
                if gain > best_gain:
                    best, best_gain = (column, at, at, here_p), gain
                continue
            gain = _foil_gain(data.log2, all_p - p, all_n - n, before)
            if gain > best_gain:
                best, best_gain = (column, at, end - 1, all_p - p), gain
            n, p = n + here_n, p + here_p
            gain = _foil_gain(data.log2, p, n, before)
            if gain > best_gain:
                best, best_gain = (column, start, at, p), gain
    return best


@subroutine()
def _drop_empty_bins(tally: _Tally, column: int, start: int) -> tuple[int, int]:
    """Shorten an input's list of live bins. Returns the negatives and positives in them."""
    counts, live = tally.counts, tally.live[start : tally.live_ends[column]]
    n = p = n_live = 0
    for at in live:
        n, p = n + counts[at, 0], p + counts[at, 1]
        live[np.uint64(n_live)] = at
        n_live += counts[at, 0] + counts[at, 1] > 0
    tally.live_ends[column] = start + n_live
    return n, p


@subroutine()
def _foil_gain(log2: np.ndarray, p: int, n: int, before: float) -> float:
    """The positives kept, times the rise in the logarithm of the smoothed precision."""
    return p * (log2[np.uint64(p + 1)] - log2[np.uint64(p + n + 1)] - before)


def prune_rule(
    bins: np.ndarray, positive: np.ndarray, rows: np.ndarray, rule: np.ndarray, by_accuracy: bool
) -> np.ndarray:
    """The shortest beginning of the rule that is worth most on `rows`.

    Worth is (p + 1) / (p + n + 2) over the rows covered, or else the accuracy over all of them.
    """
    if len(rows) == 0:
        return rule
    return rule[: _best_length(bins, positive, rows.copy(), rule, by_accuracy)]


@compiled()
def _best_length(
    bins: np.ndarray, positive: np.ndarray, rows: np.ndarray, rule: np.ndarray, by_accuracy: bool
) -> int:
    all_n = len(rows) - _count(positive, rows)
    best_length, best_worth, n_covered = len(rule), 0.0, len(rows)
    for length in range(1, len(rule) + 1):
        n_covered = _keep_covered(bins, rows, n_covered, rule[length - 1])
        p = _count(positive, rows[:n_covered])
        n = n_covered - p
        worth = (p + all_n - n) / len(rows) if by_accuracy else (p + 1) / (p + n + 2)
        if worth > best_worth:
            best_length, best_worth = length, worth
    return best_length


def coverage(bins: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """Whether the rule covers each training row."""
    covers = np.empty(bins.shape[1], bool)
    _mark_covered(bins, rule, covers)
    return covers


@compiled()
def _mark_covered(bins: np.ndarray, rule: np.ndarray, covers: np.ndarray) -> None:
    for row in range(len(covers)):
        covers[row] = True
    for position in range(len(rule)):
        column, first, last = rule[position, 0], rule[position, 1], rule[position, 2]
        for row in range(len(covers)):
            covers[row] &= (first <= bins[column, row]) & (bins[column, row] <= last)


@subroutine()
def _keep_covered(bins: np.ndarray, rows: np.ndarray, n_rows: int, condition: np.ndarray) -> int:
    """Of the first `n_rows`, move those that meet the condition to the front, and count them."""
    column, first, last = bins[condition[0]], condition[1], condition[2]
    n_kept = 0
    for turn in range(n_rows):  # without a jump, which the processor could not predict
        row = rows[turn]
        rows[np.uint64(n_kept)], at = row, column[np.uint64(row)]
        n_kept += (first <= at) & (at <= last)
    return n_kept


@subroutine()
def _count(positive: np.ndarray, rows: np.ndarray) -> int:
    total = 0
    for row in rows:
        total += positive[np.uint64(row)]
    return total
