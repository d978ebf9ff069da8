import datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from benchmarks.slices import PLANTED, changes, overlap, patterns
from cod_lib.toolkit.updates.conditions import binned, nameable_columns
from cod_lib.toolkit.updates.slices import find_slices

COLUMNS = ["rule", "size", "rate", "low", "high", "strength"]
STEPS = np.arange(240) % 6
DAYS = pd.Series(pd.Timestamp("2021-10-29") + pd.to_timedelta(STEPS * 25, "h"))
KINDS = {
    "float": pd.Series(STEPS / 7 - 0.3),
    "float32": pd.Series(STEPS / 10, dtype="float32"),
    "tiny": pd.Series(STEPS * 1.37e-9),
    "huge": pd.Series(2**62 + STEPS, dtype="Int64"),
    "infinite": pd.Series(np.array([-np.inf, 1, 2, 3, 1e300, np.inf])[STEPS]),
    "nullable": pd.Series(STEPS, dtype="UInt8"),
    "arrow": pd.Series(STEPS, dtype="double[pyarrow]"),
    "bool": pd.Series(STEPS > 3),
    "boolean": pd.Series(STEPS > 3, dtype="boolean"),
    "number categories": pd.Series(STEPS * 0.1, dtype="category"),
    "whole categories": pd.Series(STEPS - 2, dtype="category"),
    "intervals": pd.Series(pd.cut(STEPS, 3)),
    "datetime": DAYS,
    "zoned": DAYS.dt.tz_localize("UTC").dt.tz_convert("Europe/Paris"),
    "date": DAYS.dt.date,
    "period": DAYS.dt.to_period("D"),
    "duration": DAYS - DAYS[0],
    "decimal": pd.Series([Decimal(int(step)) / 4 for step in STEPS]),
    "mixed": pd.Series([1, "1", None, 2.5, datetime.time(3), [1]] * 40),
}
needs_pandas_3 = pytest.mark.skipif(pd.__version__ < "3", reason="its queries take fewer names")


def binned_columns(about, rows):
    return (binned(name, column.iloc[rows]) for _, name, column in nameable_columns(about))


def assert_queries_select_their_bins(about):
    (column,) = binned_columns(about, np.arange(len(about)))
    sets, _ = column.choices(np.cos(np.arange(len(column.labels) + 2)))
    proper = [chosen for chosen in sets if 0 < chosen[column.bins].sum() < len(about)]
    assert proper
    for chosen in proper:
        rule = column.write(chosen)
        assert about.query(rule).index.equals(about.index[chosen[column.bins]]), rule


@pytest.mark.parametrize("gaps", [False, True])
@pytest.mark.parametrize("kind", KINDS)
def test_queries_on_every_type(kind, gaps):
    column = KINDS[kind].mask(KINDS[kind].index % 7 == 0) if gaps else KINDS[kind]
    assert_queries_select_their_bins(column.to_frame("a b"))


@needs_pandas_3
@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    name=st.text("ab1 `'\"#@.-()é中%\\", min_size=1, max_size=5)
    | st.sampled_from(["index", "class", "True", "sin", "list", 0, 2.5]),
    levels=st.lists(st.text() | st.text("`'\"\\@&|\n "), min_size=2, max_size=3, unique=True),
    dtype=st.sampled_from([object, "str", "string", "category"]),
)
@example(name="it's", levels=["a\\", "`b`"], dtype=object)
def test_queries_on_any_name_and_text(name, levels, dtype):
    column = pd.Series([*levels, None] * 12, dtype=dtype)
    assert_queries_select_their_bins(column.to_frame(name))


@pytest.mark.parametrize("rule", PLANTED.values())
def test_a_planted_slice_is_found_alone(rule):
    rng = np.random.default_rng(1)
    about = patterns(rng).set_axis(rng.integers(100, size=5000))
    inside = about.eval(rule).to_numpy()
    slices = find_slices(about, changes(rng, inside))
    (found,) = slices.itertuples()
    assert overlap(about.eval(found.rule).to_numpy(), inside) > 0.8
    assert found.rule.count(" and ") == 1
    assert found.size == len(about.query(found.rule))
    assert 0.25 < found.low < found.rate < found.high < 0.55


def test_rules_read_as_people_write_them_and_the_strongest_is_first():
    rng = np.random.default_rng(0)
    about = patterns(rng).assign(id=[f"p{i}" for i in range(5000)], same=1, blank=np.nan)
    values = about.eval('income > 50000 and plan == "pro"') + 0.1 * about.eval("age > 70")
    slices = find_slices(about, values.to_numpy())
    rules = [set(rule.split(" and ")) for rule in slices.rule]
    assert rules == [{"income > 50000", 'plan == "pro"'}, {"age > 70"}]
    assert slices.strength.is_monotonic_decreasing
    assert slices.index.equals(pd.RangeIndex(2))
    assert len(find_slices(about, values.to_numpy(), most=1)) == 1


def test_a_slice_around_a_stronger_one_is_left_out():
    about = patterns(np.random.default_rng(0))
    values = about.eval("age > 70") + 0.2 * about.eval("age > 30")
    assert find_slices(about, values.to_numpy()).rule.tolist() == ["age > 70"]


@pytest.mark.parametrize("scale", [1e-9, 1e12])
def test_the_scale_of_heavy_tailed_values_does_not_matter(scale):
    rng = np.random.default_rng(0)
    about = patterns(rng)
    values = rng.standard_t(2, 5000) + 3 * about.eval("age > 70").to_numpy() - 5
    plain, scaled = find_slices(about, values), find_slices(about, values * scale)
    assert plain.rule.tolist() == scaled.rule.tolist() == ["age > 70"]
    assert plain.low[0] < -2 < plain.high[0]
    assert scaled.iloc[0, 2:].tolist() == pytest.approx(
        plain.iloc[0, 2:] * [*[scale] * 3, 1], abs=0, rel=1e-6
    )


def test_copies_of_a_row_are_no_further_evidence():
    rng = np.random.default_rng(0)
    about, groups = patterns(rng, 1000), np.repeat(np.arange(1000), 8)
    values = changes(rng, about.member)
    once = find_slices(about[["member"]], values)
    copied = find_slices(about[["member"]].iloc[groups], values[groups], groups)
    assert copied["size"].tolist() == [8 * about.member.sum()]
    pd.testing.assert_frame_equal(once.drop(columns="size"), copied.drop(columns="size"))


def test_chance_differences_between_groups_are_not_slices():
    alarms = np.zeros(2)
    for seed in range(10):
        rng, groups = np.random.default_rng(seed), np.repeat(np.arange(100), 20)
        about, values = patterns(rng, 100).iloc[groups, :3], rng.normal(size=100)[groups]
        alarms += [len(find_slices(about, values, g)) > 0 for g in (groups, None)]
    assert alarms[0] <= 1 < 9 <= alarms[1]


def test_the_rate_comes_from_rows_that_did_not_choose_the_rule():
    about, rng = patterns(np.random.default_rng(0), 400), np.random.default_rng(1)
    found = [find_slices(about, rng.normal(size=400), most=1, alpha=0.5) for _ in range(30)]
    assert 5 <= sum(map(len, found)) <= 22  # on the choosing rows, all 30 would pass


@pytest.mark.parametrize(
    ("rows", "columns", "rate"), [(0, 10, 0.5), (20, 10, 0.5), (500, 0, 0.5), (500, 10, 0)]
)
def test_nothing_to_find(rows, columns, rate):
    rng = np.random.default_rng(0)
    slices = find_slices(patterns(rng, rows).iloc[:, :columns], rng.random(rows) < rate)
    assert slices.empty
    assert list(slices) == COLUMNS


@needs_pandas_3
@pytest.mark.parametrize("names", [["x", "x"], [1, "1"], ["inf", "µg"]])
def test_columns_that_no_query_can_name_are_reported(names):
    about = pd.DataFrame(np.c_[STEPS, STEPS, STEPS], columns=[*names, "y"])
    with pytest.warns(UserWarning, match="No rule can name the column") as warned:
        assert find_slices(about, STEPS > 3).rule.tolist() == ["y > 3"]
    assert len(warned) == 2
