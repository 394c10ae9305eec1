"""The words of the files in a view."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from indexer.stores.allowed import Allowed
from indexer.stores.words import Words
from indexer.text.query import UNWEIGHTED, Term, WordQuery
from indexer.text.tokens import tokens
from indexer.text.words import simplify

_FEW_NAMES = 50


class WordView:
    def __init__(self, words: Words, allowed: Allowed) -> None:
        self._words = words
        self._allowed = allowed

    def allowing(self, flags: NDArray[np.bool_]) -> Allowed:
        """Return the flagged ones of these files. IDF is still counted in all of them."""
        return self._allowed.among(flags)

    @property
    def multilingual(self) -> bool:
        """Whether the reader may see notes in other languages than English, which are indexed by their roots too."""
        return self._allowed.readable.multilingual

    def search(self, query: WordQuery, limit: int | None = None) -> dict[int, float]:
        """Return the best files' BM25 scores by id, best first."""
        return self._words.search(query, self._allowed, self._allowed.count if limit is None else limit)

    def containing(self, words: Sequence[str], limit: int | None = None) -> list[int]:
        """Return every file with that phrase as written, or the best of them."""
        return self._words.containing(words, self._allowed, self._allowed.count if limit is None else limit)

    def holding(self, text: str) -> list[int]:
        """Return every file with that word in any of its forms, or with that phrase as written."""
        found = tokens(simplify(text))
        if len(found) == 1:
            typed = {found[0][0]: text.strip().lower()}
            return list(self.search(WordQuery(UNWEIGHTED, [Term(*found[0])], languages=self.languages, typed=typed)))
        return self.containing([word for word, _ in found]) if found else []

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages beside English for which some file in view was stemmed."""
        if self._allowed.languages is None:
            self._allowed.languages = self._words.languages(self._allowed)
        return self._allowed.languages

    def named_with(self, simple: str) -> list[int]:
        """Return a few files with all those words in their names."""
        stems = [stem for _, stem in tokens(simple)]
        return self._words.named_with(stems, self._allowed, _FEW_NAMES) if stems else []

    def holds_in_another_form(self, stem: str) -> bool:
        """Whether a file holds the stem in a camelCase word, or with its umlauts or articles written otherwise."""
        return self._words.holds(stem, self._allowed, ("forms",))

    def holds(self, stem: str) -> bool:
        return self._words.holds(stem, self._allowed)

    def has_near(self, word: str) -> bool:
        return self._words.has_near(word, self._allowed)

    def spelled(self, candidates: Iterable[str]) -> list[str]:
        """Return the candidates that some file holds as written, most frequent first."""
        return self._words.spelled(candidates, self._allowed)

    def starting(self, prefix: str) -> list[str]:
        """Return the words that start with the prefix, most frequent first."""
        return self._words.starting(prefix, self._allowed)

    def idf(self, stem: str) -> float:
        """Return a stem's IDF among the readable files, whatever the filters."""
        return self._words.idf(stem, self._allowed)

    def frequencies(self, stems: Iterable[str]) -> list[float]:
        """Return the share of the readable files that hold each stem, whatever the filters."""
        return self._words.frequencies(stems, self._allowed)

    def frequency(self, stem: str) -> float:
        """Return the share of the readable files that hold a stem, whatever the filters; but 0 if none in view does."""
        [share] = self._words.frequencies([stem], self._allowed)
        return share if self._allowed is self._allowed.readable or self.holds(stem) else 0.0
