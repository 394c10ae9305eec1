"""Child processes that speak JSON lines, so that torch is never imported by the process that searches."""

import contextlib
import json
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

import psutil

from indexer.embedding.base import EmbeddingError, Stopped, UnknownModel

Message = dict[str, Any]
POLL_SECONDS = 0.05


class Child:
    """The parent's end: runs a module that calls `serve`."""

    def __init__(self, module: str, job: Message) -> None:
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `close`)
        # -P keeps the working folder, which may be a vault, off the import path.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", module, str(os.getpid()), json.dumps(job)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
            env={**os.environ, "HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()
        self._reader = threading.Thread(target=self._read, name="embedding-child", daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                self._lines.put(line)
        self._lines.put(b"")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    def send(self, message: Message) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # `receive` says why the child is gone.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, cancelled: threading.Event, report: Callable[[str], None] = lambda _: None) -> Message:
        """The next answer. Status lines on the way go to `report`."""
        while not cancelled.is_set():
            try:
                line = self._lines.get(timeout=POLL_SECONDS)
            except queue.Empty:
                continue
            if not line.endswith(b"\n"):
                self._lines.put(b"")
                raise EmbeddingError(self._cause_of_death())
            message: Message = json.loads(line)
            if "error" in message:
                raise (UnknownModel if message["permanent"] else EmbeddingError)(message["error"])
            if "status" not in message:
                return message
            report(message["status"])
        raise Stopped

    def _cause_of_death(self) -> str:
        code, last = self._process.wait(), ""
        with contextlib.suppress(ValueError):
            self._errors.seek(0)
            last = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2][-300:]
        return f"The model's process ended with status {code} ({last or 'no message'}). Check free memory and disk."

    def kill(self) -> None:
        """End the child, from any thread."""
        self._process.kill()

    def close(self) -> None:
        assert self._process.stdin
        self.kill()
        self._process.wait()
        self._reader.join()
        with contextlib.suppress(OSError):
            self._process.stdin.close()
        self._errors.close()


def summary(error: BaseException) -> str:
    """The first line of an exception, to quote in a message."""
    return (str(error).strip().partition("\n")[0] or type(error).__name__)[:300].rstrip(".")


def _follow(parent: int) -> None:
    # Polling, because a thread blocked on stdin deadlocks the import of numpy on Windows.
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def serve(work: Callable[[Message, Callable[[Message], None]], None]) -> NoReturn:
    """The child's end: run `work(job, send)` until it returns or the parent dies."""
    threading.Thread(target=_follow, args=(int(sys.argv[1]),), daemon=True).start()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print.

    def send(message: Message) -> None:
        channel.write(json.dumps(message).encode() + b"\n")
        channel.flush()

    try:
        work(json.loads(sys.argv[2]), send)
    except EmbeddingError as error:
        send({"error": str(error), "permanent": isinstance(error, UnknownModel)})
    os._exit(0)
