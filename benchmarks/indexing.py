"""How fast notes become searchable, by meaning and by words."""

from __future__ import annotations

import time
from pathlib import Path
from statistics import median

from benchmarks.baselines import word_index
from benchmarks.findings import Cell, Findings
from benchmarks.latency import VAULT
from benchmarks.metrics import seconds
from benchmarks.product import Brain, found
from benchmarks.rpc import wait_until
from benchmarks.run import Run
from benchmarks.sets import BenchmarkError, Notes
from benchmarks.stored import stored_vectors
from benchmarks.workload import phrases
from indexer.embedding.base import Vectors
from indexer.notes.chunk import chunk
from indexer.notes.decode import decode
from indexer.notes.parse import parse


def chunk_texts(notes: Notes) -> list[str]:
    """The distinct texts that brain embeds for these notes."""
    return list(dict.fromkeys(piece.text for path, text in notes.items() for piece in chunk(parse(path, text))))


def finished_vectors(run: Run, name: str, notes: Notes) -> dict[int, Vectors]:
    """By key, from the notes' kept index, which is brought up to date first."""
    with run.indexed(name, notes) as brain:
        folder = brain.status()["index_folder"]
    return stored_vectors(folder)


def embedding(run: Run) -> Findings:
    """A whole first index"""
    name, notes = run.vault(VAULT)
    with run.embedder() as embedder:  # This compiles the model, which is done once for all vaults.
        runtime = embedder.runtime
    with run.fresh(notes, run.fixed_model) as brain:
        taken = seconds(brain.reindex)
        chunks = brain.status()["chunks"]
    findings = Findings()
    row: dict[str, Cell] = {"": name, "notes": len(notes), "chunks": chunks, "seconds": taken}
    findings.table(f"`brain reindex` from no index, with the model {run.fixed_model} ({runtime})", [row])
    return findings


def words(run: Run) -> Findings:
    """From nothing to a search by words"""
    name, notes = run.vault("ms-cpp-docs")
    floors, times, others = [], [], []
    with run.fresh(notes) as brain:
        for _ in range(run.count(3, 1)):
            with run.scratch() as folder:
                floors.append(seconds(_feed_tantivy, brain.vault, list(notes), folder))
            times.append(_seconds_until_words(brain, notes))
            if run.other_brain:
                with run.scratch() as folder, brain.twin(folder, run.other_brain) as other:
                    others.append(_seconds_until_words(other, notes))
    findings = Findings()
    findings.judge(f"{name} searchable by words, against the floor", median(times) / median(floors), "at most", 4, "×")
    findings.remarks.append(
        f"{len(notes):,} notes: {median(times):.1f} s from starting `brain mcp`, and {median(floors):.1f} s "
        f"to read and parse them and feed Tantivy directly. Medians of {len(times)}."
    )
    if others:
        release = other.release()
        findings.judge(f"Searchable by words, against {release}", median(times) / median(others), "at most", 0.5, "×")
        findings.remarks.append(f"{release} took {median(others):.1f} s, in turns with it.")
    return findings


def _seconds_until_words(brain: Brain, notes: Notes) -> float:
    """Time a first start, and leave no index behind."""
    query = phrases(notes, 1)[0]
    begun = time.perf_counter()
    with brain.connect() as client:
        wait_until(
            lambda: client.call("vault_status")["data"]["notes"] >= len(notes),
            "every note is indexed",
            limit=900,
            pause=0.1,
        )
        if not found(client, query, "keyword"):
            raise BenchmarkError(f"Every note is counted, yet the words {query!r} find nothing.")
        taken = time.perf_counter() - begun
    brain.forget()
    return taken


def _feed_tantivy(vault: Path, paths: list[str], folder: Path) -> None:
    word_index(((path, parse(path, decode((vault / path).read_bytes())[0]).text) for path in paths), folder)


def unchanged(run: Run) -> Findings:
    """A reindex with no change"""
    name, notes = run.vault(VAULT)
    with run.indexed(name, notes) as brain:
        brain.run("stop")
        restarted, running = seconds(brain.reindex), seconds(brain.reindex)
        read = brain.status()["notes_read"]
    findings = Findings()
    findings.judge("Notes read by a new engine and two reindexes", read, "at most", 0)
    findings.remarks.append(f"{name}: {restarted:.2f} s with the engine's start, {running:.2f} s with the engine up.")
    return findings
