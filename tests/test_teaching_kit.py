"""The slides and the student's copy follow the lesson, and give no solution away."""

import html
import shutil

import nbformat
import pytest
from playwright.sync_api import sync_playwright

from tests.builders import ROOT
from tools.book import check, pages, teaching

LESSON = nbformat.read(ROOT / teaching.LESSON, as_version=4).cells


def test_the_students_copy_is_the_lesson_without_its_solutions():
    copy = teaching.students_copy()
    nbformat.validate(copy)
    expected = [cell.source for cell in LESSON if "<summary>Solution" not in cell.source][:-1]
    assert [cell.source for cell in copy.cells] == expected
    assert sum(" = ...\n" in source for source in expected) == 11
    assert ".ipynb" not in "".join(expected)


def test_the_slides_have_the_figures_the_formulas_and_the_exercises():
    slides = "".join(teaching.slides())
    assert slides.count("<svg") == 9
    exercises = [cell.source for cell in LESSON if " = ...\n" in cell.source]
    assert all(html.escape(source) in slides for source in exercises)
    assert "check(np.mean(a != b), cod(a, b))" in slides
    assert ("<math" in slides, "$" in slides, "Solution" in slides) == (True, False, False)
    assert "slider" not in slides


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_the_check_finds_a_slide_that_overflows_or_has_small_text(tmp_path):
    small = '<svg viewBox="0 0 4000 2000"><text y="90" style="font-size: 30px">Far</text></svg>'
    slides = "".join(f"<section>{s}</section>" for s in ["<p>Fine</p>", "<p>Long</p>" * 30, small])
    template = (ROOT / "tools/book/slides.html").read_text()
    (file := tmp_path / "slides.html").write_text(template.replace("<!-- slides -->", slides))
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        faults = {" ".join(fault.split()[:3]) for fault in check.faults_of_slides(page, file)}
    assert faults == {"slide 2 overflows", "slide 3 has"}


def test_the_book_shows_the_notebooks_as_they_are_now():
    """It takes the executed copies, so after an edit the run must be made again."""
    index = (ROOT / "docs/index.md").read_text()
    paths = [ROOT / "docs" / link[2] for link in pages._LINK.findall(index) if "ipynb" in link[2]]
    assert {path.name for path in paths} == {p.name for p in ROOT.glob("notebooks/*.ipynb")}
    for path in paths:
        executed = [cell.source for cell in pages.read_executed(path).cells]
        source = nbformat.read(ROOT / "notebooks" / path.name, as_version=4).cells
        assert executed == [cell.source for cell in source], path.name
