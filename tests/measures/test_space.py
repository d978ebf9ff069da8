import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from cod_lib import InputError, core, measures, paper
from cod_lib.paper.claims import check_claims
from tests.builders import held_out, square


def on_a_line(*positions):
    return square(squareform(pdist(np.array(positions)[:, None])))


def test_faithfulness_of_a_map_that_is_half_size():
    true = core.classical_mds(on_a_line(0, 0.1, 0.4))
    row = measures.faithfulness({"m": core.Map(true.points / 2, true.matrix)}).loc["m"]
    assert row[["stress", "correlation", "false_neighbours"]].tolist() == pytest.approx([0.5, 1, 0])


def test_each_cluster_is_represented_by_its_most_central_member():
    matrix = on_a_line(0, 0.04, 0.06, 0.5)
    assert measures.representatives(matrix, 0.1).tolist() == ["b", "b", "b", "d"]
    assert measures.representatives(matrix, 0.01).tolist() == list("abcd")
    with pytest.raises(InputError, match="from 0 to 1"):
        measures.representatives(matrix, 16)


def test_tasks_are_close_if_their_matrices_are():
    tasks = {"x": on_a_line(0, 0.1), "y": on_a_line(0, 0.1), "z": on_a_line(0, 0.4)}
    assert measures.task_distances(tasks).loc["x"].tolist() == pytest.approx([0, 0, 0.3])


def test_centrality_and_h0_agree_with_the_plain_tables():
    tasks = {"t": held_out("00011", a="00111", b="01010", c="20011")}
    matrix, errors = core.overall_cod(tasks), core.error_rates(tasks).loc["t"]
    table = measures.centrality(measures.pair_table(tasks)).loc[matrix.index]
    np.testing.assert_allclose(table["mean_cod"], core.mean_distance(matrix))
    np.testing.assert_allclose(table["error"], errors)
    with_h0 = measures.with_perfect_classifier(matrix, errors[::-1])
    assert with_h0.iloc[-1].tolist() == with_h0.iloc[:, -1].tolist() == [*errors, 0]


def test_self_distance_compares_repeats_not_algorithms():
    task = held_out("0000", a=["0000", "1000", "1100"], b=["1111"] * 3)
    assert measures.self_distance({"t": task}).tolist() == pytest.approx([(1 + 2 + 1) / 12, 0])
    assert measures.self_distance({"t": held_out("0", a="0", b="1")}).isna().all()


def test_duplicates_are_drawn_together_and_count_as_one_task():
    tasks = {
        "x": on_a_line(0, 0),
        "copy": on_a_line(0, 1),
        **dict.fromkeys("abcd", on_a_line(0, 0.5)),
    }

    def interval(tasks, same_as):
        return measures.over_tasks(tasks, same_as).table(limits=(0, 1)).iloc[1]

    assert interval(tasks, {"copy": "x"}).tolist() == pytest.approx([0.5] * 3)
    assert interval(tasks, {})["high"] > 0.75
    assert (
        interval(tasks, {"copy": "x", "a": "b"})[["low", "high"]].isna().all()
    )  # four are too few


def test_the_printed_table_bears_out_the_papers_claims():
    assert set(check_claims(paper.printed_cod())["verdict"]) == {"holds", "theorem"}
    assert set(check_claims(paper.printed_cod().iloc[1:, 1:])["verdict"]) == {"not tested"}


def test_every_claim_can_fail():
    printed, random = paper.printed_cod(), np.random.default_rng(0)
    failed = pd.Series(False, check_claims(printed).index)
    for _ in range(12):
        noise = np.triu(random.uniform(0, 0.8, printed.shape), k=1)
        failed |= check_claims(square(noise + noise.T, printed.index))["verdict"] == "FAILS"
    assert failed.all()
