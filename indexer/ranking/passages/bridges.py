"""A second hop by a bridge: a proper name in the leading passage leads to the notes that say most of it.

People are mentioned by a first name or a nickname, and firms in a property, so such a name is seldom a title.
"""

from __future__ import annotations

import re
from itertools import pairwise
from typing import NamedTuple

from indexer.filters import Filters
from indexer.notes.calendar_words import ENGLISH_WEEKDAYS, MONTHS
from indexer.notes.lines import Span
from indexer.ranking.notes.pipeline import Plan
from indexer.ranking.notes.search import Search
from indexer.ranking.passages.offers import Offer, leaves_open, merged
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Source, score_passages
from indexer.ranking.passages.snippets import SENTENCE_BREAK
from indexer.ranking.query.analyse import Query
from indexer.ranking.query.terms import QueryTerm, query_terms
from indexer.records import Document, Entry
from indexer.text.query import Term, WordQuery
from indexer.text.tokens import telling_words
from indexer.text.words import simplify
from indexer.view.lease import Lease
from indexer.view.view import View

_WORD = re.compile(r"(?P<inside>(?<=[\w,;] ))?[^\W\d_]{2,}")
_MOST_NAMES = 12
_JUST_AHEAD = 1e-4


class _Name(NamedTuple):
    term: Term
    is_sure: bool
    """Its capital stands inside a sentence, where an ordinary word has none."""


def with_bridged(offers: list[Offer], search: Search, lease: Lease, filters: Filters) -> list[Offer]:
    """Add a passage from each of the notes that the first one's names lead to, if it leaves the question open."""
    plan = search.plan
    if not (offers and plan.query.has_subject and leaves_open(offers[0], plan)):
        return offers
    leader = offers[0]
    scores = _entry_scores(offers, plan)
    names = _names_in(leader, plan)
    held = telling_words(leader.simple)
    rest = [term._replace(weight=plan.weights.bridges.rest) for term in plan.query.words.terms if term.stem not in held]
    # Nobody typed the names, so there is no other spelling to allow for.
    boosts = plan.weights.fields._replace(forms=0.0)
    with lease.copying() as whole:
        view = whole.where(filters).in_use
        view = view.without(entry.id for entry in view.at([leader.path]))
        bridges = [name.term for name in names if _leads_somewhere(view, name, plan)]
        if not (bridges and scores):
            return offers
        entries = [view[doc_id] for doc_id in view.words.search(WordQuery(boosts, bridges, hints=rest), len(scores))]
        copies = {entry: Source(view.document(entry), search.similarities(view, entry)) for entry in entries}
        terms = query_terms(view, Query(WordQuery(boosts, [*bridges, *rest])), plan.weights.analysis)
    found = []
    for (entry, source), score in zip(copies.items(), scores, strict=False):
        quotation = Quotation(entry, source.document)
        found += [Offer(quotation, span, score, via=leader.path) for span in _worth_quoting(entry, source, terms, plan)]
    return merged(offers, found)


def _entry_scores(offers: list[Offer], plan: Plan) -> list[float]:
    """A bridge is a guess, so each goes just ahead of a passage in which the reranker has found nothing."""
    weights = plan.weights.bridges
    least = plan.weights.second_look.least_good
    displaced = [offer for offer in offers[weights.first_place :] if not offer.via and (offer.relevance or 0) < least]
    scores = [offer.score + _JUST_AHEAD for offer in displaced[: weights.notes]]
    return scores + [offers[-1].score] * (weights.notes - len(scores))


def _names_in(leader: Offer, plan: Plan) -> list[_Name]:
    """Return the capitalised words that the question lacks. Those of the sentence that matches it best count most."""
    quotation = leader.quotation
    text = quotation.flat if _counts_whole(quotation.document, plan) else quotation.flat[slice(*leader.span)]
    sentences = sorted(SENTENCE_BREAK.split(text), key=lambda sentence: -plan.share_held(simplify(sentence)))
    asked = {term.stem for term in plan.query.words.terms}
    names: dict[str, _Name] = {}
    for place, sentence in enumerate(sentences):
        weight = 1.0 if place == 0 else plan.weights.bridges.other_sentence
        for found in _WORD.finditer(sentence):
            capitalised = telling_words(simplify(found[0])) if found[0][0].isupper() else {}
            for stem, word in capitalised.items():
                if stem not in asked and word not in MONTHS and word not in ENGLISH_WEEKDAYS:
                    names.setdefault(stem, _Name(Term(word, stem, weight), found["inside"] is not None))
    return list(names.values())[:_MOST_NAMES]


def _leads_somewhere(view: View, name: _Name, plan: Plan) -> bool:
    """Whether the word is in some note's name, or is surely a name and in few notes."""
    word = name.term.word
    most = plan.weights.bridges.most_holders
    return bool(view.words.named_with(word)) or (name.is_sure and len(view.words.containing([word], most + 1)) <= most)


def _worth_quoting(entry: Entry, source: Source, terms: list[QueryTerm], plan: Plan) -> list[Span]:
    """Return all of a short note, and the best passage of any other."""
    document = source.document
    if _counts_whole(document, plan):
        # A citation names one page and one date.
        edges = sorted({0, *document.pages, *(part.start for part in entry.dated_parts), len(document.text)})
        return [(start, end) for start, end in pairwise(edges) if document.text[start:end].strip()]
    passages = score_passages([source], terms, plan.weights.passages)
    best = passages.score.argmax()
    return [(int(passages.start[best]), int(passages.end[best]))]


def _counts_whole(document: Document, plan: Plan) -> bool:
    """A short note on a person or a place has many of its facts in its properties, so it counts whole."""
    return len(document.text) <= plan.weights.bridges.short_note
