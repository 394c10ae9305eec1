"""Folder permissions, from .brain/folder-meta.json in the vault."""

from __future__ import annotations

import stat
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from brain.access.misspelt_keys import restriction
from brain.base.errors import BrainError, Code, Json
from brain.base.places import Places
from brain.base.storage import Away, Malformed, changing, key_for, read_json, write_json
from indexer.notes.names import RULES_FOLDER, fold, lineage

Flag = Literal["read", "write"]
FLAGS: tuple[Flag, ...] = ("read", "write")


class Rule(NamedTuple):
    """The flags that one entry of the file sets for a folder. A flag that is None is inherited."""

    folder: str
    read: bool | None = None
    write: bool | None = None


class Decision(NamedTuple):
    """Whether a path may be read or written, and which rule says so."""

    allowed: bool
    source: str | None
    """The folder whose entry decided, or None for the default."""


@dataclass(frozen=True, slots=True)
class FolderRules:
    """The folder permissions that are in force in a vault."""

    rules: Mapping[str, Rule] = field(default_factory=dict)
    """Each folder's rule, under the folder's `rule_key`."""
    problem: str = ""
    """Why the file cannot be used. Everything is then denied."""
    absence: str = field(default="", compare=False)
    """Why the file is not there, if these are the rules that it last held."""
    others: tuple[FolderRules, ...] = ()
    """The rules of the vaults around and within this one, as seen from its root. Each can only deny, by its entries."""

    def __hash__(self) -> int:
        return hash((*self.rules.values(), self.problem, self.others))

    @property
    def restricts(self) -> bool:
        """Whether any rule denies anything."""
        is_restricted = any(False in (rule.read, rule.write) for rule in self.rules.values())
        return is_restricted or any(other.restricts for other in self.others)

    @property
    def denied_places(self) -> set[str]:
        """The folders whose own entries deny reading."""
        own = {rule.folder for rule in self.rules.values() if rule.read is False}
        return own.union(*(other.denied_places for other in self.others))

    def denying(self, flag: Flag, places: Iterable[str]) -> FolderRules:
        """Return these rules, and a denial for each place that has no entry of its own for the flag."""
        rules = dict(self.rules)
        for place in places:
            rule = rules.get(rule_key(place), Rule(place))
            if getattr(rule, flag) is None:
                denial = rule._replace(read=False) if flag == "read" else rule._replace(write=False)
                rules[rule_key(place)] = denial
        return replace(self, rules=rules)

    def also_denying(self, places: Collection[str]) -> FolderRules:
        """Return these rules, with reading denied in those places whatever any entry says."""
        if not places:
            return self
        denials = FolderRules().denying("read", places)
        return replace(self, others=(*self.others, denials))

    def decide(self, path: str, flag: Flag) -> Decision:
        """Decide whether a path may be read or written. Writing needs reading too."""
        if self.problem:
            return Decision(False, None)
        if flag == "write":
            reading = self.decide(path, "read")
            if not reading.allowed:
                return reading
        return self.stated(path, flag)

    def stated(self, path: str, flag: Flag) -> Decision:
        """Decide by one flag alone: another vault's denial holds, else the nearest entry that sets the flag."""
        for other in self.others:
            decision = other.stated(path, flag)
            if not decision.allowed:
                return decision
        if not self.rules:
            return Decision(True, None)
        for above in lineage(rule_key(path)):
            rule = self.rules.get(above)
            if rule and getattr(rule, flag) is not None:
                return Decision(getattr(rule, flag), rule.folder)
        return Decision(True, None)


def rules_file(vault: Path) -> Path:
    return vault / RULES_FOLDER / "folder-meta.json"


def rule_key(path: str) -> str:
    """Fold a rule or a path, so that case, Unicode form, slashes and stray spaces make no difference."""
    # Windows also ignores dots at the end of a name.
    steps = (step.strip().rstrip(". ") for step in fold(path).replace("\\", "/").split("/"))
    return "/".join(filter(None, steps))


def kept_file(vault: Path, places: Places) -> Path:
    """Return where brain keeps a copy of the rules file as it was last read."""
    return places.data_of(vault) / "rules-in-force.json"


def read_rules(vault: Path, places: Places | None = None, kept: Path | None = None) -> FolderRules:
    """Read a vault's folder rules. This never raises: a file that cannot be used sets `problem`.

    With `places` or `kept`, a copy of the file is kept, and the copy holds while the file is not there.
    """
    path = rules_file(vault)
    if places and not kept:
        kept = kept_file(vault, places)
    try:
        if kept:
            stored, absence = _in_force(vault, kept)
        else:
            stored = read_json(path) or {}
            absence = ""
        rules = FolderRules(_rules(path, stored), absence=absence)
    except Malformed as error:
        return FolderRules(problem=error.message)
    if kept and not absence and (stored or path.exists()):
        _keep(kept, stored)
    return rules


def _in_force(vault: Path, copy: Path) -> tuple[Json, str]:
    """Return the contents of the rules file and "". If the file is not there, those of its copy and the reason."""
    try:
        stored = read_json(rules_file(vault))
    except Away as away:
        kept = read_json(copy)
        if kept is None:
            raise
        return kept, away.cause
    if stored is not None:
        return stored, ""
    if kept := read_json(copy):
        return kept, "it is missing"
    return {}, ""


def _keep(file: Path, stored: Json) -> None:
    """Bring the copy of the rules file up to date."""
    with suppress(Malformed):
        if read_json(file) == {"version": 1, **stored}:
            return
    with suppress(BrainError):  # A full disk must not stop reading.
        write_json(file, stored)


def _rules(path: Path, stored: Json) -> dict[str, Rule]:
    """Parse the file's entries into rules by `rule_key`. Raises Malformed."""
    entries = restriction(path, stored, "mcp")
    if not isinstance(entries, dict | None):
        raise Malformed(path, '"mcp" must map each folder to an object such as {"read": false}')
    rules: dict[str, Rule] = {}
    # Agents see these messages, so they give an entry's number and not its folder.
    for number, (folder, entry) in enumerate((entries or {}).items(), 1):
        wrong = Malformed(path, f'entry {number} must be like {{"read": false}}, with true or false unquoted')
        if not isinstance(entry, dict):
            raise wrong
        read = restriction(path, entry, "read")
        write = restriction(path, entry, "write")
        if not isinstance(read, bool | None) or not isinstance(write, bool | None):
            raise wrong
        if ".." in folder.replace("\\", "/").split("/"):
            raise Malformed(path, f"entry {number} has .. in its path; write the folder's path from the vault's root")
        earlier = rules.get(rule_key(folder), Rule(folder))
        rules[rule_key(folder)] = Rule(earlier.folder, _stricter(read, earlier.read), _stricter(write, earlier.write))
    return rules


def _stricter(one: bool | None, other: bool | None) -> bool | None:
    """Return the flag that holds when two entries spell one folder differently. A denial wins."""
    if one is False or other is False:
        return False
    return one or other


def change_rule(places: Places, vault: Path, folder: str, flags: Mapping[Flag, bool | None]) -> FolderRules:
    """Set a folder's flags, or with None let them be inherited. All else in the file is kept."""
    return change_rules(places, vault, {folder: flags})


def change_rules(places: Places, vault: Path, changes: Mapping[str, Mapping[Flag, bool | None]]) -> FolderRules:
    """Change the flags of several folders, in one write."""
    path = rules_file(vault)
    changes = {_as_entry(folder): flags for folder, flags in changes.items()}
    with changing(places.config):
        stored = _in_force(vault, kept_file(vault, places))[0]
        _rules(path, stored)  # Raises if the file is malformed, so that it is not written over.
        key = key_for(stored, "mcp")
        entries = stored.get(key) or {}
        stored[key] = entries
        spellings = defaultdict(list)
        for name in entries:
            spellings[rule_key(name)].append(name)
        for folder, flags in changes.items():
            for name in spellings[rule_key(folder)] or [folder]:
                entry = entries.setdefault(name, {})
                for flag, allowed in flags.items():
                    entry.pop(key_for(entry, flag), None)
                    if allowed is not None:
                        entry[flag] = allowed
                if not entry:
                    del entries[name]
        permissions = stat.S_IMODE(path.stat().st_mode) if path.exists() else 0o644
        write_json(path, stored, permissions)
    return read_rules(vault, places)


def _as_entry(folder: str) -> str:
    """Return the folder's path as the file spells it."""
    folder = folder.replace("\\", "/").removeprefix("./").strip("/")
    if ".." in folder.split("/"):
        raise BrainError(Code.INVALID_REQUEST, "Give the folder's path from the vault's root, without `..`.")
    return "" if folder == "." else folder
