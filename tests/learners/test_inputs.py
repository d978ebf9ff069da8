"""The encoding of inputs, and the interface that every learner inherits."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array
from sklearn.exceptions import NotFittedError

from cod_lib.learners._base import TabularClassifier
from cod_lib.learners._inputs import encode

NAN = np.nan


class Prior(TabularClassifier):
    """Scores each class by its frequency."""

    def _fit(self, X, y):
        if (X < 0).any():
            raise ValueError("no negative numbers")
        self._shares = np.bincount(y) / len(y)

    def _scores(self, X):
        return np.tile(self._shares, (len(X), 1))


def column(values, dtype=None):
    return pd.DataFrame({"x": pd.Series(values, dtype=dtype)})


@pytest.mark.parametrize(
    ("X", "n_values", "codes"),
    [
        (column([3, 1]), 0, [3, 1]),
        (column([3, None], "Int64"), 0, [3, NAN]),
        (column([0.5, None], "Float32"), 0, [0.5, NAN]),
        (column([3, None, 0.5, pd.NA], object), 0, [3, NAN, 0.5, NAN]),
        (column(["b", None, "a"]), 2, [1, NAN, 0]),
        (column(["b", None, "a"], "string"), 2, [1, NAN, 0]),
        (column(["NA", "None", "?"]), 3, [1, 2, 0]),
        (column(["a", 1], object), 2, [1, 0]),
        (column([True, False]), 2, [1, 0]),
        (column([True, None, False], "boolean"), 2, [1, NAN, 0]),
        (column(["a", None, "z"], pd.CategoricalDtype(["z", "m", "a"])), 3, [2, NAN, 0]),
        (column([30, 10], "category"), 2, [1, 0]),
        (column([None, None], "category"), 1, [NAN, NAN]),
        (np.array([[3], [1]], dtype=np.uint8), 0, [3, 1]),
        (np.array([["b"], ["a"]]), 2, [1, 0]),
        (np.array([[True], [False]]), 2, [1, 0]),
    ],
)
def test_each_kind_of_column(X, n_values, codes):
    encoded = encode(X)
    assert list(encoded.schema.n_values) == [n_values]
    assert_array_equal(encoded.values[:, 0], codes)
    assert_array_equal(encode(X, encoded.schema).values[:, 0], codes)


def test_numbers_beside_text_in_a_list_stay_numbers():
    encoded = encode([[10, "b"], [9.5, None], [None, "a"]])
    assert list(encoded.schema.n_values) == [0, 2]
    assert_array_equal(encoded.values, [[10, 1], [9.5, NAN], [NAN, 0]])


@pytest.mark.parametrize(
    ("train", "test", "codes"),
    [
        (column(["a", "b"]), column(["b", "new", None]), [1, NAN, NAN]),
        (column(["a", "b"]), column([NAN]), [NAN]),
        (column(["a", "b"], "category"), column(["b"], "category"), [1]),
        (column(["a", "b"], "category"), column(["a"], pd.CategoricalDtype(["b", "a"])), [0]),
        (column([10, 30], "category"), np.array([[30.0], [20.0], [NAN]]), [1, NAN, NAN]),
        (column([False, True]), np.array([[1.0], [0.0], [NAN]]), [1, 0, NAN]),
        (column([False, True], "category"), np.array([[1], [0]]), [1, 0]),
        (column([0, 1], "category"), column([True, False]), [1, 0]),
        (column([0.0, 1.0]), column([True, False]), [1, 0]),
        (column(pd.cut([1, 3], [0, 2, 4])), column(pd.cut([3, 9], [0, 2, 4])), [1, NAN]),
        (column([None, None], "string"), column(["a"]), [NAN]),
        (column([None, None], object), column(["a"]), [NAN]),
    ],
)
def test_later_values_are_matched_with_those_of_training(train, test, codes):
    assert_array_equal(encode(test, encode(train).schema).values[:, 0], codes)


@pytest.mark.parametrize("as_table", [np.asfortranarray, np.ascontiguousarray, pd.DataFrame])
def test_the_matrix_is_a_writable_row_major_copy(as_table):
    X = as_table(np.arange(6.0).reshape(3, 2))
    values = encode(X).values
    assert values.flags.c_contiguous
    assert values.flags.writeable
    assert not np.shares_memory(values, np.asarray(X))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1.0], "b": [np.inf]}), "'b' holds infinity"),
        (np.array([[1.0, -np.inf]]), "'x1' holds infinity"),
        (column(pd.to_datetime(["2020-01-01"])), "'x' has type datetime"),
        (column([1j]), "'x' has type complex"),
        (column([]), "at least one row"),
        (np.empty((3, 0)), "0 feature"),
        ([1, 2, 3], "Expected 2D array"),
        (csr_array(np.eye(2)), "dense data is required"),
    ],
)
def test_refuses_what_cannot_be_learnt_from(X, message):
    with pytest.raises((ValueError, TypeError), match=message):
        encode(X)


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"b": [1], "a": [2]}), "found 'b' in the place of 'a'"),
        (pd.DataFrame({"a": [1]}), "X has 1 features, but Prior is expecting 2"),
        (pd.DataFrame({"a": [1], "b": ["tall"]}), "'b' was numeric in training"),
        (encode(pd.DataFrame({"a": [1], "b": [2]})), "not encoded with the inputs that Prior"),
    ],
)
def test_refuses_other_inputs_than_those_of_training(X, message):
    learner = Prior().fit(pd.DataFrame({"a": [1], "b": [2]}), [0])
    with pytest.raises(ValueError, match=message):
        learner.predict(X)


def test_folds_share_the_encoding_of_their_task():
    task = encode(column(["a", "b", "c"]))
    fold = task.take(np.array([2, 0]))
    assert_array_equal(fold.values, [[2], [0]])
    assert list(Prior().fit(fold, [5, 5]).predict(task.take(np.array([1])))) == [5]


def test_scores_follow_sorted_classes_but_ties_follow_the_categories():
    y = pd.Categorical(list("zzaam"), categories=["unused", "z", "m", "a"])
    learner = Prior().fit(np.zeros((5, 1)), y)
    assert list(learner.classes_) == ["a", "m", "z"]
    assert_array_equal(learner.predict_proba([[0]]), [[0.4, 0.2, 0.4]])
    assert learner.predict([[0]]) == "z"
    assert Prior().fit(np.zeros((5, 1)), list(y)).predict([[0]]) == "a"


@pytest.mark.parametrize(
    "y",
    [
        ["hid", "hId", "hid"],
        ["None", "NA", "None"],
        [True, False, True],
        [-1, 7, -1],
        [2.0, 4.0, 2.0],
        pd.Series(["b", "a", "b"], index=[2, 0, 1]),
        pd.Series([7, 3, 7], dtype="Int64"),
        pd.Series([7, 3, 7], dtype="category"),
    ],
)
def test_classes_come_back_as_given(y):
    learner = Prior().fit(np.zeros((3, 1)), y)
    assert list(learner.classes_) == sorted(set(y))
    assert learner.predict([[0]]) == next(iter(y))


@pytest.mark.parametrize(
    ("y", "message"),
    [
        (None, "requires y"),
        ([0, 1], "X has 3 rows, but y has 2"),
        ([0, NAN, 1], "row 1 has no class"),
        (["a", "b", None], "row 2 has no class"),
        (["a", NAN, "b"], "row 1 has no class"),
        (pd.Categorical(["a", None, "b"]), "row 1 has no class"),
        ([0.5, 1.5, 2.25], "continuous"),
    ],
)
def test_refuses_bad_classes(y, message):
    with pytest.raises(ValueError, match=message):
        Prior().fit(np.zeros((3, 1)), y)


def test_feature_names_are_those_of_the_last_fit():
    learner = Prior().fit(column([1]), [0])
    assert list(learner.feature_names_in_) == ["x"]
    assert not hasattr(learner.fit([[1]], [0]), "feature_names_in_")


def test_a_fit_that_fails_midway_leaves_no_mixture_of_two_models():
    learner = Prior().fit([[1], [2]], ["a", "b"])
    with pytest.raises(ValueError, match="no negative"):
        learner.fit([[-1], [2]], ["c", "d"])
    with pytest.raises(NotFittedError):
        learner.predict([[1]])
