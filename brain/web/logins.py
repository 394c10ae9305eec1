"""Who has logged in: agents' tokens, the owner's cookies and the one-time link. All of it lives in memory."""

from __future__ import annotations

import hashlib
import math
import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import NamedTuple

from brain.access import password as passwords
from brain.web.replies import Refusal

LIFETIME = 24 * 3600
CONSENT_LIFETIME = 600
TRIES = 5
TRIES_OF_ALL = 30
"""The limit for all addresses together, which bounds a guesser who has many."""
TRIES_WINDOW = 60
_MOST_LOGINS = 1000


class Role(Enum):
    AGENT = auto()
    OWNER = auto()
    CONSENT = auto()
    """The owner on the consent page, who may decide one request and nothing else."""


@dataclass(frozen=True, slots=True)
class Login:
    token: str
    expires: float


class _Try(NamedTuple):
    """One attempt at the password."""

    at: float
    address: str


class Logins:
    """The logins of one server. `announce` is given the code of each new one-time link."""

    def __init__(self, file: Path, announce: Callable[[str], None], clock: Callable[[], float] = time.time) -> None:
        self._file = file
        self._announce = announce
        self._clock = clock
        self._lock = threading.RLock()
        self._hash = passwords.stored_hash(file)
        self._held: dict[Role, dict[bytes, float]] = {role: {} for role in Role}
        self._wrong: list[_Try] = []
        self._link = b""

    def has_password(self) -> bool:
        return self._current_hash() is not None

    def holds(self, token: str, role: Role) -> bool:
        """Whether the token is an unexpired login for this role."""
        with self._lock:
            self._current_hash()
            return self._held[role].get(_digest(token), 0) > self._clock()

    def with_password(self, password: str, role: Role, address: str) -> Login:
        hashed = self.verify(password, address)
        with self._lock:
            if hashed != self._current_hash():
                raise Refusal(401, "wrong_password", "The password has just been changed. Use the new one.")
            return self.issue(role)

    def verify(self, password: str, address: str) -> str:
        """Return the hash that the password matched. Slow by design: call it from a worker thread."""
        with self._lock:
            hashed = self._current_hash()
            if hashed is None:
                raise Refusal(409, "no_password", "No password is set. Run `brain password` to set one.")
            attempt = self._count_try(address)
        if not passwords.matches(hashed, password):
            raise Refusal(401, "wrong_password", "That is not the password. `brain password` sets a new one.")
        with self._lock:
            self._wrong = [wrong for wrong in self._wrong if wrong is not attempt]
        return hashed

    def new_link(self) -> None:
        with self._lock:
            code = secrets.token_urlsafe(24)
            self._link = _digest(code)
        self._announce(code)

    def with_link(self, code: str) -> Login:
        with self._lock:
            self._current_hash()
            if not secrets.compare_digest(_digest(code), self._link):
                raise Refusal(401, "link_used", "That link no longer works. Use the newest that `brain serve` printed.")
            self.new_link()
            return self.issue(Role.OWNER)

    def issue(self, role: Role) -> Login:
        lifetime = CONSENT_LIFETIME if role is Role.CONSENT else LIFETIME
        login = Login(secrets.token_urlsafe(32), self._clock() + lifetime)
        with self._lock:
            self._current_hash()
            held = self._held[role]
            held[_digest(login.token)] = login.expires
            if len(held) > _MOST_LOGINS:
                oldest = next(iter(held))
                del held[oldest]
        return login

    def end(self, token: str, role: Role) -> None:
        with self._lock:
            self._held[role].pop(_digest(token), None)

    def set_password(self, password: str | None) -> None:
        passwords.set_password(self._file, password)
        self._current_hash()

    def _current_hash(self) -> str | None:
        """Return the password's hash, read afresh. If any process has changed it, every login ends here."""
        with self._lock:
            hashed = passwords.stored_hash(self._file)
            if hashed != self._hash:
                self._hash = hashed
                self._wrong = []
                for held in self._held.values():
                    held.clear()
                if self._link:
                    self.new_link()
            return hashed

    def _count_try(self, address: str) -> _Try:
        """Count a try, or refuse it if there have been too many.

        A try counts as wrong until it proves right, so that tries at the same moment cannot pass the limit.
        """
        now = self._clock()
        self._wrong = [wrong for wrong in self._wrong if now - TRIES_WINDOW < wrong.at <= now]
        own = [wrong for wrong in self._wrong if wrong.address == address]
        for counted, most in ((own, TRIES), (self._wrong, TRIES_OF_ALL)):
            if len(counted) >= most:
                wait = math.ceil(counted[0].at + TRIES_WINDOW - now)
                message = f"Too many wrong passwords. Try again in {wait} seconds."
                raise Refusal(429, "too_many_tries", message, {"Retry-After": str(wait)})
        self._wrong.append(_Try(now, address))
        return self._wrong[-1]


def _digest(secret: str) -> bytes:
    """Return the digest by which a secret is looked up, so that the time of a look-up tells nothing about it."""
    return hashlib.sha256(secret.encode("utf-8", "surrogatepass")).digest()
