"""Every tool, resource and owner's call declares the type of its reply, and its real replies are of that type."""

from typing import get_args, get_origin, get_type_hints, is_typeddict

from brain.access.grants import OWNER
from brain.base.envelope import unwrap
from brain.base.replies import calls
from brain.base.replies.search import Hit, Results
from brain.chats.spool import temporary_spool
from brain.client.text import as_text
from brain.features import all_tools, owner_calls
from brain.framework import gate
from tests.reply_types import misfits

NOTES = {
    "Work/Plan.md": (
        "---\naliases: [Roadmap]\ndate: 2026-03-01\nstatus: active\n---\n# Plan\n\nThe budget for [[Bread]], "
        "[[Breed]] and ![[scan.txt]]. #money\n\n## Steps\n\n- [ ] draft the budget #money ⏫ 📅 2026-03-01\n"
    ),
    "Work/Bread.md": "Rye bread needs a long, cool rise. [[Plan#Steps]]\n",
    "Work/Lonely.md": "---\nbroken: [\n---\nQuarks are confined.\n",
    "Work/scan.txt": "A receipt for the budget.\n",
    "Work/data.bin": b"\0\1",
    "Work/Logo.svg": '<svg xmlns="http://www.w3.org/2000/svg"/>',
    "Work/All.base": "views:\n  - {name: All, order: [status], groupBy: {property: status}}\n",
}
READS = [
    ("search_notes", {"query": "budgit zebra in March 2026 tag:money"}),
    ("search_notes", {"query": "budget", "mode": "exact"}),
    ("search_notes", {"query": "budget", "mode": "exact", "detail": "paths"}),
    ("similar_notes", {"path": "Plan"}),
    ("search", {"query": "budget"}),
    ("fetch", {"id": "Work/Plan.md"}),
    ("context_for_query", {"query": "budget"}),
    ("context_for_query", {"scope": "Work"}),
    ("read_note", {"path": "Plan"}),
    ("read_note", {"paths": ["Plan", "Nothing"]}),
    ("read_note", {"path": "Plan", "outline": True}),
    ("compare_notes", {"a": "Plan", "b": "Bread"}),
    ("semantic_outline", {"path": "Plan"}),
    ("weekly_digest", {}),
    ("list_notes", {"fields": "status"}),
    ("list_notes", {"count_by": "status"}),
    ("list_notes", {"base": "All.base"}),
    ("list_tags", {}),
    ("current_datetime", {}),
    ("vault_status", {}),
    ("get_tasks", {}),
    ("find_similar_tasks", {"query": "draft the budget"}),
    ("get_backlinks", {"path": "Plan", "depth": 2}),
    ("find_broken_links", {}),
    ("find_related", {"path": "Plan"}),
    ("get_backlinks", {"path": "Plan", "unlinked": True}),
    ("find_broken_links", {"group": True}),
    ("find_orphans", {}),
    ("get_profile", {"target": "Roadmap"}),
    ("get_profile", {"target": "budget"}),
    ("list_files", {}),
    ("preview_file", {"path": "scan.txt"}),
    ("search_pages", {"query": "budget"}),
    ("list_contexts", {}),
    ("list_pages", {}),
    ("get_page", {"id": "Work/Plan.md"}),
    ("diagnostics", {}),
    ("get_briefing", {}),
    ("vault://briefing", {}),
    ("vault://tree", {}),
    ("vault://note", {"path": "Work/Plan.md"}),
    ("vault://paths", {"query": "Work"}),
]
CHANGES = [
    ("write_note", {"path": "Work/New.md", "content": "# New\n\nText.\n"}),
    ("append_note", {"path": "Work/New.md", "content": "More."}),
    ("update_properties", {"path": "Work/New.md", "set": {"a": 1}}),
    ("edit_note", {"path": "Work/Plan.md", "heading": "Steps", "new_heading": "Stages"}),
    ("move_note", {"path": "Work", "to": "Job", "dry_run": True}),
    ("delete_note", {"path": "Work/Bread.md", "dry_run": True}),
    ("rename_tag", {"tag": "money", "to": "cash"}),
    (
        "apply_changes",
        {"steps": [{"tool": "update_properties", "arguments": {"set": {"a": 1}}}], "where": {}, "dry_run": True},
    ),
    ("create_context", {"name": "Home"}),
    ("create_page", {"title": "Garden", "context": "Home"}),
    ("append_note", {"path": "Work/New.md", "content": "More.\nRye bread needs a long, cool rise. [[Nothing]]"}),
    ("list_changes", {}),
    ("export_notes", {}),
    ("reindex", {}),
    ("repair", {}),
    ("reload_provider", {}),
]
ASKED = [
    ("status", {}),
    ("progress", {}),
    ("ready", {}),
    ("synced", {}),
    ("matches", {"query": "budget"}),
    ("folders", {}),
    ("reindex", {}),
    ("approvals", {}),
    ("vault_version", {}),
    ("vault_dialect", {}),
    ("finish_word", {"prefix": "budg"}),
    ("outline", {}),
    ("console_status", {}),
    ("change_titles", {"limit": 5, "words": ""}),
    ("find_lines", {"query": "budget", "most": 5}),
    ("files_named", {"query": "logo"}),
    ("previews", {"passages": [["Work/Plan.md", 1, "A budget."]], "query": "budget"}),
    ("best_fit", {"query": "budget", "sentences": ["A loaf.", "A budget."], "by_meaning": True}),
    ("browse", {"order": "newest", "most": 5}),
    ("whole_file", {"path": "Work/Plan.md"}),
    ("link_targets", {"links": [["Plan", "", "wiki"], ["Nothing", "", "wiki"]]}),
    ("svg", {"path": "Logo.svg"}),
    ("forget_enrichments", {"places": "Work"}),
    ("rename_tag", {"tag": "cash", "to": "coin"}),
    ("move_note", {"path": "Work/Bread.md", "to": "Work/Loaf.md"}),
    ("history", {}),
]


def acted_on(data):
    """Yield the paths, revisions and ids in a reply, all of which its text must have."""
    for key, value in data.items():
        if isinstance(value, str) and (key in ("path", "revision", "token", "id") or key.endswith("_id")):
            yield value
        elif isinstance(value, list):
            yield from (each for row in value if isinstance(row, dict) for each in acted_on(row))


def test_real_replies_of_every_tool_and_of_every_owners_call_are_of_their_types(box):
    box.write(NOTES)
    box.places.config.mkdir(parents=True)
    box.places.settings_file.write_text('unguarded_tools = ["export_notes"]\n')
    engine = box.engine("mini")
    uncalled = set(all_tools())
    unasked = set(owner_calls())

    def call(name, /, **arguments):
        tool = all_tools()[name]
        through = gate.read_resource if tool.resource else gate.call_tool
        envelope = through(engine.services, OWNER, "test", name, arguments)
        data = unwrap(envelope)
        text = as_text(name, arguments, envelope)
        assert [each for each in acted_on(data) if each not in text] == [], (name, text)
        assert misfits(data, tool.reply_type) == [], name
        uncalled.discard(name)
        return data

    def ask(name, /, **arguments):
        data = engine.ask(name, **arguments)
        assert misfits(data, owner_calls()[name].reply_type) == [], name
        unasked.discard(name)
        return data

    for name, arguments in READS:
        data = call(name, **arguments)
        finds = all_tools()[name].finds
        assert not finds or any(map(data.get, finds)), f"{name} gave no row to check"
    for name, arguments in CHANGES:
        call(name, **arguments)
    call("undo_change", change_id=call("append_note", path="Work/New.md", content="Again.")["change_id"])
    approval = call("approval_request", tool="delete_note", arguments={"path": "Work/New.md"})
    call("approval_status", approval_id=approval["approval_id"])
    started = call("enrich_file", path="data.bin", describe=True)
    waiting = call("operation_status", operation_id=started["operation_id"], wait=25)
    call("operation_continue", operation_id=waiting["operation_id"], token=waiting["token"], text="Two bytes.")
    call("operation_cancel", operation_id=waiting["operation_id"])

    for name, arguments in ASKED:
        ask(name, **arguments)
    latest = ask("history")["changes"][0]["id"]
    ask("change", id=latest)
    ask("undo", id=latest)
    with temporary_spool(box.home) as spool:
        ask("import_chats", spool=str(spool.folder), into="Chats", dry_run=True)
    ask("forget_changes", days=30)
    ask("follow_operation", operation_id=ask("enrich_vault")["operation_id"], wait=25)
    assert (uncalled, unasked) == (set(), set())


def test_every_handler_declares_a_typed_reply_that_has_the_keys_which_it_finds():
    for tool in [*all_tools().values(), *owner_calls().values()]:
        kind = get_origin(tool.reply_type) or tool.reply_type
        options = [kind] if is_typeddict(kind) else get_args(tool.reply_type)
        options = [get_origin(option) or option for option in options]
        assert options and all(map(is_typeddict, options)), tool.name
        assert set(tool.finds) <= {key for option in options for key in get_type_hints(option)}, tool.name


def test_the_names_that_front_ends_use_have_their_handlers_types():
    names = [value for value in vars(calls).values() if isinstance(value, calls.Call)]
    assert {name for name in names if isinstance(name, calls.OwnerCall)} == set(owner_calls())
    for name in names:
        handlers = owner_calls() if isinstance(name, calls.OwnerCall) else all_tools()
        (named,) = get_args(name.__orig_class__)
        declared = handlers[name].reply_type
        # A front end names only the form of the reply that it asks for.
        assert named == declared or named in get_args(declared), name


def test_a_missing_key_an_undeclared_key_and_a_wrong_value_are_each_noticed():
    found = misfits({"results": [{"path": 1}], "totals": 1, "absent": [None]}, Results[Hit])
    assert {
        "data has totals, which is not declared",
        "data.absent[] is NoneType, and not str",
        "data.results[] lacks title",
        "data.results[].path is int, and not str",
    } <= set(found)
