"""Rename a tag, and those nested under it, in a note's properties and its body."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress

import yaml

from brain.base.errors import BrainError, Code, Json
from brain.edits.properties import with_properties
from brain.edits.text import Edit, splice
from brain.edits.yaml_text import Node, outline
from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.names import fold
from indexer.notes.parse import TAG_KEYS, TAXONOMIES, Note, parse, tag_name, tag_properties

_WORD = re.compile(r"""[^\s,#"'\[\]]+""")
_PAGE_TAGS = re.compile(r"(?im)^(?:- )?[ \t]*tags?::(.*)")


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
        if note.frontmatter.problem and self._may_be_among(_listed_tags(note)):
            raise BrainError(Code.INVALID_REQUEST, note.frontmatter.problem, path=path)
        spans = {*note.tag_spans, *self._page_tags(note)}
        result = self._in_properties(splice(text, ((span, self.renamed(text[slice(*span)])) for span in spans)))
        expected = {tag_name(self.renamed(name)) for name in note.tags}
        if result != text and set(parse(path, result, self._dialect).tags) == expected:
            return result
        if result == text and set(note.tags) == expected:
            return text
        raise BrainError(Code.INVALID_REQUEST, "The tag is written in a way that cannot be renamed.", path=path)

    def _may_be_among(self, listed: str) -> bool:
        is_spaced = " " in self.old and self.old in fold(listed)
        return is_spaced or any(self.covers(fold(word)) for word in _WORD.findall(listed))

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
            for start, end in self._dialect.tags_in(line[1], is_item=False):
                yield line.start(1) + start, line.start(1) + end

    def _in_properties(self, text: str) -> str:
        """Each tag is renamed where it stands. What YAML then reads otherwise, or twice, is set as a whole."""
        front = read_frontmatter(text)
        wanted: Json = {}
        for (key, *inner), value in tag_properties(front.properties).items():
            if (new := self._value(value)) != value:
                wanted[key] = front.properties[key] | {inner[0]: new} if inner else new
        if not wanted:
            return text
        if front.is_toml:
            return with_properties(text, wanted)
        with suppress(yaml.YAMLError, BrainError):
            spliced = splice(text, self._words(text, *front.span))
            others = {key: value for key, value in read_frontmatter(spliced).properties.items() if key not in wanted}
            if others == {key: value for key, value in front.properties.items() if key not in wanted}:
                return with_properties(spliced, wanted)
        return with_properties(text, wanted)

    def _words(self, text: str, start: int, end: int) -> Iterator[Edit]:
        for node in _tag_nodes(outline(text[start:end])):
            for leaf in node.leaves():
                first = start + leaf.start + len(leaf.style)
                written = text[first : start + leaf.end].removesuffix(leaf.style)
                for (begin, stop), new in self._renamings(written, is_item=leaf is not node):
                    yield (first + begin, first + stop), new

    def _renamings(self, text: str, *, is_item: bool) -> list[Edit]:
        return [(span, self.renamed(text[slice(*span)])) for span in self._dialect.tags_in(text, is_item=is_item)]

    def _value(self, value: object, *, is_item: bool = False) -> object:
        if isinstance(value, str):
            return splice(value, self._renamings(value, is_item=is_item))
        if not isinstance(value, list):
            return value
        pairs = [(item, self._value(item, is_item=True)) for item in value]
        seen = {tag_name(str(new)) for old, new in pairs if new == old}
        items = []
        for old, new in pairs:
            # Renaming to a tag that the note has already merges the two.
            if new == old or tag_name(str(new)) not in seen:
                items.append(new)
                seen.add(tag_name(str(new)))
        return items


def _tag_nodes(mapping: Node) -> Iterator[Node]:
    for key, node in mapping.entries:
        if fold(key.text).strip() in TAG_KEYS:
            yield node
        elif key.text == TAXONOMIES and node.style in (":", "{"):
            yield from (inner for name, inner in node.entries if name.text == "tags")


def _listed_tags(note: Note) -> str:
    """Return the lines of broken frontmatter that seem to list tags."""
    start, end = note.frontmatter.span
    listed = re.findall(r"(?im)^tags?[ \t]*[:=].*(?:\n[ \t-].*)*", note.text[start : end or 4000])
    return "\n".join(listed)
