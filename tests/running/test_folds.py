from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cod_lib import InputError
from cod_lib.running import assign_folds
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
