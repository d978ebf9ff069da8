"""The first answer says which model to use: neither less nor more than the cases show."""

import itertools
import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import ShuffleSplit
from sklearn.svm import SVC

from benchmarks._real_fits import Setting
from cod_lib import InputError, compare, compare_predictions, load_predictions, measures
from cod_lib.cli import main
from cod_lib.experiment import Run
from cod_lib.toolkit.comparison import Comparison
from tests.builders import CASES, ROOT
from tests.toolkit.ranking.test_leaderboard import guesses

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")


@pytest.fixture(scope="module")
def risks():
    """Of 4,000 cases, with 10% positives. The sharp model's scores are no probabilities."""
    random = np.random.default_rng(0)
    signal, noise = 1.5 * random.normal(size=4000) - 3, random.normal(size=(2, 4000))
    truth = (random.random(4000) < expit(signal)).astype(int)
    models = {"sharp": expit(signal / 4 - 2), "blurred": expit(signal + 2 * noise[0])}
    return pd.DataFrame({"truth": truth, **models, "guess": expit(noise[1])})


def test_on_real_fits_it_finds_those_that_are_behind_and_spares_the_best(tmp_path, monkeypatch):
    monkeypatch.setattr("benchmarks._real_fits.KEPT", tmp_path)
    trials = [Setting("abalone", 500).trial(seed) for seed in range(5000, 5012)]
    true = pd.concat(Comparison({"t": rest}).error_rates for _, rest in trials).mean()
    results = [Comparison({"t": sample}) for sample, _ in trials]
    is_worse = pd.DataFrame([own.ranking["p_vs_best"] < 0.05 for own in results])
    behind = true.index[true - true.min() > 0.04]
    assert len(behind) >= 2
    assert is_worse[behind].mean(axis=None) > 0.25
    assert not is_worse[true.idxmin()].any()
    lost = [true[own.leaderboard.recommended] - true.min() for own in results]
    assert all(gap <= own.leaderboard.most_lost for gap, own in zip(lost, results, strict=True))


def test_the_first_guide_says_that_its_models_beat_the_baseline(in_process):
    options = {"target": "outcome", "groups": "patient_id", "nominal": "ward", "repeats": 2}
    models = ["wJ48", "NB", "wLgstc", "sklearn.svm.SVC(C=10)"]
    result = compare(ROOT / "docs/examples/patients.csv", models, **options)
    assert result.verdict.startswith("Use wLgstc. It has accuracy 81.8%")
    assert "always saying “well” (63.4%)" in result.verdict


def test_folds_do_not_hide_a_gap_that_the_cases_show():
    table = guesses({"a": 0.85, "b": 0.76, "c": 0.85}, 500)
    for fold in (None, np.arange(500) % 10, np.arange(500) % 3):
        assert compare_predictions(table, fold=fold).leaderboard.standing["b"] == "worse"


def test_the_answer_names_the_equals_and_what_the_choice_can_lose():
    result = compare_predictions(guesses({"a": 0.85, "b": 0.85, "c": 0.7}, 1000))
    board, (other,) = result.leaderboard, {"a", "b"} - {result.leaderboard.recommended}
    assert f"{other} may be as good. c is worse." in result.verdict
    most = result.diff(board.recommended, other).quality.loc["accuracy", "high"]
    assert board.most_lost == pytest.approx(most)  # one side of two comparisons each
    assert f"beats {board.recommended} by more than {100 * most:.1f} points" in result.verdict


@pytest.mark.parametrize("seed", range(4))
def test_the_ranking_and_the_updates_never_contradict_each_other(seed):
    accuracies = dict(zip("abcdefgh", np.linspace(0.85, 0.74, 8), strict=True))
    result = compare_predictions(guesses(accuracies, 500, seed=seed), fold=np.arange(500) % 10)
    best, standing = result.leaderboard.recommended, result.leaderboard.standing
    assert {"worse", "may be as good"} <= set(standing)
    for name, words in standing.drop(best).items():
        verdict = result.diff(best, name).verdict
        assert not verdict.startswith("Better")
        assert words != "may be as good" or verdict.startswith("No clear difference")
    for a, b in itertools.permutations(standing.index, 2):
        if standing[a] == "worse" != standing[b]:
            assert not result.diff(b, a).verdict.startswith("Better")


def test_a_model_that_ties_in_auc_but_finds_the_rare_class_badly_is_no_equal():
    """It puts a few negatives first, which hardly moves AUC, and is a little better elsewhere."""
    random, truth = np.random.default_rng(0), (np.arange(6000) < 150).astype(int)
    noise = random.normal(size=6000)
    rash = np.where(np.arange(6000) >= 5900, 9, 2.72 * truth + noise)
    table = pd.DataFrame({"steady": expit(2.4 * truth + noise - 3), "rash": expit(rash - 3)})
    result = compare_predictions(table, truth, probabilities=True)
    assert (result.metric, result.ranking["p_vs_best"].iloc[1] > 0.05) == ("auc", True)
    assert result.verdict.startswith("Use steady.")
    assert "rash is worse in average precision (0." in result.verdict
    assert "may be as good" not in result.verdict


def test_one_wild_row_is_named_and_hides_no_other_gap():
    result = load_predictions(CASES / "one_wild_row.csv", "price", regression=True)
    standing = result.leaderboard.standing
    assert standing[["boosting", "forest", "ridge"]].tolist() == ["recommended", "worse", "worse"]
    assert standing["log_ridge"] != "may be as good"
    table = pd.read_csv(CASES / "one_wild_row.csv")
    wild = result.task.patterns[(table["log_ridge"] - table["price"]).abs().argmax()]
    assert f"error of log_ridge comes from the case {wild}." in result.verdict
    assert result.ranking["high"].max() < 80_000
    blend = result.blend()
    assert (blend.best, blend.summary["worth_it"]) == ("boosting", False)
    assert blend.summary["gain"] < 0.16
    tame = compare_predictions(table[["price", "forest", "ridge"]], "price", regression=True)
    assert "comes from" not in tame.verdict


def test_by_recall_of_the_commoner_class_the_models_are_ranked_among_themselves():
    table = guesses({"a": 0.9, "b": 0.7}, rare=0.3)
    result = compare_predictions(table, metric="recall", positive=0)
    assert list(result.ranking.index) == ["a", "b", "baseline"]
    assert result.ranking.at["baseline", "mean"] == 1
    assert result.verdict.startswith("Use a.")
    assert "always saying" not in result.verdict


def test_one_lopsided_dataset_among_many_does_not_choose_the_metric():
    parts = [guesses({"a": 0.9, "b": 0.7}, rare=rare) for rare in (0.5, 0.5, 0.05)]
    table = pd.concat(parts, keys=list("xyz"), names=["task"]).reset_index("task")
    result = compare_predictions(table.reset_index(drop=True))
    assert result.metric == "accuracy"
    assert result.verdict.startswith("Use a on these 3 datasets.")
    assert compare_predictions(table.query("task != 'x'")).metric == "balanced_accuracy"


def test_costs_decide_and_each_model_gets_its_threshold(risks):
    by_recall = compare_predictions(risks, probabilities=True, metric="recall")
    assert by_recall.ranking.index[0] == "guess"
    result = compare_predictions(risks, probabilities=True, miss_cost=9)
    assert list(result.ranking.index[:2]) == ["sharp", "blurred"]
    assert set(result.ranking["metric"]) == {"cost"}
    # Flagging pays from a true probability of a tenth up.
    cut = result.ranking.at["sharp", "threshold"]
    assert cut == pytest.approx(expit(np.log(1 / 9) / 4 - 2), rel=0.1)
    flagged, truth = risks["sharp"] >= cut, risks["truth"] == 1
    in_sample = np.mean(9 * (truth & ~flagged) + (flagged & ~truth))
    assert in_sample < result.ranking.at["sharp", "mean"] < 1.1 * in_sample
    assert result.ranking.at["baseline", "mean"] == pytest.approx(
        min(9 * truth.mean(), (~truth).mean())
    )
    assert result.ranking["high"].max() < np.where(truth, 9, 1).mean()
    assert "guess" in result.leaderboard.weak
    assert result.diff("sharp", "blurred").verdict.startswith("Worse: blurred")
    assert result.blend().metric == "cost"


def test_a_threshold_of_ones_own_is_priced_as_it_is(risks):
    result = compare_predictions(risks, probabilities=True, miss_cost=9, threshold=0.5)
    assert result.ranking.at["sharp", "mean"] == pytest.approx(9 * risks["truth"].mean())
    assert "threshold" not in result.ranking


def test_with_several_classes_the_costs_are_of_one_against_the_rest(in_process):
    result = compare("zoo", ["NB", "wSMO"], repeats=1, miss_cost=5)
    task, yes = result.task, result.task.classes.index(result.positive)
    is_yes, said = task.truth == yes, task.predicted[0, 0] == yes
    costs = pd.Series(5 * (is_yes & ~said) + (said & ~is_yes)).groupby(task.fold[0]).mean()
    assert result.ranking.at["NB", "mean"] == pytest.approx(costs.mean())
    assert not (result.ranking["high"] > np.where(is_yes, 5, 1).mean()).any()
    assert "undefined" not in str(result.findings)


def test_the_terminal_and_the_first_screen_give_the_thresholds(risks, tmp_path, capsys):
    risks.to_csv(file := tmp_path / "p.csv", index=False)
    assert main(["distance", str(file), "--probabilities", "--miss-cost", "9"]) == 0
    result = load_predictions(file, probabilities=True, miss_cost=9)
    words = f"sharp {result.thresholds['sharp']:.3g}"
    assert words in capsys.readouterr().err
    first_screen = result.report(tmp_path / "r.html").read_text().partition("<nav")[0]
    for part in ["Use sharp.", words, "<th>Threshold</th>", 'id="stress_map"']:
        assert part in first_screen
    assert "Is a blend worth it?" not in first_screen


def test_a_run_keeps_its_costs(in_process, tmp_path):
    made = compare("pima", ["NB", "wJ48"], repeats=1, miss_cost=4, out=tmp_path)
    assert json.loads((tmp_path / "run.json").read_text())["parameters"]["miss_cost"] == 4
    pd.testing.assert_frame_equal(load_predictions(tmp_path).ranking, made.ranking)
    assert load_predictions(tmp_path, miss_cost=1).thresholds["NB"] > made.thresholds["NB"]


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"miss_cost": 0}, "a number above 0"),
        ({"miss_cost": "5"}, "a number above 0"),
        ({"metric": "cost"}, "`miss_cost`"),
        ({"miss_cost": 5, "regression": True}, "is for classes"),
        ({"miss_cost": 5, "drop": "truth"}, "needs the truth"),
    ],
)
def test_costs_that_make_no_sense_are_refused(risks, options, words):
    with pytest.raises(InputError, match=words):
        compare_predictions(risks, probabilities="regression" not in options, **options)


def test_the_corrected_t_test_knows_how_small_the_training_sets_were(in_process):
    cv = ShuffleSplit(20, test_size=0.1, train_size=0.1, random_state=0)
    result = compare("pima", ["NB", "wJ48"], cv=cv)
    scores = result.fold_scores.query("metric == 'accuracy'")
    gaps = -np.diff(scores["value"].to_numpy().reshape(2, 20), axis=0)
    t = measures.paired_tests(result.fold_scores, tasks=result.held_out)["t"].item()
    assert t == pytest.approx(gaps.mean() / gaps.std(ddof=1) / np.sqrt(1 / 20 + 77 / 76))
    (task,) = result.held_out.values()
    usual = Comparison({"t": replace(task, training_size=691)}).ranking
    assert result.ranking.at["NB", "low"] < usual.at["NB", "low"]


def test_scores_of_one_class_against_another_give_no_auc(in_process):
    models = {shape: SVC(decision_function_shape=shape) for shape in ("ovr", "ovo")}
    result = compare("iris", models, repeats=1, metric="auc")
    assert np.isnan(result.ranking.at["ovo", "mean"])
    scores, truth = result.task.scores("ovr", 0), result.task.truth
    assert roc_auc_score(truth == 1, scores[:, 1]) > 0.95


def test_costs_lose_none_of_the_labels_that_were_given(risks, tmp_path):
    plain = compare_predictions(risks, probabilities=True)
    priced = plain.with_settings(miss_cost=9)
    Run(tmp_path).save_predictions(priced)
    assert not priced.matrix.equals(plain.matrix)
    for result in (priced, Run(tmp_path).comparison()):
        assert result.matrix.equals(priced.matrix)
        assert np.array_equal(next(iter(result.as_given.values())).predicted, plain.task.predicted)


def test_costs_do_not_move_a_new_algorithm_among_the_papers():
    plain = compare("pima", ["LR", "NB"], repeats=1)
    (said,) = plain.findings_about("newcomers")
    assert list(plain.with_settings(miss_cost=9).findings_about("newcomers")) == [said]
