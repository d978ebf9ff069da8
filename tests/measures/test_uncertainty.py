"""Intervals hold the truth as often as they claim, and verdicts are seldom false."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import cod_lib
from benchmarks import coverage
from benchmarks._worlds import World
from cod_lib import InputError, compare_predictions, core, measures
from cod_lib.measures.metrics import metrics_for
from cod_lib.measures.scores import estimate_scores
from cod_lib.measures.significance import p_of_being_best
from cod_lib.measures.uncertainty import wilson_interval
from cod_lib.toolkit import ranking, similarity

pytestmark = pytest.mark.filterwarnings("ignore::cod_lib.core.InputWarning")


@pytest.mark.parametrize(
    ("table", "column", "trials"),
    [
        ("classes", "99% right, 200", 25),
        ("classes", "50 groups", 25),
        ("numbers", "Lognormal target", 40),
        ("ranking", "20 models", 80),
        ("retraining", "Two", 200),
        ("blend", "Near ties", 60),
    ],
)
def test_a_short_run_of_the_benchmark(table, column, trials):
    """So few trials can only catch a method that is far off, and `make coverage` has many more."""
    wrong = coverage.simulate(coverage.TABLES[table][column], trials)["wrong"] * trials
    allowed = stats.binom.ppf(0.999, trials, 0.05)
    assert wrong[wrong > allowed].to_dict() == {}


def test_wilsons_interval_is_scipys_but_within_three_cases_of_an_end():
    for count in (4, 50, 196):
        expected = stats.binomtest(count, 200).proportion_ci(method="wilson")
        assert wilson_interval(count / 200, 200, stats.norm.ppf(0.975)) == pytest.approx(expected)
    assert wilson_interval(1 / 200, 200, 1.96)[0] == pytest.approx(-np.log(0.95) / 200)


@pytest.mark.parametrize("classes", [2, 3, 0])
def test_each_metrics_standard_error_is_the_jackknifes(classes):
    world = World(300, classes=classes, rare=0.3) if classes else World(300, target="normal")
    task = world.draw(0).only(["m0"])
    task = task if classes else replace(task, truth=task.truth + 9, predicted=task.predicted + 9)
    task = replace(task, costs=1 - np.eye(classes) + np.eye(classes, k=-1) if classes else None)
    metrics = metrics_for(task)
    found = estimate_scores({"t": task}, metrics, {"t": "1"})
    rest = (task.take(np.delete(np.arange(300), row)) for row in range(300))
    without = [measures.fold_scores({"t": own}, "1" if classes else None)["value"] for own in rest]
    expected = np.std(without, axis=0) * np.sqrt(299)
    errors = [found[name].error.item() for name in metrics]
    assert errors == pytest.approx(expected, rel=0.03)
    assert len(metrics) == (10 if classes else 4)


@pytest.mark.parametrize(("wins", "losses"), [(4, 0), (5, 0), (6, 0), (8, 1), (9, 2), (11, 3)])
def test_on_a_few_differing_cases_the_verdict_is_mcnemars(wins, losses):
    truth, rows = np.arange(400) % 2, np.arange(400)
    table = pd.DataFrame({"old": truth ^ (rows < wins), "new": truth ^ (rows >= 400 - losses)})
    result, exact = compare_predictions(table, truth), stats.binomtest(wins, wins + losses).pvalue
    p = result.ranking.at["old", "p_vs_best"]
    assert exact - 1e-9 <= p <= exact + 0.015
    assert result.diff("old", "new").verdict.startswith("Better") == (p < 0.05) == (exact < 0.05)


def test_folds_widen_an_interval_by_a_fifth_and_small_training_sets_by_more():
    task = World(2000).draw(0)
    folded = replace(task, fold=np.arange(2000)[None] % 10)
    errors = [
        estimate_scores({"t": own}, ["accuracy"], {"t": "1"})["accuracy"].error[0]
        for own in (task, folded, replace(folded, training_size=400))
    ]
    assert np.divide(errors, errors[0]) == pytest.approx([1, 1.2, 3**0.5], abs=0.003)


def test_the_largest_t_is_that_of_tukeys_range_for_independent_models():
    influence = np.random.default_rng(0).normal(size=(10_000, 6)) / 100
    scores = measures.Estimate(np.array([0, 0, 0, 0, 0, -4.2]), influence)
    p = p_of_being_best(scores)
    assert p[-1] == pytest.approx(stats.studentized_range.sf(4.2, 6, np.inf), abs=0.008)
    assert p[:-1].tolist() == [1] * 5


def test_near_copies_cost_the_test_little_power():
    """Bonferroni's correction would count each copy as a model, and find nothing."""
    random = np.random.default_rng(0)
    influence = random.normal(size=(5000, 2)).repeat([1, 19], axis=1) / 100
    influence[:, 2:] = influence[:, [1]]
    scores = measures.Estimate(np.array([-2.4, *[0] * 19]), influence)
    assert p_of_being_best(scores)[0] == pytest.approx(2 * stats.norm.sf(2.4), abs=0.007)


def test_an_interval_over_datasets_is_students_and_a_share_stays_a_share():
    values = dict(zip("abcdef", [0.99, 0.98, 1.0, 0.5, 0.97, 0.9], strict=True))
    found = measures.over_tasks(values)
    assert found.error == pytest.approx(stats.sem(list(values.values())))
    assert found.table()["high"].item() > 1 > found.table(limits=(0, 1))["high"].item()
    assert measures.over_tasks(values, {"b": "a", "c": "a"}).table()["low"].isna().all()
    drawn = np.array(list(found.draws(2000)))
    assert (drawn.min() >= 0.5, drawn.max() <= 1 + 1e-12) == (True, True)
    assert drawn.std() == pytest.approx(found.error * np.sqrt(5 / 6), rel=0.05)


@pytest.mark.parametrize("fold", [None, np.arange(200) % 10])
def test_a_perfect_score_leaves_room_for_errors_and_a_handful_is_too_few(fold):
    truth = np.arange(200) % 2
    table = pd.DataFrame({"perfect": truth, "nearly": truth ^ (np.arange(200) < 2)})
    row = compare_predictions(table, truth, fold=fold).ranking.loc["perfect"]
    assert [row["low"], row["high"]] == pytest.approx(
        [0.981 if fold is None else 0.977, 1], abs=0.001
    )
    by_f_score = compare_predictions(table, truth, fold=fold, metric="f_score")
    assert by_f_score.ranking.loc[["perfect", "nearly"], ["low", "high"]].isna().all(axis=None)
    assert "too few errors or rare cases to tell" in by_f_score.verdict
    assert "nan" not in by_f_score.verdict


def test_the_leader_is_tested_as_one_pair_among_all():
    task = World(1000, models=20).draw(0)
    table = ranking.leaderboard({"t": task}).table.drop("baseline")
    scores = measures.fold_scores({"t": task})
    p = measures.paired_tests(scores, tasks={"t": task})["p"].droplevel("task")
    last = p.sort_index().get((table.index[0], "weaker"))
    assert last < table.at["weaker", "p_vs_best"] <= 210.001 * last


def test_the_corrected_t_test_of_a_forward_split_counts_only_the_tested_blocks():
    task = World(600).draw(3).only(["m0", "m1"])
    tasks = {"t": replace(task, fold=np.arange(600)[None] // 100 - 1)}
    tested = measures.paired_tests(measures.fold_scores(tasks), tasks=tasks)["p"].item()
    gaps = np.diff((task.predicted[0] == task.truth).reshape(2, 6, 100).mean(axis=2)[:, 1:], axis=0)
    t = gaps.mean() / (gaps.std(ddof=1) * np.sqrt(1 / 5 + 1 / 5))
    assert tested == pytest.approx(2 * stats.t.sf(abs(t), 4))


def test_two_folds_that_show_the_same_difference_prove_nothing():
    truth = np.arange(40) % 2
    table = pd.DataFrame({"a": truth, "b": truth ^ np.isin(np.arange(40), [0, 20])})
    assert (
        compare_predictions(table, truth, fold=np.arange(40) // 20).ranking.at["b", "p_vs_best"]
        >= 0.5
    )


def test_mcnemars_test_counts_a_group_once():
    truth, group = np.zeros(60, dtype=int), np.arange(60) // 20
    (task,) = compare_predictions(
        pd.DataFrame({"a": truth, "b": 1 - truth}), truth
    ).held_out.values()
    assert measures.mcnemar({"t": replace(task, groups=group)}).iloc[0].tolist() == [60, 0, 0.25]


def test_independent_models_on_an_easy_and_a_hard_task_are_not_alike():
    random, parts = np.random.default_rng(0), []
    for name, accuracy in {"easy": 0.95, "hard": 0.55, "trivial": 1}.items():
        truth = random.integers(2, size=20_000)
        models = {model: truth ^ (random.random(20_000) > accuracy) for model in "ab"}
        parts.append(pd.DataFrame({**models, "truth": truth, "task": name}))
    result = compare_predictions(pd.concat(parts, ignore_index=True))
    names = ["error_consistency", "correlation", "q_statistic"]
    each = [compare_predictions(part).pairs[names] for part in parts[:2]]
    pd.testing.assert_frame_equal(result.pairs[names], sum(each) / 2)
    assert abs(result.pairs["error_consistency"].item()) < 0.02


def test_without_shared_errors_likeness_says_that_there_are_too_few():
    task = World(300, separation=4.1, shared=0).draw(0).only(["m0", "m1"])
    found = similarity.likeness({"t": task})
    row = found.pairs.iloc[0]
    assert row[["relative_cod_low", "error_consistency_high"]].isna().all()
    assert row["cod_low"] < row["cod"] < row["cod_high"]
    said = similarity.which_are_alike(found, task.unit).table()
    assert "too few shared errors" in said["beyond chance"]


def test_one_retraining_is_too_few_and_two_are_said_to_be_few():
    old, new, *noise = World(500, models=4).draw(0).predicted[0, :4]
    said = [str(cod_lib.diff(old, new, noise=noise[:n]).findings) for n in (1, 2)]
    assert ["too few retrainings" in words for words in said] == [True, False]
    assert all("Give three or more" in words for words in said)


@pytest.mark.parametrize("fold", [None, np.arange(100) % 5])
def test_a_prediction_that_overflows_makes_a_regressor_the_worst(fold):
    random = np.random.default_rng(0)
    truth = random.normal(size=100)
    table = pd.DataFrame(
        {"a": truth + random.normal(0, 0.1, 100), "b": truth + random.normal(0, 0.5, 100)}
    )
    table.loc[3, "a"] = 1e200
    result = compare_predictions(table, truth, fold=fold, regression=True)
    assert list(result.ranking.index) == ["b", "baseline", "a"]
    assert result.verdict.startswith("Use b.")
    assert result.blend().weights.to_dict() == pytest.approx({"a": 0, "b": 1})
    assert result.diff("b", "a").verdict.startswith("Worse")


@pytest.mark.parametrize(
    "analysis",
    [
        core.error_rates,
        core.fold_bounds,
        measures.mcnemar,
        measures.fold_scores,
        ranking.leaderboard,
    ],
)
def test_what_needs_the_truth_is_refused_without_it(analysis):
    tasks = compare_predictions(pd.DataFrame({"a": [0, 1, 1], "b": [0, 0, 1]})).held_out
    with pytest.raises(InputError, match="needs the truth"):
        analysis(tasks)


@pytest.mark.parametrize(("column", "share"), [("fold", 0.1), ("task", 100 / 960 / 5)])
def test_an_update_weighs_folds_by_size_and_datasets_alike(column, share):
    truth, part = np.arange(1000) % 2, np.repeat(list("abcde"), [960, 10, 10, 10, 10])
    table = pd.DataFrame({"old": truth, "new": truth ^ (np.arange(1000) < 100), column: part})
    result = compare_predictions(table, truth)
    summary = result.diff("old", "new").summary["value"]
    assert summary[["changed", "broken", "gain"]].tolist() == pytest.approx([share, share, -share])
    assert result.matrix.at["old", "new"] == pytest.approx(100 / 960 / 5)
