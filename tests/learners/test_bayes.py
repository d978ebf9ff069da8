from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import norm
from sklearn.datasets import load_wine
from sklearn.naive_bayes import GaussianNB

from cod_lib.learners import (
    ClassCutBayesClassifier,
    EqualWidthBayesClassifier,
    NormalBayesClassifier,
)
from tests.learners.naive_instances import mixed_task

LEARNERS = [NormalBayesClassifier, EqualWidthBayesClassifier, ClassCutBayesClassifier]


def normal_density(value, values, y, c):
    own = values[y == c]
    return norm.pdf(value, own.mean(), max(own.std(), 0.001 * values.std()))


def equal_width_frequency(value, values, y, c):
    cuts = np.linspace(values.min(), values.max(), 11)[1:-1]
    together = [sum(cuts <= other) == sum(cuts <= value) for other in values[y == c]]
    return (sum(together) + 1) / (len(together) + 10)


def class_cut_frequency(value, values, y, c):
    distinct = np.unique(values)
    cuts = [
        (a + b) / 2 for a, b in pairwise(distinct) if len(set(y[(values == a) | (values == b)])) > 1
    ]
    segments = [sum(cut <= other for cut in cuts) for other in values[y == c]]
    counts = [segments.count(segment) or 1e-6 for segment in range(len(cuts) + 1)]
    return counts[sum(cut <= value for cut in cuts)] / sum(counts)


def naive_scores(pattern, rows, y, nominal, density):
    scores = np.bincount(y) / len(y)
    for c in range(len(scores)):
        for j in np.flatnonzero(~np.isnan(pattern)):
            known = ~np.isnan(rows[:, j])
            values, classes = rows[known, j], y[known]
            if nominal[j]:
                own = values[classes == c]
                scores[c] *= (sum(own == pattern[j]) + 1) / (len(own) + len(set(values)))
            else:
                scores[c] *= density(pattern[j], values, classes, c)
    return scores / scores.sum()


@pytest.mark.parametrize("holes", [0, 0.25])
@pytest.mark.parametrize(
    ("learner", "density"),
    [
        (NormalBayesClassifier, normal_density),
        (EqualWidthBayesClassifier, equal_width_frequency),
        (ClassCutBayesClassifier, class_cut_frequency),
    ],
)
def test_agrees_with_the_reference_implementation(learner, density, holes):
    frame, X, y, nominal = mixed_task(2, 75, holes)
    scores = learner().fit(frame[:60], y[:60]).predict_proba(frame[60:])
    reference = [naive_scores(pattern, X[:60], y[:60], nominal, density) for pattern in X[60:]]
    assert_allclose(scores, reference, rtol=1e-9)


@pytest.mark.parametrize("learner", LEARNERS)
def test_quinlans_weather_data(learner):
    days = "SHHWn SHHSn OHHWy RMHWy RCNWy RCNSn OCNSy SMHWn SCNWy RMNWy SMNSy OMHSy OHNWy RMHSn"
    table = pd.DataFrame(map(list, days.split()))
    scores = learner().fit(table.loc[:, :3], table[4]).predict_proba([list("SCHS")])
    no = 5 / 14 * (4 / 8) * (2 / 8) * (5 / 7) * (4 / 7)
    yes = 9 / 14 * (3 / 12) * (4 / 12) * (4 / 11) * (4 / 11)
    assert_allclose(scores, [[no / (no + yes), yes / (no + yes)]])


def test_normal_densities_agree_with_scikit_learn():
    X, y = load_wine(return_X_y=True)
    theirs = GaussianNB(var_smoothing=0).fit(X, y).predict_proba(X)
    assert_allclose(NormalBayesClassifier().fit(X, y).predict_proba(X), theirs, rtol=1e-9)


def test_a_class_with_one_value_gets_the_least_deviation():
    X, y = np.array([[2.0], [2], [0], [4]]), [0, 0, 1, 1]
    scores = NormalBayesClassifier(min_deviation=0.1).fit(X, y).predict_proba([[2]])[0]
    assert scores[0] / scores[1] == pytest.approx(2 / (0.1 * X.std()))


def test_a_class_that_never_shows_an_input_takes_the_overall_density():
    X, y = [[0], [2], [np.nan], [np.nan], [np.nan]], [0, 0, 1, 1, 1]
    assert_allclose(NormalBayesClassifier().fit(X, y).predict_proba([[7]]), [[0.4, 0.6]])


def test_the_outer_segments_reach_beyond_the_range_and_a_cut_belongs_above():
    learner = EqualWidthBayesClassifier(n_segments=3).fit([[0], [4], [9]], list("abc"))
    assert list(learner.predict([[-50], [2.9], [3], [5.9], [6], [50]])) == list("aabbcc")


def test_a_shared_value_is_a_segment_of_its_own():
    learner = ClassCutBayesClassifier().fit([[1], [2], [3], [3], [4], [5]], list("aaabbb"))
    scores = learner.predict_proba([[2.4], [2.6], [3.4], [3.6]])
    assert_allclose(scores[:, 0], [1, 0.5, 0.5, 0], atol=1e-5)


def test_a_cut_parts_adjacent_floats():
    X = [[1.0], [np.nextafter(1.0, 2)]]
    assert list(ClassCutBayesClassifier().fit(X, [0, 1]).predict(X)) == [0, 1]


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_constant_input_changes_no_score(learner):
    frame, _, y, _ = mixed_task(3, 40, 0.1)
    wider = frame.assign(number=7.0, word=pd.Categorical(["a"] * 40, categories=["a", "b"]))
    expected = learner().fit(frame, y).predict_proba(frame)
    assert_allclose(learner().fit(wider, y).predict_proba(wider.assign(number=9)), expected)


@pytest.mark.parametrize(
    ("learner", "name", "value"),
    [
        (NormalBayesClassifier, "min_deviation", 0),
        (EqualWidthBayesClassifier, "n_segments", 1),
        (EqualWidthBayesClassifier, "n_segments", 2.5),
        (ClassCutBayesClassifier, "empty_count", 0),
        (ClassCutBayesClassifier, "empty_count", "small"),
    ],
)
def test_refuses_a_bad_setting(learner, name, value):
    with pytest.raises(ValueError, match=f"{name} of {learner.__name__} must be"):
        learner(**{name: value}).fit([[0], [1]], [0, 1])
