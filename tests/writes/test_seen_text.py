"""Only text that a connection has seen is replaced, and emptying a note counts as deleting it."""

from contextlib import ExitStack

import pytest

from brain.base import seen
from brain.client.control import Control
from brain.client.link import Link
from brain.client.vaults.vaults import Vaults
from tests.inprocess import beside, engine_thread

PLAN = "Intro.\n\n## Status\nOld.\n\n### Risks\nFrost.\n\n## Costs\nLow.\n\n### Seeds\nTen.\n"
LONG = "".join(f"Line {number} of a long note.\n" for number in range(3000))
STATUS = {"path": "Plan.md", "heading": "Status", "new_text": "New."}


@pytest.fixture
def agent(box):
    box.write({"Plan.md": PLAN, "Twin.md": PLAN, "Long.md": LONG})
    return box.agent("write")


def replaces(served, path="Plan.md", **more):
    """Whether the note could be written over. The only other outcome is a conflict."""
    reply = served.call("write_note", {"path": path, "content": "Anew.\n", **more})
    assert reply["ok"] or reply["error"]["code"] == "conflict", reply
    return reply["ok"]


def test_a_note_is_replaced_only_as_it_was_last_read(box, agent):
    assert "read_note" in agent.refused("conflict", "write_note", path="Plan.md", content="x")["message"]
    agent.refused("conflict", "write_note", path="Plan.md", content="x", base_revision=" ")
    agent.data("read_note", path="Plan.md")
    agent.refused("conflict", "write_note", path="Twin.md", content="x")
    box.write({"Plan.md": f"{PLAN}The owner's line.\n"})
    agent.refused("conflict", "write_note", path="Plan.md", content="x")
    assert "owner's" in agent.data("read_note", path="Plan.md")["content"]
    agent.data("write_note", path="Plan.md", content="x")
    agent.data("write_note", path="Plan.md", content="y")


def test_a_write_that_loses_no_text_needs_no_read(box, agent):
    box.write({"Untitled.md": "\n"})
    agent.data("write_note", path="Untitled.md", content="x")
    assert agent.data("write_note", path="Plan.md", content=PLAN)["changed"] is False


@pytest.mark.parametrize("read_first", [True, False])
def test_its_own_changes_neither_add_to_what_a_connection_has_seen_nor_take_from_it(box, agent, read_first):
    box.write({"Plan.md": f"{PLAN}[[Twin]] #old\n"})
    if read_first:
        agent.data("read_note", path="Plan.md")
    agent.data("append_note", path="Plan.md", content="More.")
    agent.data("edit_note", path="Plan.md", old_text="Intro", new_text="Opening")
    agent.data("undo_change", change_id=agent.data("update_properties", path="Plan.md", set={"a": 1})["change_id"])
    agent.data("rename_tag", tag="old", to="new")
    agent.data("move_note", path="Twin.md", to="Other.md")
    agent.data("move_note", path="Plan.md", to="Work/Plan.md")
    assert agent.call("write_note", path="Work/Plan.md", content="x")["ok"] == read_first


def test_an_own_edit_does_not_cover_a_save_that_came_before_it(box, agent):
    agent.data("read_note", path="Plan.md")
    box.write({"Plan.md": f"{PLAN}The owner's line.\n"})
    agent.data("append_note", path="Plan.md", content="More.")
    agent.refused("conflict", "write_note", path="Plan.md", content="x")


def test_text_from_a_template_or_an_undo_has_not_been_seen(box, agent):
    agent.data("write_note", path="New.md", template="Twin.md")
    agent.refused("conflict", "write_note", path="New.md", content="x")
    revision = agent.data("read_note", path="Plan.md", line_end=1)["revision"].removesuffix("-part")
    change = agent.data("write_note", path="Plan.md", content="x", base_revision=revision)
    agent.data("undo_change", change_id=change["change_id"])
    agent.refused("conflict", "write_note", path="Plan.md", content="x")


@pytest.mark.parametrize("asked", [{"path": "Long.md"}, {"paths": ["Long.md", "Plan.md"]}])
def test_a_long_note_is_seen_with_its_last_page_which_has_the_full_revision(agent, asked):
    reply = agent.call("read_note", **asked)
    while reply["page"]["has_more"]:
        assert reply["data"].get("notes", [reply["data"]])[0]["revision"].endswith("-part")
        agent.refused("conflict", "write_note", path="Long.md", content="x")
        agent.refused("conflict", "write_note", path="Plan.md", content="x")
        reply = agent.call("read_note", **asked, cursor=reply["page"]["next_cursor"])
    last = reply["data"].get("notes", [reply["data"]])[0]
    assert last["revision"] == agent.data("write_note", path="Long.md", content=LONG)["revision"]


def test_lines_count_once_they_add_up_to_the_note(agent):
    agent.data("read_note", path="Plan.md", line_end=3)
    agent.data("read_note", path="Plan.md", line_start=5)
    agent.refused("conflict", "write_note", path="Plan.md", content="x")
    agent.data("read_note", path="Plan.md", line_start=4)
    agent.data("write_note", path="Plan.md", content="x")


@pytest.mark.parametrize(("tools", "tool"), [("pages", "get_page"), ("research", "fetch")])
def test_the_other_tools_that_give_a_whole_note_count(box, agent, tools, tool):
    box.agent(tools=tools).data(tool, id="Plan.md")
    agent.data("write_note", path="Plan.md", content="x")


@pytest.mark.parametrize("part", [{}, {"heading": "Status"}, {"line_start": 2, "line_end": 9}])
def test_a_section_with_subsections_is_replaced_once_it_was_read_whatever_else_is_saved(box, agent, part):
    agent.data("read_note", path="Plan.md", heading="Risks")
    assert "old_text" in agent.refused("conflict", "edit_note", **STATUS, dry_run=True)["message"]
    agent.data("read_note", path="Plan.md", **part)
    agent.data("append_note", path="Plan.md", heading="Risks", content="Slugs.")
    box.write({"Plan.md": (box.vault / "Plan.md").read_text().replace("Ten.", "Twelve.")})
    agent.refused("conflict", "edit_note", **STATUS | {"heading": "Costs"})
    agent.data("edit_note", **STATUS)
    assert (box.vault / "Plan.md").read_text() == "Intro.\n\n## Status\nNew.\n\n## Costs\nLow.\n\n### Seeds\nTwelve.\n"


def test_a_section_needs_no_read_without_subsections_with_a_revision_or_if_it_is_ones_own(agent):
    for body in ("Mine.\n\n#### Late\nMay.", "None."):
        revision = agent.data("edit_note", path="Plan.md", heading="Risks", new_text=body)["revision"]
    agent.refused("conflict", "edit_note", **STATUS)
    agent.data("edit_note", **STATUS, base_revision=revision)
    agent.refused("conflict", "write_note", path="Plan.md", content="x")


def test_a_section_that_takes_in_an_unread_one_is_not_seen(agent):
    agent.data("read_note", path="Plan.md", heading="Status")
    agent.data("edit_note", path="Plan.md", old_text="## Costs", new_text="### Costs")
    agent.refused("conflict", "edit_note", **STATUS)


@pytest.mark.parametrize("nothing", ["", " \n\t\n", "\u200b\ufeff\u00a0"])
@pytest.mark.parametrize("tool", ["write_note", "edit_note"])
def test_emptying_a_note_needs_the_approval_of_a_delete(box, agent, approved, tool, nothing):
    call = {"content": nothing} if tool == "write_note" else {"old_text": PLAN, "new_text": nothing}
    call["path"] = "Plan.md"
    agent.data("read_note", path="Plan.md")
    ticket = agent.data("approval_request", tool=tool, arguments=call)["approval_id"]
    refusal = agent.refused("approval_required", tool, **call)
    assert "Emptying" in refusal["message"] and refusal["details"]["approval_id"] == ticket
    change = agent.data(tool, **approved(agent, tool, **call))
    assert "Intro" not in (box.vault / "Plan.md").read_text(encoding="utf-8")
    undo = agent.data("undo_change", change_id=change["change_id"])
    agent.refused("permission_denied", "undo_change", change_id=undo["change_id"])


def test_other_writes_need_no_approval_and_asking_for_one_writes_nothing(box, agent):
    call = {"path": "New.md", "content": ""}
    agent.refused("invalid_request", "approval_request", tool="write_note", arguments=call)
    assert not (box.vault / "New.md").exists()
    agent.data("write_note", **call)
    agent.data("undo_change", change_id=agent.data("append_note", path="New.md", content="x")["change_id"])


def test_emptying_is_free_where_deleting_is(agent, guard):
    guard()
    agent.data("edit_note", path="Plan.md", old_text=PLAN, new_text="")


def test_a_connection_forgets_what_it_read_longest_ago(box, monkeypatch):
    monkeypatch.setattr(seen, "MOST_HASHES", 2)
    box.write({f"{name}.md": name for name in "abc"})
    for name in "abc":
        box.agent().data("read_note", path=f"{name}.md")
    assert [box.agent("write").call("write_note", path=f"{name}.md", content="x")["ok"] for name in "ac"] == [
        False,
        True,
    ]


def test_a_resource_counts_for_its_own_session_and_a_cancelled_read_for_none(box, agent, monkeypatch):
    with engine_thread(box):
        reader, other = box.session("write"), box.session("write")
        reader.resource("vault://note", {"path": "Plan.md"})
        with monkeypatch.context() as patch:
            control, real = Control(), Link.exchange
            other.tools()
            patch.setattr(Link, "exchange", lambda *arguments: (real(*arguments), control.cancel())[0])
            assert other.call_with_images("read_note", {"path": "Plan.md"}, control=control)[0]["ok"]
        assert not replaces(other)
        assert replaces(reader)


def test_of_several_vaults_only_the_replies_that_reach_the_caller_count(box, agent):
    with ExitStack() as stack:
        home = beside(box, "Home", stack)
        home.write({"Plan.md": PLAN, "Soup.md": PLAN, "Tea.md": "Green.\n"})
        stack.enter_context(engine_thread(box))
        stack.enter_context(engine_thread(home))
        both = Vaults([box.session("write"), home.session("write")])
        assert both.call("read_note", {"path": "Plan.md"})["error"]["code"] == "ambiguous_target"
        assert both.call("read_note", {"path": "Plan.md", "vault": "vault"})["ok"]
        assert both.call("read_note", {"path": "Soup.md", "heading": "Risks"})["ok"]
        assert not replaces(both, vault="Home") and not replaces(both, "Soup.md", vault="Home")
        assert both.call("read_note", {"paths": ["Twin.md", "Tea.md"]})["ok"]
        both.resource("vault://note", {"path": "Soup.md"})
        assert replaces(both, "Tea.md", vault="Home") and replaces(both, "Soup.md", vault="Home")
        assert replaces(both, vault="vault") and replaces(both, "Twin.md", vault="vault")


@pytest.mark.slow
def test_what_was_seen_outlasts_the_engine_and_a_lost_reply(box, monkeypatch):
    box.write({"Plan.md": PLAN})
    session, real, lost = box.session("write"), Link.exchange, []
    assert session.call("read_note", {"path": "Plan.md"})["ok"]

    def lose_the_first_reply(*arguments):
        reply = real(*arguments)
        if lost:
            return reply
        lost.append(reply)
        session.link.stop()
        raise EOFError

    monkeypatch.setattr(Link, "exchange", lose_the_first_reply)
    assert session.call("append_note", {"path": "Plan.md", "content": "More."})["data"] == lost[0]["data"]
    assert replaces(session)


@pytest.mark.slow
@pytest.mark.anyio
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_stdio_is_one_connection_in_either_protocol(box, mode):
    box.write({"Plan.md": PLAN})
    async with box.client("--mode", "write", mode=mode) as client:
        call = {"path": "Plan.md", "content": "x"}
        assert (await client.call_tool("write_note", call)).is_error
        read = await client.call_tool("read_note", {"path": "Plan.md"})
        assert "gains" not in read.structured_content
        assert not (await client.call_tool("write_note", call)).is_error
