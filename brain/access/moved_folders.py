"""A new folder that receives files from a restricted one is restricted too, until the owner gives it a rule."""

from __future__ import annotations

import os
import threading
from contextlib import suppress
from pathlib import Path

from brain.access import traces
from brain.access.evidence import Review, Written
from brain.access.folders import FLAGS, FolderRules, Rule, rule_key
from brain.access.traces import Traces
from brain.base.storage import Malformed
from indexer.notes.names import folder_of, lineage
from indexer.records import Entry
from indexer.view.view import View


class MovedFolders:
    def __init__(self, root: Path, file: Path, written: Written) -> None:
        self._root, self._file, self._written = root, file, written
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._traces: Traces | None = None
        self._seen: dict[str, Entry] = {}
        self._last: tuple[tuple[FolderRules, int, bool], FolderRules] | None = None
        self._outrun: dict[str, Rule] = {}
        self._caught_up, self._unsaved, self._saved = False, 0, b""
        self.followed: dict[str, str] = {}
        """Each folder that is restricted in this way, with the one whose rule it took on."""

    def apply(self, rules: FolderRules, view: View, *, synced: bool) -> FolderRules:
        """The rules, with one added for each such folder. `view` is that of the whole vault."""
        if rules.problem:
            return rules
        with self._lock:
            if not self._last or self._last[0] != (rules, view.version, synced):
                try:
                    self._traces = self._traces or traces.load(self._file, rules)
                except Malformed as error:
                    return FolderRules(problem=error.message)
                self._last = ((rules, view.version, synced), self._review(self._traces, rules, view, synced))
            return self._last[1]

    def save(self) -> None:
        """Call it with no view open. On a full disk, what is in memory still holds."""
        if not self._unsaved:
            return
        with self._saving, suppress(OSError):
            with self._lock:
                assert self._traces
                packed, reviews = self._traces.packed(), self._unsaved
            if packed != self._saved:
                traces.save(self._file, packed)
            with self._lock:
                self._saved, self._unsaved = packed, self._unsaved - reviews

    def _outrun_by_rules(self, known: Traces, rules: FolderRules, view: View) -> dict[str, Rule]:
        """A denial for each place that a restricted folder and its rule have left, while the index still has it.

        The rules are read at once and the notes a little later, and one pull may rename both.
        """
        opened = [path for path in known.files if view.get(path) and rules.decide(path, "read").allowed]
        places = {place for path in opened for place in lineage(path)}
        gone = {place for place in places if not os.path.lexists(self._root / place)}
        return {rule_key(place): Rule(place, read=False) for place in gone if folder_of(place) not in gone}

    def _review(self, known: Traces, own: FolderRules, view: View, synced: bool) -> FolderRules:
        if self._outrun or not self._last or self._last[0][0] != own:
            self._outrun = self._outrun_by_rules(known, _extended(own, known.followed), view)
        own = FolderRules({**own.rules, **self._outrun})
        rules = _extended(own, known.followed)
        if not any(False in (rule.read, rule.write) for rule in rules.rules.values()):
            self._unsaved += known != Traces()
            self._traces, self._seen, self.followed = Traces(), {}, {}
            return rules
        same_rules = self._last is not None and self._last[1] == rules
        # While notes are still being read, a copy may be met before its original, so all are looked at again.
        settled = self._caught_up and synced
        changed = [entry for entry in view.entries if self._seen.get(entry.path) is not entry]
        arrived = changed if settled and same_rules else view.entries
        review = Review(self._root, known, rules, view, self._written)
        found = review.note_folders(listed=synced or bool(view.folders))
        if settled:
            review.age_folders()
        review.note_files(changed if same_rules else view.entries, whole=synced)
        if found := found | review.follow(arrived):
            known.followed |= found
            review.rules = rules = _extended(own, known.followed)
            review.note_files(view.entries, whole=synced)
        if synced:
            review.conclude(arrived)
        self._seen, self._caught_up = {entry.path: entry for entry in view.entries}, synced
        self._unsaved += review.changed or bool(found) or not same_rules
        self.followed = {new: old.folder for new, old in known.followed.items()}
        return rules


def _extended(own: FolderRules, followed: dict[str, Rule]) -> FolderRules:
    """What the owner has set for a folder holds. It is dropped from `followed` once that leaves nothing to add."""
    rules = dict(own.rules)
    for folder, old in list(followed.items()):
        stated = own.rules.get(rule_key(folder), Rule(folder))
        flags = [
            False if getattr(old, flag) is False and getattr(stated, flag) is None else getattr(stated, flag)
            for flag in FLAGS
        ]
        if (rule := Rule(stated.folder, *flags)) == stated:
            del followed[folder]
        else:
            rules[rule_key(folder)] = rule
    return FolderRules(rules)
