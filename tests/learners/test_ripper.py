import pickle
from math import log2

import numpy as np
import pandas as pd
import pytest

from cod_lib.learners import RipperClassifier
from cod_lib.learners._ripper_rules import (
    EMPTY_RULE,
    bin_inputs,
    coverage,
    grow_rule,
    prune_rule,
    split_rows,
)
from cod_lib.learners._ripper_search import (
    Rule,
    RuleSearch,
    as_mask,
    as_set,
    exception_bits,
    rule_bits,
)
from cod_lib.learners.ripper import _in_values
from tests.learners.symbolic_tasks import N_VALUES, awkward_tasks, noisy_task, weather


def naive_coverage(X, rule):
    covers = np.ones(len(X), bool)
    for column, relation, value in rule:
        x = X[:, column]
        covers &= {"=": x == value, "<=": x <= value, ">=": x >= value}[relation]
    return covers


def naive_grow(X, positive, min_cases):
    def log_precision(rows):
        return log2(positive[rows].sum() + 1) - log2(rows.sum() + 1)

    def gain(condition):
        after = naive_coverage(X, [*rule, condition])
        return positive[after].sum() * (log_precision(after) - log_precision(covered))

    rule = []
    while not positive[covered := naive_coverage(X, rule)].all():
        conditions = [
            (column, relation, value)
            for column, nominal in enumerate(N_VALUES)
            for value in np.unique(X[covered, column])
            for relation in (["="] if nominal else [">=", "<="])
        ]
        best = max(conditions, key=gain)
        if gain(best) <= 0 or positive[naive_coverage(X, [*rule, best])].sum() < min_cases:
            break
        rule.append(best)
    return rule


def naive_prune(X, positive, rule, by_accuracy):
    def worth(beginning):
        covers = naive_coverage(X, beginning)
        if by_accuracy:
            return np.mean(covers == positive)
        return (positive[covers].sum() + 1) / (covers.sum() + 2)

    return max((rule[: length + 1] for length in range(len(rule))), key=worth)


def planted_task(noise):
    rng = np.random.default_rng(0)
    X = pd.DataFrame(
        {"size": rng.integers(10, size=900), "colour": rng.choice(["red", "sky", "tan"], 900)}
    )
    y = np.select(
        [(X["size"] >= 7) & (X["colour"] == "red"), X["size"] <= 2], ["rare", "few"], "most"
    )
    X["noise"] = rng.normal(size=900)
    return X, y, np.where(rng.random(900) < noise, rng.permutation(y), y)


def search_of(X, positive):
    data = bin_inputs(X, np.zeros(X.shape[1], np.int64))
    everything = (1 << len(X)) - 1
    return RuleSearch(data, everything, positive, 0.5, 100, 3, 2, np.random.RandomState(0))


def rule_for(rows):
    return Rule(EMPTY_RULE, sum(1 << row for row in rows), bits=5.0)


@pytest.mark.parametrize("missing", [0, 0.2])
@pytest.mark.parametrize("seed", range(8))
def test_growing_and_pruning_agree_with_the_reference_implementations(seed, missing):
    _, y, X = noisy_task(seed, 200, missing)
    data, positive, min_cases = bin_inputs(X, np.array(N_VALUES)), y == seed % 3, 1 + seed % 4
    grown = grow_rule(data, positive, np.arange(130), EMPTY_RULE, min_cases)
    expected = naive_grow(X[:130], positive[:130], min_cases)
    assert _in_values(grown, data, X) == expected
    assert (grow_rule(data, positive, np.arange(130), grown[:1], min_cases) == grown).all()
    for by_accuracy in (False, True):
        pruned = prune_rule(data.bins, positive, np.arange(130, 200), grown, by_accuracy)
        kept = naive_prune(X[130:], positive[130:], expected, by_accuracy)
        assert _in_values(pruned, data, X) == kept
        assert (coverage(data.bins, pruned) == naive_coverage(X, kept)).all()


def test_the_split_is_stratified_and_fair():
    rng, among, positive = np.random.default_rng(0), np.arange(40) >= 9, np.arange(40) % 4 == 0
    times_held_back = np.zeros(40)
    for _ in range(600):
        growing, pruning = split_rows(among, positive, 3, rng.random(31))
        assert sorted([*growing, *pruning]) == list(range(9, 40))
        assert (len(pruning), positive[pruning].sum()) == (11, 2)
        times_held_back[pruning] += 1
    expected = among * np.where(positive, 2 / 7, 9 / 24)
    np.testing.assert_allclose(times_held_back / 600, expected, atol=0.07)


@pytest.mark.parametrize("n_rows", [1, 8, 13])
def test_sets_of_rows(n_rows):
    mask = np.arange(n_rows) % 3 == 0
    assert as_set(mask) == sum(2**row for row in range(0, n_rows, 3))
    assert (as_mask(as_set(mask), n_rows) == mask).all()


@pytest.mark.parametrize(
    ("lengths", "covered", "fp", "fn", "bits"),
    [([], 0, 0, 268, 768.48847), ([2], 182, 48, 134, 629.63635), ([2, 3], 201, 52, 119, 626.53788)],
)
def test_description_lengths_are_those_that_weka_reports_on_pima(lengths, covered, fp, fn, bits):
    theory = sum(rule_bits(length, 2508) for length in lengths)
    exceptions = exception_bits(covered, 768 - covered, fp, fn, 268 / 768)
    assert theory + exceptions == pytest.approx(bits, abs=1e-5)


def test_redundant_and_mostly_wrong_rules_are_dropped():
    search = search_of(np.zeros((100, 1)), np.arange(100) < 40)
    good, other = rule_for(range(20)), rule_for(range(20, 38))
    redundant, wrong = rule_for(range(5)), rule_for(range(38, 45))
    kept = search.drop_wasteful([redundant, good, wrong, other])
    assert [rule.covers for rule in kept] == [good.covers, other.covers]


def test_optimizing_replaces_a_poor_rule():
    X = np.column_stack([np.arange(120) % 4, np.arange(120) // 40]).astype(float)
    search = search_of(X, X[:, 1] == 0)
    conditions = np.array([[0, 1, 1]])  # the irrelevant input is in its first bin
    poor = Rule(conditions, as_set(X[:, 0] == 0), rule_bits(1, 100))
    (better,) = search.optimize([poor])
    assert _in_values(better.conditions, search.data, X) == [(1, "<=", 0)]


def test_prints_the_planted_rules_rarest_class_first():
    X, y, _ = planted_task(noise=0)
    rare, few, most = (np.sum(y == label) for label in ("rare", "few", "most"))
    assert str(RipperClassifier().fit(X, y)).splitlines() == [
        f"if size >= 7 and colour = red: rare ({rare})",
        f"if size <= 2: few ({few})",
        f"otherwise: most ({most})",
    ]
    assert str(RipperClassifier(folds=4)) == "RipperClassifier(folds=4)"


def test_noise_is_not_learnt():
    X, y, noisy = planted_task(noise=0.2)
    rules = pickle.loads(pickle.dumps(RipperClassifier().fit(X, noisy)))
    assert rules.score(X, y) > 0.98
    first = (X["size"] >= 7) & (X["colour"] == "red")
    frequencies = [np.mean(noisy[first] == label) for label in rules.classes_]
    assert rules.predict_proba(X[first])[0] == pytest.approx(frequencies)


def test_a_missing_or_new_value_fails_every_condition():
    X, y, _ = planted_task(noise=0)
    patterns = pd.DataFrame({"size": [np.nan, 9, 99], "colour": ["red", "new", "red"], "noise": 0})
    assert RipperClassifier().fit(X, y).predict(patterns).tolist() == ["most", "most", "rare"]


def test_the_seed_decides_the_rules():
    X, y, _ = noisy_task(0, 300, 0.1)

    def rules(random_state):
        return str(RipperClassifier(random_state=random_state).fit(X, y))

    assert rules(1) == rules(np.random.RandomState(1)) != rules(2)
    assert rules(None).startswith("if ")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("settings", [{}, {"folds": 2, "min_cases": 1, "optimizations": 0}])
@pytest.mark.parametrize("name", awkward_tasks())
def test_awkward_tasks(name, settings):
    X, y = awkward_tasks()[name]
    rules = RipperClassifier(**settings).fit(X, y)
    np.testing.assert_allclose(rules.predict_proba(X).sum(axis=1), 1)
    assert str(rules).splitlines()[-1].startswith(("otherwise: ", "always: "))


@pytest.mark.parametrize("setting", [{"folds": 1}, {"min_cases": 1.5}, {"optimizations": -1}])
def test_bad_settings_are_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        RipperClassifier(**setting).fit(*weather())
