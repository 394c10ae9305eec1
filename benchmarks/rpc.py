"""MCP over stdio as bare JSON-RPC, so that a timing holds the server's cost and not a client's."""

from __future__ import annotations

import json
import queue
import subprocess
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Self

from benchmarks.sets import BenchmarkError

Json = dict[str, Any]

PROTOCOL_VERSION = "2025-06-18"
REPLY_SECONDS = 600


class Caller(ABC):
    """An MCP client on any transport."""

    seconds: float
    """How long the last reply took to arrive."""

    @abstractmethod
    def request(self, method: str, **params: object) -> Json: ...

    def initialize(self) -> None:
        hello = {"name": "benchmarks", "version": "1"}
        self.request("initialize", protocolVersion=PROTOCOL_VERSION, capabilities={}, clientInfo=hello)

    def call(self, tool: str, **arguments: object) -> Json:
        """The tool's structured result. A failure raises, so that it is never timed or scored as an answer."""
        result = self.request("tools/call", name=tool, arguments=arguments)
        if result.get("isError"):
            raise BenchmarkError(f"{tool} failed on {str(arguments)[:200]}: {str(result.get('content'))[:400]}")
        return dict(result.get("structuredContent") or json.loads(result["content"][0]["text"]))

    def tools(self) -> dict[str, Json]:
        """Each tool's input schema."""
        return {tool["name"]: tool["inputSchema"] for tool in self.request("tools/list")["tools"]}


class Client(Caller):
    """Starts a server and shakes hands."""

    def __init__(self, command: Sequence[str], environment: Mapping[str, str], log: Path) -> None:
        self._log, self._sent = log, 0
        self._lines: queue.SimpleQueue[tuple[bytes, float]] = queue.SimpleQueue()
        self.seconds = 0.0
        start = time.perf_counter()
        with log.open("ab") as errors:
            self.process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, env=environment, cwd=log.parent
            )
        threading.Thread(target=self._listen, daemon=True).start()
        try:
            self.initialize()
            self.handshake_seconds = time.perf_counter() - start
            self._send(method="notifications/initialized")
        except BaseException:
            self.close()
            raise

    def _listen(self) -> None:
        assert self.process.stdout
        with self.process.stdout as lines:
            for line in lines:
                self._lines.put((line, time.perf_counter()))
        self._lines.put((b"", 0.0))

    def _send(self, **message: object) -> None:
        assert self.process.stdin
        try:
            self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            self.process.stdin.flush()
        except OSError as error:
            raise BenchmarkError(f"The server has ended. Its log is {self._log}.") from error

    def request(self, method: str, **params: object) -> Json:
        self._sent += 1
        start = time.perf_counter()
        self._send(id=self._sent, method=method, params=params)
        while True:
            try:
                line, arrived = self._lines.get(timeout=REPLY_SECONDS)
            except queue.Empty:
                line = b""
            if not line:
                raise BenchmarkError(f"The server did not answer {method}. Its log is {self._log}.")
            reply = json.loads(line) if line.startswith(b"{") else {}
            if reply.get("id") == self._sent and "method" not in reply:
                if "error" in reply:
                    raise BenchmarkError(f"The server refused {method}: {reply['error']}")
                self.seconds = arrived - start
                return dict(reply["result"])

    def close(self) -> None:
        assert self.process.stdin
        with suppress(OSError):
            self.process.stdin.close()
        try:
            self.process.wait(10)
        except subprocess.TimeoutExpired:
            self.process.kill()
            self.process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def wait_until(holds: Callable[[], object], what: str, *, limit: float, pause: float) -> float:
    """Poll until `holds` does, and return how many seconds that took."""
    start = time.perf_counter()
    while not holds():
        if time.perf_counter() - start > limit:
            raise BenchmarkError(f"Gave up after {limit:.0f} s of waiting until {what}.")
        time.sleep(pause)
    return time.perf_counter() - start
