from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist, squareform

from cod_lib import cod_matrix, paper
from cod_lib.core.mds import classical_mds
from tests.builders import square


def test_points_in_a_plane_are_recovered():
    matrix = square(squareform(pdist(np.random.default_rng(0).random((6, 2)))))
    drawn = classical_mds(matrix)
    np.testing.assert_allclose(drawn.distances(), matrix, atol=1e-12)
    assert drawn.retained == pytest.approx(1)
    assert drawn.false_neighbours() == []


def test_a_matrix_that_is_not_euclidean_gives_finite_points_and_says_so():
    matrix = cod_matrix(pd.DataFrame({text: list(text) for text in ["00", "01", "11", "10"]}))
    drawn = classical_mds(matrix, dimensions=4)
    np.testing.assert_allclose(drawn.eigenvalues, [0.5, 0.5, 0, -0.25], atol=1e-12)
    assert np.isfinite(drawn.points).all().all()
    assert (drawn.retained, drawn.negative) == pytest.approx((0.8, 0.2))


def test_algorithms_that_always_agree_share_a_point():
    drawn = classical_mds(square(np.zeros((2, 2))), dimensions=3)
    assert not drawn.points.to_numpy().any()
    assert np.isnan(drawn.retained)


def test_rounding_noise_does_not_mirror_the_map():
    printed, random = paper.printed_cod(), np.random.default_rng(0)
    for _ in range(50):
        noise = np.triu(random.uniform(-0.005, 0.005, printed.shape), k=1)
        moved = classical_mds(printed + noise + noise.T).points - classical_mds(printed).points
        assert moved.abs().max().max() < 0.03


def test_alignment_undoes_a_turn_and_a_mirror_but_keeps_lengths():
    reference = classical_mds(paper.printed_cod())
    turned = replace(
        reference, points=2 * reference.points @ np.array([[0.6, 0.8], [0.8, -0.6]]) + 1
    )
    np.testing.assert_allclose(turned.aligned_with(reference).points, 2 * reference.points)


def test_a_new_model_that_copies_an_algorithm_lands_on_it_and_moves_nothing():
    printed = paper.printed_cod()
    larger = printed.assign(copy=printed["NB"])
    larger.loc["copy"] = larger.loc["NB"]
    before = classical_mds(printed)
    after = before.with_newcomers(larger).points
    np.testing.assert_allclose(after, before.points.loc[[*printed.index, "NB"]], atol=1e-12)
