"""Find the lines of templates, by counting in how many notes of a folder each line stands.

A line is a template's from a fixed count on. So one save changes the meaning of only as many other notes as that count,
however large the folder, and the outcome does not depend on the order of the saves. Access goes by folder, so
counting within one keeps denied notes from shaping readable ones.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from indexer.describe import as_note, drafted
from indexer.notes.names import folder_of
from indexer.records import Entry, Record
from indexer.stores.matrix import Ids
from indexer.stores.stores import Stores
from indexer.sync.describing import with_boilerplate
from indexer.sync.parsing import Draft, Parsers
from indexer.text.recurring import Pieces, Spread, pieces_of

_KEPT_LINES = 1_000_000
_SPREADS = list(Spread)


class FolderLines(NamedTuple):
    """The key of every line in a folder, in ascending order, and beside it the note that has it."""

    keys: Ids
    doc_ids: Ids

    @classmethod
    def of(cls, notes: Mapping[int, Sequence[int] | Ids]) -> FolderLines:
        keys = np.concatenate([np.zeros(0, np.int64), *(np.asarray(own, np.int64) for own in notes.values())])
        doc_ids = np.repeat(np.fromiter(notes, np.int64), [len(own) for own in notes.values()])
        order = np.argsort(keys)
        return cls(keys[order], doc_ids[order])

    def after(self, changed: Mapping[int, Sequence[int]]) -> tuple[FolderLines, set[int]]:
        """Return the lines once those notes have these keys, and the other notes in which a line's spread changes."""
        added = FolderLines.of(changed)
        stays = ~np.isin(self.doc_ids, list(changed))
        keys = self.keys[stays]
        places = np.searchsorted(keys, added.keys)
        new = FolderLines(np.insert(keys, places, added.keys), np.insert(self.doc_ids[stays], places, added.doc_ids))
        touched = np.concatenate([self.keys[~stays], added.keys])
        crossed = np.unique(touched[self._levels(touched) != new._levels(touched)])
        ranges = zip(np.searchsorted(new.keys, crossed), np.searchsorted(new.keys, crossed, "right"), strict=True)
        holders = {doc_id for start, end in ranges for doc_id in new.doc_ids[start:end].tolist()}
        return new, holders - changed.keys()

    def _levels(self, keys: Ids) -> Ids:
        """Return for each key how many of the spreads it reaches."""
        counts = np.searchsorted(self.keys, keys, "right") - np.searchsorted(self.keys, keys)
        return np.searchsorted(_SPREADS, counts, "right")

    def spread(self, keys: list[int]) -> dict[int, Spread]:
        """Return the spread of those of the keys that recur."""
        distinct = np.unique(np.array(keys, np.int64))
        levels = self._levels(distinct)
        recurring = zip(distinct[levels > 0].tolist(), levels[levels > 0].tolist(), strict=True)
        return {key: _SPREADS[level - 1] for key, level in recurring}


class Templates:
    """Marks the boilerplate of notes on their way into the stores. Use it under `Stores.changing`."""

    def __init__(self, stores: Stores) -> None:
        self._stores = stores
        self._kept: LRUCache[str, FolderLines] = LRUCache(_KEPT_LINES, _size)
        self._kept_as_of = stores.rebuilds
        self._uncommitted: dict[str, FolderLines] = {}

    def marked(
        self, records: list[Record], drafts: list[Draft], removed: list[Entry], parsers: Parsers
    ) -> Iterator[Record]:
        """Yield the records with their boilerplate, and then those of the other notes whose boilerplate they change."""
        pieces = {record.entry.id: pieces_of(record.note) for record in records if record.note and record.entry.is_note}
        changed: defaultdict[str, dict[int, list[int]]] = defaultdict(dict)
        for entry in [*removed, *(record.entry for record in records if record.document)]:
            if entry.is_note:
                changed[folder_of(entry.path)][entry.id] = pieces[entry.id].keys if entry.id in pieces else []
        for draft in drafts:
            changed[folder_of(draft.entry.path)][draft.entry.id] = draft.line_keys
        self._uncommitted = {}
        affected: set[int] = set()
        for folder, notes in changed.items():
            self._uncommitted[folder], others = self._take(folder).after(notes)
            affected |= others
        spreads = {
            folder: self._uncommitted[folder].spread(list(chain.from_iterable(changed[folder].values())))
            for folder in {folder_of(draft.entry.path) for draft in drafts}
        }
        yield from parsers.finish(drafts, spreads)
        for record in records:
            if record.entry.id in affected:  # Only its stamp has changed.
                affected.remove(record.entry.id)
                yield self._marked_again(record.entry) or record
            else:
                yield self._marked(record, pieces[record.entry.id]) if record.entry.id in pieces else record
        yield from filter(None, (self._marked_again(self._stores.entries[doc_id]) for doc_id in sorted(affected)))

    def committed(self) -> None:
        """Say that the records of the last `marked` are stored."""
        self._kept.update(self._uncommitted)
        self._uncommitted = {}

    def forget(self) -> None:
        """Free the folders' lines. The next change in a folder reads them from the catalogue."""
        self._kept.clear()

    def _take(self, folder: str) -> FolderLines:
        """The folder is forgotten meanwhile, so that after a commit that fails it is read from the catalogue."""
        if self._kept_as_of != self._stores.rebuilds:
            self._kept_as_of = self._stores.rebuilds
            self._kept.clear()
        if folder in self._kept:
            return self._kept.pop(folder)
        stored = self._stores.catalogue.line_keys(folder)
        return FolderLines.of({doc_id: np.frombuffer(packed, np.int64) for doc_id, packed in stored})

    def _marked_again(self, entry: Entry) -> Record | None:
        """Return the new record of a note that has not changed, or None if its boilerplate has not either."""
        before = self._stores.catalogue.document(entry.id)
        note = as_note(entry, before.text)
        record = self._marked(drafted(entry, note), pieces_of(note))
        assert record.document
        is_same = (
            record.document.packed_boilerplate == before.packed_boilerplate
            and record.entry.is_unfilled == entry.is_unfilled
        )
        return None if is_same else record

    def _marked(self, record: Record, pieces: Pieces) -> Record:
        lines = self._uncommitted[folder_of(record.entry.path)]
        return with_boilerplate(record, pieces, lines.spread(pieces.keys))


def _size(lines: FolderLines) -> int:
    return min(len(lines.keys) + 1, _KEPT_LINES)
