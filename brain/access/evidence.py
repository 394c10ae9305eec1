"""Tell whether a file in a new folder came from a restricted one."""

from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from brain.access.folders import Flag, FolderRules, Rule, rule_key
from brain.access.marks import mark_of, version_of
from brain.access.traces import Sighting, Trace, Traces
from indexer.base.files import is_evicted
from indexer.notes.names import fold, folder_of, is_note, lineage
from indexer.records import Entry
from indexer.view.view import Value, View

NEW_SECONDS = 600
"""How long a folder is new, and the name of a file that has left is evidence. Sync tools move a folder file by file."""
_KEPT_MARKS, _KEPT_DEPARTED = 6, 20_000
Written = Callable[[], Iterable[tuple[str, str, str]]]
"""Gives the old path, the path and the revision of each file that was written through brain."""


class Review:
    """One look at the whole vault, which brings the traces up to date."""

    def __init__(self, root: Path, known: Traces, rules: FolderRules, view: View, written: Written) -> None:
        self._root, self._known, self._view, self._read_written = root, known, view, written
        self.rules, self.changed, self._now = rules, False, time.time()
        self._inodes: dict[str, int] = {}
        self._gone: dict[str, list[str]] = {}
        self._common_names: dict[str, bool] = {}
        self._renamed: dict[tuple[str, str], bool] = {}

    def note_folders(self, *, listed: bool) -> dict[str, Rule]:
        """Returns the restricted folders that were renamed, known by their inodes before any file in them is read."""
        known, present = self._known, ["", *self._view.folders]
        # An index that is being rebuilt has no folders yet. Traces of the first version list none: see `_sources`.
        if not listed or (known.folders is None and known.files):
            return {}
        before = {name: Sighting(0, None) for name in present} if known.folders is None else known.folders
        # On another drive, every folder has another inode.
        elsewhere = "" not in before or before[""].inode != self._inode("")
        folders = {name: before.get(name) or Sighting(self._inode(name), 0.0) for name in present}
        if elsewhere:
            folders = {name: sighting._replace(inode=self._inode(name)) for name, sighting in folders.items()}
        self.changed |= folders != known.folders
        known.folders = folders
        gone = {
            before[name].inode: name for name in before.keys() - folders.keys() if rule_key(name) in self.rules.rules
        }
        pairs = ((gone.get(folders[name].inode or -1), name) for name in folders.keys() - before.keys())
        return {new: rule for old, new in pairs if old and (rule := self._restriction(old)) and self._holds(new, old)}

    def age_folders(self) -> None:
        folders = self._known.folders or {}
        for name, (inode, since) in folders.items():
            if since and self._now - since > NEW_SECONDS:
                folders[name], self.changed = Sighting(inode, None), True

    def note_files(self, entries: list[Entry], *, whole: bool) -> None:
        """`whole` says that what the view lacks is really gone."""
        files = self._known.files
        for entry in entries:
            if self._allows(entry.path, "write"):
                continue
            old, version = files.get(entry.path), version_of(entry)
            marks = old.marks if old else ()
            # A copy of what may be read is a new note, so only hidden files need marks.
            if (version not in marks[:1] or len(marks) == 1) and not self._allows(entry.path, "read"):
                marks = tuple(dict.fromkeys(filter(None, (version, mark_of(self._view, entry), *marks))))[:_KEPT_MARKS]
            inode = self._inode(folder_of(entry.path)) or (old.inode if old else 0)
            if (trace := Trace(marks, inode)) != old:
                files[entry.path], self.changed = trace, True
        for path, trace in files.items() if whole else ():
            if not trace.left_at and not self._view.get(path):
                # A name that a readable note has too is no evidence, even if that note moves next.
                left_at = self._now - 2 * NEW_SECONDS * self._has_common_name(path)
                files[path], self.changed = trace._replace(left_at=left_at), True

    def follow(self, arrived: list[Entry]) -> dict[str, Rule]:
        """The folders that are to take on a restriction. A file is taken for a copy only as it arrives."""
        found: dict[str, Rule] = {}
        paths = {entry.path for entry in arrived}
        for entry in self._in_new_folders(paths):
            if any(found[above].read is False for above in lineage(entry.path) if above in found):
                continue
            for source in self._sources(entry, may_be_copy=entry.path in paths):
                rule = self._restriction(source)
                flag: Flag = "read" if rule and rule.read is False else "write"
                if rule and self._allows(entry.path, flag) and not self._is_written(entry):
                    found[self._home(entry.path, source, flag)] = rule
                    if flag == "read":
                        break
        return found

    def conclude(self, arrived: list[Entry]) -> None:
        """With every note read: note which versions lie open too, and drop the traces that no longer matter."""
        known = self._known
        if known.folders is None:
            known.folders = {name: Sighting(self._inode(name), None) for name in ("", *self._view.folders)}
            self.changed = True
        self.age_folders()
        marked = {mark for trace in known.files.values() for mark in trace.marks}
        shared = {
            version
            for version in marked & {*known.shared, *map(version_of, arrived)}
            for twin in self._versions.get(version, ())
            if self._allows(twin.path, "read") and (version in known.shared or not self._is_written(twin))
        }
        departed = sorted((trace.left_at, path) for path, trace in known.files.items() if trace.left_at)
        stale = {path for _, path in departed[:-_KEPT_DEPARTED]}
        for _, path in departed:  # The owner has moved it into a folder that agents read.
            if any(self._is_common(self._versions[mark]) for mark in shared.intersection(known.files[path].marks[:1])):
                stale.add(path)
        opened = {folder for folder in set(map(folder_of, known.files)) if self._allows(folder, "write")}
        stale.update(path for path in known.files if folder_of(path) in opened and self._allows(path, "write"))
        for path in stale:
            del known.files[path]
        self.changed |= bool(stale) or shared != known.shared
        known.shared = shared

    def _in_new_folders(self, arrived: set[str]) -> Iterator[Entry]:
        """Those that may be read. Starts the time of each new folder that has its first file."""
        folders = self._known.folders
        if folders is None:
            yield from (entry for entry in self._view.entries if self._known.files and "/" in entry.path)
            return
        for name in {above for folder in set(map(folder_of, arrived)) for above in lineage(folder)[:-1]}:
            if name in folders and self._inode(name) not in (0, folders[name].inode):  # Another has taken its name.
                folders[name], self.changed = Sighting(self._inode(name), 0.0), True
        new = {name for name, sighting in folders.items() if sighting.new_since is not None}
        for entry in self._view.entries if new else ():
            if (folder := folder_of(entry.path)) in new:
                for above in lineage(folder):
                    if above in new and not folders[above].new_since:
                        folders[above], self.changed = folders[above]._replace(new_since=self._now), True
                if self._allows(entry.path, "read"):
                    yield entry

    def _sources(self, entry: Entry, *, may_be_copy: bool) -> Iterator[str]:
        """The restricted files that this one may have been."""
        files, version, namesakes = self._known.files, version_of(entry), self._departed(_name(entry.path))
        if namesakes:
            yield from (path for path in namesakes if self._is_renamed(path, folder_of(entry.path)))
        if not (namesakes or may_be_copy) or not (mark := mark_of(self._view, entry)):
            return
        originals = [*self._marked.get(mark, ()), *self._marked.get(version, ())] if may_be_copy else []
        if self._known.folders is None:
            # Any folder may be the new one, so it takes more: the old one has lost most of its files.
            yield from (path for path in originals if folder_of(path) in self._deserted)
            return
        hidden = [path for path in self._marked.get(version, ()) or originals if not self._allows(path, "read")]
        if hidden and (version in self._known.shared or self._is_common(self._versions[version])):
            return  # It is boilerplate.
        yield from (path for path in originals if not self._allows(path, "read"))
        lately = [path for path in namesakes if self._now - (files[path].left_at or self._now) <= NEW_SECONDS]
        if lately and not self._has_common_name(entry.path):
            yield from lately

    def _is_renamed(self, source: str, folder: str) -> bool:
        """Whether this very folder held the file."""
        inode = self._known.files[source].inode
        return bool(inode) and inode == self._inode(folder) and self._holds(folder, folder_of(source))

    def _holds(self, folder: str, old: str) -> bool:
        """Whether it has half the names that `old` last had. An inode alone says little, as they are used again."""
        if (old, folder) not in self._renamed:
            traced = {path: self._known.files[path].left_at for path in self._within.get(old, ())}
            last = [path for path, left_at in traced.items() if self._now - (left_at or self._now) <= 3 * NEW_SECONDS]
            places = [self._root / (folder + path.removeprefix(old)) for path in last or traced]
            self._renamed[old, folder] = 2 * sum(os.path.lexists(at) or is_evicted(at) for at in places) >= len(places)
        return self._renamed[old, folder]

    def _restriction(self, path: str) -> Rule | None:
        read, write = self.rules.decide(path, "read"), self.rules.decide(path, "write")
        if write.allowed:
            return None
        source, followed = write.source or "", self._known.followed
        unwritable = False if not self.rules.stated(path, "write").allowed else None
        return Rule(followed[source].folder if source in followed else source, read.allowed and None, unwritable)

    def _home(self, path: str, source: str, flag: Flag) -> str:
        """The new folder that stands where the restricted one stood."""
        home, old = folder_of(path), folder_of(source)
        while _name(home) == _name(old) and self._is_new(folder_of(home)) and not self._allows(folder_of(old), flag):
            home, old = folder_of(home), folder_of(old)
        return home

    def _allows(self, path: str, flag: Flag) -> bool:
        return self.rules.decide(path, flag).allowed

    def _is_new(self, folder: str) -> bool:
        sighting = (self._known.folders or {}).get(folder)
        return sighting is not None and sighting.new_since is not None

    def _is_common(self, entries: Iterable[Entry]) -> bool:
        """Whether the owner has one of them in a folder that is readable, and not new."""
        settled = (entry for entry in entries if not self._is_new(folder_of(entry.path)))
        return any(self._allows(entry.path, "read") and not self._is_written(entry) for entry in settled)

    def _has_common_name(self, path: str) -> bool:
        if (name := _name(path)) not in self._common_names:
            others = (other for other in self._view.named(path) if other not in self._known.files)
            self._common_names[name] = self._is_common(filter(None, map(self._view.get, others)))
        return self._common_names[name]

    def _is_written(self, entry: Entry) -> bool:
        """If what an agent wrote counted, it could test a guess at a hidden note by seeing what becomes denied."""
        return (_name(entry.path), entry.revision) in self._written

    def _departed(self, name: str) -> list[str]:
        """Asks the disk, as the index may hear of a file's arrival before it hears of its leaving."""
        if name not in self._gone:
            self._gone[name] = [path for path in self._named.get(name, ()) if not os.path.lexists(self._root / path)]
        return self._gone[name]

    def _inode(self, folder: str) -> int:
        if folder not in self._inodes:
            self._inodes[folder] = 0
            with suppress(OSError):
                self._inodes[folder] = os.lstat(self._root / folder).st_ino
        return self._inodes[folder]

    @cached_property
    def _named(self) -> dict[str, list[str]]:
        return _grouped((_name(path), path) for path in self._known.files)

    @cached_property
    def _within(self) -> dict[str, list[str]]:
        return _grouped((folder, path) for path in self._known.files for folder in lineage(folder_of(path)))

    @cached_property
    def _marked(self) -> dict[str, list[str]]:
        return _grouped((mark, path) for path, trace in self._known.files.items() for mark in trace.marks)

    @cached_property
    def _versions(self) -> dict[str, list[Entry]]:
        return _grouped((version_of(entry), entry) for entry in self._view.entries)

    @cached_property
    def _deserted(self) -> set[str]:
        left = _grouped((folder_of(path), not os.path.lexists(self._root / path)) for path in self._known.files)
        return {folder for folder, gone in left.items() if 2 * sum(gone) > len(gone)}

    @cached_property
    def _written(self) -> set[tuple[str, str]]:
        # A change to a file that is itself restricted was no guess: the owner made it, or it came before the rule.
        traced = self._known.files
        return {
            (_name(path), revision if is_note(path) else "")
            for old, path, revision in self._read_written()
            if old not in traced and path not in traced
        }


def _grouped(pairs: Iterable[tuple[str, Value]]) -> dict[str, list[Value]]:
    groups: dict[str, list[Value]] = {}
    for key, value in pairs:
        groups.setdefault(key, []).append(value)
    return groups


def _name(path: str) -> str:
    return fold(path.rpartition("/")[2])
