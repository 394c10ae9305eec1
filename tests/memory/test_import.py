"""Exports of ChatGPT and Claude become notes, once, and never at the cost of the owner's own text."""

import io
import json
import zipfile
from contextlib import ExitStack
from datetime import datetime
from tempfile import mkdtemp

import pytest

from brain.base.errors import BrainError
from brain.chats import exports
from brain.chats.markdown import as_note_text
from brain.chats.reading import Tally, conversations_in
from brain.chats.spool import Spool
from indexer.notes.parse import parse

NOON = datetime(2026, 3, 5, 12).timestamp()
PATH = "Chats/2026-03-05 Boiler.md"


def chatgpt(*said, title="Boiler", key="c1", step=60):
    """Each item is a text, or the fields of a message. The person and the assistant take turns."""
    mapping = {"root": {"parent": None, "message": None}}
    for number, each in enumerate(said):
        message = {"author": {"role": ("user", "assistant")[number % 2]}, "create_time": NOON + number * step}
        message |= each if isinstance(each, dict) else {"content": {"content_type": "text", "parts": [each]}}
        mapping[f"n{number}"] = {"parent": list(mapping)[-1], "message": message}
    return {"title": title, "id": key, "create_time": NOON, "mapping": mapping, "current_node": list(mapping)[-1]}


def claude(*messages):
    return {"uuid": "u1", "name": "Roof", "created_at": "2026-03-05T12:00:00Z", "chat_messages": list(messages)}


def zipped(files):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return packed.getvalue()


@pytest.fixture
def read(tmp_path):
    def read_export(content, name="export.json", tally=None):
        export = tmp_path / name
        if content is not None:
            export.write_bytes(content if isinstance(content, bytes) else json.dumps(content).encode())
        with ExitStack() as stack:
            return list(conversations_in(export, exports.files_of(export, stack), tally or Tally(), lambda size: None))

    return read_export


@pytest.fixture
def bring(box, read, tmp_path):
    def import_records(*records, into="Chats", **options):
        spool = Spool(tmp_path / mkdtemp(dir=tmp_path))
        for conversation in read(list(records)):
            spool.add(conversation)
        return box.engine().ask("import_chats", spool=str(spool.folder), into=into, **options)

    return import_records


def texts(conversations):
    return [message.text for conversation in conversations for message in conversation.messages]


def test_of_chatgpt_only_what_the_two_said_on_the_shown_branch_is_read(read):
    record = chatgpt(
        {"content": {"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, {"text": "Spoken"}]}},
        {"content": {"content_type": "thoughts", "parts": ["NO"]}},
        {"content": {"parts": ["NO"]}, "metadata": {"is_visually_hidden_from_conversation": True}},
        {"content": {"parts": ["NO"]}, "recipient": "python"},
        {"content": {"parts": ["NO"]}, "author": {"role": "tool"}},
        'See \ue200entity\ue202["city","Porto","x"]\ue201.\ue200cite\ue202turn0search1\ue201【4:0†source】',
    )
    record["mapping"]["retry"] = {
        "parent": "n0",
        "message": {"author": {"role": "assistant"}, "content": {"parts": ["NO"]}},
    }
    assert texts(read([record])) == texts(read([record | {"current_node": None}])) == ["Spoken", "See Porto."]


def test_of_claude_only_the_text_blocks_of_the_latest_branch_are_read(read):
    blocks = [{"type": kind, "text": "NO"} for kind in ("thinking", "injected_prompt_block", "tool_result")]
    record = claude(
        {"uuid": "a", "parent_message_uuid": "0", "sender": "human", "text": "Slates?", "content": []},
        {"uuid": "b", "parent_message_uuid": "a", "sender": "assistant", "text": "NO"},
        {"uuid": "c", "parent_message_uuid": "a", "sender": "assistant", "text": "NO"}
        | {"content": [*blocks, {"type": "text", "text": "Yes."}]},
    )
    assert texts(read([record])) == ["Slates?", "Yes."]


def test_every_packing_and_encoding_gives_the_same_conversations(read, tmp_path):
    one, two = chatgpt("Grüße 😀"), chatgpt("Two", key="c2")
    parts = {"x/conversations-000.json": [one], "x/conversations-001.json": [two], "x/shared_conversations.json": [{}]}
    zipfile.ZipFile(io.BytesIO(zipped(parts))).extractall(tmp_path / "folder")
    plain = json.dumps([one, two], ensure_ascii=False, indent=1)
    forms = [
        (zipped(parts | {"__MACOSX/x/._conversations-000.json": b"\0"}), "a.zip"),
        (zipped({"Activity/Conversations__user-part-1.zip": zipped(parts)}), "b.zip"),
        (None, "folder"),
        ({"conversations": [one, two]}, "c.json"),
        (f"{json.dumps(one)}\n{json.dumps(two)}\n".encode(), "d.jsonl"),
        *((plain.encode(encoding), "e.json") for encoding in ("utf-8-sig", "utf-16")),
    ]
    for content, name in forms:
        assert texts(read(content, name)) == ["Grüße 😀", "Two"], name


def test_a_damaged_conversation_is_counted_and_the_rest_go_on(read):
    circle = chatgpt("Round", key="c3")
    circle["mapping"]["root"]["parent"] = "n0"
    records = [
        {"mapping": 7},
        claude({"sender": "new kind", "text": "Lost"}),
        None,
        chatgpt(),
        chatgpt("Half \ud83d, \udc00 and \0 stay out"),
        circle,
    ]
    tally = Tally()
    found = texts(read(json.dumps([*records, chatgpt("Cut off")]).encode()[:-30], tally=tally))
    assert found[0].startswith("Half ") and found[0].endswith("stay out") and found[1:] == ["Round"]
    assert tally == Tally(empty=1, damaged=2, unknown=1, cut_short=["export.json"])


@pytest.mark.parametrize(
    ("content", "name", "cause"),
    [
        ([], "a.json", "is empty"),
        (b"", "a.json", "is empty"),
        (None, "a.json", "does not exist"),
        ([chatgpt()], "a.json", "no conversation with a message"),
        ([{"other": 1}], "a.json", "no export of"),
        (b"<html>", "chat.html", "no export of"),
        (b'[{"mapping', "a.json", "damaged"),
        ({"data_files": [{"url": "https://example.org/conversations-000.zip"}]}, "manifest-1.json", "Download the one"),
        (zipped({"a.png": b""}), "a.zip", "no conversations.json"),
        (zipped({"conversations.json": [chatgpt("x")]})[:-20], "a.zip", "unfinished zip"),
        (zipped({"conversations.json": [chatgpt("x")], "../a": b""}), "a.zip", "leads outside"),
        (zipped({"conversations.json": [chatgpt("x")], "C:\\a": b""}), "a.zip", "leads outside"),
        (zipped({"conversations.json": b" " * 2**20}), "a.zip", "would unpack"),
    ],
    ids=range(13),
)
def test_an_export_that_gives_nothing_says_why(read, monkeypatch, content, name, cause):
    monkeypatch.setattr(exports, "_ANY_RATIO_BYTES", 2**19)
    with pytest.raises(BrainError, match=cause):
        read(content, name)


def test_a_message_adds_no_task_tag_link_or_speaker_and_its_code_stays_as_it_is():
    code = "```c\n#include <x>\n- [ ] a[[1]]\n```"
    message = "### User\n- [ ] Buy #milk for [[Ann]] %% <!-- <% x %>\n\nUser\n===\n\n"
    message += f"![x](a.png) `#ok`\n\n{code}\n```dataviewjs\nopen"
    text = as_note_text(message)
    note = parse("a.md", f"{text}\n\n### Claude\n")
    assert not (note.tasks or note.tags or note.comments or note.html or any(link.embed for link in note.links))
    assert [(heading.level, heading.text) for heading in note.headings if heading.level < 4] == [(3, "Claude")]
    assert code in text and "`#ok`" in text and "\\[[Ann]]" in text and "dataviewjs" not in text and "<%" not in text


def test_no_command_of_templaters_stays_live_in_code():
    message = "Use `<% tp.date.now() %>`:\n\n```js\n<%* await tp.file.move('x') %>\n```\n\n    <%= name %>"
    text = as_note_text(message)
    assert "<%" not in text and text.replace("\N{ZERO WIDTH SPACE}", "") == message


def test_a_message_links_to_no_file_and_keeps_its_links_to_the_web_and_its_footnotes():
    kept = "[c](https://example.org/a.md) [^1]\n\n[w]: https://example.org\n\n[^1]: Ibid."
    text = as_note_text(f"[a](./README.md) [b](#usage) [d][r]\n\n> [r]: docs/a.md\n\n{kept}")
    note = parse("a.md", text)
    assert not (note.links or note.own_links) and text.endswith(kept)


def test_a_formula_gets_no_backslash_and_makes_no_link():
    text = as_note_text("If $a<b$ and $R[[x]]$, then $f[n](y)$ holds, but not a<b>.")
    assert text == "If $a< b$ and $R[ [x]]$, then $f[n] (y)$ holds, but not a\\<b>."


def test_inline_code_is_no_script_for_dataview():
    assert as_note_text("Try `$= dv.x()` or `a $= b`.") == "Try `\u200b$= dv.x()` or `a $= b`."


def test_a_later_export_with_no_times_adds_its_messages_though_an_earlier_one_differs(box, bring):
    def untimed(*said):
        return claude(*({"sender": "human", "text": text} for text in said))

    bring(untimed("One", "Two"))
    assert bring(untimed("One", "Retried", "Three"))["updated"] == 1
    [file] = (box.vault / "Chats").iterdir()
    assert file.read_text().endswith("Two\n\n### User\n\nThree\n")


@pytest.mark.parametrize(
    "title", ["../../x", 'a: "b" #c [[d]]\n---\nlocked: true', "CON", "長" * 200, "2020-01-01", "."]
)
def test_a_title_stays_text(box, bring, title):
    bring(chatgpt("Hello", title=title))
    [file] = (box.vault / "Chats").iterdir()
    note = parse(file.name, file.read_text("utf-8"))
    assert note.frontmatter.properties["title"] == " ".join(title.split())
    assert str(note.date) == "2026-03-05" and not (note.links or note.tags or note.problem)


def test_an_import_is_dated_searchable_and_one_change(box, bring, contents):
    records = [
        chatgpt("It leaks.", "Bleed the radiator.", step=86400),
        chatgpt("Again", key="c2"),
        chatgpt("It leaks."),
    ]
    before = contents(box.vault)
    assert bring(*records, dry_run=True)["created"] == 2 and contents(box.vault) == before
    done = bring(*records)
    assert "### User\n\nIt leaks.\n\n## 2026-03-06\n\n### ChatGPT\n\nBleed" in (box.vault / PATH).read_text()
    assert box.agent().found("radiator", since="2026-03-05", until="2026-03-06") == [PATH]
    assert box.agent().data("list_notes", modified_since="1d")["notes"] == []
    assert bring(*records) == {"created": 0, "updated": 0, "unchanged": 2, "skipped": 0, "change_id": None}
    box.engine().ask("undo", id=done["change_id"])
    assert contents(box.vault) == before


def test_a_later_export_adds_only_its_new_messages_to_a_note_that_was_moved_and_edited(box, bring):
    bring(chatgpt("One", "Two"))
    edited = (box.vault / PATH).read_text().replace("Two", "My own words").replace("\n", "\r\n")
    box.write({PATH: None, "Home/Boiler.md": edited})
    assert bring(chatgpt("One", "Two"))["unchanged"] == bring(chatgpt("One"))["unchanged"] == 1
    assert bring(chatgpt("One", "Two", "Three"))["updated"] == 1
    assert bring(chatgpt("One", "Retried", "Three", "Four"))["updated"] == 1
    body = (box.vault / "Home/Boiler.md").read_bytes().decode().partition("---\r\n\r\n")[2]
    said = [block.strip() for block in body.split("\r\n\r\n") if not block.startswith("###")]
    assert said == ["One", "My own words", "Three", "Four"]


@pytest.mark.parametrize(
    "edit", [lambda text: "All my own.", lambda text: text.replace("title", "locked: true\ntitle")]
)
def test_a_note_that_was_rewritten_or_locked_is_left_alone_and_counted(box, bring, contents, edit):
    bring(chatgpt("One"))
    box.write({PATH: edit((box.vault / PATH).read_text())})
    before = contents(box.vault)
    done = bring(chatgpt("One", "Two"))
    assert done["skipped"] == 1 and "Boiler" in done["warnings"][0] and contents(box.vault) == before


@pytest.mark.parametrize("into", ["../Out", ".obsidian", "File.md", "a:b"])
def test_a_folder_that_cannot_hold_notes_is_refused(box, bring, contents, into):
    box.write({"File.md": "x"})
    before = contents(box.vault.parent / "vault")
    with pytest.raises(BrainError):
        bring(chatgpt("One"), into=into)
    assert contents(box.vault) == before and not (box.vault.parent / "Out").exists()


@pytest.mark.slow
def test_the_command_counts_all_and_imports_nothing_if_one_export_is_empty(box, tmp_path):
    (tmp_path / "a.zip").write_bytes(zipped({"conversations.json": [chatgpt("One"), chatgpt(key="c2")]}))
    (tmp_path / "b.json").write_text("[]")
    failed = box.run("import", str(tmp_path / "a.zip"), str(tmp_path / "b.json"), "--into", "Chats")
    assert failed.returncode == 1 and "b.json is empty" in failed.stderr and not (box.vault / "Chats").exists()
    done = json.loads(box.run("import", str(tmp_path / "a.zip"), "--into", "Chats", "--json").stdout)
    assert (done["created"], done["skipped"]) == (1, 1) and not list(box.home.rglob("import-*"))
