"""A user's own split: by date, by a column, by a test set, or by scikit-learn's splitters."""

import numpy as np
import pandas as pd
import pytest
from sklearn import model_selection as selection
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from cod_lib import InputError, compare, load_task
from cod_lib.core.errors import InputWarning
from cod_lib.experiment.fitting.splits import split_cautions, split_task
from cod_lib.experiment.run import Run

pytestmark = pytest.mark.usefixtures("in_process")
MODELS = {"tree": DecisionTreeClassifier(max_features=1, random_state=0), "bayes": GaussianNB()}


@pytest.fixture
def table():
    random = np.random.default_rng(0)
    X = pd.DataFrame(random.normal(size=(120, 2)), columns=["u", "v"])
    return X.assign(y=np.where(X["u"] + random.normal(size=120) > 0, "yes", "no"))


@pytest.mark.parametrize(
    ("cv", "repeats"),
    [
        (4, 1),
        (selection.RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=0), 2),
        (selection.ShuffleSplit(5, test_size=0.3, random_state=0), 5),
        (selection.TimeSeriesSplit(3, gap=5, max_train_size=40), 1),
        (selection.GroupKFold(3), 1),
        ([(np.arange(50, 120), np.arange(30))], 1),
    ],
    ids=lambda value: type(value).__name__,
)
@pytest.mark.filterwarnings("ignore")
def test_fold_scores_are_those_of_cross_val_score(table, cv, repeats):
    site = np.arange(120) % 7
    result = compare(table.assign(site=site), MODELS, target="y", groups="site", cv=cv)
    scores = result.fold_scores.groupby(["algorithm", "metric"])["value"]
    for name, model in MODELS.items():
        for ours, theirs in {"accuracy": "accuracy", "auc": "roc_auc"}.items():
            expected = selection.cross_val_score(
                model, table[["u", "v"]], table["y"], groups=site, cv=cv, scoring=theirs
            )
            np.testing.assert_allclose(scores.get_group((name, ours)), expected)
    assert len(result.held_out["data"].fold) == repeats
    accuracy = scores.mean().xs("accuracy", level="metric")
    assert result.ranking["mean"].drop("baseline").to_dict() == pytest.approx(accuracy.to_dict())
    assert result.pairs["cod"].item() == pytest.approx(result.matrix.iloc[0, 1])
    changed = result.diff("tree", "bayes").summary.at["changed", "value"]
    task = result.held_out["data"]  # a diff weighs every case alike, even in unequal folds
    differ = task.predicted[:, 0] != task.predicted[:, 1]
    assert changed == pytest.approx(differ[task.fold >= 0].mean())
    assert result.suspects()["doubt"].between(2 / 3, 1).all()


@pytest.mark.filterwarnings("ignore")
def test_folds_of_one_row_are_pooled_for_the_ranking(table):
    result = compare(table[:30], MODELS, cv=selection.LeaveOneOut(), metric="auc")
    assert result.ranking["mean"].notna().all()


@pytest.mark.parametrize("form", ["%Y-%m-%d", "%d/%m/%Y", "%m/%d/%Y %H:%M", "%d %b %Y", "%j"])
def test_by_date_each_block_follows_all_that_it_learns_from(table, form, tmp_path):
    days = np.random.default_rng(1).integers(0, 50, 120)
    when = pd.Series(pd.Timestamp("2024-01-01") + pd.to_timedelta(days, "D")).dt.strftime(form)
    table.assign(when=when).to_csv(tmp_path / "t.csv", index=False)
    task = load_task(tmp_path / "t.csv", "y", date="when")
    (split,) = split_task(task, repeats=10, folds=4, seed=0)
    assert (list(task.X), split.folds) == (["u", "v"], 4)
    for train, test in split.rows():
        assert set(train) == set(np.flatnonzero(days < days[test].min()))
    assert pd.Series(split.fold).groupby(days).nunique().max() == 1


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["01/02/2024", "02/01/2024", "03/01/2024"], "day or the month first"),
        (["2024-01-01", "soon", "2024-01-03"], "row 2, column 'when': cannot read 'soon'"),
        (["2024-01-01", None, "2024-01-03"], "Every row needs a time"),
        (["2024-01-01"] * 3, "no later block"),
    ],
)
def test_times_that_give_no_order_are_refused(table, cells, message):
    with pytest.raises(InputError, match=message):
        compare(table.assign(when=cells * 40), MODELS, target="y", date="when")


@pytest.mark.parametrize("as_files", [False, True])
def test_a_test_set_is_predicted_after_training_on_the_whole_task(table, as_files, tmp_path):
    table["kind"] = ["a", "b"] * 50 + ["c"] * 20
    train, test = table[:80], table[80:][["y", "kind", "v", "u"]]
    if as_files:
        train.to_csv(train := tmp_path / "data.csv", index=False)
        test.to_parquet(test := tmp_path / "test.parquet")
    task = load_task(train, "y", test=test, drop="kind")
    compare(task, MODELS, out=tmp_path / "out")
    held_out = Run(tmp_path / "out").held_out()["data"]
    fitted = GaussianNB().fit(table[:80][["u", "v"]], table["y"][:80])
    assert held_out.table()["bayes"].tolist() == fitted.predict(table[80:][["u", "v"]]).tolist()
    assert list(held_out.patterns) == list(range(40) if as_files else range(80, 120))
    result = compare(train, ["NB", "LR"], target="y", test=test)  # with a value new to training
    assert result.ranking[["low", "high"]].notna().all(axis=None)


def test_a_column_of_folds_is_followed_and_not_learned_from(table):
    folds = np.arange(120) % 4 - 1
    result = compare(table.assign(part=folds), MODELS, target="y", cv="part")
    expected = selection.cross_val_score(
        MODELS["tree"], table[["u", "v"]], table["y"], cv=selection.PredefinedSplit(folds)
    )
    ours = result.fold_scores.query("algorithm == 'tree' and metric == 'accuracy'")["value"]
    np.testing.assert_allclose(ours, expected)
    halves = compare(table.assign(part=["Train", "test"] * 60), MODELS, target="y", cv="part")
    assert list(halves.held_out["data"].patterns) == list(range(1, 120, 2))


def test_mistakes_in_a_split(table):
    for options, message in [
        ({"cv": "part"}, "Keep one test set"),
        ({"cv": "part", "date": "u"}, "Choose one way"),
        ({"cv": 3, "date": "u"}, "a split of its own"),
        ({"test": table[["u", "y"]]}, "lacks the column 'v'. It has 'u' and 'y'"),
        ({"test": table.assign(part="test", y=None)}, "no value of the target"),
        ({"cv": [([0, 1, 2], [2, 3])]}, "other rows to test"),
        ({"cv": selection.GroupKFold()}, "groups"),
    ]:
        with pytest.raises(InputError, match=message):
            compare(table.assign(part=["train", "val", "test"] * 40), MODELS, target="y", **options)


def test_a_test_set_that_was_trained_on_or_has_other_classes_is_pointed_out(table):
    with pytest.warns(InputWarning, match="20 of 20 test rows have the same inputs"):
        compare(table, MODELS, test=table[100:])
    with pytest.warns(InputWarning, match="no training row has the test set's maybe"):
        compare(table[:100], MODELS, test=table[100:].replace("no", "maybe"))
    with pytest.raises(InputError, match="test set's N and Y: they have no and yes"):
        compare(table[:100], MODELS, test=table[100:].replace({"no": "N", "yes": "Y"}))


@pytest.mark.parametrize(
    ("row", "as_files", "place"),
    [
        (7, True, "train.csv, line 9"),
        (85, True, "test.csv, line 7"),
        (7, False, "the table, row 8"),
        (85, False, "the test set, row 6"),
    ],
)
def test_a_bad_cell_is_placed_in_its_own_table(table, row, as_files, place, tmp_path):
    table["u"] = table["u"].astype(str).mask(table.index == row, "oops")
    table.loc[[2, 82], "y"] = None  # dropped, which must not shift the rows after them
    train, test = table[:80], table[80:]
    if as_files:
        train.to_csv(train := tmp_path / "train.csv", index=False)
        test.to_csv(test := tmp_path / "test.csv", index=False)
    with pytest.raises(InputError, match=f"^{place}, column 'u'"):
        load_task(train, "y", test=test)


def test_rows_that_coincide_by_chance_are_no_leak(table):
    task = load_task(table[:80].round(), test=table[80:].round())
    assert list(split_cautions(task, split_task(task, 1, 1, 0))) == []


def test_a_group_on_both_sides_of_a_users_split_gets_a_warning(table):
    with pytest.warns(InputWarning, match="trains and tests on the same site"):
        compare(table.assign(site=np.arange(120) % 7), MODELS, target="y", groups="site", cv=3)


def test_another_split_is_fitted_anew_and_another_threshold_is_not(table, tmp_path):
    models = {"logistic": LogisticRegression(), "bayes": GaussianNB()}

    def fits(**options):
        result = compare(table, models, out=tmp_path, positive="yes", **options)
        return Run(tmp_path).record["fits_computed"], result.held_out["data"]

    assert fits(cv=selection.TimeSeriesSplit(3))[0] == 6
    assert fits(cv=selection.TimeSeriesSplit(3, max_train_size=20))[0] == 6
    assert fits(repeats=1, folds=3)[0] == 6
    computed, cut = fits(repeats=1, folds=3, threshold=0.8)
    yes = cut.classes.index("yes")
    assert computed == 0
    assert ((cut.predicted[0, 0] == yes) == (cut.scores("logistic", 0)[:, yes] >= 0.8)).all()
    computed, cut = fits(repeats=1, folds=3, flag_share=0.1)
    assert (computed, (cut.predicted[0] == yes).sum(axis=1).tolist()) == (0, [12, 12])
    assert (fits(repeats=1, folds=3)[1].predicted[0] == yes).mean() > 0.3
