"""A run's folder opens as the result that was saved in it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.neighbors import KNeighborsClassifier

from cod_lib import InputError, compare, compare_predictions, load_predictions, load_task
from cod_lib.experiment import Run, make_algorithms, run_experiment

pytestmark = [pytest.mark.usefixtures("in_process"), pytest.mark.filterwarnings("ignore")]
FEW_FITS = {"repeats": 1, "folds": 3}


@pytest.fixture
def made(tmp_path):
    judging = {"metric": "recall", "positive": "tested_negative"}
    return compare("pima", "NB LDA", out=tmp_path, **judging, **FEW_FITS)


def judged_by(result):
    return result.metric, result.positive


def test_a_reopened_run_keeps_its_metric_and_positive_class(made, tmp_path):
    labels, truth = made.task.table()["LDA"], made.task.table().index.get_level_values("truth")
    recall = np.mean(labels[truth == "tested_negative"] == "tested_negative")
    assert recall > 0.8  # the other class's is below 0.6
    for opened in (load_predictions(tmp_path), Run(tmp_path).comparison()):
        assert judged_by(opened) == ("recall", "tested_negative")
        assert opened.ranking.at["LDA", "mean"] == pytest.approx(recall, abs=0.002)
        pd.testing.assert_frame_equal(opened.ranking, made.ranking)


def test_a_keyword_overrides_one_setting_and_only_judge_keeps_it(made, tmp_path):
    before = (tmp_path / "run.json").read_bytes()
    assert judged_by(load_predictions(tmp_path, metric="auc")) == ("auc", "tested_negative")
    other = Run(tmp_path).comparison(positive="tested_positive")
    assert judged_by(other) == ("recall", "tested_positive")
    assert other.ranking.at["LDA", "mean"] < 0.65
    assert judged_by(Run(tmp_path).judge(metric=None)) == ("recall", "tested_negative")
    assert (tmp_path / "run.json").read_bytes() == before
    Run(tmp_path).judge(metric="auc")
    assert judged_by(load_predictions(tmp_path)) == ("auc", "tested_negative")


@pytest.mark.parametrize(
    "bad",
    [
        {"metric": "recal"},
        {"metric": "rmse"},
        {"positive": "ill"},
        {"old": "wJ48"},
        {"noise": ["wJ48"]},
        {"detail": "iris"},
        {"threshold": 2},
        {"folds": 5},
    ],
    ids=str,
)
def test_a_bad_option_is_not_kept(made, tmp_path, bad):
    before = (tmp_path / "run.json").read_bytes()
    with pytest.raises(InputError):
        Run(tmp_path).judge(**bad)
    assert (tmp_path / "run.json").read_bytes() == before


def test_other_models_in_the_same_folder_are_not_judged_by_the_last_calls_options(tmp_path):
    compare("pima", "NB LDA", out=tmp_path, old="NB", new="LDA", metric="auc", **FEW_FITS)
    again = compare("pima", "NBi LDA", out=tmp_path, **FEW_FITS)
    assert (again.metric, again.settings.old) == ("accuracy", None)


def test_a_pair_is_kept_until_one_of_its_models_is_gone(made, tmp_path):
    (run := Run(tmp_path)).judge(old="lda", new="nb")
    assert (run.comparison().update.old, run.comparison().update.new) == ("LDA", "NB")
    run_experiment(run, run.tasks(), make_algorithms("NBi LDA"), **FEW_FITS)
    result = run.comparison()
    assert (result.update.old, result.update.new, result.metric) == ("NBi", "LDA", "recall")


def test_a_users_own_table_called_ranking_is_not_taken_for_settings(tmp_path):
    (run := Run(tmp_path)).save_tasks([load_task("iris")])
    run_experiment(run, run.tasks(), make_algorithms("NB LDA"), **FEW_FITS)
    run.save_table("ranking", pd.DataFrame({"model": ["NB"], "place": [1]}))
    assert run.comparison().metric == "accuracy"


def test_saved_predictions_keep_their_settings_dropped_cases_and_target(tmp_path):
    price = np.arange(40.0)
    table = pd.DataFrame({"price": price, "a": price + 1, "b": np.where(price < 12, np.nan, 20)})
    options = {"regression": True, "missing": "drop", "metric": "mae", "no_rows": True}
    result = compare_predictions(table, "price", **options)
    Run(tmp_path).save_predictions(result)
    opened = load_predictions(tmp_path)
    assert opened.settings.changed() == result.settings.changed() == options | {"truth": "price"}
    assert opened.task.target == "price"
    assert "12 of 40 cases (b 12)" in str(opened.left_out)
    assert str(opened.findings) == str(result.findings)


def test_a_cross_validation_that_is_saved_elsewhere_keeps_its_failures_and_target(tmp_path):
    table = pd.DataFrame({"x": np.arange(30) % 7, "outcome": list("aab") * 10})
    models = {"NB": "NB", "LDA": "LDA", "greedy": KNeighborsClassifier(99)}
    result = compare(table, models, positive="a", **FEW_FITS)
    Run(tmp_path).save_predictions(result)
    with pytest.warns(UserWarning, match="Left out: greedy failed"):
        opened = Run(tmp_path).comparison()
    assert (opened.failures, opened.families) == (result.failures, result.families)
    assert (opened.models, opened.task.target, opened.positive) == (["NB", "LDA"], "outcome", "a")
    pd.testing.assert_frame_equal(opened.ranking, result.ranking)


def test_a_threshold_can_be_changed_after_saving(tmp_path):
    chances = pd.DataFrame({"a": [0.1, 0.3, 0.6, 0.9], "b": [0.2, 0.6, 0.7, 0.8]})
    result = compare_predictions(chances, [0, 0, 1, 1], probabilities=True, threshold=0.75)
    Run(tmp_path).save_predictions(result)
    assert Run(tmp_path).comparison().task.table()["a"].tolist() == list("0001")
    assert Run(tmp_path).comparison(threshold=0.25).task.table()["a"].tolist() == list("0111")
