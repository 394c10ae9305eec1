"""An answer says `partial` just when a file that was not wholly read could have changed it."""

import errno
import os

import pytest

from brain.framework import gate
from indexer.base import limits
from indexer.disk import scan
from indexer.notes import parse
from indexer.sync import notes

GOOD = "---\nstatus: read\ntags: [book]\ndate: 2026-01-01\n---\napple [[Gone]] ![[pic.png]]\n- [ ] buy pears\n"
CALLS = {
    "search": ("search_notes", {"query": "apple"}),
    "exact": ("search_notes", {"query": "apple", "mode": "exact"}),
    "context": ("context_for_query", {"query": "apple"}),
    "list": ("list_notes", {}),
    "where": ("list_notes", {"properties": {"status": "read"}}),
    "count": ("list_notes", {"count_by": "status"}),
    "order": ("list_notes", {"order_by": "-status"}),
    "base": ("list_notes", {"base": "Good/Read.base"}),
    "tagged": ("list_notes", {"tags": "book"}),
    "tags": ("list_tags", {}),
    "since": ("list_notes", {"since": "2025-01-01"}),
    "newest": ("search_notes", {"query": "apple", "sort": "newest"}),
    "tasks": ("get_tasks", {}),
    "links": ("find_broken_links", {}),
    "backlinks": ("get_backlinks", {"path": "Good/a.md"}),
    "read": ("read_note", {"path": "Good/a.md"}),
    "status": ("vault_status", {}),
}
EVERYTHING = CALLS.keys() - {"read", "status"}
CONTENT = EVERYTHING - {"list"}
WORDS = {"search", "exact", "context", "newest"}
PROPERTIES = {"where", "count", "order", "base"}
LINKS = {"links", "backlinks"}


@pytest.fixture
def agent(box):
    box.write({"Good/a.md": GOOD, "Good/Read.base": 'filters: status == "read"\nviews: [{name: All}]\n'})
    return box.agent()


def partial(agent):
    replies = {name: agent.call(tool, **arguments) for name, (tool, arguments) in CALLS.items()}
    return {name for name, reply in replies.items() if reply["coverage"]["state"] == "partial"}


def refuse(monkeypatch, module, function, name):
    """Permissions do not bind root, nor do they exist on every system."""
    real = getattr(module, function)

    def refusing(location):
        if os.path.basename(location) == name:
            raise PermissionError(errno.EACCES, "Permission denied")
        return real(location)

    monkeypatch.setattr(module, function, refusing)


def check(box, agent, expected, cause):
    """The problem is in the folder Bad."""
    assert partial(agent) == expected
    for name in expected:
        reason = agent.call(CALLS[name][0], **CALLS[name][1])["coverage"]["reason"]
        assert cause in reason and "Bad" not in reason
    assert ("absent" in agent.data("search_notes", query="xylophone")) == ("search" not in expected)
    for narrowed in ({"scope": "Good"}, {"exclude": "bad"}):
        for tool, arguments in (CALLS[name] for name in ("search", "where", "since", "tasks")):
            assert agent.call(tool, **arguments, **narrowed)["coverage"] == {"state": "complete"}

    box.rules({"Bad": {"read": False}})

    assert not partial(agent) and not agent.data("vault_status")["problems"]
    assert agent.data("search_notes", query="xylophone")["absent"] == ["xylophone"]


@pytest.mark.parametrize(
    ("files", "expected", "cause"),
    [
        ({"Bad/b.md": "---\nstatus: read\ntitle: Dune: Messiah\n---\n"}, PROPERTIES, "YAML"),
        ({"Bad/b.md": "---\nstatus: read\nNo fence follows.\n"}, PROPERTIES, "YAML"),
        ({"Bad/b.md": "---\ntags: [book\n---\nThe status and date.\n"}, {"tagged", "tags"}, "YAML"),
        ({"Bad/b.md": "---\ncreated: 1999-01-01\nx: a: b\n---\nText."}, {"since", "newest"}, "YAML"),
        ({"Bad/b.md": '---\nup: "[[a]]"\nx: a: b\n---\nText.'}, LINKS, "YAML"),
        ({"Bad/b.md": "---\ndate: 03/04/2020\n---\n"}, {"since", "newest"}, "day and month"),
        ({"Bad/b.md": "".join(f"k{number}:: v\n" for number in range(2001))}, PROPERTIES, "inline fields"),
        ({"Bad/b.md": b"\x00" * 50}, CONTENT, "binary"),
        ({"Bad/b.pdf": b"%PDF-1.7 damaged"}, WORDS, "attachment"),
        ({"Bad/b.canvas": "{broken"}, WORDS | LINKS, "attachment"),
        ({"Bad/.b.md.icloud": "stub"}, EVERYTHING, "iCloud"),
        ({"Bad/.b.png.icloud": "stub"}, {"base", "links"}, "iCloud"),
        ({"Bad/b.md": "café".encode("cp1252"), "Bad/empty.pdf": b""}, set(), ""),
    ],
)
def test_a_file_makes_partial_what_needs_its_missing_part(box, agent, files, expected, cause):
    box.write(files)

    assert agent.data("vault_status")["problems"]
    check(box, agent, expected, cause)


@pytest.mark.parametrize(
    ("module", "limit", "expected", "cause"),
    [
        (limits, "NOTE_BYTES", CONTENT, "too large"),
        (parse, "MAX_LINKS", LINKS, "too many links"),
        (limits, "FOLDER_DEPTH", EVERYTHING, "too deep"),
    ],
)
def test_a_note_past_a_limit_makes_answers_partial(box, agent, monkeypatch, module, limit, expected, cause):
    monkeypatch.setattr(module, limit, 200 if limit == "NOTE_BYTES" else 3)
    box.write({"Bad/1/2/3/b.md": "[[a]] " * 50})

    check(box, agent, expected, cause)


def test_a_folder_that_cannot_be_opened_makes_answers_partial(box, agent, monkeypatch):
    refuse(monkeypatch, scan.os, "listdir", "Bad")
    box.write({"Bad/Inner/b.md": "banana"})

    assert agent.call("list_notes", scope="Bad/Inner")["coverage"]["state"] == "partial"
    assert "permissions" in agent.refused("io_error", "read_note", path="Bad/Inner/b")["message"]
    box.access(allowedContexts=["Bad"])
    assert agent.call("list_notes")["coverage"]["state"] == "partial"
    box.access()
    check(box, agent, EVERYTHING, "cannot be opened")


def test_the_old_text_of_a_note_that_cannot_be_opened_never_passes_for_complete(box, agent, monkeypatch):
    box.write({"Bad/b.md": "The meeting is on Monday."})
    with monkeypatch.context() as patch:
        refuse(patch, notes, "read_file", "b.md")
        box.write({"Bad/b.md": "The meeting has moved to Friday."})

        assert agent.call("read_note", path="b")["coverage"]["state"] == "partial"
        resource = gate.read_resource(box.engine().services, box.grant(), "test", "vault://note", {"path": "b"})
        assert resource["error"]["code"] == "io_error"
        box.close()
        check(box, box.agent(), CONTENT, "cannot be opened")
    box.rules({})
    assert not partial(box.agent())


@pytest.mark.parametrize(
    ("name", "target", "expected"),
    [("Bad", "", EVERYTHING), ("Bad/b.md", "b.md", EVERYTHING), ("Bad/b.txt", "b.md", WORDS | {"base", "links"})],
)
def test_a_symlink_out_of_the_vault_makes_answers_partial(box, agent, tmp_path, name, target, expected):
    (tmp_path / "outside").mkdir()
    (tmp_path / "outside/b.md").write_text("xylophone")
    (box.vault / name).parent.mkdir(exist_ok=True)
    (box.vault / name).symlink_to(tmp_path / "outside" / target)
    box.sync()

    check(box, agent, expected, "symlink")


def test_the_words_of_skipped_properties_are_found(box, agent):
    box.write({"b.md": "---\nauthor: Herbert\ntitle: Dune: Messiah\n---\nA novel.\n"})

    reply = agent.call("search_notes", query="herbert")

    assert reply["data"]["results"][0]["path"] == "b.md" and reply["coverage"] == {"state": "complete"}


def test_a_note_that_another_filter_rules_out_leaves_an_answer_complete(box, agent):
    box.write({"2001-02-03.md": "---\nstatus: a: b\n---\nText."})

    def state(since):
        return agent.call("list_notes", properties={"status": "read"}, since=since)["coverage"]["state"]

    assert (state("2001-01-01"), state("2025-01-01")) == ("partial", "complete")


def test_a_broken_template_counts_only_where_templates_do(box, agent):
    box.write({".obsidian/templates.json": {"folder": "Forms"}, "Forms/t.md": "---\ntags: [a\n---\n- [ ] x"})

    def state(tool, **arguments):
        return agent.call(tool, tags="book", **arguments)["coverage"]["state"]

    assert state("get_tasks") == "complete"
    assert state("get_tasks", scope="Forms") == state("list_notes") == "partial"


def test_a_profile_gives_the_mentions_of_a_note_that_is_not_on_the_disk(box):
    box.write({"a.md": "Met Marek.", ".Marek.md.icloud": "stub"})

    reply = box.agent().call("get_profile", target="Marek")

    assert (reply["data"]["total_mentions"], reply["coverage"]["state"]) == (1, "partial")


def test_pages_know_no_attachments(box):
    box.write({"Work/a.md": "apple", "Work/b.pdf": b"%PDF-1.7 damaged"})
    pages = box.agent(tools="pages")
    assert pages.call("search_pages", query="apple")["coverage"] == {"state": "complete"}

    box.write({"Work/.b.md.icloud": "stub"})

    for tool in ("list_pages", "list_contexts"):
        assert pages.call(tool)["coverage"]["state"] == "partial"
