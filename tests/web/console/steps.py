"""What the owner does in many of the tests."""

from urllib.parse import urlencode


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def open_note(page, path, **more):
    page.goto(f"/#/search?{urlencode({'note': path, **more})}")
    return page.get_by_role("article")
