"""Rename a tag, and those nested under it, in a note's properties and its body."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from brain.base.errors import BrainError, Code
from brain.edits.properties import with_properties
from brain.edits.text import Edit, splice
from brain.edits.yaml_text import outline
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.names import fold
from indexer.notes.parse import Note, parse, tag_name

_KEYS = ("tags", "tag")
_WORD = re.compile(r"""[^\s,#"'\[\]]+""")
_PAGE_TAGS = re.compile(r"(?im)^(?:- )?[ \t]*tags?::(.*)")
_PAGE_TAG = re.compile(r"[^\s,#\[\]](?:[^,\[\]]*[^\s,\[\]])?")


class Retagger:
    def __init__(self, tag: str, to: str, dialect: Dialect = PLAIN) -> None:
        self.old = tag_name(tag.strip())
        self.new = to.strip().removeprefix("#")
        self._dialect = dialect
        if not self.old:
            raise BrainError(Code.INVALID_REQUEST, "`tag` is not a tag. Give one as list_tags shows it.")
        if not dialect.tag_pattern.fullmatch(f"#{self.new}") or not tag_name(self.new) or "" in self.new.split("/"):
            allowed = f"letters, digits, _, - and {dialect.tag_level} between levels"
            message = f"`to` is not a valid tag. Use {allowed}, and not digits alone."
            raise BrainError(Code.INVALID_REQUEST, message)

    def covers(self, name: str) -> bool:
        return (name + self._dialect.tag_level).startswith(self.old + self._dialect.tag_level)

    def rewrite(self, path: str, text: str) -> str:
        """Return the text with the tag renamed. This raises unless the note then has the right tags."""
        note = parse(path, text, self._dialect)
        if note.frontmatter.problem and any(self.covers(fold(word)) for word in _WORD.findall(_listed_tags(note))):
            raise BrainError(Code.INVALID_REQUEST, note.frontmatter.problem, path=path)
        spans = {*note.tag_spans, *self._page_tags(note)}
        result = self._in_properties(splice(text, ((span, self.renamed(text[slice(*span)])) for span in spans)))
        expected = {tag_name(self.renamed(name)) for name in note.tags}
        if result != text and set(parse(path, result, self._dialect).tags) == expected:
            return result
        if result == text and set(note.tags) == expected:
            return text
        raise BrainError(Code.INVALID_REQUEST, "The tag is written in a way that cannot be renamed.", path=path)

    def renamed(self, written: str) -> str:
        """Return a tag's new name, without its #. Any other tag is returned as it is."""
        if not self.covers(tag_name(written)):
            return written
        level = self._dialect.tag_level
        depth = len(self.old.split(level))
        nested = written.lstrip("/").split(level)[depth:]
        return level.join([self.new, *nested])

    def _page_tags(self, note: Note) -> Iterator[tuple[int, int]]:
        """Yield the span of each tag in a page property such as `tags:: a, b`."""
        if self._dialect.has_page_properties and (line := _PAGE_TAGS.search(note.text, note.frontmatter.body_start)):
            yield from (found.span() for found in _PAGE_TAG.finditer(note.text, *line.span(1)))

    def _in_properties(self, text: str) -> str:
        """Each word is renamed where it stands. What YAML then reads otherwise, or twice, is set as a whole."""
        front = read_frontmatter(text)
        stated = {key: value for key, value in front.properties.items() if fold(key).strip() in _KEYS}
        wanted = {key: new for key, value in stated.items() if (new := self._value(value)) != value}
        if not wanted:
            return text
        with suppress(yaml.YAMLError, BrainError):
            spliced = splice(text, self._words(text, *front.span))
            others = {key: value for key, value in read_frontmatter(spliced).properties.items() if key not in wanted}
            if others == {key: value for key, value in front.properties.items() if key not in wanted}:
                return with_properties(spliced, wanted)
        return with_properties(text, wanted)

    def _words(self, text: str, start: int, end: int) -> Iterator[Edit]:
        for key, node in outline(text[start:end]).entries:
            for leaf in node.leaves() if fold(key.text).strip() in _KEYS else ():
                for word in _WORD.finditer(text, start + leaf.start, start + leaf.end):
                    yield word.span(), self.renamed(word[0])

    def _value(self, value: object) -> object:
        if isinstance(value, str):
            word = _PAGE_TAG if self._dialect.tags_hold_spaces else re.compile(r"[^\s,#][^\s,]*")
            return word.sub(lambda found: self.renamed(found[0]), value)
        if not isinstance(value, list):
            return value
        pairs = [(item, self._value(item)) for item in value]
        seen = {tag_name(str(new)) for old, new in pairs if new == old}
        items = []
        for old, new in pairs:
            # Renaming to a tag that the note has already merges the two.
            if new == old or tag_name(str(new)) not in seen:
                items.append(new)
                seen.add(tag_name(str(new)))
        return items


def _listed_tags(note: Note) -> str:
    """Return the lines of broken frontmatter that seem to list tags."""
    start, end = note.frontmatter.span
    listed = re.findall(r"(?im)^tags?:.*(?:\n[ \t-].*)*", note.text[start : end or 4000])
    return "\n".join(listed)
