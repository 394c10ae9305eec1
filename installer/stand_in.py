"""Answers an MCP client while brain is being installed, and then hands its connection to the real server.

The SDK is among what is being installed, so this speaks the few messages itself.
"""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress
from typing import IO, NoReturn

from brain.base.errors import Json
from brain.base.version import VERSION
from installer.background import Install

PROTOCOL_VERSIONS = ("2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25")
STATUS_TOOL = {
    "name": "install_status",
    "description": "brain is being installed, and its tools for the user's notes follow. Tells how far that has come.",
    "inputSchema": {"type": "object", "properties": {}},
    "annotations": {"readOnlyHint": True},
}
_CHANGING_LISTS = ("tools", "prompts", "resources")
_RESULTS: dict[str, Json] = {
    "ping": {},
    "tools/list": {"tools": [STATUS_TOOL]},
    "prompts/list": {"prompts": []},
    "resources/list": {"resources": []},
    "resources/templates/list": {"resourceTemplates": []},
    "completion/complete": {"completion": {"values": []}},
}
_METHOD_NOT_FOUND = -32601
_CALL_SECONDS = 15
_POLL_SECONDS = 0.2
_INSTALLED = "brain is installed. If tools such as search_notes do not appear soon, restart the client."


class StandIn:
    """One client's connection, on standard input and output."""

    def __init__(self, install: Install, command: list[str], instructions: str) -> None:
        """`command` starts the real server. A client asks for `instructions` only once, so they are that server's."""
        self._install = install
        self._command = command
        self._instructions = instructions
        self._greeting: list[Json] = []
        """The client's `initialize` and `initialized`, which the real server must get too."""
        self._server: subprocess.Popen[bytes] | None = None
        self._handed_over = threading.Event()
        self._routing = threading.Lock()
        self._starting = threading.Lock()
        self._writing = threading.Lock()
        self._could_not_start = ""
        self._first_start = threading.Thread(target=self._start_install, daemon=True)

    def serve(self) -> NoReturn:
        """Serve until the client closes its end."""
        signal.signal(signal.SIGINT, signal.SIG_DFL)
        self._first_start.start()
        for line in sys.stdin.buffer:
            with self._routing:
                self._route(line)
        self._first_start.join()  # A client that only checks the connection has still begun the install.
        if self._server:
            _input_of(self._server).close()
            self._server.wait()
        os._exit(0)

    def _route(self, line: bytes) -> None:
        message = _parse(line)
        method = message.get("method")
        params = message.get("params") or {}
        is_for_status = method == "tools/call" and params.get("name") == STATUS_TOOL["name"]
        if self._server and not is_for_status:
            _write(_input_of(self._server), line)
        elif method == "notifications/initialized" and len(self._greeting) == 1:
            self._greeting.append(message)
            threading.Thread(target=self._hand_over, daemon=True).start()
        elif "id" not in message:
            return
        elif method == "initialize":
            self._greeting = [message]
            self._send(id=message["id"], result=self._introduction(params.get("protocolVersion")))
        elif method == "tools/call":
            threading.Thread(target=self._answer_call, args=[message, is_for_status], daemon=True).start()
        elif method in _RESULTS:
            self._send(id=message["id"], result=_RESULTS[method])
        else:
            # On this answer to `server/discover`, a client of the newer protocol goes on with `initialize`.
            self._send(id=message["id"], error={"code": _METHOD_NOT_FOUND, "message": "brain is being installed."})

    def _introduction(self, wanted_version: object) -> Json:
        lists = {name: {"listChanged": True} for name in _CHANGING_LISTS}
        return {
            "protocolVersion": wanted_version if wanted_version in PROTOCOL_VERSIONS else PROTOCOL_VERSIONS[-1],
            "capabilities": lists | {"completions": {}},
            "serverInfo": {"name": "brain", "version": VERSION},
            "instructions": self._instructions,
        }

    def _answer_call(self, request: Json, is_for_status: bool) -> None:
        """Say what is going on. Only the status tool waits, as a change must not run after its caller gave up."""
        failure = self._failure()
        if failure:
            self._start_install()
            text = f"{failure}\nIt is being tried again. Check the network and the free disk space."
        elif is_for_status and self._handed_over.wait(_CALL_SECONDS):
            text = _INSTALLED
        else:
            text = (
                f"brain is being installed, so nothing was read or changed. The present step: {self._install.step}. "
                "That takes a few minutes, once, and goes on if this client is closed. Try again shortly."
            )
        is_error = bool(failure) or not is_for_status
        self._send(id=request["id"], result={"content": [{"type": "text", "text": text}], "isError": is_error})

    def _start_install(self) -> None:
        with self._starting:
            self._could_not_start = ""
            try:
                self._install.start()
            except OSError as error:
                self._could_not_start = f"brain could not be installed: {error}"

    def _failure(self) -> str:
        """Return why the install has failed, or "" if it has not."""
        self._first_start.join()
        with self._starting:
            if self._could_not_start:
                return self._could_not_start
            if self._install.is_running or self._install.is_done:
                return ""
            return f"brain could not be installed. The end of {self._install.log}:\n{self._install.last_words}"

    def _hand_over(self) -> None:
        """Once brain is installed, greet the real server as the client did, and pass on all that it sends."""
        while not self._install.is_done:
            time.sleep(_POLL_SECONDS)
        server = subprocess.Popen(self._command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        assert server.stdout
        initialize, initialized = self._greeting
        _write(_input_of(server), _encode(initialize))
        # The client has had its answer. A server that refuses to start gives none, and says why on stderr.
        if server.stdout.readline():
            _write(_input_of(server), _encode(initialized))
            with self._routing:
                self._server = server
            for name in _CHANGING_LISTS:
                self._send(method=f"notifications/{name}/list_changed")
            self._handed_over.set()
            for line in server.stdout:
                self._send_line(line)
        os._exit(server.wait())

    def _send(self, **message: object) -> None:
        self._send_line(_encode({"jsonrpc": "2.0", **message}))

    def _send_line(self, line: bytes) -> None:
        with self._writing:
            _write(sys.stdout.buffer, line)


def _parse(line: bytes) -> Json:
    """Return the message on a line, or an empty one if it is malformed."""
    try:
        message = json.loads(line)
    except (ValueError, RecursionError):
        return {}
    if isinstance(message, dict) and isinstance(message.get("params") or {}, dict):
        return message if isinstance(message.get("method"), str) else {}
    return {}


def _encode(message: Json) -> bytes:
    return json.dumps(message).encode() + b"\n"


def _input_of(server: subprocess.Popen[bytes]) -> IO[bytes]:
    assert server.stdin
    return server.stdin


def _write(stream: IO[bytes], line: bytes) -> None:
    """A reader that has gone is no error here: its other stream ends too, and with that this process."""
    with suppress(OSError):
        stream.write(line)
        stream.flush()


def serve(install: Install, words: list[str], instructions: str) -> NoReturn:
    """Run `brain WORDS` in the environment, after installing it if need be."""
    command = [str(install.environment.python), "-P", "-m", "brain", *words]
    if not install.is_done:
        StandIn(install, command, instructions).serve()
    if sys.platform == "win32":
        sys.exit(subprocess.call(command))  # There, exec ends this process, and the client would see its server go.
    os.execv(command[0], command)
