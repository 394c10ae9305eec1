"""Rank the files of a view by their vectors."""

from __future__ import annotations

import numpy as np

from indexer.embedding.base import Vectors
from indexer.embedding.long_texts import unit
from indexer.stores.matrix import Closeness, Ids
from indexer.stores.stores import VectorIndex
from indexer.sync import vectors as backlog
from indexer.view.view import View

_CANDIDATES = 1000
_NOISE = ("xkqvzt", "plorfnag wubzik", "jhqwe mnbzxc aotrkl", "vrexudo", "zzkfpa oiuqwr", "gthmyx brlqes nuwvok")
_OFF_TOPIC = 0.12
_noise_of_model: dict[str, Vectors] = {}


def closeness(view: View, space: VectorIndex, vector: Vectors, also: list[int] | None = None) -> Closeness:
    """How near each file in view is. In a very large view, only those that LanceDB's index suggests, and `also`."""
    matrix = space.chunks
    runs, rows = view.remember("runs", lambda: _runs(view, space), vectors=True)
    if rows > backlog.EXACT_LIMIT and space.store.indexed:
        keys = space.store.nearest(vector, _CANDIDATES * matrix.rows // rows)
        if keys is not None:
            near = np.intersect1d(runs, np.concatenate([matrix.runs_holding(keys), matrix.runs_of(also or [])]))
            # If what is nearest lies outside the view, the index has told us nothing.
            if matrix.size(near) >= _CANDIDATES // 2:
                runs = near
    return matrix.compare(vector, runs)


def _runs(view: View, space: VectorIndex) -> tuple[Ids, int]:
    runs = space.chunks.runs_within(view.flags)
    return runs, space.chunks.size(runs)


def centre_of(view: View, space: VectorIndex) -> Vectors:
    """What the view's files have in common. A few files cannot tell, so theirs is drawn towards nothing."""

    def mean() -> Vectors:
        runs = space.chunks.runs_within(view.flags)
        return (space.chunks.total(runs) / (len(runs) + 2)).astype(np.float32)

    return view.remember("centre", mean, vectors=True)


def says_nothing(view: View, space: VectorIndex, vector: Vectors, words: list[str]) -> bool:
    """Whether a query, of whose `words` the view holds none, means nothing there either.

    No one threshold tells: models find random letters more like some notes than a real query is like its answer.
    So a query is gibberish if the model knows none of its words, and finds it more like random letters than any note.
    """
    best = space.calibrated(float(closeness(view, space, vector).best.max(initial=0)))
    if any(len(word) > 3 and space.embedder.knows(word) for word in words):
        return best < _OFF_TOPIC
    if (noise := _noise_of_model.get(space.embedder.identity)) is None:
        noise = unit(np.sum([space.embedder.embed_query(text) for text in _NOISE], axis=0))
        _noise_of_model[space.embedder.identity] = noise
    return best < max(_OFF_TOPIC, space.calibrated(float(noise @ vector)))
