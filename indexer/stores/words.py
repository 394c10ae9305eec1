"""BM25 over every file's words, in Tantivy."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Occur, Query

from indexer.records import Entry, Fields
from indexer.stores.errors import translated
from indexer.text.language import Language
from indexer.text.query import Term, WordQuery
from indexer.text.tokens import AS_WRITTEN, STEMMED
from indexer.text.words import roots, simplify, spaced

NAME_WEIGHT, HEADING_WEIGHT, ROOT_WEIGHT, WRITTEN_WEIGHT = 0.25, 0.3, 0.9, 0.2
_MARKER = -1
_HEAP_BYTES = 32_000_000


class Allowed:
    """The files that a search may return: a flag for each id."""

    def __init__(self, flags: NDArray[np.bool_], everything: bool) -> None:
        self.flags, self.everything, self.count = flags, everything, int(flags.sum())

    @cached_property
    def query(self) -> Query:
        return Query.const_score_query(Query.term_set_query(_SCHEMA, "id", np.flatnonzero(self.flags).tolist()), 0.0)


class Marker(NamedTuple):
    """Written with each commit, so that a crash between this store and the catalogue shows."""

    identity: str
    generation: int
    ids: list[int]


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    builder.add_text_field("marker", stored=True, tokenizer_name="raw", index_option="basic")
    for name, detail in (("names", "freq"), ("headings", "freq"), ("body", "position")):
        builder.add_text_field(name, tokenizer_name="stemmed", index_option=detail)
    builder.add_text_field("written", tokenizer_name="written", index_option="position")
    builder.add_text_field("roots", tokenizer_name="whitespace", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


class Words:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._writer: tantivy.IndexWriter | None = None
        with translated("words"):
            self._index = tantivy.Index(_SCHEMA, path=str(folder))
            self._index.register_tokenizer("stemmed", STEMMED)
            self._index.register_tokenizer("written", AS_WRITTEN)
            self._index.config_reader("manual")
        self.publish()

    def publish(self) -> None:
        """Let searches see the last commit."""
        with translated("words"):
            self._index.reload()
            self._searcher = self._index.searcher()

    def marker(self) -> Marker | None:
        with translated("words"):
            hits = self._searcher.search(Query.term_query(_SCHEMA, "id", _MARKER), 1).hits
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

    def remove(self, number: int) -> None:
        with translated("words"):
            self._writing().delete_documents_by_term("id", number)

    def add(self, entry: Entry, fields: Fields) -> None:
        """Returns at once, and Tantivy indexes the file on a thread of its own."""
        with translated("words"):
            self._writing().add_document(_document(entry, fields))

    def commit(self, marker: Marker) -> None:
        self.remove(_MARKER)
        document = tantivy.Document(marker=json.dumps(marker))
        document.add_integer("id", _MARKER)
        with translated("words"):
            self._writing().add_document(document)
            self._writing().commit()

    def dead_share(self) -> float:
        """Replaced files still count in BM25's statistics until their segment is merged."""
        with translated("words"):
            held = sum(count for _, count in self._searcher.terms_with_prefix("names", _PRESENT))
            return 1 - (self._searcher.num_docs - 1) / held if held else 0.0

    def frequency(self, stem: str) -> float:
        """The share of all files that hold a stem."""
        return min(self._searcher.doc_freq("body", stem) / max(self._searcher.num_docs, 1), 1.0)

    def holds(self, stem: str, allowed: Allowed) -> bool:
        return bool(self._searcher.doc_freq("body", stem) and self._top(_term("body", stem), allowed, 1))

    def spelled(self, candidates: Iterable[str]) -> list[str]:
        """Those words that some file holds as written, most frequent first."""
        with translated("words"):
            counts = ((-self._searcher.doc_freq("written", word), word) for word in candidates)
            return [word for _, word in sorted(pair for pair in counts if pair[0])]

    def starting(self, prefix: str) -> list[str]:
        with translated("words"):
            return [word for word, _ in self._searcher.terms_with_prefix("written", prefix, limit=2000)]

    def has_near(self, word: str, distance: int) -> bool:
        with translated("words"):
            return bool(
                self._searcher.search(Query.fuzzy_term_query(_SCHEMA, "written", word, distance), 1, False).hits
            )

    def containing(self, words: Sequence[str], allowed: Allowed) -> list[int]:
        """Every file with that run of words as written."""
        return list(self._top(_run("written", words), allowed, allowed.count)) if words else []

    def search(self, query: WordQuery, allowed: Allowed, limit: int) -> dict[int, float]:
        """The best files' scores by id, best first."""
        if not query.terms:
            return {}
        wanted = [clause for term in query.terms for clause in _clauses(term, query.by_root)]
        extras = [Query.boost_query(_term("body", hint.stem), hint.weight) for hint in query.hints]
        extras += [Query.boost_query(_run("body", stems, slop), weight) for stems, weight, slop in query.phrases]
        parts = [(Occur.Must, Query.boolean_query([(Occur.Should, clause) for clause in wanted]))]
        parts += [(Occur.Must, Query.const_score_query(_run("written", run), 0.0)) for run in query.required]
        return self._top(Query.boolean_query([*parts, *((Occur.Should, extra) for extra in extras)]), allowed, limit)

    def _top(self, query: Query, allowed: Allowed, limit: int) -> dict[int, float]:
        if not allowed.count:
            return {}
        # Matching a long list of ids is slow, so where most files are allowed, it is tried without.
        if allowed.everything or allowed.count > max(self._searcher.num_docs // 4, 200):
            fetched = limit if allowed.everything else 4 * limit + 16
            found = self._fetch(query, fetched)
            kept = [(number, score) for number, score in found if allowed.flags[number]]
            if len(kept) >= limit or len(found) < fetched:
                return dict(kept[:limit])
        return dict(self._fetch(Query.boolean_query([(Occur.Must, query), (Occur.Must, allowed.query)]), limit))

    def _fetch(self, query: Query, limit: int) -> list[tuple[int, float]]:
        with translated("words"):
            hits = self._searcher.search(query, max(limit, 1), count=False).hits
            numbers = self._searcher.fast_field_values("id", [address for _, address in hits])
            return [(int(number or 0), hit[0]) for number, hit in zip(numbers, hits, strict=True)]

    def close(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with translated("words"):
                writer.wait_merging_threads()


_PRESENT = "0present0"
"""A word in every file, whose frequency tells how many files the statistics count."""


def _document(entry: Entry, fields: Fields) -> tantivy.Document:
    simple = simplify(fields.body)
    body = spaced(simple)
    document = tantivy.Document()
    document.add_integer("id", entry.id)
    document.add_text("names", spaced(simplify("\n".join([*fields.names, _PRESENT]))))
    document.add_text("headings", spaced(simplify(fields.headings)))
    document.add_text("body", body)
    document.add_text("written", body)
    if entry.language == Language.OTHER:
        document.add_text("roots", " ".join(roots(simple)))
    return document


def _term(name: str, text: str) -> Query:
    return Query.term_query(_SCHEMA, name, text, "freq")


def _run(name: str, words: Sequence[str], slop: int = 0) -> Query:
    return Query.phrase_query(_SCHEMA, name, list(words), slop) if len(words) > 1 else _term(name, words[0])


def _clauses(term: Term, by_root: bool) -> list[Query]:
    body = _term("body", term.stem)
    if by_root and (root := roots(term.word)):
        body = Query.disjunction_max_query([body, Query.boost_query(_term("roots", root[0]), ROOT_WEIGHT)], 0.2)
    return [
        Query.boost_query(body, term.weight),
        Query.boost_query(_term("written", term.word), term.weight * WRITTEN_WEIGHT),
        Query.boost_query(_term("names", term.stem), term.weight * NAME_WEIGHT),
        Query.boost_query(_term("headings", term.stem), term.weight * HEADING_WEIGHT),
    ]
