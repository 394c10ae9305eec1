"""Clients and engines that stall, and vaults whose shape once made work grow faster than their size."""

from __future__ import annotations

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from benchmarks.faults.trials import WRITING, Premises, Trials, attempt, expect, save
from benchmarks.findings import Cell, Findings
from benchmarks.product import Brain
from benchmarks.run import Run
from brain import Engine
from brain.access.grants import OWNER
from brain.base.places import Places

_HELLO = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "benchmarks", "version": "1"}}
_READ = {"name": "read_note", "arguments": {"path": "Long.md"}}
_LIMIT_SECONDS = 120


@contextmanager
def _server(brain: Brain, stdout: Any = subprocess.PIPE) -> Iterator[subprocess.Popen[bytes]]:
    command, environment = brain.command("mcp")
    pipes = {"stdin": subprocess.PIPE, "stdout": stdout, "stderr": subprocess.PIPE}
    with subprocess.Popen(["timeout", str(_LIMIT_SECONDS), *command], env=environment, bufsize=0, **pipes) as server:
        try:
            _send(server, 0, "initialize", _HELLO)
            yield server
        finally:
            server.terminate()


def _send(server: subprocess.Popen[bytes], number: int, method: str, params: object) -> None:
    assert server.stdin
    server.stdin.write(
        json.dumps({"jsonrpc": "2.0", "id": number, "method": method, "params": params}).encode() + b"\n"
    )


def stalls(run: Run) -> Findings:
    """Stalled clients and engines"""
    counted, calls = Trials(), run.count(2000, 50)
    with run.fresh({"Long.md": "word " * 5000}, "none") as brain:
        with counted.one(f"A client makes {calls:,} calls and never reads stderr", "each is answered"):
            _unread_stderr(brain, calls)
        with counted.one(f"A client makes {calls:,} calls, reads no reply and leaves", "the server ends by itself"):
            _unread_stdout(brain, calls)
        with counted.one("A client half closes the socket that is the server's stdout", "it is answered"):
            ours, theirs = socket.socketpair()
            ours.shutdown(socket.SHUT_WR)
            with ours, ours.makefile("rb") as replies, _server(brain, theirs):
                theirs.close()
                expect(replies.readline(), "No reply came.")
        with brain.connect(*WRITING) as client:
            client.call("vault_status")
            Premises(brain).engine().suspend()
            with counted.one("The engine is suspended", "a write fails within 15 s with the cause; `brain stop` mends"):
                error, took = attempt(client, "append_note", path="a.md", content="x").get("error"), client.seconds
                brain.run("stop")
                expect("suspended" in str(error) and took < 15, f"After {took:.0f} s it gave {error}.")
                client.call("vault_status")
    return counted.findings()


def _unread_stderr(brain: Brain, calls: int) -> None:
    with _server(brain) as server:
        assert server.stdout
        with open(server.stdout.fileno(), "rb", closefd=False) as replies:
            for number in range(1, calls + 2):
                expect(replies.readline(), f"Call {number - 1} got no reply.")
                _send(server, number, "tools/call", {"name": "search_notes", "arguments": {"query": "none " * 40}})


def _unread_stdout(brain: Brain, calls: int) -> None:
    with _server(brain) as server:
        assert server.stdin
        for number in range(1, calls + 1):
            _send(server, number, "tools/call", _READ)
            time.sleep(0.002)
        server.stdin.close()
        expect(server.wait() == 0, "It had to be ended.")


def _namesakes(engine: Engine, count: int) -> Callable[[], object]:
    links = "[next](../{0}/index.md) [[{0}/index]]\n"
    save(engine.root, {f"Docs/{number}/index.md": links.format((number + 1) % count) for number in range(count)})
    return partial(engine.call, "find_broken_links")


def _repetitive_diff(engine: Engine, count: int) -> Callable[[], object]:
    for lines in ("- [ ] same\n\n", "- [x] same\n\n"):
        reply = engine.call("write_note", {"path": "a.md", "content": lines * (count // 2)}, OWNER)
    return partial(engine.ask, "change", id=reply["data"]["change_id"])


def _renamed_folder(engine: Engine, count: int) -> Callable[[], object]:
    texts = {f"{number}/index.md": f"Day {number}, a secret.\n" for number in range(count)}
    save(engine.root / "Private", texts)
    save(engine.root, {".brain/folder-meta.json": '{"mcp": {"Private": {"read": false}}}'})
    engine.index.sync()
    engine.call("list_tags")

    def move() -> None:
        (engine.root / "Private").rename(engine.root / "Diary")
        engine.index.sync()
        expect(not engine.call("list_notes")["data"]["notes"], "Denied notes are shown.")

    return move


def shapes(run: Run) -> Findings:
    """Cost of awkward vaults"""
    findings, table = Findings(), list[dict[str, Cell]]()
    for name, count, prepare in (
        ("Resolving every link, with so many notes named `index.md`", 300, _namesakes),
        ("The history's diff of a note of so many repeated lines", 2000, _repetitive_diff),
        ("Indexing the rename of a denied folder of so many notes named `index.md`", 300, _renamed_folder),
    ):
        count //= run.count(1, 50)
        small, large = (min(_cost(run, prepare, n) for _ in range(run.count(3, 1))) for n in (count, 10 * count))
        table.append({"Work": name, "Count": count, "ms": small * 1e3, "Ten times, ms": large * 1e3})
        table[-1]["Ratio"] = large / small
    findings.table("Processor time", table)
    if not run.quick:
        findings.judge(
            "Largest ratio for ten times the size", max(float(r["Ratio"] or 0) for r in table), "at most", 13
        )
    return findings


def _cost(run: Run, prepare: Callable[[Engine, int], Callable[[], object]], count: int) -> float:
    with run.scratch() as folder:
        (vault := folder / "vault").mkdir()
        with Engine(vault, places=Places.under(folder), model="none", watch=False) as engine:
            work = prepare(engine, count)
            engine.index.sync()
            before = time.process_time()
            reply = work()
            took = time.process_time() - before
    expect(not (isinstance(reply, dict) and reply.get("error")), f"It failed: {reply}")
    return took
