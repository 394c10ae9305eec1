"""Many changes: in any order, all at once, from many clients, and for a long time."""

from __future__ import annotations

import random
import shutil
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path
from statistics import median

import psutil

from benchmarks.faults.answers import expect_as_fresh, holding, settle
from benchmarks.faults.trials import (
    MODEL,
    WORDS,
    WRITING,
    Premises,
    Trials,
    attempt,
    expect,
    note,
    notes,
    save,
    sentence,
    size_of,
    soon,
)
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import seconds
from benchmarks.product import Brain, megabytes
from benchmarks.rpc import Client
from benchmarks.run import Run
from benchmarks.sets import SEED


def _change(vault: Path, chance: random.Random) -> None:
    found = sorted(vault.rglob("*"))
    existing, folders = [path for path in found if path.is_file()], [path for path in found if path.is_dir()]
    new = chance.choice([vault, *folders]) / f"note-{chance.randrange(100)}.md"
    kind = chance.choice(["create"] * 4 + ["edit", "save", "rename", "delete", "nest", "move folder"] * 2 + ["clear"])
    if kind == "nest" or not (existing and folders):
        save(new.parent, {f"Folder-{chance.randrange(9)}/Inner/{new.name}": note(chance)})
        return
    old, folder = chance.choice(existing), chance.choice(folders)
    if kind in ("create", "edit"):
        (new if kind == "create" else old).write_bytes(note(chance).encode())
    elif kind == "save":
        old.with_name(".saving").write_bytes(old.read_bytes() + sentence(chance).encode())
        old.with_name(".saving").replace(old)
    elif kind == "rename":
        old.replace(new)
    elif kind == "delete":
        old.unlink()
    elif kind == "clear":
        shutil.rmtree(folder)
    elif not (target := new.with_name(f"Folder-{chance.randrange(99)}")).exists() and folder not in target.parents:
        folder.rename(target)


def histories(run: Run) -> Findings:
    """Any run of changes"""
    counted, chance, steps = Trials(), random.Random(SEED), run.count(100, 40)
    with run.fresh(notes(chance, 30), MODEL) as brain, brain.connect() as client:
        settle(client)
        for _ in range(run.count(20, 1)):
            with counted.one(f"{steps} creates, edits, renames, folder moves and deletes", "answers as a fresh index"):
                for _ in range(steps):
                    _change(brain.vault, chance)
                    time.sleep(chance.choice([0, 0, 0, 0.005, 0.05]))
                expect_as_fresh(run, brain, client)
    return counted.findings()


def burst(run: Run) -> Findings:
    """Files dropped at once"""
    counted, chance, count = Trials(), random.Random(SEED), run.count(5000, 40)
    dropped = {f"Drop/{number % 50}/{number}.md": f"Medlar {number}" for number in range(count)}
    with run.fresh(notes(chance, 10), MODEL) as brain, brain.connect() as client, run.scratch() as outside:
        settle(client)
        for fault, bring, there in (
            ("written into new folders", lambda: save(brain.vault, dropped), True),
            ("moved out in their folder", lambda: (brain.vault / "Drop").rename(outside / "Drop"), False),
            ("moved in again", lambda: (outside / "Drop").rename(brain.vault / "Drop"), True),
            ("deleted", lambda: shutil.rmtree(brain.vault / "Drop"), False),
        ):
            with counted.one(
                f"{count:,} files {fault}", "search answers meanwhile, and ends up finding just those there"
            ):
                bring()
                _await_notes(client, 10 + count * there)
                settle(client)
                expect(holding(client, "medlar") == (set(dropped) if there else set()), "Search finds other notes.")
    return counted.findings()


def _await_notes(client: Client, count: int) -> None:
    def reached() -> bool:
        expect(holding(client, WORDS[0]), "An old note was not found meanwhile.")
        return bool(client.call("vault_status")["data"]["notes"] == count)

    soon(reached, f"the vault has {count} notes")


def crowd(run: Run) -> Findings:
    """Clients started together"""
    counted, count, rounds = Trials(), run.count(16, 3), run.count(10, 2)
    fault = f"{count} clients start on a new vault, and each searches, writes and appends {rounds} times"
    for _ in range(run.count(5, 1)):
        with (
            counted.one(fault, "one engine, no error but `busy`, each write seen at once, each append there once"),
            run.fresh(notes(random.Random(SEED), run.count(200, 10)), MODEL) as brain,
            ExitStack() as clients,
            ThreadPoolExecutor(count) as pool,
        ):
            parts = [pool.submit(_take_part, brain, clients, number, rounds) for number in range(count)]
            engines = {pid for part in parts for pid in part.result()}
            expect(len(engines) == 1, f"{len(engines)} engines answered.")
            soon(lambda: len(_engines(brain)) == 1, "just one engine is left")
            appended = sorted((brain.vault / "shared.md").read_text("utf-8").split())
            expect(appended == sorted(_mark(n, r) for n in range(count) for r in range(rounds)), "Appends differ.")
    return counted.findings()


def _mark(number: int, turn: int) -> str:
    return f"client{number}turn{turn}"


def _take_part(brain: Brain, clients: ExitStack, number: int, rounds: int) -> set[int]:
    """Returns the engines that were there."""
    client, engines = clients.enter_context(brain.connect(*WRITING)), set()

    def call(tool: str, **arguments: object) -> list[dict[str, str]]:
        while not (reply := attempt(client, tool, **arguments))["ok"]:
            expect(reply["error"]["code"] == "busy", f"{tool} failed: {reply['error']}")
        engines.add(Premises(brain).engine().pid)
        return list(reply["data"].get("results", []))

    for mark in (_mark(number, turn) for turn in range(rounds)):
        call("search_notes", query=WORDS[number % len(WORDS)])
        call("write_note", path=f"Clients/{number}.md", content=mark)
        found = [hit["path"] for hit in call("search_notes", query=mark, mode="keyword")]
        expect(f"Clients/{number}.md" in found, "A client did not find its own write.")
        call("append_note", path="shared.md", content=mark)
    return engines


def _engines(brain: Brain) -> list[psutil.Process]:
    signs = {"brain.engine", str(brain.vault)}
    return [process for process in psutil.process_iter(["cmdline"]) if signs <= {*(process.info["cmdline"] or ())}]


def endurance(run: Run) -> Findings:
    """Successive edits"""
    counted, chance, edits = Trials(), random.Random(SEED), run.count(5000, 20)
    texts, samples = notes(chance, run.count(200, 10)), list[tuple[float, float, float]]()
    with run.fresh(texts, MODEL) as brain, brain.connect(*WRITING) as client:
        settle(client)
        premises = Premises(brain)
        engine = premises.engine()
        with counted.one(f"{edits:,} edits through MCP", "one engine throughout, which answers as a fresh index"):
            for number in range(1, edits + 1):
                client.call("read_note", path=(path := chance.choice(list(texts))))
                client.call("write_note", path=path, content=note(chance))
                if not number % run.count(50, 4):
                    took = median(seconds(client.call, "search_notes", query=word) for word in WORDS)
                    samples.append((megabytes(engine.pid), size_of(premises.index) / 1e6, took * 1000))
            expect_as_fresh(run, brain, client)
            expect(premises.engine() == engine, "The engine was replaced.")
        history = size_of(premises.data) / edits
    findings, part = counted.findings(), max(len(samples) // 5, 1)
    rows: list[dict[str, Cell]] = []
    # Both memory and disk rise and fall with compaction, so each fifth of the run is told by its peak.
    measures: dict[str, Callable[[Sequence[float]], float]] = {"peak memory, MB": max, "peak index size, MB": max}
    measures["median search, ms"] = median
    for start in range(0, len(samples), part):
        columns = zip(measures.items(), zip(*samples[start : start + part], strict=True), strict=True)
        rows.append({"Up to edit": edits * (start + part) // len(samples)} | {n: of(v) for (n, of), v in columns})
    findings.table("Each fifth of the run", rows)
    for name, most in zip(measures, (1.1, 1.25, 1.5), strict=True) if len(rows) == 5 and not run.quick else ():
        values = [float(row[name] or 0) for row in rows]
        growth = max(values[3:]) / max(values[1:3])
        findings.judge(
            f"Growth of {name.partition(',')[0]}, last two fifths over the two before", growth, "at most", most
        )
    findings.remarks.append(f"The history, which keeps every change for 30 days, took {history:,.0f} bytes an edit.")
    return findings
