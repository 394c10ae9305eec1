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


@dataclass(slots=True)
class WordQuery:
    terms: list[Term] = field(default_factory=list)
    """A file must hold one of these."""
    hints: list[Term] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    """These, like hints, only add to the score."""
    required: list[list[str]] = field(default_factory=list)
    """Runs of words that a file must hold as written."""
    by_root: bool = False
