"""The note in which the owner says how the vault is kept."""

from __future__ import annotations

import textwrap
from contextlib import suppress
from typing import NamedTuple

from brain.access import agent_locks
from brain.access.grants import Grant, Mode
from brain.base.errors import BrainError
from brain.edits.locked import is_locked
from brain.framework.receivers.reader import Reader
from brain.framework.receivers.tree import Tree
from indexer.notes.frontmatter import read_frontmatter
from indexer.queries.gaps import Part
from indexer.records import Entry

_USUAL_PATHS = ("AGENTS.md", "CLAUDE.md")
_LINE_CHARS = 200


class Conventions(NamedTuple):
    note: Entry
    text: str

    def lines(self, most_chars: int) -> list[str]:
        """Return the start of the body. A long line is wrapped, so that a part of it can be shown."""
        start = read_frontmatter(self.text).body_start
        written = self.text[start : start + most_chars].splitlines()
        return [piece for line in written for piece in _wrapped(line.rstrip())]


def _wrapped(line: str) -> list[str]:
    if len(line) > _LINE_CHARS:
        return textwrap.wrap(line, _LINE_CHARS, break_on_hyphens=False)
    return [line] if line else []


def find_conventions(vault: Reader) -> Conventions | None:
    with vault.copying() as view:
        if not (note := _named_note(vault) or _usual_note(vault)):
            return None
        vault.depends_on_file(note, Part.TEXT)
        return Conventions(note, view.document(note).text)


def _named_note(vault: Reader) -> Entry | None:
    if not (named := vault.services.settings().conventions):
        return None
    try:
        return vault.note(named.replace("\\", "/"))
    except BrainError:
        vault.warn("`conventions` in config.toml names no one note that you may read here. The owner can correct it.")
        return None


def _usual_note(vault: Reader) -> Entry | None:
    for path in _USUAL_PATHS:
        with suppress(BrainError):
            if note := vault.view.get(vault.locate(path)):
                return note
    return None


def is_owners_alone(vault: Reader, conventions: Conventions) -> bool:
    """Whether no agent may write the note, whatever mode its client asks for."""
    services = vault.services
    note = conventions.note
    widest = services.rights(Grant(Mode.WRITE, named=True))
    if widest.mode == Mode.READ or not widest.can_write(note.path):
        return True
    if Tree(services.index.disk).is_read_only(note.path):
        return True
    return is_locked(conventions.text) and not agent_locks.is_recorded(services.data, note.revision)
