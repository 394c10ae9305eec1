"""Which of a note's text is prose: all but what a link, a tag, a property or a program knows by its spelling."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import yaml

from brain.base.errors import BrainError, Code
from brain.edits.text import Edit, splice
from brain.edits.yaml_text import Node, inline, outline
from indexer.formats.table import UNKNOWN, format_of
from indexer.notes.frontmatter import read_frontmatter
from indexer.notes.inline_fields import FIELD_START
from indexer.notes.lines import Span, blank
from indexer.notes.links import wikilinks
from indexer.notes.markers import BLOCK_ID, ITEM_MARKER
from indexer.notes.names import fold
from indexer.notes.parse import HIDDEN, Note

_NOT_PROSE = {
    "://": r"(?<![\w+.-])[A-Za-z][\w+.-]{0,30}://[^\s<>\"]++",
    "www.": r"\bwww\.[^\s<>\"]++",
    "@": r"(?<![\w.+-])(?:mailto:)?[\w.+-]{1,64}+@[\w-]++(?:\.[\w-]++)++",
    "](": r"(?<=\])\((?:<[^<>\n]*+>|[^\s()]*+)\)",
    "][": r"(?<=\])\[[^\[\]\n]{1,200}+\]",
    "[^": r"\[\^[^\s\[\]]{1,200}+\]",
    "[!": r"\[![\w-]++\]",
    "[@": r"\[@[^\[\]\n]{1,200}+\]",
    "{{": r"\{\{[^{}\n]{0,1000}+\}\}",
    "{%": r"\{%[^{}\n]{0,1000}%\}",
    "{#": r"\{#[\w-]++\}",
    "<%": r"<%(?:(?!<%|%>)[\s\S])*+%>",
    "</": r"<(script|style|pre|code)\b(?:(?!</?\1\b)[\s\S])*+</\1>",
    "$": r"(?<![\w$\\])\$(?!\s)[^$\n]{1,1000}+(?<!\s)\$(?!\d)",
    "::": rf"(?m)(?:^[ \t>]*+(?:{ITEM_MARKER}[ \t]++)?|(?<=[\[(]))[*_]{{0,2}}[^\W\d][\w /-]{{0,60}}+[*_]{{0,2}}::",
    "#+BEGIN_": r"(?m)#\+BEGIN_(?:SRC|QUERY|EXPORT)(?:(?!#\+BEGIN_|#\+END_)[\s\S])*+",
}
"""Addresses, labels, templates' code, maths and the names of inline fields, each by a sign that it cannot lack."""
_PATTERNS = {sign: re.compile(pattern) for sign, pattern in _NOT_PROSE.items()}
_DOMAIN_AND_PATH = re.compile(r'\.(?:com|org|net|edu|gov|io)\b(?:/[^\s<>"]*+)?')
_HOST_BACKWARDS = re.compile(r"[\w-][\w.-]*+")
_HOST_CHARS = 253
_BRACKETED = re.compile(r"\[([^\[\]\n]{1,200}+)\](?![(\[])")
_DEFINED = re.compile(r"(?m)^ {0,3}\[([^\[\]\n]{1,200}+)\]:")
_FIELD_VALUE = re.compile(rf"{FIELD_START}(.*)")
_TOML_ENTRY = re.compile(r"""(?m)^[ \t]*+([\w-]++)[ \t]*+=[ \t]*+("[^"\n]*+"|'[^'\n]*+'|\[[^\[\]]*+\])""")
_TOML_STRING = re.compile(r""""([^"\n]*+)"|'([^'\n]*+)'""")
_IDENTIFYING = ("tags", "tag", "taxonomies", "id", "cssclass", "cssclasses", "permalink", "slug")
_NAMING = ("title", "alias", "aliases")


class Prose:
    """The note's lines must end in LF."""

    def __init__(self, note: Note) -> None:
        self._note = note
        names = _NAMING if note.dialect.links_by_title else ()
        self._spared_properties = {*_IDENTIFYING, *names}

    def holds(self, span: Span) -> bool:
        """Whether all of a span is prose. An empty one must touch some."""
        start, end = span
        text = self._properties if start < self._note.frontmatter.body_start else self._body
        if start < end:
            return HIDDEN not in text[start:end]
        return not text or bool(text[max(start - 1, 0) : end + 1].strip(HIDDEN))

    @cached_property
    def _markup(self) -> list[Span]:
        note = self._note
        found = [*note.code_blocks, *note.literals, *((start - 1, end) for start, end in note.tag_spans)]
        found += [link.span for link in note.implied_links]
        found += [link.span for link in note.links if link.style == "wiki" and not link.label]
        found += self._wikilinks()
        found += [each.span() for sign, it in _PATTERNS.items() if sign in note.text for each in it.finditer(note.text)]
        found += _bare_addresses(note.text)
        if "^" in note.text:
            found += [block_id.span() for block_id in BLOCK_ID.finditer(note.text)]
        if defined := set(map(fold, _DEFINED.findall(note.text))):
            found += [label.span() for label in _BRACKETED.finditer(note.text) if fold(label[1]) in defined]
        if "::" in note.text:
            fields = _FIELD_VALUE.finditer(note.text)
            found += [field.span() for field in fields if self._is_spared(field[1]) or _is_path(field[2])]
        return found

    def _wikilinks(self) -> Iterator[Span]:
        """Yield all of each but its label. Those in comments count too, as they may be brought back."""
        text = self._note.text
        dialect = self._note.dialect
        for link in wikilinks(text, dialect, own=True):
            start, end = link.span
            if link.embed or not link.label:
                yield start, end
                continue
            inner = start + len("[[")
            first, last = dialect.wikilink_layout(text[inner : end - len("]]")]).label
            yield from ((start, inner + first), (inner + last, end))

    @cached_property
    def _body(self) -> str:
        return blank(self._note.prose, self._markup, HIDDEN)

    @cached_property
    def _properties(self) -> str:
        """This is the text with nothing left but the prose in the frontmatter's values."""
        text = self._note.text
        start, end = self._note.frontmatter.span
        if self._note.frontmatter.is_toml:
            entries = (entry for entry in _TOML_ENTRY.finditer(text, start, end) if not self._is_spared(entry[1]))
            strings = (string for entry in entries for string in _TOML_STRING.finditer(text, *entry.span(2)))
            values = [(string.start() + 1, string.end() - 1) for string in strings]
        else:
            values = [_inner(leaf, start) for leaf, _ in self._values]
        edges = [0, *(edge for span in values if not _is_path(text[slice(*span)]) for edge in span), len(text)]
        return blank(text, [*zip(edges[::2], edges[1::2], strict=True), *self._markup], HIDDEN)

    def _is_spared(self, name: str) -> bool:
        return fold(name).strip() in self._spared_properties

    @cached_property
    def _values(self) -> list[tuple[Node, bool]]:
        """These are the YAML's scalar values, each with whether it stands within brackets."""
        front = self._note.frontmatter
        if not (front.problem or front.is_toml):
            with suppress(yaml.YAMLError):
                top = outline(self._note.text[slice(*front.span)])
                values = (node for key, node in top.entries if not self._is_spared(key.text))
                return [found for node in values for found in _scalars(node, is_nested=top.style == "{")]
        return []

    def fitted(self, edits: list[Edit]) -> list[Edit]:
        """Return the edits with each property's value quoted as its new text needs. Raises if one cannot be."""
        front = self._note.frontmatter
        within = [edit for edit in edits if edit[0][0] < front.body_start]
        if not within:
            return edits
        fitted = list(self._quoted(within)) if self._values else within
        after = read_frontmatter(splice(self._note.text[: front.body_start], fitted))
        if after.problem or list(after.properties) != list(front.properties):
            message = "The new text would break the note's properties. Change those with update_properties."
            raise BrainError(Code.INVALID_REQUEST, message, path=self._note.path)
        return [*fitted, *edits[len(within) :]]

    def _quoted(self, edits: list[Edit]) -> Iterator[Edit]:
        text = self._note.text
        offset = self._note.frontmatter.span[0]
        for leaf, is_nested in self._values:
            start, end = _inner(leaf, offset)
            own = [((first, last), new) for (first, last), new in edits if start <= first and last <= end]
            whole = (offset + leaf.start, offset + leaf.end)
            # A number, a block of lines or a text with escapes is edited as it stands.
            is_simple = leaf.text == text[start:end] and inline(leaf.text, leaf.style) == text[slice(*whole)]
            if own and is_simple:
                value = splice(leaf.text, (((first - start, last - start), new) for (first, last), new in own))
                yield whole, inline(value, leaf.style, nested=is_nested)
            else:
                yield from own


def _bare_addresses(text: str) -> Iterator[Span]:
    """Find each address that has no scheme by its domain. To try a pattern at every word would be slow."""
    for found in _DOMAIN_AND_PATH.finditer(text):
        dot = found.start()
        if host := _HOST_BACKWARDS.match(text[max(dot - _HOST_CHARS, 0) : dot][::-1]):
            yield dot - host.end(), found.end()


def _scalars(node: Node, *, is_nested: bool) -> Iterator[tuple[Node, bool]]:
    if node.style in (":", "{", "-", "["):
        for item in node.items[1::2] if node.style in (":", "{") else node.items:
            yield from _scalars(item, is_nested=node.style in ("{", "["))
    elif node.style != "*":
        yield node, is_nested


def _inner(leaf: Node, offset: int) -> Span:
    """Return where a value stands in the note, without its quotes."""
    quote = 1 if leaf.style in ('"', "'") else 0
    return offset + leaf.start + quote, offset + leaf.end - quote


def _is_path(value: str) -> bool:
    return format_of(value.strip()) is not UNKNOWN
