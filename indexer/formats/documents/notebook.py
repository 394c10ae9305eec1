"""Reads a Jupyter notebook's cells, and the text that they last printed. No cell is run. Runs in the child."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from indexer.formats.documents import web_page
from indexer.formats.documents.draft import Draft
from indexer.formats.opening import Unreadable
from indexer.formats.reading import Source, Text
from indexer.formats.text import decoded

_NOT_A_NOTEBOOK = "It is not a valid notebook; open it in Jupyter and save it again, or restore an older copy."
_DATA_URI = re.compile(r"data:[\w/+.;=-]{0,80}base64,[A-Za-z0-9+/=]+")
_TICKS = re.compile(r"`{3,}")
# A progress bar writes over its own line.
_OVERWRITTEN = re.compile(r"(?m)^[^\n]*\r(?!\n|\Z)")
_ONLY_A_TYPE = re.compile(r"<[^\n]*>")

Json = dict[str, Any]


def read(source: Source) -> Text:
    written = decoded(source.file.read())
    draft = Draft(source.limits)
    try:
        blocks = list(_blocks(json.loads(written, strict=False), draft)) if written.strip() else []
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise Unreadable(_NOT_A_NOTEBOOK) from error
    return draft.finish(draft.written("\n\n".join(blocks)))


def _blocks(notebook: Json, draft: Draft) -> Iterator[str]:
    # Before version 4, cells lay in worksheets.
    cells = [cell for sheet in notebook.get("worksheets", [notebook]) for cell in sheet["cells"]]
    about = notebook.get("metadata") or {}
    kernel = about.get("kernelspec") or {}
    language = (about.get("language_info") or {}).get("name") or kernel.get("language") or ""
    for number, cell in enumerate(cells, 1):
        text = _joined(cell.get("source") or cell.get("input"))
        if cell.get("cell_type") == "code":
            parts = [_fenced(text, language), *(_output(output, draft) for output in cell.get("outputs") or ())]
        elif cell.get("cell_type") == "heading":
            parts = [f"{'#' * min(cell.get('level', 1), 6)} {text}"]
        else:
            parts = [_DATA_URI.sub("", text).strip()]
        if any(parts):
            yield f"[cell {number}]"
            yield from filter(None, parts)


def _joined(lines: str | list[str] | None) -> str:
    return "".join(lines or "")


def _output(output: Json, draft: Draft) -> str:
    forms = output.get("data") or {}
    if "ename" in output:
        return _fenced(f"{output['ename']}: {output.get('evalue', '')}", "output")
    if "text/markdown" in forms:
        return _DATA_URI.sub("", _joined(forms["text/markdown"])).strip()
    # Of a data frame, this form has the table, and the plain one is cut to a terminal's width.
    if "text/html" in forms and (shown := web_page.as_markdown(_joined(forms["text/html"]), draft)):
        return shown
    text = _joined(output.get("text") or (None if "text/html" in forms else forms.get("text/plain")))
    return "" if _ONLY_A_TYPE.fullmatch(text) and forms else _fenced(_OVERWRITTEN.sub("", text), "output")


def _fenced(text: str, language: str) -> str:
    fence = max(_TICKS.findall(text), key=len, default="``") + "`"
    return f"{fence}{language}\n{text.rstrip()}\n{fence}" if text.strip() else ""
