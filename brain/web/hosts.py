"""The names that this server answers to. A web page elsewhere must not reach it, not even by rebinding DNS."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from brain.base.errors import BrainError, Code
from indexer.base.network import is_loopback

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::([0-9]{1,5}))?")


class Mcp(StrEnum):
    """Whom `/mcp` answers."""

    DISABLED = "disabled"
    TOKEN = "token"
    OPEN = "open"
    """It answers any program on this machine, without a token."""


class _Authority(NamedTuple):
    host: str
    port: str | None


@dataclass(frozen=True, slots=True)
class Hosts:
    """The values of the Host and Origin headers that the server accepts, besides those of loopback."""

    names: frozenset[str] = frozenset()
    any_address: bool = False

    @classmethod
    def for_binding(cls, host: str, further: Iterable[str] = ()) -> Hosts:
        """Return the hosts of a server that listens on `host`. `further` has the names that the owner added."""
        names = set()
        for name in further:
            parts = _split(name)
            if not parts:
                raise BrainError(Code.INVALID_REQUEST, "--allow-host takes a bare name, such as notes.example.org.")
            names.add(parts.host)
        if is_loopback(host):
            return cls(frozenset(names))
        machine = socket.gethostname().lower()
        names |= {host.lower(), machine, f"{machine.partition('.')[0]}.local"}
        return cls(frozenset(names), any_address=True)

    @property
    def exposed(self) -> bool:
        """Whether other machines are meant to reach the server, directly or through a proxy."""
        return self.any_address or not all(map(is_loopback, self.names))

    def knows(self, authority: str) -> bool:
        """Whether a Host header names this server."""
        parts = _split(authority)
        if not parts:
            return False
        if is_loopback(parts.host) or parts.host in self.names:
            return True
        # An address is no name, so nobody can rebind it.
        return self.any_address and _address(parts.host) is not None

    def trusts(self, origin: str, authority: str) -> bool:
        """Whether a page from `origin` is this server's own. Another port on the same machine is not."""
        scheme, _, rest = origin.partition("://")
        theirs = _split(rest)
        ours = _split(authority)
        if scheme not in ("http", "https") or not theirs or not ours:
            return False
        if is_loopback(theirs.host):
            return is_loopback(ours.host) and theirs.port == ours.port
        # A proxy may put the server's own address in Host.
        is_proxied = theirs.host in self.names and not self.any_address and is_loopback(ours.host)
        return theirs == ours or is_proxied


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _split(authority: str) -> _Authority | None:
    found = _AUTHORITY.fullmatch(authority.lower())
    return _Authority(found[1] or found[2], found[3]) if found else None
