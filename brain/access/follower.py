"""A restriction follows its files into a new folder, and holds there until the owner gives that folder a rule.

Notes are known by their text, because git and sync clients keep no inode, and systems reuse inodes.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from brain.access import traces
from brain.access.evidence import Evidence
from brain.access.folders import FLAGS, Flag, FolderRules, rule_key
from brain.access.ignored import ignored_holds, note_ignored
from brain.access.look import Look, Written
from brain.access.traces import Hold, Traces, Trail
from brain.base.storage import Malformed
from indexer.base.files import private_folder, write_atomically
from indexer.disk.folder import VaultFolder
from indexer.notes.names import is_note, lineage
from indexer.view.view import View

_KEPT_DEPARTED = 20_000


class Follower:
    def __init__(self, file: Path, written: Written) -> None:
        self._file, self._written = file, written
        self._lock, self._saving = threading.Lock(), threading.Lock()
        self._traces, self._saved = Traces(), traces.FORMAT.dump_json(Traces())
        self._last: tuple[tuple[object, ...], FolderRules] | None = None
        """What the last look was taken of, and the rules that it gave."""
        self._seen: dict[str, str] = {}
        """The fingerprint of each file at the last look."""
        self._was_synced = self._is_unsaved = False

    def trail(self, flag: Flag) -> Trail:
        with self._lock:
            return Trail(dict(self._traces.trails[flag].files), dict(self._traces.trails[flag].holds))

    def apply(self, stated: FolderRules, disk: VaultFolder, view: View, *, synced: bool) -> FolderRules:
        """The rules, with one added for each hold. `view` is that of the whole vault."""
        with self._lock:
            state = (stated, stated.absence, view.version, synced, disk.ignore, disk.ignored)
            if not self._last or self._last[0] != state:
                try:
                    self._traces = self._traces if self._last else traces.load(self._file, stated)
                except Malformed as error:
                    return FolderRules(problem=error.message)
                look = Look(disk.root, view, self._traces, self._written)
                self._last = (state, self._review(look, stated, disk, synced))
                self._was_synced, self._is_unsaved = synced, True
            return self._last[1]

    def save(self, write_rules: Callable[[list[tuple[str, Flag]]], bool]) -> None:
        """Call it with no view open. `write_rules` says whether it could. On a full disk, what is in memory holds."""
        if not self._is_unsaved:
            return
        with self._saving, suppress(OSError):
            sure = [(flag, hold) for flag in FLAGS for hold in self.trail(flag).holds.values() if hold.renamed_at]
            due = [(flag, hold) for flag, hold in sure if not hold.is_written]
            written = due if due and write_rules([(hold.folder, flag) for flag, hold in due]) else []
            with self._lock:
                for flag, hold in written:
                    self._traces.trails[flag].holds[hold.folder] = hold._replace(is_written=True)
                packed, self._is_unsaved = traces.FORMAT.dump_json(self._traces), False
            if packed != self._saved:
                write_atomically(private_folder(self._file.parent) / self._file.name, packed)
                self._saved = packed

    def _review(self, look: Look, stated: FolderRules, disk: VaultFolder, synced: bool) -> FolderRules:
        note_ignored(look, disk)
        rules = look.traces.added_to(stated)
        if not rules.restricts and not look.traces.ignored:
            self._traces, self._seen = Traces(), {}
            return rules
        if look.traces.ages is None and not self._last and look.view.count:
            # The index still shows the vault as it was before this start.
            Look(look.root, look.view, look.traces, self._written).note_ages()
        before, self._seen = self._seen, {entry.path: entry.fingerprint for entry in look.view.entries}
        changed = [entry for entry in look.view.entries if before.get(entry.path) != self._seen[entry.path]]
        last_rules = self._last[1] if self._last else None
        for flag, trail in look.traces.trails.items():
            look.trace(flag, rules, changed if rules == last_rules else look.view.entries)
            found = Evidence(look, flag, rules).holds(before if self._was_synced and flag == "read" else {})
            found |= ignored_holds(look, disk.ignore, rules) if flag == "read" else {}
            if found.keys() - trail.holds.keys():
                trail.holds = found | trail.holds
                rules = look.traces.added_to(stated)
                look.trace(flag, rules, look.view.entries)
            _conclude(look, flag, rules, synced)
        if synced:
            look.note_ages()
        # The rules are read at once and the notes a little later, and one pull may rename a folder in both.
        traced = look.traces.trails["read"].files if rules != last_rules else {}
        stale = (path for path in traced if look.view.get(path) and rules.stated(path, "read").allowed)
        return rules.also_denying({place for path in stale for place in lineage(path) if not look.is_on_disk(place)})


def _conclude(look: Look, flag: Flag, rules: FolderRules, synced: bool) -> None:
    """Mark the holds that are sure renames, and drop what no longer matters."""
    trail = look.traces.trails[flag]
    unsure = {path: hold.origin for path, hold in trail.holds.items() if path == hold.folder and not hold.renamed_at}
    for old, names in look.folders_gone(trail.files | look.traces.ignored):
        heirs = [*unsure] if rule_key(old) in rules.rules else [path for path in unsure if unsure[path] == old]
        for new in look.folders_with(list(filter(is_note, names)) or names, heirs):
            trail.holds[new] = Hold(old, new, look.now)
            del unsure[new]
    gone = [path for path in trail.holds if synced and not look.is_on_disk(path)]
    listed = {place for file in trail.files if look.view.get(file) for place in lineage(file)} if gone else set()
    for path in gone:
        # An editor may take a single file away while it saves it.
        is_being_saved = path in trail.files and look.is_recent(trail.files[path].left_at)
        if not is_being_saved and path not in listed:
            del trail.holds[path]
    departed = sorted((trace.left_at, path) for path, trace in trail.files.items() if trace.left_at)
    for _, path in departed[:-_KEPT_DEPARTED]:
        del trail.files[path]
