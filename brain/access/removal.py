"""Takes a vault's entry out of the access file."""

from __future__ import annotations

from pathlib import Path

from brain.access.grants import read_access
from brain.access.moved_vaults import file_with_entries
from brain.base.places import Places, path_checksum, real_path
from brain.base.storage import changing, key_for, read_json, write_json

_OF_THE_DEFAULT = ("notesDir", "mode", "allowedContexts", "documents")


def remove_entry(places: Places, vault: Path) -> None:
    """Remove the entry, and leave a marker that keeps the vault off. Raises Malformed.

    With no entry and no marker, a client that still names the vault would get it without the entry's limits.
    """

    def is_another(name: str) -> bool:
        return vault not in (real_path(name), real_path(name.strip()))

    with changing(places.config):
        access = read_access(places)
        if vault not in access.vaults:
            return
        file = file_with_entries(places)
        stored = read_json(file) or {}
        if access.default == vault:
            for name in _OF_THE_DEFAULT:
                # A key may be there in several spellings.
                while (key := key_for(stored, name)) in stored:
                    del stored[key]
        vaults = key_for(stored, "vaults")
        stored[vaults] = {name: entry for name, entry in (stored.get(vaults) or {}).items() if is_another(name)}
        if access.only is not None:
            stored[key_for(stored, "onlyVaults")] = [str(path) for path in access.only if path != vault]
        stored[key_for(stored, "forgotten")] = sorted(access.forgotten | {path_checksum(vault)})
        write_json(file, stored)
        read_access(places)  # This renews the file's copy.
