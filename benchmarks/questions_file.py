"""A person's own questions, from CSV as a spreadsheet saves it or from JSON Lines."""

from __future__ import annotations

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from benchmarks.sets import BenchmarkError
from indexer.notes.decode import decode

_DELIMITERS = ",;\t|"
_COLUMNS = {
    "text": "text",
    "question": "text",
    "questions": "text",
    "query": "text",
    "notes": "notes",
    "note": "notes",
    "scope": "scope",
}
"""Each heading that is understood, with the column that it means."""


@dataclass(frozen=True)
class Row:
    number: int
    """As a spreadsheet or an editor counts it, from 1."""
    text: str
    names: list[str]
    """Each holds the name of one right note, or of several."""
    scope: str


def read_rows(file: Path) -> list[Row]:
    try:
        content = decode(file.read_bytes())[0]
    except OSError as error:
        raise BenchmarkError(f"{file} cannot be read ({error.strerror}). Give the file with your questions.") from error
    try:
        rows = list(_json_rows(content) if content.lstrip().startswith("{") else _csv_rows(content))
    except ValueError as error:
        raise BenchmarkError(f"{file}: {error}") from error
    if not rows:
        raise BenchmarkError(f"{file} has no question. Write one in each row, with the note that answers it.")
    return rows


def _row(number: int, text: str, names: list[str], scope: str) -> Row:
    names = [name.strip() for name in names if name.strip()]
    return Row(number, " ".join(text.split()), names, scope.strip().replace("\\", "/").strip("/"))


def _column(heading: str) -> str:
    return _COLUMNS.get(heading.strip().casefold(), "")


def _json_rows(content: str) -> Iterator[Row]:
    for number, line in enumerate(io.StringIO(content, newline=None), 1):
        if not line.strip():
            continue
        try:
            fields = json.loads(line)
        except (ValueError, RecursionError):
            fields = None
        if not isinstance(fields, dict):
            raise ValueError(f"row {number} is not a JSON object. Write each question as one, on a line of its own.")
        cells = {_column(key): value for key, value in fields.items() if value is not None}
        text = cells.get("text", "")
        notes = cells.get("notes", [])
        names = notes if isinstance(notes, list) else [notes]
        scope = cells.get("scope", "")
        if not all(isinstance(value, str) for value in (text, scope, *names)):
            raise ValueError(f"row {number} has a value that is not text. Put the question and each name in quotes.")
        yield _row(number, text, names, scope)


def _csv_rows(content: str) -> Iterator[Row]:
    delimiter, header_number, header = _header(content)
    columns = list(map(_column, header))
    if columns.count("text") > 1:
        raise ValueError(f"row {header_number} names two columns of questions. Rename the one that is not meant.")
    number = header_number
    try:
        for number, cells in enumerate(_records(content, delimiter, strict=True), 1):
            is_header_again = list(map(_column, cells)) == columns
            if number <= header_number or is_header_again or not "".join(cells).strip():
                continue
            if "".join(cells[len(columns) :]).strip():
                fix = f"Put double quotes around a cell that holds {delimiter!r}."
                raise ValueError(f"row {number} has more cells than the header. {fix}")
            pairs = list(zip(columns, cells, strict=False))
            names = [cell for column, cell in pairs if column == "notes"]
            text = dict(pairs).get("text", "")
            yield _row(number, text, names, dict(pairs).get("scope", ""))
    except csv.Error as error:
        fix = "Close each quoted cell, and double any quote inside it."
        raise ValueError(f"row {number + 1} cannot be read as CSV ({error}). {fix}") from error


def _header(content: str) -> tuple[str, int, list[str]]:
    """Return the delimiter, and the header with its row's number. A title may stand above it."""
    for delimiter in _DELIMITERS:
        with suppress(csv.Error):
            for number, cells in enumerate(_records(content, delimiter, strict=False), 1):
                if {"text", "notes"} <= set(map(_column, cells)):
                    return delimiter, number, cells
    fix = "Save it as CSV with those above the questions, or as JSON Lines with one object on every line."
    raise ValueError(f"no row has the headings `text` and `notes`. {fix}")


def _records(content: str, delimiter: str, *, strict: bool) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(content, newline=""), delimiter=delimiter, skipinitialspace=True, strict=strict)
