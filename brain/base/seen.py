"""Which texts a connection has seen, as only those may be replaced.

The engine names each text by a short hash. The front end keeps the hashes, so they outlast an engine and end
with the connection. A write that needs a hash is refused and names it, and a front end that has it sends the write
again.
"""

from __future__ import annotations

import threading
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field

from cachetools import LRUCache

from brain.base.errors import Json

MOST_HASHES = 5000
Gain = tuple[str, list[str]]
"""A hash, or "" for no condition, and the hashes that a connection gains if it has that one."""


@dataclass(slots=True)
class CallHashes:
    """The hashes that go into one call, and those that come out of it."""

    known: Collection[str] = ()
    """The connection has these."""
    wanted: list[str] = field(default_factory=list)
    """The call was refused for want of any one of these."""
    gains: list[Gain] = field(default_factory=list)

    def added_to(self, envelope: Json) -> Json:
        """Return the envelope as it travels to a `Seen`, which takes the hashes out again."""
        hashes: Json = {"gains": self.gains} if envelope["ok"] else {"wanted": self.wanted}
        return envelope | {name: value for name, value in hashes.items() if value}


class Seen:
    """The hashes of one connection. Those that were used longest ago make room for new ones. It is thread-safe."""

    def __init__(self) -> None:
        self._hashes: LRUCache[str, bool] = LRUCache(MOST_HASHES)
        self._lock = threading.Lock()

    def call(self, send: Callable[[list[str]], Json], *, delivered: Callable[[], bool] = lambda: True) -> Json:
        """Make a call, and once more if it wanted a hash that is here. Other calls thus carry no hashes."""
        envelope = send([])
        if known := self.among(envelope.pop("wanted", ())):
            envelope = send(known)
            envelope.pop("wanted", None)
        gains = envelope.pop("gains", ())
        if delivered():
            self.learn(gains)
        return envelope

    def among(self, hashes: Sequence[str]) -> list[str]:
        with self._lock:
            return [text_hash for text_hash in hashes if self._hashes.get(text_hash)]

    def learn(self, gains: Sequence[Gain]) -> None:
        with self._lock:
            for condition, hashes in gains:
                if not condition or self._hashes.get(condition):
                    self._hashes.update(dict.fromkeys(hashes, True))


class Draft(Seen):
    """It holds back what the latest call showed, until it is sure that the caller gets that reply."""

    def __init__(self, seen: Seen) -> None:
        self._seen = seen
        self._gains: Sequence[Gain] = ()

    def among(self, hashes: Sequence[str]) -> list[str]:
        return self._seen.among(hashes)

    def learn(self, gains: Sequence[Gain]) -> None:
        self._gains = gains

    def keep(self) -> None:
        self._seen.learn(self._gains)
