import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from indexer.notes import markdown
from indexer.notes.chunk import CHUNK_BYTES, chunk, chunk_spans, readable
from indexer.notes.date_order import AmbiguousDate
from indexer.notes.dates import read_date
from indexer.notes.decode import decode
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.lines import Lines, with_newlines
from indexer.notes.parse import HIDDEN, parse
from indexer.text.boilerplate import find_boilerplate, without_boilerplate
from indexer.text.recurring import Spread, pieces_of

SEEDED = settings(derandomize=True, max_examples=200, deadline=None, database=None)
MARKDOWN = [
    *"\n\n\n\r\t  []()<>|\\`$#!*&:\"'\x00é東🍞",
    *("[[", "]]", "](", "]: ", "\r\n", "\n\n", "---\n", "===\n", "```\n", "$$", "# ", "> ", "- ", "- [ ] ", "    "),
    *("|a|b|\n|-|-|\n", "<div>", "[[a|b]]", "[a](b.md)", "word", "Some more words. ", "📅 2026-03-04", "## Drawing\n"),
]
YAML = [
    *"\n\n\t []{},'\"#|>?\\é",
    "a: ",
    "- ",
    "  ",
    "&a ",
    "*a",
    "<<: ",
    "!!x ",
    "1",
    "1e999",
    "\\ud800",
    "date: ",
    "tags: ",
]
DATES = [*"-/. T:+Z0١", "2026", "9999", "0001", "12", "31", "May", "T23:59:59", "-23:59", "999999"]


def made_of(pieces, most=60):
    return st.lists(st.sampled_from(pieces), min_size=most // 4, max_size=most).map("".join)


@SEEDED
@given(made_of(MARKDOWN), st.sampled_from(["", "---\na: '[[b]]'\n---\n"]), st.sampled_from(["a.md", "a.excalidraw.md"]))
def test_offsets_point_at_what_they_name_in_any_text(body, top, path):
    text = top + body
    note = parse(path, text)

    assert all(shown in (own, HIDDEN) for shown, own in zip(note.prose, with_newlines(text), strict=True))
    assert all(with_newlines(text)[task.start] == task.status for task in note.tasks)
    assert [h.start for h in note.headings] == sorted({h.start for h in note.headings})
    for link in note.links:
        assert link.span[0] < link.target_span[0] < link.target_span[1] <= link.span[1] <= len(text)
        if link.style == "wiki":
            assert text[slice(*link.target_span)] == link.target


@SEEDED
@given(made_of(MARKDOWN), st.integers(1, 3))
def test_runs_of_boilerplate_never_overlap_and_leave_a_chunk_to_embed(text, every):
    note = parse("2026-03-01.md", text)
    pieces = pieces_of(note)
    boilerplate = find_boilerplate(note, pieces, dict.fromkeys(sorted(pieces.keys)[::every], Spread.MANY))

    edges = [edge for run in boilerplate.runs for edge in run]
    assert edges == sorted(set(edges))
    assert all(0 <= start < end <= len(text) for start, end in boilerplate.spans)
    assert all(piece.text.strip() for piece in chunk(without_boilerplate(note, boilerplate)))


@SEEDED
@given(made_of(MARKDOWN), st.sampled_from([16, 50, CHUNK_BYTES]))
def test_chunks_never_overlap_and_leave_out_nothing_but_headings(text, size):
    note = parse("a.md", text)
    chunks = chunk(note, size)

    assert chunks
    assert all(before.end <= after.start for before, after in pairwise(chunks))
    rest = list(note.prose)
    for part in (*chunks, *note.headings):
        rest[part.start : part.end] = " " * (part.end - part.start)
    assert not any(character.isalnum() for character in readable("".join(rest)))


@SEEDED
@given(made_of([*MARKDOWN, "http://a.b ", "h", "**", "--------", "\n# Title\n", "word " * 70]))
def test_the_spans_of_the_chunks_are_known_without_their_texts(text):
    note = parse("a.md", text)

    assert chunk_spans(note) == [(part.start, part.end) for part in chunk(note)]


@pytest.mark.parametrize("gap", [" ", ". ", "\n", "\n\n", "\n- ", "。"])
def test_every_word_of_a_long_note_is_embedded_in_a_chunk_of_bounded_size(gap):
    words = [f"w{number}x" for number in range(3000)]
    chunks = chunk(parse("a.md", "# Title\n" + gap.join(words)))

    embedded = " ".join(part.text for part in chunks)
    assert [word for word in words if word not in embedded] == []
    assert max(len(part.text.encode()) for part in chunks) <= 1.5 * CHUNK_BYTES


@SEEDED
@given(made_of(YAML, 12))
def test_any_frontmatter_gives_json_or_a_problem(source):
    frontmatter = read_frontmatter(f"---\na: {source}\n---\n")

    assert json.loads(json.dumps(frontmatter.properties, allow_nan=False, ensure_ascii=False).encode()) == (
        frontmatter.properties
    )
    assert bool(frontmatter.properties) != bool(frontmatter.problem)


@SEEDED
@given(made_of(DATES, 8))
def test_any_date_is_plausible_or_refused(text):
    try:
        found = read_date(text)
    except AmbiguousDate:
        found = None
    assert found is None or found.year >= 999


@SEEDED
@given(st.sampled_from([b"", b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff"]), st.binary(max_size=20))
def test_any_bytes_come_back_unchanged_unless_marked_lossy(bom, body):
    text, encoding = decode(bom + body)

    assert (encoding.encode(text) == bom + body) != encoding.lossy


@SEEDED
@given(made_of(["a", "\n", "\r", "\r\n", "\u2028", "\x0c"], 12))
def test_lines_are_counted_as_an_editor_counts_them(text):
    lines, expected = Lines(text), [line.decode() for line in text.encode().splitlines(keepends=True)]

    assert [text[slice(*lines.span(n, n))] for n in range(1, len(lines) + 1)] == expected
    assert all(lines.around(lines.span(n, n)) == (n, n) for n in range(1, len(lines) + 1))


@pytest.mark.parametrize("stretch", range(60, 100, 3))
def test_a_note_read_in_stretches_reads_as_a_whole(stretch, monkeypatch):
    code = "````md\n" + "# no [[no]]\n\n```\n\n" * 20 + "````\n"
    text = f"# Head\n\nSee [a](b.md) and `[[no]]`.\n\n- [ ] a\n    - [ ] b\n\n{code}\n" * 5 + "```\n" + "# no\n\n" * 50
    whole = parse("a.md", text)
    monkeypatch.setattr(markdown, "_STRETCH", stretch)

    assert parse("a.md", text) == whole
    assert (len(whole.headings), len(whole.links), len(whole.tasks)) == (5, 5, 10)


N = 100_000
# At these sizes, a cost that grows with the square of the length takes minutes or gigabytes.
HOSTILE = {
    "deep quotes": "> " * N + "a\n" + "b\n" * N,
    "deep lists": "- " * N + "a",
    "open brackets": "[" * N + "[[a" * N,
    "nested images": "![" * (N // 4) + "a" + "](b)" * (N // 4),
    "a definition of spaces": "[a]:" + " " * 2 * N + "x y",
    "wide tables": ("a|" * 500 + "\n" + "-|" * 500 + "\n" + "a\n" * 500 + "\n") * 60,
    "one long line": "word " * 3 * N,
    "an inline image": "![](data:image/png;base64," + "QUJD" * 5 * N + ")",
}


@pytest.mark.parametrize("kind", HOSTILE)
def test_hostile_markup_does_not_cost_the_rest_of_the_note(kind):
    note = parse("a.md", HOSTILE[kind] + "\n\n# End\n\n- [ ] last [[Link]]\n")

    assert (note.headings[-1].text, note.tasks[-1].text, note.links[-1].target) == ("End", "last [[Link]]", "Link")
    assert not note.problem


def test_markup_past_the_limit_is_reported_and_still_searchable(monkeypatch):
    monkeypatch.setattr(markdown, "MAX_EVENTS", 30)

    note = parse("a.md", "# a\n" * 100 + "last words")

    assert len(note.headings) == 10
    assert "split it" in note.problem
    assert "last words" in chunk(note)[-1].text


@pytest.mark.parametrize("link", ["[[a]] ", "[a](b) ", "[a]: b\n"])
def test_links_past_the_limit_are_reported(link, monkeypatch):
    monkeypatch.setattr("indexer.notes.parse.MAX_LINKS", 5)

    assert not parse("a.md", link * 4).problem
    note = parse("a.md", link * 9)
    assert len(note.links) == 5
    assert "split it" in note.problem
