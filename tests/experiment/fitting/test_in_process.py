import os

import numpy as np
import pytest
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from cod_lib import compare
from cod_lib.experiment.fitting import workers


def test_quick_fits_need_no_worker_give_the_same_and_leave_the_users_generator(monkeypatch):
    models, options = ["CART", "NB", "LR"], {"repeats": 1, "folds": 3, "jobs": 1}
    by_worker = compare("wine", models, timeout=600, **options).task
    monkeypatch.delattr(workers, "_Worker")
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    here = compare("wine", models, **options).task
    np.testing.assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002
    for name in models:
        np.testing.assert_array_equal(here.scores(name, 0), by_worker.scores(name, 0))


def test_a_crash_within_scikit_learns_own_classes_is_still_named():
    crashing = make_pipeline(FunctionTransformer(lambda X: os._exit(1)), GaussianNB())
    with pytest.warns(match="crashing failed on wine: the worker process died"):
        result = compare("wine", {"a": "NB", "crashing": crashing, "b": "CART"}, repeats=1, jobs=1)
    assert result.models == ["a", "b"]
