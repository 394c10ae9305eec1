"""Get the text of attachments in the background, and index it like a note's."""

from __future__ import annotations

import threading
from dataclasses import replace

from indexer.attachments.texts import FileTexts
from indexer.base.errors import Damaged, explain
from indexer.base.problems import ProblemKind
from indexer.disk.folder import VaultFolder
from indexer.notes.names import printable
from indexer.records import Document, Entry, Record, StoredLink, describe
from indexer.stores.stores import Stores
from indexer.sync.upkeep import Upkeep

_RETRY_SECONDS = 5.0


class AttachmentSync:
    def __init__(
        self, folder: VaultFolder, stores: Stores, texts: FileTexts, upkeep: Upkeep, stopping: threading.Event
    ) -> None:
        self._folder, self._stores, self._texts, self._upkeep, self._stopping = folder, stores, texts, upkeep, stopping
        self.wake = threading.Event()
        self.error = ""
        """Why text that was read cannot be stored."""

    def run(self) -> None:
        """Runs until `stopping` and then `wake` are set. No failure ends it."""
        stores = self._stores
        while not self._stopping.is_set():
            self.wake.clear()
            with stores.lock.reading():
                waiting = [stores.entries[number] for number in stores.entries.awaiting_text]
            try:
                for entry in sorted(waiting, key=lambda entry: entry.stamp.size):
                    record = self._read(entry)
                    if self._stopping.is_set():
                        return
                    self._commit(entry, record)
                self.error = ""
            except Exception as error:
                self.error = explain(error, "The text of attachments cannot be indexed")
                self._stopping.wait(_RETRY_SECONDS)
            if not waiting and not self._stopping.is_set():
                self.wake.wait()

    def _read(self, entry: Entry) -> Record:
        done = replace(entry, awaits_text=False, problem_kinds=ProblemKind.HARMLESS)
        try:
            found = self._texts.read(self._folder.location(entry.path), entry.path)
            done = replace(done, revision=found.revision, origin=found.origin, problem=found.problem)
            if found.problem and entry.stamp.size:
                done = replace(done, problem_kinds=ProblemKind.NOT_EXTRACTED)
            if found.retry:
                done = replace(done, stamp=done.stamp.unsure())
            text = printable(found.text)
            record = describe(done, text, found.pages) if text.strip() else Record(done, Document())
            links = [
                StoredLink(entry.id, link.target, link.style, link.embed, line, -1, link.part)
                for link, line in found.links
            ]
            return replace(record, links=links)
        except Exception as error:  # One bad file never stops the rest.
            problem = explain(error, "It could not be read")
            return Record(replace(done, problem=problem, problem_kinds=ProblemKind.NOT_EXTRACTED), Document())

    def _commit(self, entry: Entry, record: Record) -> None:
        stores, rebuilds = self._stores, self._stores.rebuilds
        try:
            with stores.changing:
                if stores.entries.get(entry.id) is entry:
                    stores.commit([record])
        except Damaged as damage:
            self._upkeep.heal(damage, rebuilds)
            raise
