"""Write as Logseq does: properties are the `key:: value` lines that open a page, and all other text is in blocks."""

from __future__ import annotations

import re
from collections.abc import Sequence

from brain.base.errors import BrainError, Code, Json
from brain.edits.properties import with_properties
from brain.edits.text import line_end, line_start, next_line, with_lf
from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import read_frontmatter, texts
from indexer.notes.inline_fields import PAGE_PROPERTIES
from indexer.notes.lines import with_newlines
from indexer.notes.names import fold
from indexer.notes.parse import Note

_FIELD = re.compile(r"(?P<key>[^\s:]+)::(?P<value>[^\r\n]*)")
_KEY = re.compile(r"[^\W\d][\w/-]{0,60}")
_NO_PLAIN_TEXT = re.compile(r"\s*(?:-|#+\s|[^\s:]+::|\Z)|[ \t]")


def as_block(content: str) -> str:
    """Text outside a block would join the block above it, and be no task."""
    return content if _NO_PLAIN_TEXT.match(content) else "- " + with_lf(content).strip().replace("\n", "\n  ")


def with_app_properties(note: Note, values: Json, unset: Sequence[str], dialect: Dialect) -> str:
    """The note with those properties set and unset, in the form in which its app reads them."""
    if dialect.app != "logseq":
        return with_properties(note.text, values, unset)
    front, text = read_frontmatter(note.text), note.text
    block = PAGE_PROPERTIES.match(with_newlines(text), front.body_start)
    fields = list(_FIELD.finditer(text, *block.span())) if block else []
    wanted = {fold(name.strip()): value for name, value in values.items()}
    if not wanted.keys().isdisjoint(dropped := {fold(name.strip()) for name in unset}):
        raise BrainError(Code.INVALID_REQUEST, "A property is in both set and unset. Correct that.")
    lines = [
        f"{field['key']}::{_value(wanted[key])}" if key in wanted else field[0]
        for field in fields
        if (key := fold(field["key"])) not in dropped
    ]
    stated = {fold(field["key"]) for field in fields}
    others = {name.strip(): value for name, value in values.items() if fold(name.strip()) not in stated}
    if front.body_start:
        return with_properties(_with_lines(text, fields, lines), others, unset)
    if not all(map(_KEY.fullmatch, others)):
        raise BrainError(Code.INVALID_REQUEST, "In Logseq a property's name is one word, such as due-date. Use that.")
    return _with_lines(text, fields, [*lines, *(f"{name}::{_value(value)}" for name, value in others.items())])


def _with_lines(text: str, fields: list[re.Match[str]], lines: list[str]) -> str:
    """In place of the fields, which may be those of a block that opens with `- `."""
    ending, flat = line_end(text), with_newlines(text)
    if lines == [field[0] for field in fields]:
        return text
    if not fields:
        return ending.join([*lines, "", text])
    start, end = fields[0].start(), fields[-1].end()
    if not lines:
        return text[: line_start(flat, start)] + text[next_line(flat, end) :]
    return text[:start] + (ending + " " * (start - line_start(flat, start))).join(lines) + text[end:]


def _value(value: object) -> str:
    if isinstance(value, dict) or len((text := ", ".join(texts(value))).splitlines()) > 1:
        raise BrainError(Code.INVALID_REQUEST, "In Logseq a property is one line: text, a number or a list. Give that.")
    return f" {text}"
