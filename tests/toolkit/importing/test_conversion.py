import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from cod_lib import InputError, cod, compare_predictions

RANDOM = np.random.default_rng(0)
CHANCES, TRUTH = (
    pd.DataFrame(RANDOM.random((40, 2)), columns=["a", "b"]),
    RANDOM.integers(2, size=40),
)


@pytest.mark.parametrize("truth", [None, TRUTH])
def test_probabilities_need_the_option_that_the_error_names(truth):
    with pytest.raises(InputError, match="probabilities=True"):
        compare_predictions(CHANCES, truth)
    matrix = compare_predictions(CHANCES, truth, probabilities=True).matrix
    assert matrix.loc["a", "b"] == np.mean((CHANCES["a"] >= 0.5) != (CHANCES["b"] >= 0.5))


def test_probabilities_are_of_the_positive_class():
    truth = np.array(["ill", "well"])[TRUTH]
    with pytest.raises(InputError, match="`positive`"):
        compare_predictions(CHANCES, truth, probabilities=True)
    scores = compare_predictions(CHANCES, truth, probabilities=True, positive="ill").fold_scores
    auc = scores.query("metric == 'auc'")["value"].iloc[0]
    assert auc == pytest.approx(roc_auc_score(truth == "ill", CHANCES["a"]))


@pytest.mark.filterwarnings("error")
def test_fractions_that_are_classes_are_labels():
    table = pd.DataFrame({"a": [0, 0.5, 1], "b": [0.5, 0.5, 1]})
    assert compare_predictions(table, [0, 0.5, 1]).matrix.iloc[0, 1] == 1 / 3
    assert cod([10**9, 5], [10**9 + 1, 5]) == 0.5


@pytest.mark.parametrize(
    ("a", "b"),
    [(TRUTH, TRUTH + 1e-9), (np.float32([0.1, 0.7]), [0.1, 0.7]), (CHANCES["a"], CHANCES["b"])],
)
def test_numbers_that_differ_by_accident_get_a_warning(a, b):
    with pytest.warns(UserWarning, match="different labels"):
        assert cod(a, b) == 1


@pytest.mark.parametrize("role", ["fold", "repeat"])
@pytest.mark.parametrize("names", [[3, 1, 2], ["10", "1", "2"], ["Fold10", "Fold1", "Fold2"]])
def test_folds_and_repeats_keep_their_own_order(role, names):
    table = pd.DataFrame({"a": list("xxxyyy"), "b": "x", role: np.repeat(names, 2)})
    scores = compare_predictions(table, ["x"] * 6).fold_scores
    own = scores.query("algorithm == 'a' and metric == 'accuracy'")
    assert own.set_index(role)["value"].to_dict() == {0: 0.5, 1: 0, 2: 1}


def test_repeats_with_other_ids_are_refused():
    table = pd.DataFrame({"a": list("xyxy"), "b": "x", "repeat": [0, 0, 1, 1]}, list("pqpr"))
    with pytest.raises(InputError, match="different ids"):
        compare_predictions(table)
    assert compare_predictions(table.reset_index(drop=True)).matrix.iloc[0, 1] == 0.5


def test_a_column_that_is_no_model_gets_a_warning():
    table = pd.DataFrame({"a": [True, False], "b": [1, 1], "row": [7, 8]}, ["p", "p"])
    with pytest.warns(UserWarning, match="No label of row is a true class"):
        compare_predictions(table, [1, 0])
