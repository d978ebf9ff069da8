import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_wine
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler

from cod_lib.learners import NearestNeighborClassifier, NeighborVoteClassifier
from tests.learners.naive_instances import mixed_task, squared_distances


@pytest.mark.parametrize(("n_train", "holes"), [(60, 0.0), (60, 0.4), (1100, 0.1)])
def test_agrees_with_the_reference_implementation(n_train, holes):
    frame, X, y, nominal = mixed_task(0, n_train + 35, holes)
    train, test, y = frame[:n_train], frame[n_train:], y[:n_train]
    distances = [squared_distances(pattern, X[:n_train], nominal) for pattern in X[n_train:]]

    nearest = NearestNeighborClassifier().fit(train, y).predict(test)
    assert_array_equal(nearest, y[np.argmin(distances, axis=1)])
    for k in (1, 5, 12):
        voters = [y[row <= np.sort(row)[k - 1]] for row in distances]
        shares = [np.bincount(votes, minlength=3) / len(votes) for votes in voters]
        assert_array_equal(NeighborVoteClassifier(k).fit(train, y).predict_proba(test), shares)


def test_agrees_with_scikit_learn_where_nothing_is_tied_or_missing():
    X, y = load_wine(return_X_y=True)
    theirs = make_pipeline(MinMaxScaler(), KNeighborsClassifier(5)).fit(X[::2], y[::2])
    ours = NeighborVoteClassifier().fit(X[::2], y[::2])
    assert_allclose(ours.predict_proba(X[1::2]), theirs.predict_proba(X[1::2]))


@pytest.mark.parametrize("classes", [["a", "b"], ["b", "a"]])
def test_the_earliest_of_equally_near_rows_decides(classes):
    assert NearestNeighborClassifier().fit([[0], [2]], classes).predict([[1]]) == classes[0]


def test_rows_tied_with_the_last_neighbor_vote_too():
    X, y = [[4], [3], [5], [5], [5], [0], [8]], list("aabbbaa")
    assert_allclose(NeighborVoteClassifier(2).fit(X, y).predict_proba([[4]]), [[0.4, 0.6]])


def test_a_drawn_vote_goes_to_the_first_class_not_the_nearest():
    y = pd.Categorical(["a", "z"], categories=["z", "a"])
    assert NeighborVoteClassifier(2).fit([[0], [1]], y).predict([[0]]) == "z"


def test_a_missing_value_is_as_far_as_it_can_be():
    learner = NearestNeighborClassifier().fit([[np.nan], [0], [4], [10]], list("abcd"))
    assert list(learner.predict([[np.nan], [5.5]])) == ["c", "c"]


def test_two_missing_nominal_values_differ():
    X = pd.DataFrame({"colour": [None, "red", "blue"], "size": [0, 1, 10]})
    pattern = pd.DataFrame({"colour": [None], "size": [1]})
    assert NearestNeighborClassifier().fit(X, list("abc")).predict(pattern) == "b"


@pytest.mark.parametrize("k", [0, -1, 2.5, "5", None])
def test_refuses_a_bad_number_of_neighbors(k):
    with pytest.raises(ValueError, match=r"n_neighbors .* positive integer"):
        NeighborVoteClassifier(k).fit([[0], [1]], [0, 1])
