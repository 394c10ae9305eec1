"""Get the text of attachments in the background, and index it like a note's."""

from __future__ import annotations

from dataclasses import replace

from indexer.attachments.texts import FileTexts
from indexer.base.errors import Damaged, explain
from indexer.base.problems import ProblemKind
from indexer.disk.folder import VaultFolder
from indexer.notes.names import printable
from indexer.records import Document, Entry, Record, StoredLink, describe
from indexer.stores.stores import Stores
from indexer.sync.upkeep import Upkeep
from indexer.sync.worker import AT_ONCE, UNTIL_WOKEN, Rest, Worker


class AttachmentSync:
    def __init__(self, folder: VaultFolder, stores: Stores, texts: FileTexts, upkeep: Upkeep) -> None:
        self._folder = folder
        self._stores = stores
        self._texts = texts
        self._upkeep = upkeep
        self.worker = Worker(self._step, lambda error: explain(error, "The text of attachments cannot be indexed"))

    def _step(self) -> Rest:
        """Read every attachment that awaits its text, the smallest first."""
        stores = self._stores
        with stores.lock.reading():
            waiting = [stores.entries[doc_id] for doc_id in stores.entries.awaiting_text]
        for entry in sorted(waiting, key=lambda entry: entry.stamp.size):
            record = self._read(entry)
            if self.worker.stopping.is_set():
                return AT_ONCE
            self._commit(entry, record)
        self.worker.note_success()
        return AT_ONCE if waiting else UNTIL_WOKEN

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
        stores = self._stores
        rebuilds = stores.rebuilds
        try:
            with stores.changing:
                if stores.entries.get(entry.id) is entry:
                    stores.commit([record])
        except Damaged as damage:
            self._upkeep.heal(damage, rebuilds)
            raise
