"""Shorten the snippets of a long list of hits. The first hits keep the most, and each keeps the query's words."""

from __future__ import annotations

import math
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from itertools import accumulate

from brain.base.errors import Json
from brain.client.text import layout
from brain.client.text.tidying import is_rows

TEN_HITS_BYTES = 2500
_LEAST_BYTES = 60
_USUAL_BYTES = 130
_DISPENSABLE = ("via", "heading", "title")
"""Where long names would leave the snippets less than the usual, these go, one after another."""
_FIRST_CLAIM = 2.0
"""It lets the first hit, which most often has the answer, stay whole."""
_GRAM_BYTES = 4
"""Words are compared by their n-grams of UTF-8, which needs no stemmer and serves scripts without spaces too."""
_SIMPLE_ASCII = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256)).lower()
_QUERY_CHARS = 300
_PADDING = re.compile(r"(?<=\S)\s\s+")
_WORD = re.compile(r"\S{1,16}(?:\s+|$)|\S{1,8}")
"""A longer run of characters, such as an address or a Chinese sentence, may be cut within."""
_SENTENCE_ENDS = ("\n", ".", "?", "!", "。")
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
    needed = min(_USUAL_BYTES * len(hits), sum(map(_size, snippets)))
    room = size - _frame_bytes(data, hits, beside)
    for key in _DISPENSABLE:
        if room < needed:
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
    return "\n".join(_PADDING.sub(" ", line) for line in lines)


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


def _comparable(text: str) -> bytes:
    """Return as many bytes as `_size` counts, and one more at each end, with ASCII in lower case and without signs."""
    spaced = text.replace("\n", "  ")
    return f" {spaced} ".encode("utf-8", "surrogatepass").translate(_SIMPLE_ASCII)


def _gram_weights(query: str, snippets: list[str]) -> dict[bytes, float]:
    """Weigh the query's n-grams by how few of the snippets have them."""
    words = [b" %b " % word for word in _comparable(query[:_QUERY_CHARS]).split()]
    grams = {word[at : at + _GRAM_BYTES] for word in words for at in range(len(word) - _GRAM_BYTES + 1)}
    texts = list(map(_comparable, snippets))
    counts = {gram: sum(gram in text for text in texts) for gram in grams}
    return {gram: 1 / count for gram, count in counts.items() if count}


def _matches(text: str, weights: dict[bytes, float]) -> Iterator[tuple[int, float]]:
    """Yield the offset and the weight of each of the query's n-grams in the text."""
    searched = _comparable(text)
    for gram, weight in weights.items():
        at = searched.find(gram)
        while at >= 0:
            yield at, weight
            at = searched.find(gram, at + 1)


def _best_part(text: str, size: int, weights: dict[bytes, float]) -> str:
    """Return the run of words that fits the size and has the most of the query, with `…` where it was cut."""
    if _size(text) <= size:
        return text
    size -= _MARKS_BYTES
    words = _WORD.findall(text)
    offsets = [0, *accumulate(map(_size, words))]
    matches = sorted(_matches(text, weights))
    places = [at for at, _ in matches]
    gains = [0, *accumulate(weight for _, weight in matches)]

    def end_of(start: int) -> int:
        return bisect_right(offsets, offsets[start] + size) - 1

    def merit(start: int) -> float:
        # What follows a match often is the answer, so the last third counts half.
        first = bisect_left(places, offsets[start])
        early = bisect_left(places, offsets[start] + size * 2 // 3)
        last = bisect_left(places, offsets[end_of(start)])
        gain = gains[min(early, last)] + gains[last] - 2 * gains[first]
        is_opening = start == 0 or words[start - 1].rstrip(" ").endswith(_SENTENCE_ENDS)
        return round(gain * (_STARTS_A_SENTENCE if is_opening else 1), 6)

    # A later start than this would leave room unused.
    latest = bisect_left(offsets, offsets[-1] - size)
    start = max(range(min(latest + 1, len(words))), key=merit)
    end = end_of(start)
    before = "…" if start else ""
    after = "…" if end < len(words) else ""
    return before + "".join(words[start:end]).rstrip() + after
