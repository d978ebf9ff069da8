import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVC

from cod_lib import InputError, compare, load_task

TABLE = pd.DataFrame(
    {
        "x": np.arange(13) / 7,
        "ward": list("ab") * 6 + ["a"],
        "y": [None, *["no"] * 8, *["yes"] * 4],
    },
    index=[f"P{row}" for row in range(13)],
)


def test_rows_keep_their_names_and_a_search_that_scores_nothing_fails(in_process):
    blind = GridSearchCV(SVC(), {"C": [1e-4, 1]}, scoring="f1", cv=2)  # f1 expects a class 1
    models = {"tree": "DTg", "majority": DummyClassifier(), "blind": blind}
    with pytest.warns(UserWarning, match="no class|blind failed") as warned:
        result = compare(TABLE, models, repeats=1, folds=4)
    assert len(warned) == 2
    assert "could score no setting" in result.failures[0]["error"]
    differing = result.disagreements("tree", "majority").reset_index()
    assert {"P11", "P12"} <= set(differing["pattern"])
    assert differing["truth"].tolist() == TABLE.loc[differing["pattern"], "y"].tolist()


def test_options_that_a_loaded_task_would_ignore_are_refused():
    with pytest.raises(InputError, match="loaded already"):
        compare(load_task(TABLE), ["NB", "wJ48"], groups="ward")
