from pathlib import Path

import pandas as pd
import pytest

from cod_lib import InputError
from cod_lib.cli import main
from cod_lib.measures import METRICS
from cod_lib.reading.score_tables import read_scores

SAMPLES = Path(__file__).parents[1] / "data" / "scores"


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
