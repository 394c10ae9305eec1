"""A heading may hold a link or a tag. Rewriting that renames the heading, so the links to it must follow as well."""

from __future__ import annotations

import re
from collections.abc import Collection
from contextlib import suppress

from brain.base.errors import BrainError
from brain.edits.links import Linker
from brain.edits.retitle import Retitler
from brain.features.reorganising import reorganiser
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.followers import Rewrite, Unwritable
from indexer.formats.table import is_writable
from indexer.links.resolver import link_name
from indexer.notes.decode import decode
from indexer.notes.parse import Note

# It only spares parsing the notes in which no heading can hold a link or a tag.
_HEADING_WITH_LINK = re.compile(
    r"(?m)(?:^|[\s>])#{1,6}[ \t][^\n\[#]*+[\[#]|^[^\n\[#]*+[\[#].*\n[ \t>]*(?:=+|-+)[ \t\r]*$"
)


def with_headings(editor: Editor, paths: Collection[str], rewrite: Rewrite) -> tuple[set[str], Rewrite]:
    """Return `paths` and `rewrite`, extended to the links whose heading `rewrite` changes in one of those notes."""
    retitlers = {path: found for path in filter(is_writable, paths) if (found := _retitler(editor, path, rewrite))}
    if not retitlers:
        return set(paths), rewrite
    linking = reorganiser.linking(editor, retitlers) | retitlers.keys()
    by_name: dict[str, list[Retitler]] = {}
    for path, retitler in retitlers.items():
        by_name.setdefault(link_name(path), []).append(retitler)

    def rewrite_with_headings(path: str, text: str) -> str:
        links = Linker.read(path, text, editor.settings.dialect).links if path in linking else []
        for name in sorted({link_name(link.target or path) for link in links if link.part}):
            for retitler in by_name.get(name, ()):
                text = retitler.rewrite(path, text)
        return rewrite(path, text)

    return {*paths, *linking}, rewrite_with_headings


def _retitler(editor: Editor, path: str, rewrite: Rewrite) -> Retitler | None:
    # Whatever stops this note's edit is reported when that is planned.
    with suppress(OSError, BrainError, Unwritable):
        text = decode(editor.files.read(path))[0]
        if not _HEADING_WITH_LINK.search(text):
            return None
        with editor.vault() as vault:
            graph = vault.view.graph.around([path])
        if not any(link.part for link in graph.links_named([path])) and "[[#" not in text and "(#" not in text:
            return None
        before = editor.parse(path, text)
        after = editor.parse(path, rewrite(path, text))
        if len(before.headings) != len(after.headings) or _texts(before) == _texts(after):
            return None
        editor.files.check_open(editor.files.note_path(path), text)
        return Retitler(before, after, graph.files.resolver, editor.settings.dialect, only_broken=True)
    return None


def _texts(note: Note) -> list[str]:
    return [heading.text for heading in note.headings]
