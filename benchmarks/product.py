"""brain as its users run it: the installed command, and MCP over stdio."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

import psutil

from benchmarks.metrics import DEPTH
from benchmarks.rpc import Client, Json
from benchmarks.sets import BenchmarkError, Query
from brain.base.places import Places

_PROGRESS_SECONDS = 10
_NOTHING_FOUND = 1
_ONLY_GAPS = "Something may be missing"
"""So begins the reason of a partial answer when nothing is pending, and only some file has a lasting problem."""


def say(line: str) -> None:
    print(line, file=sys.stderr, flush=True)


class Brain:
    """The vault in `folder`/vault, with a BRAIN_HOME of its own. Leaving the `with` block stops its engine."""

    def __init__(self, folder: Path, model: str, command: Path | None = None) -> None:
        """`command` is the `brain` of another installation."""
        executable = str(command) if command else shutil.which("brain", path=Path(sys.executable).parent)
        if not executable:
            raise BenchmarkError(f"There is no brain command beside {sys.executable}. Install the project there.")
        self._executable, self.vault, self.home = executable, folder / "vault", folder / "home"
        self._log = folder / "brain.log"
        self._environment = {name: value for name, value in os.environ.items() if not name.startswith("BRAIN_")}
        self._environment |= {"BRAIN_HOME": str(self.home), "BRAIN_MODEL": model}

    def run(self, *words: str, may_find_nothing: bool = False) -> str:
        command = [self._executable, *words, "--vault", str(self.vault)]
        done = subprocess.run(command, env=self._environment, capture_output=True, encoding="utf-8", input="")
        if done.returncode and not (may_find_nothing and done.returncode == _NOTHING_FOUND):
            raise BenchmarkError(f"brain {words[0]} failed: {(done.stderr or done.stdout)[-600:]}")
        return done.stdout

    def release(self) -> str:
        """Its name and version."""
        return subprocess.run([self._executable, "--version"], capture_output=True, encoding="utf-8").stdout.strip()

    def reindex(self, *, show_progress: bool = False) -> Json:
        """On a terminal the progress is brain's own bar. Elsewhere it is a line now and then."""
        words, environment = self.command("reindex", "--json")
        has_bar = show_progress and sys.stderr.isatty()
        pause = _PROGRESS_SECONDS if show_progress and not has_bar else None
        errors = None if has_bar else subprocess.PIPE
        with subprocess.Popen(
            words, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=errors, encoding="utf-8"
        ) as process:
            while True:
                try:
                    report, complaint = process.communicate(timeout=pause)
                    break
                except subprocess.TimeoutExpired:
                    say(f"    {self._progress()}")
                except KeyboardInterrupt:
                    process.kill()
                    raise
        if process.returncode:
            raise BenchmarkError(f"brain reindex failed: {(complaint or report)[-600:]}")
        return dict(json.loads(report))

    def _progress(self) -> str:
        state = self.status()
        if state["stage"] == "words":
            return f"{state['files']:,} files read, {state['files_pending']:,} to go"
        embedded = state["chunks"] - state["chunks_pending"]
        return str(state["activity"] or f"{embedded:,} of {state['chunks']:,} passages embedded")

    @property
    def has_index(self) -> bool:
        return Places.under(self.home).index.exists()

    def status(self) -> Json:
        return dict(json.loads(self.run("status", "--json")))

    def connect(self, *options: str) -> Client:
        return Client(*self.command("mcp", *options), self._log)

    def command(self, *words: str) -> tuple[list[str], dict[str, str]]:
        """Its words and its environment."""
        return [self._executable, *words, "--vault", str(self.vault)], self._environment

    def twin(self, folder: Path, command: Path | None = None) -> Brain:
        """The same vault and model, with a BRAIN_HOME in another folder."""
        other = Brain(folder, self._environment["BRAIN_MODEL"], command)
        other.vault = self.vault
        return other

    @contextmanager
    def changed(self, variables: dict[str, str]) -> Iterator[None]:
        """Within the block, an engine starts with these environment variables too."""
        self.run("stop")
        usual, self._environment = self._environment, self._environment | variables
        try:
            yield
        finally:
            self._environment = usual
            self.run("stop")

    def forget(self) -> None:
        """Stop the engine and drop the index, so that the next start is a first one."""
        self.run("stop")
        shutil.rmtree(self.home, ignore_errors=True)

    def __enter__(self) -> Self:
        # An engine left by an interrupted run may hold older code.
        self.run("stop")
        self._log.unlink(missing_ok=True)
        return self

    def __exit__(self, *_: object) -> None:
        self.run("stop")


def hits(
    client: Client,
    query: Query,
    mode: str = "hybrid",
    depth: int = DEPTH,
    *,
    may_be_partial: bool = False,
    **options: object,
) -> list[Json]:
    """The best hits for a judged query, without the note that it came from."""
    if query.scope:
        options["scope"] = [query.scope]
    if query.text:
        reply = client.call("search_notes", query=query.text, mode=mode, limit=depth + bool(query.source), **options)
    else:
        reply = client.call("similar_notes", path=query.source, limit=depth, **options)
    coverage = reply.get("coverage", {})
    if coverage.get("state") == "partial" and not (may_be_partial or coverage["reason"].startswith(_ONLY_GAPS)):
        raise BenchmarkError(f"The index is not complete ({coverage.get('reason')}), so a score would mislead.")
    return [hit for hit in reply["data"].get("results", []) if hit["path"] != query.source][:depth]


def reply_text(client: Client, tool: str, query: Query, **more: object) -> str:
    """Return the whole text of a tool's reply to the query, as that client gets it."""
    result = client.request("tools/call", name=tool, arguments=query.arguments | more)
    text: str = result["content"][0]["text"]
    if result.get("isError"):
        raise BenchmarkError(f"{tool} failed on {query.text[:200]!r}: {text[:400]}")
    return text


def found(client: Client, text: str, mode: str) -> list[str]:
    """The paths for a query, whatever state the index is in."""
    return [hit["path"] for hit in client.call("search_notes", query=text, mode=mode)["data"].get("results", [])]


def megabytes(pid: int) -> float:
    """The resident memory of a process and its children."""
    process, total = psutil.Process(pid), 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_info().rss
    return total / 1e6


def cpu_seconds(pid: int) -> float:
    """The CPU time that a process and its children have taken."""
    process = psutil.Process(pid)
    total = 0.0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            times = member.cpu_times()
            total += times.user + times.system + times.children_user + times.children_system
    return total
