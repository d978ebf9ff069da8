"""Does the gate block what does harm, pass what does none, and say when it cannot tell?"""

import json
import re
from dataclasses import replace
from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier

from cod_lib import compare_predictions, diff, load_predictions, load_task
from cod_lib.cli import main
from cod_lib.experiment import Run
from cod_lib.toolkit.updates.gate import confirmed_harm
from tests.builders import ROOT

CASES = ROOT / "tests" / "data" / "cases"
GATES = ["--fail-if-worse", "--fail-above worse=0.005 slice_worse=0.02"]


@pytest.fixture
def judge(capsys, tmp_path):
    def judged(data, flags):
        if isinstance(data, pd.DataFrame):
            data.to_csv(tmp_path / "p.csv", index=False)
            data = tmp_path / "p.csv"
        pair = ["--truth", "y", "--old", "old", "--new", "new"]
        return main(["diff", str(CASES / data), *pair, *flags.split()]), *capsys.readouterr()

    return judged


def labels(rows=2000, seed=0):
    """Two equally good models."""
    random = np.random.default_rng(seed)
    y = random.integers(2, size=rows)
    old, new = y ^ (random.random((2, rows)) < 0.1)
    return pd.DataFrame({"y": y, "old": old, "new": new, "shop": np.arange(rows) % 4})


@pytest.mark.parametrize("gate", GATES)
@pytest.mark.parametrize(
    ("file", "flags", "words"),
    [
        ("majority_harm.csv", "--by grp", '"adult". Accuracy there goes from 90.5% to 77.8%'),
        ("recall_harm.csv", "--by region", "104 cases of “1” it finds 0 where it found 65"),
        ("prob_harm.csv.gz", "--by region --probabilities", "AUC there goes from 0.678 to 0.200"),
        ("never_flags.csv", "--probabilities", "balanced accuracy (76.1% to 50.0%)"),
        ("small_segment.csv", "--by grp", '"small". Accuracy there goes from 100.0% to 0.0%'),
    ],
)
def test_each_kind_of_harm_fails_and_is_in_the_first_line(judge, file, flags, words, gate):
    gate = gate if "--by" in flags else gate.removesuffix(" slice_worse=0.02")
    status, said, _ = judge(file, f"{flags} {gate}")
    assert (status, words in said.splitlines()[0]) == (3, True)
    assert "significantly harmed" not in said


def test_a_named_metric_is_the_only_one_that_counts(judge):
    flags = "--probabilities --by region --fail-if-worse --metric"
    assert judge("prob_harm.csv.gz", f"{flags} accuracy")[0] == 0
    assert judge("prob_harm.csv.gz", f"{flags} auc")[0] == 3
    assert judge("never_flags.csv", "--probabilities --fail-if-worse --metric auc")[0] == 0


def test_harm_to_every_segment_alike_is_above_the_limit_for_one(judge):
    table = labels().assign(new=lambda own: (own["new"] + (own.index % 5 == 0)) % 2)
    status, said, why = judge(table, "--by shop --fail-above slice_worse=0.02")
    assert (status, "harmed more than the rest" in said) == (3, True)
    assert "where" not in why


def test_one_of_many_classes_that_is_given_up_is_harm():
    random = np.random.default_rng(0)
    y = random.choice(5, 4000, p=[0.245] * 4 + [0.02])
    old, new = (np.where(random.random(4000) < wrong, (y + 1) % 4, y) for wrong in (0.14, 0.1))
    found = diff(old, np.where(y == 4, 0, new), y)
    assert found.quality.at["accuracy", "low"] > 0
    assert (found.verdict[:5], found.harmed_in) == ("Worse", ["balanced_accuracy"])


@pytest.mark.parametrize(
    ("table", "flags", "why"),
    [
        ("one_class.csv", GATES[0], "only one class"),
        ("one_class.csv", "--fail-above worse=0.005", "only one class"),
        (labels().assign(shop=None), "--by shop --fail-above slice_worse=0.02", "by shop"),
        (labels().assign(shop="a"), "--by shop --fail-if-worse", "by shop"),
        (labels(12), "--drop shop --fail-if-worse", "outside the commonest class"),
        (labels(), "--groups shop --fail-if-worse", "10 groups"),
        (labels(), "--drop shop --metric auc --fail-if-worse", "value of auc"),
    ],
)
def test_a_gate_that_cannot_judge_does_not_pass(judge, table, flags, why):
    status, said, message = judge(table, flags)
    assert (status, why in message) == (2, True)
    assert "significantly harmed" not in said


def test_nor_does_one_whose_metric_only_one_model_has(tmp_path, capsys):
    table = labels().drop(columns="shop")
    task = compare_predictions(table, "y", probabilities=True).task
    one_sided = replace(task, scores=lambda name, n: {"old": task.scores(name, n)}.get(name))
    Run(tmp_path).save_predictions({"t": one_sided})
    flags = ["--old", "old", "--new", "new", "--metric", "auc", "--fail-above", "worse=0.01"]
    assert main(["diff", str(tmp_path), *flags]) == 2
    said, why = capsys.readouterr()
    assert ("no value of AUC" in why, "probabilities move" in said) == (True, False)


def test_a_pass_says_what_it_could_have_missed(judge):
    status, said, message = judge(labels(), "--by shop --fail-if-worse --json")
    unseen = re.search(r"up to ([\d.]+) points in accuracy", message)[1]
    assert (status, "A tenth of the cases" in message) == (0, True)
    low = json.loads(said)["quality"]["accuracy"]["low"]
    assert float(unseen) == pytest.approx(-100 * low, abs=0.06)
    assert "No segments were searched" in judge(labels(), "--drop shop --fail-if-worse")[2]


def test_answers_that_the_new_model_lacks_cannot_be_dropped_to_pass(judge):
    table = labels().assign(new=lambda own: own["new"].mask(own.index < 100))
    status, _, why = judge(table, "--drop shop --missing drop --fail-if-worse")
    assert (status, "new leaves 100 cases unanswered" in why) == (3, True)


@pytest.mark.parametrize("flags", ["--id customer_id", "--groups customer_id", ""])
def test_a_customers_rows_count_together(judge, flags):
    first = judge("customers.csv", flags)[1].splitlines()[0]
    assert re.match(r"No clear difference.*\(95% CI -4.4 to 12.4\)", first)


def test_groups_are_the_same_in_python_and_in_a_saved_folder(tmp_path):
    table = pd.read_csv(CASES / "customers.csv")
    read = load_predictions(CASES / "customers.csv", "y", groups="customer_id")
    Run(tmp_path).save_predictions(read)
    given = diff(table["old"], table["new"], table["y"], groups=table["customer_id"])
    for result in (read, load_predictions(tmp_path)):
        pd.testing.assert_frame_equal(result.diff("old", "new").quality, given.quality)
    assert diff(table["old"], table["new"], table["y"]).verdict.startswith("Better")


@pytest.fixture(scope="module")
def forests():
    """Six that differ only in their seed, a weaker one, and the rows that they did not see."""
    task = load_task("stsati")
    X, y = task.X.sample(frac=1, random_state=0), task.y.sample(frac=1, random_state=0)
    y = (y == y.value_counts().index[1]).astype(int)

    def said(rows, seed):
        model = RandomForestClassifier(25, random_state=seed).fit(X[:rows], y[:rows])
        return model.predict_proba(X[2000:])[:, 1]

    return [said(2000, seed) for seed in range(6)], said(150, 0), y[2000:], X.iloc[2000:, :2]


def test_real_retrainings_and_an_upgrade_pass_and_a_planted_bug_does_not(forests):
    versions, weak, y, by = forests

    def fails(old, new):
        return any(confirmed_harm(diff(old, new, y, by, probabilities=True)))

    assert sum(fails(*pair) for pair in permutations(versions, 2)) <= 3  # of 30
    assert (fails(weak, versions[0]), fails(versions[0], weak)) == (False, True)
    old, new, *_ = versions
    mirrored = np.where(new < 0.5, 0.499 - new, 1.5 - new).clip(0, 1)
    bug = np.where(by.iloc[:, 0] > by.iloc[:, 0].quantile(0.8), mirrored, new)
    found = diff(old, bug, y, by, probabilities=True)
    assert re.match(f"Worse.*above all where .?{by.columns[0]}.? >", found.verdict)


def test_noise_gives_the_loss_that_retraining_brings_and_allows_for_it():
    random = np.random.default_rng(0)
    y = random.integers(2, size=20_000)
    old, new, *others = (y ^ (random.random(20_000) < wrong) for wrong in (0.1, 0.12, 0.13, 0.11))
    assert diff(old, new, y).harmed_in == ["accuracy", "balanced_accuracy"]
    found = diff(old, new, y, noise=others)
    most = np.mean(old == y) - np.mean(others[0] == y)
    assert f"loses up to {100 * most:.1f} points in accuracy" in str(found.findings)
    assert (found.harmed_in, "does not count as harm" in found.verdict) == ([], True)


def test_a_small_loss_that_is_all_one_way_is_harm_however_many_rows_there_are():
    table = labels(200_000)
    is_broken = (table["old"] == table["y"]) & (table.index % 2000 == 0)
    assert diff(table["old"], (table["old"] + is_broken) % 2, table["y"]).harmed_in


def test_a_sentence_has_the_tables_sign_and_counts_one_as_one():
    found = diff([0, 1] * 20 + [0], [0, 1] * 10 + [1, 0] * 10 + [1], [0, 1] * 20 + [1])
    gain, low, high = 100 * found.quality.loc["accuracy", "gain":]
    assert f"a gain of {gain:.1f} points (95% CI {low:.1f} to {high:.1f})" in found.verdict
    assert "1 wrong one is fixed" in str(found.findings)


@pytest.mark.parametrize("wild", [1, 2, 3, 10])
def test_a_few_wild_predictions_never_pass_nor_count_as_equal(judge, wild):
    y, old, new = np.random.default_rng(0).normal(size=(3, 2000)) * [[30], [10], [10]]
    table = pd.DataFrame({"y": y, "old": y + old, "new": y + new})
    table.loc[: wild - 1, "new"] = 9999
    assert judge(table, "--regression --fail-if-worse")[0] in (2, 3)
    standing = compare_predictions(table, "y", regression=True).leaderboard.standing
    assert standing["new"] not in ("may be as good", "recommended")


def test_nor_does_a_disaster_for_a_few_large_customers(judge):
    table = labels().assign(shop=np.r_[np.arange(300) % 3, 3 + np.arange(1700) % 90])
    table["new"] = table["new"].where(table["shop"] > 2, 1 - table["new"])
    status, _, why = judge(table, "--groups shop --fail-if-worse")
    assert (status, "too few cases or groups" in why) == (2, True)


def test_a_truth_that_does_not_fit_the_rows_tests_nothing(judge):
    shuffled = labels().assign(y=labels(seed=1)["y"]).drop(columns="shop")
    status, _, why = judge(shuffled, "--fail-if-worse")
    assert (status, "neither model clearly beats" in why) == (2, True)


def test_a_harmed_period_is_found_in_a_files_timestamps(judge):
    table = labels().assign(shop=pd.date_range("2024-01-01", periods=2000, freq="h"))
    table["new"] = table["new"].mask(table["shop"] >= "2024-03-15", 1 - table["new"])
    status, _, why = judge(table, "--by shop --fail-if-worse")
    assert (status, 'where shop >= "2024-03-1' in why) == (3, True)


def test_the_ranking_offers_no_model_that_the_gate_would_block():
    random = np.random.default_rng(0)
    p = random.beta(1, 8, 3000)
    table = pd.DataFrame({"y": 1 * (random.random(3000) < p), "calm": p, "loud": p**0.2})
    for models in (["calm", "loud"], ["loud", "calm"]):  # they are equal in AUC
        result = compare_predictions(table[["y", *models]], "y", probabilities=True)
        assert result.diff("calm", "loud").harmed_in
        assert (result.leaderboard.recommended, result.blend().best) == ("calm", "calm")
        assert result.leaderboard.standing["loud"].startswith("worse in")


def test_one_odd_case_does_not_blind_the_gate_to_a_high_auc(judge):
    random = np.random.default_rng(0)
    y = 1 * (np.arange(5000) < 150)
    old, new = (0.05 + 0.9 * y + random.normal(0, 0.01, (2, len(y)))).clip(0, 1)
    old[0], new[0] = 0.04, 0.03  # the only case that either model ranks wrongly
    table = pd.DataFrame({"y": y, "old": old, "new": new})
    table.loc[200:210, ["old", "new"]] = 0.6
    status, said, errors = judge(table, "--probabilities --fail-if-worse")
    assert status == 0, errors
    assert "clearly beats" not in said


@pytest.mark.parametrize("is_harmed", [False, True])
def test_in_a_segment_too_a_customers_rows_count_together(is_harmed):
    """Each customer has a luck of their own with the new model, which is no better on the whole."""
    random, customer = np.random.default_rng(0), np.repeat(np.arange(300), 10)
    region, y = random.choice(list("abcd"), 300)[customer], random.integers(2, size=3000)
    luck = random.choice([0, 0.5], 300, p=[0.8, 0.2])[customer]
    errors = [np.full(3000, 0.1), np.where((region == "b") & is_harmed, 0.4, luck)]
    old, new = y ^ (random.random((2, 3000)) < errors)
    update = diff(old, new, y, by=pd.DataFrame({"region": region}), groups=customer)
    assert list(update.harmed["rule"]) == ['region == "b"'] * is_harmed


def test_with_the_price_of_a_miss_a_segment_is_harmed_in_its_cost():
    random = np.random.default_rng(0)
    y, region = 1 * (random.random(6000) < 0.1), random.choice(list("abcd"), 6000)
    old, blind = (1 / (1 + np.exp(3 - lead * y - random.normal(size=6000))) for lead in (2.5, 0))
    new, by = np.where(region == "c", blind, old), pd.DataFrame({"region": region})
    update = diff(old, new, y, by=by, probabilities=True, miss_cost=10)
    assert update.harmed[["rule", "metric"]].to_numpy().tolist() == [['region == "c"', "cost"]]
