"""The one ranking: words and meaning merged, within a view."""

from __future__ import annotations

import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import Literal, NamedTuple

import numpy as np

from indexer.embedding.base import EmbeddingError, Vectors
from indexer.embedding.long_texts import unit
from indexer.notes.names import fold, name_of
from indexer.ranking.analyse import Query, note_query, read_query, respelled
from indexer.ranking.fuse import POOL, Blend, Merged, Scores, merge
from indexer.ranking.passages import Clue, Windows, best_passage, clues_of, in_properties, word_windows
from indexer.ranking.retrieve import centre_of, says_nothing
from indexer.records import Document, Entry
from indexer.text.tokens import tokens
from indexer.text.words import simplify
from indexer.view.view import View

Mode = Literal["hybrid", "keyword", "semantic"]

LEAN, ONE_WORD_LEAN, SIMILAR_LEAN, NOTE_LEAN = 0.77, 0.6, 0.85, 0.65
"""The weight of meaning: in a search, in one for a single word, for notes like a text, and for notes like a note."""
SNIPPET_CHARS = 400
_READ_AHEAD = 14

# Tantivy and the model both release the interpreter, so they run side by side.
_embedding = ThreadPoolExecutor(8, "query")


class Ranked(NamedTuple):
    entry: Entry
    score: float
    by_words: bool
    by_meaning: bool


@dataclass(frozen=True, slots=True)
class Hit:
    """One file, with the passage that best answers the query."""

    path: str
    title: str
    score: float
    """Only orders the hits of one query."""
    similarity: float | None
    """From 0, unrelated, to 1. None without vectors."""
    matched: Literal["words", "meaning", "both"]
    snippet: str
    heading: str
    line_start: int
    line_end: int
    page: int = 0
    origin: str = ""
    """Where an attachment's text came from."""


class Search:
    """One query in one view."""

    def __init__(self, view: View, query: Query, vector: Vectors | None, words: Scores, blend: Blend) -> None:
        self.view, self.query, self.vector, self._words, self._blend = view, query, vector, words, blend
        self.failure = ""
        """Why the query could not be embedded."""
        self._first: list[int] = []
        self._read: dict[int, tuple[Document, Windows]] = {}

    @classmethod
    def for_text(cls, view: View, text: str, mode: Mode = "hybrid", lean: float | None = None) -> Search:
        """Without a model at hand, every mode goes by words."""
        space = view.space if mode != "keyword" and text.strip() else None
        embedded = [_embedding.submit(space.embedder.embed_query, text)] if space else []
        query = read_query(view, text, strict=mode == "keyword")
        # A model makes little of a misspelt word, but the correction may be wrong too, so both count.
        if space and query.corrections:
            embedded.append(_embedding.submit(space.embedder.embed_query, respelled(text, query.corrections)))
        words = view.stores.words.search(query.words, view.allowed, POOL + 1)
        blend = Blend(1.0, feedback=0.0) if mode == "semantic" else _blend_for(query, lean)
        search = cls(view, query, None, words, blend)
        # Most hits are among the best by words, and reading those costs no time while the model runs.
        for number in islice(words, _READ_AHEAD):
            if all(future.done() for future in embedded):
                break
            search._sighted(view[number])
        try:
            vector = unit(np.sum([future.result() for future in embedded], axis=0)) if embedded else None
            asked = [term.word for term in query.words.terms]
            if space and vector is not None and (words or not says_nothing(view, space, vector, asked)):
                search.vector = vector
        except EmbeddingError as error:
            search.failure = str(error)
        if mode != "semantic" or search.vector is None:
            search._first = search._named(text) + search._identified()
        return search

    @classmethod
    def for_note(cls, view: View, entry: Entry, within: View | None = None) -> Search:
        """The whole note is the query, and is left out. `within` narrows where to look."""
        query = note_query(view, f"{entry.title.lower()} {view.document(entry).simple}")
        flags = (within or view).flags.copy()
        flags[entry.id] = False
        others = View(view.stores, flags, view.readable)
        vector = view.space.chunks.mean(entry.id) if view.space else None
        words = view.stores.words.search(query.words, others.allowed, POOL + 1)
        centre = centre_of(view, view.space) if view.space else None
        blend = Blend(NOTE_LEAN, whole_note=1.0, feedback=0.0, centre=centre)
        return cls(others, query, vector if vector is not None and vector.any() else None, words, blend)

    def _named(self, text: str) -> list[int]:
        """The files whose name, title or alias is the query, the closest spelling first."""
        asked = fold(text.strip())
        entries = [entry for entry in self.view.labelled(text) if entry.has_text]
        if self.query.words.required:
            entries = [entry for entry in entries if entry.id in self._words]

        def distance(entry: Entry) -> tuple[bool, bool, float]:
            names = [fold(name) for name in (name_of(entry.path), entry.title, *entry.aliases)]
            return asked not in names, asked not in names[:2], -self._words.get(entry.id, 0)

        return [entry.id for entry in sorted(entries, key=distance)]

    def _identified(self) -> list[int]:
        """The files that hold an identifier of the query whole, those with more of them first."""
        held: dict[int, int] = {}
        for whole in self.query.identifiers:
            pattern = re.compile(rf"(?<![^\W_v])(?<!\d\.){re.escape(whole)}(?![^\W_]|[.-]\d)")
            found = self.view.stores.words.containing([word for word, _ in tokens(whole)], self.view.allowed)
            for number in found[: 2 * POOL]:
                entry = self.view[number]
                if self.query.words.required and number not in self._words:
                    continue
                if pattern.search(fold(f"{entry.path}\n{self.view.document(entry).text}")):
                    held[number] = held.get(number, 0) + 1
        return sorted(held, key=lambda n: (-held[n], -self._merged.scores.get(n, 0), self.view[n].path)) if held else []

    @cached_property
    def _merged(self) -> Merged:
        return merge(self.view, self.vector, self._words, self._blend)

    def ranking(self) -> Iterator[Ranked]:
        """Every match, best first. Past the pool that is merged come the other matches by words."""
        view, (merged, meaning) = self.view, self._merged
        uses_words = self._blend.lean < 1 or self.vector is None
        first, top = list(dict.fromkeys(self._first)), max(merged.values(), default=0.0)
        for place, number in enumerate(first):
            yield Ranked(view[number], top + (len(first) - place) / len(first), True, number in meaning)
        seen, entries = set(first), view.stores.entries
        for number in sorted(merged, key=lambda number: (-merged[number], entries[number].path)):
            if number not in seen:
                yield Ranked(view[number], merged[number], uses_words and number in self._words, number in meaning)
        if uses_words and len(self._words) > POOL:
            rest = view.stores.words.search(self.query.words, view.allowed, view.allowed.count)
            least = min([0.0, *merged.values()])
            for number in sorted(rest.keys() - seen - merged.keys(), key=lambda n: (-rest[n], entries[n].path)):
                yield Ranked(view[number], least, True, False)

    @cached_property
    def clues(self) -> list[Clue]:
        return clues_of(self.view, self.query)

    def similarities(self, entry: Entry) -> list[float]:
        """That of each of a file's chunks, or none if it has no vectors."""
        space = self.view.space
        if self.vector is None or space is None:
            return []
        cosines, floor = space.chunks.vectors(entry.id).dot(self.vector).tolist(), space.embedder.unrelated
        return [space.similarity(cosine) if cosine > floor else 0.0 for cosine in cosines] if any(cosines) else []

    def _sighted(self, entry: Entry) -> tuple[Document, Windows]:
        if entry.id not in self._read:
            document = self.view.document(entry)
            self._read[entry.id] = document, word_windows(document, self.clues, SNIPPET_CHARS)
        return self._read[entry.id]

    def _is_in_name(self, entry: Entry) -> bool:
        names = simplify(" ".join([entry.title, *entry.aliases]))
        return all(clue.letters in names for clue in self.clues)

    def hit(self, ranked: Ranked) -> Hit:
        entry = ranked.entry
        (document, windows), similarities = self._sighted(entry), self.similarities(entry)
        span, holds_words = best_passage(document, self.clues, similarities, SNIPPET_CHARS, windows=windows)
        # A note's own name needs no showing, and its opening says more than its title in the properties does.
        if ranked.by_words and not holds_words and not self._is_in_name(entry):
            span = in_properties(document, self.clues, SNIPPET_CHARS, span) or span
        by_words = ranked.by_words or (holds_words and self._blend.lean < 1)
        return Hit(
            entry.path,
            entry.title,
            round(ranked.score, 4),
            round(max(similarities), 3) if similarities else None,
            "both" if by_words and ranked.by_meaning else "words" if by_words else "meaning",
            document.text[span[0] : span[1]],
            document.heading_at(span[0]),
            *document.lines(span),
            page=document.page_at(span[0]),
            origin=entry.origin,
        )


def _blend_for(query: Query, lean: float | None) -> Blend:
    if query.is_one_word and not lean:
        return Blend(ONE_WORD_LEAN, presence=0.5)
    # The best match by words means less if most of the query's words are in no note.
    return Blend(1 - (1 - (lean or LEAN)) * max(query.matchable, 0.25))
