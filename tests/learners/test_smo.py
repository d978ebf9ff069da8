import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import roc_auc_score
from sklearn.metrics.pairwise import linear_kernel, rbf_kernel
from sklearn.preprocessing import minmax_scale
from sklearn.svm import SVC

from cod_lib import load_task
from cod_lib.learners import SMOClassifier, _svm_dual
from cod_lib.learners._svm_dual import LinearKernel, RadialKernel, solve_dual
from cod_lib.learners.smo import _vote

KERNELS = [
    pytest.param(LinearKernel(), linear_kernel, id="linear"),
    pytest.param(RadialKernel(2.0), lambda A, B: rbf_kernel(A, B, gamma=2.0), id="rbf"),
]


def overlapping(n_rows):
    random = np.random.default_rng(0)
    X = random.random((n_rows, 5))
    return X, np.where(X[:, 0] + X[:, 1] ** 2 + random.normal(0, 0.2, n_rows) > 1, 1.0, -1.0)


@pytest.mark.parametrize(("kernel", "reference"), KERNELS)
@pytest.mark.parametrize("n_others", [1, 8, 11])
def test_kernel_values_and_their_sums(kernel, reference, n_others):
    X, weights = overlapping(50)
    A, B, expected = kernel.lift(X), kernel.lift(X[:n_others]), reference(X, X[:n_others])
    assert_allclose(kernel.matrix(A, B)[:, :n_others], expected)
    assert_allclose(kernel.weighted_sums(A)(B, weights[:n_others]), expected @ weights[:n_others])


def test_scores_do_not_depend_on_the_size_of_a_block(monkeypatch):
    X, y = overlapping(50)
    svm = SMOClassifier("rbf").fit(X, y)
    whole = svm.predict_proba(X)
    monkeypatch.setattr(_svm_dual, "BLOCK_SIZE", 1)
    assert_allclose(svm.predict_proba(X), whole)


@pytest.mark.parametrize("n_rows", [60, 900])  # one working set, and several
@pytest.mark.parametrize(("kernel", "reference"), KERNELS)
def test_the_solution_is_libsvms(kernel, reference, n_rows):
    X, signs = overlapping(n_rows)
    gram = reference(X, X)
    coefficients, bias = solve_dual(kernel.lift(X), signs, kernel, 3.0, 1e-6)
    libsvm = SVC(kernel="precomputed", C=3.0, tol=1e-6).fit(gram, signs)
    assert_allclose(gram @ coefficients + bias, libsvm.decision_function(gram), atol=1e-3)
    assert coefficients.sum() == pytest.approx(0, abs=1e-8)
    assert (coefficients * signs).min() == 0
    assert (coefficients * signs).max() == 3


def test_two_points_worked_by_hand():
    # The widest margin between 1 and 3 is x − 2, so both multipliers are 1/2.
    X, signs = np.array([[1.0], [3.0]]), np.array([-1.0, 1.0])
    coefficients, bias = solve_dual(X, signs, LinearKernel(), 1.0, 1e-3)
    assert_allclose([*coefficients, bias], [-0.5, 0.5, -2])


def test_giving_up_is_not_silent(monkeypatch):
    monkeypatch.setattr(_svm_dual, "_MAX_ROUNDS", 1)
    with pytest.warns(ConvergenceWarning):
        SMOClassifier().fit(*overlapping(900))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_many_classes_vote_as_in_libsvm(kernel):
    task = load_task("vowel")
    X, y = minmax_scale(task.X), task.y.cat.codes
    ours = SMOClassifier(kernel, gamma=1.0, tol=1e-6).fit(X, y).predict(X)
    assert_array_equal(ours, SVC(kernel=kernel, gamma=1.0, tol=1e-6).fit(X, y).predict(X))


def test_a_tied_vote_goes_to_the_first_class_whatever_the_margins():
    # 0 just beats 1, 2 routs 0, and 1 beats 2.
    assert _vote(np.array([[-0.1, 9.0, -1.0]]), 3).argmax() == 0


def test_scores_never_overturn_the_vote():
    margins = np.random.default_rng(0).standard_cauchy((2000, 10)) ** 9
    margins[np.abs(margins) < 1e-9] = 0
    wins = np.zeros((2000, 5))
    for pair, (first, second) in enumerate(zip(*np.triu_indices(5, 1), strict=True)):
        wins[np.arange(2000), np.where(margins[:, pair] > 0, second, first)] += 1
    assert_array_equal(_vote(margins, 5).argmax(axis=1), wins.argmax(axis=1))


def test_a_margin_of_zero_goes_to_the_first_category():
    y = pd.Categorical(["a", "b"], categories=["b", "a"])
    assert SMOClassifier().fit([[0.1], [0.7]], y).predict([[0.4]]) == ["b"]


def test_scores_rank_rows_even_when_one_class_wins_every_vote():
    task = load_task("pima")
    svm = SMOClassifier("rbf", C=0.1).fit(task.X, task.y)
    assert len(set(svm.predict(task.X))) == 1
    assert roc_auc_score(task.y == svm.classes_[1], svm.predict_proba(task.X)[:, 1]) > 0.8


@pytest.mark.parametrize(
    "setting", [{"kernel": "poly"}, {"C": 0}, {"gamma": "auto"}, {"tol": 1e-20}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} of"):
        SMOClassifier(**setting).fit([[0], [1]], [0, 1])
