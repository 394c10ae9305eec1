"""The access file, and what it leaves of a connection's wishes."""

from __future__ import annotations

import os
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Self

from brain.access.folders import rule_key
from brain.access.misspelt_keys import restriction
from brain.access.moved_vaults import follow_move
from brain.base.errors import BrainError, Code, Fixable, Json
from brain.base.places import Places, real_path
from brain.base.storage import Malformed, changing, key_for, read_json, setting, write_json


class _Level(StrEnum):
    def covers(self, other: Self) -> bool:
        levels = list(type(self))
        return levels.index(self) >= levels.index(other)


class Mode(_Level):
    READ = "read"
    ADD = "add"
    WRITE = "write"


class Pack(_Level):
    STANDARD = "standard"
    OPERATIONS = "operations"
    ADMIN = "admin"


class ToolSet(StrEnum):
    NOTES = "notes"
    PAGES = "pages"
    RESEARCH = "research"


@dataclass(frozen=True, slots=True)
class Grant:
    """What a connection asks for. The access file may allow less."""

    mode: Mode | None = None
    pack: Pack | None = None
    tools: ToolSet = ToolSet.NOTES
    named: bool = True
    """The vault was named by an option or BRAIN_VAULT, not taken from the access file."""
    owner: bool = False
    """The owner is bound by neither the access file nor folder permissions."""
    ceiling: Allowance | None = None
    """A token's own limits. Unlike `mode`, they never give more, not even in a vault with no entry."""

    @classmethod
    def from_json(cls, sent: Json) -> Grant:
        mode, pack = sent["mode"] and Mode(sent["mode"]), sent["pack"] and Pack(sent["pack"])
        if ceiling := sent.get("ceiling"):
            contexts = ceiling["contexts"]
            ceiling = Allowance(Mode(ceiling["mode"]), None if contexts is None else tuple(contexts))
        return cls(mode, pack, ToolSet(sent["tools"]), sent["named"], sent["owner"], ceiling)


OWNER = Grant(owner=True)


@dataclass(frozen=True, slots=True)
class Allowance:
    """A vault's entry in the access file."""

    mode: Mode = Mode.READ
    contexts: tuple[str, ...] | None = None
    """None is all."""
    mode_is_invalid: bool = field(default=False, compare=False)

    def reaches(self, folder: str) -> bool:
        """Whether the folder is in an allowed context. The root is in none."""
        context = rule_key(folder.partition("/")[0])
        return self.contexts is None or (context != "" and context in map(rule_key, self.contexts))

    def within(self, ceiling: Allowance | None) -> Allowance:
        """What both allow."""
        if ceiling is None:
            return self
        contexts = ceiling.contexts if self.contexts is None else self.contexts
        if self.contexts is not None and ceiling.contexts is not None:
            contexts = tuple(name for name in self.contexts if rule_key(name) in map(rule_key, ceiling.contexts))
        return Allowance(ceiling.mode if self.mode.covers(ceiling.mode) else self.mode, contexts)


INVALID_MODE = "Its mode in the access file is none of read, add and write, so it counts as read."


@dataclass(frozen=True, slots=True)
class Access:
    """With no file, access is on and no vault has an entry."""

    exists: bool = False
    enabled: bool = True
    default: Path | None = None
    vaults: dict[Path, Allowance] = field(default_factory=dict)

    def entry(self, vault: Path) -> Allowance | None:
        if vault in self.vaults:
            return self.vaults[vault]
        # Where the file system ignores case, one folder has many spellings.
        return next((entry for path, entry in self.vaults.items() if same_folder(path, vault)), None)

    def allow(self, vault: Path, grant: Grant) -> Allowance:
        """What a connection gets. Raises permission_denied if that is nothing."""
        if not self.enabled:
            raise BrainError(Code.PERMISSION_DENIED, "Agent access is off. The owner can run `brain access on`.")
        if (entry := self.entry(vault)) is None:
            if not grant.named:
                message = "This vault is no longer in the access file. The owner can run `brain setup VAULT`."
                raise BrainError(Code.PERMISSION_DENIED, message)
            entry = Allowance(grant.mode or Mode.READ)
        return entry.within(Allowance(grant.mode) if grant.mode else None).within(grant.ceiling)


def read_access(places: Places) -> Access:
    """Raises Malformed."""
    path = places.access_file
    if (stored := read_json(path)) is None:
        return Access()
    others, default = setting(path, stored, "vaults"), setting(path, stored, "notesDir")
    if not isinstance(others, dict | None) or not all(isinstance(entry, dict) for entry in (others or {}).values()):
        raise Malformed(path, '"vaults" must map each path to an object with its mode and allowedContexts')
    vaults = {_vault(path, name): _allowance(path, entry) for name, entry in (others or {}).items()}
    allowance, home = _allowance(path, stored), None if default in (None, "") else _vault(path, default)
    return Access(True, setting(path, stored, "enabled") is True, home, vaults | ({home: allowance} if home else {}))


def as_refusal(error: Malformed) -> BrainError:
    return BrainError(Code.PERMISSION_DENIED, f"Agent access is off, as {error.message}")


def check_access(places: Places, vault: Path, grant: Grant) -> Allowance:
    """Raises permission_denied if agents may not use the vault now."""
    try:
        return read_access(places).allow(vault, grant)
    except Malformed as error:
        raise as_refusal(error) from error


def _vault(path: Path, name: object) -> Path:
    if not isinstance(name, str) or "\x00" in name or not os.path.isabs(os.path.expanduser(name.strip())):
        raise Malformed(path, "a vault's path must be absolute")
    return real_path(name if os.path.isdir(name) else name.strip())


def _allowance(path: Path, entry: Json) -> Allowance:
    stated, contexts = str(setting(path, entry, "mode") or "read"), restriction(path, entry, "allowedContexts")
    valid = next((mode for mode in Mode if mode == stated.strip().lower()), None)
    mode = valid or Mode.READ
    if contexts is None:
        return Allowance(mode, None, not valid)
    if not isinstance(contexts, list) or not all(isinstance(name, str) for name in contexts):
        raise Malformed(path, '"allowedContexts" must be null or a list of top-level folders')
    return Allowance(mode, tuple(contexts), not valid)


def same_folder(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def change_access(
    places: Places, *, enabled: bool | None = None, vault: Path | None = None, allowance: Allowance | None = None
) -> Access:
    """Set the switch, a vault's entry, or both, and keep all else. The first vault becomes the default."""
    with changing(places.config):
        access, stored = read_access(places), read_json(places.access_file) or {"enabled": True}
        if enabled is not None:
            stored[key_for(stored, "enabled")] = enabled
        if vault:
            allowance, entry = allowance or access.entry(vault) or Allowance(), stored
            others = stored[key_for(stored, "vaults")] = stored.get(key_for(stored, "vaults")) or {}
            if access.default is None:
                stored[key_for(stored, "notesDir")] = str(vault)
            elif access.default != vault and not same_folder(access.default, vault):
                name = next((name for name in others if same_folder(real_path(name.strip()), vault)), str(vault))
                entry = others.setdefault(name, {})
            entry[key_for(entry, "mode")] = allowance.mode.value
            entry[key_for(entry, "allowedContexts")] = None if allowance.contexts is None else list(allowance.contexts)
        write_json(places.access_file, stored)
        return read_access(places)


def find_vault(places: Places, option: str | os.PathLike[str] | None, *, check: bool = True) -> tuple[Path, bool]:
    """The vault to use, and whether it was named. With `check`, it must exist."""
    name = option or os.environ.get("BRAIN_VAULT", "").strip()
    vault = real_path(name) if name else read_access(places).default
    if vault is None:
        fix = "Run `brain setup VAULT`, or name one with --vault or BRAIN_VAULT."
        raise Fixable(Code.INVALID_REQUEST, "No vault is set.", fix)
    if check and not os.path.isdir(vault):
        source = "--vault" if option else "BRAIN_VAULT" if name else "notesDir in the access file"
        fault = "is not a folder" if os.path.exists(vault) else "does not exist"
        fix = f"Correct {source}, or mount its drive. If it has moved, run `brain setup` with its new path."
        raise Fixable(Code.NOT_FOUND, f"The vault {vault} {fault}.", fix)
    follow_move(places, vault)
    return vault, bool(name)
