"""The browser, and what the owner does in many of the tests."""

from urllib.parse import urlencode

from playwright.sync_api import expect

OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=30_000)


def visit(page, name):
    link = page.get_by_role("navigation").get_by_role("link", name=name)
    link.click()
    # A page that is left before it has been drawn was never visited.
    expect(link).to_have_attribute("aria-current", "page")


def resize(page, width, height=700):
    page.set_viewport_size({"width": width, "height": height})
    # The page hears of its new size only at its next frame.
    page.evaluate("new Promise(requestAnimationFrame)")


def open_note(page, path, **more):
    page.goto(f"/#/search?{urlencode({'note': path, **more})}")
    note = page.get_by_role("article")
    # The note that was open stays until the next has arrived.
    expect(note.locator(".place > span:first-child", has_not_text=path)).to_have_count(0)
    return note
