from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cod_lib import compare_predictions, measures
from cod_lib.core.partitions import PARTITIONS
from tests.builders import held_out

labels = st.text("012", min_size=9, max_size=9)


def pair(truth, a, b, fold=None):
    return measures.pair_table({"t": held_out(truth, fold, a=a, b=b)}).iloc[0]


@given(labels, labels, labels)
def test_every_share_is_what_counting_by_hand_gives(truth, a, b):
    rows = list(zip(truth, a, b, strict=True))

    def part(y, p, q):
        both_wrong = "IS" if p == q else "IX"
        return ("CC" if q == y else "CI") if p == y else ("IC" if q == y else both_wrong)

    def best_relabelling(source, target):
        tables = (str.maketrans("012", "".join(to)) for to in product("012", repeat=3))
        return min(sum(map(str.__ne__, source.translate(table), target)) for table in tables) / 9

    # Independence given the class: pair each pattern with a random one of its class.
    ecod = np.mean([np.mean([p != q for z, _, q in rows if z == y]) for y, p, _ in rows])
    expected = {name: sum(part(*row) == name for row in rows) / 9 for name in PARTITIONS}
    expected |= {
        "ecod": ecod,
        "mimicry_ab": best_relabelling(a, b),
        "mimicry_ba": best_relabelling(b, a),
    }
    assert pair(truth, a, b)[list(expected)].to_dict() == pytest.approx(expected)


@given(labels, labels, labels)
def test_the_partitions_add_up_across_uneven_folds(truth, a, b):
    found = pair(truth, a, b, fold="001112222")
    assert found[["CC", "CI", "IC", "IS", "IX"]].sum() == pytest.approx(1)
    assert found["cod"] == pytest.approx(found[["CI", "IC", "IX"]].sum())
    assert np.isnan(found["angle"]) == (truth in (a, b))


def test_the_ratios_on_a_worked_example():
    truth, a, b = "0000000000", "0000000112", "0000110122"  # CC 5, CI 2, IS 2, IX 1
    a = "1" + a[1:]  # and one of CC becomes IC
    found = pair(truth, a, b)
    right_a, right_b = (np.array(list(x)) == "0" for x in (a, b))
    assert found["q_statistic"] == pytest.approx((4 * 3 - 2 * 1) / (4 * 3 + 2 * 1))
    assert found["correlation"] == pytest.approx(np.corrcoef(right_a, right_b)[0, 1])
    assert found["angle"] == pytest.approx(np.degrees(np.arccos((0.16 + 0.25 - 0.16) / 0.4)))
    expected = {"disagreement": 0.3, "double_fault": 0.3, "dominance_ab": 0.5, "dominance_ba": 0.25}
    assert found[list(expected)].to_dict() == pytest.approx(expected)


def test_ratios_come_from_averaged_shares():
    tasks = {"x": held_out("00", a="10", b="10"), "y": held_out("00", a="10", b="01")}
    assert measures.pair_table(tasks)["angle"].item() == pytest.approx(60)  # not (0 + 180) / 2


def test_two_different_mistakes_are_cod_but_not_disagreement():
    found = compare_predictions(pd.DataFrame({"a": [1], "b": [2]}), np.array([0])).pairs.iloc[0]
    assert found[["cod", "IX", "disagreement"]].tolist() == [1, 1, 0]


def test_an_inverted_copy_is_far_yet_a_perfect_mimic():
    found = pair("0011", "0111", "1000")
    assert found[["cod", "mimicry_ab", "mimicry_ba", "angle"]].tolist() == [1, 0, 0, 180]


def test_two_perfect_models_have_no_ratios():
    found = pair("0011", "0011", "0011")
    assert found["cod"] == 0
    assert (
        found[["angle", "q_statistic", "correlation", "dominance_ab", "relative_cod"]].isna().all()
    )
    assert measures.mcnemar({"t": held_out("0011", a="0011", b="0011")})["p"].item() == 1


def test_with_many_classes_the_shares_are_those_of_crosstabs():
    truth, a, b = np.random.default_rng(0).integers(40, size=(3, 150))
    found = compare_predictions(pd.DataFrame({"a": a, "b": b}), truth).pairs.iloc[0]
    assert found["mimicry_ab"] == pytest.approx(1 - pd.crosstab(a, b).max(axis=1).sum() / 150)
    agree = [np.mean(b[truth == y] == label) for y, label in zip(truth, a, strict=True)]
    assert found["ecod"] == pytest.approx(1 - np.mean(agree))
