"""Each fast kernel gives what the plain formula does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cod_lib.core import _fast, bounds, triangle_bound
from cod_lib.core.distance import pairwise_cod, pairwise_rms
from cod_lib.core.partitions import partitions

SIZES = {"seed": st.integers(0, 999), "models": st.integers(1, 6), "cases": st.integers(1, 300)}


def plain_and_fast(function, *arguments):
    results = []
    for is_large in (False, True):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(_fast, "is_large", lambda _, answer=is_large: answer)
            patch.setattr(_fast, "_BLOCK", 128)  # so that there are several blocks
            results.append(function(*arguments))
    return results


@given(classes=st.sampled_from([1, 2, 3, 300]), **SIZES)
def test_cod_and_the_partitions(seed, models, cases, classes):
    labels = np.random.default_rng(seed).integers(classes, size=(models + 1, cases))
    labels = labels.astype(np.min_scalar_type(classes))
    np.testing.assert_array_equal(*plain_and_fast(pairwise_cod, labels))
    np.testing.assert_array_equal(*plain_and_fast(partitions, labels[1:], labels[0]))


@given(gap=st.sampled_from([0, 1e-7, 1]), **SIZES)
def test_the_root_mean_square_even_of_models_that_nearly_agree(seed, models, cases, gap):
    random = np.random.default_rng(seed)
    near = 1000 + random.normal(size=cases) + gap * random.normal(size=(models, cases))
    values = np.vstack([np.zeros(cases), near])
    np.testing.assert_allclose(*plain_and_fast(pairwise_rms, values), rtol=1e-7)


@given(seed=st.integers(0, 999), spread=st.sampled_from([0.5, 1.2, 5]))
def test_the_shortest_detours_find_a_violation_just_when_the_triples_do(seed, spread):
    upper = np.triu(1 + spread * np.random.default_rng(seed).random((5, 5)), k=1)
    by_triples = triangle_bound(upper + upper.T).violations()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(bounds, "_MOST_ALGORITHMS_FOR_TRIPLES", 0)
        assert bool(triangle_bound(upper + upper.T).violations()) == bool(by_triples)
