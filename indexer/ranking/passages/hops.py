"""A second hop: a title or an alias in a leading passage leads to the opening of its note."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate, islice, pairwise

from indexer.filters import Filters
from indexer.notes.lines import Span
from indexer.notes.parse import HIDDEN
from indexer.ranking.passages.cutting import passage_starts
from indexer.ranking.passages.scoring import body_start
from indexer.records import Document, Entry
from indexer.text.words import STOP_WORDS, label
from indexer.view.lease import Lease

_MOST_NAME_WORDS = 8


def named_in(texts: list[str], lease: Lease, filters: Filters) -> list[list[Entry]]:
    """Return for each text the notes whose name it holds as whole words. Only the look-up takes a view."""
    runs = [_runs_of_words(text) for text in texts]
    phrases = {phrase for in_text in runs for from_word in in_text for phrase in from_word}
    with lease.copying() as view:
        bearers = view.where(filters).in_use.named_by(phrases)
    return [list(_named(in_text, bearers)) for in_text in runs]


def _runs_of_words(text: str) -> list[list[str]]:
    """Return for each word the phrases that start with it, shortest first."""
    words = label(text).split()
    return [list(accumulate(words[at : at + _MOST_NAME_WORDS], "{} {}".format)) for at in range(len(words))]


def _named(runs: list[list[str]], bearers: dict[str, list[Entry]]) -> Iterator[Entry]:
    """Yield the note of each name. Of names that overlap, the first and longest counts."""
    free_from = 0
    for at, phrases in enumerate(runs):
        name = next((phrase for phrase in reversed(phrases) if phrase in bearers), "")
        if not name or at < free_from:
            continue
        words = name.split()
        free_from = at + len(words)
        # A name that several files have, such as README, means none of them in particular.
        first, *others = bearers[name]
        if first.is_note and not others and any(map(_is_telling, words)):
            yield first


def _is_telling(word: str) -> bool:
    return word not in STOP_WORDS and not word.isdigit()


def opening(document: Document, passages: int) -> list[Span]:
    """Return the first passages of a note's body that hold prose."""
    body = body_start(document)
    spans = pairwise([*passage_starts(document), len(document.simple)])
    in_body = (span for span in spans if span[0] >= body)
    return list(islice((span for span in in_body if document.simple[slice(*span)].strip(HIDDEN + " \t\n")), passages))
