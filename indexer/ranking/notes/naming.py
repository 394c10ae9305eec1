"""Find the notes whose title or alias a text holds as whole words."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from indexer.embedding.base import Vectors
from indexer.ranking.notes.leading import leading_part
from indexer.ranking.query.terms import QueryTerm
from indexer.records import Entry
from indexer.text.words import STOP_WORDS, is_unspaced, label
from indexer.view.view import View

_MOST_NAMES = 4
_INSIDE_A_SENTENCE = re.compile(r"(?<=[\w,;] )[^\W\da-z]\w*")


def named_in(view: View, text: str) -> Iterator[tuple[str, Entry]]:
    """Yield each name in a short text, with its note. Of names that overlap, the longest counts."""
    words = label(text).split()
    bearers = view.named_by(words)
    rest = f" {' '.join(words)} "
    places = {}
    for name in sorted(bearers, key=lambda name: (-len(name), name)):
        if (at := rest.find(f" {name} ")) >= 0:
            places[name] = at
            rest = rest.replace(f" {name} ", f" {'.' * len(name)} ")
    for name in sorted(places, key=places.__getitem__):
        # A name that several files have, such as README, means none of them in particular.
        first, *others = bearers[name]
        if first.is_note and not others and any(map(_is_telling, name.split())):
            yield name, first


def _is_telling(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit()


def named_by_match(view: View, terms: Sequence[QueryTerm], vector: Vectors | None, entry: Entry) -> list[Entry]:
    """Return the notes that the matching part of a file names. A part that names many is a list, and names none."""
    if not entry.has_text:
        return []
    written, simple = leading_part(view, entry, terms, vector)
    names = dict(named_in(view, simple))
    capitalised = [word for word in _INSIDE_A_SENTENCE.findall(written) if not word.islower()] if names else []
    proper_names = set(label(" ".join(capitalised)).split())
    # One ordinary word, such as "settings", stands for its note only with a capital inside a sentence.
    named = [note for name, note in names.items() if " " in name or is_unspaced(name) or name in proper_names]
    others = list(dict.fromkeys(note for note in named if note is not entry))
    return others if len(others) <= _MOST_NAMES else []
