"""The folder rules of the vaults around and within a vault, which hold in it too."""

from __future__ import annotations

import os
from collections.abc import Iterable
from pathlib import Path

from brain.access import traces
from brain.access.folders import FLAGS, FolderRules, Rule, kept_file, read_rules, rule_key, rules_file
from brain.base.places import Places
from brain.base.storage import CachedFile, Malformed
from indexer.notes.names import is_within


class NestedVaults:
    """The other vaults that hold one vault, or lie within it."""

    def __init__(self, root: Path, places: Places) -> None:
        self._root = root
        self._places = places
        self._outer = [_OtherVault(root, vault, places) for vault in root.parents]
        self._inner: dict[str, _OtherVault] = {}

    def rules(self, inner_folders: Iterable[str]) -> dict[Path, FolderRules]:
        """Return the rules of each other vault that restricts something here, with paths from this vault's root."""
        self._inner = {
            folder: self._inner.get(folder) or _OtherVault(self._root, self._root / folder, self._places)
            for folder in inner_folders
        }
        found = {other.vault: other.rules.get() for other in (*self._outer, *self._inner.values()) if other.has_rules}
        return {vault: rules for vault, rules in found.items() if rules.restricts or rules.problem}


class _OtherVault:
    """One such vault. Its `rules` have paths from `root`, the vault that is being served."""

    def __init__(self, root: Path, vault: Path, places: Places) -> None:
        self._root = root
        self._places = places
        self.vault = vault
        self._traces = places.data_of(vault) / traces.FILE_NAME
        # A folder that was never opened as a vault gets no data folder, so the copy of its rules is kept in ours.
        self._copy = places.data_of(root) / "rules-of-others" / f"{places.data_of(vault).name}.json"
        file = rules_file(vault)
        sources = (file.parent, kept_file(vault, places), self._copy)
        self._sources = [os.fspath(path) for path in sources]
        self.rules = CachedFile(file, self._read, *sources, self._traces)

    @property
    def has_rules(self) -> bool:
        return any(map(os.path.lexists, self._sources))

    def _read(self) -> FolderRules:
        own_copy = kept_file(self.vault, self._places)
        rules = read_rules(self.vault, self._places, own_copy if own_copy.exists() else self._copy)
        absence = rules.absence
        try:
            rules = traces.load(self._traces, rules).added_to(rules)
        except Malformed as error:
            rules = FolderRules(problem=error.message)
        if self.vault.is_relative_to(self._root):
            seen = _seen_from_outside(rules, self.vault.relative_to(self._root).as_posix())
        else:
            seen = _seen_from_within(rules, self._root.relative_to(self.vault).as_posix())
        return FolderRules({rule_key(rule.folder): rule for rule in seen}, rules.problem, absence)


def _seen_from_outside(rules: FolderRules, folder: str) -> list[Rule]:
    """Return the rules of an inner vault at `folder`, with paths from the outer one's root."""
    if rules.problem:
        return [Rule(folder, read=False)]
    return [rule._replace(folder=f"{folder}/{rule.folder}".rstrip("/")) for rule in rules.rules.values()]


def _seen_from_within(rules: FolderRules, folder: str) -> list[Rule]:
    """Return an outer vault's rules for the inner one at `folder`, with paths from the inner one's root."""
    if rules.problem:
        return [Rule("", read=False)]
    depth = folder.count("/") + 1
    at_root = Rule("", *(rules.stated(folder, flag).allowed for flag in FLAGS))
    below = (rule for key, rule in rules.rules.items() if is_within(key, rule_key(folder)) and key != rule_key(folder))
    return [at_root, *(rule._replace(folder="/".join(_steps(rule.folder)[depth:])) for rule in below)]


def _steps(folder: str) -> list[str]:
    return [step for step in folder.replace("\\", "/").split("/") if rule_key(step)]
