"""Every link in a note, a canvas or Obsidian's bookmarks, and how to write a part of one."""

from __future__ import annotations

import html
import json
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import quote, unquote

import yaml

from brain.base.errors import BrainError, Code
from brain.edits.text import Edit, splice
from brain.edits.yaml_text import outline
from indexer.apps.known import BOOKMARKS
from indexer.attachments.kinds import kind_of
from indexer.notes.canvas import canvas_links, json_objects, json_string
from indexer.notes.dialect import Dialect
from indexer.notes.frontmatter import Frontmatter
from indexer.notes.lines import Span, with_newlines
from indexer.notes.links import Link
from indexer.notes.names import fold
from indexer.notes.parse import Note, parse

HTML_ADDRESS = re.compile(r"""(?i)\s(?:src|href)=(["'])(?![a-z][a-z0-9+.-]*:|//)([^"'#?<>\n]*+)(?:#([^"'<>\n]*+))?""")
_UNSAFE_IN_ADDRESS = re.compile(r"""[%#?:;<>"\\|]""")
_UNSAFE_IF_BARE = re.compile(r"[\s()]")
_REFERENCE = re.compile(r"(?<!\[)\[([^\[\]\n]++)\](?![:(\[])")
_BARE_PART = re.compile(r"#((?:[^\s()\\]|\\.|\([^\s()]*\))*)")
_ENCLOSED_PART = re.compile(r"#([^>]*)")


class Unlinkable(BrainError):
    def __init__(self, path: str) -> None:
        message = (
            "A link cannot be written to the new name, so nothing was changed. Choose one without # ^ [ ] | ` or $."
        )
        super().__init__(Code.INVALID_REQUEST, message, path=path)


@dataclass(frozen=True, slots=True)
class Linker:
    """A file with its links, those to its own headings and the addresses in its HTML included."""

    path: str
    text: str
    dialect: Dialect
    links: list[Link]
    frontmatter: Frontmatter | None
    """None in a file of JSON."""

    @classmethod
    def read(cls, path: str, text: str, dialect: Dialect) -> Linker:
        if path == BOOKMARKS:
            return cls(path, text, dialect, list(_bookmarks(text)), None)
        if kind_of(path) == "canvas":
            return cls(path, text, dialect, canvas_links(text), None)
        note = parse(path, text, dialect)
        links = [*note.links, *note.own_links, *note.implied_links, *_html_links(note)]
        return cls(path, text, dialect, sorted(links, key=lambda link: link.target_span), note.frontmatter)

    def changed(self, edits: list[Edit], expected: list[tuple[str, str]]) -> str:
        """The edited text, if its links then have those targets and parts."""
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
        for link in (link for link in self.links if link.style == "wiki"):
            start, end = link.span[0] + link.embed + 2, link.span[1] - 2
            own = edits[slice(*(bisect_left(edits, offset, key=lambda edit: edit[0][0]) for offset in (start, end)))]
            if own and (label := fold(self.text[start:end])) not in referred and (found := defined.pop(label, None)):
                name = splice(
                    self.text[start:end], (((first - start, last - start), new) for (first, last), new in own)
                )
                at = self.text.index("[", found.span[0]) + 1
                yield (at, at + len(found.label)), name

    def with_target(self, link: Link, target: str) -> Edit:
        if link.style == "tag":
            return link.span, self.dialect.tag_of_page(target)
        if link.style == "stated tag":
            return link.span, self.dialect.tag_of_page(target).strip("#[]")
        return link.target_span, self._written(link, target, link.target_span, link.target)

    def with_part(self, link: Link, part: str) -> Edit:
        span = self._part_span(link)
        return span, "#".join(self._written(link, step, span, link.part) for step in part.split("#"))

    def _part_span(self, link: Link) -> Span:
        start, end = link.target_span
        if link.style == "card":
            first, last = next(own for own in json_objects(self.text) if link.target_span in own.values())["subpath"]
            return first + self.text.startswith("#", first), last
        if link.style == "wiki":
            pattern = self.dialect.wikilink_part
        else:
            pattern = _ENCLOSED_PART if self.text[start - 1] in "<'\"" else _BARE_PART
        if not (found := pattern.match(self.text, end, link.span[1])):
            raise Unlinkable(self.path)
        return found.span(1)

    def _written(self, link: Link, value: str, span: Span, old: str) -> str:
        """The characters that spell `value` at a place in the link."""
        in_properties = bool(self.frontmatter and span[0] < self.frontmatter.body_start)
        if link.style == "wiki" and in_properties:
            value = value.replace("'", "''") if "'" in value and self._quoting(span[0]) == "'" else value
        elif link.style in ("markdown", "definition"):
            opening = self.text[link.target_span[0] - 1]
            unsafe = [_UNSAFE_IN_ADDRESS] if opening == "<" else [_UNSAFE_IN_ADDRESS, _UNSAFE_IF_BARE]
            if in_properties or opening in "'\"":
                unsafe.append(re.compile("'"))
            if self.text[slice(*span)].isascii() and not old.isascii():
                unsafe.append(re.compile(r"[^\x00-\x7f]"))
            value = "".join(quote(one) if any(kind.match(one) for kind in unsafe) else one for one in value)
        return value if self.frontmatter else json.dumps(value, ensure_ascii=False)[1:-1]

    def _quoting(self, offset: int) -> str:
        assert self.frontmatter
        start, end = self.frontmatter.span
        with suppress(yaml.YAMLError):
            return outline(self.text[start:end]).quote_at(offset - start)
        return ""


def _bookmarks(text: str) -> Iterator[Link]:
    for values in json_objects(text):
        if span := values.get("path"):
            part = json_string(text, values["subpath"]).removeprefix("#") if "subpath" in values else ""
            yield Link(json_string(text, span), "", False, "card", span, span, part)


def _html_links(note: Note) -> Iterator[Link]:
    """Such as the address of a sized image."""
    if not note.html:
        return
    source = with_newlines(note.text)
    for span in note.html:
        for found in HTML_ADDRESS.finditer(source, *span):
            if found[2] or found[3]:
                yield Link(
                    address(found[2]), "", False, "markdown", found.span(), found.span(2), address(found[3] or "")
                )


def address(written: str) -> str:
    return unquote(html.unescape(written))
