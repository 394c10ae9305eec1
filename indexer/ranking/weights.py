"""The weights that ranking is tuned by. They are the same for all vaults."""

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

    # Pseudo-relevance feedback.
    feedback: float = 1.0
    """The weight of a file's likeness to the leaders, beside its likeness to the query."""
    leaders: int = 5
    leader_focus: float = 16.0
    """How fast a leader's say falls with its score."""

    # Time.
    period: float = 0.4
    """What a note of the period gains, as a share of the best score."""
    period_anyway: float = 0.5
    """The part of that which it gains even if it matches nothing else."""
    period_alone: float = 4.0
    """What it gains if nothing else is asked for."""
    afterwards: float = 0.7
    fading_days: float = 7.0
    """A note of the days after the period gains `afterwards` times as much, and that fades at this pace."""
    dated_by_mtime: float = 0.5
    lean: float = 0.3
    """What the newest real match gains when the query says "latest", and the oldest when it says "first"."""
    real_match_words: float = 0.7
    real_match_meaning: float = 0.85
    real_match_similarity: float = 0.3
    """A real match holds that share of the query's words, or has that share of the best similarity and this much."""

    # Links.
    link: float = 0.7
    """How far a note rises towards the first hit, if that links to it."""
    link_text: float = 0.3
    """What a note gains, as a share of the best score, if a link calls it by just the query's words."""
    link_leaders: int = 5
    link_focus: float = 6.0
    """How fast a leader's say falls with its score."""

    # Order rules.
    nearest_place: int = 3
    """The file that is nearest in meaning comes no lower among the fused ones."""
    nearest_known: float = 0.9
    """Only once this much of the matches by words has vectors: until then, the nearest is the nearest of a few."""
    names_first: bool = True
    identifiers_first: bool = True

    # Passages: what each adds to a run's score. A BM25 score counts as a share of the best.
    run_words: float = 0.7
    line_words: float = 0.45
    next_run: float = 0.25
    """A question or a heading comes before the run that matches."""
    earlier_runs: float = 0.5
    """The mean of its own words and those of the runs before it, as a subject goes on after it is named."""
    earlier_reach: int = 8
    chunk_similarity: float = 1.0
    near_similarity: float = 2.0
    """The mean similarity of the runs on either side."""
    near_reach: int = 6
    run_note: float = 0.3
    run_named: float = 1.0
    run_period: float = 0.6
    run_opening: float = 0.15
    opening_chars: float = 600.0
    run_fullness: float = 0.1
    """For each e-fold of its length, so that scraps come late."""
    least_prose: float = 0.7
    """The words of a run that is less prose than this count less."""
    k1: float = 1.2
    b: float = 0.4
    noise: float = 0.2
    """A run with less than this share of the best one's evidence is left out, even if there is room."""
    gathered: int = 15
    """The runs that compete are those of the best notes, up to so many times the budget."""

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
