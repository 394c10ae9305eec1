"""What the server makes of MCP beyond calls: announcements, titles, progress, cancellation, prompts and completion."""

import json
import threading

import anyio
import pytest
from mcp import Client, types
from mcp.shared.exceptions import MCPError

from brain.access.audit import read_log
from brain.base.skills import shipped
from brain.features import all_tools
from brain.framework import gate
from brain.mcp import announce, calls
from brain.mcp.server import build
from tests.inprocess import engine_thread

pytestmark = pytest.mark.anyio
generations = pytest.mark.parametrize("mode", ["legacy", "auto"])


@pytest.fixture
def engine(box):
    box.write(
        {"Work/Plan.md": "# Plan\n\nThe budget.\n", "Work/Big plans.md": "More.\n", "Hidden/Plan B.md": "zebra\n"}
    )
    box.rules({"Hidden": {"read": False}})
    box.access(mode="write")
    with engine_thread(box) as serving:
        yield serving


async def until(holds):
    with anyio.fail_after(60):
        while not holds():
            await anyio.sleep(0.02)


async def test_a_changed_mode_is_announced_after_a_handshake(box, engine, monkeypatch):
    monkeypatch.setattr(announce, "CHECK_SECONDS", 0.02)
    heard = []

    async def hear(message):
        heard.append(message)

    async with Client(build(box.session()), mode="legacy", message_handler=hear) as client:
        assert client.server_capabilities.tools.list_changed
        assert "write_note" in [tool.name for tool in (await client.list_tools()).tools]
        await anyio.sleep(0.1)
        assert heard == []
        box.access(mode="read")
        await until(lambda: heard)
        assert isinstance(heard[0], types.ToolListChangedNotification)
        assert "write_note" not in [tool.name for tool in (await client.list_tools()).tools]


async def test_a_changed_mode_is_announced_to_a_listener(box, engine, monkeypatch):
    monkeypatch.setattr(announce, "CHECK_SECONDS", 0.02)
    async with Client(build(box.session())) as client, client.listen(tools_list_changed=True) as events:
        box.access(mode="read")
        with anyio.fail_after(60):
            assert type(await anext(aiter(events))).__name__ == "ToolsListChanged"


def listed_names(box):
    return {tool["name"] for tool in gate.list_tools(box.engine().services, box.grant())["data"]["tools"]}


def test_tools_have_titles_and_those_that_can_only_fail_are_not_listed_but_say_why(box):
    box.write({"Work/Plan.md": "- [ ] budget\n"})
    box.access(mode="write", allowedContexts=["Work"])
    listed = gate.list_tools(box.engine().services, box.grant())["data"]["tools"]
    assert all(tool["title"] for tool in listed) and listed[0]["title"] == "Search notes"

    unlisted = {tool.name for tool in box.engine().services.offered(box.grant())} - listed_names(box)
    by_meaning = {"similar_notes", "find_similar_tasks", "semantic_outline", "weekly_digest"}
    assert unlisted == by_meaning | {"create_context"}
    for name in by_meaning:
        schema = all_tools()[name].listing["inputSchema"]
        names = schema.get("required", ["query"] if name == "similar_notes" else [])
        box.agent().refused("capability_unavailable", name, **dict.fromkeys(names, "Work/Plan.md"))
    box.agent().refused("permission_denied", "create_context", name="Fresh")


async def test_a_model_that_the_settings_name_is_announced_and_brings_its_tools(box, monkeypatch):
    monkeypatch.setattr(announce, "CHECK_SECONDS", 0.02)
    monkeypatch.delenv("BRAIN_MODEL")
    box.access(mode="read")
    box.places.settings_file.write_text('model = "none"\n')
    with engine_thread(box, model=""):
        async with Client(build(box.session())) as client, client.listen(tools_list_changed=True) as events:
            assert "similar_notes" not in listed_names(box)
            box.places.settings_file.write_text('model = "mini"\n')
            with anyio.fail_after(60):
                assert type(await anext(aiter(events))).__name__ == "ToolsListChanged"
            assert "similar_notes" in listed_names(box)


@generations
async def test_a_call_that_waits_reports_why_and_then_runs(box, engine, monkeypatch, mode):
    monkeypatch.setattr(calls, "PROGRESS_SECONDS", 0.05)
    reports = []

    async def report(progress, total, message):
        reports.append((progress, message))

    async with Client(build(box.session()), mode=mode) as client, anyio.create_task_group() as tasks:
        with box.engine().services.history.write_lock():
            note = {"path": "Work/New.md", "content": "Text"}
            tasks.start_soon(lambda: client.call_tool("write_note", note, progress_callback=report))
            await until(lambda: reports and "Waiting for another change" in reports[-1][1])
    assert [done for done, _ in reports] == sorted({done for done, _ in reports})
    assert (box.vault / "Work/New.md").read_text() == "Text"


async def test_a_wait_for_an_operation_reports_its_progress_and_can_be_cancelled(box, engine, monkeypatch):
    monkeypatch.setattr(calls, "PROGRESS_SECONDS", 0.05)
    finish, reports = threading.Event(), []

    def work(run):
        run.progress = {"done": 3, "total": 8}
        return {"finished": finish.wait(60)}

    async def report(progress, total, message):
        reports.append(message)

    operations = box.engine().services.operations
    waited = {"operation_id": operations.start("enrich_file", {}, work).id, "wait": 25}
    async with Client(build(box.session()), mode="legacy") as client:
        async with anyio.create_task_group() as tasks:
            tasks.start_soon(lambda: client.call_tool("operation_status", waited, progress_callback=report))
            await until(lambda: "enrich_file is running: done 3, total 8" in reports)
            tasks.cancel_scope.cancel()
        await until(lambda: not engine._in_call)
    assert operations.get(waited["operation_id"]).state == "running"
    finish.set()


@generations
async def test_cancelled_writes_do_not_run_and_do_not_fill_the_engine(box, engine, mode):
    async with Client(build(box.session()), mode=mode) as client:
        with box.engine().services.history.write_lock():
            async with anyio.create_task_group() as tasks:
                for number in range(100):
                    tasks.start_soon(client.call_tool, "append_note", {"path": "Work/Log.md", "content": str(number)})
                await until(lambda: len(engine._in_call) == calls.MOST_AT_ONCE)
                assert box.session().call("search_notes", {"query": "budget"})["ok"]
                tasks.cancel_scope.cancel()
            await until(lambda: not engine._in_call)
        # The connections that carried a cancellation serve again.
        assert not (await client.call_tool("append_note", {"path": "Work/Log.md", "content": "kept"})).is_error
    assert (box.vault / "Work/Log.md").read_text().split() == ["kept"]
    assert {entry.get("error") for entry in read_log(box.places, 200)} == {"cancelled", None}


async def test_the_skills_are_prompts_and_note_paths_complete(box, engine):
    async with Client(build(box.session())) as client:
        listed = (await client.list_prompts()).prompts
        assert [f"brain-{prompt.name}" for prompt in listed] == list(shipped())
        got = await client.get_prompt("edit-safely", {"request": "tick the box"})
        text = got.messages[0].content.text
        assert text.startswith("# ") and "base_revision" in text and text.endswith("tick the box")
        for name, arguments in (("nothing", {}), ("edit-safely", {"reqest": "x"})):
            with pytest.raises(MCPError):
                await client.get_prompt(name, arguments)

        template = (await client.list_resource_templates()).resource_templates[0].uri_template
        references = {"path": types.ResourceTemplateReference(uri=template)}
        references["note"] = types.PromptReference(name="edit-safely")
        for name, reference in references.items():
            offered = (await client.complete(reference, {"name": name, "value": "PLAN"})).completion
            assert (offered.values, offered.total) == (["Work/Plan.md", "Work/Big plans.md"], 2)
        assert (await client.complete(reference, {"name": "request", "value": "Plan"})).completion.values == []


async def test_research_has_search_and_fetch_in_the_shapes_of_chatgpt(box, engine):
    box.write({"Work/Why #1?.md": "budget line\n" * 4000})
    async with Client(build(box.session(tools="research"))) as client:
        assert [tool.name for tool in (await client.list_tools()).tools] == ["search", "fetch"]
        found = await client.call_tool("search", {"query": "budget zebra"})
        assert json.loads(found.content[0].text) == found.structured_content and len(found.content) == 1
        assert {hit["id"] for hit in found.structured_content["results"]} == {"Work/Plan.md", "Work/Why #1?.md"}
        for hit in found.structured_content["results"]:
            text, more = "", {}
            while more is not None:
                note = (await client.call_tool("fetch", {"id": hit["id"]} | more)).structured_content
                assert [note[key] for key in ("id", "title", "url")] == [hit[key] for key in ("id", "title", "url")]
                text += note["text"]
                more = {"cursor": note["page"]["next_cursor"]} if note["page"]["has_more"] else None
            assert (
                text == (box.vault / hit["id"]).read_text() == (await client.read_resource(hit["url"])).contents[0].text
            )
        for name, arguments in (("fetch", {"id": "Hidden/Plan B.md"}), ("create_context", {"name": "X"})):
            assert (await client.call_tool(name, arguments)).is_error
