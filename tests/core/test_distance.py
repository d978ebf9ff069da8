import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.spatial.distance import pdist, squareform

from cod_lib import InputError, cod, cod_matrix

tables = arrays(
    np.int64, st.tuples(st.integers(1, 12), st.integers(2, 5)), elements=st.integers(0, 3)
)


@pytest.mark.parametrize(
    ("a", "b", "expected"),
    [
        (list("abca"), list("abbb"), 0.5),
        ([4.0, 2.0], [4, 2], 0),
        (["hid", "NA"], ["hId", "NA"], 0.5),
        (np.array([1]), np.array([2]), 1),
        (pd.Series([1, 2], index=[7, 3]), pd.Series([1, 2]), 0),
        (pd.Categorical(list("ab"), list("ab")), pd.Categorical(list("ab"), list("ba")), 0),
        (range(300), [*range(256), *range(44)], 44 / 300),
    ],
)
def test_equation_2(a, b, expected):
    assert cod(a, b) == expected


@pytest.mark.parametrize(
    ("a", "b", "words"),
    [
        (["1", "2"], [1, 2], "text such as '1'.*numbers such as 1"),
        ([1, 2], [1], "'a' has 2 labels, but 'b' has 1"),
        (pd.Series([1, 2]), pd.Series([2, 1], index=[1, 0]), "different orders"),
        ([], [], "no labels"),
        ([1, 2], [1, np.nan], "'b' has no label in row 2"),
        (["x", " "], ["x", "y"], "'a' has no label in row 2"),
        ([[1], [2]], [1, 2], "flat"),
    ],
)
def test_labels_that_cannot_be_compared(a, b, words):
    with pytest.raises(InputError, match=words):
        cod(a, b)


@given(tables)
def test_the_matrix_is_scipys_hamming_distance(labels):
    expected = squareform(pdist(labels.T, "hamming"))
    np.testing.assert_allclose(cod_matrix(pd.DataFrame(labels)), expected)


@given(tables)
def test_cod_is_a_metric(labels):
    d = cod_matrix(pd.DataFrame(labels)).to_numpy()
    assert np.array_equal(d, d.T)
    assert np.array_equal(d == 0, (labels[:, :, None] == labels[:, None]).all(axis=0))
    assert (d[:, None] <= d[:, :, None] + d[None] + 1e-12).all()


@pytest.mark.parametrize("classes", [1, 2, 5, 300])
def test_a_large_table_gives_the_same_as_scipy(classes):
    labels = np.random.default_rng(0).integers(classes, size=(70_001, 5))
    expected = squareform(pdist(labels.T, "hamming"))
    np.testing.assert_allclose(cod_matrix(pd.DataFrame(labels)), expected)
