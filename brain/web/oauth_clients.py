"""Registered OAuth clients. Anyone may register, so that opens nothing, and their number and size are bounded."""

from __future__ import annotations

import re
from pathlib import Path

from mcp.server.auth.provider import RegistrationError
from mcp.shared.auth import OAuthClientInformationFull
from pydantic import AnyHttpUrl, AnyUrl, ValidationError

from brain.access.tokens import Tokens
from brain.base.errors import Json
from brain.base.storage import CachedFile, Malformed, changing, read_json, write_json
from indexer.base.network import is_loopback

MOST_UNUSED = 100
"""Beyond this many clients that have no grant, the oldest is forgotten."""
CLIENT_BYTES = 4000
# Any other scheme is taken for an application's own. These run code, open files, or reach a host or a person.
_REFUSED_SCHEMES = re.compile(
    r"javascript|vbscript|data|blob|about|view-source|jar|chrome|intent|content|file|filesystem|shell|search(-ms)?"
    r"|ms-.*|s?ftps?|wss?|smb|afp|nfs|ssh|telnet|vnc|ldaps?|gopher|mailto|tel|sms|facetime.*|microsoft-edge"
)
_KEPT = {"client_id", "client_secret", "client_name", "redirect_uris", "grant_types", "token_endpoint_auth_method"}


class Client(OAuthClientInformationFull):
    """A registered client."""

    def validate_scope(self, requested_scope: str | None) -> list[str] | None:
        """Accept any scope. The owner chooses what a client gets, so an unknown scope is no reason to refuse."""
        return (requested_scope or "").split() or None

    def validate_redirect_uri(self, redirect_uri: AnyUrl | None) -> AnyUrl:
        """Accept a registered URI, on loopback with any port (RFC 8252, 7.3): an app takes whichever is free."""
        if redirect_uri and _is_local(redirect_uri) and _is_safe(redirect_uri):
            wanted = _without_port(redirect_uri)
            if any(_without_port(uri) == wanted for uri in self.redirect_uris or ()):
                return redirect_uri
        return super().validate_redirect_uri(redirect_uri)

    def has_origin(self, origin: str) -> bool:
        """Whether an Origin header names a site to which this client has its codes sent."""
        try:
            site = AnyHttpUrl(origin)
        except ValidationError:
            return False
        return any(
            (uri.scheme, uri.host) == (site.scheme, site.host) and (uri.port == site.port or _is_local(uri))
            for uri in self.redirect_uris or ()
        )


class Clients:
    """The registrations in `oauth-clients.json`."""

    def __init__(self, tokens: Tokens) -> None:
        self._tokens = tokens
        self._file = tokens.file.with_name("oauth-clients.json")
        self._stored = CachedFile(self._file, lambda: _read(self._file))

    def get(self, client_id: str) -> Client | None:
        return self._stored.get().get(client_id)

    def save(self, client: OAuthClientInformationFull) -> None:
        """Store a registration as the newest. Raises RegistrationError."""
        if not all(map(_is_safe, client.redirect_uris or ())):
            fix = "A redirect URI is HTTPS, HTTP on loopback or an application's own, with no user name or fragment."
            raise RegistrationError("invalid_redirect_uri", fix)
        if len(client.model_dump_json(include=_KEPT, ensure_ascii=True)) > CLIENT_BYTES:
            raise RegistrationError("invalid_client_metadata", "The name and the redirect URIs are too long.")
        with changing(self._file.parent):
            clients: dict[str, OAuthClientInformationFull] = {**_read(self._file)}
            clients.pop(client.client_id, None)
            granted = {token.client_id for token in self._tokens.all()}
            unused = [client_id for client_id in clients if client_id not in granted]
            while len(unused) >= MOST_UNUSED:
                del clients[unused.pop(0)]
            kept = [each.model_dump(mode="json", include=_KEPT) for each in (*clients.values(), client)]
            write_json(self._file, {"clients": kept})


def _read(file: Path) -> dict[str, Client]:
    stored: Json = read_json(file) or {"clients": []}
    try:
        return {client.client_id: client for client in map(Client.model_validate, stored["clients"])}
    except (ValidationError, KeyError, TypeError):
        raise Malformed(file, 'its "clients" are not a list of registrations') from None


def _is_safe(uri: AnyUrl) -> bool:
    """Whether a redirect URI is acceptable. The consent page goes there, so `javascript:` and its kin must not pass."""
    if uri.fragment is not None or uri.username or uri.password:
        return False
    if uri.scheme == "http":
        return _is_local(uri)
    return not _REFUSED_SCHEMES.fullmatch(uri.scheme)


def _is_local(uri: AnyUrl) -> bool:
    return uri.scheme == "http" and is_loopback((uri.host or "").strip("[]"))


def _without_port(uri: AnyUrl) -> tuple[str | None, ...]:
    return uri.scheme, uri.host, uri.path or "/", uri.query
