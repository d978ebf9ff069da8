"""Choose the test at a node of a decision tree, from numeric inputs that are already sorted."""

from __future__ import annotations

from typing import NamedTuple, Self

import numpy as np

from cod_lib.learners._subroutines import subroutine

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
    rises: np.ndarray  # from each of those to the next


class Split(NamedTuple):
    input: int
    threshold: float  # NaN for a nominal input
    gain: float
    ratio: float


class Tally(NamedTuple):
    """The cases at a node, and room to count them."""

    weights: np.ndarray  # by row
    known: np.ndarray  # by class: the weight of the cases that have a value for the input
    left: np.ndarray  # by class: the weight of the cases below a cut
    sides: np.ndarray  # [class]: how many whole cases are below a cut, and how many above
    by_value: np.ndarray  # [nominal value, class]: all zero between uses
    splits: np.ndarray  # [input]: the threshold, gain and ratio of its best split

    @classmethod
    def of(cls, training: Training) -> Self:
        n_inputs, n_rows = training.columns.shape
        known, left = np.empty((2, training.n_classes))
        by_value = np.zeros((training.n_values.max(), training.n_classes))
        weights, sides = np.empty(n_rows), np.empty((training.n_classes, 2), np.uint32)
        return cls(weights, known, left, sides, by_value, np.empty((n_inputs, 3)))


class _Scan(NamedTuple):
    """What the cuts of one numeric input at one node have in common."""

    input: int
    first: int  # they lie between these two positions in sorted order
    last: int
    total: float  # the weight of the cases
    size: float  # and of those with a value
    charge: float  # to be deducted from the gain
    information: float  # these two are from `before_split`
    spread: float


@subroutine()
def choose_split(
    training: Training,
    tally: Tally,
    counts: np.ndarray,
    rows: np.ndarray,
    order: np.ndarray,
    start: int,
) -> Split:
    """The best test for `rows`. From `start` on, `order` has them sorted by each numeric input."""
    best, total, n_numeric = no_split(), sum_of(counts), 0
    for column in range(len(training.columns)):
        for label in range(len(counts)):
            tally.known[label], tally.left[label] = counts[label], 0.0
        if training.n_values[column]:
            split = _split_by_value(training, tally, total, column, rows)
        else:
            in_order = order[n_numeric, start : start + len(rows)]
            n_numeric += 1
            scan = _plan_scan(training, tally, total, column, in_order)
            if scan.first >= scan.last:
                split = no_split()
            elif total == len(rows):
                split = _scan_whole_cases(training, tally, scan, in_order, best)
            else:
                split = _scan_shared_cases(training, tally, scan, in_order, best)
            if training.criterion == C45:
                split = _deduct(split, scan.charge)
        if training.criterion == C45:
            tally.splits[column, 0] = split.threshold
            tally.splits[column, 1], tally.splits[column, 2] = split.gain, split.ratio
        elif is_better(training.criterion, split, best):
            best = split
    if training.criterion == C45:
        return _best_above_average(tally.splits, training.sets_average)
    return best


@subroutine()
def _best_above_average(splits: np.ndarray, sets_average: np.ndarray) -> Split:
    """C4.5's choice: the highest gain ratio among the splits of at least average gain."""
    total_gain, n_gains = 0.0, 0
    for column in range(len(splits)):
        if sets_average[column] and splits[column, 1] > -np.inf:
            total_gain += splits[column, 1]
            n_gains += 1
    best = Split(NO_INPUT, np.nan, 0.0, 0.0)
    for column in range(len(splits)):
        split = Split(column, splits[column, 0], splits[column, 1], splits[column, 2])
        gains_enough = n_gains > 0 and split.gain >= total_gain / n_gains - 1e-3
        if gains_enough and split.ratio > best.ratio + SLACK:
            best = split
    return best


@subroutine()
def _split_by_value(
    training: Training, tally: Tally, total: float, column: int, rows: np.ndarray
) -> Split:
    """A branch for each value of a nominal input."""
    values, y, table = training.columns[column], training.y, training.n_log_n
    for row in rows:
        if np.isnan(values[row]):
            tally.known[y[row]] -= tally.weights[row]
        else:
            tally.by_value[np.uint32(values[row]), y[row]] += tally.weights[row]
    size_terms = class_terms = 0.0
    n_large = 0
    # An input may have far more values than the node has rows.
    few_rows = len(rows) < training.n_values[column]
    for turn in range(len(rows) if few_rows else training.n_values[column]):
        value = values[rows[turn]] if few_rows else turn
        if np.isnan(value):
            continue
        in_branch, size = tally.by_value[np.uint32(value)], 0.0
        for label in range(len(in_branch)):
            size += in_branch[label]
            class_terms += n_log_n(table, in_branch[label])
            in_branch[label] = 0.0
        n_large += size >= training.min_cases - SLACK
        size_terms += n_log_n(table, size)
    if n_large < 2:
        return no_split()
    information, spread = before_split(table, tally.known, total)
    gain = information - size_terms + class_terms
    return Split(column, np.nan, gain / total, gain / (spread - size_terms))


@subroutine()
def _plan_scan(
    training: Training, tally: Tally, total: float, column: int, rows: np.ndarray
) -> _Scan:
    """Set aside the cases without a value for a numeric input, and see where it may be cut."""
    values, y, weights, known = training.columns[column], training.y, tally.weights, tally.known
    last = len(rows) - 1
    while last >= 0 and np.isnan(values[rows[last]]):  # missing values sort last
        known[y[rows[last]]] -= weights[rows[last]]
        last -= 1
    if last < 0 or values[rows[0]] == values[rows[last]]:
        return _Scan(column, 0, 0, total, 0.0, 0.0, 0.0, 0.0)
    size, least, charge = sum_of(known), training.min_cases, 0.0
    if training.criterion == C45:
        least = max(least, min(0.1 * size / training.n_classes, 25.0))
    first, last = _inner_stretch(rows[: last + 1], weights, least)
    if training.criterion == C45:
        n_cuts = _count_cuts(values, rows[first : last + 1], training.resolution[column])
        charge = np.log2(max(np.float64(n_cuts), 1.0)) / total
    information, spread = before_split(training.n_log_n, known, total)
    return _Scan(column, first, last, total, size, charge, information, spread)


@subroutine()
def _inner_stretch(rows: np.ndarray, weights: np.ndarray, least: float) -> tuple[int, int]:
    """The two positions between which a cut leaves a weight of `least` on each side."""
    first, last = 0, len(rows) - 1
    below, above = weights[rows[first]], weights[rows[last]]
    while first < last and below < least - SLACK:
        first += 1
        below += weights[rows[first]]
    while first < last and above < least - SLACK:
        last -= 1
        above += weights[rows[last]]
    return first, last


@subroutine()
def _count_cuts(values: np.ndarray, rows: np.ndarray, resolution: float) -> int:
    n_cuts, low = 0, np.inf
    for row in rows:
        n_cuts += low + resolution < values[row]
        low = values[row]
    return n_cuts


@subroutine()
def _scan_whole_cases(
    training: Training, tally: Tally, scan: _Scan, rows: np.ndarray, best: Split
) -> Split:
    """The best cut, or `best` if that is as good. The cases move one by one from right to left.

    With whole counts, each move changes the gain by four entries of a table.
    """
    values, resolution = training.columns[scan.input], training.resolution[scan.input]
    criterion, table, rises, sides = (
        training.criterion,
        training.n_log_n,
        training.rises,
        tally.sides,
    )
    for label in range(len(sides)):
        sides[label, 0], sides[label, 1] = 0, tally.known[label]
    size = np.int64(scan.size)
    gain, split_information = 0.0, scan.spread - table[size]
    floor, slope = _bar(criterion, best, scan)
    for position in range(scan.last):
        label = training.y[rows[position]]
        below, above = sides[label, 0], np.uint32(sides[label, 1] - 1)
        sides[label, 0], sides[label, 1] = below + 1, above
        change = rises[np.uint64(size - position - 1)] - rises[position]
        split_information += change
        gain += change + (rises[below] - rises[above])
        if gain < floor + slope * split_information or position < scan.first:
            continue
        low, high = values[rows[position]], values[rows[position + 1]]
        if low + resolution >= high:
            continue
        if criterion != C45:  # the others tell finer differences than a running sum keeps
            size_terms = table[position + 1] + table[np.uint64(size - position - 1)]
            gain, split_information = scan.information - size_terms, scan.spread - size_terms
            for each in range(len(sides)):
                gain += table[sides[each, 0]] + table[sides[each, 1]]
        cut = Split(scan.input, midpoint(low, high), gain / scan.total, gain / split_information)
        if is_better(criterion, cut, best):
            best = cut
            floor, slope = _bar(criterion, best, scan)
    return best


@subroutine()
def _scan_shared_cases(
    training: Training, tally: Tally, scan: _Scan, rows: np.ndarray, best: Split
) -> Split:
    """The same for fractions of cases. These need logarithms, so hopeless cuts are skipped."""
    values, resolution = training.columns[scan.input], training.resolution[scan.input]
    table, known, left = training.n_log_n, tally.known, tally.left
    # One case changes neither the gain nor the split information by more bits than this.
    most_per_case = np.log2(max(scan.size, 1.0)) + 1.5
    left_size, worth_trying = 0.0, np.float64(scan.first)
    for position in range(scan.last):
        row = rows[position]
        left[training.y[row]] += tally.weights[row]
        left_size += tally.weights[row]
        low, high = values[row], values[rows[position + 1]]
        if position < worth_trying or low + resolution >= high:
            continue
        size_terms = n_log_n(table, left_size) + n_log_n(table, scan.size - left_size)
        gain, split_information = scan.information - size_terms, scan.spread - size_terms
        for label in range(len(left)):
            if known[label] > 0:
                gain += n_log_n(table, left[label]) + n_log_n(table, known[label] - left[label])
        cut = Split(scan.input, midpoint(low, high), gain / scan.total, gain / split_information)
        if is_better(training.criterion, cut, best):
            best = cut
        floor, slope = _bar(training.criterion, best, scan)
        shortfall = floor + slope * split_information - gain
        worth_trying = position + shortfall / (most_per_case * (1 + slope))
    return best


@subroutine()
def _bar(criterion: int, best: Split, scan: _Scan) -> tuple[float, float]:
    """A cut is of use only if its gain in bits reaches floor + slope · split information."""
    margin = SLACK * scan.total
    if criterion == RATIO:
        return -margin, max(best.ratio, 0.0)
    return max(best.gain, scan.charge) * scan.total - margin, 0.0


@subroutine()
def _deduct(cut: Split, charge: float) -> Split:
    """Release 8 of C4.5 deducts the bits that it takes to name one cut among many."""
    gain = cut.gain - charge
    if gain <= SLACK:
        return no_split()
    return Split(cut.input, cut.threshold, gain, cut.ratio * gain / cut.gain)


@subroutine()
def is_better(criterion: int, split: Split, best: Split) -> bool:
    if criterion == RATIO:
        return split.ratio > best.ratio + _ROUNDING
    if criterion == GAIN_THEN_RATIO and abs(split.gain - best.gain) <= _ROUNDING:
        return split.ratio > best.ratio + _ROUNDING
    return split.gain > best.gain + (SLACK if criterion == C45 else _ROUNDING)


@subroutine()
def before_split(table: np.ndarray, known: np.ndarray, total: float) -> tuple[float, float]:
    """The parts of the gain and of the split information that all splits of an input share.

    Both are bits summed over the cases. Those with a missing value gain nothing, and count as
    one more branch in the split information.
    """
    size = sum_of(known)
    information = n_log_n(table, size)
    for count in known:
        information -= n_log_n(table, count)
    return information, n_log_n(table, total) - n_log_n(table, total - size)


@subroutine()
def n_log_n(table: np.ndarray, count: float) -> float:
    """count · log2(count). Only missing values make counts fractional."""
    whole = np.int64(count)
    if whole == count:
        return table[np.uint64(whole)]
    return count * np.log2(count) if count > 0 else 0.0


@subroutine()
def midpoint(low: float, high: float) -> float:
    """Below `high` even if the two are adjacent floats, and finite even if they are huge."""
    middle = low / 2 + high / 2
    return middle if low <= middle < high else low


@subroutine()
def no_split() -> Split:
    return Split(NO_INPUT, np.nan, -np.inf, -np.inf)


@subroutine()
def sum_of(counts: np.ndarray) -> float:
    total = 0.0
    for count in counts:
        total += count
    return total
