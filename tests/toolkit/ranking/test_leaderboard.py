import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve

from cod_lib import InputError, compare_predictions, measures
from cod_lib.core.errors import InputWarning
from cod_lib.toolkit.ranking import calibration_curves, leaderboard

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")


def guesses(accuracies, rows=600, rare=0.5, seed=0):
    random = np.random.default_rng(seed)
    truth = random.random(rows) < rare
    models = {name: truth ^ (random.random(rows) > a) for name, a in accuracies.items()}
    return pd.DataFrame({"truth": truth, **models}).astype(int)


def test_a_clear_winner_is_named_and_the_rest_are_in_order():
    result = compare_predictions(guesses({"poor": 0.7, "good": 0.9}))
    assert list(result.ranking.index) == ["good", "poor", "baseline"]
    assert list(result.ranking) == ["metric", "mean", "low", "high", "p_vs_best"]
    assert result.verdict.startswith("Use good. It has accuracy")
    assert "poor is worse. All clearly beat always saying " in result.verdict


def test_no_equally_good_model_is_called_worse_nineteen_times_in_twenty():
    same = dict.fromkeys("abc", 0.8)
    folds = np.arange(300) % 10
    verdicts = [
        compare_predictions(guesses(same, 300, seed=seed), fold=folds if seed % 2 else None).verdict
        for seed in range(20)
    ]
    assert sum("worse" not in verdict for verdict in verdicts) >= 19


@pytest.mark.parametrize("rows", [500, 60_000])
def test_on_one_test_set_it_is_as_wide_as_the_binomials(rows):
    row = compare_predictions(guesses({"a": 0.8, "b": 0.7}, rows)).ranking.loc["a"]
    assert row["high"] - row["low"] == pytest.approx(3.92 * np.sqrt(0.16 / rows), rel=0.15)


def test_copies_within_a_group_do_not_narrow_it():
    from dataclasses import replace

    table = guesses({"a": 0.8, "b": 0.7}, 200)
    (task,) = compare_predictions(table.loc[table.index.repeat(9)]).held_out.values()
    row = leaderboard({"t": replace(task, groups=np.arange(1800) // 9)}).table.loc["a"]
    assert row["high"] - row["low"] == pytest.approx(3.92 * np.sqrt(0.16 / 200), rel=0.2)


def test_tests_are_paired_on_rows_and_a_handful_proves_nothing():
    table = guesses({"a": 0.7})
    wrong = table.index[table["a"] != table["truth"]]
    for name, mended in {"four": 4, "twelve": 12}.items():
        table[name] = table["a"].mask(table.index.isin(wrong[:mended]), table["truth"])
    result = compare_predictions(table)
    tests = measures.paired_tests(result.fold_scores, tasks=result.held_out).loc["predictions"]
    assert tests.loc[("a", "four"), "p"] == pytest.approx(0.125)
    assert tests.loc[("a", "twelve"), "p"] < 0.01
    assert tests.loc[("a", "twelve"), ["difference", "metric"]].tolist() == [
        pytest.approx(-0.02),
        "accuracy",
    ]


def test_a_lopsided_task_is_ranked_by_auc_or_else_by_balanced_accuracy():
    table = guesses({"useful": 0.8}, 2000, rare=0.05).assign(lazy=0)
    result = compare_predictions(table)
    with pytest.warns(InputWarning, match="only one class, whatever the case: lazy"):
        assert list(result.ranking.index) == ["useful", "baseline", "lazy"]
    assert "balanced accuracy, not accuracy, because always saying “0”" in result.verdict
    assert "Only useful clearly beats always saying “0”" in result.verdict
    assert compare_predictions(table, probabilities=True).ranking["metric"].iloc[0] == "auc"
    by_accuracy = compare_predictions(table, metric="accuracy")
    assert by_accuracy.verdict.startswith("No model clearly beats always saying “0”")


def test_a_loss_is_ranked_from_the_lowest_and_needs_probabilities():
    table = guesses({"a": 0.9, "b": 0.7})
    soft = table.assign(a=0.1 + 0.8 * table["a"], b=0.3 + 0.4 * table["b"])
    ranking = compare_predictions(soft, probabilities=True, metric="neg_log_loss").ranking
    assert list(ranking.index) == ["a", "b", "baseline"]
    assert ranking.at["baseline", "mean"] == pytest.approx(np.log(2), abs=0.01)
    with pytest.raises(InputError, match="`probabilities`"):
        _ = compare_predictions(table, metric="brier").ranking
    with pytest.raises(InputError, match="Did you mean accuracy"):
        compare_predictions(table, metric="acuracy")


def test_a_users_model_may_be_called_baseline():
    ranking = compare_predictions(guesses({"baseline": 0.7, "new": 0.9})).ranking
    assert list(ranking.index) == ["new", "baseline", "baseline (constant)"]


def test_calibration_is_scikit_learns():
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.random((500, 2)), columns=["a", "b"])
    truth = (random.random(500) < table["a"] ** 2).astype(int)
    (task,) = compare_predictions(table, truth, probabilities=True).held_out.values()
    expected = calibration_curve(truth, table["a"], n_bins=10, strategy="quantile")
    ours = calibration_curves(task, "1")["a"]
    np.testing.assert_allclose(ours[["observed", "predicted"]].T, expected)


def test_leaders_whose_labels_are_of_little_use_are_named():
    truth = (np.arange(400) < 40).astype(int)
    risk = (truth + np.random.default_rng(0).normal(size=400)).argsort().argsort() / 400
    table = pd.DataFrame({"timid": 0.502 * risk, "rash": 0.45 + risk / 2, "truth": truth})
    verdict = compare_predictions(table, probabilities=True).verdict
    assert f"rash ({np.mean((table['rash'] >= 0.5) == truth):.1%}) is right less often" in verdict
    assert f"Of the 40 rarer cases, timid finds {truth[table['timid'] >= 0.5].sum()}." in verdict


def test_a_model_that_leaves_many_cases_unanswered_is_named():
    table = guesses({"silent": 0.9, "rarely": 0.8, "full": 0.8}).astype(float)
    table.loc[:119, "silent"] = table.loc[:2, "rarely"] = np.nan
    verdict = compare_predictions(table, missing="wrong").verdict
    assert "That weighs on silent (20% of the cases)." in verdict
