"""What the console says of access and changes, and what its controls do."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.web.console.steps import visit

pytestmark = pytest.mark.slow
PAGES = ["Search", "Agents", "Folders", "Activity", "Changes", "Settings"]


def test_access_mode_and_contexts_hold_from_the_agents_next_call(page, served):
    agent = served.box.session()
    visit(page, "Agents")
    page.get_by_role("radio", name="Read Search").click()
    page.get_by_label("Chosen contexts").click()
    expect(page.get_by_role("checkbox")).to_have_count(4)
    with page.expect_response(lambda response: "Reading" in (response.request.post_data or "")):
        # Both clicks come before either is saved.
        page.get_by_role("checkbox", name=re.compile("Kitchen|Reading")).evaluate_all("all => all.map(b => b.click())")
    status = agent.call("vault_status")["data"]
    assert (status["mode"], status["contexts"]) == ("read", ["Kitchen", "Reading"])

    page.get_by_role("switch", name="Agent access").click()
    expect(page.locator(".state")).to_contain_text("Agents are off")
    assert agent.call("vault_status")["error"]["code"] == "permission_denied"


def test_the_prompt_and_each_clients_config_can_be_copied(page, served):
    def copied(button):
        page.evaluate("navigator.clipboard.writeText('')")
        button.click()
        while not (text := page.evaluate("navigator.clipboard.readText()")):
            expect(page.locator("#toast")).to_have_text("Copied")
        return text

    visit(page, "Agents")
    assert "context_for_query" in copied(page.get_by_role("button", name="Copy prompt"))
    page.get_by_label("Cursor").click()
    config = json.loads(copied(page.get_by_label("Connect a client").get_by_role("button", name="Copy")))
    assert config["mcpServers"]["brain"]["args"] == ["mcp", "--vault", str(served.box.vault)]


def test_a_folders_permission_is_set_inherited_and_reset(page, served):
    def may_read():
        return served.box.session().call("read_note", {"path": "Projects/Allotment/Compost.md"})["ok"]

    visit(page, "Folders")
    page.get_by_role("switch", name="Read Projects", exact=True).click()
    child = page.get_by_role("row").filter(has_text="Allotment")
    expect(child).to_contain_text("from Projects")
    expect(child.get_by_role("switch", name="Write")).to_be_disabled()
    assert not may_read()

    page.get_by_role("button", name="Read Projects: inherit again").click()
    expect(child).not_to_contain_text("from Projects")
    assert may_read()


def test_a_change_shows_its_diff_and_is_undone_while_an_approval_waits_for_a_terminal(page, served):
    served.write({"Scratch/Tea.md": "Steep for three minutes.\n", "Scratch/Old.md": "Old.\n"})
    agent = served.box.session()
    assert agent.call("edit_note", {"path": "Scratch/Tea.md", "old_text": "three", "new_text": "nine"})["ok"]
    approval = agent.call("delete_note", {"path": "Scratch/Old.md"})["error"]["details"]["approval_id"]

    visit(page, "Changes")
    asking = page.locator(".asking")
    expect(asking).to_contain_text("Scratch/Old.md")
    expect(asking).to_contain_text(f"brain approve {approval}")
    expect(asking.get_by_role("button")).to_have_text(["Copy"])
    page.locator(".change summary", has_text="Edited Scratch/Tea.md").click()
    expect(page.locator(".diff mark")).to_have_text(["three", "nine"])
    page.get_by_role("button", name="Undo this change").click()
    expect(page.locator(".change", has_text="Edited Scratch/Tea.md")).to_contain_text("Undone")
    assert (served.box.vault / "Scratch/Tea.md").read_text() == "Steep for three minutes.\n"


def test_settings_show_the_model_and_problems_and_set_the_password(page, served):
    served.write({"Scratch/Broken.md": "---\ntags: [open\n---\nText.\n"})
    visit(page, "Settings")
    expect(page.get_by_label("Index", exact=True)).to_contain_text("mini")
    expect(page.get_by_label("Notes with problems")).to_contain_text("Scratch/Broken.md")

    page.get_by_label("New password").fill(served.password)
    page.get_by_label("Repeat it").fill(served.password)
    page.get_by_role("button", name="Set password").click()
    expect(page.get_by_role("button", name="Change password")).to_be_visible()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.get_by_label("Password").fill("wrong")
    page.keyboard.press("Enter")
    expect(page.get_by_role("alert")).to_contain_text("not the password")
    page.get_by_label("Password").fill(served.password)
    page.keyboard.press("Enter")

    visit(page, "Agents")
    page.get_by_role("button", name="Create a token").click()
    name, token = page.get_by_text("Authorization: Bearer").inner_text().split(": ")
    assert served.http.get("/api/auth/status", headers={name: token}).json()["authenticated"]


def test_every_page_fits_a_phone_and_the_theme_follows_the_system(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("searchbox").fill("levain")
    page.locator(".hits a:has(.why)", has_text="Sourdough starter").first.click()
    expect(page.locator(".hits")).to_be_hidden()
    page.get_by_role("link", name="Results").click()
    expect(page.get_by_role("article")).to_be_hidden()
    for name, content in zip(
        PAGES, [".hits a", ".copyable", ".folders", ".empty", ".flush > *", ".facts"], strict=True
    ):
        visit(page, name)
        expect(page.locator(content).first).to_be_visible()
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 360, name

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 21)")
    page.get_by_label("Light").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 242)")
