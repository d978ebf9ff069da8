import pickle
import sys

import numpy as np
import pytest

from cod_lib.learners import UnprunedTreeClassifier, _tree_growth, _tree_peeling
from tests.learners import naive_trees
from tests.learners.symbolic_tasks import N_VALUES, awkward_tasks, noisy_task, weather

every_criterion = pytest.mark.parametrize("criterion", ["gain", "ratio", "gain_then_ratio"])


def test_weather_is_cut_at_the_midpoint():
    assert str(UnprunedTreeClassifier().fit(*weather())).splitlines()[:3] == [
        "outlook = sunny",
        "|   humidity <= 77.5: yes (2)",
        "|   humidity > 77.5: no (3)",
    ]


def test_plain_gain_ratio_peels_off_a_single_day():
    tree = UnprunedTreeClassifier("ratio").fit(*weather())
    assert str(tree).splitlines()[-1] == "temperature > 84: no (1)"


@pytest.mark.parametrize(("criterion", "root"), [("gain", "many"), ("gain_then_ratio", "few")])
def test_equal_gains(criterion, root):
    X = [["a", "p"], ["b", "p"], ["c", "q"], ["d", "q"]]
    tree = UnprunedTreeClassifier(criterion).fit(X, [0, 0, 1, 1])
    assert str(tree).startswith({"many": "x0", "few": "x1"}[root])


@every_criterion
@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("seed", range(3))
def test_agrees_with_the_reference_implementation(seed, missing, criterion):
    X, y, codes = noisy_task(seed, 150, missing)
    reference = naive_trees.unpruned_tree(codes[:70], y[:70], N_VALUES, criterion)
    expected = [naive_trees.scores(reference, x, 3) for x in codes]
    tree = UnprunedTreeClassifier(criterion).fit(X[:70], y[:70])
    np.testing.assert_allclose(tree.predict_proba(X), expected, atol=1e-9)


@pytest.mark.parametrize("missing", [0, 0.01, 0.2])
@pytest.mark.parametrize("seed", range(4))
def test_peeling_gives_the_same_tree_as_reading_every_row(seed, missing, monkeypatch):
    X, y, _ = noisy_task(seed, 400, missing)
    X[5], X[6] = np.random.default_rng(seed).normal(size=(2, len(y)))
    plain = UnprunedTreeClassifier("ratio").fit(X, y)
    peel, peeled = _tree_peeling._peel, []
    monkeypatch.setattr(_tree_growth, "DEEP", 1 + seed % 2)
    monkeypatch.setattr(_tree_growth, "LARGE", 5)
    monkeypatch.setattr(_tree_peeling, "_peel", lambda *given: peeled.append(1) or peel(*given))
    tree = UnprunedTreeClassifier("ratio").fit(X, y)
    assert peeled
    assert str(tree) == str(plain)
    np.testing.assert_allclose(tree.predict_proba(X), plain.predict_proba(X), atol=1e-9)


@every_criterion
def test_learns_xor_although_no_first_test_gains(criterion):
    X, y = [[0, 0], [0, 1], [1, 0], [1, 1]], [0, 1, 1, 0]
    assert UnprunedTreeClassifier(criterion).fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    "values", [(1 + 2**-52, 1 + 2**-51), (1.6e308, 1.7e308), (-1.7e308, 1.7e308), (0, 5e-324)]
)
def test_separates_any_two_floats(values):
    X = np.array(values)[:, None]
    assert UnprunedTreeClassifier().fit(X, [0, 1]).predict(X).tolist() == [0, 1]


def test_a_tree_deeper_than_the_recursion_limit():
    n_rows = sys.getrecursionlimit() + 500
    X, y = np.arange(n_rows)[:, None], np.arange(n_rows) % 2
    tree = pickle.loads(pickle.dumps(UnprunedTreeClassifier().fit(X, y)))
    assert tree.score(X, y) == 1
    assert tree.predict_proba([[np.nan]])[0] == pytest.approx([0.5, 0.5])
    assert f"[depth {n_rows - 2}]" in str(tree)


@every_criterion
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", awkward_tasks())
def test_awkward_tasks(name, criterion):
    X, y = awkward_tasks()[name]
    tree = UnprunedTreeClassifier(criterion).fit(X, y)
    np.testing.assert_allclose(tree.predict_proba(X).sum(axis=1), 1)
    assert ": " in str(tree)


def test_an_unknown_criterion_is_refused_with_the_choices():
    with pytest.raises(ValueError, match=r"gain_then_ratio.*not 'gini'"):
        UnprunedTreeClassifier("gini").fit(*weather())
