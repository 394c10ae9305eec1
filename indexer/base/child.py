"""Child processes that speak JSON lines, so that a heavy library or a crash stays out of the process that searches."""

import contextlib
import json
import math
import os
import queue
import subprocess
import sys
import tempfile
import threading
import time
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import psutil

Message = dict[str, Any]
POLL_SECONDS = 0.05
_BYTES_FOLLOW = b"#"
"""A line that starts so counts the raw bytes that follow it, with their line end."""


class ChildError(Exception):
    """The child gave no answer."""


class Died(ChildError):
    """The child ended, or never started."""


class TimedOut(ChildError):
    """The child took longer than it was allowed."""


class Cancelled(ChildError):
    """The parent stopped waiting."""


class Refused(ChildError):
    """The child raised the error that it was expected to. `kind` is the name of that error's class."""

    def __init__(self, message: str, kind: str) -> None:
        super().__init__(message)
        self.kind = kind


def _check(stops: tuple[threading.Event, ...]) -> None:
    if any(stop.is_set() for stop in stops):
        raise Cancelled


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
        self._reader = threading.Thread(target=self._read, name="child-reader", daemon=True)
        self._reader.start()

    def _read(self) -> None:
        assert self._process.stdout
        with self._process.stdout as lines:
            for line in lines:
                if not line.startswith(_BYTES_FOLLOW):
                    self._lines.put(line)
                elif line.endswith(b"\n"):
                    size = int(line.removeprefix(_BYTES_FOLLOW))
                    data = lines.read(size)
                    self._lines.put(data if len(data) == size else b"")
        self._lines.put(b"")

    @property
    def running(self) -> bool:
        return self._process.poll() is None

    @property
    def is_silent(self) -> bool:
        """Whether `receive` would wait."""
        return self._lines.empty()

    def send(self, message: Message) -> None:
        assert self._process.stdin
        with contextlib.suppress(OSError, ValueError):  # `receive` says why the child is gone.
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()

    def receive(self, *stops: threading.Event, seconds: float = math.inf) -> Message:
        """Return the next message, unless one of `stops` is set or the time is up first. Raises ChildError."""
        message: Message = json.loads(self.receive_bytes(*stops, seconds=seconds))
        if "error" in message:
            raise Refused(message["error"], message["kind"])
        return message

    def receive_bytes(self, *stops: threading.Event, seconds: float = math.inf) -> bytes:
        """Like `receive`, for bytes that the child has sent in place of a message."""
        deadline = time.monotonic() + seconds
        line = None
        while line is None:
            with contextlib.suppress(queue.Empty):
                line = self._lines.get(timeout=POLL_SECONDS)
            _check(stops)
            if time.monotonic() > deadline:
                raise TimedOut
        if not line.endswith(b"\n"):
            self._lines.put(b"")
            raise Died(self._cause_of_death())
        return line[:-1]

    def _cause_of_death(self) -> str:
        code = self._process.wait()
        last = ""
        with contextlib.suppress(ValueError):
            self._errors.seek(0)
            printed = self._errors.read().decode(errors="replace").strip()
            last = printed.rpartition("\n")[2][-300:]
        return f"ended with status {code} ({last or 'no message'})"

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


class Supervisor:
    """Lends one child to caller after caller. It starts on demand, and is ended after a fault and when idle."""

    def __init__(
        self, module: str, job: Message, *, start_seconds: float = math.inf, idle_seconds: float | None = None
    ) -> None:
        self._module = module
        self._job = job
        self._start_seconds = start_seconds
        self._idle_seconds = idle_seconds
        self.closed = threading.Event()
        self._changed = threading.Condition()
        self._line: deque[object] = deque()
        self._child: Child | None = None
        self._retirement: threading.Timer | None = None

    @contextlib.contextmanager
    def borrow(self, *stops: threading.Event) -> Iterator[Child]:
        """Lend a child that has said that it is ready. Raises ChildError."""
        stops = (self.closed, *stops)
        with self._fair_lock(*stops):
            _check(stops)
            try:
                yield self._ready(stops)
            except BaseException:
                self._end()  # An answer that is still to come must not reach the next caller.
                raise
            self._retire_later()

    @contextlib.contextmanager
    def _fair_lock(self, *stops: threading.Event) -> Iterator[None]:
        """Lock the child, in order of arrival. Work that asks step by step then holds others up for one step only."""
        ticket = object()
        try:
            with self._changed:
                self._line.append(ticket)
                while self._line[0] is not ticket:
                    _check(stops)
                    self._changed.wait(POLL_SECONDS)
            yield
        finally:
            with self._changed:
                self._line.remove(ticket)
                self._changed.notify_all()

    def _ready(self, stops: tuple[threading.Event, ...]) -> Child:
        if not self._child or not self._child.running:
            self._end()
            try:
                self._child = Child(self._module, self._job)
            except OSError as error:
                raise Died(f"did not start ({summary(error)})") from error
            self._child.receive(*stops, seconds=self._start_seconds)
        return self._child

    def _retire_later(self) -> None:
        if self._retirement:
            self._retirement.cancel()
        if self._idle_seconds is not None:
            self._retirement = threading.Timer(self._idle_seconds, self._retire)
            self._retirement.daemon = True
            self._retirement.start()

    def _retire(self) -> None:
        with self._fair_lock():
            if self._retirement is threading.current_thread():
                self._end()

    def _end(self) -> None:
        if self._retirement:
            self._retirement.cancel()
        child = self._child
        self._child = None
        if child:
            child.close()

    def close(self) -> None:
        """Stop at once. Calls in progress raise Cancelled."""
        self.closed.set()
        if child := self._child:
            child.kill()
        with self._fair_lock():
            self._end()


def summary(error: BaseException) -> str:
    """Return the first line of an exception, to quote in a message."""
    return (str(error).strip().partition("\n")[0] or type(error).__name__)[:300].rstrip(".")


def _follow(parent: int) -> None:
    # Polling, because a thread blocked on stdin deadlocks the import of numpy on Windows.
    with contextlib.suppress(psutil.NoSuchProcess):
        process = psutil.Process(parent)
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(0.2)
    os._exit(1)


def serve(work: Callable[[Message, Callable[[Message | bytes], None]], None], *expected: type[Exception]) -> NoReturn:
    """In the child, run `work(job, send)` until it returns, raises an `expected` error, or the parent dies."""
    threading.Thread(target=_follow, args=(int(sys.argv[1]),), daemon=True).start()
    channel = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Libraries print.

    def send(message: Message | bytes) -> None:
        if isinstance(message, bytes):
            channel.writelines([b"%s%d\n" % (_BYTES_FOLLOW, len(message) + 1), message, b"\n"])
        else:
            channel.write(json.dumps(message).encode() + b"\n")
        channel.flush()

    try:
        work(json.loads(sys.argv[2]), send)
    except expected as error:
        send({"error": str(error), "kind": type(error).__name__})
    os._exit(0)
