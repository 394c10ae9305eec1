"""Input past each limit, and how cost grows below it."""

from __future__ import annotations

import os
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import psutil

from benchmarks.faults.answers import holding, rows, settle
from benchmarks.faults.trials import WRITING, Premises, Trials, attempt, expect, save, soon
from benchmarks.findings import Cell, Findings
from benchmarks.metrics import seconds
from benchmarks.rpc import Client, Json
from benchmarks.run import Run
from brain.base.envelope import REQUEST_BYTES
from brain.framework.gate import ARGUMENT_DEPTH
from indexer.base import limits

_CAP_BYTES, _CAP_SECONDS = 256 * 2**20, 5
_TICK_SECONDS = 0.01


def _front(yaml: str) -> str:
    return f"---\n{yaml}\n---\nBody"


def _nested(depth: int) -> object:
    return [_nested(depth - 1)] if depth else 1


def _calls(times: int) -> dict[str, tuple[str, Json]]:
    """Each is so many times past its limit."""
    return {
        "A query past the limit": ("search_notes", {"query": "a" * (limits.QUERY_CHARS * times + 1)}),
        "A write of a note past the limit": (
            "write_note",
            {"path": "large.md", "content": "a" * (limits.NOTE_BYTES * min(times, 2) + 1)},
        ),
        "A request past the limit": ("read_note", {"path": "a" * (REQUEST_BYTES * min(times, 2))}),
        "Arguments nested past the limit": (
            "list_notes",
            {"properties": {"a": _nested(ARGUMENT_DEPTH * min(times, 4))}},
        ),
    }


def _notes(times: int) -> dict[str, str]:
    levels = 5 if times == 1 else 30
    aliases = "".join(f"\na{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]" for n in range(levels))
    return {
        "Frontmatter past the limit": _front("a: " + "a" * limits.FRONTMATTER_CHARS * min(times, 10)),
        "YAML nested past the limit": _front("a: " + "[" * (depth := limits.YAML_DEPTH * times + 1) + "]" * depth),
        "YAML aliases that expand past the limit": _front("a0: &a0 x" + aliases),
    }


def _expect_problem(client: Client, path: str) -> None:
    def reported() -> bool:
        return any(path.startswith(problem["path"]) for problem in rows(client, "vault_status", "problems"))

    soon(reported, f"{path[:40]} is reported", _CAP_SECONDS)


def _cap_memory(engine: psutil.Process) -> None:
    if sys.platform == "linux":
        cap = engine.memory_info().data + _CAP_BYTES
        engine.rlimit(psutil.RLIMIT_DATA, (cap, cap))


def _hollow(file: Path, size: int) -> None:
    file.with_name(".hollow").touch()
    os.truncate(file.with_name(".hollow"), size)
    file.with_name(".hollow").rename(file)


def refusals(run: Run) -> Findings:
    """Input past the limits"""
    counted, slowest = Trials(), 0.0
    with run.fresh({"a.md": "quince"}, "none") as brain, brain.connect(*WRITING) as client:
        settle(client)
        premises = Premises(brain)
        engine = premises.engine()
        _cap_memory(engine)

        def refuse(tool: str, arguments: Json) -> None:
            reply = attempt(client, tool, **arguments)
            expect(reply.get("error", {}).get("code") == "too_large", f"{tool} gave {str(reply)[:300]}")

        def report(path: str, make: Callable[[], object]) -> None:
            make()
            _expect_problem(client, path)

        for times in (1, 1000)[: run.count(2, 1)]:
            cases = [(fault, "`too_large`", partial(refuse, *call)) for fault, call in _calls(times).items()]
            deep = "/".join([f"Deep{times}"] + ["d"] * limits.FOLDER_DEPTH * min(times, 4) + ["a.md"])
            saved = {fault: (f"{fault} {times}.md", text) for fault, text in _notes(times).items()}
            for fault, (path, text) in (saved | {"Folders nested past the limit": (deep, "sloe")}).items():
                cases.append((fault, "reported", partial(report, path, partial(save, brain.vault, {path: text}))))
            large = partial(_hollow, brain.vault / f"large-{times}.md", limits.NOTE_BYTES * times + 1)
            cases.append(("A note on disk past the limit", "reported", partial(report, f"large-{times}.md", large)))
            for fault, demand, bring in cases:
                with counted.one(fault, f"{demand}, and the same engine goes on"):
                    slowest = max(slowest, seconds(bring))
                    expect(holding(client, "quince") and premises.engine() == engine, "The engine did not go on.")
    findings = counted.findings()
    if not run.quick:
        findings.judge("Slowest refusal", slowest, "under", _CAP_SECONDS, " s")
    return findings


def _lines(line: str) -> Callable[[int], str]:
    return lambda count: "".join(line.format(number) for number in range(count))


_SHAPES: dict[str, tuple[int, Callable[[int], str]]] = {
    "paragraphs": (10_000, _lines("On day {} we mended the bicycle near the harbour, and then we rode home.\n\n")),
    "words on one line": (100_000, _lines("word{} ")),
    "headings": (5_000, _lines("## Part {}\nText.\n")),
    "links": (10_000, _lines("See [[note {}]].\n")),
    "tasks": (5_000, _lines("- [ ] Task {} 📅 2026-03-04\n")),
    "tags": (5_000, _lines("#tag{} ")),
    "table rows": (10_000, lambda count: "|a|b|\n|-|-|\n" + _lines("|{}|cell|\n")(count)),
    "levels of quotes": (50_000, lambda count: "> " * count + "deep"),
    "levels of lists": (50_000, lambda count: "- " * count + "deep"),
    "properties": (1_500, lambda count: _front(_lines("key{}: a\n")(count))),
    "YAML aliases": (1_500, lambda count: _front("a: &a x\n" + _lines("key{}: *a\n")(count))),
    "note aliases": (1_500, lambda count: _front("aliases:\n" + _lines("- name {}\n")(count))),
}


def growth(run: Run) -> Findings:
    """Cost below the limits"""
    findings, table, ratios = Findings(), list[dict[str, Cell]](), []
    with run.fresh({"a.md": _SHAPES["words on one line"][1](2000)}, "none") as brain, brain.connect(*WRITING) as client:
        settle(client)
        engine = Premises(brain).engine()

        def cost(task: Callable[[int], None], count: int) -> float:
            """The engine's processor time, which other load on the machine disturbs least."""
            before = sum(engine.cpu_times()[:2])
            task(count)
            return max(sum(engine.cpu_times()[:2]) - before, _TICK_SECONDS)

        def write(make: Callable[[int], str], count: int) -> None:
            client.call("write_note", path=f"{time.monotonic_ns()}.md", content=make(count))
            expect(not client.call("vault_status")["data"]["problems"], "A note below the limits was not taken.")

        def search(count: int) -> None:
            for _ in range(50):
                client.call("search_notes", query=_lines("word{} ")(count)[:count])

        tasks: dict[str, tuple[int, Callable[[int], None]]] = {"A query of characters": (1000, search)}
        tasks |= {f"A note of {name}": (count, partial(write, make)) for name, (count, make) in _SHAPES.items()}
        for name, (count, task) in tasks.items():
            count //= run.count(1, 100)
            small, large = (min(cost(task, n) for _ in range(run.count(3, 1))) for n in (count, 10 * count))
            ratios.append(large / small)
            table.append({"Input": name, "Count": count, "ms": small * 1e3, "Ten times, ms": large * 1e3})
            table[-1]["Ratio"] = ratios[-1]
    findings.table("Processor time of the engine for 50 searches, or for one write with its indexing by words", table)
    if not run.quick:
        findings.judge("Largest ratio for ten times the size", max(ratios), "at most", 13)
    return findings
