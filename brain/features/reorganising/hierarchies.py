"""What else a move renames in Logseq and Dendron, where a file's name holds its page's ancestors."""

from __future__ import annotations

from brain.edits.outlines import with_app_properties
from brain.framework.receivers.editor import Editor
from indexer.formats.table import is_writable
from indexer.links.files import Files
from indexer.notes.dialect import Dialect
from indexer.notes.names import fold, folder_of, name_of, without_suffix


def nested_by_name(editor: Editor, source: str, target: str) -> dict[str, str]:
    """Return the new path of each child, such as `a___b.md` or `a.b.md` when `a.md` moves."""
    dialect = editor.settings.dialect
    if not dialect.page_level:
        return {}
    with editor.vault(synced=True) as vault:
        notes = vault.view.notes
    old, new = (without_suffix(path) + dialect.page_level for path in (source, target))
    if target.startswith(old):  # It moves in among its children.
        return {}
    beside = sorted(note.path for note in notes if folder_of(note.path) == folder_of(source) and note.path != source)
    return {path: new + path.removeprefix(old) for path in beside if is_writable(path) and path.startswith(old)}


def retitled(editor: Editor, old: str, new: str, text: str) -> str:
    """In Logseq a `title` is the page's name, so one that repeats the file's name follows it."""
    dialect = editor.settings.dialect
    name = dialect.page_name(new)
    if not dialect.links_by_title or not is_writable(old) or name == dialect.page_name(old):
        return text
    note = editor.parse(old, text)
    if not note.frontmatter.values("title"):
        return text
    if _repeats_name(note.title, old, dialect):
        return with_app_properties(note, {"title": name}, (), dialect)
    editor.warn("A page whose `title` is not its file's name keeps that title, by which links know it.")
    return text


def new_targets(files: Files, moves: dict[str, str], dialect: Dialect) -> dict[str, str]:
    """Map the folded targets that are no paths to new ones: Logseq's titles and aliases, and Dendron's `![[a.*]]`."""
    if not dialect.links_by_title:
        # The first move is that of the ancestor, whose own parent stays.
        return dialect.moved_wildcards(dict(list(moves.items())[1:]))
    targets: dict[str, str] = {}
    for old, new in moves.items():
        page = files.get(old)
        if page is None or not page.is_note:
            continue
        heir = None if new in moves else files.get(new)
        if heir:
            # The page is deleted in favour of one that exists, so every name that the heir lacks goes with it.
            lost = set(map(fold, (page.title, *page.aliases))) - set(map(fold, heir.link_names))
            targets |= dict.fromkeys([fold(name_of(old)), *lost], heir.title)
        elif _repeats_name(page.title, old, dialect) and dialect.page_name(new) != dialect.page_name(old):
            is_plain = (page.title, dialect.page_name(new)) == (name_of(old), name_of(new))
            if not is_plain:
                targets[fold(page.title)] = dialect.page_name(new)
    return targets


def _repeats_name(title: str, path: str, dialect: Dialect) -> bool:
    return fold(title) == fold(dialect.page_name(path))
