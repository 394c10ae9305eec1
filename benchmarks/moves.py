"""What a folder's move costs as the folder grows, and what other clients notice of it."""

from __future__ import annotations

from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.faults.trials import WRITING, Premises
from benchmarks.findings import Findings
from benchmarks.product import found
from benchmarks.rpc import Client
from benchmarks.run import Run
from benchmarks.workload import phrases
from indexer.notes.names import folder_of, lineage


@dataclass(frozen=True)
class Move:
    folder: str
    notes: int
    relinked: int
    seconds: float
    """Of the engine's CPU."""
    searches: list[float]


def moves(run: Run) -> Findings:
    """Moving a folder"""
    name, notes = run.vault("ms-cpp-docs")
    counts = Counter(folder for path in notes for folder in lineage(folder_of(path))[:-1])
    queries, sizes = phrases(notes, 20), (run.count(100, 1), run.count(1000, 10))
    with run.fresh(notes, "none") as brain, brain.connect(*WRITING) as writer, brain.connect() as reader:
        brain.reindex()
        engine = Premises(brain).engine()

        def measure(folder: str) -> Move:
            # One level deeper, so that the notes' own relative links change too.
            start = sum(engine.cpu_times()[:2])
            reply = writer.call("move_note", path=folder, to=f"Archive/{folder}")["data"]
            seconds = sum(engine.cpu_times()[:2]) - start
            # The undo is the same move backwards. Searching during that one keeps searches out of the CPU time.
            searches = _searches_during(writer, reader, queries, reply["change_id"])
            return Move(folder, counts[folder], reply.get("updated_total", len(reply["updated"])), seconds, searches)

        nearest = (sorted(counts, key=lambda one: (abs(counts[one] - size), one))[: run.count(3, 1)] for size in sizes)
        small, large = ([measure(folder) for folder in folders] for folders in nearest)
    findings = Findings()
    costs = [
        max(sum(move.seconds for move in group), 0.01) / sum(move.notes for move in group) for group in (small, large)
    ]
    findings.judge(
        f"CPU time to move {sizes[1]:,} notes over that for {sizes[0]:,}", 10 * costs[1] / costs[0], "at most", 10, "×"
    )
    findings.table(
        f"The folders of {name} nearest to those sizes, with the model none",
        [
            {
                "Folder": move.folder,
                "Notes": move.notes,
                "Other notes relinked": move.relinked,
                "Engine CPU s": move.seconds,
                "Searches answered meanwhile": len(move.searches),
                "Slowest ms": 1000 * max(move.searches),
            }
            for move in (*small, *large)
        ],
    )
    return findings


def _searches_during(writer: Client, reader: Client, queries: list[str], change_id: str) -> list[float]:
    times: list[float] = []
    with ThreadPoolExecutor(1) as pool:
        undo = pool.submit(writer.call, "undo_change", change_id=change_id)
        while not (undo.done() and times):
            found(reader, queries[len(times) % len(queries)], "keyword")
            times.append(reader.seconds)
        undo.result()
    return times
