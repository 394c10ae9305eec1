"""Make the index match the disk. Start-up, the watcher, reindex and writes all come through here."""

from __future__ import annotations

import logging
import os
import stat
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from indexer.attachments.kinds import kind_of
from indexer.attachments.texts import FileTexts
from indexer.base import limits
from indexer.base.files import Stamp
from indexer.notes.decode import decode, revision_of
from indexer.notes.names import folder_of, is_note, lineage, name_of
from indexer.records import NOTE, Document, Entry, Record, describe
from indexer.stores.stores import Stores
from indexer.sync.scan import IGNORE_FILE, Ignore, Listing, scan

log = logging.getLogger(__name__)

# The first batch is small so that search answers early. Later ones grow, as every commit has a price.
_FIRST_BATCH, _LARGEST_BATCH, _BATCH_BYTES = 200, 1000, 4_000_000
_UNSURE = 0
"""In place of a stamp's ctime: read the file again next time."""


class VaultAway(OSError):
    """The vault's folder is gone or empty, as when its drive is not mounted. The index is kept."""

    fix = "Mount or restore it, or if it is meant to be empty, run `brain reindex --full`."


class Sync:
    def __init__(self, root: Path, stores: Stores, texts: FileTexts, stopping: threading.Event) -> None:
        self._root, self._stores, self._texts, self._stopping = root, stores, texts, stopping
        self.ignore = Ignore(root)
        self.waiting: set[str] = set()
        """Files that are known to differ from the index."""
        self.problems: dict[str, str] = {}
        """Of places that have no entry."""
        self.spellings: dict[str, str] = {}
        self._root_identity = stores.catalogue.fact("root")

    def location(self, path: str) -> Path:
        return self._root / self.spellings.get(path, path)

    def root_is_new(self) -> bool:
        """Whether the folder is another than the one last indexed. Raises VaultAway if it holds nothing."""
        try:
            status = os.stat(self._root)
            if [status.st_dev, status.st_ino] == self._root_identity and status.st_nlink:
                return False
            if not self._stores.entries.by_path or any(name[0] != "." for name in os.listdir(self._root)):
                return True
        except OSError as error:
            raise VaultAway(error.errno, "the vault's folder cannot be opened") from error
        raise VaultAway(None, "the vault's folder is empty, and is not the one that was indexed")

    def run(self, places: Iterable[str] = ("",), *, force: bool = False) -> None:
        """Look at or below each place. A note named outright is read even if it looks unchanged; `force` reads all."""
        places, ignore = set(places), Ignore(self._root)
        # Only a walk from the root finds a name that is not UTF-8.
        if self.root_is_new() or ignore.text != self.ignore.text or not places.isdisjoint(self.spellings):
            places.add("")
        self.ignore = ignore
        stores, version = self._stores, self._stores.version
        listing = scan(self._root, ignore, _outermost(places))
        self.root_is_new()  # A drive that left during the scan must not look like a mass deletion.
        with stores.changing:
            gone, raced = self._compare(listing, places), version != stores.version
            due = [
                path
                for path, stamp in listing.files.items()
                if force
                or (entry := stores.entries.by_path.get(path)) is None
                or entry.stamp != stamp
                or (path in places and entry.is_note)
            ]
            self.waiting.update(path for path in due if path not in places)
            version = stores.version
        due.sort(key=lambda path: -listing.files[path].mtime_ns)
        for batch in _batches(due, listing):
            if self._stopping.is_set():
                return
            with stores.changing:
                if gone and (raced or version != stores.version):
                    gone = list(set(gone) - scan(self._root, ignore, gone).files.keys())
                # Another sync may have met a new .brainignore meanwhile.
                latest = self.ignore
                wanted = batch if latest.text == ignore.text else [path for path in batch if not latest.hides(path)]
                self._commit(wanted, gone, force)
            gone = []
            self.waiting.difference_update(batch)
            time.sleep(0)  # Let a waiting write take its turn.
        if "" in places:
            self._remember_root()

    def _compare(self, listing: Listing, places: set[str]) -> list[str]:
        """Take over what the scan saw of folders and problems, and return the indexed files that it did not see."""
        stores = self._stores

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
        if not folders >= (found := found | listing.folders):
            folders |= found
        self.spellings = {path: real for path, real in self.spellings.items() if not scanned(path)} | listing.spellings
        self.problems = {path: why for path, why in self.problems.items() if places.isdisjoint(lineage(path))}
        self.problems |= listing.problems
        if self.ignore.problems:
            self.problems[IGNORE_FILE] = " ".join(self.ignore.problems[:3])
        self.waiting -= {path for path in list(self.waiting) if path not in listing.files and scanned(path)}
        stores.set_folders(folders)
        unseen = (path for path in known if path not in listing.files)
        return [path for path in unseen if scanned(path) or self.ignore.hides(path)]

    def _commit(self, paths: list[str], gone: list[str], force: bool) -> None:
        counts = Counter[str]()
        self._stores.commit(self._changes(paths, gone, force, counts))
        self._stores.counts.update(+counts)

    def _changes(self, paths: list[str], gone: list[str], force: bool, counts: Counter[str]) -> Iterator[Record | int]:
        entries = self._stores.entries
        removed, unused = [entry for path in gone if (entry := entries.by_path.get(path))], entries.unused_ids()
        for path in paths:
            old = entries.by_path.get(path)
            try:
                record = self._read(path, old, old.id if old else next(unused), force)
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                self.root_is_new()
                removed += [old] if old else []
                continue
            if record.document or record.entry != old:
                yield record
                if record.entry.is_note and (not old or old.revision != record.entry.revision):
                    counts["changed" if old else "added"] += 1
        counts["removed"] = sum(entry.is_note for entry in removed)
        yield from (entry.id for entry in removed)

    def _read(self, path: str, old: Entry | None, number: int, force: bool) -> Record:
        location, kind = self.location(path), NOTE if is_note(path) else kind_of(path)
        entry = Entry(number, path, kind, old.stamp if old else Stamp(0, 0, 0), name_of(path))
        try:
            entry = replace(entry, stamp=Stamp.of(os.lstat(location)))
            if kind != NOTE:
                if old and old.stamp == entry.stamp and not force:
                    return Record(old)
                return Record(replace(entry, awaits_text=self._texts.may_have_text(path, entry.stamp.size)), Document())
            data, stamp = read_file(location)
        except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
            raise
        except OSError as error:
            # It may be a cloud file that is not on this disk for now, so what was indexed of it stays.
            problem = f"It cannot be read ({error.strerror}); check its permissions, or that it is downloaded."
            return Record(replace(old or entry, stamp=entry.stamp._replace(ctime_ns=_UNSURE), problem=problem))
        self._stores.counts["read"] += 1
        if data is None:
            problem = f"It is larger than {limits.NOTE_BYTES // 2**20} MB and was not indexed; split it."
            return Record(replace(entry, stamp=stamp, problem=problem), Document())
        entry = replace(entry, stamp=stamp, revision=revision_of(data))
        if old and old.revision == entry.revision and not old.problem and not force:
            return Record(replace(old, stamp=stamp))
        return _described(entry, data)

    def _remember_root(self) -> None:
        status = os.stat(self._root)
        self.root_is_new()  # An empty mount point must never pass for the vault.
        self._root_identity = [status.st_dev, status.st_ino]
        with self._stores.changing:
            self._stores.catalogue.remember("root", self._root_identity)


def read_file(location: Path) -> tuple[bytes | None, Stamp]:
    """A note's bytes, or None past the limit. Neither a symlink nor a pipe that took its place is followed."""
    flags = getattr(os, "O_NOFOLLOW", 0) | getattr(os, "O_NONBLOCK", 0)
    with open(location, "rb", opener=lambda name, usual: os.open(name, usual | flags)) as file:
        status = os.fstat(file.fileno())
        if not stat.S_ISREG(status.st_mode):
            raise FileNotFoundError(location)
        stamp = Stamp.of(status)
        # A second save within the clock's step would leave the stamp as it is.
        step = 2_000_000_000 if status.st_mtime_ns % 10_000_000 == status.st_ctime_ns % 10_000_000 == 0 else 10_000_000
        if any(0 <= time.time_ns() - moment < step for moment in (status.st_ctime_ns, status.st_mtime_ns)):
            stamp = stamp._replace(ctime_ns=_UNSURE)
        return file.read() if status.st_size <= limits.NOTE_BYTES else None, stamp


def _described(entry: Entry, data: bytes) -> Record:
    text, encoding = decode(data)
    if text.count("\x00", 0, 4096) > 8:
        problem = "It holds binary data, or UTF-16 without a BOM, so only its name was indexed; save it as UTF-8."
        return describe(replace(entry, problem=problem), "")
    if encoding.lossy:
        entry = replace(entry, problem=f"Some bytes are not valid {encoding.codec} and were skipped; save it again.")
    try:
        return describe(entry, text)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # One bad note never stops the rest, even if the Markdown parser panics.
        log.exception("Could not parse %r", entry.path)
        return describe(
            replace(entry, problem="It could not be parsed, so only its name was indexed; report this."), ""
        )


def _outermost(places: set[str]) -> list[str]:
    return [place for place in places if places.isdisjoint(lineage(place)[1:])]


def _batches(paths: list[str], listing: Listing) -> Iterator[list[str]]:
    """At least one, though it may be empty."""
    batch: list[str] = []
    size, room = _FIRST_BATCH, _BATCH_BYTES
    for path in paths:
        if len(batch) >= size or room <= 0:
            yield batch
            batch, size, room = [], _LARGEST_BATCH, _BATCH_BYTES
        batch.append(path)
        room -= listing.files[path].size if is_note(path) else 0
    yield batch
