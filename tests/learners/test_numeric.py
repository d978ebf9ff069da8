import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cod_lib.learners._numeric import Standardiser, UnitCoding, typical_values

NAN = np.nan
# A two-valued input, a number, a constant, a four-valued input and a wholly missing one.
N_VALUES = np.array([2, 0, 0, 4, 3])
X = np.array(
    [
        [0, 10, 7, 3, NAN],
        [1, 12, 7, 0, NAN],
        [1, 20, NAN, 3, NAN],
        [NAN, NAN, 7, 1, NAN],
    ]
)


def test_typical_values_are_means_and_first_modes():
    assert_array_equal(typical_values(X, N_VALUES), [1, 14, 7, 3, 0])
    assert typical_values(np.array([[2.0], [1.0]]), np.array([3])) == [1]


def test_coding_of_the_training_rows():
    expected = [[0, 0, 0, 0, 1], [0.2, 1, 1, 0, 0], [1, 1, 0, 0, 1], [0.4, 1, 0, 1, 0]]
    assert_allclose(UnitCoding.of(X, N_VALUES).apply(X), expected)


def test_a_two_valued_input_can_have_two_columns():
    coded = UnitCoding.of(X, N_VALUES, split_binary=True).apply(X)
    assert_array_equal(coded[:, 1:3], [[1, 0], [0, 1], [0, 1], [0, 1]])


def test_the_columns_that_are_on_are_those_of_the_full_coding():
    coding = UnitCoding.of(X, N_VALUES, split_binary=True)
    assert_array_equal(coding.columns_on(X), [[1, 5], [2, 3], [2, 5], [2, 4]])
    assert (np.take_along_axis(coding.apply(X), coding.columns_on(X), axis=1) == 1).all()


def test_new_values_are_not_clipped_and_turn_no_column_on():
    coded = UnitCoding.of(X, N_VALUES).apply(np.array([[0, 30, 9, 2, 1.0]]))
    assert_allclose(coded, [[2, 0, 0, 0, 0]])


@pytest.mark.parametrize("scale", [1e-300, 1.7e308])
def test_the_mean_of_extreme_numbers(scale):
    numbers = np.array([[-1], [1], [1], [1], [NAN]]) * scale
    assert_allclose(UnitCoding.of(numbers, np.array([0])).apply(numbers)[-1], [0.75])


def test_standardiser_uses_the_sample_deviation_of_the_known_values():
    numbers = np.array([[1, 0.1], [2, 0.1], [3, 0.1], [NAN, NAN]])
    standardiser = Standardiser.of(numbers)
    assert_allclose(standardiser.apply(np.array([[4, 9], [NAN, 0.1]])), [[2, 0], [NAN, 0]])
