"""What the console says of folders, and what its switches do."""

import json
import shutil

import pytest
from playwright.sync_api import expect

from brain.access.folders import rules_file
from tests.web.console.steps import visit

pytestmark = pytest.mark.slow


def rules(served):
    return json.loads(rules_file(served.box.vault).read_text())["mcp"]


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
    page.keyboard.press("Enter")
    expect(matters).to_have_count(0)
    assert rules(served) == {"Scratch/New": {"read": False}, "Kitchen": {"write": False}}


def test_a_rename_is_settled_in_one_click_and_its_new_name_is_offered_to_the_rules_below(page, served):
    served.box.rules({"Scratch/Work": {"read": False}, "Scratch/Work/Talks": {"read": True}})
    served.write(
        {
            "Scratch/Work/Pay.md": "The salary that was agreed with the board in June.\n",
            "Scratch/Work/Review.md": "What my manager said about the year that has gone by.\n",
            "Scratch/Work/Talks/Slides.md": "A talk that anyone may read.\n",
        }
    )
    visit(page, "Folders")
    expect(page.get_by_role("switch", name="Read Scratch/Work", exact=True)).not_to_be_checked()
    (served.box.vault / "Scratch/Work").rename(served.box.vault / "Scratch/Job")
    visit(page, "Settings")
    told = page.get_by_role("alert").filter(has_text="Scratch/Work was renamed to Scratch/Job, which has its rule")
    expect(told).not_to_contain_text("perms")
    told.get_by_role("link", name="Open Folders").click()

    matters = page.locator(".matter")
    matters.filter(has_text="to Scratch/Job, which has its rule").get_by_role("button").click()
    matters.filter(has_text="to Scratch/Job/Talks").get_by_role("button", name="Move the rule there").click()
    expect(matters).to_have_count(0)
    assert rules(served) == {"Scratch/Job": {"read": False}, "Scratch/Job/Talks": {"read": True}}
    assert not any("Scratch/Work" in notice for notice in served.box.session().ask("status")["notices"])

    page.get_by_role("switch", name="Read Scratch/Job", exact=True).click()
    expect(page.get_by_role("switch", name="Write Scratch/Job", exact=True)).to_be_enabled()
    assert served.box.session().call("read_note", {"path": "Scratch/Job/Pay.md"})["ok"]


def test_damaged_rules_and_a_server_that_is_away_are_told_as_they_are(page, served):
    visit(page, "Folders")
    expect(page.get_by_role("switch").first).to_be_visible()
    rules_file(served.box.vault).write_text("{")
    expect(page.get_by_role("alert")).to_contain_text("Agents can read nothing")
    expect(page.locator(".state")).to_contain_text("Agents see nothing")
    expect(page.locator(".matter, [role=switch]")).to_have_count(0)

    page.route("**/api/**", lambda route: route.abort())
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer")
    expect(page.locator(".empty, .folders")).to_have_count(0)
