"""The console's route for a base: one of its views, as a table with words for its headers."""

from __future__ import annotations

import re

from brain.base.errors import BrainError, Code, Json
from brain.base.replies import calls
from brain.base.replies.listing import ListedNote, Listing
from brain.web.reading import resolve_links
from brain.web.rendering.nodes import Node
from brain.web.rendering.prose import value_nodes
from brain.web.viewpoint import Viewpoint
from indexer.notes.dialect import Dialect
from indexer.notes.names import NOTE_SUFFIX

_ROWS = 50
_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d")
_NAMING_COLUMNS = ("file.name", "file.basename", "file.path")
_TITLES = {
    "file.name": "Name",
    "file.basename": "Name",
    "file.mtime": "Modified",
    "file.ctime": "Created",
    "file.ext": "Extension",
    "file.size": "Bytes",
}
_FAULTY_PARTS = ("expression", "function", "formula", "formulas", "summary", "part")


def base(asked: Viewpoint) -> Json:
    """Show one view of the base that the file at `path` is, holds or embeds."""
    envelope = _rows(asked)
    data = calls.LIST_NOTES.data(envelope)
    dialect = asked.dialect()
    columns = list(data["notes"][0]["properties"]) if data["notes"] else []
    if not set(columns) & set(_NAMING_COLUMNS):
        columns.insert(0, "file.name")
    rows = [_row(row, columns, dialect) for row in data["notes"]]
    summaries: list[Json] = [
        {
            "label": f"{data['summary_names'].get(column, 'Summary')} of {_title(column, data)}",
            "value": _value(column, value, dialect),
        }
        for column, value in data.get("summaries", {}).items()
    ]
    trees = [(row["path"], nodes) for row in rows for nodes in [*row["cells"], row["group"] or []]]
    resolve_links(asked, [*trees, *((asked["path"], summary["value"]) for summary in summaries)])
    return {
        "view": data["view"],
        "views": data["views"],
        "total": data["total"],
        "titles": [_title(column, data) for column in columns],
        "rows": rows,
        "summaries": summaries,
        "failures": data.get("failures", []),
        "more": envelope["more"],
        "warnings": envelope.get("warnings", []),
    }


def _rows(asked: Viewpoint) -> Json:
    if not asked["path"]:
        raise BrainError(Code.INVALID_REQUEST, "Give the `path` of a base, or of a note that holds one.")
    most = asked.number("shown", _ROWS)
    try:
        return asked.rows(calls.LIST_NOTES, "notes", most, base=asked["path"], view=asked["name"], limit=_ROWS)
    except BrainError as error:
        parts = [str(error.details[name]).replace("`", "'") for name in _FAULTY_PARTS if name in error.details]
        if not parts:
            raise
        raise BrainError(error.code, f"{error.message} The fault is in `{parts[0]}`.") from error


def _title(column: str, listing: Listing) -> str:
    name = column.removeprefix("formula.")
    if column.startswith("file."):
        name = _TITLES.get(column, column.removeprefix("file.").capitalize())
    return str(listing.get("labels", {}).get(column, name))


def _row(row: ListedNote, columns: list[str], dialect: Dialect) -> Json:
    """Return a row with its values as trees. `group` is None if the view has no groups."""
    group = None
    if "group" in row:
        group = _value("", row["group"], dialect) or ["None"]
    return {"path": row["path"], "group": group, "cells": [_cell(row, column, dialect) for column in columns]}


def _cell(row: ListedNote, column: str, dialect: Dialect) -> list[Node]:
    if column not in _NAMING_COLUMNS:
        return _value(column, row["properties"].get(column), dialect)
    label = str(row["properties"].get(column, row["path"].rpartition("/")[2]))
    return [["a", {"path": row["path"]}, label.removesuffix(NOTE_SUFFIX) if column == "file.name" else label]]


def _value(column: str, value: object, dialect: Dialect) -> list[Node]:
    if isinstance(value, str) and _TIME.fullmatch(value):
        return [["time", {"datetime": value}]]
    # A mean such as 22 / 3 has digits that nobody wrote.
    if isinstance(value, float) and len(repr(value)) > 15:
        value = float(f"{value:.3g}") if abs(value) < 1 else round(value, 2)
    return value_nodes(column, value, dialect)
