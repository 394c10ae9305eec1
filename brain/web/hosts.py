"""The names that this server answers to. A web page elsewhere must not reach it, not even by rebinding DNS."""

from __future__ import annotations

import ipaddress
import re
import socket
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum

from brain.base.errors import BrainError, Code
from indexer.base.network import is_loopback

_AUTHORITY = re.compile(r"(?:\[([0-9a-f:.]+)\]|([a-z0-9._-]+))(?::([0-9]{1,5}))?")


class Mcp(StrEnum):
    """Whom `/mcp` answers."""

    DISABLED = "disabled"
    TOKEN = "token"
    OPEN = "open"
    """Any program on this machine."""


@dataclass(frozen=True, slots=True)
class Hosts:
    names: frozenset[str] = frozenset()
    any_address: bool = False

    @classmethod
    def for_binding(cls, host: str, further: Iterable[str] = ()) -> Hosts:
        names = set()
        for name in further:
            if not (parts := _split(name)):
                raise BrainError(Code.INVALID_REQUEST, "--allow-host takes a bare name, such as notes.example.org.")
            names.add(parts[0])
        if is_loopback(host):
            return cls(frozenset(names))
        machine = socket.gethostname().lower()
        return cls(frozenset({*names, host.lower(), machine, f"{machine.partition('.')[0]}.local"}), any_address=True)

    @property
    def exposed(self) -> bool:
        """Whether other machines are meant to reach the server, directly or through a proxy."""
        return self.any_address or not all(map(is_loopback, self.names))

    def knows(self, authority: str) -> bool:
        if not (parts := _split(authority)):
            return False
        # An address is no name, so nobody can rebind it.
        return is_loopback(parts[0]) or parts[0] in self.names or (self.any_address and _address(parts[0]) is not None)

    def trusts(self, origin: str, authority: str) -> bool:
        """Whether a page from `origin` is this server's own. Another port on the same machine is not."""
        scheme, _, rest = origin.partition("://")
        theirs, ours = _split(rest), _split(authority)
        if scheme not in ("http", "https") or not theirs or not ours:
            return False
        if is_loopback(theirs[0]):
            return is_loopback(ours[0]) and theirs[1] == ours[1]
        # A proxy may put the server's own address in Host.
        return theirs == ours or (theirs[0] in self.names and not self.any_address and is_loopback(ours[0]))


def _address(host: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(host)
    except ValueError:
        return None


def _split(authority: str) -> tuple[str, str | None] | None:
    found = _AUTHORITY.fullmatch(authority.lower())
    return (found[1] or found[2], found[3]) if found else None
