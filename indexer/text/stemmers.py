"""Tantivy's stemmers for other languages than English, and which of them suits a text."""

from __future__ import annotations

import re
import unicodedata
from collections import Counter
from functools import cache, lru_cache

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from indexer.text.words import simplify

COMPOUNDING = frozenset({"german", "dutch", "swedish", "danish", "norwegian", "finnish", "hungarian"})
SHORTEST_COMPOUND = 7
_BY_STOP_WORDS = (
    "english",
    "german",
    "french",
    "spanish",
    "italian",
    "portuguese",
    "dutch",
    *sorted(COMPOUNDING - {"german", "dutch"}),
)
_BY_SCRIPT = {
    "russian": re.compile(r"[а-я]{3}"),
    "greek": re.compile(r"[α-ωά-ώ]{3}"),
    "arabic": re.compile(r"[\u0621-\u064a]{3}"),
    "tamil": re.compile(r"[\u0b82-\u0bcd]{3}"),
    "turkish": re.compile(r"[ğı]"),
    "romanian": re.compile(r"[șțţ]|ă\b"),
}
STEMMED_LANGUAGES = (*_BY_STOP_WORDS[1:], *_BY_SCRIPT)
_WORD = re.compile(r"[^\W\d_](?:[^\W\d_]|[\u064b-\u065f\u0b82-\u0bcd])*")
_SAMPLE = 1000
_CHARS_FOR_A_VOTE = 300


def words_of(text: str) -> list[str]:
    """Return the words in lower case but with their accents, which the stemmers go by."""
    return _WORD.findall(unicodedata.normalize("NFC", text).replace("İ", "i").lower())


def stemmer_for(text: str) -> str:
    """Return the language that most of the opening words speak for, or "" if that is English or none."""
    votes = Counter(language for word in set(words_of(text[:_SAMPLE])) for language in _speaks_for(word))
    best = max(("english", *STEMMED_LANGUAGES), key=votes.__getitem__)
    too_few = max(1, min(len(text), _SAMPLE) // _CHARS_FOR_A_VOTE)
    return best if best != "english" and votes[best] > too_few else ""


@lru_cache(maxsize=20_000)
def _speaks_for(word: str) -> tuple[str, ...]:
    if scripts := tuple(language for language, letters in _BY_SCRIPT.items() if letters.search(word)):
        return scripts
    return tuple(language for language in _BY_STOP_WORDS if 1 < len(word) < 8 and not _stopper(language).analyze(word))


def stems_in(language: str, words: list[str]) -> list[str]:
    """Return the simplified stems, each behind the language prefix, so that two languages' stems never meet."""
    prefix = language_prefix(language)
    return [prefix + stem for stem in simplify(" ".join(_stemmer(language).analyze(" ".join(words)))).split()]


def language_prefix(language: str) -> str:
    return f"{language[:3]}:"


@cache
def _stemmer(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.whitespace()).filter(Filter.stemmer(language)).build()


@cache
def _stopper(language: str) -> TextAnalyzer:
    return TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.stopword(language)).build()
