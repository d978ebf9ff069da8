"""Grow and prune single rules for RIPPER.

Each input is sorted once, and its distinct values become bins. From then on a condition is a
range of bins, and the search for the best one is a matter of counting.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cod_lib.learners._compiling import compiled

# A rule is an integer matrix with a row per condition: (input, first bin, last bin).
EMPTY_RULE = np.empty((0, 3), dtype=np.int64)
_MISSING_BIN = 0  # in no range, so a missing value fails every condition


class Binned(NamedTuple):
    """The training inputs. Bins are numbered on from one input to the next."""

    bins: np.ndarray  # [row, input]
    starts: np.ndarray  # each input's first bin, and the end of the last input's
    values: np.ndarray  # of each bin
    nominal: np.ndarray  # per input
    log2: np.ndarray  # of every count that can occur


class _Tally(NamedTuple):
    """The rows that a growing rule covers. They only get fewer, so an empty bin stays empty."""

    counts: np.ndarray  # [bin]: negatives, positives
    live: np.ndarray  # from each input's first bin on, those of its bins that may have rows
    live_ends: np.ndarray  # per input


def bin_inputs(X: np.ndarray, n_values: np.ndarray) -> Binned:
    columns = np.array(X.T, order="C")
    bins, starts, values = _number_values(columns, columns.argsort(axis=1))
    return Binned(bins, starts, values, n_values > 0, np.log2(np.arange(len(X) + 2).clip(1)))


@compiled()
def _number_values(
    columns: np.ndarray, order: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    n_inputs, n_rows = columns.shape
    bins, starts = np.zeros((n_rows, n_inputs), np.uint32), np.zeros(n_inputs + 1, np.int64)
    values, n_bins = np.zeros(columns.size + 1), _MISSING_BIN + 1
    for column in range(n_inputs):
        starts[column] = n_bins
        for row in order[column]:
            value = columns[column, row]
            if np.isnan(value):
                break
            if n_bins == starts[column] or value != values[n_bins - 1]:
                values[n_bins] = value
                n_bins += 1
            bins[row, column] = n_bins - 1
    starts[n_inputs] = n_bins
    return bins, starts, values[:n_bins]


@compiled()
def split_rows(
    among: np.ndarray, positive: np.ndarray, folds: int, draws: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to grow on and one fold of rows to prune on, at random but stratified.

    `among` marks the rows to divide, and `draws` has a uniform random number for each of them.
    """
    left, wanted = np.zeros(2, np.int64), np.zeros(2, np.int64)  # negatives, positives
    for row in range(len(among)):
        left[int(positive[row])] += among[row]
    wanted[1] = left[1] // folds
    wanted[0] = min(left[0], (len(draws) + folds - 1) // folds - wanted[1])
    growing, pruning = np.empty(len(draws), np.int64), np.empty(len(draws), np.int64)
    n_growing = n_pruning = 0
    for row in range(len(among)):
        if among[row]:
            stratum = int(positive[row])
            prunes = int(draws[n_growing + n_pruning] * left[stratum] < wanted[stratum])
            growing[n_growing] = pruning[n_pruning] = row  # only one of the two is kept
            n_growing += 1 - prunes
            n_pruning += prunes
            wanted[stratum] -= prunes
            left[stratum] -= 1
    return growing[:n_growing], pruning[:n_pruning]


@compiled()
def grow_rule(
    data: Binned, positive: np.ndarray, rows: np.ndarray, rule: np.ndarray, min_cases: int
) -> np.ndarray:
    """Add the condition of highest FOIL gain to `rule` until it covers no negative row."""
    rows = _covered(data.bins, rows, rule)
    # Narrow integers: with a bin for nearly every number, these outgrow the processor's cache.
    counts, live = np.zeros((len(data.values), 2), np.int32), np.empty(len(data.values), np.uint32)
    for at in range(len(live)):
        live[at] = at
    tally = _Tally(counts, live, data.starts[1:].copy())
    while True:
        n_positive = _count(positive, rows)
        if n_positive < min_cases or n_positive == len(rows):
            return rule
        for row in rows:
            label = np.uint8(positive[row])
            for column in range(len(data.nominal)):
                counts[data.bins[row, column], label] += 1
        before = data.log2[n_positive + 1] - data.log2[len(rows) + 1]
        column, first, last, n_kept = _best_condition(data, tally, before)
        if n_kept < min_cases:
            return rule
        rule = _extend(rule, column, first, last)
        rows = _covered(data.bins, rows, rule[-1:])


@compiled()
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


@compiled()
def _drop_empty_bins(tally: _Tally, column: int, start: int) -> tuple[int, int]:
    """Shorten an input's list of live bins. Returns the negatives and positives in them."""
    counts, live = tally.counts, tally.live[start : tally.live_ends[column]]
    n = p = n_live = 0
    for at in live:
        n, p = n + counts[at, 0], p + counts[at, 1]
        live[n_live] = at
        n_live += counts[at, 0] + counts[at, 1] > 0
    tally.live_ends[column] = start + n_live
    return n, p


@compiled()
def _foil_gain(log2: np.ndarray, p: int, n: int, before: float) -> float:
    """The positives kept, times the rise in the logarithm of the smoothed precision."""
    return p * (log2[p + 1] - log2[p + n + 1] - before)


@compiled()
def _extend(rule: np.ndarray, column: int, first: int, last: int) -> np.ndarray:
    longer = np.empty((len(rule) + 1, 3), np.int64)
    for position in range(len(rule)):
        for field in range(3):
            longer[position, field] = rule[position, field]
    longer[-1, 0], longer[-1, 1], longer[-1, 2] = column, first, last
    return longer


@compiled()
def prune_rule(
    bins: np.ndarray, positive: np.ndarray, rows: np.ndarray, rule: np.ndarray, by_accuracy: bool
) -> np.ndarray:
    """The shortest beginning of the rule that is worth most on `rows`.

    Worth is (p + 1) / (p + n + 2) over the rows covered, or else the accuracy over all of them.
    """
    if len(rows) == 0:
        return rule
    all_n = len(rows) - _count(positive, rows)
    best_length, best_worth, covered = len(rule), 0.0, rows
    for length in range(1, len(rule) + 1):
        covered = _covered(bins, covered, rule[length - 1 : length])
        p = _count(positive, covered)
        n = len(covered) - p
        worth = (p + all_n - n) / len(rows) if by_accuracy else (p + 1) / (p + n + 2)
        if worth > best_worth:
            best_length, best_worth = length, worth
    return rule[:best_length]


@compiled()
def coverage(bins: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """Whether the rule covers each training row."""
    covers = np.zeros(len(bins), np.bool_)
    for row in _covered(bins, np.arange(len(bins)), rule):
        covers[row] = True
    return covers


@compiled()
def _covered(bins: np.ndarray, rows: np.ndarray, rule: np.ndarray) -> np.ndarray:
    """Those of `rows` that meet every condition."""
    for position in range(len(rule)):
        column, first, last = rule[position, 0], rule[position, 1], rule[position, 2]
        kept, n_kept = np.empty(len(rows), np.int64), 0
        for row in rows:  # without a branch, which the processor could not predict
            kept[n_kept] = row
            n_kept += (first <= bins[row, column]) & (bins[row, column] <= last)
        rows = kept[:n_kept]
    return rows


@compiled()
def _count(positive: np.ndarray, rows: np.ndarray) -> int:
    total = 0
    for row in rows:
        total += positive[row]
    return total
