"""A user's first minutes: how good search is while the first index runs, and how soon a second machine has one."""

from __future__ import annotations

import json
import os
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import cache, partial
from itertools import islice
from statistics import fmean
from typing import Any
from unittest.mock import patch

from benchmarks.findings import Cell, Findings
from benchmarks.indexing import chunk_texts, finished_vectors
from benchmarks.latency import VAULT
from benchmarks.metrics import DEPTH, ndcg
from benchmarks.object_store import ObjectStore
from benchmarks.product import Brain
from benchmarks.rpc import wait_until
from benchmarks.run import Run, say
from benchmarks.sets import BenchmarkError, JudgedSet, Notes, sample, write_notes
from benchmarks.stored import embed_all, passage_vectors
from brain import Engine
from brain.base.places import Places
from indexer import Filters, Index
from indexer.embedding import loader
from indexer.embedding.base import Embedder, ModelSettings, Vectors
from indexer.embedding.pool import core_count
from indexer.notes.opening import opening_of
from indexer.ranking.notes.pipeline import Mode
from indexer.ranking.notes.search import search_text
from indexer.view.lease import Lease

_LOOKS = (0.02, 0.05, 0.1, 0.15, 0.2, 0.24, 0.3, 0.4, 0.55, 0.7, 0.85)
_EARLY = 0.25


class Replay:
    """Takes the model's place in a real index. Its vectors are ready, and its clock is the time they would take."""

    def __init__(self, run: Run, embedder: Embedder, notes: Notes, rows: Callable[[Sequence[str]], Vectors]) -> None:
        self._embedder, self._rows, self._run, self._notes = embedder, rows, run, notes
        self.embed_query = cache(embedder.embed_query)
        chunks = chunk_texts(notes)
        self._chunks = set(chunks)
        self._rates = [self._rate(list(map(opening_of, sample(chunks, 120)))), self._rate(sample(chunks, 60))]
        self.chunk_seconds = self._cost(chunks)
        self.clock = self._left_at = 0.0

    def _rate(self, texts: list[str]) -> float:
        """Seconds for each character, from processor time, which other programs' load does not lengthen."""
        begun = time.process_time()
        embed_all(self._embedder, texts)
        return (time.process_time() - begun) / core_count() / sum(map(len, texts))

    def _cost(self, texts: Sequence[str]) -> float:
        return sum(len(text) * self._rates[text in self._chunks] for text in texts)

    def play(self, look: Callable[[Engine], bool]) -> None:
        """Index the notes. `look` is called before each batch, off the clock, and at the end; False ends it."""
        with ExitStack() as stack:
            folder = stack.enter_context(self._run.scratch())
            vault = write_notes(self._notes, folder / "vault")
            begun = _processor_seconds()
            engine = stack.enter_context(Engine(vault, places=Places.under(folder), model="none", watch=False))
            self.clock = _processor_seconds() - begun
            self._over = False
            self._look: Callable[[], bool] = lambda: look(engine)
            stack.enter_context(patch.object(loader, "load", return_value=self))
            index = engine.index
            index.use_model(ModelSettings(self._run.fixed_model))
            while not self._over and not index.wait(0.001):
                if error := index.backlog.error:
                    raise BenchmarkError(f"The first index failed: {error}")
                time.sleep(0.3)
            if not self._over:
                look(engine)

    def embed_passages(self, texts: Sequence[str]) -> Vectors:
        self.clock += time.thread_time() - self._left_at  # Parsing and storing, on the index's own thread.
        self._over = self._over or not self._look()
        rows = self._rows(texts)
        if not self._over:
            self.clock += self._cost(texts)
        self._left_at = time.thread_time()
        return rows

    def close(self) -> None:
        """The real model serves the next replay too."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._embedder, name)


def _processor_seconds() -> float:
    """With those of the child processes that have ended."""
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def _score(index: Index, judged: JudgedSet, mode: Mode) -> float:
    scores = []
    for query in judged.queries:
        with Lease(index.views) as lease:  # The ranking alone, as passages are not scored.
            search = search_text(lease, query.text, Filters((query.scope,) if query.scope else ()), mode)
            paths = [ranked.entry.path for ranked in islice(search.ranking(), DEPTH + 1)]
        scores.append(ndcg([path for path in paths if path != query.source], query.relevant))
    return fmean(scores)


def _curve(run: Run, embedder: Embedder, judged: JudgedSet) -> tuple[float, dict[float, float]]:
    """The score of words alone, and that of hybrid search at some moments, which are shares of the whole time."""
    finished, words, scores = finished_vectors(run, judged.corpus, judged.notes), list[float](), dict[float, float]()

    def look(engine: Engine) -> bool:
        index = engine.index
        if not words:
            words.append(_score(index, judged, "keyword"))
        passed = [share for share in due if replay.clock >= share * replay.chunk_seconds]
        if passed or not scores or index.wait(1e-9):
            scores[replay.clock] = _score(index, judged, "hybrid")
            del due[: len(passed)]
        return True

    say(f"  replaying the first index of {judged.name}")
    replay = Replay(run, embedder, judged.notes, partial(passage_vectors, run.work, embedder, finished))
    due = list(_LOOKS)
    replay.play(look)
    return words[0], {moment / replay.clock: score for moment, score in scores.items()}


def minutes(run: Run) -> Findings:
    """Search while the first index runs"""
    findings, lead, early = Findings(), {}, {}
    with run.embedder() as embedder:
        for path in run.inputs("scifact", "cranfield", "locomo"):
            for judged in run.sets(path)[:1]:
                words, curve = _curve(run, embedder, judged.sampled(run.queries or 200))
                lead[judged.name], soon = min(curve.values()) - words, max((m for m in curve if m <= _EARLY), default=1)
                if (added := curve[1] - words) >= 0.02:
                    early[judged.name] = 100 * (curve[soon] - words) / added
                rows: list[dict[str, Cell]] = [
                    {"% of the time": round(100 * moment), "hybrid": score, "words alone": words}
                    for moment, score in curve.items()
                ]
                findings.table(f"nDCG@10 on {judged.name}", rows, "lines")
    for name, least in lead.items():
        findings.judge(f"Hybrid against words alone at its worst moment, {name}", least, "at least", -0.02)
    for name, share in early.items():
        findings.judge(f"Of what vectors add, within a quarter of the time, {name}", share, "at least", 60, "%")
    return findings


def openings(run: Run) -> Findings:
    """Until every note has a vector"""
    name, notes = run.vault("ms-cpp-docs")
    with run.embedder():  # This compiles the model, which is done once for all vaults.
        pass
    with run.fresh(notes, run.fixed_model) as brain:

        def is_opened() -> bool:
            state = brain.status()
            if state["model_error"]:
                raise BenchmarkError(f"The first index failed: {state['model_error']}")
            return state["stage"] in ("passages", "done") and not state["openings_pending"]

        taken = wait_until(is_opened, "every note has a vector", limit=3600, pause=2)
        chunks = brain.status()["chunks"]
    findings = Findings()
    row: dict[str, Cell] = {"": name, "notes": len(notes), "chunks": chunks, "seconds": round(taken)}
    findings.table(f"From no index until each note has a first vector, with the model {run.fixed_model}", [row])
    return findings


def _first_index(brain: Brain, url: str, variables: dict[str, str]) -> tuple[float, dict[str, Any]]:
    brain.forget()
    settings = brain.home / "config" / "config.toml"
    settings.parent.mkdir(parents=True)
    table = f"[vectors]\nurl = {json.dumps(url)}\nvaults = [{json.dumps(str(brain.vault))}]\n"
    settings.write_text(table, encoding="utf-8")
    try:
        with brain.changed(variables):
            begun = time.perf_counter()
            report = brain.reindex()
            if report["sharing_error"]:
                raise BenchmarkError(f"Sharing failed: {report['sharing_error']}")
            return time.perf_counter() - begun, report
    finally:
        settings.unlink()


def shared(run: Run) -> Findings:
    """A second machine, with shared vectors"""
    name, notes = run.vault(VAULT)
    with (
        run.scratch() as folder,
        ObjectStore(folder) as store,
        run.brain(name, notes) as first,
        run.fresh(notes) as second,
    ):
        runs = [_first_index(brain, store.url, store.environment()) for brain in (first, second)]
    findings = Findings()
    findings.judge(
        f"A second machine's first index of {name}, times as fast", runs[0][0] / runs[1][0], "at least", 10, "×"
    )
    rows: list[dict[str, Cell]] = [
        {"Machine": machine, "first index, s": taken, "embedded": report["chunks_embedded"]}
        | {"pulled": report["vectors_pulled"], "pushed": report["vectors_pushed"]}
        for machine, (taken, report) in zip(("first", "second"), runs, strict=True)
    ]
    findings.table("`brain reindex` from no index, with SeaweedFS on loopback", rows)
    return findings
