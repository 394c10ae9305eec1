"""Find a query's words in a text, in the forms that the word index takes for the same."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from indexer.ranking.query.analyse import Query
from indexer.text.forms import one_letter
from indexer.text.times import is_relative
from indexer.text.tokens import tokens
from indexer.text.words import is_unspaced, roots
from indexer.view.view import View

_MOST_TERMS, _SHORTEST_WITHIN = 16, 5
# Letters of scripts with spaces. Those without begin at U+0E00, and end a word as a space does.
_LETTER = r"[^\W_\u0e00-\U0010ffff]"
_REST_OF_WORD = re.compile(rf"(?<!{_LETTER}){_LETTER}*")


class QueryTerm(NamedTuple):
    letters: str
    """What every form of the word starts with."""
    stem: str
    """Empty if the letters count wherever they stand."""
    weight: float
    rarity: float
    """Its inverse document frequency in the vault."""

    def occurrences(self, simple: str) -> Iterator[int]:
        """The offsets, in simplified text."""
        letters, stem, at = self.letters, self.stem, simple.find(self.letters)
        while at >= 0:
            if not stem or ((word := _REST_OF_WORD.match(simple, at)) and _stem_of(word[0]) == stem):
                yield at
            at = simple.find(letters, at + len(letters))

    def is_in(self, simple: str) -> bool:
        return next(self.occurrences(simple), None) is not None


@lru_cache(maxsize=8192)
def _stem_of(word: str) -> str:
    return next((stem for _, stem in tokens(word)), word)


def query_terms(view: View, query: Query) -> list[QueryTerm]:
    """The most telling of those that some file holds."""
    terms: dict[str, QueryTerm] = {}
    for word, stem, weight in query.words.terms if query.has_subject or not query.timely else ():
        if query.dates and word in query.time_words and (word[0].isdigit() or not is_relative(word)):
            continue  # A date counts whole. Its "8" or its "may" alone is no evidence.
        root = roots(word) if query.words.by_root else []
        share = view.words.frequency(stem)
        within = (not share or len(word) >= _SHORTEST_WITHIN) and view.words.holds_in_another_form(stem)
        if not (share or root or within or (query.words.languages and not is_unspaced(word))):
            continue
        rarity = math.log(1 + 1 / (share + 0.001))
        if within or not (share or root):
            start = word[: max(Prefix.similarity(word, stem), 3)]
            terms |= {
                letters: QueryTerm(letters, "", weight, rarity)
                for letters in (start, one_letter(start))[: 1 + (not share)]
            }
        elif root or is_unspaced(word) or not word.isalnum():
            letters = word[: max(len(word) - 2, len(root[0]))] if root else word
            terms[letters] = QueryTerm(letters, "", weight, rarity)
        else:
            # The stemmer ends "study" and "studies" alike in an i.
            letters = word[: Prefix.similarity(word, stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem)]
            terms[stem] = QueryTerm(letters or word, stem, weight, rarity)
    rarest = max((term.rarity for term in terms.values()), default=1.0)
    terms |= {whole: QueryTerm(whole, "", 2.0, rarest) for whole in (*query.identifiers, *query.dates)}
    return sorted(terms.values(), key=lambda term: -term.weight * term.rarity)[:_MOST_TERMS]
