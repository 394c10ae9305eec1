"""Harmed files: those of the index heal, and those that cannot be rebuilt are left for the owner."""

from __future__ import annotations

import json
import os
import random
import shutil
import sqlite3
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

from benchmarks.faults.answers import answers, expect_answers, expect_as_fresh, settle
from benchmarks.faults.trials import MODEL, WRITING, Premises, Trials, attempt, expect, files, note, notes, save
from benchmarks.findings import Findings
from benchmarks.run import Run
from benchmarks.sets import SEED, sample


def _cut(file: Path) -> None:
    os.truncate(file, file.stat().st_size // 2)


def _empty(file: Path) -> None:
    os.truncate(file, 0)


def _overwrite(file: Path) -> None:
    file.write_bytes(random.Random(SEED).randbytes(file.stat().st_size))


def _postdate(file: Path) -> None:
    """As a later release might have left it."""
    if file.suffix == ".sqlite":
        with closing(sqlite3.connect(file)) as database:
            database.execute("PRAGMA user_version = 999")
    elif file.suffix == ".lance":
        file.rename(file.with_stem("vectors-999"))
    else:
        stored = json.loads(file.read_bytes())
        changed = {"schema": stored["schema"][1:]} if "schema" in stored else {"version": 999}
        file.write_text(json.dumps(stored | changed), encoding="utf-8")


_HARMS: dict[str, Callable[[Path], None]] = {
    "cut short": _cut,
    "removed": Path.unlink,
    "of another format version": _postdate,
}


def healing(run: Run) -> Findings:
    """Damaged index files"""
    counted, chance = Trials(), random.Random(SEED)
    with run.fresh(notes(chance, 12), MODEL) as brain, brain.connect(*WRITING) as client, run.scratch() as sound:
        premises = Premises(brain)
        settle(client)
        for fault, harm in list(_HARMS.items())[: run.count(2, 0)]:
            for store in ("catalogue*", "words/*", "vectors/**/*", "**/*"):
                with counted.one(f"One store or all {fault} under a running engine", "answers as a fresh index"):
                    settle(client)
                    for file in filter(Path.is_file, list(premises.index.glob(store))):
                        harm(file)
                    save(brain.vault, {"Folder-1/note-1.md": note(chance)})
                    expect_as_fresh(run, brain, client)
        # A stop, an edit and a kill on a new index leave every kind of file, the write-ahead log included.
        premises.stop()
        shutil.rmtree(premises.index)
        settle(client)
        premises.stop()
        client.call("read_note", path="Folder-0/note-0.md")
        client.call("write_note", path="Folder-0/note-0.md", content=note(chance))
        settle(client)
        right = answers(client)
        premises.engine().kill()
        premises.stop()
        index = shutil.copytree(premises.index, sound / "index")
        stored = sorted(file for file in premises.index.rglob("*") if file.is_file() and file.stat().st_size)
        versioned = [file for name in ("*.sqlite", "*/meta.json", "*/*/*.lance") for file in premises.index.glob(name)]
        for fault, harm in _HARMS.items():
            for file in sample(versioned if harm is _postdate else stored, 1 if run.quick else None):
                with counted.one(f"An index file {fault}", "the same answers, unasked"):
                    premises.stop()
                    shutil.rmtree(premises.index)
                    shutil.copytree(index, premises.index)
                    harm(file)
                    expect_answers(client, right)
    return counted.findings()


def records(run: Run) -> Findings:
    """Damaged history, access and permission files"""
    counted = Trials()
    rules = json.dumps({"version": 1, "mcp": {"Private": {"read": False}}})
    with run.fresh({"a.md": "quince", "Private/b.md": "quince", ".brain/folder-meta.json": rules}, "none") as brain:
        premises = Premises(brain)
        premises.places.config.mkdir(parents=True)
        access = {"version": 1, "enabled": True, "notesDir": str(brain.vault), "mode": "write"}
        premises.places.access_file.write_text(json.dumps(access), encoding="utf-8")
        kept = {
            "The history": premises.data / "history.sqlite",
            "The access file": premises.places.access_file,
            "The folder permissions": brain.vault / ".brain/folder-meta.json",
            "The record of restricted folders": premises.data / "restricted-folders.json",
        }
        with brain.connect() as client:
            client.call("append_note", path="a.md", content="medlar")
            for name, file in kept.items():
                reads = file.suffix == ".sqlite"
                demand = f"{'writes' if reads else 'all calls'} are refused, naming the file, which is left as it is"
                for harm in (_cut, _empty, _overwrite, _postdate)[: run.count(4, 1)]:
                    with counted.one(f"{name} cut short, emptied, overwritten or of another version", demand):
                        premises.stop()
                        sound, before = file.read_bytes(), files(brain.vault)
                        try:
                            harm(file)
                            harmed = file.read_bytes()
                            write = attempt(client, "append_note", path="a.md", content="sloe")
                            read = attempt(client, "search_notes", query="quince")
                            expect(file.name in write.get("error", {}).get("message", ""), f"A write gave {write}")
                            expect(read["ok"] == reads and "b.md" not in str(read), f"A search gave {read}")
                            premises.stop()
                            expect((file.read_bytes(), files(brain.vault)) == (harmed, before), "A file was changed.")
                        finally:
                            file.write_bytes(sound)
                        client.call("append_note", path="a.md", content="damson")
    return counted.findings()
