"""Lets a client refresh several times at once, as its parallel calls and processes do when an access token expires."""

from __future__ import annotations

import threading
import time
from dataclasses import dataclass
from pathlib import Path

from cachetools import TTLCache

from brain.access.tokens import MOST_TOKENS, Secrets, Token, Tokens

GRACE_SECONDS = 60
_MOST_USED = 10_000


@dataclass(slots=True)
class _Latest:
    """The secrets of a grant's latest refresh."""

    issued: Secrets
    repeated: bool = False
    """Whether they have gone out in more than one reply."""


class Refreshes:
    """The refreshes within the grace period. They hold secrets, so they are kept in memory alone."""

    def __init__(self, tokens: Tokens, vault: Path) -> None:
        self._tokens = tokens
        self._vault = vault
        self._lock = threading.Lock()
        self._used: TTLCache[str, None] = TTLCache(_MOST_USED, GRACE_SECONDS, time.time)
        self._latest: TTLCache[str, _Latest] = TTLCache(MOST_TOKENS, GRACE_SECONDS, time.time)

    def exchange(self, grant: Token, refresh: str) -> Secrets | None:
        """Return the secrets for a refresh token of this grant. One that was used before the grace ends the grant."""
        with self._lock:
            latest = self._latest.get(grant.id)
            if latest and (refresh in self._used or self._may_still_arrive(latest, refresh)):
                latest.repeated = True
                return latest.issued
            issued = self._tokens.rotate(refresh)
            if issued:
                self._used[refresh] = None
                self._latest[grant.id] = _Latest(issued)
            return issued

    def _may_still_arrive(self, latest: _Latest, refresh: str) -> bool:
        """Whether another reply with this token may be on its way. The client would save it over any newer one."""
        if not latest.repeated or refresh != latest.issued.refresh:
            return False
        return self._tokens.find(latest.issued.access, self._vault) is not None
