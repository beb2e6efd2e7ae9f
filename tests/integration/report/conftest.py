"""Fixtures that open a report in headless Chromium."""

import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.commands import call_command
from tests.integration.report.pages import ROWS


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium:
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def open_report(browser, tmp_path):
    """Run `sauqe report` and open the page, which must make no request and log no error."""
    page, errors = browser.new_page(offline=True), []
    page.set_default_timeout(10_000)
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda r: r.url.startswith(("file:", "blob:")) or errors.append(r.url))

    def open_report(*arguments):
        call_command("sauqe", "report", *arguments, "-o", tmp_path / "report.html")
        page.goto((tmp_path / "report.html").as_uri())
        return page

    yield open_report
    page.close()
    assert not errors


@pytest.fixture
def model_flags(models):
    return "--model", models["regressor"]


@pytest.fixture
def text_flags(write):
    return "-s", write("s", [row[0] for row in ROWS]), "-t", write("t", [row[1] for row in ROWS])
