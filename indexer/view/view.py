"""The part of an index that one reader may see. Nothing outside it is found, counted or linked to."""

from __future__ import annotations

import json
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from cachetools import LRUCache
from numpy.typing import NDArray

from indexer.apps.settings import AppSettings
from indexer.filters import Filters, as_prefix
from indexer.formats.table import DOCUMENT_TEXT
from indexer.links.files import Files, Snapshot
from indexer.links.graph import LinkGraph
from indexer.notes.lines import blank
from indexer.notes.names import fold
from indexer.notes.values import Value as PropertyValue
from indexer.records import Document, Entry, StoredLink, by_path
from indexer.stores.allowed import Allowed
from indexer.stores.entries import EntryTable
from indexer.stores.stores import Stores
from indexer.text.query import Term
from indexer.text.vocabulary import commonest_terms
from indexer.view.columns import Column, Verdicts, nested_column
from indexer.view.model import Model
from indexer.view.tasks import TaskList
from indexer.view.vectors import VectorView
from indexer.view.words import WordView

Value = TypeVar("Value")
Readable = Callable[[str], bool]
"""It tells whether a path may be read. A folder's path ends in a slash. See also DOCUMENT_TEXT."""
_REMEMBERED = 24
_VOCABULARY_CHARS = 20_000
_KEPT_DOCUMENTS = 128


def everything(path: str) -> bool:
    return True


class View:
    """A view can be used only while it is open. Readers with equal rights share it until a file changes."""

    def __init__(
        self,
        stores: Stores,
        readable: Readable,
        settings: AppSettings,
        verdicts: Verdicts,
        flags: NDArray[np.bool_] | None = None,
        aside: frozenset[int] | None = None,
        whole: View | None = None,
    ) -> None:
        self._all = stores
        self.readable = readable
        self.settings = settings
        self._verdicts = verdicts
        self._narrowed = flags
        self._aside = aside
        self.version = stores.version
        self._whole = whole
        self._remembered: LRUCache[Hashable, tuple[int, Any]] = LRUCache(_REMEMBERED)
        self._remembering = threading.Lock()

    @property
    def _stores(self) -> Stores:
        if not self._all.lock.held or self.version != self._all.version:
            raise RuntimeError("This view has been closed; ask for another.")
        return self._all

    @cached_property
    def _flags(self) -> NDArray[np.bool_]:
        if self._narrowed is not None:
            return self._narrowed
        entries = self._stores.entries.by_id
        readable = self.readable
        return np.fromiter((entry is not None and readable(entry.path) for entry in entries), np.bool_, len(entries))

    @cached_property
    def _hides_documents(self) -> bool:
        """Whether there are documents, and the reader is to see them as files that have no text."""
        return bool(self._stores.entries.documents) and not self.readable(DOCUMENT_TEXT)

    @cached_property
    def _text_flags(self) -> NDArray[np.bool_]:
        """This flags the files whose text, words and vectors are in view."""
        if not self._hides_documents:
            return self._flags
        return self._flags & ~self._flagged(self._stores.entries.documents)

    @property
    def _table(self) -> EntryTable | Snapshot:
        entries = self._stores.entries
        return entries.without_documents() if self._hides_documents else entries

    def _has_text_of(self, doc_id: int) -> bool:
        return bool(self._text_flags[doc_id])

    def remember(self, key: Hashable, make: Callable[[], Value], *, vectors: bool = False) -> Value:
        """Work something out once for this view; with `vectors`, again whenever they have changed."""
        version = self._stores.vector_version if vectors else 0
        with self._remembering:
            found = self._remembered.get(key)
        if found is None or found[0] != version:
            found = (version, make())
            with self._remembering:
                self._remembered[key] = found
        value: Value = found[1]
        return value

    def where(self, filters: Filters) -> View:
        return self if filters == Filters() else self.remember(filters, lambda: self._passing(filters))

    def _passing(self, filters: Filters) -> View:
        entries = self.entries
        tests = filters.tests()
        for test in tests:
            entries = list(filter(test, entries))
        flags = self._flagged(entry.id for entry in entries) if tests else self._flags.copy()
        for condition in filters.conditions:
            flags &= self.values(condition.name).passing(condition)
        for text in filters.without:
            flags[self.words.holding(text)] = False
        return self._narrow(flags, self._still_set_aside(filters))

    def _still_set_aside(self, filters: Filters) -> frozenset[int]:
        """A file that is set aside counts like any other if the filters ask for its place."""
        sets_aside = self.settings.sets_aside
        if not self.set_aside or any(sets_aside(part) or sets_aside(f"{part}/") for part in filters.in_path):
            return frozenset()
        named = tuple(folder for folder in filters.scope if sets_aside(as_prefix(folder)))
        if not named:
            return self.set_aside
        is_named = Filters(named).place_test()
        return frozenset(doc_id for doc_id in self.set_aside if not is_named(self[doc_id].path))

    def _narrow(self, flags: NDArray[np.bool_], aside: frozenset[int]) -> View:
        whole = self._whole or self
        return View(self._stores, self.readable, self.settings, self._verdicts, flags & self._flags, aside, whole)

    def _flagged(self, doc_ids: Iterable[int]) -> NDArray[np.bool_]:
        flags = np.zeros_like(self._flags)
        flags[list(doc_ids)] = True
        return flags

    def only(self, doc_ids: Iterable[int]) -> View:
        return self._narrow(self._flagged(doc_ids), self.set_aside)

    def without(self, doc_ids: Iterable[int]) -> View:
        return self._narrow(~self._flagged(doc_ids), self.set_aside)

    @cached_property
    def set_aside(self) -> frozenset[int]:
        """The app's excluded files and templates; but not, after `where`, those whose folder the scope names."""
        if self._aside is not None:
            return frozenset(filter(self.has, self._aside))
        if not self.settings.sets_any_aside:
            return frozenset()
        return frozenset(entry.id for entry in self.entries if self.settings.sets_aside(entry.path))

    @cached_property
    def in_use(self) -> View:
        """This view without the files that are set aside."""
        return self._narrow(~self._flagged(self.set_aside), frozenset())

    def has(self, doc_id: int) -> bool:
        return 0 <= doc_id < len(self._flags) and bool(self._flags[doc_id])

    @property
    def words(self) -> WordView:
        return WordView(self._stores.words, self._allowed)

    @cached_property
    def _allowed(self) -> Allowed:
        flags = self._text_flags
        return self._whole.words.allowing(flags) if self._whole else Allowed(flags, self._stores.entries)

    @property
    def model(self) -> Model | None:
        """The model, which like `vectors` is None until it is loaded."""
        return Model.of(self._stores)

    @property
    def vectors(self) -> VectorView | None:
        index = self._stores.vectors
        model = self.model
        if index is None or model is None:
            return None
        flags = self._text_flags
        return self.remember("vectors", lambda: VectorView(index, flags, model, self.meaningless), vectors=True)

    @cached_property
    def unfilled(self) -> list[int]:
        """The readable notes that are nothing but their template, whatever the filters."""
        return self._whole.unfilled if self._whole else [entry.id for entry in self.entries if entry.is_unfilled]

    @cached_property
    def meaningless(self) -> NDArray[np.bool_]:
        """This flags the unfilled notes that are named by a date. Any other has the meaning of its title."""
        if self._whole:
            return self._whole.meaningless
        return self._flagged(doc_id for doc_id in self.unfilled if self[doc_id].is_named_by_date)

    @cached_property
    def count(self) -> int:
        """The number of notes and attachments."""
        return int(self._flags.sum())

    @cached_property
    def chunks(self) -> int:
        return sum(entry.chunks for entry in self.entries)

    @cached_property
    def with_text(self) -> frozenset[int]:
        return frozenset(entry.id for entry in self.entries if entry.has_text)

    @property
    def lacking_vectors(self) -> frozenset[int]:
        return vectors.incomplete if (vectors := self.vectors) else self.with_text

    @cached_property
    def awaiting_text(self) -> int:
        return len(list(filter(self._has_text_of, self._stores.entries.awaiting_text)))

    @cached_property
    def troubled(self) -> list[Entry]:
        """The files with a problem, in the order of their paths."""
        entries = self._stores.entries
        return sorted((entries[doc_id] for doc_id in entries.troubled if self._has_text_of(doc_id)), key=by_path)

    @cached_property
    def entries(self) -> list[Entry]:
        """The notes and attachments, in no set order."""
        return list(filter(None, compress(self._table.by_id, self._flags.tolist())))

    @cached_property
    def notes(self) -> list[Entry]:
        """The notes, in the order of their paths."""
        if self._whole:
            flags = self._flags.tolist()
            return [note for note in self._whole.notes if flags[note.id]]
        return sorted((entry for entry in self.entries if entry.is_note), key=by_path)

    @cached_property
    def folders(self) -> list[str]:
        """The readable folders below the root, whatever the filters, and empty ones too."""
        return sorted((folder for folder in self._stores.folders if folder and self.readable(f"{folder}/")), key=fold)

    def __getitem__(self, doc_id: int) -> Entry:
        entry = self._table.by_id[doc_id]
        if entry is None or not self._flags[doc_id]:
            raise KeyError(doc_id)
        return entry

    def _checked(self, doc_ids: list[int]) -> list[int]:
        if not self._flags[doc_ids].all():
            raise KeyError("A file is outside the view.")
        return doc_ids

    def in_path_order(self, doc_ids: list[int]) -> list[int]:
        entries = self._stores.entries
        return sorted(self._checked(doc_ids), key=lambda doc_id: entries[doc_id].path)

    def get(self, path: str) -> Entry | None:
        entry = self._table.by_path.get(path)
        return entry if entry and self._flags[entry.id] else None

    def at(self, paths: Iterable[str]) -> Iterator[Entry]:
        """Yield the files at those paths that are in view. For many, this is quicker than `get`."""
        flags = self._flags
        return (entry for entry in map(self._table.by_path.get, paths) if entry and flags[entry.id])

    def labelled(self, text: str) -> list[Entry]:
        """Return the files with this name, title or alias."""
        found = self._stores.entries.labelled(text)
        return sorted((self[entry.id] for entry in found if self._flags[entry.id]), key=by_path)

    def named_by(self, words: list[str]) -> dict[str, list[Entry]]:
        """Return the files by each run of the words that is their name, title or alias, in the form of `label`."""
        return {name: files for name in self._stores.entries.labels_among(words) if (files := self.labelled(name))}

    @cached_property
    def graph(self) -> LinkGraph:
        """The links between the files in this view."""
        entries = self._stores.entries
        files = Files(entries.without_documents() if self._hides_documents else entries.snapshot(), self._flags.item)
        return LinkGraph(files, lambda: self._stores.catalogue, self.settings, self.readable)

    def copy_of_graph(self) -> LinkGraph:
        """Return all the links as a graph that outlasts the view. Readers share it, and what it has worked out."""
        return self.remember("graph", self.graph.copy)

    def document(self, entry: Entry) -> Document:
        entry = self[entry.id]
        if not self._has_text_of(entry.id):
            return Document()
        return self._kept_document(entry.id) if entry.is_short else self._stores.catalogue.document(entry.id)

    @cached_property
    def _kept_document(self) -> Callable[[int], Document]:
        """This fetches a document by its id. The latest are kept, with all that has been worked out for them."""
        if self._whole:
            return self._whole._kept_document  # noqa: SLF001
        return lru_cache(_KEPT_DOCUMENTS)(self._stores.catalogue.document)

    def texts(self, doc_ids: Iterable[int]) -> dict[int, bytes]:
        """Return those files' texts in UTF-8, which is quicker than their documents."""
        return dict(self._stores.catalogue.texts(list(filter(self._text_flags.item, doc_ids))))

    def column(self, name: str, *, inline: bool = True) -> dict[int, str]:
        """Return a property's value as JSON, by the notes' ids. With `inline`, `key:: value` counts."""
        key = fold(name).strip()
        catalogue = self._stores.catalogue

        def read() -> dict[int, str]:
            flags = self._flags.tolist()
            return {doc_id: packed for doc_id, packed in catalogue.column(key, inline=inline) if flags[doc_id]}

        return self.remember(("column", key, inline), read)

    def values(self, name: str) -> Column:
        """Return a property's values in all the notes that the reader may see, whatever the filters.

        In a note that has no property of that very name, `meta.status` is the `status` within `meta`.
        """
        whole = self._whole or self
        size = len(self._flags)
        outer, _, inner = fold(name).strip().partition(".")

        def column() -> Column:
            nested = nested_column(whole.column(outer), inner) if inner else {}
            return Column(nested | whole.column(name), size, self._verdicts)

        return whole.remember(("values", fold(name)), column)

    def counted(self, name: str) -> Iterator[tuple[PropertyValue, int]]:
        """Give each value of a property, with the number of notes in this view that have it, from a copy."""
        return self.values(name).counted(self._flags)

    def property_names(self) -> Counter[str]:
        """Count the notes that have each property, by its spelling."""
        rows = self._stores.catalogue.property_names()
        return +Counter({name: int(self._flags[json.loads(doc_ids)].sum()) for name, doc_ids in rows})

    def vocabulary(self, entry: Entry) -> list[tuple[Term, float]]:
        """Return the commonest words of a file's start. Each has its count, and the share of files that hold it."""
        document = self.document(entry)
        boilerplate = [span for span in document.boilerplate.spans if span[0] < _VOCABULARY_CHARS]
        simple = f"{entry.title.lower()} {blank(document.simple[:_VOCABULARY_CHARS], boilerplate)}"[:_VOCABULARY_CHARS]
        terms = commonest_terms(simple)
        return list(zip(terms, self.words.frequencies(term.stem for term in terms), strict=True))

    @cached_property
    def template_keys(self) -> bytes:
        """The keys of the lines that a template put into the notes in view."""
        flags = self._flags.tolist()
        return b"".join({keys for doc_id, keys in self._stores.catalogue.recurring_keys() if flags[doc_id]})

    def links_saying(self, letters: str, sources: list[int], most: int) -> list[StoredLink]:
        """Return the first links of those notes whose label holds the letters, in the order of path and place."""
        catalogue = self._stores.catalogue
        links = catalogue.links_saying(letters, self._checked(sources), most + 1)
        if len(links) > most:  # Only then does it pay to sort all the sources.
            return catalogue.links_saying(letters, self.in_path_order(sources), most)
        return sorted(links, key=lambda link: (self[link.source].path, link.start))

    @cached_property
    def tasks(self) -> TaskList:
        return TaskList(self._stores.catalogue.tasks(), self.graph.files)
