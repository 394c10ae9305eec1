"""Contexts as a plain retriever makes them: brain's own chunks, ranked and given whole until the budget is full."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from benchmarks.baselines import CANDIDATES, bm25_search, fused, word_index
from benchmarks.questions import BYTES_PER_TOKEN
from benchmarks.rpc import Json
from benchmarks.run import Run
from benchmarks.sets import Notes, Query
from benchmarks.stored import passage_vectors, query_vectors, stored_vectors
from indexer.notes.chunk import chunk
from indexer.notes.names import is_within
from indexer.notes.parse import parse

CHUNK_BM25 = "chunk BM25"
CHUNK_RRF = "chunk RRF"
Quoting = Callable[[Query, int], str]
"""From a query and a budget in tokens to the context."""


def chunk_baselines(run: Run, notes: Notes, queries: Sequence[Query], status: Json) -> dict[str, Quoting]:
    """Return BM25 and, if the index of this `status` has a model, its fusion with that model's nearest chunks."""
    chunks = [(path, piece) for path, text in notes.items() for piece in chunk(parse(path, text))]
    texts = [f"{path}\n{notes[path][piece.start : piece.end]}\n\n" for path, piece in chunks]
    index = word_index((str(row), text) for row, text in enumerate(texts))

    def in_scope(rows: Iterable[str], query: Query) -> Iterator[str]:
        return (row for row in rows if is_within(chunks[int(row)][0], query.scope))

    def by_words(query: Query) -> Iterator[str]:
        return in_scope(bm25_search(index, query.text, len(chunks)), query)

    def filled(rows: Iterable[str], budget: int) -> str:
        given = b""
        for row in rows:
            given += texts[int(row)].encode()
            if len(given) >= BYTES_PER_TOKEN * budget:
                break
        return given[: BYTES_PER_TOKEN * budget].decode(errors="ignore")

    baselines: dict[str, Quoting] = {CHUNK_BM25: lambda query, budget: filled(by_words(query), budget)}
    if status["model"] == "none":
        return baselines
    asked = [query.text for query in queries]
    with replace(run, model=status["model"]).embedder() as embedder:
        stored = stored_vectors(status["index_folder"])
        matrix = passage_vectors(run.work, embedder, stored, [piece.text for _, piece in chunks])
        vectors = dict(zip(asked, query_vectors(run.work, embedder, asked), strict=True))

    def by_fusion(query: Query, budget: int) -> str:
        nearest = in_scope(map(str, np.argsort(-(matrix @ vectors[query.text]))), query)
        return filled(fused(list(islice(by_words(query), CANDIDATES)), list(islice(nearest, CANDIDATES))), budget)

    return baselines | {CHUNK_RRF: by_fusion}
