"""Find the sentences that say nearly the same as some new ones, or the opposite.

No threshold on a vector tells those from sentences that are only on the same subject. So a pair must share its rarer
words as well as its meaning, and the caller is given places to look at, never a verdict.
"""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from indexer.notes.chunk import readable
from indexer.notes.lines import Span, end_of_line, line_start, with_newlines
from indexer.ranking.query.analyse import analyse_example
from indexer.ranking.weights import WEIGHTS
from indexer.records import Document, Entry
from indexer.text.query import Term
from indexer.text.vocabulary import commonest_terms
from indexer.text.words import simplify
from indexer.view.lease import Lease
from indexer.view.model import Model
from indexer.view.view import View

MOST_STATEMENTS = 30
_NOTES = 6
_LINES_OF_A_NOTE = 4
_PLACES_OF_A_WORD = 200
_WORDS_LOOKED_FOR = 12
_SENTENCE_CHARS = 400
_LINE_CHARS = 3000
_LEAST_TERMS = 2
_LEAST_OVERLAP = 0.15
"""A pair that shares less than this of its words' weight is not worth embedding."""
_SHARE_OF_THE_BEST = 0.45
_SURE_OVERLAP = 0.7
"""A pair that shares this much needs no model."""
_LEAST_SIMILARITY = 0.65
"""Sentences that only share a subject seldom reach this calibrated cosine. Some that contradict each other miss it."""
_SENTENCE_END = re.compile(r"(?<=[^\W\d]{3}[.!?])\s+|(?<=[。！？])")
_MARKERS = re.compile(r"[\s>]*+(?:(?:[-*+]|\d+[.)])\s++(?:\[.\]\s++)?)?")
_ADDRESS = re.compile(r"\]\([^()]*\)")


class Statement(NamedTuple):
    text: str
    terms: list[Term]


class Place(NamedTuple):
    path: str
    line: int
    text: str
    """The sentence as it is written."""


class _Pair(NamedTuple):
    overlap: float
    new: Statement
    old: Statement
    note: Entry
    offset: int


def statements_in(line: str) -> Iterator[Statement]:
    """Yield the sentences of a line that are long enough to state something."""
    markers = _MARKERS.match(line)
    for sentence in _SENTENCE_END.split(line[markers.end() if markers else 0 :][:_LINE_CHARS].strip()):
        if (
            len(sentence) <= _SENTENCE_CHARS
            and len(terms := commonest_terms(simplify(_prose(sentence)))) >= _LEAST_TERMS
        ):
            yield Statement(sentence, terms)


def _prose(sentence: str) -> str:
    return readable(_ADDRESS.sub("]", sentence))


def places_like(
    lease: Lease, new: Sequence[Statement], path: str, passed_over: Mapping[str, Collection[int]], most: int
) -> list[Place]:
    """Return the places most like those statements of the note at `path`. `passed_over` has lines, by path."""
    terms = list({term.stem: term for statement in new for term in statement.terms}.values())
    with lease.copying() as view:
        notes = [(note, view.document(note)) for note in _likely_notes(view, terms, path)]
        weights = _weights(view, {term.stem for term in terms})
        model = view.model
    rarest = sorted(terms, key=lambda term: -weights[term.stem])
    old = []
    for note, document in notes:
        old += [(note, *found) for found in _candidates(document, rarest, weights, passed_over.get(note.path, ()))]
    with lease.copying() as view:
        weights |= _weights(view, {term.stem for *_, statement in old for term in statement.terms} - weights.keys())
    pairs = [_best_pair(new, statement, weights, note, offset) for note, offset, statement in old]
    pairs.sort(key=lambda pair: (-pair.overlap, pair.note.path, pair.offset))
    documents = {note.path: document for note, document in notes}
    places: dict[tuple[str, int], Place] = {}
    for pair in _confirmed([pair for pair in pairs if pair.overlap >= _LEAST_OVERLAP], model, most):
        line = with_newlines(documents[pair.note.path].text[: pair.offset]).count("\n") + 1
        places.setdefault((pair.note.path, line), Place(pair.note.path, line, pair.old.text))
    return list(places.values())[:most]


def _likely_notes(view: View, terms: list[Term], path: str) -> list[Entry]:
    """Return the note itself, and the best others by the statements' words."""
    scores = view.words.search(analyse_example(view, terms, WEIGHTS).words, 2 * _NOTES)
    best = sorted((view[doc_id] for doc_id in scores), key=lambda entry: (-scores[entry.id], entry.path))
    others = [entry for entry in best if entry.is_note and entry.path != path and entry.id not in view.set_aside]
    return [*filter(None, [view.get(path)]), *others[:_NOTES]]


def _weights(view: View, stems: set[str]) -> dict[str, float]:
    """A word weighs 1 if it is rare, and less the more notes have it. IDF says too little in a small vault."""
    shares = view.words.frequencies(stems)
    damping = view.count / (view.count + 20)
    return {stem: 1 - damping * min(share, 0.8) ** 0.5 for stem, share in zip(stems, shares, strict=True)}


def _candidates(
    document: Document, terms: list[Term], weights: dict[str, float], passed_over: Collection[int]
) -> Iterator[tuple[int, Statement]]:
    """Yield the sentences of the lines that hold the most of those terms, each after its line's offset."""
    flat = with_newlines(document.text)
    scores = Counter[int]()
    for term in terms[:_WORDS_LOOKED_FOR]:
        for start in _lines_with(document.simple, flat, _shared_start(term)):
            scores[start] += round(100 * weights[term.stem])
    unread = [*document.boilerplate.spans, *((fence.start, fence.end) for fence in document.layout.fences)]
    body_start = line_start(flat, document.spans[0][0]) if document.spans else 0
    headings = {heading[0] for heading in document.headings}
    numbers = _line_numbers(flat, scores) if passed_over else {}
    taken = 0
    # Of equal lines the later comes first, as it is the one that holds.
    for start in sorted(scores, key=lambda start: (-scores[start], -start)):
        if start < body_start or start in headings or _is_within(start, unread):
            continue
        if passed_over and numbers[start] in passed_over:
            continue
        yield from ((start, statement) for statement in statements_in(flat[start : end_of_line(flat, start)]))
        taken += 1
        if taken == _LINES_OF_A_NOTE:
            return


def _shared_start(term: Term) -> str:
    """Return the letters that the word's other forms are likely to have too."""
    return term.stem if term.word.startswith(term.stem) else term.word[: max(len(term.stem) - 1, 1)]


def _lines_with(simple: str, flat: str, letters: str) -> Iterator[int]:
    """Yield where the last lines with those letters start."""
    end = len(simple)
    for _ in range(_PLACES_OF_A_WORD):
        if (found := simple.rfind(letters, 0, end)) < 0:
            return
        end = line_start(flat, found)
        yield end


def _line_numbers(flat: str, starts: Collection[int]) -> dict[int, int]:
    numbers = {0: 1}
    for earlier, start in pairwise(sorted({0, *starts})):
        numbers[start] = numbers[earlier] + flat.count("\n", earlier, start)
    return numbers


def _is_within(offset: int, spans: list[Span]) -> bool:
    return any(start <= offset < end for start, end in spans)


def _best_pair(new: Sequence[Statement], old: Statement, weights: dict[str, float], note: Entry, offset: int) -> _Pair:
    stems = {term.stem for term in old.terms}
    size = sum(map(weights.__getitem__, stems))

    def overlap(statement: Statement) -> float:
        """This is the Dice coefficient, with each word counted by its weight."""
        own = [term.stem for term in statement.terms]
        return 2 * sum(weights[stem] for stem in own if stem in stems) / (size + sum(map(weights.__getitem__, own)))

    best = max(new, key=overlap)
    return _Pair(overlap(best), best, old, note, offset)


def _confirmed(pairs: list[_Pair], model: Model | None, most: int) -> list[_Pair]:
    """Keep the pairs whose words settle it, and those of the next few that the model finds close too."""
    sure = [pair for pair in pairs if pair.overlap >= _SURE_OVERLAP]
    # Each embedding costs nearly half a search, so a pair far behind the best is not tried.
    doubtful = [pair for pair in pairs[len(sure) : most] if pair.overlap >= _SHARE_OF_THE_BEST * pairs[0].overlap]
    if not (doubtful and model and model.is_local):
        return sure
    texts = list({statement.text for pair in doubtful for statement in (pair.new, pair.old)})
    vectors = dict(zip(texts, model.embed_queries(list(map(_prose, texts))), strict=True))

    def similarity(pair: _Pair) -> float:
        return model.similarity(float(vectors[pair.new.text] @ vectors[pair.old.text]))

    close = [pair for pair in doubtful if similarity(pair) >= _LEAST_SIMILARITY]
    return sure + sorted(close, key=similarity, reverse=True)
