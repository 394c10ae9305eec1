"""Save the conversations of an export as notes, in one change."""

from __future__ import annotations

import json
from collections import Counter
from contextlib import suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Outcome
from brain.base.replies.memory import Imported
from brain.chats.conversation import Conversation, seconds_of
from brain.chats.notes import KEY_PROPERTY, continued_note, new_note, note_name
from brain.chats.spool import spooled
from brain.edits.locked import is_locked
from brain.edits.text import check_size
from brain.framework.receivers.editor import Editor
from brain.framework.registry import owner_call
from brain.history.disk import WriteConflict
from brain.history.metadata import Dates
from brain.history.plan import Plan, Step
from indexer.notes.names import NOTE_SUFFIX, fold, folder_of
from indexer.notes.reuse import reusing

_NAMED_NOTES = 2


class _Skipped(Exception):
    """One conversation is left out. The text completes "Skipped, as …"."""


@owner_call
def import_chats(editor: Editor, spool: str, into: str, dry_run: bool = False) -> Imported:
    """`spool` is the folder in which the command has left the conversations."""
    editor.sync()
    importer = _Importer(editor, _folder(editor, into))
    steps = []
    counts = Counter[str]()
    skipped: dict[str, list[str]] = {}
    for conversation in spooled(Path(spool)):
        try:
            step = importer.step_for(conversation)
        except _Skipped as cause:
            skipped.setdefault(str(cause), []).append(note_name(conversation))
            continue
        if step:
            steps.append(_dated(step, conversation, editor))
            counts["updated" if step.source else "created"] += 1
        else:
            counts["unchanged"] += 1
    for reason, names in skipped.items():
        editor.warn(f"Skipped {len(names):,}, as {reason} The first: {'; '.join(names[:_NAMED_NOTES])}.")
    outcome: Outcome = {}
    if steps and not dry_run:
        with reusing(most_chars=0):  # Only the index parses these notes, so keeping them would waste memory.
            outcome = editor.commit(Plan(steps), outcome)
    reply: Imported = {
        "created": counts["created"],
        "updated": counts["updated"],
        "unchanged": counts["unchanged"],
        "skipped": sum(map(len, skipped.values())),
        "change_id": outcome.get("change_id"),
    }
    if dry_run:
        reply["dry_run"] = True
    return reply


def _folder(editor: Editor, into: str) -> str:
    """Return the real spelling of the folder, which need not exist. Raises unless a note can be made in it."""
    try:
        path = editor.files.note_path(f"{into.rstrip('/') or '.'}/A new conversation{NOTE_SUFFIX}")
    except BrainError as error:
        if error.code != Code.PERMISSION_DENIED:
            raise
        message = "--into is outside the vault, hidden or ignored. Give a folder from the vault's root, such as Chats."
        raise BrainError(error.code, message) from None
    if not editor.files.twins(path):
        editor.files.check_vacant(path)
    return folder_of(path)


def _dated(step: Step, conversation: Conversation, editor: Editor) -> Step:
    """Years of chats must not all look as if they were written today."""
    if step.source or not conversation.ended:
        return step
    modified = min(seconds_of(conversation.ended), editor.now.timestamp())
    return replace(step, dates=Dates(int(modified * 1e9), None))


class _Importer:
    def __init__(self, editor: Editor, folder: str) -> None:
        self._editor = editor
        self._prefix = f"{folder}/" if folder else ""
        with editor.vault() as vault, vault.copying() as view:
            keys = {view[doc_id].path: packed for doc_id, packed in view.column(KEY_PROPERTY, inline=False).items()}
            paths = [entry.path for entry in view.entries]
        # The owner may have renamed or moved a note. Of copies, one in the folder counts.
        in_order = sorted(keys, key=lambda path: (path.startswith(self._prefix), -len(path), path))
        self._path_of = {str(json.loads(keys[path])): path for path in in_order}
        self._imported = set(map(fold, keys))
        self._others = set(map(fold, paths)) - self._imported
        location = editor.services.root / folder
        self._taken = {fold(self._prefix + child.name) for child in location.iterdir()} if location.is_dir() else set()

    def step_for(self, conversation: Conversation) -> Step | None:
        """Return what brings the conversation's note up to date, or None if it is."""
        path = self._path_of.get(conversation.key)
        try:
            return self._continued(path, conversation) if path else self._created(conversation)
        except WriteConflict:
            raise _Skipped("the note was being saved. Import again.") from None
        except BrainError as error:
            raise _Skipped(f"the note cannot be written. {error.message}") from None

    def _continued(self, path: str, conversation: Conversation) -> Step | None:
        note = self._editor.files.existing(self._editor.files.note_path(path))
        text = None
        with suppress(ValueError):
            text = continued_note(note.text, conversation)
        if text is None:
            raise _Skipped("the note's property `imported` was changed. Move the note out of the vault for a new one.")
        if text == note.text:
            return None
        if is_locked(note.text) or self._editor.files.tree.is_read_only(path):
            raise _Skipped("the note is locked or read-only. Open it for changes, and import again.")
        return note.edited(text)

    def _created(self, conversation: Conversation) -> Step:
        stem = self._prefix + note_name(conversation)
        for number in count(1):
            path = f"{stem}{NOTE_SUFFIX}" if number == 1 else f"{stem} {number}{NOTE_SUFFIX}"
            if fold(path) in self._others:
                # It is most likely this conversation's own, after an edit that cost it its properties.
                self._others.remove(fold(path))
                raise _Skipped("a note that you wrote or rewrote has the name. Rename that to import this.")
            if fold(path) not in self._taken:
                break
        if self._editor.services.index.disk.ignore.hides(path):
            raise _Skipped("the vault ignores a note of that name.")
        data = new_note(conversation).encode()
        check_size(len(data))
        self._taken.add(fold(path))
        return Step(None, path, after=data)
