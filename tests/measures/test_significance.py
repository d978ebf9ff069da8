import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest
from sklearn.datasets import make_moons
from sklearn.model_selection import RepeatedStratifiedKFold, cross_val_score
from sklearn.svm import SVC

from cod_lib import measures
from cod_lib.measures.significance import holm
from tests.builders import held_out


def corrected_t_test(differences, folds):
    repeat, fold = np.divmod(np.arange(len(differences)), folds)
    a = pd.DataFrame({"task": "t", "repeat": repeat, "fold": fold, "metric": "accuracy"})
    scores = pd.concat(
        [a.assign(algorithm="a", value=differences), a.assign(algorithm="b", value=0)]
    )
    return tuple(measures.paired_tests(scores).iloc[0][["t", "p"]])


def test_mcnemar_is_the_exact_test_on_the_first_repeat():
    task = held_out("0" * 12, a=["110000000001", "0" * 12], b=["001111111101", "1" * 12])
    row = measures.mcnemar({"t": task}).iloc[0]
    assert row.tolist() == pytest.approx([8, 2, binomtest(2, 10).pvalue])


def test_the_variance_factor_for_ten_by_ten_folds():
    differences = np.random.default_rng(0).normal(0.01, 0.03, 100)
    t, _ = corrected_t_test(differences, folds=10)
    assert (differences.mean() / t) ** 2 / differences.var(ddof=1) == pytest.approx(1 / 100 + 1 / 9)


def test_the_corrected_t_test_gives_scikit_learns_worked_example():
    """ "Statistical comparison of models using grid search" has t = 0.750, one-sided p = 0.227."""
    X, y = make_moons(noise=0.352, random_state=1, n_samples=100)
    folds = RepeatedStratifiedKFold(n_splits=10, n_repeats=10, random_state=0)
    rbf, linear = (
        cross_val_score(SVC(kernel=k), X, y, scoring="roc_auc", cv=folds) for k in ("rbf", "linear")
    )
    t, p = corrected_t_test(rbf - linear, folds=10)
    assert (round(t, 3), round(p / 2, 3)) == (0.750, 0.227)


def test_models_that_never_differ_have_p_of_1():
    assert corrected_t_test(np.zeros(10), folds=10) == (0, 1)


def test_holm_steps_down_and_keeps_the_order():
    adjusted = holm(pd.Series([0.04, np.nan, 0.005, 0.03, 0.01]))
    np.testing.assert_allclose(adjusted, [0.06, np.nan, 0.02, 0.06, 0.03])


def test_paired_tests_pair_the_folds_and_correct_within_a_task():
    task = held_out("0" * 8, fold="00112233", a="00000010", b="10101011", c="10001000")
    tests = measures.paired_tests(measures.fold_scores({"t": task, "u": task}))
    row = tests.loc["t", "a", "c"]
    assert row[["t", "p"]].tolist() == pytest.approx(corrected_t_test([0.5, 0, 0.5, -0.5], 4))
    assert row["difference"] == 0.125
    assert tests.loc["u", "p_holm"].tolist() == holm(tests.loc["u", "p"]).tolist()


def test_friedman_and_nemenyi_give_demsars_worked_example():
    """The ranks of four kinds of C4.5 on 14 data sets, in Demšar (2006)."""
    rows = "4 3 2 1|1 2 3 4|4 1 2 3|4 1 3 2|4 2 3 1|1 2.5 4 2.5|3 2 4 1|2.5 2.5 4 1|4 3 2 1|"
    rows += "2.5 2.5 2.5 2.5|4 2.5 1 2.5|3 2 4 1|4 1 2 3|3 1 4 2"
    ranks = pd.DataFrame([row.split() for row in rows.split("|")], columns=list("abcd")).astype(
        float
    )
    ranking = measures.rank_algorithms(ranks, higher_is_better=False)
    assert ranking.mean_ranks.round(3).to_dict() == {"d": 1.964, "b": 2.0, "c": 2.893, "a": 3.143}
    assert round(ranking.critical_difference, 2) == 1.25
    tie_correction = 1 - (3 * 6 + 60) / (14 * 60)  # which SciPy makes, and the article does not
    assert round(ranking.statistic * tie_correction, 2) == 9.28


def test_ranks_by_accuracy_and_by_error_are_the_same():
    accuracy = pd.DataFrame(np.tile([0.6, 0.9, 0.7, 0.8], (10, 1)), columns=list("abcd"))
    by_accuracy = measures.rank_algorithms(accuracy)
    by_error = measures.rank_algorithms(1 - accuracy, higher_is_better=False)
    assert list(by_accuracy.mean_ranks.index) == list(by_error.mean_ranks.index) == list("bdca")
    assert by_accuracy.cliques() == [["b", "d"], ["d", "c"], ["c", "a"]]


def test_one_fold_per_repeat_gives_a_difference_but_no_test():
    task = held_out("0000", a=["0000", "0001"], b=["0011", "1111"])
    row = measures.paired_tests(measures.fold_scores({"t": task})).iloc[0]
    assert row["difference"] == 0.625
    assert row[["t", "p", "p_holm"]].isna().all()
