import json
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.apps.dendron import Dendron
from indexer.apps.logseq import Logseq
from indexer.notes.anchors import Anchors, parts_named
from indexer.notes.canvas import canvas_links
from indexer.notes.dialect import Dialect
from indexer.notes.parse import parse

LOGSEQ, DENDRON = Logseq("YYYY_MM_DD", "MMM Do, YYYY"), Dendron()
INSIDE = "\n# Head\n\n- [ ] Task #tag [[Wiki]] [md](md.md)\n\n"


@pytest.mark.parametrize(
    ("text", "links"),
    [
        (f"%%{INSIDE}%%", ["Wiki", "md.md"]),
        (f"Seen %% unseen{INSIDE}%%", ["Wiki", "md.md"]),
        (f"%% never closed{INSIDE}", ["Wiki", "md.md"]),
        (f"<!--{INSIDE}-->", []),
        (f"Seen <!-- unseen{INSIDE}--> seen", []),
        ("<div>\n# Head\n- [ ] Task #tag\n</div>", []),
    ],
)
def test_comments_and_html_hold_no_heading_tag_or_task(text, links):
    note = parse("a.md", text)
    assert (note.headings, note.tags, note.tasks) == ([], [], [])
    assert [link.target for link in note.links] == links
    assert "Task" in note.prose


@pytest.mark.parametrize(
    "text", [f"`%%` `<!--`{INSIDE}`%%` `-->`", f"50%% of{INSIDE}and 70%% of", f"%% a %% <!-- b -->\n{INSIDE}%% c %%"]
)
def test_what_only_looks_like_a_comment_hides_nothing(text):
    note = parse("a.md", text)
    assert (len(note.headings), note.tags, len(note.tasks), len(note.links)) == (1, ["tag"], 1, 2)


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("⏫ 🛫 2026-03-01 ⏳ 2026-03-02 📅 2026-03-03 ✅ 2026-03-04", (1, 2, 3, 4, "high")),
        (
            "[start:: 2026-03-01] [scheduled:: 2026-03-02] [completion:: 2026-03-04] [priority:: Low]",
            (1, 2, 0, 4, "low"),
        ),
        ("@{2026-03-03} @@{10:30}", (0, 0, 3, 0, "")),
        ("@[[2026-03-03]]", (0, 0, 3, 0, "")),
        ("📅{2026-03-03}", (0, 0, 3, 0, "")),
        ("(@2026-03-03 09:00)", (0, 0, 3, 0, "")),
        ("⏰ 2026-03-01 09:00 📅 2026-03-03", (0, 0, 3, 0, "")),
        ("mail a@{2026-03-03} on 2026-03-05", (0, 0, 0, 0, "")),
    ],
)
def test_tasks_are_read_as_the_plugins_write_them(text, fields):
    task = parse("a.md", f"#page\n- [ ] Pay #Home `#code` {text}\n#after").tasks[0]
    days = [day.day if day else 0 for day in (task.starts, task.scheduled, task.due, task.done_on)]
    assert (*days, task.priority) == fields
    assert task.tags == ("home",)


def test_inline_fields_are_read_as_dataview_reads_them():
    text = "Rating:: 7\n- **With**:: [[Ann]], [[Bo]]\nI ran [km::5] in (mood:: good (very)).\n"
    text += "std::vector (std::map)\n`code:: 1`\n- [ ] Pay [due:: 2026-03-03]\nrating:: 8"
    fields = {"Rating": [7, 8], "With": ["[[Ann]]", "[[Bo]]"], "km": 5, "mood": "good (very)"}
    assert parse("a.md", text).inline_fields == fields


def test_a_logseq_page_has_properties_tasks_and_a_namespace():
    text = "alias:: Bar, [[Tool bar]]\ntags:: big idea, ui\n\n## Plan\n\t- TODO [#A] Draw [[Icons]] #[[next week]]\n"
    text += "\t  DEADLINE: <2026-03-03 Tue>\n\t\t- DONE Sketch\n\t- TODOS are not\n\t- ```\n\t  [[Code]]\n\t  ```\n"
    note = parse("pages/Board___Action bar%3F.md", text, LOGSEQ)
    assert (note.title, note.aliases) == ("Board/Action bar?", ["Bar", "Tool bar"])
    assert note.tags == ["big idea", "ui", "next week"]
    assert [(task.status, task.due, task.priority) for task in note.tasks] == [
        (" ", date(2026, 3, 3), "high"),
        ("x", None, ""),
    ]
    assert [link.target for link in note.links] == ["Tool bar", "Icons", "next week"]
    assert parse("journals/2026_03_03.md", "", LOGSEQ).title == "Mar 3rd, 2026"
    assert not parse("a.md", "- TODO Draw").tasks


def test_dendron_puts_the_label_first():
    text = "[[the notes|dendron://notes/notes#^b1]] ![[a.b#setup,1:#*]]"
    note = parse("a.md", text, DENDRON)
    assert [(link.target, link.label, link.part) for link in note.links] == [
        ("notes", "the notes", "^b1"),
        ("a.b", "", "setup"),
    ]
    assert note.links[0].target_span == (text.index("notes#"), text.index("#"))
    assert "the notes" in note.prose and "dendron:" not in note.prose


def test_a_drawing_links_by_its_text_elements_and_embedded_files():
    text = "## Text Elements\n[[Said]] ^abcd1234\n\n## Element Links\nx1: [[Linked]]\n\n## Embedded Files\n"
    text += 'f00: [[pic.png]]\n\n%%\n## Drawing\n```json\n{"points": [[0, 0]], "link": "[[Linked]]"}\n```\n%%'
    links = parse("a.excalidraw.md", text).links
    assert [text[slice(*link.target_span)] for link in links] == ["Said", "Linked", "pic.png"]


@pytest.mark.parametrize("escaped", [True, False])
def test_a_canvas_links_by_its_cards_with_their_places_in_the_json(escaped):
    cards = [{"subpath": "#Aims", "file": "Büro/Plan.md"}, {"text": '😀 "file": "x"\n`[[No]]` [[Grüße|hi]] [a](b.md)'}]
    source = json.dumps({"nodes": cards}, ensure_ascii=escaped)
    links = canvas_links(source)
    assert [(link.target, link.style, link.part) for link in links] == [
        ("Büro/Plan.md", "card", "Aims"),
        ("Grüße", "wiki", ""),
        ("b.md", "markdown", ""),
    ]
    assert all(json.loads(f'"{source[slice(*link.target_span)]}"') == link.target for link in links)


BLOCKS = """# C++: *why*?
One
two ^para

- a
- b ^item
  - child
- c

| x |
|---|

^table

```
no ^code
```
## Setup
## Setup <a name="again"></a>
"""


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("^para", "One\ntwo ^para\n"),
        ("#^ITEM", "- b ^item\n  - child\n"),
        ("^table", "| x |\n|---|\n\n^table\n"),
        ("^code", None),
        ("C++ why", BLOCKS),
        ("c-why", BLOCKS),
        ("Why", None),
    ],
)
def test_a_part_is_a_block_or_a_heading_as_a_link_spells_it(part, text):
    assert [BLOCKS[start:end] for start, end in parts_named(parse("a.md", BLOCKS), part)] == ([text] if text else [])


def test_anchors_tell_what_a_note_lacks():
    anchors = Anchors.of(parse("a.md", BLOCKS))
    parts = ["^para", "^gone", "^code", "setup-1", "setup-2", "again", "C++ why#Setup", "Costs"]
    assert list(map(anchors.lacks, parts)) == ["", "block", "block", "", "heading", "", "", "heading"]


PIECES = r'%% <!-- --> [[ ]] | # ^a :: k \ \u00 " { } "text":" "file":" dendron://v/ ` ``` ( ) [ ] TODO 📅 é'.split()  # noqa: SIM905


@settings(max_examples=300, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from([*PIECES, "\n", "\r\n", "\t", " ", "- ", "- [ ] ", "---\n"]), max_size=25).map("".join))
def test_any_text_is_read_in_every_dialect(text):
    for dialect in (Dialect(), LOGSEQ, DENDRON):
        note = parse("a.md", text, dialect)
        assert len(note.prose) == len(text)
        assert all(0 <= start <= end <= len(text) for start, end in parts_named(note, "^a"))
    assert all(0 <= link.target_span[0] < link.target_span[1] <= len(text) for link in canvas_links(text))
