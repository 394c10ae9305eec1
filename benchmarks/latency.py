"""How long an agent waits: for a search, for a server to start, and for a saved note to be found."""

from __future__ import annotations

import random
import string
import subprocess
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.findings import Cell, Findings
from benchmarks.metrics import p95, seconds
from benchmarks.product import Brain, found, megabytes
from benchmarks.rpc import Client, wait_until
from benchmarks.run import Run
from benchmarks.sets import SEED, BenchmarkError, Notes, write_notes
from benchmarks.workload import TIMED_SETS, Workload, about_queries, phrases, timed_queries, workload
from indexer.embedding.base import Embedder

VAULT = "til"
Search = Callable[[str, str], list[str]]
"""From a query and a mode (hybrid, keyword or semantic) to paths."""

_BLOCK = 10
_THINKING_SECONDS = 0.03
_FOUND_WITHIN_SECONDS = 30


def search_times(client: Client, queries: Sequence[str], pause: float = 0) -> list[float]:
    times = []
    for query in queries:
        time.sleep(pause)
        client.call("search_notes", query=query)
        times.append(client.seconds)
    return times


def summary(times: Sequence[float]) -> dict[str, Cell]:
    return {"median": 1000 * median(times), "p95": 1000 * p95(times)}


def search(run: Run) -> Findings:
    """Warm search"""
    searches, floors = list[float](), list[float]()
    rows: list[dict[str, Cell]] = []
    with run.embedder() as embedder:
        for path in run.inputs(*TIMED_SETS):
            asked = workload(path, run.count(100, _BLOCK))
            taken, floor = _beside_floor(run, embedder, asked)
            rows.append({"": asked.name, "notes": len(asked.notes), **_against(taken, floor)})
            searches += taken
            floors += floor
    if len(rows) > 1:
        rows.append({"": "all", **_against(searches, floors)})
    findings = Findings()
    findings.judge("Median hybrid search against the floor", median(searches) / median(floors), "at most", 2, "×")
    findings.table(f"Milliseconds over stdio, {len(searches)} queries", rows)
    return findings


def _beside_floor(run: Run, embedder: Embedder, asked: Workload) -> tuple[list[float], list[float]]:
    """Return the time of each search, and that of its embedding with one product."""
    searches, floor = list[float](), list[float]()
    with run.indexed(asked.name, asked.notes) as brain, brain.connect() as client:
        matrix = np.random.default_rng(SEED).random((brain.status()["chunks"], embedder.dimensions), dtype=np.float32)
        search_times(client, [f"to warm up {text}" for text in phrases(asked.notes, _BLOCK)])
        # In alternate blocks, so that a drift in the machine's speed touches both alike.
        for start in range(0, len(asked.queries), _BLOCK):
            block = asked.queries[start : start + _BLOCK]
            searches += search_times(client, block)
            floor += [seconds(lambda text: matrix @ embedder.embed_query(text), query) for query in block]
            time.sleep(0.1)
    return searches, floor


def _against(searches: Sequence[float], floor: Sequence[float]) -> dict[str, Cell]:
    return {**summary(searches), "floor": 1000 * median(floor), "times the floor": median(searches) / median(floor)}


def busy(run: Run) -> Findings:
    """Search during a bulk embedding"""
    name, notes = run.vault(VAULT)
    count = run.count(100, _BLOCK)
    queries = timed_queries(run, notes, 2 * count + _BLOCK)
    with run.indexed(name, notes) as brain, brain.connect() as client:
        search_times(client, queries[2 * count :])
        idle = search_times(client, queries[:count], _THINKING_SECONDS)
        loaded = _while_embedding(brain, client, notes, queries[count : 2 * count], run.count(3000, 600))
    findings = Findings()
    findings.judge("p95 during a bulk embedding against idle", p95(loaded) / p95(idle), "at most", 3, "×")
    findings.remarks.append(f"{name}: {len(idle)} queries when idle, {len(loaded)} when busy. {about_queries(run)}")
    return findings


def _while_embedding(brain: Brain, client: Client, notes: Notes, queries: Sequence[str], added: int) -> list[float]:
    """Add many new notes, and time the searches that end before their vectors are all there."""
    texts, nonce = list(notes.values()), _nonce()
    bulk = {f"{nonce}/{n}.md": f"# {nonce} {n}\n\n{texts[n % len(texts)]}" for n in range(added)}
    times: list[float] = []
    try:
        write_notes(notes | bulk, brain.vault)
        total = len(notes) + added
        wait_until(
            lambda: client.call("vault_status")["data"]["notes"] >= total, "new notes show", limit=120, pause=0.1
        )
        for query in queries:
            taken = search_times(client, [query], _THINKING_SECONDS)
            if not client.call("vault_status")["data"]["pending"]:
                break
            times += taken
    finally:
        write_notes(notes, brain.vault)
    if not times:
        raise BenchmarkError("The embedding was over before a search was. Give a vault with longer notes.")
    return times


def start(run: Run) -> Findings:
    """Starting a client"""
    name, notes = run.vault(VAULT)
    imports, handshakes, empty, commands, memory = [], [], [], [], []
    with run.indexed(name, notes) as brain:
        for query in timed_queries(run, notes, run.count(9, 1)):
            imports.append(sdk_import_seconds())
            with brain.connect() as client:
                handshakes.append(client.handshake_seconds)
                client.tools()
                found(client, query, "hybrid")
                memory.append(megabytes(client.process.pid))
            empty.append(seconds(subprocess.run, [sys.executable, "-c", "pass"], check=True))
            commands.append(seconds(brain.run, "search", query))

    findings = Findings()
    findings.judge("Handshake against importing the SDK", median(handshakes) / median(imports), "at most", 1.3, "×")
    findings.judge("`brain search` as a process", median(commands), "at most", max(8 * median(empty), 0.3), " s")
    findings.judge("Memory of each further client", max(memory), "at most", 90, " MB")
    rows = {"import of the SDK's server": imports, "handshake": handshakes, "`python -c pass`": empty}
    findings.table("Milliseconds, with the engine up", [{"": label, **summary(times)} for label, times in rows.items()])
    return findings


def sdk_import_seconds() -> float:
    """Like a handshake, this leaves out the time that the interpreter takes to exit."""
    statement, begun = "from mcp.server import MCPServer", time.perf_counter()
    with subprocess.Popen([sys.executable, "-uc", f"{statement}; print()"], stdout=subprocess.PIPE) as process:
        if not (process.stdout and process.stdout.readline()):
            raise BenchmarkError(f"`{statement}` failed. Install the project's dependencies.")
        return time.perf_counter() - begun


def freshness(run: Run) -> Findings:
    """A saved note"""
    name, notes = run.vault(VAULT)
    with run.indexed(name, notes) as brain, brain.connect() as client:
        words, meaning = until_found(lambda text, mode: found(client, text, mode), brain.vault, run.count(40, 2))
    findings = Findings()
    findings.judge("Found by words, p95", p95(words), "at most", 0.5, " s")
    findings.judge("Found by meaning, p95", p95(meaning), "at most", 1.5, " s")
    findings.remarks.append(
        f"{len(words)} notes saved into {name}; medians {median(words):.2f} s and {median(meaning):.2f} s."
    )
    return findings


def until_found(search: Search, vault: Path, trials: int) -> tuple[list[float], list[float]]:
    """Save new notes as an editor would. Returns the seconds until each was found by words, and by meaning."""
    chance = random.Random(SEED)
    times: dict[str, list[float]] = {"keyword": [], "semantic": []}
    things = ("quince", "walrus", "harpsichord", "glacier", "saffron", "zeppelin", "orchid", "lighthouse", "falcon")
    for trial in range(trials):
        # An uneven pause, so that saves do not fall in step with a watcher's rhythm.
        time.sleep(chance.uniform(0.2, 0.5))
        word = _nonce()
        sentence = "{} painted the {} beside a {} and a {}.".format(word, *chance.sample(things, 3))
        file, waiting = vault / f"saved-{trial}.md", {"keyword": word, "semantic": sentence}
        file.write_text(f"# {word}\n\n{sentence}\n", encoding="utf-8")
        saved = time.perf_counter()
        while waiting:
            for mode, query in list(waiting.items()):
                # A note that never shows counts as the limit, which flatters the system that lost it.
                if file.name in search(query, mode) or time.perf_counter() - saved > _FOUND_WITHIN_SECONDS:
                    times[mode].append(time.perf_counter() - saved)
                    del waiting[mode]
            time.sleep(0.02)
    return times["keyword"], times["semantic"]


def _nonce() -> str:
    """Unseeded, as a kept index must not hold the vectors of this text already."""
    return "".join(random.choices(string.ascii_lowercase, k=12))
