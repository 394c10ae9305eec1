"""The vault at one moment: which folders are new, and which files have left or reached a folder."""

from __future__ import annotations

import os
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path

from brain.access.folders import Flag, FolderRules
from brain.access.traces import Hold, Trace, Traces
from indexer.base.files import is_evicted
from indexer.notes.fingerprint import fingerprint_of, written_lines
from indexer.notes.names import file_name, folder_of, is_note, lineage
from indexer.records import Entry
from indexer.view.view import View

NEW_SECONDS = 3600
"""How long a folder with files of its own stays new. Sync tools move a folder file by file, in any order."""
_WITNESSES, _SAMPLE_FILES, _KEPT_VERSIONS = 5, 25, 3
Written = Callable[[], Iterable[tuple[str, str, str]]]
"""Gives the old path, the path and the revision of each file that was written through brain."""


class Look:
    def __init__(self, root: Path, view: View, traces: Traces, written: Written) -> None:
        self.root, self.view, self.traces, self._read_written = root, view, traces, written
        self.now = time.time()
        # The index may hear of a file's arrival before it hears of its leaving.
        self.is_on_disk = cache(lambda path: os.path.lexists(root / path) or is_evicted(root / path))

    def is_recent(self, moment: float) -> bool:
        return self.now - moment < NEW_SECONDS

    def is_written(self, entry: Entry | None) -> bool:
        """If what an agent wrote were evidence, it could test a guess at a hidden note by seeing what is denied."""
        return entry is not None and (file_name(entry.path), entry.revision) in self._written

    @cached_property
    def _written(self) -> set[tuple[str, str]]:
        # A change to a file that is itself restricted was no guess: the owner made it, or it came before the rule.
        traced = {path for trail in self.traces.trails.values() for path in trail.files}
        changes = (change for change in self._read_written() if traced.isdisjoint(change[:2]))
        return {(file_name(path), revision if is_note(path) else "") for _, path, revision in changes}

    def trace(self, flag: Flag, rules: FolderRules, entries: Iterable[Entry]) -> None:
        """Note what the restricted files among these are known by."""
        files = self.traces.trails[flag].files
        for entry in entries:
            known = files.get(entry.path, Trace()).fingerprints
            if rules.stated(entry.path, flag).allowed:
                if known and self.is_on_disk(entry.path):
                    del files[entry.path]
            elif known[:1] != (entry.fingerprint,):
                versions = tuple(dict.fromkeys((entry.fingerprint, *known)))[:_KEPT_VERSIONS]
                longest = max(written_lines(self.view.document(entry).text), key=len, default="")
                files[entry.path] = Trace(versions, longest and fingerprint_of(longest))
        self.note_departures(files, self.view.get)

    def note_departures(self, files: dict[str, Trace], is_listed: Callable[[str], object]) -> None:
        for path, trace in files.items():
            if is_listed(path) and self.is_on_disk(folder_of(path)):
                files[path] = trace._replace(left_at=0.0) if trace.left_at else trace
            elif not trace.left_at and not self.is_on_disk(path):
                files[path] = trace._replace(left_at=self.now)

    def folders_gone(self, files: dict[str, Trace]) -> list[tuple[str, list[str]]]:
        """Each folder that has lately gone, with the paths that its files had in it."""
        names = defaultdict(list)
        for path in (path for path, trace in files.items() if self.is_recent(trace.left_at)):
            for folder in lineage(folder_of(path)):
                names[folder].append(path.removeprefix(f"{folder}/"))
        return sorted(item for item in names.items() if not self.is_on_disk(item[0]))

    def home_of(self, path: str, source: str, is_part: Callable[[str], bool]) -> Hold:
        """The new folder that stands where the source's stood. A folder `is_part` of a larger restricted one."""
        new, old = folder_of(path), folder_of(source)
        while file_name(new) == file_name(old) and folder_of(new) in self.new_folders and is_part(old):
            new, old = folder_of(new), folder_of(old)
        return Hold(old, new)

    def folders_with(self, names: list[str], folders: Iterable[str]) -> Iterator[str]:
        """Those of the folders that have most of these files."""
        sample = names[:: len(names) // _SAMPLE_FILES + 1]
        for folder in folders:
            paths = filter(self.is_on_disk, (f"{folder}/{name}" for name in sample))
            if is_most([path for path in paths if not self.is_written(self.view.get(path))], sample):
                yield folder

    @cached_property
    def new_folders(self) -> set[str]:
        old = (folder for folder, since in self._ages_that_hold.items() if not self.is_recent(since))
        return set(self.view.folders).difference(*map(lineage, old))

    @cached_property
    def _ages_that_hold(self) -> dict[str, float]:
        """A folder that has lost all the files that it was known by is another folder of the same name."""
        ages = (self.traces.ages or {}).items()
        return {folder: since for folder, (since, paths) in ages if not paths or any(map(self.is_on_disk, paths))}

    def note_ages(self) -> None:
        """Start the time of each folder that has its first file with any content. At the first look, all are old."""
        own = defaultdict(list)
        for entry in self.view.entries:
            if entry.stamp.size:
                own[folder_of(entry.path)].append(entry.path)
        ages, start = self._ages_that_hold, 0.0 if self.traces.ages is None else self.now
        self.traces.ages = {folder: (ages.get(folder, start), paths[:_WITNESSES]) for folder, paths in own.items()}


def is_most(part: Collection[str], whole: Collection[str]) -> bool:
    return 2 * len(part) > len(whole)
