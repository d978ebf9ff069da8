from dataclasses import replace

import numpy as np
import pytest
from sklearn import metrics

from cod_lib import InputError, measures
from cod_lib.core.classes import positive_classes
from cod_lib.core.held_out import HeldOut
from cod_lib.toolkit.ranking import threshold_curves
from tests.builders import held_out


def random_task(classes, seed=0):
    random = np.random.default_rng(seed)
    truth = random.choice(len(classes), 90, p=random.dirichlet([9] * len(classes)))
    scores = random.integers(1, 5, (2, 2, 90, len(classes))).astype(float)  # with many ties
    scores /= scores.sum(axis=-1, keepdims=True)
    fold = np.array([random.permutation(90) % 3 for _ in range(2)])
    by_name = lambda name, repeat: scores[repeat, "ab".index(name)]  # noqa: E731
    return HeldOut(["a", "b"], classes, scores.argmax(axis=-1), truth, fold, by_name)


@pytest.mark.parametrize(("classes", "positive"), [("xy", "x"), ("xy", "y"), ("xyz", None)])
def test_values_agree_with_scikit_learn(classes, positive):
    task = random_task(list(classes))
    table = measures.fold_scores({"t": task}, positive)
    assert table.groupby("metric").size().eq(2 * 2 * 3).all()
    for (name, repeat, fold), rows in table.groupby(["algorithm", "repeat", "fold"]):
        test = task.fold[repeat] == fold
        y, labels = task.truth[test], task.predicted[repeat, "ab".index(name), test]
        scores = task.scores(name, repeat)[test]
        if positive:
            k = classes.index(positive)
            how, auc = (
                {"average": "binary", "pos_label": k},
                metrics.roc_auc_score(y == k, scores[:, k]),
            )
        else:
            how, auc = {"average": "macro"}, metrics.roc_auc_score(y, scores, multi_class="ovr")
        three = metrics.precision_recall_fscore_support(y, labels, zero_division=np.nan, **how)[:3]
        counted = [k] if positive else range(3)
        precisions = [metrics.average_precision_score(y == k, scores[:, k]) for k in counted]
        expected = {
            "accuracy": metrics.accuracy_score(y, labels),
            **dict(zip(["precision", "recall", "f_score"], three, strict=True)),
            "auc": auc,
            "balanced_accuracy": metrics.balanced_accuracy_score(y, labels),
            "average_precision": np.mean(precisions),
            "log_loss": metrics.log_loss(y, scores),
            "brier": metrics.brier_score_loss(y, scores),
        }
        assert list(rows["metric"]) == list(expected), "Give each metric its reference value here."
        np.testing.assert_allclose(rows["value"], list(expected.values()))


def test_the_positive_class_is_the_rarer_unless_named():
    task = replace(held_out("0111", a="0011"), classes=["bad", "good"])
    assert positive_classes({"t": task}) == {"t": "bad"}
    assert measures.describe_averaging(task, "bad") == "positive class: bad"
    for positive, precision in [(None, 0.5), ("good", 1)]:
        means = measures.mean_scores(measures.fold_scores({"t": task}, positive), "precision")
        assert means.loc["t", "a"] == precision
    with pytest.raises(InputError, match="Did you mean good"):
        positive_classes({"t": task}, "god")


def test_undefined_values_are_blank_and_counted():
    task = held_out("00001", fold="00111", scored="00001", silent="00000")
    scores = np.array([[1, 0]] * 4 + [[0, 1]], dtype=float)
    task = replace(task, scores=lambda name, repeat: scores if name == "scored" else None)
    table = measures.summarise_scores(measures.fold_scores({"t": task})).loc["t"]
    assert table.loc[("scored", "auc"), ["mean", "folds", "undefined"]].tolist() == [1, 1, 1]
    for metric in ("auc", "precision"):
        assert table.loc[("silent", metric), "undefined"] == 2
        assert np.isnan(table.loc[("silent", metric), "mean"])


def test_curves_give_what_thresholding_by_hand_does():
    task = random_task(["x", "y"])
    curve = threshold_curves(task, "x")["b"]
    y, scores = task.truth == 0, task.scores("b", 0)[:, 0]
    for threshold, row in curve.iloc[1:].iterrows():
        flagged = scores >= threshold
        expected = metrics.precision_recall_fscore_support(y, flagged, average="binary")[:3]
        assert row[["precision", "recall", "f_score"]].tolist() == pytest.approx(expected)
        assert row["accuracy"] == pytest.approx(np.mean(flagged == y))
        assert row["lift"] == pytest.approx(y[flagged].mean() / y.mean())
    area = np.trapezoid(curve["recall"], curve["false_positive_rate"])
    assert area == pytest.approx(metrics.roc_auc_score(y, scores))


def test_saying_only_the_commonest_class_earns_no_good_macro_precision():
    task = held_out("0000000012", lazy="0000000000", better="0000001212")
    precision = measures.mean_scores(measures.fold_scores({"t": task}), "precision").loc["t"]
    assert precision.tolist() == pytest.approx([0.8 / 3, 2 / 3])
