"""A heading may hold a link or a tag. Rewriting that renames the heading, so the links to it must follow as well."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable
from contextlib import suppress

from brain.base.errors import BrainError
from brain.edits.links import Linker
from brain.edits.retitle import Retitler
from brain.features.reorganising import reorganiser
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.followers import Rewrite, Unwritable
from brain.history.plan import Step
from indexer.formats.table import is_writable
from indexer.links.resolver import link_name, names_leading_to
from indexer.notes.decode import decode
from indexer.notes.parse import Note

# It only spares parsing the notes in which no heading can hold a link or a tag.
_HEADING_WITH_LINK = re.compile(
    r"(?m)(?:^|[\s>])#{1,6}[ \t][^\n\[#]*+[\[#]|^[^\n\[#]*+[\[#].*\n[ \t>]*(?:=+|-+)[ \t\r]*$"
)
# It only spares parsing the notes in which no heading has changed.
_MAY_BE_HEADING = re.compile(r"(?m)(?<![^\s>])#{1,6}[ \t].*|^.*+\n[ \t>]*+(?:=++|-++)[ \t\r]*+$")


def with_headings(editor: Editor, paths: Collection[str], rewrite: Rewrite) -> tuple[set[str], Rewrite]:
    """Return `paths` and `rewrite`, extended to the links whose heading `rewrite` changes in one of those notes."""
    retitlers = {path: found for path in filter(is_writable, paths) if (found := _retitler(editor, path, rewrite))}
    linking, with_links = _with_links_to(editor, retitlers, rewrite)
    return {*paths, *linking}, with_links


def after_edits(editor: Editor, edits: Iterable[Step]) -> tuple[set[str], Rewrite]:
    """Return the files that may link to a heading whose text those edits change, and how to rewrite them."""
    texts = {step.path: (decode(step.before)[0], decode(step.after)[0]) for step in edits}
    versions = {
        path: (editor.parse(path, old), editor.parse(path, new))
        for path, (old, new) in texts.items()
        if _MAY_BE_HEADING.findall(old) != _MAY_BE_HEADING.findall(new)
    }
    versions = {path: notes for path, notes in versions.items() if _renames_headings(*notes)}
    retitlers = {}
    if versions:
        with editor.vault(synced=True) as vault:
            resolver = vault.view.graph.files.resolver
        dialect = editor.settings.dialect
        retitlers = {path: Retitler(*notes, resolver, dialect, only_broken=True) for path, notes in versions.items()}
    return _with_links_to(editor, retitlers, lambda path, text: text)


def _with_links_to(editor: Editor, retitlers: dict[str, Retitler], rewrite: Rewrite) -> tuple[set[str], Rewrite]:
    if not retitlers:
        return set(), rewrite
    linking = reorganiser.linking(editor, retitlers) | retitlers.keys()
    by_name: dict[str, list[Retitler]] = {}
    for path, retitler in retitlers.items():
        for name in names_leading_to(path):
            by_name.setdefault(name, []).append(retitler)

    def rewrite_with_headings(path: str, text: str) -> str:
        links = Linker.read(path, text, editor.settings.dialect).links if path in linking else []
        names = sorted({link_name(link.target or path) for link in links if link.part})
        for retitler in dict.fromkeys(retitler for name in names for retitler in by_name.get(name, ())):
            text = retitler.rewrite(path, text)
        return rewrite(path, text)

    return linking, rewrite_with_headings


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
        if not _renames_headings(before, after):
            return None
        editor.files.check_open(editor.files.note_path(path), text)
        return Retitler(before, after, graph.files.resolver, editor.settings.dialect, only_broken=True)
    return None


def _renames_headings(before: Note, after: Note) -> bool:
    return len(before.headings) == len(after.headings) and _texts(before) != _texts(after)


def _texts(note: Note) -> list[str]:
    return [heading.text for heading in note.headings]
