"""Whatever `cross_val_score` takes, `compare` takes, with the same predictions."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import datasets
from sklearn.compose import ColumnTransformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_extraction import DictVectorizer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.feature_selection import RFECV
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, KFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from cod_lib import InputError, compare, load_predictions, load_task, make_algorithm

pytestmark = pytest.mark.usefixtures("in_process")
X, Y = datasets.make_classification(120, 6, random_state=0)
WORDS = np.array(["good", "bad", "film", "plot", "dull", "fine"])
TEXTS = [f"the {' '.join(WORDS[row > 0])} of number {n}" for n, row in enumerate(X)]
FOLDS = KFold(3, shuffle=True, random_state=0)
WIDE = sparse.hstack([X, sparse.random(120, 100_000, 1e-4, random_state=0)])


def both(*steps):
    last = {"linear": LogisticRegression(), "tree": DecisionTreeClassifier(random_state=0)}
    return {name: make_pipeline(*steps, model) for name, model in last.items()}


def assert_as_scikit_learn(result, models, inputs, y, **options):
    for name, model in models.items():
        expected = cross_val_predict(model, inputs, y, **{"cv": FOLDS} | options)
        said = result.task.table()[name].to_numpy()
        np.testing.assert_array_equal(said.astype(expected.dtype), expected)


@pytest.mark.parametrize(
    ("inputs", "models"),
    [
        (X, both(FunctionTransformer(lambda values: values[:, ::2]))),
        (X.tolist(), both()),
        (pd.DataFrame(X), both()),
        (sparse.csr_matrix(X), both(FunctionTransformer(lambda values: values.toarray()))),
        (WIDE, both()),
        (X.reshape(120, 2, 3), both(FunctionTransformer(lambda values: values.mean(axis=1)))),
        (TEXTS, both(TfidfVectorizer())),
        (pd.Series(TEXTS, range(5, 125)), both(TfidfVectorizer())),
        (np.array(TEXTS), both(TfidfVectorizer())),
        ([dict(zip("abcdef", row, strict=True)) for row in X], both(DictVectorizer())),
        (X @ X.T, {f"C={c}": SVC(C=c, kernel="precomputed") for c in (0.01, 1)}),
    ],
    ids=lambda value: type(value).__name__,
)
def test_each_form_gives_scikit_learns_predictions(inputs, models):
    assert_as_scikit_learn(compare((inputs, Y), models, cv=FOLDS), models, inputs, Y)


def test_the_target_and_the_groups_may_be_values_and_regressors_need_no_flag():
    models = {"ridge": Ridge(), "tree": DecisionTreeRegressor(random_state=0)}
    y, groups = X[:, 0] * 3 + X[:, 1], np.arange(120) // 4
    result = compare(X, models, target=y, groups=groups, cv=GroupKFold(3))
    assert_as_scikit_learn(result, models, X, y, cv=GroupKFold(3), groups=groups)


@pytest.mark.parametrize("picks", [True, False])
def test_a_table_of_only_a_label_and_a_text(picks):
    table = pd.DataFrame({"label": Y, "text": TEXTS})
    reader = ColumnTransformer([("t", TfidfVectorizer(), "text")]) if picks else TfidfVectorizer()
    result = compare(table, both(reader), target="label", cv=FOLDS)
    assert_as_scikit_learn(result, both(TfidfVectorizer()), TEXTS, Y)


def test_our_own_learners_take_arrays_and_the_result_is_saved(tmp_path, blank_pictures):
    result = compare((X, Y), ["NB", "RF", LogisticRegression()], repeats=1, folds=2, out=tmp_path)
    assert load_predictions(tmp_path).matrix.equals(result.matrix)
    assert result.failures == []
    texts = compare((TEXTS, Y), both(TfidfVectorizer()), repeats=1, folds=2)
    assert texts.report(tmp_path / "texts.html").exists()


@pytest.mark.filterwarnings("ignore:In data, copies")
def test_copies_are_found_in_texts_and_in_sparse_rows():
    for inputs in (TEXTS * 2, sparse.vstack([WIDE] * 2)):
        assert load_task((inputs, np.tile(Y, 2))).groups.nunique() == 120


def test_other_inputs_are_fitted_again(tmp_path):
    options = {"repeats": 1, "folds": 2, "out": tmp_path}
    compare((WIDE, Y), both(), **options)
    assert compare((WIDE, Y), both(), **options).provenance.fits_computed == 0
    assert compare((2 * WIDE, Y), both(), **options).provenance.fits_reused == 0


@pytest.mark.parametrize(
    ("data", "models", "words"),
    [
        (X, both(), "Give the target too"),
        ((X, Y[:-1]), both(), "each of the 120 rows"),
        ((X, np.c_[Y, Y]), both(), r"shape \(120, 2\)"),
        ((TEXTS, Y), ["NB", "RF"], "no input to learn from for NB and RF"),
    ],
)
def test_mistakes(data, models, words):
    with pytest.raises(InputError, match=words):
        compare(data, models)


def test_fitted_models_are_a_question_and_can_be_scored_as_they_are(tmp_path):
    table, y = pd.DataFrame(X).add_prefix("x"), np.where(Y, "yes", "no")
    models = {"forest": RandomForestClassifier(10), "svm": make_pipeline(SVC())}
    models = {name: model.fit(table[:60], y[:60]) for name, model in models.items()}
    rows = table[60:].assign(row_id=range(60), ill=y[60:])
    with pytest.raises(InputError, match=r"forest and svm.*refit=False.*refit=True"):
        compare(rows, models)
    result = compare(rows, models, refit=False, metric="auc", positive="yes", out=tmp_path)
    scores = models["svm"].decision_function(table[60:])
    for own in (result, load_predictions(tmp_path)):
        assert own.ranking["mean"]["svm"] == pytest.approx(roc_auc_score(y[60:], scores))
        assert own.task.table()["forest"].tolist() == list(models["forest"].predict(table[60:]))
    assert compare(rows, models, refit=True, repeats=1, folds=2).provenance.fits_computed == 4
    with pytest.raises(InputError, match="'new' is not fitted"):
        compare(rows, {**models, "new": SVC()}, refit=False)
    with pytest.raises(InputError, match="Code them alike"):
        compare((table, Y), models, refit=False)


def test_a_fitted_model_may_know_a_class_that_the_rows_lack():
    inputs, y = datasets.load_iris(return_X_y=True)
    models = {name: model.fit(inputs, y) for name, model in both().items()}
    result = compare((inputs[50:], y[50:]), models, refit=False)
    with pytest.raises(InputError, match="Code them alike"):
        compare((inputs, y + 1), models, refit=False)
    assert result.ranking["mean"]["linear"] == models["linear"].score(inputs[50:], y[50:])


def test_fitted_regressors_are_scored_as_they_are():
    X, y = datasets.load_diabetes(return_X_y=True)
    fitted = {f"alpha {alpha}": Ridge(alpha).fit(X[::2], y[::2]) for alpha in (0.1, 10)}
    ranking = compare((X[1::2], y[1::2]), fitted, refit=False).ranking
    for name, model in fitted.items():
        error = np.sqrt(np.mean((model.predict(X[1::2]) - y[1::2]) ** 2))
        assert ranking.at[name, "mean"] == pytest.approx(error)


def test_an_early_step_gets_the_groups():
    models = both(RFECV(LogisticRegression(), cv=GroupKFold(2)))
    assert compare((X, Y), models, groups=np.arange(120) // 4, repeats=1, folds=2).failures == []


def test_the_catalogues_xgboost_takes_text_labels():
    task = load_task("iris")
    assert set(make_algorithm("XGB").fit(task.X, task.y).predict(task.X)) == set(task.y)
