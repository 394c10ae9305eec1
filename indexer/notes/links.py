"""Links as they are written."""

from __future__ import annotations

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal
from urllib.parse import unquote

from indexer.notes.dialect import PLAIN, Dialect, Wikilink
from indexer.notes.frontmatter import Frontmatter
from indexer.notes.lines import Span
from indexer.notes.toml_strings import only_strings

Style = Literal["wiki", "markdown", "definition", "card", "tag", "stated tag", "block", "path"]
"""A card is a file on a canvas. A stated tag stands in the `tags` property, and a block is Logseq's `((id))`.

A path names an attachment in HTML or as a property's value.
"""
TAG_STYLES: tuple[Style, ...] = ("tag", "stated tag")
OPTIONAL_STYLES: tuple[Style, ...] = (*TAG_STYLES, "path")
"""Such a link leads to its file if there is one, and is not broken if there is none."""
IMPLIED_STYLES: tuple[Style, ...] = (*OPTIONAL_STYLES, "block")

_WIKILINK = re.compile(r"\[\[((?:[^\[\]\n]|\[[^\[\]\n]{0,200}\]){1,1000}?)\]\]")
_LABEL_CHARS = 1000
_MOST_TAILS = 4
_BRACKETED = r"\((?:[^\s()]|\([^\s()]*+\))*+\)"
_DESTINATION = rf"(?:<(?P<angled>[^<>\n]*+)>|(?P<bare>(?:[^\s()\\]++|\\.|{_BRACKETED})*+))"
_TITLE = r"""(?:\s++(?:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|\([^()]*+\)))?"""
_INLINE_TAIL = re.compile(rf"\]\(\s*+{_DESTINATION}{_TITLE}\s*+\)")
# It may stand in a list item, a quotation or an admonition. Indented code has been blanked before.
_DEFINITION = re.compile(rf"(?m)^[ \t>]*+\[(?P<label>[^\^\[\]\n][^\[\]\n]*)\]:[ \t]*+{_DESTINATION}{_TITLE}[ \t]*+$")
_IN_PROPERTY = re.compile(rf"""(?<=["'])\[(?P<label>[^\[\]\n]*)\]\({_DESTINATION}\)(?=["'])""")
_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//|\(\(|\[\[")  # the last two: Logseq's ((block id)), [[page]]
_QUERY = re.compile(r"\A\?.*|\?[\w.%\[\]-]++=.*|(?<=\.\w{2})\?.*|(?<=\.\w{3})\?.*|(?<=/)\?.*")
_ESCAPED = re.compile(r"\\([!-/:-@\[-`{-~])")


@dataclass(frozen=True, slots=True)
class Link:
    target: str
    """The decoded path or name, without the heading or block. It is empty in a link within one note."""
    label: str
    embed: bool
    style: Style
    span: Span
    """Where the whole link stands."""
    target_span: Span
    """Where `target` is spelled, which is all that a move has to rewrite."""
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
            target_start = text.index(target, found.start(1) + dialect.wikilink_layout(found[1]).target_from)
            embed = text[start - 1 : start] == "!"
            span = (start - 1 if embed else start, found.end())
            yield Link(target, label, embed, "wiki", span, (target_start, target_start + len(target)), part)


def whole_wikilink(text: str, dialect: Dialect) -> Wikilink | None:
    """Read text that is one wikilink or embed and nothing else, such as a property's value."""
    found = _WIKILINK.fullmatch(text.removeprefix("!"))
    return dialect.split_wikilink(found[1]) if found else None


def inline_link(text: str, span: Span) -> tuple[Link | None, Span]:
    """Read the `[label](destination)` that the parser found. Return the link, if local, and its address's span."""
    start, end = span
    tail = end
    found = None
    # The label, the destination and the title may each hold "](", so try a few, and keep the first that fits.
    for _ in range(_MOST_TAILS):
        tail = text.rfind("](", start, tail)
        if tail < 0:
            break
        found = _INLINE_TAIL.fullmatch(text, tail, end) or found
    if not found:
        return None, (end, end)
    embed = text[start] == "!"
    label_start = start + len("![" if embed else "[")
    label = text[label_start : min(found.start(), start + _LABEL_CHARS)]
    return _local(found, label, span, "markdown", embed=embed), (found.start() + 1, end)


def definitions(text: str) -> Iterator[tuple[Link | None, Span]]:
    """Yield the link, if local, and the span of each `[label]: destination` line."""
    if "]:" not in text:
        return
    for found in _DEFINITION.finditer(text):
        yield _local(found, found["label"], found.span(), "definition"), found.span()


def property_links(text: str, frontmatter: Frontmatter, dialect: Dialect) -> Iterator[Link]:
    """Yield the links in a note's frontmatter, outside its comments."""
    source = text[: frontmatter.body_start]
    if "[" not in source:
        return
    if frontmatter.is_toml:
        source = only_strings(source, frontmatter.span)
    else:
        source = re.sub(r"(?m)^[ \t]*#.*", lambda comment: " " * len(comment[0]), source)
    for link in wikilinks(source, dialect):
        line_before = source[max(0, link.span[0] - _LABEL_CHARS) : link.span[0]].rpartition("\n")[2]
        is_single_quoted = "'" in line_before
        yield _unquoted(link) if is_single_quoted else link
    for found in _IN_PROPERTY.finditer(source):
        if (local := _local(found, found["label"], found.span(), "markdown")) and local.target:
            yield local


def _unquoted(link: Link) -> Link:
    """Within single quotes, YAML doubles an apostrophe."""
    return replace(link, target=link.target.replace("''", "'"), part=link.part.replace("''", "'"))


def _local(found: re.Match[str], label: str, span: Span, style: Style, *, embed: bool = False) -> Link | None:
    """Make a link of a matched destination, unless that lies outside the vault."""
    group = "bare" if found["angled"] is None else "angled"
    written, _, part = found[group].partition("#")
    if _EXTERNAL.match(written):
        return None
    # A query is for the page, as in `pic.png?raw=true`. A bare question mark may be part of a file's name.
    written = _QUERY.sub("", written) if "?" in written else written
    if not (written or part):
        return None
    target = _ESCAPED.sub(r"\1", written) if "\\" in written else written
    target = unquote(html.unescape(target) if ";" in target else target)
    target_span = (found.start(group), found.start(group) + len(written))
    return Link(target, label, embed, style, span, target_span, unquote(part))
