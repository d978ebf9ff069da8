"""The report in a real browser, with the network off."""

import re
import shutil

import pandas as pd
import pytest

from cod_lib.cli import main

NAMES = ["<b>x</b>", "$a_b$", "=1+1", "../x", "</script><script>document.title='ran'</script>"]

pytestmark = pytest.mark.xdist_group("browser")


@pytest.fixture(scope="module")
def folder(tmp_path_factory, command):
    folder = tmp_path_factory.mktemp("report")
    labels = ["0000011111", "1000011111", "0110011111", "0001111100", "1111111111"]
    columns = {"y": "0000011111", **dict(zip(NAMES, labels, strict=True))}
    table = pd.DataFrame({name: list(text * 40) for name, text in columns.items()})
    table["<i>note</i>"] = (["=2+2", "<img src=x>"] + ["plain"] * 8) * 40
    table.rename("r{}".format).rename_axis("id").to_csv(folder / "p.csv")
    pair = ["--old", NAMES[1], "--new", NAMES[2], "--by", "<i>note</i>", "--id", "id"]
    done = command("cod", "diff", folder / "p.csv", "--truth", "y", *pair, "--out", folder / "out")
    assert done.returncode == 0, done.stderr
    return folder


@pytest.fixture(scope="module")
def page(folder, open_page):
    return open_page(folder / "out" / "report.html")


def chosen(page):
    return [page.input_value(side) for side in ("#a", "#b")]


def choose(page, a, b):
    page.select_option("#a", index=a)
    page.select_option("#b", index=b)


def test_it_needs_no_network_and_shows_only_what_applies(page):
    assert page.is_hidden("#blocked")
    assert page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)")
    sections = page.locator("h2").all_inner_texts()
    assert sections == page.locator("nav a").all_inner_texts()
    assert (len(sections), "The paper's claims" in sections) == (6, False)
    assert page.locator(".answers dt").all_inner_texts() == [
        "Is the update better?",
        "Beware",
        "Which model is best?",
        "Which are most alike?",
        "Which is most different?",
    ]
    assert chosen(page) == NAMES[1:3]
    assert page.troubles == []


def test_the_first_screen_names_the_data_and_agrees_with_the_figures(page):
    assert "p.csv" in page.inner_text("h1")
    assert "400 cases" in page.inner_text("header")
    best, alike = page.locator(".answers strong").all_inner_texts()[1:3]
    assert best == f"Use {NAMES[0]}."
    assert alike == f"The closest pair is {NAMES[0]} and {NAMES[1]}."  # the least plain COD
    assert page.locator("#models tr").nth(2).locator("td").all_inner_texts()[:2] == [
        NAMES[1],
        "90.0%",
    ]
    assert page.locator("#scores").bounding_box()["y"] < page.viewport_size["height"]
    assert page.is_hidden("#words-used")


def test_selecting_a_pair_shows_its_distance_and_partitions_in_either_order(page):
    for a, b, expected in [(1, 2, ["20.0%", "10.0%"]), (2, 1, ["10.0%", "20.0%"])]:
        choose(page, a, b)
        assert (
            page.inner_text("#distance")
            == f"{NAMES[a]} and {NAMES[b]} disagree on 30.0% of the cases."
        )
        assert [page.inner_text("#CI"), page.inner_text("#IC")] == expected


def test_rows_are_filtered_by_slice_winner_and_text_and_downloaded(page):
    choose(page, 1, 2)
    assert page.inner_text("#count").startswith("120 of their 120")
    assert page.locator("#rows tbody tr").first.locator("td").all_inner_texts() == [
        "r0",
        "1",
        "0",
        "0",
        "=2+2",
    ]
    page.click("#slices button >> nth=-1")
    assert page.inner_text("#count").startswith("80 of")
    page.click("#slices button >> nth=-1")
    page.select_option("#who", "1")
    assert page.inner_text("#count").startswith("80 of")
    page.select_option("#who", "")
    page.fill("#words", "2+2")
    with page.expect_download() as download:
        page.click("#download")
    table = pd.read_csv(download.value.path())
    assert download.value.suggested_filename == "_a_b__vs__1_1.csv"
    assert list(table) == ["id", "$a_b$", "'=1+1", "truth", "<i>note</i>"]
    assert table["id"].tolist() == [f"r{row}" for row in range(0, 400, 10)]
    assert set(table["<i>note</i>"]) == {"'=2+2"}
    page.fill("#words", "")


def test_the_map_and_the_heatmap_choose_a_pair_by_pointer_and_by_keyboard(page):
    page.locator("#map circle").nth(3).click()
    page.locator("#map circle").nth(4).press("Enter")
    assert chosen(page) == NAMES[3:]
    order, side = page.evaluate("data.order"), page.locator("#heatmap").bounding_box()["width"]
    page.click("#heatmap", position={"x": 0.5 * side, "y": 0.1 * side})
    assert chosen(page) == [NAMES[order[0]], NAMES[order[2]]]
    page.press("#heatmap", "ArrowRight")
    assert page.inner_text("#distance").startswith(f"{NAMES[order[0]]} and {NAMES[order[3]]} ")


def test_after_back_the_lists_and_the_numbers_are_of_one_pair(page, folder):
    choose(page, 4, 0)
    page.goto((folder / "out" / "run.json").as_uri())
    page.go_back()
    assert chosen(page) == [NAMES[4], NAMES[0]]
    assert (
        page.inner_text("#distance") == f"{NAMES[4]} and {NAMES[0]} disagree on 50.0% of the cases."
    )


def test_each_column_has_a_filter_and_back_keeps_them(page, folder):
    choose(page, 1, 2)
    page.get_by_label("Filter by <i>note</i>").select_option("plain")
    page.get_by_label("Filter by id").fill("r1")
    count = page.inner_text("#count")
    assert count.startswith("11 of their 120")  # r12 and r102 to r192
    page.goto((folder / "out" / "run.json").as_uri())
    page.go_back()
    assert (page.inner_text("#count"), page.get_by_label("Filter by id").input_value()) == (
        count,
        "r1",
    )
    page.click("#clear")
    assert page.inner_text("#count").startswith("120 of their 120")


def test_the_pickers_show_names_and_a_click_takes_the_dot_under_it(page):
    assert page.locator("#sides text").count() == 2 * len(NAMES)
    assert NAMES[0] in page.locator("#names text").all_text_contents()
    page.evaluate(
        """data.points = data.points.map(() => [0, 0]);
        byId("dots").replaceChildren(); spots.length = 0; makeMap()"""
    )
    for model, name in enumerate(NAMES):
        page.locator("#map circle").nth(model).click(timeout=2000)
        assert chosen(page)[1] == name
    page.reload()


def test_with_scripts_blocked_it_says_so(page):
    blocked = page.context.browser.new_context(java_script_enabled=False).new_page()
    blocked.goto(page.url)
    assert (blocked.is_visible("#blocked"), blocked.is_visible("#a")) == (True, False)


def test_rows_can_be_left_out_and_a_sample_is_called_one(
    folder, tmp_path, monkeypatch, no_pictures
):
    copy = shutil.copytree(folder / "out", tmp_path / "copy")

    def report(*flags):
        assert main(["report", str(copy), *flags]) == 0
        return (copy / "report.html").read_text()

    whole = report()
    assert "random sample" not in whole
    monkeypatch.setattr("cod_lib.toolkit.report.explorer._MOST_ROWS", 50)
    assert "random sample: 50 of the 280 rows" in report()  # all agree on the other 120
    without, later = report("--no-rows"), report()
    assert ["report.rows.js" in own for own in (whole, without, later)] == [True, False, False]
    assert not (copy / "report.rows.js").exists()


def test_the_page_alone_holds_no_row_and_still_works(folder, open_page, tmp_path):
    assert '"r390"' in (folder / "out" / "report.rows.js").read_text()
    sent = shutil.copy(folder / "out" / "report.html", tmp_path / "report.html")
    assert not re.search(r'"r\d+"', sent.read_text())
    (tmp_path / "report.rows.js").write_text('window.rowsOfReport = {"of another run": {}};')
    alone = open_page(sent)
    assert (alone.is_visible("#distance"), alone.is_visible("#count")) == (True, False)
    assert (alone.is_visible("#findings a >> nth=0"), alone.troubles) == (False, [])


def test_names_stay_text(page, folder):
    assert page.locator("#a option").all_inner_texts() == NAMES
    assert "<b>x</b>" in page.inner_text(".answers >> nth=1")
    assert (page.locator("b, i, #rows img").count(), page.title()) == (0, "How the models differ")
    assert sorted(path.name for path in folder.iterdir()) == ["out", "p.csv"]
    assert ",'=1+1," in (folder / "out" / "tables" / "cod_matrix.csv").read_text()


def test_a_phone_need_not_scroll_sideways(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.wait_for_function("document.documentElement.scrollWidth <= 375")


def test_enlarging_keeps_the_touched_spot_in_view(page):
    page.set_viewport_size({"width": 375, "height": 700})
    page.locator("#stress_map").click()  # in the middle
    box = page.locator("#stress_map").bounding_box()
    assert box["width"] > 700
    assert box["x"] + box["width"] / 2 == pytest.approx(375 / 2, abs=10)
