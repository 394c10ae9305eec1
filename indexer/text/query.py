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
    """What a match in each field counts for. A match of a stem in the body counts 1."""

    names: float
    headings: float
    written: float
    """The file has the word in the very form that was asked for."""
    roots: float
    """The file is not in English, and has a word with the same first letters."""
    both_forms: float
    """Where stem and root both match, this share of the lesser score is added to the greater."""
    forms: float
    """The file has the word as a part of a camelCase word, or in another spelling."""
    stems: float
    """The word matches by the stemmer of the file's language."""
    compounds: float
    """The file has the word within a longer one, in a language that joins words."""


UNWEIGHTED = Boosts(names=1, headings=1, written=0, roots=0, both_forms=0, forms=1, stems=1, compounds=1)
"""These boosts serve where it only matters which files hold a word."""


@dataclass(slots=True)
class WordQuery:
    boosts: Boosts
    terms: list[Term] = field(default_factory=list)
    """A file must hold one of these."""
    hints: list[Term] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    """Phrases, like hints, only add to the score."""
    required: list[list[str]] = field(default_factory=list)
    """A file must hold each of these phrases as written."""
    skips_boilerplate: bool = False
    """Whether a term does not count in a file that has it in its boilerplate."""
    by_root: bool = False
    languages: tuple[str, ...] = ()
    """The stemmers of these languages are tried."""
    typed: dict[str, str] = field(default_factory=dict)
    """This maps each term's word to its spelling with accents."""
