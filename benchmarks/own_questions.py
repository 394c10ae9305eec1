"""Turn the rows of a questions file into judged queries. brain itself says which note a name means."""

from __future__ import annotations

import re
from dataclasses import replace
from pathlib import Path

from benchmarks.product import hits
from benchmarks.questions_file import Row
from benchmarks.rpc import Client, wait_until
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError, Query
from brain.base.errors import Code
from brain.base.quoting import one_line
from indexer.notes.names import fold, is_within

_SEPARATORS = "\n;|,"
_WIKILINK = re.compile(r"\[\[.+?\]\]")
_SPREADSHEET_DATE = re.compile(r"\d+[./]\d+[./]\d+|\d\d?[ -][^\W\d]+[ -]\d+|\d{5}")
_READ_WITHIN_SECONDS = 3600


class _NoSuchNote(BenchmarkError):
    """A name fits no note, so it may be a list of names."""


def judged_queries(run: Run, vault: Path, rows: list[Row]) -> list[Query]:
    """Return a query for each question, whose `group` is its row. Every faulty row is reported, all in one error.

    Nothing is embedded or kept. Rows with the same question count as one, with the notes of all.
    """
    say(f"  checking the notes that {len(rows):,} rows name")
    queries: dict[tuple[str, str], Query] = {}
    faults = []
    with run.scratch() as folder, run.in_place(vault, "none", folder) as brain:
        wait_until(lambda: brain.status()["synced"], "the notes are read", limit=_READ_WITHIN_SECONDS, pause=0.2)
        with brain.connect("--documents") as client:
            for row in rows:
                try:
                    query = _query(client, row)
                except BenchmarkError as error:
                    faults.append(f"  Row {row.number}: {one_line(str(error))}")
                    continue
                first = queries.get((query.text, query.scope), query)
                queries[query.text, query.scope] = replace(first, relevant={**first.relevant, **query.relevant})
    if faults:
        raise BenchmarkError("\n".join([f"Nothing was indexed. Correct these rows of {run.questions}:", *faults]))
    return list(queries.values())


def _query(client: Client, row: Row) -> Query:
    if not row.text:
        raise BenchmarkError("It has no question. Write one under `text`, or delete the row.")
    if not row.names:
        raise BenchmarkError("It names no note. Write the right one under `notes`, or delete the row.")
    paths = [path for cell in row.names for path in _paths(client, cell)]
    for path in paths:
        if not is_within(fold(path), fold(row.scope)):
            raise BenchmarkError(f'{path} is outside the scope "{row.scope}". Give a folder that holds it, or none.')
    query = Query(row.text, dict.fromkeys(paths, 1), row.scope, group=str(row.number))
    # A question that brain refuses should not end the run after an hour of embedding.
    hits(client, query, "keyword", may_be_partial=True)
    return query


def _paths(client: Client, cell: str) -> list[str]:
    """Return the notes of one cell. A name may hold a comma, so the cell is a list only if it names no note."""
    try:
        return [_path(client, cell)]
    except _NoSuchNote as whole:
        parts = _parts(cell)
        if parts == [cell]:
            raise
        paths = []
        unknown = []
        for part in parts:
            try:
                paths += _paths(client, part)
            except _NoSuchNote as error:
                unknown.append(error)
        if unknown or not paths:
            raise (unknown[0] if paths else whole) from None
        return paths


def _parts(cell: str) -> list[str]:
    links = _WIKILINK.findall(cell)
    if links and not _WIKILINK.sub("", cell).strip(f"{_SEPARATORS} \r\t"):
        return links
    separator = next((separator for separator in _SEPARATORS if separator in cell), None)
    return [part.strip() for part in cell.split(separator) if part.strip()] if separator else [cell]


def _path(client: Client, name: str) -> str:
    note = client.call("read_note", paths=[name])["data"]["notes"][0]
    if "error" not in note:
        return str(note["path"])
    error = note["error"]
    candidates = ", ".join(error.get("details", {}).get("candidates", ()))
    if error["code"] == Code.AMBIGUOUS_TARGET:
        raise BenchmarkError(f'"{name}" fits several notes. Write the path of one: {candidates}')
    if error["code"] == Code.NOT_FOUND:
        fix = f"Similar names: {candidates}" if candidates else "Write its path, name, title or alias."
        if _SPREADSHEET_DATE.fullmatch(name):
            fix = "A spreadsheet may have rewritten a daily note's name as a date. Write it again, ending in .md."
        raise _NoSuchNote(f'"{name}" is no note that agents can read. {fix}')
    raise _NoSuchNote(f'"{name}" cannot be read. {error["message"]}')
