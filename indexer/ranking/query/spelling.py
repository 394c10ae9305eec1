"""Correct and complete words, from those that the files in view hold."""

from __future__ import annotations

import re
import string
from collections.abc import Sequence, Set

from rapidfuzz.distance import OSA

from indexer.text.query import Term
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS, is_unspaced, simplify
from indexer.view.view import View

_MOST_CORRECTIONS = 4
_MOST_CANDIDATES = 8
_SHORTEST = 4
"""A word with fewer letters is not corrected."""
_TWO_TYPOS_FROM = 9
"""A word with so many letters may hold two typos."""
_LONGEST = 29
_ALPHABETS = (string.ascii_lowercase, "абвгдежзиклмнопрстуфхцчшщъыьэюяіє", "αβγδεζηθικλμνξοπρστυφχψω")


def misspellable(lacking: list[str], exempt: Set[str]) -> list[str]:
    """Return those of the lacking words that could be misspelt."""
    doubtful = (word for word in lacking if len(word) >= _SHORTEST and word not in exempt)
    return [word for word in doubtful if word.isalpha() and not is_unspaced(word)]


def corrections(view: View, unknown: list[str], weights: Sequence[float]) -> dict[str, list[Term]]:
    """Return each word's likeliest spellings: those at an edit distance of 1 or 2, then those that start with it."""
    found = {}
    words = view.words
    model = view.model
    # "planets" is no typo for "plants", though no note holds it.
    typos = [word for word in unknown if not (model and model.knows(word))]
    for word in typos[:_MOST_CORRECTIONS]:
        candidates = words.spelled(_one_edit_from(word)) if len(word) <= _LONGEST and words.has_near(word) else []
        if len(word) >= _TWO_TYPOS_FROM:
            alike = words.starting(word[:_SHORTEST])
            candidates += [other for other in alike if OSA.distance(word, other, score_cutoff=2) == 2]
        candidates = list(dict.fromkeys([*candidates, *filter(str.isalpha, words.starting(word))]))
        pairs = [pair for other in candidates[:_MOST_CANDIDATES] for pair in tokens(other) if pair[0] not in STOP_WORDS]
        if pairs:
            found[word] = [Term(*pair, weight) for pair, weight in zip(pairs, weights, strict=False)]
    return found


def respelled(text: str, corrected: dict[str, str]) -> str:
    return re.sub(r"[^\W_]+", lambda word: corrected.get(simplify(word[0]), word[0]), text)


def completion(view: View, prefix: str) -> str:
    """Return the most frequent word that starts so, or "" if there is none or `prefix` is itself a word in view."""
    found = tokens(simplify(prefix))
    words = view.words
    if len(found) != 1 or found[0][0] in STOP_WORDS or is_unspaced(found[0][0]) or words.containing([found[0][0]]):
        return ""
    start, stem = found[0]
    longer = [word for word in words.starting(start) if word not in STOP_WORDS]
    if words.holds(stem):
        # It is a form of a word in the notes, or that word's stem, so no other word is meant.
        longer = [word for word in longer if tokens(word)[0][1] == stem]
    return next(iter(longer), "")


def _one_edit_from(word: str) -> set[str]:
    """Return the word with two letters swapped or one added, and a longer word also with one dropped or replaced."""
    letters = {*word, *next((alphabet for alphabet in _ALPHABETS if word[0] in alphabet), "")}
    cuts = [(word[:place], word[place:]) for place in range(len(word) + 1)]
    edits = {head + tail[1] + tail[0] + tail[2:] for head, tail in cuts if len(tail) > 1}
    edits |= {head + letter + tail for head, tail in cuts for letter in letters}
    if len(word) > _SHORTEST:
        edits |= {head + letter + tail[1:] for head, tail in cuts if tail for letter in ("", *letters)}
    return edits - {word}
