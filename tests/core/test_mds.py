from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import cdist, pdist, squareform
from sklearn.manifold import smacof

from cod_lib import cod_matrix, paper
from cod_lib.core.mds import Map, classical_mds, stress_map
from tests.builders import ROOT, square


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


def published(name):
    return pd.read_csv(ROOT / "results" / name / "tables" / "cod_matrix.csv", index_col=0)


@pytest.mark.parametrize("name", ["paper", "atlas", "llms", "regression"])
def test_least_stress_beats_eight_starts_of_smacof_and_the_classical_map(name):
    matrix = published(name)
    ours, (points, _) = stress_map(matrix), smacof(matrix.to_numpy(), n_init=8, random_state=0)
    assert ours.stress <= Map(pd.DataFrame(points, matrix.index), matrix).stress
    assert ours.error < 0.7 * classical_mds(matrix).error


@pytest.mark.parametrize("matrix", [paper.printed_cod(), square(1 - np.eye(6))], ids=["17", "ties"])
def test_least_stress_does_not_depend_on_the_order_or_the_unit(matrix):
    order, points = np.random.default_rng(0).permutation(len(matrix)), stress_map(matrix).points
    shuffled = stress_map(matrix.iloc[order, order]).points
    pd.testing.assert_frame_equal(shuffled, points.iloc[order], check_exact=True)
    assert stress_map(matrix * 1e9).stress == pytest.approx(stress_map(matrix).stress)


@pytest.mark.parametrize("size", [1, 2, 3, 7])
@pytest.mark.parametrize("scale", [0, 1])
def test_least_stress_recovers_a_plane(size, scale):
    matrix = square(squareform(pdist(scale * np.random.default_rng(1).random((size, 2)))))
    np.testing.assert_allclose(stress_map(matrix).distances(), matrix, atol=1e-9)


def test_a_newcomer_goes_where_no_other_place_has_less_stress():
    matrix = published("extended")
    before = stress_map(matrix.iloc[:17, :17])
    grid = np.stack(np.meshgrid(*[np.linspace(-0.5, 0.5, 200)] * 2), axis=-1).reshape(-1, 2)
    for name in matrix.index[17:]:
        names = [*before.points.index, name]
        after = before.with_newcomers(matrix.loc[names, names]).points
        pd.testing.assert_frame_equal(after[:17], before.points)
        errors = cdist([after.loc[name], *grid], before.points) - matrix[name][:17].to_numpy()
        assert np.argmin(np.sum(errors**2, axis=1)) == 0


def test_a_start_keeps_its_arrangement():
    drawn = stress_map(paper.printed_cod())
    mirrored = replace(drawn, points=drawn.points * [-1, 1])
    np.testing.assert_allclose(
        stress_map(drawn.matrix, start=mirrored).points, mirrored.points, atol=1e-4
    )
