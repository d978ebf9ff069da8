import numpy as np
import pytest

from cod_lib import core, paper
from cod_lib.algorithms import resolve_markers
from cod_lib.paper.claims import check_claims


def test_the_repaired_table_is_a_metric_that_gives_the_printed_averages():
    printed = paper.printed_cod()
    assert list(printed) == resolve_markers("paper")
    assert np.array_equal(printed, printed.T)
    assert core.triangle_bound(printed).violations() == 0
    # Both the entries and their averages were rounded.
    assert (core.mean_distance(printed) - paper.printed_averages()).abs().max() < 0.01


def test_agreement_matches_pairs_by_name():
    ours = paper.printed_cod().iloc[::-1, ::-1].rename(index={"NB": "mine"}, columns={"NB": "mine"})
    ours["NBs"] -= 0.05
    ours.loc["NBs"] -= 0.05
    pairs = paper.compare_with_printed(ours)
    assert paper.agreement(pairs).mean_difference == pytest.approx(0.05 * 15 / 120)
    assert str(paper.agreement(pairs, "NBs")) == "0.00 points on average over 105 pairs (r = 1.000)"


def test_the_triangle_inequality_is_counted_apart_unless_it_is_violated():
    matrix = paper.printed_cod().copy()
    verdicts = check_claims(matrix)["verdict"]
    assert verdicts.value_counts().to_dict() == {"holds": 13, "theorem": 1}
    matrix.loc["NB", "MLP"] = matrix.loc["MLP", "NB"] = 0.9
    assert check_claims(matrix)["verdict"][verdicts == "theorem"].item() == "FAILS"
