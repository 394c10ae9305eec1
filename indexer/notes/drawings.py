"""Excalidraw's notes, in which some text is followed by a drawing's data."""

from __future__ import annotations

import re
from typing import NamedTuple

from indexer.notes.frontmatter import Frontmatter
from indexer.notes.lines import Span

_DATA = re.compile(r"(?m)^(?:%% *\n)?#{1,2} (?:Drawing|Embedded [Ff]iles|Element Links) *$")
_SCENE = re.compile(r"(?m)^#{1,2} Drawing *$")
_MARKUP = re.compile(r"(?m) \^\w{8} *$|^#{1,2} (?:Excalidraw Data|Text Elements) *$|^==⚠.*")
PLUGINS_PART = re.compile(r"(?m)^(?:%% *\n)?#{1,2} (?:Excalidraw Data|Text Elements|Drawing) *$")
"""From here on the plugin writes the note, the drawing's own text included, so nothing may be added there."""


class Drawing(NamedTuple):
    text: str
    """The note up to its data."""
    link_lists: str
    """The links of the elements and embedded files, at their offsets in the note, with all else blanked."""
    hidden: list[Span]
    """The data, and the plugin's markup within the text."""


def is_drawing(path: str, frontmatter: Frontmatter) -> bool:
    return path.lower().endswith(".excalidraw.md") or "excalidraw-plugin" in frontmatter.properties


def read_drawing(source: str, body_start: int) -> Drawing:
    data = _DATA.search(source, body_start)
    start = data.start() if data else len(source)
    scene = _SCENE.search(source, start)
    end = scene.start() if scene else len(source)
    markup = [found.span() for found in _MARKUP.finditer(source, 0, start)]
    return Drawing(source[:start], " " * start + source[start:end], [(start, len(source)), *markup])
