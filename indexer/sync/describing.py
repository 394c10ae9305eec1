"""From a file to its record. The sync and its child processes both do this."""

from __future__ import annotations

import logging
import os
from array import array
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from indexer.attachments.texts import FileTexts
from indexer.base import limits
from indexer.base.files import Stamp, open_regular
from indexer.base.problems import ProblemKind
from indexer.describe import describe, fields_of, with_chunks
from indexer.formats.table import SOURCE
from indexer.notes.chunk import chunks_at
from indexer.notes.decode import decode
from indexer.notes.dialect import PLAIN
from indexer.records import Document, Entry, Record
from indexer.text.boilerplate import find_boilerplate, is_unfilled, without_boilerplate
from indexer.text.recurring import Pieces, Spread

log = logging.getLogger(__name__)


def read_file(location: Path) -> tuple[bytes | None, Stamp]:
    """Return a note's bytes, or None past the limit."""
    with open_regular(location) as file:
        stamp = Stamp.of(os.fstat(file.fileno())).to_keep()
        return file.read() if stamp.size <= limits.NOTE_BYTES else None, stamp


def described(entry: Entry, data: bytes) -> Record:
    """Complete a note's entry from its bytes. What is wrong with them becomes its problem."""
    text, encoding = decode(data)
    if text.count("\x00", 0, 4096) > 8:
        problem = "It holds binary data, or UTF-16 without a BOM, so only its name was indexed; save it as UTF-8."
        return describe(replace(entry, problem=problem, problem_kinds=ProblemKind.BINARY), "")
    if encoding.lossy:
        fix = "so it may be garbled, and cannot be edited; save it again as UTF-8"
        entry = replace(entry, problem=f"Some bytes are not valid Unicode. It was read as {encoding.codec}, {fix}.")
    elif encoding.escaped:
        problem = "Some stray bytes in it are not UTF-8, and were read as windows-1252; retype those that look wrong."
        entry = replace(entry, problem=problem)
    elif not encoding.is_unicode:
        problem = f"It is not Unicode, and was read as {encoding.codec}; if accents look wrong, save it as UTF-8."
        entry = replace(entry, problem=problem)
    try:
        return describe(entry, text)
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:  # One bad note never stops the rest, even if the Markdown parser panics.
        log.exception("Could not parse %r", entry.path)
        problem = "It could not be parsed, so only its name was indexed; report this."
        # The fault may lie in how the vault's app reads the name.
        record = describe(replace(entry, problem=problem, problem_kinds=ProblemKind.UNPARSED, dialect=PLAIN), "")
        return replace(record, entry=replace(record.entry, dialect=entry.dialect))


def awaiting_text(entry: Entry, texts: FileTexts) -> Record:
    """Return the record of an attachment whose text, if it may have any, is yet to be read."""
    awaits_text = texts.may_have_text(entry.path, entry.stamp.size)
    is_listed = texts.format_of(entry.path) is SOURCE
    return Record(replace(entry.unread(), awaits_text=awaits_text, has_listed_suffix=is_listed), Document())


def with_boilerplate(record: Record, pieces: Pieces, spread: Mapping[int, Spread]) -> Record:
    """Mark a record's boilerplate. `spread` has the keys of those of its pieces that recur in its folder."""
    note = record.note
    document = record.document
    assert note and document
    boilerplate = find_boilerplate(note, pieces, spread)
    entry = replace(record.entry, is_unfilled=is_unfilled(note, boilerplate, pieces, spread))
    record = replace(record, entry=entry, line_keys=array("q", pieces.keys).tobytes())
    if not boilerplate.spans:
        return record
    prompts = set(boilerplate.prompts)
    hidden = (
        piece for piece in pieces.body if piece.span in prompts or boilerplate.skipped(piece.span[0]) > piece.span[0]
    )
    recurring_keys = array("q", sorted({piece.key for piece in hidden} & spread.keys())).tobytes()
    record = replace(record, fields=fields_of(note, boilerplate.spans), recurring_keys=recurring_keys)
    document = replace(document, packed_boilerplate=boilerplate.packed())
    # The cuts stay where they are, so that a chunk without boilerplate keeps its vector.
    return with_chunks(record, document, chunks_at(without_boilerplate(note, boilerplate), document.spans))
