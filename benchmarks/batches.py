"""What a replacement in many notes and its undo cost beside a script, and how the search for duplicates grows."""

from __future__ import annotations

import os
import time
from pathlib import Path
from statistics import median

from benchmarks.faults.trials import WRITING, expect, files
from benchmarks.findings import Cell, Findings
from benchmarks.latency import VAULT
from benchmarks.rpc import Client
from benchmarks.run import Run
from benchmarks.scale import grown
from benchmarks.sets import Notes, write_notes

_OLD = "quartermaster"
_NEW = "purser"
_ONE_IN = 10


def batches(run: Run) -> Findings:
    """Many changes as one, and duplicates"""
    name, seed = run.vault(VAULT)
    size = run.count(10_000, 60)
    rounds = run.count(3, 1)
    notes = grown(seed, size)
    holders = list(notes)[::_ONE_IN]
    notes |= {path: f"{notes[path]}\nAsk the {_OLD} first.\n" for path in holders}
    with run.fresh(notes, "none") as brain, brain.connect(*WRITING) as client, run.scratch() as folder:
        brain.reindex()
        # The script works on a copy, where no watcher takes the processor from it.
        copy = write_notes({path: notes[path] for path in holders}, folder / "copy")
        replacing = [_replace(client, brain.vault, copy, holders) for _ in range(rounds)]
        in_all = _duplicates_seconds(client, rounds)
    in_a_tenth = _duplicates_in(run, grown(seed, size // _ONE_IN), rounds)
    script, change, undo = (median(column) for column in zip(*replacing, strict=True))

    findings = Findings()
    subject = f"A replacement in {len(holders):,} of {size:,} notes"
    findings.judge(f"{subject}, over a script", change / script, "at most", 3, "×")
    findings.judge("Its undo, over the script", undo / script, "at most", 3, "×")
    findings.judge(f"Duplicates in {size:,} notes, over a tenth of them", in_all / in_a_tenth, "at most", 12, "×")
    times = {
        "The script": script,
        "apply_changes": change,
        "undo_change": undo,
        f"Duplicates in {size // _ONE_IN:,} notes": in_a_tenth,
        f"Duplicates in {size:,} notes": in_all,
    }
    rows: list[dict[str, Cell]] = [{"Work": work, "Seconds": seconds} for work, seconds in times.items()]
    findings.table(f"Medians of {rounds}, on notes grown from {name}, with the model none", rows)
    return findings


def _replace(client: Client, vault: Path, copy: Path, holders: list[str]) -> tuple[float, float, float]:
    """Return the seconds of the script, of the change and of its undo."""
    before = files(vault)
    script = _script(copy, holders, _OLD, _NEW)
    step = {"tool": "edit_note", "arguments": {"old_text": _OLD, "new_text": _NEW, "replace_all": True}}
    change_id = client.call("apply_changes", steps=[step], where={})["data"]["change_id"]
    change = client.seconds + _until_found(client, _NEW, len(holders))
    expect(files(vault) == before | files(copy), "The notes are not as the script leaves them.")
    client.call("undo_change", change_id=change_id)
    undo = client.seconds + _until_found(client, _OLD, len(holders))
    expect(files(vault) == before, "The undo did not restore every byte.")
    _script(copy, holders, _NEW, _OLD)
    return script, change, undo


def _script(folder: Path, paths: list[str], old: str, new: str) -> float:
    """It is told which files to change, writes each in place, and keeps no history."""
    start = time.perf_counter()
    for path in paths:
        data = (folder / path).read_bytes().replace(old.encode(), new.encode())
        with (folder / path).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
    return time.perf_counter() - start


def _until_found(client: Client, word: str, count: int) -> float:
    """A search waits for whatever the index has left to do, so its time counts as the change's."""
    reply = client.call("search_notes", query=word, mode="exact", limit=1)
    expect(reply["data"]["total"] == count and reply["coverage"]["state"] == "complete", "The index is behind.")
    return client.seconds


def _duplicates_in(run: Run, notes: Notes, rounds: int) -> float:
    with run.fresh(notes, "none") as brain, brain.connect(*WRITING) as client:
        brain.reindex()
        return _duplicates_seconds(client, rounds)


def _duplicates_seconds(client: Client, rounds: int) -> float:
    times = []
    for _ in range(rounds):
        # An answer is kept until a note changes.
        client.call("append_note", path="Changed.md", content="More.")
        client.call("find_related")
        times.append(client.seconds)
    return median(times)
