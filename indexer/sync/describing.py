"""From a file to its record. The sync and its child processes both do this."""

from __future__ import annotations

import logging
import os
from array import array
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path

from indexer.attachments.texts import FileTexts
from indexer.base import limits
from indexer.base.files import Stamp, open_regular
from indexer.base.problems import ProblemKind
from indexer.describe import as_note, describe, drafted, finished
from indexer.formats.table import SOURCE
from indexer.notes.decode import decode
from indexer.notes.dialect import PLAIN
from indexer.records import Document, Entry, Record
from indexer.text.boilerplate import Boilerplate, find_boilerplate, is_unfilled
from indexer.text.recurring import Pieces, Spread

log = logging.getLogger(__name__)


def read_file(location: Path) -> tuple[bytes | None, Stamp]:
    """Return a note's bytes, or None past the limit."""
    with open_regular(location) as file:
        stamp = Stamp.of(os.fstat(file.fileno())).to_keep()
        return file.read() if stamp.size <= limits.NOTE_BYTES else None, stamp


def described(entry: Entry, data: bytes) -> Record:
    """Return a note's record, for `with_boilerplate` to finish."""
    entry, text = decoded(entry, data)
    return _or_only_its_name(entry, lambda: drafted(entry, as_note(entry, text)))


def decoded(entry: Entry, data: bytes) -> tuple[Entry, str]:
    """Return a note's text, and its entry with what is wrong with the bytes as its problem."""
    text, encoding = decode(data)
    if text.count("\x00", 0, 4096) > 8:
        problem = "It holds binary data, or UTF-16 without a BOM, so only its name was indexed; save it as UTF-8."
        return replace(entry, problem=problem, problem_kinds=ProblemKind.BINARY), ""
    if encoding.lossy:
        fix = "so it may be garbled, and cannot be edited; save it again as UTF-8"
        entry = replace(entry, problem=f"Some bytes are not valid Unicode. It was read as {encoding.codec}, {fix}.")
    elif encoding.escaped:
        problem = "Some stray bytes in it are not UTF-8, and were read as windows-1252; retype those that look wrong."
        entry = replace(entry, problem=problem)
    elif not encoding.is_unicode:
        problem = f"It is not Unicode, and was read as {encoding.codec}; if accents look wrong, save it as UTF-8."
        entry = replace(entry, problem=problem)
    return entry, text


def _or_only_its_name(entry: Entry, work_out: Callable[[], Record]) -> Record:
    """One bad note never stops the rest, even if the Markdown parser panics."""
    try:
        return work_out()
    except (KeyboardInterrupt, SystemExit):
        raise
    except BaseException:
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


def with_boilerplate(draft: Record, pieces: Pieces, spread: Mapping[int, Spread]) -> Record:
    """Mark a note's boilerplate, and finish its record. `spread` has the keys that recur in its folder."""
    record, boilerplate = marked(draft, pieces, spread)
    done = _or_only_its_name(record.entry, lambda: finished(record, boilerplate))
    return replace(done, line_keys=record.line_keys)  # Its lines have been counted, even if it failed.


def marked(draft: Record, pieces: Pieces, spread: Mapping[int, Spread]) -> tuple[Record, Boilerplate]:
    """Return the draft with the keys of its lines, and its boilerplate."""
    note = draft.note
    assert note
    boilerplate = find_boilerplate(note, pieces, spread)
    prompts = set(boilerplate.prompts)
    hidden = {
        piece.key
        for piece in pieces.body
        if piece.key in spread and (piece.span in prompts or boilerplate.skipped(piece.span[0]) > piece.span[0])
    }
    record = replace(
        draft,
        entry=replace(draft.entry, is_unfilled=is_unfilled(note, boilerplate, pieces, spread)),
        line_keys=array("q", pieces.keys).tobytes(),
        recurring_keys=array("q", sorted(hidden)).tobytes(),
    )
    return record, boilerplate
