"""Three naive Bayes classifiers, which differ only in how they model a numeric input."""

from __future__ import annotations

from numbers import Integral, Real

import numpy as np
from scipy.special import softmax

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._ranges import Ranges


class _NaiveBayes(TabularClassifier):
    """The prior and the nominal inputs. A subclass adds the numeric ones."""

    def _fit_numeric(self, X: np.ndarray, y: np.ndarray) -> None:
        raise NotImplementedError

    def _numeric_log_likelihood(self, X: np.ndarray) -> np.ndarray:
        """A row per pattern and a column per class, summed over the known inputs."""
        raise NotImplementedError

    def _fit(self, X: np.ndarray, y: np.ndarray) -> None:
        n_values, n_classes = self._schema.n_values, len(self._labels)
        varies = Ranges.of(X).varies
        self._nominal = np.flatnonzero(varies & (n_values > 0))
        self._numeric = np.flatnonzero(varies & (n_values == 0))
        self._log_prior = np.log(np.bincount(y) / len(y))
        self._value_tables = [
            _log_frequencies(_count(X[:, column], n_values[column], y, n_classes) + 1)
            for column in self._nominal
        ]
        self._fit_numeric(X[:, self._numeric], y)

    def _scores(self, X: np.ndarray) -> np.ndarray:
        nominal = _look_up(self._value_tables, X[:, self._nominal], len(self._labels))
        numeric = self._numeric_log_likelihood(X[:, self._numeric])
        return softmax(self._log_prior + nominal + numeric, axis=1)


class NormalBayesClassifier(_NaiveBayes):
    """Naive Bayes with a normal density per class and numeric input (NB).

    Nominal frequencies get Laplace's correction. Missing values, and inputs that never vary in
    training, are left out. The paper only names this algorithm, so this is a reconstruction.

    Parameters
    ----------
    min_deviation : float, default=0.001
        The least standard deviation of a class, as a share of the input's deviation over all
        classes. It keeps the density finite where a class has a single value.
    """

    def __init__(self, min_deviation: float = 0.001) -> None:
        self.min_deviation = min_deviation

    def _check_settings(self) -> None:
        share = self.min_deviation
        self._require(
            "min_deviation", isinstance(share, Real) and 1e-30 <= share <= 1, "from 1e-30 to 1"
        )

    def _fit_numeric(self, X: np.ndarray, y: np.ndarray) -> None:
        self._ranges = Ranges.of(X)
        X = self._ranges.scale(X)  # changes no score, but the squares cannot overflow
        overall = _mean_and_deviation(X)
        by_class = np.array([_mean_and_deviation(X[y == c]) for c in range(len(self._labels))])
        # A class that never shows an input is taken to be like the others.
        self._means, deviations = np.where(np.isnan(by_class), overall, by_class).transpose(1, 2, 0)
        self._deviations = np.maximum(deviations, self.min_deviation * overall[1][:, None])

    def _numeric_log_likelihood(self, X: np.ndarray) -> np.ndarray:
        total = np.zeros((len(X), len(self._labels)))
        inputs = zip(self._ranges.scale(X).T, self._means, self._deviations, strict=True)
        for values, mean, deviation in inputs:
            cost = ((values[:, None] - mean) / deviation) ** 2 / 2 + np.log(deviation)
            total -= np.where(np.isnan(cost), 0, cost)
        return total


class _SegmentBayes(_NaiveBayes):
    """Naive Bayes that cuts each numeric input into segments and counts them like values."""

    def _find_cuts(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Rising thresholds for one input's sorted known values, of which at least two differ."""
        raise NotImplementedError

    def _smooth(self, counts: np.ndarray) -> np.ndarray:
        """The counts with none left at zero."""
        raise NotImplementedError

    def _fit_numeric(self, X: np.ndarray, y: np.ndarray) -> None:
        self._cuts, self._segment_tables = [], []
        for column, n_known in zip(X.T, len(X) - np.isnan(X).sum(axis=0), strict=True):
            order = column.argsort()[:n_known]  # missing values sort last
            values, classes = column[order], y[order]
            cuts = self._find_cuts(values, classes)
            segments = cuts.searchsorted(values, side="right")
            counts = _count(segments, len(cuts) + 1, classes, len(self._labels))
            self._cuts.append(cuts)
            self._segment_tables.append(_log_frequencies(self._smooth(counts)))

    def _numeric_log_likelihood(self, X: np.ndarray) -> np.ndarray:
        segments = np.empty_like(X)
        for column, cuts in enumerate(self._cuts):
            segments[:, column] = _segments(X[:, column], cuts)
        return _look_up(self._segment_tables, segments, len(self._labels))


class EqualWidthBayesClassifier(_SegmentBayes):
    """Naive Bayes on numeric inputs cut into segments of equal width (NBi).

    The segments divide the training range; the outer two also take whatever lies beyond it,
    and a value on a cut belongs to the segment above. The frequencies of segments and nominal
    values get Laplace's correction. Missing values, and inputs that never vary in training, are
    left out. The paper only names this algorithm, so this is a reconstruction.

    Parameters
    ----------
    n_segments : int, default=10
        Segments per numeric input.
    """

    def __init__(self, n_segments: int = 10) -> None:
        self.n_segments = n_segments

    def _check_settings(self) -> None:
        n = self.n_segments
        self._require("n_segments", isinstance(n, Integral) and n >= 2, "an integer of at least 2")

    def _find_cuts(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        low, high = values[0] / 2, values[-1] / 2  # halved, lest the difference overflow
        return 2 * (low + (high - low) / self.n_segments * np.arange(1, self.n_segments))

    def _smooth(self, counts: np.ndarray) -> np.ndarray:
        return counts + 1


class ClassCutBayesClassifier(_SegmentBayes):
    """Naive Bayes on numeric inputs cut wherever the class changes (NBs).

    A cut lies midway between two neighbouring values unless all their rows have one class, so
    a value that several classes share is a segment of its own. Segments are not smoothed: a
    class that is absent from one is nearly ruled out, which makes the classifier overfit.
    Nominal frequencies get Laplace's correction. Missing values, and inputs that never vary in
    training, are left out. The paper only names this algorithm, so this is a reconstruction.

    Parameters
    ----------
    empty_count : float, default=1e-6
        The number of rows with which a class is credited in a segment where it has none.
    """

    def __init__(self, empty_count: float = 1e-6) -> None:
        self.empty_count = empty_count

    def _check_settings(self) -> None:
        count = self.empty_count
        self._require(
            "empty_count", isinstance(count, Real) and 0 < count <= 1, "above 0 and at most 1"
        )

    def _find_cuts(self, values: np.ndarray, y: np.ndarray) -> np.ndarray:
        starts = np.flatnonzero(np.append(True, values[1:] != values[:-1]))
        least, greatest = np.minimum.reduceat(y, starts), np.maximum.reduceat(y, starts)
        changes = np.minimum(least[:-1], least[1:]) != np.maximum(greatest[:-1], greatest[1:])
        below, above = values[starts[:-1][changes]], values[starts[1:][changes]]
        middle = below / 2 + above / 2
        return np.where(middle > below, middle, above)  # adjacent floats have no middle

    def _smooth(self, counts: np.ndarray) -> np.ndarray:
        return np.maximum(counts, self.empty_count)


def _mean_and_deviation(X: np.ndarray) -> np.ndarray:
    """Two rows, over each column's known values: NaN where it has none."""
    n_known = np.count_nonzero(~np.isnan(X), axis=0)
    with np.errstate(invalid="ignore"):
        mean = np.nansum(X, axis=0) / n_known
        return np.array([mean, np.sqrt(np.nansum((X - mean) ** 2, axis=0) / n_known)])


def _segments(values: np.ndarray, cuts: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(values), np.nan, cuts.searchsorted(values, side="right"))


def _count(codes: np.ndarray, n_codes: int, y: np.ndarray, n_classes: int) -> np.ndarray:
    """How often each code (a row) is seen in each class (a column)."""
    cells = np.fmin(codes, n_codes).astype(np.intp) * n_classes + y  # NaN goes to a spare row
    return np.bincount(cells, minlength=(n_codes + 1) * n_classes).reshape(-1, n_classes)[:-1]


def _log_frequencies(counts: np.ndarray) -> np.ndarray:
    """log P(code | class), with a last row of zeros for a missing value."""
    table = np.zeros((len(counts) + 1, counts.shape[1]))
    table[:-1] = np.log(counts) - np.log(counts.sum(axis=0))
    return table


def _look_up(tables: list[np.ndarray], codes: np.ndarray, n_classes: int) -> np.ndarray:
    """The sum over the inputs of each one's row in its table."""
    total = np.zeros((len(codes), n_classes))
    for table, rows in zip(tables, np.nan_to_num(codes, nan=-1).astype(np.intp).T, strict=True):
        total += table[rows]
    return total
