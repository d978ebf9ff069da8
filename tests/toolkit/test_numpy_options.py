"""An option that was computed from a table is a NumPy number, and means what Python's does."""

import numpy as np
import pandas as pd
import pytest

from cod_lib import compare, compare_predictions, diff, load_predictions
from cod_lib.experiment.run import Run

TABLE = pd.DataFrame({"y": [0, 1, 1, 0], "a": [0.1, 0.3, 0.8, 0.2], "b": [0.4, 0.2, 0.9, 0.1]})


@pytest.mark.parametrize("cut", [{"threshold": np.float32(0.25)}, {"flag_share": np.float32(0.5)}])
@pytest.mark.parametrize("positive", [np.int64(1), np.float32(1)])
def test_imported_predictions(tmp_path, cut, positive):
    TABLE.to_csv(tmp_path / "p.csv", index=False)
    options = {"probabilities": np.True_, "positive": positive, **cut}
    assert compare_predictions(TABLE, "y", **options).matrix.loc["a", "b"] == 0.5
    assert load_predictions(tmp_path / "p.csv", "y", **options).matrix.loc["a", "b"] == 0.5
    assert list(diff(TABLE["a"], TABLE["b"], TABLE["y"], **options).rows.index) == [0, 1]


def test_fitted_models(tmp_path, in_process):
    table = pd.DataFrame({"x": np.arange(12) % 5, "y": [0, 1] * 6})
    numbers = {"seed": np.int64(1), "repeats": np.int8(1), "folds": np.int64(2)}
    numbers |= {"jobs": np.int64(1), "positive": table["y"].max(), "threshold": np.float32(0.25)}
    plain = {name: value.item() for name, value in numbers.items()}
    matrix = compare(table, "NB LDA", out=tmp_path, **numbers).matrix
    assert plain.items() <= Run(tmp_path).record["parameters"].items()
    assert matrix.equals(compare(table, "NB LDA", **plain).matrix)
