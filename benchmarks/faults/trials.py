"""Counting trials, and what they have in common: made-up notes, and the engine as seen from outside."""

from __future__ import annotations

import json
import random
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from benchmarks.findings import Findings
from benchmarks.product import Brain
from benchmarks.rpc import Client, Json, wait_until
from benchmarks.run import say
from benchmarks.sets import BenchmarkError, Notes
from brain.base.address import address_file, log_file
from brain.base.places import Places
from brain.client.link import Link

MODEL = "mini"
WRITING = ("--mode", "write")
WORDS = ("quince", "bicycle", "harbour", "invoice", "violin", "glacier", "lantern", "sourdough", "compost", "passport")
_DOINGS = ("mended", "lost", "painted", "sold", "measured", "borrowed", "found", "described")


class Trials:
    """A trial fails by raising BenchmarkError. The others still run."""

    def __init__(self) -> None:
        self._passed: dict[tuple[str, str], list[bool]] = {}
        self._failures: list[str] = []

    @contextmanager
    def one(self, fault: str, demand: str) -> Iterator[None]:
        results = self._passed.setdefault((fault, demand), [])
        try:
            yield
        except BenchmarkError as error:
            self._failures.append(f"Failed: {fault}. {error}")
            say(f"  {self._failures[-1]}")
            results.append(False)
        else:
            results.append(True)

    def findings(self) -> Findings:
        findings = Findings(remarks=self._failures[:10])
        findings.judge("Failed trials", len(self._failures), "at most", 0)
        findings.table(
            "Trials",
            [
                {"Fault": fault, "To pass": demand, "Trials": len(results), "Passed": sum(results)}
                for (fault, demand), results in self._passed.items()
            ],
        )
        return findings


def expect(holds: object, otherwise: str) -> None:
    if not holds:
        raise BenchmarkError(otherwise)


def soon(holds: Callable[[], object], what: str, limit: float = 30) -> float:
    """The usual limit is below the watcher's period, so that a lost event is not excused by its next full look."""
    return wait_until(holds, what, limit=limit, pause=0.05)


def sentence(chance: random.Random) -> str:
    first, second = chance.sample(WORDS, 2)
    return f"On day {chance.randrange(10**6)} we {chance.choice(_DOINGS)} the {first} near the {second}."


def note(chance: random.Random) -> str:
    task = f"- [ ] {sentence(chance)}\n" * (chance.random() < 0.2)
    return f"{sentence(chance)} #tag{chance.randrange(5)} [[note-{chance.randrange(10)}]]\n{task}"


def notes(chance: random.Random, count: int, folders: int = 4) -> Notes:
    return {f"Folder-{number % folders}/note-{number}.md": note(chance) for number in range(count)}


def save(vault: Path, texts: Notes) -> None:
    """As another program would."""
    for path, text in texts.items():
        (vault / path).parent.mkdir(parents=True, exist_ok=True)
        (vault / path).write_bytes(text.encode())


def files(vault: Path) -> dict[str, bytes]:
    return {file.relative_to(vault).as_posix(): file.read_bytes() for file in vault.rglob("*.md")}


def attempt(client: Client, tool: str, **arguments: object) -> Json:
    """The envelope, even of a failure."""
    return dict(client.request("tools/call", name=tool, arguments=arguments)["structuredContent"])


class Premises:
    """Where one brain keeps its files, and the engine that runs there."""

    def __init__(self, brain: Brain) -> None:
        self.places = Places.under(brain.home)
        self.data, self.index = self.places.data_of(brain.vault), self.places.index_of(brain.vault)
        self.stop = Link(brain.vault, self.places).stop

    def engine(self) -> psutil.Process:
        """Ask only after a client has had an answer, so that the address is that of a live engine."""
        return psutil.Process(json.loads(address_file(self.data).read_bytes())["pid"])

    def rebuilds(self) -> int:
        return log_file(self.data).read_bytes().count(b"Rebuilding the")


def size_of(folder: Path) -> int:
    """In bytes, while files come and go."""
    while True:
        try:
            return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file())
        except FileNotFoundError:
            continue
