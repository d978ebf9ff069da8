"""The report in a real browser, with the network off."""

import shutil

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

from cod_lib.cli import main

CHROMIUM = next(
    filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
)
NAMES = ["<b>x</b>", "$a_b$", "=1+1", "../x", "</script><script>document.title='ran'</script>"]

pytestmark = [
    pytest.mark.skipif(CHROMIUM is None, reason="needs Chromium on the PATH"),
    pytest.mark.xdist_group("browser"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    labels = ["0000011111", "1000011111", "0110011111", "0001111100", "1111111111"]
    columns = {"y": "0000011111", **dict(zip(NAMES, labels, strict=True))}
    pd.DataFrame({name: list(text) for name, text in columns.items()}).to_csv(
        folder / "p.csv", index=False
    )
    assert (
        main(["distance", str(folder / "p.csv"), "--truth", "y", "--out", str(folder / "out")]) == 0
    )
    return folder


@pytest.fixture(scope="module")
def page(folder):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=CHROMIUM, args=["--enable-unsafe-swiftshader"]
        )
        page = browser.new_context(offline=True).new_page()
        page.troubles = []
        page.on("pageerror", lambda error: page.troubles.append(error))
        page.on(
            "request",
            lambda r: r.url.startswith(("file:", "data:", "blob:")) or page.troubles.append(r),
        )
        page.goto((folder / "out" / "report.html").as_uri())
        yield page
        browser.close()


def test_it_needs_no_network_and_shows_only_what_applies(page):
    page.wait_for_selector("#map-3d canvas")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    assert page.locator("h2").all_inner_texts() == [
        "The map",
        "Any two models",
        "How good, and how steady",
        "How this was made",
    ]
    assert page.troubles == []


def test_selecting_a_pair_shows_its_distance_and_partitions_in_either_order(page):
    for a, b, expected in [(1, 2, ["20.0%", "10.0%"]), (2, 1, ["10.0%", "20.0%"])]:
        page.select_option("#a", index=a)
        page.select_option("#b", index=b)
        assert (
            page.inner_text("#distance")
            == f"{NAMES[a]} and {NAMES[b]} disagree on 30.0% of the cases."
        )
        assert [page.inner_text("#CI"), page.inner_text("#IC")] == expected


def test_names_stay_text(page, folder):
    assert page.locator("#a option").all_inner_texts() == NAMES
    assert "<b>x</b>" in page.inner_text("#findings")
    assert (page.locator("b").count(), page.title()) == (0, "How the models differ")
    assert sorted(path.name for path in folder.iterdir()) == ["out", "p.csv"]
    assert ",'=1+1," in (folder / "out" / "tables" / "cod_matrix.csv").read_text()


def test_a_phone_need_not_scroll_sideways(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")
