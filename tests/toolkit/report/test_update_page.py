"""The report of an update in a real browser."""

from itertools import count

import numpy as np
import pandas as pd
import pytest

from cod_lib import compare_predictions

pytestmark = pytest.mark.xdist_group("browser")
VISITS = count()
RULE = 'plan == "b"'


@pytest.fixture(scope="module")
def table():
    """In one plan the scores are reversed, on the same side of 0.5. Elsewhere some labels flip."""
    random = np.random.default_rng(0)
    old, plan = random.uniform(0.01, 0.99, 3000), random.choice(list("abcd"), 3000)
    new = np.where(plan == "b", np.where(old < 0.5, 0.5 - old, 1.5 - old), old)
    new = np.where((plan != "b") & (np.abs(old - 0.5) < 0.05), 1 - old, new)
    about = {"age": random.integers(18, 90, 3000), "pay": random.integers(10**6, size=3000)}
    truth = 1 * (random.random(3000) < old)
    return pd.DataFrame({"truth": truth, "v1": old, "v2": new, "plan": plan, **about})


@pytest.fixture(scope="module")
def result(table):
    by = ["plan", "age", "pay"]
    return compare_predictions(table, probabilities=True, by=by, old="v1", new="v2")


@pytest.fixture(scope="module")
def report(result, tmp_path_factory):
    return result.report(tmp_path_factory.mktemp("update") / "report.html")


@pytest.fixture(scope="module")
def tab(open_page, report):
    return open_page(report)


@pytest.fixture
def page(tab, report):
    """Loaded afresh. A new tab would be a new process, which takes a second to start."""
    tab.goto(f"{report.as_uri()}?{next(VISITS)}")  # or the history would bring the filters back
    yield tab
    assert tab.troubles == []


def matches(page):
    return int(page.inner_text("#count").split()[0].replace(",", ""))


def test_the_first_screen_says_for_whom_it_is_worse_and_nothing_of_blends(page):
    assert page.locator("#findings dt").all_inner_texts() == ["Is the update better?"]
    assert page.inner_text("#findings strong").startswith("Worse")
    assert RULE in page.inner_text("#findings strong")
    assert "blend" not in page.inner_text("body").lower()
    for word in ["Old", "New", "Broken", "Fixed"]:
        assert word in page.inner_text("#explorer")


def test_one_click_leads_to_the_harmed_rows_though_no_label_changed(page, table):
    page.click("#findings a >> nth=0")
    harmed = table.query(RULE)
    assert matches(page) == len(harmed)
    assert 0 <= page.locator("#cases").bounding_box()["y"] < page.viewport_size["height"]
    rise = (harmed["v2"] - harmed["truth"]) ** 2 - (harmed["v1"] - harmed["truth"]) ** 2
    first = page.locator("#rows tbody td").all_inner_texts()
    assert first[0] == str(rise.idxmax())
    assert float(first[4]) - float(first[5]) > 0.45  # the two probabilities of the truth


@pytest.mark.parametrize(
    ("box", "typed", "query"),
    [
        ("Filter by pay", "> 500,000", "pay > 500000"),
        ("Filter by age", "45-60", "45 <= age <= 60"),
        ("Filter by age", "age > 45", "age > 45"),
        ("Filter by age", "45", "age == 45"),
        ("or a rule", "age > 45", "age > 45"),
        ("or a rule", 'age <= 30 and plan in ["a", "c"]', 'age <= 30 and plan in ["a", "c"]'),
        ("or a rule", 'plan != "a" and pay ≥ 1e5', 'plan != "a" and pay >= 1e5'),
    ],
)
def test_the_filters_understand_what_the_page_shows(page, table, box, typed, query):
    page.get_by_label(box).fill(typed)
    assert matches(page) == len(table.query(f"(v1 >= 0.5) != (v2 >= 0.5) and {query}")) > 0


@pytest.mark.parametrize(
    ("box", "typed", "message"),
    [
        ("Filter by age", "> old", "is not a number"),
        ("or a rule", "height > 2", "no column “height”"),
        ("or a rule", "plan > 2", "needs a column of numbers"),
        ("or a rule", "age > 80 or age < 20", "is not understood"),
    ],
)
def test_or_say_that_they_do_not(page, box, typed, message):
    page.get_by_label(box).fill(typed)
    assert message in page.inner_text("#count")


def test_no_filter_outlives_a_rerun_unseen(open_page, result, table, tmp_path, blank_pictures):
    page = open_page(result.report(tmp_path / "report.html"))
    everyone = matches(page)
    page.get_by_label("Filter by plan").select_option("a")
    renamed = table.assign(plan=table["plan"].str.upper())
    compare_predictions(renamed, **result.settings.changed()).report(tmp_path / "report.html")
    page.reload()
    assert matches(page) == everyone
