"""Serve an engine to front ends, as JSON over an owner-only socket or named pipe."""

from __future__ import annotations

import gc
import json
import os
import secrets
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta, timezone
from multiprocessing.connection import Listener
from pathlib import Path
from typing import Any

from brain.access.grants import Grant
from brain.base.address import address_file
from brain.base.downloads import adopt_download_variables
from brain.base.envelope import REQUEST_BYTES, compact, failure, success
from brain.base.errors import BrainError, Code, Json, cancelled
from brain.base.seen import CallHashes
from brain.base.settings import Settings
from brain.base.storage import Malformed, read_own_json, write_json
from brain.base.version import VERSION
from brain.engine.core import Engine
from brain.framework import gate

_DRAIN_SECONDS = 20
_MOST_CALLS = 64
_SOCKET_FOLDER = "brain-engine-"


class Server:
    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._token = secrets.token_hex(16)
        self._leaving = threading.Event()
        self._changed = threading.Condition()
        self._clients: list[tuple[str, str]] = []
        """For each connection, its client and the model that this asks for."""
        self._in_call: set[Any] = set()
        """These connections have a call whose reply is not sent yet."""
        self._used_at = time.monotonic()

    def serve(self, each_second: Callable[[], None]) -> None:
        """Serve until told to stop, until idle for long, or until front ends cannot find the engine."""
        file = address_file(self._engine.data)
        _remove_socket(_address_in(file))
        gc.freeze()
        address = _new_address()
        listener = Listener(address, backlog=64)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: self._leaving.set())
        try:
            write_json(file, {"address": address, "token": self._token, "pid": os.getpid(), "release": VERSION})
            threading.Thread(target=self._accept, args=[listener], daemon=True).start()
            while not self._leaving.wait(1) and not _is_displaced(file, address):
                with suppress(OSError):
                    each_second()
                has_lost_its_socket = os.name != "nt" and not os.path.exists(address)
                if self._is_idle() or self._engine.index.disk.is_link or has_lost_its_socket:
                    break
        finally:
            self._leaving.set()
            self._engine.services.operations.close()  # which ends the calls that wait for one
            with self._changed:
                self._changed.wait_for(lambda: not self._in_call, _DRAIN_SECONDS)
            # If the data folder was removed, the file may be that of the next engine.
            if _address_in(file) == address:
                file.unlink(missing_ok=True)
            with suppress(OSError):
                listener.close()
            _remove_socket(address)

    def _is_idle(self) -> bool:
        if self._clients or self._engine.busy:
            self._used_at = time.monotonic()
        try:
            minutes = self._engine.services.settings().idle_minutes
        except BrainError:
            minutes = Settings().idle_minutes
        return time.monotonic() - self._used_at > 60 * minutes

    def _accept(self, listener: Listener) -> None:
        while not self._leaving.is_set():
            try:
                threading.Thread(target=self._serve_connection, args=[listener.accept()], daemon=True).start()
            except OSError:
                self._leaving.wait(0.1)

    def _serve_connection(self, connection: Any) -> None:
        with connection, suppress(EOFError, OSError, ValueError):
            hello = json.loads(connection.recv_bytes(65536))
            if not secrets.compare_digest(str(hello.get("token")).encode(), self._token.encode()):
                return
            if hello.get("stop"):
                self._leaving.set()
                return
            client = (hello["client"], hello["model"])
            self._clients.append(client)
            try:
                request = {"do": "hello", **hello}
                while (reply := self._answer(request, connection)) is not None:
                    connection.send_bytes(compact(reply).encode())
                    self._end_call(connection)
                    request = _next_request(connection)
                connection.send_bytes(b"")  # The call was not begun, so it can safely be sent to the next engine.
            finally:
                self._end_call(connection)
                self._clients.remove(client)
                self._used_at = time.monotonic()
                self._follow_the_others(hello["model"])

    def _follow_the_others(self, left: str) -> None:
        """Change to the model that all remaining clients want. `left` is the model of the client that has gone."""
        wishes = {model for _, model in list(self._clients)}
        if len(wishes) == 1 and left not in wishes and not self._leaving.is_set():
            with suppress(BrainError):
                self._engine.services.models.choose(wishes.pop(), shared=False)

    def _end_call(self, connection: Any) -> None:
        """A call lasts until its reply is sent, so that leaving never cuts one off."""
        with self._changed:
            self._in_call.discard(connection)
            self._changed.notify_all()

    def _answer(self, request: Json, connection: Any) -> Json | None:
        """Return the reply to one request, or None if the engine is leaving and has not begun it."""
        services = self._engine.services
        kind = request["do"]
        if self._engine.index.disk.is_link:
            self._leaving.set()  # The next engine opens the vault where it now is.
        with self._changed:
            if self._leaving.is_set():
                return None
            if len(self._in_call) >= _MOST_CALLS:
                return failure(BrainError(Code.BUSY, "The engine has too many calls at once. Retry in a moment."))
            self._in_call.add(connection)
        if kind == "hello":
            return self._greet(request)
        if kind == "ask":
            return gate.ask(services, request["name"], request["arguments"])
        grant = Grant.from_json(request["grant"])
        if kind == "ask_within_grant":
            return gate.ask(services, request["name"], request["arguments"], grant)
        if kind == "list":
            return gate.list_tools(services, grant)
        caller = request["caller"]
        name = request["name"]
        arguments = request["arguments"]
        hashes = CallHashes(request.get("seen", ()))
        offset, zone_name = request["zone"]
        zone = timezone(timedelta(seconds=offset), zone_name) if zone_name else None
        if kind == "resource":
            return hashes.added_to(gate.read_resource(services, grant, caller, name, arguments, hashes, zone))
        envelope = gate.call_tool(
            services,
            grant,
            caller,
            name,
            arguments,
            key=request["key"],
            zone=zone,
            report_progress=_Caller(connection, listens=request["progress"]).report_progress,
            hashes=hashes,
            merging=request.get("merging", False),
        )
        return hashes.added_to(envelope)

    def _greet(self, hello: Json) -> Json:
        # An endpoint's key is in the environment of whoever asks, which need not be the one that started us.
        os.environ.update(hello["environment"])
        try:
            shared = any(client != hello["client"] for client, _ in self._clients)
            self._follow_downloads(hello["downloads"], shared=shared)
            return success({"notice": self._engine.services.models.choose(hello["model"], shared=shared)})
        except BrainError as error:
            return failure(error)

    def _follow_downloads(self, variables: dict[str, str], *, shared: bool) -> None:
        """Download as a new client would, unless the present way works for other clients."""
        has_failed = bool(self._engine.index.backlog.error)
        if shared and not has_failed:
            return
        if adopt_download_variables(variables) and has_failed:
            self._engine.services.models.reload()


class _Caller:
    """The other end of a connection, while its call runs."""

    def __init__(self, connection: Any, *, listens: bool) -> None:
        self._connection = connection
        self._listens = listens
        self._last_progress = ""

    def report_progress(self, progress: str) -> None:
        """Send the message if it is new and the front end wants it. Raises if the call was cancelled."""
        with suppress(OSError):
            # During a call, all that can come is its cancellation or the end of the connection.
            if not self._connection.poll():
                if self._listens and progress != self._last_progress:
                    self._connection.send_bytes(compact({"progress": progress}).encode())
                self._last_progress = progress
                return
        raise cancelled()


def _next_request(connection: Any) -> Json:
    """Wait for a request that can be read."""
    while True:
        # An empty message cancels a call. Here it has come too late, and is passed over.
        if message := connection.recv_bytes(REQUEST_BYTES):
            try:
                return dict(json.loads(message))
            except RecursionError:
                refusal = BrainError(Code.INVALID_REQUEST, "The arguments nest too deeply. Send flatter ones.")
                connection.send_bytes(compact(failure(refusal)).encode())


def _new_address() -> str:
    if os.name == "nt":
        return rf"\\.\pipe\brain-{secrets.token_hex(16)}"
    # A socket's path has about 100 bytes, so it cannot lie under BRAIN_HOME or a deep TMPDIR.
    parent = tempfile.gettempdir() if len(os.fsencode(tempfile.gettempdir())) < 65 else "/tmp"
    return os.path.join(tempfile.mkdtemp(prefix=_SOCKET_FOLDER, dir=parent), "socket")


def _address_in(file: Path) -> object:
    try:
        return (read_own_json(file) or {}).get("address")
    except Malformed:
        return None


def _is_displaced(file: Path, address: str) -> bool:
    """Whether the file is gone, or leads elsewhere. That it cannot be read for a moment says neither."""
    try:
        return bool(json.loads(file.read_bytes())["address"] != address)
    except OSError as error:
        return isinstance(error, FileNotFoundError | NotADirectoryError)
    except (ValueError, LookupError, TypeError):
        return True


def _remove_socket(address: object) -> None:
    if (folder := Path(str(address)).parent).name.startswith(_SOCKET_FOLDER):
        shutil.rmtree(folder, ignore_errors=True)
