"""Who is let in at /mcp, and with which token."""

from __future__ import annotations

from brain.access.audit import record_refusal
from brain.access.grants import check_access
from brain.access.tokens import Token, Tokens
from brain.base.errors import BrainError, Code
from brain.client.session import Session
from brain.web.logins import Logins, Role
from brain.web.public_url import PublicUrl
from brain.web.replies import Refusal


class Agents:
    def __init__(self, session: Session, logins: Logins, public: PublicUrl | None, *, exposed: bool) -> None:
        self._session, self._logins, self._public, self._exposed = session, logins, public, exposed
        self._tokens = Tokens(session.places.config)

    def admit(self, bearer: str) -> Token | None:
        """The stored token that a request carries. None for a login, or where none is needed. Raises Refusal."""
        try:
            has_password = self._logins.has_password()
            if self._exposed and not has_password:
                message = "This server is open to other machines and has no password. Run `brain password`."
                raise BrainError(Code.PERMISSION_DENIED, message)
            token = self._stored(bearer)
            if not token and (has_password or self._tokens.required) and not self._logins.holds(bearer, Role.AGENT):
                raise self._challenge(bearer)
            check_access(self._session.places, self._session.vault, self._session.grant)
        except BrainError as error:
            raise Refusal(403, Code.PERMISSION_DENIED, error.message) from error
        return token

    def _stored(self, bearer: str) -> Token | None:
        if not (token := self._tokens.find(bearer)) or not token.opens(self._session.vault):
            return None
        is_for_us = self._public is not None and token.resource == self._public.resource
        return token if is_for_us or not token.client_id else None

    def _challenge(self, bearer: str) -> Refusal:
        cause = "That token is unknown, expired, revoked or for another vault. " if bearer else ""
        fix = "Send one from `brain token create` or POST /api/auth/login in the Authorization header, as Bearer."
        parts = ['error="invalid_token"'] if bearer else []
        parts += [f'resource_metadata="{self._public.metadata}"'] if self._public else []
        challenge = {"WWW-Authenticate": f"Bearer {', '.join(parts)}".strip()}
        return Refusal(401, "login_required", f"{cause or 'This needs a token. '}{fix}", challenge)

    def log_refusal(self, message: str) -> None:
        error = BrainError(Code.PERMISSION_DENIED, message).to_json()
        record_refusal(self._session.places, error, client="http", vault=str(self._session.vault))
