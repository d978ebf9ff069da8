import shutil

import pytest
from playwright.sync_api import sync_playwright

NAMES = ["chromium", "chromium-browser", "google-chrome"]


@pytest.fixture(scope="module")
def open_page():
    """Opens a file in Chromium with the network off. The page lists its errors and requests."""
    if not (chromium := next(filter(None, map(shutil.which, NAMES)), None)):
        pytest.skip("needs Chromium on the PATH")

    def opened(file):
        page = browser.new_context(offline=True).new_page()
        page.troubles, local = [], ("file:", "data:", "blob:")
        page.on("pageerror", lambda error: page.troubles.append(error))
        page.on("request", lambda r: r.url.startswith(local) or page.troubles.append(r))
        page.goto(file.as_uri())
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield opened
        browser.close()
