"""`brain serve` on loopback, with a bare client for MCP over HTTP and one for the console's API."""

from __future__ import annotations

import json
import re
import subprocess
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from http.client import HTTPConnection, HTTPMessage
from urllib.parse import urlencode

from benchmarks.product import Brain
from benchmarks.rpc import PROTOCOL_VERSION, REPLY_SECONDS, Caller, Json
from benchmarks.sets import BenchmarkError

_SIGN_IN = re.compile(r"http://([^/\s]+)/#link=(\S+)")


class _Connection:
    """One connection that stays open. `seconds` is how long the last reply took to arrive."""

    def __init__(self, address: str) -> None:
        self._http = HTTPConnection(address, timeout=REPLY_SECONDS)
        self._headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
        self.seconds = 0.0

    def _exchange(self, method: str, path: str, body: Json | None = None) -> tuple[bytes, HTTPMessage]:
        # The server closes a connection that has been idle, which a browser would notice in time.
        for is_last_try in (False, True):
            start = time.perf_counter()
            try:
                self._http.request(method, path, json.dumps(body).encode() if body else None, self._headers)
                response = self._http.getresponse()
                break
            except ConnectionError:
                self._http.close()
                if is_last_try:
                    raise
        content = response.read()
        self.seconds = time.perf_counter() - start
        if response.status >= 400:
            raise BenchmarkError(f"{method} {path[:200]} was answered with {response.status}: {content[:400]!r}")
        return content, response.headers

    def close(self) -> None:
        self._http.close()


class HttpClient(_Connection, Caller):
    """An agent on the streamable transport."""

    def __init__(self, address: str) -> None:
        super().__init__(address)
        self._sent = 0
        self.initialize()
        self._headers["MCP-Protocol-Version"] = PROTOCOL_VERSION
        self._exchange("POST", "/mcp", {"jsonrpc": "2.0", "method": "notifications/initialized"})

    def request(self, method: str, **params: object) -> Json:
        self._sent += 1
        message = {"jsonrpc": "2.0", "id": self._sent, "method": method, "params": params}
        events, headers = self._exchange("POST", "/mcp", message)
        if session_id := headers["Mcp-Session-Id"]:
            self._headers["Mcp-Session-Id"] = session_id
        reply = json.loads(events.rpartition(b"\ndata: ")[2])
        if "error" in reply:
            raise BenchmarkError(f"The server refused {method}: {reply['error']}")
        return dict(reply["result"])


class Console(_Connection):
    """The owner, signed in with the link that the server has printed."""

    def __init__(self, address: str, link: str) -> None:
        super().__init__(address)
        content, headers = self._exchange("POST", "/api/auth/console", {"link": link})
        self._headers["Cookie"] = headers["Set-Cookie"].partition(";")[0]
        self._headers["X-Console-Key"] = json.loads(content)["key"]

    def get(self, route: str, **query: str) -> Json:
        content, _ = self._exchange("GET", f"/api/{route}?{urlencode(query)}")
        return dict(json.loads(content))


@contextmanager
def served(brain: Brain, *options: str) -> Iterator[tuple[HttpClient, Console]]:
    words, environment = brain.command("serve", "--port", "0", "--open", *options)
    with subprocess.Popen(
        words, env=environment, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as server:
        try:
            sign_in = next(filter(None, map(_SIGN_IN.search, server.stdout or ())), None)
            if not sign_in:
                raise BenchmarkError(f"The server did not start. Run `{' '.join(words)}` to see why.")
            address, link = sign_in.groups()
            with closing(HttpClient(address)) as agent, closing(Console(address, link)) as console:
                yield agent, console
        finally:
            server.terminate()
