"""The token that a vault's first `brain serve` makes, so that a client can connect with no further step."""

from __future__ import annotations

from dataclasses import replace

from brain.access.grants import read_access
from brain.access.tokens import Token, Tokens, present_allowance
from brain.base.errors import Json
from brain.client.session import Session
from brain.setup.launch import launch
from indexer.base.files import private_folder

_NAME = "first-start"


def make_first_token(session: Session, tokens: Tokens) -> str | None:
    """Make the token and return its secret.

    Returns None if the vault has a token, or has been served before, as a revoked token must not come back.
    """
    marker = private_folder(session.places.data_of(session.vault)) / "served"
    if marker.exists():
        return None
    secret = None
    if not tokens.for_vault(session.vault):
        allowed = present_allowance(read_access(session.places), session.vault, session.grant)
        wanted = Token(tokens.free_name(_NAME), allowed.mode, allowed.contexts, str(session.vault))
        secret = tokens.create(replace(wanted, documents=bool(allowed.documents)))
    marker.touch()
    return secret


def client_entry(session: Session, url: str, secret: str) -> Json:
    """Return what a client's configuration needs to reach the server."""
    server = {"type": "http", "url": url, "headers": {"Authorization": f"Bearer {secret}"}}
    return {"mcpServers": {launch(session.vault).name: server}}
