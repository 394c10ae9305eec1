"""Links as they are written."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import unquote

from indexer.notes.dialect import PLAIN, Dialect
from indexer.notes.lines import Span

Style = Literal["wiki", "markdown", "definition", "card", "tag", "stated tag", "block"]
"""A card is a file on a canvas. A stated tag stands in the `tags` property, and a block is Logseq's `((id))`."""
TAG_STYLES: tuple[Style, ...] = ("tag", "stated tag")
"""A tag leads to its page if there is one, and is not broken if there is none."""
IMPLIED_STYLES: tuple[Style, ...] = (*TAG_STYLES, "block")

_WIKILINK = re.compile(r"\[\[((?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){1,1000}?)\]\]")
_LABEL_CHARS = 1000
_BRACKETED = r"\((?:[^\s()]|\([^\s()]*+\))*+\)"
_DESTINATION = rf"(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^\s()\\]++|\\.|{_BRACKETED})*+))"
_TITLE = r"""(?:\s++(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\([^()]*+\)))?"""
_INLINE_TAIL = re.compile(rf"\]\(\s*+{_DESTINATION}{_TITLE}\s*+\)")
_DEFINITION = re.compile(rf"(?m)^ {{0,3}}\[(?P<label>[^\^\[\]\n][^\[\]\n]*)\]:[ \t]*+{_DESTINATION}{_TITLE}[ \t]*+$")
_IN_PROPERTY = re.compile(rf"""(?<=["'])\[(?P<label>[^\[\]\n]*)\]\({_DESTINATION}\)(?=["'])""")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|\(\(|\[\[")  # the last two: Logseq's ((block id)), [[page]]
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


@dataclass(frozen=True, slots=True)
class Link:
    target: str
    """The decoded path or name, without the heading or block."""
    label: str
    embed: bool
    style: Style
    span: Span
    """The whole link."""
    target_span: Span
    """The characters that spell `target`: all that a move has to rewrite."""
    part: str = ""
    """The heading, or the block with its `^`."""


def wikilinks(text: str, dialect: Dialect = PLAIN, *, own: bool = False) -> Iterator[Link]:
    """Find `[[target#part|label]]` in text from which code has been blanked. With `own`, also `[[#part]]`."""
    for found in _WIKILINK.finditer(text):
        start = found.start()
        if text[start - 1 : start] == "\\":
            continue
        target, part, label = dialect.split_wikilink(found[1])
        if target or (own and part):
            at = text.index(target, found.start(1) + dialect.wikilink_layout(found[1]).target_from)
            embed = text[start - 1 : start] == "!"
            yield Link(target, label, embed, "wiki", (start - embed, found.end()), (at, at + len(target)), part)


def inline_link(text: str, span: Span) -> tuple[Link | None, Span]:
    """The `[label](destination)` that the Markdown parser found at `span`, if local, and the span of its address."""
    start, end = span
    tail, found = end, None
    # The label, the destination and the title may each hold "](", so try a few, and keep the first that fits.
    for _ in range(4):
        tail = text.rfind("](", start, tail)
        if tail < 0:
            break
        found = _INLINE_TAIL.fullmatch(text, tail, end) or found
    if not found:
        return None, (end, end)
    embed = text[start] == "!"
    label = text[start + 1 + embed : min(found.start(), start + _LABEL_CHARS)]
    return _local(found, label, span, "markdown", embed=embed), (found.start() + 1, end)


def definitions(text: str) -> Iterator[tuple[Link | None, Span]]:
    """Each `[label]: destination` line: its link, if local, and its span."""
    for found in _DEFINITION.finditer(text) if "]:" in text else ():
        yield _local(found, found["label"], found.span(), "definition"), found.span()


def property_links(source: str) -> Iterator[Link]:
    """The links in frontmatter, outside its comments. `source` starts where the note does."""
    if "[" not in source:
        return
    source = re.sub(r"(?m)^[ \t]*#.*", lambda comment: " " * len(comment[0]), source)
    for link in wikilinks(source):
        before = source[max(0, link.span[0] - _LABEL_CHARS) : link.span[0]].rpartition("\n")[2]
        yield _unquoted(link) if "''" in link.target + link.part and "'" in before else link
    for found in _IN_PROPERTY.finditer(source):
        if (local := _local(found, found["label"], found.span(), "markdown")) and local.target:
            yield local


def _unquoted(link: Link) -> Link:
    """Within single quotes, YAML doubles an apostrophe."""
    return replace(link, target=link.target.replace("''", "'"), part=link.part.replace("''", "'"))


def _local(found: re.Match[str], label: str, span: Span, style: Style, *, embed: bool = False) -> Link | None:
    """Its target is empty if it leads to a part of its own note."""
    group = "bare" if found["angled"] is None else "angled"
    written, _, part = found[group].partition("#")
    if not (written or part) or _EXTERNAL.match(written):
        return None
    target = _ESCAPED.sub(r"\1", written) if "\\" in written else written
    target = unquote(html.unescape(target) if ";" in target else target)
    return Link(
        target, label, embed, style, span, (found.start(group), found.start(group) + len(written)), unquote(part)
    )
