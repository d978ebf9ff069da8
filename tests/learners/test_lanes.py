import numpy as np
import pytest
from numba import TypingError, njit
from numpy.testing import assert_allclose, assert_array_equal

from cod_lib.learners._lanes import (
    as_lanes,
    exp,
    greatest,
    if_less,
    in_lanes,
    in_panels,
    lesser,
    total,
)


@njit
def exponentiate(values):
    lanes = as_lanes(values)
    for block in range(len(lanes)):
        lanes[block] = exp(lanes[block])


def test_exp_against_numpy():
    values = np.linspace(-300, 300, 80_000)
    expected = np.exp(values)
    exponentiate(values)
    assert_allclose(values, expected, rtol=1e-13)


def test_exp_is_exact_at_zero_and_safe_at_the_extremes():
    values = in_lanes(np.array([0, -1e200, -np.inf, np.inf]))
    exponentiate(values)
    assert values[0] == 1
    assert_allclose(values[1:4], np.exp([-300, -300, 300]))


def test_arithmetic_against_numpy():
    @njit
    def work(values):
        lanes = as_lanes(values)
        a, b = lanes[0, 0], lanes[1, 0]
        lanes[2, 0] = if_less(a, b, (1 - a) / b, lesser(a, 0.5) * 3 + b)
        return total(a), greatest(b)

    values = np.random.default_rng(0).normal(size=(3, 8))
    a, b, found = values
    assert_allclose(work(values), [a.sum(), b.max()])
    assert_allclose(found, np.where(a < b, (1 - a) / b, np.minimum(a, 0.5) * 3 + b))


@pytest.mark.parametrize("values", [np.zeros(16)[::2], np.zeros(8, np.float32)])
def test_only_contiguous_doubles_can_be_lanes(values):
    with pytest.raises(TypingError):
        exponentiate(values)


@pytest.mark.parametrize("n_rows", [0, 3, 8, 21])
def test_panels_hold_the_rows_and_then_zeros(n_rows):
    X = np.random.default_rng(0).normal(size=(n_rows, 5))
    rows = in_panels(X).transpose(0, 2, 1).reshape(-1, 5)
    assert_array_equal(rows, np.pad(X, [(0, -n_rows % 8), (0, 0)]))
