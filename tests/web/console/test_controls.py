"""What the console says of access, tokens and its own state, and what those controls do."""

import json
import re
from datetime import date

import pytest
from playwright.sync_api import expect

from brain.access import audit
from brain.access.tokens import Token, Tokens
from tests.web.console.steps import resize, visit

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
    served.write({"Scratch/Costs.csv": "item\nwalrus\n"})
    agent = served.box.session()
    assert not agent.call("read_note", {"path": "Scratch/Costs.csv"})["ok"]
    visit(page, "Agents")
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.get_by_role("switch", name="Documents").click()
    assert "walrus" in agent.call("read_note", {"path": "Scratch/Costs.csv"})["data"]["content"]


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


def test_a_new_token_comes_into_view_in_the_place_of_an_earlier_error(page):
    resize(page, 900, 500)
    visit(page, "Agents")
    card = page.get_by_label("Over HTTP")
    page.get_by_label("Who holds it").fill("a/b")
    page.keyboard.press("Enter")
    expect(card.get_by_role("alert")).to_be_in_viewport(ratio=0.99)
    page.get_by_label("Who holds it").fill("laptop")
    page.keyboard.press("Enter")
    expect(card.locator(".secret")).to_be_in_viewport(ratio=0.99)
    expect(page.get_by_text("A token's name has")).to_have_count(0)


def test_a_context_that_is_renamed_is_told_of_and_chosen_again(page, served):
    vault = served.box.vault
    served.write({"Scratch/Note.md": "Text.\n"})
    served.box.access(mode="write", allowedContexts=["Drafts"])  # As if Drafts had been renamed to Scratch.
    Tokens(served.box.places.config).create(Token("laptop", contexts=("Drafts",), vault=str(vault)))
    expect(page.locator(".state")).to_contain_text("Agents see nothing")
    visit(page, "Settings")
    page.get_by_role("alert").filter(has_text="chosen context Drafts is no folder").get_by_role("link").click()
    expect(page.locator(".tokens li")).to_contain_text("There is no folder Drafts")
    page.get_by_role("checkbox", name="Scratch").click()
    page.get_by_role("checkbox", name="Drafts no such folder").click()
    expect(page.get_by_role("checkbox", name="Drafts")).to_have_count(0)
    expect(page.locator(".state")).to_contain_text("Agents may write in 1 context")


def test_the_briefing_is_what_an_agent_gets_under_the_present_rules_and_is_not_logged(page, served):
    served.write({"Scratch/Todo.md": f"- [ ] Feed the walrus 📅 {date.today()}\n"})
    visit(page, "Agents")
    card = page.get_by_label("What an agent is told first")
    expect(card.locator("pre")).to_contain_text("Feed the walrus")
    assert audit.read_log(served.box.places) == []
    assert card.locator("pre").text_content() == served.box.session().call("get_briefing")["data"]["text"]

    card.get_by_label("By the start hook").click()
    expect(card.locator("pre")).not_to_contain_text("walrus")
    expect(card.get_by_role("link", name="Scratch/Todo.md").first).to_be_visible()
    served.box.rules({"Scratch": {"read": False}})
    expect(card.locator("pre")).not_to_contain_text("Scratch")
    page.get_by_role("switch", name="Agent access").click()
    expect(card).to_contain_text("Nothing, as agents are refused")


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
    resize(page, 360)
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
