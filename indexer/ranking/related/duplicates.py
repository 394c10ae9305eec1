"""The notes that have most of their text in common. Notes on one subject, in other words, are no duplicates.

A note is a set of shingles: runs of three words. MinHash picks the pairs that are worth comparing, so the cost grows
with the number of notes and not with its square. The share of each such pair is then counted exactly.
"""

from __future__ import annotations

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from indexer.records import Document, Entry
from indexer.text.words import UNSPACED

Shingles = NDArray[np.uint32]
"""The hashes of a text's shingles, each once and in ascending order."""

LEAST_SHARE = 0.5
_SHINGLE_WORDS = 3
_LEAST_SHINGLES = 3
_SIGN_BEYOND_ASCII = re.compile(r"[^\x00-\x7f\w]")
_WITHOUT_SIGNS = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
# Two notes are compared if both hashes of some band agree. At the least share, 1 pair in 300 has no such band; at
# two thirds, 1 in a million.
_BANDS = 48
_FACTORS = np.random.default_rng(0).integers(2**32, size=(2 * _BANDS, 1), dtype=np.uint32) | np.uint32(1)
_LEAST_AGREEING = 16
"""A pair at the least share agrees in twice as many hashes, on average."""
_AT_ONCE = 20_000


class Duplicates(NamedTuple):
    paths: list[str]
    shared: float
    """Each of the notes has at least this share in common with another of them, as a share of the longer one."""


def shingles_of(document: Document) -> Shingles:
    text = document.written
    if not text.isascii():
        # In a script without spaces, each character counts as a word.
        text = _SIGN_BEYOND_ASCII.sub(" ", UNSPACED.sub(lambda run: f" {' '.join(run[0])} ", text))
    words = text.encode().translate(_WITHOUT_SIGNS).split()
    hashes = np.fromiter(map(zlib.crc32, words), np.uint64, len(words))
    count = max(len(hashes) - _SHINGLE_WORDS + 1, 0)
    joined = np.zeros(count, np.uint64)
    for place in range(_SHINGLE_WORDS):
        joined = (joined + hashes[place : place + count]) * np.uint64(0x9E3779B97F4A7C15)
    # np.unique takes several times as long.
    shingles = np.sort((joined >> np.uint64(32)).astype(np.uint32))
    return np.concatenate([shingles[:1], shingles[1:][shingles[1:] != shingles[:-1]]])


def find_duplicates(notes: Iterable[tuple[Entry, Document]], templates: Iterable[Document]) -> list[Duplicates]:
    """Return the groups, those that share most first.

    Notes of the very same words are a group, and the first of them stands for all in any looser one.
    The `templates` count for nothing even where too few notes were made from them for the index to notice.
    """
    of_templates = np.unique(np.concatenate([np.zeros(0, np.uint32), *map(shingles_of, templates)]))
    copies: dict[bytes, list[str]] = {}
    for entry, document in notes:
        shingles = shingles_of(document)
        if len(of_templates):
            nearest = of_templates.take(np.searchsorted(of_templates, shingles), mode="clip")
            shingles = shingles[nearest != shingles]
        if len(shingles) >= _LEAST_SHINGLES:
            copies.setdefault(shingles.tobytes(), []).append(entry.path)
    groups = [Duplicates(paths, 1.0) for paths in copies.values() if len(paths) > 1]
    firsts = [paths[0] for paths in copies.values()]
    pairs = _sharing_pairs([np.frombuffer(packed, np.uint32) for packed in copies])
    groups += [Duplicates([firsts[at] for at in sorted(members)], share) for members, share in _connected(pairs)]
    return sorted(groups, key=lambda group: (-group.shared, group.paths))


def _sharing_pairs(texts: list[Shingles]) -> Iterator[tuple[float, int, int]]:
    if len(texts) < 2:
        return
    signatures = np.stack(list(map(_signature, texts)))
    for one, other in _candidates(signatures).tolist():
        ours = texts[one]
        theirs = texts[other]
        share = len(np.intersect1d(ours, theirs, assume_unique=True)) / max(len(ours), len(theirs))
        if share >= LEAST_SHARE:
            yield share, one, other


def _signature(shingles: Shingles) -> NDArray[np.uint32]:
    """Return the least of the shingles under each of many hash functions."""
    parts = (shingles[start : start + _AT_ONCE] for start in range(0, len(shingles), _AT_ONCE))
    least: NDArray[np.uint32] = np.minimum.reduce([(part * _FACTORS).min(axis=1) for part in parts])
    return least


def _candidates(signatures: NDArray[np.uint32]) -> NDArray[np.int64]:
    """Pair each note with its neighbour among those that agree in a band. A thousand copies make a chain."""
    count = len(signatures)
    found = []
    for band in range(_BANDS):
        first, second, tiebreak = (signatures[:, (2 * band + step) % (2 * _BANDS)] for step in range(3))
        order = np.lexsort((tiebreak, second, first))
        agree = (first[order[1:]] == first[order[:-1]]) & (second[order[1:]] == second[order[:-1]])
        ones = order[:-1][agree]
        others = order[1:][agree]
        is_likely = (signatures[ones] == signatures[others]).sum(axis=1) >= _LEAST_AGREEING
        found.append((np.minimum(ones, others) * count + np.maximum(ones, others))[is_likely])
    return np.column_stack(np.divmod(np.unique(np.concatenate(found)), count))


def _connected(pairs: Iterable[tuple[float, int, int]]) -> Iterator[tuple[list[int], float]]:
    """Join the pairs into groups, the closest first. Each group comes with the share of the last pair that it took."""
    group_of: dict[int, list[int]] = {}
    shares: dict[int, float] = {}
    for share, one, other in sorted(pairs, reverse=True):
        smaller, larger = sorted((group_of.setdefault(one, [one]), group_of.setdefault(other, [other])), key=len)
        if smaller is not larger:
            larger += smaller
            group_of |= dict.fromkeys(smaller, larger)
            shares.pop(smaller[0], None)
            shares[larger[0]] = share
    return ((group_of[first], share) for first, share in shares.items())
