"""One Tantivy index: its writer, its last published commit, and the check of its files."""

from __future__ import annotations

import json
import struct
import zlib
from pathlib import Path
from typing import Any

import tantivy
from tantivy import Query

from indexer.base.errors import Damaged, Store
from indexer.stores.errors import translated
from indexer.stores.word_fields import PADDING, PRESENT, SCHEMA
from indexer.text.tokens import SEPARATED, SEPARATED_AND_STEMMED

MARKER_ID = -1
_HEAP_BYTES = 32_000_000


class Shard:
    """What is read of a shard is as of its last `publish`."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(mode=0o700, exist_ok=True)
        self._folder = folder
        self._writer: tantivy.IndexWriter | None = None
        self.is_changed = False
        """Whether anything was added or removed since the last `publish`."""
        with translated(Store.WORDS):
            self._index = tantivy.Index(SCHEMA, path=str(folder))
            self._index.register_tokenizer("stemmed", SEPARATED_AND_STEMMED)
            self._index.register_tokenizer("written", SEPARATED)
            self._index.config_reader("manual")
        self.publish()

    def publish(self) -> None:
        """Let searches see the last commit."""
        with translated(Store.WORDS):
            self._index.reload()
            self._take_snapshot()
        self.is_changed = False

    def _take_snapshot(self) -> None:
        self.searcher = searcher = self._index.searcher()
        self.files = searcher.doc_freq("names", PRESENT)
        """The number of files in Tantivy's statistics, which count replaced ones too."""
        markers = searcher.doc_freq("id", MARKER_ID)
        padding = searcher.doc_freq("names", PADDING)
        self.size = self.files + markers + padding
        """The number of Tantivy's own documents in those statistics."""
        self.live_files = searcher.num_docs - min(markers, 1)
        if padding:
            self.live_files = self.count(Query.term_query(SCHEMA, "names", PRESENT, "basic"))
        self.replaced = self.files - self.live_files

    def count(self, query: Query) -> int:
        found: Any = self.searcher.search(query, 1)
        return int(found.count)

    def fetch(self, query: Query, limit: int) -> list[tuple[int, float]]:
        """Return the ids and scores of the best hits."""
        hits = self.searcher.search(query, max(limit, 1), count=False).hits
        doc_ids = self.searcher.fast_field_values("id", [address for _, address in hits])
        return [(int(doc_id or 0), hit[0]) for doc_id, hit in zip(doc_ids, hits, strict=True)]

    def _writing(self) -> tantivy.IndexWriter:
        self.is_changed = True
        if self._writer is None:
            self._writer = self._index.writer(_HEAP_BYTES, 1)
            # What a killed writer left behind would make the next commit fail.
            self._writer.garbage_collect_files()
        return self._writer

    def may_hold(self, doc_id: int) -> bool:
        with translated(Store.WORDS):
            return self.is_changed or (self.files > 0 and self.searcher.doc_freq("id", doc_id) > 0)

    def remove(self, doc_id: int) -> None:
        with translated(Store.WORDS):
            self._writing().delete_documents_by_term("id", doc_id)

    def add(self, *documents: tantivy.Document) -> None:
        """Hand them to Tantivy, which indexes them on a thread of its own."""
        with translated(Store.WORDS):
            for document in documents:
                self._writing().add_document(document)

    def commit(self) -> None:
        with translated(Store.WORDS):
            self._writing().commit()

    def abandon(self) -> None:
        """Drop what was not committed."""
        self._writer = None

    def check(self) -> None:
        """Open the files afresh and compare each with its checksum. Raises Damaged."""
        self.finish_writing()
        with translated(Store.WORDS):
            tantivy.Index.open(str(self._folder)).searcher()
            segments = json.loads((self._folder / "meta.json").read_bytes())["segments"]
            for segment in segments:
                for file in self._folder.glob(segment["segment_id"].replace("-", "") + ".*"):
                    if file.suffix != ".del" and not _is_whole(file.read_bytes()):
                        raise Damaged(Store.WORDS, f"{file.name} does not match its checksum", certain=True)

    def finish_writing(self) -> None:
        """Wait for Tantivy's merges, and let go of the writer."""
        writer = self._writer
        self._writer = None
        if writer:
            with translated(Store.WORDS):
                writer.wait_merging_threads()

    def close(self) -> None:
        try:
            self.finish_writing()
        finally:
            # Windows cannot delete a file that is still mapped.
            self._index = tantivy.Index(SCHEMA)
            self._take_snapshot()


def _is_whole(data: bytes) -> bool:
    """Whether a file matches its CRC-32. That is in a JSON footer, followed by its length and a magic number."""
    end = len(data) - 8
    start = end - struct.unpack_from("<I", data, end)[0] if end > 0 else -1
    return start >= 0 and json.loads(data[start:end]).get("crc") == zlib.crc32(memoryview(data)[:start])
