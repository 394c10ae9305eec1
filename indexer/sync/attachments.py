"""Get the text of attachments in the background, and index it like a note's."""

from __future__ import annotations

import time
from collections import deque
from collections.abc import Generator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import closing
from dataclasses import replace

from indexer.attachments.texts import ONLY_DESCRIBED, Choices, FileText, FileTexts
from indexer.base.errors import Damaged, explain
from indexer.base.problems import ProblemKind
from indexer.describe import describe
from indexer.disk.folder import VaultFolder
from indexer.formats.table import SOURCE
from indexer.notes.names import printable
from indexer.records import Document, Entry, Record, StoredLink
from indexer.stores.stores import Stores
from indexer.sync.describing import awaiting_text
from indexer.sync.upkeep import Upkeep
from indexer.sync.worker import AT_ONCE, UNTIL_WOKEN, Rest, Worker

_READ_AHEAD = 8
# A commit costs more than converting a small document. These keep a batch from holding its files back for long.
_BATCH_SECONDS = 1.0
_BATCH_CHARS = 4_000_000

Batch = list[tuple[Entry, Record]]
"""Each file's new record, with the entry from which it was made."""


class AttachmentSync:
    def __init__(self, folder: VaultFolder, stores: Stores, texts: FileTexts, upkeep: Upkeep) -> None:
        self._folder = folder
        self._stores = stores
        self._texts = texts
        self._upkeep = upkeep
        self.worker = Worker(self._step, lambda error: explain(error, "The text of attachments cannot be indexed"))

    def follow(self, choices: Choices) -> None:
        """Drop the text of the files that these choices would have read otherwise, and have them read again."""
        stores = self._stores
        texts = self._texts
        with stores.changing:
            earlier = texts.choices
            texts.choices = choices
            try:
                attachments = (entry for entry in stores.entries.by_path.values() if not entry.is_note)
                stores.commit([awaiting_text(entry, texts) for entry in attachments if self._is_outdated(entry)])
            except BaseException:
                texts.choices = earlier  # The next call tries again.
                raise

    def _is_outdated(self, entry: Entry) -> bool:
        if entry.has_listed_suffix != (self._texts.format_of(entry.path) is SOURCE):
            return True
        if not (entry.format.is_document and self._texts.stored.any_of_size(entry.stamp.size)):
            return False
        is_only_described = entry.problem.endswith(ONLY_DESCRIBED)
        is_read_otherwise = is_only_described == self._texts.choices.documents_are_open
        return entry.awaits_text or ("agent" in entry.origin and is_read_otherwise)

    def _step(self) -> Rest:
        """Read every attachment that awaits its text, the smallest first."""
        stores = self._stores
        with stores.lock.reading():
            waiting = [stores.entries[doc_id] for doc_id in stores.entries.awaiting_text]
        with closing(self._batches(deque(sorted(waiting, key=lambda entry: entry.stamp.size)))) as batches:
            for batch in batches:
                if self.worker.stopping.is_set():
                    return AT_ONCE
                self._commit(batch)
        self.worker.note_success()
        return AT_ONCE if waiting else UNTIL_WOKEN

    def _batches(self, waiting: deque[Entry]) -> Generator[Batch, None, None]:
        """The next files are converted in the child process while this thread parses and commits those before."""
        ahead: deque[tuple[Entry, Future[FileText]]] = deque()
        pool = ThreadPoolExecutor(1, "attachment-reader")
        try:
            while waiting or ahead:
                batch: Batch = []
                room = _BATCH_CHARS
                deadline = time.monotonic() + _BATCH_SECONDS
                while (waiting or ahead) and room > 0 and time.monotonic() < deadline:
                    while waiting and len(ahead) < _READ_AHEAD:
                        ahead.append((waiting[0], pool.submit(self._read, waiting.popleft())))
                    entry, reading = ahead[0]
                    if wait([reading], deadline - time.monotonic()).done:
                        ahead.popleft()
                        record = _record(entry, reading)
                        batch.append((entry, record))
                        room -= len(record.document.text) if record.document else 0
                yield batch
        finally:
            pool.shutdown(cancel_futures=True)

    def _read(self, entry: Entry) -> FileText:
        return self._texts.read(self._folder.location(entry.path), entry.path)

    def _commit(self, batch: Batch) -> None:
        stores = self._stores
        rebuilds = stores.rebuilds
        try:
            with stores.changing:
                stores.commit([record for entry, record in batch if stores.entries.get(entry.id) is entry])
        except Damaged as damage:
            self._upkeep.heal(damage, rebuilds)
            raise


def _record(entry: Entry, reading: Future[FileText]) -> Record:
    done = replace(entry, awaits_text=False, problem_kinds=ProblemKind.HARMLESS)
    try:
        found = reading.result()
        done = replace(done, revision=found.revision, origin=found.origin, problem=found.problem)
        if found.problem and entry.stamp.size and not found.is_withheld:
            done = replace(done, problem_kinds=ProblemKind.NOT_EXTRACTED)
        if found.retry:
            done = replace(done, stamp=done.stamp.unsure())
        text = printable(found.text)
        record = describe(done, text, found.pages) if text.strip() else Record(done, Document())
        links = [
            StoredLink(entry.id, link.target, link.style, link.embed, line, -1, link.part) for link, line in found.links
        ]
        return replace(record, links=links)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # One bad file never stops the rest, even if the Markdown parser panics.
        problem = explain(error, "It could not be read") if isinstance(error, Exception) else "It could not be parsed."
        return Record(replace(done, problem=problem, problem_kinds=ProblemKind.NOT_EXTRACTED), Document())
