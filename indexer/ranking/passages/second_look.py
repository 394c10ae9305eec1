"""A second look: a cross-encoder reads the leading passages with the question, and those that answer rise."""

from __future__ import annotations

import math
from collections import Counter, defaultdict
from itertools import islice

import numpy as np

from indexer.embedding.base import Reranker
from indexer.notes.layout import Table
from indexer.notes.lines import Span
from indexer.ranking.notes.pipeline import Plan
from indexer.ranking.passages.offers import Offer, best_first, count_places, prose_of
from indexer.ranking.passages.quotation import Quotation
from indexer.ranking.passages.scoring import Source, score_passages
from indexer.ranking.query.analyse import Query
from indexer.ranking.query.terms import QueryTerm, plain_term
from indexer.ranking.weights import SecondLookWeights
from indexer.text.language import Language, language_of
from indexer.text.tokens import telling_words, tokens
from indexer.text.words import STOP_WORDS, simplify

_QUESTION_CHARS = 400
_TITLE_CHARS = 100
_HEADER_CHARS = 200
_TELLING_LEADERS = 5
_UNSHARED_WORD = 0.3
"""A word of the question that no answer holds keeps this much of its weight."""


def second_look(offers: list[Offer], quotations: list[Quotation], plan: Plan, reranker: Reranker) -> list[Offer]:
    """Have the reranker read the leading offers, and more of the `quotations` for as long as answers keep coming."""
    weights = plan.weights.second_look
    if not plan.query.has_subject:
        return offers
    if not reranker.is_multilingual:
        if _is_foreign(plan.query) or not all(offer.quotation.may_be_english for offer in offers[:_TELLING_LEADERS]):
            return offers
        quotations = [quotation for quotation in quotations if quotation.may_be_english]
    question = _without_relative_time(plan.query)[:_QUESTION_CHARS]
    known = set(quotations)
    waiting = (offer for offer in offers if offer.quotation in known)

    def judged(batch: list[Offer]) -> list[Offer]:
        relevances = reranker.relevance(question, list(map(_to_read, batch))).clip(0).tolist() if batch else []
        return [offer._replace(relevance=relevance) for offer, relevance in zip(batch, relevances, strict=True)]

    read = judged(list(islice(waiting, weights.first)))
    if best_relevance(read) < weights.sure or len(answering(read, weights)) > 1:
        read += judged(list(islice(waiting, weights.while_unsure - weights.first)))
    # What is read from here on was chosen by other words, so its own score says little.
    least_score = min((offer.score for offer in islice(waiting, weights.first)), default=None)
    earlier: list[Offer] = []
    while least_score is not None and (room := _room(read, earlier, weights)) > 0:
        alike = _like_the_answers(read, quotations, plan, room)
        if not alike:
            break
        earlier = list(read)
        read += judged([Offer(quotation, span, least_score, is_worth_reading=False) for quotation, span in alike])
    return _rescored(best_first([*offers, *read]), weights)


def _to_read(offer: Offer) -> str:
    """Return the passage under its note's title. A table's rows say little without its header, so they get that too."""
    quotation = offer.quotation
    lines = [quotation.entry.title[:_TITLE_CHARS]]
    block = quotation.block_at(offer.span[0])
    if isinstance(block, Table) and block.start < offer.span[0]:
        lines.append(prose_of(quotation.document, (block.start, block.header_end))[:_HEADER_CHARS])
    return "\n".join([*lines, offer.prose])


def _without_relative_time(query: Query) -> str:
    """Return the question less words such as "yesterday", which are not searched for as a note means another day."""
    misleading = query.time_words - {term.word for term in query.words.terms} - STOP_WORDS
    return " ".join(typed for typed in query.text.split() if misleading.isdisjoint(dict(tokens(simplify(typed)))))


def may_be_in_english(query: Query, quotations: list[Quotation]) -> bool:
    """Whether a reranker that knows only English could have anything to read."""
    return not _is_foreign(query) and any(quotation.may_be_english for quotation in quotations)


def _is_foreign(query: Query) -> bool:
    language = language_of(simplify(query.text))
    # A few words tell no language, but those of another one are mostly in no note.
    return language == Language.OTHER or (language == Language.UNKNOWN and query.is_foreign)


def best_relevance(offers: list[Offer]) -> float:
    return max((offer.relevance or 0.0 for offer in offers), default=0.0)


def answering(offers: list[Offer], weights: SecondLookWeights) -> list[Offer]:
    """Return the offers that the reranker finds to answer about as well as the best."""
    least = max(weights.good_share * best_relevance(offers), weights.least_good)
    return [offer for offer in offers if (offer.relevance or 0.0) >= least]


def fitting(offers: list[Offer], weights: SecondLookWeights) -> list[Offer]:
    """Return the offers that the reranker finds to be on the subject."""
    return [offer for offer in offers if (offer.relevance or 0.0) >= weights.least_good]


def _room(read: list[Offer], earlier: list[Offer], weights: SecondLookWeights) -> int:
    """Return how many passages to read next, where `earlier` had been read before the last of these rounds.

    The more notes answer, the more there may be. And one that seems to settle the question may only state a goal,
    so a few more are read for as long as they bring new notes on the subject.
    """
    depth = weights.first + weights.for_each_answer * (count_places(answering(read, weights)) - 1)
    if count_places(fitting(read, weights)) > count_places(fitting(earlier, weights)):
        depth = max(depth, len(read) + weights.while_new)
    return min(min(depth, weights.most) - len(read), weights.at_once)


def _like_the_answers(
    read: list[Offer], quotations: list[Quotation], plan: Plan, most: int
) -> list[tuple[Quotation, Span]]:
    """Return the unread passages that are most like the answers by their own words.

    An aside in a note on another subject scores little at first, as its note and its neighbours do not fit.
    """
    terms = _words_of_answers(answering(read, plan.weights.second_look), plan)
    own_words = plan.weights.passages._replace(next_words=0, earlier_words=0, opening=0, fullness=0)
    passages = score_passages([Source(quotation.document, None) for quotation in quotations], terms, own_words)
    order = np.argsort(-passages.score, kind="stable")[: len(read) + most]
    order = order[passages.holds_words[order]]
    columns = (passages.source[order].tolist(), passages.start[order].tolist(), passages.end[order].tolist())
    best = [(quotations[source], (start, end)) for source, start, end in zip(*columns, strict=True)]
    done = {(offer.quotation, offer.span) for offer in read}
    return [passage for passage in best if passage not in done][:most]


def _words_of_answers(answers: list[Offer], plan: Plan) -> list[QueryTerm]:
    """Return the question's words and the answers' commonest, each weighted by the share of answers that hold it."""
    holders: Counter[str] = Counter()
    spelled: dict[str, str] = {}
    for answer in answers:
        words = telling_words(answer.simple)
        spelled |= words
        holders.update(list(words))
    asked = [
        term._replace(weight=term.weight * (_UNSHARED_WORD + holders.pop(term.stem, 0) / len(answers)))
        for term in plan.terms
    ]
    idf = max((term.idf for term in plan.terms), default=1.0)
    commonest = holders.most_common(plan.weights.second_look.shared_words)
    return [*asked, *(plain_term(spelled[stem], stem, count / len(answers), idf) for stem, count in commonest)]


def _whole_lines(offer: Offer) -> Span:
    text = offer.quotation.flat
    start, end = offer.span
    line_end = text.find("\n", end - 1)
    return text.rfind("\n", 0, start + 1) + 1, len(text) if line_end < 0 else line_end


def _rescored(offers: list[Offer], weights: SecondLookWeights) -> list[Offer]:
    """Add to each score the passage's relevance, or a part of that of a passage near it.

    An answer goes on after the sentence that the reranker knows it by, and the rest of its line belongs to it.
    """
    verdicts: dict[Quotation, list[tuple[Span, Span, float]]] = defaultdict(list)
    for offer in offers:
        if offer.relevance:
            verdicts[offer.quotation].append((offer.span, _whole_lines(offer), offer.relevance))
    least = weights.noise_share * best_relevance(offers)

    def with_gain(offer: Offer) -> Offer:
        start, end = offer.span
        gain = offer.relevance or 0.0
        for span, lines, relevance in verdicts.get(offer.quotation, ()):
            if relevance > gain:
                share = weights.same_line if start < lines[1] and end > lines[0] + 1 else weights.nearby
                gap = max(start - span[1], span[0] - end, 0)
                gain = max(gain, relevance * share * math.exp(-gap / weights.reach))
        is_worth_reading = offer.is_worth_reading or gain > max(least, weights.least_good)
        return offer._replace(score=offer.score + weights.relevance * gain, is_worth_reading=is_worth_reading)

    return best_first(with_gain(offer) if offer.quotation in verdicts else offer for offer in offers)
