"""BM25 over every file's words, in Tantivy."""

from __future__ import annotations

import json
import math
import re
import struct
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import tantivy
from numpy.typing import NDArray
from tantivy import Occur, Query

from indexer.base.errors import Damaged, Store
from indexer.records import Entry, Fields
from indexer.stores.errors import translated
from indexer.text.forms import other_forms
from indexer.text.language import Language
from indexer.text.query import Boosts, Term, WordQuery
from indexer.text.stemmers import (
    COMPOUNDING,
    SHORTEST_COMPOUND,
    STEMMED_LANGUAGES,
    mark_of,
    stemmer_for,
    stems_in,
    words_of,
)
from indexer.text.tokens import AS_WRITTEN, STEMMED
from indexer.text.words import is_unspaced, roots, simplify, spaced

_MARKER = -1
_HEAP_BYTES = 32_000_000
_PART = re.compile(r"[a-z]{4,30}")
_FEW_TERMS = 4
"""Each look within compounds goes through all of them, and a longer query has evidence enough."""


class Allowed:
    """The files that a search may return: a flag for each id."""

    def __init__(self, flags: NDArray[np.bool_], everything: bool) -> None:
        self.flags, self.everything, self.count = flags, everything, int(flags.sum())
        self.languages: tuple[str, ...] | None = None

    @cached_property
    def query(self) -> Query:
        return Query.const_score_query(Query.term_set_query(_SCHEMA, "id", np.flatnonzero(self.flags).tolist()), 0.0)

    def within(self, query: Query) -> Query:
        return Query.boolean_query([(Occur.Must, query), (Occur.Must, self.query)])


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
    builder.add_text_field("forms", tokenizer_name="stemmed", index_option="freq")
    for name in ("roots", "stems", "compounds"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    return builder.build()


_SCHEMA = _schema()


class Words:
    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        self._writer: tantivy.IndexWriter | None = None
        with translated(Store.WORDS):
            self._index = tantivy.Index(_SCHEMA, path=str(folder))
            self._index.register_tokenizer("stemmed", STEMMED)
            self._index.register_tokenizer("written", AS_WRITTEN)
            self._index.config_reader("manual")
        self.publish()

    def publish(self) -> None:
        """Let searches see the last commit."""
        with translated(Store.WORDS):
            self._index.reload()
            self._searcher = self._index.searcher()

    def marker(self) -> Marker | None:
        with translated(Store.WORDS):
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
        with translated(Store.WORDS):
            self._writing().delete_documents_by_term("id", number)

    def add(self, entry: Entry, fields: Fields) -> None:
        """Returns at once, and Tantivy indexes the file on a thread of its own."""
        with translated(Store.WORDS):
            self._writing().add_document(_document(entry, fields))

    def commit(self, marker: Marker) -> None:
        self.remove(_MARKER)
        document = tantivy.Document(marker=json.dumps(marker))
        document.add_integer("id", _MARKER)
        with translated(Store.WORDS):
            self._writing().add_document(document)
            self._writing().commit()

    def dead_share(self) -> float:
        """Replaced files still count in BM25's statistics until their segment is merged."""
        with translated(Store.WORDS):
            held = sum(count for _, count in self._searcher.terms_with_prefix("names", _PRESENT))
            return 1 - (self._searcher.num_docs - 1) / held if held else 0.0

    def frequency(self, stem: str) -> float:
        """The share of all files that hold a stem."""
        with translated(Store.WORDS):
            return min(self._searcher.doc_freq("body", stem) / max(self._searcher.num_docs, 1), 1.0)

    def languages(self, allowed: Allowed) -> tuple[str, ...]:
        """Those for which an allowed file was stemmed."""
        return tuple(each for each in STEMMED_LANGUAGES if self.holds(mark_of(each), allowed, ("stems",)))

    def named_with(self, stems: Sequence[str], allowed: Allowed, limit: int) -> list[int]:
        """Files with all of those stems in their names, titles and aliases."""
        return list(
            self._top(Query.boolean_query([(Occur.Must, _term("names", stem)) for stem in stems]), allowed, limit)
        )

    def holds(self, stem: str, allowed: Allowed, within: Sequence[str] = ("body", "headings", "forms")) -> bool:
        """By default in a file's text, or in the name of its folder."""
        with translated(Store.WORDS):
            fields = [name for name in within if self._searcher.doc_freq(name, stem)]
        return any(self._top(_term(name, stem), allowed, 1) for name in fields)

    def spelled(self, candidates: Iterable[str], allowed: Allowed) -> list[str]:
        """Those words that an allowed file holds as written, most frequent first."""
        with translated(Store.WORDS):
            known = [word for word in candidates if self._searcher.doc_freq("written", word)]
        counts = {word: self._count(_term("written", word), allowed) for word in known}
        return sorted((word for word in known if counts[word]), key=lambda word: (-counts[word], word))

    def _count(self, query: Query, allowed: Allowed) -> int:
        with translated(Store.WORDS):
            found: Any = self._searcher.search(query if allowed.everything else allowed.within(query), 1)
            return int(found.count)

    def starting(self, prefix: str, allowed: Allowed) -> list[str]:
        """The words of allowed files that start so, most frequent first."""
        with translated(Store.WORDS):
            within = Query.all_query() if allowed.everything else allowed.query
            return [word for word, _ in self._searcher.terms_with_prefix("written", prefix, within, limit=2000)]

    def has_near(self, word: str, allowed: Allowed) -> bool:
        """Whether an allowed file holds a word that is one edit away."""
        return bool(self._top(Query.fuzzy_term_query(_SCHEMA, "written", word, 1), allowed, 1))

    def containing(self, words: Sequence[str], allowed: Allowed) -> list[int]:
        """Every file with that run of words as written."""
        return list(self._top(_run("written", words), allowed, allowed.count)) if words else []

    def search(self, query: WordQuery, allowed: Allowed, limit: int) -> dict[int, float]:
        """The best files' scores by id, best first."""
        if not query.terms:
            return {}
        wanted = [clause for term in query.terms for clause in _clauses(term, self._in_body(term, query), query.boosts)]
        extras = [Query.boost_query(_term("body", hint.stem), hint.weight) for hint in query.hints]
        extras += [Query.boost_query(_run("body", stems, slop), weight) for stems, weight, slop in query.phrases]
        parts = [(Occur.Must, Query.boolean_query([(Occur.Should, clause) for clause in wanted]))]
        parts += [(Occur.Must, Query.const_score_query(_run("written", run), 0.0)) for run in query.required]
        return self._top(Query.boolean_query([*parts, *((Occur.Should, extra) for extra in extras)]), allowed, limit)

    def _in_body(self, term: Term, query: WordQuery) -> Query:
        """The word in any of its forms."""
        body, boosts = _term("body", term.stem), query.boosts
        if is_unspaced(term.word):
            return body
        if stemmed := self._in_other_languages(term, query):
            body = Query.disjunction_max_query([body, *stemmed], boosts.both_forms)
        with translated(Store.WORDS):
            if not self._searcher.doc_freq("forms", term.stem):
                return body
            # That field's own statistics would make a common word seem rare.
            respelt = Query.const_score_query(_term("forms", term.stem), boosts.forms * self._rarity(term))
        # It adds nothing to the plain word, or notes with code would rank above those with prose.
        return Query.disjunction_max_query([body, respelt])

    def _in_other_languages(self, term: Term, query: WordQuery) -> list[Query]:
        boosts, typed, found = query.boosts, [query.typed.get(term.word, term.word)], []
        if query.by_root and (root := roots(term.word)):
            found.append(Query.boost_query(_term("roots", root[0]), boosts.roots))
        with translated(Store.WORDS):
            stems = {language: stem for language in query.languages for stem in stems_in(language, typed)}
            found += [Query.boost_query(_term("stems", stem), boosts.stems) for stem in stems.values()]
            keys = {stem.partition(":")[2] for language, stem in stems.items() if language in COMPOUNDING}
            parts = [part for key in keys if _PART.fullmatch(part := key if len(key) > 3 else term.word)]
            if parts and len(query.terms) <= _FEW_TERMS:
                part = max(parts, key=len)
                within = Query.regex_query(_SCHEMA, "compounds", f"[a-z]{{3,}}{part}[a-z]*|{part}[a-z]{{3,}}")
                found.append(Query.const_score_query(within, boosts.compounds * self._rarity(term)))
        return found

    def _rarity(self, term: Term) -> float:
        """BM25's inverse document frequency."""
        return math.log(
            (self._searcher.num_docs + 1) / (max(self._searcher.doc_freq("body", term.stem), 1) + 0.5) + 0.1
        )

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
        return dict(self._fetch(allowed.within(query), limit))

    def _fetch(self, query: Query, limit: int) -> list[tuple[int, float]]:
        with translated(Store.WORDS):
            hits = self._searcher.search(query, max(limit, 1), count=False).hits
            numbers = self._searcher.fast_field_values("id", [address for _, address in hits])
            return [(int(number or 0), hit[0]) for number, hit in zip(numbers, hits, strict=True)]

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
        writer, self._writer = self._writer, None
        if writer:
            with translated(Store.WORDS):
                writer.wait_merging_threads()

    def close(self) -> None:
        try:
            self._finish_writing()
        finally:
            # Windows cannot delete a file that is still mapped.
            self._index = tantivy.Index(_SCHEMA)
            self._searcher = self._index.searcher()


def _is_whole(data: bytes) -> bool:
    """A file ends in a JSON footer with the CRC-32 of what precedes it, the footer's length and a magic number."""
    end = len(data) - 8
    start = end - struct.unpack_from("<I", data, end)[0] if end > 0 else -1
    return start >= 0 and json.loads(data[start:end]).get("crc") == zlib.crc32(memoryview(data)[:start])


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
    document.add_text("forms", other_forms(fields.body, simple))
    if entry.language != Language.ENGLISH and (language := stemmer_for(fields.body)):
        words = words_of(fields.body)
        document.add_text("stems", " ".join([mark_of(language), *stems_in(language, words)]))
        if language in COMPOUNDING:
            document.add_text("compounds", simplify(" ".join({w for w in words if len(w) >= SHORTEST_COMPOUND})))
    return document


def _term(name: str, text: str) -> Query:
    return Query.term_query(_SCHEMA, name, text, "freq")


def _run(name: str, words: Sequence[str], slop: int = 0) -> Query:
    return Query.phrase_query(_SCHEMA, name, list(words), slop) if len(words) > 1 else _term(name, words[0])


def _clauses(term: Term, body: Query, boosts: Boosts) -> list[Query]:
    return [
        Query.boost_query(body, term.weight),
        Query.boost_query(_term("written", term.word), term.weight * boosts.written),
        Query.boost_query(_term("names", term.stem), term.weight * boosts.names),
        Query.boost_query(_term("headings", term.stem), term.weight * boosts.headings),
    ]
