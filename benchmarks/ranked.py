"""Every system's rankings for one judged set: brain's, through MCP, and the baselines' on the same model."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.baselines import CANDIDATES, Ranking, bm25_rankings, fused, vector_ranking
from benchmarks.metrics import differences, ndcg
from benchmarks.product import hits
from benchmarks.rpc import Client, Json
from benchmarks.run import Run, say
from benchmarks.sets import JudgedSet, Query
from benchmarks.stored import passage_vectors, query_vectors, stored_vectors
from indexer.apps.app import AppFiles
from indexer.apps.known import read_settings
from indexer.notes.chunk import chunk
from indexer.notes.parse import parse

BRAIN = "brain"
WORDS = "brain by words"
OWN_RRF = "RRF of brain's lists"
RRF = "plain RRF"
BM25 = "plain BM25"
VECTORS = "plain vectors"


@dataclass(frozen=True)
class Ranked:
    judged: JudgedSet
    model: str
    hits: list[list[Json]]
    """brain's default answer to each query."""
    rankings: dict[str, list[Ranking]]

    def scores(self, system: str) -> list[float]:
        pairs = zip(self.rankings[system], self.judged.queries, strict=True)
        return [ndcg(ranking, query.relevant) for ranking, query in pairs]

    def score(self, system: str) -> float:
        return fmean(self.scores(system))

    @property
    def baseline(self) -> str:
        """The fusion that does better on this set. Without a model it is BM25."""
        return max((system for system in (RRF, OWN_RRF) if system in self.rankings), key=self.score, default=BM25)

    @property
    def best_baseline(self) -> str:
        """Fusion can fall below one of its two lists, and then a lead over it says too much."""
        return max((system for system in self.rankings if system not in (BRAIN, WORDS)), key=self.score)

    def leads(self, baseline: str) -> list[float]:
        """Return by how much brain beats the baseline on each query."""
        return differences(self.scores(BRAIN), self.scores(baseline))

    def only(self, wanted: Sequence[bool]) -> Ranked:
        """Return the same for just the queries whose flag is set."""
        rows = [row for row, is_wanted in enumerate(wanted) if is_wanted]
        judged = replace(self.judged, queries=[self.judged.queries[row] for row in rows])
        rankings = {system: [lists[row] for row in rows] for system, lists in self.rankings.items()}
        return Ranked(judged, self.model, [self.hits[row] for row in rows], rankings)

    @property
    def held_out(self) -> Ranked:
        return self.only([query.is_held_out for query in self.judged.queries])


def rank(run: Run, sets: list[JudgedSet]) -> list[Ranked]:
    """Rank the queries of some sets that share their notes."""
    with run.indexed(sets[0].corpus, sets[0].files) as brain, brain.connect() as client:
        status = brain.status()
        model = str(status["model"])
        # Without vectors there is no similar_notes.
        ranked = [_by_brain(client, one, model) for one in sets if one.queries[0].text or model != "none"]
    for one in ranked:
        one.rankings[BM25] = bm25_rankings(one.judged)
    if model != "none":
        _add_vector_baselines(replace(run, model=model), ranked, brain.vault, status["index_folder"])
    for one in ranked:
        say(f"  {one.judged.name}: " + ", ".join(f"{system} {one.score(system):.3f}" for system in one.rankings))
    return ranked


def _by_brain(client: Client, judged: JudgedSet, model: str) -> Ranked:
    answers = []
    rankings: dict[str, list[Ranking]] = {}
    for query in judged.queries:
        answers.append(hits(client, query))
        rankings.setdefault(BRAIN, []).append([hit["path"] for hit in answers[-1]])
        for system, ranking in _other_modes(client, query, model):
            rankings.setdefault(system, []).append(ranking)
    return Ranked(judged, model, answers, rankings)


def _other_modes(client: Client, query: Query, model: str) -> Iterator[tuple[str, Ranking]]:
    def paths(mode: str) -> Ranking:
        # The linking note is asked for too and dropped, and the two together must fit one call.
        depth = CANDIDATES - bool(query.source)
        return [hit["path"] for hit in hits(client, query, mode, depth, detail="paths")]

    if query.text and model != "none":
        by_words = paths("keyword")
        yield OWN_RRF, fused(by_words, paths("semantic"))
        yield WORDS, by_words


def _add_vector_baselines(run: Run, ranked: list[Ranked], vault: Path, index_folder: str) -> None:
    """The baselines get brain's model and brain's chunks, so that only the ranking differs."""
    dialect = read_settings(AppFiles(vault)).dialect
    notes = ranked[0].judged.notes
    chunks = [(path, piece.text) for path, text in notes.items() for piece in chunk(parse(path, text, dialect))]
    paths = [path for path, _ in chunks]
    owners = np.array(paths)
    with run.embedder() as embedder:
        matrix = passage_vectors(run.work, embedder, stored_vectors(index_folder), [text for _, text in chunks])
        for one in ranked:
            queries = one.judged.queries
            if queries[0].text:
                vectors = query_vectors(run.work, embedder, [query.text for query in queries])
            else:
                vectors = [matrix[owners == query.source].mean(axis=0) for query in queries]
            nearest = [vector_ranking(paths, matrix, *pair) for pair in zip(queries, vectors, strict=True)]
            one.rankings[VECTORS] = nearest
            one.rankings[RRF] = list(map(fused, one.rankings[BM25], nearest))
