"""The weights that ranking is tuned by, in a class for each stage. They are the same for all vaults."""

from __future__ import annotations

from dataclasses import dataclass
from typing import NamedTuple

from indexer.text.query import Boosts


class AnalysisWeights(NamedTuple):
    """What the parts of a query weigh. A plain word weighs 1."""

    pair: float = 0.3
    """This is for two neighbouring words of the query that stand at most `pair_slop` words apart."""
    pair_slop: int = 10
    quoted: float = 1.0
    identifier: float = 0.3
    identifier_company: int = 3
    """With more other words than this, a query is not about its identifier."""
    unit: float = 0.5
    """This is for one character of a script without spaces."""
    corrections: tuple[float, ...] = (0.8, 0.6, 0.5)
    """These are for the respellings of a typo, the likeliest first."""
    note_terms: int = 40
    """The query for notes like a note has this many of its words."""
    whole_in_passage: float = 2.0
    """This is for an identifier or a date that a passage holds whole."""


class RetrievalWeights(NamedTuple):
    """Which files become candidates."""

    pool: int = 100
    """Fusion takes this many of the best files by words, and as many by meaning."""
    related: float = 0.1
    """A match by meaning has at least this similarity."""
    related_share: float = 0.4
    """It also has at least this share of the best similarity."""
    off_topic: float = 0.12
    """A query with no word in the vault finds nothing below this similarity."""


class FusionWeights(NamedTuple):
    """What meaning weighs for each kind of query. Words have the rest."""

    semantic: float = 0.77
    semantic_for_one_word: float = 0.6
    semantic_for_similar: float = 0.85
    coverage_power: float = 3.0
    """Across languages, words count by this power of the share of the query that the best match by words holds."""


class FeedbackWeights(NamedTuple):
    """Pseudo-relevance feedback lifts the files that are like the leading ones."""

    likeness: float = 1.0
    """A file's likeness to the leaders weighs this much, and its likeness to the query 1."""
    leaders: int = 5
    focus: float = 16.0
    """The higher this is, the less a leader counts whose score is below the best."""


class TimeWeights(NamedTuple):
    """What a note gains by its date, as a share of the best score."""

    period: float = 0.4
    """A note of the query's period gains this much."""
    period_anyway: float = 0.5
    """It gains this part of that even if it matches nothing else."""
    period_alone: float = 4.0
    """It gains this much instead if the query asks for nothing but the period."""
    afterwards: float = 0.7
    """A note of the day after the period gains about this part of what one of the period does."""
    fading_days: float = 7.0
    """That part falls by a factor of e in this many days."""
    longer: float = 0.7
    """A note of a longer time than the query's, such as a monthly note for one day, gains this part."""
    dated_by_mtime: float = 0.5
    """A note that only its last save dates gains this part."""
    recency: float = 0.3
    """The newest real match gains this much when the query asks for the latest, and the oldest for the first."""


class RealMatchWeights(NamedTuple):
    """Which notes match well enough to be ordered by date."""

    words_share: float = 0.7
    """A real match by words holds this share of what the best note holds of the query."""
    similarity_share: float = 0.85
    """A real match by meaning has this share of the best similarity."""
    least_similarity: float = 0.3
    """It must also reach this similarity if any note matches by words."""


class LinkWeights(NamedTuple):
    """What a note gains from the links to it."""

    rise: float = 0.7
    """A note that the first hit links to rises this part of the way towards that hit."""
    leaders: int = 5
    focus: float = 6.0
    """The higher this is, the less the links of a leader count whose score is below the best."""
    floor_place: int = 50
    """Scores are measured from that of the note in this place."""
    text: float = 0.3
    """A note gains this share of the best score if a link calls it by just the query's words."""
    least_text_likeness: float = 0.3
    name: float = 1.0
    """A name in a leader's matching part counts as this much of a link."""
    least_for_names: float = 0.3
    """Names are looked for in the leaders whose vote has this strength."""


class NewerWeights(NamedTuple):
    """When a newer note goes in front of the first hit."""

    leaders: int = 5
    score_share: float = 0.75
    """It needs this share of the first hit's score."""
    likeness: float = 0.8
    """Their matching chunks need this cosine, once the vault's mean vector is taken from both."""
    likeness_of_answers: float = 0.5
    """This does for a question of how things stand, which both answer."""
    shared_words: float = 0.5
    """Without vectors, their matching parts need this share of their words in common."""


class OrderRules(NamedTuple):
    """These rules put a file ahead whatever its score."""

    nearest_place: int = 3
    """The file that is nearest in meaning comes no lower than this among the fused ones."""
    nearest_embedded_share: float = 0.9
    """`nearest_place` holds once this share of the matches by words has vectors. The nearest of a few says little."""
    names_first: bool = True
    identifiers_first: bool = True
    code_share: float = 0.6
    """A file with only the code of a longer query goes ahead if it has this share of the best score."""
    rare_code: int = 3
    """It goes ahead in any case if no more files than this have that code, and the query is about little else."""


class PassageWeights(NamedTuple):
    """What each kind of evidence adds to a passage's score. A BM25 score counts as a share of the best."""

    words: float = 0.7
    line_words: float = 0.45
    next_words: float = 0.25
    """The next passage's words count, as a question or a heading comes before the passage that matches."""
    earlier_words: float = 0.5
    """The mean of a passage and those before it counts, as a subject goes on after it is named."""
    earlier_reach: int = 8
    chunk_similarity: float = 1.0
    near_similarity: float = 2.0
    """This is for the mean similarity of the passages on either side."""
    near_reach: int = 6
    unrelated_share: float = 0.5
    """A similarity below this share of the best counts against a passage."""
    note_rank: float = 0.3
    note_named: float = 1.0
    note_period: float = 0.6
    opening: float = 0.15
    opening_chars: float = 600.0
    fullness: float = 0.1
    """This is added for each e-fold of a passage's length, so that scraps come late."""
    fullness_in_a_snippet: float = 0.05
    """A snippet is widened to its size, so there a full passage must not outweigh the note's opening."""
    least_prose: float = 0.7
    """The words of a passage count less if a smaller share of it than this is prose."""
    k1: float = 1.2
    b: float = 0.4


class RereadingWeights(NamedTuple):
    """When the model chooses the first hit's snippet, and among what."""

    settled: float = 0.2
    """A snippet that holds this share of the query's words stands as it is."""
    passages: int = 5
    """The model reads so many of the note's best passages."""
    evidence: float = 0.3
    """This much of a passage's evidence so far is added to its likeness to the query."""
    by_chance: float = 0.5
    """If a word of the query is in no note, a snippet may hold up to this share of the words by chance."""
    evidence_by_chance: float = 0.05
    """Only this much of the evidence is added then."""


class ContextWeights(NamedTuple):
    """Which passages a context takes."""

    gathered: int = 15
    """The best notes compete, until their text is so many times the budget."""
    noise: float = 0.2
    """A passage with less than this share of the best one's evidence is left out, even if there is room."""
    by_date_share: float = 0.6
    """When notes are ordered by date, a passage needs this share of the best evidence in its own note."""
    owed_notes: int = 5
    """So many of the notes that rank first give their best passage, however little evidence it has."""
    hop_leaders: int = 3
    """The names in so many of the best passages lead to their notes."""
    hop_passages: int = 4
    """A note that is named gives so many passages of its opening."""
    hop_gap: float = 0.4
    """They score this much less than the passage that names it."""
    ordinary_word_gap: float = 1.7
    """They score this much less if the name is one word in lower case."""
    first_person: float = 0.6
    """For a question about the asker, a passage gains up to this much for being in the first person."""
    many_notes: int = 3
    """With so many notes on the subject, a passage's items that bear on the question come before its others."""
    rest_gap: float = 1.5
    """Those others score this much less."""


class SimilarWeights(NamedTuple):
    """How notes are ranked when a note or a draft is the query. Likeness is a cosine without the vault's centre."""

    semantic: float = 0.65
    names: float = 1.0
    """One of the query's words counts this much in a note's name, as against 1 in its text."""
    least_words: float = 3.0
    """A full match by words is worth at least so many times the query's most telling word."""
    named: float = 0.1
    """A note gains this much if the query holds its title or an alias."""
    matters: int = 12
    same_matter: float = 0.3
    """A piece of the query that is less like every other matter than this is one of its own."""
    least_for_matter: float = 0.25
    """A matter is owed a hit near the top if some note is this like it."""
    matter_share: float = 0.8
    """A hit is about a matter if it has this share of the best likeness to it."""
    unlike_allowance: float = 0.5
    """A note loses its likeness to an unwanted one, less this share of its likeness to the query."""
    slight_penalty: float = 0.1


class SecondLookWeights(NamedTuple):
    """How far the reranker reads, and what it weighs. A relevance is 0 for another subject, and 1 for an answer."""

    relevance: float = 2.2
    """A passage's score gains this much of its relevance."""
    same_line: float = 1.0
    """It gains this share of the relevance of another passage of its line instead, if that is more."""
    nearby: float = 0.7
    """For another passage of its note the share is this."""
    reach: float = 1500.0
    """Both shares fall by a factor of e in this many characters."""
    first: int = 16
    """So many passages are always read."""
    while_unsure: int = 32
    """So many are read unless one has the relevance `sure`."""
    sure: float = 0.7
    for_each_answer: int = 16
    """So many more are read for each further note that answers."""
    while_new: int = 4
    """At least so many more are read if the last ones brought another note on the subject."""
    at_once: int = 32
    most: int = 128
    shared_words: int = 6
    """Those are the passages that best hold the question's words, and so many of the answers' commonest."""
    good_share: float = 0.75
    """A passage answers if it has this share of the best relevance."""
    least_good: float = 0.3
    """It must also reach this relevance."""
    noise_share: float = 0.5
    """A passage that gains this share of the best relevance is no noise."""


class AgainWeights(NamedTuple):
    """How a leading passage is searched with again, and where what it finds enters a context."""

    leaders: int = 3
    settled: float = 0.99
    """So many leading notes are searched from, unless the best passage holds this share of the question's words."""
    held_word: float = 0.5
    """A word of the question that the leader holds weighs this much, and any other 1."""
    words: int = 12
    """So many of the leader's rarest words are added."""
    notes: int = 3
    passages: int = 4
    later_within: int = 15
    """A later note is on the same matter only if it comes within so many places."""
    later_passages: int = 2
    gap: float = 1.7
    """The best passage that is found scores this much less than the leader."""
    latest_place: int = 10
    """It enters no lower than this place."""


class BridgeWeights(NamedTuple):
    """How the proper names in the leading passage are searched for, and where what they find enters a context."""

    other_sentence: float = 0.5
    """A name weighs 1 in the sentence that matches the question best, and this much in any other."""
    rest: float = 0.5
    """A word of the question that the leader lacks weighs this much."""
    most_holders: int = 5
    """A name that is in no note's title leads nowhere in particular if more notes than this hold it."""
    notes: int = 2
    """So many notes give a passage."""
    first_place: int = 2
    """So many passages stay ahead of what is found."""
    short_note: int = 600
    """A note of up to so many characters counts whole."""


class LengthWeights(NamedTuple):
    """How long a context is, in bytes, if the caller gives no budget."""

    when_weak: int = 700
    when_settled: int = 2000
    usual: int = 4000
    when_unsure: int = 6000
    """This is for a question that the reranker finds no clear answer to, though something fits."""
    most: int = 8000
    settled: float = 0.88
    rival: float = 0.7
    """One passage settles a question if it has that relevance, and no other note has this share of it."""
    for_each_answer: int = 200
    """Each note that fits about as well as the best asks for so much."""
    as_well: float = 0.85
    """Those are the notes that answer, and those with this share of the best score."""
    least_fit: float = 0.7
    """Nothing fits well if the best relevance, the best similarity and the words' part add up to less."""
    least_fit_with_absent_word: float = 0.92
    """This holds if the question has a word that no note has. An answer in several steps or places often fits less."""
    least_fit_unread: float = 0.25
    """This holds for the last two where the reranker has read nothing."""
    words: float = 0.5
    """The words' part is this much of the share of the question's words that one leading note holds."""
    similarity_without_vectors: float = 0.4


class RelatedWeights(NamedTuple):
    """The most that each tie between two notes adds to a score by meaning, which goes from 0 to 1."""

    linked: float = 0.15
    same_neighbours: float = 0.3
    cited_together: float = 0.15
    same_tags: float = 0.1


class TopicWeights(NamedTuple):
    """Thresholds of similarity for tasks and outlines."""

    similar_task: float = 0.2
    outline_thresholds: tuple[float, float] = (0.25, 0.65)
    """A note's own threshold is kept between these."""


@dataclass(frozen=True, slots=True)
class Weights:
    analysis: AnalysisWeights
    fields: Boosts
    retrieval: RetrievalWeights
    fusion: FusionWeights
    feedback: FeedbackWeights
    time: TimeWeights
    real_match: RealMatchWeights
    links: LinkWeights
    newer: NewerWeights
    order: OrderRules
    passages: PassageWeights
    context: ContextWeights
    second_look: SecondLookWeights
    again: AgainWeights
    bridges: BridgeWeights
    length: LengthWeights
    rereading: RereadingWeights
    similar: SimilarWeights
    related: RelatedWeights
    topics: TopicWeights


WEIGHTS = Weights(
    AnalysisWeights(),
    Boosts(names=0.25, headings=0.3, written=0.2, roots=0.9, both_forms=0.2, forms=0.5, stems=0.95, compounds=0.35),
    RetrievalWeights(),
    FusionWeights(),
    FeedbackWeights(),
    TimeWeights(),
    RealMatchWeights(),
    LinkWeights(),
    NewerWeights(),
    OrderRules(),
    PassageWeights(),
    ContextWeights(),
    SecondLookWeights(),
    AgainWeights(),
    BridgeWeights(),
    LengthWeights(),
    RereadingWeights(),
    SimilarWeights(),
    RelatedWeights(),
    TopicWeights(),
)
