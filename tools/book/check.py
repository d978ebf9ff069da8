"""Open every page of the built book in Chromium, from the disk, at desktop and phone sizes."""

import shutil
import sys
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import urlparse
from urllib.request import url2pathname

from playwright.sync_api import Page, sync_playwright

SITE = Path(__file__).parents[2] / "build" / "book"
_LOCAL = ("file:", "data:", "blob:")
_SMALLEST_ON_A_SLIDE = 18  # pixels, leaving aside a formula's subscripts
_MEASURE_SLIDE = """(slide) => {
  const texts = [...slide.querySelectorAll(":not(math *, style)")].filter((part) =>
    [...part.childNodes].some((node) => node.nodeType === Node.TEXT_NODE && node.data.trim()));
  const zoom = (part) => (part.getScreenCTM ? Math.hypot(part.getScreenCTM().a, part.getScreenCTM().b) : 1);
  const sizes = texts.map((part) => parseFloat(getComputedStyle(part).fontSize) * zoom(part));
  const frame = slide.getBoundingClientRect();
  const isOutside = (part) => {
    const box = part.getBoundingClientRect();
    return box.left < 0 || box.right > innerWidth || box.top < frame.top || box.bottom > frame.top + innerHeight;
  };
  return [texts.some(isOutside) || slide.scrollWidth > slide.clientWidth, Math.min(...sizes)];
}"""  # noqa: E501


def faults_of_page(page: Page, file: Path) -> Iterator[str]:
    page.set_viewport_size({"width": 1280, "height": 800})
    page.goto(file.as_uri())
    if not page.evaluate("[...document.images].every((image) => image.naturalWidth > 0)"):
        yield "a picture is missing"
    for link in set(page.evaluate("[...document.links].map((link) => link.href)")):
        if link.startswith("file:") and not Path(url2pathname(urlparse(link).path)).exists():
            yield f"nothing is at {link}"
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        if page.evaluate("document.documentElement.scrollWidth") > width and "3d" not in file.stem:
            yield f"it scrolls sideways at {width} pixels"


def faults_of_slides(page: Page, file: Path) -> Iterator[str]:
    """A slide must fit a projector's screen, in type that a room can read."""
    for width, height in [(1280, 720), (1024, 768)]:
        page.set_viewport_size({"width": width, "height": height})
        page.goto(file.as_uri())
        for number, slide in enumerate(page.locator("section").all(), 1):
            overflows, smallest = slide.evaluate(_MEASURE_SLIDE)
            if overflows:
                yield f"slide {number} overflows at {width} × {height}"
            if smallest < _SMALLEST_ON_A_SLIDE:
                yield f"slide {number} has text of {smallest:.0f} pixels at {width} × {height}"


def faults() -> list[str]:
    found: list[str] = []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_context(offline=True).new_page()
        page.on("pageerror", lambda error: found.append(f"{page.url}: {error}"))
        page.on("requestfailed", lambda request: found.append(f"{request.url} did not load"))
        page.on("request", lambda r: r.url.startswith(_LOCAL) or found.append(f"{r.url} is remote"))
        for file in sorted(SITE.rglob("*.html")):
            found += [f"{file.relative_to(SITE)}: {fault}" for fault in faults_of_page(page, file)]
        found += faults_of_slides(page, SITE / "slides.html")
        page.goto((SITE / "teaching.html").as_uri())
        with page.expect_download():
            page.get_by_role("link", name="student").click()
        page.goto((SITE / "notebooks" / "00_what_is_cod.html").as_uri())
        page.locator(".formula math").first.wait_for()
        page.goto(f"{(SITE / 'search.html').as_uri()}?q=blend")
        page.locator("#search-results a[href*='blending']").first.wait_for()
        browser.close()
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
