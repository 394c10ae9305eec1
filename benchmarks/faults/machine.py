"""A machine that lets brain down: no space, no watches, no drive."""

from __future__ import annotations

import random
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from benchmarks.faults.answers import expect_as_fresh, holding, settle
from benchmarks.faults.namespace import Namespace, apart
from benchmarks.faults.trials import (
    MODEL,
    WORDS,
    WRITING,
    Premises,
    Trials,
    attempt,
    expect,
    files,
    note,
    notes,
    save,
    sentence,
    soon,
)
from benchmarks.findings import Findings
from benchmarks.product import Brain
from benchmarks.rpc import Client, Json
from benchmarks.run import Run
from benchmarks.sets import SEED

_PAGE = 4096
_BATCH_NOTES = 20


def disk(run: Run) -> Findings:
    """A full disk"""
    return apart(_disk, run)


@contextmanager
def _full(place: Path, spare: int) -> Iterator[None]:
    ballast = place / ".ballast"
    with ballast.open("wb", buffering=0) as file:
        with suppress(OSError):
            while True:
                file.write(bytes(2**20))
        file.truncate(file.tell() - spare)
    try:
        yield
    finally:
        ballast.unlink()


def _batch(paths: list[str], line: str) -> list[Json]:
    return [{"tool": "append_note", "arguments": {"path": path, "content": line}} for path in paths]


def _write_until_refused(brain: Brain, client: Client, chance: random.Random) -> None:
    for _ in range(100):
        before, line = files(brain.vault), sentence(chance)
        old, new = chance.choice(sorted(before)), f"Folder-0/new-{chance.randrange(10**6)}.md"
        calls: list[tuple[str, Json]] = [
            ("append_note", {"path": old, "content": line}),
            ("write_note", {"path": new, "content": line + " " * 3 * _PAGE}),
            ("move_note", {"path": old, "to": new}),
            ("apply_changes", {"steps": _batch(sorted(before)[:_BATCH_NOTES], line)}),
        ]
        tool, arguments = chance.choice(calls)
        reply, after = attempt(client, tool, **arguments), files(brain.vault)
        expect(holding(client, WORDS[0]), "Search found nothing.")
        if not reply["ok"]:
            expect(reply["error"]["code"] == "io_error" and "space" in reply["error"]["message"], str(reply["error"]))
            expect(after == before, f"A refused {tool} changed a note.")
            return
        written = sorted(before)[:_BATCH_NOTES] if "steps" in arguments else [str(arguments["path"])]
        if "to" in arguments:
            applied = new in after and old not in after
        else:
            applied = all(after[path].count(line.encode()) == 1 for path in written)
        expect(applied, f"An acknowledged {tool} was not applied once.")
    expect(False, "The disk never filled.")


def _disk(run: Run, namespace: Namespace) -> Findings:
    counted, chance = Trials(), random.Random(SEED)
    demand = "a write is whole, or refused with the cause and changes nothing; search goes on; writes resume"
    with run.scratch() as folder, ExitStack() as stack:
        vault, home = (stack.enter_context(namespace.disk(folder / name, 32)) for name in ("vault", "home"))
        save(vault, notes(chance, 40))
        brain = stack.enter_context(Brain(folder, MODEL))
        client, premises = stack.enter_context(brain.connect(*WRITING)), Premises(brain)
        for fault, place, pages in (
            ("The vault's disk fills", vault, 8),
            ("The disk of brain's own files fills", home, 80),
        ):
            for _ in range(run.count(20, 1)):
                with counted.one(fault, demand):
                    settle(client)
                    with _full(place, chance.randrange(pages) * _PAGE):
                        _write_until_refused(brain, client, chance)
                    client.call("write_note", path="resumed.md", content=note(chance))
        for _ in range(run.count(20, 1)):
            with counted.one("The vault's disk fills during a batch", "it is refused, and no note is changed"):
                before = files(vault)
                with _full(vault, chance.randrange(1, _BATCH_NOTES) * _PAGE):
                    reply = attempt(client, "apply_changes", steps=_batch(sorted(before)[:_BATCH_NOTES], "More."))
                expect(reply.get("error", {}).get("code") == "io_error", str(reply))
                expect(files(vault) == before and not [*vault.rglob(".brain-*")], "A refused batch left a trace.")
        for _ in range(run.count(5, 1)):
            with counted.one("The engine starts on a full disk", "an answer, or an error that names the disk"):
                settle(client)
                premises.stop()
                save(vault, {"resumed.md": note(chance)})
                with _full(home, chance.randrange(4) * _PAGE):
                    reply = attempt(client, "search_notes", query=WORDS[0])
                    expect(reply["ok"] or "disk" in reply["error"]["message"], str(reply))
        with counted.one("All of those", "answers as a fresh index, with no rebuild or stray file"):
            expect_as_fresh(run, brain, client)
            expect(not premises.rebuilds(), "An index had to be rebuilt.")
            expect(not [*vault.rglob(".*")], "A staged file was left in the vault.")
    return counted.findings()


def watches(run: Run) -> Findings:
    """The watch limit"""
    return apart(_watches, run)


def _watches(run: Run, namespace: Namespace) -> Findings:
    counted, chance = Trials(), random.Random(SEED)
    faults = {
        "The vault has more folders than may be watched": ("max_inotify_watches", 3, 0),
        "New folders pass the limit while the engine runs": ("max_inotify_watches", 8, 10),
        "No watcher may be opened at all": ("max_inotify_instances", 0, 0),
    }
    for fault, (name, limit, added) in faults.items():
        namespace.limit(name, limit)
        with run.fresh(notes(chance, 12), "none") as brain, brain.connect() as client:
            settle(client)
            save(brain.vault, {f"New-{number}/note.md": note(chance) for number in range(added)})
            for number in range(run.count(5, 1)):
                with counted.one(fault, "a change in every folder is found, and `brain status` names the limit"):
                    _expect_found(brain, client, f"medlar{number}")
    return counted.findings()


def _expect_found(brain: Brain, client: Client, word: str) -> None:
    changed = dict.fromkeys(files(brain.vault), word)
    save(brain.vault, changed)
    soon(lambda: holding(client, word) == changed.keys(), "the changes are found")
    soon(lambda: "max_user_watches" in brain.status()["watcher"], "the limit is named")


def away(run: Run) -> Findings:
    """A drive that is unmounted"""
    return apart(_away, run)


def _away(run: Run, namespace: Namespace) -> Findings:
    counted, chance = Trials(), random.Random(SEED)
    demand = "calls say why they fail; on its return only the one changed note is read into the index and embedded"
    # Enough vectors, and for long enough, that they would be dropped if the notes counted as deleted.
    texts, longest = notes(chance, run.count(1200, 10)), run.count(40, 0)
    with run.scratch() as folder, namespace.disk(folder / "drive", 32) as drive:
        save(drive, texts)
        namespace.mount(folder / "vault", "--bind", str(drive))
        with Brain(folder, MODEL) as brain, brain.connect(*WRITING) as client:
            brain.reindex()
            for fault, restart, gone in (
                ("The mount point stays empty", False, False),
                ("The mount point stays empty, and the engine restarts", True, False),
                ("The mount point goes too", False, True),
            )[: run.count(3, 2)]:
                for pause in (longest, 0, 1)[: run.count(3, 1)]:
                    with counted.one(fault, demand):
                        namespace.unmount(brain.vault)
                        try:
                            if gone:
                                brain.vault.rmdir()
                            if restart:
                                Premises(brain).stop()
                            _expect_refusals(brain, client)
                            time.sleep(pause)
                            save(drive, {"Folder-0/note-0.md": sentence(chance) + f" medlar{pause}{restart}{gone}"})
                        finally:
                            namespace.mount(brain.vault, "--bind", str(drive))
                        _expect_return(brain, client, f"medlar{pause}{restart}{gone}")
        namespace.unmount(brain.vault)
    return counted.findings()


def _expect_refusals(brain: Brain, client: Client) -> None:
    for reply in (attempt(client, "list_notes"), attempt(client, "write_note", path="new.md", content="sloe")):
        expect("Mount" in reply.get("error", {}).get("message", ""), f"A call gave {str(reply)[:300]}")
    expect(not [*brain.vault.glob("*")], "Something was written into the mount point.")


def _expect_return(brain: Brain, client: Client, word: str) -> None:
    soon(lambda: holding(client, word), "the changed note is found")
    settle(client)
    counts = brain.reindex()
    done = [counts[name] for name in ("added", "changed", "removed", "chunks_embedded")]
    expect(done == [0, 1, 0, 1], f"The index did more than follow one change: {counts}")
