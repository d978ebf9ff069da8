"""Choose the test at a node of a decision tree, from inputs that are already sorted."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from cod_lib.learners._compiling import compiled

GAIN, RATIO, GAIN_THEN_RATIO, C45 = range(4)
NO_INPUT = -1
SLACK = 1e-6  # weights, and C4.5's scores, that are closer than this are equal
_ROUNDING = 1e-10  # the same for the other criteria


class Training(NamedTuple):
    """The training set, and how to judge a split of it."""

    columns: np.ndarray  # [input, row]
    y: np.ndarray
    n_classes: int
    n_values: np.ndarray  # per input: 0 for a numeric one
    criterion: int
    min_cases: float  # that two branches of a split must have
    resolution: np.ndarray  # per input: no cut falls between values as close as this
    sets_average: np.ndarray  # per input: whether it counts towards C4.5's average gain
    n_log_n: np.ndarray  # for every whole number of cases


class Split(NamedTuple):
    input: int
    threshold: float  # NaN for a nominal input
    gain: float
    ratio: float


class _Tally(NamedTuple):
    """The cases at a node, and room to count them."""

    weights: np.ndarray  # by row
    total: float
    known: np.ndarray  # by class: the weight of the cases that have a value for the input
    passed: np.ndarray  # by class: what a scan has counted so far


@compiled()
def choose_split(
    training: Training, order: np.ndarray, weights: np.ndarray, counts: np.ndarray
) -> Split:
    """The best test for the rows in `order`, which lists them sorted by each input."""
    tally = _Tally(weights, sum_of(counts), np.empty(len(counts)), np.empty(len(counts)))
    candidates = []
    for column in range(len(order)):
        values, rows = training.columns[column], order[column]
        for label in range(len(counts)):
            tally.known[label], tally.passed[label] = counts[label], 0.0
        n_known = len(rows)
        while n_known and np.isnan(values[rows[n_known - 1]]):  # missing values sort last
            n_known -= 1
            tally.known[training.y[rows[n_known]]] -= weights[rows[n_known]]
        if n_known == 0 or values[rows[0]] == values[rows[n_known - 1]]:
            continue
        if training.n_values[column]:
            split = _split_by_value(training, tally, column, rows[:n_known])
        else:
            split = _best_cut(training, tally, column, rows[:n_known])
        if split.input != NO_INPUT:
            candidates.append(split)
    if training.criterion == C45:
        return _best_above_average(candidates, training.sets_average)
    best = _no_split()
    for split in candidates:
        if _is_better(training.criterion, split, best):
            best = split
    return best


@compiled()
def _best_above_average(candidates: list[Split], sets_average: np.ndarray) -> Split:
    """C4.5's choice: the highest gain ratio among the splits of at least average gain."""
    total_gain, n_gains = 0.0, 0
    for split in candidates:
        if sets_average[split.input]:
            total_gain += split.gain
            n_gains += 1
    best = Split(NO_INPUT, np.nan, 0.0, 0.0)
    for split in candidates:
        gains_enough = n_gains > 0 and split.gain >= total_gain / n_gains - 1e-3
        if gains_enough and split.ratio > best.ratio + SLACK:
            best = split
    return best


@compiled()
def _split_by_value(training: Training, tally: _Tally, column: int, rows: np.ndarray) -> Split:
    """A branch for each value of a nominal input."""
    values, table, in_branch = training.columns[column], training.n_log_n, tally.passed
    size = size_terms = class_terms = 0.0
    n_large = 0
    for position, row in enumerate(rows):
        in_branch[training.y[row]] += tally.weights[row]
        size += tally.weights[row]
        if position + 1 == len(rows) or values[rows[position + 1]] != values[row]:
            n_large += size >= training.min_cases - SLACK
            size_terms += _term(table, size)
            for label in range(len(in_branch)):
                class_terms += _term(table, in_branch[label])
                in_branch[label] = 0.0
            size = 0.0
    if n_large < 2:
        return _no_split()
    information, spread = _before_split(table, tally)
    gain = information - size_terms + class_terms
    return Split(column, np.nan, gain / tally.total, gain / (spread - size_terms))


@compiled(error_model="numpy")
def _best_cut(training: Training, tally: _Tally, column: int, rows: np.ndarray) -> Split:
    """The best threshold on a numeric input, as the cases move one by one from right to left."""
    values, y, table = training.columns[column], training.y, training.n_log_n
    weights, total, known, left = tally
    criterion, resolution = training.criterion, training.resolution[column]
    size, least = sum_of(known), training.min_cases
    if criterion == C45:
        least = max(least, min(0.1 * size / training.n_classes, 25.0))
    information, spread = _before_split(table, tally)
    best, n_cuts, left_size = _no_split(), 0, 0.0
    # One case cannot add more to the gain than this, so most cuts need not be worked out.
    ceiling, most_per_case = 0.0, np.log2(max(size, 1.0)) + 1.5
    for position in range(len(rows) - 1):
        row, following = rows[position], rows[position + 1]
        left[y[row]] += weights[row]
        left_size += weights[row]
        ceiling += most_per_case
        if values[row] + resolution >= values[following] or left_size < least - SLACK:
            continue
        if size - left_size < least - SLACK:
            break
        n_cuts += 1
        size_terms = _term(table, left_size) + _term(table, size - left_size)
        at_most = Split(column, np.nan, ceiling / total, ceiling / (spread - size_terms))
        if not _is_better(criterion, at_most, best):
            continue
        gain = information - size_terms
        for label in range(len(left)):
            if known[label] > 0:
                gain += _term(table, left[label]) + _term(table, known[label] - left[label])
        ceiling, threshold = gain, _midpoint(values[row], values[following])
        cut = Split(column, threshold, gain / total, gain / (spread - size_terms))
        if _is_better(criterion, cut, best):
            best = cut
    return _charge_for_choice(best, n_cuts, total) if criterion == C45 else best


@compiled()
def _charge_for_choice(cut: Split, n_cuts: int, total: float) -> Split:
    """Release 8 of C4.5 deducts the bits that it takes to name one cut among many."""
    gain = cut.gain - np.log2(max(n_cuts, 1)) / total
    if gain <= SLACK:
        return _no_split()
    return Split(cut.input, cut.threshold, gain, cut.ratio * gain / cut.gain)


@compiled()
def _is_better(criterion: int, split: Split, best: Split) -> bool:
    if criterion == RATIO:
        return split.ratio > best.ratio + _ROUNDING
    if criterion == GAIN_THEN_RATIO and abs(split.gain - best.gain) <= _ROUNDING:
        return split.ratio > best.ratio + _ROUNDING
    return split.gain > best.gain + (SLACK if criterion == C45 else _ROUNDING)


@compiled()
def _before_split(table: np.ndarray, tally: _Tally) -> tuple[float, float]:
    """The parts of the gain and of the split information that all splits of an input share.

    Both are bits summed over the cases. Those with a missing value gain nothing, and count as
    one more branch in the split information.
    """
    size = sum_of(tally.known)
    information = _term(table, size)
    for count in tally.known:
        information -= _term(table, count)
    return information, _term(table, tally.total) - _term(table, tally.total - size)


@compiled()
def _term(table: np.ndarray, count: float) -> float:
    """count · log2(count). Only missing values make counts fractional."""
    whole = int(count)
    if whole == count:
        return table[np.uint64(whole)]
    return count * np.log2(count) if count > 0 else 0.0


@compiled()
def _midpoint(low: float, high: float) -> float:
    """Below `high` even if the two are adjacent floats, and finite even if they are huge."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@compiled()
def _no_split() -> Split:
    return Split(NO_INPUT, np.nan, -np.inf, -np.inf)


@compiled()
def sum_of(counts: np.ndarray) -> float:
    total = 0.0
    for count in counts:
        total += count
    return total
