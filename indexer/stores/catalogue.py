"""Every file's entry, text, links and tasks, in SQLite."""

from __future__ import annotations

import json
import secrets
import sqlite3
import threading
from collections.abc import Collection, Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import Any

from indexer.apps.known import pack_dialect, unpack_dialect
from indexer.base.errors import Damaged, Store
from indexer.base.files import Stamp
from indexer.base.problems import ProblemKind
from indexer.links.resolver import link_name
from indexer.notes.dated_parts import DatedPart
from indexer.notes.links import IMPLIED_STYLES
from indexer.notes.names import folder_of
from indexer.records import Document, Entry, Record, StoredLink, StoredTask
from indexer.stores.errors import translated

FORMAT = 31
"""Raise it with any change to what is stored or to how notes are parsed, chunked or cut into words."""

_SCHEMA = """
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
CREATE TABLE entries (id INTEGER PRIMARY KEY, entry TEXT, chunk_keys BLOB, task_keys BLOB);
CREATE TABLE documents (id INTEGER PRIMARY KEY, text TEXT, simple TEXT, spans, headings, properties, pages, layout,
    boilerplate);
CREATE TABLE links (id INTEGER, target TEXT, style TEXT, embed, line, start, part TEXT, label TEXT, name TEXT);
CREATE TABLE tasks (id INTEGER, number, line, text TEXT, status TEXT, due TEXT, scheduled TEXT, start TEXT,
    done_on TEXT, priority TEXT, tags TEXT, is_finished, recurs TEXT);
CREATE TABLE properties (id INTEGER, key TEXT, name TEXT, value TEXT, inline, PRIMARY KEY (key, id)) WITHOUT ROWID;
CREATE TABLE lines (id INTEGER PRIMARY KEY, folder TEXT, recurring_keys BLOB, keys BLOB);
CREATE INDEX lines_in ON lines (folder);
CREATE INDEX links_from ON links (id, label);
CREATE INDEX links_to ON links (name);
CREATE INDEX tasks_of ON tasks (id);
CREATE INDEX properties_of ON properties (id);
"""
_ALL_LINKS = "SELECT id, target, style, embed, line, start, part, label FROM links"
_LINKS = f"{_ALL_LINKS} WHERE target != ''"
_WRITTEN_LINKS = f"{_LINKS} AND style NOT IN {IMPLIED_STYLES}"
# The stored order, which must not follow that of the classes' fields.
_ENTRY_FIELDS = (
    *("path", "kind", "stamp", "title", "revision", "aliases", "tags", "facets"),
    *("stated_day", "dialect", "language", "origin", "awaits_text", "text_fingerprint", "problem", "problem_kinds"),
    *("referable_blocks", "nearly_linked", "stated_length", "dated_parts", "time_of_day"),
    *("is_unfilled", "numeric_date", "date_order"),
    "has_listed_suffix",
)
_DOCUMENT_FIELDS = (
    "text",
    "simple",
    "packed_spans",
    "packed_headings",
    "packed_properties",
    "packed_pages",
    "packed_layout",
    "packed_boilerplate",
)
_entry_values = attrgetter(*_ENTRY_FIELDS)
_document_values = attrgetter(*_DOCUMENT_FIELDS)


class Catalogue:
    def __init__(self, file: Path) -> None:
        self._lock = threading.Lock()
        with translated(Store.CATALOGUE):
            self._database = sqlite3.connect(file, check_same_thread=False)
        try:
            self._prepare()
        except BaseException:
            self._database.close()
            raise

    def _prepare(self) -> None:
        # A commit lost in a power cut costs nothing: the next sync sees the notes again.
        for setting in ("locking_mode = EXCLUSIVE", "journal_mode = WAL", "synchronous = NORMAL"):
            self._rows(f"PRAGMA {setting}")
        self._rows("PRAGMA journal_size_limit = 8000000")
        version = self._rows("PRAGMA user_version")[0][0]
        if not version:
            with translated(Store.CATALOGUE):
                facts = f"INSERT INTO facts VALUES ('generation', '0'), ('identity', '\"{secrets.token_hex(8)}\"');"
                self._database.executescript(f"BEGIN; {_SCHEMA} {facts} PRAGMA user_version = {FORMAT}; COMMIT;")
        elif version != FORMAT:
            raise Damaged(Store.CATALOGUE, f"format {version}", certain=True)

    def _rows(self, statement: str, *values: object) -> list[Any]:
        with self._lock, translated(Store.CATALOGUE):
            return self._database.execute(statement, values).fetchall()

    def fact(self, name: str) -> Any:
        rows = self._rows("SELECT value FROM facts WHERE name = ?", name)
        with translated(Store.CATALOGUE):
            return json.loads(rows[0][0]) if rows else None

    def remember(self, name: str, value: object) -> None:
        """Store a fact. Nothing is written if it is already known, so that a start needs no free space."""
        if self.fact(name) != value:
            with self._lock, translated(Store.CATALOGUE), self._database as database:
                database.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))

    def entries(self) -> list[Entry]:
        with self._lock, translated(Store.CATALOGUE):
            return [_entry(*row) for row in self._database.execute("SELECT * FROM entries")]

    def document(self, doc_id: int) -> Document:
        rows = self._rows("SELECT * FROM documents WHERE id = ?", doc_id)
        return Document(**dict(zip(_DOCUMENT_FIELDS, rows[0][1:], strict=True))) if rows else Document()

    def links_from(self, doc_id: int, limit: int = -1, *, implied: bool = True) -> list[StoredLink]:
        links = _LINKS if implied else _WRITTEN_LINKS
        return list(map(StoredLink._make, self._rows(f"{links} AND id = ? LIMIT ?", doc_id, limit)))

    def links_saying(self, letters: str, sources: list[int], most: int) -> list[StoredLink]:
        """Return the first links whose label holds the letters, in the order of `sources` and then of place."""
        statement = (
            "SELECT links.id, target, style, embed, line, start, part, label "
            "FROM json_each(?) AS source CROSS JOIN links ON links.id = source.value "
            "WHERE target != '' AND instr(label, ?) ORDER BY source.key, start LIMIT ?"
        )
        return list(map(StoredLink._make, self._rows(statement, json.dumps(sources), letters, most)))

    def links_named(self, names: Collection[str]) -> list[StoredLink]:
        statement = f"{_LINKS} AND name IN (SELECT value FROM json_each(?))"
        return list(map(StoredLink._make, self._rows(statement, json.dumps(list(names)))))

    def links(self) -> list[StoredLink]:
        return list(map(StoredLink._make, self._rows(_ALL_LINKS)))

    def links_other_than(self, names: Collection[str]) -> list[StoredLink]:
        is_a_name = "lower(target) IN (name, name || '.md') AND name IN (SELECT value FROM json_each(?))"
        statement = f"{_ALL_LINKS} WHERE part != '' OR NOT ({is_a_name})"
        return list(map(StoredLink._make, self._rows(statement, json.dumps(list(names)))))

    def column(self, key: str, *, inline: bool) -> list[tuple[int, str]]:
        """List each note with the property of that folded name, and its value as JSON."""
        return self._rows("SELECT id, value FROM properties WHERE key = ? AND inline <= ?", key, inline)

    def property_names(self) -> list[tuple[str, str]]:
        """List each name as it is spelled, with the notes that have it as a JSON list."""
        return self._rows("SELECT name, json_group_array(id) FROM properties GROUP BY key, name")

    def texts(self, doc_ids: Sequence[int]) -> list[tuple[int, bytes]]:
        """Return the files' texts, in UTF-8 as they are stored."""
        wanted = "SELECT id, CAST(text AS BLOB) FROM documents WHERE id IN (SELECT value FROM json_each(?))"
        return self._rows(wanted, json.dumps(doc_ids))

    def line_keys(self, folder: str) -> list[tuple[int, bytes]]:
        """List each note that lies directly in the folder, with the keys of its lines."""
        return self._rows("SELECT id, keys FROM lines WHERE folder = ?", _stored_name(folder))

    def recurring_keys(self) -> list[tuple[int, bytes]]:
        """List each note that has lines of a template, with their keys."""
        return self._rows("SELECT id, recurring_keys FROM lines WHERE length(recurring_keys)")

    def tasks(self) -> list[StoredTask]:
        return list(map(StoredTask._make, self._rows("SELECT * FROM tasks")))

    def commit(self, records: Sequence[Record], removed: Iterable[int], generation: int) -> None:
        whole = [record for record in records if record.document]
        cleared = [(doc_id,) for doc_id in (*removed, *(record.entry.id for record in whole))]
        with self._lock, translated(Store.CATALOGUE), self._database as database:
            for table in ("entries", "documents", "links", "tasks", "properties", "lines"):
                database.executemany(f"DELETE FROM {table} WHERE id = ?", cleared)
            database.executemany(
                "REPLACE INTO entries VALUES (?, ?, ?, ?)",
                (_entry_row(record.entry) for record in records),
            )
            database.executemany(
                "INSERT INTO documents VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((record.entry.id, *_document_values(record.document)) for record in whole if record.entry.has_text),
            )
            database.executemany(
                "INSERT INTO links VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
                ((*link, link_name(link.target)) for record in whole for link in record.links),
            )
            database.executemany(
                "INSERT INTO tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                (task for record in whole for task in record.tasks),
            )
            database.executemany(
                "INSERT INTO properties VALUES (?, ?, ?, ?, ?)", (row for record in whole for row in record.properties)
            )
            database.executemany(
                "INSERT INTO lines VALUES (?, ?, ?, ?)", (_lines_row(record) for record in whole if record.line_keys)
            )
            database.execute("REPLACE INTO facts VALUES ('generation', ?)", (str(generation),))

    def check(self) -> None:
        """Read every page, and raise Damaged if one is wrong."""
        if (verdict := self._rows("PRAGMA quick_check(1)")[0][0]) != "ok":
            raise Damaged(Store.CATALOGUE, verdict, certain=True)

    def close(self) -> None:
        with self._lock:
            self._database.close()


def _stored_name(folder: str) -> str:
    """SQLite takes only valid Unicode, which a folder's name need not be."""
    return ascii(folder)


def _lines_row(record: Record) -> tuple[int, str, bytes, bytes]:
    return record.entry.id, _stored_name(folder_of(record.entry.path)), record.recurring_keys, record.line_keys


def _entry_row(entry: Entry) -> tuple[int, str, bytes, bytes]:
    packed = json.dumps(_entry_values(entry), default=pack_dialect)
    return entry.id, packed, entry.chunk_keys, entry.task_keys


def _entry(doc_id: int, packed: str, chunk_keys: bytes, task_keys: bytes) -> Entry:
    values = dict(zip(_ENTRY_FIELDS, json.loads(packed), strict=True))
    values |= {"stamp": Stamp(*values["stamp"]), "aliases": tuple(values["aliases"]), "tags": tuple(values["tags"])}
    values["referable_blocks"] = tuple(values["referable_blocks"])
    values["nearly_linked"] = tuple(values["nearly_linked"])
    values["dated_parts"] = tuple(map(DatedPart._make, values["dated_parts"]))
    values["dialect"] = unpack_dialect(*values["dialect"])
    values["problem_kinds"] = ProblemKind(values["problem_kinds"])
    return Entry(id=doc_id, chunk_keys=chunk_keys, task_keys=task_keys, **values)
