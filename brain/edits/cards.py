"""Rewrite the Markdown on a canvas's cards, and keep the file's other bytes."""

from __future__ import annotations

import json
from collections.abc import Callable

from brain.edits.text import Edit, splice
from indexer.notes.canvas import json_objects, json_string


def with_cards_rewritten(canvas: str, rewrite: Callable[[str], str], *, addresses: bool = False) -> str:
    """`rewrite` is given the text of each text card and, with `addresses`, that of each web card."""
    keys = {"text", "url"} if addresses else {"text"}
    edits: list[Edit] = []
    for values in json_objects(canvas):
        if "originalText" in values:  # Excalidraw's text is drawn, and is no Markdown.
            continue
        for key in keys & values.keys():
            text = json_string(canvas, values[key])
            if (rewritten := rewrite(text)) != text:
                edits.append((values[key], json.dumps(rewritten, ensure_ascii=False)[1:-1]))
    return splice(canvas, edits)
