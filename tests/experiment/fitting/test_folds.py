from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.model_selection import GroupKFold

from cod_lib import InputError
from cod_lib.experiment.fitting.splits import assign_folds
from tests.builders import toy_task


@given(st.text("abcd", min_size=10, max_size=60), st.integers(2, 10))
def test_folds_are_even_in_size_and_in_every_class(labels, folds):
    counts = pd.crosstab(np.array(list(labels)), assign_folds(toy_task(labels), folds))
    assert counts.shape[1] == folds
    assert np.ptp(counts.sum()) <= 1
    assert np.ptp(counts.to_numpy(), axis=1).max() <= 1


def test_folds_change_with_repeat_and_seed_but_not_with_names():
    task = toy_task("ab" * 20)
    dealt = {tuple(assign_folds(task, 5, repeat, seed)) for repeat in (0, 1) for seed in (0, 1)}
    assert len(dealt) == 4
    assert tuple(assign_folds(toy_task("zy" * 20, "renamed"), 5)) == tuple(assign_folds(task, 5))


def test_more_folds_than_rows():
    with pytest.raises(InputError, match="4 rows, too few for 10 folds"):
        assign_folds(toy_task("aabb"))


@given(st.lists(st.tuples(st.sampled_from("ab"), st.integers(0, 9)), min_size=30, max_size=60))
def test_a_group_stays_in_one_fold(rows):
    labels, groups = zip(*rows, ("a", 10), ("b", 11), ("b", 12), strict=True)
    fold = assign_folds(replace(toy_task(labels), groups=pd.Series(groups)), folds=3)
    assert (pd.Series(fold).groupby(list(groups)).nunique() == 1).all()
    assert set(fold) == {0, 1, 2}


def grouped(sizes, labels):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    return replace(toy_task(np.array(list(labels))[groups]), groups=pd.Series(groups))


@given(st.lists(st.integers(1, 200), min_size=5, max_size=20), st.integers(2, 5))
def test_unequal_groups_make_folds_as_even_as_scikit_learns_to_a_hundredth(sizes, folds):
    task = grouped(sizes, "aab" * 7)
    theirs = [len(test) for _, test in GroupKFold(folds).split(task.X, groups=task.groups)]
    ours = np.bincount(assign_folds(task, folds))
    assert np.ptp(ours) <= np.ptp(theirs) + max(1, ours.mean() / 100)


@pytest.mark.parametrize("repeat", range(5))
def test_large_groups_do_not_share_a_fold(repeat):
    task = grouped([200, 200, 200, 15, 6, 10, 8, 6, 6], "aabbababb")
    assert np.ptp(np.bincount(assign_folds(task, 3, repeat))) <= 5


def test_evening_out_keeps_the_classes_mixed_and_the_repeats_different():
    sizes = np.random.default_rng(0).lognormal(2, 1, 100).astype(int) + 1
    task = grouped(sizes, "a" * 90 + "b" * 10)
    repeats = [assign_folds(task, 5, repeat) for repeat in range(4)]
    assert len({tuple(pd.factorize(fold)[0]) for fold in repeats}) == 4
    for fold in repeats:
        assert np.ptp(np.bincount(fold)) <= 0.02 * len(fold) / 5
        assert set(fold[task.y == "b"]) == set(range(5))
