"""Turn any text into a query. Nothing in it is syntax, apart from quotes around a phrase."""

from __future__ import annotations

import math
import re
import string
from collections import Counter
from dataclasses import dataclass, field
from itertools import pairwise

from rapidfuzz.distance import OSA

from indexer.text.language import Language
from indexer.text.query import Phrase, Term, WordQuery
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS, is_unspaced, lone_units, simplify
from indexer.view.view import View

PAIR_WEIGHT, PAIR_SLOP, QUOTED_WEIGHT, IDENTIFIER_WEIGHT = 0.3, 10, 1.0, 0.3
UNIT_WEIGHT, CORRECTED_WEIGHTS = 0.5, (0.8, 0.6, 0.5)
_MOST_TERMS, _MOST_PAIRS, _MOST_CORRECTIONS, _NOTE_TERMS = 64, 24, 4, 40
_QUOTED = re.compile(r'["“„«]([^"“”„«»]+)["”“»]')
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]+(?:[-._/:@]{1,2}[^\W_]+)+")
_ALPHABETS = (string.ascii_lowercase, "абвгдежзиклмнопрстуфхцчшщъыьэюяіє", "αβγδεζηθικλμνξοπρστυφχψω")


@dataclass(slots=True)
class Query:
    words: WordQuery
    identifiers: list[str] = field(default_factory=list)
    """Such as 2.8.1 or inv-204, if they are most of what was asked."""
    corrections: dict[str, str] = field(default_factory=dict)
    matchable: float = 1.0
    """The share of its words that some file holds, as typed or as corrected."""
    is_one_word: bool = False


def read_query(view: View, text: str, *, strict: bool) -> Query:
    """With `strict`, quoted phrases are required."""
    simple = simplify(text)
    found, minor = tokens(simple), lone_units(simple)
    telling = [pair for pair in found if pair[0] not in STOP_WORDS] or found
    query = Query(WordQuery(by_root=view.stores.entries.languages[Language.OTHER] > 0))
    words = query.words
    terms = list({stem: Term(word, stem) for word, stem in telling if word not in minor}.values())
    if len(terms) > _MOST_TERMS:
        terms = sorted(terms, key=lambda term: view.stores.words.frequency(term.stem) or 1)[:_MOST_TERMS]
    words.terms, query.is_one_word = terms, len(terms) == 1
    words.hints = [Term(unit, unit, UNIT_WEIGHT) for unit in sorted(minor)[:_MOST_TERMS]]
    pairs = dict.fromkeys((a[1], b[1]) for a, b in pairwise(telling) if a[1] != b[1] and not is_unspaced(a[0]))
    words.phrases = [Phrase(pair, PAIR_WEIGHT, PAIR_SLOP) for pair in list(pairs)[:_MOST_PAIRS]]
    quoted = [run for phrase in _QUOTED.findall(simple)[:_MOST_PAIRS] if (run := tokens(phrase))]
    words.phrases += [Phrase(tuple(stem for _, stem in run), QUOTED_WEIGHT) for run in quoted]
    if strict:
        words.required = [[word for word, _ in run] for run in quoted]
    identifiers = [whole for whole in _COMPOUND.findall(simple) if not whole.replace("-", "").isalpha()][:4]
    parts = [run for whole in identifiers if (run := tokens(whole))]
    words.phrases += [Phrase(tuple(stem for _, stem in run), IDENTIFIER_WEIGHT) for run in parts]
    if len(telling) - sum(map(len, parts)) <= 3:
        query.identifiers = identifiers
    _correct(view, query, {word for run in (*quoted, *parts) for word, _ in run})
    return query


def note_query(view: View, simple: str) -> Query:
    """The words that set a note apart from the others."""
    found = [pair for pair in tokens(simple[:20_000]) if pair[0] not in STOP_WORDS and len(pair[0]) > 1]
    counts, spelled = Counter(stem for _, stem in found), {stem: word for word, stem in found}
    weights = {}
    for stem, count in counts.most_common(300):
        if share := view.stores.words.frequency(stem):
            weights[stem] = (1 + math.log(count)) * math.log(1 / share + 0.01)
    best = sorted(weights, key=lambda stem: (-weights[stem], stem))[:_NOTE_TERMS]
    return Query(WordQuery([Term(spelled[stem], stem, 1 + math.log(counts[stem])) for stem in best]))


def _correct(view: View, query: Query, exempt: set[str]) -> None:
    """Add the likeliest spellings of each word that no file in view holds."""
    index = view.stores.words
    doubtful = (term for term in list(query.words.terms) if len(term.word) > 3 and term.word not in exempt)
    unknown = [
        t for t in doubtful if t.word.isalpha() and not is_unspaced(t.word) and not index.holds(t.stem, view.allowed)
    ]
    asked = len(query.words.terms)
    # "planets" is no slip for "plants", though no note holds it.
    slips = [term.word for term in unknown if not (view.space and view.space.embedder.knows(term.word))]
    for word in slips[:_MOST_CORRECTIONS]:
        candidates = index.spelled(_one_slip_from(word)) if len(word) < 30 and index.has_near(word, 1) else []
        if len(word) > 8:
            candidates += [
                other for other in index.starting(word[:4]) if OSA.distance(word, other, score_cutoff=2) == 2
            ]
        pairs = (pair for candidate in candidates[:8] for pair in tokens(candidate) if pair[0] not in STOP_WORDS)
        held = [pair for pair in pairs if index.holds(pair[1], view.allowed)]
        for (written, stem), weight in zip(held, CORRECTED_WEIGHTS, strict=False):
            query.corrections.setdefault(word, written)
            query.words.terms.append(Term(written, stem, weight))
    query.matchable = 1 - (len(unknown) - len(query.corrections)) / max(asked, 1)


def respelled(text: str, corrections: dict[str, str]) -> str:
    return re.sub(r"[^\W_]+", lambda word: corrections.get(simplify(word[0]), word[0]), text)


def _one_slip_from(word: str) -> set[str]:
    """With a letter swapped, dropped or added, or in a longer word replaced."""
    letters = {*word, *next((alphabet for alphabet in _ALPHABETS if word[0] in alphabet), "")}
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    slips = {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
    slips |= {head + letter + tail for head, tail in cuts for letter in letters}
    if len(word) > 4:
        slips |= {head + letter + tail[1:] for head, tail in cuts if tail for letter in ("", *letters)}
    return slips - {word}
