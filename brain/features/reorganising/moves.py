"""Move a note with its child pages, an attachment, or a whole folder."""

from __future__ import annotations

import unicodedata
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from functools import partial

from brain.base.errors import BrainError, Code
from brain.base.replies.changes import Moved
from brain.edits.links import Unlinkable
from brain.features.reorganising import on_disk
from brain.features.reorganising.following import MoveRewriter, warn_of_settings_left
from brain.features.reorganising.hierarchies import nested_by_name, retitled
from brain.framework.receivers.editor import Editor
from brain.framework.receivers.followers import Followers, Obstacle, Rewrite
from brain.framework.receivers.names import resembling
from brain.history.plan import Plan, Step
from indexer.formats.table import format_of, is_writable
from indexer.notes.decode import revision_of
from indexer.notes.names import fold, folder_of, is_within, lineage, without_suffix


def move(editor: Editor, path: str, to: str, base_revision: str) -> Moved:
    source = editor.files.locate(path)
    on_disk.check_no_symlink(editor, path)
    if not (on_disk.is_folder(editor, source) or on_disk.is_file(editor, source)):
        raise _missing(editor, source)
    if is_writable(source) and on_disk.is_file(editor, source):
        return _move_page(editor, editor.files.note(path, base_revision).path, to, base_revision)
    if base_revision:
        raise BrainError(Code.INVALID_REQUEST, "Only a note has a revision. Leave out base_revision.")
    target = _destination(editor, source, to)
    if on_disk.is_file(editor, source):
        return _commit(editor, {source: target}, Plan([]), {"path": target, "from": source})
    return _move_folder(editor, source, target)


def _move_folder(editor: Editor, source: str, target: str) -> Moved:
    if is_within(fold(target), fold(source)) and fold(target) != fold(source):
        raise BrainError(Code.INVALID_REQUEST, "A folder cannot move into itself. Give a path outside it.")
    if is_writable(target):
        raise BrainError(Code.INVALID_REQUEST, "`path` is a folder. Add .md to it for the note, or drop it from `to`.")
    contents = on_disk.contents(editor, source, target)
    moves = {old: target + old.removeprefix(source) for old in contents.files}
    new_folders = [target + old.removeprefix(source) for old in contents.folders]
    folders = Plan([], make=new_folders, prune=contents.folders, whole=True)
    reply: Moved = {"path": target, "from": source, "moved": len(editor.shown(moves))}
    reply = _commit(editor, moves, folders, reply, folder=(source, target))
    editor.once_saved(partial(editor.warn_of_files_left_in, contents.folders))
    return reply


def _missing(editor: Editor, path: str) -> BrainError:
    with editor.vault() as vault:
        candidates = [*resembling(vault.view, path), *get_close_matches(path[:200], vault.view.folders[:2000])]
    message = "Nothing has that exact path; a note's ends in .md. Try a candidate."
    return BrainError(Code.NOT_FOUND, message, candidates=candidates)


def _move_page(editor: Editor, source: str, to: str, base_revision: str) -> Moved:
    target = _destination(editor, source, to)
    family = _family(source, target)
    with editor.vault(fresh=[family]) as vault:
        within = sorted(entry.path for entry in vault.view.entries if family and is_within(entry.path, family))
    children = {old: without_suffix(target) + old.removeprefix(family) for old in within if is_writable(old)}
    vacated = sorted({up for old in children for up in lineage(folder_of(old)) if is_within(up, family)})
    children |= nested_by_name(editor, source, target)
    located = {old: editor.files.note_path(new) for old, new in children.items()}
    children = {old: new for old, new in located.items() if new != old}
    for old, new in children.items():
        editor.files.check_vacant(new, leaving={source, family, old})
    if not all(map(is_writable, within)):
        editor.warn("Attachments stay in the old folder; links to them were kept working.")
    reply: Moved = {"path": target, "from": source}
    if children and not editor.dry_run:
        reply["children"] = list(children.values())
    folder = (family, without_suffix(target)) if vacated else None
    moves = {source: target} | children
    return _commit(editor, moves, Plan([], prune=vacated), reply, folder=folder, revision=base_revision)


def _destination(editor: Editor, source: str, to: str) -> str:
    is_file = on_disk.is_file(editor, source)
    if folder := _other_folder(editor, source, to):
        message = "`to` is a folder that exists. Give the whole new path, as in the candidate; folders do not merge."
        raise BrainError(Code.CONFLICT, message, candidates=[f"{folder}/{source.rpartition('/')[2]}"])
    target = editor.files.locate(to)
    on_disk.check_no_symlink(editor, to)
    if is_file and _suffix(source) != _suffix(target):
        message = "A file keeps its kind, so `to` must end as `path` does. Give its whole new path, with the suffix."
        raise BrainError(Code.INVALID_REQUEST, message)
    if not is_file:
        on_disk.is_folder(editor, target)  # raises if a folder of that name is ignored
    elif target == source and fold(to) == fold(source):
        # A disk that ignores case answers a new spelling with the old one.
        target = f"{folder_of(source)}/{to.rpartition('/')[2]}".removeprefix("/")
    if target == source and _differs_in_case(source, to):
        message = "This disk ignores letter case, so a folder cannot change only that in one move."
        raise BrainError(
            Code.CONFLICT, f"{message} Move the folder to another name, and then to this one.", path=source
        )
    if target == source:
        raise BrainError(Code.CONFLICT, "It is already at that path. Give another.", path=source)
    editor.files.check_vacant(target, leaving={source})
    return target


def _differs_in_case(path: str, to: str) -> bool:
    asked = to.removeprefix("./").rstrip("/")
    return fold(asked) == fold(path) and unicodedata.normalize("NFC", asked) != unicodedata.normalize("NFC", path)


def _other_folder(editor: Editor, source: str, to: str) -> str:
    """Return the folder that `to` names, if it exists and is not the source in another letter case."""
    with suppress(BrainError):
        place = editor.files.locate(to.rstrip("/"))
        if fold(place) != fold(source) and on_disk.is_folder(editor, place):
            return place
    return ""


def _suffix(path: str) -> str:
    _, dot, suffix = path.rpartition("/")[2].rpartition(".")
    return fold(suffix) if dot else ""


def _family(source: str, target: str) -> str:
    """Return the folder of the note's children, if they go along. A note at the root is not its context's parent."""
    folder = without_suffix(source)
    return folder if "/" in folder and not is_within(target, folder) else ""


def _commit(
    editor: Editor,
    moves: dict[str, str],
    folders: Plan,
    reply: Moved,
    *,
    folder: tuple[str, str] | None = None,
    revision: str = "",
) -> Moved:
    """`folder` has the old and the new path of the folder whose notes move. `folders` says whether all of it does."""
    rewriter = MoveRewriter(editor, moves, folder, whole=folders.whole)
    places = [*folders.make, *folders.prune] if folders.whole else []
    followers = rewriter.followers([*moves, *moves.values(), *places])
    steps = []
    for old, new in moves.items():
        is_named = old == reply["from"]
        try:
            steps.append(_moved(editor, rewriter.rewrite, old, new, revision if is_named else ""))
        except BrainError as error:
            if (is_named and is_writable(old)) or not _is_about_text(error):
                raise
            # Its text cannot be edited, which must not hold back the rest.
            steps.append(on_disk.carried(editor, old, new))
            followers.skipped[new] = Obstacle.of(error)
    if not folders.whole and is_writable(reply["path"]):
        reply["revision"] = revision_of(steps[0].after)
    followers.leave(rewriter.unmended())
    broken = _left_behind(editor, steps, followers)
    reply = editor.commit(replace(folders, steps=steps), reply, followers=followers, broken=broken)
    if folders.whole or len(moves) > 1:
        editor.once_saved(partial(warn_of_settings_left, editor, reply["from"], reply["path"]))
    return reply


def _left_behind(editor: Editor, steps: list[Step], followers: Followers) -> list[str]:
    """Return the files with a tag that cannot spell its page's new name. Every other link follows or is skipped."""
    if not editor.settings.dialect.page_of_tag("#tag"):
        return []
    broken = editor.broken_by([*steps, *followers.steps.values()])
    return [path for path in broken if path not in followers.skipped]


def _is_about_text(error: BrainError) -> bool:
    """Whether the refusal is only of editing a file's text, so that the file may still move as it is."""
    return error.code in (Code.INVALID_REQUEST, Code.TOO_LARGE) and not isinstance(error, Unlinkable)


def _moved(editor: Editor, rewrite: Rewrite, old: str, new: str, revision: str) -> Step:
    if not editor.is_shown(old) or not format_of(old).has_links:
        return on_disk.carried(editor, old, new)
    file = editor.files.existing(editor.files.locate(old), revision)
    text = retitled(editor, old, new, rewrite(old, file.text))
    if text != file.text:
        editor.files.editable(old)  # raises for Markdown that is only read
    return replace(file.edited(text, to=new), keeps_date=True)
