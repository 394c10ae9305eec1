"""The words that a text is made of."""

from __future__ import annotations

from collections import Counter

from indexer.text.query import Term
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS

_MOST_STEMS = 300


def commonest_terms(simple: str) -> list[Term]:
    """Return the commonest stems of a simplified text, apart from stop words. The weight of each is its count."""
    found = [(word, stem) for word, stem in tokens(simple) if word not in STOP_WORDS and len(word) > 1]
    spelled = {stem: word for word, stem in found}
    commonest = Counter(stem for _, stem in found).most_common(_MOST_STEMS)
    return [Term(spelled[stem], stem, count) for stem, count in commonest]
