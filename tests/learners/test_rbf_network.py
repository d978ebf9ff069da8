import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm

from cod_lib import load_task
from cod_lib.learners import RBFNetworkClassifier
from cod_lib.learners.rbf_network import _Cluster, _k_means

N_VALUES = np.array([0, 0, 4, 2])


def mixed_rows(n_rows):
    random = np.random.default_rng(0)
    numbers = random.normal(size=(n_rows, 2)) * [1, 100]
    return np.column_stack([numbers, random.integers(N_VALUES[2:], size=(n_rows, 2))])


def naive_k_means(X, seeds):
    def distance(a, b):
        return np.sum(((a - b) / np.ptp(X, axis=0))[:2] ** 2) + np.sum(a[2:] != b[2:])

    def centre(rows):
        modes = [np.bincount(column.astype(int)).argmax() for column in rows.T[2:]]
        return np.array([*rows[:, :2].mean(axis=0), *modes])

    centres, previous = X[seeds], None
    while True:
        nearest = np.array([np.argmin([distance(row, c) for c in centres]) for row in X])
        if np.array_equal(nearest, previous):
            return nearest
        centres, previous = [centre(X[nearest == k]) for k in range(len(seeds))], nearest


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("k", [2, 3])
def test_k_means_against_the_reference_implementation(k, seed):
    X = mixed_rows(80)
    seeds = np.random.RandomState(seed).permutation(80)[:k]
    found = _k_means(X, N_VALUES, k, np.random.RandomState(seed))
    assert_array_equal(found, naive_k_means(X, seeds))


def test_k_means_starts_from_distinct_rows():
    X = mixed_rows(2)[[0] * 50 + [1]]
    nearest = _k_means(X, N_VALUES, 3, np.random.RandomState(0))
    assert sorted(np.bincount(nearest)) == [1, 50]


def test_density_worked_by_hand():
    rows = np.array([[1, 5, 0, 1], [3, 5, 0, 1], [2, 5, 2, 1.0]])
    cluster = _Cluster.of(rows, N_VALUES, np.array([1.5, 5, 0, 1]), 0.1)
    found = cluster.log_joint(np.array([[0, 5.2, 3, 0], [np.nan, 5, np.nan, 1]]))
    first, second = norm(2, np.sqrt(2 / 3)).pdf, norm(5, 0.1).pdf
    expected = [
        3 * first(0) * second(5.2) * 1 / 7 * 1 / 5,
        3 * first(1.5) * second(5) * 3 / 7 * 4 / 5,
    ]
    assert_allclose(np.exp(found) / (2 * np.pi), expected)


def test_two_clusters_a_class_separate_what_one_cannot():
    corners = np.repeat([[0, 0], [1, 1], [0, 1], [1, 0]], 25, axis=0)
    y = corners[:, 0] ^ corners[:, 1]
    assert RBFNetworkClassifier().fit(corners, y).score(corners, y) == 1
    assert RBFNetworkClassifier(1).fit(corners, y).score(corners, y) == 0.5


def test_the_seed_decides_the_clusters():
    task = load_task("glass")
    first, again, other = (
        RBFNetworkClassifier(random_state=seed).fit(task.X, task.y).predict(task.X)
        for seed in (1, np.random.RandomState(1), 2)
    )
    assert_array_equal(first, again)
    assert (first != other).any()


@pytest.mark.parametrize(
    "setting", [{"n_clusters": 0}, {"n_clusters": 1.5}, {"min_deviation": 0}, {"ridge": -1}]
)
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=f"^{next(iter(setting))} of"):
        RBFNetworkClassifier(**setting).fit([[0], [1]], [0, 1])
