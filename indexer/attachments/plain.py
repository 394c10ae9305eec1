"""The text of plain-text files and of JSON Canvas boards."""

from __future__ import annotations

import json
import re
from typing import Any

from indexer.attachments.source import Unreadable
from indexer.notes.decode import decode
from indexer.notes.names import printable

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ufffe\uffff]")
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_NOT_A_CANVAS = "It is not a valid canvas; open it in Obsidian and save it again, or restore an older copy."


def tidy(text: str) -> str:
    """Text that any library accepts, with plain line ends."""
    return _CONTROLS.sub(" ", _COLOURS.sub("", printable(text)).replace("\r\n", "\n").replace("\r", "\n"))


def text_of(data: bytes) -> str:
    text = decode(data)[0]
    if text.count("\0") > len(text) // 100:
        raise Unreadable("It holds binary data, not text; save it as UTF-8, or give it its proper suffix.")
    return tidy(text)


def canvas_text(data: bytes) -> str:
    """Text cards and group labels from top to bottom, then the labels of arrows.

    File cards are left out, since they name files that the reader may not be allowed to know of.
    """
    source = decode(data)[0]
    try:
        board = json.loads(source, strict=False) if source.strip() else {}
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
    return [value if isinstance(value := card.get(axis), int | float) else 0 for axis in "yx"]
