"""The entries in memory, by id, by path and by name."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import accumulate

from indexer.links.files import Snapshot
from indexer.links.resolver import Resolver
from indexer.notes.names import name_of
from indexer.records import Entry
from indexer.text.words import label

_MOST_NAME_WORDS = 8


class EntryTable:
    """Every file's entry. Ids are kept dense, as they index arrays."""

    def __init__(self, entries: Iterable[Entry]) -> None:
        self.by_id: list[Entry | None] = []
        self.by_path: dict[str, Entry] = {}
        self._resolver = Resolver()
        self._snapshot: Snapshot | None = None
        self._without_documents: Snapshot | None = None
        self.languages: Counter[int] = Counter()
        self.document_languages: Counter[int] = Counter()
        """The documents' part of `languages`."""
        self.awaiting_text: set[int] = set()
        self.troubled: set[int] = set()
        """The files with a problem."""
        self.documents: dict[int, Entry] = {}
        """Each file that has or awaits a document's text, as it is shown to those who may not read that."""
        self._labelled: dict[str, int | list[int]] = {}
        """Most labels have one file, whose id stands bare, as a list would take 90 bytes more."""
        self._most_words: dict[str, int] = {}
        """No short label that starts with the word has more words than this."""
        for entry in entries:
            self.put(entry)
        self._free = [doc_id for doc_id, entry in enumerate(self.by_id) if entry is None]

    def __getitem__(self, doc_id: int) -> Entry:
        if (entry := self.by_id[doc_id]) is None:
            raise KeyError(doc_id)
        return entry

    def get(self, doc_id: int) -> Entry | None:
        return self.by_id[doc_id] if doc_id < len(self.by_id) else None

    def unused_ids(self) -> Iterator[int]:
        """Ids for new files. They stay unused until such a file is put."""
        self._free = sorted({doc_id for doc_id in self._free if self.by_id[doc_id] is None})
        yield from list(self._free)
        yield from range(len(self.by_id), 2**31)

    def labelled(self, text: str) -> list[Entry]:
        """Return the files with this name, title or alias, whatever its case, accents and punctuation."""
        return [self[doc_id] for doc_id in self._ids_labelled(label(text))]

    def _ids_labelled(self, name: str) -> list[int]:
        doc_ids = self._labelled.get(name, [])
        return [doc_ids] if isinstance(doc_ids, int) else doc_ids

    def labels_among(self, words: list[str]) -> set[str]:
        """Return the short runs of the words, given in the form of `label`, that are a file's name, title or alias."""
        runs = set(words)
        for start, word in enumerate(words):
            if word in self._most_words:
                runs.update(accumulate(words[start : start + self._most_words[word]], "{} {}".format))
        return self._labelled.keys() & runs

    def snapshot(self) -> Snapshot:
        """Return the files as they are. Later changes leave that alone, as the first of them works on a copy."""
        if self._snapshot is None:
            self._snapshot = Snapshot(self.by_id, self.by_path, self._resolver)
        return self._snapshot

    def _leave_snapshot_alone(self) -> None:
        if self._snapshot:
            self.by_id = self.by_id.copy()
            self.by_path = self.by_path.copy()
            self._resolver = self._resolver.copy()
            self._snapshot = self._without_documents = None

    def without_documents(self) -> Snapshot:
        """Return a snapshot in which no document has been opened."""
        if self._without_documents is None:
            by_id = self.by_id.copy()
            by_path = self.by_path.copy()
            for doc_id, unread in self.documents.items():
                by_id[doc_id] = by_path[unread.path] = unread
            self._without_documents = Snapshot(by_id, by_path, self.snapshot().resolver)
        return self._without_documents

    def copy(self) -> EntryTable:
        """Return a table that can be changed apart from this one."""
        other = EntryTable([])
        other.by_id = self.by_id.copy()
        other.by_path = self.by_path.copy()
        other._resolver = self._resolver.copy()
        other.languages = self.languages.copy()
        other.awaiting_text = self.awaiting_text.copy()
        other.troubled = self.troubled.copy()
        other.documents = self.documents.copy()
        other.document_languages = self.document_languages.copy()
        other._labelled = {name: copy(doc_ids) for name, doc_ids in self._labelled.items()}
        other._most_words = self._most_words.copy()
        return other

    def put(self, entry: Entry) -> None:
        self._leave_snapshot_alone()
        self.by_id += [None] * (entry.id + 1 - len(self.by_id))
        if old := self.by_id[entry.id]:
            self._forget(old)
        self.by_id[entry.id] = self.by_path[entry.path] = entry
        self._resolver.add(entry.path, entry.link_names)
        self.languages[entry.language] += 1
        if entry.has_document_text:
            self.documents[entry.id] = entry.unread()
            self.document_languages[entry.language] += 1
        if entry.awaits_text:
            self.awaiting_text.add(entry.id)
        if entry.problem:
            self.troubled.add(entry.id)
        for name in _labels(entry):
            doc_ids = self._ids_labelled(name)
            doc_ids.append(entry.id)
            self._labelled[name] = doc_ids if len(doc_ids) > 1 else entry.id
            words = name.split()
            if 1 < len(words) <= _MOST_NAME_WORDS:
                self._most_words[words[0]] = max(len(words), self._most_words.get(words[0], 0))

    def remove(self, doc_id: int) -> None:
        entry = self[doc_id]
        self._leave_snapshot_alone()
        self._forget(entry)
        del self.by_path[entry.path]
        self.by_id[doc_id] = None
        self._free.append(doc_id)

    def _forget(self, entry: Entry) -> None:
        self._resolver.remove(entry.path, entry.link_names)
        self.languages[entry.language] -= 1
        if self.documents.pop(entry.id, None):
            self.document_languages[entry.language] -= 1
        self.awaiting_text.discard(entry.id)
        self.troubled.discard(entry.id)
        for name in _labels(entry):
            doc_ids = self._ids_labelled(name)
            doc_ids.remove(entry.id)
            if not doc_ids:
                del self._labelled[name]


def _labels(entry: Entry) -> set[str]:
    return {label(name) for name in {name_of(entry.path), entry.title, *entry.aliases}}
