"""A query of the word index, as an object, so that no text is a syntax error."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import NamedTuple


class Term(NamedTuple):
    word: str
    stem: str
    weight: float = 1.0


class Phrase(NamedTuple):
    stems: tuple[str, ...]
    weight: float
    slop: int = 0


class Boosts(NamedTuple):
    """What a match in each field counts for, beside one of a stem in the body."""

    names: float
    headings: float
    written: float
    """The word in the very form that was asked for."""
    roots: float
    """Its first letters, in a note that is not in English."""
    both_forms: float
    """The share of the lesser of stem and root that is added to the greater."""
    forms: float = 0.5
    """As a part of a camelCase word, or in another spelling."""
    stems: float = 0.95
    """By the stemmer of the note's language."""
    compounds: float = 0.35
    """Within a longer word, in a language that joins words."""


@dataclass(slots=True)
class WordQuery:
    boosts: Boosts
    terms: list[Term] = field(default_factory=list)
    """A file must hold one of these."""
    hints: list[Term] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    """These, like hints, only add to the score."""
    required: list[list[str]] = field(default_factory=list)
    """Runs of words that a file must hold as written."""
    by_root: bool = False
    languages: tuple[str, ...] = ()
    """Those whose stemmers are tried."""
    typed: dict[str, str] = field(default_factory=dict)
    """The terms' words with their accents."""
