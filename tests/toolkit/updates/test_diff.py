import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import cod_lib
from cod_lib import InputError, compare_predictions
from cod_lib.cli import main
from tests.builders import ROOT

ANSWERS = str(ROOT / "docs" / "examples" / "mmlu_pro_answers.csv.gz")
LLAMAS = ["--old", "Meta-Llama-3-70B", "--new", "Meta-Llama-3_1-70B", "--missing", "wrong"]
LLAMAS += ["--truth", "truth", "--by", "category", "options"]


def flipped(labels, rate, seed):
    return labels ^ (np.random.default_rng(seed).random(len(labels)) < rate)


@pytest.fixture(scope="module")
def update():
    random = np.random.default_rng(0)
    by = pd.DataFrame(
        {"age (years)": random.integers(18, 90, 4000), "new": random.choice(list("abc"), 4000)}
    )
    by.index = by.index.map("p{}".format)
    truth = random.integers(2, size=4000)
    old = flipped(truth, 0.1, 1)
    is_hit = ((by["age (years)"] > 61) & (by["new"] == "a")).to_numpy()
    return old, flipped(old, np.where(is_hit, 0.5, 0.02), 2), truth, by, is_hit


def test_the_summary_counts_flips_and_gives_wilsons_intervals(update):
    old, new, truth, *_ = update
    summary = cod_lib.diff(old, new, truth).summary
    assert list(summary.index) == ["changed", "broken", "fixed", "gain"]
    broken, fixed = ((a == truth) & (b != truth) for a, b in [(old, new), (new, old)])
    for name, flips in {"changed": old != new, "broken": broken, "fixed": fixed}.items():
        ends = binomtest(flips.sum(), 4000).proportion_ci(method="wilson")
        assert summary.loc[name].tolist() == pytest.approx([flips.mean(), *ends], rel=1e-3)
    gains = fixed.astype(int) - broken
    ends = gains.mean() + np.array([0, -1.96, 1.96]) * gains.std() / np.sqrt(4000)
    assert summary.loc["gain"].tolist() == pytest.approx(ends, rel=1e-3)


def test_the_planted_slice_comes_first_and_its_rule_selects_it(update):
    old, new, truth, by, is_hit = update
    diff = cod_lib.diff(old, new, truth, by)
    assert list(diff.slices) == [
        "measure",
        "rule",
        "size",
        "rate",
        "low",
        "high",
        "old",
        "new",
        "metric",
    ]
    selected = by.index.isin(by.query(diff.slices["rule"][0]).index)
    assert (selected & is_hit).sum() / (selected | is_hit).sum() > 0.9
    assert diff.slices["size"][0] == selected.sum()
    assert list(diff.rows.index) == list(by.index[old != new])
    assert list(diff.rows) == ["old", "new", "truth", "age (years)", "new (by)"]
    assert diff.transitions["patterns"].sum() == len(diff.rows)


def test_without_the_truth_or_any_change_it_gives_what_it_can(update):
    old, new, truth, by, _ = update
    blind = cod_lib.diff(old, new, by=by)
    assert (list(blind.summary.index), set(blind.slices["measure"])) == (["changed"], {"changed"})
    same = cod_lib.diff(old, old, truth, by)
    assert (same.summary["value"].tolist(), len(same.slices), len(same.rows)) == ([0] * 4, 0, 0)
    assert (same.summary["high"] > 0).all()
    assert "No segment changes significantly" in str(same.findings.about("where"))


def test_repeats_of_a_row_add_no_evidence(update):
    old, new, truth, *_ = update
    table = pd.DataFrame({"old": old, "new": new, "truth": truth})
    once = compare_predictions(table).diff("old", "new").summary
    thrice = compare_predictions(pd.concat([table] * 3), repeat=np.repeat([0, 1, 2], 4000))
    pd.testing.assert_frame_equal(thrice.diff("old", "new").summary, once)


def test_a_change_is_held_against_retraining(update):
    truth = update[2]
    old, same, *noise = (flipped(truth, 0.05, seed) for seed in range(5))
    for new, words in [(same, "no more than"), (flipped(truth, 0.12, 9), "is more than")]:
        assert words in str(cod_lib.diff(old, new, noise=noise).findings.about("noise"))
    table = cod_lib.diff(old, same, truth, noise=noise[0]).beyond_noise
    assert table.at["changed", "retraining"] == pytest.approx(np.mean(old != noise[0]))


def test_giving_up_a_rare_class_is_pointed_out():
    truth = (np.arange(1000) < 50).astype(int)
    said = str(cod_lib.diff(flipped(truth, 0.1, 0), 0 * truth, truth).findings)
    assert "of the 50 cases of “1”" in said
    assert "the new one 0." in said
    assert cod_lib.diff(truth, 0 * truth, truth).rare_class == {
        "label": "1",
        "cases": 50,
        "old": 50,
        "new": 0,
    }


def test_probabilities_and_numbers():
    diff = cod_lib.diff([0.2, 0.4, 0.9], [0.3, 0.6, 0.9], [0, 0, 1], probabilities=True)
    assert [diff.soft_cod, *diff.summary["value"]] == pytest.approx([0.1, 1 / 3, 1 / 3, 0, -1 / 3])
    random = np.random.default_rng(0)
    by, truth = pd.DataFrame({"area": random.random(2000)}), random.normal(0, 50, 2000)
    old = truth + random.normal(0, 10, 2000)
    new = old + random.normal(0, 1, 2000) + 30 * (by["area"] > 0.8)
    diff = cod_lib.diff(old, new, truth, by, regression=True)
    rms = [np.sqrt(np.mean(gap**2)) / truth.std() for gap in (old - new, old - truth, new - truth)]
    assert diff.summary["value"][["changed", "gain"]].tolist() == pytest.approx(
        [rms[0], rms[1] - rms[2]]
    )
    assert set(diff.slices["measure"][diff.slices["rule"].str.match(r"area >=? 0\.(8|79)")]) == {
        "changed",
        "broken",
        "worse",
    }
    assert diff.verdict.startswith("Worse")


def test_lengths_and_orders_must_match():
    with pytest.raises(InputError, match="new has 2 predictions"):
        cod_lib.diff([0, 1, 1], [0, 1])
    with pytest.raises(InputError, match="different orders"):
        cod_lib.diff(pd.Series([0, 1]), pd.Series([0, 1], [1, 0]))


def test_the_command_on_the_language_models(capsys):
    assert main(["diff", ANSWERS, *LLAMAS, "--fail-above", "changed=40%"]) == 0
    printed = capsys.readouterr().out
    for words in [
        "34.4% of the",
        "1,007 right",
        "1,061 wrong",
        "52.2% to 52.6%",
        "No clear difference",
        "left 811 of the cases unanswered, and the new one none",
        "11,152 cases that both answered, accuracy goes from 56.0% to 54.1%",
        "chemistry",
    ]:
        assert words in printed
    assert (
        main(["diff", ANSWERS, *LLAMAS, "--json", "--fail-above", "broken=0.02", "changed=0.5"])
        == 3
    )
    numbers = json.loads(capsys.readouterr().out)
    assert numbers["summary"]["broken"]["value"] == pytest.approx(1007 / 11963)
    assert numbers["limits_exceeded"] == ["broken"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--new a", "a different model"),
        ("--new c", "Unknown model 'c'"),
        ("--new b --fail-above broken=0.1", "needs the truth"),
        ("--new b --fail-above worse=0.1", "needs the truth"),
        ("--new b --fail-above changed=5", "takes a share"),
        ("--new b --fail-above changed", "such as broken=0.02"),
        ("--new b --fail-above chnged=0.1", "Did you mean changed"),
    ],
)
def test_mistakes_exit_with_2(flags, message, tmp_path, capsys):
    (tmp_path / "p.csv").write_text("a,b\nx,y\ny,y\nx,x\n")
    assert main(["diff", str(tmp_path / "p.csv"), "--old", "a", *flags.split()]) == 2
    assert message in capsys.readouterr().err
