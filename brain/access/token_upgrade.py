"""Migrates the tokens of 1.x, whose rights followed the access file. Each keeps what it can do, and gains no more."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from brain.access.grants import Access, Allowance, Mode, read_access, same_folder
from brain.access.moved_vaults import remembered_vaults
from brain.access.tokens import Limits, Token, Tokens
from brain.base.errors import BrainError
from brain.base.places import Places


def upgrade_tokens(places: Places) -> None:
    """Migrate the tokens ahead of any command, as a command may add a vault or raise a mode.

    A damaged file is passed over here, and reported by whatever needs it.
    """
    tokens = Tokens(places.config)
    with suppress(BrainError):
        if tokens.has_floating():
            _fix_floating(tokens, places, None)


def upgrade_for_server(tokens: Tokens, places: Places, vault: Path, mode: Mode | None) -> None:
    """Fix the limits of every token that opens the vault. `mode` is the server's `--mode`. Raises BrainError."""

    def is_awaiting(token: Token) -> bool:
        return token.limits is Limits.AWAITING_SERVER and token.opens(vault)

    def fixed(token: Token) -> list[Token]:
        return [_within(token, Allowance(mode or Mode.READ)) if is_awaiting(token) else token]

    if any(token.limits is Limits.FLOATING for token in tokens.all()):
        _fix_floating(tokens, places, vault)
    if any(map(is_awaiting, tokens.all())):
        tokens.rewrite(fixed)


def _fix_floating(tokens: Tokens, places: Places, served: Path | None) -> None:
    """Replace each token of 1.x with one for each vault that it opened."""
    access = read_access(places)
    vaults = _known_vaults(places, access, served)

    def for_each_vault(token: Token) -> list[Token]:
        if token.limits is not Limits.FLOATING:
            return [token]
        opened = [Path(token.vault)] if token.vault else vaults
        # A token that was made before any vault was used waits for the first.
        return [_for_vault(token, vault, access) for vault in opened] or [token]

    tokens.rewrite(for_each_vault)


def _for_vault(token: Token, vault: Path, access: Access) -> Token:
    token = replace(token, vault=str(vault))
    entry = access.entry(vault)
    return _within(token, entry) if entry else replace(token, limits=Limits.AWAITING_SERVER)


def _within(token: Token, allowance: Allowance) -> Token:
    both = allowance.within(token.ceiling)
    return replace(token, mode=both.mode, contexts=both.contexts, limits=Limits.FIXED)


def _known_vaults(places: Places, access: Access, served: Path | None) -> list[Path]:
    """Return the vaults that are set up, the default first, and those that were used without that."""
    vaults = sorted(access.vaults, key=lambda vault: vault != access.default)
    others = remembered_vaults(places)
    if served:
        others.insert(0, served)
    for other in others:
        if not any(other == vault or same_folder(other, vault) for vault in vaults):
            vaults.append(other)
    return vaults
