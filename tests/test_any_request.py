"""Seeded fuzzing of the parsers that requests and settings go through. Each gives an answer or a named refusal."""

import base64
import json
import random
from contextlib import suppress

import pytest

from brain.access.folders import read_rules
from brain.access.grants import read_access
from brain.base.errors import BrainError
from brain.base.settings import read_settings
from brain.edits.properties import with_properties
from brain.features import all_tools
from indexer.notes.frontmatter import read_frontmatter

pytestmark = pytest.mark.slow

ROUNDS = 300
ODD = ["\x00", "\ud800", "\u0301", "\u200d", "\u202e", "\ufeff", "İ", "ß", "ﬃ", "東京", "🍞", "١", "²", "\r\n", "\t"]
QUERY = [*ODD, *'""\'“”„«»-.:/@+#*()[]\\   ', "quince", "quinse", "INV-204", "2.8.1", "C++", "AND", "the", "x" * 140]
DATE = [*ODD[:3], *"-/. T:+Z0١²dwyh", "2026", "9999", "0001", "99999", "12", "31", "May", "T23:59:59", "today"]
PATH = [*ODD, *"//\\.#|^~: ", "..", "[[", "]]", "In", "a", "b", ".md", "%2F", "x" * 260]
MARKDOWN = [*ODD[2:], *"\n\n  []()<>|`#!&", "[[", "]]", "---\n", "- [ ] ", "quince", "&#xD800;", "%ED%A0%80", "\x00"]
YAML = [
    *"\n\n  []{},'\"#|>?\\é",
    "a: ",
    "b: ",
    "\nb: ",
    "\n- ",
    "\n  ",
    "&x ",
    "*x",
    "<<: ",
    "!!str ",
    "1",
    "\r\n",
    "word",
]
NOTES = {
    f"In/{name}.md": "---\na: 1\n---\n# Quince\nINV-204 東京 C++ [[a]]\n- [ ] jam 📅 2026-03-04\n" for name in "abc"
}


@pytest.fixture
def chance():
    return random.Random(7)


@pytest.fixture
def agent(box):
    box.write(NOTES)
    return box.agent("write", "operations")


def made_of(chance, pieces, most=8):
    return "".join(chance.choices(pieces, k=chance.randint(1, most)))


def any_value(chance, depth=2):
    scalars = [None, True, 0, -1, 2**63, 0.5, 1e308, float("nan"), "", "5", "true", '["', "{", "In/a.md", "In", "7d"]
    kind = chance.randrange(4 if depth else 2)
    if kind < 2:
        return chance.choice(scalars) if kind else made_of(chance, QUERY, 3)
    items = [any_value(chance, depth - 1) for _ in range(chance.randrange(3))]
    return items if kind == 2 else {made_of(chance, PATH, 2): item for item in items}


def outcome(agent, tool, /, **arguments):
    envelope = agent.call(tool, **arguments)
    json.dumps(envelope, ensure_ascii=False, allow_nan=False).encode()
    code = envelope.get("error", {}).get("code", "ok")
    assert code not in ("internal", "io_error"), (tool, arguments, envelope)
    return code


@pytest.mark.parametrize("mode", ["keyword", "hybrid"])
def test_any_text_is_a_valid_query(agent, chance, mode):
    queries = [made_of(chance, QUERY) for _ in range(ROUNDS)]

    assert {outcome(agent, "search_notes", query=query, mode=mode) for query in queries} == {"ok"}
    assert {outcome(agent, "context_for_query", query=query) for query in queries[:50]} == {"ok"}
    assert agent.engine.index.views.rebuilds == 0


def test_any_date_is_taken_or_refused(agent, chance):
    asked = [("list_notes", "since"), ("list_notes", "until"), ("get_tasks", "due_before")] * ROUNDS

    codes = {outcome(agent, tool, **{name: made_of(chance, DATE, 4)}) for tool, name in asked}

    assert codes == {"ok", "invalid_request"}


def test_any_reference_finds_a_note_or_is_refused(agent, chance):
    codes = {outcome(agent, "read_note", path=made_of(chance, PATH, 4)) for _ in range(2 * ROUNDS)}

    assert codes <= {"ok", "invalid_request", "not_found", "permission_denied", "ambiguous_target"}
    assert codes >= {"ok", "not_found", "permission_denied"}


def test_a_changed_cursor_is_refused_or_means_the_same(agent, chance):
    cursor = agent.call("list_notes", limit=1)["page"]["next_cursor"]
    right, (seal, _) = (
        agent.data("list_notes", limit=1, cursor=cursor),
        json.loads(base64.urlsafe_b64decode(cursor + "==")),
    )

    for _ in range(ROUNDS):
        at = chance.randrange(len(cursor))
        spliced = cursor[:at] + made_of(chance, [*ODD, *"Aa0_-=", ""], 2) + cursor[at + chance.randrange(3) :]
        forged = base64.urlsafe_b64encode(json.dumps([seal, any_value(chance)]).encode()).decode()
        for changed in (spliced, forged):
            envelope = agent.call("list_notes", limit=1, cursor=changed)
            assert envelope.get("data") == right or envelope["error"]["code"] == "cursor_invalid"


def test_any_arguments_to_any_tool_get_an_answer_or_a_named_refusal(agent, chance):
    plausible = {"path": "In/a.md", "a": "In/a.md", "b": "In/b.md", "to": "In/d.md"}
    codes = set()

    for tool in all_tools().values():
        schema = tool.listing["inputSchema"]
        for name in [*schema.get("properties", ())] * max(ROUNDS // 100, 1):
            arguments = {required: plausible.get(required, "quince") for required in schema.get("required", ())}
            codes.add(outcome(agent, tool.name, **arguments | {name: any_value(chance)}))

    assert codes >= {"ok", "invalid_request"}


def test_any_note_is_indexed_and_its_snippet_is_its_own_text(box, chance):
    texts = {f"{number}.md": made_of(chance, MARKDOWN, 30) + "\n\nmedlar" for number in range(ROUNDS)}
    box.write(texts)
    agent = box.agent()

    assert agent.data("vault_status")["notes"] == ROUNDS
    hits = agent.engine.index.search("medlar quince", limit=ROUNDS)
    assert len(hits) > ROUNDS // 2
    assert all(hit.snippet in texts[hit.path] for hit in hits)
    assert agent.engine.index.views.rebuilds == 0


def test_a_property_edit_of_any_frontmatter_changes_that_property_alone_or_is_refused(chance):
    done = 0
    for _ in range(5 * ROUNDS):
        text = f"---\na: {made_of(chance, YAML, 6)}\nz: kept\n---\nBody"
        before, unset = read_frontmatter(text).properties, chance.random() < 0.3
        with suppress(BrainError):
            edited = with_properties(text, {} if unset else {"a": ["new", 2]}, ["a"] if unset else [])
            right = {name: value for name, value in before.items() if name != "a"} | (
                {} if unset else {"a": ["new", 2]}
            )
            assert (read_frontmatter(edited).properties, edited[-8:]) == (right, "---\nBody")
            done += 1
    assert done > ROUNDS


@pytest.mark.filterwarnings("ignore:Possible nested set")
def test_any_ignore_file_leaves_the_index_working(agent, box, chance):
    for _ in range(ROUNDS // 5):
        box.write({".brainignore": made_of(chance, [*"\n\n[]!*?\\/-^# z", "**", "[z-a]", "[[:a:]]", "\x00", "é"])})
        assert agent.data("vault_status")["notes"] in (0, len(NOTES))


def test_any_value_in_a_settings_file_is_taken_or_refused_by_the_name_of_the_file(box, chance):
    box.places.config.mkdir(parents=True)
    for _ in range(ROUNDS):
        value = any_value(chance)
        name = chance.choice(["version", "enabled", "notesDir", "mode", "allowedContexts", "vaults"])
        box.access(**{name: value})
        box.write({".brain/folder-meta.json": {"mcp": chance.choice([value, {"In": value}, {"In": {"read": value}}])}})
        key = chance.choice(["version", "device", "guarded_tools", "idle_minutes", "endpoint", "endpoint.url", "model"])
        box.places.settings_file.write_text(f"{key} = {json.dumps(value)}")

        assert "folder-meta.json" in (read_rules(box.vault).problem or "folder-meta.json")
        for read, file in ((read_access, "mcp-access.json"), (read_settings, "config.toml")):
            try:
                read(box.places)
            except BrainError as error:
                assert file in error.message
