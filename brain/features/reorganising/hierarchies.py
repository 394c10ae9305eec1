"""What else a move renames in Logseq and Dendron, where a file's name holds its page's ancestors."""

from __future__ import annotations

from brain.edits.outlines import with_app_properties
from brain.framework.receivers.editor import Editor
from indexer.notes.dialect import Dialect
from indexer.notes.names import fold, folder_of, is_note, name_of, without_suffix
from indexer.view.view import View


def nested_by_name(editor: Editor, source: str, target: str) -> dict[str, str]:
    """The new path of each child: of `a___b.md` or `a.b.md`, if `a.md` moves."""
    dialect = editor.settings.dialect
    if not dialect.page_level:
        return {}
    with editor.vault(synced=True) as vault:
        notes = vault.view.notes
    tag = fold(dialect.page_name(source)).removeprefix("tags.")
    if name_of(source) != name_of(target) and any(tag in note.tags for note in notes):
        editor.warn("This page is also a tag, which keeps its name. rename_tag would rename that.")
    old, new = (without_suffix(path) + dialect.page_level for path in (source, target))
    if target.startswith(old):  # It moves in among its children.
        return {}
    beside = sorted(note.path for note in notes if folder_of(note.path) == folder_of(source) and note.path != source)
    return {path: new + path.removeprefix(old) for path in beside if is_note(path) and path.startswith(old)}


def retitled(editor: Editor, old: str, new: str, text: str) -> str:
    """In Logseq a `title` is the page's name, so one that repeats the file's name follows it."""
    dialect = editor.settings.dialect
    if not dialect.links_by_title or not is_note(old) or (name := dialect.page_name(new)) == dialect.page_name(old):
        return text
    if not (note := editor.parse(old, text)).frontmatter.values("title"):
        return text
    if _repeats_name(note.title, old, dialect):
        return with_app_properties(note, {"title": name}, (), dialect)
    editor.warn("A page whose `title` is not its file's name keeps that title, by which Logseq knows it.")
    return text


def new_targets(view: View, moves: dict[str, str]) -> dict[str, str]:
    """For the folded targets that name no file: Logseq's `[[a/b]]` for `a___b.md`, and Dendron's `![[a.*]]`."""
    dialect = view.settings.dialect
    if not dialect.links_by_title:
        # The first move is that of the ancestor, whose own parent stays.
        return dialect.moved_wildcards(dict(list(moves.items())[1:]))
    pages = filter(None, map(view.get, moves))
    named = {page.path: page.title for page in pages if page.is_note and _repeats_name(page.title, page.path, dialect)}
    return {
        fold(title): new
        for old, title in named.items()
        if (new := dialect.page_name(moves[old])) != dialect.page_name(old)
        and (title, new) != (name_of(old), name_of(moves[old]))
    }


def _repeats_name(title: str, path: str, dialect: Dialect) -> bool:
    return fold(title) == fold(dialect.page_name(path))
