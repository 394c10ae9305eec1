"""Every link in a note, a canvas or Obsidian's bookmarks, and how to write a part of one."""

from __future__ import annotations

import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote

import yaml

from brain.base.errors import BrainError, Code
from brain.edits.text import Edit, splice
from brain.edits.yaml_text import Node, outline
from indexer.apps.known import BOOKMARKS
from indexer.formats.table import CANVAS, format_of
from indexer.notes.canvas import canvas_links, card_link, json_objects
from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import Frontmatter
from indexer.notes.html_links import html_links
from indexer.notes.lines import Span
from indexer.notes.links import Link
from indexer.notes.names import fold
from indexer.notes.parse import parse

_UNSAFE_IN_ADDRESS = re.compile(r"""[%#?:;<>"\\|]""")
_UNSAFE_IF_BARE = re.compile(r"[\s()]")
_APOSTROPHE = re.compile("'")
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_REFERENCE = re.compile(r"(?<!\[)\[([^\[\]\n]++)\](?![:(\[])")
_BARE_PART = re.compile(r"(?:\?[^\s#]*+)?#((?:[^\s()\\]|\\.|\([^\s()]*\))*)")
_ENCLOSED_PART = re.compile(r"(?:\?[^>#]*+)?#([^>]*)")


class Unlinkable(BrainError):
    def __init__(self, path: str) -> None:
        message = (
            "A link cannot be written to the new name, so nothing was changed. Choose one without # ^ [ ] | ` or $."
        )
        super().__init__(Code.INVALID_REQUEST, message, path=path)


@dataclass(frozen=True)
class Linker:
    """A file with all its links, in order: also those to its own headings, the implied ones and those in its HTML."""

    path: str
    text: str
    dialect: Dialect
    links: list[Link]
    frontmatter: Frontmatter | None
    """This is None in a file of JSON."""

    @classmethod
    def read(cls, path: str, text: str, dialect: Dialect) -> Linker:
        if path == BOOKMARKS:
            return cls(path, text, dialect, _bookmarks(text), None)
        if format_of(path) is CANVAS:
            return cls(path, text, dialect, canvas_links(text), None)
        note = parse(path, text, dialect)
        links = [*note.links, *note.own_links, *note.implied_links, *html_links(note)]
        return cls(path, text, dialect, sorted(links, key=lambda link: link.target_span), note.frontmatter)

    def changed(self, edits: list[Edit], expected: list[tuple[str, str]]) -> str:
        """Return the edited text. Raise `Unlinkable` unless its links then have the `expected` targets and parts."""
        if not edits:
            return self.text
        text = splice(self.text, [*edits, *self._labels(edits)])
        # Whatever a new name does to the Markdown or YAML around it, reading the result shows.
        if [(link.target, link.part) for link in self.read(self.path, text, self.dialect).links] != expected:
            raise Unlinkable(self.path)
        return text

    def _labels(self, edits: list[Edit]) -> Iterator[Edit]:
        """Foam makes `[[name]]` a link in plain Markdown by defining `[name]:`, so that label must follow the name."""
        defined = {fold(link.label): link for link in self.links if link.style == "definition"}
        if not defined:
            return
        edits = sorted(edits)
        referred = {fold(label) for label in _REFERENCE.findall(self.text)}
        for link in self.links:
            if link.style != "wiki":
                continue
            start = self.text.index("[[", link.span[0]) + len("[[")
            end = link.span[1] - len("]]")
            first, last = (bisect_left(edits, offset, key=lambda edit: edit[0][0]) for offset in (start, end))
            label = fold(self.text[start:end])
            if first < last and label in defined and label not in referred:
                definition = defined.pop(label)
                label_start = self.text.index("[", definition.span[0]) + 1
                yield (label_start, label_start + len(definition.label)), self.excerpt((start, end), edits[first:last])

    def excerpt(self, span: Span, edits: list[Edit]) -> str:
        """Return a piece of the text after some edits within it."""
        start, end = span
        return splice(self.text[start:end], (((first - start, last - start), new) for (first, last), new in edits))

    def address_span(self, link: Link) -> Span:
        """Return where a note spells a link's target, together with its heading or block."""
        return (link.target_span[0], self._part_span(link)[1]) if link.part else link.target_span

    def with_target(self, link: Link, target: str) -> Edit:
        """Return the edit that gives a link another target."""
        if link.style == "tag":
            return link.span, self.dialect.tag_of_page(target)
        if link.style == "stated tag":
            return link.span, self.dialect.tag_of_page(target).strip("#[]")
        return link.target_span, self._written(link, target, link.target_span, link.target)

    def with_part(self, link: Link, part: str) -> Edit:
        """Return the edit that gives a link another heading or block."""
        span = self._part_span(link)
        return span, "#".join(self._written(link, step, span, link.part) for step in part.split("#"))

    def _part_span(self, link: Link) -> Span:
        start, end = link.target_span
        if link.style == "card":
            first, last = self._subpaths[link.target_span]
            return (first + 1, last) if self.text.startswith("#", first) else (first, last)
        if link.style == "wiki":
            pattern = self.dialect.wikilink_part
        else:
            pattern = _ENCLOSED_PART if self.text[start - 1] in "<'\"" else _BARE_PART
        if not (found := pattern.match(self.text, end, link.span[1])):
            raise Unlinkable(self.path)
        return found.span(1)

    @cached_property
    def _subpaths(self) -> dict[Span, Span]:
        """In JSON, this maps the span of each card's path to that of its heading or block."""
        cards = (values for values in json_objects(self.text) if "subpath" in values)
        return {span: card["subpath"] for card in cards for span in card.values()}

    def _written(self, link: Link, value: str, span: Span, old: str) -> str:
        """Return the characters that spell `value` at a span of the link, where `old` is spelled now."""
        in_properties = bool(self.frontmatter and span[0] < self.frontmatter.body_start)
        if link.style == "wiki" and in_properties:
            if "'" in value and self._quote_at(span[0]) == "'":
                value = value.replace("'", "''")
        elif link.style in ("markdown", "definition"):
            opening = self.text[link.target_span[0] - 1]
            unsafe = [_UNSAFE_IN_ADDRESS]
            if opening != "<":
                unsafe.append(_UNSAFE_IF_BARE)
            if in_properties or opening in "'\"":
                unsafe.append(_APOSTROPHE)
            if self.text[slice(*span)].isascii() and not old.isascii():
                unsafe.append(_NOT_ASCII)
            to_encode = {char for char in value if any(signs.match(char) for signs in unsafe)}
            value = "".join(quote(char) if char in to_encode else char for char in value)
        return value if self.frontmatter else json.dumps(value, ensure_ascii=False)[1:-1]

    def _quote_at(self, offset: int) -> str:
        """Return the quotation mark around the property value at an offset, if it has one."""
        assert self.frontmatter
        return self._yaml.quote_at(offset - self.frontmatter.span[0]) if self._yaml else ""

    @cached_property
    def _yaml(self) -> Node | None:
        assert self.frontmatter
        if self.frontmatter.is_toml:
            return None
        with suppress(yaml.YAMLError):
            return outline(self.text[slice(*self.frontmatter.span)])
        return None


def _bookmarks(text: str) -> list[Link]:
    return [card_link(text, values, "path") for values in json_objects(text) if "path" in values]
