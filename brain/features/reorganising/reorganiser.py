"""Find the files that may have to follow a change, and plan their edits."""

from __future__ import annotations

import os
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress

from brain.base.errors import BrainError, Code
from brain.edits.bases import base_blocks
from brain.edits.text import encoded
from brain.features.reorganising.traces import traces_in
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.files import is_app_file
from brain.framework.receivers.followers import Followers, Obstacle, Rewrite, Unwritable
from brain.history.plan import Step
from indexer.apps.known import BOOKMARKS
from indexer.base import limits
from indexer.links.resolver import names_leading_to
from indexer.notes.decode import decode

_LARGEST_CANVAS = 4 * limits.NOTE_BYTES


def linking(editor: Editor, ends: Collection[str]) -> set[str]:
    """Return the files that may link to one of those paths. Only a link that shares a name with one can."""
    names = {name for end in ends for name in names_leading_to(end)}
    with editor.vault() as vault:
        graph = vault.view.graph.around(ends)
    found = {graph.files[doc_id].path for doc_id in {link.source for link in graph.links_named(ends)}}
    # A canvas is indexed in the background, so the index may not know its links yet.
    found |= canvases(editor)
    found |= {path for path, traces in editor.excerpts(traces_in).items() if not names.isdisjoint(traces.in_html)}
    return found | {BOOKMARKS}


def canvases(editor: Editor) -> set[str]:
    with editor.vault() as vault:
        entries = vault.view.entries
    return {entry.path for entry in entries if not entry.is_note and entry.format.has_links}


def bases(editor: Editor, names_it: Callable[[str], bool]) -> set[str]:
    """Return the bases whose text passes that test, and the notes that hold such a base."""
    with editor.vault() as vault:
        entries = (entry for entry in vault.view.entries if entry.stamp.size <= limits.NOTE_BYTES)
        paths = [entry.path for entry in entries if entry.format.is_query]
    holders = ((path, traces.with_base) for path, traces in editor.excerpts(traces_in).items() if traces.with_base)
    dialect = editor.settings.dialect
    found = {path for path, text in holders if any(map(names_it, base_blocks(path, text, dialect)))}
    for path in paths:
        with suppress(OSError, BrainError):
            if names_it(decode(editor.files.read(path))[0]):
                found.add(path)
    return found


def followers(editor: Editor, paths: Iterable[str], rewrite: Rewrite) -> Followers:
    """Plan the edit of each file that `rewrite` changes. An app's backups stay as they are."""
    live = (path for path in paths if is_app_file(path) or not editor.settings.is_backup(path))
    return Followers(lambda path: _follow(editor, path, rewrite), live)


def _follow(editor: Editor, path: str, rewrite: Rewrite) -> Step | None:
    tree = editor.files.tree
    try:
        if is_app_file(path) and not tree.is_file(path):
            return None
        if tree.is_file(path) and tree.size(path) > _LARGEST_CANVAS:
            raise Unwritable(Obstacle.TOO_LARGE)
        data = (tree.read(path) or b"") if is_app_file(path) else editor.files.read(path)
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
