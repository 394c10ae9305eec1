"""Large vaults: time, memory, and the recall of the ANN index. Their vectors are derived."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from functools import partial
from statistics import fmean, median

import numpy as np
import psutil

from benchmarks import derived
from benchmarks.findings import Cell, Findings
from benchmarks.indexing import chunk_texts, finished_vectors
from benchmarks.latency import VAULT, sdk_import_seconds, search_times, summary
from benchmarks.metrics import DEPTH, seconds
from benchmarks.product import Brain, megabytes
from benchmarks.rpc import Client, wait_until
from benchmarks.run import Run, say
from benchmarks.sets import SEED, BenchmarkError, Notes, read_vault, sample, set_name
from benchmarks.workload import about_queries, answering_notes, phrases, timed_queries
from indexer.embedding.base import Vectors
from indexer.notes.chunk import key_of
from indexer.notes.names import name_of
from indexer.notes.parse import parse

DERIVED = "The vectors are derived from real ones, so these figures leave out the embedding of notes."
_INDEX, _MEMORY, _PEAK = "first index, s", "memory, MB", "peak memory, MB"
_SEARCH = "search, ms"
_MOST_MEGABYTES = {10_000: 350, 100_000: 600}
# A grown vault has ten folders of ten folders, and a thousand tags that are spread evenly.
_FILTERS: dict[str, dict[str, list[str]]] = {
    "no filter": {},
    "a folder with 10% of the notes": {"scope": ["area-3"]},
    "a folder with 1%": {"scope": ["area-3/shelf-4"]},
    "a tag on 0.1%": {"tags": ["topic-7"]},
}


def grown(seed: Notes, size: int, bodies: Sequence[str] = ()) -> Notes:
    """Numbered copies of the seed's notes, with tags, dates, links and tasks. Titles differ, so every chunk does.

    The first notes have `bodies` in place of the seed's text.
    """
    chance = random.Random(SEED)
    parsed = [parse(path, seed[path]) for path in chance.sample(list(seed), len(seed))]
    names = [f"{name_of(parsed[number % len(parsed)].path)}-{number}" for number in range(size)]
    notes = {}
    for number, name in enumerate(names):
        note, day = parsed[number % len(parsed)], date(2020, 1, 1) + timedelta(chance.randrange(2000))
        body = note.text[note.frontmatter.body_start :].lstrip().removeprefix(f"# {note.title}\n").strip()
        if number < len(bodies):
            body = bodies[number].strip()
        links = ", ".join(f"[[{other}]]" for other in chance.choices(names, k=2))
        task = f"\n- [ ] Revise {note.title} {number} 📅 {day}\n" if chance.random() < 0.2 else ""
        notes[f"area-{number % 10}/shelf-{number // 10 % 10}/{name}.md"] = (
            f"---\ndate: {day}\ntags: [topic-{number % 1000}]\n---\n# {note.title} {number}\n\n"
            f"{body}\n\nSee {links}.\n{task}"
        )
    return notes


def _real_vectors(run: Run) -> Vectors:
    name, seed = run.vault(VAULT)
    vectors = finished_vectors(run, name, seed)
    # A chunk with a template's line was embedded without it, and so under another key.
    keys = vectors.keys() & set(map(key_of, chunk_texts(seed)))
    return np.stack([vectors[key] for key in sample(sorted(keys), 2000)])


@contextmanager
def _deriving(run: Run, brain: Brain, real: Vectors) -> Iterator[int]:
    """Start an engine that derives its vectors, and give its process id."""
    with run.scratch() as folder, brain.changed(derived.environment(folder, "derive_passages")):
        np.save(folder / "real.npy", real)
        with brain.connect() as client:
            client.call("vault_status")
            pid = int(brain.status()["pid"])
        if not derived.mark(folder, pid).exists():
            raise BenchmarkError("The engine ignored PYTHONPATH, and would embed for hours. See benchmarks/derived.py.")
        yield pid


@contextmanager
def _large(run: Run, name: str, notes: Notes) -> Iterator[Brain]:
    # Under a name of its own, so that derived vectors never reach an index whose ranking is scored.
    with run.brain(f"derived-{name}", notes, run.fixed_model) as brain:
        say(f"  indexing {name}: {len(notes):,} notes")
        yield brain


@contextmanager
def _memory_samples(pid: int) -> Iterator[list[float]]:
    samples, done = [megabytes(pid)], threading.Event()

    def watch() -> None:
        with suppress(psutil.NoSuchProcess):
            while not done.wait(0.25):
                samples.append(megabytes(pid))

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield samples
    finally:
        done.set()
        thread.join()


def _measure(run: Run, name: str, notes: Notes, real: Vectors, findings: Findings) -> dict[str, float]:
    queries = timed_queries(run, notes, run.count(100, 5))
    with _large(run, name, notes) as brain:
        brain.forget()
        begun = time.perf_counter()
        with _deriving(run, brain, real) as pid, _memory_samples(pid) as samples:
            brain.reindex()
            indexed, status = time.perf_counter() - begun, brain.status()
            run.wait_for_rest(pid)
            with brain.connect() as client:
                times = search_times(client, queries)
            samples.append(memory := megabytes(pid))
        if status["notes"] != len(notes):
            raise BenchmarkError(f"brain indexed {status['notes']} of the {len(notes)} notes of {name}.")
        restart = seconds(brain.reindex)
        with brain.connect() as client:
            search_times(client, queries)
        restarted = megabytes(brain.status()["pid"])
    if (most := _MOST_MEGABYTES.get(len(notes), 500 if name == "ms-cpp-docs" else 0)) and run.fixed_model == "english":
        findings.judge(f"The engine's memory after indexing {name} and searching", memory, "at most", most, " MB")
    return {
        "notes": len(notes),
        "chunks": status["chunks"],
        _INDEX: indexed,
        "restart, s": restart,
        _SEARCH: 1000 * median(times),
        _MEMORY: memory,
        _PEAK: max(samples),
        "memory after a restart, MB": restarted,
    }


def _sizes(run: Run) -> tuple[int, ...]:
    return run.sizes or ((50, 200) if run.quick else (1_000, 10_000, 100_000))


def sizes(run: Run) -> Findings:
    """Growth with the number of notes"""
    (name, seed), findings = run.vault(VAULT), Findings(remarks=[DERIVED, about_queries(run)])
    real = _real_vectors(run)
    answers = answering_notes(run)
    rows = [_measure(run, f"{name}-{size}", grown(seed, size, answers), real, findings) for size in _sizes(run)]
    if len(rows) > 1:
        small, large = rows[-2:]
        span = f"from {small['notes']:,} to {large['notes']:,} notes"
        times = large["notes"] / small["notes"]
        findings.judge(f"Growth of the first index {span}", large[_INDEX] / small[_INDEX], "at most", times, "×")
        findings.judge(f"Growth of a search {span}", large[_SEARCH] / small[_SEARCH], "at most", times**0.5, "×")
    findings.table(f"Copies of {name}, model {run.fixed_model}", [{**row} for row in rows], "growth")
    return findings


def vaults(run: Run) -> Findings:
    """Large real vaults"""
    findings, real = Findings(remarks=[DERIVED, about_queries(run)]), _real_vectors(run)
    rows: list[dict[str, Cell]] = [
        {"": set_name(path), **_measure(run, set_name(path), read_vault(path), real, findings)}
        for path in run.inputs("ms-cpp-docs", "tldr")
    ]
    findings.table(f"Model {run.fixed_model}", rows)
    return findings


@contextmanager
def with_derived_vectors(run: Run, name: str, notes: Notes) -> Iterator[Brain]:
    """A vault whose index is complete, on an engine that is not changed in any way."""
    with _large(run, name, notes) as brain:
        with _deriving(run, brain, _real_vectors(run)) as pid:
            if brain.reindex()["chunks_embedded"]:
                run.wait_for_rest(pid)
        yield brain


@contextmanager
def grown_vault(run: Run, size: int) -> Iterator[tuple[Brain, Notes]]:
    name, seed = run.vault(VAULT)
    notes = grown(seed, size, answering_notes(run))
    with with_derived_vectors(run, f"{name}-{size}", notes) as brain:
        yield brain, notes


def cold(run: Run) -> Findings:
    """The first answer, with the engine stopped"""
    imports, answers, commands = [], [], []
    with grown_vault(run, run.count(3_000, 50)) as (brain, notes):
        for query in timed_queries(run, notes, run.count(7, 1)):
            brain.run("stop")
            imports.append(sdk_import_seconds())
            begun = time.perf_counter()
            with brain.connect() as client:
                wait_until(partial(_is_complete, client, query), "an answer is complete", limit=120, pause=0.03)
                answers.append(time.perf_counter() - begun)
            brain.run("stop")
            commands.append(seconds(brain.run, "search", query))
    findings = Findings(remarks=[DERIVED, about_queries(run)])
    name = "From starting `brain mcp` to a complete hybrid answer, against importing the SDK"
    findings.judge(name, median(answers) / median(imports), "at most", 2, "×")
    rows = {"import of the SDK's server": imports, "`brain mcp`": answers, "`brain search`": commands}
    findings.table(f"Milliseconds, {len(notes):,} notes", [{"": key, **summary(times)} for key, times in rows.items()])
    return findings


def _is_complete(client: Client, query: str) -> bool:
    return bool(client.call("search_notes", query=query)["coverage"]["state"] == "complete")


def recall(run: Run) -> Findings:
    """Recall of the ANN index"""
    findings = Findings(remarks=[DERIVED])
    if run.quick and not run.sizes:
        return findings
    with grown_vault(run, _sizes(run)[-1]) as (brain, notes):
        queries = phrases(notes, run.queries or 25)
        brain.reindex()
        approximate, chunks = _semantic(brain, queries), brain.status()["chunks"]
        with run.scratch() as folder, brain.changed(derived.environment(folder, "bypass_index")):
            brain.reindex()
            exact = _semantic(brain, queries)
            if not derived.mark(folder, brain.status()["pid"]).exists():
                raise BenchmarkError(f"No search used an ANN index at {chunks:,} chunks. Give larger --sizes.")
    for label in _FILTERS:
        pairs = zip(approximate[label], exact[label], strict=True)
        if not (shares := [len(ours & right) / len(right) for ours, right in pairs if right]):
            raise BenchmarkError(f"No query found a note with {label}. Give larger --sizes.")
        findings.judge(f"Recall@10, {label} ({len(shares)} queries)", fmean(shares), "at least", 0.95)
    findings.remarks.append(f"{len(notes):,} notes, {chunks:,} chunks.")
    return findings


def _semantic(brain: Brain, queries: list[str]) -> dict[str, list[set[str]]]:
    with brain.connect() as client:

        def paths(query: str, filters: dict[str, list[str]]) -> set[str]:
            reply = client.call("search_notes", query=query, mode="semantic", limit=DEPTH, **filters)
            return {hit["path"] for hit in reply["data"].get("results", [])}

        return {label: [paths(query, filters) for query in queries] for label, filters in _FILTERS.items()}
