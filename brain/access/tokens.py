"""Lasting tokens for MCP over HTTP: those that the owner makes, and OAuth grants. Only their hashes are stored."""

from __future__ import annotations

import hashlib
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field, replace
from datetime import UTC, datetime
from enum import StrEnum
from itertools import count
from pathlib import Path
from typing import NamedTuple

from brain.access.ended_tokens import EndedTokens
from brain.access.grants import Access, Allowance, Grant, Mode, same_folder
from brain.base.errors import BrainError, Code, Json
from brain.base.storage import CachedFile, Malformed, changing, read_json, read_own_json, write_json
from indexer.notes.names import fold

ACCESS_SECONDS = 7 * 24 * 3600
"""Some clients do not refresh reliably. Each request is checked in the store, so revoking does not wait for this."""
GRANT_SECONDS = 90 * 24 * 3600
"""An OAuth grant ends when it has not been refreshed for this long."""
MOST_TOKENS = 500
_EARLIER_ACCESS_TOKENS = 15
_LIMITS = frozenset({"id", "mode", "contexts", "vault", "expires"})
_LATEST = 3e10
_NAME = re.compile(r"\w[\w .@-]{0,39}(?<! )")


class Limits(StrEnum):
    """How far a stored token has come in its migration. See `token_upgrade`."""

    FLOATING = "floating"
    """The token is as 1.x stored it. It opens nothing until it is migrated."""
    AWAITING_SERVER = "awaiting server"
    """Its vault was not set up, so what it could do there depends on the `--mode` of that vault's server."""
    FIXED = "fixed"


@dataclass(frozen=True, slots=True)
class Token:
    """A token's rights in one vault. One that opens several is stored once for each, with the same id and hashes."""

    name: str
    mode: Mode = Mode.WRITE
    """The most that it may do. The vault's entry may allow less."""
    contexts: tuple[str, ...] | None = None
    """The contexts that it opens. None means all that the vault's entry allows."""
    vault: str | None = None
    """The vault's path. It is None only while the limits are floating."""
    expires: float | None = None
    created: float = 0
    id: str = field(default_factory=lambda: secrets.token_hex(8))
    """The id is never used again, though a name may be after a revocation."""
    hashes: dict[str, float | None] = field(default_factory=dict, repr=False)
    """The hash of each secret that opens it, with the time until which it does."""
    client_id: str = ""
    """The OAuth client. This and the next four fields are empty unless the token is an OAuth grant."""
    resource: str = ""
    scopes: tuple[str, ...] = ()
    family: str = field(default="", repr=False)
    """The hash of the first half of all its refresh tokens, by which a used one is known again."""
    refresh: str = field(default="", repr=False)
    limits: Limits = Limits.FIXED
    documents: bool = False
    """Whether it may read the text of documents, where the vault allows that."""

    @property
    def ceiling(self) -> Allowance:
        return Allowance(self.mode, self.contexts, self.documents, token_id=self.id)

    def opens(self, vault: Path) -> bool:
        if self.vault is None or self.limits is Limits.FLOATING:
            return False
        return self.vault == str(vault) or same_folder(Path(self.vault), vault)


def present_allowance(access: Access, vault: Path, served: Grant | None = None) -> Allowance:
    """A new token gets what the vault allows, even while access is off. `served` has a server's own options."""
    served = served or Grant()
    entry = access.entry(vault) or Allowance(served.mode or Mode.READ, documents=served.documents)
    return entry.at_most(served.mode)


class Secrets(NamedTuple):
    """The access token and refresh token that an OAuth client is given."""

    access: str
    refresh: str


class Tokens:
    """The tokens in `tokens.json`, which is read again when it changes. Methods raise Malformed if it is damaged."""

    def __init__(self, config: Path, clock: Callable[[], float] = time.time) -> None:
        self.file = config / "tokens.json"
        self._clock = clock
        self._stored = CachedFile(self.file, self._read)
        self._ended = EndedTokens(config)

    def all(self) -> tuple[Token, ...]:
        return self._stored.get()

    def for_vault(self, vault: Path) -> list[Token]:
        """Return the unexpired tokens that open a vault."""
        return [token for token in self.all() if token.opens(vault) and _lasts(token.expires, self._clock())]

    def has_floating(self) -> bool:
        """Whether a token awaits its migration. Every command asks, so this imports nothing."""
        entries = (read_own_json(self.file) or {}).get("tokens")
        return isinstance(entries, list) and any(map(_is_floating, entries))

    def summaries(self) -> list[Json]:
        """Return the tokens as the owner is shown them, without secrets.

        `vaults` has a token's rights in each vault.
        """
        summaries: dict[str, Json] = {}
        for token in self.all():
            contexts = None if token.contexts is None else list(token.contexts)
            rights = {
                "mode": token.mode.value,
                "contexts": contexts,
                "vault": token.vault,
                "documents": token.documents,
            }
            summary = {
                "name": token.name,
                "kind": "oauth" if token.client_id else "token",
                **rights,
                "vaults": [],
                "created": _iso(token.created),
                "expires": token.expires and _iso(token.expires),
                "expired": not _lasts(token.expires, self._clock()),
            }
            summaries.setdefault(token.id, summary)["vaults"].append(rights)
        return list(summaries.values())

    def find(self, secret: str, vault: Path) -> Token | None:
        """Return the token by which a bearer's secret opens the vault now."""
        hashed = _hash(secret)
        now = self._clock()
        for token in self.all():
            secret_holds = _lasts(token.hashes.get(hashed, 0), now)
            if secret_holds and _lasts(token.expires, now) and token.opens(vault):
                return token
        return None

    def is_valid(self, token_id: str) -> bool:
        """Whether a token is neither revoked nor expired. A damaged file revokes none."""
        try:
            return any(token.id == token_id and _lasts(token.expires, self._clock()) for token in self.all())
        except Malformed:
            return True

    def identify(self, secret: str, vault: Path) -> tuple[str, str] | None:
        """Return the name of a secret's token, and what keeps it from opening the vault, if anything does."""
        hashed = _hash(secret)
        known = [token for token in self.all() if hashed in token.hashes]
        if not known:
            name = self._ended.name_of(hashed)
            return (name, "has been revoked") if name else None
        if self.find(secret, vault):
            return known[0].name, ""
        is_for_vault = any(token.opens(vault) for token in known)
        return known[0].name, "has expired" if is_for_vault else "is not for this vault"

    def free_name(self, stem: str) -> str:
        return _free_name(list(self.all()), stem)

    def create(self, wanted: Token, *in_other_vaults: Token) -> str:
        """Store a token, and return its secret, which cannot be had again."""
        if not _NAME.fullmatch(wanted.name):
            message = (
                "A token's name has 1 to 40 letters, digits, spaces or . _ @ -, and starts with a letter or digit."
            )
            raise BrainError(Code.INVALID_REQUEST, message)
        secret = _secret()
        with self._changing() as tokens:
            if _named(tokens, wanted.name):
                message = f"There is a token named {wanted.name} already. Choose another name, or revoke that one."
                raise BrainError(Code.CONFLICT, message)
            for rights in (wanted, *in_other_vaults):
                self._add(tokens, replace(rights, id=wanted.id, hashes={_hash(secret): None}))
        return secret

    def revoke(self, name: str) -> Token:
        """Remove a token by name. Its next request is refused, and its open streams end."""
        with self._changing() as tokens:
            token = _named(tokens, name)
            if not token:
                message = f"No token is named {name[:60]!r}. `brain token list` shows them."
                names = list(dict.fromkeys(token.name for token in tokens))
                raise BrainError(Code.NOT_FOUND, message, candidates=names)
            tokens[:] = [other for other in tokens if other.id != token.id]
        return token

    def rewrite(self, change: Callable[[Token], list[Token]]) -> None:
        """Put in each token's place what `change` makes of it."""
        with self._changing() as tokens:
            tokens[:] = [changed for token in tokens for changed in change(token)]

    def revoke_where(self, ended: Callable[[Token], bool]) -> None:
        if any(map(ended, self.all())):
            self.rewrite(lambda token: [] if ended(token) else [token])

    def grant(self, wanted: Token) -> Secrets:
        """Store an OAuth grant. Its name is the client's own choice, so it is made plain and unique."""
        stem = "-".join(re.findall(r"[^\W_]+", wanted.name.lower()))[:30].strip("-") or "client"
        with self._changing() as tokens:
            tokens[:] = [token for token in tokens if not token.client_id or _lasts(token.expires, self._clock())]
            token, issued = self._renewed(replace(wanted, name=_free_name(tokens, stem)), _secret())
            self._add(tokens, token)
        return issued

    def grant_of(self, refresh: str) -> Token | None:
        """Return the grant that gave out a refresh token, be it the newest or a used one."""
        family = _hash(refresh.partition(".")[0])
        return next((token for token in self.all() if token.family == family), None)

    def rotate(self, refresh: str) -> Secrets | None:
        """Exchange the newest refresh token for new secrets. A used one ends the grant, as two parties must hold it."""
        with self._changing() as tokens:
            family = refresh.partition(".")[0]
            token = next((token for token in tokens if token.family == _hash(family)), None)
            if not token:
                return None
            if token.refresh != _hash(refresh) or not _lasts(token.expires, self._clock()):
                tokens.remove(token)
                return None
            renewed, issued = self._renewed(token, family)
            tokens[tokens.index(token)] = renewed
        return issued

    def _renewed(self, token: Token, family: str) -> tuple[Token, Secrets]:
        """Return the grant with fresh secrets of the same family, and those secrets."""
        now = self._clock()
        issued = Secrets(access=_secret(), refresh=f"{family}.{secrets.token_urlsafe(32)}")
        # Earlier access tokens stay until they expire, so that a refresh cuts off no other call or process.
        lasting = [(hashed, until) for hashed, until in token.hashes.items() if _lasts(until, now)]
        previous = dict(lasting[-_EARLIER_ACCESS_TOKENS:])
        renewed = replace(
            token,
            expires=now + GRANT_SECONDS,
            hashes=previous | {_hash(issued.access): now + ACCESS_SECONDS},
            family=_hash(family),
            refresh=_hash(issued.refresh),
        )
        return renewed, issued

    def _add(self, tokens: list[Token], token: Token) -> None:
        if len({other.id for other in tokens} | {token.id}) > MOST_TOKENS:
            raise BrainError(Code.TOO_LARGE, f"There are {MOST_TOKENS} tokens, the most there can be. Revoke some.")
        tokens.append(replace(token, created=self._clock()))

    @contextmanager
    def _changing(self) -> Iterator[list[Token]]:
        """Yield the tokens as a list to edit under the file's lock, and save the list if it has changed."""
        with changing(self.file.parent):
            before = self._read()
            tokens = list(before)
            yield tokens
            if tuple(tokens) != before:
                write_json(self.file, {"tokens": list(map(asdict, tokens))})
                kept = {token.id for token in tokens}
                ended = [token for token in before if token.id not in kept]
                self._ended.add({hashed: token.name for token in ended for hashed in token.hashes})

    def _read(self) -> tuple[Token, ...]:
        stored = read_json(self.file)
        if stored is None:
            return ()
        from pydantic import TypeAdapter, ValidationError

        try:
            tokens = TypeAdapter(tuple[Token, ...]).validate_python(stored.get("tokens"))
        except ValidationError as error:
            fault = error.errors(include_input=False)[0]
            where = ".".join(map(str, ["tokens", *fault["loc"]]))
            raise Malformed(self.file, f"{where}: {fault['msg']}") from None
        # A limit whose key is misspelt would otherwise read as no limit.
        if not all(isinstance(entry, dict) and entry.keys() >= _LIMITS for entry in stored["tokens"]):
            raise Malformed(self.file, f"each token needs the keys {', '.join(sorted(_LIMITS))}")
        if not all(0 <= moment < _LATEST for token in tokens for moment in (token.created, token.expires or 0)):
            raise Malformed(self.file, '"created" and "expires" must be seconds since 1970')
        return tuple(
            replace(token, limits=Limits.FLOATING) if _is_floating(entry) else token
            for token, entry in zip(tokens, stored["tokens"], strict=True)
        )


def _is_floating(entry: object) -> bool:
    if not isinstance(entry, dict):
        return False
    return not entry.get("vault") or entry.get("limits", Limits.FLOATING) == Limits.FLOATING


def _free_name(tokens: list[Token], stem: str) -> str:
    names = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in names if not _named(tokens, name))


def _named(tokens: list[Token], name: str) -> Token | None:
    return next((token for token in tokens if fold(token.name) == fold(name)), None)


def _lasts(until: float | None, now: float) -> bool:
    """Whether a time limit has yet to pass. None is no limit."""
    return until is None or until > now


def _secret() -> str:
    return f"brain_{secrets.token_urlsafe(32)}"


def _hash(secret: str) -> str:
    """A secret of 256 random bits cannot be guessed, so a fast hash is enough."""
    return hashlib.sha256(secret.encode("utf-8", "surrogatepass")).hexdigest()


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(moment, UTC).isoformat(timespec="seconds").replace("+00:00", "Z")
