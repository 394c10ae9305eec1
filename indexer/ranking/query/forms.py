"""Other ways in which the notes may spell what a query asks for."""

from __future__ import annotations

import re
from collections.abc import Iterator

from indexer.notes.names import name_of
from indexer.text.forms import camel_parts, two_letters, unjoined, without_particle
from indexer.text.query import Term
from indexer.text.stemmers import COMPOUNDING
from indexer.text.tokens import tokens
from indexer.text.words import STOP_WORDS, UNSPACED, is_unspaced, label, simplify
from indexer.view.view import View

_WORD = re.compile(r"[^\W_][\w\u0300-\u036f]*")
_HYPHENATED = re.compile(r"(?<![\w-])([^\W\d_]+)-([^\W\d_]+)(?![\w-])")
_SHORTEST_PART = 4
_LONGEST = 40
_MOST_WORDS = 32
_TITLE_WORDS = 8


def variants(view: View, text: str, lacking: set[str]) -> dict[str, list[Term]]:
    """Map each simplified word of the query to the other spellings that some file holds.

    A word is taken apart only if it is `lacking`, as its parts would otherwise crowd out the word itself.
    """
    found: dict[str, list[Term]] = {}
    for word, spellings in _guesses(view, text, lacking):
        terms = [Term(*pair) for each in spellings for pair in tokens(each) if pair[0] not in STOP_WORDS]
        if held := [term for term in terms if term.word != word and view.words.holds(term.stem)]:
            found.setdefault(word, []).extend(held)
    return found


def _guesses(view: View, text: str, lacking: set[str]) -> Iterator[tuple[str, list[str]]]:
    for typed in list(dict.fromkeys(_WORD.findall(UNSPACED.sub(" ", text))))[:_MOST_WORDS]:
        word = simplify(typed)
        if not typed.isascii():
            yield word, [two_letters(typed), *unjoined(word)]
        if word in lacking:
            yield word, camel_parts(typed) or _compound_parts(view, word)
    for unspaced in UNSPACED.findall(simplify(text))[:_MOST_WORDS]:
        if noun := without_particle(unspaced):
            yield unspaced, [noun]
    # A PDF drops the hyphen at a line's end, and people write both e-mail and email.
    for first, second in _HYPHENATED.findall(simplify(text))[:_MOST_WORDS]:
        yield first, [first + second]
        yield second, [first + second]
    if completed := _title_word(view, text):
        yield label(text).split()[-1], [completed]


def _compound_parts(view: View, word: str) -> list[str]:
    """Return two words of the notes that make this one, with or without a linking s, n or e."""
    if len(word) > _LONGEST or COMPOUNDING.isdisjoint(view.words.languages):
        return []
    for cut in range(_SHORTEST_PART, len(word) - _SHORTEST_PART + 1):
        head = word[:cut]
        tail = word[cut:]
        heads = [head, head[:-1]] if head[-1] in "sne" and cut > _SHORTEST_PART else [head]
        if view.words.spelled([tail]) and (first := view.words.spelled(heads)):
            return [first[0], tail]
    return []


def _title_word(view: View, text: str) -> str:
    """Return the word that completes a query of several words to the start of a title."""
    words = label(text).split()
    if not 1 < len(words) <= _TITLE_WORDS or is_unspaced(words[-1]):
        return ""
    start = " ".join(words)
    entries = [view[doc_id] for doc_id in view.words.named_with(" ".join(words[:-1]))]
    titles = (label(name) for entry in entries for name in (name_of(entry.path), entry.title, *entry.aliases))
    return min((title.split()[len(words) - 1] for title in titles if title.startswith(start)), key=len, default="")
