"""Compare whole notes with each other. One that waits for its vectors, or is only its template, is like no other."""

from __future__ import annotations

import math
from collections import defaultdict
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.embedding.base import Vectors
from indexer.records import Entry
from indexer.text.times import without_date_words
from indexer.view.lease import Lease
from indexer.view.model import Model
from indexer.view.vectors import VectorView

_BLOCK_CELLS = 4_000_000
_SEEDS = 2000
_LEAST_FOCUS = 0.05
_BASELINES = 2
"""The last columns of a row are taken away from a product: what all texts share, and what all daily notes do."""
_LEAST_DAYS = 3
_SAMPLED_DAYS = 200
_LABEL_WORDS = 3
_LABEL_NOTES = 10


class Neighbour(NamedTuple):
    entry: Entry | None
    similarity: float


class NoteVectors(NamedTuple):
    """A copy of what comparing notes needs, so that the comparing itself can be done outside the view."""

    notes: list[Entry]
    """These are the notes that have vectors, and in which something was written."""
    rows: Vectors
    model: Model


def note_vectors(vectors: VectorView, notes: list[Entry], *, unit: bool) -> NoteVectors:
    """Make a row for each note, to give to `_similarities`.

    Two rows give the mean similarity of the notes' chunks, which is low for a note about many things. With `unit`
    they are scaled so that each note is fully like itself. Either way, what all texts share is taken out first:
    plain mean vectors would make every long note look like every other.
    """
    notes = [note for note in notes if vectors.is_embedded(note) and not note.is_unfilled]
    floor = max(vectors.model.unrelated, 0)
    rows = np.full((len(notes), vectors.model.dimensions + _BASELINES), floor**0.5, np.float32)
    rows[:, -1] = 0
    for row, note in enumerate(notes):
        chunks = vectors.chunks(note)
        rows[row, :-_BASELINES] = chunks.sum(axis=0) / len(chunks)
    focus = (np.square(rows[:, :-_BASELINES]).sum(axis=1, keepdims=True) - floor).clip(_LEAST_FOCUS * (1 - floor))
    rows /= np.sqrt(focus if unit else 1 - floor)
    return NoteVectors(notes, rows, vectors.model)


class _Comparison(NamedTuple):
    """The outcome of comparing notes. A note's key is a hash of its path and its vector."""

    keys: set[int]
    nearest: dict[int, tuple[int, float]]
    """This has, for some of the keys, the nearest note's key and their similarity."""


@dataclass
class _LastComparison:
    outcome: _Comparison = field(default_factory=lambda: _Comparison(set(), {}))


def _similarities(rows: Vectors, others: Vectors) -> Vectors:
    found: Vectors = np.hstack([rows[:, :-_BASELINES], -rows[:, -_BASELINES:]]) @ others.T
    return found


def similarity(vectors: VectorView, one: Entry, other: Entry) -> float | None:
    """Return the similarity of two notes, from 0 for unrelated ones to 1."""
    if one.is_unfilled or other.is_unfilled:
        return 0.0
    notes, rows, _ = note_vectors(vectors, [one, other], unit=True)
    return float(_similarities(rows, rows)[0, 1].clip(0, 1)) if len(notes) == 2 else None


def nearest_others(notes: list[Entry], compared: NoteVectors) -> dict[int, Neighbour]:
    """Find for each of `notes`, which are all among those `compared`, the other note that is most like it.

    A note whose nearest from the last call is still there is compared only with the notes that are new or changed.
    """
    among, rows, model = compared
    unfilled = {note.id: Neighbour(None, 0.0) for note in notes if note.is_unfilled}
    if len(among) < 2:
        return unfilled | {note.id: Neighbour(None, 0.0) for note in among if note in notes}
    keys = [hash((note.path, row.tobytes())) for note, row in zip(among, rows, strict=True)]
    wanted = {note.id for note in notes}
    places = [place for place, note in enumerate(among) if note.id in wanted]
    last = model.remember("nearest notes", _LastComparison)
    best = _brought_up_to_date(last.outcome, keys, rows, places)
    rest = np.array([place for place in places if place not in best], np.int64)
    for place, other, alike in zip(rest.tolist(), *_nearest(rows[rest], rows, rest), strict=True):
        best[place] = (other, alike)
    last.outcome = _Comparison(set(keys), {keys[place]: (keys[other], alike) for place, (other, alike) in best.items()})
    found = {among[place].id: Neighbour(among[other], min(max(alike, 0), 1)) for place, (other, alike) in best.items()}
    return unfilled | found


def _brought_up_to_date(
    last: _Comparison, keys: list[int], rows: Vectors, places: list[int]
) -> dict[int, tuple[int, float]]:
    """Return the nearest row and its similarity, for each of `places` whose last nearest is still there."""
    place_of = {key: place for place, key in enumerate(keys)}
    best = {}
    for place in places:
        if (known := last.nearest.get(keys[place])) and known[0] in place_of:
            best[place] = (place_of[known[0]], known[1])
    fresh = [place for place, key in enumerate(keys) if key not in last.keys]
    if best and fresh:
        for place, other, alike in zip(list(best), *_nearest(rows[list(best)], rows[fresh]), strict=True):
            best[place] = max(best[place], (fresh[other], alike), key=lambda pair: (pair[1], -pair[0]))
    return best


def _nearest(rows: Vectors, others: Vectors, itself: NDArray[np.int64] | None = None) -> tuple[list[int], list[float]]:
    """Return which of `others` is most like each row, and how much. It works in blocks, so that memory stays small."""
    places = []
    values = []
    step = _BLOCK_CELLS // max(len(others), 1) + 1
    for start in range(0, len(rows), step):
        block = _similarities(rows[start : start + step], others)
        each = np.arange(len(block))
        if itself is not None:
            block[each, itself[start : start + step]] = -np.inf
        best = block.argmax(axis=1)
        places += best.tolist()
        values += block[each, best].round(5).tolist()
    return places, values


def cluster(notes: list[Entry], compared: NoteVectors, threshold: float) -> list[list[Entry]]:
    """Put every note in one group. A group starts with its most typical note, which the others are at least so like."""
    embedded, rows, _ = compared
    days = [row for row, note in enumerate(embedded) if note.is_named_by_date]
    if len(days) >= _LEAST_DAYS:
        # Their titles and their usual phrases make any two daily notes alike, whatever happened on those days.
        sample = rows[days[:: len(days) // _SAMPLED_DAYS + 1]]
        shared = np.median(_similarities(sample, sample)[np.triu_indices(len(sample), 1)])
        rows[days, -1] = max(float(shared), 0) ** 0.5
    centres = _centres(rows, threshold)
    # A group has each row with its similarity to the centre, which itself comes first.
    groups = {centre: [(math.inf, centre)] for centre in centres}
    for row, (place, alike) in enumerate(zip(*_nearest(rows, rows[centres]), strict=True)):
        alike = min(max(alike, 0), 1)
        if row not in groups:
            centre = centres[place] if alike >= threshold else row
            groups.setdefault(centre, []).append((round(alike, 4), row))
    for group in groups.values():
        group.sort(key=lambda pair: -pair[0])
    grouped = [[embedded[row] for _, row in group] for group in groups.values()]
    if grouped and not threshold:  # Even a note that is like no other reaches that.
        grouped[0] += [note for note in notes if note.is_unfilled]
    placed = {note.id for group in grouped for note in group}
    return grouped + [[note] for note in notes if note.id not in placed]


def _centres(rows: Vectors, threshold: float) -> list[int]:
    """Return rows in the densest places, no two of them alike. Among very many rows, an even sample is searched."""
    step = len(rows) // _SEEDS + 1
    alike = _similarities(rows[::step], rows[::step]).clip(0, 1)
    np.fill_diagonal(alike, 1)
    density = np.maximum(alike - threshold, 0).sum(axis=1)
    centres = []
    covered = np.zeros(len(alike), np.bool_)
    for row in np.argsort(-density.round(4), kind="stable").tolist():
        if not covered[row]:
            centres.append(row * step)
            covered |= alike[row] >= threshold
    return centres


def label(lease: Lease, group: list[Entry]) -> str:
    """Name a group by its most typical note that is not named by a date, else by the words that set it apart."""
    if titled := next((note for note in group if not note.is_named_by_date), None):
        return titled.title
    weights: defaultdict[str, float] = defaultdict(float)
    spelt = {}
    for note in group[:_LABEL_NOTES]:
        with lease.copying() as view:
            present = view.get(note.path)
            vocabulary = view.vocabulary(present) if present else []
        for term, share in vocabulary:
            if share and len(term.word) > 2 and without_date_words(term.word).isalpha():
                idf = math.log(1 / share + 0.01)
                weights[term.stem] += (1 + math.log(term.weight)) * idf
                spelt[term.stem] = term.word
    best = sorted(weights, key=lambda stem: -weights[stem])[:_LABEL_WORDS]
    return ", ".join(spelt[stem] for stem in best) or group[0].title
