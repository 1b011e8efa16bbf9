"""A real browser, for the report."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
FAKE_CAMERA = ["--use-fake-device-for-media-stream", "--use-fake-ui-for-media-stream"]


@pytest.fixture(scope="module")
def browser(missing):
    if not (program := shutil.which("chromium") or shutil.which("google-chrome")):
        missing("needs chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET + FAKE_CAMERA)


@pytest.fixture
def visit(browser):
    """Open the page at a path. The test fails if it logs anything, raises, or asks for anything but itself."""
    page, problems = browser.new_page(), []
    page.on("console", lambda message: problems.append(message.text))
    page.on("pageerror", problems.append)
    page.on("request", lambda request: request.url.startswith(("data:", "file:")) or problems.append(request.url))

    def go(path):
        page.goto(path.as_uri())
        page.wait_for_selector("#loading", state="detached")
        return page

    yield go
    page.close()
    assert problems == []
