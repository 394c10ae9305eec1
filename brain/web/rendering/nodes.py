"""The tree's nodes. Each is a string, or `[tag, attributes, *children]`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from typing import Any
from urllib.parse import unquote

from indexer.attachments.formats.table import format_of
from indexer.notes.dialect import PLAIN

Element = list[Any]
Node = str | Element

DEPTH = 40
"""Elements that nest deeper give their text to the one at this depth."""

_EXTERNAL = re.compile(r"[A-Za-z][A-Za-z0-9+.-]*:|//")
_SAFE_URL = re.compile(r"(?i)(?:https?://|mailto:)[^\s\x00-\x1f]+")


def elements(nodes: Iterable[Node]) -> Iterator[Element]:
    for node in nodes:
        if isinstance(node, list):
            yield node
            yield from elements(node[2:])


def text_of(nodes: Iterable[Node]) -> str:
    return "".join(node if isinstance(node, str) else text_of(node[2:]) for node in nodes)


def link(address: str, *, wiki: bool = False, embed: bool = False) -> Element:
    """One into the vault has a `target`, which is still to be resolved."""
    if not wiki and _EXTERNAL.match(address):
        # Loading a remote picture would tell its host that the note was read, so it becomes a link.
        attributes = {"class": "remote"} if embed else {}
        return ["a", attributes | {"href": address}] if _SAFE_URL.fullmatch(address) else ["span", attributes]
    if wiki:
        target, heading, _ = PLAIN.split_wikilink(address)
    else:
        target, _, heading = map(unquote, address.partition("#"))
    tag = "a" if not embed else "img" if format_of(target).is_picture else "embed"
    return [tag, {"target": target, "heading": heading, "style": "wiki" if wiki else "markdown"}]
