"""Rename properties where they stand, so that their order, values and comments stay."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress

import yaml

from brain.base.errors import BrainError, Code
from brain.edits.text import Edit, splice
from brain.edits.yaml_text import as_json, inline, outline
from indexer.notes.frontmatter import Frontmatter
from indexer.notes.inline_fields import page_properties_span
from indexer.notes.lines import with_newlines
from indexer.notes.names import fold
from indexer.notes.parse import Note, parse

_FIELD_NAME = re.compile(r"(?m)^[ \t]*+(?:- )?([^\s:]++)::")
_TOML_NAME = re.compile(r"""(?m)^[ \t]*+(?:(\[{1,2})[ \t]*+)?([\w-]++|"[^"\n]*+"|'[^'\n]*+')(?=[ \t]*+[=.\]])""")
_BARE_TOML_NAME = re.compile(r"[A-Za-z0-9_-]+")


def with_names(note: Note, renamed: Mapping[str, str]) -> str:
    """Return the note with those properties renamed. A name matches in any case, unless one matches exactly."""
    wanted = {old.strip(): new.strip() for old, new in renamed.items()}
    if not all(wanted) or not all(wanted.values()) or len(set(map(fold, wanted.values()))) < len(wanted):
        raise BrainError(Code.INVALID_REQUEST, "In `rename`, a name is empty, or two have one new name. Correct that.")
    front = note.frontmatter
    if front.problem:
        raise BrainError(Code.INVALID_REQUEST, f"{front.problem} Mend them with edit_note first.")
    folded = {fold(name): name for name in front.properties}
    spelled = {old if old in front.properties else folded.get(fold(old), ""): new for old, new in wanted.items()}
    names = {old: new for old, new in spelled.items() if old and old != new}
    if not names:
        return note.text
    staying = {fold(name) for name in front.properties if name not in names}
    if not staying.isdisjoint(map(fold, names.values())):
        message = "The note already has a property of the new name. Unset one of the two first."
        raise BrainError(Code.CONFLICT, message, path=note.path)
    expected = {names.get(name, name) for name in front.properties}
    with suppress(yaml.YAMLError):
        in_block = _in_toml if front.is_toml else _in_yaml
        text = splice(note.text, [*in_block(note.text, front, names), *_in_page_properties(note, names)])
        if parse(note.path, text, note.dialect).frontmatter.properties.keys() == expected:
            return text
    message = "The property cannot be renamed where it stands, or not to such a name. Use `set` and `unset`."
    raise BrainError(Code.INVALID_REQUEST, message, path=note.path)


def _in_yaml(text: str, front: Frontmatter, names: Mapping[str, str]) -> Iterator[Edit]:
    start, end = front.span
    top = outline(text[start:end])
    for key, _ in top.entries:
        if key.text in names:
            yield (start + key.start, start + key.end), inline(names[key.text], key.style, nested=top.style == "{")


def _in_toml(text: str, front: Frontmatter, names: Mapping[str, str]) -> Iterator[Edit]:
    is_in_table = False
    for found in _TOML_NAME.finditer(with_newlines(text), *front.span):
        is_header = bool(found[1])
        is_in_table = is_in_table or is_header
        if (new := names.get(found[2].strip("\"'"))) and (is_header or not is_in_table):
            yield found.span(2), new if _BARE_TOML_NAME.fullmatch(new) else as_json(new)


def _in_page_properties(note: Note, names: Mapping[str, str]) -> Iterator[Edit]:
    flat = with_newlines(note.text)
    by_folded = {fold(old): new for old, new in names.items()}
    if span := page_properties_span(flat, note.frontmatter.body_start, note.dialect):
        for found in _FIELD_NAME.finditer(flat, *span):
            if new := by_folded.get(fold(found[1])):
                yield found.span(1), new
