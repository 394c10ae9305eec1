"""What the owner should know of a vault's rules, each with what to do about it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from brain.access.folders import FolderRules, rule_key, rules_file
from brain.access.traces import Hold
from indexer.disk.folder import VaultFolder

_RENAME_SECONDS = 14 * 24 * 3600
"""How long the owner is told of a rule that brain has written."""


class Notices:
    """Writes the notices about one vault's rules."""

    def __init__(self, root: Path, command: Callable[..., str]) -> None:
        """`command` builds the command line that the owner would type for this vault."""
        self._root = root
        self._command = command

    def of_files(self, problem: str, own: FolderRules, disk: VaultFolder) -> Iterator[str]:
        if problem:
            yield f"Agents can read nothing, as {problem}"
        if own.absence:
            yield (
                f"{rules_file(self._root)} cannot be read, as {own.absence}. The rules that it last held stay in "
                f"force. Put it back, or change them with `{self._command('perms')}`, which writes it again."
            )
        for path, cause in disk.ignore_files.absences.items():
            yield (
                f"{path} cannot be read, as {cause}. The patterns that it last held stay in force. Put it back, "
                "or clear them with an empty file in its place."
            )
        if disk.ignore.hides_root:
            yield "A .brainignore in a folder above this vault hides all of it. Take that pattern out to use the vault."

    def of_other_vaults(self, others: Mapping[Path, FolderRules]) -> Iterator[str]:
        for vault, rules in others.items():
            if rules.problem:
                yield f"Agents can read nothing of what lies in {vault}, as its {rules.problem}"
            elif rules.absence:
                yield (
                    f"{rules_file(vault)} cannot be read, as {rules.absence}. The rules that it last held stay in "
                    "force. Put it back, or clear them with a file that holds {}."
                )
            elif "" in rules.rules and rules.rules[""].read is False:
                yield f"The rules of {vault} deny this vault's folder. Change them with `brain perms` in that vault."

    def of_holds(self, holds: Mapping[str, Hold], own: FolderRules) -> Iterator[str]:
        copies = Counter(hold.folder for path, hold in holds.items() if path != hold.folder)
        for folder, count in copies.items():
            if folder not in holds:
                files = "a file" if count == 1 else f"{count:,} files"
                yield (
                    f"{folder} has {files} from a hidden folder, which agents do not see there either. "
                    f"To show all of {folder}: `{self._command('perms', folder, '--read', 'allow')}`."
                )
        for folder, hold in holds.items():
            if folder != hold.folder or not (self._root / folder).is_dir():
                continue
            origin = hold.origin or "A folder"
            if rule_key(folder) not in own.rules:
                yield (
                    f"{origin} was renamed to {folder}, or its files were moved or copied there, so {folder} is "
                    f"restricted too. Give it its own rule: `{self._command('perms', folder)}` with --read or --write."
                )
            elif time.time() - hold.renamed_at < _RENAME_SECONDS:
                yield f"{origin} was renamed to {folder}, which has its rule now. `{self._command('perms')}` shows it."

    def of_stray_rules(self, own: FolderRules, folders: list[str], holds: Mapping[str, Hold]) -> Iterator[str]:
        known = {rule_key(path) for path in ("", *folders, *(hold.origin for hold in holds.values()))}
        for key, rule in own.rules.items():
            if key not in known and not (self._root / rule.folder.strip("/")).exists():
                yield (
                    f"A permission is set for {rule.folder}, which is no folder. If it is misspelt or was renamed, see "
                    f"with `{self._command('perms')}` that the right folder has a rule. Then you can remove this one."
                )
