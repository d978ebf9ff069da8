import numpy as np
import pandas as pd
import pytest

from cod_lib import InputError, compare, compare_predictions, load_task


def test_flipped_labels_of_a_real_task_come_first(tmp_path):
    task = load_task("breastw")
    table = task.X.assign(outcome=task.y.astype(str)).drop_duplicates().rename("p{}".format)
    flipped = table.sample(30, random_state=0).index
    one, other = table["outcome"].unique()
    table.loc[flipped, "outcome"] = table["outcome"].map({one: other, other: one})
    result = compare(table, ["LR", "w5NN", "NB"], target="outcome", repeats=2, jobs=1)
    found = result.suspects()
    assert found["doubt"].is_monotonic_decreasing
    assert found.index[:20].isin(flipped).mean() >= 0.75
    assert flipped.isin(found.index).mean() >= 0.75  # as in the benchmark
    assert list(found) == ["label", "suggested", "doubt", *task.X]
    assert found["label"].tolist() == table["outcome"][found.index].tolist()
    assert (
        f"On {len(found)} of {len(table)} cases" in result.report(tmp_path / "r.html").read_text()
    )


def test_probabilities_decide_the_order_and_a_good_model_outweighs_a_bad_one():
    truth = np.arange(100) % 2
    good = np.where(truth, 0.9, 0.1)
    good[[0, 2, 4]] = 0.8, 0.99, 0.55
    table = pd.DataFrame({"good": good, "coin": np.random.default_rng(0).random(100)})
    assert compare_predictions(table, truth, probabilities=True).suspects().index.tolist() == [2, 0]


def test_a_rare_class_is_not_suspect_for_being_rare():
    truth = np.arange(1000) < 30
    scores = np.where(truth, 0.2, 0.02)  # both models tell them apart, and never say the rare one
    scores[0] = 0.001
    table = pd.DataFrame({"a": scores, "b": scores * 1.1})
    assert compare_predictions(table, truth, probabilities=True).suspects().index.tolist() == [0]
    labels = pd.DataFrame(dict.fromkeys("ab", np.arange(1000) < 3))
    assert compare_predictions(labels, truth).suspects().empty


def test_models_that_are_wrong_in_different_ways_or_silent_accuse_no_label():
    table = pd.DataFrame({"truth": list("abcd" * 5)})
    table = table.assign(**dict.fromkeys("wxyz", table["truth"]))
    table.loc[0, list("wxyz")], table.loc[4, list("wxyz")] = list("bcda"), None
    table.loc[8, list("wxyz")] = "b"
    assert compare_predictions(table, missing="wrong").suspects().index.tolist() == [8]


@pytest.mark.parametrize("options", [{}, {"graded": True}, {"truth": [0, 1], "regression": True}])
def test_it_takes_true_classes(options):
    with pytest.raises(InputError, match="takes true classes"):
        compare_predictions(pd.DataFrame({"a": [0, 1], "b": [1, 1]}), **options).suspects()
