"""What the console says of calls, changes and approvals."""

import os
import re
import subprocess

import pytest
from playwright.sync_api import expect

from brain.access import audit
from tests.web.console.steps import resize, visit

pytestmark = pytest.mark.slow


def row(page, text):
    return page.locator(".change", has=page.locator(".what", has_text=re.compile(f"^{re.escape(text)}")))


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
    edit = row(page, "Replaced “three” with “nine” in Scratch/Tea.md")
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
    expect(page.locator(".change .what").nth(1)).to_have_text("Moved Scratch/Cup.md to Scratch/Mug.md")
    undo = page.locator(".change").first
    undo.locator("summary").click()
    undo.get_by_role("button", name="Undo this change").click()
    expect(edit.get_by_role("button", name="Undo this change")).to_be_visible()
    tea.write_text("Steep for nine minutes, covered.\n")
    expect(edit).to_contain_text("Scratch/Tea.md has been edited since, outside brain")
    expect(edit.locator(".chip")).to_have_count(0)


def test_on_a_phone_a_refused_calls_tool_keeps_to_one_line(page, served):
    served.box.session().call("read_note", {"path": "Journal/Private/Money.md"})
    resize(page, 320)

    visit(page, "Activity")

    tool = page.locator(".calls li", has_text="permission denied").first.locator(".who code")
    assert tool.bounding_box()["height"] < 24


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
    page.reload()
    expect(page.locator(".calls small").first).to_have_text("c7.")
    page.get_by_role("link", name="Changed").click()
    expect(page.locator(".change small")).to_have_text(["c7."])
    page.locator(".change summary").click()
    page.get_by_role("link", name="that later change").click()
    expect(page.locator(".change small")).to_have_text(["c51."])
    page.get_by_label("Filter changes").fill("tally")
    page.get_by_role("button", name="Show older changes").click()
    expect(page.locator(".change")).to_have_count(52)


def test_filtered_rows_stay_live_and_the_filter_outlasts_a_reload(page, served):
    served.write({"Scratch/Tagged.md": "#walrus\n"})
    assert served.box.session().call("rename_tag", {"tag": "walrus", "to": "seal"})["ok"]
    visit(page, "Changes")
    rename = row(page, "Renamed the tag #walrus to #seal in Scratch/Tagged.md")
    expect(rename).to_be_visible()
    page.get_by_label("Filter changes").fill("renamed #seal")
    expect(page.get_by_role("link", name="Show all changes")).to_be_visible()
    rename.locator("summary").click()
    rename.get_by_role("button", name="Undo this change").click()
    expect(rename.locator(".chip")).to_have_text("Undone")
    expect(rename.get_by_role("button")).to_have_count(0)
    page.reload()
    expect(page.get_by_label("Filter changes")).to_have_value("renamed #seal")
    expect(page.locator(".what")).to_contain_text(["Undid: Renamed the tag", "Renamed the tag"])


def test_a_blocked_undo_leads_to_the_change_in_its_way_and_back(page, served):
    served.write({"Scratch/First.md": "One.\n"})
    agent = served.box.session()
    assert agent.call("move_note", {"path": "Scratch/First.md", "to": "Scratch/Second.md"})["ok"]
    assert agent.call("write_note", {"path": "Scratch/First.md", "content": "Two."})["ok"]
    visit(page, "Changes")
    move, write = row(page, "Moved Scratch/First.md"), row(page, "Created Scratch/First.md")
    move.locator("summary").click()
    expect(move.locator(".blocked")).to_have_text(
        "Scratch/First.md has been added since. Undo that later change first: Created Scratch/First.md."
    )
    page.get_by_role("link", name="that later change").click()
    expect(move).to_have_count(0)
    write.locator("summary").click()
    write.get_by_role("button", name="Undo this change").click()
    expect(write.locator(".chip")).to_have_text("Undone")
    page.go_back()
    move.locator("summary").click()
    expect(move.get_by_role("button", name="Undo this change")).to_be_visible()


def test_a_batch_is_one_row_with_its_steps_and_one_undo(page, served):
    paths = [f"Scratch/Page {number}.md" for number in range(22)]
    steps = [{"tool": "write_note", "arguments": {"path": path, "content": "Text."}} for path in paths]
    assert served.box.session().call("apply_changes", {"steps": steps})["ok"]
    visit(page, "Changes")
    batch = row(page, "Made 22 writes in 22 files")
    batch.locator("summary").click()
    expect(batch.locator(".steps li")).to_have_text([f"Created {path}" for path in paths])
    expect(batch.locator(".diff")).to_have_count(20)
    batch.get_by_role("button", name="Show more of its 22 files").click()
    expect(batch.locator(".diff")).to_have_count(22)
    batch.get_by_role("button", name="Undo this change").click()
    expect(batch.locator(".chip")).to_have_text(["Batch", "Undone"])
    assert not (served.box.vault / "Scratch").exists()


def test_a_request_whose_note_is_edited_stops_asking(page, served):
    served.write({"Scratch/Stale.md": "Old.\n"})
    served.box.session().call("delete_note", {"path": "Scratch/Stale.md"})
    visit(page, "Changes")
    expect(page.locator("[data-page=changes] .waiting")).to_contain_text("1")
    served.write({"Scratch/Stale.md": "Worth keeping.\n"})
    expect(page.locator(".lapsed")).to_contain_text("has lapsed, as Scratch/Stale.md has changed since")
    expect(page.locator(".asking")).to_have_count(0)
    expect(page.locator("[data-page=changes] .waiting")).to_be_hidden()
