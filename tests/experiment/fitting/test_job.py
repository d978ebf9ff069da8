import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import PoissonRegressor

from cod_lib import compare, load_task


class Counts(PoissonRegressor):
    pass


def test_a_model_that_fails_in_every_form_reports_its_own_error(in_process):
    table = pd.DataFrame({"ward": [1, 2, 3] * 8, "age": [30, 41] * 12, "y": np.linspace(-5, 5, 24)})
    task = load_task(table, nominal=["ward"], regression=True)
    models = [Counts(), "sklearn.linear_model.Ridge", "sklearn.dummy.DummyRegressor"]
    with pytest.warns(UserWarning, match="Left out"):
        (failure,) = compare(task, models, repeats=1, folds=2, regression=True).failures
    assert "out of the valid range of the loss" in failure["error"]
