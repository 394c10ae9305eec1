"""Where the parser finds fences, tables and blocks with an id."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.apps.dendron import Dendron
from indexer.apps.logseq import Logseq
from indexer.notes.anchors import parts_named
from indexer.notes.dialect import PLAIN
from indexer.notes.layout import Layout
from indexer.notes.parse import parse


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("dialect", "lines", "code"),
    [
        (PLAIN, "```base\na:\n  b\n```", "a:\n  b\n"),
        (PLAIN, "~~~~ base wide\n```\n~~~~", "```\n"),
        (PLAIN, "- ```base\n  a:\n    b\n  ```", "a:\n  b\n"),
        (PLAIN, "1. ```base\n   > a\n   ```", "> a\n"),
        (PLAIN, "> - ```base\n>   a:\n>     b\n>   ```", "a:\n  b\n"),
        (PLAIN, "> ```base\n> never closed", "never closed"),
        (PLAIN, "```base\n```", ""),
        (Logseq(), "\t\t- ```base\n\t\t  a:\n\t\t    b\n\t\t  ```", "a:\n  b\n"),
    ],
)
def test_a_fence_is_found_whole_in_a_list_or_a_quote(dialect, lines, code, ending):
    text = f"# Über\n\n{lines}\n\nProse.\n".replace("\n", ending)
    (fence,) = parse("a.md", text, dialect).layout.fenced("base")
    assert text[fence.start : fence.end].rstrip() == lines.replace("\n", ending)
    assert fence.code(text).rstrip() == code.rstrip()


@pytest.mark.parametrize("text", ["---\na: |\n  ```\n---\nx", "    ```\n    x\n", "A ```b``` c", "<pre>\n```\n</pre>"])
def test_what_only_looks_like_a_fence_is_none(text):
    assert not parse("a.md", text).layout.fences


@pytest.mark.parametrize(
    ("dialect", "first", "margin"), [(PLAIN, "", ""), (PLAIN, "> ", "> "), (Logseq(), "\t- ", "\t  ")]
)
@pytest.mark.parametrize("rows", [1, 60_000])
def test_a_table_has_its_header_however_long_it_is(dialect, first, margin, rows):
    header = f"{first}| a | b |\n{margin}|---|---|"
    whole = header + f"\n{margin}| 1 | 2 |" * rows
    text = f"# Top\n{whole}\n\n```\n| c |\n|---|\n```\n"
    (table,) = parse("a.md", text, dialect).layout.tables
    assert (text[table.start : table.header_end], table.end - table.start) == (header, len(whole))


@pytest.mark.parametrize(
    ("dialect", "before", "block", "after"),
    [
        (PLAIN, "- a\n", "- b ^x\n\n  more\n\n  - child\n", "- c\n"),
        (PLAIN, "Text\n\n", "- a\n\n- b\n\n^x\n", ""),
        (PLAIN, "```\na\n```\n", "text ^x\n", ""),
        (PLAIN, "Text\n", "> one\n>\n> two\n^x\n", ""),
        (Logseq(), "# Top\n\t- a\n", "\t- b ^x\n\t\t- child\n", "\t- c\n"),
    ],
)
def test_a_block_with_an_id_is_what_the_parser_takes_for_one(dialect, before, block, after):
    note = parse("a.md", before + block + after, dialect)
    assert [note.text[start:end] for start, end in parts_named(note, "^x")] == [block]


PIECES = ["```", "~~~", "base", "| a |", "|---|", "- ", "> ", "# ", "^x", "%%", "é", " ", "\t", "\n", "\n", "\r\n"]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.sampled_from([PLAIN, Logseq(), Dendron()]))
def test_any_layout_is_in_order_within_its_text_and_can_be_stored(text, dialect):
    layout = parse("a.md", text, dialect).layout
    fences = [edge for one in layout.fences for edge in (one.start, one.content_start, one.content_end, one.end)]
    tables = [edge for one in layout.tables for edge in (one.start, one.header_end, one.end)]
    for edges in (fences, tables):
        assert [0, *edges, len(text)] == sorted([0, *edges, len(text)])
    assert list(map(list, Layout.unpacked(layout.packed()))) == list(map(list, layout))
