"""What each of the paper's learners promises."""

import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.compose import make_column_transformer
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from cod_lib import make_algorithm
from cod_lib.algorithms import PAPER
from cod_lib.learners._inputs import encode

pytestmark = pytest.mark.filterwarnings("error")

# By marker, the estimator checks that it is known to fail, and why.
EXEMPTIONS = {}


@pytest.fixture(params=PAPER)
def marker(request):
    return request.param


@pytest.fixture
def learner(marker):
    return make_algorithm(marker)


def mixed_task(n_rows=120, n_classes=3, holes=0.1):
    """Classes of equal size, which every input helps to tell apart."""
    rng = np.random.default_rng(0)
    y = np.arange(n_rows) % n_classes

    def noisy_copy():
        return np.where(rng.random(n_rows) < 0.9, y, rng.integers(n_classes, size=n_rows))

    X = pd.DataFrame(
        {
            "length": y + rng.normal(scale=0.3, size=n_rows),
            "count": 3.0 * y + rng.integers(4, size=n_rows),
            "colour": pd.Categorical([f"colour {value}" for value in noisy_copy()]),
            "shape": [f"shape {value}" for value in noisy_copy()],
            "first": pd.array(noisy_copy() == 0, dtype="boolean"),
        }
    )
    return X.mask(rng.random(X.shape) < holes), y


def checked_scores(model, X):
    """The scores, which must be a distribution whose greatest part is the predicted class's."""
    scores = model.predict_proba(X)
    assert scores.shape == (len(X), len(model.classes_))
    assert (scores >= 0).all()
    assert_allclose(scores.sum(axis=1), 1)
    predicted = model.predict(X)[:, None] == model.classes_
    assert_array_equal(scores[predicted], scores.max(axis=1))
    return scores


def test_scikit_learns_estimator_checks(marker, learner):
    exempt = EXEMPTIONS.get(marker, {})
    results = check_estimator(learner, expected_failed_checks=exempt, on_skip=None, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}
    assert {r["check_name"] for r in results if r["status"] == "xfail"} == set(exempt)


def test_grid_search_over_a_pipeline_on_a_data_frame(learner):
    X, y = mixed_task()
    scale = make_column_transformer((StandardScaler(), ["length"]), remainder="passthrough")
    pipeline = Pipeline([("scale", scale.set_output(transform="pandas")), ("learn", learner)])
    grid = {f"learn__{name}": [value] for name, value in learner.get_params().items()}
    grid["scale__standardscaler__with_std"] = [True, False]
    search = GridSearchCV(pipeline, grid, scoring="roc_auc_ovr", cv=2, error_score="raise")
    assert search.fit(X, y).best_score_ > 0.8
    assert search.predict(X).shape == y.shape


@pytest.mark.parametrize(
    ("columns", "dtype"), [(["length", "count"], float), (slice(None), object)], ids=str
)
def test_arrays_and_data_frames_agree(learner, columns, dtype):
    X, y = mixed_task()
    frame = X.loc[:, columns]
    array = frame.to_numpy(dtype=dtype)
    expected = learner.fit(frame, y).predict_proba(frame)
    assert_array_equal(learner.predict_proba(array), expected)
    assert_array_equal(learner.fit(array, y).predict_proba(array), expected)


def test_inputs_encoded_once_give_the_same_scores_and_stay_unchanged(learner):
    X, y = mixed_task()
    encoded = encode(X)
    scores = learner.fit(encoded, y).predict_proba(encoded)
    assert_array_equal(encoded.values, encode(X).values)
    assert_array_equal(learner.fit(X, y).predict_proba(X), scores)


def test_survives_pickling(learner):
    X, y = mixed_task()
    restored = pickle.loads(pickle.dumps(learner.fit(X, y)))
    assert_array_equal(restored.predict_proba(X), learner.predict_proba(X))


def test_a_prediction_does_not_depend_on_the_other_rows(learner):
    X, y = mixed_task()
    learner.fit(X[:80], y[:80])
    rows = X[80:].copy()
    rows.loc[80, ["length", "count"]] = [1e4, -1e4]  # would stretch any range
    together = learner.predict_proba(rows)
    alone = np.vstack([learner.predict_proba(rows[i : i + 1]) for i in range(len(rows))])
    assert_allclose(alone, together, rtol=0, atol=1e-12)
    assert_array_equal(alone.argmax(axis=1), together.argmax(axis=1))


def test_scores_are_under_the_right_class(learner):
    X, y = mixed_task()
    # Neither sorted nor its own inverse as an order, and with a class that never occurs.
    labels = pd.Categorical(np.array(["m", "z", "a"])[y], categories=["m", "absent", "z", "a"])
    scores = checked_scores(learner.fit(X, labels), X)
    assert list(learner.classes_) == ["a", "m", "z"]
    for column, label in enumerate(learner.classes_):
        assert roc_auc_score(labels == label, scores[:, column]) > 0.8


@pytest.mark.parametrize("seed", [None, np.random.RandomState(0)], ids=["None", "RandomState"])
@pytest.mark.parametrize("seeded", ["MLP", "SLP", "wRBF", "wJRip"])
def test_takes_any_kind_of_random_state(seeded, seed):
    X, y = mixed_task()
    checked_scores(make_algorithm(seeded).set_params(random_state=seed).fit(X, y), X)


def test_missing_values_seen_only_in_the_test(learner):
    X, y = mixed_task(holes=0)
    learner.fit(X, y)
    checked_scores(learner, mixed_task(holes=1)[0])
    assert learner.score(*mixed_task(holes=0.1)) > 0.7


@pytest.mark.parametrize(
    "useless",
    [7.0, np.nan, "same", pd.Categorical([None] * 120, categories=["a", "b"])],
    ids=["constant number", "missing number", "constant word", "missing word"],
)
def test_a_constant_or_wholly_missing_input(learner, useless):
    X, y = mixed_task()
    X = X.assign(useless=useless)
    checked_scores(learner.fit(X, y), X)
    assert learner.score(X, y) > 0.7
    checked_scores(learner.fit(X[["useless"]], y), X[["useless"]])


@pytest.mark.parametrize(("trained", "later"), [(7.0, 900.0), (np.nan, 900.0)])
def test_a_number_that_never_varied_in_training_is_ignored(learner, trained, later):
    X, y = mixed_task()
    learner.fit(X.assign(useless=trained), y)
    expected = learner.predict_proba(X.assign(useless=trained))
    assert_allclose(learner.predict_proba(X.assign(useless=later)), expected, atol=1e-9)


def test_a_nominal_value_unseen_in_training(learner):
    X, y = mixed_task()
    X["colour"] = X["colour"].cat.add_categories("declared")
    learner.fit(X, y)
    checked_scores(learner, X.assign(colour="declared"))
    as_missing = checked_scores(learner, X.assign(colour=None, shape=None))
    assert_array_equal(learner.predict_proba(X.assign(colour="new", shape="new")), as_missing)


@pytest.mark.parametrize("n_rows", [1, 20])
def test_one_class(learner, n_rows):
    X, _ = mixed_task()
    learner.fit(X[:n_rows], ["only"] * n_rows)
    assert_allclose(checked_scores(learner, X), 1)
    assert set(learner.predict(X)) == {"only"}


def test_a_class_of_one_row(learner):
    X, y = mixed_task()
    y[0] = -1
    assert checked_scores(learner.fit(X, y), X).shape[1] == 4
    assert learner.score(X, y) > 0.7


def test_two_rows(learner):
    X, y = mixed_task()
    checked_scores(learner.fit(X[:2], y[:2]), X)


def test_duplicate_rows_with_different_classes(learner):
    X, _ = mixed_task(holes=0)
    X, y = X.iloc[[0] * 20 + [1] * 20], np.array([0] * 16 + [1] * 20 + [0] * 4)
    checked_scores(learner.fit(X, y), X)
    assert list(learner.predict(X.iloc[[0, 20]])) == [0, 1]


def test_many_classes(learner):
    X, y = mixed_task(n_rows=250, n_classes=25, holes=0.02)
    assert checked_scores(learner.fit(X, y), X).shape[1] == 25
    assert learner.score(X, y) > 0.5


def test_a_nominal_input_with_hundreds_of_values(learner):
    X, y = mixed_task(n_rows=330)
    X["name"] = [f"name {row % 300}" for row in range(330)]
    checked_scores(learner.fit(X[:310], y[:310]), X)
    assert learner.score(X, y) > 0.7


@pytest.mark.parametrize("unit", [1e-300, 1e-30, 1e30, 1e300])
def test_huge_and_tiny_magnitudes(learner, unit):
    X, y = mixed_task()
    X[["length", "count"]] *= unit
    checked_scores(learner.fit(X, y), X)
    assert learner.score(X, y) > 0.7


def test_a_range_wider_than_the_greatest_float(learner):
    X, y = mixed_task()
    X.loc[:1, "length"] = [-1.7e308, 1.7e308]
    checked_scores(learner.fit(X, y), X)


@pytest.mark.parametrize("far", [-1e300, 1e300])
def test_a_row_far_beyond_the_training_range(learner, far):
    X, y = mixed_task()
    checked_scores(learner.fit(X, y), X.assign(length=far, count=-far))
