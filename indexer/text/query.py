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
