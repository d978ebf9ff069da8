import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from cod_lib.learners import KStarClassifier
from cod_lib.learners._kstar_scales import _decay
from tests.learners.naive_instances import kstar_scores, mixed_task


def row_probabilities(X, pattern, **settings):
    """With a class per row, the scores are the rows' probabilities."""
    y = pd.Categorical(range(len(X)))
    return KStarClassifier(**settings).fit(X, y).predict_proba(pattern)[0]


def effective_number(p):
    return p.sum() ** 2 / (p**2).sum()


@pytest.mark.parametrize(
    "settings",
    [{}, {"blend": 0.01}, {"blend": 0.95}, {"min_scale": 0}, {"compensate_missing": False}],
    ids=str,
)
@pytest.mark.parametrize(("n_train", "holes"), [(40, 0.0), (1100, 0.25)])
def test_agrees_with_the_reference_implementation(n_train, holes, settings):
    frame, X, y, nominal = mixed_task(1, n_train + 35, holes)
    y = y[:n_train]
    scores = KStarClassifier(**settings).fit(frame[:n_train], y).predict_proba(frame[n_train:])
    reference = [
        kstar_scores(pattern, X[:n_train], y, nominal, **settings) for pattern in X[n_train:]
    ]
    assert_allclose(scores, reference, atol=1e-5)


def test_decay_is_the_exponential():
    costs = np.append(np.linspace(0, 50, 2001), 1e200)
    assert_allclose([_decay(cost) for cost in costs], np.exp(-costs), rtol=0, atol=1e-13)


@pytest.mark.parametrize(
    ("values", "value", "n_nearest"),
    [
        (np.arange(21.0), 0, 1),
        (np.arange(21.0), -1e6, 1),
        (np.arange(21.0), 0.5, 2),
        ([5.0, 5.2, 5.6, 5.7, 7.9], 5.1, 2),
        ([0] * 18 + [1, 2, 3], 0, 18),
        (10.0 ** np.arange(-60, 1, 3), 1e-60, 1),
        ([0, 1e-9, 2e-9, 3e-9, 4e-9, 5e-9, 1e9], 0, 1),
        (list("aaabbbbbbcc"), "a", 3),
    ],
)
def test_the_effective_number_of_rows_is_the_blend(values, value, n_nearest):
    p = row_probabilities(pd.DataFrame({"x": values}), pd.DataFrame({"x": [value]}), min_scale=0)
    assert effective_number(p) == pytest.approx(n_nearest + 0.2 * (len(values) - n_nearest))


@pytest.mark.parametrize(("step", "wekas_scale"), [(0.1**3, 405.281), (10, 0.0405225), (200, 0.01)])
def test_the_scale_is_wekas(step, wekas_scale):
    p = row_probabilities(step * np.arange(21.0)[:, None], [[0]])
    assert np.log(p[0] / p[1]) / step == pytest.approx(wekas_scale, rel=1e-3)


@pytest.mark.parametrize(
    ("inputs", "wekas_power"),
    [("x?", 1), ("?x", 1.5), ("x?.", 1.3333), ("?x.", 1.7778), ("x?.?.", 1.8), ("??x.", 2.7778)],
)
def test_missing_values_strengthen_the_others_as_in_weka(inputs, wekas_power):
    """Only input x varies. The pattern lacks those marked with a question mark."""
    X = np.outer(np.arange(21.0), [kind == "x" for kind in inputs])
    pattern = [[np.nan if kind == "?" else 0 for kind in inputs]]
    p, plain = (row_probabilities(X, pattern, compensate_missing=on) for on in (True, False))
    assert np.log(p[0] / p[1]) / np.log(plain[0] / plain[1]) == pytest.approx(wekas_power, rel=1e-4)


@pytest.mark.parametrize("holes", [0, 0.6])
def test_thousands_of_inputs_neither_underflow_nor_overflow(holes):
    rng = np.random.default_rng(0)
    y = np.arange(30) % 2
    X = rng.normal(size=(30, 4000)) + 10 * y[:, None]
    patterns = np.where(rng.random((6, 4000)) < holes, np.nan, X[24:])
    assert list(KStarClassifier().fit(X[:24], y[:24]).predict(patterns)) == list(y[24:])


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("blend", 0),
        ("blend", 20),
        ("min_scale", -1),
        ("min_scale", np.nan),
        ("compensate_missing", "no"),
    ],
)
def test_refuses_a_bad_setting(name, value):
    with pytest.raises(ValueError, match=f"{name} of KStarClassifier must be"):
        KStarClassifier(**{name: value}).fit([[0], [1]], [0, 1])
