"""Lists and removes what brain holds of each vault. Nothing here opens a vault's own files."""

from __future__ import annotations

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from brain.access.grants import last_known_access, read_access
from brain.access.moved_vaults import follow_move, remembered_vaults
from brain.access.removal import remove_entry
from brain.access.tokens import Tokens
from brain.base.address import address_file, claim, lock_file
from brain.base.errors import BrainError, Code, io_error
from brain.base.places import VAULT_FOLDER, Places, real_path
from brain.client.link import Link

_LEAVING_SECONDS = 30


@dataclass(frozen=True, slots=True)
class Held:
    """What brain holds of one vault."""

    name: str
    """The name of its folders under index/ and data/."""
    vault: Path | None
    """Its path, or None if no record of that is left."""
    is_set_up: bool
    index_bytes: int
    history_bytes: int
    """The size of its data folder, which also has its exports and the descriptions of its attachments."""


@dataclass(frozen=True, slots=True)
class Forgotten:
    held: Held
    """What there was before."""
    tokens: list[str] = field(default_factory=list)
    """The names of the tokens that opened it."""
    was_default: bool = False


def held_vaults(places: Places) -> list[Held]:
    """Return every vault that has an entry, an index or data, the largest first."""
    set_up = last_known_access(places).vaults
    paths = {places.data_of(vault).name: vault for vault in (*remembered_vaults(places), *set_up)}
    # BRAIN_HOME may be a folder whose data/ also has the user's own files.
    found = (folder for root in (places.data, places.index) for folder in root.glob("*/"))
    folders = {folder.name for folder in found if VAULT_FOLDER.fullmatch(folder.name) and folder.is_dir()}
    held = [
        Held(name, paths.get(name), paths.get(name) in set_up, _size(places.index / name), _size(places.data / name))
        for name in sorted(folders | paths.keys())
    ]
    return sorted(held, key=lambda each: each.index_bytes + each.history_bytes, reverse=True)


def find_held(places: Places, typed: str) -> Held:
    """Return what is held of the vault with this path or, if its path is not known, with this name."""
    if not typed.strip():
        raise BrainError(Code.INVALID_REQUEST, "The vault's path is empty. `brain forget` lists the vaults.")
    vault = real_path(typed)
    follow_move(places, vault)
    vault = read_access(places).listed_as(vault) or vault
    everything = held_vaults(places)
    for held in everything:
        if held.name == places.data_of(vault).name:
            return replace(held, vault=vault)
        if held.name == typed:
            return held
    known = [str(held.vault or held.name) for held in everything]
    message = f"brain holds nothing of {vault}. Give the path as `brain forget` lists it."
    raise BrainError(Code.NOT_FOUND, message, candidates=known)


def forget(places: Places, held: Held, *, history: bool) -> Forgotten:
    """Remove a vault's entry, its tokens' rights and its index, and with `history` its data. Raises BrainError."""
    forgotten = Forgotten(held)
    if held.vault:
        was_default = read_access(places).default == held.vault
        # Access ends first, so that no agent gets more while the rest goes.
        forgotten = Forgotten(held, _revoke_tokens(places, held.vault), was_default)
        remove_entry(places, held.vault)
        Link(held.vault, places).stop()
    try:
        _remove_folders(places.index / held.name, places.data / held.name, history=history)
    except OSError as error:
        raise io_error(error, f"remove {error.filename or 'the index'}") from error
    return forgotten


def _revoke_tokens(places: Places, vault: Path) -> list[str]:
    """A token that also opens other vaults keeps those."""
    tokens = Tokens(places.config)
    names = [token.name for token in tokens.all() if token.opens(vault)]
    tokens.revoke_where(lambda token: token.opens(vault))
    return names


def _remove_folders(index: Path, data: Path, *, history: bool) -> None:
    address_file(data).unlink(missing_ok=True)  # This makes an engine leave that a client has just started again.
    with claim(data, _LEAVING_SECONDS):
        _remove(index)
        kept = [item for item in data.iterdir() if item != lock_file(data)]
        if history:
            for item in kept:
                _remove(item)
    if history or not kept:
        # Windows removes no file that is locked.
        lock_file(data).unlink(missing_ok=True)
        _remove(data)


def _remove(path: Path) -> None:
    """Remove a file or a folder. A symlink is never followed, as it could lead to notes."""
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):  # A running engine replaces files.
                total += os.lstat(os.path.join(parent, name)).st_size
    return total
