"""Write in an outline such as Logseq's: properties are the `key:: value` lines on top, and all else is in blocks."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise

from brain.base.errors import BrainError, Code, Json
from brain.edits.properties import with_properties
from brain.edits.text import Edit, line_end, splice, with_lf
from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import read_frontmatter, texts
from indexer.notes.inline_fields import LIST_PROPERTIES, PAGE_PROPERTIES
from indexer.notes.lines import line_start, next_line, with_newlines
from indexer.notes.names import fold
from indexer.notes.parse import Note
from indexer.notes.values import link_in

_FIELD = re.compile(r"(?P<key>[^\s:]+)::(?P<value>[^\r\n]*)")
_KEY = re.compile(r"[^\W\d][\w/-]{0,60}")
_NO_PLAIN_TEXT = re.compile(r"\s*(?:(?:-|#+|[^\s:]+::)(?:\s|\Z)|\Z)|[ \t]")


def as_block(content: str) -> str:
    """Text outside a block would join the block above it, and be no task."""
    return content if _NO_PLAIN_TEXT.match(content) else "- " + with_lf(content).strip().replace("\n", "\n  ")


def with_app_properties(note: Note, values: Json, unset: Sequence[str], dialect: Dialect) -> str:
    """Return the note with those properties set and unset, in the form in which its app reads them."""
    if not dialect.has_page_properties:
        return with_properties(note.text, values, unset)
    text = note.text
    front = read_frontmatter(text)
    block = PAGE_PROPERTIES.match(with_newlines(text), front.body_start)
    fields = list(_FIELD.finditer(text, *block.span())) if block else []
    wanted = {fold(name.strip()): value for name, value in values.items()}
    dropped = {fold(name.strip()) for name in unset}
    if not dropped.isdisjoint(wanted):
        raise BrainError(Code.INVALID_REQUEST, "A property is in both set and unset. Correct that.")
    stated = {fold(field["key"]) for field in fields}
    others = {name.strip(): value for name, value in values.items() if fold(name.strip()) not in stated}
    edits = [
        (field.span("value"), _value(key, wanted[key])) for field in fields if (key := fold(field["key"])) in wanted
    ]
    removed = [field for field in fields if fold(field["key"]) in dropped]
    if front.body_start:
        return with_properties(splice(text, [*edits, *_without(text, fields, removed)]), others, unset)
    if not all(map(_KEY.fullmatch, others)):
        raise BrainError(
            Code.INVALID_REQUEST, "In this vault a property's name is one word, such as due-date. Use that."
        )
    ending = line_end(text)
    lines = [f"{name}::{_value(fold(name), value)}" for name, value in others.items()]
    if not fields:
        return ending.join([*lines, "", text]) if lines else text
    if not lines:
        return splice(text, [*edits, *_without(text, fields, removed)])
    # Added first, so that the block is never empty in between.
    last = fields[-1]
    lead = ending + text[line_start(with_newlines(text), last.start()) : last.start()].replace("-", " ")
    added = splice(text, [*edits, ((last.end(), last.end()), "".join(lead + line for line in lines))])
    return with_app_properties(replace(note, text=added), {}, unset, dialect)


def _without(text: str, fields: list[re.Match[str]], removed: list[re.Match[str]]) -> Iterator[Edit]:
    """A block's bullet stays for as long as the block holds anything, or has children."""
    flat = with_newlines(text)
    kept = [field for field in fields if field not in removed]
    if kept:
        yield (fields[0].start(), kept[0].start()), ""
        for above, field in pairwise(fields):
            if field in removed and field.start() > kept[0].start():
                yield (above.end(), field.end()), ""
    elif fields:
        start = line_start(flat, fields[0].start())
        end = next_line(flat, fields[-1].end())
        has_more = "-" in text[start : fields[0].start()] and text.startswith((" ", "\t"), end)
        yield ((fields[0].start() - 1, fields[-1].end()) if has_more else (start, end)), ""


def _value(key: str, value: object) -> str:
    """Apart from tags and aliases, Logseq takes only links for the items of a list."""
    items = texts(value)
    is_listed = key in LIST_PROPERTIES
    if isinstance(value, list) and not is_listed:
        items = [item if link_in(item) else f"[[{item}]]" for item in items]
    splits = is_listed and isinstance(value, list) and any("," in item for item in items)
    text = ", ".join(items)
    if splits or isinstance(value, dict) or len(text.splitlines()) > 1:
        message = "In this vault a property is one line of text, a number or a list, and a tag has no comma. Give that."
        raise BrainError(Code.INVALID_REQUEST, message)
    return f" {text}"
