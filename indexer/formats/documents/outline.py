"""Finds the headings, tables and code in an attachment's text. Nothing in such a text is a tag, a task or a link."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import date

from indexer.formats.table import Format, Markup
from indexer.notes.frontmatter import Frontmatter, read_frontmatter
from indexer.notes.layout import Layout, Table, layout_of
from indexer.notes.lines import Span, blank, with_newlines
from indexer.notes.links import inline_link
from indexer.notes.markdown import read_structure
from indexer.notes.names import name_of
from indexer.notes.parse import HIDDEN, Heading, Note, read_heading
from indexer.notes.periods import Period

_HEADING_CHARS = 300
_DEEPEST = 6
_SHEET = re.compile(r"(?m)^(##) (.++)")
_GRID = re.compile(r"(?m)^(\|.*+\n\|(?: --- \|)++)(?:\n\|.*+)*+")
_SENT = re.compile(r"(?:# .*+\n\n)?(?:(?:From|To|Cc|Bcc): .*+\n)*+Date: (\d{4}-\d\d-\d\d)")
_ORG_HEADING = re.compile(r"(?m)^(\*++)[ \t]++(\S.*+)")
_ORG_EXTRAS = re.compile(r"^(?:TODO |DONE )?(?:\[#\w\] )?| :[\w@#%:]+:$")
_RST_TITLE = re.compile(
    r"(?m)^(?:(?P<over>[!-/:-@\[-`{-~])(?P=over){2,}+ *+\n *+)?"
    r"(?P<title>(?=.*\w)\S.*+)\n(?P<line>(?P<sign>[!-/:-@\[-`{-~])(?P=sign)++) *+$"
)
_TEX_LEVELS = ("part", "chapter", "section", "subsection", "subsubsection", "paragraph")
_TEX_HEADING = re.compile(
    rf"(?m)^[ \t]*+\\({'|'.join(_TEX_LEVELS)})\*?[ \t]*+(?:\[[^\[\]\n]*+\])?"
    r"\{((?:[^{}]|\{[^{}]{0,300}+\}){1,300}+)\}"
)
_TEX_MARKUP = re.compile(r"\\label\{[^{}]*\}|\\[a-zA-Z]+(?=\{)|[{}]|\\(?=[&%$#_])")


def outlined(path: str, text: str, file_format: Format) -> Note:
    """Return the text in the shape of a note, so that it is chunked, found and quoted like one."""
    source = with_newlines(text)
    note = Note(path, text, source, Frontmatter(), name_of(path), [], [], None, [], [], [], [], "")
    if file_format.markup:
        note = _READERS[file_format.markup](note)
    if places := file_format.places:
        # The markers of cells and times are no words of the text, and must not part a phrase.
        markers = [found.span() for found in places.markers(source) if not found[0].startswith("#")]
        note = replace(note, prose=blank(note.prose, markers, HIDDEN))
    return note


def _markdown(note: Note) -> Note:
    source = note.prose
    start = read_frontmatter(note.text).body_start
    structure = read_structure(source, start)
    addresses = [inline_link(source, span)[1] for span in structure.links]
    return replace(
        note,
        prose=blank(source, addresses, HIDDEN),
        headings=[read_heading(source, level, span) for level, span in structure.headings],
        layout=layout_of(source, start, structure)._replace(block_ids=()),
    )


def _mail(note: Note) -> Note:
    period = None
    if sent := _SENT.match(note.prose):
        with suppress(ValueError):
            period = Period(date.fromisoformat(sent[1]), date.fromisoformat(sent[1]))
    return replace(_markdown(note), period=period)


def _grids(note: Note) -> Note:
    """brain wrote these tables itself. The Markdown parser would take seconds for the cells of a large one."""
    headings = [_heading(len(found[1]), found[2], found.span()) for found in _SHEET.finditer(note.prose)]
    tables = [Table(*found.span(), found.end(1)) for found in _GRID.finditer(note.prose)]
    return replace(note, headings=headings, layout=Layout(tables=tables), is_table=True)


def _heading(level: int, text: str, span: Span) -> Heading:
    return Heading(min(level, _DEEPEST), " ".join(text[:_HEADING_CHARS].split()), *span)


def _org_headings(source: str) -> Iterator[Heading]:
    for found in _ORG_HEADING.finditer(source):
        yield _heading(len(found[1]), _ORG_EXTRAS.sub("", found[2][:_HEADING_CHARS].rstrip()), found.span())


def _rst_headings(source: str) -> Iterator[Heading]:
    """A title's level is the order in which its kind of line first comes."""
    levels: dict[tuple[str, str], int] = {}
    for found in _RST_TITLE.finditer(source):
        if len(found["line"]) >= min(len(found["title"].rstrip()), 4):
            level = levels.setdefault((found["over"], found["sign"]), len(levels) + 1)
            yield _heading(level, found["title"], found.span())


def _tex_headings(source: str) -> Iterator[Heading]:
    for found in _TEX_HEADING.finditer(source):
        yield _heading(_TEX_LEVELS.index(found[1]) + 1, _TEX_MARKUP.sub("", found[2]), found.span())


def _with_headings(find: Callable[[str], Iterator[Heading]]) -> Callable[[Note], Note]:
    return lambda note: replace(note, headings=list(find(note.prose)))


_READERS: dict[Markup, Callable[[Note], Note]] = {
    "markdown": _markdown,
    "mail": _mail,
    "grids": _grids,
    "org": _with_headings(_org_headings),
    "rst": _with_headings(_rst_headings),
    "tex": _with_headings(_tex_headings),
}
