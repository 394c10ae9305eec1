"""BM25 over every file's words, in Tantivy."""

from __future__ import annotations

import json
import math
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import tantivy
from tantivy import Occur, Query

from indexer.base.errors import Damaged, Store
from indexer.records import Entry, Fields, FieldTexts
from indexer.stores.allowed import Allowed
from indexer.stores.errors import translated
from indexer.stores.idf import Idf, Snapshot
from indexer.stores.word_fields import SCHEMA, document_of, phrase_query, term_query
from indexer.stores.word_queries import tantivy_query
from indexer.text.query import WordQuery
from indexer.text.stemmers import STEMMED_LANGUAGES, language_prefix
from indexer.text.tokens import SEPARATED, SEPARATED_AND_STEMMED

_MARKER = -1
_HEAP_BYTES = 32_000_000
_SPARE_HITS = 16
_EQUAL = 1 - 2e-6
"""Scores this near each other differ by rounding alone, which depends on the files that are not allowed."""


class Marker(NamedTuple):
    """A document that is written with each commit, so that a crash between this store and the catalogue shows."""

    identity: str
    generation: int
    ids: list[int]


class Words:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        self._writer: tantivy.IndexWriter | None = None
        with translated(Store.WORDS):
            self._index = tantivy.Index(SCHEMA, path=str(folder))
            self._index.register_tokenizer("stemmed", SEPARATED_AND_STEMMED)
            self._index.register_tokenizer("written", SEPARATED)
            self._index.config_reader("manual")
        self.publish()

    def publish(self) -> None:
        """Let searches see the last commit."""
        with translated(Store.WORDS):
            self._index.reload()
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        self._searcher = self._index.searcher()
        self._snapshot = Snapshot(self._searcher, self._searcher.doc_freq("id", _MARKER))

    def marker(self) -> Marker | None:
        with translated(Store.WORDS):
            hits = self._searcher.search(Query.term_query(SCHEMA, "id", _MARKER), 1).hits
            return Marker(*json.loads(self._searcher.doc(hits[0][1])["marker"][0])) if hits else None

    @contextmanager
    def all_or_nothing(self) -> Iterator[None]:
        """If the block fails, what it has put or removed is never committed."""
        try:
            yield
        except BaseException:
            self._writer = None
            raise

    def _writing(self) -> tantivy.IndexWriter:
        if self._writer is None:
            self._writer = self._index.writer(_HEAP_BYTES, 1)
            # What a killed writer left behind would make the next commit fail.
            self._writer.garbage_collect_files()
        return self._writer

    def remove(self, doc_id: int) -> None:
        with translated(Store.WORDS):
            self._writing().delete_documents_by_term("id", doc_id)

    def add(self, entry: Entry, fields: Fields | FieldTexts) -> None:
        """Hand a file to Tantivy, which indexes it on a thread of its own."""
        with translated(Store.WORDS):
            self._writing().add_document(document_of(entry, fields))

    def commit(self, marker: Marker) -> None:
        self.remove(_MARKER)
        document = tantivy.Document(marker=json.dumps(marker))
        document.add_integer("id", _MARKER)
        with translated(Store.WORDS):
            self._writing().add_document(document)
            self._writing().commit()

    def dead_share(self) -> float:
        """Return the share of replaced files, which count in BM25's mean length until their segment is merged."""
        return self._snapshot.replaced / max(self._snapshot.files, 1)

    def frequencies(self, stems: Iterable[str], allowed: Allowed) -> list[float]:
        """Return the share of the readable files that hold each stem."""
        with translated(Store.WORDS):
            return list(map(self._idf(allowed).share, stems))

    def idf(self, stem: str, allowed: Allowed) -> float:
        with translated(Store.WORDS):
            return self._idf(allowed).of_body(stem)

    def _idf(self, allowed: Allowed) -> Idf:
        return Idf(self._snapshot, allowed.readable)

    def languages(self, allowed: Allowed) -> tuple[str, ...]:
        """Return the languages for which an allowed file was stemmed."""
        return tuple(each for each in STEMMED_LANGUAGES if self.holds(language_prefix(each), allowed, ("stems",)))

    def named_with(self, stems: Sequence[str], allowed: Allowed, limit: int) -> list[int]:
        """Files with all of those stems in their names, titles and aliases."""
        with translated(Store.WORDS):
            idf = self._idf(allowed)
            clauses = [(Occur.Must, clause) for stem in stems for clause in idf.scored("names", [stem])]
        return list(self._top(Query.boolean_query(clauses), allowed, limit)) if len(clauses) == len(stems) else []

    def holds(self, stem: str, allowed: Allowed, within: Sequence[str] = ("body", "headings", "forms")) -> bool:
        """Whether an allowed file holds the stem: by default in its text, or in the name of its folder."""
        with translated(Store.WORDS):
            idf = self._idf(allowed)
            fields = (field for field in within if idf.holders(field, stem))
            return any(allowed is allowed.readable or self._any(term_query(field, stem), allowed) for field in fields)

    def spelled(self, candidates: Iterable[str], allowed: Allowed) -> list[str]:
        """Return the candidates that an allowed file holds as written, most frequent first."""
        with translated(Store.WORDS):
            known = [word for word in candidates if self._searcher.doc_freq("written", word)]
        counts = {word: self._count(term_query("written", word), allowed) for word in known}
        return sorted((word for word in known if counts[word]), key=lambda word: (-counts[word], word))

    def _count(self, query: Query, allowed: Allowed) -> int:
        with translated(Store.WORDS):
            found: Any = self._searcher.search(allowed.within(query), 1)
            return int(found.count)

    def starting(self, prefix: str, allowed: Allowed) -> list[str]:
        """Return the words of allowed files that start so, most frequent first."""
        with translated(Store.WORDS):
            within = allowed.within(Query.all_query())
            return [word for word, _ in self._searcher.terms_with_prefix("written", prefix, within, limit=2000)]

    def has_near(self, word: str, allowed: Allowed) -> bool:
        """Whether an allowed file holds a word that is one edit away."""
        return self._any(Query.fuzzy_term_query(SCHEMA, "written", word, 1), allowed)

    def containing(self, words: Sequence[str], allowed: Allowed, limit: int) -> list[int]:
        """Return the files with that phrase as written, those that have it most densely first."""
        return list(self._top(phrase_query("written", words), allowed, limit)) if words else []

    def search(self, query: WordQuery, allowed: Allowed, limit: int) -> dict[int, float]:
        """Return the best files' scores by id, best first."""
        with translated(Store.WORDS):
            built = tantivy_query(query, self._idf(allowed))
        return self._top(built, allowed, limit)

    def _any(self, query: Query, allowed: Allowed) -> bool:
        if not allowed.is_quick:
            found = self._fetch(query, _SPARE_HITS)
            is_held = any(allowed.flags[doc_id] for doc_id, _ in found)
            if is_held or len(found) < _SPARE_HITS:
                return is_held
        return bool(self._fetch(allowed.within(query), 1))

    def _top(self, query: Query, allowed: Allowed, limit: int) -> dict[int, float]:
        if not allowed.count:
            return {}
        wanted = limit + _SPARE_HITS
        # Matching a long list of ids is slow, so where most files are allowed, it is tried without.
        if not allowed.is_quick and allowed.count > max(self._searcher.num_docs // 4, 200):
            found = self._fetch(query, 4 * wanted)
            kept = _levelled(hit for hit in found if allowed.flags[hit[0]])
            if len(found) < 4 * wanted or _goes_past(kept, limit):
                return _cut(kept, limit, allowed)
        while True:
            found = _levelled(self._fetch(allowed.within(query), wanted))
            if len(found) < wanted or _goes_past(found, limit):
                return _cut(found, limit, allowed)
            wanted *= 8

    def _fetch(self, query: Query, limit: int) -> list[tuple[int, float]]:
        with translated(Store.WORDS):
            hits = self._searcher.search(query, max(limit, 1), count=False).hits
            doc_ids = self._searcher.fast_field_values("id", [address for _, address in hits])
            return [(int(doc_id or 0), hit[0]) for doc_id, hit in zip(doc_ids, hits, strict=True)]

    def check(self) -> None:
        """Open the files afresh and compare each with its checksum. Raises Damaged."""
        self._finish_writing()
        with translated(Store.WORDS):
            tantivy.Index.open(str(self._folder)).searcher()
            segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
            for segment in segments:
                for file in self._folder.glob(segment["segment_id"].replace("-", "") + ".*"):
                    if file.suffix != ".del" and not _is_whole(file.read_bytes()):
                        raise Damaged(Store.WORDS, f"{file.name} does not match its checksum", certain=True)

    def _finish_writing(self) -> None:
        writer = self._writer
        self._writer = None
        if writer:
            with translated(Store.WORDS):
                writer.wait_merging_threads()

    def close(self) -> None:
        try:
            self._finish_writing()
        finally:
            # Windows cannot delete a file that is still mapped.
            self._index = tantivy.Index(SCHEMA)
            self._take_snapshot()


def _is_whole(data: bytes) -> bool:
    """Whether a file matches its CRC-32. That is in a JSON footer, followed by its length and a magic number."""
    end = len(data) - 8
    start = end - struct.unpack_from("<I", data, end)[0] if end > 0 else -1
    return start >= 0 and json.loads(data[start:end]).get("crc") == zlib.crc32(memoryview(data)[:start])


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
