"""What the owner should know of a vault's rules, each with what to do about it."""

from __future__ import annotations

import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from brain.access.folders import FLAGS, FolderRules, rule_key, rules_file
from brain.access.grants import Allowance
from brain.access.tokens import Token
from brain.access.traces import Hold
from brain.base.quoting import command_line
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore import Ignore

_RENAME_SECONDS = 14 * 24 * 3600
"""How long the owner is told of a rule that brain has written."""


class Notice(NamedTuple):
    """Something that the owner should know. If a page of the console can settle it, `fix` is for the terminal alone."""

    text: str
    fix: str = ""
    page: Literal["agents", "folders"] | None = None

    @property
    def in_full(self) -> str:
        return f"{self.text} {self.fix}".rstrip()


class Notices:
    """Writes the notices about one vault's rules."""

    def __init__(self, root: Path, command: Callable[..., str]) -> None:
        """`command` builds the command line that the owner would type for this vault."""
        self._root = root
        self._command = command

    def of_rules_file(self, problem: str, own: FolderRules) -> Iterator[Notice]:
        if problem:
            yield Notice(f"Agents can read nothing, as {problem}")
        if own.absence:
            yield Notice(
                f"{rules_file(self._root)} cannot be read, as {own.absence}. The rules that it last held stay in "
                "force.",
                f"Put it back, or change them with `{self._command('perms')}`, which writes it again.",
                "folders",
            )

    def of_ignore_files(self, disk: VaultFolder) -> Iterator[str]:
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

    def of_holds(self, holds: Mapping[str, Hold], own: FolderRules, ignore: Ignore) -> Iterator[Notice]:
        for folder, number in withheld_files(holds).items():
            files = "a file" if number == 1 else f"{number:,} files"
            yield Notice(
                f"{folder} has {files} from a hidden folder, which agents do not see there either.",
                f"To show all of {folder}: `{self._command('perms', folder, '--read', 'allow')}`.",
                "folders",
            )
        for folder, hold in holds.items():
            if folder != hold.folder or not (self._root / folder).is_dir():
                continue
            origin = hold.origin or "A folder"
            if rule_key(folder) not in own.rules:
                yield Notice(
                    f"{origin} was renamed to {folder}, or its files were moved or copied there, so {folder} is "
                    "restricted too.",
                    f"Give it its own rule: `{self._command('perms', folder)}` with --read or --write.",
                    "folders",
                )
            elif time.time() - hold.renamed_at < _RENAME_SECONDS and _is_restricted(hold.origin, own, ignore):
                text = f"{origin} was renamed to {folder}, which has its rule now."
                yield Notice(text, f"`{self._command('perms')}` shows it.", "folders")

    def of_stray_rules(self, own: FolderRules, folders: list[str], holds: Mapping[str, Hold]) -> Iterator[Notice]:
        known = {rule_key(path) for path in ("", *folders, *(hold.origin for hold in holds.values()))}
        for key, rule in own.rules.items():
            if key not in known and not (self._root / rule.folder.strip("/")).exists():
                yield Notice(
                    f"A permission is set for {rule.folder}, which is no folder.",
                    f"If it is misspelt or was renamed, see with `{self._command('perms')}` that the right folder "
                    "has a rule. Then you can remove this one.",
                    "folders",
                )

    def of_contexts(self, allowance: Allowance, tokens: list[Token]) -> Iterator[Notice]:
        """A context is known by its name, so a rename cuts agents off from it."""
        for name in allowance.missing_contexts(self._root):
            yield Notice(
                f"The chosen context {name} is no folder. If it was renamed, agents cannot see it under its new name.",
                f"Choose the contexts again: `{self._command('access', 'on')}` with --context for each.",
                "agents",
            )
        for token in tokens:
            if missing := token.ceiling.missing_contexts(self._root):
                yield Notice(
                    f"The token {token.name} is for a context that is no folder: {', '.join(missing)}. "
                    "If that was renamed, revoke the token and connect its client again.",
                    f"`{command_line(['brain', 'token', 'revoke', token.name])}` revokes it.",
                    "agents",
                )


def withheld_files(holds: Mapping[str, Hold]) -> Counter[str]:
    """Count the files that are held one by one, in each folder that is not held whole."""
    return Counter(hold.folder for path, hold in holds.items() if path != hold.folder and hold.folder not in holds)


def _is_restricted(folder: str, own: FolderRules, ignore: Ignore) -> bool:
    """An owner who has taken away the restriction of a folder's old name knows of the rename."""
    is_denied = not all(own.stated(folder, flag).allowed for flag in FLAGS)
    return is_denied or ignore.hides(f"{folder}/any note.md")
