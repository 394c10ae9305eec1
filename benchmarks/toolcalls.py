"""A call of every tool, console route and command, on any vault, with other values each time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.rpc import Caller, Json
from benchmarks.sets import BenchmarkError, Notes, sample
from indexer.notes.names import folder_of
from indexer.notes.parse import parse

PICTURE = "benchmark-picture.png"
_NEW_NOTE = "Benchmark note.md"
_MOVED = "Benchmark moved.md"
_TAG = "benchmark-tag"


class Subject(NamedTuple):
    """What one round of calls is about."""

    path: str
    other: str
    since: str


def subjects(notes: Notes, count: int) -> list[Subject]:
    with_prose = [path for path in sample(list(notes), 4 * count) if parse(path, notes[path]).prose.strip()]
    paths = sample(with_prose, 2 * count)
    rounds = []
    for turn in range(count):
        path = paths[turn % len(paths)]
        rounds.append(Subject(path, paths[-1 - turn % len(paths)], f"{turn + 1}y"))
    return rounds


def read_calls(tools: dict[str, Json], subject: Subject, queries: Iterator[str]) -> Iterator[tuple[str, str, Json]]:
    """Yield a label, a tool and its few arguments. A tool that a server comes to list is called too."""
    for tool, schema in tools.items():
        for label, arguments in _calls(tool, schema, subject).items():
            yield label, tool, arguments | {"query": next(queries)} if "query" in arguments else arguments


def _calls(tool: str, schema: Json, subject: Subject) -> dict[str, Json]:
    path = subject.path
    if tool == "search_notes":
        exact = {"query": "", "mode": "exact"}
        return {tool: {"query": ""}, f"{tool}, exact": exact}
    if tool == "similar_notes":
        return {f"{tool} by query": {"query": ""}, f"{tool} by path": {"path": path}}
    if tool == "context_for_query":  # Without a query it would answer at once, with nothing.
        return {tool: {"query": ""}}
    if tool == "list_notes":
        return {tool: {}, f"{tool} as a timeline": {"sort": "date", "since": subject.since}}
    if tool == "find_related":
        return {f"{tool} by path": {"path": path}, f"{tool}, duplicates": {}}
    if tool == "read_note":
        return {tool: {"path": path}}
    if tool == "preview_file":
        return {tool: {"path": PICTURE}}
    values = {"query": "", "path": path, "id": path, "a": path, "b": subject.other, "target": path}
    required = schema.get("required", [])
    if unknown := set(required) - values.keys():
        raise BenchmarkError(f"{tool} needs {sorted(unknown)}. Give it a value in benchmarks/toolcalls.py.")
    return {tool: {name: values[name] for name in required}}


def write_times(client: Caller, subject: Subject, sentence: str) -> dict[str, float]:
    """Return the seconds of each tool that changes notes. Every change is undone."""
    step = {"tool": "append_note", "arguments": {"path": subject.other, "content": sentence}}
    changes: list[tuple[str, Json]] = [
        ("write_note", {"path": _NEW_NOTE, "content": f"{sentence}.\n\nA first draft. #{_TAG}\n"}),
        ("edit_note", {"path": _NEW_NOTE, "old_text": "A first draft", "new_text": "A second draft"}),
        ("update_properties", {"path": _NEW_NOTE, "set": {"status": "draft"}}),
        ("rename_tag", {"tag": _TAG, "to": f"{_TAG}-2"}),
        ("append_note", {"path": subject.path, "content": sentence}),
        ("apply_changes", {"steps": [step, step]}),
        ("move_note", {"path": subject.path, "to": f"{folder_of(subject.path)}/{_MOVED}".lstrip("/")}),
    ]
    # A real one needs the owner's approval.
    client.call("delete_note", path=subject.path, dry_run=True)
    times = {"delete_note, as a dry run": client.seconds}
    change_ids = []
    try:
        for tool, arguments in changes:
            change_ids.append(client.call(tool, **arguments)["data"]["change_id"])
            times[tool] = client.seconds
    finally:
        for change_id in reversed(change_ids):
            client.call("undo_change", change_id=change_id)
    return times | {"undo_change": client.seconds}


def console_calls(subject: Subject, query: str) -> dict[str, dict[str, str]]:
    """Return the parameters of the console's main routes."""
    plain = ("overview", "status", "outline", "notes", "folders", "access", "tokens", "activity", "changes")
    return {
        "search": {"q": query},
        "note": {"path": subject.path},
        "neighbours": {"path": subject.path},
        "picture": {"path": PICTURE},
        **{route: {} for route in plain},
    }


def commands(subject: Subject, query: str) -> dict[str, list[str]]:
    """Return the words that follow each command that reads."""
    plain = ("list", "tasks", "history", "status", "perms", "reindex")
    return {
        "search": [query],
        "similar": [subject.path],
        "ask": [query],
        "read": [subject.path],
        **{command: [] for command in plain},
    }
