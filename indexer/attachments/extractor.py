"""The parent's end of the child process that opens attachments: a crash, a hang or a bomb there costs one file."""

from __future__ import annotations

import threading
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path

from indexer.base.child import Cancelled, Child, ChildError, Died, Message, Supervisor, TimedOut
from indexer.formats.limits import Limits
from indexer.formats.opening import Unreadable, stopped
from indexer.formats.table import Format

Progress = Callable[[int, int], None]
"""It takes the steps done and their total, which is 0 if it is unknown."""
START_SECONDS = 120


class Extractor:
    """One child serves file after file."""

    def __init__(self, limits: Limits, memory: int) -> None:
        self._limits = limits
        job = {"limits": asdict(limits), "memory": memory}
        self._supervisor = Supervisor(
            "indexer.attachments.jobs", job, start_seconds=START_SECONDS, idle_seconds=limits.idle_seconds
        )

    def ask(
        self,
        task: str,
        location: Path,
        file_format: Format,
        seconds: float,
        *,
        cancelled: threading.Event | None = None,
        progress: Progress = lambda done, total: None,
        **arguments: object,
    ) -> Message:
        """Run a task of `indexer.attachments.jobs`, allowing `seconds` for each of its steps. Raises Unreadable."""
        request = {"task": task, "location": str(location), **arguments}
        request |= {"reader": file_format.reader, "most_bytes": file_format.most_bytes(self._limits)}
        stops = [self._supervisor.closed, cancelled] if cancelled else [self._supervisor.closed]
        try:
            with self._supervisor.borrow(*stops) as child:
                child.send(request)
                answer = _await(child, stops, seconds, progress)
                if answer.get("fatal"):
                    child.close()
        except Cancelled as error:
            raise stopped() from error
        except ChildError as error:
            failed = "The process that reads attachments did not start; check free memory, or reinstall brain."
            raise Unreadable(failed, "unavailable") from error
        if "problem" in answer:
            raise Unreadable(answer["problem"], answer["cause"])
        return answer

    def close(self) -> None:
        """Stop at once. A call in progress raises."""
        self._supervisor.close()


def _await(child: Child, stops: list[threading.Event], seconds: float, progress: Progress) -> Message:
    allowed = seconds
    try:
        while "step" in (answer := child.receive(*stops, seconds=allowed)):
            allowed = answer["seconds"] or seconds
            progress(*answer["step"])
    except TimedOut as error:
        slow = f"Reading it took more than {allowed:g} seconds; split it, or save a simpler copy."
        raise Unreadable(slow, "timeout") from error
    except Died as error:
        raise Unreadable("The process that read it crashed; check free memory, or save a fresh copy.") from error
    return answer
