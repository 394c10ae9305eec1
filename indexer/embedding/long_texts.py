"""Long texts are cut into windows that a model can take, and their vectors averaged."""

import math
from collections.abc import Callable, Iterator, Sequence, Sized
from typing import TypeVar

import numpy as np

from indexer.embedding.base import Vectors

# Attention costs the square of the length, and small models blur long texts anyway.
MAX_TOKENS = 512
# Far more than any real text has, so this only bounds what is encoded at once.
_CHARS_PER_TOKEN = 32

Encoded = TypeVar("Encoded", bound=Sized)


def cut(text: str, count: int) -> Iterator[str]:
    """Cut the text into `count` nearly equal parts, before a space where one is near."""
    start = 0
    for index in range(1, count):
        end = len(text) * index // count
        space = text.rfind(" ", max(start + 1, end - 30), end + 1)
        if space > 0:
            end = space
        yield text[start:end]
        start = end
    yield text[start:]


def windows(text: str, encode: Callable[[str], Encoded], limit: int) -> list[tuple[str, Encoded]]:
    """Cut the text into windows whose encodings are at most `limit` long, and return each with its encoding."""
    most_chars = limit * _CHARS_PER_TOKEN
    if len(text) > most_chars:
        # Cut before encoding, since a tokenizer needs a hundred bytes of memory for each character.
        count = len(text) // most_chars + 2
    else:
        encoded = encode(text)
        if len(encoded) <= limit or len(text) <= 1:
            return [(text, encoded)]
        count = min(len(text), math.ceil(1.1 * len(encoded) / limit))
    return [window for part in cut(text, count) for window in windows(part, encode, limit)]


def unit(vectors: Vectors) -> Vectors:
    """Return a vector, or each row of a matrix, scaled to length one."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def average(rows: Vectors, sizes: Sequence[int]) -> Vectors:
    """Average the unit rows of a text's windows, weighted by their sizes, into one unit vector."""
    if len(sizes) == 1:
        return rows.reshape(-1)
    return unit((rows * np.asarray(sizes, dtype=np.float32)[:, None]).sum(axis=0))


def average_each(rows: Vectors, sizes: Sequence[Sequence[int]]) -> Vectors:
    """Average consecutive rows into one unit row for each text. `sizes` has the sizes of each text's windows."""
    ends = np.cumsum([len(group) for group in sizes])
    return np.stack([average(rows[end - len(group) : end], group) for end, group in zip(ends, sizes, strict=True)])
