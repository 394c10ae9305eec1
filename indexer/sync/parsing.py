"""When many notes are due, child processes parse them on all cores, ahead of the sync.

A batch takes two exchanges. The children parse it and name its lines. The sync counts those in their folders, and says
which recur. The children then mark the boilerplate, and send the finished records.
"""

from __future__ import annotations

import gc
import json
import logging
import pickle
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self, TypeVar

from indexer.apps.known import pack_dialect, unpack_dialect
from indexer.base.child import Child, ChildError, Message, serve
from indexer.base.threads import core_count
from indexer.describe import as_note, drafted, finished
from indexer.formats.table import NOTE
from indexer.notes.decode import revision_of
from indexer.notes.dialect import Dialect
from indexer.notes.names import folder_of, name_of
from indexer.records import Entry, Fields, Record, StoredLink, StoredProperty, StoredTask
from indexer.stores.word_fields import field_texts
from indexer.sync.describing import decoded, described, marked, read_file, with_boilerplate
from indexer.text.recurring import Pieces, Spread, pieces_of

log = logging.getLogger(__name__)

WORTH_CHILDREN = 3_000_000
"""So much work, in bytes of notes, pays for the start of the children."""
_BYTES_FOR_A_NOTE = 1500
"""A note costs as much as this, whatever its length."""
_REQUESTS_PER_COLLECTION = 20
_MOST_CHILDREN = 6
"""The sync could not store what more of them would parse."""

First = TypeVar("First")
Second = TypeVar("Second")
Result = TypeVar("Result")
_Parsed = tuple[Record, Pieces]


class DueNote(NamedTuple):
    path: str
    location: str
    """A `Path` would take four times the memory, for every note of a first sync."""
    size: int


class Draft(NamedTuple):
    """A note that a child has parsed, and holds until its boilerplate is known."""

    entry: Entry
    data: bytes
    line_keys: list[int]


class _Offer(NamedTuple):
    child: Child
    revision: str
    line_keys: list[int]


class _Finished(NamedTuple):
    """A record as a child sends it. Its rows are plain tuples without their source, which pickle far faster."""

    record: Record
    links: list[tuple[Any, ...]]
    tasks: list[tuple[Any, ...]]
    properties: list[tuple[Any, ...]]

    @classmethod
    def of(cls, record: Record) -> _Finished:
        assert isinstance(record.fields, Fields)
        fields = field_texts(record.entry, record.fields)
        return cls(
            replace(record, note=None, fields=fields, links=[], tasks=[], properties=[]),
            [link[1:] for link in record.links],
            [task[1:] for task in record.tasks],
            [row[1:] for row in record.properties],
        )

    def of_file(self, entry: Entry) -> Record:
        """Return the record with the id and the stamp that the sync has for its file."""
        return replace(
            self.record,
            entry=replace(self.record.entry, id=entry.id, stamp=entry.stamp),
            links=[StoredLink(entry.id, *row) for row in self.links],
            tasks=[StoredTask(entry.id, *row) for row in self.tasks],
            properties=[StoredProperty(entry.id, *row) for row in self.properties],
        )


class Parsers:
    """A child's work is used only if it is of the very bytes that the sync has read.

    So a child that fails, or meets a changing file, costs time and nothing else.
    For each batch in turn, call `draft` for any of its notes, and then `finish`.
    """

    def __init__(self, batches: Sequence[Sequence[DueNote]], dialect: Dialect, stopping: threading.Event) -> None:
        self._dialect = dialect
        self._stopping = stopping
        self._unsent = deque(batches)
        self._children: list[Child] = []
        self._offers: dict[str, _Offer] | None = None
        """What the children have parsed of the present batch, by path."""
        work = sum(note.size + _BYTES_FOR_A_NOTE for batch in batches for note in batch)
        if work >= WORTH_CHILDREN and core_count() > 1:
            with suppress(OSError):
                for _ in range(min(core_count(), _MOST_CHILDREN)):
                    self._children.append(Child(__name__, {"dialect": pack_dialect(dialect)}))
        # They stay one batch ahead, and so have work while the sync commits.
        self._ask_to_parse()
        self._ask_to_parse()

    def draft(self, entry: Entry, data: bytes) -> Draft | None:
        """Return the note as a draft, if a child has parsed that revision."""
        offer = self._present_offers().get(entry.path)
        if offer and (offer.revision, self._dialect) == (entry.revision, entry.dialect):
            return Draft(entry, data, offer.line_keys)
        return None

    def finish(self, drafts: Sequence[Draft], spreads: Mapping[str, dict[int, Spread]]) -> Iterator[Record]:
        """Yield the record of each draft. `spreads` has the recurring lines of each of their folders."""
        offers = self._present_offers()
        recurring = {folder: list(spread.items()) for folder, spread in spreads.items()}
        for child in self._children:
            own = [draft.entry.path for draft in drafts if offers[draft.entry.path].child is child]
            child.send({"finish": own, "recurring": recurring})
        self._ask_to_parse()
        self._offers = self._receive_offers()
        left = {draft.entry.path: draft for draft in drafts}
        for _, reply in self._replies():
            for sent in map(_Finished._make, reply):
                yield sent.of_file(left.pop(sent.record.entry.path).entry)
        for path, draft in left.items():
            record = described(draft.entry, draft.data)
            spread = spreads[folder_of(path)]
            yield with_boilerplate(record, pieces_of(record.note), spread) if record.note else record

    def _ask_to_parse(self) -> None:
        # Dealt out in the order of size, every child gets about as much.
        notes = sorted(self._unsent.popleft(), key=lambda note: note.size) if self._unsent else []
        for number, child in enumerate(self._children):
            child.send({"parse": {note.path: note.location for note in notes[number :: len(self._children)]}})

    def _present_offers(self) -> dict[str, _Offer]:
        if self._offers is None:
            self._offers = self._receive_offers()
        return self._offers

    def _receive_offers(self) -> dict[str, _Offer]:
        return {path: _Offer(child, *parsed) for child, reply in self._replies() for path, parsed in reply.items()}

    def _replies(self) -> Iterator[tuple[Child, Any]]:
        """Yield each child's next reply. If one fails, all are ended."""
        try:
            for child in self._children:
                yield child, pickle.loads(child.receive_bytes(self._stopping))
        except ChildError as error:
            if not self._stopping.is_set():
                log.warning("The notes are parsed on one core, as a child process %s", error)
            self.close()

    def close(self) -> None:
        while self._children:
            self._children.pop().close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _answer(job: Message, send: Callable[[Message | bytes], None]) -> None:
    """The child's main loop.

    Each step is taken for all notes of a batch before the next, as its code then stays in the processor's caches.
    """
    dialect = unpack_dialect(*job["dialect"])
    batches: deque[dict[str, _Parsed]] = deque()
    gc.disable()  # It would walk the notes that are held, over and over.
    for number, line in enumerate(sys.stdin.buffer, 1):
        request = json.loads(line)
        if "parse" in request:
            batch = _parsed(request["parse"], dialect)
            batches.append(batch)
            send(pickle.dumps({path: (record.entry.revision, pieces.keys) for path, (record, pieces) in batch.items()}))
        else:
            batch = batches.popleft()
            send(pickle.dumps(_finished([batch[path] for path in request["finish"]], request["recurring"])))
        if number % _REQUESTS_PER_COLLECTION == 0:
            gc.collect(0)


def _parsed(locations: dict[str, str], dialect: Dialect) -> dict[str, _Parsed]:
    files = _for_each(partial(_read, dialect), locations.items())
    texts = _for_each(decoded, filter(None, files))
    notes = _for_each(lambda entry, text: (entry, as_note(entry, text)), texts)
    records = _for_each(drafted, notes)
    return {record.entry.path: (record, pieces_of(record.note)) for record in records if record.note}


def _read(dialect: Dialect, path: str, location: str) -> tuple[Entry, bytes] | None:
    data, stamp = read_file(Path(location))
    if data is None:
        return None
    return Entry(0, path, NOTE.kind, stamp, name_of(path), revision_of(data), dialect=dialect), data


def _finished(notes: list[_Parsed], recurring: dict[str, list[tuple[int, int]]]) -> list[tuple[Any, ...]]:
    spreads = {folder: {key: Spread(count) for key, count in pairs} for folder, pairs in recurring.items()}
    drafts = [marked(record, pieces, spreads[folder_of(record.entry.path)]) for record, pieces in notes]
    return [tuple(_Finished.of(record)) for record in _for_each(finished, drafts)]


def _for_each(step: Callable[[First, Second], Result], notes: Iterable[tuple[First, Second]]) -> list[Result]:
    """A note for which the step fails, even by a panic of the parser, is left to the sync, which reports it."""
    results = []
    for arguments in notes:
        with suppress(BaseException):
            results.append(step(*arguments))
    return results


if __name__ == "__main__":
    serve(_answer)
