import pandas as pd
import pytest

from cod_lib import core
from tests.builders import held_out, square


def test_folds_then_repeats_then_tasks_weigh_the_same_whatever_their_size():
    small = held_out("0000", fold="0111", a=["0000", "0000"], b=["1000", "0100"])
    large = held_out("0" * 10, fold="01" * 5, a=["0" * 10] * 2, b=["1" * 10] * 2)
    on_small = ((1 + 0) / 2 + (0 + 1 / 3) / 2) / 2  # pooling the patterns would give 1/4
    tasks = {"small": small, "large": large}
    assert core.overall_cod(tasks).loc["a", "b"] == pytest.approx((on_small + 1) / 2)
    assert core.error_rates(tasks).loc["small"].tolist() == pytest.approx([0, on_small])


def test_summaries_of_a_matrix_leave_out_the_diagonal():
    matrix = square([[0, 1, 3], [1, 0, 2], [3, 2, 0]])
    assert core.mean_distance(matrix).tolist() == [2, 1.5, 2.5]
    assert core.nearest_neighbours(matrix).tolist() == ["b", "a", "b"]
    assert core.by_pair(matrix).to_dict() == {("a", "b"): 1, ("a", "c"): 3, ("b", "c"): 2}


def test_halves_round_up():
    assert core.whole_percent(pd.Series([0.145, 0.155, 0.1549])).tolist() == [15, 16, 15]
