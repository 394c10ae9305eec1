"""`apply_changes` does what its steps would do one by one, as one change."""

import json
import random

import pytest

from brain.base.envelope import REPLY_BYTES, size_of
from brain.features.batch import draft
from brain.history import disk


def step(tool, **arguments):
    return {"tool": tool, "arguments": arguments}


def replacing(old, new, **more):
    return step("edit_note", old_text=old, new_text=new, replace_all=True, **more)


def text_of(box, path):
    return (box.vault / path).read_bytes().decode()


VAULT = {
    "A.md": "---\nstate: new\n---\n# Top\n\nSee [[B]], [[C#Part]] and ![[pic.png]]. #old\n",
    "B.md": "Back to [A](A.md). word\r\n",
    "Deep/C.md": "## Part\n\nword [up](../B.md) #old/inner\n",
    "Deep/C/Child.md": "[[A#Top]] word\n",
    "Uses.md": '---\nfolder: Deep\n---\n<a href="B.md">b</a>\n\n```dataview\nLIST FROM #old OR "Deep"\n```\n',
    "Deep/pic.png": b"\x89PNG",
    "Map.canvas": {"nodes": [{"type": "file", "file": "Deep/C.md"}]},
    ".obsidian/bookmarks.json": {"items": [{"path": "B.md"}]},
}
NOTES = ["A.md", "B.md", "Deep/C.md", "Deep/C/Child.md", "New.md", "Other/C.md", "Other/B.md"]


def any_step(chance):
    path, other = chance.sample(NOTES, 2)
    choices = [
        step("write_note", path=path, content=f"word [[{other[:-3]}]] #old\n", create_only=True),
        step("append_note", path=path, content='More of [[B]] and <a href="/A.md">a</a>.'),
        step("edit_note", path=path, old_text="word", new_text="term"),
        step("edit_note", path=path, heading="Part", new_heading="Piece"),
        step("update_properties", path=path, set={"rank": 1}),
        step("move_note", path=path, to=other),
        step("move_note", path=path, to=other),
        step("move_note", **dict(zip(("path", "to"), chance.sample(["Deep", "Other", "Far/Off"], 2), strict=True))),
        step("rename_tag", tag="old", to="new"),
        step("delete_note", path=path),
        step("delete_note", path=path, redirect_to=other),
    ]
    return chance.choice(choices)


@pytest.mark.parametrize("seed", range(8))
def test_a_batch_leaves_what_its_steps_leave_one_by_one_and_its_undo_restores_every_byte(box, guard, contents, seed):
    def files():
        return {path: data for path, data in contents(box.vault).items() if data is not None}

    guard()
    box.write(VAULT)
    agent = box.agent("write")
    before = contents(box.vault)
    chance = random.Random(seed)
    steps = []
    made = []
    while len(steps) < 10:
        tried = any_step(chance)
        reply = agent.call(tried["tool"], **tried["arguments"])
        if change_id := reply.get("data", {}).get("change_id"):
            steps.append(tried)
            made.append(change_id)
    expected = files()
    for change_id in reversed(made):
        agent.data("undo_change", change_id=change_id)
    assert contents(box.vault) == before

    change_id = agent.data("apply_changes", steps=steps)["change_id"]
    assert files() == expected, steps
    agent.data("undo_change", change_id=change_id)
    assert contents(box.vault) == before


def test_a_note_can_be_archived_and_begun_anew_and_two_can_swap_names(box, contents):
    box.write({"Log.md": "old\n", "A.md": "a\n", "B.md": "b\n", "Index.md": "[[A]] [[Log]]\n"})
    agent = box.agent("write")
    before = contents(box.vault)
    steps = [step("move_note", path="Log.md", to="Past/2026.md"), step("write_note", path="Log.md", content="new\n")]
    steps += [
        step("move_note", path=old, to=new) for old, new in (("A.md", "T.md"), ("B.md", "A.md"), ("T.md", "B.md"))
    ]

    applied = agent.data("apply_changes", steps=steps)

    texts = [text_of(box, path) for path in ("Log.md", "Past/2026.md", "A.md", "B.md", "Index.md")]
    assert texts == ["new\n", "old\n", "b\n", "a\n", "[[B]] [[2026]]\n"]
    assert "broken" not in applied
    agent.data("undo_change", change_id=applied["change_id"])
    assert contents(box.vault) == before


def test_a_failing_step_changes_nothing_and_is_named(box, contents):
    box.write({"A.md": "one\n", "Locked.md": "---\nlocked: true\n---\none\n", "Shelf/B.md": "one\n", "No/C.md": "one"})
    box.rules({"Shelf": {"write": False}, "No": {"read": False}})
    agent = box.agent("write")
    before = contents(box.vault)
    first = step("write_note", path="N.md", content="x\n")
    failing = [
        ("not_found", step("edit_note", path="Missing.md", old_text="a", new_text="b")),
        ("locked", replacing("one", "two", path="Locked.md")),
        ("permission_denied", replacing("one", "two", path="Shelf/B.md")),
        ("permission_denied", step("move_note", path="N.md", to="No/N.md")),
        ("conflict", step("write_note", path="n.md", content="y\n")),
        ("conflict", step("write_note", path="A.md", content="unseen\n")),
        ("conflict", replacing("one", "two", path="A.md", base_revision="0" * 64)),
        ("invalid_request", step("undo_change", change_id="1")),
        ("invalid_request", step("append_note", path="A.md", contents="x")),
        ("invalid_request", replacing("one", "two", path="A.md", dry_run=True)),
        ("invalid_request", replacing("one", "two")),
        ("invalid_request", {"tool": "append_note", "path": "A.md", "content": "x"}),
        ("invalid_request", "append_note"),
    ]
    for code, second in failing:
        assert agent.refused(code, "apply_changes", steps=[first, second])["details"]["step"] == 2, second
    agent.refused("invalid_request", "apply_changes", steps=[])
    agent.refused("too_large", "apply_changes", steps=[first] * 501)
    assert contents(box.vault) == before


def test_steps_may_come_as_json_text(box):
    steps = [{"tool": "write_note", "arguments": json.dumps({"path": "N.md", "content": "x"})}]
    assert box.agent("write").data("apply_changes", steps=json.dumps(steps))["updated"] == ["N.md"]


def test_only_text_that_was_seen_is_replaced_however_many_notes_and_steps_there_are(box):
    box.write({"A.md": "a\n", "B.md": "b\n", "C.md": "c\n"})
    agent = box.agent("write")
    steps = [step("append_note", path="A.md", content="more"), step("move_note", path="B.md", to="D.md")]
    steps += [step("write_note", path=path, content="new\n") for path in ("A.md", "D.md", "N.md")]
    steps += [step("write_note", path="N.md", content="newer\n")]
    agent.data("read_note", path="A.md")
    assert agent.refused("conflict", "apply_changes", steps=steps)["details"]["step"] == 4

    agent.data("read_note", path="B.md")
    agent.data("apply_changes", steps=steps)
    agent.data("write_note", path="D.md", content="again\n")
    agent.refused("conflict", "write_note", path="C.md", content="again\n")


def test_the_revision_that_was_read_serves_for_every_step_on_a_note(box):
    box.write({"A.md": "one two\n"})
    agent = box.agent("write")
    same = {"path": "A.md", "base_revision": agent.data("read_note", path="A.md")["revision"]}
    agent.data("apply_changes", steps=[replacing("one", "1", **same), replacing("two", "2", **same)])
    assert text_of(box, "A.md") == "1 2\n"


def test_a_step_that_needs_approval_alone_needs_it_here_and_cannot_be_redone_by_undos(box, approved, guard):
    box.write({"A.md": "a\n", "B.md": "b\n", "C.md": "[[B]]\n"})
    agent = box.agent("write")
    agent.refused("approval_required", "apply_changes", steps=[replacing("a", "", path="A.md")])
    agent.refused("approval_required", "apply_changes", steps=[replacing("a", "")], where={})
    merge = [step("append_note", path="A.md", content="b"), step("delete_note", path="B.md", redirect_to="A.md")]
    assert agent.data("approval_request", tool="apply_changes", arguments={"steps": merge})["status"] == "pending"

    arguments = approved(agent, "apply_changes", steps=merge)
    agent.refused("approval_invalid", "apply_changes", **arguments | {"steps": merge[1:]})
    merged = agent.data("apply_changes", **arguments)
    assert (text_of(box, "C.md"), merged["updated"]) == ("[[A]]\n", ["A.md", "B.md", "C.md"])
    assert "broken" not in merged
    undo = agent.data("undo_change", change_id=merged["change_id"])
    agent.refused("permission_denied", "undo_change", change_id=undo["change_id"])

    guard("update_properties")
    agent.refused("approval_required", "apply_changes", steps=[step("update_properties", set={"a": 1})], where={})
    agent.data("apply_changes", steps=merge)


def test_only_links_that_are_broken_in_the_end_are_reported(box):
    box.write({"Old.md": "# Old\n\n## Tools\n\nSpade.\n", "A.md": "[[Old#Tools]]\n"})
    agent = box.agent("write")
    split = [
        step("write_note", path="Tools.md", content="Spade.\n"),
        replacing("\n## Tools\n\nSpade.\n", "", path="Old.md"),
    ]

    assert agent.data("apply_changes", steps=split, dry_run=True)["broken"] == ["A.md"]
    mended = agent.data(
        "apply_changes", steps=[*split, replacing("[[Old#Tools", "[[Tools", prose_only=False)], where={}
    )
    assert "broken" not in mended and text_of(box, "A.md") == "[[Tools]]\n"


def test_a_dry_run_gives_a_bounded_diff_that_says_what_it_leaves_out(box, contents):
    box.write({f"Note {number:03}.md": "A line with the word in it.\n" * 20 for number in range(300)})
    agent = box.agent("write")
    before = contents(box.vault)

    one = agent.data("apply_changes", steps=[replacing("word", "term", path="Note 000.md")], dry_run=True)
    reply = agent.call("apply_changes", steps=[replacing("word", "term")], where={}, dry_run=True)

    assert one["diff"].startswith("--- a/Note 000.md\n+++ b/Note 000.md\n@@ -1,20 +1,20 @@\n-A line with the word")
    assert "diff_left_out" not in one
    assert size_of(reply) < REPLY_BYTES and reply["warnings"]
    assert reply["data"]["diff"].count("+++ ") + reply["data"]["diff_left_out"] == 300
    assert reply["data"]["replacements"] == 6000
    assert contents(box.vault) == before and not box.engine().ask("history")["changes"]


def test_where_passes_over_notes_with_no_match_and_lists_those_that_it_may_not_change(box):
    files = dict.fromkeys(("In/A.md", "In/Shelf/B.md", "In/No/C.md", "Out/D.md"), "word\n")
    files |= {"In/Locked.md": "---\nlocked: true\n---\nword\n", "In/Code.md": "---\nlocked: true\n---\n`word`\n"}
    box.write(files | {"In/Other.md": "---\nlocked: true\n---\nother\n"})
    box.rules({"In/Shelf": {"write": False}, "In/No": {"read": False}})
    saved = (box.vault / "In/A.md").stat().st_mtime_ns

    applied = box.agent("write").data("apply_changes", steps=[replacing("word", "phrase")], where={"scope": "In"})

    assert (applied["updated"], applied["skipped"]) == (["In/A.md"], ["In/Locked.md", "In/Shelf/B.md"])
    assert (applied["replacements"], applied["spared"]) == (1, 1)
    assert [path for path in files if text_of(box, path) != files[path]] == ["In/A.md"]
    assert (box.vault / "In/A.md").stat().st_mtime_ns == saved
    assert len(box.engine().ask("history")["changes"]) == 1


def test_a_mistake_in_where_or_in_its_step_is_refused_and_never_means_every_note(box):
    box.write({"Keep/A.md": "word word\n"})
    agent = box.agent("write")
    mistakes = [
        ("invalid_request", {"scopes": "Keep"}, replacing("word", "x")),
        ("not_found", {"exclude": "Kep"}, replacing("word", "x")),
        ("invalid_request", {}, replacing("word", "x", path="")),
        ("invalid_request", {}, replacing("word", "x", line=1)),
        ("invalid_request", {}, replacing("(", "x", regex=True)),
        ("invalid_request", {}, replacing("absent", r"\1", regex=True)),
        ("invalid_request", {}, step("edit_note", old_text="word")),
        ("invalid_request", {}, step("update_properties")),
        ("invalid_request", {"scope": "Keep"}, step("rename_tag", tag="a", to="b")),
        ("ambiguous_target", {}, step("edit_note", old_text="word", new_text="x")),
    ]
    for code, where, mistaken in mistakes:
        agent.refused(code, "apply_changes", steps=[mistaken], where=where)
    reply = agent.call("apply_changes", steps=[replacing("absent", "x")], where={})
    assert reply["data"]["changed"] is False and "No note" in reply["warnings"][0]


def test_where_sees_earlier_steps_and_steps_in_a_row_share_their_notes(box):
    box.write({"A.md": "---\nstate: a\n---\n", "B.md": "b\n", "Bad.md": "---\nstate: [\n---\n", "E.md": ""})
    box.write({"Both.md": "---\nstate: a\nstatus: b\n---\n", "All.base": "views:\n  - order: [note.state]\n"})
    steps = [step("update_properties", path="B.md", set={"state": "b"})]
    steps += [step("update_properties", rename={"state": "status"}), step("update_properties", set={"n": 1})]
    agent = box.agent("write")

    applied = agent.data("apply_changes", steps=steps, where={"properties": {"state": {"exists": True}}})

    assert text_of(box, "B.md") == "---\nstatus: b\nn: 1\n---\nb\n"
    assert applied["skipped"] == ["All.base", "Both.md"]
    everywhere = agent.data("apply_changes", steps=[step("update_properties", set={"rank": 1})], where={})
    assert everywhere["skipped"] == ["Bad.md"] and "E.md" in everywhere["updated"]


def test_links_follow_the_headings_that_a_replacement_changes(box):
    box.write(
        {"A.md": "## The palette\n\n[[#The palette]]\n", "Far/B.md": "[[A#The palette]] [it](../A.md#the-palette)\n"}
    )
    agent = box.agent("write")

    applied = agent.data("apply_changes", steps=[replacing("palette", "menu")], where={"exclude": "Far"})

    assert text_of(box, "A.md") == "## The menu\n\n[[#The menu]]\n"
    assert text_of(box, "Far/B.md") == "[[A#The menu]] [it](../A.md#the-menu)\n"
    assert "broken" not in applied


def test_a_call_past_the_limits_is_refused(box, monkeypatch):
    box.write({f"{name}.md": "word\n" for name in "ABC"})
    agent = box.agent("write")
    for limit, value in (("MOST_FILES", 2), ("MOST_BYTES", 12), ("PLANNING_SECONDS", -1)):
        with monkeypatch.context() as patched:
            patched.setattr(draft, limit, value)
            agent.refused("too_large", "apply_changes", steps=[replacing("word", "term")], where={})
    assert text_of(box, "A.md") == "word\n"


@pytest.mark.parametrize(("saves", "expected"), [(1, "term\n"), (100, "word\n")])
def test_a_save_by_someone_else_is_kept_and_the_batch_is_redone_whole_or_not_at_all(box, monkeypatch, saves, expected):
    box.write({f"{name}.md": "word\n" for name in "ABC"})
    agent = box.agent("write")
    exchange = disk.exchange
    saved = []

    def save_between(spare, file):
        if file.name == "B.md" and len(saved) < saves:
            saved.append("mine\n")
            box.vault.joinpath("C.md").write_bytes(("word\n" + "".join(saved)).encode())
        return exchange(spare, file)

    monkeypatch.setattr(disk, "exchange", save_between)
    agent.call("apply_changes", steps=[replacing("word", "term")], where={})

    assert [text_of(box, f"{name}.md") for name in "ABC"] == [expected, expected, expected + "".join(saved)]
    assert len(list(box.vault.iterdir())) == 3
