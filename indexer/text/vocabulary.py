"""The words that a text is made of."""

from __future__ import annotations

from collections import Counter

from indexer.text.query import Term
from indexer.text.tokens import telling_tokens

_MOST_STEMS = 300


def commonest_terms(simple: str) -> list[Term]:
    """Return the commonest stems of a simplified text, apart from stop words. The weight of each is its count."""
    found = telling_tokens(simple)
    spelled = {stem: word for word, stem in found}
    commonest = Counter(stem for _, stem in found).most_common(_MOST_STEMS)
    return [Term(spelled[stem], stem, count) for stem, count in commonest]
