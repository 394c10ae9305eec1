"""The SDK's provider interface. A request becomes a code only through `decide`, which only the owner reaches."""

from __future__ import annotations

import re
import secrets
import time
from dataclasses import dataclass
from pathlib import Path

from anyio import to_thread
from cachetools import TTLCache
from mcp.server.auth.provider import (
    AccessToken,
    AuthorizationCode,
    AuthorizationParams,
    AuthorizeError,
    OAuthAuthorizationServerProvider,
    RefreshToken,
    TokenError,
    construct_redirect_uri,
)
from mcp.shared.auth import OAuthClientInformationFull, OAuthToken

from brain.access.grants import Allowance, Mode
from brain.access.tokens import ACCESS_SECONDS, Secrets, Token, Tokens
from brain.base.errors import BrainError, Code
from brain.web.oauth.challenges import Challenges
from brain.web.oauth.refreshes import Refreshes
from brain.web.oauth_clients import Clients
from brain.web.public_url import PublicUrl

REQUEST_SECONDS = 600
CODE_SECONDS = 120
_MOST_WAITING = 1000
_STATE_CHARS = 4000


@dataclass(frozen=True, slots=True)
class Asked:
    """An authorization request that awaits the owner."""

    client: OAuthClientInformationFull
    params: AuthorizationParams

    @property
    def most(self) -> Mode:
        """The highest mode among the request's scopes. If they name none, any mode may be given."""
        return next((mode for mode in reversed(Mode) if mode in (self.params.scopes or ())), Mode.WRITE)


@dataclass(slots=True)
class _Consent:
    """The owner's consent to a request: its code, and the grant that the code can be exchanged for."""

    code: AuthorizationCode
    grant: Token
    presented: int = 0
    """How often the code has been presented."""


class Provider(OAuthAuthorizationServerProvider[AuthorizationCode, RefreshToken, AccessToken]):
    """The authorization server. Requests and codes live in memory, and are touched only on the event loop."""

    def __init__(self, public: PublicUrl, vault: Path, tokens: Tokens, challenges: Challenges) -> None:
        self._public = public
        self._vault = vault
        self._tokens = tokens
        self._challenges = challenges
        self._clients = Clients(tokens)
        self._refreshes = Refreshes(tokens, vault)
        self._asked: TTLCache[str, Asked] = TTLCache(_MOST_WAITING, REQUEST_SECONDS)
        self._consents: TTLCache[str, _Consent] = TTLCache(_MOST_WAITING, REQUEST_SECONDS)

    async def get_client(self, client_id: str) -> OAuthClientInformationFull | None:
        return self._clients.get(client_id)

    async def register_client(self, client_info: OAuthClientInformationFull) -> None:
        await to_thread.run_sync(self._clients.save, client_info)

    async def authorize(self, client: OAuthClientInformationFull, params: AuthorizationParams) -> str:
        if params.resource and not self._public.is_resource(params.resource):
            raise AuthorizeError("invalid_target", f"This server gives access only to {self._public.resource}.")
        if not re.fullmatch(r"[A-Za-z0-9_-]{43}", params.code_challenge):
            raise AuthorizeError("invalid_request", "code_challenge must be a SHA-256 hash in unpadded base64url.")
        if len(params.state or "") + len(" ".join(params.scopes or ())) > _STATE_CHARS:
            raise AuthorizeError("invalid_request", f"state and scope hold at most {_STATE_CHARS} characters.")
        request_id = secrets.token_urlsafe(24)
        self._asked[request_id] = Asked(client, params)
        return f"{self._public.origin}/consent#{request_id}"

    def asked(self, request_id: str) -> Asked:
        asked = self._asked.get(request_id)
        if not asked:
            raise BrainError(Code.NOT_FOUND, "This request has expired or been answered. Start again in the client.")
        return asked

    async def decide(self, request_id: str, given: Allowance | None) -> str:
        """Consent, or with None refuse. Returns where the browser goes next."""
        asked = self.asked(request_id)
        del self._asked[request_id]
        client = asked.client
        params = asked.params
        if given is None:
            return self._redirect(params, error="access_denied")
        await self.register_client(client)  # Other registrations may have pushed it out meanwhile.
        code = AuthorizationCode(
            **params.model_dump(include={"code_challenge", "redirect_uri", "redirect_uri_provided_explicitly"}),
            code=secrets.token_urlsafe(32),
            scopes=params.scopes or [],
            expires_at=time.time() + CODE_SECONDS,
            client_id=client.client_id,
        )
        grant = Token(
            client.client_name or "",
            given.mode,
            given.contexts,
            str(self._vault),
            client_id=client.client_id,
            resource=self._public.resource,
            scopes=tuple(code.scopes),
            documents=bool(given.documents),
        )
        self._consents[code.code] = _Consent(code, grant)
        return self._redirect(params, code=code.code)

    def _redirect(self, params: AuthorizationParams, **outcome: str) -> str:
        """`iss` lets a client of several servers see which one answered (RFC 9207)."""
        return construct_redirect_uri(str(params.redirect_uri), **outcome, state=params.state, iss=self._public.origin)

    async def load_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: str
    ) -> AuthorizationCode | None:
        """Look up a code, once. A second try means that two parties hold it, so what it gave is taken back."""
        consent = self._consents.get(authorization_code)
        if not consent or consent.code.client_id != client.client_id:
            return None
        consent.presented += 1
        if consent.presented == 1:
            return consent.code
        await self._end(consent.grant)
        return None

    async def exchange_authorization_code(
        self, client: OAuthClientInformationFull, authorization_code: AuthorizationCode
    ) -> OAuthToken:
        consent = self._consents[authorization_code.code]
        issued = await to_thread.run_sync(self._tokens.grant, consent.grant)
        if consent.presented > 1:
            await self._end(consent.grant)
            raise TokenError("invalid_grant", "The code was used twice.")
        return _answer(issued, consent.grant)

    async def load_refresh_token(self, client: OAuthClientInformationFull, refresh_token: str) -> RefreshToken | None:
        grant = self._grant_of(refresh_token)
        if not grant:
            return None
        scopes = [*grant.scopes, *_scopes(grant)]
        return RefreshToken(token=refresh_token, client_id=grant.client_id, scopes=scopes, subject=grant.id)

    async def exchange_refresh_token(
        self, client: OAuthClientInformationFull, refresh_token: RefreshToken, scopes: list[str]
    ) -> OAuthToken:
        self._challenges.hold()
        grant = self._grant_of(refresh_token.token)
        issued = await to_thread.run_sync(self._refreshes.exchange, grant, refresh_token.token) if grant else None
        if not grant or not issued:
            raise TokenError("invalid_grant", "The refresh token was used before or has expired. Connect again.")
        return _answer(issued, grant)

    def _grant_of(self, refresh_token: str) -> Token | None:
        grant = self._tokens.grant_of(refresh_token)
        return grant if grant and grant.resource == self._public.resource and grant.opens(self._vault) else None

    async def load_access_token(self, token: str) -> AccessToken | None:
        """Look up an access token. The SDK uses this only to revoke one; the guard is what lets a bearer in."""
        grant = self._tokens.find(token, self._vault)
        if not grant or not grant.client_id:
            return None
        return AccessToken(token=token, client_id=grant.client_id, scopes=_scopes(grant), subject=grant.id)

    async def revoke_token(self, token: AccessToken | RefreshToken) -> None:
        await to_thread.run_sync(self._tokens.revoke_where, lambda grant: grant.id == token.subject)

    async def _end(self, grant: Token) -> None:
        await to_thread.run_sync(self._tokens.revoke_where, lambda token: token.id == grant.id)


def _scopes(grant: Token) -> list[str]:
    return [mode.value for mode in Mode if grant.mode.covers(mode)]


def _answer(issued: Secrets, grant: Token) -> OAuthToken:
    scope = " ".join(_scopes(grant))
    return OAuthToken(access_token=issued.access, refresh_token=issued.refresh, expires_in=ACCESS_SECONDS, scope=scope)
