"""Reads JSON Canvas boards, and Excalidraw's drawings that are plain JSON."""

from __future__ import annotations

import json
from typing import Any

from indexer.formats.opening import Unreadable
from indexer.formats.reading import PlacedLink, Source, Text
from indexer.formats.text import tidy
from indexer.notes.canvas import canvas_links
from indexer.notes.decode import decode
from indexer.notes.lines import Lines

_NOT_A_CANVAS = "It is not a valid canvas; open it in Obsidian and save it again, or restore an older copy."


def read(source: Source) -> Text:
    written = decode(source.file.read())[0]
    text = _text_of(written)
    lines = Lines(written)
    return Text([text], links=[PlacedLink(link, lines.at(link.span[0])) for link in canvas_links(written)])


def _text_of(written: str) -> str:
    """Return the text cards and group labels from top to bottom, then the labels of arrows.

    File cards are left out, since they name files that the reader may not be allowed to know of.
    """
    try:
        board = json.loads(written, strict=False) if written.strip() else {}
    except (ValueError, RecursionError) as error:
        raise Unreadable(_NOT_A_CANVAS) from error
    if not isinstance(board, dict):
        raise Unreadable(_NOT_A_CANVAS)
    drawn = [item for item in _objects(board.get("elements")) if not item.get("isDeleted")]  # Excalidraw's
    items = sorted(_objects(board.get("nodes")) + drawn, key=_position) + _objects(board.get("edges"))
    texts = (item.get("text") or item.get("label") for item in items)
    return tidy("\n\n".join(text.strip() for text in texts if isinstance(text, str) and text.strip()))


def _objects(listed: object) -> list[dict[str, Any]]:
    if listed is not None and not isinstance(listed, list):
        raise Unreadable(_NOT_A_CANVAS)
    return [item for item in listed or () if isinstance(item, dict)]


def _position(card: dict[str, Any]) -> list[float]:
    coordinates = (card.get("y"), card.get("x"))
    return [value if isinstance(value, int | float) else 0 for value in coordinates]
