"""Which files of the word index a search may count and return."""

from __future__ import annotations

from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from tantivy import Occur, Query

from indexer.notes.names import folder_of, with_ancestors
from indexer.stores.entries import EntryTable
from indexer.stores.word_fields import SCHEMA, places_of
from indexer.text.language import Language

_FEW_PLACES = 32


class Allowed:
    """The files that a search may return: a flag for each id. It lives until a file changes."""

    def __init__(self, flags: NDArray[np.bool_], entries: EntryTable, readable: Allowed | None = None) -> None:
        """If filters have narrowed the files, `readable` has all that the reader may see."""
        self.flags = flags
        self.count = int(flags.sum())
        self.has_documents = bool(entries.documents) and bool(flags[list(entries.documents)].any())
        """Without any, their shard is not searched, and so they need not be kept out."""
        self._unsearched = {} if self.has_documents else entries.documents
        self.everything = self.count + len(self._unsearched) == len(entries.by_path)
        self.languages: tuple[str, ...] | None = None
        self.holders: dict[tuple[str, str], int] = {}
        """How many of the files hold a term of a field, as far as that has been counted."""
        self._entries = entries
        self._readable = readable

    @property
    def readable(self) -> Allowed:
        return self._readable or self

    def among(self, flags: NDArray[np.bool_]) -> Allowed:
        return self if np.array_equal(flags, self.flags) else Allowed(flags, self._entries, self.readable)

    @cached_property
    def multilingual(self) -> bool:
        """Whether one of the files is in another language than English."""
        if not self._entries.languages[Language.OTHER]:
            return False
        doc_ids = np.flatnonzero(self.flags).tolist()
        return any(self._entries[doc_id].language == Language.OTHER for doc_id in doc_ids)

    def path(self, doc_id: int) -> str:
        return self._entries[doc_id].path

    def within(self, query: Query) -> Query:
        """Return the query for these files alone, with the same scores."""
        return query if self.everything else Query.boolean_query([(Occur.Must, query), *self._conditions])

    @cached_property
    def is_quick(self) -> bool:
        """Whether `within` adds little to a query's cost. Matching a long list of ids takes milliseconds."""
        return self.everything or (not self._readable and len(self._hidden_places) <= _FEW_PLACES)

    @cached_property
    def _conditions(self) -> list[tuple[Occur, Query]]:
        if self.is_quick:
            places = (Query.term_query(SCHEMA, "places", place, "basic") for place in self._hidden_places)
            return [(Occur.MustNot, place) for place in places]
        listed = Query.term_set_query(SCHEMA, "id", np.flatnonzero(self.flags).tolist())
        return [(Occur.Must, Query.const_score_query(listed, 0.0))]

    @cached_property
    def _hidden_places(self) -> set[str]:
        """The fewest folders and files that cover every file that is not allowed, and none that is."""
        open_folders: set[str] = set()
        hidden: list[str] = []
        for entry, allowed in zip(self._entries.by_id, self.flags.tolist(), strict=True):
            if entry and allowed:
                open_folders.add(folder_of(entry.path))
            elif entry and entry.id not in self._unsearched:
                hidden.append(entry.path)
        open_folders = {"", *with_ancestors(open_folders)}
        outermost = {path if folder_of(path) in open_folders else folder_of(path) for path in hidden}
        return {next(place for place in places_of(path) if _is_top(place, open_folders)) for path in outermost}


def _is_top(place: str, open_folders: set[str]) -> bool:
    return "/" not in place or folder_of(place) in open_folders
