from dataclasses import replace

import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from cod_lib import compare, load_task
from cod_lib.experiment import Run
from tests.builders import COLIC


class WantsNumberedClasses(GaussianNB):
    def fit(self, X, y):
        if list(np.unique(y)) != list(range(len(np.unique(y)))):
            raise ValueError("classes must be 0, 1, 2, ...")
        return super().fit(X, y)


NOMINAL_ONLY = (OneHotEncoder(), make_column_selector(dtype_include="category"))


@pytest.mark.parametrize(
    ("estimator", "task", "expected"),
    [
        (GaussianNB(), "iris", "none"),
        (GaussianNB(), "breastw", "nominal inputs one-hot"),  # though its values look like numbers
        (GaussianNB(), COLIC, "nominal inputs one-hot; missing numbers to the median"),
        (DecisionTreeClassifier(), COLIC, "nominal inputs one-hot"),
        (HistGradientBoostingClassifier(max_iter=2), COLIC, "none"),
        (
            make_pipeline(make_column_transformer(NOMINAL_ONLY), DecisionTreeClassifier()),
            COLIC,
            "none",
        ),
        (WantsNumberedClasses(), "iris", "none; classes numbered"),
    ],
)
def test_the_least_preprocessing_that_works(estimator, task, expected, tmp_path, in_process):
    task = replace(load_task(task), given=None, groups=None)  # so that nothing comes before it
    result = compare(task, {"it": estimator, "NB": "NB"}, repeats=1, folds=2, out=tmp_path)
    assert result.failures == []
    assert Run(tmp_path).stored(task.name, "preparation")["it"] == expected
