"""The address at which clients elsewhere reach this server. This module imports no heavy library."""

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
        url = _parsed(text)
        if not url:
            message = (
                "--public-url takes the HTTPS address of your tunnel or proxy, with no path, such as "
                "https://notes.example.org. Plain HTTP is only for localhost."
            )
            raise BrainError(Code.INVALID_REQUEST, message)
        return url

    @property
    def resource(self) -> str:
        """The URL that OAuth grants are given for."""
        return f"{self.origin}/mcp"

    @property
    def metadata(self) -> str:
        return f"{self.origin}/.well-known/oauth-protected-resource/mcp"

    def is_resource(self, asked: str) -> bool:
        """Whether a client's `resource` names this server, by its origin or by either of its transports."""
        return _parsed(asked) == self


def _parsed(text: str) -> PublicUrl | None:
    found = _URL.fullmatch(text.strip().lower())
    if not found:
        return None
    scheme, host, typed_port = found.groups()
    usual_port = 443 if scheme == "https" else 80
    port = int(typed_port or usual_port)
    if (scheme == "http" and host not in _LOOPBACK) or not 1 <= port <= 65535:
        return None
    origin = f"{scheme}://{host}" if port == usual_port else f"{scheme}://{host}:{port}"
    return PublicUrl(origin, host)
