import json

import pytest

from brain import Grant
from brain.access.grants import ToolSet, change_access, read_access
from brain.base.errors import BrainError
from brain.features import all_tools
from brain.framework import gate

NOTES = {"Root.md": "tea\n", "Work/Plan.md": "tea\n", "Workshop/Saw.md": "tea\n", "Life/Diary.md": "tea\n"}
STANDARD = {
    *("search_notes", "similar_notes", "context_for_query", "read_note", "list_notes", "get_backlinks", "list_tags"),
    *("get_tasks", "find_related", "find_similar_tasks", "semantic_outline", "find_orphans", "weekly_digest"),
    *("compare_notes", "get_profile", "list_files", "preview_file", "current_datetime", "vault_status"),
    *("find_broken_links", "get_briefing", "list_changes"),
}
CHANGING = {"write_note", "append_note", "edit_note", "update_properties", "move_note", "delete_note", "undo_change"}
CHANGING |= {"rename_tag", "apply_changes"}
CREATING = {"create_page", "create_context"}
OPERATING = {"export_notes", "approval_request", "approval_status", "enrich_file"}
OPERATING |= {"operation_status", "operation_cancel", "operation_continue"}
ADMIN = {"reindex", "reload_provider", "diagnostics", "repair"}
PAGES = {"search_pages", "list_contexts", "list_pages", "get_page"}
BY_MEANING = {"similar_notes", "find_similar_tasks", "semantic_outline", "weekly_digest"}
"""They are not listed with the model `none`."""


def listed(agent):
    return {tool["name"] for tool in gate.list_tools(agent.engine.services, agent.grant)["data"]["tools"]}


def test_a_tool_is_listed_and_callable_only_if_both_pack_and_mode_allow_it(box):
    for mode, pack, tools, expected in [
        ("read", None, "notes", STANDARD),
        ("read", "operations", "notes", STANDARD | OPERATING),
        ("read", "admin", "notes", STANDARD | OPERATING | ADMIN),
        ("add", None, "notes", STANDARD | OPERATING | CREATING),
        ("write", "standard", "notes", STANDARD),
        ("write", None, "notes", STANDARD | OPERATING | CREATING | CHANGING),
        ("write", "admin", "notes", STANDARD | OPERATING | CREATING | CHANGING | ADMIN),
        ("read", "admin", "pages", PAGES),
        ("add", "standard", "pages", PAGES | CREATING),
        ("write", None, "pages", PAGES | CREATING),
    ]:
        agent = box.agent(mode, pack, tools)
        assert listed(agent) == expected - BY_MEANING, (mode, pack, tools)
        for name in all_tools().keys() - expected:
            declared = all_tools()[name]
            here = ToolSet(tools) in declared.sets and not declared.resource
            agent.refused("permission_denied" if here else "unknown_tool", name)


def test_an_entry_is_the_default_and_the_ceiling(box):
    for entry, asked, given in [
        ("write", None, "write"),
        ("write", "read", "read"),
        ("add", "write", "add"),
        ("read", "write", "read"),
        ("nonsense", "write", "read"),
        (None, "add", "read"),
        (7, None, "read"),
    ]:
        box.access(mode=entry)
        assert box.agent(asked).data("vault_status")["mode"] == given, (entry, asked)


def test_a_vault_without_an_entry_is_served_only_when_named_and_read_only_unless_asked(box, tmp_path):
    box.access(notesDir=str(tmp_path / "other"), mode="write", allowedContexts=[])
    assert box.agent().data("vault_status")["mode"] == "read"
    assert box.agent("write").data("vault_status")["mode"] == "write"
    assert box.engine().call("list_tags", {}, Grant(named=False))["error"]["code"] == "permission_denied"


def test_another_vaults_entry_is_its_own_under_any_spelling_of_its_path(box, tmp_path):
    box.write(NOTES)
    (tmp_path / "link").symlink_to(box.vault)
    entry = {"mode": "add", "allowedContexts": ["Life"]}
    box.access(notesDir=str(tmp_path / "other"), mode="write", vaults={f"{tmp_path / 'link'}/": entry})
    agent = box.agent("write")
    assert agent.data("vault_status")["mode"] == "add"
    assert agent.found("tea") == ["Life/Diary.md"]


def test_allowed_contexts_show_only_those_folders_and_never_the_root(box):
    box.write(NOTES)
    agent = box.agent()
    for contexts, paths in [(None, sorted(NOTES)), (["work"], ["Work/Plan.md"]), ([], []), (["", "Root.md"], [])]:
        box.access(mode="write", allowedContexts=contexts)
        assert sorted(agent.found("tea")) == paths
        assert agent.data("vault_status")["notes"] == len(paths)

    box.access(mode="write", allowedContexts=["Work"])
    assert agent.data("list_notes")["folders"] == ["Work"]
    for path in ("Root.md", "Workshop/Saw.md", "Life/Absent.md"):
        agent.refused("permission_denied", "read_note", path=path)
        agent.refused("permission_denied", "write_note", path=path, content="x")
    agent.refused("permission_denied", "create_context", name="New")
    assert agent.data("read_note", path="Plan")["path"] == "Work/Plan.md"


def test_whatever_is_not_plainly_on_is_off_from_the_next_call_and_names_the_fix(box):
    box.write(NOTES)
    agent, on = box.agent(), {"version": 1, "enabled": True, "notesDir": str(box.vault)}
    faults = [{"enabled": value} for value in (False, "true", 1, None)]
    faults += [{"allowedContexts": value} for value in ("Work", [1], {}, False)]
    faults += [{"notesDir": "relative"}, {"vaults": []}, {"version": 99}, {"allowedContext": ["Work"]}]
    faults += [{"onlyVaults": value} for value in ([], "all", ["relative"], [str(box.home)])] + [{"onlyVault": []}]
    for text in [*(json.dumps(on | fault) for fault in faults), "{", "[]", "{}"]:
        box.access()
        assert agent.found("tea")
        box.places.access_file.write_text(text, encoding="utf-8")
        for tool in ("list_notes", "current_datetime"):
            message = agent.refused("permission_denied", tool)["message"]
            assert "brain access" in message or "mcp-access.json" in message, text
        assert not gate.read_resource(agent.engine, agent.grant, "test", "vault://tree", {})["ok"]
    assert box.engine().call("list_notes", {}, Grant(owner=True))["data"]["total"] == 4


@pytest.mark.parametrize("text", ['{"enabled": false}', "{"])
def test_the_server_logs_its_refusal_and_exits(box, text):
    box.access()
    box.places.access_file.write_text(text, encoding="utf-8")
    done = box.run("mcp")
    assert (done.returncode, done.stdout) == (1, "")
    assert "Agent access is off" in done.stderr
    entry = json.loads(box.places.log_file.read_text(encoding="utf-8"))
    assert (entry["tool"], entry["ok"]) == ("connect", False)


def test_after_off_each_vault_is_turned_on_alone(box, tmp_path):
    second, unlisted = tmp_path / "second", tmp_path / "unlisted"
    box.access(vaults={str(second): {}})

    def on(**change):
        access = change_access(box.places, **change)
        return [vault for vault in (box.vault, second, unlisted) if access.is_on(vault)]

    assert on(turn_on=second) == [box.vault, second, unlisted]
    assert on(enabled=False) == []
    assert on(turn_on=second) == [second]
    assert "access on --vault" in box.agent().refused("permission_denied", "list_notes")["message"]
    assert on(turn_on=box.vault) == [box.vault, second]
    assert on(enabled=False) == []
    assert on(turn_on=box.vault) == [box.vault]
    assert on(enabled=True) == [box.vault, second, unlisted]


def test_a_vault_that_was_set_up_is_off_while_the_file_is_missing_and_comes_back_with_its_limits(box, tmp_path):
    box.write(NOTES)
    box.access(mode="add", allowedContexts=["Work"])
    agent = box.agent("write")
    assert agent.found("tea") == ["Work/Plan.md"]

    box.places.access_file.unlink()
    assert "is missing" in agent.refused("permission_denied", "list_notes")["message"]
    assert read_access(box.places).allow(tmp_path / "never set up", Grant()).mode == "read"

    change_access(box.places, turn_on=tmp_path / "other", vault=tmp_path / "other")
    agent.refused("permission_denied", "list_notes")

    change_access(box.places, turn_on=box.vault)
    assert (agent.found("tea"), agent.data("vault_status")["mode"]) == (["Work/Plan.md"], "add")


def test_moving_away_a_file_that_was_only_ever_seen_damaged_opens_nothing(box, tmp_path):
    box.access()
    box.places.access_file.write_text("{", encoding="utf-8")
    with pytest.raises(BrainError, match="move it away, and run `brain setup VAULT`"):
        read_access(box.places)

    box.places.access_file.unlink()
    box.agent().refused("permission_denied", "list_notes")

    change_access(box.places, turn_on=tmp_path / "other", vault=tmp_path / "other")
    box.agent().refused("permission_denied", "list_notes")
