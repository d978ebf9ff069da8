import numpy as np
import pytest
from sklearn.compose import make_column_selector, make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from cod_lib import load_task
from cod_lib.models.preparing import suited_to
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
def test_the_least_preparation_that_works(estimator, task, expected):
    task = load_task(task)
    suited, words = suited_to(estimator, task.X, task.y)
    assert words == expected
    assert set(suited.fit(task.X, np.asarray(task.y)).predict(task.X)) <= set(task.y)
