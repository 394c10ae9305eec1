"""The password, kept as an argon2 hash in `auth.json`."""

from __future__ import annotations

import unicodedata
from pathlib import Path

import argon2

from brain.access.tokens import Tokens
from brain.base.errors import BrainError, Code
from brain.base.storage import Malformed, read_json, write_json

SHORTEST = 8
LONGEST = 1024
_KEY = "passwordHash"


def stored_hash(file: Path) -> str | None:
    """Return the password's hash, or None if none is set. A damaged file raises Malformed, so it never means "none"."""
    stored = read_json(file)
    if stored is None:
        return None
    hashed = stored.get(_KEY, "")
    if hashed is None:
        return None
    try:
        argon2.extract_parameters(hashed if isinstance(hashed, str) and hashed.isascii() else "")
    except argon2.exceptions.InvalidHashError:
        raise Malformed(file, f'its "{_KEY}" is missing, or is not an argon2 hash') from None
    return str(hashed)


def set_password(file: Path, password: str | None) -> None:
    """Store a new password, or with None remove it. OAuth grants end, as whoever knew the old one could give them."""
    stored_hash(file)  # Raises if the file is damaged, so that it is not written over.
    if password is not None and not SHORTEST <= len(password) <= LONGEST:
        raise BrainError(Code.INVALID_REQUEST, f"Choose a password of {SHORTEST} to {LONGEST:,} characters.")
    hashed = None if password is None else argon2.PasswordHasher().hash(_bytes(password))
    Tokens(file.parent).revoke_where(lambda token: bool(token.client_id))
    write_json(file, (read_json(file) or {}) | {_KEY: hashed})


def matches(hashed: str, password: str) -> bool:
    try:
        return len(password) <= LONGEST and argon2.PasswordHasher().verify(hashed, _bytes(password))
    except (argon2.exceptions.VerificationError, argon2.exceptions.InvalidHashError):
        return False


def _bytes(password: str) -> bytes:
    # A terminal and a browser may spell one accented letter in two ways.
    return unicodedata.normalize("NFKC", password).encode("utf-8", "surrogatepass")
