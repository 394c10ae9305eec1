"""The one loop of all work in the background: take a step, rest until woken, and try again after a failure."""

from __future__ import annotations

import threading
from collections.abc import Callable

from indexer.base.threads import start

RETRY_SECONDS = (1.0, 60.0)
"""The pause after a first failure, and the longest that it doubles to."""
UNTIL_WOKEN = None
AT_ONCE = 0.0

Rest = float | None
"""How many seconds a worker rests before its next step, unless it is woken."""


class Worker:
    """A thread that repeats one step until it is stopped. No failure ends it."""

    def __init__(
        self, step: Callable[[], Rest], explain: Callable[[Exception], str], finish: Callable[[], None] = lambda: None
    ) -> None:
        """`explain` gives the owner a failure's cause and fix. `finish` runs on the thread after its last step."""
        self._step = step
        self._explain = explain
        self._finish = finish
        self._woken = threading.Event()
        self._failures = 0
        self._thread: threading.Thread | None = None
        self.stopping = threading.Event()
        self.error = ""
        """Why the work fails. It stays until a step calls `note_success`, as a step may have had nothing to try."""
        self.was_woken = False
        """Whether the last rest was cut short."""

    def start(self, rest: Rest = AT_ONCE) -> None:
        self._thread = start(self._run, rest, name=self._step.__qualname__)

    def wake(self) -> None:
        """Have one more step begin after this call. That does not shorten the pause after a failure."""
        self._woken.set()

    def stop(self) -> None:
        self.stopping.set()
        self._woken.set()

    def join(self) -> None:
        if self._thread:
            self._thread.join()

    def note_success(self) -> None:
        self.error = ""
        self._failures = 0

    def note_failure(self, error: Exception) -> None:
        """Keep the error of a step that times its own retry. A step that raises is retried after a growing pause."""
        if not self.stopping.is_set():
            self.error = self._explain(error)

    def _run(self, rest: Rest) -> None:
        while True:
            self.was_woken = self._woken.wait(rest)
            # Cleared before `stopping` is read and the step begins, so that no call of `wake` or `stop` is lost.
            self._woken.clear()
            if self.stopping.is_set():
                break
            try:
                rest = self._step()
            except Exception as error:
                self.note_failure(error)
                self.stopping.wait(self._next_pause())
                rest = AT_ONCE
        try:
            self._finish()
        except Exception as error:
            self.error = self._explain(error)

    def _next_pause(self) -> float:
        first, longest = RETRY_SECONDS
        pause: float = first * 2 ** min(self._failures, 10)
        self._failures += 1
        return min(pause, longest)
