"""The access file, and how it narrows what a connection asks for."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Self

from brain.access.folders import rule_key
from brain.access.misspelt_keys import restriction
from brain.base.errors import BrainError, Code, Json
from brain.base.places import Places, path_checksum, real_path
from brain.base.quoting import command_line
from brain.base.storage import Malformed, changing, key_for, read_json, read_own_json, setting, write_json


class _Level(StrEnum):
    """An enum whose members are listed from the least access to the most."""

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
    """Whether the vault was named by an option or BRAIN_VAULT, and not taken from the access file."""
    owner: bool = False
    """Whether the caller is the owner, who is bound by neither the access file nor folder permissions."""
    ceiling: Allowance | None = None
    """A token's own limits. Unlike `mode`, they never give more, not even in a vault with no entry."""
    documents: bool = False
    """Whether agents may read documents in a vault with no entry. An entry decides for itself."""

    @classmethod
    def from_json(cls, sent: Json) -> Grant:
        mode = Mode(sent["mode"]) if sent["mode"] else None
        pack = Pack(sent["pack"]) if sent["pack"] else None
        ceiling = None
        if limits := sent["ceiling"]:
            contexts = None if limits["contexts"] is None else tuple(limits["contexts"])
            ceiling = Allowance(Mode(limits["mode"]), contexts, limits["documents"], token_id=limits["token_id"])
        return cls(mode, pack, ToolSet(sent["tools"]), sent["named"], sent["owner"], ceiling, sent["documents"])


OWNER = Grant(owner=True)


@dataclass(frozen=True, slots=True)
class Allowance:
    """A mode and the contexts in which it holds: a vault's entry in the access file, or a token's limits."""

    mode: Mode = Mode.READ
    contexts: tuple[str, ...] | None = None
    """The top-level folders that agents may use. None means all."""
    documents: bool | None = None
    """Whether agents may read the text of documents. None means that the owner has not said, and so they may not."""
    mode_is_invalid: bool = field(default=False, compare=False)
    token_id: str | None = field(default=None, compare=False)
    """The id of the token whose limits these are."""

    def reaches(self, folder: str) -> bool:
        """Whether the folder is in an allowed context. The root is in none."""
        context = rule_key(folder.partition("/")[0])
        return self.contexts is None or (context != "" and context in map(rule_key, self.contexts))

    def missing_contexts(self, vault: Path) -> list[str]:
        """Return the allowed contexts that are no folders, as after a rename. None is known while the vault is away."""
        if not self.contexts:
            return []
        try:
            present = {rule_key(item.name) for item in vault.iterdir() if item.is_dir()}
        except OSError:
            return []
        return [name for name in self.contexts if rule_key(name) not in present]

    def within(self, ceiling: Allowance | None) -> Allowance:
        """Return the allowance that is left when this one is capped by another."""
        if ceiling is None:
            return self
        contexts = ceiling.contexts if self.contexts is None else self.contexts
        if self.contexts is not None and ceiling.contexts is not None:
            allowed = set(map(rule_key, ceiling.contexts))
            contexts = tuple(name for name in self.contexts if rule_key(name) in allowed)
        documents = self.documents and ceiling.documents
        return Allowance(self.at_most(ceiling.mode).mode, contexts, documents, token_id=self.token_id)

    def at_most(self, mode: Mode | None) -> Allowance:
        """Return this allowance with no higher mode than that, if one is given."""
        return replace(self, mode=mode) if mode and self.mode.covers(mode) else self


INVALID_MODE = "Its mode in the access file is none of read, add and write, so it counts as read."
DAMAGE_FIX = "Correct the file. Or move it away, and run `brain setup VAULT` for each vault that agents may use."
_NEVER_READ = {"version": 1, "neverRead": True}
"""The marker that is kept in place of a copy if the access file was damaged when brain first saw it."""


@dataclass(frozen=True, slots=True)
class Access:
    """What the access file says. While it is missing, the vaults are those that it last had."""

    missing: bool = False
    enabled: bool = True
    """The switch for every vault."""
    default: Path | None = None
    vaults: dict[Path, Allowance] = field(default_factory=dict)
    only: tuple[Path, ...] | None = None
    """The vaults that were turned on one by one after all were off. None means every vault."""
    forgotten: frozenset[str] = frozenset()
    """The checksums of the paths whose entries `brain forget` removed. Such a vault is off while it has none."""

    def listed_as(self, vault: Path) -> Path | None:
        """Return the path under which the vault has its entry."""
        return _among(self.vaults, vault)

    def entry(self, vault: Path) -> Allowance | None:
        listed = self.listed_as(vault)
        return self.vaults[listed] if listed else None

    def is_on(self, vault: Path) -> bool:
        return self.is_switched_on(vault) and not self.is_forgotten(vault)

    def is_forgotten(self, vault: Path) -> bool:
        return path_checksum(vault) in self.forgotten and self.listed_as(vault) is None

    def is_switched_on(self, vault: Path) -> bool:
        """Whether the switch for every vault, and the list of those that are on, admit this one."""
        if not self.enabled:
            return False
        if self.missing:
            return self.listed_as(vault) is None
        return self.only is None or _among(self.only, vault) is not None

    def why_off(self, vault: Path) -> tuple[str, str]:
        """Tell why access to a vault is off, and which command turns it on."""
        alone = command_line(["brain", "access", "on", "--vault", str(vault)])
        if self.missing:
            return "Agent access is off, as mcp-access.json is missing.", alone
        if self.enabled:
            return "Agent access is off for this vault.", alone
        return "Agent access is off.", "brain access on"

    def allow(self, vault: Path, grant: Grant) -> Allowance:
        """Return what a connection gets. Raises permission_denied if that is nothing."""
        if not self.is_on(vault):
            cause, command = self.why_off(vault)
            raise BrainError(Code.PERMISSION_DENIED, f"{cause} The owner can run `{command}`.")
        entry = self.entry(vault)
        if entry is None:
            if not grant.named:
                message = "This vault is no longer in the access file. The owner can run `brain setup VAULT`."
                raise BrainError(Code.PERMISSION_DENIED, message)
            entry = Allowance(grant.mode or Mode.READ, documents=grant.documents)
        return entry.at_most(grant.mode).within(grant.ceiling)


def read_access(places: Places) -> Access:
    """Read the access file, and keep a copy, so that its loss opens nothing. Raises Malformed."""
    try:
        stored = read_json(places.access_file)
        if stored is None:
            return _kept_access(places)
        access = _parse(places.access_file, stored)
    except Malformed as error:
        if not os.path.lexists(places.kept_access_file):
            _keep(places, _NEVER_READ)
        raise Malformed(error.path, error.cause, DAMAGE_FIX) from error
    _keep(places, stored)
    return access


def last_known_access(places: Places) -> Access:
    """Like `read_access`, but a damaged file gives the vaults that it last had, if any. It serves to find a vault."""
    try:
        return read_access(places)
    except Malformed:
        kept = _kept_access(places)
        if not kept.vaults:
            raise
        return kept


def _kept(places: Places) -> Json:
    """Return the access file as it was last read. It is empty if there never was one."""
    try:
        kept = read_own_json(places.kept_access_file) or {}
        _parse(places.kept_access_file, kept)
    except Malformed:
        return dict(_NEVER_READ)
    return kept


def _kept_access(places: Places) -> Access:
    """Return the access that holds while the file is missing, from its copy."""
    kept = _kept(places)
    # If brain never read the file, any vault may have been set up in it.
    return replace(_parse(places.kept_access_file, kept), missing=True, enabled=kept != _NEVER_READ, only=None)


def _keep(places: Places, stored: Json) -> None:
    # A full disk must not stop reading.
    with suppress(BrainError):
        if _kept(places) != {"version": 1, **stored}:
            write_json(places.kept_access_file, stored)


def _parse(path: Path, stored: Json) -> Access:
    others = setting(path, stored, "vaults")
    if others is None:
        others = {}
    if not isinstance(others, dict) or not all(isinstance(entry, dict) for entry in others.values()):
        raise Malformed(path, '"vaults" must map each path to an object with its mode and allowedContexts')
    vaults = {_vault(path, name): _allowance(path, entry) for name, entry in others.items()}
    allowance = _allowance(path, stored)
    notes_dir = setting(path, stored, "notesDir")
    default = None if notes_dir in (None, "") else _vault(path, notes_dir)
    if default:
        vaults[default] = allowance
    names = restriction(path, stored, "onlyVaults")
    if not isinstance(names, list | None):
        raise Malformed(path, '"onlyVaults" must be null or a list of paths')
    only = None if names is None else tuple(_vault(path, name) for name in names)
    forgotten = restriction(path, stored, "forgotten") or []
    if not isinstance(forgotten, list):
        raise Malformed(path, '"forgotten" must be the list that `brain forget` wrote')
    enabled = setting(path, stored, "enabled") is True
    return Access(enabled=enabled, default=default, vaults=vaults, only=only, forgotten=frozenset(map(str, forgotten)))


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
    """Parse one vault's entry. A mode that is not valid counts as read."""
    stated = str(setting(path, entry, "mode") or "read")
    contexts = restriction(path, entry, "allowedContexts")
    valid = next((mode for mode in Mode if mode == stated.strip().lower()), None)
    mode = valid or Mode.READ
    documents = setting(path, entry, "documents")
    if not isinstance(documents, bool | None):
        raise Malformed(path, '"documents" must be true or false, without quotes')
    if contexts is None:
        return Allowance(mode, None, documents, mode_is_invalid=valid is None)
    if not isinstance(contexts, list) or not all(isinstance(name, str) for name in contexts):
        raise Malformed(path, '"allowedContexts" must be null or a list of top-level folders')
    return Allowance(mode, tuple(contexts), documents, mode_is_invalid=valid is None)


def same_folder(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return False


def _among(paths: Iterable[Path], vault: Path) -> Path | None:
    """Return the one of the paths that is the vault's folder, if any."""
    known = list(paths)
    if vault in known:
        return vault
    # Where the file system ignores case, one folder has many spellings.
    return next((path for path in known if same_folder(path, vault)), None)


def change_access(
    places: Places,
    *,
    enabled: bool | None = None,
    turn_on: Path | None = None,
    vault: Path | None = None,
    allowance: Allowance | None = None,
    setting_up: bool = False,
) -> Access:
    """Change what is given, and keep all else. A missing file is written as it was last read, with access off.

    `enabled` is the switch for every vault, and `turn_on` turns on that vault alone. `vault` gets an entry, with
    `allowance`. While there is no default vault, the first to get an entry becomes it. One that has an entry does so
    only when `setting_up`, since the default's text may go to an endpoint.
    """
    with changing(places.config):
        access = read_access(places)
        stored = read_json(places.access_file) or {}
        if access.missing:
            stored = _kept(places) if access.enabled else {}
            stored[key_for(stored, "enabled")] = access.enabled and not access.vaults
        if enabled is not None:
            stored[key_for(stored, "enabled")] = enabled
            stored.pop(key_for(stored, "onlyVaults"), None)
        if turn_on:
            _turn_on(stored, _parse(places.access_file, stored), turn_on)
            if vault is None and access.is_forgotten(turn_on):
                vault = turn_on
        if vault:
            becomes_default = access.default is None and (setting_up or access.entry(vault) is None)
            allowance = allowance or access.entry(vault) or Allowance()
            _set_entry(stored, access, vault, allowance, becomes_default=becomes_default)
        write_json(places.access_file, stored)
        return read_access(places)


def _turn_on(stored: Json, access: Access, vault: Path) -> None:
    if not access.is_switched_on(vault):
        already_on = access.only if access.enabled and access.only else ()
        stored[key_for(stored, "enabled")] = True
        stored[key_for(stored, "onlyVaults")] = [str(path) for path in (*already_on, vault)]


def _set_entry(stored: Json, access: Access, vault: Path, allowance: Allowance, *, becomes_default: bool) -> None:
    entry = stored  # The default vault's entry is the top level of the file.
    key = key_for(stored, "vaults")
    others = stored.get(key) or {}
    stored[key] = others
    name = next((name for name in others if same_folder(real_path(name.strip()), vault)), str(vault))
    if becomes_default:
        stored[key_for(stored, "notesDir")] = str(vault)
        others.pop(name, None)  # An owner who narrowed this second entry would change nothing.
    elif access.default is None or not _among([access.default], vault):
        entry = others.setdefault(name, {})
    entry[key_for(entry, "mode")] = allowance.mode.value
    entry[key_for(entry, "allowedContexts")] = None if allowance.contexts is None else list(allowance.contexts)
    if allowance.documents is not None:
        entry[key_for(entry, "documents")] = allowance.documents
