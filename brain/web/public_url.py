"""The address at which clients elsewhere reach this server. Light to import."""

from __future__ import annotations

import re
from dataclasses import dataclass

from brain.base.errors import BrainError, Code

_URL = re.compile(r"(https?)://(\[[0-9a-f:]+\]|[a-z0-9.-]+)(?::([0-9]{1,5}))?(?:/mcp(?:/sse)?)?/?")
_LOOPBACK = ("localhost", "127.0.0.1", "[::1]")


@dataclass(frozen=True, slots=True)
class PublicUrl:
    origin: str
    host: str

    @classmethod
    def parse(cls, text: str) -> PublicUrl:
        if not (url := _parsed(text)):
            message = (
                "--public-url takes the HTTPS address of your tunnel or proxy, with no path, such as "
                "https://notes.example.org. Plain HTTP is only for localhost."
            )
            raise BrainError(Code.INVALID_REQUEST, message)
        return url

    @property
    def resource(self) -> str:
        """What OAuth grants are given for."""
        return f"{self.origin}/mcp"

    @property
    def metadata(self) -> str:
        return f"{self.origin}/.well-known/oauth-protected-resource/mcp"

    def is_resource(self, asked: str) -> bool:
        """Clients name the server by its origin, or by either of its transports."""
        return _parsed(asked) == self


def _parsed(text: str) -> PublicUrl | None:
    if not (found := _URL.fullmatch(text.strip().lower())):
        return None
    scheme, host, port = found[1], found[2], int(found[3] or -1)
    if (scheme == "http" and host not in _LOOPBACK) or port == 0 or port > 65535:
        return None
    usual = port in (-1, 443 if scheme == "https" else 80)
    return PublicUrl(f"{scheme}://{host}" + f":{port}" * (not usual), host)
