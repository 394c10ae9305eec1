"""What the console says of access and changes, and what its controls do."""

import json
import os
import re
import shutil
import subprocess

import pytest
from playwright.sync_api import expect

from brain.access import audit
from brain.access.tokens import Token, Tokens
from tests.web.console.steps import visit

pytestmark = pytest.mark.slow
PAGES = ["Search", "Agents", "Folders", "Activity", "Changes", "Settings"]


def test_access_mode_and_contexts_hold_from_the_agents_next_call(page, served):
    agent = served.box.session()
    visit(page, "Agents")
    page.get_by_role("radio", name="Read Search").click()
    page.get_by_label("Chosen contexts").click()
    expect(page.get_by_role("checkbox")).to_have_count(4)
    # Both clicks come before either is saved.
    page.get_by_role("checkbox", name=re.compile("Kitchen|Reading")).evaluate_all("all => all.map(b => b.click())")
    expect(page.locator(".state")).to_contain_text("Agents may read in 2 contexts")
    status = agent.call("vault_status")["data"]
    assert (status["mode"], status["contexts"]) == ("read", ["Kitchen", "Reading"])

    page.get_by_label("The whole vault").click()
    expect(page.get_by_role("checkbox")).to_have_count(0)
    page.get_by_label("Chosen contexts").click()
    expect(page.get_by_role("checkbox", checked=True)).to_have_count(2)
    visit(page, "Folders")
    expect(page.get_by_role("row").filter(has_text="Projects")).to_contain_text("Hidden: not a chosen context")
    expect(page.get_by_role("switch", name="Read Kitchen", exact=True)).to_be_checked()

    visit(page, "Agents")
    page.get_by_role("switch", name="Agent access").click()
    expect(page.locator(".state")).to_contain_text("Agents are off")
    assert agent.call("vault_status")["error"]["code"] == "permission_denied"


def test_a_switch_opens_documents_to_agents(page, served):
    (served.box.vault / "Costs.csv").write_text("item\nwalrus\n", encoding="utf-8")
    agent = served.box.session()
    assert not agent.call("read_note", {"path": "Costs.csv"})["ok"]
    visit(page, "Agents")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_role("switch", name="Documents").click()
    assert "walrus" in agent.call("read_note", {"path": "Costs.csv"})["data"]["content"]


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
    assert config["mcpServers"]["brain"]["args"] == ["mcp", "--vault", str(served.box.vault), "--replies", "text"]


def test_hiding_a_parent_hides_its_children_or_names_those_that_stay_open(page, served):
    def may_read():
        return served.box.session().call("read_note", {"path": "Projects/Allotment/Compost.md"})["ok"]

    visit(page, "Folders")
    parent, child = (page.get_by_role("switch", name=f"Read Projects{end}", exact=True) for end in ("", "/Allotment"))
    row = page.get_by_role("row").filter(has=child)
    child.click()
    expect(row).to_contain_text("set here")
    child.click()
    expect(row).not_to_contain_text("set here")
    parent.click()
    expect(row).to_contain_text("from Projects")
    expect(row.get_by_role("switch", name="Write")).to_be_disabled()
    assert not may_read()

    child.click()
    expect(page.locator(".exceptions")).to_contain_text("Agents may still read Projects/Allotment.")
    assert may_read()
    page.get_by_role("button", name="Hide these too").click()
    expect(row).to_contain_text("from Projects")
    page.get_by_role("button", name="Read Projects: inherit again").click()
    expect(row).not_to_contain_text("from Projects")
    assert may_read()


def test_a_withheld_folder_and_a_rule_with_no_folder_are_settled(page, served):
    def rules():
        return json.loads((served.box.vault / ".brain/folder-meta.json").read_text())["mcp"]

    served.box.rules({"Scratch/Old": {"read": False}, "Gone": {"write": False}})
    served.write({"Scratch/Old/Diary.md": "What the doctor said about my knee on Tuesday, and what it will cost.\n"})
    visit(page, "Folders")
    expect(page.get_by_role("switch", name="Read Scratch/Old")).not_to_be_checked()
    shutil.copytree(served.box.vault / "Scratch/Old", served.box.vault / "Scratch/New")
    matters = page.locator(".matter")
    matters.filter(has_text="Scratch/New holds notes from Scratch/Old").get_by_role("button", name="Keep it so").click()
    expect(matters.filter(has_text="Scratch/New holds")).to_have_count(0)
    shutil.rmtree(served.box.vault / "Scratch/Old")
    matters.filter(has_text="for Scratch/Old").get_by_role("button", name="Remove the rule").click()
    page.get_by_label("Folder for the rule of Gone").fill("Kitchen")
    matters.filter(has_text="Gone").get_by_role("button", name="Move the rule", exact=True).click()
    expect(matters).to_have_count(0)
    assert rules() == {"Scratch/New": {"read": False}, "Kitchen": {"write": False}}


def test_an_approvals_command_works_as_pasted(page, served, tmp_path):
    served.write({"Scratch/Old.md": "Old.\n"})
    served.box.session().call("delete_note", {"path": "Scratch/Old.md"})
    visit(page, "Changes")
    asking = page.locator(".asking", has_text="Scratch/Old.md")
    expect(asking.get_by_role("button")).to_have_text(["Copy"])
    approve, reject = asking.locator(".copyable pre").all_text_contents()
    assert approve == reject.replace(" reject ", " approve ")
    bare = {"PATH": os.defpath, "HOME": str(tmp_path), "PYTHONPATH": os.environ.get("PYTHONPATH", "")}
    subprocess.run(reject, shell=True, env=bare, cwd=tmp_path, check=True)
    expect(asking).to_have_count(0)


def test_undone_follows_the_history_and_an_open_diff_stays_put(page, served):
    tea, agent = served.box.vault / "Scratch/Tea.md", served.box.session()
    served.write({"Scratch/Tea.md": "Steep for three minutes.\n", "Scratch/Cup.md": "Blue.\n"})
    assert agent.call("edit_note", {"path": "Scratch/Tea.md", "old_text": "three", "new_text": "nine"})["ok"]
    visit(page, "Changes")
    edit = page.locator(".change", has=page.locator("summary", has_text="Edited Scratch/Tea.md"))
    edit.locator("summary").click()
    expect(edit.locator(".diff mark")).to_have_text(["three", "nine"])
    box = edit.locator(".diff").bounding_box()
    assert agent.call("move_note", {"path": "Scratch/Cup.md", "to": "Scratch/Mug.md"})["ok"]
    expect(page.get_by_role("button", name="Show 1 newer change")).to_be_visible()
    assert edit.locator(".diff").bounding_box() == box

    undos = []
    page.on("request", lambda request: request.url.endswith("/api/undo") and undos.append(request))
    edit.get_by_role("button", name="Undo this change").dblclick()
    expect(edit.locator(".chip")).to_have_text("Undone")
    assert tea.read_text() == "Steep for three minutes.\n" and len(undos) == 1
    expect(page.locator(".change .what").nth(1)).to_have_text("Moved Scratch/Cup.md → Scratch/Mug.md")
    undo = page.locator(".change").first
    undo.locator("summary").click()
    undo.get_by_role("button", name="Undo this change").click()
    expect(edit.get_by_role("button", name="Undo this change")).to_be_visible()
    tea.write_text("Steep for nine minutes, covered.\n")
    expect(edit).to_contain_text("Scratch/Tea.md has been edited, moved or deleted since, outside brain")
    expect(edit.locator(".chip")).to_have_count(0)


def test_activity_and_changes_page_and_filter(page, served):
    served.write({"Scratch/Tally.md": "Counted:\n"})
    agent, places = served.box.session(), served.box.places
    agent.call("read_note", {"path": "Journal/Private/Money.md"})
    for number in range(52):
        assert agent.call("append_note", {"path": "Scratch/Tally.md", "content": f"{number}"}, caller=f"c{number}.")[
            "ok"
        ]
    for _ in range(305):
        audit.record(places, "vault_status", {}, {"ok": True}, vault="/another")

    visit(page, "Activity")
    page.get_by_role("button", name="Show older calls").click()
    expect(page.locator(".calls li")).to_have_count(53)
    page.get_by_label("Filter calls").fill("denied")
    expect(page.locator(".calls code")).to_have_text(["read_note"])
    page.get_by_label("Filter calls").fill("append c7.")
    expect(page.locator(".calls small").first).to_have_text("c7.")
    page.get_by_role("link", name="Changed").click()
    expect(page.locator(".change small")).to_have_text(["c7."])
    page.locator(".change summary").click()
    page.get_by_role("link", name="that later change").click()
    expect(page.locator(".change small")).to_have_text(["c51."])
    page.get_by_label("Filter changes").fill("tally")
    page.get_by_role("button", name="Show older changes").click()
    expect(page.locator(".change")).to_have_count(52)


def test_tokens_and_grants_are_made_listed_and_revoked(page, served):
    def status(header):
        return served.http.post("/mcp", headers=dict([header.split(": ")]), json={}).status_code

    tokens = Tokens(served.box.places.config)
    tokens.grant(Token("Some App", contexts=("Kitchen",), vault=str(served.box.vault), client_id="app"))
    visit(page, "Agents")
    page.get_by_role("radio", name="Add Also").click()
    expect(page.get_by_label("May at most").locator("option:enabled")).to_have_text(["Read", "Add"])
    page.get_by_label("Who holds it").fill("laptop")
    page.get_by_role("button", name="Create a token").click()
    header = page.get_by_text("Authorization: Bearer").inner_text()
    expect(page.locator(".tokens li")).to_contain_text(
        ["some-app OAuthAt most write in Kitchen", "laptop At most read"]
    )
    assert status(header) != 401
    for name in ("laptop", "some-app"):
        page.get_by_role("button", name=f"Revoke {name}").click()
    expect(page.locator(".tokens li")).to_have_count(0)
    assert status(header) == 401


def test_settings_show_the_model_and_problems_and_set_the_password(page, served):
    broken = {"Broken.md": "---\ntags: [open\n---\nText.\n", "Open.md": "---\ntags: a\n--\nText.\n", "Empty.pdf": b""}
    served.write({f"Scratch/{name}": content for name, content in broken.items()})
    visit(page, "Settings")
    expect(page.get_by_label("Index", exact=True)).to_contain_text("mini")
    expect(page.get_by_label("Notes with problems").get_by_role("link")).to_contain_text(sorted(broken))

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
    page.get_by_role("link", name="Scratch/Broken.md").click()
    expect(page.get_by_role("article").get_by_role("alert")).to_contain_text("YAML is broken")
    expect(page.get_by_role("article")).to_contain_text("tags: [open")

    # The login ends, as it does at a restart.
    served.set_password("another password")
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()
    page.goto(served.link())
    expect(page).to_have_title("Broken · brain")


def test_every_page_fits_a_phone_and_the_theme_follows_the_system(page):
    page.set_viewport_size({"width": 360, "height": 700})
    page.get_by_role("searchbox").fill("levain")
    page.locator(".hits a:has(.why)", has_text="Sourdough starter").first.click()
    expect(page.locator(".hits")).to_be_hidden()
    page.get_by_role("link", name="Results").click()
    expect(page.get_by_role("article")).to_be_hidden()
    for name, content in zip(PAGES, [".hits a", ".copyable", ".folders", ".empty", ".end > *", ".facts"], strict=True):
        visit(page, name)
        expect(page.locator(content).first).to_be_visible()
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 360, name

    page.emulate_media(color_scheme="dark")
    expect(page.locator("body")).to_have_css("background-color", "rgb(19, 21, 21)")
    page.get_by_label("Light").click()
    expect(page.locator("body")).to_have_css("background-color", "rgb(246, 245, 242)")
