import re

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import cohen_kappa_score

from cod_lib import compare_predictions, measures
from cod_lib.core.errors import InputWarning
from cod_lib.core.units import PERCENT
from cod_lib.toolkit.similarity import likeness, which_are_alike


def erring(truth, rate, random):
    wrong = random.random(len(truth)) < rate
    return np.where(wrong, (truth + random.integers(1, 4, len(truth))) % 4, truth)


def test_on_labels_the_measures_follow_their_definitions():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=300)
    a = erring(truth, 0.4, random)
    b = erring(a, 0.3, random)
    pair = compare_predictions(pd.DataFrame({"a": a, "b": b}), truth).pairs.iloc[0]
    p, q = np.mean(a == truth), np.mean(b == truth)
    chance = p * q + (1 - p) * (1 - q) / 3
    assert pair["soft_cod"] == pair["cod"]
    assert pair["error_consistency"] == pytest.approx(cohen_kappa_score(a == truth, b == truth))
    assert pair["capa"] == pytest.approx((np.mean(a == b) - chance) / (1 - chance))
    assert pair["same_mistake"] == pytest.approx(np.mean((a == b)[(a != truth) & (b != truth)]))


def test_on_probabilities_too():
    random = np.random.default_rng(0)
    truth, (p, q) = random.integers(3, size=50), random.dirichlet([1, 1, 1], (2, 50))
    table = pd.DataFrame(np.hstack([p, q]), columns=[f"{m}:{k}" for m in "ab" for k in range(3)])
    pair = compare_predictions(table, truth, probabilities=True).pairs.iloc[0]
    a, b = (own[np.arange(50), truth].mean() for own in (p, q))
    chance = a * b + (1 - a) * (1 - b) / 2
    assert pair["soft_cod"] == pytest.approx(np.abs(p - q).sum(axis=1).mean() / 2)
    assert pair["capa"] == pytest.approx(((p * q).sum(axis=1).mean() - chance) / (1 - chance))


def test_small_folds_bias_neither_ecod_nor_mimicry():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=400)
    table = pd.DataFrame({"a": (a := erring(truth, 0.4, random)), "b": erring(a, 0.2, random)})
    whole, folded = (
        compare_predictions(table, truth, fold=fold).pairs[["ecod", "mimicry_ab"]]
        for fold in (None, np.arange(400) // 4)
    )
    pd.testing.assert_frame_equal(whole, folded)


def test_a_weak_family_is_found_where_cod_finds_two_strong_strangers():
    random = np.random.default_rng(0)
    truth = random.integers(4, size=2000)
    parent = erring(truth, 0.5, random)
    models = {f"strong {n}": erring(truth, 0.05, random) for n in (1, 2)}
    models |= {f"sibling {n}": erring(parent, 0.1, random) for n in (1, 2)}
    result = compare_predictions(pd.DataFrame(models), truth)
    assert result.pairs["cod"].idxmin() == ("strong 1", "strong 2")
    verdict = (found := which_are_alike(likeness(result.held_out), PERCENT)).table()
    assert found[0].answer == "The closest pair is strong 1 and strong 2."  # as on the map
    assert "the closest pair is sibling 1 and sibling 2" in verdict["beyond chance"]
    assert re.match(r"sibling . is farthest from the rest\. .*\(95% CI", verdict["apart"])
    assert not re.search(r"\btie|clearly", str(found))


def test_over_datasets_a_close_pair_has_a_narrow_interval_and_a_share_stays_under_1():
    """Two models that are the same on most datasets, and a third that always differs on most."""
    parts = []
    for task in range(12):
        a, rows = np.zeros(100, dtype=int), np.arange(100)
        close, far = 1 * (rows < [6, 2, 1, *[0] * 9][task]), 1 * (rows < (100 if task else 20))
        parts.append(pd.DataFrame({"a": a, "b": close, "c": far, "task": f"t{task}"}))
    table = compare_predictions(pd.concat(parts, ignore_index=True)).likeness
    assert 0 < table.loc[("a", "b"), "cod_low"] < 0.0075 < table.loc[("a", "b"), "cod_high"] < 0.035
    assert 0.9 < table["cod_high"].max() <= 1


def test_regressors_differ_in_the_targets_own_units():
    price = np.random.default_rng(0).normal(300_000, 80_000, 400)
    table = pd.DataFrame({"price": price, "a": price + 10_000, "b": price - 20_000})
    result = compare_predictions(table, "price", regression=True)
    (said,) = result.findings_about("likeness").answers()
    assert said.answer.startswith("a and b typically differ by 30,000 units of price (95% CI 30,0")
    assert result.matrix.at["a", "b"] == pytest.approx(30_000 / price.std())


def test_an_interval_is_as_wide_as_the_measure_varies_from_sample_to_sample():
    def sample(seed):
        random = np.random.default_rng(seed)
        a = erring(truth := random.integers(4, size=500), 0.3, random)
        return compare_predictions(pd.DataFrame({"a": a, "b": erring(a, 0.3, random)}), truth)

    spread = pd.concat([sample(seed).pairs for seed in range(60)]).std()
    row = sample(0).likeness.iloc[0]
    for name in ("relative_cod", "error_consistency", "capa", "same_mistake"):
        assert row[f"{name}_high"] - row[f"{name}_low"] == pytest.approx(4 * spread[name], rel=0.3)


def test_a_measure_of_ones_own_is_averaged_as_cod_is():
    table = pd.DataFrame({"a": [0, 0, 0, 1], "b": [1, 0, 0, 1], "c": [1, 1, 0, 0]})
    result = compare_predictions(table, fold=[0, 1, 1, 1])
    own = measures.measure_pairs(result.held_out, lambda a, b, _: np.mean(a != b))
    pd.testing.assert_series_equal(own, result.pairs["cod"], check_names=False)
    with pytest.warns(InputWarning, match="undefined on some fold"):
        measures.measure_pairs(result.held_out, lambda a, *_: np.nan if len(a) == 1 else 0)
