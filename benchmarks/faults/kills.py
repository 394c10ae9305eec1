"""SIGKILL at a random moment of each kind of work, with clients open."""

from __future__ import annotations

import random
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.faults import trials
from benchmarks.faults.answers import expect_as_fresh, settle
from benchmarks.faults.trials import MODEL, WRITING, Premises, Trials, attempt, expect, files, save, sentence, soon
from benchmarks.findings import Findings
from benchmarks.product import Brain
from benchmarks.rpc import Client, wait_until
from benchmarks.run import Run, say
from benchmarks.sets import SEED, BenchmarkError
from indexer.notes.decode import revision_of
from indexer.stores.vectors import COMPACT_AFTER

Done = Callable[[], object]
_LINKERS = 20
_LONG = "A paragraph that makes the note long enough to take several writes.\n\n" * 300


class Work:
    """Each kind starts some work, yields a test of whether it is over, and checks afterwards how it ended."""

    def __init__(self, brain: Brain, client: Client, bulk: dict[str, str]) -> None:
        self._vault, self._client, self._bulk, self.premises = brain.vault, client, bulk, Premises(brain)
        self._chance, self._round, self._hub, self._lines = random.Random(SEED), 0, "hub-0", list[str]()
        save(self._vault, {"hub-0.md": "# Hub\n", "log.md": "", "long.md": _LONG} | self._linkers())
        self._names = dict.fromkeys(("shelf", "tag", "heading"), "first")
        save(self._vault, self._shelf())

    def _linkers(self) -> dict[str, str]:
        return {f"Links/{number}.md": f"See [[{self._hub}|the hub]].\n" for number in range(_LINKERS)}

    def _shelf(self) -> dict[str, str]:
        """A folder, a tag and a heading under their present names, with the files that name them."""
        folder, tag, heading = self._names.values()
        inside = {f"{folder}/{n}.md": f"# Book {n}\n\n[[{folder}/0#{heading}]] #{tag}\n" for n in range(1, _LINKERS)}
        outside = {f"Loans/{n}.md": f"Loan {n}: [[{folder}/0#{heading}]] #{tag}\n" for n in range(_LINKERS)}
        board = f'{{"nodes": [{{"type": "file", "file": "{folder}/0.md", "subpath": "#{heading}"}}]}}'
        return (
            inside | outside | {f"{folder}/0.md": f"# {heading}\n", f"{folder}/plan.bin": "", "Loans/all.canvas": board}
        )

    def _indexed(self, texts: dict[str, str]) -> Done:
        self._round += 1
        save(self._vault, {path: f"---\nround: {self._round}\n---\n{text}" for path, text in texts.items()})
        wanted = {"round": self._round}
        return lambda: self._client.call("list_notes", properties=wanted, limit=1)["data"]["total"] == len(texts)

    @contextmanager
    def _calling(self, tool: str, **arguments: object) -> Iterator[Done]:
        with ThreadPoolExecutor(1) as pool:
            reply = pool.submit(self._client.call, tool, **arguments)
            yield reply.done
            reply.result()
        # A kill just after the reply leaves no engine for the next one to find.
        self._client.call("vault_status")

    @contextmanager
    def indexing(self) -> Iterator[Done]:
        done = self._indexed(self._bulk)
        yield done
        soon(done, "every saved note is indexed")

    @contextmanager
    def embedding(self) -> Iterator[Done]:
        settle(self._client)
        texts = {f"Long/{n}.md": " ".join(sentence(self._chance) for _ in range(12)) for n in range(20)}
        wait_until(self._indexed(texts), "the notes are indexed", limit=30, pause=0.005)
        yield lambda: not self._client.call("vault_status")["data"]["pending"]
        settle(self._client)

    @contextmanager
    def compaction(self) -> Iterator[Done]:
        settle(self._client)
        table = next(self.premises.index.glob("vectors/*/*.lance"))
        for _ in range(10 * COMPACT_AFTER):
            if self._append_starts_compaction(table):
                break
        else:
            raise BenchmarkError("No compaction was seen.")
        yield lambda: len(_versions(table)) <= 1
        settle(self._client)

    def _append_starts_compaction(self, table: Path) -> bool:
        """An append ends with a new version. Whatever is written after that is the work of a compaction."""
        before = _versions(table)
        save(self._vault, {"scratch.md": sentence(self._chance)})
        wait_until(lambda: _versions(table) - before, "a vector is stored", limit=60, pause=0.001)
        if len(before) < COMPACT_AFTER - 1:
            return False
        appended = {*table.glob("*/*")}
        with suppress(BenchmarkError):
            wait_until(lambda: {*table.glob("*/*")} - appended, "it compacts", limit=0.3, pause=0.001)
            return True
        return False

    @contextmanager
    def writing(self) -> Iterator[Done]:
        line = sentence(self._chance)
        if self._chance.random() < 0.7:
            self._lines.append(line)
            with self._calling("append_note", path="log.md", content=line) as done:
                yield done
        else:
            text = f"{line}\n\n{_LONG}{line}\n"
            revision = revision_of((self._vault / "long.md").read_bytes())
            with self._calling("write_note", path="long.md", content=text, base_revision=revision) as done:
                yield done
            expect((self._vault / "long.md").read_text("utf-8") == text, "An acknowledged write is not in the note.")
        logged = list(filter(None, (self._vault / "log.md").read_text("utf-8").splitlines()))
        expect(logged == self._lines, "An acknowledged append was lost, or applied twice.")

    @contextmanager
    def moving(self) -> Iterator[Done]:
        self._round += 1
        old, self._hub = self._hub, f"hub-{self._round}"
        with self._calling("move_note", path=f"{old}.md", to=f"{self._hub}.md") as done:
            yield done
        expect([file.stem for file in self._vault.glob("hub-*")] == [self._hub], "The note is not at its new path.")
        linking = self._linkers().items()
        expect(all((self._vault / path).read_text("utf-8") == text for path, text in linking), "A link is stale.")

    def _renaming(self, kind: str) -> tuple[str, str]:
        self._round += 1
        old, self._names[kind] = self._names[kind], f"{kind}-{self._round}"
        return old, self._names[kind]

    @contextmanager
    def _reorganising(self, tool: str, **arguments: object) -> Iterator[Done]:
        with self._calling(tool, **arguments) as done:
            yield done
        found = (file for folder in ("first", "shelf-*", "Loans") for file in self._vault.glob(f"{folder}/*"))
        texts = {file.relative_to(self._vault).as_posix(): file.read_text("utf-8") for file in found}
        expect(texts == self._shelf(), "A file did not follow.")

    def a_folder_move(self) -> AbstractContextManager[Done]:
        old, new = self._renaming("shelf")
        return self._reorganising("move_note", path=old, to=new)

    def a_tag_rename(self) -> AbstractContextManager[Done]:
        old, new = self._renaming("tag")
        return self._reorganising("rename_tag", tag=old, to=new)

    def a_heading_rename(self) -> AbstractContextManager[Done]:
        old, new = self._renaming("heading")
        return self._reorganising("edit_note", path=f"{self._names['shelf']}/0.md", heading=old, new_heading=new)

    def a_batch(self) -> AbstractContextManager[Done]:
        old_folder, folder = self._renaming("shelf")
        old_tag, tag = self._renaming("tag")
        old_heading, heading = self._renaming("heading")
        steps = [
            ("move_note", {"path": old_folder, "to": folder}),
            ("rename_tag", {"tag": old_tag, "to": tag}),
            ("edit_note", {"old_text": old_heading, "new_text": heading}),
        ]
        given = [{"tool": tool, "arguments": arguments} for tool, arguments in steps]
        return self._reorganising("apply_changes", steps=given, where={"scope": folder})


def _versions(table: Path) -> set[Path]:
    return set(table.glob("_versions/*.manifest"))


def _ask_until(done: Done, struck: threading.Event) -> None:
    while not (done() or struck.wait(0.001)):
        pass


class Killer:
    """Draws each moment evenly from the time that the work takes undisturbed."""

    def __init__(self, vault: Path, work: Work, kind: Callable[[], AbstractContextManager[Done]]) -> None:
        self._vault, self._premises, self._kind = vault, work.premises, kind
        self._chance, self._takes = random.Random(SEED), 0.0

    def strike(self) -> bool:
        """Returns False, having killed nothing, if the work was over first."""
        before = files(self._vault)
        delay = self._chance.uniform(0, self._takes) if self._takes else 60
        with self._kind() as done, ThreadPoolExecutor(1) as pool:
            start, engine, struck = time.perf_counter(), self._premises.engine(), threading.Event()
            # On a thread, as a read waits for saves that are being indexed, and would outlast the moment.
            asking = pool.submit(_ask_until, done, struck)
            over = bool(wait([asking], delay).done)
            struck.set()
            if over:
                asking.result()
                self._takes = max(time.perf_counter() - start, 0.8 * self._takes)
                return False
            # Halted first, so that the notes are seen as it left them and not as the next engine mends them.
            engine.suspend()
            try:
                soon(lambda: engine.status() == psutil.STATUS_STOPPED, "the engine halts")
                left = files(self._vault)
            finally:
                engine.kill()
        after = files(self._vault)
        # A note that moves gets its new path before its new text.
        moved = {data for path, data in before.items() if path not in after}
        torn = [path for path, data in left.items() if data not in (before.get(path), after.get(path), *moved)]
        expect(not torn and len(left) == len(before | after) - len(before.keys() - after.keys()), f"Torn: {torn}")
        return True


@contextmanager
def _reading(client: Client) -> Iterator[list[object]]:
    """Search all the while, and collect what is not an answer."""
    errors: list[object] = []
    over = threading.Event()

    def read() -> None:
        while not over.wait(0.2):
            if (
                not (reply := attempt(client, "search_notes", query="quince", mode="keyword"))
                .get("data", {})
                .get("results")
            ):
                errors.append(reply)

    with ThreadPoolExecutor(1) as pool:
        reader = pool.submit(read)
        try:
            yield errors
        finally:
            over.set()
        reader.result()


def kills(run: Run) -> Findings:
    """Kills of the engine"""
    counted, bulk = Trials(), trials.notes(random.Random(SEED), run.count(250, 30))
    demands = {
        "indexing": "every saved note is found afterwards",
        "embedding": "every note gets its vectors",
        "compaction": "every note keeps its vectors",
        "writing": "the call succeeds, and is applied once",
        "moving": f"the call succeeds, and all {_LINKERS} links follow",
        "a_folder_move": "the call succeeds, every file moves, and every link follows",
        "a_tag_rename": "the call succeeds, and every note has the new tag",
        "a_heading_rename": "the call succeeds, and every link follows",
        "a_batch": "the call succeeds, and each of a move, a tag's rename and a replacement is made once",
    }
    with run.fresh(bulk, MODEL) as brain, brain.connect(*WRITING) as writer, brain.connect() as reader:
        work = Work(brain, writer, bulk)
        settle(reader)
        for kind, demand in demands.items():
            say(f"  {kind}")
            killer = Killer(brain.vault, work, getattr(work, kind))
            for _ in range(run.count(40, 1)):
                with counted.one(f"SIGKILL during {kind.replace('_', ' ')}", demand), _reading(reader) as errors:
                    expect(any(killer.strike() for _ in range(30)), "The work was always over first.")
                    expect(not errors, f"An open client got {errors[:1]}")
            if not run.quick or kind == "a_batch":
                with counted.one(
                    "All the kills of one kind", "answers as a fresh index, with no rebuild or stray file"
                ):
                    expect_as_fresh(run, brain, reader)
                    expect(not work.premises.rebuilds(), "An index had to be rebuilt.")
                    expect(not [*brain.vault.rglob(".*")], "A staged file was left in the vault.")
    return counted.findings()
