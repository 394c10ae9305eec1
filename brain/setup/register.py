"""Add the server to a client's own configuration file, and keep everything else in it."""

from __future__ import annotations

import json
import os
import re
import stat
import tomllib
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from itertools import count
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from brain.access.grants import Access, Mode, read_access
from brain.access.moved_vaults import former_paths
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import NoHome, Places, real_path
from brain.base.syntax import json_fault, toml_fault
from brain.setup.clients import Client
from brain.setup.entries import OwnEntry, own_entries, variables_of
from brain.setup.launch import HOME_VARIABLES, Launch, launch
from indexer.base.files import flush_folder, private_folder, retry_while_in_use, stage, write_atomically
from indexer.notes.decode import decode

_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Registered:
    """The outcome of adding the server to a client's file."""

    client: Client
    file: Path
    name: str
    changed: bool
    backup: Path | None = None


class _Unusable(Exception):
    """The client's file cannot be edited safely. The message gives the cause."""


def register(client: Client, vault: Path, *, every: bool = False, mode: Mode | None = None) -> Registered:
    """Add or update the vault's entry. A second run changes nothing. A file that cannot be parsed is left as it is."""
    file = client.config_file()
    server = launch(vault, every=every, mode=mode)
    try:
        for _ in range(_ATTEMPTS):
            if done := _update(file, client, server):
                return done
    except (_Unusable, UnicodeError, RecursionError) as error:
        cause = error if isinstance(error, _Unusable) else "it cannot be saved again without loss"
        fix = "Correct it and run this again, or add the server by hand"
        raise BrainError(Code.IO_ERROR, f"{file} was left as it is: {cause}. {fix}.") from error
    except OSError as error:
        raise io_error(error, f"update {file}") from error
    message = f"{file} was left as it is: another program keeps saving it. Quit {client.label} and run this again."
    raise BrainError(Code.CONFLICT, message)


def registered(client: Client, vault: Path) -> Json | None:
    """Return the client's first entry that serves this vault, as it is stored. Raises Malformed for the access file."""
    return next((entry.stored for entry in entries_for(client, vault, read_access(Places.find()))), None)


def entries_for(client: Client, vault: Path, access: Access) -> list[OwnEntry]:
    """Return the client's entries that serve this vault. A file that cannot be read has none."""
    with suppress(OSError, ValueError, RecursionError, KeyError, TypeError, AttributeError, NoHome):
        text = decode(client.config_file().read_bytes())[0]
        servers = tomllib.loads(text)["mcp_servers"] if client is Client.CODEX else json.loads(text)["mcpServers"]
        return [entry for entry in own_entries(servers) if entry.serves(vault, access)]
    return []


def client_mode(client: Client, vault: Path, access: Access) -> Mode | None:
    """Return the most that the client may do in the vault, through any entry. None if it starts none."""
    modes = [entry.mode_in(vault, access) for entry in entries_for(client, vault, access) if not entry.disabled]
    return max(modes, key=list(Mode).index, default=None)


def _update(file: Path, client: Client, server: Launch) -> Registered | None:
    """Read, edit and save the file. None if another program saved it meanwhile: then nothing is changed."""
    # Dotfile managers keep these files as symlinks, which a rename would replace.
    target = real_path(file)
    old = _bytes_of(target)
    text, encoding = decode(old or b"")
    if encoding.lossy:
        raise _Unusable("some of its bytes are not text")
    edit = _edit_toml if client is Client.CODEX else _edit_json
    name, edited = edit(text, client, server)
    if edited is None:
        return Registered(client, file, name, changed=False)
    if old is not None and not os.access(target, os.W_OK):
        raise _Unusable("it is read-only")
    if "\r\n" in text:
        edited = re.sub(r"\r?\n", "\r\n", edited)
    private_folder(target.parent)
    permissions = 0o600 if old is None else stat.S_IMODE(target.stat().st_mode)
    staged = stage(target, encoding.encode(edited), permissions)
    try:
        backup = None if old is None else _back_up(file, old)
        # All that is slow has been done, so the rename follows this check at once.
        if _bytes_of(target) != old:
            if backup:
                backup.unlink()
            return None
        retry_while_in_use(os.replace, staged, target)
    finally:
        staged.unlink(missing_ok=True)
    flush_folder(target.parent)
    return Registered(client, file, name, changed=True, backup=backup)


def _bytes_of(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except FileNotFoundError:
        return None


def _back_up(file: Path, data: bytes) -> Path:
    stem = f"{file.name}.before-brain-{datetime.now():%Y%m%d-%H%M%S}"
    paths = map(file.with_name, _numbered(stem))
    backup = next(path for path in paths if not path.exists())
    write_atomically(backup, data)
    return backup


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _edit_json(text: str, client: Client, server: Launch) -> tuple[str, str | None]:
    """Return the name of the vault's entry, and the new text of a JSON file.

    The text is None if nothing has to change.
    """
    try:
        config = json.loads(text if text.strip() else "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise _Unusable(json_fault(error)) from error
    except ValueError as error:
        raise _Unusable("it holds a number that is too long") from error
    name, changes = _plan(config, "mcpServers", client, server)
    if not changes:
        return name, None
    config.setdefault("mcpServers", {}).update(changes)
    indent = re.search(r"\n([ \t]+)\S", text)
    edited = json.dumps(config, indent=indent[1] if indent else 2, ensure_ascii=False)
    # Half of an emoji, as a cut-off prompt in the file's history may hold, can only be written as an escape.
    return name, edited.encode("utf-8", "backslashreplace").decode() + "\n"


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    found = dict(pairs)
    if len(found) < len(pairs):
        raise _Unusable("a key is given twice, and saving would lose one of its values")
    return found


def _edit_toml(text: str, client: Client, server: Launch) -> tuple[str, str | None]:
    """Return the name of the vault's entry, and the new text of a TOML file.

    The text is None if nothing has to change.
    """
    try:
        config = tomllib.loads(text)
        name, changes = _plan(config, "mcp_servers", client, server)
        if not changes:
            return name, None
        document = tomlkit.parse(text)
        addition = {"mcp_servers": changes}
        _assign(document, addition, config)
    except tomllib.TOMLDecodeError as error:
        raise _Unusable(toml_fault(error, text)) from error
    except TOMLKitError as error:
        raise _Unusable(f"it is not valid TOML: {error}") from error
    config.setdefault("mcp_servers", {}).update(changes)
    # Among dotted keys, tomlkit puts a new table where it captures the keys below. The end of the file is safe there.
    for edited in (tomlkit.dumps(document), f"{text}\n{tomlkit.dumps(addition)}"):
        with suppress(tomllib.TOMLDecodeError):
            if tomllib.loads(edited) == config:
                return name, edited
    raise _Unusable("its layout cannot be edited without changing other settings")


def _assign(table: Any, wanted: Json, present: Json) -> None:
    """Set only the values that differ, so that the comments around the others stay."""
    for key, value in wanted.items():
        if isinstance(value, dict) and isinstance(present.get(key), dict):
            _assign(table[key], value, present[key])
        elif present.get(key) != value:
            table[key] = value


def _plan(config: object, key: str, client: Client, server: Launch) -> tuple[str, Json]:
    """Return the name of the vault's entry, and the entries that are new or have to change, by name."""
    if not isinstance(config, dict):
        raise _Unusable("it must hold one JSON object, in braces")
    servers = config.get(key, {})
    if not isinstance(servers, dict):
        raise _Unusable(f"its {key} must map names to servers")
    access = read_access(Places.find())
    own = _after_a_move(own_entries(servers), server.vault, access)
    if server.every:
        own = _with_one_for_all(own, access)
    wanted = [_with_mode(entry, server, access) for entry in own if entry.serves(server.vault, access)]
    if server.every:
        wanted.sort(key=lambda entry: entry.every, reverse=True)
    if not wanted or (server.every and not wanted[0].every):
        name = next(name for name in _numbered(server.name) if name not in servers)
        changes = {name: client.entry(server)}
    else:
        name = wanted[0].name
        changes = {}
    changes |= {entry.name: _refreshed(entry, client, server) for entry in wanted}
    return name, {changed: entry for changed, entry in changes.items() if entry != servers.get(changed)}


def _after_a_move(own: list[OwnEntry], vault: Path, access: Access) -> list[OwnEntry]:
    """Return the entries, with the vault's path in place of any that it has left.

    A new entry would lack their limits.
    """
    former = map(Path, former_paths(Places.find(), vault))
    left = {path for path in former if not os.path.exists(path) and access.entry(path) is None}

    def present(path: Path) -> Path:
        return vault if path in left else path

    return [replace(entry, vaults=tuple(map(present, entry.vaults))) for entry in own]


def _with_one_for_all(own: list[OwnEntry], access: Access) -> list[OwnEntry]:
    """Return the entries, with one widened to serve all vaults unless one does already.

    The first that fits is taken.
    """
    # An entry for a vault that is not set up stays, as --all-vaults would leave that one out.
    fitting = [entry for entry in own if all(map(access.entry, entry.vaults))]
    if not fitting or any(entry.every for entry in own):
        return own
    joined = replace(fitting[0], vaults=(), every=True)
    # Through the joined entry, the client must not get more in a vault than that vault's own entry gave it.
    if modes := [entry.mode for entry in fitting if entry.mode]:
        narrowest = min(modes, key=list(Mode).index)
        joined = replace(joined, options=joined.options | {"--mode": narrowest.value})
    return [joined if entry is fitting[0] else entry for entry in own]


def _with_mode(entry: OwnEntry, server: Launch, access: Access) -> OwnEntry:
    """Return the entry with the mode that was asked for, unless that would reach into a vault that was not named."""
    if server.mode is None:
        return entry
    changed = replace(entry, options=entry.options | {"--mode": server.mode.value})
    others = [vault for vault in entry.served(access) if access.listed_as(vault) != access.listed_as(server.vault)]
    if not others or (server.every and entry.every):
        return changed
    # A raised mode would take effect in the others as soon as theirs is raised.
    raises = entry.mode is not None and not entry.mode.covers(server.mode)
    narrows_others = any(changed.mode_in(vault, access) != entry.mode_in(vault, access) for vault in others)
    return entry if raises or narrows_others else changed


def _refreshed(entry: OwnEntry, client: Client, server: Launch) -> Json:
    """Return the entry with this installation's command and folders.

    What its user set, such as a model, still holds.
    """
    if not entry.every and not entry.vaults:
        entry = replace(entry, vaults=(server.vault,))
    fresh = client.entry(server)
    merged = entry.stored | fresh | {"args": [*server.program[1:], "mcp", *entry.arguments()]}
    if "env" in fresh:
        homes = {name: value for name, value in fresh["env"].items() if name in HOME_VARIABLES}
        merged["env"] = fresh["env"] | variables_of(entry.stored) | homes
    names = entry.stored.get("env_vars")
    if isinstance(names, list):
        merged["env_vars"] = names + [name for name in fresh.get("env_vars", ()) if name not in names]
    return merged
