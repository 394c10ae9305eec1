"""Turn any text into a query. Nothing in it is syntax, apart from quotes around a phrase."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass, field
from datetime import date
from functools import partial
from itertools import pairwise

from indexer.notes.lines import blank
from indexer.ranking.query.forms import variants
from indexer.ranking.query.periods import settle, spellings, timeliness
from indexer.ranking.query.spelling import corrections, misspellable
from indexer.ranking.weights import Weights
from indexer.records import Entry
from indexer.text.query import Phrase, Term, WordQuery
from indexer.text.recency import Recency, find_recency
from indexer.text.stemmers import words_of
from indexer.text.times import Period, find_time, is_relative
from indexer.text.tokens import tokens
from indexer.text.words import QUOTED, STOP_WORDS, is_unspaced, lone_units, simplify
from indexer.view.view import View

_MOST_TERMS, _MOST_PHRASES, _MOST_IDENTIFIERS = 64, 24, 4
_ASKING = frozenset(
    """anything anyone ever find give happen happened know list many mention mentioned much no not note notes please
    said say show something summarise summarize tell think thought write wrote written""".split()  # noqa: SIM905
)
"""Words that frame a question, and say nothing by being in no note."""
_COMPOUND = re.compile(r"(?<![^\W_])[^\W_]+(?:[-._/:@]{1,2}[^\W_]+)+")


@dataclass(slots=True)
class Query:
    words: WordQuery
    text: str = ""
    identifiers: list[str] = field(default_factory=list)
    """Such as 2.8.1 or inv-204, if they are most of what was asked."""
    corrections: dict[str, str] = field(default_factory=dict)
    is_one_word: bool = False
    absent: list[Term] = field(default_factory=list)
    """The telling words that no file in view holds."""
    periods: list[Period] = field(default_factory=list)
    dates: list[str] = field(default_factory=list)
    """How a note's text may spell them."""
    timely: dict[int, float] = field(default_factory=dict)
    """How much the periods favour each note."""
    recency: Recency | None = None
    time_words: frozenset[str] = frozenset()
    """The words that spell the periods and the recency intent."""

    @property
    def has_subject(self) -> bool:
        """Whether it asks for more than a time."""
        return bool({term.word for term in self.words.terms} - self.time_words - STOP_WORDS - _ASKING)


def analyse(view: View, text: str, today: date, weights: Weights, *, strict: bool) -> Query:
    """With `strict`, quoted phrases are required."""
    simple = simplify(text)
    found, minor = tokens(simple), lone_units(simple)
    time = find_time(simple, today)
    intent = find_recency(blank(simple, [time.span] if time else []))
    spans = [span for span in (time and time.span, intent and intent.span) if span]
    time_words = frozenset(word for word, _ in set(found) - set(tokens(blank(simple, spans))))
    periods = settle(view, time) if time else []
    when = simple[slice(*time.span)] if time else ""
    dates = spellings(when, periods)
    timely = timeliness(view, periods, dates, weights)
    misleading = time_words.intersection(when.split()) if timely and is_relative(when) else frozenset()
    telling = [pair for pair in found if pair[0] not in STOP_WORDS and pair[0] not in misleading] or found
    terms = list({stem: Term(word, stem) for word, stem in telling if word not in minor}.values())
    if len(terms) > _MOST_TERMS:
        terms = sorted(terms, key=lambda term: view.words.frequency(term.stem) or 1)[:_MOST_TERMS]
    pairs = dict.fromkeys((a[1], b[1]) for a, b in pairwise(telling) if a[1] != b[1] and not is_unspaced(a[0]))
    quoted = [run for run in map(tokens, QUOTED.findall(simple)[:_MOST_PHRASES]) if run]
    compounds = [whole for whole in _COMPOUND.findall(simple) if not whole.replace("-", "").isalpha()]
    identifiers = compounds[:_MOST_IDENTIFIERS]
    parts = [run for run in map(tokens, identifiers) if run]
    lacking = [term for term in terms if term.word not in time_words and not view.words.holds(term.stem)]
    languages, typed = view.words.languages, {simplify(word): word for word in words_of(text)}
    if languages:
        stemmed = partial(WordQuery, weights.fields, languages=languages, typed=typed)
        lacking = [term for term in lacking if is_unspaced(term.word) or not view.words.search(stemmed([term]), 1)]
    others = variants(view, text, {term.word for term in lacking})
    lacking, asked = [term for term in lacking if term.word not in others], {term.stem for term in terms}
    respelt = {term.stem: term for found in others.values() for term in found if term.stem not in asked}
    unknown = misspellable(
        [term.word for term in lacking], exempt={word for run in (*quoted, *parts) for word, _ in run}
    )
    respellings = corrections(view, unknown, weights)
    words = WordQuery(
        weights.fields,
        terms=[
            *terms,
            *(term._replace(weight=weights.corrections[0]) for term in respelt.values()),
            *(term for likeliest in respellings.values() for term in likeliest),
        ],
        hints=[Term(unit, unit, weights.unit) for unit in sorted(minor)[:_MOST_TERMS]],
        phrases=[
            *(Phrase(pair, weights.pair, weights.pair_slop) for pair in list(pairs)[:_MOST_PHRASES]),
            *(Phrase(tuple(stem for _, stem in run), weights.quoted) for run in quoted),
            *(Phrase(tuple(stem for _, stem in run), weights.identifier) for run in parts),
        ],
        required=[[word for word, _ in run] for run in quoted] if strict else [],
        by_root=view.words.multilingual,
        languages=languages,
        typed=typed,
    )
    return Query(
        words,
        text,
        identifiers=identifiers if len(telling) - sum(map(len, parts)) <= weights.identifier_company else [],
        corrections={word: likeliest[0].word for word, likeliest in respellings.items()},
        is_one_word=len(terms) == 1 and not time,
        absent=[term for term in lacking if term.word not in respellings and _is_telling(term.word)],
        periods=periods,
        dates=dates,
        timely=timely,
        recency=intent.prefers if intent else None,
        time_words=time_words,
    )


def _is_telling(word: str) -> bool:
    """In a script without spaces, a pair of characters may well straddle two words."""
    return word not in STOP_WORDS and word not in _ASKING and not is_unspaced(word)


def analyse_note(view: View, entry: Entry, weights: Weights) -> Query:
    """The words that set a note apart from the others, by TF-IDF."""
    scored = []
    for term, share in view.vocabulary(entry):
        if share:
            damped = term._replace(weight=1 + math.log(term.weight))
            scored.append((-damped.weight * math.log(1 / share + 0.01), term.stem, damped))
    # Nobody typed these words, so there is no other spelling to allow for.
    boosts = weights.fields._replace(forms=0.0)
    return Query(WordQuery(boosts, [term for _, _, term in sorted(scored)[: weights.note_terms]]))
