"""Find a query's words in a text, in the forms that the word index takes for the same."""

from __future__ import annotations

import math
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from rapidfuzz.distance import Prefix

from indexer.ranking.query.analyse import Query
from indexer.ranking.weights import AnalysisWeights
from indexer.text.forms import one_letter
from indexer.text.query import Term, WordQuery
from indexer.text.times import is_relative
from indexer.text.tokens import tokens
from indexer.text.words import is_unspaced, roots, simplify
from indexer.view.view import View

_MOST_TERMS = 16
_SHORTEST_WITHIN = 5
# Letters of scripts with spaces. Those without begin at U+0E00, and end a word as a space does.
_LETTER = r"[^\W_\u0e00-\U0010ffff]"
_REST_OF_WORD = re.compile(rf"(?<!{_LETTER}){_LETTER}*")


class QueryTerm(NamedTuple):
    letters: str
    """Every form of the word starts with these."""
    stem: str
    """It is empty if the letters count wherever they stand."""
    weight: float
    idf: float
    root: str = ""
    """Whatever starts with this counts too, though its stem differs."""

    def occurrences(self, simple: str) -> Iterator[int]:
        """Yield the offsets of the term in a simplified text."""
        letters = self.letters
        stem = self.stem
        at = simple.find(letters)
        while at >= 0:
            has_root = bool(self.root) and simple.startswith(self.root, at)
            if not stem or has_root or ((word := _REST_OF_WORD.match(simple, at)) and _stem_of(word[0]) == stem):
                yield at
            at = simple.find(letters, at + len(letters))

    def is_in(self, simple: str) -> bool:
        return next(self.occurrences(simple), None) is not None


@lru_cache(maxsize=8192)
def _stem_of(word: str) -> str:
    return next((stem for _, stem in tokens(word)), word)


def query_terms(view: View, query: Query, weights: AnalysisWeights) -> list[QueryTerm]:
    """Return the query's most telling terms, of those that some file holds."""
    terms: dict[str, QueryTerm] = {}
    if query.has_subject or not query.timely:
        for term in query.words.terms:
            if not _is_part_of_a_date(query, term.word):
                terms |= {form.stem or form.letters: form for form in _forms(view, query.words, term)}
    highest_idf = max((term.idf for term in terms.values()), default=1.0)
    for whole in (*query.identifiers, *query.dates, *map(simplify, query.literals.all)):
        terms[whole] = QueryTerm(whole, "", weights.whole_in_passage, highest_idf)
    return sorted(terms.values(), key=lambda term: -term.weight * term.idf)[:_MOST_TERMS]


def _is_part_of_a_date(query: Query, word: str) -> bool:
    """A date counts whole. Its "8" or its "may" alone is no evidence."""
    return bool(query.dates) and word in query.time_words and (word[0].isdigit() or not is_relative(word))


def _forms(view: View, query: WordQuery, term: Term) -> list[QueryTerm]:
    """Return what to look for in a text to find a term as the word index does."""
    word, stem, weight = term
    share = view.words.frequency(stem)
    idf = math.log(1 + 1 / (share + 0.001))
    # A numbered name has no other forms: "server12" is not "server13".
    is_numbered = bool(share) and any(map(str.isdigit, word))
    root = roots(word) if query.by_root and not is_numbered else []
    may_be_within = not share or len(word) >= _SHORTEST_WITHIN
    is_within = may_be_within and view.words.holds_in_another_form(stem)
    if not (share or root or is_within) and (not query.languages or is_unspaced(word)):
        return []
    if is_within or not (share or root):
        # It is a part of a longer word, or only another language's stemmer finds it. Its first letters must do.
        start = word[: max(Prefix.similarity(word, stem), 3)]
        spellings = [start] if share else [start, one_letter(start)]
        return [QueryTerm(letters, "", weight, idf) for letters in spellings]
    plain = plain_term(word, stem, weight, idf)
    if not root:
        return [plain]
    start = word[: max(len(word) - 2, len(root[0]))]
    # An English stem may be shorter than the root, as "kiln" is for "kilns".
    return [plain._replace(root=start) if len(plain.letters) < len(start) else QueryTerm(start, "", weight, idf)]


def plain_term(word: str, stem: str, weight: float, idf: float) -> QueryTerm:
    """Return the term that finds a word in the forms that share its English stem."""
    if is_unspaced(word) or not word.isalnum():
        return QueryTerm(word, "", weight, idf)
    # The stemmer ends "study" and "studies" alike in an i.
    shared = stem[:-1] if len(stem) > 3 and stem[-1] in "ie" else stem
    return QueryTerm(word[: Prefix.similarity(word, shared)] or word, stem, weight, idf)
