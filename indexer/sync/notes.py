"""Make the index match the disk. Start-up, the watcher, reindex and writes all come through here."""

from __future__ import annotations

import os
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from types import MappingProxyType
from typing import NamedTuple

from indexer.apps.known import SETTINGS_FILES
from indexer.attachments.texts import FileTexts
from indexer.base import limits
from indexer.base.collector import collector_paused
from indexer.base.files import Stamp
from indexer.base.problems import Problem, ProblemKind
from indexer.disk.folder import VaultFolder
from indexer.disk.ignore import IGNORE_FILE, Ignore
from indexer.disk.scan import Listing, scan
from indexer.embedding.native import release_freed_memory
from indexer.formats.table import NOTE, format_of
from indexer.notes.date_order import Order
from indexer.notes.decode import revision_of
from indexer.notes.dialect import Dialect
from indexer.notes.names import file_name, folder_of, is_note, lineage, name_of
from indexer.records import Document, Entry, Record
from indexer.stores.stores import Stores
from indexer.sync.date_orders import misdated
from indexer.sync.describing import awaiting_text, described, read_file
from indexer.sync.parsing import Draft, DueNote, Parsers
from indexer.sync.reuse import Reuse
from indexer.sync.templates import Templates

# The first batch is small so that search answers early. Later ones grow, as every commit has a price.
_FIRST_BATCH = 200
_LARGEST_BATCH = 1000
_BATCH_BYTES = 4_000_000
_BATCHES_FOR_A_FOLDER = 3
"""A batch may be so many times as large, to hold a whole folder."""


class _Job(NamedTuple):
    """How a batch is to be read."""

    force: bool
    reuse: Reuse
    parsers: Parsers
    date_orders: Mapping[str, Order | None] = MappingProxyType({})


class _Found(NamedTuple):
    """What a scan saw, and by which rules."""

    listing: Listing
    ignore: Ignore
    dialect: Dialect
    gone: list[str]
    """The indexed files that it did not see."""
    version: int | None
    """The version of the stores for which that holds, or None if they changed during the scan."""


class NoteSync:
    def __init__(
        self, folder: VaultFolder, stores: Stores, texts: FileTexts, counts: Counter[str], stopping: threading.Event
    ) -> None:
        self._folder = folder
        self._stores = stores
        self._texts = texts
        self._counts = counts
        self._stopping = stopping
        self._templates = Templates(stores)
        self._large_sync = threading.RLock()
        """Syncs of several batches take turns, or each would start children and parse the same notes."""
        self._is_reading_all = False
        """Whether such a sync of the whole vault is under way."""
        self.waiting: set[str] = set()
        """Files that are known to differ from the index."""
        self.problems: dict[str, Problem] = {}
        """The problems of places that have no entry. It is replaced, never changed, as readers take no lock."""

    def run(self, places: Iterable[str] = ("",), *, force: bool = False) -> None:
        """Look at or below each place. A note named outright is read even if it looks unchanged; `force` reads all."""
        folder = self._folder
        places = set(places)
        # One note that is read or saved during a first index does not wait for all the others.
        is_new = folder.check() and not self._is_reading_all
        ignore = folder.read_ignore()
        dialect = folder.read_settings().dialect
        sifted = folder.applied in (None, ignore) and folder.dialect in (None, dialect)
        # Only a walk from the root finds a name that is not UTF-8.
        if is_new or not sifted or not places.isdisjoint(folder.spellings):
            places.add("")
        stores = self._stores
        version = stores.version
        listing = folder.scan(ignore, _outermost(places))
        if folder.read_ignore() is not ignore:  # The scan has found an ignore file.
            self.run([*places, ""], force=force)
            return
        with stores.changing:
            gone = self._compare(listing, places)
            raced = version != stores.version
            due = list(listing.files) if force else self._outdated(listing, places, dialect)
            self.waiting.update(path for path in due if path not in places)
            version = stores.version
            reuse = Reuse(stores, gone, due)
            had_numeric_dates = self._has_numeric_dates([*due, *gone])
        batches = list(_batches(_in_order(due, listing), listing))
        found = _Found(listing, ignore, dialect, gone, None if raced else version)
        alone = Parsers([], dialect, self._stopping)
        if len(batches) == 1:
            self._commit_batches(batches, found, _Job(force, reuse, alone))
        elif self._large_sync.acquire(blocking=False):
            try:
                self._is_reading_all = "" in places
                self._commit_batches(batches, found, _Job(force, reuse, alone))
                self._give_memory_back()
            finally:
                self._is_reading_all = False
                self._large_sync.release()
        else:
            with self._large_sync:
                self.run(places, force=force)
            return
        if self._stopping.is_set():
            return
        if "" in places or had_numeric_dates or self._has_numeric_dates(due):
            self._settle_dates(alone)
        if "" in places:
            with stores.changing:
                stores.catalogue.remember("root", folder.adopt())
                folder.applied = ignore
                folder.dialect = dialect

    def _commit_batches(self, batches: list[list[str]], found: _Found, first_job: _Job) -> None:
        """The first batch does not wait for children to start."""
        folder = self._folder
        stores = self._stores
        gone = found.gone
        later = [self._to_parse(batch, found.listing, found.dialect, first_job.force) for batch in batches[1:]]
        job = first_job
        with Parsers(later, found.dialect, self._stopping) as parsers:
            # The entries to come take the room of these. Python cannot give back what is freed among them later.
            later.clear()
            found.listing.files.clear()
            for batch in batches:
                if self._stopping.is_set():
                    return
                with stores.changing, collector_paused():
                    if gone and found.version != stores.version:
                        gone = list(set(gone) - scan(folder.root, found.ignore, gone).files.keys())
                    # Another sync may have met a new .brainignore meanwhile.
                    latest = folder.ignore
                    wanted = batch if latest is found.ignore else [path for path in batch if not latest.hides(path)]
                    self._commit(wanted, gone, job)
                gone = []
                job = first_job._replace(parsers=parsers)
                self.waiting.difference_update(batch)
                time.sleep(0)  # Let a waiting write have the lock.

    def _give_memory_back(self) -> None:
        with self._stores.changing:
            self._templates.forget()
            if not self.waiting:
                self.waiting.clear()  # An emptied set keeps its room.
        release_freed_memory()

    def _has_numeric_dates(self, paths: list[str]) -> bool:
        return any(entry and entry.numeric_date for entry in map(self._stores.entries.by_path.get, paths))

    def _settle_dates(self, parsers: Parsers) -> None:
        """Read the notes again whose date means another day in the order that their folder shows by now."""
        stores = self._stores
        with stores.changing:
            orders = misdated(stores.entries.by_path.values())
        paths = list(orders)
        for start in range(0, len(paths), _FIRST_BATCH):
            if self._stopping.is_set():
                return
            with stores.changing:
                batch = [path for path in paths[start : start + _FIRST_BATCH] if path in stores.entries.by_path]
                self._commit(batch, [], _Job(True, Reuse(stores, [], batch), parsers, orders))

    def _to_parse(self, paths: list[str], listing: Listing, dialect: Dialect, force: bool) -> list[DueNote]:
        """Return the notes that will surely be parsed. One that has kept its size may only have been touched."""
        notes = []
        for path in filter(is_note, paths):
            size = listing.files[path].size
            old = self._stores.entries.by_path.get(path)
            if force or not old or (old.stamp.size, old.dialect) != (size, dialect):
                notes.append(DueNote(path, str(self._folder.location(path)), size))
        return notes

    def _outdated(self, listing: Listing, places: set[str], dialect: Dialect) -> list[str]:
        """Return the files that a scan saw, and that are to be read."""
        outdated = []
        for path, stamp in listing.files.items():
            entry = self._stores.entries.by_path.get(path)
            is_read_anyway = entry and entry.is_note and (path in places or entry.dialect != dialect)
            if entry is None or entry.stamp != stamp or is_read_anyway:
                outdated.append(path)
        return outdated

    def _compare(self, listing: Listing, places: set[str]) -> list[str]:
        """Take over what the scan saw of folders and problems, and return the indexed files that it did not see."""
        stores = self._stores
        ignore = self._folder.ignore

        def scanned(path: str) -> bool:
            above = lineage(path)
            return not places.isdisjoint(above) and listing.unreadable.isdisjoint(above)

        known: Iterable[str] = places & stores.entries.by_path.keys()
        folders = stores.folders
        if "" in places or not places.isdisjoint(folders):
            known = stores.entries.by_path
            folders = frozenset(folder for folder in folders if folder in listing.folders or not scanned(folder))
        found = {
            above for path in places & (listing.files.keys() | listing.folders) for above in lineage(folder_of(path))
        }
        found |= listing.folders
        if not found <= folders:  # Otherwise it stays the same object, which spares the watcher a comparison.
            folders |= found
        spellings = {path: real for path, real in self._folder.spellings.items() if not scanned(path)}
        self._folder.spellings = spellings | listing.spellings
        problems = {path: why for path, why in self.problems.items() if places.isdisjoint(lineage(path))}
        problems = {path: why for path, why in problems.items() if path not in SETTINGS_FILES}
        problems = {path: why for path, why in problems.items() if file_name(path) != IGNORE_FILE}
        for path, reason in (*self._folder.settings.problems, *ignore.problems.items()):
            problems[path] = Problem(ProblemKind.HARMLESS, reason)
        self.problems = problems | listing.problems
        self.waiting -= {path for path in list(self.waiting) if path not in listing.files and scanned(path)}
        stores.set_folders(folders)
        unseen = (path for path in known if path not in listing.files)
        return [path for path in unseen if scanned(path) or ignore.hides(path)]

    def _commit(self, paths: list[str], gone: list[str], job: _Job) -> None:
        counts = Counter[str]()
        self._stores.commit(self._changes(paths, gone, job, counts))
        self._templates.committed()
        self._counts.update(+counts)

    def _changes(self, paths: list[str], gone: list[str], job: _Job, counts: Counter[str]) -> Iterator[Record | int]:
        entries = self._stores.entries
        removed = [entries.by_path[path] for path in gone if path in entries.by_path]
        unused = entries.unused_ids()
        records = []
        drafts = []
        for path in paths:
            old = entries.by_path.get(path)
            try:
                record = self._read(path, old, old.id if old else next(unused), job)
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                self._folder.check()
                if old:
                    removed.append(old)
                continue
            if isinstance(record, Draft):
                drafts.append(record)
            elif record.document or record.entry != old:
                records.append(record)
            if record.entry.is_note and (not old or old.revision != record.entry.revision):
                counts["changed" if old else "added"] += 1
        counts["removed"] = sum(entry.is_note for entry in removed)
        for record in self._templates.marked(records, drafts, removed, job.parsers):
            yield job.reuse.applied(record, entries.by_path.get(record.entry.path))
        yield from (entry.id for entry in removed)

    def _read(self, path: str, old: Entry | None, doc_id: int, job: _Job) -> Record | Draft:
        force = job.force
        location = self._folder.location(path)
        dialect = self._folder.settings.dialect
        kind = format_of(path).kind
        date_order = job.date_orders.get(path)
        with_stamp = partial(Entry, doc_id, path, kind, title=name_of(path), dialect=dialect, date_order=date_order)
        stamp = old.stamp if old else Stamp(0, 0, 0)
        try:
            stamp = Stamp.of(os.lstat(location))
            if kind != NOTE.kind:
                if old and old.stamp == stamp and not force:
                    return Record(old)
                return awaiting_text(with_stamp(stamp), self._texts)
            data, stamp = read_file(location)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise
        except OSError as error:
            # It may be a cloud file that is not on this disk for now, so what was indexed of it stays.
            problem = f"It cannot be read ({error.strerror}); check its permissions, or that it is downloaded."
            kept = replace(old or with_stamp(stamp), stamp=stamp.unsure())
            return Record(replace(kept, problem=problem, problem_kinds=ProblemKind.UNREADABLE))
        self._counts["read"] += 1
        if data is None:
            problem = f"It is larger than {limits.NOTE_BYTES // 2**20} MB and was not indexed; split it."
            return Record(with_stamp(stamp, problem=problem, problem_kinds=ProblemKind.TOO_LARGE), Document())
        entry = with_stamp(stamp, revision=revision_of(data))
        if old and (old.revision, old.dialect) == (entry.revision, entry.dialect) and not old.problem and not force:
            return Record(replace(old, stamp=stamp))
        return job.parsers.draft(entry, data) or described(entry, data)


def _outermost(places: set[str]) -> list[str]:
    return [place for place in places if places.isdisjoint(lineage(place)[1:])]


def _in_order(paths: list[str], listing: Listing) -> list[str]:
    """Notes go first, since their links decide who may see an attachment, and of them the newest.

    After the first batch they go folder by folder, as a template's lines that are found late cost a second parse.
    """
    newest = sorted(paths, key=lambda path: (not is_note(path), -listing.files[path].mtime_ns))
    ranks = {folder: rank for rank, folder in enumerate(dict.fromkeys(map(folder_of, newest)))}
    rest = sorted(newest[_FIRST_BATCH:], key=lambda path: (not is_note(path), ranks[folder_of(path)]))
    return newest[:_FIRST_BATCH] + rest


def _batches(paths: list[str], listing: Listing) -> Iterator[list[str]]:
    """Split the paths into batches, between folders where that can be. There is at least one, though it may be empty.

    In a folder that is split, the lines of the later notes have many of the earlier ones parsed again.
    """

    def share_of(path: str) -> float:
        """Return how much of an ordinary batch a file takes."""
        size = listing.files[path].size if is_note(path) else 0
        return max(1 / _LARGEST_BATCH, size / _BATCH_BYTES)

    used_before = accumulate(map(share_of, paths[: _FIRST_BATCH - 1]), initial=0.0)
    first = sum(used < 1 for used in used_before)
    yield paths[:first]
    batch: list[str] = []
    used = 0.0
    for _, group in groupby(paths[first:], folder_of):
        folder = list(group)
        is_full = used >= 1 or used + sum(map(share_of, folder)) > _BATCHES_FOR_A_FOLDER
        for path in folder:
            if batch and (is_full or used >= _BATCHES_FOR_A_FOLDER):
                yield batch
                batch = []
                used = 0.0
            is_full = False
            batch.append(path)
            used += share_of(path)
    if batch:
        yield batch
