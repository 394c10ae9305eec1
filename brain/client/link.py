"""A front end's side of the engine: start it, reach it, stop it. Light to import."""

from __future__ import annotations

import json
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

from brain.base.address import CLAIMED, address_file, is_claimed, log_file
from brain.base.envelope import unwrap
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import Places
from brain.base.settings import chosen_model, read_settings
from brain.base.storage import Malformed, read_own_json
from brain.base.version import VERSION
from brain.client.control import Control
from indexer.base.files import private_folder

START_SECONDS, STOP_SECONDS = 60, 40
# The products are small, and BLAS threads would only take the model's cores. Arenas hoard memory.
_ENGINE_DEFAULTS = {"OPENBLAS_NUM_THREADS": "1", "MALLOC_ARENA_MAX": "2", "ARROW_DEFAULT_MEMORY_POOL": "system"}


class NotBegun(Exception):
    """The engine is leaving, and did nothing."""


def exchange(connection: Any, request: bytes, timeout: float | None, control: Control | None = None) -> Json:
    """Raises NotBegun, TimeoutError, or for a broken connection EOFError or OSError."""
    try:
        connection.send_bytes(request)
    except OSError as error:
        raise NotBegun from error
    with (control := control or Control()).awaiting(connection):
        while connection.poll(timeout):
            if not (reply := connection.recv_bytes()):
                raise NotBegun
            answer: Json = json.loads(reply)
            if "progress" not in answer:
                return answer
            control.progress = answer["progress"]
    raise TimeoutError


class Link:
    def __init__(self, vault: Path, places: Places) -> None:
        self._vault, self._places, self._data = vault, places, places.data_of(vault)
        self._client = secrets.token_hex(8)
        self._child: subprocess.Popen[bytes] | None = None
        self._starting = threading.Lock()
        self._log_from = 0
        self._replaced: set[object] = set()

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
        """Start an engine unless one runs or is on its way. Does not wait for it."""
        with self._starting:
            if self._child and self._child.poll() is None:
                return
            child, self._child = self._child, None
            # One that a signal ended is simply replaced.
            if child and child.returncode > 0 and child.returncode != CLAIMED:
                raise BrainError(Code.ENGINE_UNAVAILABLE, f"The engine could not start: {self._last_words()}")
            try:
                if not self.is_running and not is_claimed(self._data):
                    self._child = self._spawn()
            except OSError as error:
                raise io_error(error, f"start the engine in {self._data}") from error

    def _spawn(self) -> subprocess.Popen[bytes]:
        places, package = self._places, str(Path(__file__).parents[2])
        environment = _ENGINE_DEFAULTS | dict(os.environ)
        if package not in sys.path[1:]:
            environment["PYTHONPATH"] = os.pathsep.join(filter(None, [environment.get("PYTHONPATH"), package]))
        words = [self._vault, places.config, places.data, places.index, chosen_model()]
        detached: dict[str, Any] = {"start_new_session": True}
        if sys.platform == "win32":
            detached = {"creationflags": subprocess.CREATE_NO_WINDOW | subprocess.CREATE_NEW_PROCESS_GROUP}
        with open(log_file(private_folder(self._data)), "ab", opener=lambda n, flags: os.open(n, flags, 0o600)) as log:
            self._log_from = log.tell()
            command = [sys.executable, "-P", "-m", "brain.engine", *map(str, words)]
            child = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._data.anchor,
                env=environment,
                **detached,
            )
        threading.Thread(target=child.wait, daemon=True).start()
        return child

    def _last_words(self) -> str:
        log = log_file(self._data)
        with suppress(OSError, IndexError):
            return log.read_bytes()[self._log_from :].decode(errors="replace").strip().splitlines()[-1][:500]
        return f"it left no word in {log}. Check that the disk is not full."

    def connect(self) -> tuple[Any, str]:
        """A connection to the engine, and its notice for the user, if any. One of another release is replaced."""
        names = [name for name in read_settings(self._places).variables if name in os.environ]
        hello = {"client": self._client, "model": chosen_model(), "environment": {n: os.environ[n] for n in names}}
        deadline = time.monotonic() + START_SECONDS
        while time.monotonic() < deadline:
            address = self._address()
            if (connection := self._dial(address)) is None:
                self.start()
                time.sleep(0.02)
                continue
            try:
                if address.get("release") in (VERSION, *self._replaced):
                    reply = exchange(
                        connection, json.dumps(hello | {"token": address["token"]}).encode(), START_SECONDS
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
        """Returns once the engine has exited, and says whether there was one."""
        import psutil

        deadline, process, found = time.monotonic() + STOP_SECONDS, None, False
        while self._data.is_dir() and (is_claimed(self._data) or (self._child and self._child.poll() is None)):
            address, found = self._address(), True
            if process is None and (connection := self._dial(address)):
                with connection, suppress(OSError, psutil.Error):
                    process = psutil.Process(address["pid"])
                    connection.send_bytes(json.dumps({"token": address["token"], "stop": True}).encode())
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
