"""Numbers as the second kind of output."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist, squareform
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.model_selection import KFold, cross_val_score

from cod_lib import InputError, compare, compare_predictions, core, load_task
from cod_lib.core.errors import InputWarning
from cod_lib.core.prediction_types import Numbers
from cod_lib.experiment.run import Run
from cod_lib.tasks import load_tasks

pytestmark = pytest.mark.usefixtures("in_process")
SMALL = {"regression": True, "repeats": 1, "folds": 3}


@pytest.fixture(scope="module")
def houses():
    random = np.random.default_rng(0)
    table = pd.DataFrame({"area": random.normal(90, 20, 90), "rooms": random.integers(1, 6, 90)})
    return table.assign(
        price=(3 * table["area"] + 9 * table["rooms"] + random.normal(0, 20, 90)).round()
    )


@given(st.lists(st.integers(-12, 3), min_size=2, max_size=7), st.integers(0, 99))
def test_distances_keep_their_digits_however_close_the_models(steps, seed):
    random = np.random.default_rng(seed)
    rows = np.cumsum([10.0**step * random.normal(size=40) for step in [3, *steps]], axis=0)
    rows = random.permutation(np.vstack([rows, rows[-1]]))
    np.testing.assert_allclose(Numbers.distances(rows), squareform(pdist(rows)) / np.sqrt(40), 1e-8)


def test_the_distance_pools_folds_and_is_scaled_by_the_truth():
    table = pd.DataFrame({"a": [0.0, 0, 0, 0], "b": [4.0, 0, 0, 2]})
    truth, fold = np.array([1.0, 5, 1, 5]), [0, 1, 1, 1]
    result = compare_predictions(table, truth, fold=fold, regression=True)
    assert result.matrix.at["a", "b"] == pytest.approx(np.sqrt(5) / 2)
    assert result.error_rates["a"].item() == pytest.approx(np.sqrt(13) / 2)
    assert compare_predictions(table, regression=True).matrix.at["a", "b"] == pytest.approx(
        np.sqrt(5)
    )


def test_fold_scores_are_scikit_learns_in_the_targets_units(houses):
    models, cv = {"line": LinearRegression(), "ridge": Ridge(500)}, KFold(4)
    result = compare(houses, models, regression=True, cv=cv)
    names = {"rmse": "neg_root_mean_squared_error", "mae": "neg_mean_absolute_error", "r2": "r2"}
    names["mape"] = "neg_mean_absolute_percentage_error"
    for (model, metric), own in result.fold_scores.groupby(["algorithm", "metric"]):
        X, y = houses[["area", "rooms"]], houses["price"]
        expected = cross_val_score(models[model], X, y, cv=cv, scoring=names[metric])
        np.testing.assert_allclose(own["value"], expected if metric == "r2" else -expected)
    for metric in names:
        result = compare(houses, models, regression=True, cv=cv, metric=metric)
        assert list(result.ranking.index) == ["line", "ridge", "baseline"]
    assert "%" not in result.verdict.replace("95% CI", "")


def test_the_scale_and_offset_of_the_target_change_no_distance(houses):
    # Seeds follow the data, so fix them.
    seeded = ["rCART(random_state=0)", "linSVR(random_state=0)", "rMLP(random_state=0, max_iter=9)"]
    models = ["OLS", "r5NN", "SVR", "rGB(random_state=0, n_estimators=9)", *seeded]
    usual = compare(houses, models, **SMALL)
    assert core.count_violations(core.fold_bounds(usual.held_out))["violations"].sum() == 0
    for factor, offset in [(1e-9, 0), (1e12, 0), (1, 1e10)]:
        moved = compare(houses.assign(price=houses["price"] * factor + offset), models, **SMALL)
        np.testing.assert_allclose(moved.matrix, usual.matrix, atol=1e-5)


def test_a_users_regressor_is_prepared_and_a_rerun_fits_nothing(houses, tmp_path):
    messy = houses.assign(area=houses["area"].mask(houses.index % 9 == 0), town=list("abc") * 30)
    for fits in (6, 0):
        compare(messy, [Ridge(), "r5NN"], target="price", out=tmp_path, **SMALL)
        assert Run(tmp_path).record["fits_computed"] == fits
    assert "one-hot; missing numbers" in str(Run(tmp_path).stored("data", "preparation")["Ridge"])


class Endless(DummyRegressor):
    def predict(self, X):
        return np.full(len(X), np.inf)


def test_an_infinite_prediction_is_a_recorded_failure(houses):
    with pytest.warns(InputWarning, match="Endless failed on data: .* missing or infinite"):
        result = compare(houses, ["OLS", "r1NN", Endless()], **SMALL)
    assert list(result.matrix) == ["OLS", "r1NN"]


def test_mixing_classes_and_numbers_is_refused_by_name(houses):
    for tasks, models, options, message in [
        (houses, ["NB", "LR"], {}, "pass `regression=True`"),
        ("iris", ["NB", "OLS"], {}, "is a regressor.*`regression=True`"),
        ("yacht", ["NB", "LR"], {}, "pass `regression=True`"),
        (["yacht", "iris"], ["OLS", "SVR"], SMALL, "cannot mix classes and numbers"),
        (houses, ["OLS", "RF"], SMALL, "is a classifier.*rRF"),
        (houses.assign(price=7.5), "all", SMALL, "is constant"),
        (houses.assign(price="dear"), "all", SMALL, "'dear' is not a number"),
        (houses, "all", {**SMALL, "threshold": 0.5}, "for classes"),
        (houses, "all", {**SMALL, "metric": "auc"}, "rmse, mae, r2"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(tasks, models, **options)


def test_twelve_tasks_are_bundled():
    tasks = load_tasks(regression=True)
    assert (len(tasks), sum(len(task.y) for task in tasks)) == (12, 11_389)
    assert list(load_task("servo").X.select_dtypes("category")) == ["motor", "screw"]
