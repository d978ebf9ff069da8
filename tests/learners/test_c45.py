import pickle

import numpy as np
import pandas as pd
import pytest

from cod_lib.learners import C45Classifier
from cod_lib.learners.c45 import _confidence, _pessimistic_errors
from tests.learners import naive_trees
from tests.learners.symbolic_tasks import N_VALUES, awkward_tasks, noisy_task, weather


def test_weather_gives_the_textbook_tree():
    assert str(C45Classifier().fit(*weather())).splitlines() == [
        "outlook = sunny",
        "|   humidity <= 75: yes (2)",  # the midpoint is 77.5, and 75 is not a sunny day's
        "|   humidity > 75: no (3)",
        "outlook = overcast: yes (4)",
        "outlook = rainy",
        "|   windy = False: yes (3)",
        "|   windy = True: no (2)",
    ]


def test_a_missing_value_is_shared_among_the_branches():
    """Quinlan's example: the outlook of the twelfth day is unknown."""
    X, y = weather()
    X.loc[11, "outlook"] = None
    tree = C45Classifier(confidence=0.5).fit(X[["outlook", "windy"]], y)
    assert "outlook = overcast: yes (3.23)" in str(tree)
    assert "windy = True: no (2.38/0.38)" in str(tree)


@pytest.mark.parametrize(("n", "limit"), [(6, 0.206), (9, 0.143), (1, 0.750)])
def test_quinlans_limits_for_a_leaf_without_errors(n, limit):
    assert _pessimistic_errors(float(n), 0.0, _confidence(0.25)) / n == pytest.approx(limit, 0.005)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("settings", [{}, {"confidence": 0.45, "min_cases": 1}])
@pytest.mark.parametrize("seed", range(6))
def test_agrees_with_the_reference_implementation(seed, settings, missing):
    X, y, codes = noisy_task(seed, 200, missing)
    reference = naive_trees.c45(codes[:120], y[:120], N_VALUES, **settings)
    expected = [naive_trees.scores(reference, x, 3) for x in codes]
    tree = C45Classifier(**settings).fit(X[:120], y[:120])
    np.testing.assert_allclose(tree.predict_proba(X), expected, atol=1e-9)


def test_an_empty_branch_predicts_its_parents_majority():
    X = pd.DataFrame({"colour": pd.Categorical(["red"] * 4 + ["tan"] * 6, ["red", "sky", "tan"])})
    tree = C45Classifier().fit(X, ["a"] * 4 + ["b"] * 6)
    assert tree.predict_proba(pd.DataFrame({"colour": ["sky"]})).tolist() == [[0.4, 0.6]]
    assert str(tree).endswith("any other colour: b (0)")


def test_an_identifier_does_not_raise_the_average_gain():
    y = np.arange(40) // 20
    X = pd.DataFrame({"pair": (np.arange(40) // 2).astype(str), "hint": np.r_[1, y[1:]] == 1})
    assert str(C45Classifier().fit(X, y)).startswith("hint")


def test_rounding_does_not_settle_a_tie():
    for seed in range(10):
        X, y, _ = noisy_task(seed, 300, 0.3)
        rows = np.concatenate([np.flatnonzero(y == label)[:30] for label in range(3)])
        tree = C45Classifier().fit(X.iloc[rows], y[rows])
        assert tree.predict(np.full((1, 5), np.nan)) == 0


@pytest.mark.parametrize("unit", [1e-300, 1e-8, 1e306])
def test_units_do_not_matter(unit):
    _, y, X = noisy_task(0, 200, 0)
    expected = C45Classifier().fit(X, y).predict(X)
    assert (C45Classifier().fit(X * unit, y).predict(X * unit) == expected).all()


def test_a_deep_tree_survives_pruning():
    """Runs of alternating classes: each test peels off one run."""
    y = np.arange(60 * 120) // 60 % 2
    X = np.arange(len(y))[:, None]
    tree = pickle.loads(pickle.dumps(C45Classifier().fit(X, y)))
    assert tree.score(X, y) == 1
    assert "[depth 118]" in str(tree)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", awkward_tasks())
def test_awkward_tasks(name):
    X, y = awkward_tasks()[name]
    tree = C45Classifier().fit(X, y)
    np.testing.assert_allclose(tree.predict_proba(X).sum(axis=1), 1)
    assert ": " in str(tree)


def test_a_single_leaf_and_an_unfitted_tree_print():
    assert str(C45Classifier().fit(np.ones((3, 1)), list("abb"))) == "always: b (3/1)"
    assert str(C45Classifier(min_cases=5)) == "C45Classifier(min_cases=5)"


@pytest.mark.parametrize(
    "setting", [{"confidence": 0}, {"confidence": 0.6}, {"min_cases": 0}, {"min_cases": "2"}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        C45Classifier(**setting).fit(*weather())
