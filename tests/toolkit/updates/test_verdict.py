"""Does `cod diff` lead to the right decision about an update?"""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn import metrics

from cod_lib import InputError, compare_predictions, diff
from cod_lib.cli import main
from tests.builders import ROOT


@pytest.fixture(scope="module")
def churn():
    """A tenth leave. The upgrade sees a second signal, and the bug loses it in one plan."""
    random = np.random.default_rng(0)
    usage, tenure, noise = random.normal(size=(3, 6000))
    plan = random.choice(list("abcde"), 6000)
    truth = (random.random(6000) < expit(1.3 * usage + 1.3 * tenure - 3.2)).astype(int)
    models = {
        "before": usage - 2.6,
        "upgrade": 1.3 * usage + 1.3 * tenure - 3.2,
        "retrained": 1.3 * usage + 1.3 * tenure - 3.2 + 0.05 * noise,
        "bug": 1.3 * usage + 1.3 * np.where(plan == "a", 0, tenure) - 3.2,
    }
    return pd.DataFrame(models).apply(expit).assign(churned=truth, plan=plan)


@pytest.mark.parametrize(
    ("old", "new", "verdict", "status"),
    [
        ("before", "upgrade", "Better", 0),
        ("upgrade", "retrained", "No clear difference", 0),
        ("upgrade", "bug", "Worse", 3),
    ],
)
def test_the_docs_gate_passes_good_updates_and_blocks_a_bug(
    churn, tmp_path, capsys, old, new, verdict, status
):
    assert "--fail-if-worse\n" in (ROOT / "docs/diff.md").read_text()
    churn.to_csv(file := tmp_path / "churn.csv", index=False)
    reading = ["--truth", "churned", "--probabilities", "--by", "plan", "--old", old, "--new", new]
    assert main(["diff", str(file), *reading, "--fail-if-worse"]) == status
    assert re.match(f"{verdict}.* {new}.*AUC goes", capsys.readouterr().out)


def test_quality_has_scikit_learns_scores_and_a_gain_above_zero_is_better(churn):
    y, pair = churn["churned"], [churn["before"], churn["upgrade"]]
    quality = diff(*pair, y, probabilities=True).quality
    scorers = {
        "auc": metrics.roc_auc_score,
        "log_loss": metrics.log_loss,
        "recall": lambda y, p: metrics.recall_score(y, p >= 0.5),
    }
    for name, scorer in scorers.items():
        old, new = (scorer(y, own) for own in pair)
        assert quality.loc[name, ["old", "new", "gain"]].tolist() == pytest.approx(
            [old, new, abs(new - old)]
        )
    assert ((quality["low"] < quality["gain"]) & (quality["gain"] < quality["high"])).all()
    assert "Log loss goes" in diff(*pair, y, probabilities=True, metric="log_loss").verdict


def test_a_fall_in_auc_is_named_though_no_label_changes():
    random = np.random.default_rng(0)
    truth = np.arange(2000) % 2
    old = expit(2 * truth - 1 + random.normal(size=2000))
    new = (old >= 0.5) * 0.5 + random.random(2000) / 2
    verdict = diff(old, new, truth, probabilities=True).verdict
    assert re.match(r"Worse: new falls behind old in AUC", verdict)
    few = diff([0.9, 0.4, 0.2, 0.1], [0.9, 0.1, 0.4, 0.3], [1, 1, 0, 0], probabilities=True)
    assert "lower in AUC (1.00 to 0.500), on too few cases" in few.verdict


def test_without_the_truth_quality_is_unknown():
    blind = diff(list("xyx"), list("xyy"))
    assert (blind.verdict[:18], len(blind.quality)) == ("Quality is unknown", 0)


def test_a_metric_that_cannot_be_had_is_refused(tmp_path, capsys):
    assert "choose another" in diff(list("xyx"), list("xyy"), list("xyx"), metric="auc").verdict
    (tmp_path / "p.csv").write_text("y,a,b\nx,x,x\nz,z,x\n")
    flags = ["--truth", "y", "--old", "a", "--new", "b", "--metric", "auc"]
    assert main(["diff", str(tmp_path / "p.csv"), *flags]) == 2
    assert "No model has a value of auc" in capsys.readouterr().err
    with pytest.raises(InputError, match="MAPE divides by the target"):
        _ = diff([1, 2, 3], [1, 2, 4], [0, 2, 3], regression=True, metric="mape").verdict


def test_the_positive_class_may_belong_to_another_task():
    table = pd.DataFrame({"truth": list("xyxypqpq"), "a": list("xyxxpqpp"), "b": list("xyxypqpq")})
    both = compare_predictions(table, task=[1] * 4 + [2] * 4, positive="x")
    assert both.diff("a", "b", task="1").quality.at["recall", "old"] == 1
    assert both.diff("a", "b", task="2").quality.at["recall", "old"] == 0.5


def test_a_large_fold_weighs_as_its_cases_do():
    truth, fold = np.arange(1000.0), np.repeat(range(5), [960, 10, 10, 10, 10])
    table = pd.DataFrame({"truth": truth, "old": truth, "new": truth + (fold == 0), "fold": fold})
    quality = compare_predictions(table, regression=True).diff("old", "new").quality
    assert quality.at["mae", "gain"] == pytest.approx(-0.96)


def segments(**counts):
    """From each segment's numbers of answers that stay right, break, and are fixed."""
    kinds = [(1, 1), (1, 0), (0, 1)]
    rows = [
        (name, *kind)
        for name, own in counts.items()
        for kind, count in zip(kinds, own, strict=True)
        for _ in range(count)
    ]
    table = pd.DataFrame(rows, columns=["segment", "old", "new"])
    truth = np.arange(len(table)) % 2
    return table.assign(truth=truth, old=table["old"] == truth, new=table["new"] == truth)


def test_the_harmed_segment_is_named_and_not_the_one_where_most_answers_break(tmp_path, capsys):
    table = segments(helped=(120, 60, 120), harmed=(276, 24, 0), same=(270, 15, 15))
    table.astype({"old": int, "new": int}).to_csv(file := tmp_path / "p.csv", index=False)
    arguments = ["diff", str(file), "--truth", "truth", "--by", "segment"]
    arguments += ["--old", "old", "--new", "new", "--json", "--fail-above", "worse=0"]
    assert main([*arguments, "slice_worse=0.02"]) == 3
    numbers = json.loads(capsys.readouterr().out)
    (worse,) = [row for row in numbers["slices"] if row["measure"] == "worse"]
    assert (worse["rule"], worse["old"]) == ('segment == "harmed"', 1)
    assert worse["new"] == pytest.approx(0.92)
    assert numbers["limits_exceeded"] == ["slice_worse"]
    assert re.match(r'Better: .* But it is worse where segment == "harmed"', numbers["verdict"])
    assert main([*arguments, "slice_worse=0.2"]) == 0


@pytest.mark.parametrize(
    "counts",
    [
        {"a": (400, 100, 0), "b": (400, 100, 0), "c": (400, 100, 0)},
        {"noisy": (100, 100, 100), "helped": (300, 0, 300)},
    ],
    ids=["all alike", "no harm on balance"],
)
def test_these_are_no_harmed_segment(counts):
    table = segments(**counts).astype({"old": int, "new": int})
    found = diff(table["old"], table["new"], table["truth"], table[["segment"]])
    assert "worse" not in set(found.slices["measure"])


def test_a_regression_is_told_in_the_targets_units_with_each_mean_named():
    random = np.random.default_rng(0)
    price, by = random.normal(500, 50, 2000), pd.DataFrame({"town": list("abcd") * 500})
    old = price + random.choice([-10, 10], 2000)
    new = np.where(by["town"] == "a", price + 40, old)
    found = diff(old, new, price, by, regression=True)
    worse = found.slices.set_index("measure").loc["worse"]
    assert worse[["rate", "old", "new"]].tolist() == pytest.approx([30, 10, 40])
    assert found.quality.at["mape", "new"] == pytest.approx(
        metrics.mean_absolute_percentage_error(price, new)
    )
    said = str(found.findings)
    for words in ["goes from 10.0 to 21.8", "in root mean square", "In mean absolute size"]:
        assert words in said
    assert "mape" not in diff(old - 500, new - 500, price - 500, regression=True).quality.index


def test_missing_answers_are_counted_for_each_model_however_they_are_treated():
    old, new, truth = [*"xyxy", None, None], [*"xyx", None, *"xy"], list("xyxyxy")
    assert diff(old, new, truth, missing="wrong").missing == {"old": 2, "new": 1}
    assert len(diff(old, new, truth, missing="wrong").both_answered.about) == 3
    with pytest.warns(UserWarning, match=r"3 of 6 cases \(old 2 and new 1\)"):
        assert diff(old, new, truth, missing="drop").missing == {"old": 2, "new": 1}
