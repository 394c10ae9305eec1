"""Turn any text into a query. Nothing in it is syntax, apart from quotes around a phrase."""

from __future__ import annotations

import math
import re
from collections.abc import Set
from dataclasses import dataclass, field
from datetime import date
from itertools import chain, pairwise
from typing import NamedTuple

from indexer.notes.lines import blank
from indexer.notes.periods import Period
from indexer.ranking.query.forms import variants
from indexer.ranking.query.literals import Literals, literals_of
from indexer.ranking.query.periods import settle, spellings, timeliness
from indexer.ranking.query.spelling import corrections, misspellable
from indexer.ranking.weights import AnalysisWeights, TimeWeights, Weights
from indexer.text.query import Phrase, Term, WordQuery
from indexer.text.recency import Recency, asks_for_a_present_fact, find_recency
from indexer.text.stemmers import words_of
from indexer.text.times import find_time
from indexer.text.tokens import tokens
from indexer.text.words import QUOTED, STOP_WORDS, is_unspaced, lone_units, simplify
from indexer.view.view import View

Tokens = list[tuple[str, str]]
"""Each word comes with its stem."""
_MOST_TERMS = 64
_MOST_PHRASES = 24
_MOST_IDENTIFIERS = 4
_ASKING = frozenset(
    """anything anyone ever find give happen happened know list many mention mentioned much no not note notes please
    said say show something summarise summarize tell think thought write wrote written""".split()  # noqa: SIM905
)
"""These words frame a question, and say nothing by being in no note."""
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]+(?:[-._/:@]{1,2}[^\W_]+)+")


@dataclass(slots=True)
class Query:
    words: WordQuery
    text: str = ""
    identifiers: list[str] = field(default_factory=list)
    """These are words such as 2.8.1 or inv-204, if they are most of what was asked."""
    literals: Literals = field(default_factory=Literals)
    corrections: dict[str, str] = field(default_factory=dict)
    is_one_word: bool = False
    absent: list[Term] = field(default_factory=list)
    """No file in view holds these telling words."""
    is_foreign: bool = False
    """Whether the files lack most of its words, as they would in another language."""
    periods: list[Period] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    """A note's text may spell the periods so."""
    timely: dict[int, float] = field(default_factory=dict)
    """This tells, by id, how much the periods favour each note."""
    recency: Recency | None = None
    time_words: frozenset[str] = frozenset()
    """These words spell the periods and the recency intent."""

    @property
    def words_beside_code(self) -> int:
        """The number of its telling words that are in no part of its literals."""
        in_code = {word for part in self.literals.parts for word, _ in tokens(simplify(part))}
        return len({term.word for term in self.words.terms} - in_code - STOP_WORDS - _ASKING)

    @property
    def wants_the_latest(self) -> bool:
        """Whether a later statement may outdate what it finds. It names no time, and does not ask for the first."""
        return not self.periods and self.recency != "oldest"

    @property
    def asks_how_things_stand(self) -> bool:
        """Whether it asks for the latest, or for a present fact. A later event outdates no earlier one."""
        return self.recency == "newest" or asks_for_a_present_fact(simplify(self.text))

    @property
    def has_subject(self) -> bool:
        """Whether it asks for more than a time."""
        return bool({term.word for term in self.words.terms} - self.time_words - STOP_WORDS - _ASKING)


class _Times(NamedTuple):
    """What a query says of time. The first five fields are as in `Query`."""

    periods: list[Period]
    dates: list[str]
    timely: dict[int, float]
    recency: Recency | None
    words: frozenset[str]
    misleading: frozenset[str]
    """These words, such as "yesterday", would mean another day in a note, and so are not searched for."""

    @classmethod
    def none(cls) -> _Times:
        return cls([], [], {}, None, frozenset(), frozenset())


class _Spellings(NamedTuple):
    """How the vault spells the words of a query that it lacks, or also has in other forms."""

    variants: list[Term]
    corrections: dict[str, list[Term]]
    absent: list[Term]


def analyse(view: View, text: str, today: date, weights: Weights, *, strict: bool, is_draft: bool = False) -> Query:
    """Read a text as a query in that view. With `strict`, quoted phrases are required.

    A draft is what someone wrote, and asks for nothing: no time, identifier or code is read from it.
    """
    simple = simplify(text)
    all_tokens = tokens(simple)
    times = _Times.none() if is_draft else _read_times(view, simple, all_tokens, today, weights.time)
    telling = [token for token in all_tokens if token[0] not in STOP_WORDS and token[0] not in times.misleading]
    telling = telling or all_tokens
    units = lone_units(simple)
    terms = _terms(view, [token for token in telling if token[0] not in units])
    quoted = _tokens_of_each(QUOTED.findall(simple)[:_MOST_PHRASES])
    identifiers = _identifiers(simple)
    identifier_tokens = _tokens_of_each(identifiers)
    words = WordQuery(
        weights.fields,
        terms=terms,
        skips_boilerplate=is_draft,
        by_root=view.words.multilingual,
        languages=view.words.languages,
        typed={simplify(word): word for word in words_of(text)},
    )
    literal_words = {word for phrase in (*quoted, *identifier_tokens) for word, _ in phrase}
    spelt = _read_spellings(view, text, words, times.words, literal_words, weights.analysis)
    words.terms = [*terms, *spelt.variants, *chain.from_iterable(spelt.corrections.values())]
    words.hints = [Term(unit, unit, weights.analysis.unit) for unit in sorted(units)[:_MOST_TERMS]]
    words.phrases = _phrases(telling, quoted, identifier_tokens, weights.analysis)
    if strict:
        words.required = [[word for word, _ in phrase] for phrase in quoted]
    other_words = len(telling) - sum(map(len, identifier_tokens))
    return Query(
        words,
        text,
        identifiers=identifiers if other_words <= weights.analysis.identifier_company and not is_draft else [],
        literals=Literals() if is_draft else literals_of(text),
        corrections={word: likeliest[0].word for word, likeliest in spelt.corrections.items()},
        is_one_word=len(terms) == 1 and not times.periods,
        absent=spelt.absent,
        is_foreign=_is_foreign(spelt, terms),
        periods=times.periods,
        dates=times.dates,
        timely=times.timely,
        recency=times.recency,
        time_words=times.words,
    )


def _is_foreign(spelt: _Spellings, terms: list[Term]) -> bool:
    """Words of another language often lie near one of the vault's by chance. One such word alone is a typo."""
    lacking = len(spelt.absent) + len(spelt.corrections)
    is_one_typo = lacking == len(spelt.corrections) == 1
    return 2 * lacking > len(terms) and not is_one_typo


def _read_times(view: View, simple: str, all_tokens: Tokens, today: date, weights: TimeWeights) -> _Times:
    time = find_time(simple, today, multilingual=view.words.multilingual)
    spans = [time.span] if time else []
    recency = None
    if intent := find_recency(blank(simple, spans)):
        recency = intent.prefers
        spans.append(intent.span)
    other_tokens = tokens(blank(simple, spans)) if spans else all_tokens
    words = frozenset(word for word, _ in set(all_tokens).difference(other_tokens))
    if not time:
        return _Times([], [], {}, recency, words, frozenset())
    periods = settle(view, time)
    typed = simple[slice(*time.span)]
    dates = spellings(typed, time, periods)
    timely = timeliness(view, periods, dates, weights)
    misleading = words & {word for word, _ in tokens(typed)} if timely and time.is_relative else frozenset()
    return _Times(periods, dates, timely, recency, words, misleading)


def _terms(view: View, telling: Tokens) -> list[Term]:
    """Return a term for each stem. Of very many, the rarest that the vault holds are kept."""
    terms = list({stem: Term(word, stem) for word, stem in telling}.values())
    if len(terms) > _MOST_TERMS:
        terms.sort(key=lambda term: view.words.frequency(term.stem) or 1)
    return terms[:_MOST_TERMS]


def _identifiers(simple: str) -> list[str]:
    """Return the words that are joined by signs, unless they are plain words with hyphens."""
    joined = [whole for whole in _COMPOUND.findall(simple) if not whole.replace("-", "").isalpha()]
    return joined[:_MOST_IDENTIFIERS]


def _tokens_of_each(texts: list[str]) -> list[Tokens]:
    return [phrase for phrase in map(tokens, texts) if phrase]


def _phrases(
    telling: Tokens, quoted: list[Tokens], identifiers: list[Tokens], weights: AnalysisWeights
) -> list[Phrase]:
    neighbours = dict.fromkeys(
        (stem, next_stem)
        for (word, stem), (_, next_stem) in pairwise(telling)
        if stem != next_stem and not is_unspaced(word)
    )
    return [
        *(Phrase(pair, weights.pair, weights.pair_slop) for pair in list(neighbours)[:_MOST_PHRASES]),
        *(Phrase(tuple(stem for _, stem in phrase), weights.quoted) for phrase in quoted),
        *(Phrase(tuple(stem for _, stem in phrase), weights.identifier) for phrase in identifiers),
    ]


def _read_spellings(
    view: View, text: str, words: WordQuery, time_words: Set[str], literal_words: Set[str], weights: AnalysisWeights
) -> _Spellings:
    """The `literal_words`, which are in quotes or in an identifier, are never taken for typos."""
    lacking = [term for term in words.terms if term.word not in time_words and not _is_held(view, words, term)]
    other_forms = variants(view, text, {term.word for term in lacking})
    lacking = [term for term in lacking if term.word not in other_forms]
    asked = {term.stem for term in words.terms}
    new_forms = {term.stem: term for term in chain.from_iterable(other_forms.values()) if term.stem not in asked}
    corrected = corrections(view, misspellable([term.word for term in lacking], literal_words), weights.corrections)
    return _Spellings(
        variants=[term._replace(weight=weights.corrections[0]) for term in new_forms.values()],
        corrections=corrected,
        absent=[term for term in lacking if term.word not in corrected and _is_telling(term.word)],
    )


def _is_held(view: View, words: WordQuery, term: Term) -> bool:
    """Whether some file holds the term, by its English stem or by that of another language."""
    if view.words.holds(term.stem):
        return True
    if not words.languages or is_unspaced(term.word):
        return False
    return bool(view.words.search(WordQuery(words.boosts, [term], languages=words.languages, typed=words.typed), 1))


def _is_telling(word: str) -> bool:
    """In a script without spaces, a pair of characters may well straddle two words."""
    return word not in STOP_WORDS and word not in _ASKING and not is_unspaced(word)


def analyse_example(view: View, vocabulary: list[Term], weights: Weights) -> Query:
    """Return a query of the words that set a text apart from the notes, by TF-IDF. Each term's weight is its count."""
    scored = []
    for term, share in zip(vocabulary, view.words.frequencies(term.stem for term in vocabulary), strict=True):
        if share:
            damped = term._replace(weight=1 + math.log(term.weight))
            idf = math.log(1 / share + 0.01)
            scored.append((-damped.weight * idf, term.stem, damped))
    # Nobody typed these words, so there is no other spelling to allow for.
    boosts = weights.fields._replace(forms=0.0, names=weights.similar.names)
    terms = [term for _, _, term in sorted(scored)[: weights.analysis.note_terms]]
    return Query(WordQuery(boosts, terms, skips_boilerplate=True))
