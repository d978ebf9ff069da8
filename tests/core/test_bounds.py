import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from cod_lib import core
from cod_lib.core.prediction_types import Labels
from tests.builders import held_out, square

labels = st.text("012", min_size=7, max_size=7)


@given(labels, labels, labels, labels, labels)
def test_no_predictions_break_a_bound(truth, a, b, c, d):
    tasks = {"t": held_out(truth, fold="0001111", a=a, b=b, c=c, d=d)}
    table = core.count_violations(core.fold_bounds(tasks))
    assert table["cases"].tolist() == [2 * 4, 2 * 6, 2 * 6, 2 * 4]
    assert table["violations"].sum() == 0


def test_a_fault_in_the_distance_is_caught(monkeypatch):
    right = Labels.distances
    tasks = {"t": held_out("0000", a="1000", b="0100", c="1110")}
    for wrong, broken in [(lambda d: d**3, "Equation 6"), (lambda d: d + 0.1, "Equation 5")]:
        monkeypatch.setattr(Labels, "distances", lambda x, wrong=wrong: wrong(right(x)))
        violations = core.count_violations(core.fold_bounds(tasks))["violations"]
        assert violations[broken] > 0
        assert violations["Equations 3 and 4"] == 3


def test_a_broken_triangle_is_counted_once():
    assert core.triangle_bound(square([[0, 1, 3], [1, 0, 1], [3, 1, 0]])).violations() == 1
    assert core.triangle_bound(square([[0, 1, 2], [1, 0, 1], [2, 1, 0]])).violations() == 0
    assert core.triangle_bound(square(np.full((3, 3), np.nan))).violations() == 1


def test_among_very_many_algorithms_a_broken_triangle_is_still_found():
    matrix = 1 - np.eye(150)
    assert core.triangle_bound(matrix).violations() == 0
    matrix[3, 77] = matrix[77, 3] = 2.1
    assert core.triangle_bound(matrix).violations() == 1
