"""BM25 over every file's words, in Tantivy."""

from __future__ import annotations

import json
import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

import tantivy
from tantivy import Occur, Query

from indexer.base.errors import Store
from indexer.records import Entry, Fields, FieldTexts
from indexer.stores.allowed import Allowed
from indexer.stores.errors import translated
from indexer.stores.idf import Idf
from indexer.stores.word_fields import SCHEMA, document_of, field_texts, padding_for, phrase_query, term_query
from indexer.stores.word_queries import tantivy_query
from indexer.stores.word_shard import MARKER_ID, Shard
from indexer.text.query import WordQuery
from indexer.text.stemmers import STEMMED_LANGUAGES, language_prefix

FOLDERS = ("words", "document-words")
_SPARE_HITS = 16
_MOST_COMPLETIONS = 2000
_EQUAL = 1 - 2e-6
"""Scores this near each other differ by rounding alone, which depends on the files that are not allowed."""

Queries = list[tuple[Shard, Query]]
"""One question, as it is put to each shard."""


class Marker(NamedTuple):
    """A document that is written with each commit, so that a crash between this store and the catalogue shows."""

    identity: str
    generation: int
    ids: list[int]


class Words:
    """Documents have a shard of their own. Tantivy keeps one mean length, which a book or a table would distort."""

    def __init__(self, index_folder: Path) -> None:
        with ExitStack() as stack:
            self._main = Shard(index_folder / FOLDERS[0])
            stack.callback(self._main.close)
            self._documents = Shard(index_folder / FOLDERS[1])
            stack.pop_all()

    def publish(self) -> None:
        """Let searches see the last commit."""
        self._main.publish()
        if self._documents.is_changed:
            self._documents.publish()

    def marker(self) -> Marker | None:
        searcher = self._main.searcher
        with translated(Store.WORDS):
            hits = searcher.search(Query.term_query(SCHEMA, "id", MARKER_ID), 1).hits
            return Marker(*json.loads(searcher.doc(hits[0][1])["marker"][0])) if hits else None

    @property
    def documents(self) -> int:
        """How many documents have their words here."""
        return self._documents.live_files

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails, what it has put or removed is never committed."""
        try:
            yield
        except BaseException:
            self._main.abandon()
            self._documents.abandon()
            raise

    def remove(self, doc_id: int) -> None:
        self._main.remove(doc_id)
        if self._documents.may_hold(doc_id):
            self._documents.remove(doc_id)

    def add(self, entry: Entry, fields: Fields | FieldTexts) -> None:
        texts = field_texts(entry, fields) if isinstance(fields, Fields) else fields
        if entry.has_document_text:
            self._documents.add(document_of(entry, texts), *padding_for(entry, texts))
        else:
            self._main.add(document_of(entry, texts))

    def commit(self, marker: Marker) -> None:
        """The marker is committed first, so after a crash it names all that either shard may have."""
        self._main.remove(MARKER_ID)
        document = tantivy.Document(marker=json.dumps(marker))
        document.add_integer("id", MARKER_ID)
        self._main.add(document)
        self._main.commit()
        if self._documents.is_changed:
            self._documents.commit()

    def dead_share(self) -> float:
        """Return the share of replaced notes, which count in BM25's mean length until their segment is merged."""
        return self._main.replaced / max(self._main.files, 1)

    def await_merges(self) -> None:
        """Call it between commits. The next one publishes what was merged."""
        self._main.finish_writing()

    def _shards(self, allowed: Allowed) -> list[Shard]:
        return [self._main, self._documents] if allowed.has_documents else [self._main]

    def _for_each(self, query: Query, allowed: Allowed) -> Queries:
        return [(shard, query) for shard in self._shards(allowed)]

    def _weighted(self, build: Callable[[Idf], Query], allowed: Allowed) -> Queries:
        """Build a query for each shard, whose own IDF it must cancel."""
        with translated(Store.WORDS):
            return [(shard, build(self._idf(allowed, shard))) for shard in self._shards(allowed)]

    def frequencies(self, stems: Iterable[str], allowed: Allowed) -> list[float]:
        """Return the share of the readable files that hold each stem."""
        with translated(Store.WORDS):
            return list(map(self._idf(allowed).share, stems))

    def idf(self, stem: str, allowed: Allowed) -> float:
        with translated(Store.WORDS):
            return self._idf(allowed).of_body(stem)

    def _idf(self, allowed: Allowed, searched: Shard | None = None) -> Idf:
        return Idf(self._shards(allowed.readable), allowed.readable, searched or self._main)

    def languages(self, allowed: Allowed) -> tuple[str, ...]:
        """Return the languages for which an allowed file was stemmed."""
        return tuple(each for each in STEMMED_LANGUAGES if self.holds(language_prefix(each), allowed, ("stems",)))

    def named_with(self, stems: Sequence[str], allowed: Allowed, limit: int) -> list[int]:
        """Files with all of those stems in their names, titles and aliases."""

        def with_all(idf: Idf) -> Query:
            clauses = [(Occur.Must, clause) for stem in stems for clause in idf.scored("names", [stem])]
            return Query.boolean_query(clauses) if len(clauses) == len(stems) else Query.empty_query()

        return list(self._top(self._weighted(with_all, allowed), allowed, limit))

    def holds(self, stem: str, allowed: Allowed, within: Sequence[str] = ("body", "headings", "forms")) -> bool:
        """Whether an allowed file holds the stem: by default in its text, or in the name of its folder."""
        with translated(Store.WORDS):
            idf = self._idf(allowed)
            fields = (field for field in within if idf.holders(field, stem))
            return any(allowed is allowed.readable or self._any(term_query(field, stem), allowed) for field in fields)

    def spelled(self, candidates: Iterable[str], allowed: Allowed) -> list[str]:
        """Return the candidates that an allowed file holds as written, most frequent first."""
        with translated(Store.WORDS):
            words = list(candidates)
            searchers = [shard.searcher for shard in self._shards(allowed)]
            known = [word for searcher in searchers for word in words if searcher.doc_freq("written", word)]
        counts = {word: self._count(term_query("written", word), allowed) for word in known}
        return sorted((word for word in counts if counts[word]), key=lambda word: (-counts[word], word))

    def _count(self, query: Query, allowed: Allowed) -> int:
        with translated(Store.WORDS):
            return sum(shard.count(allowed.within(query)) for shard in self._shards(allowed))

    def starting(self, prefix: str, allowed: Allowed) -> list[str]:
        """Return the words of allowed files that start so, most frequent first."""
        with translated(Store.WORDS):
            within = allowed.within(Query.all_query())
            counts = Counter[str]()
            for shard in self._shards(allowed):
                found = shard.searcher.terms_with_prefix("written", prefix, within, limit=_MOST_COMPLETIONS)
                counts.update(dict(found))
        return [word for word, _ in counts.most_common(_MOST_COMPLETIONS)]

    def has_near(self, word: str, allowed: Allowed) -> bool:
        """Whether an allowed file holds a word that is one edit away."""
        return self._any(Query.fuzzy_term_query(SCHEMA, "written", word, 1), allowed)

    def containing(self, words: Sequence[str], allowed: Allowed, limit: int) -> list[int]:
        """Return the files with that phrase as written, those that have it most densely first."""
        return list(self._top(self._for_each(phrase_query("written", words), allowed), allowed, limit)) if words else []

    def search(self, query: WordQuery, allowed: Allowed, limit: int) -> dict[int, float]:
        """Return the best files' scores by id, best first."""
        return self._top(self._weighted(lambda idf: tantivy_query(query, idf), allowed), allowed, limit)

    def _any(self, query: Query, allowed: Allowed) -> bool:
        queries = self._for_each(query, allowed)
        if not allowed.is_quick:
            found = _fetch(queries, _SPARE_HITS)
            is_held = any(allowed.flags[doc_id] for doc_id, _ in found)
            if is_held or len(found) < _SPARE_HITS:
                return is_held
        return bool(_fetch(_within(queries, allowed), 1))

    def _top(self, queries: Queries, allowed: Allowed, limit: int) -> dict[int, float]:
        if not allowed.count:
            return {}
        wanted = limit + _SPARE_HITS
        # Matching a long list of ids is slow, so where most files are allowed, it is tried without.
        files = sum(shard.live_files for shard, _ in queries)
        if not allowed.is_quick and allowed.count > max(files // 4, 200):
            found = _fetch(queries, 4 * wanted)
            kept = _levelled(hit for hit in found if allowed.flags[hit[0]])
            if len(found) < 4 * wanted or _goes_past(kept, limit):
                return _cut(kept, limit, allowed)
        while True:
            found = _levelled(_fetch(_within(queries, allowed), wanted))
            if len(found) < wanted or _goes_past(found, limit):
                return _cut(found, limit, allowed)
            wanted *= 8

    def check(self) -> None:
        """Open the files afresh and compare each with its checksum. Raises Damaged."""
        self._main.check()
        self._documents.check()

    def close(self) -> None:
        try:
            self._main.close()
        finally:
            self._documents.close()


def _within(queries: Queries, allowed: Allowed) -> Queries:
    return [(shard, allowed.within(query)) for shard, query in queries]


def _fetch(queries: Queries, limit: int) -> list[tuple[int, float]]:
    """Return the best hits of all shards, best first."""
    with translated(Store.WORDS):
        found = [hit for shard, query in queries for hit in shard.fetch(query, limit)]
    return sorted(found, key=lambda hit: -hit[1])[: max(limit, 1)] if len(queries) > 1 else found


def _levelled(found: Iterable[tuple[int, float]]) -> list[tuple[int, float]]:
    """Return the hits, best first, with one score for those that are equal but for rounding."""
    levelled = []
    level = math.inf
    for doc_id, score in found:
        if score < level * _EQUAL:
            level = score
        levelled.append((doc_id, level))
    return levelled


def _goes_past(found: list[tuple[int, float]], limit: int) -> bool:
    """Whether the hits include all that are equal to the last one within the limit."""
    return len(found) > limit and found[-1][1] < found[limit - 1][1]


def _cut(found: list[tuple[int, float]], limit: int, allowed: Allowed) -> dict[int, float]:
    """Return the best hits. Where the limit parts equal ones, their paths decide and not their places in the index."""
    if len(found) <= limit or found[limit][1] < found[limit - 1][1]:
        return dict(found[:limit])
    least = found[limit][1]
    better = [hit for hit in found if hit[1] > least]
    equal = sorted((hit for hit in found if hit[1] == least), key=lambda hit: allowed.path(hit[0]))
    return dict([*better, *equal][:limit])
