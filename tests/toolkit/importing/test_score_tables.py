"""Tables of scores as caret, mlr3, tidymodels, scikit-learn and H2O write them."""

import pandas as pd
import pytest

from cod_lib import InputError
from cod_lib.core.errors import InputWarning
from cod_lib.toolkit.importing.score_tables import read_scores
from tests.builders import DATA

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")

TOOLS = DATA / "scores" / "tools"


@pytest.mark.parametrize(
    ("file", "metric", "models", "folds", "first"),
    [
        ("caret_default", "accuracy", 1, 5, 0.9153),
        ("caret_boot", "kappa", 1, 25, 0.4030),
        ("caret_repeated", "accuracy", 1, 6, 0.89),
        ("caret_resamples", "accuracy", 2, 5, 0.9153),
        ("caret_twoclass", "auc", 1, 5, 0.8882),
        ("caret_reg", "squared_correlation", 1, 5, 0.0072),
        ("caret_pr", "pr_auc", 1, 5, 0.9565),
        ("caret_multi", "auc", 1, 5, 0.8549),
        ("caret_multi", "neg_pred_value", 1, 5, 0.75),
        ("mlr3", "error", 2, 3, 0.3143),
        ("tidy", "auc", 1, 3, 0.9162),
        ("tidy_grid", "accuracy", 2, 3, 0.88),
        ("tidy_repeated", "accuracy", 1, 6, 0.85),
        ("tidy_set", "accuracy", 2, 3, 0.95),
        ("tidy_wide", "accuracy", 1, 3, 0.95),
        ("sk_random", "score", 10, 5, 0.9667),
        ("sk_halving", "score", 8, 5, 0.5),
        ("sk_same_knn", "r2", 1, 5, -1.1091),
        ("h2o_summary", "accuracy", 1, 3, 0.78),
        ("h2o_summary", "auc", 1, 3, 0.89),
    ],
)
def test_each_tool(file, metric, models, folds, first):
    scores = read_scores([TOOLS / f"{file}.csv"])[0].query("metric == @metric")
    assert scores.groupby("algorithm").size().tolist() == [folds] * models
    assert scores["value"].iloc[0] == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize(("file", "words"), [("caret_all", "'cp'"), ("tidy_summary", "fold")])
def test_settings_without_a_name_and_means_are_refused(file, words):
    with pytest.raises(InputError, match=words):
        read_scores([TOOLS / f"{file}.csv"])


def test_a_seed_for_each_fold_does_not_hide_the_models(tmp_path):
    table = pd.read_csv(TOOLS / "framework_seed.csv").rename(columns={"framework": "system"})
    table.to_csv(tmp_path / "s.csv", index=False)
    with pytest.raises(InputError, match="'system' splits"):
        read_scores([tmp_path / "s.csv"])
    scores, _ = read_scores([tmp_path / "s.csv"], given={"model": "system"})
    assert scores.groupby("algorithm").size().tolist() == [3, 3]


@pytest.mark.parametrize(
    ("file", "column", "means"),
    [("tracker", "params.model", [0.8550, 0.7806]), ("recipe_run", "recipe", [0.62, 0.88])],
)
def test_a_column_of_words_that_splits_the_rows_is_asked_about(file, column, means):
    with pytest.raises(InputError, match=f"`model={column!r}`"):
        read_scores([DATA / "cases" / f"{file}.csv"])
    scores, metrics = read_scores([DATA / "cases" / f"{file}.csv"], given={"model": column})
    found = scores.groupby("algorithm", sort=False)["value"].mean().tolist()
    assert (metrics, found) == (["accuracy"], pytest.approx(means, abs=0.006))


def test_mlr3s_rsq_is_the_coefficient_of_determination(tmp_path):
    (tmp_path / "s.csv").write_text("fold,regr.rsq,rsq\n1,-1,0.1\n2,-2,0.2\n")
    assert read_scores([tmp_path / "s.csv"])[1] == ["r2", "squared_correlation"]


def test_caret_scores_the_first_level():
    with pytest.warns(InputWarning, match="caret and tidymodels .* first level"):
        read_scores([TOOLS / "caret_twoclass.csv", TOOLS / "sk_same_glm.csv"])
