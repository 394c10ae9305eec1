"""A poll changes what is on the page, and replaces nothing that the owner is using."""

from dataclasses import replace

import pytest
from playwright.sync_api import expect

from brain.access.tokens import Token, Tokens
from tests.web.console.steps import visit

pytestmark = pytest.mark.slow


def press(page, control):
    """Begin a click, which `page.mouse.up` ends."""
    control.hover()
    page.mouse.down()


def test_a_click_outlasts_a_redraw_of_the_access_card_and_of_the_sidebar(page, served):
    visit(page, "Agents")
    press(page, page.get_by_role("radio", name="Add Also"))
    served.box.access(mode="read", documents=True)
    expect(page.get_by_role("switch", name="Documents")).to_be_checked()
    page.mouse.up()
    expect(page.locator(".state")).to_contain_text("Agents may add")

    visit(page, "Activity")
    press(page, page.get_by_role("link", name="Agents may add"))
    served.box.access(mode="write")
    expect(page.locator(".state")).to_contain_text("Agents may write")
    page.mouse.up()
    expect(page).to_have_title("Agents · brain")


def test_a_click_outlasts_a_change_of_its_token(page, served):
    tokens = Tokens(served.box.places.config)
    tokens.create(Token("laptop", vault=str(served.box.vault)))
    visit(page, "Agents")
    press(page, page.get_by_role("button", name="Revoke laptop"))
    tokens.rewrite(lambda token: [replace(token, contexts=("Kitchen",))])
    expect(page.locator(".tokens")).to_contain_text("in Kitchen")
    page.mouse.up()
    expect(page.locator(".tokens li")).to_have_count(0)


@pytest.mark.parametrize("late", ["access", "briefing*"])
def test_no_control_shows_before_what_stands_above_it(page, late):
    held = []
    page.route(f"**/api/{late}", lambda route: held.append(route))
    with page.expect_request(f"**/api/{late}"):
        visit(page, "Agents")
    field = page.get_by_label("Who holds it")
    expect(page.locator(".awaited:empty")).to_have_count(1)
    assert field.is_hidden()

    page.unroute(f"**/api/{late}")

    expect(field).to_be_visible()


def test_typed_text_the_focus_and_a_click_outlast_a_redraw_of_the_folders(page, served):
    served.box.rules({"Gone": {"write": False}})
    visit(page, "Folders")
    field = page.get_by_label("Folder for the rule of Gone")
    field.fill("Kit")
    served.box.rules({"Away": {"read": False}, "Gone": {"read": False}})
    expect(page.locator(".matter")).to_contain_text(["(read off) for Away", "(read off) for Gone"])
    expect(field).to_be_focused()
    expect(field).to_have_value("Kit")

    press(page, page.get_by_role("switch", name="Read Kitchen", exact=True))
    served.write({"Scratch/Note.md": "Text.\n"})
    expect(page.get_by_role("switch", name="Read Scratch")).to_be_attached()
    page.mouse.up()
    expect(page.get_by_role("switch", name="Write Kitchen", exact=True)).to_be_disabled()
