"""No call stalls another. Every tool in the registry is called on notes of hostile sizes.

A save waits for the open views, and every later reader waits for that save. So a call may only look things up and copy
them while its view is open. Its work is counted in calls of functions, which is the same on any CPU.
"""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count

import pytest

from brain.features import all_tools
from brain.framework import gate
from indexer.records import Document
from indexer.view.lease import Lease

ITEMS = 4000
"""A hostile note has so many links, tasks, headings or values. Calling a function for each is too much for one view."""
# The lines repeat, so that the model has few different chunks to embed.
NOTES = {
    "Work/Big.md": "# Big\n\n" + "- [ ] Pay inv-204 to [[Hub|the invoice hub]] #money\n" * ITEMS,
    "Work/Hub.md": "---\naliases: [Centre]\n---\n# Hub\n\nAn invoice, once.\n\n" + "## Part\n\n[[Nowhere]]\n\n" * ITEMS,
    "Work/Values.md": f"---\nitems: {list(range(ITEMS))}\n---\nAn invoice.\n",
    "Work/Line.md": "An invoice for Hub. " * ITEMS,
    "Work/Table.base": "views:\n  - {name: All, order: [file.name, items, file.backlinks]}\n",
    "Work/Scan.txt": "An invoice.\n" * ITEMS,
    "Work/Photo.png": b"png",
    "Small.md": "A note that others read and save.",
}
BOTH = ["Work/Hub.md", "Work/Big.md"]
VALUES = {
    **dict.fromkeys(("path", "a", "id", "target"), BOTH),
    "query": ["invoice hub", "inv-204"],
    "paths": [BOTH],
    "heading": ["Hub"],
    "depth": [2],
    **dict.fromkeys(("unlinked", "group"), (True,)),
    "tags": ["money"],
    "properties": [{"items": 7}, {"items": {"lt": -1}}],
    **dict.fromkeys(("fields", "order_by", "count_by"), ("items",)),
    "base": ["Work/Table.base"],
    "tag": ["money"],
    "name": ["Fresh"],
    "title": ["Fresh"],
    "old_text": ["once"],
    "tool": ["delete_note"],
    "steps": [[{"tool": "edit_note", "arguments": {"old_text": "once", "new_text": "once!", "replace_all": True}}]],
    "arguments": [{"path": "Work/Hub.md"}],
}
"""What to try for an argument of this name. One that is required and not named here gets a hostile note's path."""
ALWAYS = {
    "read_note": {"path": "Work/Hub.md"},
    "similar_notes": {"path": "Work/Hub.md"},
    "context_for_query": {"query": "invoice hub"},
    "append_note": {"path": "Work/Hub.md"},
    "edit_note": {"old_text": "once", "new_text": "twice"},
    "write_note": {"path": "Work/Nowhere.md", "content": "New."},
    "update_properties": {"set": {"paid": True}},
    "move_note": {"to": "Work/Moved.md"},
    "rename_tag": {"to": "cash"},
    "apply_changes": {"where": {}},
    "create_page": {"parent_id": "Work/Hub.md"},
    "preview_file": {"path": "Work/Scan.txt"},
    "enrich_file": {"path": "Work/Photo.png", "describe": True},
}
NEED_AN_ID = {"approval_status", "operation_status", "operation_cancel", "operation_continue"}
"""These tools are refused here. They open no view of notes."""
UNCOUNTED = ("Catalogue.", "View.vocabulary", "named_by_match")
"""Fetching rows is the copying itself, a vocabulary is of a text's start alone, and names are of 500 characters."""
QUICK_LOOKS = {"gather", "leading_part", "vocabulary"}
"""These functions may look at a note's text within a view, as they need only its length or a small part."""
SAVES_IN_A_CALL = 2
DEADLOCK_SECONDS = 300


def calls_of(tool):
    schema = tool.listing["inputSchema"]
    base = {name: VALUES.get(name, ["Work/Big.md"])[0] for name in schema.get("required", [])}
    base |= ALWAYS.get(tool.name, {})
    yield base
    if not tool.read_only:
        return
    for name, field in schema["properties"].items():
        for value in VALUES.get(name) or field.get("enum", ()):
            if value not in (base.get(name), field.get("default")):
                replaced = "path" if name in ("paths", "query") else None
                yield {key: given for key, given in base.items() if key != replaced} | {name: value}


class Watch:
    """It counts what this thread does while it has a view open, and calls back whenever it has closed one."""

    def __init__(self, lock, monkeypatch):
        self.most_calls = 0
        self.looks = set()
        self._lock = lock
        self._reading = lock.reading
        self._close = Lease.close
        self._thread = None
        monkeypatch.setattr(Lease, "close", lambda lease: self._closed(lease))
        monkeypatch.setattr(lock, "reading", self._watched)
        monkeypatch.setattr(Document, "__getattribute__", lambda document, name: self._look(document, name))

    @contextmanager
    def during_a_call(self, between_views):
        self.most_calls = 0
        self.looks = set()
        self._between_views = between_views
        self._thread = threading.current_thread()
        yield
        self._thread = None

    @contextmanager
    def _watched(self):
        if threading.current_thread() is not self._thread or self._lock.held:
            with self._reading():
                yield
            return
        self._calls = 0
        self._uncounted = None
        with self._reading():
            sys.setprofile(self._count)
            try:
                yield
            finally:
                sys.setprofile(None)
                self.most_calls = max(self.most_calls, self._calls)

    def _closed(self, lease):
        was_open = lease.is_open
        self._close(lease)
        if was_open and threading.current_thread() is self._thread and not self._lock.held:
            self._between_views()

    def _count(self, frame, event, argument):
        if self._uncounted:
            if frame is self._uncounted and event == "return":
                self._uncounted = None
        elif event == "call" and frame.f_code.co_qualname.startswith(UNCOUNTED):
            self._uncounted = frame
        elif event in ("call", "c_call"):
            self._calls += 1

    def _look(self, document, name):
        """One call may go through a whole text, so counting calls is not enough."""
        if name in ("text", "simple") and threading.current_thread() is self._thread and self._lock.held:
            self.looks.add(sys._getframe(2).f_code.co_name)
        return object.__getattribute__(document, name)


@pytest.fixture
def watch(box, monkeypatch):
    box.write(NOTES)
    return Watch(box.engine("mini").index._stores.lock, monkeypatch)


def ask(box, tool, arguments):
    grant = box.grant("write", "admin", tool.sets[0])
    if tool.resource:
        return gate.read_resource(box.engine().services, grant, "test", tool.name, arguments)
    return box.engine().call(tool.name, arguments, grant)


def save_and_read(box, text):
    """Another client saves a note and reads it. It could do neither if the call under test still had a view open."""
    (box.vault / "Small.md").write_text(text, encoding="utf-8")
    assert box.agent().data("read_note", path="Small.md")["content"] == text


def test_every_tool_only_copies_in_a_view_and_others_save_and_read_meanwhile(box, watch):
    faults, answered, saves = [], set(), []
    with ThreadPoolExecutor(1) as other_client:

        def let_in():
            if len(saves) < last_save:
                saves.append(f"Saved {len(saves)} times.")
                other_client.submit(save_and_read, box, saves[-1]).result(DEADLOCK_SECONDS)

        for tool in sorted(all_tools().values(), key=lambda tool: not tool.read_only):
            for arguments in calls_of(tool):
                last_save = len(saves) + SAVES_IN_A_CALL
                with watch.during_a_call(let_in):
                    reply = ask(box, tool, arguments)
                if reply.get("error", {}).get("code") == "internal":
                    faults.append(f"{tool.name} {arguments} failed")
                if watch.most_calls > ITEMS or watch.looks - QUICK_LOOKS:
                    faults.append(f"{tool.name} {arguments}: {watch.most_calls} calls, and text in {watch.looks}")
                if reply["ok"] or reply["error"]["code"] == "approval_required":
                    answered.add(tool.name)
                if not all((box.vault / path).exists() for path in NOTES):  # Later tools need the note again.
                    with watch.during_a_call(let_in):
                        box.agent("write").data("undo_change", change_id=reply["data"]["change_id"])
                    assert watch.most_calls <= ITEMS and not watch.looks, f"The undo of {tool.name}"
                    answered.add("undo_change")

    assert not faults, "\n".join(faults)
    assert all_tools().keys() - answered == NEED_AN_ID, "Give ALWAYS the arguments with which the tool does its work"
    assert len(saves) > len(answered)


def test_the_watch_sees_work_on_a_notes_text_or_links_within_a_view(box, monkeypatch):
    box.write({"Work/Big.md": NOTES["Work/Big.md"]})
    index = box.engine().index
    watch = Watch(index._stores.lock, monkeypatch)

    with watch.during_a_call(lambda: None), index.view() as view:
        note = view.get("Work/Big.md")
        view.graph.outgoing(note)
        view.document(note).lines((0, 1))

    assert watch.most_calls > ITEMS
    assert watch.looks == {"lines"}


@pytest.mark.parametrize(
    ("tool", "arguments"), [("search_notes", {"query": "inv-204"}), ("get_profile", {"target": "Hub"})]
)
def test_a_note_that_is_replaced_between_two_views_is_not_shown_with_the_text_of_another(
    box, monkeypatch, tool, arguments
):
    """The note that takes its place takes its id too."""
    before = {"A.md": "Pay inv-204 to [[Hub]].", "B.md": "Paid inv-204 to [[Hub]].", "Hub.md": "A firm.", "C.md": None}
    box.write(before | {"C.md": ""})
    agent = box.agent()
    watch = Watch(agent.engine.index._stores.lock, monkeypatch)
    monkeypatch.setattr("indexer.view.lease._FILES_AT_ONCE", 1)

    def replace_after(views):
        if next(views):
            with ThreadPoolExecutor(1) as other_client:
                other_client.submit(box.write, {"B.md": None}).result(DEADLOCK_SECONDS)
                other_client.submit(box.write, {"C.md": "A zebra."}).result(DEADLOCK_SECONDS)

    for skipped in range(8):
        box.write(before)
        views = (view == skipped for view in count())
        with watch.during_a_call(partial(replace_after, views)):
            data = agent.data(tool, **arguments)

        assert "A.md" in str(data) and "zebra" not in str(data)
        (box.vault / "C.md").touch()
