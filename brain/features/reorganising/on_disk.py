"""What a move finds on the disk: the files of a folder, and whether each may go."""

from __future__ import annotations

import unicodedata
from dataclasses import dataclass, field

from brain.access.folders import rule_key
from brain.access.paths import denied
from brain.base.errors import BrainError, Code
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import is_os_metadata
from brain.history import disk
from brain.history.plan import Step
from indexer.base import limits
from indexer.notes.names import is_within, printable


@dataclass(slots=True)
class Contents:
    folders: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


def is_folder(editor: Editor, path: str) -> bool:
    """Whether a path from `locate` is a folder. An ignored folder is refused whether or not it is there."""
    if not is_file(editor, path) and editor.services.index.disk.ignore.hides(path, folder=True):
        raise denied()
    return editor.files.tree.is_folder(path)


def is_file(editor: Editor, path: str) -> bool:
    return editor.files.tree.is_file(path)


def check_no_symlink(editor: Editor, path: str) -> None:
    """Refuse a symlink. It takes the path as it was given, since `locate` returns what a symlink leads to."""
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    if any(map(editor.files.tree.is_symlink, spellings)):
        raise BrainError(
            Code.INVALID_REQUEST,
            "That path is a symlink, which only the owner can move or remove. To change what it leads to, which "
            "leaves the symlink dead, use the candidate.",
            candidates=[editor.files.locate(path)],
        )


def contents(editor: Editor, folder: str, to: str) -> Contents:
    """Return all that is in a folder. Raises unless all of it may move to that place."""
    if any(is_within(key, rule_key(folder)) for key in editor.services.rules.folders(editor.services.index).rules):
        raise BrainError(
            Code.PERMISSION_DENIED,
            "That folder, or one within it, has permissions of its own, which a move would leave behind. Move "
            "single notes, or have the owner move it in a file manager and set `brain perms` for the new name.",
            path=folder,
        )
    found = Contents()
    waiting = [folder]
    while waiting:
        place = waiting.pop()
        found.folders.append(place)
        editor.files.check_folder(place)
        for path in editor.files.tree.children(place):
            if not _may_move(editor, path, to + path.removeprefix(folder)):
                raise BrainError(
                    Code.PERMISSION_DENIED,
                    "That folder holds something that you may not write, here or at the new place, such as a "
                    "hidden or ignored file or a symlink. Move single notes, or ask the owner.",
                    path=folder,
                )
            if editor.files.tree.is_folder(path):
                waiting.append(path)
            else:
                found.files.append(path)
    if any(to.count("/") + path.removeprefix(folder).count("/") >= limits.FOLDER_DEPTH for path in found.folders):
        raise BrainError(Code.TOO_LARGE, f"The path would be over {limits.FOLDER_DEPTH} folders deep. Shorten it.")
    return found


def _may_move(editor: Editor, path: str, to: str) -> bool:
    tree = editor.files.tree
    is_folder = tree.is_folder(path)
    if tree.is_symlink(path) or not (is_folder or tree.is_file(path)):
        return False
    if is_os_metadata(path) and not is_folder:
        return True
    ignore = editor.services.index.disk.ignore
    return all(
        printable(end) == end and editor.rights.can_write(end) and not ignore.skips(end, folder=is_folder)
        for end in (path, to)
    )


def carried(editor: Editor, path: str, to: str) -> Step:
    """Return the step that moves a file as it is, without reading all of it."""
    with editor.files.reading(path):
        fingerprint = editor.files.tree.read(path, carried=True)
    if fingerprint is None:
        raise disk.WriteConflict(path)
    if not is_os_metadata(path):
        editor.files.check_open(path, "")
    return Step(path, to, fingerprint, fingerprint, carried=True)
