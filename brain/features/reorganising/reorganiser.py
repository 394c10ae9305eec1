"""The folders and attachments that a change moves, and the files that must follow it."""

from __future__ import annotations

import os
import re
import unicodedata
from collections.abc import Callable, Collection, Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field

from brain.access.folders import rule_key
from brain.access.paths import denied
from brain.base.errors import BrainError, Code
from brain.edits.bases import base_blocks
from brain.edits.links import HTML_ADDRESS, address
from brain.edits.text import encoded
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import is_app_file, is_os_metadata
from brain.framework.receivers.followers import Followers, Obstacle, Rewrite, Unwritable
from brain.history import disk
from brain.history.plan import Step
from indexer.apps.known import BOOKMARKS
from indexer.base import limits
from indexer.links.resolver import link_name
from indexer.notes.decode import decode
from indexer.notes.names import is_within, printable

_BATCH = 500
_BASE_FENCE = re.compile(rb"(?:```|~~~)[ \t]*base")
_LARGEST_CANVAS = 4 * limits.NOTE_BYTES


@dataclass(slots=True)
class Contents:
    folders: list[str] = field(default_factory=list)
    files: list[str] = field(default_factory=list)


def is_folder(editor: Editor, path: str) -> bool:
    """For a path from `locate`. An ignored folder is refused whether or not it is there."""
    if not os.path.isfile(editor.services.root / path) and editor.services.index.disk.ignore.hides(path, folder=True):
        raise denied()
    return os.path.isdir(editor.services.root / path)


def is_file(editor: Editor, path: str) -> bool:
    return os.path.isfile(editor.services.root / path)


def check_no_symlink(editor: Editor, path: str) -> None:
    """For a path as it was given, once `locate` has let it pass. That follows a symlink to what it leads to."""
    spellings = (path, unicodedata.normalize("NFC", path), unicodedata.normalize("NFD", path))
    if any(os.path.islink(editor.services.root / spelling) for spelling in spellings):
        raise BrainError(
            Code.INVALID_REQUEST,
            "That path is a symlink, which only the owner can move or remove. To change what it leads to, which "
            "leaves the symlink dead, use the candidate.",
            candidates=[editor.files.locate(path)],
        )


def contents(editor: Editor, folder: str, to: str) -> Contents:
    """All that is in a folder. Raises unless all of it may move to that place."""
    if any(is_within(key, rule_key(folder)) for key in editor.services.rules.folders(editor.services.index).rules):
        raise BrainError(
            Code.PERMISSION_DENIED,
            "That folder, or one within it, has permissions of its own, which a move would leave behind. Move "
            "single notes, or have the owner move it in a file manager and set `brain perms` for the new name.",
            path=folder,
        )
    found, waiting = Contents(), [folder]
    while waiting:
        found.folders.append(place := waiting.pop())
        editor.files.check_folder(place)
        for entry in sorted(os.scandir(editor.services.root / place), key=lambda entry: entry.name):
            path, is_folder = f"{place}/{entry.name}", entry.is_dir(follow_symlinks=False)
            ends = (path, to + path.removeprefix(folder))
            plain = is_folder or entry.is_file(follow_symlinks=False)
            if not plain or not ((is_os_metadata(path) and not is_folder) or _may_move(editor, ends, is_folder)):
                raise BrainError(
                    Code.PERMISSION_DENIED,
                    "That folder holds something that you may not write, here or at the new place, such as a "
                    "hidden or ignored file or a symlink. Move single notes, or ask the owner.",
                    path=folder,
                )
            (waiting if is_folder else found.files).append(path)
    if any(to.count("/") + path.removeprefix(folder).count("/") >= limits.FOLDER_DEPTH for path in found.folders):
        raise BrainError(Code.TOO_LARGE, f"The path would be over {limits.FOLDER_DEPTH} folders deep. Shorten it.")
    return found


def _may_move(editor: Editor, ends: tuple[str, str], is_folder: bool) -> bool:
    ignore = editor.services.index.disk.ignore
    return all(
        printable(end) == end and editor.rights.can_write(end) and not ignore.skips(end, folder=is_folder)
        for end in ends
    )


def carried(editor: Editor, path: str, to: str) -> Step:
    """Move a file as it is, without reading all of it."""
    with editor.files.reading(path):
        mark = disk.read(editor.services.root / path, carried=True)
    if mark is None:
        raise disk.WriteConflict(path)
    if not is_os_metadata(path):
        editor.files.check_open(path, "")
    return Step(path, to, mark, mark, carried=True)


def linking(editor: Editor, ends: Collection[str]) -> set[str]:
    """The files that may link to one of those paths: only a link that shares a name with one can be affected."""
    names = set(map(link_name, ends))
    with editor.vault() as vault:
        graph = vault.view.graph.around(ends)
    found = {graph.files[doc_id].path for doc_id in {link.source for link in graph.links_named(ends)}}
    # A canvas is indexed in the background, so the index may not know its links yet.
    found |= canvases(editor)
    found |= {path for path, text in _texts(editor, found) if not names.isdisjoint(_in_html(text))}
    return found | {BOOKMARKS}


def canvases(editor: Editor) -> set[str]:
    with editor.vault() as vault:
        entries = vault.view.entries
    return {entry.path for entry in entries if not entry.is_note and entry.format.has_links}


def notes_where(editor: Editor, test: Callable[[bytes], bool]) -> set[str]:
    """Return the notes whose text, in UTF-8, passes a test."""
    return {path for path, text in _texts(editor) if test(text)}


def _texts(editor: Editor, without: Container[str] = ()) -> Iterator[tuple[str, bytes]]:
    """Each note's text. The view is held only while a batch is copied."""
    with editor.vault() as vault:
        paths = [note.path for note in vault.view.notes if note.path not in without]
        for first in range(0, len(paths), _BATCH):
            batch = {note.id: note.path for path in paths[first : first + _BATCH] if (note := vault.view.get(path))}
            texts = vault.view.texts(batch)
            vault.release()
            yield from ((batch[number], text) for number, text in texts.items())


def bases(editor: Editor, names_it: Callable[[str], bool]) -> set[str]:
    """The bases whose text passes that test, and the notes that hold such a base."""
    with editor.vault() as vault:
        entries = (entry for entry in vault.view.entries if entry.stamp.size <= limits.NOTE_BYTES)
        paths = [entry.path for entry in entries if entry.format.is_query]
    holders = ((path, text.decode()) for path, text in _texts(editor) if _BASE_FENCE.search(text))
    found = {path for path, text in holders if any(names_it(base) for _, base in base_blocks(path, text))}
    for path in paths:
        with suppress(OSError, BrainError):
            found |= {path} if names_it(decode(editor.files.read(path))[0]) else set()
    return found


def followers(editor: Editor, paths: Iterable[str], rewrite: Rewrite) -> Followers:
    live = (path for path in paths if is_app_file(path) or not editor.settings.is_backup(path))
    return Followers(lambda path: _follow(editor, path, rewrite), live)


def _follow(editor: Editor, path: str, rewrite: Rewrite) -> Step | None:
    file = editor.services.index.disk.location(path)
    try:
        if is_app_file(path) and not file.is_file():
            return None
        if file.is_file() and file.stat().st_size > _LARGEST_CANVAS:
            raise Unwritable(Obstacle.TOO_LARGE)
        data = file.read_bytes() if is_app_file(path) else editor.files.read(path)
    except (OSError, BrainError) as error:
        if isinstance(error, BrainError) and error.code == Code.PERMISSION_DENIED:
            return None
        raise Unwritable(Obstacle.of(error)) from None
    text, encoding = decode(data)
    if (rewritten := rewrite(path, text)) == text:
        return None
    try:
        _check_follower(editor, path, text)
        return Step(path, path, data, encoded(rewritten, encoding))
    except (BrainError, OSError) as error:
        raise Unwritable(Obstacle.of(error)) from None


def _check_follower(editor: Editor, path: str, text: str) -> None:
    if not is_app_file(path):
        editor.files.check_open(editor.files.editable(path), text)
        return
    # Vaults may share their settings through a symlink, and a move in one must not change the others.
    file = editor.services.root / path
    if os.path.realpath(file) != os.fspath(file):
        raise Unwritable(Obstacle.CLOSED)
    editor.files.check_open(path, "")


def _in_html(text: bytes) -> set[str]:
    """The names that a note's HTML may link to."""
    if b"src=" not in (lower := text.lower()) and b"href=" not in lower:
        return set()
    return {link_name(address(found[2])) for found in HTML_ADDRESS.finditer(text.decode(errors="replace"))}
