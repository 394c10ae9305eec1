"""The owner's list of notes, as a table, JSON or CSV."""

import csv
import io
import json
import re
import sys
from enum import StrEnum
from typing import Annotated

import typer

from brain.base.errors import Json
from brain.base.quoting import one_line
from brain.base.replies import calls
from brain.base.replies.listing import Listing
from brain.cli.app import USE, JsonOption, VaultOption, app, owner_session
from brain.cli.filters import with_filters
from brain.cli.output import print_json, remark, safe
from brain.cli.search import every_page

_TESTS = {"=": "eq", "!=": "ne", ">": "gt", ">=": "gte", "<": "lt", "<=": "lte", "~": "contains"}
_WHERE = re.compile(r"(.+?)\s*(!=|>=|<=|[=<>~])\s*(.*)", re.DOTALL)
_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,15}")
_FORMULA = re.compile(r"[\s\u200b-\u200f\u202a-\u202e\u2060-\u2069\ufeff]*[=+\-@＝＋－＠]")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
_REORDERING = re.compile(r"[\u202a-\u202e\u2066-\u2069]")
_CELL_CHARS = 60
Rows = list[list[object]]


class Order(StrEnum):
    PATH = "path"
    DATE = "date"
    MODIFIED = "modified"


@app.command("list", rich_help_panel=USE)
@with_filters
def list_notes(
    vault: VaultOption = None,
    where: Annotated[
        list[str] | None,
        typer.Option(
            metavar="TEST", help="On a property: status=read, 'rating>=7', by~lee, or a name that must be set."
        ),
    ] = None,
    fields: Annotated[list[str] | None, typer.Option(metavar="NAMES", help="Properties to show: rating,by.")] = None,
    order_by: Annotated[str | None, typer.Option(metavar="NAME", help="A property; -rating descends.")] = None,
    count_by: Annotated[str | None, typer.Option(metavar="NAME", help="Count by a property; '*' by name.")] = None,
    base: Annotated[str | None, typer.Option(metavar="FILE", help="A .base file, or a note with a base.")] = None,
    view: Annotated[str | None, typer.Option(metavar="NAME", help="Which view of the base.")] = None,
    sort: Annotated[Order, typer.Option(case_sensitive=False, help="By date, the newest come first.")] = Order.PATH,
    limit: Annotated[int | None, typer.Option("--limit", "-n", min=1, help="How many rows; all by default.")] = None,
    *,
    filters: Json,
    as_csv: Annotated[bool, typer.Option("--csv", help="Print CSV.")] = False,
    as_json: JsonOption = False,
) -> None:
    """List notes with their properties, count them, or run a base."""
    if as_csv and as_json:
        raise typer.BadParameter("Give either --csv or --json, but not both.")
    typed = ",".join(fields or ()).split(",")
    names = [name.strip() for name in typed if name.strip()]
    arguments = filters | {"properties": _properties(where or []), "fields": names, "sort": sort.value}
    arguments |= {"order_by": order_by, "count_by": count_by, "base": base, "view": view}
    with owner_session(vault) as session:
        envelope = every_page(session, calls.LIST_NOTES, arguments, "counts" if count_by else "notes", limit, 500)
    if as_json:
        print_json(envelope)
        return
    data = calls.LIST_NOTES.data(envelope)
    rows = _counts(data, count_by) if count_by else _table(data, names)
    if as_csv:
        _print_csv(rows)
    else:
        _print_table(rows)
    notices = [envelope["coverage"].get("reason"), *envelope.get("warnings", [])]
    notices += [f"{each['expression']}: {each['reason']}, as in {each['path']}" for each in data.get("failures", ())]
    notices += [f"{name}: {_text(value)}" for name, value in data.get("summaries", {}).items()]
    if data.get("without"):
        notices.append(f"Notes without it: {data['without']}")
    if envelope["page"]["has_more"]:
        notices.append("There are more rows; leave out --limit to see all.")
    for notice in filter(None, notices):
        remark(notice)


def _properties(tests: list[str]) -> Json:
    """Turn the tests of --where into the `properties` filter."""
    properties: Json = {}
    for test in tests:
        found = _WHERE.fullmatch(test.strip())
        if found:
            name, sign, value = found.groups()
            kind = _TESTS[sign]
        else:
            name = test.strip()
            kind = "exists"
            value = "true"
        own = properties.setdefault(name, {})
        if kind in ("eq", "ne", "contains"):
            own.setdefault(kind, []).append(int(value) if _INTEGER.fullmatch(value) else value)
        else:
            own[kind] = value
    return properties


def _counts(data: Listing, count_by: str) -> Rows:
    """Return a header, and a row for each value with its number of notes."""
    return [[count_by, "notes"], *([value, notes] for value, notes in data["counts"].items())]


def _table(data: Listing, fields: list[str]) -> Rows:
    """Return a header, and a row for each note: some of its own facts, then its properties."""
    notes = data["notes"]
    own = ["path"]
    if any("group" in note for note in notes):
        own.insert(0, "group")
    if not fields and "view" not in data:
        own += ["title", "date"]
    names = fields or list(dict.fromkeys(name for note in notes for name in note.get("properties", ())))
    labels = data.get("labels", {})
    rows: Rows = [[*own, *(labels.get(name, name) for name in names)]]
    for note in notes:
        rows.append([*(note.get(key) for key in own), *(note["properties"].get(name) for name in names)])
    return rows


def _text(value: object) -> str:
    if isinstance(value, list):
        return ", ".join(map(_text, value))
    if value is None:
        return ""
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _print_csv(rows: Rows) -> None:
    on_terminal = sys.stdout.isatty()
    if not on_terminal and isinstance(sys.stdout, io.TextIOWrapper):
        # On Windows, a pipe has a code page that lacks most scripts.
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    plain = csv.writer(sys.stdout, lineterminator="\n")
    quoting = csv.writer(sys.stdout, lineterminator="\n", quoting=csv.QUOTE_ALL)
    for row in rows:
        cells = [_csv_cell(value, on_terminal=on_terminal) for value in row]
        # A spreadsheet may also split at a bare tab or semicolon, and run what follows it.
        if any("\t" in cell or ";" in cell for cell in cells):
            quoting.writerow(cells)
        else:
            plain.writerow(cells)


def _csv_cell(value: object, *, on_terminal: bool) -> str:
    """Return the value as it is written, unless it would steer a terminal or run as a formula."""

    def escape(found: re.Match[str]) -> str:
        return one_line(found[0])

    # A pipe may end in a terminal too, so control characters are always escaped.
    text = _CONTROL.sub(escape, _text(value).replace("\r\n", "\n"))
    if on_terminal:
        text = _REORDERING.sub(escape, text)
    # A spreadsheet takes an apostrophe to mean text.
    return f"'{text}" if _FORMULA.match(text) and not _NUMBER.fullmatch(text) else text


def _print_table(rows: Rows) -> None:
    from rich.cells import cell_len

    path_column = rows[0].index("path") if "path" in rows[0] else 0

    def cell(value: object, column: int) -> str:
        """Return the value on one line, cut short unless it is a path, which people copy."""
        text = safe(" ".join(_text(value).split()))
        if column == path_column or len(text) <= _CELL_CHARS:
            return text
        return text[: _CELL_CHARS - 1] + "…"

    texts = [[cell(value, column) for column, value in enumerate(row)] for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(*texts, strict=True)]
    for number, row in enumerate(texts):
        line = "  ".join(text + " " * (width - cell_len(text)) for text, width in zip(row, widths, strict=True))
        typer.secho(line.rstrip(), bold=number == 0)
