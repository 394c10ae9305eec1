"""The tree's nodes. Each is a string, or `[tag, attributes, *children]`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from indexer.formats.table import format_of
from indexer.notes.dialect import Dialect
from indexer.notes.links import Style

Element = list[Any]
Node = str | Element

DEPTH = 40
"""Elements that nest deeper give their text to the one at this depth."""
HEADINGS = frozenset({"h1", "h2", "h3", "h4", "h5", "h6"})
WITH_LINES = HEADINGS | {"p", "pre", "li", "tr", "div"}
"""These elements say which lines of the note they come from."""

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_SAFE_URL = re.compile(r"(?i)(?:https?://|mailto:)[^\s\x00-\x1f]+")


def elements(nodes: Iterable[Node]) -> Iterator[Element]:
    for node in nodes:
        if isinstance(node, list):
            yield node
            yield from elements(node[2:])


def text_of(nodes: Iterable[Node]) -> str:
    return "".join(node if isinstance(node, str) else text_of(node[2:]) for node in nodes)


def plain_text(node: Node) -> str:
    """Return a node's text for reading on one line, with its blocks apart."""
    if isinstance(node, str):
        return node
    text = "".join(map(plain_text, node[2:]))
    apart = node[0] in WITH_LINES or node[0] in ("br", "td", "th") or node[1].get("class") in ("title", "aside")
    return f" {text} " if apart else text


def link(address: str, dialect: Dialect, *, embed: bool = False) -> Element:
    """Make the element for a Markdown or HTML link. Its address may itself be a wikilink or a block reference."""
    if _EXTERNAL.match(address):
        # Loading a remote picture would tell its host that the note was read, so it becomes a link.
        attributes = {"class": "remote"} if embed else {}
        return ["a", attributes | {"href": address}] if _SAFE_URL.fullmatch(address) else ["span", attributes]
    if address.startswith("[[") and address.endswith("]]"):
        return wikilink(address[2:-2], dialect, embed=embed)
    if dialect.block_reference and dialect.block_reference.fullmatch(address):
        return vault_link(address, "block")
    target, _, heading = map(unquote, address.partition("#"))
    return vault_link(target, "markdown", heading, embed=embed)


def wikilink(inner: str, dialect: Dialect, *, embed: bool = False) -> Element:
    target, heading, _ = dialect.split_wikilink(inner)
    if embed and dialect.is_wildcard(target):
        return ["span", {}]  # It names no one file, and so must not look like a broken link.
    return vault_link(target, "wiki", heading, embed=embed)


def vault_link(target: str, style: Style, heading: str = "", *, embed: bool = False) -> Element:
    """The element's `target` is still to be resolved."""
    tag = "a"
    if embed:
        tag = "img" if format_of(target).is_picture else "embed"
    return [tag, {"target": target, "heading": heading, "style": style}]
