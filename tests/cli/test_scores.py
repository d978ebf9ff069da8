import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier

from cod_lib import InputError
from cod_lib.cli import main
from cod_lib.measures import METRICS
from cod_lib.toolkit.importing.score_tables import read_scores
from tests.builders import CASES, DATA

SAMPLES = DATA / "scores"


def written(tmp_path, rows, name="m.csv"):
    (tmp_path / name).write_text(rows.replace(" ", "\n"))
    return tmp_path / name


@pytest.mark.parametrize(
    ("file", "task", "model", "first_fold"),
    [
        ("azure_logistic", "", None, [0.74026, 0.666667, 0.518519, 0.583333, 0.817778]),
        ("azure_boosted_tree", "", None, [0.74026, 0.64, 0.592593, 0.615385, 0.758519]),
        ("sklearn_cross_validate", "", None, [0.74026, 0.666667, 0.518519, 0.583333, 0.817778]),
        ("weka_experimenter_j48", "sthear", "J48", [21 / 27, 11 / 13, 11 / 15, 11 / 14, 5 / 6]),
        (
            "weka_experimenter_naive_bayes",
            "sthear",
            "NaiveBayes",
            [22 / 27, 11 / 12, 11 / 15, 22 / 27, 41 / 45],
        ),
    ],
)
def test_each_sample(file, task, model, first_fold):
    scores, drawn = read_scores([SAMPLES / f"{file}.csv"])
    assert drawn == METRICS
    assert set(zip(scores["task"], scores["algorithm"], strict=True)) == {(task, model or file)}
    by_metric = scores.groupby("metric")["value"]
    assert (by_metric.size() == 10).all()
    assert by_metric.first()[METRICS].tolist() == pytest.approx(first_fold, abs=1e-6)


def test_tools_share_a_sheet_and_our_long_form_reads_back(tmp_path):
    first, second = tmp_path / "first", tmp_path / "second"
    assert main(["scores", *map(str, sorted(SAMPLES.glob("*.csv"))), "--out", str(first)]) == 0
    picture = (first / "figures" / "boxplots.svg").read_text()
    assert "J48 [sthear]" in picture
    assert "azure_logistic [task not named]" in picture
    table = first / "tables" / "fold_scores.csv"
    assert main(["scores", str(table), "--measures", "F.Score", "--out", str(second)]) == 0
    pd.testing.assert_frame_equal(
        pd.read_csv(second / "tables" / "fold_scores.csv"), pd.read_csv(table)
    )
    assert main(["scores", str(table), "--out", str(first)]) == 2
    assert table.exists()


def test_names_and_units_come_together(tmp_path):
    a = written(tmp_path, "Accuracy,F.Score,RMSE 80,0.5,3 90,,4", "a.csv")
    b = written(tmp_path, "Model,acc,f1,test_neg_root_mean_squared_error x,70%,0.6,-5", "b.csv")
    scores, drawn = read_scores([a, b])
    assert drawn == ["accuracy", "f_score", "rmse"]
    values = scores.fillna(-1).groupby(["algorithm", "metric"])["value"].agg(list)
    assert values.tolist() == [[0.8, 0.9], [0.5, -1], [3, 4], [0.7], [0.6], [5]]
    assert set(read_scores([a, b], ["one", "two"])[0]["algorithm"]) == {"one", "two"}


@pytest.mark.parametrize(
    ("rows", "words"),
    [
        ("fold,accuracy 1,0.5 1,0.6", "fold 1 twice"),
        ("fold,accuracy 1,0.5 2,oops", "line 3.*'oops' is not a number"),
        ("fold,accuracy 1,0.5 2,0.6 3,70", "all fractions or all percentages"),
        ("fold,accuracy 1,0.5 2,0.6 Mittel,0.55", "line 4.*'Mittel' is not a number"),
        ("variant,accuracy x,0.9 x,0.9 y,0.6 y,0.6", "'variant' splits the rows"),
        ("fold,note 1,fine", "no column of scores"),
    ],
)
def test_a_mistake_is_named(tmp_path, rows, words):
    with pytest.raises(InputError, match=words):
        read_scores([written(tmp_path, rows)])


def test_summary_rows_among_named_folds_and_measures_that_share_a_name(tmp_path):
    file = written(tmp_path, "Fold,f1_macro,f1 Fold1,.5,.7 Fold2,.5,.9 Mean,.5,.8 Std.Dev,0,.1")
    values = read_scores([file])[0].groupby("metric")["value"].agg(list)
    assert values.to_dict() == {"f1_macro": [0.5, 0.5], "f_score": [0.7, 0.9]}


def means(file, **options):
    scores, _ = read_scores([file], **options)
    return scores.groupby(["algorithm", "metric"], sort=False)["value"].mean()


@pytest.mark.parametrize(
    ("file", "metric", "expected"),
    [
        ("infinite_loss", "log_loss", [0.5, float("inf")]),
        ("grid_cv_results", "score", [0.6575, 0.7305, 0.9273]),
        ("pycaret_train_val", "accuracy", [0.80]),
        ("pycaret_train_val", "training_accuracy", [0.98]),
        ("total_row", "accuracy", [0.76322, 0.79698]),
    ],
)
def test_each_layout(file, metric, expected):
    found = means(CASES / f"{file}.csv").xs(metric, level="metric")
    assert found.tolist() == pytest.approx(expected, abs=5e-5)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("Resample,gbm~ROC,svm~ROC Fold1,.5,.7 Fold2,.7,.9", {"gbm": 0.6, "svm": 0.8}),
        ("model,fold_1,fold_2 a,.5,.7 b,.7,.9", {"a": 0.6, "b": 0.8}),
        ("model,seed,auc a,1,.5 a,2,.7 b,1,.7 b,2,.9", {"a": 0.6, "b": 0.8}),
        ("model,auc a,.5 a,.7 b,.7 b,.9", {"a": 0.6, "b": 0.8}),
        ("model,fold,mae Mean,1,5 Mean,2,7 b,1,1 b,2,3", {"Mean": 6, "b": 2}),
        ("model,config,fold,auc k,1,1,.5 k,1,2,.7 k,9,1,.7 k,9,2,.9", {"k 1": 0.6, "k 9": 0.8}),
        ("model,fold,variable,value a,1,auc,.5 a,2,auc,.7", {"a": 0.6}),
        ("fold;loss 1;0,5 2;Inf", {"m": float("inf")}),
        (
            "id,cost,.metric,.estimate,.config Fold1,1,rsq,.5,M1 Fold2,1,rsq,.7,M1 "
            "Fold1,2,rsq,.7,M2 Fold2,2,rsq,.9,M2",
            {"m M1": 0.6, "m M2": 0.8},
        ),
    ],
)
def test_more_layouts(tmp_path, rows, expected):
    assert means(written(tmp_path, rows)).droplevel("metric").to_dict() == pytest.approx(expected)


def test_a_real_search_with_two_measures(tmp_path):
    options = {"scoring": ["accuracy", "neg_log_loss"], "return_train_score": True, "cv": 3}
    search = GridSearchCV(KNeighborsClassifier(), {"n_neighbors": [3, 60]}, refit=False, **options)
    results = pd.DataFrame(search.fit(*load_iris(return_X_y=True)).cv_results_)
    results.to_csv(tmp_path / "grid.csv")
    found = means(tmp_path / "grid.csv").unstack(sort=False)
    assert found["accuracy"].tolist() == pytest.approx(results["mean_test_accuracy"].tolist())
    assert found["log_loss"].tolist() == pytest.approx(-results["mean_test_neg_log_loss"])
    assert found.shape == (2, 4)


@pytest.mark.parametrize(
    ("table", "words"),
    [
        (CASES / "nested_noise.csv", "column 'noise' splits"),
        (CASES / "summary_by_metric.csv", "needs a row per fold"),
        ("C,accuracy 0.1,.6 1,.7 10,.9", "column 'C' splits"),
        (",name,accuracy 0,tree,.6 1,svm,.7", "column 'name' splits"),
        ("model,accuracy tree,.6 svm,.7", "no folds"),
        ("model,metric,value tree,auc,.6 tree,f1,.5 svm,auc,.7 svm,f1,.4", "no folds"),
        ("accuracy,accuracy_std .6,.1 .7,.2", "no folds"),
        ("split,accuracy train,.9 test,.7", "no folds"),
        ("k,Accuracy,Resample 1,.6,Fold1 5,.7,Fold1", "column 'k' splits"),
        ("set,fold,auc val,1,.6 test,1,.7", "column 'set' splits"),
        (",accuracy,f1 rf,.9,.8 svm,.8,.7", "no folds"),
        ("run,accuracy baseline,.8 dropout,.7", "no folds"),
        ("model,fold,accuracy a,1,80 a,2,90 b,1,.8 b,2,.7", "all fractions or all percentages"),
        ("fold,auc Fold1,.5 Fold2,.7 Mittel,.6", "line 4"),
    ],
    ids=str,
)
def test_rows_that_are_not_known_to_be_folds_are_not_drawn(tmp_path, table, words):
    with pytest.raises(InputError, match=words):
        read_scores([written(tmp_path, table) if isinstance(table, str) else table])


def test_a_column_per_model_needs_the_flag_that_a_note_names(tmp_path, capsys):
    arguments = ["scores", str(CASES / "wide_models.csv"), "--out", str(tmp_path)]
    assert main(arguments) == 0
    printed = capsys.readouterr()
    assert ",wide_models,svm,0.9," in printed.out
    assert main([*arguments, printed.err.split()[-1]]) == 0
    assert ",svm,score,0.9," in capsys.readouterr().out


def test_infinite_scores_are_shown_as_such(tmp_path):
    assert main(["scores", str(CASES / "infinite_loss.csv"), "--out", str(tmp_path)]) == 0
    assert "2 infinite" in (tmp_path / "figures/boxplots.svg").read_text()
    assert "from 0.500 for A to inf for B" in (tmp_path / "report.html").read_text()


def test_rows_that_are_only_presumed_to_be_folds_get_a_warning(tmp_path):
    with pytest.warns(UserWarning, match="no column of folds"):
        means(written(tmp_path, ",loss,accuracy 0,.9,.6 1,.5,.7"))


def test_the_index_of_a_parquet_file_may_name_the_models_and_folds(tmp_path):
    table = pd.DataFrame({"model": list("aabb"), "fold": [0, 1] * 2, "auc": [0.5, 1, 0, 0.5]})
    table.set_index(["model", "fold"]).to_parquet(tmp_path / "s.parquet")
    assert means(tmp_path / "s.parquet").tolist() == [0.75, 0.25]
