"""The console in headless Chromium, against a real server."""

import json
import re
import shutil
import socket
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from brain.access.audit import read_log
from tests.attachments.makers import pdf, photo, saved

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
OFFLINE = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *("--disable-background-networking", "--disable-component-update"),
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PAGES = ["Search", "Agents", "Folders", "Activity", "Changes", "Settings"]
pytestmark = [pytest.mark.skipif(not CHROMIUM, reason="Chromium is not on PATH"), pytest.mark.slow]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM, args=OFFLINE)


@pytest.fixture
def page(browser, served):
    """Signed in by the link. No script may fail, break the policy or load anything from elsewhere."""
    faults = []
    with browser.new_context(base_url=served.url, permissions=["clipboard-read", "clipboard-write"]) as context:
        page = context.new_page()
        page.on("pageerror", lambda error: faults.append(str(error)))
        page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
        page.on("request", lambda request: request.url.startswith((served.url, "data:")) or faults.append(request.url))
        page.goto(served.link())
        expect(page.get_by_role("searchbox")).to_be_focused()
        yield page
    assert faults == []


def visit(page, name):
    page.get_by_role("navigation").get_by_role("link", name=name).click()


def open_note(page, path):
    page.goto(f"/#/search?{urlencode({'note': path})}")
    return page.get_by_role("article")


def test_a_half_typed_word_finds_its_note_which_opens_with_its_links(page):
    page.keyboard.type("lukew")
    first, note = page.locator(".hits a").first, page.get_by_role("article")
    expect(first.locator("mark")).to_have_text("lukewarm")
    expect(first.locator(".chip")).to_contain_text("Words")
    expect(page.locator(".summary")).to_contain_text("searching for lukewarm")
    expect(note.locator("header h2")).to_have_text("Sourdough starter")
    expect(note.locator(".passage mark")).to_have_text("lukewarm")
    expect(note.get_by_label("Backlinks")).to_contain_text("Going away")
    expect(note.get_by_label("Related")).to_contain_text("Country loaf")

    note.get_by_role("link", name="thin, crisp biscuits for cheese").click()
    expect(note.locator("header h2")).to_have_text("Discard crackers")
    page.go_back()
    expect(note.locator("header h2")).to_have_text("Sourdough starter")

    page.get_by_role("searchbox").fill("mollusc damage to vegetables ")
    expect(first).to_contain_text("Slugs and snails")
    expect(first.locator(".chip")).to_have_text("Meaning")


def test_the_keyboard_alone_searches_and_reads(page):
    visit(page, "Settings")
    expect(page.get_by_role("heading", name="Settings")).to_be_visible()
    page.keyboard.press("/")
    expect(page.get_by_role("searchbox")).to_be_focused()
    page.keyboard.type("watering")
    page.keyboard.press("Enter")
    note = page.get_by_role("article")
    expect(note).to_be_focused()
    expect(note.locator("header h2")).to_have_text("Watering")

    page.keyboard.press("/")
    page.keyboard.press("ArrowDown")
    expect(note.locator("header h2")).to_have_text(page.locator(".hits strong").nth(1).inner_text())


def test_the_agents_view_hides_what_they_may_not_read_and_is_not_logged(page, served):
    page.keyboard.type("mortga")
    page.locator(".hits a", has_text="Money").click()
    expect(page.get_by_role("article")).to_contain_text("emergency fund")

    page.get_by_label("As an agent").check()
    expect(page.get_by_role("article")).to_contain_text("Hidden from agents")
    expect(page.locator(".finder")).not_to_contain_text("mortgage")
    assert read_log(served.box.places) == []


def test_notes_names_and_logged_queries_stay_text(page, served):
    with socket.create_server(("127.0.0.1", 0)) as elsewhere:
        remote = f"http://127.0.0.1:{elsewhere.getsockname()[1]}/pixel.png"
        markup, path = "<img src=x onerror=alert(1)>", "Scratch/&lt;b&gt; 100% #1 & 'co'.md"
        body = (
            f'---\ntitle: "{markup}"\n---\n<script>alert(2)</script>\n\n[go](javascript:alert(3)) ![pixel]({remote})\n'
        )
        agent = served.box.session()
        assert agent.call("write_note", {"path": "Scratch/Written.md", "content": body}, caller=markup)["ok"]
        agent.call("search_notes", {"query": markup})
        served.write({path: body})

        note = open_note(page, path)
        expect(note.locator("header h2")).to_have_text(markup)
        expect(note).to_contain_text(path)
        expect(note).to_contain_text("<script>alert(2)</script>")
        assert [link.get_attribute("href") for link in note.locator(".prose a").all()] == [remote]
        expect(page.locator("main img, main script")).to_have_count(0)
        visit(page, "Activity")
        expect(page.locator(".calls li").first).to_contain_text(markup)
        visit(page, "Changes")
        page.locator(".change summary").first.click()
        expect(page.locator(".diff")).to_contain_text(markup)
        expect(page.locator("main img, main script")).to_have_count(0)

        elsewhere.setblocking(False)
        with pytest.raises(BlockingIOError):
            elsewhere.accept()


def test_an_open_note_catches_up_when_the_window_is_entered_again(page, served):
    served.write({"Scratch/Draft.md": "First words.\n"})
    note = open_note(page, "Scratch/Draft.md")
    expect(note).to_contain_text("First words.")
    served.write({"Scratch/Draft.md": "Second thoughts.\n"})
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(note).to_contain_text("Second thoughts.")


def test_a_long_note_is_shown_to_its_end(page, served):
    served.write({"Scratch/Long.md": f"```\n{'.' * 99}\n```\n\n" * 4000 + "The last line.\n"})
    note = open_note(page, "Scratch/Long.md")
    note.locator("button.rest").click()
    expect(note.locator(".prose > :last-child")).to_contain_text("The last line.")


def test_pictures_and_the_pages_of_a_pdf_are_shown(page, served):
    files = {"Scratch/view.png": saved(photo()), "Scratch/lease.pdf": pdf("Rent is due monthly", "Pets are welcome")}
    served.write(files | {"Scratch/Flat.md": "![[view.png]]\n\nSee [[lease.pdf]].\n"})
    note = open_note(page, "Scratch/Flat.md")
    expect(note.locator("img")).to_have_js_property("naturalWidth", 320)
    note.locator(".prose").get_by_role("link", name="lease.pdf").click()
    note.get_by_role("link", name="Next").click()
    expect(note).to_contain_text("Pets are welcome")
    expect(note.get_by_label("Backlinks")).to_contain_text("Flat")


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
