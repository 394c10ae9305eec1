"""Decides who is let in at /mcp, and with which token."""

from __future__ import annotations

from contextlib import suppress

from starlette.datastructures import Headers

from brain.access.audit import record_refusal
from brain.access.grants import Mode, check_access
from brain.access.token_upgrade import upgrade_for_server
from brain.access.tokens import Token, Tokens
from brain.base.errors import BrainError, Code
from brain.client.session import Session
from brain.web.logins import Logins, Role
from brain.web.oauth_clients import Clients
from brain.web.public_url import PublicUrl
from brain.web.replies import Refusal

# Proxies and tunnels add headers whose names start so.
_FORWARDING = (
    "forwarded",
    "via",
    "x-forwarded",
    "x-original-",
    "x-real-ip",
    "x-client-ip",
    "true-client-ip",
    "cf-",
    "tailscale-",
    "ngrok-",
    "x-envoy-",
)


class Agents:
    """Admits or refuses the requests of MCP clients."""

    def __init__(self, session: Session, logins: Logins, public: PublicUrl | None, *, is_open: bool) -> None:
        """With `is_open`, a request from this machine needs no token."""
        self._session = session
        self._logins = logins
        self._public = public
        self._is_open = is_open
        self._tokens = Tokens(session.places.config)
        self._clients = Clients(self._tokens)

    def allows_origins(self, bearer: str, origins: list[str]) -> bool:
        """Whether a request from other sites may go on to `admit`. An OAuth client may come from its own."""
        if self._public is None or self._logins.holds(bearer, Role.AGENT):
            return False
        token = self._stored(bearer)
        if token is None:
            return not self._is_open  # It gets only the challenge, with which OAuth begins.
        client = self._clients.get(token.client_id)
        return client is not None and all(map(client.has_origin, origins))

    def admit(self, bearer: str, headers: Headers) -> Token | None:
        """Return the stored token that a request carries, or None if it has a login or needs none. Raises Refusal."""
        if self._is_open and any(name.lower().startswith(_FORWARDING) for name in headers):
            message = "This request came through a proxy. Start `brain serve` without --open, and send a token."
            raise Refusal(403, "forwarded", message)
        session = self._session
        try:
            has_login = self._logins.holds(bearer, Role.AGENT)
            upgrade_for_server(self._tokens, session.places, session.vault, session.grant.mode)
            token = self._stored(bearer)
            # A token that is sent must hold even on an open server, or revoking one would lift its limits.
            is_waived = self._is_open and not bearer
            if not (token or has_login or is_waived):
                raise self._challenge(bearer)
            check_access(session.places, session.vault, session.grant)
        except BrainError as error:
            raise Refusal(403, Code.PERMISSION_DENIED, error.message) from error
        return token

    def _stored(self, bearer: str) -> Token | None:
        """Return the bearer's stored token. An OAuth grant counts only if it was given for this server's public URL."""
        token = self._tokens.find(bearer, self._session.vault)
        if token and token.client_id:
            is_for_us = self._public is not None and token.resource == self._public.resource
            return token if is_for_us else None
        return token

    def _challenge(self, bearer: str) -> Refusal:
        """Return the 401 refusal, with the header that tells an OAuth client where to begin."""
        cause = "This needs a token."
        parts = []
        if bearer:
            cause = "That token is unknown, expired, revoked or for another vault."
            parts.append('error="invalid_token"')
        if self._public:
            parts.append(f'resource_metadata="{self._public.metadata}"')
            # A client asks for these, and the owner then chooses among them.
            parts.append(f'scope="{" ".join(Mode)}"')
        fix = "The owner makes one with `brain token create NAME`. Send it as `Authorization: Bearer TOKEN`."
        challenge = {"WWW-Authenticate": f"Bearer {', '.join(parts)}".strip()}
        return Refusal(401, "login_required", f"{cause} {fix}", challenge)

    def log_refusal(self, message: str, bearer: str) -> None:
        """The log is the owner's, so it may say more about a token than its bearer is told."""
        client = "http"
        with suppress(BrainError):
            if known := self._tokens.identify(bearer, self._session.vault):
                client, fault = known
                message = f"The token {client} {fault}." if fault else message
        error = BrainError(Code.PERMISSION_DENIED, message).to_json()
        record_refusal(self._session.places, error, client=client, vault=str(self._session.vault))
