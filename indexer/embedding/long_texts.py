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
    """The text in `count` nearly equal parts, parted before a space where one is near."""
    start = 0
    for number in range(1, count):
        end = len(text) * number // count
        space = text.rfind(" ", max(start + 1, end - 30), end + 1)
        end = space if space > 0 else end
        yield text[start:end]
        start = end
    yield text[start:]


def windows(text: str, encode: Callable[[str], Encoded], limit: int) -> list[tuple[str, Encoded]]:
    """Parts that cover the whole text, each with its encoding, which is at most `limit` long."""
    if len(text) > (most := limit * _CHARS_PER_TOKEN):  # A tokenizer needs a hundred bytes for each character.
        return [window for part in cut(text, len(text) // most + 2) for window in windows(part, encode, limit)]
    encoded = encode(text)
    if len(encoded) <= limit or len(text) <= 1:
        return [(text, encoded)]
    parts = cut(text, min(len(text), math.ceil(1.1 * len(encoded) / limit)))
    return [window for part in parts for window in windows(part, encode, limit)]


def unit(vectors: Vectors) -> Vectors:
    """A vector, or each row of a matrix, scaled to length one."""
    lengths = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(lengths, 1e-12), dtype=np.float32)


def average(rows: Vectors, sizes: Sequence[int]) -> Vectors:
    """One unit vector for a text, from the unit rows of its windows and their sizes."""
    if len(sizes) == 1:
        return rows.reshape(-1)
    return unit((rows * np.asarray(sizes, dtype=np.float32)[:, None]).sum(axis=0))


def average_each(rows: Vectors, sizes: Sequence[Sequence[int]]) -> Vectors:
    """One unit row for each text, from the rows of all their windows in order."""
    ends = np.cumsum([len(group) for group in sizes])
    return np.stack([average(rows[end - len(group) : end], group) for end, group in zip(ends, sizes, strict=True)])
