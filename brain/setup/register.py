"""Add the server to a client's own configuration file, and keep everything else in it."""

from __future__ import annotations

import json
import os
import re
import stat
import tomllib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import count
from pathlib import Path, PureWindowsPath
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from brain.access.grants import read_access
from brain.base.errors import BrainError, Code, Json, io_error
from brain.base.places import Places, real_path
from brain.base.syntax import json_fault, toml_fault
from brain.setup.clients import Client
from brain.setup.launch import NAME, Launch, launch
from indexer.base.files import private_folder, write_atomically
from indexer.notes.decode import decode

_VAULT_OPTIONS = ("--vault", "--vault-dir", "--notes-dir")
_ALL = "--all-vaults"


@dataclass(frozen=True, slots=True)
class Registered:
    client: Client
    file: Path
    name: str
    changed: bool
    backup: Path | None = None


class _Unusable(Exception):
    pass


def register(client: Client, vault: Path, *, every: bool = False) -> Registered:
    """A second run changes nothing. A file that cannot be parsed is left as it is."""
    file, server = client.config_file(), launch(vault, every=every)
    # Dotfile managers keep these files as symlinks, which a rename would replace.
    target = real_path(file)
    try:
        old = target.read_bytes() if target.exists() else None
        text, encoding = decode(old or b"")
        if encoding.lossy:
            raise _Unusable("some of its bytes are not text")
        name, edited = (_edit_toml if client is Client.CODEX else _edit_json)(text, client, server)
        if edited is None:
            return Registered(client, file, name, changed=False)
        if old is not None and not os.access(target, os.W_OK):
            raise _Unusable("it is read-only")
        if "\r\n" in text:
            edited = re.sub(r"\r?\n", "\r\n", edited)
        new = encoding.encode(edited)
        private_folder(target.parent)
        backup = None if old is None else _back_up(file, old)
        write_atomically(target, new, 0o600 if old is None else stat.S_IMODE(target.stat().st_mode))
    except (_Unusable, UnicodeError, RecursionError) as error:
        cause = error if isinstance(error, _Unusable) else "it cannot be saved again without loss"
        fix = "Correct it and run this again, or add the server by hand"
        raise BrainError(Code.IO_ERROR, f"{file} was left as it is: {cause}. {fix}.") from error
    except OSError as error:
        raise io_error(error, f"update {file}") from error
    return Registered(client, file, name, changed=True, backup=backup)


def registered(client: Client, vault: Path) -> Json | None:
    """The client's entry for this vault, if its file can be read and has one."""
    server = launch(vault)
    with suppress(OSError, ValueError, RecursionError, KeyError, TypeError, AttributeError):
        text = decode(client.config_file().read_bytes())[0]
        servers = tomllib.loads(text)["mcp_servers"] if client is Client.CODEX else json.loads(text)["mcpServers"]
        return next((entry for entry in servers.values() if _own_arguments(entry, server) is not None), None)
    return None


def _back_up(file: Path, data: bytes) -> Path:
    stem = f"{file.name}.before-brain-{datetime.now():%Y%m%d-%H%M%S}"
    backup = next(path for name in _numbered(stem) if not (path := file.with_name(name)).exists())
    write_atomically(backup, data)
    return backup


def _numbered(name: str) -> Iterator[str]:
    yield name
    yield from (f"{name}-{number}" for number in count(2))


def _edit_json(text: str, client: Client, server: Launch) -> tuple[str, str | None]:
    try:
        config = json.loads((text.strip() and text) or "{}", object_pairs_hook=_unique)
    except json.JSONDecodeError as error:
        raise _Unusable(json_fault(error)) from error
    except ValueError as error:
        raise _Unusable("it holds a number that is too long") from error
    name, entry = _plan(config, "mcpServers", client, server)
    if entry is None:
        return name, None
    config.setdefault("mcpServers", {})[name] = entry
    indent = re.search(r"\n([ \t]+)\S", text)
    edited = json.dumps(config, indent=indent[1] if indent else 2, ensure_ascii=False)
    # Half of an emoji, as a cut-off prompt in the file's history may hold, can only be written as an escape.
    return name, edited.encode("utf-8", "backslashreplace").decode() + "\n"


def _unique(pairs: list[tuple[str, Any]]) -> Json:
    if len(found := dict(pairs)) < len(pairs):
        raise _Unusable("a key is given twice, and saving would lose one of its values")
    return found


def _edit_toml(text: str, client: Client, server: Launch) -> tuple[str, str | None]:
    try:
        config = tomllib.loads(text)
        name, entry = _plan(config, "mcp_servers", client, server)
        if entry is None:
            return name, None
        document, addition = tomlkit.parse(text), {"mcp_servers": {name: entry}}
        _assign(document, addition, config)
    except tomllib.TOMLDecodeError as error:
        raise _Unusable(toml_fault(error, text)) from error
    except TOMLKitError as error:
        raise _Unusable(f"it is not valid TOML: {error}") from error
    config.setdefault("mcp_servers", {})[name] = entry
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


def _plan(config: object, key: str, client: Client, server: Launch) -> tuple[str, Json | None]:
    """The name to use, and the entry to store under it, or None if that is already there."""
    if not isinstance(config, dict):
        raise _Unusable("it must hold one JSON object, in braces")
    if not isinstance(servers := config.get(key, {}), dict):
        raise _Unusable(f"its {key} must map names to servers")
    fresh = client.entry(server)
    # One that serves all vaults already goes ahead of those that would have to change.
    for name, entry in sorted(servers.items(), key=lambda named: server.every and _ALL not in str(named[1])):
        if (arguments := _own_arguments(entry, server)) is not None:
            # What the user added, such as `--mode read` or a timeout, still holds.
            env = entry["env"] if isinstance(entry.get("env"), dict) else {}
            merged = entry | fresh | {"args": [*server.program[1:], "mcp", *arguments]}
            merged |= {"env": env | fresh["env"]} if "env" in fresh else {}
            if isinstance(names := entry.get("env_vars"), list):
                merged["env_vars"] = names + [name for name in fresh.get("env_vars", ()) if name not in names]
            return name, None if merged == entry else merged
    return next(name for name in _numbered(server.name) if name not in servers), fresh


def _own_arguments(entry: object, server: Launch) -> list[str] | None:
    """If this entry starts brain on this vault, what should follow `mcp` in it."""
    if not isinstance(entry, Mapping) or not isinstance(args := entry.get("args", []), list):
        return None
    words = [PureWindowsPath(str(entry.get("command"))).stem, *map(str, args)]
    if words[1:3] == ["-m", NAME]:
        words = words[2:]
    if words[:2] != [NAME, "mcp"] and words[0] != f"{NAME}-mcp":
        return None
    env = entry.get("env")
    vaults, options, rest = list[str](), list[str](), iter(words[2 if words[0] == NAME else 1 :])
    for word in rest:
        option, equals, value = word.partition("=")
        if option in _VAULT_OPTIONS:
            vaults.append(value if equals else next(rest, ""))
        else:
            options.append(word)
    if _ALL in options:
        return options
    vaults = list(filter(None, vaults or [str(env.get("BRAIN_VAULT") or "") if isinstance(env, Mapping) else ""]))
    paths = [real_path(vault) for vault in vaults if "\0" not in vault]
    if server.every:
        # An entry for a vault that is not set up stays, as --all-vaults would leave that one out.
        is_ours = all(map(read_access(Places.find()).entry, paths)) and len(paths) == len(vaults)
        return [_ALL, *options] if is_ours else None
    if not (server.vault in paths if vaults else server.name == NAME):
        return None
    return [*(word for path in paths or [server.vault] for word in ("--vault", str(path))), *options]
