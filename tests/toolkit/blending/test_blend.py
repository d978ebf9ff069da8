from collections import Counter
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.optimize import minimize
from scipy.stats import ttest_1samp
from sklearn.metrics import brier_score_loss, recall_score

from cod_lib.cli.notebook_files import packaged_notebooks
from cod_lib.core.errors import InputError
from cod_lib.core.held_out import HeldOut
from cod_lib.core.prediction_types import Labels, Numbers
from cod_lib.experiment.run import Run
from cod_lib.measures.thresholds import apply_threshold
from cod_lib.measures.uncertainty import validation_folds
from cod_lib.settings import Settings
from cod_lib.storage.figures import render
from cod_lib.toolkit.blending import across_tasks, best_weights, blend, blend_figure, blend_loss
from cod_lib.toolkit.blending.fitting import best_pair


def numbers(values, truth, folds=10):
    names, fold = [f"m{k}" for k in range(len(values))], np.arange(len(truth)) % folds
    return HeldOut(names, [], np.array([values]), truth, fold[None], kind=Numbers)


def regressors(noise=(1, 1.2, 1.5), patterns=300, folds=10, seed=0):
    random = np.random.default_rng(seed)
    truth, shared = random.normal(size=(2, patterns))
    own = np.array(noise)[:, None] * random.normal(size=(len(noise), patterns))
    return numbers(truth + shared / 2 + own, truth, folds)


def classifiers(models, truth):
    """A model is labels, or the probability of class 1 if it is floats, or a column per class."""
    scores = {
        name: np.column_stack([1 - own, own]) if own.ndim == 1 else own
        for name, own in models.items()
        if own.dtype.kind == "f"
    }
    labels = np.array([scores[m].argmax(axis=1) if m in scores else models[m] for m in models])
    classes = list(map(str, range(max(labels.max(), truth.max()) + 1)))
    fold = np.arange(len(truth))[None] % 10
    return HeldOut(list(models), classes, labels[None], truth, fold, lambda m, _: scores.get(m))


def two_views(patterns=3000, offset=0.0):
    """Two models that each see half of the evidence, and the truth."""
    random = np.random.default_rng(1)
    halves = 2 * random.normal(size=(2, patterns))
    truth = (random.logistic(size=patterns) < halves.sum(axis=0) + offset).astype(int)
    return dict(zip("ab", 1 / (1 + np.exp(-0.7 * (halves + offset))), strict=True)), truth


def squares_of(task):
    points = np.vstack([task.truth, task.predicted[0]])
    return ((points[:, None] - points) ** 2).mean(axis=2)


def searched_weights(errors):
    start = np.full(len(errors), 1 / len(errors))
    return minimize(
        lambda w: np.mean((w @ errors) ** 2),
        start,
        bounds=[(0, 1)] * len(errors),
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-14,
    ).x


def naive_losses(errors, fold, rival):
    """For each case, the losses of the rival and of the blend that the other folds choose."""
    mixed = np.zeros_like(errors[0])
    for number in np.unique(fold):
        known, test = errors[:, fold != number].reshape(len(errors), -1), errors[:, fold == number]
        mixed[fold == number] = np.tensordot(searched_weights(known), test, 1)
    return (np.array([errors[rival], mixed]) ** 2).reshape(2, len(fold), -1).sum(axis=2)


def test_the_identity_and_the_weights_agree_with_averaging_and_searching():
    task = regressors((1, 1.2, 1.5, 1))
    task.predicted[0, 3] = 2 * task.predicted[0, 0] - task.truth  # wants a negative weight
    errors, squares = task.predicted[0] - task.truth, squares_of(task)
    some = np.array([0.1, 0.2, 0.3, 0.4])
    assert blend_loss(squares, some) == pytest.approx(np.mean((some @ errors) ** 2))
    assert best_weights(squares) == pytest.approx(searched_weights(errors), abs=1e-5)
    assert best_weights(squares)[3] == 0


def test_the_best_pair_need_not_hold_the_best_model():
    truth, (shared, own, other) = np.zeros(200), np.random.default_rng(0).normal(size=(3, 200))
    task = numbers([0.8 * other, shared + 0.2 * own, -1.5 * shared], truth)
    errors = task.predicted[0]
    losses = [
        np.mean((searched_weights(errors[list(two)]) @ errors[list(two)]) ** 2)
        for two in combinations(range(3), 2)
    ]
    assert blend_loss(squares_of(task), best_pair(squares_of(task))) == pytest.approx(min(losses))
    found = blend(task)
    assert (found.best, list(found.pair.index)) == ("m0", ["m1", "m2"])
    assert found.pair_gain.low > 0.5


def test_the_summary_is_that_of_a_naive_cross_validation():
    task = regressors((1, 1.5, 2))
    errors = task.predicted[0] - task.truth
    single, mixed = naive_losses(errors, task.fold[0], 0)
    margin = 1.2 * np.ptp(ttest_1samp(single - mixed, 0).confidence_interval()) / 2 / single.mean()
    gain, found = 1 - mixed.mean() / single.mean(), blend(task)
    assert list(found.summary.index) == ["single", "blend", "gain", "low", "high", "worth_it"]
    assert list(found.summary[:3]) == pytest.approx([single.mean(), mixed.mean(), gain], abs=1e-5)
    seeming = 1 - np.mean((found.weights @ errors) ** 2) / single.mean()
    assert list(found.summary[3:5]) == pytest.approx([gain - margin, seeming + margin], abs=0.005)
    assert found.overstatement == pytest.approx(seeming - gain, abs=1e-5)
    assert found.sentences[0].startswith("A blend is worth it.")


def test_probabilities_hard_votes_and_answers_that_are_never_true_mix_exactly():
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    vectors = [random.dirichlet(np.ones(6), 300) / 2 + np.eye(6)[truth] / 2.5 + 0.1 / 6]
    votes = np.where(random.random((2, 300)) < 0.8, truth, random.integers(6, size=(2, 300)))
    task = classifiers({"soft": vectors[0], "a": votes[0], "b": votes[1]}, truth)
    errors = np.array([*vectors, *np.eye(6)[votes]]) - np.eye(6)[truth]
    found = blend(task)
    expected = naive_losses(errors, task.fold[0], task.algorithms.index(found.best)).mean(axis=1)
    assert list(found.summary[["single", "blend"]]) == pytest.approx(expected, abs=1e-5)
    assert found.hard_votes == ["a", "b"]
    assert found.verdict["hard votes"].endswith("a and b.")


def test_two_classes_have_scikit_learns_brier_score_and_a_decision_function_only_votes():
    models, truth = two_views()
    task = classifiers({"a": models["a"], "margin": 9 * models["b"] - 4}, truth)
    found = blend(task)
    assert found.summary["single"] == pytest.approx(brier_score_loss(truth, models["a"]))
    assert found.hard_votes == ["margin"]


def test_noisy_copies_of_a_model_are_seldom_worth_it():
    tasks = (regressors([0] + [0.03] * 9, 1000, seed=seed) for seed in range(60))
    assert sum(blend(task).summary["worth_it"] for task in tasks) <= 3


def test_repeats_add_no_evidence_and_never_choose_for_each_other():
    one = regressors(np.linspace(1, 2, 30), patterns=60)
    folds = np.array([np.random.default_rng(r).permutation(60) % 10 for r in range(4)])
    several = replace(one, predicted=one.predicted.repeat(4, axis=0), fold=folds)
    alone = pd.DataFrame([blend(replace(one, fold=fold[None])).summary for fold in folds]).mean()
    together = blend(several).summary
    assert together["blend"] == pytest.approx(alone["blend"])
    assert together["high"] - together["low"] == pytest.approx(alone["high"] - alone["low"], 0.02)


def test_scores_are_not_read_again_for_each_fold():
    task, reads = classifiers(*two_views(200, offset=-4)), Counter()

    def scores(name, repeat):
        reads[name, repeat] += 1
        return task.scores(name, 0)

    twice = {name: getattr(task, name).repeat(2, axis=0) for name in ("predicted", "fold")}
    assert blend(replace(task, scores=scores, **twice)).metric == "auc"
    assert (len(reads), max(reads.values())) == (4, 3)  # to rank, to blend, and to judge


def test_a_long_part_is_summed_in_blocks():
    task = regressors(patterns=50_003, folds=5)
    least = ((task.predicted[0, 0] - task.truth) ** 2).mean()
    assert blend(task).summary["single"] == pytest.approx(least, rel=1e-10)


def test_untested_rows_play_no_part():
    task = regressors()
    tested = task.take(np.arange(100, 300))
    task.fold[0, :100], task.predicted[0, :, :100] = -1, np.nan
    assert list(blend(task).summary[:3]) == pytest.approx(list(blend(tested).summary[:3]))


@pytest.mark.parametrize("folds", [1, 2, 5, 300])
def test_any_number_of_folds_gives_parts_that_keep_groups_whole(folds):
    task = regressors(folds=folds)
    assert set(np.bincount(validation_folds(task))) == {60 if folds == 5 else 30}
    assert blend(task).summary["worth_it"]
    groups = np.arange(300) // 7
    assert (
        pd.Series(validation_folds(replace(task, groups=groups))).groupby(groups).nunique().max()
        == 1
    )


def test_copies_of_a_row_in_one_group_are_no_evidence():
    rows = np.arange(20).repeat(50)
    task = regressors((0.3, 0.3), patterns=20, folds=1, seed=3).take(rows)
    assert blend(task).summary["worth_it"]
    assert not blend(replace(task, groups=rows)).summary["worth_it"]


@pytest.mark.parametrize(("scale", "offset"), [(1e-9, 0), (1e12, 0), (1, 1e9)])
def test_the_unit_of_the_target_changes_nothing(scale, offset):
    task = regressors()
    moved = numbers(task.predicted[0] * scale + offset, task.truth * scale + offset)
    plain, found = blend(task), blend(moved)
    assert list(found.weights) == pytest.approx(list(plain.weights), abs=1e-6)
    assert list(found.summary["gain":]) == pytest.approx(list(plain.summary["gain":]), abs=1e-6)
    assert found.in_metric.low / scale == pytest.approx(plain.in_metric.low, abs=1e-6)


def test_a_copy_gets_no_weight_and_a_wild_model_spoils_nothing():
    task = regressors()
    values = task.predicted[0]
    found = blend(numbers([*values, values[0], 1e9 * values[1]], task.truth))
    assert list(found.weights) == pytest.approx([*blend(task).weights, 0, 0], abs=0.01)
    assert found.weights["m3"] == 0
    assert found.summary["worth_it"]


def test_identical_models_gain_exactly_nothing():
    models, truth = two_views(200)
    found = blend(classifiers({"a": models["a"], "b": models["a"]}, truth), "auc")
    assert list(found.summary["gain":]) == [0, 0, 0, False]
    assert found.in_metric[2:] == (0, 0, 0)
    assert found.sentences[0].startswith("A blend is not worth it")


def test_a_perfect_model_takes_all_the_weight():
    models, truth = two_views(200)
    found = blend(classifiers({**models, "oracle": truth}, truth))
    assert list(found.weights) == [0, 0, 1]
    assert list(found.summary) == [0, 0, 0, 0, 0, False]
    assert "100.0%, and oracle alone 100.0%" in found.sentences[0]


@pytest.mark.parametrize("patterns", [2, 19])
def test_a_tiny_task_gives_no_verdict(patterns):
    truth = np.arange(patterns, dtype=float)
    found = blend(numbers([truth + 1, truth - 2], truth), "r2")
    assert not found.summary["worth_it"]
    assert "too few cases" in found.sentences[0]
    assert not {"nan", "inf"} & set(" ".join(found.sentences).replace("%", " ").split())


def test_more_models_than_rows():
    found = blend(regressors(np.ones(200), patterns=40))
    assert found.weights.sum() == pytest.approx(1)
    assert found.weights.min() == 0
    assert found.overstatement > 0


def test_softening_hard_votes_is_not_sold_as_better_answers():
    models, truth = two_views()
    vote = (models["a"] + models["b"] > 1).astype(int)
    found = blend(classifiers({"vote": vote, "shrug": np.full(len(truth), 0.5)}, truth))
    assert found.summary["low"] > 0
    assert (found.in_metric.gain, found.summary["worth_it"]) == (0, False)


def test_the_rival_is_the_model_that_we_recommend_in_that_metric():
    models, truth = two_views(offset=-4)
    task = classifiers({**models, "eager": models["a"] ** 0.2}, truth)
    found = blend(task, "recall")
    assert (found.best, found.summary["worth_it"]) == ("eager", False)
    recalls = [recall_score(truth[k::10], task.predicted[0, 2, k::10]) for k in range(10)]
    assert found.in_metric.single == pytest.approx(np.mean(recalls))
    assert found.sentences[0].startswith("A blend is not worth it.")
    assert blend(task, "recall", positive=0).best != "eager"


def test_a_blend_of_models_cut_at_a_threshold_is_not_cut_at_one_half():
    task = apply_threshold({"task": classifiers(*two_views(offset=-4))}, Settings(threshold=0.1))[
        "task"
    ]
    found = blend(task, "recall")
    assert found.in_metric.low > 0
    assert "threshold" in found.verdict


def test_a_blend_of_useless_models_is_not_recommended():
    random = np.random.default_rng(0)
    guesses = dict(zip("abc", random.random((3, 1000)), strict=True))
    found = blend(classifiers(guesses, random.integers(2, size=1000)), "brier")
    assert (found.in_metric.low > 0, found.summary["worth_it"]) == (True, False)
    assert "no better than a constant" in found.sentences[0]


def test_the_datasets_are_counted_on_which_a_blend_is_worth_it():
    models, truth = two_views()
    twins = blend(classifiers({"a": models["a"], "b": models["a"]}, truth))
    found = across_tasks({"twins": twins, "views": blend(classifiers(models, truth))})
    assert (found.topic, found.question) == ("tasks", "Is a blend worth it?")
    assert found.answer == "A blend is clearly worth it on 1 of 2 datasets."
    assert "in accuracy" in found.evidence


def test_across_datasets_a_vote_is_judged_by_its_mistakes():
    models, truth = two_views()
    vote = blend(classifiers({m: (p > 0.5).astype(int) for m, p in models.items()}, truth))
    assert vote.summary["low"] > 0  # in the Brier score
    found = across_tasks({"one": vote, "other": vote})
    assert "on 0 of 2" in found.answer


def test_mistakes_in_the_input():
    task = classifiers(*two_views(50))
    with pytest.raises(InputError, match="needs the truth"):
        blend(replace(task, truth=np.full(50, Labels.unknown)))
    with pytest.raises(InputError, match="Unknown metric"):
        blend(task, "rmse")
    with pytest.raises(InputError, match="Unknown positive class"):
        blend(task, positive="yes")
    with pytest.raises(InputError, match="No model has a value of auc"):
        blend(task.without_scores(), "auc")
    with pytest.raises(InputError, match="two models"):
        blend(regressors([1]))
    with pytest.raises(InputError, match="'m1' has missing"):
        blend(regressors([1, np.inf]))


def test_the_figure_keeps_distances_to_the_truth_and_to_the_blend():
    task, ax = regressors(), Figure().subplots()
    found, values = blend(task), task.predicted[0]
    assert blend_figure(found.points, found.weights, ax=ax) is ax
    models = np.asarray(ax.collections[0].get_offsets())
    marks = {line.get_label(): line.get_xydata() for line in ax.lines}
    for label, point in {"The truth": task.truth, "The blend": found.weights @ values}.items():
        drawn = np.linalg.norm(models - marks[label], axis=1)
        assert drawn == pytest.approx(Numbers.errors(values, point))
    assert models[:, 1].min() < 0 < models[:, 1].max()


@pytest.mark.parametrize("offsets", [(0, 0), (0, 1), (1, 1), (1, -1)])
def test_perfect_and_identical_models_can_be_drawn(offsets):
    truth = np.arange(30.0)
    found = blend(numbers([truth + offset for offset in offsets], truth))
    assert b"1: m0" in render(blend_figure(found.points, found.weights), "svg")


def test_the_notebook_saves_what_the_library_finds(command, tmp_path, blank_pictures):
    models, truth = two_views(1000)
    twins = classifiers({"a": models["a"], "b": models["a"]}, truth)
    tasks, run = {"twins": twins, "views": classifiers(models, truth)}, Run(tmp_path / "run")
    run.save_predictions(tasks)
    notebook = packaged_notebooks() / "12_blending.ipynb"
    options = ["-p", "out", run.folder, "-p", "detail", "views", "-p", "metric", "auc"]
    done = command("papermill", notebook, tmp_path / "done.ipynb", *options)
    assert done.returncode == 0, done.stderr
    found, verdict = blend(tasks["views"], "auc"), run.read_table("blend_verdict")["sentence"]
    assert list(run.read_table("blend").loc["views"]) == pytest.approx(list(found.summary))
    assert list(run.read_table("blend_weights").loc["views"]) == pytest.approx(list(found.weights))
    assert verdict["verdict"].endswith(found.sentences[0])
    assert "1 of 2 datasets" in verdict["tasks"]
    assert run.read("figures/blend.png")
