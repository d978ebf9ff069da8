import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.special import log_softmax, logit, softmax
from sklearn.exceptions import ConvergenceWarning

from cod_lib import load_task
from cod_lib.learners import LogisticClassifier, _softmax_regression
from cod_lib.learners._lanes import in_lanes
from cod_lib.learners._softmax_regression import SoftmaxRegression, _hessian, _log_loss


def with_reference(logits):
    return np.column_stack([logits, np.zeros(len(logits))])


def log_loss(logits, y):
    by_class = with_reference(logits).T
    targets = np.eye(len(by_class))[:, y]
    loss, probabilities = _log_loss(in_lanes(by_class), in_lanes(targets), len(y))
    return loss, probabilities[:, : len(y)].T


def test_log_loss_against_scipy():
    random = np.random.default_rng(0)
    logits, y = random.normal(0, 40, (50, 3)), random.integers(4, size=50)
    expected = log_softmax(with_reference(logits), axis=1)
    loss, probabilities = log_loss(logits, y)
    assert loss == pytest.approx(-expected[np.arange(50), y].sum())
    assert_allclose(probabilities, np.exp(expected), atol=1e-20)


def test_a_tiny_loss_keeps_its_digits():
    assert_allclose(log_loss(np.array([[45.0]]), np.array([0]))[0], np.exp(-45))


@pytest.mark.parametrize("width", [3, 8, 19])
def test_hessian_against_the_textbook_sum(width):
    random = np.random.default_rng(0)
    X = random.normal(size=(704, width))
    probabilities = softmax(random.normal(0, 9, (704, 4)), axis=1)
    expected = sum(
        np.kron(np.diag(p) - np.outer(p, p), np.outer(x, x))
        for x, p in zip(X, probabilities[:, :-1], strict=True)
    )
    found = _hessian(in_lanes(X), width, in_lanes(probabilities.T), 1e-12)
    assert_allclose(np.triu(found), np.triu(expected), atol=1e-8)


def test_hours_of_study():
    # The usual worked example: the log odds of passing are 1.5046 · hours − 4.0777.
    quarters = [2, 3, 4, 5, 6, 7, 7, 8, 9, 10, 11, 12, 13, 14, 16, 17, 18, 19, 20, 22]
    passed = list(map(int, "00000010101010111111"))
    model = LogisticClassifier().fit(np.array(quarters)[:, np.newaxis] / 4, passed)
    at_0, at_1 = logit(model.predict_proba([[0], [1]])[:, 1])
    assert_allclose([at_0, at_1 - at_0], [-4.0777, 1.5046], atol=1e-4)


def test_one_nominal_input_gives_the_observed_frequencies():
    X = pd.DataFrame({"colour": list("rrrrgggggbbb")})
    model = LogisticClassifier().fit(X, list("xxyzxyyyzxyz"))
    expected = [[1 / 2, 1 / 4, 1 / 4], [1 / 5, 3 / 5, 1 / 5], [1 / 3, 1 / 3, 1 / 3]]
    assert_allclose(model.predict_proba(X.iloc[[0, 4, 9]]), expected, atol=1e-6)


@pytest.mark.parametrize("ridge", [1e-8, 2.0])
@pytest.mark.parametrize(
    ("name", "rows"), [("glass", slice(None)), ("wine", slice(None)), ("sonar", slice(0, None, 6))]
)  # overlapping, separable, and with more columns than rows
def test_the_gradient_vanishes(name, rows, ridge):
    task = load_task(name)
    X, y = task.X.to_numpy()[rows], task.y.cat.codes.to_numpy(np.intp)[rows]
    model = SoftmaxRegression.fit(X, y, y.max() + 1, ridge)
    errors = (np.eye(y.max() + 1)[y] - model.probabilities(X))[:, :-1]
    standardised = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
    negligible = ridge / 100 + 1e-9 * np.abs(errors).sum()
    pull_of_ridge = 2 * ridge * model.weights[:, :-1]
    assert_allclose(errors.T @ standardised, pull_of_ridge, rtol=1e-3, atol=negligible)
    assert_allclose(errors.sum(axis=0), 0, atol=negligible)


def test_the_solver_for_many_weights_finds_the_same_model(monkeypatch):
    task = load_task("glass")
    newton = LogisticClassifier(ridge=0.01).fit(task.X, task.y)
    monkeypatch.setattr(_softmax_regression, "_MAX_NEWTON_WEIGHTS", 0)
    monkeypatch.delattr(_softmax_regression, "_hessian")
    other = LogisticClassifier(ridge=0.01).fit(task.X, task.y)
    assert_allclose(other.predict_proba(task.X), newton.predict_proba(task.X), atol=1e-3)


@pytest.mark.parametrize("max_newton_weights", [0, 4000])
def test_giving_up_is_not_silent(monkeypatch, max_newton_weights):
    monkeypatch.setattr(_softmax_regression, "_MAX_NEWTON_WEIGHTS", max_newton_weights)
    monkeypatch.setattr(_softmax_regression, "_MAX_STEPS", 1)
    task = load_task("glass")
    with pytest.warns(ConvergenceWarning):
        LogisticClassifier().fit(task.X, task.y)


@pytest.mark.parametrize("ridge", [0, np.nan, "small"])
def test_a_bad_ridge_is_named(ridge):
    with pytest.raises(ValueError, match=r"^ridge of"):
        LogisticClassifier(ridge=ridge).fit([[0], [1]], [0, 1])


def test_a_warm_start_reaches_the_same_optimum(monkeypatch):
    from cod_lib import load_task, make_algorithm
    from cod_lib.learners import _softmax_regression

    task = load_task("vowel")
    cold = make_algorithm("wLgstc").fit(task.X, task.y).predict_proba(task.X)
    monkeypatch.setattr(_softmax_regression, "_MAX_COLD_START_WEIGHTS", 0)
    warm = make_algorithm("wLgstc").fit(task.X, task.y).predict_proba(task.X)
    np.testing.assert_allclose(warm, cold, atol=1e-6)
