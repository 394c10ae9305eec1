"""Find the files that hold a query's code as it was typed, such as `git branch -D`. The word index drops its signs."""

from __future__ import annotations

import re
from collections import defaultdict

from indexer.notes.lines import Span
from indexer.text.tokens import tokens
from indexer.text.words import is_unspaced, simplify
from indexer.view.lease import Lease
from indexer.view.view import View


def possibly_verbatim(view: View, literals: list[str]) -> dict[str, list[str]]:
    """Return, by path, the literals that each file may hold, going by their words alone."""
    possible: defaultdict[str, list[str]] = defaultdict(list)
    for literal in literals:
        words = [word for word, _ in tokens(simplify(literal))]
        for doc_id in view.words.containing(words) if words else view.with_text:
            possible[view[doc_id].path].append(literal)
    return possible


def held_verbatim(lease: Lease, possible: dict[str, list[str]]) -> dict[str, list[str]]:
    """Return, by path, those of the possible literals that each file does hold. This releases the lease's view."""
    literals = {literal for of_file in possible.values() for literal in of_file}
    patterns = {literal: _whole(literal) for literal in literals}
    samples = {literal: max(literal.split(), key=len).encode() for literal in literals}
    held = {}
    for entry, data in lease.texts(possible):
        likely = [literal for literal in possible[entry.path] if samples[literal] in data]
        text = data.decode() if likely else ""
        if found := [literal for literal in likely if patterns[literal].search(text)]:
            held[entry.path] = found
    return held


def place_of(text: str, literals: list[str]) -> Span | None:
    """Return where a text first has the longest of the literals that it holds."""
    found = _whole(max(literals, key=len)).search(text)
    return found.span() if found else None


def _whole(literal: str) -> re.Pattern[str]:
    """Match it where it is no part of a longer word, flag or operator: `-f` is not in `--force`, nor `==` in `===`."""
    first, *rest = map(re.escape, literal.split())
    before = r"[\w-]" if literal.startswith("-") and literal.strip("-")[:1].isalnum() else _continuing(literal[0])
    after = r"\w|-\w" if _is_in_a_word(literal[-1]) else _continuing(literal[-1])
    if literal.split()[-1] in ("-", "--", "."):
        after = r"[\w./-]"
    # With the text in front of the look-behind, `re` skips ahead to it instead of trying each place.
    return re.compile(r"\s+".join([f"{first}(?<!{before}{first})", *rest]) + f"(?!{after})")


def _continuing(edge: str) -> str:
    """Return a pattern for a character that would make something else of a literal with that edge."""
    if _is_in_a_word(edge):
        return r"\w"
    return re.escape(edge) if edge in "=<>&|+-*?:." else r"\x00"


def _is_in_a_word(character: str) -> bool:
    return character.isalnum() and not is_unspaced(character)
