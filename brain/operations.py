"""Work that outlasts a call. Each operation is a file under data/, so its outcome is known after a restart.

An id grants nothing: the tools check each use against the caller's present rights.
"""

from __future__ import annotations

import logging
import re
import secrets
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, dataclass, field, replace
from enum import StrEnum
from pathlib import Path

from brain.base.errors import BrainError, Code, Json
from brain.base.storage import Malformed, read_own_json, write_json

FOLDER = "operations"
KEEP_SECONDS = 7 * 24 * 3600
KEEP_COUNT = 500
AWAIT_SECONDS = 24 * 3600
MOST_OPEN = 500
CLOSE_SECONDS = 5
_ID = re.compile(r"op-[0-9a-f]{16}")
_INTERRUPTED = BrainError(Code.ENGINE_UNAVAILABLE, "The engine stopped before this was done. Start it again.")
_EXPIRED = BrainError(Code.TIMEOUT, "No agent continued this within a day. Start it again.")

log = logging.getLogger(__name__)


class State(StrEnum):
    RUNNING = "running"
    AWAITING_AGENT = "awaiting_agent"
    COMPLETED = "completed"
    FAILED = "failed"
    CANCELLED = "cancelled"


@dataclass(frozen=True, slots=True)
class Operation:
    """The stored record of one operation."""

    id: str
    kind: str
    """The tool or command that started it, which decides who may use it."""
    subject: Json
    """What it works on."""
    state: State = State.RUNNING
    started: float = 0
    updated: float = 0
    progress: Json = field(default_factory=dict)
    result: Json = field(default_factory=dict)
    error: Json = field(default_factory=dict)
    token: str = ""

    @property
    def open(self) -> bool:
        return self.state in (State.RUNNING, State.AWAITING_AGENT)


@dataclass(frozen=True, slots=True)
class AskAgent:
    """What work returns when an agent must supply the rest."""

    result: Json


@dataclass(slots=True)
class Job:
    """The handle of running work, which must stop soon after `cancelled` is set, and may set `progress`."""

    cancelled: threading.Event = field(default_factory=threading.Event)
    progress: Json = field(default_factory=dict)


Work = Callable[[Job], Json | AskAgent]


def unknown_operation() -> BrainError:
    return BrainError(
        Code.NOT_FOUND, "There is no such operation. Check the operation_id; finished ones are kept for a week at most."
    )


class Operations:
    """The operations of one vault. Those of one kind run one at a time, in the order in which they were started."""

    def __init__(self, data: Path, clock: Callable[[], float] = time.time) -> None:
        self._folder = data / FOLDER
        self._clock = clock
        self._changed = threading.Condition()
        self._all: dict[str, Operation] = {}
        self._damaged: dict[str, Malformed] = {}
        self._jobs: dict[str, Job] = {}
        self._queues: dict[str, deque[tuple[str, Work]]] = {}
        self._continuing: set[str] = set()
        self.closed = False
        with self._changed, suppress(OSError):
            for file in self._folder.glob("op-*.json"):
                self._load(file)
            self._prune()

    def _load(self, file: Path) -> None:
        if not _ID.fullmatch(file.stem):
            return
        try:
            operation = _parse(file, read_own_json(file) or {})
        except Malformed as error:
            self._damaged[file.stem] = error
            return
        self._all[operation.id] = operation
        if operation.state is State.RUNNING:
            self._settle(operation.id, State.FAILED, error=_INTERRUPTED.to_json())

    @property
    def busy(self) -> bool:
        """Whether work is going on. An operation that awaits an agent needs no engine."""
        return bool(self._queues or self._continuing)

    @property
    def damaged(self) -> list[str]:
        """Why each record that cannot be used was passed over."""
        return [error.message for error in self._damaged.values()]

    def all(self) -> list[Operation]:
        with self._changed:
            self._prune()
            return [self.get(operation_id) for operation_id in self._all]

    def start(self, kind: str, subject: Json, work: Work) -> Operation:
        """Queue the work. If the same operation is already open, return that one, so that a retry starts nothing."""
        with self._changed:
            if self.closed:
                raise BrainError(Code.ENGINE_UNAVAILABLE, "The engine is stopping. Try again.")
            opened = [operation for operation in self.all() if operation.open]
            for operation in opened:
                if (operation.kind, operation.subject) == (kind, subject):
                    return operation
            if sum(operation.kind == kind for operation in opened) >= MOST_OPEN:
                raise BrainError(Code.BUSY, "Too many operations are open. Finish or cancel some, then try again.")
            now = self._clock()
            operation = Operation(f"op-{secrets.token_hex(8)}", kind, subject, started=now, updated=now)
            self._save(operation)
            self._all[operation.id] = operation
            self._jobs[operation.id] = Job()
            if kind not in self._queues:
                threading.Thread(target=self._drain, args=(kind,), name=f"operation-{kind}", daemon=True).start()
            self._queues.setdefault(kind, deque()).append((operation.id, work))
            return operation

    def get(self, operation_id: str, wait: float = 0) -> Operation:
        """Return the operation, once it has stopped running or `wait` seconds have passed."""
        with self._changed:
            if operation_id in self._damaged:
                raise self._damaged[operation_id]
            self._changed.wait_for(lambda: operation_id not in self._jobs, wait)
            operation = self._all.get(operation_id)
            if not operation:
                raise unknown_operation()
            if job := self._jobs.get(operation_id):
                return replace(operation, progress=job.progress)
            return self._expire(operation)

    def cancel(self, operation_id: str) -> Operation:
        """Cancel an open operation. One that has already ended stays as it ended."""
        with self._changed:
            self._changed.wait_for(lambda: operation_id not in self._continuing)
            operation = self.get(operation_id)
            return self._settle(operation_id, State.CANCELLED) if operation.open else operation

    def resume(self, operation_id: str, token: str, finish: Callable[[], Json]) -> Operation:
        """Spend the token and complete the operation with `finish()`. If that raises, the token stays good."""
        with self._changed:
            self._changed.wait_for(lambda: operation_id not in self._continuing)
            operation = self.get(operation_id)
            if operation.state is not State.AWAITING_AGENT:
                message = f"This operation is {operation.state} and awaits no text. See operation_status."
                raise BrainError(Code.CONFLICT, message, state=operation.state.value)
            if not secrets.compare_digest(token.encode("utf-8", "replace"), operation.token.encode("utf-8", "replace")):
                raise BrainError(Code.INVALID_REQUEST, "That is not this operation's token. See operation_status.")
            self._continuing.add(operation_id)
        try:
            result = finish()
            with self._changed:
                return self._settle(operation_id, State.COMPLETED, result=result)
        finally:
            with self._changed:
                self._continuing.discard(operation_id)
                self._changed.notify_all()

    def close(self) -> None:
        """Stop the work in progress, and record that it was not done."""
        with self._changed:
            self.closed = True
            for operation_id in list(self._jobs):
                self._settle(operation_id, State.FAILED, error=_INTERRUPTED.to_json())
            self._changed.wait_for(lambda: not self.busy, CLOSE_SECONDS)

    def _drain(self, kind: str) -> None:
        """Do the queued work of one kind until none is left. Each kind has a thread for this."""
        while True:
            with self._changed:
                if not self._queues[kind]:
                    del self._queues[kind]
                    self._changed.notify_all()
                    return
                operation_id, work = self._queues[kind].popleft()
                job = self._jobs.get(operation_id)
            if job:
                state, result, error = _attempt(work, job)
                with self._changed:
                    if operation_id in self._jobs:
                        self._settle(operation_id, state, result=result, error=error)

    def _settle(
        self, operation_id: str, state: State, *, result: Json | None = None, error: Json | None = None
    ) -> Operation:
        """Stop the operation's job, store its new state, and wake those who wait. The caller holds the lock."""
        if job := self._jobs.pop(operation_id, None):
            job.cancelled.set()
        operation = replace(
            self._all[operation_id],
            state=state,
            updated=self._clock(),
            result=result or {},
            error=error or {},
            token=secrets.token_hex(16) if state is State.AWAITING_AGENT else "",
        )
        self._all[operation_id] = operation
        try:
            self._save(operation)
        except BrainError as failure:  # The outcome stands, and is known for as long as this engine runs.
            log.warning("%s", failure.message)
        self._changed.notify_all()
        return operation

    def _save(self, operation: Operation) -> None:
        write_json(self._folder / f"{operation.id}.json", asdict(operation))

    def _expire(self, operation: Operation) -> Operation:
        """Return the operation, which is first failed if it has awaited an agent for too long."""
        late = operation.state is State.AWAITING_AGENT and self._clock() - operation.updated > AWAIT_SECONDS
        if late and operation.id not in self._continuing:
            return self._settle(operation.id, State.FAILED, error=_EXPIRED.to_json())
        return operation

    def _prune(self) -> None:
        """Delete the ended operations that are too old or too many."""
        ended = [operation for operation in map(self._expire, list(self._all.values())) if not operation.open]
        for rank, operation in enumerate(sorted(ended, key=lambda operation: -operation.updated)):
            if rank >= KEEP_COUNT or self._clock() - operation.updated > KEEP_SECONDS:
                del self._all[operation.id]
                with suppress(OSError):
                    (self._folder / f"{operation.id}.json").unlink()


def _attempt(work: Work, job: Job) -> tuple[State, Json, Json]:
    """Do the work, and return the operation's new state, result and error."""
    try:
        outcome = work(job)
    except BrainError as error:
        return State.FAILED, {}, error.to_json()
    except BaseException:  # Tantivy's panics are not Exceptions, and the queue must go on.
        log.exception("An operation failed")
        failure = BrainError(Code.INTERNAL, "The operation failed unexpectedly. Run `brain doctor`, then try again.")
        return State.FAILED, {}, failure.to_json()
    if isinstance(outcome, AskAgent):
        return State.AWAITING_AGENT, outcome.result, {}
    return State.COMPLETED, outcome, {}


def _parse(file: Path, stored: Json) -> Operation:
    shapes: dict[str, type | tuple[type, ...]] = {
        "kind": str,
        "state": str,
        "token": str,
        "subject": dict,
        "result": dict,
        "error": dict,
        "started": (int, float),
        "updated": (int, float),
    }
    for key, shape in shapes.items():
        if not isinstance(stored.get(key), shape):
            raise Malformed(file, f"its {key} is missing or of the wrong type")
    awaits_agent = stored["state"] == State.AWAITING_AGENT
    if stored["state"] not in set(State) or awaits_agent != bool(stored["token"]):
        raise Malformed(file, "its state is not a valid one")
    fields = {key: stored[key] for key in shapes}
    fields["state"] = State(stored["state"])
    return Operation(file.stem, **fields)
