"""Reports in Chromium."""

import shutil

import pytest


@pytest.fixture(scope="module")
def open_page(tmp_path_factory):
    """Any error, dialog or request fails the tests."""
    from playwright.sync_api import sync_playwright

    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    trouble, pages = [], []

    def opened(html, place="", **settings):
        file = tmp_path_factory.mktemp("report") / "report.html"
        file.write_text(html)
        while pages:
            pages.pop().close()
        pages.append(page := browser.new_page(offline=True, **settings))
        for event in ("pageerror", "dialog", "console"):
            page.on(event, lambda what: trouble.append(str(what)))
        own = (file.as_uri(), "blob:", "data:")
        page.on("request", lambda r: r.url.startswith(own) or trouble.append(r.url))
        page.goto(file.as_uri() + place)
        return page

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)
        yield opened
    assert not trouble


def drawn(page):
    """The page that is showing, once each of its charts is there."""
    shown = page.locator("article:visible")
    shown.locator(".chart").last.locator("svg").first.wait_for()
    return shown
