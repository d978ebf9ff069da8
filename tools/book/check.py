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
        page.goto((SITE / "notebooks" / "00_what_is_cod.html").as_uri())
        page.locator(".formula math").first.wait_for()
        page.goto(f"{(SITE / 'search.html').as_uri()}?q=blend")
        page.locator("#search-results a[href*='blending']").first.wait_for()
        browser.close()
    return found


if __name__ == "__main__":
    sys.exit("\n".join(faults()) or None)
