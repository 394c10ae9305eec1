"""Every number that ranking is tuned by. They are the same for all vaults."""

from __future__ import annotations

from dataclasses import dataclass

from indexer.text.query import Boosts


@dataclass(frozen=True, slots=True)
class Weights:
    # Analysis. A plain word of the query weighs 1.
    fields: Boosts = Boosts(names=0.25, headings=0.3, written=0.2, roots=0.9, both_forms=0.2)  # noqa: RUF009
    pair: float = 0.3
    """Two neighbouring words of the query, at most `pair_slop` words apart."""
    pair_slop: int = 10
    quoted: float = 1.0
    identifier: float = 0.3
    identifier_company: int = 3
    """With more other words than this, a query is not about its identifier."""
    unit: float = 0.5
    """One character of a run in a script without spaces."""
    corrections: tuple[float, ...] = (0.8, 0.6, 0.5)
    note_terms: int = 40
    """How many of a note's words make the query for notes like it."""

    # Retrieval.
    pool: int = 100
    """How many of the best files by words, and by meaning, are fused."""
    note_mean: float = 0.15
    """The weight of a file's mean vector, beside its best chunk."""
    related: float = 0.1
    """The least similarity for a match by meaning."""
    related_share: float = 0.4
    """And its least share of the best one."""
    off_topic: float = 0.12
    """A query with no word in the vault finds nothing below this similarity."""

    # Fusion: the weight of meaning. Words have the rest.
    semantic: float = 0.77
    semantic_for_one_word: float = 0.6
    semantic_for_similar: float = 0.85
    semantic_for_note: float = 0.65
    presence_of_one_word: float = 0.5
    """In a query of one word, the part of the words' weight that a file gets for holding it at all."""
    least_matchable: float = 0.25
    """Words keep this much of their weight when the vault lacks most of the query's."""

    # Pseudo-relevance feedback.
    feedback: float = 1.0
    """The weight of a file's likeness to the leaders, beside its likeness to the query."""
    leaders: int = 5
    leader_focus: float = 16.0
    """How fast a leader's say falls with its score."""

    # Order rules.
    nearest_place: int = 3
    """The file that is nearest in meaning comes no lower among the fused ones."""

    # Passages.
    passage_semantic: float = 1.5

    # Related notes: the most that each adds to a score by meaning, which runs from 0 to 1.
    linked: float = 0.15
    same_neighbours: float = 0.3
    cited_together: float = 0.15
    same_tags: float = 0.1

    # Topics and tasks.
    similar_task: float = 0.2
    outline_thresholds: tuple[float, float] = (0.25, 0.65)
    """The least and the most that a note's own threshold may be."""


WEIGHTS = Weights()
