"""The console in headless Chromium, against a real server."""

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.programs import require
from tests.web.console.steps import OFFLINE


@pytest.fixture(scope="module")
def browser():
    chromium = require("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=OFFLINE)


@pytest.fixture
def page(browser, served):
    """Signed in, with the first note open. No script may fail, break the policy or load anything from elsewhere."""
    faults = []
    with browser.new_context(base_url=served.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((served.url, "data:")) or faults.append(request.url))
        page.goto(served.link())
        # A test that began while the page was loading would start from one state or another, by chance.
        expect(page.get_by_role("article").get_by_label("Backlinks")).to_be_attached()
        expect(page.get_by_role("searchbox")).to_be_focused()
        yield page
    assert faults == []
