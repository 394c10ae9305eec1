"""Shorten the snippets of a long list of hits. The first hits keep the most, and each keeps the query's words."""

from __future__ import annotations

import math
import re
from bisect import bisect_right
from collections import Counter
from itertools import accumulate

from brain.base.errors import Json
from brain.client.text import layout
from brain.client.text.tidying import is_rows
from indexer.notes.names import fold

TEN_HITS_BYTES = 2500
_LEAST_BYTES = 60
_USUAL_BYTES = 130
_DISPENSABLE = ("via", "heading", "title")
"""Where long names would leave the snippets less than the usual, these go, one after another."""
_FIRST_CLAIM = 2.0
"""It lets the first hit, which most often has the answer, stay whole."""
_GRAM_BYTES = 4
"""Words are compared by their n-grams of UTF-8, which needs no stemmer and serves scripts without spaces too."""
_WORD = re.compile(r"\S{1,20}(?:\s+|$)|\S{1,8}")
"""A longer run of characters, such as an address or a Chinese sentence, may be cut within."""
_SENTENCE_END = re.compile(r"\n|[.?!。]\s*$")
_STARTS_A_SENTENCE = 1.1
"""A part that starts a sentence counts so much more."""
_MARKS_BYTES = len("……".encode())


def with_short_snippets(data: Json, query: str, *, beside: list[str]) -> Json:
    """Return the data with its hits cut to their size. `beside` has the reply's other lines."""
    hits = data.get("results")
    if not hits or not is_rows(hits) or not any("snippet" in hit for hit in hits):
        return data
    snippets = [_dense(hit.get("snippet", "")) for hit in hits]
    size = TEN_HITS_BYTES * max(len(hits), 10) // 10
    for key in _DISPENSABLE:
        if size - _frame_bytes(data, hits, beside) < _USUAL_BYTES * len(hits) < sum(map(_size, snippets)):
            hits = [{name: item for name, item in hit.items() if name != key} for hit in hits]
    room = size - _frame_bytes(data, hits, beside)
    weights = _gram_weights(query, snippets)
    parts = [_best_part(text, share, weights) for text, share in zip(snippets, _shares(snippets, room), strict=True)]
    return data | {"results": [hit | {"snippet": part} for hit, part in zip(hits, parts, strict=True)]}


def _frame_bytes(data: Json, hits: list[Json], beside: list[str]) -> int:
    """Count the bytes of all but the snippets."""
    lines = [*beside, *layout.record(data | {"results": [hit | {"snippet": " "} for hit in hits]})]
    return sum(_size(line) + len("\n") for line in lines)


def _dense(snippet: str) -> str:
    """Drop blank lines, and the padding within lines. Indentation has a meaning, and stays."""
    lines = filter(None, map(str.rstrip, snippet.splitlines()))
    return "\n".join(re.sub(r"(?<=\S)\s+", " ", line) for line in lines)


def _size(text: str) -> int:
    """Count the bytes, with the `>` that follows each line end."""
    return len(text.encode("utf-8", "surrogatepass")) + text.count("\n")


def _shares(snippets: list[str], room: int) -> list[int]:
    """Share the bytes out by rank. What a short snippet does not need goes to the others."""
    sizes = list(map(_size, snippets))
    claims = [_FIRST_CLAIM, *(1 / math.sqrt(rank) for rank in range(2, len(sizes) + 1))]
    open_claims = sum(claims)
    shares = {}
    for at in sorted(range(len(sizes)), key=lambda at: sizes[at] / claims[at]):
        shares[at] = min(sizes[at], max(int(room * claims[at] / open_claims), _LEAST_BYTES))
        room -= shares[at]
        open_claims -= claims[at]
    return [shares[at] for at in range(len(sizes))]


def _grams(text: str) -> set[bytes]:
    words = (f" {word} ".encode("utf-8", "surrogatepass") for word in re.findall(r"\w+", fold(text)))
    return {word[at : at + _GRAM_BYTES] for word in words for at in range(len(word) - _GRAM_BYTES + 1)}


def _gram_weights(query: str, snippets: list[str]) -> dict[bytes, float]:
    """Weigh the query's n-grams by how few of the snippets have them."""
    wanted = _grams(query)
    counts = Counter(gram for snippet in snippets for gram in _grams(snippet) & wanted)
    return {gram: 1 / count for gram, count in counts.items()}


def _best_part(text: str, size: int, weights: dict[bytes, float]) -> str:
    """Return the run of words that fits the size and has the most of the query, with `…` where it was cut."""
    if _size(text) <= size:
        return text
    words = _WORD.findall(text)
    offsets = [0, *accumulate(map(_size, words))]
    gains = [0, *accumulate(sum(weights.get(gram, 0) for gram in _grams(word)) for word in words)]

    def end_of(start: int, length: int) -> int:
        return bisect_right(offsets, offsets[start] + length) - 1

    def merit(start: int) -> float:
        # What follows a match often is the answer, so the last third counts half.
        ends = (end_of(start, length) for length in (size * 2 // 3, size - _MARKS_BYTES))
        gain = sum(gains[end] - gains[start] for end in ends)
        is_opening = start == 0 or _SENTENCE_END.search(words[start - 1])
        return round(gain * (_STARTS_A_SENTENCE if is_opening else 1), 6)

    start = max(range(len(words)), key=merit)
    end = end_of(start, size - _MARKS_BYTES)
    before = "…" if start else ""
    after = "…" if end < len(words) else ""
    return before + "".join(words[start:end]).rstrip() + after
