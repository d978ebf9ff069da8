"""What works in cross_val_score gives the same predictions here, on the same folds."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import sklearn
from lightgbm import LGBMClassifier
from sklearn.compose import make_column_selector as select
from sklearn.compose import make_column_transformer as by_column
from sklearn.ensemble import HistGradientBoostingClassifier, StackingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    PredefinedSplit,
    RandomizedSearchCV,
    StratifiedKFold,
    cross_val_predict,
)
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier
from xgboost import XGBClassifier

from cod_lib import compare, load_task
from cod_lib.experiment import run_experiment
from cod_lib.experiment.run import Run
from tests.builders import CASES

pytestmark = [pytest.mark.usefixtures("in_process"), pytest.mark.filterwarnings("ignore")]

TREE = DecisionTreeClassifier(max_depth=4, random_state=0)
XGB = XGBClassifier(n_estimators=5, subsample=0.6, n_jobs=1)
LGBM = LGBMClassifier(
    n_estimators=5, colsample_bytree=0.6, min_child_samples=2, n_jobs=1, verbose=-1
)
HOT = OneHotEncoder(handle_unknown="ignore")


@pytest.fixture(scope="module")
def table():
    random = np.random.default_rng(0)

    def some(*values):
        return random.choice(values, 120)

    return pd.DataFrame(
        {
            "weight": random.normal(size=120),
            "height": random.normal(size=120).astype("float32"),
            "visits": some(1, 2, 3, 4),
            "smoker": some(True, False),
            "town": some("north", "south", "?", "N/A"),
            "code": pd.Series(some("01", "1", "1.0"), dtype=object),
            "grade": pd.Categorical(some(1, 5, 9), [9, 1, 5], ordered=True),
            "seen": pd.to_datetime("2024-01-01") + pd.to_timedelta(some(*range(99)), "D"),
            "note": [f"case {n} felt {word}" for n, word in enumerate(some("good", "bad"))],
            "outcome": some("true", "false"),
        }
    ).set_axis(random.permutation(120) + 1000)


def ours(folder, task, model):
    """As the notebooks do it, with the task passing through its files."""
    run = Run(folder)
    run.save_tasks([task])
    done = run_experiment(run, run.tasks(), {"it": model}, repeats=1, folds=3)
    assert done.failures == []
    held_out = run.held_out()[task.name]
    return held_out.table()["it"].tolist(), PredefinedSplit(held_out.fold[0])


def assert_same(folder, table, model, task=None, **options):
    labels, folds = ours(folder, task or load_task(table), model)
    X, y = table.iloc[:, :-1], table.iloc[:, -1]
    expected = cross_val_predict(model, X, y, cv=folds, **options)
    assert [label.lower() for label in labels] == [str(label).lower() for label in expected]


def weekday(X):
    return X[["weight"]].assign(day=X["seen"].dt.dayofweek)


PIPELINES = {
    "text": by_column((HOT, select(dtype_include=["object", "string"]))),
    "category": by_column((OrdinalEncoder(), select(dtype_include="category"))),
    "whole and true": by_column(("passthrough", select(dtype_include=[int, bool]))),
    "float32": by_column(("passthrough", select(dtype_include="float32"))),
    "words": by_column((CountVectorizer(), "note"), ("passthrough", ["weight"])),
    "positions": by_column((HOT, [4, 5, 8])),
    "a date by name": FunctionTransformer(weekday),
}


@pytest.mark.parametrize("name", PIPELINES)
def test_pipelines_that_choose_columns(tmp_path, table, name):
    assert_same(tmp_path, table, make_pipeline(PIPELINES[name], TREE))


@pytest.mark.parametrize(
    "model",
    [
        LogisticRegression(class_weight={"true": 1, "false": 1.5}),
        HistGradientBoostingClassifier(max_iter=3, min_samples_leaf=3),
        LGBM,
        make_pipeline(StandardScaler(), LGBM),
        GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [1, 65]}, cv=StratifiedKFold(35)),
    ],
    ids=lambda model: type(model).__name__,
)
def test_models_on_numbers_booleans_and_categories(tmp_path, table, model):
    assert_same(tmp_path, table[["weight", "visits", "smoker", "grade", "outcome"]], model)


@pytest.mark.parametrize("file", ["town", "rare_class", "bracket_names"])
@pytest.mark.parametrize("model", [XGB, make_pipeline(StandardScaler(), XGB), LGBM], ids=[*"xpl"])
def test_boosting_libraries_on_what_they_would_refuse(tmp_path, file, model):
    table = pd.read_csv(CASES / f"{file}.csv").drop(columns="town", errors="ignore")
    table.to_csv(tmp_path / "t.csv", index=False)
    labels, folds = ours(tmp_path / "out", load_task(tmp_path / "t.csv"), model)
    X, y, expected = table.iloc[:, :-1].to_numpy(), table.iloc[:, -1].to_numpy(), {}
    for train, test in folds.split():
        classes, numbers = np.unique(y[train], return_inverse=True)
        answers = classes[sklearn.clone(model).fit(X[train], numbers).predict(X[test])]
        expected.update(zip(test, map(str, answers), strict=True))
    assert labels == [expected[row] for row in range(len(y))]


def test_xgboost_with_its_own_categories(tmp_path, table):
    table = table[["weight", "smoker", "town"]].astype({"town": "category"})
    table["y"] = np.arange(120) % 3
    assert_same(tmp_path, table, sklearn.clone(XGB).set_params(enable_categorical=True))


@pytest.mark.parametrize("kinds", [["object", "string"], "category"])
@pytest.mark.parametrize("nominal", [[], ["town"]])
def test_text_in_a_file_is_whatever_the_pipeline_selects(tmp_path, kinds, nominal):
    model = make_pipeline(
        by_column((HOT, select(dtype_include=kinds)), ("passthrough", ["x"])), TREE
    )
    task = load_task(CASES / "town.csv", nominal=nominal)
    assert ours(tmp_path, task, model)[0] == task.y.tolist()


def test_a_file_has_the_dtypes_of_read_csv(tmp_path, table):
    table[["weight", "visits", "smoker", "note", "outcome"]].to_csv(tmp_path / "t.csv", index=False)
    model = make_pipeline(PIPELINES["whole and true"], TREE)
    assert_same(tmp_path, pd.read_csv(tmp_path / "t.csv"), model, load_task(tmp_path / "t.csv"))


def test_a_pipeline_that_fails_is_not_rescued_by_losing_a_column(table):
    strict = by_column((OneHotEncoder(), select(dtype_include="string")), ("passthrough", [0]))
    table = table[["weight", "town", "outcome"]].copy()
    table.iloc[0, 1] = "seen only once"
    models = {"strict": make_pipeline(strict, TREE), "a": TREE, "b": "NB"}
    (failure,) = compare(table, models, repeats=1, folds=3).failures
    assert "unknown categories" in failure["error"]


def test_identifiers_reach_only_a_model_that_picks_its_columns_and_that_is_said():
    table = pd.DataFrame({"id": range(40), "x": 0.5, "y": np.repeat(["a", "b"], 20)})
    picker = make_pipeline(by_column(("passthrough", ["id"])), TREE)
    with pytest.warns(UserWarning, match="own columns .picker. is also offered id"):
        errors = compare(table, {"bare": TREE, "picker": picker}, repeats=1, folds=4).error_rates
    assert errors["bare"].item() == 0.5
    assert errors["picker"].item() < 0.1


def test_nominal_numbers_are_not_quantities(tmp_path):
    table = pd.DataFrame({"ward": [1, 2, 3] * 20, "y": ["a", "b", "a"] * 20})
    labels, _ = ours(tmp_path, load_task(table, nominal="ward"), LogisticRegression())
    assert labels == table["y"].tolist()


@pytest.mark.parametrize(
    "change",
    [
        lambda table: table.drop(columns="weight"),
        lambda table: table.assign(weight=table["weight"].abs(), more=table["weight"] > 1),
        lambda table: table.iloc[:70],
    ],
)
def test_a_change_to_a_loaded_task_reaches_the_model(tmp_path, table, change):
    table = table[["weight", "height", "visits", "outcome"]]
    task = load_task(table)
    task = replace(task, X=(X := change(task.X)), y=task.y[X.index])
    assert_same(tmp_path, X.assign(outcome=task.y), TREE, task)


def test_a_stack_that_has_predict_only_once_fitted(tmp_path, table):
    table, members = (
        table[["weight", "height", "outcome"]],
        [("a", TREE), ("b", LogisticRegression())],
    )
    labels, folds = ours(tmp_path, load_task(table), StackingClassifier(members, cv=2))
    spelt_out = StackingClassifier(members, LogisticRegression(), cv=2)
    expected = cross_val_predict(spelt_out, table.iloc[:, :2], table["outcome"], cv=folds)
    assert [label.lower() for label in labels] == expected.tolist()


def test_sparse_columns_and_a_search_over_the_last_step(table):
    table = pd.get_dummies(table[["weight", "town", "outcome"]], columns=["town"], sparse=True)
    search = GridSearchCV(Pipeline([("m", "passthrough")]), {"m": [TREE]}, scoring="accuracy", cv=2)
    result = compare(table, {"search": search, "tree": TREE}, target="outcome", repeats=1, folds=3)
    assert (result.failures, result.matrix.iloc[0, 1]) == ([], 0)


def test_columns_called_by_numbers(table):
    table = table[["weight", "height", "outcome"]].set_axis([5, 7, 9], axis=1)
    model = make_pipeline(FunctionTransformer(lambda X: X[[7]]), TREE)
    assert compare(table, {"it": model, "NB": "NB"}, repeats=1, folds=3).failures == []


def test_scikit_learns_configuration_reaches_the_workers(tmp_path, table, monkeypatch):
    monkeypatch.undo()  # real workers
    model = make_pipeline(StandardScaler(), by_column(("passthrough", ["height"])), TREE)
    with sklearn.config_context(transform_output="pandas"):
        assert_same(tmp_path, table[["weight", "height", "outcome"]], model)


def test_a_search_by_groups_gets_the_groups(tmp_path, table):
    search = GridSearchCV(TREE, {"max_depth": [1, 2, 9]}, cv=GroupKFold(3))
    table, groups = table[["weight", "height", "outcome"]], np.arange(120) // 4 + 10
    task = load_task(table.assign(patient=groups), "outcome", groups="patient")
    model = make_pipeline(StandardScaler(), search)
    assert_same(tmp_path, table, model, task, params={"gridsearchcv__groups": groups})


@pytest.mark.parametrize(
    "model",
    [
        GridSearchCV(TREE, {"max_depth": [1, 2, 3, 5, 9]}, cv=KFold(2, shuffle=True)),
        GridSearchCV(Pipeline([("m", TREE)]), {"m": [ExtraTreeClassifier()]}, cv=2),
        RandomizedSearchCV(TREE, {"max_depth": range(1, 20)}, n_iter=1, cv=2),
        make_pipeline(FunctionTransformer(lambda X: X + np.random.rand(*X.shape)), TREE),  # noqa: NPY002
    ],
)
def test_one_seed_gives_one_result(tmp_path, table, model):
    task = load_task(table[["weight", "height", "outcome"]])
    assert len({tuple(ours(tmp_path / name, task, model)[0]) for name in "abc"}) == 1
