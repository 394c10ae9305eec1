"""A front end's side of the engine: start it, reach it, stop it. It is light to import."""

from __future__ import annotations

import json
import math
import os
import secrets
import subprocess
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Client
from pathlib import Path
from typing import Any

from brain.access.moved_vaults import follow_move
from brain.base.address import CLAIMED, address_file, is_claimed, log_file
from brain.base.downloads import download_variables
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import Places, real_path
from brain.base.settings import chosen_model, read_settings
from brain.base.storage import Malformed, read_own_json
from brain.base.version import VERSION
from brain.client.control import Control
from brain.client.environment import engine_environment
from brain.client.relay import DETACHED
from indexer.base.files import private_folder

START_SECONDS = 60
STOP_SECONDS = 40
_SILENT_SECONDS = 2.0
_UNBLOCKED_BYTES = 8192
_RELAYED = sys.platform == "win32"


class NotBegun(Exception):
    """The engine is leaving, and did nothing."""


class Suspended(BrainError):
    def __init__(self, pid: int) -> None:
        super().__init__(Code.ENGINE_UNAVAILABLE, f"The engine, process {pid}, is suspended. Run `brain stop`.")


class Link:
    def __init__(self, vault: Path, places: Places) -> None:
        self.vault = vault
        self._places = places
        self._client = secrets.token_hex(8)
        self._child: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._log_from = 0
        self._replaced: set[object] = set()

    @property
    def _data(self) -> Path:
        return self._places.data_of(self.vault)

    def exchange(self, connection: Any, request: bytes, deadline: float, control: Control | None = None) -> Json:
        """Send a request, and wait for its reply.

        Raises NotBegun, TimeoutError, Suspended, or for a broken connection EOFError or OSError.
        """
        # Sending more than the connection holds waits for the engine to read it.
        if len(request) > _UNBLOCKED_BYTES:
            self._check_awake()
        try:
            connection.send_bytes(request)
        except OSError as error:
            raise NotBegun from error
        control = control or Control()
        with control.awaiting(connection):
            while (left := deadline - time.monotonic()) > 0:
                if not connection.poll(min(left, _SILENT_SECONDS)):
                    self._check_awake()
                    continue
                if not (reply := connection.recv_bytes()):
                    raise NotBegun
                answer: Json = json.loads(reply)
                if "progress" not in answer:
                    return answer
                control.progress = answer["progress"]
        raise TimeoutError

    def _check_awake(self) -> None:
        """Raise if the engine stays suspended. A program that limits its CPU use suspends it only for moments."""
        import psutil

        with suppress(KeyError, psutil.Error):
            process = psutil.Process(self._address()["pid"])
            until = time.monotonic() + _SILENT_SECONDS
            while process.status() == psutil.STATUS_STOPPED:
                if time.monotonic() > until:
                    raise Suspended(process.pid)
                time.sleep(0.02)

    def _address(self) -> Json:
        try:
            return read_own_json(address_file(self._data)) or {}
        except Malformed:
            return {}

    def _dial(self, address: Json) -> Any:
        try:
            return Client(address["address"])
        except (KeyError, OSError, ValueError):
            return None

    @property
    def is_running(self) -> bool:
        if connection := self._dial(self._address()):
            connection.close()
        return connection is not None

    def start(self) -> None:
        """Start an engine unless one runs or is on its way, and do not wait for it."""
        with self._starting:
            if self._child and self._child.poll() is None:
                return
            child = self._child
            self._child = None
            # One that a signal ended is simply replaced.
            if child and child.returncode > 0 and child.returncode != CLAIMED:
                raise BrainError(Code.ENGINE_UNAVAILABLE, f"The engine could not start: {self._last_words()}")
            # The vault may have moved, and left a link in its place.
            self.vault = real_path(self.vault)
            follow_move(self._places, self.vault)
            try:
                if not self.is_running and not is_claimed(self._data):
                    self._child = self._spawn()
            except OSError as error:
                raise io_error(error, f"start the engine in {self._data}") from error

    def _spawn(self) -> subprocess.Popen[bytes]:
        places = self._places
        words = [self.vault, places.config, places.data, places.index, chosen_model()]
        relay = [sys.executable, "-P", "-m", "brain.client.relay", str(address_file(self._data))] if _RELAYED else []
        with open(log_file(private_folder(self._data)), "ab", opener=lambda n, flags: os.open(n, flags, 0o600)) as log:
            self._log_from = log.tell()
            command = [*relay, sys.executable, "-P", "-m", "brain.engine", *map(str, words)]
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._data.anchor,
                env=engine_environment(places),
                start_new_session=True,
                creationflags=DETACHED,
            )
        threading.Thread(target=child.wait, daemon=True).start()
        return child

    def _last_words(self) -> str:
        log = log_file(self._data)
        with suppress(OSError, IndexError):
            return log.read_bytes()[self._log_from :].decode(errors="replace").strip().splitlines()[-1][:500]
        return f"it left no word in {log}. Check that the disk is not full."

    def connect(self, deadline: float = math.inf) -> tuple[Any, str]:
        """Return a connection, and the engine's notice for the user. An engine of another release is replaced."""
        names = [name for name in read_settings(self._places).variables if name in os.environ]
        hello = {"client": self._client, "model": chosen_model(), "environment": {n: os.environ[n] for n in names}}
        hello["downloads"] = download_variables()
        deadline = min(deadline, time.monotonic() + START_SECONDS)
        while time.monotonic() < deadline:
            address = self._address()
            if (connection := self._dial(address)) is None:
                self.start()
                time.sleep(0.02)
                continue
            try:
                if address.get("release") in (VERSION, *self._replaced):
                    reply = self.exchange(
                        connection, json.dumps(hello | {"token": address["token"]}).encode(), deadline
                    )
                    return connection, unwrap(reply)["notice"]
                # Only once: after an upgrade, a client that was left open can start nothing but the new release.
                self._replaced.add(address.get("release"))
                self.stop()
            except (NotBegun, EOFError, OSError):
                time.sleep(0.02)
            except BrainError:
                connection.close()
                raise
            connection.close()
        message = f"The engine did not answer in {START_SECONDS} s. Run `brain stop`, and see {log_file(self._data)}."
        raise BrainError(Code.ENGINE_UNAVAILABLE, message)

    def stop(self) -> bool:
        """Stop the engine, wait until it has exited, and say whether there was one."""
        import psutil

        deadline = time.monotonic() + STOP_SECONDS
        process = None
        found = False
        while self._data.is_dir() and (is_claimed(self._data) or (self._child and self._child.poll() is None)):
            found = True
            address = self._address()
            if process is None and (connection := self._dial(address)):
                with connection, suppress(OSError, psutil.Error):
                    process = psutil.Process(address["pid"])
                    connection.send_bytes(json.dumps({"token": address["token"], "stop": True}).encode())
                    if process.status() == psutil.STATUS_STOPPED:
                        process.resume()
            if time.monotonic() > deadline:
                if process is None:
                    raise BrainError(Code.BUSY, "A program has this vault's engine open in its own process. End it.")
                with suppress(psutil.Error):
                    process.kill()  # Safe: an interrupted change is settled at the next start.
            # An open client may already have started the next engine.
            if process and not _is_alive(process):
                break
            time.sleep(0.02)
        while process and _is_alive(process) and time.monotonic() < deadline:
            time.sleep(0.005)
        return found


def _is_alive(process: Any) -> bool:
    import psutil

    try:
        return bool(process.is_running() and process.status() != psutil.STATUS_ZOMBIE)
    except psutil.Error:
        return False
